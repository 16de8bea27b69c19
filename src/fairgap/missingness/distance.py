"""Little's distance between the patterns' means, in coordinates where the covariance is I.

There each pattern sees a subspace. Its dimension is the pattern's degrees of freedom, which
makes duplicate and collinear columns count once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairgap.missingness.em import Normal, Patterned

# A direction with less than this share of a column's variance is an exact dependence.
NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class Whitened:
    """`rows` are sorted by pattern, and each lies in the subspace of its pattern's projector."""

    rows: np.ndarray
    counts: np.ndarray
    projectors: np.ndarray

    @classmethod
    def of(cls, table: Patterned, normal: Normal) -> "Whitened":
        variances, axes = np.linalg.eigh(normal.covariance)
        real = variances > NEGLIGIBLE
        loadings = table.observed[:, :, None] * (axes[:, real] * np.sqrt(variances[real]))
        variances, axes = np.linalg.eigh(loadings.mT @ loadings)
        inverse = np.where(variances > NEGLIGIBLE, 1 / np.maximum(variances, NEGLIGIBLE), 0)
        whiteners = loadings @ (axes * inverse[:, None, :]) @ axes.mT
        rows = np.empty((len(table.values), real.sum()))
        parts = np.split(rows, np.cumsum(table.counts)[:-1])
        for block, whitener, part in zip(table.blocks(), whiteners, parts, strict=True):
            np.matmul(block, whitener, out=part)
            part -= normal.mean @ whitener
        return cls(rows, table.counts, (axes * (inverse > 0)[:, None, :]) @ axes.mT)

    @property
    def df(self) -> int:
        return round(np.einsum("jaa->", self.projectors)) - self.rows.shape[1]

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def scaled_means(self) -> np.ndarray:
        """Each pattern's mean times the root of its size."""
        blocks = np.split(self.rows, self.starts[1:])
        return np.array([block.sum(axis=0) for block in blocks]) / np.sqrt(self.counts)[:, None]

    @property
    def statistic(self) -> float:
        return max(float(self.distances(self.scaled_means[:, None, :])[0]), 0.0)

    def distances(self, scaled_means: np.ndarray) -> np.ndarray:
        """The statistic for each draw in patterns × draws × dimensions, about its best mean."""
        seen = scaled_means @ self.projectors
        pull = np.tensordot(np.sqrt(self.counts), seen, 1)
        return np.einsum("jba,jba->b", seen, seen) - ((pull @ self._mean_variance) * pull).sum(1)

    @cached_property
    def _mean_variance(self) -> np.ndarray:
        return np.linalg.pinv(np.tensordot(self.counts, self.projectors, 1), hermitian=True)
