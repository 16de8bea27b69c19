"""How far rows of unknown group could move a disparity, assuming nothing about them.

At an extreme, the upper side takes unknown rows from the top of the outcomes and the lower side
from the bottom, so all that is to choose is how much each takes.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.life_table import moving_terms, needs_life_table
from fairgap.measures.measure import Measure
from fairgap.measures.ranking import ROUNDING, median
from fairgap.measures.rates import Rates, estimate_rates
from fairgap.measures.tally import Tally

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


@dataclass(frozen=True)
class Bounds:
    """`lowest` and `highest` hold for this table; `low` and `high` add the sampling margin."""

    lowest: float = np.nan
    highest: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Candidates:
    """The groups of an intersection that a row can be in, when only some of its parts are known.

    `fits` is kinds × groups, with a last column for combinations that no known row has.
    """

    fits: np.ndarray
    kind_of_cell: np.ndarray

    @staticmethod
    def fitting(kinds: np.ndarray, groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Make `fits` from each part's code, or -1. `sizes` counts each part's codes."""
        fits = ((kinds[:, None] == groups) | (kinds[:, None] < 0)).all(axis=2)
        combinations = np.where(kinds < 0, sizes, 1).prod(axis=1)
        return np.column_stack([fits, combinations > fits.sum(axis=1)])

    def settle(
        self,
        cells: np.ndarray,
        upper: Collection[int],
        lower: Collection[int],
        outcomes: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which cells go to each side when `upper` is lifted, and which remain to be shared.

        With 0/1 `outcomes` each row has a best place. A score's best place depends on the others,
        so a row that fits either side is offered to both, which can only widen the bounds.
        """
        groups = np.arange(self.fits.shape[1])
        sides = np.isin(groups, list(upper)), np.isin(groups, list(lower))
        up, down, neither = (
            np.take(self.fits[:, side].any(axis=1), self.kind_of_cell[cells])
            for side in (*sides, ~(sides[0] | sides[1]))
        )
        forced = np.array([up & ~down & ~neither, down & ~up & ~neither])
        if outcomes is None:
            return forced, (up | down) & ~forced.any(axis=0)
        helpful = np.array([up & (outcomes == 1), down & (outcomes == 0)])
        return forced | helpful, np.zeros(len(cells), bool)


@dataclass(frozen=True)
class PartlyKnown:
    """A tally whose cells have the group `codes`, with -1 for unknown."""

    tally: Tally
    codes: np.ndarray
    groups: int
    # For a group whose share of the table is known: the unknown weight that belongs to it.
    quotas: Mapping[int, float] = field(default_factory=dict)
    candidates: Candidates | None = None

    def take(self, cells: np.ndarray) -> "PartlyKnown":
        """Some of the cells, of which the whole table's shares say nothing."""
        candidates = self.candidates
        if candidates is not None:
            candidates = replace(candidates, kind_of_cell=candidates.kind_of_cell[cells])
        return PartlyKnown(self.tally.take(cells), self.codes[cells], self.groups, {}, candidates)

    def rest(self, reference: int) -> list[int]:
        """Every group that a row could be in, except the reference."""
        groups = self.groups if self.candidates is None else self.candidates.fits.shape[1]
        return [group for group in range(groups) if group != reference]

    def bounds(
        self,
        measure: Measure,
        contrast: str,
        group: Collection[int],
        reference: Collection[int],
        confidence: float = 0.95,
    ) -> Bounds:
        """Bound the contrast between two sets of groups over every way to assign the unknown."""
        if not group or measure.estimator not in (None, median):
            return Bounds()
        if not ratio_is_meaningful(self.tally, measure, contrast):
            return Bounds()
        if self.quotas and needs_life_table(self.tally, measure):
            # Which rows best fill a quota then depends on their stages. Without it, bounds widen.
            return replace(self, quotas={}).bounds(measure, contrast, group, reference, confidence)
        lowest = self._extreme(measure, contrast, reference, group)
        highest = self._extreme(measure, contrast, group, reference)
        return with_margins(lowest, highest, contrast, confidence)

    def _extreme(
        self, measure: Measure, contrast: str, upper: Collection[int], lower: Collection[int]
    ) -> Rates:
        """The two sides' rates under the assignment that lifts `upper` furthest above `lower`."""
        tally, (u, v) = self.tally, moving_terms(self.tally, measure)
        shares = np.array([np.isin(self.codes, list(side)) for side in (upper, lower)], float)
        unknown = (self.codes < 0) & (v > 0) & (tally.weight > 0)
        free = np.flatnonzero(unknown)
        if self.candidates is not None:
            outcomes = u[free] if measure.is_proportion else None
            shares[:, free], still_free = self.candidates.settle(free, upper, lower, outcomes)
            free = free[still_free]
        pool = Distribution.of(u[free], tally.weight[free])
        # Unknown rows that the measure does not count can fill a quota and move no rate.
        filler = tally.weight[self.codes < 0].sum() - pool.mass
        top, bottom = (
            Side(
                weight @ u,
                weight @ v,
                self._capacity(side, filler),
                Distribution.of(u[v > 0], weight[v > 0]) if measure.estimator else None,
            )
            for weight, side in zip(shares * tally.weight, (upper, lower), strict=True)
        )
        both = self._capacity([*upper, *lower], filler)
        quotas = np.array(list(self.quotas.values()))
        whole_rows = not tally.is_weighted and np.allclose(quotas, quotas.round(), 0, 1e-6)
        if needs_life_table(tally, measure):
            shares[:, free] = u[free], 1 - u[free]
        else:
            shares[:, free] = best_allocation(pool, top, bottom, both, contrast, whole_rows)
        sides = [tally.take(share > 0).scaled(share[share > 0]) for share in shares]
        membership = np.repeat(np.eye(2), [len(side.rows) for side in sides], axis=0)
        return estimate_rates(Tally.stack(sides), membership, measure)

    def _capacity(self, groups: Collection[int], filler: float) -> Capacity:
        """The least and the most counted weight that these groups can take from the unknown."""
        free = self.tally.weight[self.codes < 0].sum() - sum(self.quotas.values())
        fixed = sum(self.quotas.get(group, 0.0) for group in groups)
        open_groups = sum(group not in self.quotas for group in groups)
        takes_all = self.candidates is None and open_groups == self.groups - len(self.quotas)
        least, most = fixed + free * takes_all, fixed + free * (open_groups > 0)
        return Capacity(max(least - filler, 0.0), most)


def ratio_is_meaningful(tally: Tally, measure: Measure, contrast: str) -> bool:
    """False for a ratio of means that can be negative, which has no bounds."""
    return contrast != "ratio" or measure.is_proportion or measure.terms(tally)[0].min() >= 0


def with_margins(lowest: Rates, highest: Rates, contrast: str, confidence: float) -> Bounds:
    """Bounds from two extremes, in each of which the side that is lifted comes first.

    Each end gets a one-sided margin, which grows toward the two-sided one as the ends close in
    (Imbens and Manski 2004). Otherwise one unknown row would make the interval narrower.
    """
    bottom = contrast_intervals(lowest, contrast, 1, 0, confidence)
    top = contrast_intervals(highest, contrast, 0, 1, confidence)
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.array([bottom.estimate, top.estimate])
        width = np.ptp(np.log(ends) if contrast == "ratio" else ends)
        separation = float(np.nan_to_num(width / np.maximum(bottom.se, top.se)))
    level = _two_sided_level(min(separation, 40), confidence)
    return Bounds(
        float(bottom.estimate),
        float(top.estimate),
        float(contrast_intervals(lowest, contrast, 1, 0, level).low),
        float(contrast_intervals(highest, contrast, 0, 1, level).high),
    )


def _two_sided_level(separation: float, confidence: float) -> float:
    critical = np.linspace(0, 8, 4001)
    covered = ndtr(critical + separation) - ndtr(-critical)
    return float(np.interp(confidence, covered, 2 * ndtr(critical) - 1))
