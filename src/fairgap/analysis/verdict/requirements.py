"""A limit that a disparity must keep, such as selection_rate.ratio>=0.8."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from fairgap.core.arguments import check_choice
from fairgap.core.errors import InputError
from fairgap.core.provenance import command_line
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.measures.measure import Measure

PASS, FAIL, UNDECIDED = "pass", "fail", "undecided"
_FORM = re.compile(
    r"\s*([\w-]+)\.(\w+)\s*(>=|<=)\s*([-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)\s*"
)
_COMBINED = {"equalized_odds": ("true_positive_rate", "false_positive_rate")}


@dataclass(frozen=True)
class Requirement:
    measure: Measure
    contrast: str
    operator: str
    limit: float

    def __str__(self) -> str:
        return f"{self.measure.name}.{self.contrast}{self.operator}{self.limit:.15g}"

    @property
    def is_symmetric(self) -> bool:
        return self.contrast == "difference" and self.operator == "<="

    @property
    def allowed(self) -> tuple[float, float]:
        if self.operator == ">=":
            return self.limit, math.inf
        return -self.limit if self.is_symmetric else -math.inf, self.limit

    def margins(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far the worst and the best value of each interval lie on the good side."""
        least, most = self.allowed
        with np.errstate(invalid="ignore"):
            worst, best = np.fmin(low - least, most - high), np.fmin(high - least, most - low)
        undefined = np.isnan(low) | np.isnan(high)
        return np.where(undefined, np.nan, worst), np.where(undefined, np.nan, best)

    def judge(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        worst, best = self.margins(low, high)
        return np.where(worst >= 0, PASS, np.where(best < 0, FAIL, UNDECIDED))


def parse_requirement(text: str) -> list[Requirement]:
    """One requirement, or two for equalized odds."""
    match = _FORM.fullmatch(str(text).lower())
    if not match:
        raise InputError(
            f"--require takes MEASURE.CONTRAST>=LIMIT or <=LIMIT, not {text!r:.80}. "
            f"Quote it for the shell: --require {command_line(['selection_rate.ratio>=0.8'])}."
        )
    name, contrast, operator, limit = match[1], match[2], match[3], float(match[4])
    check_choice(name, [*MEASURES, *_COMBINED], "The measure in --require")
    check_choice(contrast, CONTRASTS, "The contrast in --require")
    if not math.isfinite(limit):
        raise InputError(f"The limit in {text!r:.80} is too large to test anything.")
    requirements = [
        Requirement(MEASURES[each], contrast, operator, limit)
        for each in _COMBINED.get(name, [name])
    ]
    first = requirements[0]
    if limit < 0 and (contrast == "ratio" or first.is_symmetric):
        size = "A ratio" if contrast == "ratio" else "The size of a difference"
        raise InputError(f"{size} is never negative, so {text!r:.80} tests nothing.")
    if contrast == "difference" and first.measure.is_proportion and abs(limit) > 1:
        raise InputError(
            f"{text!r:.80} tests nothing. Rates are fractions: write 5 points as 0.05."
        )
    return requirements


def overall(verdicts: list[str]) -> str:
    """One failure fails; nothing to judge is undecided."""
    if FAIL in verdicts:
        return FAIL
    return PASS if verdicts and UNDECIDED not in verdicts else UNDECIDED


def judged_pairs(
    judged: Sequence[int], reference: int, is_named: bool, wanted: Requirement
) -> list[tuple[int, int]]:
    """Each group and the one that it is held to: the named reference, or else every other.

    A limit on the size of a difference needs each pair only once.
    """
    if is_named:
        return [(group, reference) for group in judged if group != reference]
    ordered = sorted(judged, key=lambda group: group != reference)
    pairs = permutations(range(len(ordered)), 2)
    return [(ordered[a], ordered[b]) for a, b in pairs if a > b or not wanted.is_symmetric]
