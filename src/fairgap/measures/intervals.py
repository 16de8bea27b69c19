"""Intervals that hold in small groups: Wilson's for a rate, and MOVER for two of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtri, stdtrit

from fairgap.measures.rates import Rates

# Fewer people than this can all have the same amount by accident.
_FEWEST_TO_AGREE = 30
_NO_CONFIDENCE = _NO_EVENTS = 1e-9


@dataclass(frozen=True)
class Estimates:
    """Arrays of one shape. NaN is undefined; an end that the data cannot place is infinite."""

    estimate: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Estimates"]) -> "Estimates":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, index: ArrayLike) -> "Estimates":
        index = np.asarray(index, int)
        return Estimates(self.estimate[index], self.se[index], self.low[index], self.high[index])


def critical_value(confidence: float, freedom: ArrayLike = np.inf) -> np.ndarray:
    """The two-sided t quantile. With no degrees of freedom nothing can be said."""
    freedom, level = np.asarray(freedom, float), (1 + confidence) / 2
    if (freedom == np.inf).all():
        return np.full(freedom.shape, ndtri(level))
    quantile = np.where(np.isinf(freedom), ndtri(level), stdtrit(np.clip(freedom, 1, 1e12), level))
    return np.where(freedom > 1e-9, quantile, np.inf)


def wilson_limits(rate: Any, complement: Any, correction: Any) -> tuple[Any, Any]:
    """Wilson's limits, given the rate, one minus it, and z² over the effective size."""
    centre = (rate + correction / 2) / (1 + correction)
    margin = np.sqrt(correction * rate * complement + correction**2 / 4) / (1 + correction)
    return centre - margin, centre + margin


def rate_intervals(rates: Rates, confidence: float = 0.95) -> Estimates:
    """Wilson's interval at the effective size, or a t interval for a mean."""
    if rates.is_per_head:
        return _poisson_intervals(rates, confidence)
    rate, z = rates.estimate, critical_value(confidence, rates.freedom)
    with np.errstate(divide="ignore", invalid="ignore"):
        if not rates.is_proportion:
            # The survey variance divides by n; a small group's t interval needs n − 1.
            margin = z * rates.se * np.sqrt(1 + 1 / rates.freedom)
            margin = np.where(np.isinf(z), np.inf, margin)
            low = np.minimum(np.maximum(rate - margin, rates.floor), rate)
            return Estimates(rate, rates.se, low, rate + margin)
        correction = z**2 / rates.size
        low, high = wilson_limits(rate, 1 - rate, correction)
    vague = np.isinf(correction)
    low = np.minimum(np.where(vague | (rate == 0), 0, np.maximum(low, 0)), rate)
    high = np.maximum(np.where(vague | (rate == 1), 1, np.minimum(high, 1)), rate)
    return Estimates(rate, rates.se, low, high)


def _poisson_intervals(rates: Rates, confidence: float) -> Estimates:
    """Garwood's exact limits, at the effective number of events."""
    rate, tail = rates.estimate, (1 - confidence) / 2
    # Exact limits keep a width at no confidence, where callers expect the estimate alone.
    if confidence < _NO_CONFIDENCE:
        return Estimates(rate, rates.se, rate, rate)
    events = rate * rates.size
    low = np.where(events < _NO_EVENTS, 0 * rate, gammaincinv(events, tail))
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.array([low, gammaincinv(events + 1, 1 - tail)]) / rates.size
    return Estimates(rate, rates.se, *ends)


def contrast_intervals(
    rates: Rates, contrast: str, group: ArrayLike, reference: ArrayLike, confidence: float = 0.95
) -> Estimates:
    """The 'difference' or 'ratio' between the columns `group` and `reference` of `rates`."""
    pair = pair_of(rates, rate_intervals(rates, confidence), group, reference)
    return {"difference": difference, "ratio": ratio}[contrast](*pair)


def pair_of(
    rates: Rates, intervals: Estimates, group: ArrayLike, reference: ArrayLike
) -> tuple[Estimates, Estimates, np.ndarray, ArrayLike]:
    """The arguments of `difference` and `ratio` for two columns, given the rates' intervals."""
    a, b = np.broadcast_arrays(group, reference)
    first, second = intervals.take(a), intervals.take(b)
    if not (rates.is_proportion or rates.is_per_head):
        # A few people who happen to agree show no spread, which is not certainty.
        agree = rates.se <= 1e-13 * abs(rates.estimate)
        are_few = np.minimum(rates.rows[a], rates.rows[b]) < _FEWEST_TO_AGREE
        is_open = agree[a] & agree[b] & are_few & (a != b)
        first, second = (
            replace(
                side,
                low=np.where(is_open, rates.floor, side.low),
                high=np.where(is_open, np.inf, side.high),
            )
            for side in (first, second)
        )
    return first, second, rates.covariance[a, b], _one_discord(rates, a, b)


def _one_discord(rates: Rates, a: np.ndarray, b: np.ndarray) -> np.ndarray | float:
    """The covariance that two proportions would lose if one more matched pair disagreed each way.

    Without this allowance, pairs that happen to agree would give an interval with no width.
    """
    if not rates.is_proportion:
        return 0.0
    with np.errstate(divide="ignore", invalid="ignore"):
        return (a != b) / (rates.size[a] * rates.size[b])


def difference(
    a: Estimates, b: Estimates, covariance: np.ndarray, discord: ArrayLike = 0
) -> Estimates:
    """MOVER's interval for a difference of correlated estimates (Newcombe 1998)."""
    (observed_rho, rho), gap = _correlations(a, b, covariance, discord), a.estimate - b.estimate
    return Estimates(
        gap,
        _combined(a.se, b.se, observed_rho),
        gap - _combined(a.estimate - a.low, b.high - b.estimate, rho),
        gap + _combined(a.high - a.estimate, b.estimate - b.low, rho),
    )


def ratio(a: Estimates, b: Estimates, covariance: np.ndarray, discord: ArrayLike = 0) -> Estimates:
    """MOVER's interval for a ratio (Donner and Zou 2012), with the error of its logarithm.

    A ratio needs a positive reference and a numerator that is not negative.
    """
    observed_rho, rho = _correlations(a, b, covariance, discord)
    top = np.where((b.estimate > 0) & (a.estimate >= 0), a.estimate, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = top / b.estimate
        se = np.where(top > 0, _combined(a.se / top, b.se / b.estimate, observed_rho), np.nan)
        low = _lower_ratio(top, top - a.low, b.estimate, b.high - b.estimate, rho)
        high = 1 / _lower_ratio(b.estimate, b.estimate - b.low, top, a.high - top, rho)
        # A mean whose interval reaches below zero could make the ratio negative.
        low = np.where(a.low < 0, np.where(b.low > 0, a.low / b.low, -np.inf), low)
    high = np.where(b.low > 0, high, np.inf)
    return Estimates(estimate, se, np.minimum(low, estimate), np.maximum(high, estimate))


def _lower_ratio(
    top: np.ndarray, drop: np.ndarray, bottom: np.ndarray, rise: np.ndarray, rho: np.ndarray
) -> np.ndarray:
    """The R at which MOVER's lower limit for top − R·bottom is zero."""
    linear = top * bottom - rho * drop * rise
    constant, quadratic = top**2 - drop**2, bottom**2 - rise**2
    root = np.sqrt(np.maximum(linear**2 - constant * quadratic, 0))
    return np.where((constant > 0) & np.isfinite(rise), constant / (linear + root), 0.0)


def _combined(first: np.ndarray, second: np.ndarray, rho: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        square = first**2 + second**2 - 2 * rho * first * second
    return np.where(np.isinf(first + second), np.inf, np.sqrt(np.maximum(square, 0)))


def _correlations(
    a: Estimates, b: Estimates, covariance: np.ndarray, discord: ArrayLike
) -> np.ndarray:
    """The correlation that was seen, and the cautious one that the limits take."""
    cautious = np.where(covariance > 0, np.maximum(covariance - np.asarray(discord), 0), covariance)
    both, scale = np.array([covariance, cautious], float), a.se * b.se
    # Rounding leaves a trace of variance in a rate of exactly 0 or 1.
    informative = np.minimum(a.se, b.se) > 1e-13 * np.maximum(abs(a.estimate), abs(b.estimate))
    return np.clip(np.divide(both, scale, out=np.zeros_like(both), where=informative), -1, 1)
