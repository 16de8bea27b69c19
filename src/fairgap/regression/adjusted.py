"""The gap that remains among rows with the same control values, and each control's part in it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import expit

from fairgap.measures.intervals import Estimates, critical_value, difference, wilson_limits
from fairgap.regression.controls import Control
from fairgap.regression.fit import (
    RIDGE_SHARE,
    Fit,
    Sandwich,
    Solution,
    bernoulli_variance,
    cluster_influences,
    regress,
)
from fairgap.regression.sample import Sample

UNEXPLAINED = "(unexplained)"
Solutions = dict[tuple[str, ...], Solution | None]


def scalar_estimates(estimate: float, se: float, low: float, high: float) -> Estimates:
    return Estimates(*(np.array([value], float) for value in (estimate, se, low, high)))


UNDEFINED = scalar_estimates(np.nan, np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Effect:
    """A group's adjusted gap and odds ratio, whose standard error is that of its logarithm."""

    difference: Estimates = UNDEFINED
    odds_ratio: Estimates = UNDEFINED
    # Why a figure is lacking.
    cause: str | None = None


def group_effect(errors: Sandwich, group: int, confidence: float) -> Effect:
    fit = errors.fit
    column = fit.design.column_of(group)
    if fit.columns.aliased[column] or (fit.converged and fit.bread[column, column] <= 0):
        return Effect(cause="aliased")
    if not fit.sample.binary:
        return Effect(coefficient(errors, column, confidence))
    if not fit.converged:
        return Effect(cause="unsettled")
    if fit.separated[column] and not _group_decides(fit, group, column):
        return Effect(cause="decided")
    gap = _marginal_effect(errors, group, column, confidence)
    if fit.separated[column]:
        return Effect(gap, cause="decided" if gap is UNDEFINED else "uniform")
    odds_ratio = coefficient(errors, column, confidence)
    return Effect(gap, odds_ratio, "decided" if gap is UNDEFINED else None)


def _group_decides(fit: Fit, group: int, column: int) -> bool:
    """Whether a separated coefficient is surely infinite, and not merely free to be anything.

    It is if the group, or the reference, has one outcome only, and the fit needs that coefficient.
    """
    uniform = any(_is_uniform(fit, side) for side in (group, 0))
    return uniform and abs(fit.coefficients[column]) > 5 and np.ptp(fit.sample.outcome) > 0


def _is_uniform(fit: Fit, group: int) -> bool:
    return len(np.unique(fit.sample.outcome[fit.sample.likeliest == group])) == 1


def coefficient(errors: Sandwich, column: int, confidence: float) -> Estimates:
    """The gap in a score, or the odds ratio."""
    fit = errors.fit
    sensitivity = fit.sensitivity(fit.unit(column))
    value, se = fit.coefficients[column], float(np.linalg.norm(errors.influence(sensitivity)))
    # A gap of exactly nothing comes out as rounding error, which has a sign.
    value = 0.0 if abs(value) < 1e-13 * np.ptp(fit.sample.outcome) else value
    quantile = float(critical_value(confidence, errors.freedom(sensitivity)))
    spread = max(se, _least_error(errors, sensitivity))
    se, margin = (np.nan, np.inf) if np.isinf(quantile) else (se, quantile * spread)
    if not fit.sample.binary:
        return scalar_estimates(value, se, value - margin, value + margin)
    with np.errstate(over="ignore"):
        return scalar_estimates(np.exp(value), se, np.exp(value - margin), np.exp(value + margin))


def _least_error(errors: Sandwich, sensitivity: np.ndarray) -> float:
    """The least standard error for yes-or-no outcomes, whose residuals can cancel by chance."""
    sample = errors.fit.sample
    if sample.binary:
        return float(np.sqrt(errors.model_variance(sensitivity)))
    outcome, squares = sample.outcome, sensitivity.sum(axis=0) ** 2
    if not np.all((outcome == outcome.min()) | (outcome == outcome.max())):
        return 0.0
    # The influence of one changed row on each side.
    influence = (squares**2 @ sample.count) / (squares @ sample.count)
    return float(np.ptp(outcome) * np.sqrt(2 * influence))


def _marginal_effect(errors: Sandwich, group: int, column: int, confidence: float) -> Estimates:
    """The group's rate minus the rate that its rows would have in the reference group.

    Each rate gets a score interval and MOVER combines them: with no controls, Newcombe's.
    """
    sample = errors.fit.sample
    shares = sample.mean_weights(group)
    expected = _expected_rate(errors, shares.sum(axis=0) * sample.count, column, confidence)
    if expected is None:
        return UNDEFINED
    observed = _observed_rate(errors, group, shares, confidence)
    covariance, discord = np.array([observed[1] @ expected[1]]), 0.0
    if sample.clusters is not None:
        sides = shares, sample.mean_weights(0)
        discord = float(np.prod([side.sum(axis=0) ** 2 @ sample.count for side in sides]))
    return difference(observed[0], expected[0], covariance, discord)


def _observed_rate(
    errors: Sandwich, group: int, shares: np.ndarray, confidence: float
) -> tuple[Estimates, np.ndarray]:
    fit, influence = errors.fit, errors.influence(shares)
    threshold = _score_threshold(errors, shares, influence, group, confidence)
    layers, rows = np.nonzero(shares)
    nonzero, count = shares[layers, rows], fit.sample.count[rows]
    # Negative memberships can carry a rate past 0 or 1.
    rate = float(np.clip((nonzero * count) @ fit.sample.outcome[rows], 0, 1))
    low, high = _score_limits(fit.linear[layers, rows], nonzero, count, rate, threshold)
    return scalar_estimates(rate, float(np.linalg.norm(influence)), low, high), influence


def _expected_rate(
    errors: Sandwich, shares: np.ndarray, column: int, confidence: float
) -> tuple[Estimates, np.ndarray] | None:
    """The rows' rate were they in the reference, or None if no reference row is comparable."""
    fit = errors.fit
    linear = fit.design.predict_as_reference(fit.coefficients)
    gradient = _expected_gradient(fit, shares, linear)
    if fit.ridge * np.sum((fit.bread @ gradient) ** 2) > RIDGE_SHARE:
        return None
    sensitivity = fit.sensitivity(gradient)
    rate, influence = float(np.clip(shares @ expit(linear), 0, 1)), errors.influence(sensitivity)
    threshold = _score_threshold(errors, sensitivity, influence, 0, confidence)
    low, high = 0.0, 1.0
    if np.isfinite(threshold):
        complement = max(float(shares @ expit(-linear)), 0)
        correction = threshold * errors.model_variance(sensitivity) / max(rate * complement, 1e-100)
        low, high = wilson_limits(rate, complement, correction)
    return scalar_estimates(rate, float(np.linalg.norm(influence)), low, high), influence


def _expected_gradient(fit: Fit, shares: np.ndarray, linear: np.ndarray) -> np.ndarray:
    slopes = np.zeros(fit.sample.shares.shape)
    slopes[0] = shares * bernoulli_variance(linear)
    gradient = fit.design.sums(slopes)
    gradient[fit.design.spans[-1]] = 0
    return gradient


def _score_threshold(
    errors: Sandwich, sensitivity: np.ndarray, influence: np.ndarray, group: int, confidence: float
) -> float:
    """The squared quantile times the design effect: how many model variances a limit lies away."""
    fit = errors.fit
    effect = max(1, influence @ influence / max(errors.model_variance(sensitivity), 1e-300))
    if fit.sample.shares.shape[0] == 1 and _is_uniform(fit, group):
        effect = errors.worst_design_effect(fit.sample.likeliest == group)
    return float(critical_value(confidence, errors.freedom(sensitivity)) ** 2 * effect)


def _score_limits(
    linear: np.ndarray, shares: np.ndarray, count: np.ndarray, rate: float, threshold: float
) -> tuple[float, float]:
    """Wilson's limits for rows with unequal chances: shift all log-odds until `rate` is too far."""
    if np.isinf(threshold):
        return 0.0, 1.0
    # On a fine grid the search costs the same for any number of rows.
    linear = np.clip(linear, -60, 60)
    grid = ((linear + 60) * 50).astype(int)
    terms = shares, shares**2, np.abs(shares), np.abs(shares) * linear
    mass, squares, size, moment = (np.bincount(grid, term * count) for term in terms)
    used = size > 0
    mass, squares, linear = mass[used], squares[used], moment[used] / size[used]
    near, far, odds = np.zeros(2), np.array([-130.0, 130.0]), np.exp(linear)
    for _ in range(45):
        middle = (near + far) / 2
        shifted = odds * np.exp(middle)[:, None]
        against = 1 / (1 + shifted)
        chances = shifted * against
        limits = np.minimum(np.maximum(chances @ mass, 0), 1)
        inside = (limits - rate) ** 2 <= threshold * (chances * against @ squares) + 1e-24
        near, far = np.where(inside, middle, near), np.where(inside, far, middle)
    return min(limits[0], rate), max(limits[1], rate)


@dataclass(frozen=True)
class Adjustment:
    """The adjusted gaps. One regression gives each group's, and a second gives the rest's.

    A group is named here by its column in the membership matrix.
    """

    sample: Sample
    controls: Sequence[Control]
    confidence: float = 0.95
    # Groups that get no figure.
    withheld: Collection[int] = ()
    with_rest: bool = True
    # The latest solution for each set of groups. The draws of an imputation share them.
    solutions: Solutions = field(default_factory=dict)

    @cached_property
    def fit(self) -> Fit:
        return self._regress(self.sample)

    def _regress(self, sample: Sample, near: Solution | None = None) -> Fit:
        fit = regress(sample, self.controls, self.solutions.get(sample.labels) or near)
        self.solutions[sample.labels] = fit.solution or self.solutions.get(sample.labels)
        return fit

    @cached_property
    def _errors(self) -> Sandwich:
        return Sandwich.of(self.fit)

    def _fit_of(self, column: int) -> tuple[Fit, int]:
        """A group's regression, and its code there. The rest's own is not kept, to save memory."""
        if column != self.sample.rest:
            return self.fit, self.sample.columns.index(column)
        if len(self.sample.columns) == 2:
            return self.fit, 1
        return self._regress(self.sample.pooled(), self.fit.solution), 1

    def side(self, column: int) -> tuple[Sandwich, int]:
        fit, code = self._fit_of(column)
        return self._errors if fit is self.fit else Sandwich.of(fit), code

    @cached_property
    def effects(self) -> dict[int, Effect]:
        named, rest = self.sample.columns[1:], self.sample.rest
        effects = {column: self._effect(column) for column in named}
        if self.with_rest:
            # Beside one other group, the rest is that group again.
            is_same = len(named) == 1 and not {*named, rest}.intersection(self.withheld)
            effects[rest] = effects[named[0]] if is_same else self._effect(rest)
        return effects

    def _effect(self, column: int) -> Effect:
        if column in self.withheld:
            return Effect()
        return group_effect(*self.side(column), self.confidence)

    def steps_back(self) -> Iterator[Estimates]:
        """The named groups' gaps without the last control, then without the last two, and so on."""
        fit, columns = self.fit, self.sample.columns
        while fit.controls:
            fit = fit.without_last()
            gaps = dict(zip(columns[1:], _gaps(fit, self.confidence), strict=True))
            yield stack_estimates(map(gaps.get, range(self.sample.rest + 1)))

    def influence(self, column: int) -> np.ndarray | None:
        """Each cluster's influence on a group's gap, if it has one."""
        if np.isnan(self.effects.get(column, Effect()).difference.estimate[0]):
            return None
        errors, group = self.side(column)
        fit = errors.fit
        if not self.sample.binary:
            return errors.influence(fit.sensitivity(fit.unit(fit.design.column_of(group))))
        shares = fit.sample.mean_weights(group)
        linear = fit.design.predict_as_reference(fit.coefficients)
        gradient = _expected_gradient(fit, shares.sum(axis=0) * fit.sample.count, linear)
        return errors.influence(shares) - errors.influence(fit.sensitivity(gradient))

    @property
    def contrasts(self) -> dict[str, Estimates]:
        effects = [self.effects.get(column, Effect()) for column in range(self.sample.rest + 1)]
        return contrasts_of(effects, self.sample.binary)

    def gap_after_shift(
        self, group: int, rows: np.ndarray
    ) -> tuple[Callable[[np.ndarray], float], np.ndarray]:
        """The gap's sign as a function of changes in the shares of `rows`; and their residuals.

        Where the gap is zero, moving a row between the two sides changes no other coefficient. So
        one fit without the gap finds the shift that closes it: exactly for two groups, and to first
        order in the other groups' shares for more.
        """
        fit, code = self._fit_of(group)
        closed = fit.without_gap(code)
        direction = fit.bread[fit.design.column_of(code)]
        start = direction @ fit.design.sums(fit.sample.mass * closed.residuals)
        residuals = closed.residuals[:, rows]
        influences = fit.design.predict(direction)[:, rows] * residuals
        influences *= (fit.sample.weight * fit.sample.count)[rows]
        return lambda change: start + np.vdot(influences, change), residuals[self.sample.columns[0]]


def _gaps(fit: Fit, confidence: float) -> list[Estimates]:
    errors, groups = Sandwich.of(fit), range(1, len(fit.sample.columns))
    return [group_effect(errors, group, confidence).difference for group in groups]


def contrasts_of(effects: Sequence[Effect], binary: bool) -> dict[str, Estimates]:
    gaps = {"difference": stack_estimates(effect.difference for effect in effects)}
    if binary:
        gaps["odds_ratio"] = stack_estimates(effect.odds_ratio for effect in effects)
    return gaps


def stack_estimates(figures: Iterable[Estimates | None]) -> Estimates:
    return Estimates(*np.hstack([[*vars(figure or UNDEFINED).values()] for figure in figures]))


def decompose(errors: Sandwich, group: int, confidence: float) -> dict[str, Estimates]:
    """The parts of a group's raw gap in a linear fit, which sum to it (Gelbach 2016).

    A control's part is its coefficients times the two sides' difference in its columns' means. The
    standard errors are the rows' plain influences. The unexplained part is the adjusted gap, and
    keeps that gap's interval.
    """
    fit = errors.fit
    sample, design, column = fit.sample, fit.design, fit.design.column_of(group)
    inside, outside = sample.mean_weights(group), sample.mean_weights(0)
    differences = design.sums((inside - outside) * sample.count)
    quantile = float(critical_value(confidence, errors.freedom(inside - outside)))
    parts = {}
    for owner, control in enumerate(fit.controls):
        contribution = fit.contribution(owner)
        means = [np.sum(side @ (sample.count * contribution)) for side in (inside, outside)]
        influence = inside * (contribution - means[0]) - outside * (contribution - means[1])
        influence += fit.sensitivity(differences * (fit.owners == owner)) * fit.residuals
        part, se = means[0] - means[1], float(np.linalg.norm(cluster_influences(sample, influence)))
        margin = np.inf if np.isinf(quantile) else quantile * se
        parts[control.name] = scalar_estimates(part, se, part - margin, part + margin)
    gap = coefficient(errors, column, confidence)
    influence = fit.sensitivity(fit.unit(column)) * fit.residuals
    se = float(np.linalg.norm(cluster_influences(sample, influence)))
    return parts | {UNEXPLAINED: Estimates(gap.estimate, np.array([se]), gap.low, gap.high)}
