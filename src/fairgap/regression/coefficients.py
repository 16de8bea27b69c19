"""A regression as R and Stata print it: every term in its own unit, with HC1 errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logit, stdtr

from fairgap.measures.intervals import Estimates, critical_value
from fairgap.regression.controls import Control
from fairgap.regression.fit import Fit, cluster_influences, regress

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
        yield from [(apart, sample.people)] * (len(control.slopes) - len(control.own_slopes))
        yield from ((sample.count @ rows, sample.people) for rows in control.own_slopes.values())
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
        term += len(control.slopes)
        values[term - len(control.own_slopes) : term] /= control.scale
    return values


def _variances(fit: Fit, bread: np.ndarray, rank: int) -> tuple[np.ndarray, float]:
    """The coefficients' variances, with Stata's small-sample factor, and their freedom."""
    from scipy.sparse import csr_array

    sample, rows = fit.sample, np.arange(len(fit.sample.count))
    if sample.clusters is None:
        units, freedom = sample.people, np.inf if sample.binary else sample.people - rank
        summing = csr_array((np.sqrt(sample.count), (rows, rows)))
    else:
        summing = csr_array((sample.count, (sample.clusters, rows)))
        units, freedom = summing.shape[0], summing.shape[0] - 1
    if units < 2 or sample.people <= rank:
        return np.full(len(bread), np.nan), 0
    factor = units / (units - 1) * (sample.people - 1) / (sample.people - rank)
    residuals = sample.shares * sample.weight * fit.residuals
    if sample.correction:
        sums = (cluster_influences(sample, residuals * fit.design.predict(row)) for row in bread)
        return factor * np.array([influence @ influence for influence in sums]), freedom
    scores = summing @ fit.design.row_sums(residuals)
    return factor * np.einsum("ij,ij->i", bread @ (scores.T @ scores), bread), freedom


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
