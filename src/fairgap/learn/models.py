"""Fitted models that are data alone, and can therefore be saved."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import expit, softmax

from fairgap.learn.features import Expansion, Features
from fairgap.learn.leaf_tables import LeafTables

if TYPE_CHECKING:
    from lightgbm import Booster


class Model(Protocol):
    def probabilities(self, features: Features) -> np.ndarray:
        """Each class's probability, as rows × classes."""


@dataclass(frozen=True)
class Trees:
    booster: "Booster"
    offset: float = 0.0

    def probabilities(self, features: Features) -> np.ndarray:
        raw = np.asarray(self.booster.predict(features.matrix, raw_score=True))
        return _chances(raw.reshape(len(features), -1) + self.offset)


@dataclass(frozen=True)
class Layers:
    """A network with rectified hidden layers. With none, it is a linear model."""

    expansion: Expansion
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    def probabilities(self, features: Features) -> np.ndarray:
        values = self.expansion.expand(features) @ self.weights[0] + self.biases[0]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            values = sparse.csr_array(np.maximum(values, 0)) @ weights + bias
        return _chances(values)


@dataclass(frozen=True)
class Average:
    models: tuple[Model, ...]

    def probabilities(self, features: Features) -> np.ndarray:
        if self._tables is None:
            by_model = [model.probabilities(features) for model in self.models]
        else:
            by_model = list(_chances(self._tables.log_odds(features.matrix)))
        return sum(by_model[1:], by_model[0]) / len(by_model)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Pickle the models without their tables, which are large and quick to rebuild."""
        return Average, (self.models,)

    @cached_property
    def _tables(self) -> LeafTables | None:
        plain = [m.booster for m in self.models if isinstance(m, Trees) and not m.offset]
        return LeafTables.of(plain) if len(plain) == len(self.models) else None


@dataclass(frozen=True)
class Blinded:
    """A model that does not see some of the features."""

    model: Model
    hidden: tuple[int, ...]

    def probabilities(self, features: Features) -> np.ndarray:
        return self.model.probabilities(features.without(self.hidden))


@dataclass(frozen=True)
class ScoreCalibration:
    """The last feature, a score, as a probability: straight lines that keep people in order."""

    scores: np.ndarray
    chances: np.ndarray
    blank: float

    @classmethod
    def of(cls, scores: np.ndarray, truth: np.ndarray, weight: np.ndarray) -> "ScoreCalibration":
        """Isotonic regression on bins, with each flat stretch shrunk to its centre."""
        blank = np.isnan(scores)
        of_blanks = np.average(truth, weights=np.where(blank, weight, 0) if blank.any() else weight)
        scores, truth, weight = scores[~blank], truth[~blank], weight[~blank]
        edges = np.quantile(scores, np.linspace(0, 1, np.clip(len(scores) // 100, 4, 40) + 1))
        # A score that many rows share has a bin to itself.
        places = edges[1:-1].searchsorted(scores) + edges[1:-1].searchsorted(scores, "right")
        bins = np.unique(places, return_inverse=True)[1]
        sizes = np.bincount(bins, weight)
        means, rates = (np.bincount(bins, weight * values) / sizes for values in (scores, truth))
        rising = bool(np.cov(bins, truth, aweights=weight, ddof=0)[0, 1] >= 0)
        fitted = isotonic_regression(rates, weights=sizes, increasing=rising)
        starts = fitted.blocks[:-1]
        centres, chances = np.add.reduceat(means * sizes, starts) / fitted.weights, fitted.x[starts]
        # Beyond the outer centres the lines go on rising, halfway to certainty.
        ends = (chances[[0, -1]] + ([0, 1] if rising else [1, 0])) / 2
        knots = np.array([scores.min(), *centres, scores.max()])
        kept = np.ones(len(knots), bool)
        kept[[0, -1]] = np.diff(knots)[[0, -1]] > 1e-9 * np.ptp(knots)
        return cls(knots[kept], np.array([ends[0], *chances, ends[1]])[kept], float(of_blanks))

    def probabilities(self, features: Features) -> np.ndarray:
        scores = features.matrix[:, -1]
        chance = np.interp(scores, self.scores, self.chances)
        return both_classes(np.where(np.isnan(scores), self.blank, chance))


def both_classes(probability: np.ndarray) -> np.ndarray:
    return np.concatenate([1 - probability[..., None], probability[..., None]], axis=-1)


def _chances(log_odds: np.ndarray) -> np.ndarray:
    """Probabilities from log odds: one column for two classes, or else one for each class."""
    if log_odds.shape[-1] == 1:
        return both_classes(expit(log_odds[..., 0]))
    return softmax(log_odds, axis=-1)
