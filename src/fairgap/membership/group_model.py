"""The two models behind `robust`: which group a row is in, and whether that is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import bdtr

from fairgap.membership.calibration import LARGE_SAMPLE, GroupCalibration, calibrate
from fairgap.membership.encoding import (
    EncodedFeature,
    FeatureLevels,
    encode_columns,
    screen_columns,
)
from fairgap.membership.scores import (
    AdditiveScores,
    BoostedScore,
    TrainingRows,
    additive_scores,
    boosted_score,
    has_interactions,
    order_and_fold,
)

# Known rows that a group needs for a model of its own, and that features need to be used at all.
GROUP_ROWS = 20
FEATURE_ROWS = 100
_FEATURE_ROWS_OF_EVENTS = 60
MOST_CLASSES = 12
_BOOSTING_ROWS = 3_000
_BOOSTING_EVENTS = 100
_BOOSTED_CLASSES = 3
_FLOOR = 0.05
_ROWS_IN_CACHE = 8_192
# Small enough for thousands of levels to be scanned without a false alarm.
_BY_CHANCE = 1e-5
# The score is also a feature, under a name that no column of a file has.
_SCORE = "\0score"

Scorer = AdditiveScores | BoostedScore
Outcomes = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class OutcomeCoding:
    """Decision and truth as a cell, and the score as a number and a flag for its blanks."""

    cell_of: np.ndarray
    score_levels: np.ndarray

    @classmethod
    def of(cls, outcomes: Outcomes, rows: int) -> "OutcomeCoding":
        counts = np.bincount(_combination(outcomes, rows), minlength=9)
        # A combination that the fitting sample lacks borrows the commonest one's cell.
        cell_of = np.cumsum(counts > 0) - 1
        cell_of[counts == 0] = cell_of[counts.argmax()]
        score = outcomes.get("score", np.empty(0))
        score = score[np.isfinite(score)]
        return cls(cell_of, np.quantile(score, [0.005, 0.5, 0.995]) if len(score) else score)

    @property
    def cells(self) -> int:
        return int(self.cell_of.max()) + 1

    @property
    def feature_rows(self) -> int:
        """Where all rows have one outcome, as events do, only features can say who is unknown."""
        is_constant = self.cells == 1 and not len(self.score_levels)
        return _FEATURE_ROWS_OF_EVENTS if is_constant else FEATURE_ROWS

    def cell(self, outcomes: Outcomes, rows: int) -> np.ndarray:
        return self.cell_of[_combination(outcomes, rows)]

    def numbers(self, outcomes: Outcomes, rows: int) -> np.ndarray:
        if not len(self.score_levels):
            return np.empty((rows, 0))
        (low, middle, high), score = self.score_levels, outcomes["score"]
        spread = (np.clip(score, low, high) - middle) / ((high - low) or 1)
        return np.column_stack([np.nan_to_num(spread), spread > 0, np.isnan(score)])


@dataclass(frozen=True)
class Overlap:
    """The floor on the chance of being known, and the levels of each feature that are under it.

    A smooth model pulls a branch that never asks for the group toward the other branches, and so
    hides it. Counting its rows does not.
    """

    floor: float
    unsupported: Sequence[np.ndarray]

    @classmethod
    def of(cls, columns: Sequence[EncodedFeature], known: np.ndarray) -> "Overlap":
        share = float(known.mean())
        # Where few groups are known at all, as in a small survey, a low chance is the normal one.
        floor = min(_FLOOR, share / 5)
        unsupported = []
        for column in columns:
            counts = column.crosstab(known.astype(np.intp), 2)
            seen, rows = counts[:, 1], counts.sum(axis=1)
            unsupported.append((seen < floor * rows) & (bdtr(seen, rows, share) < _BY_CHANCE))
        return cls(floor, unsupported)

    def is_unsupported(self, rows: np.ndarray) -> np.ndarray:
        """Which of the encoded `rows` (features × rows) have such a level."""
        marked = np.zeros(rows.shape[1], bool)
        for unsupported, levels in zip(self.unsupported, rows, strict=True):
            if unsupported.any():
                marked |= unsupported[levels]
        return marked


@dataclass(frozen=True)
class GroupModel:
    """Models of the group and of its being known. Small groups are modelled as one class."""

    levels: Sequence[FeatureLevels]
    coding: OutcomeCoding
    scorers: Sequence[Scorer]
    overlap: Overlap
    group: GroupCalibration
    unknown: GroupCalibration
    class_of: np.ndarray
    share_of_class: np.ndarray  # cells × groups

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(levels.name for levels in self.levels if levels.name != _SCORE)

    def predict(
        self, features: pl.DataFrame, outcomes: Outcomes, rows: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """P(group) and P(known), for rows that the models have not seen."""
        features = _with_score(features, outcomes)
        encoded = _stacked([levels.encode(features[levels.name]) for levels in self.levels], rows)
        cell, numbers = self.coding.cell(outcomes, rows), self.coding.numbers(outcomes, rows)
        groups, known = np.empty((rows, len(self.class_of))), np.empty(rows)
        for start in range(0, rows, _ROWS_IN_CACHE):
            block = slice(start, start + _ROWS_IN_CACHE)
            scores = [scorer.predict(encoded[:, block], cell[block]) for scorer in self.scorers]
            joined = np.hstack([*scores, numbers[block]])
            groups[block], known[block] = self.calibrated(joined, encoded[:, block], cell[block])
        return groups, known

    def calibrated(
        self, scores: np.ndarray, encoded: np.ndarray, cell: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        groups = self.group.predict(scores, cell)[:, self.class_of]
        groups *= self.share_of_class.take(cell, axis=0)
        known = self.unknown.predict(scores, cell)[:, 0]
        return groups, np.where(self.overlap.is_unsupported(encoded), 0, known)


def fit_group_model(
    columns: Sequence[EncodedFeature],
    unused: Sequence[EncodedFeature],
    outcomes: Outcomes,
    codes: np.ndarray,
    groups: int,
    weight: np.ndarray,
    cluster: np.ndarray | None,
    seed: int,
) -> tuple[GroupModel, np.ndarray, np.ndarray]:
    """The models, with each row's cross-fitted P(group) and P(known)."""
    rows, class_of = len(codes), _classes(np.bincount(codes[codes >= 0], minlength=groups))
    numbers = [outcomes[role] for role in sorted(outcomes)] + [weight]
    order, fold = order_and_fold([*columns, *unused], numbers, codes, cluster, seed)
    columns = screen_columns(columns, np.where(codes >= 0, class_of[codes], -1))
    columns += encode_columns(_with_score(pl.DataFrame(), outcomes))
    coding, overlap = OutcomeCoding.of(outcomes, rows), Overlap.of(columns, codes >= 0)
    sample = TrainingRows(
        [column.levels for column in columns],
        _stacked([column.rows[order] for column in columns], rows),
        coding.cell(outcomes, rows)[order],
        coding.cells,
        weight[order],
        fold,
    )
    codes = codes[order]
    known, overlapping = codes >= 0, ~overlap.is_unsupported(sample.rows)
    fitted = []
    if columns and known.sum() >= coding.feature_rows:
        fitted += _fit_scores(sample, class_of[codes], known)
        fitted += _fit_scores(sample, 1 - known, overlapping)
    # Each calibration reads the other model's scores too. That removes the part of its error
    # which lines up with the other's, and it is this part that biases a gap.
    scores = np.hstack([*(part for _, part in fitted), coding.numbers(outcomes, rows)[order]])
    model = GroupModel(
        levels=sample.levels,
        coding=coding,
        scorers=[scorer for scorer, _ in fitted],
        overlap=overlap,
        group=_calibrate(sample, scores, class_of[codes], known),
        unknown=_calibrate(sample, scores, 1 - known, overlapping | ~overlapping.any()),
        class_of=class_of,
        share_of_class=_shares_of_class(sample.take(known), codes[known], class_of),
    )
    probabilities, chance = model.calibrated(scores, sample.rows, sample.cell)
    back = np.argsort(order)
    return model, probabilities[back], chance[back]


def _fit_scores(
    sample: TrainingRows, classes: np.ndarray, labelled: np.ndarray
) -> list[tuple[Scorer, np.ndarray]]:
    """Models that tell the `labelled` rows' classes apart, each with its out-of-fold scores."""
    common = np.flatnonzero(np.bincount(classes[labelled]) >= GROUP_ROWS)
    if len(common) < 2:
        return []
    flags = classes[:, None] == common
    # Of two classes, the second says it all.
    additive = flags[:, 1:] if len(common) == 2 else flags
    model, scores = additive_scores(sample, additive, labelled)
    fitted: list[tuple[Scorer, np.ndarray]] = [(model, scores)]
    for target in flags.T[1 : 1 + _BOOSTED_CLASSES] if len(classes) >= _BOOSTING_ROWS else ():
        if not _can_boost(target[labelled], sample.fold[labelled]):
            continue
        # Trees are slow on a large sample, where a test has the power to say if they would help.
        if len(classes) <= LARGE_SAMPLE or has_interactions(sample, target, scores, labelled):
            fitted.append(boosted_score(sample, target, labelled))
    return fitted


def _calibrate(
    sample: TrainingRows, scores: np.ndarray, classes: np.ndarray, labelled: np.ndarray
) -> GroupCalibration:
    cell, weight = sample.cell[labelled], sample.weight[labelled]
    return calibrate(scores[labelled], cell, sample.cells, classes[labelled], weight)


def _stacked(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    return np.array(columns, np.uint8).reshape(len(columns), rows)


def _can_boost(target: np.ndarray, fold: np.ndarray) -> bool:
    return bool(np.bincount(fold % 2 * 2 + target, minlength=4).min() >= _BOOSTING_EVENTS / 2)


def _classes(sizes: np.ndarray) -> np.ndarray:
    """Each group's class, largest first. Groups that tie at the cut are all pooled."""
    ranked = np.sort(sizes)[::-1]
    fewest = max(GROUP_ROWS, ranked[MOST_CLASSES - 1] + 1 if len(sizes) > MOST_CLASSES else 0)
    alone = int((sizes >= fewest).sum())
    pooled = alone if sizes[sizes < fewest].any() else alone - 1
    return np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), pooled)


def _shares_of_class(known: TrainingRows, codes: np.ndarray, class_of: np.ndarray) -> np.ndarray:
    """Cells × groups: each group's share of its class, among the known rows of the cell."""
    groups = len(class_of)
    counts = np.bincount(known.cell * groups + codes, known.weight, known.cells * groups)
    counts = counts.reshape(-1, groups)
    counts += 0.5 * counts.sum(axis=0) / counts.sum() + 1e-12
    return counts / (counts @ (class_of[:, None] == class_of))


def _with_score(features: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    if "score" not in outcomes:
        return features
    return pl.DataFrame([*features.iter_columns(), pl.Series(_SCORE, outcomes["score"])])


def _combination(outcomes: Outcomes, rows: int) -> np.ndarray:
    combination = np.zeros(rows, np.intp)
    for role in ("decision", "truth"):
        if role in outcomes:
            value = np.where(np.isnan(outcomes[role]), 2, outcomes[role] > 0)
            combination = 3 * combination + value
    return combination
