"""Each group's rate, with the covariance that its interval needs (Taylor linearisation)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairgap.core.errors import InputError
from fairgap.measures.life_table import linearise_life_table, needs_life_table
from fairgap.measures.measure import Measure
from fairgap.measures.tally import ClusterShares, Matrix, Tally, dense, scaled, side_by_side

# Each group's estimate, each cell's influence on it, and each cell's counted part in it.
Linearised = tuple[np.ndarray, Matrix, Matrix]

_DENSE_SUMS_PER_CELL = 4
# Beyond this many clusters, their number changes a margin by under 0.002% of itself.
_MANY_CLUSTERS = 100_000
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Rates:
    """One entry for each column of a membership matrix. An undefined rate is NaN."""

    estimate: np.ndarray
    covariance: np.ndarray
    rows: np.ndarray
    weight: np.ndarray
    # The number of independent, equally weighted rows that would be as informative.
    size: np.ndarray
    # Degrees of freedom: infinite for a proportion over independent rows.
    freedom: np.ndarray
    is_proportion: bool
    # In a funnel that people leave, as `life_table.stayers` counts them.
    stayers: np.ndarray | None = None
    # The least that an amount can be.
    floor: np.ndarray | float = -np.inf
    # Whether these are counts of events over a fixed `weight` of heads.
    is_per_head: bool = False

    @property
    def rests_on(self) -> np.ndarray:
        """The rows, or only those who stayed if most left."""
        return self.rows if self.stayers is None else np.fmin(self.rows, self.stayers)

    def fewer_stayed_than(self, least: int) -> np.ndarray:
        return np.zeros(len(self.rows), bool) if self.stayers is None else self.stayers < least

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    def take(self, columns: Sequence[int]) -> "Rates":
        index = np.asarray(columns)
        covariance = self.covariance[np.ix_(index, index)]
        sizes = (self.rows[index], self.weight[index], self.size[index], self.freedom[index])
        stayers = None if self.stayers is None else self.stayers[index]
        kind = self.is_proportion, stayers, self.floor, self.is_per_head
        return Rates(self.estimate[index], covariance, *sizes, *kind)


def estimate_rates(tally: Tally, matrix: Matrix, measure: Measure, subset: str = "all") -> Rates:
    """The measure in each group of `matrix`, which is cells × groups."""
    return measured_rates(tally, linearise(tally, matrix, measure, subset), measure)


def measured_rates(tally: Tally, linearised: Linearised, measure: Measure) -> Rates:
    """An average of a score that is never negative, such as a bonus, cannot be negative either."""
    rates = summarise(tally, *linearised, measure.is_proportion)
    has_floor = measure.needs == ("score",) and not np.any(tally.outcomes["score"] < 0)
    return replace(rates, floor=0.0) if has_floor else rates


def linearise(tally: Tally, matrix: Matrix, measure: Measure, subset: str = "all") -> Linearised:
    if measure.is_per_head:
        raise InputError(f"{measure.name} needs a population, which only audit takes.")
    if needs_life_table(tally, measure):
        return linearise_life_table(tally, matrix, measure, subset)
    u, v = measure.terms(tally, subset)
    counted = scaled(matrix, v[:, None])
    if measure.estimator:
        return *measure.estimator(tally, counted), counted
    values, totals = scaled(matrix, u[:, None]), tally.weight @ counted
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = np.where(totals > 0, (tally.weight @ values) / totals, np.nan)
        scale = np.where(totals > 0, 1 / totals, 0.0)
    residuals = values - scaled(counted, np.nan_to_num(estimate))
    return estimate, scaled(residuals, scale), counted


def joint_rates(tally: Tally, parts: Sequence[Linearised], is_proportion: bool) -> Rates:
    """Several estimates on the same cells side by side, so that their covariances are known too."""
    estimates, influences, counted = zip(*parts, strict=True)
    joined = np.concatenate(estimates), side_by_side(influences), side_by_side(counted)
    return summarise(tally, *joined, is_proportion)


def linearise_regression(
    tally: Tally, probabilities: np.ndarray, pools: np.ndarray, measure: Measure, subset: str
) -> Linearised:
    """Rates from regressing the outcome on group probabilities (Elzayn et al. 2023).

    `pools` is groups × columns: it marks the groups that each column of the result pools.
    """
    u, v = measure.terms(tally, subset)
    design = probabilities * v[:, None]
    gram = design.T @ (design * tally.weight[:, None])
    inverse = np.linalg.pinv(gram, rcond=1e-10, hermitian=True)
    slopes = inverse @ (design.T @ (tally.weight * u))
    shares = pools * (tally.weight @ design)[:, None]
    shares = np.divide(shares, shares.sum(axis=0), out=shares, where=shares.sum(axis=0) > 0)
    # Probabilities that never vary cannot tell one group's rate from another's.
    identified = np.isclose(gram @ inverse @ shares, shares, atol=1e-6).all(axis=0)
    # Only a mean can be read off a regression line.
    identified &= measure.estimator is None
    estimate = np.where(identified & shares.any(axis=0), slopes @ shares, np.nan)
    influence = (design @ (inverse @ shares)) * (u - design @ slopes)[:, None]
    return estimate, influence, design @ pools


def summarise(
    tally: Tally,
    estimate: np.ndarray,
    influence: Matrix,
    denominators: Matrix,
    is_proportion: bool,
) -> Rates:
    """Rates with covariances and effective sizes. A cell's `influence` is per unit of weight."""
    defined = ~np.isnan(estimate)
    squares = cross_products(tally, influence)
    correction = tally.units / max(tally.units - 1, 1)
    covariance = np.where(np.outer(defined, defined), squares * correction, np.nan)
    rows, weight = tally.rows @ denominators, tally.weight @ denominators
    with np.errstate(divide="ignore", invalid="ignore"):
        total_squared = weight**2
        kish = total_squared / (tally.weight_squared @ (denominators * denominators))
        if tally.cluster is None:
            # Without the n/(n − 1) factor, unweighted rows get Wilson's textbook interval.
            variance, unit_kish = np.diag(squares), kish
            freedom = np.full(len(estimate), np.inf) if is_proportion else kish - 1
        else:
            sums = ClusterSums.of(tally, denominators)
            variance, unit_kish = np.diag(covariance), total_squared / sums.squares()
            # A mean has no Kish cap on its size, so unequal clusters must cost it freedom.
            freedom = (sums.clusters(unit_kish) if is_proportion else unit_kish) - 1.0
        size = unit_kish
        if is_proportion:
            # Estimated memberships can be negative, which can push a rate past 0 or 1.
            estimate = np.clip(estimate, 0, 1)
            size = _effective_size(estimate, variance, kish, unit_kish)
    return Rates(estimate, covariance, rows, weight, size, freedom, is_proportion)


def _effective_size(
    share: np.ndarray, variance: np.ndarray, kish: np.ndarray, unit_kish: np.ndarray
) -> np.ndarray:
    spread = share * (1 - share)
    with np.errstate(divide="ignore", invalid="ignore"):
        # A rate that was clipped still has a variance, which its interval must show.
        at_edge = np.minimum(unit_kish, variance**-0.5)
        return np.where(spread > 1e-12, np.minimum(spread / variance, kish), at_edge)


def clustered_shares(
    tally: Tally, codes: np.ndarray, groups: int, flags: Iterable[np.ndarray]
) -> Iterator[Rates]:
    """For each of many flags: the share of each group's rows that have it.

    These are the figures of `estimate_rates`, less the covariances between groups. A flag costs
    only the rows on its rarer side.
    """
    leads, places = tally.cluster_leads(codes), codes.astype(np.intp) + 1

    def by_group(values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(places[rows], values, groups + 1)[1:]

    people, weight, squared = map(by_group, (tally.rows, tally.weight, tally.weight_squared))
    wholes, total = np.bincount(leads, tally.weight, len(leads)), np.where(weight, weight, np.nan)
    whole_squares, freedom = by_group(wholes**2), by_group(wholes != 0) - 1.0
    kish, unit_kish = total**2 / squared, total**2 / whole_squares
    for flag in flags:
        is_common = 2 * np.count_nonzero(flag) > len(flag)
        rows = np.flatnonzero(flag != is_common)
        weights, lead = tally.weight[rows], leads[rows]
        share = by_group(weights, rows) / total
        # Over the clusters, Σ(part − share × whole)², multiplied out.
        squares = by_group(weights * np.bincount(lead, weights)[lead], rows)
        squares = squares + share**2 * whole_squares
        residual = squares - 2 * share * by_group(weights * wholes[lead], rows)
        variance = np.where(residual > _ROUNDING * squares, residual, 0) / total**2
        variance *= tally.units / max(tally.units - 1, 1)
        size = _effective_size(share, variance, kish, unit_kish)
        covariance = np.where(np.eye(groups), variance, np.nan)
        yield Rates(
            1 - share if is_common else share, covariance, people, weight, size, freedom, True
        )


def cross_products(tally: Tally, influence: Matrix) -> np.ndarray:
    """The sums of squares and products of the rows' or clusters' weighted influences."""
    if tally.cluster is None:
        return dense(influence.T @ scaled(influence, tally.weight_squared[:, None]))
    return ClusterSums.of(tally, influence).products()


@dataclass(frozen=True)
class ClusterSums:
    """Weighted sums of some columns: by cluster, or by kind given `ClusterShares`.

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
        sums, overlap = dense(self.sums), self.spread.overlap
        products = sums.T @ overlap @ sums
        # Where every cluster agrees the terms cancel, and rounding may leave less than nothing.
        varies = np.diag(products) > _ROUNDING * np.sum(abs(sums) * (overlap @ abs(sums)), axis=0)
        return products * np.outer(varies, varies)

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
