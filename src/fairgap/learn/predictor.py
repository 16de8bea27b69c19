"""Everything that prediction needs: the schema, the rule and the user's labels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from fairgap.learn.features import Features, Schema


class DecisionRule(Protocol):
    @property
    def true_groups(self) -> tuple[str, ...] | None:
        """The groups' names, if the rule must be given each row's."""

    def apply(self, features: Features, codes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The unadjusted probability of the favourable outcome, and the fair score.

        A positive score is a favourable decision. `codes` holds true groups, if it needs them.
        """

    def group_chances(self, features: Features) -> np.ndarray | None:
        """Rows × groups: what the features say of the group, if the rule infers it."""


@dataclass(frozen=True)
class Predictor:
    schema: Schema
    rule: DecisionRule
    # The two labels, sorted, and the place of the favourable one.
    classes: np.ndarray
    favorable: int
    group_names: tuple[str, ...] = ()
    # The user's fitted model, which gives the last feature from the rows as they were given.
    scorer: Callable[[Any], np.ndarray] | None = None
    # For models that read the rows as given: the `usual_values` in that form, typical ones first.
    typical_rows: Any = None
    # What is worked out from the rule on first use, and never saved.
    memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def class_of(self, score: np.ndarray) -> np.ndarray:
        """Each fair score's place in `classes`."""
        return np.where(score > 0, self.favorable, 1 - self.favorable)
