"""The rules that a fit tried, and the choice of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fairgap.learn.constraints import Check, Referee
from fairgap.learn.features import Features


class Rule(Protocol):
    def apply(self, features: Features, codes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The unadjusted probability of the favourable outcome, and the fair score.

        A positive score is a favourable decision. `codes` holds true groups, if it needs them.
        """


@dataclass(frozen=True)
class Fitted:
    rule: Rule
    # The unconstrained rule's check comes first.
    checks: Sequence[Check]
    chosen: int
    smallest_bound: float


def useful(checks: Sequence[Check], referee: Referee) -> list[int]:
    """The rules that have kept enough accuracy to be worth having."""
    least = min(referee.least_accuracy, checks[0].accuracy - 0.01)
    return [at for at, check in enumerate(checks) if check.accuracy >= least]


def closest(checks: Sequence[Check], among: Sequence[int], bound: float) -> int:
    """The first rule that holds `bound`, or else the one that comes nearest.

    Nearness counts well-measured gaps most, so that one tiny group does not free the others.
    """
    precision = 1 / np.maximum(checks[0].above + checks[0].below, 1e-6)

    def excess(at: int) -> float:
        return float(np.maximum(checks[at].limits - bound, 0) @ precision**2)

    return min(among, key=excess)


def rounded_up(bound: float) -> float:
    return math.ceil(bound * 1000) / 1000
