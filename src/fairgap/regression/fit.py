"""Weighted linear and logistic regression that survives collinearity and separation.

For robust variances, every estimate is treated as a sum of outcomes, each times a sensitivity: one
person's, for each layer and row. A row's layers are summed before anything is squared.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from fairgap.regression.controls import Control, build_design, column_owners
from fairgap.regression.design import Design, SolvedColumns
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

    @property
    def rank(self) -> int:
        """The number of terms that were solved for."""
        return int(self.columns.kept.sum())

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

    def contribution(self, owner: int) -> np.ndarray:
        """What one control adds to each row's prediction."""
        return self.design.predict_as_reference(self.coefficients * (self.owners == owner))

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
        # Under separation a step gains one unit of log-odds, of about twenty that are to come.
        while (far := loss(linear + 2 * change, coefficients + 2 * step)) < current * (1 - 1e-11):
            step, change, current = 2 * step, 2 * change, far
        coefficients, linear = coefficients + step, linear + change
    return replace(start, coefficients=coefficients, bread=bread, converged=False)


@dataclass(frozen=True, eq=False)
class Sandwich:
    """A fit's robust variances, with corrections for small groups."""

    fit: Fit
    # Residuals, enlarged by what the fit took out of them.
    residuals: np.ndarray
    # Each row's cell of group × cluster, and each cell's group.
    cells: np.ndarray
    cell_groups: np.ndarray

    @classmethod
    def of(cls, fit: Fit) -> "Sandwich":
        """HC2; with clusters, a row's leverage is at least its cluster's share of its group."""
        sample, leverage = fit.sample, fit.leverage
        groups = sample.likeliest
        cells, cell_groups = np.arange(len(groups)), groups
        if sample.clusters is not None:
            keys, cells = np.unique(groups * len(groups) + sample.clusters, return_inverse=True)
            cell_groups = keys // len(groups)
            information = np.abs(np.sum(sample.mass * fit.variances, axis=0))
            whole = np.maximum(np.bincount(groups, information), 1e-300)
            leverage = np.maximum(leverage, np.bincount(cells, information)[cells] / whole[groups])
        residuals = fit.residuals / np.sqrt(np.maximum(1 - leverage, 1e-4))
        return cls(fit, residuals, cells, cell_groups)

    def influence(self, sensitivity: np.ndarray) -> np.ndarray:
        """Each cluster's influence on an estimate. Their squares add up to its robust variance."""
        return cluster_influences(self.fit.sample, sensitivity * self.residuals)

    def model_variance(self, sensitivity: np.ndarray) -> float:
        """The variance if rows were independent and the logistic model right."""
        return float(self._model_parts(sensitivity).sum())

    def freedom(self, sensitivity: np.ndarray) -> float:
        """Welch's degrees of freedom, from each group's effective number of clusters."""
        sample = self.fit.sample
        if sample.binary and sample.clusters is None:
            return np.inf
        parts = self._model_parts(sensitivity)
        if not parts.sum() > 0:
            return np.inf
        parts /= parts.sum()
        by_cell = np.bincount(self.cells, parts)
        units = sample.count if sample.clusters is None else 1
        shares, squares = (np.bincount(self.cell_groups, x) for x in (by_cell, by_cell**2 / units))
        shares, squares = shares[shares > 1e-6], squares[shares > 1e-6]
        welch = 1 / np.sum(shares**2 / np.maximum(shares**2 / squares - 1, 1e-300))
        if sample.clusters is None:
            return float(welch)
        # Groups that share clusters do not add to each other's degrees of freedom.
        return float(min(welch, 1 / np.sum(np.bincount(sample.clusters, parts) ** 2) - 1))

    def worst_design_effect(self, rows: np.ndarray) -> float:
        """How much clustering would add to the variance of these rows' mean, were it total."""
        sample = self.fit.sample
        if sample.clusters is None:
            return 1.0
        weight, count = sample.weight[rows], sample.count[rows]
        by_cluster = np.bincount(sample.clusters[rows], weight * count)
        return float(by_cluster @ by_cluster / (weight**2 @ count))

    def _model_parts(self, sensitivity: np.ndarray) -> np.ndarray:
        spread = np.sum(sensitivity * np.sqrt(self.fit.variances), axis=0)
        return spread**2 * self.fit.sample.count


def cluster_influences(sample: Sample, influences: np.ndarray) -> np.ndarray:
    """Sum the influences of layers × rows into terms whose squares add up to the variance."""
    if sample.correction:
        influences = sample.correction((influences / sample.weight).T).T * sample.weight
    by_row = influences.sum(axis=0)
    if sample.clusters is None:
        return by_row * np.sqrt(sample.count)
    return np.bincount(sample.clusters, by_row * sample.count)
