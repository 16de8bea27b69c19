"""Boosting under a fairness penalty."""

from collections.abc import Callable
from functools import cached_property

import lightgbm as lgb
import numpy as np
from scipy.special import expit, logit

from fairgap.learn import boosting
from fairgap.learn.features import Features
from fairgap.learn.models import Trees
from fairgap.learn.penalties import Hinge, Prejudice

# Scores and the loss's curvature to the penalty's gradient, and curvature to add.
_Force = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray | float]]


class TreeFitter:
    """Fits one table under a series of penalties, with the same bins and number of rounds."""

    def __init__(
        self, features: Features, labels: np.ndarray, weight: np.ndarray, seed: int
    ) -> None:
        self._labels, self._weight = labels, weight
        self._params = boosting.settings(features, seed) | {"objective": "none"}
        self._binned = boosting.dataset(features, labels, weight, self._params)
        self._offset = float(logit(np.clip(np.average(labels, weights=weight), 1e-6, 1 - 1e-6)))
        self._rounds = int(np.clip(np.sqrt(len(labels)) / 2, 20, 150))

    @cached_property
    def plain(self) -> Trees:
        return self._boost(lambda scores, _: (np.zeros(len(scores)), 0.0))

    def penalised(self, penalty: Hinge | Prejudice) -> Trees:
        if isinstance(penalty, Hinge):
            return self._boost(_hinge_force(penalty))
        return self._boost(_prejudice_force(penalty, self._weight / self._weight.sum()))

    def _boost(self, force: _Force) -> Trees:
        total = self._weight.sum()

        def objective(raw: np.ndarray, _: lgb.Dataset) -> tuple[np.ndarray, np.ndarray]:
            scores = raw + self._offset
            chance = expit(scores)
            curvature = self._weight * np.maximum(chance * (1 - chance), 0.01)
            push, stiffness = force(scores, curvature / total)
            return self._weight * (
                chance - self._labels
            ) + total * push, curvature + total * stiffness

        booster = lgb.Booster(self._params, self._binned)
        if any(self._binned.feature_num_bin(at) for at in range(self._binned.num_feature())):
            for _ in range(self._rounds):
                booster.update(fobj=objective)
        return Trees(boosting.detached(booster), self._offset)


def _hinge_force(penalty: Hinge) -> _Force:
    """The slope of λ·|gap| flips at 0, and trees would overshoot it round after round.

    So each gap's slope is steered within ±λ, as in the augmented Lagrangian method.
    """
    weights = penalty.means.weights
    held = np.zeros((len(weights), len(weights)))

    def force(scores: np.ndarray, curvature: np.ndarray) -> tuple[np.ndarray, float]:
        gaps, slopes = penalty.gaps(scores)
        # The most that one round could move a group's mean for each unit of force.
        reach = boosting.LEARNING_RATE * (weights**2 @ slopes**2) * len(slopes) / curvature.sum()
        step = gaps / np.maximum((reach[:, None] + reach) * (len(weights) - 1), 1e-9)
        held[:] = np.clip(held + 0.3 * step, -penalty.strength, penalty.strength)
        return penalty.push(np.clip(held + step, -penalty.strength, penalty.strength), slopes), 0.0

    return force


def _prejudice_force(penalty: Prejudice, share: np.ndarray) -> _Force:
    def force(scores: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(scores)
        rate = share @ chance
        # Just enough of the penalty's curvature that a round cannot overshoot.
        stiffness = penalty.strength * share * (chance * (1 - chance)) ** 2 / (rate * (1 - rate))
        return penalty(scores)[1], boosting.LEARNING_RATE * stiffness

    return force
