"""The part of a gap that one column explains (Žliobaitė, Kamiran and Calders 2011)."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from fairgap.table.columns.labels import label_key

MOST_DISTINCT_NUMBERS = 20


@dataclass(frozen=True)
class Explained:
    total: float
    explained: float
    unexplained: float
    # What comes from levels that only one of the two groups has.
    not_comparable: float
    # Cramér's V between the column and the two groups: near 1, the column is a proxy.
    association: float


def explanatory_levels(column: pl.Series, rows: np.ndarray | None = None) -> np.ndarray:
    """A typed column as levels 0, 1, 2, … Blanks are level 0; many numbers become deciles.

    Each cell stands for so many `rows`, or for one.
    """
    present = column.drop_nulls()
    distinct = present.unique()
    if not column.dtype.is_numeric():
        keys = pl.Series([label_key(text) for text in distinct], dtype=pl.String).rank("dense")
        return column.replace_strict(distinct, keys, default=0, return_dtype=pl.Int64).to_numpy()
    values = present.to_numpy()
    rows = np.ones(len(values)) if rows is None else rows[column.is_not_null().to_numpy()]
    never_repeats = len(distinct) == rows.sum()
    if len(distinct) <= MOST_DISTINCT_NUMBERS or (never_repeats and _is_serial(values)):
        return column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
    edges = np.unique(counted_quantiles(values, rows, np.arange(1, 10) / 10))
    return np.where(column.is_null().to_numpy(), 0, 1 + np.searchsorted(edges, column.to_numpy()))


def counted_quantiles(values: np.ndarray, rows: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """NumPy's quantiles of the values, each repeated for its number of `rows`."""
    shares = np.asarray(shares)
    if np.all(rows == 1):
        return np.quantile(values, shares)
    order = np.argsort(values)
    ends = np.cumsum(rows[order])
    places = (ends[-1] - 1) * shares
    below, above = (
        values[order[np.searchsorted(ends[:-1], whole, "right")]]
        for whole in (np.floor(places), np.ceil(places))
    )
    return below + (above - below) * (places % 1)


def mid_ranks(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The number of rows below each value, where ties count half."""
    _, places = np.unique(values, return_inverse=True)
    tied = np.bincount(places, rows)
    return (np.cumsum(tied) - tied / 2)[places]


def explain_gap(
    levels: np.ndarray,
    decision: np.ndarray,
    weight: np.ndarray,
    in_group: np.ndarray,
    in_reference: np.ndarray,
) -> Explained:
    """Split the group's mean `decision` minus the reference's. NaN decisions count for nothing."""
    weight = np.where(np.isnan(decision), 0.0, weight)
    favoured = weight * np.nan_to_num(decision)
    sizes = np.array([np.bincount(levels, weight * side) for side in (in_group, in_reference)])
    sums = np.array([np.bincount(levels, favoured * side) for side in (in_group, in_reference)])
    totals = sizes.sum(axis=1, keepdims=True)
    if not totals.all():
        return Explained(*[np.nan] * 5)
    shared = sizes.all(axis=0)
    contribution = np.subtract(*(sums / totals))
    common_rate = (sums[:, shared] / sizes[:, shared]).mean(axis=0)
    explained = np.subtract(*(sizes / totals))[shared] @ common_rate
    return Explained(
        total=float(contribution.sum()),
        explained=float(explained),
        unexplained=float(contribution[shared].sum() - explained),
        not_comparable=float(contribution[~shared].sum()),
        association=_cramers_v(sizes),
    )


def _is_serial(values: np.ndarray) -> bool:
    """Whether these are serial numbers, whose deciles would pass file order off as a reason."""
    return not (values % 1).any() and np.ptp(values) < 2 * len(values)


def _cramers_v(sizes: np.ndarray) -> float:
    observed = sizes[:, sizes.any(axis=0)] / sizes.sum()
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0))
    return float(np.sqrt(((observed - expected) ** 2 / expected).sum()))
