"""LightGBM, fitted on every fold at once, or under a fairness penalty."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import lightgbm as lgb
import numpy as np
from scipy.special import expit, logit

from fairgap.core.progress import track
from fairgap.learn.features import Features
from fairgap.learn.models import Trees, both_classes
from fairgap.learn.penalties import Hinge, Prejudice

LEARNING_RATE = 0.15
MAX_ROUNDS = 400
_ROUNDS_PER_CHECK = 5
# Boosting stops once that many rounds cut the held-out loss by less than this share.
_LEAST_GAIN = 5e-4
_PARALLEL_CELLS = 1_000_000
# From the scores and the loss's curvature: the penalty's gradient, and the curvature to add.
_PenaltyTerms = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray | float]]


def booster_params(features: Features, seed: int) -> dict[str, Any]:
    signs = [features.directions.get(column, 0) for column in range(len(features.widths))]
    return ({"monotone_constraints": signs} if any(signs) else {}) | {
        "learning_rate": LEARNING_RATE,
        "num_leaves": int(np.clip(np.sqrt(len(features)) / 11, 4, 63)),
        "min_data_in_leaf": 10,
        "feature_fraction": float(np.clip(6 / len(features.widths), 0.5, 1)),
        # One level against the rest: splits on sets of levels overfit the rare ones.
        "max_cat_to_onehot": 256,
        "max_bin": int(np.clip(len(features) // 30, 63, 1023)),
        "lambda_l2": 1.0,
        "max_delta_step": 4.0,
        "feature_pre_filter": False,
        "metric": "none",
        "seed": seed,
        # These two make the trees the same for any number of threads.
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 0 if features.matrix.size > _PARALLEL_CELLS else 1,
        "verbosity": -1,
    }


def dataset(
    features: Features, labels: np.ndarray, weight: np.ndarray, params: dict[str, Any]
) -> lgb.Dataset:
    categories = [column for column, width in enumerate(features.widths) if width]
    return lgb.Dataset(
        features.matrix, labels, weight=weight, categorical_feature=categories, params=params
    ).construct()


def boost_folds(
    features: Features,
    labels: np.ndarray,
    classes: int,
    weight: np.ndarray,
    folds: np.ndarray,
    seed: int,
) -> tuple[list[Trees], list[np.ndarray]]:
    """A model without each fold, and each model's probabilities for all rows.

    All grow in step and stop together, so that no fold's rows choose their own model.
    """
    params = booster_params(features, seed)
    params |= (
        {"objective": "binary"}
        if classes == 2
        else {"objective": "multiclass", "num_class": classes}
    )
    binned = dataset(features, labels, weight, params)
    held = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    boosters = [
        lgb.Booster(params, binned.subset(np.flatnonzero(folds != fold).tolist())).add_valid(
            binned.subset(rows.tolist()), ""
        )
        for fold, rows in enumerate(held)
    ]

    def loss() -> float:
        total = 0.0
        for booster, rows in zip(boosters, held, strict=True):
            right = _current(booster.eval_valid)[np.arange(len(rows)), labels[rows]]
            total -= weight[rows] @ np.log(np.maximum(right, 1e-15))
        return total

    _grow(boosters, loss)
    fitted = [np.empty((len(features), classes)) for _ in boosters]
    for fold, (booster, probabilities) in enumerate(zip(boosters, fitted, strict=True)):
        probabilities[folds != fold] = _current(booster.eval_train)
        probabilities[folds == fold] = _current(booster.eval_valid)
    return [Trees(detached(booster)) for booster in boosters], fitted


def detached(booster: lgb.Booster) -> lgb.Booster:
    """The trees as a saved model would hold them, without the training rows."""
    return lgb.Booster(model_str=booster.model_to_string())


def _grow(boosters: list[lgb.Booster], loss: Callable[[], float]) -> None:
    best = np.inf
    for _ in track(range(MAX_ROUNDS // _ROUNDS_PER_CHECK), "Growing trees"):
        for booster in boosters:
            for _ in range(_ROUNDS_PER_CHECK):
                booster.update()
        latest = loss()
        if latest >= best * (1 - _LEAST_GAIN):
            return
        best = latest


def _current(evaluate: Callable[..., Any]) -> np.ndarray:
    """The probabilities that LightGBM keeps up to date as it trains, which cost nothing more."""
    seen = []

    def keep(probabilities: np.ndarray, _: lgb.Dataset) -> tuple[str, float, bool]:
        seen.append(probabilities.copy())
        return "", 0.0, False

    evaluate(keep)
    return both_classes(seen[0]) if seen[0].ndim == 1 else seen[0]


class TreeFitter:
    """Fits one table under a series of penalties, with the same bins and number of rounds."""

    def __init__(
        self, features: Features, labels: np.ndarray, weight: np.ndarray, seed: int
    ) -> None:
        self._labels, self._weight = labels, weight
        self._params = booster_params(features, seed) | {"objective": "none"}
        self._binned = dataset(features, labels, weight, self._params)
        self._offset = float(logit(np.clip(np.average(labels, weights=weight), 1e-6, 1 - 1e-6)))
        self._rounds = int(np.clip(np.sqrt(len(labels)) / 2, 20, 150))

    @cached_property
    def plain(self) -> Trees:
        return self._boost(lambda scores, _: (np.zeros(len(scores)), 0.0))

    def penalised(self, penalty: Hinge | Prejudice) -> Trees:
        if isinstance(penalty, Hinge):
            return self._boost(_hinge_terms(penalty))
        return self._boost(_prejudice_terms(penalty, self._weight / self._weight.sum()))

    def _boost(self, terms: _PenaltyTerms) -> Trees:
        total = self._weight.sum()

        def objective(raw: np.ndarray, _: lgb.Dataset) -> tuple[np.ndarray, np.ndarray]:
            scores = raw + self._offset
            chance = expit(scores)
            curvature = self._weight * np.maximum(chance * (1 - chance), 0.01)
            penalty_gradient, penalty_curvature = terms(scores, curvature / total)
            gradient = self._weight * (chance - self._labels)
            return gradient + total * penalty_gradient, curvature + total * penalty_curvature

        booster = lgb.Booster(self._params, self._binned)
        if any(map(self._binned.feature_num_bin, range(self._binned.num_feature()))):
            for _ in range(self._rounds):
                booster.update(fobj=objective)
        return Trees(detached(booster), self._offset)


def _hinge_terms(penalty: Hinge) -> _PenaltyTerms:
    """The hinge penalty's terms. The slope of λ·|gap| flips at 0, which trees would overshoot.

    So each gap's slope is steered within ±λ, as in the augmented Lagrangian method.
    """
    weights = penalty.means.weights
    multipliers = np.zeros((len(weights), len(weights)))

    def terms(scores: np.ndarray, curvature: np.ndarray) -> tuple[np.ndarray, float]:
        gaps, slopes = penalty.gaps(scores)
        # The most that one round could move a group's mean for each unit of its multiplier.
        reach = LEARNING_RATE * (weights**2 @ slopes**2) * len(slopes) / curvature.sum()
        step = gaps / np.maximum((reach[:, None] + reach) * (len(weights) - 1), 1e-9)
        multipliers[:] = np.clip(multipliers + 0.3 * step, -penalty.strength, penalty.strength)
        gap_gradients = np.clip(multipliers + step, -penalty.strength, penalty.strength)
        return penalty.gradient(gap_gradients, slopes), 0.0

    return terms


def _prejudice_terms(penalty: Prejudice, share: np.ndarray) -> _PenaltyTerms:
    def terms(scores: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(scores)
        rate = share @ chance
        # Just enough of the penalty's curvature that a round cannot overshoot.
        curvature = penalty.strength * share * (chance * (1 - chance)) ** 2 / (rate * (1 - rate))
        return penalty(scores)[1], LEARNING_RATE * curvature

    return terms
