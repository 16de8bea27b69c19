"""Weighted linear and logistic regression that survives collinearity and separation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from fairgap.regression.controls import Control, build_design, column_owners
from fairgap.regression.design import Design
from fairgap.regression.gram import SolvedColumns
from fairgap.regression.sample import Sample, counted_median

# A ridge this faint moves no ordinary coefficient, yet stops a separated one near ±20.
RIDGE_PER_ROW = 1e-12
SMALLEST_RIDGE = 1e-9
MOST_STEPS = 200
# The share of a variance that comes from the ridge: about 1/20 under separation, else near 0.
RIDGE_SHARE = 1e-3


@dataclass(frozen=True)
class Fit:
    """A fitted regression. Its predictions and residuals have the shape layers × rows."""

    sample: Sample
    controls: Sequence[Control]
    design: Design
    columns: SolvedColumns
    coefficients: np.ndarray
    # The inverse of the information matrix.
    bread: np.ndarray
    converged: bool = True
    # A score is fitted less its median, which saves digits.
    centre: float = 0.0

    @property
    def ridge(self) -> float:
        return max(RIDGE_PER_ROW * self.sample.people, SMALLEST_RIDGE) if self.sample.binary else 0

    @cached_property
    def owners(self) -> np.ndarray:
        return column_owners(self.controls, self.design.groups)

    @cached_property
    def linear(self) -> np.ndarray:
        return self.design.predict(self.coefficients)

    @cached_property
    def residuals(self) -> np.ndarray:
        fitted = expit(self.linear) if self.sample.binary else self.linear
        return self.sample.outcome - self.centre - fitted

    @cached_property
    def variances(self) -> np.ndarray:
        """Each outcome's variance under the model; for a score, only up to a common factor."""
        return bernoulli_variance(self.linear) if self.sample.binary else np.ones(self.linear.shape)

    @cached_property
    def leverage(self) -> np.ndarray:
        """How far one person's outcome moves their own prediction."""
        information = self.sample.shares * self.sample.weight * self.variances
        return np.sum(information * self.design.quadratic(self.bread), axis=0)

    @cached_property
    def separated(self) -> np.ndarray:
        """Columns whose coefficients would be infinite but for the ridge."""
        from_ridge = self.ridge * np.einsum("ij,ij->j", self.bread, self.bread)
        return from_ridge > RIDGE_SHARE * np.abs(np.diag(self.bread))

    @property
    def deviance(self) -> float:
        """Twice the logistic loss, or the sum of squares."""
        if self.sample.binary:
            return 2 * _log_loss(self.sample, self.linear)
        return float(np.vdot(self.sample.mass, self.residuals**2))

    def named(self, columns: np.ndarray) -> list[str]:
        """The controls that these columns belong to."""
        return [self.controls[i].name for i in np.unique(self.owners[columns]) if i >= 0]

    def sensitivity(self, gradient: np.ndarray) -> np.ndarray:
        """How far one person's outcome moves a quantity with this gradient in the coefficients."""
        return self.sample.shares * self.sample.weight * self.design.predict(self.bread @ gradient)

    def unit(self, column: int) -> np.ndarray:
        """The gradient of one coefficient."""
        return np.eye(1, self.design.width, column)[0]

    def without_gap(self, group: int) -> "Fit":
        """The best fit in which the group fares as the reference does."""
        column = self.design.column_of(group)
        start = self.coefficients * (1 - self.unit(column))
        return _solved(replace(self, columns=self.columns.without(column), coefficients=start))


def bernoulli_variance(linear: np.ndarray) -> np.ndarray:
    rarer = expit(-np.abs(linear))
    return rarer * (1 - rarer)


def regress(sample: Sample, controls: Sequence[Control]) -> Fit:
    """The outcome on the controls and the groups: logistic if it is binary, and else linear."""
    design = build_design(controls, sample.groups)
    gram = design.gram(sample.mass)
    columns, start = SolvedColumns.of(gram, design.widest), np.zeros(design.width)
    centre = 0.0 if sample.binary else counted_median(sample.outcome, sample.count)
    return _solved(Fit(sample, controls, design, columns, start, np.empty(0), centre=centre), gram)


def _solved(start: Fit, gram: np.ndarray | None = None) -> Fit:
    if start.sample.binary:
        return _newton(start)
    design, mass = start.design, start.sample.mass
    fit = replace(start, bread=start.columns.inverse(design.gram(mass) if gram is None else gram))
    # The second step recovers the digits that the normal equations lose.
    for _ in range(2):
        step = fit.bread @ design.sums(mass * fit.residuals)
        fit = replace(fit, coefficients=fit.coefficients + step)
    return fit


def _log_loss(sample: Sample, linear: np.ndarray) -> float:
    return -float(np.vdot(sample.mass, log_expit((2 * sample.outcome - 1) * linear)))


def _newton(start: Fit) -> Fit:
    design, mass, ridge = start.design, start.sample.mass, start.ridge
    sign = 2 * start.sample.outcome - 1

    def loss(linear: np.ndarray, coefficients: np.ndarray) -> float:
        return float(ridge * coefficients @ coefficients / 2 + _log_loss(start.sample, linear))

    def inverse(information: np.ndarray) -> np.ndarray:
        gram = design.gram(information)
        np.fill_diagonal(gram, np.diag(gram) + ridge)
        return start.columns.inverse(gram)

    coefficients, linear = start.coefficients, start.linear
    current = loss(linear, coefficients)
    for _ in range(MOST_STEPS):
        miss = expit(-sign * linear)
        information = mass * miss * (1 - miss)
        bread = inverse(information)
        gradient = design.sums(mass * sign * miss) - ridge * coefficients
        step = bread @ gradient
        if gradient @ step < 0 or np.diag(bread).min() < 0:
            # Negative memberships can bend the loss the wrong way, where Newton's step would climb.
            step = inverse(np.abs(information)) @ gradient
        elif gradient @ step < 1e-4 * ridge:
            # Under separation each step gains little, so the test is against the ridge's own size.
            return replace(start, coefficients=coefficients + step, bread=bread)
        change = design.predict(step)
        # Near the optimum the gain is below the rounding of the loss.
        ceiling = current + 1e-11 * abs(current)
        while (current := loss(linear + change, coefficients + step)) > ceiling:
            step, change = step / 2, change / 2
        coefficients, linear = coefficients + step, linear + change
    return replace(start, coefficients=coefficients, bread=bread, converged=False)
