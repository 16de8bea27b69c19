"""One split's rows, treated and encoded: what every model of a task shares."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairgap.verbs.compare.models import Choice, decide, fit_model
from fairgap.verbs.compare.rows import StudyRows
from fairgap.verbs.compare.scores import Counts, count_decisions, mcc_of
from fairgap.verbs.compare.treatments import Encoder, TreatedFeatures

# Shuffle a small test set several times, until about this many rows have been scored.
_SHUFFLED_ROWS = 5_000


@dataclass(frozen=True)
class Fold:
    train: StudyRows
    test: StudyRows
    # The test rows that the model is asked about. The others count as refused.
    served: np.ndarray
    train_matrix: np.ndarray
    test_matrix: np.ndarray
    encoder: Encoder
    # The original column behind each column of the matrices.
    origins: np.ndarray

    @classmethod
    def of(
        cls,
        train: StudyRows,
        test: StudyRows,
        treated: TreatedFeatures,
        encoding: str,
        trained: str,
        serving: str,
        scored: str,
    ) -> "Fold":
        """`trained`, `serving` and `scored` name the subsets that the model meets in each way."""
        inside = train.in_subset(trained)
        served, counted = test.in_subset(serving), test.in_subset(scored)
        training = treated.train.filter(inside)
        encoder = Encoder.fitted(training, encoding)
        return cls(
            train.filter(inside),
            test.filter(counted),
            served[counted],
            encoder.transform(training),
            encoder.transform(treated.test.filter(served)),
            encoder,
            np.array([treated.origins[block.name] for block in encoder.owners], dtype=object),
        )

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.origins))

    @property
    def has_blanks(self) -> bool:
        return bool(np.isnan(self.train_matrix).any() or np.isnan(self.test_matrix).any())

    def only(self, columns: Collection[str]) -> "Fold":
        kept = np.array([origin in columns for origin in self.origins], dtype=bool)
        matrices = self.train_matrix[:, kept], self.test_matrix[:, kept]
        return replace(
            self, train_matrix=matrices[0], test_matrix=matrices[1], origins=self.origins[kept]
        )

    def fit(self, choice: Choice, seed: int, parameters: Mapping[str, Any]) -> Any:
        return fit_model(choice, self.train_matrix, self.train, seed, parameters)

    def count(self, choice: Choice, model: Any) -> Counts:
        decision, score = np.zeros(len(self.served), np.int8), np.full(len(self.served), np.nan)
        if self.served.any():
            decision[self.served], score[self.served] = decide(choice, model, self.test_matrix)
        return count_decisions(self.test, decision, score)

    def impurity(self, model: Any) -> dict[str, float]:
        """Each original column's share of the impurity that a model's trees remove."""
        gains = np.asarray(getattr(model, "feature_importances_", ()), float)
        if gains.shape != self.origins.shape or not gains.sum() > 0:
            return {}
        return {
            name: float(gains[self.origins == name].sum() / gains.sum()) for name in self.columns
        }

    def permutation(
        self, choice: Choice, model: Any, columns: Collection[str], random: np.random.Generator
    ) -> dict[str, float]:
        """The held-out MCC that is lost when all that stems from one column is shuffled."""
        truth, matrix = self.test.truth[self.served], self.test_matrix
        if not len(truth):
            return {}
        decision = decide(choice, model, matrix)[0]
        repeats = int(np.clip(_SHUFFLED_ROWS // len(truth), 1, 5))
        rows = np.tile(np.arange(len(truth)), repeats)
        donors = np.concatenate([random.permutation(len(truth)) for _ in range(repeats)])
        losses = {}
        for name in columns:
            stemming, after = self.origins == name, decision[rows]
            values = matrix[:, stemming]
            # A row that draws its own value again keeps its decision.
            if (changed := (values[rows] != values[donors]).any(axis=1)).any():
                shuffled = matrix[rows[changed]]
                shuffled[:, stemming] = values[donors[changed]]
                after[changed] = decide(choice, model, shuffled)[0]
            losses[name] = mcc_of(decision, truth) - mcc_of(after, truth[rows])
        return losses
