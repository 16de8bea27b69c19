"""The normal mean and covariance of a table with blanks, by EM on each pattern's moments."""

from dataclasses import dataclass

import numpy as np

# Columns are standardised, so these are shares of a variance.
RIDGE = 1e-10
TOLERANCE = 1e-9
# Patterns × columns² × steps that one fit may spend.
WORK = 1e7


@dataclass(frozen=True)
class Patterned:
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


def fit_normal(table: Patterned) -> Normal:
    """Maximum likelihood. After one pass over the rows, a step costs only the patterns."""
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
    table: Patterned, sums: np.ndarray, products: np.ndarray, mean: np.ndarray, cov: np.ndarray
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
