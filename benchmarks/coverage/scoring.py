"""How intervals did against the truth.

A method's answer on one table is an array of (estimate, low, high) × contrasts × groups, each
group against group 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fairgap.measures.bounds import Bounds
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.rates import Rates

SELECTION = MEASURES["selection_rate"]
TARGET = 0.93


def true_contrasts(rates: np.ndarray) -> np.ndarray:
    return np.array([rates[1:] - rates[0], rates[1:] / rates[0]])


def estimated(rates: Rates) -> np.ndarray:
    groups = np.arange(1, len(rates.estimate))
    found = [contrast_intervals(rates, contrast, groups, 0) for contrast in CONTRASTS]
    return np.array([[each.estimate, each.low, each.high] for each in found]).swapaxes(0, 1)


def bounded(bounds: Callable[[str, int], Bounds], groups: int) -> np.ndarray:
    found = [[bounds(contrast, group) for group in range(1, groups)] for contrast in CONTRASTS]
    ends = [[(np.nan, each.low, each.high) for each in row] for row in found]
    return np.moveaxis(ends, 2, 0)


def spanning(answers: Sequence[np.ndarray]) -> np.ndarray:
    estimate, low, high = np.array(answers).swapaxes(0, 1)
    return np.array([np.full_like(estimate[0], np.nan), low.min(axis=0), high.max(axis=0)])


@dataclass(frozen=True)
class Scores:
    """`coverage` is contrasts × groups. Bias, in the group where it is largest, and width are
    those of the difference."""

    coverage: np.ndarray
    bias: float
    width: float

    @classmethod
    def of(cls, answers: Sequence[np.ndarray], truth: np.ndarray) -> "Scores":
        error, low, high = (np.array(answers) - truth).swapaxes(0, 1)
        bias = error[:, 0].mean(axis=0)
        covered = (low <= 0) & (high >= 0)
        return cls(covered.mean(axis=0), bias[np.abs(bias).argmax()], (high - low)[:, 0].mean())

    @property
    def meets_target(self) -> bool:
        return bool(self.coverage.mean(axis=1).min() >= TARGET)

    @property
    def bias_and_width(self) -> str:
        """In points. A range has a width but no bias."""
        width = f"({100 * self.width:.1f})"
        return width if np.isnan(self.bias) else f"{100 * self.bias:+.1f} {width}".replace("-", "−")

    def cell(self, holds: bool) -> str:
        """Percentages for the difference and the ratio, in italics where the assumption fails."""
        text = " / ".join(f"{100 * share:.1f}" for share in self.coverage.mean(axis=1))
        return text if holds else f"*{text}*"
