"""The tests that courts and regulators ask of two selection rates, alone or pooled over strata
(Mantel and Haenszel 1959). Rows must be independent.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from fairgap.measures.intervals import critical_value
from fairgap.measures.rates import Rates

# In sparser strata the Breslow–Day statistic is far from χ².
SMALLEST_EXPECTED = 5


@dataclass(frozen=True)
class Significance:
    """`z` is negative, and `shortfall` positive, where the group is selected less often."""

    z: float
    fisher_p: float
    shortfall: float


def selections(rates: Rates) -> np.ndarray:
    """How many of each group were selected, and of how many, from unweighted rates."""
    return np.rint([np.nan_to_num(rates.estimate) * rates.rows, rates.rows]).astype(int)


def two_by_two(
    selected: int, total: int, reference_selected: int, reference_total: int
) -> Significance:
    """The two-standard-deviation test, Fisher's two-sided test and the shortfall in people."""
    hits, size, others = int(selected), int(total), int(reference_total)
    if not (size and others):
        return Significance(math.nan, math.nan, math.nan)
    all_hits, everyone = hits + int(reference_selected), size + others
    # In whole numbers, so that equal rates give exactly zero.
    excess = (hits * everyone - size * all_hits) / everyone
    spread = math.sqrt(size * others * all_hits * (everyone - all_hits) / everyone**3)
    return Significance(
        z=excess / spread if spread else math.nan,
        fisher_p=_fisher(hits, size, others, all_hits, spread),
        shortfall=-excess if excess else 0.0,
    )


def _fisher(hits: int, size: int, others: int, all_hits: int, spread: float) -> float:
    """The chance of a table with these margins that is no more likely than the one seen."""
    # Beyond this reach a table's probability is below the smallest float.
    centre, reach = size * all_hits // (size + others), int(45 * spread) + 400
    first = max(0, all_hits - others, centre - reach)
    last = min(size, all_hits, centre + reach)
    if not first <= hits <= last:
        return 0.0
    # Ratios of neighbouring tables keep the digits that differences of log-factorials lose.
    k = np.arange(first, last, dtype=float)
    steps = np.log((size - k) * (all_hits - k) / ((k + 1) * (others - all_hits + k + 1)))
    log_chance = np.concatenate([[0.0], np.cumsum(steps)])
    chance = np.exp(log_chance - log_chance.max())
    as_extreme = log_chance <= log_chance[hits - first] + 1e-7
    return float(min(chance[as_extreme].sum() / chance.sum(), 1))


def is_below_four_fifths(selected: int, total: int, best_selected: int, best_total: int) -> bool:
    """The four-fifths rule (29 CFR 1607.4(D)) in whole numbers, so 60% against 75% passes."""
    return 5 * int(selected) * int(best_total) < 4 * int(best_selected) * int(total)


def one_person_flips(selected: int, total: int, best_selected: int, best_total: int) -> bool:
    """Whether moving one selection from the best group to this one would put this one ahead."""
    hits, size, best, others = map(int, (selected, total, best_selected, best_total))
    can_move = hits < size and best > 0
    return can_move and hits * others <= best * size and (hits + 1) * others > (best - 1) * size


@dataclass(frozen=True)
class PooledStrata:
    """NaN is undefined. `strata` counts those that hold both groups and both outcomes."""

    odds_ratio: float
    low: float
    high: float
    p_value: float
    homogeneity_p: float
    difference: float
    difference_low: float
    difference_high: float
    strata: int


def pool_strata(
    selected: ArrayLike,
    total: ArrayLike,
    reference_selected: ArrayLike,
    reference_total: ArrayLike,
    confidence: float = 0.95,
) -> PooledStrata:
    """Pool counts that have one entry for each stratum."""
    a, n1, c, n0 = np.array([selected, total, reference_selected, reference_total], dtype=float)
    # Rows: the group selected and not, then the reference selected and not.
    cells = np.array([a, n1 - a, c, n0 - c])[:, (n1 > 0) & (n0 > 0)]
    informative = cells[:, (cells[0] + cells[2] > 0) & (cells[1] + cells[3] > 0)]
    if not informative.size:
        nan = math.nan
        return PooledStrata(nan, nan, nan, nan, nan, 0.0 if cells.size else nan, nan, nan, 0)
    z = float(critical_value(confidence))
    return PooledStrata(
        *_odds_ratio_interval(informative, z),
        _mantel_haenszel_p(informative),
        _breslow_day_p(informative),
        *_difference_interval(cells, z),
        strata=informative.shape[1],
    )


def _odds_ratio(cells: np.ndarray) -> float:
    (a, b, c, d), n = cells, cells.sum(axis=0)
    against = np.sum(b * c / n)
    return float(np.sum(a * d / n) / against) if against else math.inf


def _odds_ratio_interval(cells: np.ndarray, z: float) -> tuple[float, float, float]:
    """The odds ratio's limits (Robins, Breslow and Greenland 1986; at 0 or ∞, Sato 1990)."""
    (a, b, c, d), n, ratio = cells, cells.sum(axis=0), _odds_ratio(cells)
    r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
    if ratio in (0, math.inf):
        limit = float(z**2 * np.sum((q + 1 / n) * r + (p + 1 / n) * s) / np.sum(r + s) ** 2)
        return (0.0, 0.0, limit) if ratio == 0 else (math.inf, 1 / limit, math.inf)
    variance = np.sum((p / r.sum() + q / s.sum()) * (r / r.sum() + s / s.sum())) / 2
    factor = math.exp(z * math.sqrt(variance))
    return ratio, ratio / factor, ratio * factor


def _mantel_haenszel_p(cells: np.ndarray) -> float:
    (a, b, c, d), n = cells, cells.sum(axis=0)
    variance = np.sum((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1)))
    return float(chdtrc(1, np.sum((a * d - b * c) / n) ** 2 / variance))


def _breslow_day_p(cells: np.ndarray) -> float:
    """Whether the strata that are large enough to tell share one odds ratio."""
    cells = cells[:, _expected(cells).min(axis=0) >= SMALLEST_EXPECTED]
    if cells.shape[1] < 2 or _odds_ratio(cells) in (0, math.inf):
        return math.nan
    expected = _expected(cells)
    return float(chdtrc(cells.shape[1] - 1, np.sum((cells - expected) ** 2 / expected)))


def _expected(cells: np.ndarray) -> np.ndarray:
    """The cells that have each stratum's margins and the pooled odds ratio."""
    (a, b, c, d), ratio = cells, _odds_ratio(cells)
    if ratio in (0, math.inf):
        return cells
    # The root of (a + t)(d + t) = ratio·(b − t)(c − t), in the form that holds at ratio 1.
    linear, constant = a + d + ratio * (b + c), ratio * b * c - a * d
    shift = 2 * constant / (linear + np.sqrt(linear**2 + 4 * (1 - ratio) * constant))
    return cells + np.outer([1, -1, -1, 1], shift)


def _difference_interval(cells: np.ndarray, z: float) -> tuple[float, float, float]:
    """The differences that Sato's (1989) variance, taken at each, does not reject."""
    (a, b, c, d), n = cells, cells.sum(axis=0)
    n1, n0 = a + b, c + d
    weight = np.sum(n1 * n0 / n)
    gap = np.sum((a * n0 - c * n1) / n) / weight
    slope = np.sum((n1**2 * c - n0**2 * a + n1 * n0 * (n0 - n1) / 2) / n**2) / weight**2
    variance = max(gap * slope + np.sum((a * d + b * c) / (2 * n)) / weight**2, 0)
    shift = z**2 * slope / 2
    margin = math.sqrt(shift**2 + z**2 * variance)
    return float(gap), float(max(gap + shift - margin, -1)), float(min(gap + shift + margin, 1))
