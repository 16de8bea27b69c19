"""A normal model of a table with blanks, by EM, and Little's distance under it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Columns are standardised, so these are shares of a variance.
RIDGE = 1e-10
TOLERANCE = 1e-9
# Patterns × columns² × steps that one fit may spend.
WORK = 1e7
# A direction with less than this share of a column's variance is an exact dependence.
NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class PatternedRows:
    """Standardised rows sorted by their pattern of blanks, with zero in each blank cell."""

    values: np.ndarray
    counts: np.ndarray
    # Patterns × columns.
    observed: np.ndarray

    def blocks(self) -> list[np.ndarray]:
        return np.split(self.values, np.cumsum(self.counts)[:-1])


@dataclass(frozen=True)
class Normal:
    mean: np.ndarray
    covariance: np.ndarray
    # If EM ran out of steps: where it stood halfway, to show whether that matters.
    halfway: "Normal | None" = None


@dataclass(frozen=True)
class WhitenedRows:
    """Rows sorted by pattern, in coordinates where the covariance is I.

    There each pattern sees the subspace of its projector. Its dimension is the pattern's degrees
    of freedom, which makes duplicate and collinear columns count once.
    """

    rows: np.ndarray
    counts: np.ndarray
    projectors: np.ndarray

    @classmethod
    def of(cls, table: PatternedRows, normal: Normal) -> "WhitenedRows":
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


def fit_normal(table: PatternedRows) -> Normal:
    """Fit the normal model by EM. After one pass over the rows, a step costs only the patterns."""
    blocks, width = table.blocks(), table.values.shape[1]
    sums = np.array([block.sum(axis=0) for block in blocks])
    products = np.array([block.T @ block for block in blocks])
    mean, covariance = np.zeros(width), np.eye(width)
    steps, halfway = int(np.clip(WORK / products.size, 40, 1_000)), None
    for step in range(steps):
        before = Normal(mean, covariance)
        mean, covariance = _step(table, sums, products, mean, covariance)
        change = np.linalg.norm(mean - before.mean) + np.linalg.norm(covariance - before.covariance)
        if change < TOLERANCE:
            return Normal(mean, covariance)
        if step == steps // 2:
            halfway = before
    return Normal(mean, covariance, halfway)


def _step(
    table: PatternedRows, sums: np.ndarray, products: np.ndarray, mean: np.ndarray, cov: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    seen, counts, rows = table.observed, table.counts, table.counts.sum()
    width = len(mean)
    # Blank columns become rows of the identity, so that all patterns are solved in one call.
    known = cov * seen[:, :, None]
    system = known * seen[:, None, :]
    system[:, range(width), range(width)] += np.where(seen, RIDGE, 1)
    # A row's expected values are row @ slopes + intercept.
    slopes = np.linalg.solve(system, known)
    intercepts = mean - mean @ slopes
    fitted = (sums[:, None, :] @ slopes)[:, 0]
    flat = slopes.reshape(-1, width)
    cross = fitted.T @ intercepts
    second = flat.T @ (products @ slopes).reshape(-1, width) + cross + cross.T
    second += (intercepts.T * counts) @ intercepts
    second += rows * cov - cov @ np.tensordot(counts, slopes, 1)
    new_mean = (fitted.sum(axis=0) + counts @ intercepts) / rows
    new_cov = second / rows - np.outer(new_mean, new_mean)
    return new_mean, (new_cov + new_cov.T) / 2
