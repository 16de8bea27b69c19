"""Fairness indices that are no ratio of sums."""

import numpy as np
import polars as pl
from scipy.special import rel_entr

from fairgap.measures.explained import explanatory_levels
from fairgap.measures.rates import Rates

NEIGHBOURS = 5
MOST_ROWS_JUDGED = 2_000
_BLOCK_ENTRIES = 2_000_000


def prejudice_index(selection: Rates, groups: int) -> float:
    """The mutual information of decision and group, in nats (Kamishima et al. 2012)."""
    weight, rate = selection.weight[:groups], np.nan_to_num(selection.estimate[:groups])
    return mutual_information(rate, weight / weight.sum()) if weight.any() else np.nan


def mutual_information(rates: np.ndarray, shares: np.ndarray) -> float:
    """The mutual information of a decision and groups that have these rates of it, in nats."""
    joint = np.array([rates, 1 - rates]) * shares
    return max(float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()), 0.0)


def wasserstein(sorted_scores: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The selection-rate gap summed over all thresholds, given each side's weights.

    For scores in [0, 1] this is strong demographic parity (Jiang et al. 2019).
    """
    if not (first.any() and second.any()):
        return np.nan
    gap = np.cumsum(first) / first.sum() - np.cumsum(second) / second.sum()
    return float(np.abs(gap[:-1]) @ np.diff(sorted_scores))


def standardised_difference(
    scores: np.ndarray, first: np.ndarray, second: np.ndarray, sizes: np.ndarray
) -> float:
    """Cohen's d, the gap in means over the pooled standard deviation, from each side's weights.

    `sizes` holds the rows that each score stands for.
    """
    if not (first.any() and second.any()):
        return np.nan
    means = [np.average(scores, weights=side) for side in (first, second)]
    squares = first @ (scores - means[0]) ** 2 + second @ (scores - means[1]) ** 2
    rows = sizes @ (first != 0) + sizes @ (second != 0)
    if rows <= 2 or np.ptp(scores[first > 0]) == np.ptp(scores[second > 0]) == 0:
        return np.nan
    variance = squares / (first.sum() + second.sum()) * rows / (rows - 2)
    return float((means[0] - means[1]) / np.sqrt(variance))


def consistency(
    features: pl.DataFrame, decision: np.ndarray, weight: np.ndarray, seed: int = 0
) -> float:
    """One minus the mean absolute gap between a row's decision and its nearest neighbours'.

    The distance is Gower's: the mean, over the features that both rows have, of the gap scaled by
    the range, or of a mismatch between labels. Rows tied for last place share it.
    This is the individual fairness of Zemel et al. (2013).
    """
    if len(decision) <= NEIGHBOURS or not features.width:
        return np.nan
    numeric = [dtype.is_numeric() for dtype in features.dtypes]
    values = np.array([_scaled(column) for column in features.iter_columns()])
    # A canonical order makes the choice of rows independent of the file's.
    order = np.lexsort([weight, decision, *values])
    judged = np.random.default_rng(seed).permutation(order)[:MOST_ROWS_JUDGED]
    blocks = np.array_split(
        judged, min(len(judged), 1 + len(judged) * len(order) // _BLOCK_ENTRIES)
    )
    gaps = np.concatenate([_mean_gaps(values, numeric, decision, block) for block in blocks])
    counted = weight[judged] * ~np.isnan(gaps)
    return float(1 - np.average(np.nan_to_num(gaps), weights=counted)) if counted.any() else np.nan


def _scaled(column: pl.Series) -> np.ndarray:
    if not column.dtype.is_numeric():
        return np.where(column.is_null().to_numpy(), np.nan, explanatory_levels(column))
    present = column.drop_nulls().to_numpy()
    return column.to_numpy() / ((np.ptp(present) if len(present) else 0) or 1.0)


def _mean_gaps(
    values: np.ndarray, numeric: list[bool], decision: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    total, shared = np.zeros((2, len(rows), len(decision)))
    for column, is_number in zip(values, numeric, strict=True):
        gap = np.abs(column[rows, None] - column)
        shared += ~np.isnan(gap)
        total += np.fmax(gap, 0) if is_number else gap > 0
    distance = np.divide(total, shared, out=np.full_like(total, np.inf), where=shared > 0).round(12)
    distance[np.arange(len(rows)), rows] = np.inf
    last = np.partition(distance, NEIGHBOURS - 1, axis=1)[:, NEIGHBOURS - 1, None]
    nearer, tied = distance < last, distance == last
    share = nearer + tied * ((NEIGHBOURS - nearer.sum(axis=1)) / tied.sum(axis=1))[:, None]
    gaps = np.abs(decision[rows] - share @ decision / NEIGHBOURS)
    return np.where(np.isinf(last[:, 0]), np.nan, gaps)
