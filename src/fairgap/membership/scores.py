"""Cross-fitted scores: what the features say about a target, beyond what the outcomes say.

The folds follow from what the rows hold, and not from their order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from fairgap.core.threads import one_thread
from fairgap.membership.calibration import LARGE_SAMPLE
from fairgap.membership.encoding import EncodedFeature, FeatureLevels, TextLevels

FOLDS = 6

# Ridge penalties, in rows: on the effects common to all cells, and on each cell's departures.
_PENALTIES = ((5.0, 100.0), (40.0, 400.0), (300.0, 5000.0))
_RANGES = 4
_PRIOR_ROWS = 10
# χ² with 16 degrees of freedom passes this 4 times in 10,000, and 9 are really free.
_CLEAR_INTERACTION = 42
_BOOSTING = {
    "learning_rate": 0.3,
    "max_iter": 30,
    "max_leaf_nodes": 10,
    "min_samples_leaf": 30,
    "l2_regularization": 5.0,
    "max_bins": 63,
    "early_stopping": True,
    "n_iter_no_change": 3,
    "tol": 5e-4,
}


def order_and_fold(
    columns: Sequence[EncodedFeature],
    numbers: Sequence[np.ndarray],
    codes: np.ndarray,
    cluster: np.ndarray | None,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A standard order for the rows, and the fold of each row in that order.

    Rows that tie in the order are interchangeable. Folds are then drawn at random, since a fold
    taken from the fingerprint would put all equal rows together. Clusters stay whole.
    """
    hashes = _fingerprints(columns, numbers, codes)
    if cluster is None:
        order, units = np.argsort(hashes, kind="stable"), np.arange(len(codes))
    else:
        labels = np.unique(cluster, return_inverse=True)[1]
        order = np.lexsort((hashes, labels, _level_hashes(labels, hashes)))
        units = np.concatenate([[0], np.cumsum(np.diff(labels[order]) != 0)])
    return order, (np.random.default_rng(seed).permutation(units[-1] + 1) % FOLDS)[units]


def _fingerprints(
    columns: Sequence[EncodedFeature], numbers: Sequence[np.ndarray], codes: np.ndarray
) -> np.ndarray:
    """A hash of each row, in which a label is known by the rows that have it, not by its text."""
    hashes = (codes < 0).astype(np.uint64)
    for values in numbers:
        ranks = np.unique(values, return_inverse=True)[1]
        hashes = _scramble(hashes) + ranks.astype(np.uint64)
    labelled = [codes + 1]
    for column in columns:
        if isinstance(column.levels, TextLevels):
            labelled.append(column.rows)
        else:
            hashes = _scramble(hashes) + column.rows
    # The second pass tells apart labels that differ only in the labels of later columns.
    for labels in labelled * 2:
        hashes = _scramble(hashes) + _level_hashes(labels, hashes)
    return hashes


def _level_hashes(labels: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    sums = np.zeros(int(labels.max()) + 1, np.uint64)
    np.add.at(sums, labels, _scramble(hashes + np.uint64(1)))
    return sums[labels]


def _scramble(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)


@dataclass(frozen=True)
class TrainingRows:
    """Encoded rows. A cell is a combination of decision and truth."""

    levels: Sequence[FeatureLevels]
    rows: np.ndarray  # features × rows
    cell: np.ndarray
    cells: int
    weight: np.ndarray
    fold: np.ndarray

    @property
    def block(self) -> np.ndarray:
        return self.fold * self.cells + self.cell

    def take(self, chosen: np.ndarray) -> "TrainingRows":
        parts = {name: getattr(self, name)[chosen] for name in ("cell", "weight", "fold")}
        return replace(self, rows=self.rows[:, chosen], **parts)


@dataclass(frozen=True)
class AdditiveScores:
    """For each feature, a table of cells × levels × targets."""

    tables: Sequence[np.ndarray]

    def predict(self, rows: np.ndarray, cell: np.ndarray) -> np.ndarray:
        total = np.zeros((len(cell), self.tables[0].shape[2]))
        for table, levels in zip(self.tables, rows, strict=True) if total.size else ():
            cells, size, targets = table.shape
            total += table.reshape(cells * size, targets).take(cell * size + levels, axis=0)
        return total


@dataclass(frozen=True)
class BoostedScore:
    """Trees for one target, and the number that they read for each level of each feature."""

    model: Any
    ranks: Sequence[np.ndarray]

    def predict(self, rows: np.ndarray, cell: np.ndarray) -> np.ndarray:
        return self.model.decision_function(_tree_inputs(self.ranks, rows, cell))[:, None]


def additive_scores(
    sample: TrainingRows, targets: np.ndarray, labelled: np.ndarray
) -> tuple[AdditiveScores, np.ndarray]:
    """Ridge regression of 0/1 `targets` on the `labelled` rows: a model, and out-of-fold scores.

    Least squares gives the directions of linear discriminant analysis, for every target and
    fold, from one pass over the rows. Only the targets that it does predict are kept.
    """
    weight = sample.weight * labelled
    terms = _Terms.of(sample, weight)
    # Centred within each fold, or the other folds' mean would give this one's away.
    block = sample.block
    targets = targets - _block_means(targets, block, weight)[block]
    gram, moments = terms.cross_products(sample, targets, weight)
    fits = np.array([_cross_fit(gram, moments, *penalties) for penalties in _PENALTIES])
    # The fall in held-out squared error, by penalty and target.
    gain = (fits * (2 * moments - gram @ fits)).sum(axis=(1, 2, 3))
    chosen = [fits[gain[:, target].argmax(), ..., target] for target in range(targets.shape[1])]
    effects = np.stack(chosen, axis=-1)[..., gain.max(axis=0) > 0]
    scores = np.zeros((len(weight), effects.shape[-1]))
    for fold in range(FOLDS):
        held = sample.fold == fold
        scores[held] = terms.model(effects[fold]).predict(sample.rows[:, held], sample.cell[held])
    return terms.model(effects.mean(axis=0)), scores


def has_interactions(
    sample: TrainingRows, target: np.ndarray, additive: np.ndarray, labelled: np.ndarray
) -> bool:
    """Whether any pair of features says clearly more about the target than the additive scores.

    Each feature is cut into a few ranges, and the residuals are summed in each pair's table.
    """
    # Labels are put in order on other rows, or the order itself would pass for a signal.
    ordering, tested = labelled & (sample.fold < 2), labelled & (sample.fold >= 2)
    ranks = _ranks(sample.take(ordering), target[ordering])
    sample, target, additive = sample.take(tested), target[tested], additive[tested]
    # The squares allow for the bend of a probability near 0 and 1, which calibration will fit.
    terms = np.hstack([np.eye(sample.cells)[sample.cell], additive, additive**2])
    fit = np.linalg.lstsq(terms.T @ terms, terms.T @ target, rcond=None)[0]
    residuals = (target - terms @ fit).astype(np.float32)
    ranges = [np.minimum(sample.cell, _RANGES - 1)]
    for rank, rows in zip(ranks, sample.rows, strict=True):
        order = np.argsort(rank, kind="stable")
        counts, of_level = np.bincount(rows, minlength=len(rank))[order], np.empty_like(order)
        of_level[order] = (np.cumsum(counts) - counts / 2) * _RANGES // (len(rows) + 1)
        ranges.append(of_level.astype(np.uint8)[rows])
    flags = np.array([column == part for column in ranges for part in range(_RANGES)], np.float32)
    weighted = flags * residuals
    shape = len(ranges), _RANGES, len(ranges), _RANGES
    sums, squares = (weighted @ flags.T).reshape(shape), (weighted @ weighted.T).reshape(shape)
    # The 1 keeps a few rows in a nearly empty part of a table from passing for a signal.
    statistics = (sums**2 / (squares + 1)).sum(axis=(1, 3))
    return bool(statistics.max() > _CLEAR_INTERACTION)


def boosted_score(
    sample: TrainingRows, target: np.ndarray, labelled: np.ndarray
) -> tuple[BoostedScore, np.ndarray]:
    """Boosted trees in two folds, for the interactions that an additive score misses."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    scores = np.zeros((len(target), 1))
    # Only now is OpenMP loaded. On trees this small its threads cost more than they save.
    with one_thread(None):
        for half in (0, 1):
            held = sample.fold % 2 == half
            learner = HistGradientBoostingClassifier(random_state=0, **_BOOSTING)
            training = np.flatnonzero(labelled & ~held)
            training = training[:: -(-len(training) // (LARGE_SAMPLE // 2))]
            model = _boost(learner, sample.take(training), target[training])
            scores[held] = model.predict(sample.rows[:, held], sample.cell[held])
    return model, scores


@dataclass(frozen=True)
class _Terms:
    """The terms of each feature's levels, centred within each cell."""

    bases: Sequence[np.ndarray]  # cells × levels × terms

    @classmethod
    def of(cls, sample: TrainingRows, weight: np.ndarray) -> "_Terms":
        bases = []
        for levels, rows in zip(sample.levels, sample.rows, strict=True):
            basis = levels.basis(np.bincount(rows, minlength=levels.size))
            places = sample.cell * levels.size + rows
            pairs = np.bincount(places, weight, sample.cells * levels.size).reshape(-1, levels.size)
            means = pairs @ basis / np.maximum(pairs.sum(axis=1, keepdims=True), 1e-300)
            bases.append(basis - means[:, None])
        return cls(bases)

    def cross_products(
        self, sample: TrainingRows, targets: np.ndarray, weight: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """XᵀWX and XᵀWY for each fold and cell."""
        ends = np.cumsum([0, *(basis.shape[2] for basis in self.bases)])
        spans = [slice(*pair) for pair in pairwise(ends)]
        gram = np.zeros((FOLDS, sample.cells, ends[-1], ends[-1]))
        moments = np.zeros((FOLDS, sample.cells, ends[-1], targets.shape[1]))
        used = np.flatnonzero(weight)
        rows, weight, block = sample.rows[:, used], weight[used], sample.block[used]
        weighted = targets[used].T * weight

        def sums(places: np.ndarray, values: np.ndarray, *sizes: int) -> np.ndarray:
            shape = FOLDS, sample.cells, *sizes
            return np.bincount(places, values, prod(shape)).reshape(shape)

        # Counting pairs of levels takes far less than multiplying out each row's terms.
        for first, basis in enumerate(self.bases):
            size, span = basis.shape[1], spans[first]
            places = block * size + rows[first]
            moments[:, :, span] = basis.mT @ np.stack([sums(places, y, size) for y in weighted], -1)
            for second, other in enumerate(self.bases[: first + 1]):
                pairs = sums(places * other.shape[1] + rows[second], weight, size, other.shape[1])
                gram[:, :, span, spans[second]] = basis.mT @ pairs @ other
                gram[:, :, spans[second], span] = gram[:, :, span, spans[second]].mT
        return gram, moments

    def model(self, effects: np.ndarray) -> AdditiveScores:
        ends = np.cumsum([basis.shape[2] for basis in self.bases])
        parts = np.split(effects, ends[:-1], axis=1)
        return AdditiveScores([basis @ part for basis, part in zip(self.bases, parts, strict=True)])


def _cross_fit(gram: np.ndarray, moments: np.ndarray, common: float, in_cell: float) -> np.ndarray:
    """Folds × cells × terms × targets: the effects fitted without each fold."""
    gram, moments = gram.sum(axis=0) - gram, moments.sum(axis=0) - moments
    identity = np.eye(gram.shape[-1])
    shared = np.linalg.solve(gram.sum(axis=1) + common * identity, moments.sum(axis=1))[:, None]
    return shared + np.linalg.solve(gram + in_cell * identity, moments - gram @ shared)


def _block_means(values: np.ndarray, block: np.ndarray, weight: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(block, weight * column) for column in values.T])
    return sums / np.maximum(np.bincount(block, weight), 1e-300)[:, None]


def _ranks(sample: TrainingRows, target: np.ndarray) -> list[np.ndarray]:
    """An order for each feature's levels. Labels go by the target's rate, and not by spelling."""
    ranks = []
    for levels, rows in zip(sample.levels, sample.rows, strict=True):
        if isinstance(levels, TextLevels):
            hits = np.bincount(rows, target, levels.size) + _PRIOR_ROWS * target.mean()
            ranks.append(hits / (np.bincount(rows, minlength=levels.size) + _PRIOR_ROWS))
        else:
            ranks.append(np.arange(levels.size, dtype=float))
    return ranks


def _boost(learner: Any, sample: TrainingRows, target: np.ndarray) -> BoostedScore:
    ranks = _ranks(sample, target)
    inputs = _tree_inputs(ranks, sample.rows, sample.cell)
    # The trees only order the rows, and calibration brings in the weights.
    return BoostedScore(learner.fit(inputs, target), ranks)


def _tree_inputs(ranks: Sequence[np.ndarray], rows: np.ndarray, cell: np.ndarray) -> np.ndarray:
    ranked = (rank.take(levels) for rank, levels in zip(ranks, rows, strict=True))
    return np.column_stack([*ranked, cell])
