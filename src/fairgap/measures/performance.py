"""How well decisions match the truth: accuracy and Matthews correlation."""

import numpy as np
from numpy.typing import ArrayLike

from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import Estimates, critical_value, rate_intervals
from fairgap.measures.rates import estimate_rates, summarise
from fairgap.measures.tally import Tally


def matthews(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, tn: ArrayLike) -> np.ndarray:
    """Matthews correlation. By convention it is 0 where the decision or truth never varies."""
    tp, fp, fn, tn = (np.asarray(cell, float) for cell in (tp, fp, fn, tn))
    scale = np.sqrt((tp + fp) * (fn + tn)) * np.sqrt((tp + fn) * (fp + tn))
    return np.divide(tp * tn - fp * fn, scale, out=np.zeros_like(scale), where=scale > 0)


def accuracy_interval(tally: Tally, confidence: float = 0.95) -> Estimates:
    """The share of right decisions, with Wilson's interval. Each array has one entry."""
    rates = estimate_rates(tally, np.ones((len(tally.rows), 1)), MEASURES["accuracy"])
    return rate_intervals(rates, confidence)


def matthews_interval(tally: Tally, confidence: float = 0.95) -> Estimates:
    """Matthews correlation, with a delta-method interval on Fisher's scale."""
    assert tally.decision is not None and tally.truth is not None
    counted = MEASURES["error_rate"].terms(tally)[1]
    d, y = np.nan_to_num(tally.decision), np.nan_to_num(tally.truth)
    share = tally.weight * counted
    cells = [share @ (a * b) for a in (d, 1 - d) for b in (y, 1 - y)]
    estimate = np.atleast_1d(matthews(*cells))
    if any(np.ptp(values[share > 0]) == 0 for values in (d, y)) or abs(estimate[0]) > 1 - 1e-12:
        return Estimates(estimate, *np.full((3, 1), np.nan))
    d, y = _standardised(d, share), _standardised(y, share)
    influence = counted * (d * y - estimate * (d**2 + y**2) / 2) / share.sum()
    rates = summarise(tally, estimate, influence[:, None], counted[:, None], False)
    margin = critical_value(confidence, rates.freedom) * rates.se / (1 - estimate**2)
    centre = np.arctanh(estimate)
    return Estimates(estimate, rates.se, np.tanh(centre - margin), np.tanh(centre + margin))


def _standardised(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    mean = np.average(values, weights=weight)
    return (values - mean) / np.sqrt(mean * (1 - mean))
