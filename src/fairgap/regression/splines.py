"""Natural cubic splines, as a straight line and the bends that are added to it."""

import numpy as np

from fairgap.measures.explained import counted_quantiles

# A curve is straight past its end knots. They leave this many people outside, within these shares.
_OUTSIDE, _SHARES = 10, (0.001, 0.02)


def choose_knots(values: np.ndarray, count: np.ndarray, most: int) -> tuple[float, ...]:
    """Up to `most` of the values, at even quantiles. None if there are too few to bend."""
    distinct, outside = np.unique(values), np.clip(_OUTSIDE / count.sum(), *_SHARES)
    knots, shares = distinct, np.linspace(outside, 1 - outside, most)
    if len(distinct) > most:
        quantiles = counted_quantiles(values, count, shares)
        knots = np.unique(distinct[np.searchsorted(distinct, quantiles).clip(0, len(distinct) - 1)])
        if len(knots) < most - 1:
            # One value, such as zero, fills most quantiles, and the others still need knots.
            knots = np.unique(np.quantile(distinct, shares, method="nearest"))
    return tuple(knots.tolist()) if len(knots) > 2 else ()


def bends(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """For each inner knot, the spline that is 1 there and 0 at the others: inner knots × values.

    So a bend's coefficient is the curve's height above the line that joins its ends.

    >>> bends(np.array([0.0, 1, 2, 3]), np.array([0.0, 1, 2])).round(9) + 0
    array([[ 0. ,  1. ,  0. , -1.5]])
    """
    values, knots = ((each - knots[0]) / np.ptp(knots) for each in (values, knots))
    return np.linalg.inv(_truncated_powers(knots, knots))[1:-1] @ _truncated_powers(values, knots)


def _truncated_powers(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Hastie, Tibshirani and Friedman's basis, for knots from 0 to 1.

    Past the last knot the cubes cancel, so they are left out, lest a far value lose its digits.
    """
    starts, beyond = knots[:-1, None], np.maximum(values - 1, 0)
    inside = np.maximum(np.minimum(values, 1) - starts, 0)
    cubes = inside * inside * inside / (1 - starts) + 3 * (1 - starts) * beyond
    return np.vstack([np.ones(len(values)), values, cubes[:-1] - cubes[-1]])
