"""Each group's rate, with the covariance that its interval needs (Taylor linearisation)."""

from dataclasses import dataclass

import numpy as np

from fairgap.measures.definitions import Measure
from fairgap.measures.tally import Membership, Tally, dense


@dataclass(frozen=True)
class Rates:
    """One entry for each column of a membership matrix. An undefined rate is NaN."""

    estimate: np.ndarray
    covariance: np.ndarray
    rows: np.ndarray
    # The number of independent, equally weighted rows that would be as informative.
    size: np.ndarray
    # Degrees of freedom: infinite for a proportion over independent rows.
    freedom: np.ndarray
    is_proportion: bool

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))


def estimate_rates(
    tally: Tally, membership: Membership, measure: Measure, subset: str = "all"
) -> Rates:
    """The measure in each group of `membership`, a matrix of cells × groups."""
    u, v = tally.terms(measure, subset)
    return ratio_of_sums(
        tally, membership * u[:, None], membership * v[:, None], measure.is_proportion
    )


def ratio_of_sums(
    tally: Tally, numerators: Membership, denominators: Membership, is_proportion: bool
) -> Rates:
    """Σ w·numerator / Σ w·denominator for each column, from one row's values in each cell."""
    totals = tally.weight @ denominators
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = np.where(totals > 0, (tally.weight @ numerators) / totals, np.nan)
        scale = np.where(totals > 0, 1 / totals, 0.0)
    influence = (numerators - denominators * np.nan_to_num(estimate)) * scale
    return summarise(tally, estimate, influence, denominators, is_proportion)


def summarise(
    tally: Tally,
    estimate: np.ndarray,
    influence: Membership,
    denominators: Membership,
    is_proportion: bool,
) -> Rates:
    """Finish estimates whose `influence`, for each cell, is that of a row of weight 1."""
    defined = ~np.isnan(estimate)
    squares = _cross_products(tally, influence)
    correction = tally.units / max(tally.units - 1, 1)
    covariance = np.where(np.outer(defined, defined), squares * correction, np.nan)
    rows = tally.rows @ denominators
    with np.errstate(divide="ignore", invalid="ignore"):
        total_squared = (tally.weight @ denominators) ** 2
        kish = total_squared / (tally.weight_squared @ (denominators * denominators))
        if tally.cluster is None:
            # Without the n/(n − 1) factor, unweighted rows get Wilson's textbook interval.
            variance, unit_kish = np.diag(squares), kish
            freedom = np.full(len(estimate), np.inf) if is_proportion else kish - 1
        else:
            sums = _cluster_sums(tally, denominators)
            variance, unit_kish = np.diag(covariance), total_squared / (sums * sums).sum(axis=0)
            freedom = (sums != 0).sum(axis=0) - 1.0
        size = unit_kish
        if is_proportion:
            # Estimated memberships can be negative, which can push a rate past 0 or 1.
            estimate = np.clip(estimate, 0, 1)
            spread = estimate * (1 - estimate)
            size = np.where(spread > 1e-12, np.minimum(spread / variance, kish), unit_kish)
    return Rates(estimate, covariance, rows, size, freedom, is_proportion)


def _cross_products(tally: Tally, influence: Membership) -> np.ndarray:
    if tally.cluster is None:
        return dense(influence.T @ (influence * tally.weight_squared[:, None]))
    sums = _cluster_sums(tally, influence)
    return dense(sums.T @ sums)


def _cluster_sums(tally: Tally, values: Membership) -> Membership:
    from scipy.sparse import csc_array

    cells = len(tally.weight)
    by_cluster = csc_array(
        (tally.weight, tally.cluster, np.arange(cells + 1)), shape=(tally.units, cells)
    )
    return by_cluster @ values
