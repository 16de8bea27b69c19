"""Gradient-boosted trees for each column, cross-fitted so that draws keep their spread.

The trees start from the linear model, and are kept only if they beat it. Alone, they fit a plain
slope so roughly that the draws weaken it, and pooled intervals miss the truth.

A model's predictions for its own training rows are too good: donors matched on them would give
draws that are too alike. So the observed rows are halved, and each half's model is judged, matched
and calibrated on the other half.
"""

from abc import ABC, abstractmethod
from typing import Any

import lightgbm
import numpy as np
from scipy.special import log_softmax

from fairgap.impute.donors import Matcher, Pick
from fairgap.impute.encoded import EncodedTable
from fairgap.impute.linear import (
    ROUGH_ROWS,
    ColumnModel,
    Discriminant,
    LabelModel,
    Problem,
    Regression,
    Softmax,
    fit_linear,
)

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


class BoostedModel(ABC):
    """The two halves' trees, and their scores for the cells that they have not seen."""

    def __init__(self, problem: Problem, rng: np.random.Generator, **objective: Any) -> None:
        self.target = target = problem.target
        self.cells = rng.permutation(
            target.sample(ROUGH_ROWS if problem.rough else _MOST_ROWS, rng)
        )
        halves = np.array_split(self.cells, 2)
        parts = [problem.table.take(target.rows[half]) for half in halves]
        features, starts = list(map(self._features, parts)), list(map(self._linear, parts))
        truth = [target.encoded[half] for half in halves]
        settings = _SETTINGS | objective
        settings["learning_rate"] = 0.3 if problem.rough else 0.15
        settings["min_data_in_leaf"] = min(20, len(self.cells) // 16)
        labels = list(range(problem.table.numbers.shape[1], features[0].shape[1]))
        self.boosters = []
        for inside, out in ((1, 0), (0, 1)):
            seen = lightgbm.Dataset(
                features[inside],
                truth[inside],
                init_score=starts[inside],
                categorical_feature=labels,
            )
            unseen = seen.create_valid(features[out], truth[out], init_score=starts[out])
            stop = lightgbm.early_stopping(5, verbose=False)
            self.boosters.append(lightgbm.train(settings, seen, 200, [unseen], callbacks=[stop]))
        self.held_out = np.concatenate([self._scores(out, parts[out]) for out in (0, 1)], axis=1)

    def beats_linear(self) -> bool:
        """Whether the trees lower the loss on unseen rows by two standard errors."""
        truth = self.target.encoded[self.cells]
        gain = self._loss(self.held_out[0], truth) - self._loss(self.held_out.sum(axis=0), truth)
        return bool(gain.mean() * np.sqrt(len(gain)) > 2 * gain.std())

    def _scores(self, half: int, rows: EncodedTable) -> np.ndarray:
        """The linear model's scores, stacked on what one half's trees add to them."""
        added = self.boosters[half].predict(self._features(rows), raw_score=True)
        return np.stack([self._linear(rows), np.asarray(added)])

    def _random_half_scores(self, rows: EncodedTable, rng: np.random.Generator) -> np.ndarray:
        """Each row's scores from one half at random, which are as noisy as the held-out ones."""
        scores = np.empty((2, len(rows), *self.held_out.shape[2:]))
        side = rng.integers(2, size=len(rows))
        for half in (0, 1):
            if len(chosen := np.flatnonzero(side == half)):
                scores[:, chosen] = self._scores(half, rows.take(chosen))
        return scores

    def _mean_scores(self, rows: EncodedTable) -> np.ndarray:
        return (self._scores(0, rows) + self._scores(1, rows)) / 2

    def _features(self, rows: EncodedTable) -> np.ndarray:
        features, field = np.hstack([rows.numbers, rows.labels], dtype="f4"), self.target.field
        features[:, field.position + field.is_label * rows.numbers.shape[1]] = 0
        return features

    @abstractmethod
    def _linear(self, rows: EncodedTable) -> np.ndarray: ...

    @abstractmethod
    def _loss(self, score: np.ndarray, truth: np.ndarray) -> np.ndarray: ...


class BoostedNumber(BoostedModel):
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.linear = Regression(problem, rng)
        super().__init__(problem, rng, objective="regression")
        # Trees have no posterior to draw from; resampling the donors stands in for it.
        again = rng.integers(len(self.cells), size=len(self.cells))
        self.matcher = Matcher(self.held_out.sum(axis=0)[again], self.cells[again], None)

    def draw(self, rows: EncodedTable, rng: np.random.Generator) -> np.ndarray:
        return self.matcher.match(self._random_half_scores(rows, rng).sum(axis=0), rng)

    def best(self, rows: EncodedTable) -> Pick:
        return self.target.nearest(self._mean_scores(rows).sum(axis=0))

    def _linear(self, rows: EncodedTable) -> np.ndarray:
        return rows.times(self.linear.drawn)

    def _loss(self, score: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return (score - truth) ** 2


class BoostedLabel(BoostedModel, LabelModel):
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.linear = Discriminant(problem, rng)
        super().__init__(problem, rng, objective="multiclass", num_class=self.linear.size)
        scores, truth = self.held_out.astype("f4"), self.target.encoded[self.cells]
        start = Softmax(np.zeros(self.linear.size), np.ones(2))
        self.link = start.calibrated(scores, truth, rng if problem.proper else None)

    def chances(self, rows: EncodedTable, rng: np.random.Generator | None) -> np.ndarray:
        scores = self._random_half_scores(rows, rng) if rng else self._mean_scores(rows)
        return self.link.probabilities(scores)

    def _linear(self, rows: EncodedTable) -> np.ndarray:
        return np.log(self.linear.chances(rows, None))

    def _loss(self, score: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return -log_softmax(score, axis=1)[np.arange(len(truth)), truth]


def fit_boosted(problem: Problem, rng: np.random.Generator) -> ColumnModel:
    target, is_label = problem.target, problem.target.field.is_label
    if len(target.rows) < FEWEST_ROWS or (is_label and not 0 < target.encoded.max() < MOST_CLASSES):
        return fit_linear(problem, rng)
    model = BoostedLabel(problem, rng) if is_label else BoostedNumber(problem, rng)
    return model if model.beats_linear() else model.linear
