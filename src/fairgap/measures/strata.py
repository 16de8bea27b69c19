"""Pool a group's gap over strata, after Mantel and Haenszel (1959). Rows must be independent."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from fairgap.measures.intervals import critical_value

# In sparser strata the Breslow–Day statistic is far from χ².
SMALLEST_EXPECTED = 5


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
