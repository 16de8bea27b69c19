"""Linear models with logistic or hinge loss, and any smooth penalty on their scores."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax

from fairgap.learn.features import Design, Features
from fairgap.learn.models import Layers

# Scores to a value and its gradient.
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
# The hinge's corner is rounded over this distance, so that a quasi-Newton method applies.
_CORNER = 0.1
# Below this the ridge grows no further, and an exact solution costs nothing.
_FEW_ROWS = 100


def hinge(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """max(values, 0) and its slope."""
    slope = np.clip(values / (2 * _CORNER) + 0.5, 0, 1)
    return np.maximum(values - _CORNER, 0) + _CORNER * slope**2, slope


class _Problem:
    """A ridge-penalised linear model, solved in coordinates that decorrelate its columns."""

    def __init__(self, features: Features, weight: np.ndarray) -> None:
        self.design, self.share = Design.of(features, weight), weight / weight.sum()
        ones = np.ones((len(features), 1))
        self.inputs = sparse.hstack([self.design.expand(features), ones], format="csr")
        self.ridge = np.full(self.inputs.shape[1], 1 / max(len(features), _FEW_ROWS))
        self.ridge[-1] *= 1e-3
        gram = (self.inputs.T @ (self.inputs * self.share[:, None])).toarray()
        self.root = linalg.cholesky(0.1 * gram + np.diag(self.ridge))

    def solve(self, objective: Objective, start: np.ndarray) -> np.ndarray:
        def total(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = self._unwhitened(flat.reshape(start.shape))
            value, slope = objective(self.inputs @ weights)
            shrink = self.ridge[:, None] * weights
            gradient = self._unwhitened(self.inputs.T @ slope + shrink, "T")
            return value + (shrink * weights).sum() / 2, gradient.ravel()

        options = {"maxiter": 200, "ftol": 1e-7, "gtol": 1e-6, "maxcor": 20}
        if len(self.share) < _FEW_ROWS:
            options |= {"ftol": 0, "gtol": 1e-11, "maxcor": 50}
        first = (self.root @ start).ravel()
        found = minimize(total, first, jac=True, method="L-BFGS-B", options=options).x
        return self._unwhitened(found.reshape(start.shape))

    def model(self, weights: np.ndarray) -> Layers:
        return Layers(self.design, (weights[:-1],), (weights[-1],))

    def _unwhitened(self, values: np.ndarray, trans: str = "N") -> np.ndarray:
        return linalg.solve_triangular(self.root, values, trans=trans, check_finite=False)


class LinearFitter:
    """Fits one table under a series of penalties, each from the last one's solution."""

    def __init__(
        self, features: Features, labels: np.ndarray, weight: np.ndarray, loss: str
    ) -> None:
        self._problem, self._sign, self._loss = _Problem(features, weight), 2.0 * labels - 1, loss
        start = np.zeros((self._problem.inputs.shape[1], 1))
        self._plain = self._latest = self._solve(None, start)

    @cached_property
    def plain(self) -> Layers:
        """The model with no penalty, scaled so that its scores are log odds."""
        if self._loss != "svm":
            return self._problem.model(self._plain)
        margins = self._sign * (self._problem.inputs @ self._plain)[:, 0]
        scale = minimize_scalar(
            lambda scale: self._problem.share @ np.logaddexp(0, -scale * margins),
            bounds=(0.01, 20),
        ).x
        return self._problem.model(self._plain * scale)

    def penalised(self, penalty: Objective) -> Layers:
        self._latest = self._solve(penalty, self._latest)
        return self._problem.model(self._latest)

    def _solve(self, penalty: Objective | None, start: np.ndarray) -> np.ndarray:
        share = self._problem.share

        def objective(scores: np.ndarray) -> tuple[float, np.ndarray]:
            margins = self._sign * scores[:, 0]
            if self._loss == "svm":
                losses, slopes = hinge(1 - margins)
            else:
                losses = np.maximum(-margins, 0) + np.log1p(np.exp(-abs(margins)))
                slopes = expit(-margins)
            extra, push = (0.0, 0.0) if penalty is None else penalty(scores[:, 0])
            return share @ losses + extra, (push - share * self._sign * slopes)[:, None]

        return self._problem.solve(objective, start)


def fit_multinomial(
    features: Features, labels: np.ndarray, classes: int, weight: np.ndarray
) -> Layers:
    problem = _Problem(features, weight)
    share, actual = problem.share[:, None], np.eye(classes)[labels]

    def objective(scores: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(scores, axis=1)
        return -(share * actual * logs).sum(), share * (np.exp(logs) - actual)

    return problem.model(problem.solve(objective, np.zeros((problem.inputs.shape[1], classes))))
