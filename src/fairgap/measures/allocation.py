"""Share unknown rows between two sides so that one's mean or median is furthest above the other's.

The upper side takes rows from the top of the outcomes and the lower side from the bottom, so all
that is to choose is how much each takes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairgap.measures.median import ROUNDING

_FRACTION_STEPS = 20_001
_MOST_WHOLE_STEPS = 1_000_000


class Capacity(NamedTuple):
    """The limits on how much of the unknown rows' weight a side can take."""

    least: float
    most: float


class Side(NamedTuple):
    """The sums over a side's known rows, and how much more weight it can take."""

    numerator: float
    denominator: float
    capacity: Capacity
    # Its known rows, if the median is wanted and not the mean.
    known: "Distribution | None" = None


@dataclass(frozen=True)
class Distribution:
    """The weight at each distinct outcome, in the order in which a side takes them."""

    outcomes: np.ndarray
    weights: np.ndarray
    outcome_of_cell: np.ndarray
    is_from_top: bool = False

    @classmethod
    def of(cls, outcomes: np.ndarray, weights: np.ndarray) -> "Distribution":
        distinct, inverse = np.unique(outcomes, return_inverse=True)
        return cls(distinct, np.bincount(inverse, weights, len(distinct)), inverse)

    @property
    def mass(self) -> float:
        return float(self.weights.sum())

    @property
    def cuts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.weights)])

    def reversed(self) -> "Distribution":
        of_cell = len(self.outcomes) - 1 - self.outcome_of_cell
        return Distribution(self.outcomes[::-1], self.weights[::-1], of_cell, is_from_top=True)

    def average(self, side: Side, taken: np.ndarray) -> np.ndarray:
        """The side's mean or median once it has taken each of these weights."""
        if side.known is not None:
            return self._median(side.known, taken)
        sums = np.concatenate([[0], np.cumsum(self.weights * self.outcomes)])
        with np.errstate(divide="ignore", invalid="ignore"):
            return (side.numerator + np.interp(taken, self.cuts, sums)) / (side.denominator + taken)

    def fractions(self, taken: float) -> np.ndarray:
        """The fraction of each cell that lies within the first `taken` of the weight."""
        left, weights = taken - self.cuts[:-1], self.weights
        fractions = np.divide(left, weights, out=np.zeros(len(weights)), where=weights > 0)
        return np.clip(fractions, 0, 1)[self.outcome_of_cell]

    def _median(self, known: "Distribution", taken: np.ndarray) -> np.ndarray:
        """The first outcome, in the order of taking, that half of the side's weight reaches.

        The rows taken supply no more than their weight, and no more than the pool has up to there.
        """
        sign, half = -1 if self.is_from_top else 1, (known.mass + taken) / 2
        alone = Distribution.of(sign * known.outcomes, known.weights)
        together = Distribution.of(
            sign * np.append(known.outcomes, self.outcomes), np.append(known.weights, self.weights)
        )
        ends = [
            np.maximum(alone._quantile(needed - taken), together._quantile(needed))
            for needed in (half * (1 - ROUNDING), half * (1 + ROUNDING))
        ]
        with np.errstate(invalid="ignore"):
            return np.where(half > 0, sign * (ends[0] + ends[1]) / 2, np.nan)

    def _quantile(self, weight: np.ndarray) -> np.ndarray:
        padded = np.concatenate([[-np.inf], self.outcomes, [np.inf]])
        return padded[np.searchsorted(self.cuts, weight)]


def best_allocation(
    pool: Distribution, upper: Side, lower: Side, both: Capacity, contrast: str, whole_rows: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The fraction of each unknown cell that goes to `upper`, and the fraction to `lower`."""
    from_top, from_bottom = pool.reversed(), pool
    up, down = _best_alone(from_top, upper, 1), _best_alone(from_bottom, lower, -1)
    total = float(np.clip(up + down, both.least, min(both.most, pool.mass)))
    if not np.isclose(total, up + down, rtol=1e-12, atol=0):
        # Each side's average has one peak, so the best shared choice uses exactly `total`.
        first = max(upper.capacity.least, total - lower.capacity.most, 0)
        last = max(min(upper.capacity.most, total - lower.capacity.least, total), first)
        if whole_rows and last - first <= _MOST_WHOLE_STEPS:
            choices = np.arange(round(first), round(last) + 1.0)
        else:
            # A weighted row stands for many people, and the extreme may divide them.
            steps = np.linspace(first, last, _FRACTION_STEPS)
            cuts = np.concatenate([steps, from_top.cuts, total - from_bottom.cuts])
            choices = np.clip(np.rint(cuts) if whole_rows else cuts, first, last)
        high, low = from_top.average(upper, choices), from_bottom.average(lower, total - choices)
        with np.errstate(divide="ignore", invalid="ignore"):
            up = _argmax(choices, high - low if contrast == "difference" else high / low)
        down = total - up
    return from_top.fractions(up), from_bottom.fractions(down)


def _best_alone(pool: Distribution, side: Side, sign: int) -> float:
    choices = np.clip(pool.cuts, side.capacity.least, min(side.capacity.most, pool.mass))
    return _argmax(choices, sign * pool.average(side, choices))


def _argmax(choices: np.ndarray, values: np.ndarray) -> float:
    return float(choices[np.argmax(np.where(np.isnan(values), -np.inf, values))])
