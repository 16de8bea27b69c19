"""How intervals did against the truth."""

from dataclasses import dataclass

import numpy as np

from fairgap.measures.definitions import CONTRASTS
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.rates import Rates

TARGET = 0.93


def true_contrasts(rates: np.ndarray) -> np.ndarray:
    """Contrasts × groups, each against group 0."""
    return np.array([rates[1:] - rates[0], rates[1:] / rates[0]])


def scored(rates: Rates, truth: np.ndarray) -> np.ndarray:
    """(Estimate, low, high) × contrasts × groups, less the truth."""
    groups = np.arange(1, len(rates.estimate))
    found = [contrast_intervals(rates, contrast, groups, 0) for contrast in CONTRASTS]
    return np.array([[each.estimate, each.low, each.high] for each in found]).swapaxes(0, 1) - truth


@dataclass(frozen=True)
class Scores:
    """Coverage is by contrast, over all runs and groups. The rest is of the difference."""

    coverage: np.ndarray
    worst_group: float
    bias: float
    width: float

    @classmethod
    def of(cls, runs: list[np.ndarray]) -> "Scores":
        error, low, high = np.array(runs).swapaxes(0, 1)
        covered = (low <= 0) & (high >= 0)
        bias = error[:, 0].mean(axis=0)
        return cls(
            covered.mean(axis=(0, 2)),
            covered.mean(axis=0).min(),
            bias[np.abs(bias).argmax()],
            (high - low)[:, 0].mean(),
        )

    @property
    def meets_target(self) -> bool:
        return bool(self.coverage.min() >= TARGET)

    def cell(self, holds: bool) -> str:
        """Percentages for the difference and the ratio, in italics where the assumption fails."""
        text = " / ".join(f"{100 * share:.1f}" for share in self.coverage)
        return text if holds else f"*{text}*"
