"""Patterns of blanks, their shape, and influx and outflux (van Buuren 2018)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Patterns:
    """`blank` is patterns × the columns that have blanks; `full_columns` counts the others."""

    blank: np.ndarray
    rows: np.ndarray
    full_columns: int

    def missing(self) -> np.ndarray:
        return self._sum_where_blank(self.rows)

    def flux(self) -> tuple[np.ndarray, np.ndarray]:
        """Influx and outflux: how well a column's blanks are served by others, and it serves."""
        blanks = self.rows * self.blank.sum(axis=1)
        values = self.rows * (self.blank.shape[1] + self.full_columns) - blanks
        with np.errstate(divide="ignore", invalid="ignore"):
            influx = self._sum_where_blank(values) / values.sum()
            return influx, 1 - self._sum_where_blank(blanks) / blanks.sum()

    def is_univariate(self) -> bool:
        return self.blank.shape[1] == 1

    def is_monotone(self) -> bool:
        """Whether, in some order of the columns, each row's blanks all come last."""
        ordered = self.blank[:, np.argsort(self.missing())]
        return bool((ordered[:, :-1] <= ordered[:, 1:]).all())

    def is_connected(self) -> bool:
        """Whether any value can be reached from any other by steps along rows and columns."""
        observed = ~self.blank
        if self.full_columns or not observed.any():
            return True
        reached = observed[observed.any(axis=1).argmax()]
        while True:
            wider = observed[observed[:, reached].any(axis=1)].any(axis=0)
            if (wider == reached).all():
                return bool((reached == observed.any(axis=0)).all())
            reached = wider

    def _sum_where_blank(self, values: np.ndarray) -> np.ndarray:
        # Column by column, since a product would turn the whole matrix into floats.
        return np.array([values[column].sum() for column in self.blank.T], dtype=float)


def pairwise_correlations(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Pearson's r between 0/1 columns, each pair over the rows where neither is NaN."""
    present, ones = (~np.isnan(values)).astype(float), np.nan_to_num(values)
    weighted = ones * rows[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        pairs = present.T @ (present * rows[:, None])
        mean = weighted.T @ present / pairs
        spread = mean * (1 - mean)
        correlation = (weighted.T @ ones / pairs - mean * mean.T) / np.sqrt(spread * spread.T)
    return np.where(spread * spread.T > 0, np.clip(correlation, -1, 1), np.nan)


def merges(correlations: np.ndarray) -> Iterator[tuple[list[int], list[int], float]]:
    """The steps of average-linkage clustering of columns, by the correlation of their blanks."""
    linkage = np.nan_to_num(correlations)
    branches = {column: [column] for column in range(len(linkage))}
    np.fill_diagonal(linkage, -np.inf)
    while len(branches) > 1:
        first, second = sorted(map(int, np.unravel_index(linkage.argmax(), linkage.shape)))
        left, right = branches[first], branches.pop(second)
        yield left, right, float(linkage[first, second])
        mean = (len(left) * linkage[first] + len(right) * linkage[second]) / len(left + right)
        linkage[first], linkage[:, first], branches[first] = mean, mean, left + right
        linkage[second] = linkage[:, second] = -np.inf
