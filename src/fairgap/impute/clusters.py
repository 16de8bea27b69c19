"""Rows that belong together, such as one person's: what they share, and how alike they are.

Numbers take a random intercept for each cluster, and labels a Dirichlet tilt of their chances.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from fairgap.impute.donors import Matcher
from fairgap.impute.encoded import CodedColumn, EncodedTable
from fairgap.impute.linear import Problem, Ridge

_MOST_ICC = 0.995
_SEARCHED_KEYS, _SEARCHED_COLUMNS, _LARGEST_CLUSTERS = 10, 50, 100
# Agreement within clusters is remarked on if chance would give it less often than this.
_BY_CHANCE = 1e-4


def known_siblings(column: CodedColumn, clusters: np.ndarray) -> np.ndarray:
    """For each row, the first row of its cluster in which the column is known, or -1."""
    first = np.full(clusters.max(initial=-1) + 1, -1)
    present, places = np.unique(clusters[column.known], return_index=True)
    first[present] = column.known[places]
    return first[clusters]


def is_constant(column: CodedColumn, clusters: np.ndarray) -> bool:
    """Whether no cluster holds two different values of it."""
    siblings = known_siblings(column, clusters)[column.known]
    return np.array_equal(column.values[siblings], column.values[column.known])


def likely_constants(columns: Mapping[str, CodedColumn]) -> Iterator[tuple[str, list[str]]]:
    """Columns that look like a cluster, each with the columns whose blanks it would settle."""
    incomplete = [name for name, column in columns.items() if len(column.unknown)]
    sizes = {name: len(np.unique(column.values[column.known])) for name, column in columns.items()}
    keys = [
        name
        for name, column in columns.items()
        if sizes[name] > 2 and 1.3 < len(column.known) / sizes[name] <= _LARGEST_CLUSTERS
    ]
    for key in sorted(keys, key=lambda name: -sizes[name])[:_SEARCHED_KEYS]:
        clusters = np.unique(columns[key].values, return_inverse=True, equal_nan=False)[1]
        others = (name for name in incomplete[:_SEARCHED_COLUMNS] if name != key)
        if fixed := [name for name in others if _agrees_beyond_chance(columns[name], clusters)]:
            yield key, fixed


def _agrees_beyond_chance(column: CodedColumn, clusters: np.ndarray) -> bool:
    if not is_constant(column, clusters):
        return False
    shares = np.unique(column.values[column.known], return_counts=True)[1] / len(column.known)
    repeats = len(column.known) - len(np.unique(clusters[column.known]))
    return bool((shares @ shares) ** repeats < _BY_CHANCE)


def summing_matrix(clusters: np.ndarray, size: int) -> csr_array:
    """The matrix that sums rows by cluster."""
    rows = np.arange(len(clusters))
    return csr_array((np.ones(len(rows)), (clusters, rows)), shape=(size, len(rows)))


def intraclass_correlation(
    residuals: np.ndarray, sums: csr_array, rng: np.random.Generator | None
) -> float:
    """The share of the variance that lies between clusters, from rows × outcomes of residuals.

    With `rng`, the clusters take Bayesian bootstrap weights, which makes it a posterior draw.
    """
    sizes = sums.sum(axis=1)
    weights = (rng.exponential(size=len(sizes)) if rng else 1.0) * (sizes > 0)
    sizes = np.maximum(sizes, 1)
    between = ((sums @ residuals) ** 2).sum(axis=1) / sizes
    squares = sums @ (residuals**2).sum(axis=1)
    if not (weights @ (sizes - 1) and weights @ squares):
        return 0.0
    within = weights @ (squares - between) / (weights @ (sizes - 1))
    shared = max(weights @ ((between - within) / sizes) / weights.sum(), 0)
    return float(min(shared / (shared + within), _MOST_ICC))


class Intercepts:
    """A number's regression with a random intercept, by generalised least squares.

    A cluster's intercept is drawn given its known cells, and all its blanks then share it.
    """

    def __init__(self, problem: Problem, clusters: np.ndarray, rng: np.random.Generator) -> None:
        """`problem` holds the observed rows alone, and `clusters` is theirs."""
        table, target = problem.table, problem.target
        sums = summing_matrix(clusters, clusters.max() + 1)
        residuals = target.encoded[:, None] - table.times(Ridge(problem).weights)
        icc = intraclass_correlation(residuals, sums, rng if problem.proper else None)
        self.ratio, totals = icc / (1 - icc), table.summed(sums)
        shrinkage = self.ratio / (1 + self.ratio * sums.sum(axis=1))
        # In units of the whole variance, for which the ridge penalty is meant.
        gram = (problem.gram - totals.T @ (totals * shrinkage[:, None])) * (1 + self.ratio)
        ridge = Ridge(replace(problem, gram=gram))
        self.target, self.weights = target, ridge.weights[:, 0]
        spread, self.drawn = ridge.drawn_for_number(rng)
        self.sigma = spread / np.sqrt(1 + self.ratio)
        fitted, noise = table.times(self.weights), rng.standard_normal(sums.shape[0])
        fitted += self._intercepts(target.encoded - fitted, clusters, noise)[clusters]
        self.matcher = Matcher(fitted, np.arange(len(fitted)), rng)

    def predict(
        self,
        table: EncodedTable,
        encoded: np.ndarray,
        clusters: np.ndarray,
        known: np.ndarray,
        rng: np.random.Generator | None,
    ) -> np.ndarray:
        """Every row's mean, drawn or else estimated, given the `known` rows' values."""
        size = clusters.max() + 1
        fitted = table.times(self.drawn if rng else self.weights)
        noise = rng.standard_normal(size) if rng else np.zeros(size)
        intercepts = self._intercepts((encoded - fitted)[known], clusters[known], noise)
        return fitted + intercepts[clusters]

    def _intercepts(
        self, residuals: np.ndarray, clusters: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        shrinkage = self.ratio / (1 + self.ratio * np.bincount(clusters, minlength=len(noise)))
        totals = np.bincount(clusters, residuals, len(noise))
        return shrinkage * totals + self.sigma * shrinkage**0.5 * noise


def tilted(
    chances: np.ndarray,
    levels: np.ndarray,
    clusters: np.ndarray,
    known: np.ndarray,
    icc: float,
    rng: np.random.Generator | None,
) -> np.ndarray:
    """Rows' chances of each level, moved toward the `levels` of their cluster's `known` rows."""
    if not icc:
        return chances
    sums = summing_matrix(clusters, clusters.max() + 1)
    expected = sums @ chances / np.maximum(sums.sum(axis=1), 1)[:, None] + 1e-12
    shape = expected * max(1 / icc - 1, 0.05)
    np.add.at(shape, (clusters[known], np.minimum(levels[known], shape.shape[1] - 1)), 1)
    odds = chances * (((rng.gamma(shape) if rng else shape) + 1e-300) / expected)[clusters]
    return odds / odds.sum(axis=1, keepdims=True)
