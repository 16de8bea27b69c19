"""Ridge regression and calibrated discriminant analysis, both solved from one Gram matrix."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs

from fairgap.impute.donors import Donors, Matcher, Pick
from fairgap.impute.encoded import EncodedTable

_NEWTON_STEPS = 12

# Sweeps before the last only move the chain along, so a sample of donors serves them.
ROUGH_ROWS = 4_096
_CALIBRATION_CELLS = 1_000_000


@dataclass(frozen=True)
class Softmax:
    """Calibrated probabilities: P(class) ∝ exp(intercept + Σ slope·score), over kinds of score.

    Scores are arrays of kinds × rows × classes.
    """

    intercepts: np.ndarray
    slopes: np.ndarray

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._by_class(scores.swapaxes(1, 2)).T

    def _by_class(self, scores: np.ndarray) -> np.ndarray:
        """Classes × rows, from kinds × classes × rows. NumPy is slow along a short last axis."""
        flat = self.slopes.astype(scores.dtype) @ scores.reshape(len(scores), -1)
        logits = flat.reshape(scores.shape[1:])
        logits += self.intercepts.astype(scores.dtype)[:, None]
        logits -= logits.max(axis=0)
        # The floor spares the processor numbers too small for its fast path.
        odds = np.exp(np.maximum(logits, -30, out=logits), out=logits)
        odds /= odds.sum(axis=0)
        return odds

    def calibrated(
        self, scores: np.ndarray, classes: np.ndarray, rng: np.random.Generator | None
    ) -> "Softmax":
        """The likeliest parameters, under a weak prior about the present ones.

        With `rng`, the rows take Rubin's (1981) Bayesian bootstrap weights, which makes the
        result a draw from the parameters' posterior.
        """
        rows, size = np.arange(len(classes)), len(self.intercepts)
        weights = (rng.exponential(size=len(rows)) if rng else np.ones(len(rows))).astype("f4")
        scores, own = scores.swapaxes(1, 2).copy(), classes * len(rows) + rows
        own_scores = scores.reshape(len(scores), -1).take(own, 1).astype(float)
        seen = np.concatenate([np.bincount(classes, weights, size), own_scores @ weights])
        prior = np.concatenate([self.intercepts, self.slopes])
        stiffness = np.concatenate([np.full(size, 0.25), np.ones(len(self.slopes))])
        best, lowest, step = prior, np.inf, np.zeros_like(prior)
        for _ in range(_NEWTON_STEPS):
            trial = best + step
            fitted = Softmax(trial[:size], trial[size:])._by_class(scores)
            loss = stiffness @ (trial - prior) ** 2 / 2
            loss -= np.log(fitted.take(own), dtype=float) @ weights
            if not loss < lowest:
                step /= 3
                continue
            best, lowest = trial, loss
            expected, curvature = _moments(fitted, scores, weights)
            gradient = seen - expected - stiffness * (best - prior)
            step = np.linalg.solve(curvature + np.diag(stiffness), gradient)
            if abs(step @ gradient) < 0.5:
                best = best + step
                break
        return Softmax(best[:size], best[size:])


def _moments(
    fitted: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance, under the model, of the class counts and the summed scores."""
    kinds, size = scores.shape[:2]
    weighted = fitted * weights
    means = np.einsum("skr,kr->sr", scores, fitted)
    centred = scores - means[:, None]
    spread = centred * weighted
    covariance = np.empty((size + kinds, size + kinds))
    together = (weighted @ fitted.T).astype(float)
    covariance[:size, :size] = np.diag(together.sum(axis=0)) - together
    covariance[size:, :size] = spread @ np.ones(len(weights), "f4")
    covariance[:size, size:] = covariance[size:, :size].T
    covariance[size:, size:] = spread.reshape(kinds, -1) @ centred.reshape(kinds, -1).T
    counts = weighted.sum(axis=1, dtype=float)
    return np.concatenate([counts, means.astype(float) @ weights]), covariance


class ColumnModel(Protocol):
    """A column's model. It answers with positions among the target's observed cells."""

    def draw(self, rows: EncodedTable, rng: np.random.Generator) -> np.ndarray: ...

    def best(self, rows: EncodedTable) -> Pick: ...


class LabelModel(ABC):
    """A label's model, which picks its donors by the probabilities of their levels."""

    target: Donors

    @abstractmethod
    def chances(self, rows: EncodedTable, rng: np.random.Generator | None) -> np.ndarray:
        """Rows × levels of probabilities: for a draw, or with no `rng` for a point estimate."""

    def draw(self, rows: EncodedTable, rng: np.random.Generator) -> np.ndarray:
        return self.target.drawn(self.chances(rows, rng), rng)

    def best(self, rows: EncodedTable) -> Pick:
        return self.target.likeliest(self.chances(rows, None))


@dataclass(frozen=True)
class Problem:
    """A column to learn from the others, over the rows where it is observed."""

    target: Donors
    table: EncodedTable
    gram: np.ndarray  # of those rows
    rough: bool
    # Whether to draw the parameters from their posterior, or take their estimate.
    proper: bool


class Ridge:
    """The posterior of the regression of the target's slots on all the other slots."""

    def __init__(self, problem: Problem) -> None:
        gram, slots = problem.gram, problem.target.field.slots
        self.rows = len(problem.target.rows)
        numbers, used = problem.table.numbers.shape[1], gram.diagonal() > 1e-4
        used[slots] = False
        others = used.sum()
        self.slopes = others - 1
        # The penalty matters only with few rows for each slot, or with collinear columns.
        penalty = np.full(len(gram), others**2 / self.rows + 1e-5 * self.rows)
        penalty[0] = 0
        penalty[numbers:] = 1 + others / self.rows
        # Blanking the target's own slots gives them weights of zero.
        self.slots, self.cross, system = slots, gram[:, slots].copy(), gram.copy()
        system[slots], system[:, slots], self.cross[slots] = 0, 0, 0
        self.factor = _cholesky(system, penalty)
        self.weights = dpotrs(self.factor, self.cross)[0]
        self.residual = gram[slots, slots] - self.cross.T @ self.weights
        self.freedom = max(self.rows - used[:numbers].sum(), self.rows / 2, 1)

    def is_weak(self) -> bool:
        """Whether a number's F statistic is under 10."""
        explained = self.cross[:, 0] @ self.weights[:, 0] - self.cross[0, 0] ** 2 / self.rows
        return bool(explained * self.freedom < 10 * self.slopes * self.residual[0, 0])

    def drawn(self, spread: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Weights from the posterior, given a square root of the residuals' covariance."""
        noise = rng.standard_normal(self.weights.shape)
        noise[self.slots] = 0
        return self.weights + dtrtrs(self.factor, noise)[0] @ spread.T

    def drawn_for_number(self, rng: np.random.Generator) -> tuple[float, np.ndarray]:
        """The residuals' standard deviation and the weights, both from the posterior."""
        sigma = np.sqrt(max(self.residual[0, 0], 0) / rng.chisquare(self.freedom))
        return sigma, self.drawn(np.array([[sigma]]), rng)[:, 0]


def _cholesky(system: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """The penalised system's Cholesky factor. If rounding prevents one, the penalty grows."""
    for power in range(12):
        factor, failed = dpotrf(system + np.diag(penalty * 10.0**power))
        if not failed:
            return factor
    raise np.linalg.LinAlgError("The imputation model cannot be solved.")


class Regression:
    """Bayesian ridge with type-1 matching: donors by the estimate, blanks by a posterior draw."""

    def __init__(self, problem: Problem, rng: np.random.Generator, matching: bool = True) -> None:
        ridge, target = Ridge(problem), problem.target
        self.target = target
        self.weights = self.drawn = ridge.weights[:, 0]
        if not problem.proper:
            return
        self.sigma, drawn = ridge.drawn_for_number(rng)
        self.drawn = drawn.astype(np.float32)
        if not matching:
            return
        weights = self.weights.astype(np.float32)
        cells = target.sample(ROUGH_ROWS if problem.rough else ridge.rows, rng)
        # Where the estimate is mostly noise, a draw spreads far wider, and would heap the blanks
        # on the few outermost donors. Then the draw ranks the donors too, and resampling them
        # supplies the uncertainty.
        if weak := ridge.is_weak():
            weights, cells = self.drawn, cells.take(rng.integers(len(cells), size=len(cells)))
        rows = target.rows.take(cells) if weak or len(cells) < ridge.rows else target.rows
        if 2 * len(rows) < len(problem.table):
            predicted = problem.table.take(rows).times(weights)
        else:
            predicted = problem.table.times(weights).take(rows)
        self.matcher = Matcher(predicted, cells, None if weak else rng)

    def draw(self, rows: EncodedTable, rng: np.random.Generator) -> np.ndarray:
        return self.matcher.match(rows.times(self.drawn), rng)

    def draw_gaussian(self, rows: EncodedTable, rng: np.random.Generator) -> np.ndarray:
        """Draws from the normal model itself, as encoded values and not as donors."""
        return rows.times(self.drawn) + self.sigma * rng.standard_normal(len(rows))

    def best(self, rows: EncodedTable) -> Pick:
        return self.target.nearest(rows.times(self.weights))


class Discriminant(LabelModel):
    """A label's probabilities from two scores that the same ridge solution gives.

    Fisher's discriminant is right for normal predictors, but overconfident with labels. The
    logarithm of the fitted share is right for one label, but blunt with numbers. The observed
    rows decide how much each counts.
    """

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        ridge, target = Ridge(problem), problem.target
        counts = np.bincount(target.encoded, minlength=target.field.size)
        # Only the last slot, that of rare levels, can be empty.
        size = len(counts) - (counts[-1] == 0)
        self.target, self.size, weights = target, size, ridge.weights
        if problem.proper:
            variances, axes = np.linalg.eigh(ridge.residual / ridge.rows)
            weights = ridge.drawn(axes * np.sqrt(np.maximum(variances, 0)), rng)
        shares, weights = counts[:size] / ridge.rows, weights[:, :size]
        within = ridge.residual[:size, :size] / ridge.rows + np.outer(shares, shares)
        to_fisher = np.linalg.inv(within + np.diag(1e-3 * shares))
        fisher = weights @ to_fisher
        fisher[0] -= shares @ to_fisher + (np.diag(to_fisher) - 1 / (1.001 * shares)) / 2
        self.weights = np.stack([fisher, weights / shares])
        most = _CALIBRATION_CELLS // size
        cells = target.sample(min(ROUGH_ROWS, most // 8) if problem.rough else most, rng)
        scores = self._scores(problem.table.take(target.rows[cells]), np.float32)
        start = Softmax(np.log(shares), np.array([0.0, 1.0]))
        self.link = start.calibrated(scores, target.encoded[cells], rng if problem.proper else None)

    def chances(self, rows: EncodedTable, rng: np.random.Generator | None) -> np.ndarray:
        return self.link.probabilities(self._scores(rows, np.float32 if rng else np.float64))

    def _scores(self, rows: EncodedTable, dtype: type) -> np.ndarray:
        weights: np.ndarray = self.weights.astype(dtype, copy=False)
        scores = np.empty((2, len(rows), self.size), dtype)
        np.clip(rows.times(weights[0]), -30, 30, out=scores[0])
        lift = rows.times(weights[1])
        # A fitted share can be negative; this hyperbola bends it smoothly towards zero.
        bent = np.square(lift, out=scores[1])
        bent += 0.01
        lift += np.sqrt(bent, out=bent)
        np.log(np.maximum(lift, 1e-4, out=lift), out=bent)
        return scores


def fit_linear(problem: Problem, rng: np.random.Generator) -> ColumnModel:
    return Discriminant(problem, rng) if problem.target.field.is_label else Regression(problem, rng)
