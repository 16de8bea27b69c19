"""Sums over clusters, whose squares and products give the covariance of related rows."""

from dataclasses import dataclass

import numpy as np

from fairgap.measures.tally import ClusterShares, Matrix, Tally, dense, scaled

_DENSE_SUMS_PER_CELL = 4
# Beyond this many clusters, their number changes a margin by under 0.002% of itself.
_MANY_CLUSTERS = 100_000


@dataclass(frozen=True)
class ClusterSums:
    """Weighted sums of some columns: by cluster, or by cell given `ClusterShares`.

    Their squares and products give the covariance of related rows.
    """

    sums: Matrix
    spread: ClusterShares | None

    @classmethod
    def of(cls, tally: Tally, values: Matrix) -> "ClusterSums":
        assert tally.cluster is not None
        clusters, count = tally.cluster, tally.units
        if tally.spread:
            count = tally.spread.shares.shape[1]
        elif len(clusters) < count:
            clusters, count = np.unique(clusters, return_inverse=True)[1], len(clusters)
        return cls(_sum_by_cluster(values, tally.weight, clusters, count), tally.spread)

    def products(self) -> np.ndarray:
        if self.spread is None:
            return dense(self.sums.T @ self.sums)
        sums = dense(self.sums)
        return sums.T @ self.spread.overlap @ sums

    def squares(self) -> np.ndarray:
        return np.diag(self.products()) if self.spread else (self.sums * self.sums).sum(axis=0)

    def clusters(self, at_least: np.ndarray) -> np.ndarray:
        """How many clusters have a part in each column, or the lower limit if that is huge."""
        if self.spread is None:
            return (self.sums != 0).sum(axis=0)
        counts, sums = at_least.copy(), dense(self.sums)
        for column in np.flatnonzero(~(at_least > _MANY_CLUSTERS)):
            counts[column] = np.count_nonzero(self.spread.shares @ sums[:, column])
        return counts


def _sum_by_cluster(values: Matrix, weight: np.ndarray, clusters: np.ndarray, count: int) -> Matrix:
    from scipy.sparse import csc_array

    cells, columns = values.shape
    if not isinstance(values, np.ndarray) and count * columns <= _DENSE_SUMS_PER_CELL * cells:
        # Far faster than a product of two sparse matrices, where the sums fit in memory.
        places = np.repeat(clusters.astype(np.int64) * columns, np.diff(values.indptr))
        places += values.indices
        weighted = scaled(values, weight[:, None]).data
        return np.bincount(places, weighted, count * columns).reshape(count, columns)
    return csc_array((weight, clusters, np.arange(cells + 1)), shape=(count, cells)) @ values
