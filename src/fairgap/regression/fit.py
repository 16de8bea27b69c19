"""Weighted linear and logistic regression that survives collinearity and separation.

For robust variances, every estimate is treated as a sum of outcomes, each times a sensitivity: one
person's, for each layer and row. A row's layers are summed before anything is squared.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from fairgap.regression.controls import Control, build_design, column_names, column_owners
from fairgap.regression.design import Design, SolvedColumns
from fairgap.regression.sample import Sample, counted_median

# A ridge this faint moves no ordinary coefficient, yet stops a separated one near ±20.
RIDGE_PER_ROW = 1e-12
SMALLEST_RIDGE = 1e-9
MOST_STEPS, MOST_WARM_STEPS = 200, 30
# The share of a variance that comes from the ridge: about 1/20 under separation, else near 0.
RIDGE_SHARE = 1e-3
# A step that moves no log-odds by more than this cannot overshoot.
SAFE_CHANGE = 0.25
# An earlier step's information matrix serves while each step's gain falls by this factor.
FAST_FALL = 50
# Only negative memberships carry a coefficient this far, until the ridge stops it.
RUNAWAY = 1e5
FEW_TERMS = 16


@dataclass(frozen=True)
class Solution:
    """A logistic fit's coefficients without its rows, for a similar regression to start from."""

    names: Sequence[object]
    coefficients: np.ndarray
    bread: np.ndarray

    def carried_to(self, fit: "Fit") -> "Fit":
        """The `fit` at these coefficients, moved to make up for the terms that it lacks.

        It gets their bread too, unless it has terms of its own.
        """
        places = {name: place for place, name in enumerate(self.names)}
        sources = np.array([places.get(name, -1) for name in fit.column_names])
        is_solved, kept = np.diag(self.bread) != 0, fit.columns.kept
        is_shared = kept & (sources >= 0) & is_solved[sources]
        lacking = np.setdiff1d(np.flatnonzero(is_solved), sources[is_shared])
        across = self.bread[np.ix_(lacking, sources)] * is_shared
        moves = np.linalg.solve(self.bread[np.ix_(lacking, lacking)], across)
        coefficients = self.coefficients[sources] * is_shared - self.coefficients[lacking] @ moves
        bread = np.empty(0)
        if np.array_equal(is_shared, kept):
            bread = self.bread[np.ix_(sources, sources)] * np.outer(kept, kept) - across.T @ moves
        return replace(fit, coefficients=coefficients, bread=bread)


@dataclass(frozen=True)
class Fit:
    """A fitted regression. Its predictions and residuals have the shape layers × rows."""

    sample: Sample
    controls: Sequence[Control]
    design: Design
    # The design's Gram matrix, weighted by the sample's mass alone.
    gram: np.ndarray
    columns: SolvedColumns
    coefficients: np.ndarray
    # The inverse of the information matrix.
    bread: np.ndarray
    converged: bool = True
    # A score is fitted less its median, which saves digits.
    centre: float = 0.0
    # Of a linear fit, if a wider fit could tell it.
    known_leverage: np.ndarray | None = None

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

    @property
    def column_names(self) -> Sequence[object]:
        return column_names(self.controls, self.sample.labels)

    @property
    def solution(self) -> Solution | None:
        if not (self.sample.binary and self.converged) or _runs_away(self.coefficients):
            return None
        return Solution(self.column_names, self.coefficients, self.bread)

    @cached_property
    def linear(self) -> np.ndarray:
        return self.design.predict(self.coefficients)

    @cached_property
    def residuals(self) -> np.ndarray:
        fitted = (
            expit(self.linear) if self.sample.binary else self.design.predict(self.coefficients)
        )
        return self.sample.outcome - self.centre - fitted

    @cached_property
    def variances(self) -> np.ndarray:
        """Each outcome's variance under the model; for a score, only up to a common factor."""
        if self.sample.binary:
            return bernoulli_variance(self.linear)
        return np.broadcast_to(1.0, self.sample.shares.shape)

    @cached_property
    def leverage(self) -> np.ndarray:
        """How far one person's outcome moves their own prediction."""
        if self.known_leverage is not None:
            return self.known_leverage
        return self._as_leverage(self.design.quadratic(self.bread))

    def _as_leverage(self, quadratic: np.ndarray) -> np.ndarray:
        terms = self.sample.shares, self.variances, quadratic
        return self.sample.weight * np.einsum("ij,ij,ij->j", *terms)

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
        return self.design.predict(self.bread @ gradient) * self.sample.shares * self.sample.weight

    def unit(self, column: int) -> np.ndarray:
        """The gradient of one coefficient."""
        return np.eye(1, self.design.width, column)[0]

    def without_gap(self, group: int) -> "Fit":
        """The best fit in which the group fares as the reference does."""
        columns = self.columns.without(self.design.column_of(group))
        return _solved(replace(self, columns=columns), self.solution)

    def without_last(self) -> "Fit":
        """The fit on all controls but the last."""
        controls, stays = self.controls[:-1], self.owners != len(self.controls) - 1
        design, gram = build_design(controls, self.sample.groups), self.gram[np.ix_(stays, stays)]
        columns = SolvedColumns.of(gram, design.widest)
        start = replace(self, controls=controls, design=design, gram=gram, columns=columns)
        fit, lost = _solved(start, self.solution), self.columns.kept & ~stays
        is_nested = np.array_equal(columns.kept, self.columns.kept[stays])
        if is_nested and not self.sample.binary and lost.sum() <= design.numbers + FEW_TERMS:
            # The two breads differ by a matrix of low rank, and so the leverages by little work.
            with suppress(np.linalg.LinAlgError):
                lower = np.linalg.cholesky(self.bread[np.ix_(lost, lost)])
                squares = self.design.squares(np.linalg.solve(lower, self.bread[lost]).T)
                return replace(fit, known_leverage=self.leverage - self._as_leverage(squares))
        return fit


def bernoulli_variance(linear: np.ndarray) -> np.ndarray:
    rarer = expit(-np.abs(linear))
    return rarer * (1 - rarer)


def regress(sample: Sample, controls: Sequence[Control], near: Solution | None = None) -> Fit:
    """The outcome on the controls and the groups: logistic if it is binary, and else linear."""
    design = build_design(controls, sample.groups)
    gram, unset = design.gram(sample.mass), np.empty(0)
    columns = SolvedColumns.of(gram, design.widest)
    centre = 0.0 if sample.binary else counted_median(sample.outcome, sample.count)
    return _solved(Fit(sample, controls, design, gram, columns, unset, unset, centre=centre), near)


def _solved(fit: Fit, near: Solution | None) -> Fit:
    """A `near` solution only saves steps: if it leads nowhere, the search starts again from 0."""
    design, sample = fit.design, fit.sample
    zeros, unset = np.zeros(design.width), np.empty(0)
    fit = replace(fit, coefficients=zeros, bread=unset, converged=True, known_leverage=None)
    if sample.binary:
        with suppress(np.linalg.LinAlgError):
            if near and (warm := _newton(near.carried_to(fit), is_warm=True)).converged:
                return warm
        return _newton(fit, is_warm=False)
    bread = fit.columns.inverse(fit.gram)
    coefficients = bread @ design.sums(sample.mass * (sample.outcome - fit.centre))
    # A second step recovers the digits that the normal equations lose.
    coefficients += bread @ design.sums(
        sample.mass * replace(fit, coefficients=coefficients).residuals
    )
    return replace(fit, coefficients=coefficients, bread=bread)


def _log_loss(sample: Sample, linear: np.ndarray) -> float:
    losses = np.log1p(np.exp(-np.abs(linear)))
    losses += np.maximum((1 - 2 * sample.outcome) * linear, 0)
    return float(np.vdot(sample.mass, losses))


def _runs_away(coefficients: np.ndarray) -> bool:
    return not np.abs(coefficients).max() < RUNAWAY


def _newton(start: Fit, *, is_warm: bool) -> Fit:
    design, sample, ridge = start.design, start.sample, start.ridge
    mass, sign = sample.mass, 2 * sample.outcome - 1
    coefficients, bread = start.coefficients, start.bread
    linear = design.predict(coefficients)

    def loss(step: np.ndarray, change: np.ndarray | float) -> float:
        moved = coefficients + step
        return float(ridge * moved @ moved / 2 + _log_loss(sample, linear + change))

    def inverse(information: np.ndarray) -> np.ndarray:
        gram = design.gram(information)
        np.fill_diagonal(gram, np.diag(gram) + ridge)
        return start.columns.inverse(gram)

    # Under separation each step gains little, so the test is against the ridge's own size.
    settled, gain, current = 1e-4 * ridge, np.inf if bread.size else 0.0, np.nan
    for _ in range(MOST_WARM_STEPS if is_warm else MOST_STEPS):
        if is_warm and _runs_away(coefficients):
            break
        miss = expit(-sign * linear)
        gradient = design.sums(mass * sign * miss) - ridge * coefficients
        is_reused = gain > 0 and settled <= gradient @ bread @ gradient < gain / FAST_FALL
        if not is_reused:
            bread = inverse(mass * miss * (1 - miss))
        step = bread @ gradient
        gain = gradient @ step
        if is_bent := not is_reused and (gain < 0 or np.diag(bread).min() < 0):
            # Negative memberships can bend the loss the wrong way, where Newton's step would climb.
            step = inverse(np.abs(mass * miss * (1 - miss))) @ gradient
        elif gain < 1e-3 and _runs_away(coefficients[: design.spans[-1].start]):
            # Such terms cancel, and only rounding would decide whether the steps ever settle.
            break
        elif gain < settled and not is_reused:
            return replace(start, coefficients=coefficients + step, bread=bread)
        del miss
        change = design.predict(step)
        if is_bent or max(change.max(), -change.min()) > SAFE_CHANGE:
            before = loss(0 * step, 0) if np.isnan(current) else current
            # Near the optimum the gain is below the rounding of the loss.
            while (current := loss(step, change)) > before + 1e-11 * abs(before):
                step, change = step / 2, change / 2
            # Under separation a step gains one unit of log-odds, of about twenty that are to come.
            while (far := loss(2 * step, 2 * change)) < current * (1 - 1e-11):
                step, change, current = 2 * step, 2 * change, far
            # After so long a step the information is no longer what it was.
            gain = 0
        else:
            current = np.nan
        coefficients = coefficients + step
        linear += change
        del change
    return replace(start, coefficients=coefficients, bread=bread, converged=False)


@dataclass(frozen=True, eq=False)
class Sandwich:
    """A fit's robust variances, with corrections for small groups."""

    fit: Fit
    # Residuals, enlarged by what the fit took out of them.
    residuals: np.ndarray
    # Each row's cell of group × cluster, and each cell's group. Without clusters a row is a cell.
    cells: np.ndarray | None
    cell_groups: np.ndarray

    @classmethod
    def of(cls, fit: Fit) -> "Sandwich":
        """HC2; with clusters, a row's leverage is at least its cluster's share of its group."""
        sample, leverage = fit.sample, fit.leverage
        groups = sample.likeliest
        cells, cell_groups = None, groups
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
        by_cell = parts if self.cells is None else np.bincount(self.cells, parts)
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
        if self.fit.sample.binary:
            sensitivity = sensitivity * np.sqrt(self.fit.variances)
        return sensitivity.sum(axis=0) ** 2 * self.fit.sample.count


def cluster_influences(sample: Sample, influences: np.ndarray) -> np.ndarray:
    """Sum the influences of layers × rows into terms whose squares add up to the variance."""
    if sample.correction:
        influences = sample.correction((influences / sample.weight).T).T * sample.weight
    by_row = influences.sum(axis=0)
    if sample.clusters is None:
        return by_row * np.sqrt(sample.count)
    return np.bincount(sample.clusters, by_row * sample.count)
