"""Tests across many groups, and the guards against finding something by scanning them."""

import numpy as np
from scipy.special import chdtrc

from fairgap.measures.rates import Rates

_SMALLEST_EXPECTED = 5


def homogeneity_p_value(rates: Rates) -> float:
    """Pearson's test that proportions are equal, at their effective sizes. Small groups pool."""
    defined = ~np.isnan(rates.estimate)
    size, hits = rates.size[defined], (rates.size * rates.estimate)[defined]
    if not size.any():
        return np.nan
    overall = hits.sum() / size.sum()
    small = size * min(overall, 1 - overall) < _SMALLEST_EXPECTED
    size, hits = (np.append(values[~small], values[small].sum()) for values in (size, hits))
    if size[-1] * min(overall, 1 - overall) < 1:
        size, hits = size[:-1], hits[:-1]
    if len(size) < 2 or hits.sum() in (0, size.sum()):
        return np.nan
    overall = hits.sum() / size.sum()
    statistic = ((hits - size * overall) ** 2 / size).sum() / (overall * (1 - overall))
    return float(chdtrc(len(size) - 1, statistic))


def bonferroni(confidence: float, tests: float) -> float:
    """The level for each of so many intervals, at which all hold together at `confidence`."""
    return 1 - (1 - confidence) / max(tests, 1)


def bonferroni_p_value(p_value: float, tests: float) -> float:
    """A p-value that allows for being one of so many."""
    return min(p_value * max(tests, 1), 1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values. NaN stays NaN and does not count as a test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    steps = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted
