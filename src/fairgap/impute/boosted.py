"""Gradient-boosted trees for each column, cross-fitted so that draws keep their spread.

A model's predictions for its own training rows are too good: donors matched on them would give
draws that are too alike. So the observed rows are halved, and each half's model is matched or
calibrated on the other half.
"""

from typing import Any

import lightgbm
import numpy as np

from fairgap.impute.design import Design
from fairgap.impute.donors import Choice, Matcher
from fairgap.impute.linear import ROUGH_ROWS, Model, Task, fit_linear
from fairgap.impute.softmax import Softmax

# Each level of a label needs trees of its own. Past this many, and with fewer rows than trees
# can learn from, the linear model serves.
MOST_CLASSES = 32
FEWEST_ROWS = 50
_MOST_ROWS = 200_000
_SETTINGS = {
    "num_leaves": 16,
    "lambda_l2": 5.0,
    "max_cat_to_onehot": 8,
    "min_data_per_group": 20,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class Forest:
    """The two halves' trees, and the cells that each of them has not seen."""

    def __init__(self, task: Task, rng: np.random.Generator, **objective: Any) -> None:
        self.target = target = task.target
        cells = rng.permutation(target.sample(ROUGH_ROWS if task.rough else _MOST_ROWS, rng))
        self.halves = np.array_split(cells, 2)
        features = [self._features(task.table.take(target.rows[half])) for half in self.halves]
        settings = _SETTINGS | objective
        settings["learning_rate"] = 0.3 if task.rough else 0.15
        settings["min_data_in_leaf"] = min(20, len(cells) // 16)
        labels = list(range(task.table.numbers.shape[1], features[0].shape[1]))
        self.boosters, self.held_out = [], []
        for out in (0, 1):
            seen = lightgbm.Dataset(
                features[1 - out], target.encoded[self.halves[1 - out]], categorical_feature=labels
            )
            unseen = seen.create_valid(features[out], target.encoded[self.halves[out]])
            stop = lightgbm.early_stopping(5, verbose=False)
            booster = lightgbm.train(settings, seen, 200, [unseen], callbacks=[stop])
            self.boosters.append(booster)
            self.held_out.append(np.asarray(booster.predict(features[out], raw_score=True)))

    def predict(self, half: int, rows: Design) -> np.ndarray:
        return np.asarray(self.boosters[half].predict(self._features(rows), raw_score=True))

    def draw(self, rows: Design, rng: np.random.Generator) -> np.ndarray:
        cells, side = np.empty(len(rows), int), rng.integers(2, size=len(rows))
        for half in (0, 1):
            if len(own := np.flatnonzero(side == half)):
                cells[own] = self._draw(half, self.predict(half, rows.take(own)), rng)
        return cells

    def _draw(self, half: int, predicted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _features(self, rows: Design) -> np.ndarray:
        features, field = np.hstack([rows.numbers, rows.labels], dtype="f4"), self.target.field
        features[:, field.position + field.is_label * rows.numbers.shape[1]] = 0
        return features


class BoostedNumber(Forest):
    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng, objective="regression")
        self.matchers = []
        for cells, predicted in zip(self.halves, self.held_out, strict=True):
            # Trees have no posterior to draw from; resampling the donors stands in for it.
            again = rng.integers(len(cells), size=len(cells))
            self.matchers.append(Matcher(predicted[again], cells[again], None))

    def best(self, rows: Design) -> Choice:
        return self.target.nearest((self.predict(0, rows) + self.predict(1, rows)) / 2)

    def _draw(self, half: int, predicted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.matchers[half].match(predicted, rng)


class BoostedLabel(Forest):
    def __init__(self, task: Task, rng: np.random.Generator, classes: int) -> None:
        super().__init__(task, rng, objective="multiclass", num_class=classes)
        scores = _scores(np.concatenate(self.held_out)).astype("f4")
        truth = task.target.encoded[np.concatenate(self.halves)]
        start = Softmax(np.zeros(classes), np.ones(1))
        self.link = start.calibrated(scores, truth, rng if task.proper else None)

    def best(self, rows: Design) -> Choice:
        both = [self.link.probabilities(_scores(self.predict(half, rows))) for half in (0, 1)]
        return self.target.likeliest((both[0] + both[1]) / 2)

    def _draw(self, half: int, predicted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.target.drawn(self.link.probabilities(_scores(predicted)), rng)


def _scores(raw: np.ndarray) -> np.ndarray:
    """A level that one half never saw starts infinitely unlikely there, and is raised."""
    return np.maximum(raw - raw.max(axis=1, keepdims=True), -12)[None]


def fit_boosted(task: Task, rng: np.random.Generator) -> Model:
    target = task.target
    if len(target.rows) < FEWEST_ROWS:
        return fit_linear(task, rng)
    if not target.field.is_label:
        return BoostedNumber(task, rng)
    classes = int(target.encoded.max()) + 1
    return (
        BoostedLabel(task, rng, classes) if 1 < classes <= MOST_CLASSES else fit_linear(task, rng)
    )
