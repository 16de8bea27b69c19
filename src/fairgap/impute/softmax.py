"""Class scores as probabilities that agree with the observed rows."""

from dataclasses import dataclass

import numpy as np

_NEWTON_STEPS = 12


@dataclass(frozen=True)
class Softmax:
    """Calibrated probabilities: P(class) ∝ exp(intercept + Σ slope·score), over kinds of score.

    Scores are arrays of kinds × rows × classes.
    """

    intercepts: np.ndarray
    slopes: np.ndarray

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = np.tensordot(self.slopes.astype(scores.dtype), scores, 1)
        logits += self.intercepts.astype(scores.dtype)
        logits -= logits.max(axis=1, keepdims=True)
        # The floor spares the processor numbers too small for its fast path.
        odds = np.exp(np.maximum(logits, -30, out=logits), out=logits)
        odds /= odds.sum(axis=1, keepdims=True)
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
        seen = np.bincount(classes, weights, size), scores[:, rows, classes].astype(float) @ weights
        prior = np.concatenate([self.intercepts, self.slopes])
        stiffness = np.concatenate([np.full(size, 0.25), np.ones(len(self.slopes))])
        best, lowest, step = prior, np.inf, np.zeros_like(prior)
        for _ in range(_NEWTON_STEPS):
            trial = best + step
            fitted = Softmax(trial[:size], trial[size:]).probabilities(scores)
            loss = stiffness @ (trial - prior) ** 2 / 2
            loss -= np.log(fitted[rows, classes], dtype=float) @ weights
            if not loss < lowest:
                step /= 3
                continue
            best, lowest = trial, loss
            expected, curvature = _moments(fitted, scores, weights)
            gradient = np.concatenate(seen) - expected - stiffness * (best - prior)
            step = np.linalg.solve(curvature + np.diag(stiffness), gradient)
            if abs(step @ gradient) < 0.5:
                best = best + step
                break
        return Softmax(best[:size], best[size:])


def _moments(
    fitted: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance, under the model, of the class counts and the summed scores."""
    weighted = fitted * weights[:, None]
    counts = weighted.sum(axis=0, dtype=float)
    means = np.einsum("srk,rk->sr", scores, fitted)
    centred = scores - means[:, :, None]
    spread = centred * weighted
    mixed = np.ones(len(weights), "f4") @ spread
    between = spread.reshape(len(scores), -1) @ centred.reshape(len(scores), -1).T
    within = (weighted.T @ fitted).astype(float)
    within = np.diag(within.sum(axis=0)) - within
    expected = np.concatenate([counts, means.astype(float) @ weights])
    return expected, np.block([[within, mixed.T], [mixed, between]])
