"""Natural cubic splines, as a straight line and the bends that are added to it."""

from functools import lru_cache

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


def bends(values: np.ndarray, knots: tuple[float, ...]) -> np.ndarray:
    """For each inner knot, the spline that is 1 there and 0 at the others: inner knots × values.

    So a bend's coefficient is the curve's height above the line that joins its ends.

    >>> bends(np.array([0.0, 1, 2, 3]), (0, 1, 2)).round(9) + 0
    array([[ 0. ,  1. ,  0. , -1.5]])
    """
    starts, mixing = _basis(knots)
    return mixing @ _powers((values - knots[0]) / (knots[-1] - knots[0]), starts)


@lru_cache(maxsize=256)
def _basis(knots: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Where each cube starts, for knots from 0 to 1, and the bends as sums of the `_powers`.

    The sums go by way of Hastie, Tibshirani and Friedman's basis.
    """
    places = (np.array(knots) - knots[0]) / (knots[-1] - knots[0])
    starts = places[:-1, None]
    cubes = np.c_[np.zeros((len(starts), 2)), 3 * (1 - starts), np.diag(1 / (1 - places[:-1]))]
    natural = np.vstack([np.eye(2, cubes.shape[1]), cubes[:-1] - cubes[-1]])
    return starts, np.linalg.inv(natural @ _powers(places, starts))[1:-1] @ natural


def _powers(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A constant, the line, the line past the last knot, and a cube from each other knot.

    Past the last knot the cubes cancel, so they stop there, lest a far value lose its digits.
    """
    powers = np.empty((3 + len(starts), len(values)))
    powers[0], powers[1], powers[2] = 1, values, np.maximum(values - 1, 0)
    inside = np.subtract(np.minimum(values, 1), starts, out=powers[3:])
    np.maximum(inside, np.zeros(len(values)), out=inside)
    inside *= inside * inside
    return powers
