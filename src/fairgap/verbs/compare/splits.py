"""Stratified shuffle splits that keep each cluster on one side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairgap.core.errors import InputError
from fairgap.core.findings import count
from fairgap.verbs.compare.rows import StudyRows

FEWEST_TRAINING_ROWS = 20
_FEWEST_CLUSTERS = 5


@dataclass(frozen=True)
class Splitter:
    """Split number `n` depends only on the seed, the outcomes and the clusters."""

    seed: int
    test_share: float
    # The share of rows that no split tests on, so that tuning may use them once for all splits.
    reserve: float = 0.0

    @property
    def overlap(self) -> float:
        """Test rows for each other row that could have been one: Nadeau and Bengio's term."""
        return self.test_share / (1 - self.reserve - self.test_share)

    def reserved(self, data: StudyRows) -> np.ndarray:
        return positions(data, np.random.default_rng([self.seed, 0])) < self.reserve

    def tested(self, data: StudyRows, split: int) -> np.ndarray:
        free = ~self.reserved(data)
        place = positions(data.filter(free), np.random.default_rng([self.seed, 1, split]))
        tested = np.zeros(len(free), bool)
        tested[free] = place < self.test_share / (1 - self.reserve)
        return tested


def share_for_testing(features: int) -> float:
    """Guyon's rule, as Fricke (2020) applies it."""
    return float(np.clip(features**-0.5, 0.1, 0.4))


def positions(data: StudyRows, random: np.random.Generator) -> np.ndarray:
    """Each row's place in (0, 1) when the clusters of each outcome are shuffled and lined up."""
    cluster = np.unique(data.cluster, return_inverse=True)[1]
    sizes = np.bincount(cluster)
    mostly_favorable = 2 * np.bincount(cluster, data.truth) > sizes
    place = np.empty(len(sizes))
    for outcome in (False, True):
        order = random.permutation(np.flatnonzero(mostly_favorable == outcome))
        place[order] = (np.arange(len(order)) + 0.5) / max(len(order), 1)
    return place[cluster]


def inner_folds(data: StudyRows, folds: int, seed: int) -> Iterator[np.ndarray]:
    """The held-out rows of each fold of the training rows."""
    fold = (positions(data, np.random.default_rng([seed, 2])) * folds).astype(int)
    return (fold == number for number in range(folds))


def can_train(truth: np.ndarray) -> bool:
    return len(truth) >= FEWEST_TRAINING_ROWS and 2 <= truth.sum() <= len(truth) - 2


def check_splittable(data: StudyRows, splitter: Splitter, splits: int) -> None:
    clusters = len(np.unique(data.cluster))
    if clusters < min(_FEWEST_CLUSTERS, len(data.truth)):
        raise InputError(
            f"--cluster has only {count(clusters, 'value')}, too few to split. Name a column "
            "that identifies people."
        )
    for split in range(splits):
        tested = splitter.tested(data, split)
        if not can_train(data.truth[~tested]) or len(np.unique(data.truth[tested])) < 2:
            raise InputError(
                f"The table is too small to split: {count(len(data.truth), 'row')}, of which "
                f"{int(data.truth.sum()):,} favourable. Every split needs {FEWEST_TRAINING_ROWS} "
                "training rows, and both outcomes on both sides."
            )
