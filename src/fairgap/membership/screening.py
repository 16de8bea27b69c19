"""Which columns of a wide table the models have room for."""

from collections.abc import Sequence

import numpy as np

from fairgap.membership.encoding import Column

_MOST_COLUMNS = 40
_MOST_TERMS = 500
# In standard deviations: beyond what the best of thousands of useless columns reaches.
_CLEAR_SIGNAL = 4.5


def screen_columns(columns: Sequence[Column], classes: np.ndarray) -> list[Column]:
    """All the columns if they fit, else those most clearly tied to the group or to its blanks.

    The choice sees every row, so a column that only looks useful would leak into the folds.
    """
    terms = [column.levels.basis(_counts(column)).shape[1] for column in columns]
    if len(columns) <= _MOST_COLUMNS and sum(terms) <= _MOST_TERMS:
        return list(columns)
    signal = np.array([_signal(column, classes) for column in columns])
    best = np.argsort(-signal.round(6), kind="stable")[:_MOST_COLUMNS]
    fits = np.cumsum(np.take(terms, best)) <= _MOST_TERMS
    return [columns[at] for at in sorted(best[fits & (signal[best] > _CLEAR_SIGNAL)])]


def _counts(column: Column) -> np.ndarray:
    return np.bincount(column.rows, minlength=column.levels.size)


def _signal(column: Column, classes: np.ndarray) -> float:
    """The χ² statistic of column × class, as a normal deviate (Wilson and Hilferty)."""
    counts = column.crosstab(classes + 1, int(classes.max()) + 2)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    # The 1 keeps a single row in a nearly empty cell from passing for a signal.
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1)).sum()
    freedom = max((counts.shape[0] - 1) * (counts.shape[1] - 1), 1)
    variance = 2 / (9 * freedom)
    return float((np.cbrt(statistic / freedom) - 1 + variance) / np.sqrt(variance))
