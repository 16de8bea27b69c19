"""Bounds when only each row's probability of a group is known (Kallus, Mao and Zhou 2022)."""

import numpy as np

from fairgap.measures.bounds import Bounds, Distribution, ratio_is_meaningful, with_margins
from fairgap.measures.measure import Measure
from fairgap.measures.rates import Rates, summarise
from fairgap.measures.tally import Tally

# A bin needs many rows: in a bin of one, the row's own outcome would collapse the bounds.
ROWS_PER_BIN = 200
MOST_BINS = 20
_MOST_STEPS = 50


def frechet_bounds(
    tally: Tally,
    group: np.ndarray,
    reference: np.ndarray,
    measure: Measure,
    contrast: str,
    confidence: float = 0.95,
) -> Bounds:
    """Bound a contrast, given each row's probability of each side. NaN may be in either."""
    if measure.estimator or not ratio_is_meaningful(tally, measure, contrast):
        return Bounds()
    lowest = _extreme_rates(tally, reference, group, measure)
    highest = _extreme_rates(tally, group, reference, measure)
    return with_margins(lowest, highest, contrast, confidence)


def _extreme_rates(tally: Tally, upper: np.ndarray, lower: np.ndarray, measure: Measure) -> Rates:
    u, v = measure.terms(tally)
    high, high_influence, high_members = _highest_rate(tally, upper, u, v)
    low, low_influence, low_members = _highest_rate(tally, lower, -u, v)
    return summarise(
        tally,
        np.array([high, 0.0 - low]),
        np.column_stack([high_influence, -low_influence]),
        np.column_stack([high_members, low_members]) * v[:, None],
        measure.is_proportion,
    )


def _highest_rate(
    tally: Tally, probability: np.ndarray, u: np.ndarray, v: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The highest rate that the probabilities allow, each row's influence, and the members.

    The members of each bin are its rows that most exceed the rate; the rate is then updated until
    it stays (Dinkelbach's method for a ratio).
    """
    weight, bins = tally.weight, _bins(probability, tally.rows)
    rate = float(u.min() + (u.max() - u.min()) / 2)
    for _ in range(_MOST_STEPS):
        excess = u - rate * v
        members, influence = (excess > 0).astype(float), np.maximum(excess, 0)
        for rows in bins:
            mass = weight[rows] @ probability[rows]
            members[rows], cut = _top_share(excess[rows], weight[rows], mass)
            influence[rows] = np.maximum(excess[rows] - cut, 0) + cut * probability[rows]
        total = (weight * members) @ v
        if total <= 0:
            # The group can avoid the counted rows altogether; any one of them then sets the end.
            counted = u[v > 0]
            worst = counted.min() if len(counted) and np.nansum(probability) else np.nan
            return float(worst), np.zeros_like(u), members
        rate, previous = float((weight * members) @ u / total), rate
        if np.isclose(rate, previous, rtol=1e-12, atol=0):
            break
    return rate, influence / total, members


def _top_share(values: np.ndarray, weight: np.ndarray, mass: float) -> tuple[np.ndarray, float]:
    """The fraction of each row among the top `mass` of weight, and the value at the cut."""
    from_top = Distribution.of(values, weight).reversed()
    cut = np.searchsorted(from_top.cuts[1:-1], mass)
    return from_top.fractions(mass), float(from_top.outcomes[cut])


def _bins(probability: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Cells in bins of about equal numbers of rows. Equal probabilities share a bin."""
    given = np.flatnonzero(~np.isnan(probability))
    if not len(given):
        return []
    values, order = probability[given], np.argsort(probability[given])
    reached = np.cumsum(rows[given][order])
    count = int(np.clip(reached[-1] // ROWS_PER_BIN, 1, MOST_BINS))
    last_rows = (int(reached[-1]) - 1) * np.arange(1, count) // count
    edges = np.unique(values[order[np.searchsorted(reached, last_rows, "right")]])
    labels = np.searchsorted(edges, values)
    # A certain row is not mixed with uncertain ones.
    labels = np.where(values == 0, -1, np.where(values == 1, count, labels))
    return [given[labels == label] for label in np.unique(labels)]
