"""Linear models with logistic or hinge loss, and any smooth penalty on their scores."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import Bounds, minimize, minimize_scalar
from scipy.special import expit

from fairgap.learn.features import Expansion, Features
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


class LinearFitter:
    """Fits one table under a series of penalties, each from the last one's solution.

    The model has a light ridge, and is solved in coordinates that decorrelate its columns.
    """

    def __init__(
        self, features: Features, labels: np.ndarray, weight: np.ndarray, loss: str
    ) -> None:
        self._expansion, self._share = Expansion.of(features, weight), weight / weight.sum()
        self._sign, self._loss = 2.0 * labels - 1, loss
        ones = np.ones((len(features), 1))
        self._inputs = sparse.hstack([self._expansion.expand(features), ones], format="csr")
        self._ridge = np.full(self._inputs.shape[1], 1 / max(len(features), _FEW_ROWS))
        self._ridge[-1] *= 1e-3
        gram = (self._inputs.T @ (self._inputs * self._share[:, None])).toarray()
        self._bounds = sign_bounds(features, len(gram))
        if self._bounds:
            # Coordinates that mixed the columns would lose sight of their signs.
            gram = np.diag(np.diag(gram))
        self._root = linalg.cholesky(0.1 * gram + np.diag(self._ridge))
        self._plain = self._latest = self._solve(None, np.zeros(len(self._ridge)))

    @cached_property
    def plain(self) -> Layers:
        """The model with no penalty, scaled so that its scores are log odds."""
        if self._loss != "svm":
            return self._model(self._plain)
        margins = self._sign * (self._inputs @ self._plain)
        scale = minimize_scalar(
            lambda scale: self._share @ np.logaddexp(0, -scale * margins), bounds=(0.01, 20)
        ).x
        return self._model(self._plain * scale)

    def penalised(self, penalty: Objective) -> Layers:
        self._latest = self._solve(penalty, self._latest)
        return self._model(self._latest)

    def _solve(self, penalty: Objective | None, start: np.ndarray) -> np.ndarray:
        def total(whitened: np.ndarray) -> tuple[float, np.ndarray]:
            weights = self._unwhitened(whitened)
            scores, shrink = self._inputs @ weights, self._ridge * weights
            losses, slopes = self._losses(self._sign * scores)
            cost, cost_slopes = (0.0, 0.0) if penalty is None else penalty(scores)
            gradient = self._inputs.T @ (cost_slopes - self._share * self._sign * slopes) + shrink
            value = self._share @ losses + cost + (shrink * weights).sum() / 2
            return value, self._unwhitened(gradient, "T")

        options = {"maxiter": 200, "ftol": 1e-7, "gtol": 1e-6, "maxcor": 20}
        if len(self._share) < _FEW_ROWS:
            options |= {"ftol": 0, "gtol": 1e-11, "maxcor": 50}
        solution = minimize(
            total,
            self._root @ start,
            jac=True,
            method="L-BFGS-B",
            bounds=self._bounds,
            options=options,
        )
        return self._unwhitened(solution.x)

    def _losses(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._loss == "svm":
            return hinge(1 - margins)
        return np.maximum(-margins, 0) + np.log1p(np.exp(-abs(margins))), expit(-margins)

    def _model(self, weights: np.ndarray) -> Layers:
        return Layers(self._expansion, (weights[:-1, None],), (weights[-1:],))

    def _unwhitened(self, values: np.ndarray, trans: str = "N") -> np.ndarray:
        return linalg.solve_triangular(self._root, values, trans=trans, check_finite=False)


def sign_bounds(features: Features, weights: int) -> Bounds | None:
    if not features.directions:
        return None
    signs = np.zeros(weights)
    for column, direction in features.directions.items():
        signs[features.widths[:column].count(0)] = direction
    return Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
