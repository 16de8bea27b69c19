"""Random search, scored by MCC over folds of the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from fairgap.verbs.compare.models import Choice, decide, fit_model
from fairgap.verbs.compare.rows import Splitter, StudyRows, can_train, inner_folds
from fairgap.verbs.compare.scores import mcc_of
from fairgap.verbs.compare.treatments import Encoder

FOLDS = 3
Parameters = dict[str, Any]

_TREE: dict[str, list[Any]] = {
    "min_samples_split": list(range(2, 11)),
    "min_samples_leaf": list(range(2, 11)),
    "max_depth": [10, 25, 50, 100, None],
    "criterion": ["gini", "entropy"],
    "class_weight": [None, "balanced"],
}
SPACES: dict[str, dict[str, list[Any]]] = {
    "tree": _TREE,
    "forest": _TREE
    | {"n_estimators": [10, 50, 100], "max_features": ["log2", "sqrt", 0.5], "max_samples": [None]},
    "logistic": {
        "logisticregression__C": [0.001, 0.01, 0.1, 1.0, 10.0],
        "logisticregression__class_weight": [None, "balanced"],
    },
    "boosting": {
        "num_leaves": [4, 8, 16, 31, 63],
        "min_child_samples": [5, 10, 20, 50, 100],
        "n_estimators": [50, 100],
        "learning_rate": [0.05, 0.1, 0.2],
        "class_weight": [None, "balanced"],
    },
}


def candidates(model: Choice, draws: int, seed: int) -> list[Parameters]:
    """None for the fair classifier or a user's own model, which bring their own settings."""
    space = SPACES.get(model.name)
    if space is None or not draws:
        return []
    return list(ParameterSampler(space, min(draws, len(ParameterGrid(space))), random_state=seed))


def score_candidates(
    model: Choice, tried: Sequence[Parameters], matrix: np.ndarray, rows: StudyRows, seed: int
) -> list[float]:
    """Each candidate's mean MCC, or NaN for all if the rows are too few to fold."""
    scores = []
    for held in inner_folds(rows, FOLDS, seed) if tried else ():
        kept, truth = rows.filter(~held), rows.truth[held]
        if not can_train(kept.truth) or len(np.unique(truth)) < 2:
            continue
        inside, outside = np.asfortranarray(matrix[~held]), matrix[held]
        fitted = (fit_model(model, inside, kept, seed, parameters) for parameters in tried)
        scores.append([mcc_of(decide(model, candidate, outside)[0], truth) for candidate in fitted])
    return np.mean(scores, axis=0).tolist() if scores else [np.nan] * len(tried)


def best(tried: Sequence[Parameters], scores: Sequence[float]) -> Parameters:
    return {} if np.isnan(scores).all() else tried[int(np.nanargmax(scores))]


@dataclass(frozen=True)
class ParameterSearch:
    """A task: score some candidates on the complete rows that every split trains on."""

    splitter: Splitter
    model: Choice
    encoding: str
    tried: tuple[Parameters, ...]

    is_builtin = True

    def run(self, data: StudyRows) -> list[float]:
        rows = data.filter(self.splitter.reserved(data) & data.complete)
        matrix = Encoder.fitted(rows.features, self.encoding).transform(rows.features)
        return score_candidates(self.model, self.tried, matrix, rows, self.splitter.seed)
