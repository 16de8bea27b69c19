"""A regression as R and Stata print it: every term in its own unit, with HC1 errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_expit, logit, stdtr

from fairgap.measures.intervals import Estimates, critical_value
from fairgap.regression.controls import Control
from fairgap.regression.design import BLOCK
from fairgap.regression.fit import Fit, cluster_influences, regress

if TYPE_CHECKING:
    from scipy.sparse import csr_array

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class Coefficients:
    """The intercept, the groups, then each control. An aliased or infinite term is NaN."""

    terms: Sequence[str]
    # The level that each term is measured from, if it is a level.
    baselines: Sequence[str | None]
    # The people whom each term sets apart, and those of its baseline.
    people: np.ndarray
    baseline_people: np.ndarray
    estimate: np.ndarray
    variance: np.ndarray
    freedom: np.ndarray
    # The number of terms that were solved for, and R², which is McFadden's for a decision.
    rank: int
    r_squared: float

    @classmethod
    def of(cls, fit: Fit) -> "Coefficients":
        # A decision keeps its commonest levels as baselines: were a rare one to have one outcome
        # only, no other level would have a finite coefficient.
        if not fit.sample.binary:
            fit = regress(fit.sample, [control.in_order() for control in fit.controls])
        design, kept, rank = fit.design, fit.columns.kept, fit.rank
        slopes = [control for control in fit.controls if control.numbers is not None]
        estimate = _in_units(fit.coefficients, slopes)
        estimate[0] += fit.centre
        variance, freedom = _variances(fit, _in_units(fit.bread, slopes), rank)
        undefined = ~kept | fit.separated | (not fit.converged)
        undefined[design.spans[-1]] |= fit.columns.aliased[design.spans[-1]]
        estimate[undefined] = variance[undefined] = np.nan
        order, named = np.argsort(fit.owners, kind="stable"), list(_terms(fit, slopes))
        people = np.rint(list(_people(fit, slopes))).astype(int)
        return cls(
            [named[term][0] for term in order],
            [named[term][1] for term in order],
            people[order, 0],
            people[order, 1],
            estimate[order],
            np.maximum(variance[order], 0),
            np.full(design.width, freedom),
            rank,
            _r_squared(fit),
        )

    def intervals(self, confidence: float) -> Estimates:
        se, quantile = np.sqrt(self.variance), critical_value(confidence, self.freedom)
        margin = np.where(np.isinf(quantile), np.nan, quantile) * se
        return Estimates(self.estimate, se, self.estimate - margin, self.estimate + margin)

    @property
    def p_values(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stdtr(self.freedom, -np.abs(self.estimate) / np.sqrt(self.variance))


def _terms(fit: Fit, slopes: Sequence[Control]) -> Iterator[tuple[str, str | None]]:
    yield INTERCEPT, None
    for control in slopes:
        yield control.name, None
        yield from (
            (f"{control.name}: bend at {knot:g}", None) for knot in control.form.knots[1:-1]
        )
        if within := control.within:
            for level in control.own_slopes:
                yield f"{control.name}: more where {within.name} is {level}", within.labels[0]
    factors = [(control.name, control.labels) for control in fit.controls]
    for name, labels in (*factors, (fit.sample.attribute, fit.sample.labels)):
        yield from ((f"{name}={label}", labels[0] or None) for label in labels[1:])


def _people(fit: Fit, slopes: Sequence[Control]) -> Iterator[tuple[float, float]]:
    """In the order of `_terms`. A slope rests on those who are not at its number's median."""
    sample = fit.sample
    yield sample.people, sample.people
    for control in slopes:
        apart = sample.count @ (control.numbers != 0)
        yield from [(apart, sample.people)] * (control.slope_count - len(control.own_slopes))
        if control.within and control.own_slopes:
            yield from ((size, sample.people) for size in control.within.factor.sums(sample.count))
    factors = [(control.factor.codes, control.labels) for control in fit.controls]
    for codes, labels in (*factors, (sample.likeliest, sample.labels)):
        sizes = np.bincount(codes, sample.count, len(labels))
        yield from ((size, sizes[0]) for size in sizes[1 : len(labels)])


def _in_units(values: np.ndarray, slopes: Sequence[Control]) -> np.ndarray:
    """Undoes the centring and scaling of the numbers, along the first axis."""
    values, term = values.copy(), 1
    for control in slopes:
        values[term] /= control.scale
        values[0] -= control.centre * values[term]
        term += control.slope_count
        values[term - len(control.own_slopes) : term] /= control.scale
    return values


def _variances(fit: Fit, bread: np.ndarray, rank: int) -> tuple[np.ndarray, float]:
    """The coefficients' variances, with Stata's small-sample factor, and their freedom."""
    sample = fit.sample
    if sample.clusters is None:
        units, freedom = sample.people, np.inf if sample.binary else sample.people - rank
    else:
        units, freedom = sample.clusters.max() + 1, sample.clusters.max()
    if units < 2 or sample.people <= rank:
        return np.full(len(bread), np.nan), 0
    factor = units / (units - 1) * (sample.people - 1) / (sample.people - rank)
    residuals = sample.shares * sample.weight * fit.residuals
    if sample.correction:
        sums = (cluster_influences(sample, residuals * fit.design.predict(row)) for row in bread)
        return factor * np.array([influence @ influence for influence in sums]), freedom
    return factor * np.einsum("ij,ij->i", bread @ _meat(fit, residuals), bread), freedom


def _meat(fit: Fit, residuals: np.ndarray) -> "csr_array":
    """The Gram matrix of each cluster's scores, or each person's."""
    from scipy.sparse import csr_array

    sample, design = fit.sample, fit.design
    if sample.clusters is None and len(residuals) == 1:
        return csr_array(design.gram(residuals**2 * sample.count))
    units, count = sample.clusters, sample.count
    if units is None:
        units, count = np.arange(design.rows), np.sqrt(count)
    order, meat = np.argsort(units, kind="stable"), csr_array((design.width, design.width))
    # Some whole clusters at a time, since all their scores are as large as the design.
    starts = np.unique(np.searchsorted(units[order], units[order[:: 16 * BLOCK]]))
    for start, end in pairwise([*starts, len(order)]):
        rows = order[start:end]
        summing = csr_array((count[rows], (units[rows] - units[rows[0]], np.arange(len(rows)))))
        scores = summing @ design.row_sums(residuals, rows)
        meat += scores.T @ scores
    return meat


def _r_squared(fit: Fit) -> float:
    sample = fit.sample
    if not np.ptp(sample.outcome):
        return np.nan
    weight = sample.mass.sum(axis=0)
    mean = np.average(sample.outcome, weights=weight)
    total = weight @ (sample.outcome - mean) ** 2
    if sample.binary:
        total = -2 * weight @ log_expit((2 * sample.outcome - 1) * logit(mean))
    return float(1 - fit.deviance / total)
