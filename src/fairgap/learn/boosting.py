"""LightGBM, fitted on every fold at once."""

from collections.abc import Callable
from typing import Any

import lightgbm as lgb
import numpy as np

from fairgap.learn.features import Features
from fairgap.learn.models import Trees, both_classes

LEARNING_RATE = 0.15
MAX_ROUNDS = 400
_ROUNDS_PER_LOOK = 5
# Boosting stops once that many rounds cut the held-out loss by less than this share.
_LEAST_GAIN = 5e-4
_PARALLEL_CELLS = 1_000_000


def settings(features: Features, seed: int) -> dict[str, Any]:
    return {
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
    categories = [at for at, width in enumerate(features.widths) if width]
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
    params = settings(features, seed)
    params |= {"objective": "binary"} if classes == 2 else _multiclass(classes)
    binned = dataset(features, labels, weight, params)
    held = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    kept = [np.flatnonzero(folds != fold) for fold in range(len(held))]
    boosters = [
        lgb.Booster(params, binned.subset(own.tolist())).add_valid(binned.subset(out.tolist()), "")
        for own, out in zip(kept, held, strict=True)
    ]

    def loss() -> float:
        total = 0.0
        for booster, rows in zip(boosters, held, strict=True):
            right = _current(booster.eval_valid)[np.arange(len(rows)), labels[rows]]
            total -= weight[rows] @ np.log(np.maximum(right, 1e-15))
        return total

    _grow(boosters, loss)
    fitted = [np.empty((len(features), classes)) for _ in boosters]
    for booster, own, out, probabilities in zip(boosters, kept, held, fitted, strict=True):
        probabilities[own] = _current(booster.eval_train)
        probabilities[out] = _current(booster.eval_valid)
    return [Trees(detached(booster)) for booster in boosters], fitted


def detached(booster: lgb.Booster) -> lgb.Booster:
    """The trees as a saved model would hold them, without the training rows."""
    return lgb.Booster(model_str=booster.model_to_string())


def _multiclass(classes: int) -> dict[str, Any]:
    return {"objective": "multiclass", "num_class": classes}


def _grow(boosters: list[lgb.Booster], loss: Callable[[], float]) -> None:
    best = np.inf
    for _ in range(MAX_ROUNDS // _ROUNDS_PER_LOOK):
        for booster in boosters:
            for _ in range(_ROUNDS_PER_LOOK):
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
