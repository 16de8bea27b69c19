"""From scores to probabilities, by a small multinomial regression in which the outcomes are free.

A regularised learner shrinks the effect of the decision, and with it the gap. Here every cell of
decision × truth has its own intercept, so the probabilities add up to the counts in each cell.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

# Penalties, as precisions of a normal prior on the log odds.
_CELL, _SLOPE, _CELL_SLOPE = 0.02, 0.2, 2.0
# A score that hardly varies is not stretched to look like one that does.
_LEAST_SPREAD = 0.02
_MOST_PARAMETERS = 100
_ROWS_PER_SLOPE = 15
_FEWEST_EVENTS = 20
_NEWTON_STEPS = 40


@dataclass(frozen=True)
class Calibration:
    cells: int
    centre: np.ndarray
    scale: np.ndarray
    by_cell: bool
    effects: np.ndarray  # terms × classes, of which the first has all zeros

    def predict(self, scores: np.ndarray, cell: np.ndarray) -> np.ndarray:
        standard = (scores - self.centre) / self.scale
        return softmax(_terms(standard, cell, self.cells, self.by_cell) @ self.effects, axis=1)


def calibrate(
    scores: np.ndarray, cell: np.ndarray, cells: int, classes: np.ndarray, weight: np.ndarray
) -> Calibration:
    """Fit P(class | scores, cell), for classes 0, 1, 2, …"""
    count, slopes = int(classes.max()) + 1, scores.shape[1]
    events = len(classes) - np.bincount(classes).max()
    centre, scale = scores.mean(axis=0), np.maximum(scores.std(axis=0), _LEAST_SPREAD)
    if events < _FEWEST_EVENTS:
        # Too few rows differ from the commonest class to set a slope, so the scores are muted.
        scale = np.full(slopes, np.inf)
    by_cell = (
        cells * slopes * (count - 1) <= _MOST_PARAMETERS
        and cells * slopes * _ROWS_PER_SLOPE <= events
    )
    terms = _terms((scores - centre) / scale, cell, cells, by_cell)
    sizes = [1, cells, slopes, cells * slopes * by_cell]
    penalty = np.repeat([1e-3, _CELL, _SLOPE, _CELL_SLOPE], sizes)
    effects = _multinomial(terms, np.eye(count)[classes], weight, penalty)
    return Calibration(cells, centre, scale, by_cell, effects)


def _terms(scores: np.ndarray, cell: np.ndarray, cells: int, by_cell: bool) -> np.ndarray:
    flags = np.eye(cells).take(cell, axis=0)
    slopes = [scores * flag[:, None] for flag in flags.T] if by_cell else []
    return np.hstack([np.ones((len(cell), 1)), flags, scores, *slopes])


def _multinomial(
    terms: np.ndarray, labels: np.ndarray, weight: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Newton's method, since scikit-learn's solvers take one penalty for all the terms."""
    classes = labels.shape[1]
    effects = np.zeros((terms.shape[1], classes))
    shares = weight @ labels + 0.5
    effects[0] = np.log(shares / shares[0])
    # The prior is on departures from the classes' mean, so no class is special.
    prior = np.kron(2 * (np.eye(classes - 1) - 1 / classes), np.diag(penalty))

    def evaluate(effects: np.ndarray) -> tuple[float, np.ndarray]:
        fitted, free = softmax(terms @ effects, axis=1), effects[:, 1:].ravel("F")
        likelihood = weight @ np.log(np.einsum("ij,ij->i", fitted, labels) + 1e-300)
        return free @ prior @ free / 2 - likelihood, fitted

    loss, fitted = evaluate(effects)
    for _ in range(_NEWTON_STEPS if classes > 1 else 0):
        gradient = (terms.T @ ((fitted - labels)[:, 1:] * weight[:, None])).ravel("F")
        gradient += prior @ effects[:, 1:].ravel("F")
        direction = np.linalg.solve(_information(terms, fitted, weight) + prior, gradient)
        step = np.column_stack([effects[:, 0], direction.reshape(classes - 1, -1).T])
        while (trial := evaluate(effects - step))[0] > loss + 1e-6:
            step /= 2
        effects, (loss, fitted) = effects - step, trial
        if gradient @ direction < 1e-2:
            break
    return effects


def _information(terms: np.ndarray, fitted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    size, free = terms.shape[1], fitted.shape[1] - 1
    blocks = np.zeros((free, size, free, size))
    for a, b in zip(*np.triu_indices(free), strict=True):
        curvature = weight * fitted[:, a + 1] * ((a == b) - fitted[:, b + 1])
        blocks[a, :, b] = blocks[b, :, a] = terms.T @ (terms * curvature[:, None])
    return blocks.reshape(free * size, free * size)
