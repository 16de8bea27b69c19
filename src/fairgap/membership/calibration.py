"""From scores to probabilities, by a small multinomial regression in which the outcomes are free.

A regularised learner shrinks the effect of the decision, and with it the gap. Here every cell of
decision × truth has its own intercept, so the probabilities add up to the counts in each cell.
"""

from dataclasses import dataclass

import numpy as np

# Beyond this many rows, the slow steps of fitting look at only some of them.
LARGE_SAMPLE = 50_000
_CURVATURE_ROWS = 3_000
# Penalties, as precisions of a normal prior on the log odds.
_CELL, _SLOPE, _CELL_SLOPE = 0.02, 0.2, 2.0
# A score that hardly varies is not stretched to look like one that does.
_LEAST_SPREAD = 0.02
_MOST_PARAMETERS = 100
_ROWS_PER_SLOPE = 15
_FEWEST_EVENTS = 20
_NEWTON_STEPS = 40


@dataclass(frozen=True)
class GroupCalibration:
    cells: int
    centre: np.ndarray
    scale: np.ndarray
    by_cell: bool
    effects: np.ndarray  # terms × classes, of which the first has all zeros

    def predict(self, scores: np.ndarray, cell: np.ndarray) -> np.ndarray:
        standard = (scores - self.centre) / self.scale
        return _probabilities(_design(standard, cell, self.cells, self.by_cell), self.effects).T


def calibrate(
    scores: np.ndarray, cell: np.ndarray, cells: int, classes: np.ndarray, weight: np.ndarray
) -> GroupCalibration:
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
    terms = _design((scores - centre) / scale, cell, cells, by_cell)
    sizes = [1, cells, slopes, cells * slopes * by_cell]
    penalty = np.repeat([1e-3, _CELL, _SLOPE, _CELL_SLOPE], sizes)
    effects = _multinomial(terms, classes, weight, penalty, _thinning(cell))
    return GroupCalibration(cells, centre, scale, by_cell, effects)


def _design(scores: np.ndarray, cell: np.ndarray, cells: int, by_cell: bool) -> np.ndarray:
    """The design as terms × rows, since NumPy is far quicker along a long last axis."""
    flags = cell == np.arange(cells)[:, None]
    slopes = [scores.T * flag for flag in flags] if by_cell else []
    return np.vstack([np.ones(len(cell)), flags, scores.T, *slopes])


def _probabilities(terms: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The softmax probabilities, as classes × rows."""
    odds = effects.T @ terms
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    return np.divide(odds, odds.sum(axis=0), out=odds)


def _thinning(cell: np.ndarray) -> np.ndarray:
    """How many rows each one stands for in the curvature, which only has to point the way."""
    if len(cell) <= LARGE_SAMPLE:
        return np.ones(len(cell))
    step = -(-np.bincount(cell) // _CURVATURE_ROWS)[cell]
    return step * (np.arange(len(cell)) % step == 0)


def _multinomial(
    terms: np.ndarray,
    classes: np.ndarray,
    weight: np.ndarray,
    penalty: np.ndarray,
    thinning: np.ndarray,
) -> np.ndarray:
    """Penalised multinomial regression. scikit-learn's takes one penalty for all the terms."""
    count, rows, few = int(classes.max()) + 1, np.arange(len(classes)), np.flatnonzero(thinning)
    labels = classes == np.arange(count)[:, None]
    effects = np.zeros((len(terms), count))
    shares = np.bincount(classes, weight) + 0.5
    effects[0] = np.log(shares / shares[0])
    # The prior is on departures from the classes' mean, so no class is special.
    prior = np.kron(2 * (np.eye(count - 1) - 1 / count), np.diag(penalty))

    def evaluate(effects: np.ndarray) -> tuple[float, np.ndarray]:
        fitted, free = _probabilities(terms, effects), effects[:, 1:].ravel("F")
        likelihood = weight @ np.log(fitted[classes, rows] + 1e-300)
        return free @ prior @ free / 2 - likelihood, fitted

    loss, fitted = evaluate(effects)
    for _ in range(_NEWTON_STEPS if count > 1 else 0):
        gradient = (((fitted[1:] - labels[1:]) * weight) @ terms.T).ravel()
        gradient += prior @ effects[:, 1:].ravel("F")
        information = _information(terms[:, few], fitted[1:, few], (weight * thinning)[few])
        direction = np.linalg.solve(information + prior, gradient)
        step = np.column_stack([effects[:, 0], direction.reshape(count - 1, -1).T])
        while (trial := evaluate(effects - step))[0] > loss + 1e-6:
            step /= 2
        effects, (loss, fitted) = effects - step, trial
        if gradient @ direction < 1e-2:
            break
    return effects


def _information(terms: np.ndarray, fitted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    size, free = len(terms), len(fitted)
    blocks = np.zeros((free, size, free, size))
    for a, b in zip(*np.triu_indices(free), strict=True):
        curvature = weight * fitted[a] * ((a == b) - fitted[b])
        blocks[a, :, b] = blocks[b, :, a] = (terms * curvature) @ terms.T
    return blocks.reshape(free * size, free * size)
