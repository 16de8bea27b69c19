"""The two models behind `robust`: which group a row is in, and whether that is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairgap.membership.calibration import Calibration, calibrate
from fairgap.membership.encoding import Column, Levels, encode_columns
from fairgap.membership.folds import order_and_fold
from fairgap.membership.scores import (
    AdditiveScores,
    BoostedScore,
    Sample,
    additive_scores,
    boosted_score,
)
from fairgap.membership.screening import screen_columns

# Known rows that a group needs for a model of its own, and that features need to be used at all.
GROUP_ROWS = 20
FEATURE_ROWS = 100
MOST_CLASSES = 12
_BOOSTING_ROWS = 3_000
_BOOSTING_EVENTS = 100
_BOOSTED_GROUPS = 3

Outcomes = Mapping[str, np.ndarray]
Scorer = AdditiveScores | BoostedScore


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

    def cell(self, outcomes: Outcomes, rows: int) -> np.ndarray:
        return self.cell_of[_combination(outcomes, rows)]

    def numbers(self, outcomes: Outcomes, rows: int) -> np.ndarray:
        if not len(self.score_levels):
            return np.empty((rows, 0))
        (low, middle, high), score = self.score_levels, outcomes["score"]
        spread = (np.clip(score, low, high) - middle) / ((high - low) or 1)
        return np.column_stack([np.nan_to_num(spread), spread > 0, np.isnan(score)])


@dataclass(frozen=True)
class GroupModel:
    """Groups are modelled in classes: the large ones alone, and all the others as one."""

    levels: Sequence[Levels]
    coding: OutcomeCoding
    scorers: Sequence[Scorer]
    group: Calibration
    unknown: Calibration
    # How many of the scores the model of being unknown has the rows for.
    unknown_scores: int
    class_of: np.ndarray
    share_of_class: np.ndarray  # cells × groups

    def predict(
        self, features: pl.DataFrame, outcomes: Outcomes, rows: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """P(group) and P(known), for rows that the models have not seen."""
        features = _with_score(features, outcomes)
        encoded = np.array([levels.encode(features[levels.name]) for levels in self.levels])
        cell = self.coding.cell(outcomes, rows)
        scores = [scorer.predict(encoded, cell) for scorer in self.scorers]
        return self.calibrated(np.hstack([self.coding.numbers(outcomes, rows), *scores]), cell)

    def calibrated(self, scores: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        groups = self.group.predict(scores, cell)[:, self.class_of] * self.share_of_class[cell]
        return groups, self.unknown.predict(scores[:, : self.unknown_scores], cell)[:, 0]


def fit_group_model(
    columns: Sequence[Column],
    unused: Sequence[Column],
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
    classes = np.where(codes >= 0, class_of[codes], -1)
    columns = screen_columns(columns, classes)
    columns += encode_columns(_with_score(pl.DataFrame(), outcomes))
    coding = OutcomeCoding.of(outcomes, rows)
    sample = Sample(
        [column.levels for column in columns],
        np.array([column.rows[order] for column in columns]).reshape(-1, rows),
        coding.cell(outcomes, rows)[order],
        coding.cells,
        weight[order],
        fold,
    )
    codes, classes = codes[order], classes[order]
    known = codes >= 0
    fitted = _fit_scores(sample, classes)
    scores = np.hstack([coding.numbers(outcomes, rows)[order], *(part for _, part in fitted)])
    usable = scores.shape[1] if (~known).sum() >= GROUP_ROWS else 0
    seen = sample.take(known)
    model = GroupModel(
        sample.levels,
        coding,
        [scorer for scorer, _ in fitted],
        calibrate(scores[known], seen.cell, seen.cells, classes[known], seen.weight),
        calibrate(scores[:, :usable], sample.cell, sample.cells, 1 - known, sample.weight),
        usable,
        class_of,
        _shares_of_class(seen, codes[known], class_of),
    )
    back = np.argsort(order)
    return model, *model.calibrated(scores[back], sample.cell[back])


def _fit_scores(sample: Sample, classes: np.ndarray) -> list[tuple[Scorer, np.ndarray]]:
    """Scores for the classes and for being unknown. Both calibrations read all of them.

    That removes the part of each model's error which lines up with the other's, and it is this
    part that biases a gap.
    """
    known, everyone = classes >= 0, np.ones(len(classes), bool)
    if not sample.levels or known.sum() < FEATURE_ROWS:
        return []
    count = int(classes.max()) + 1
    flags = classes[:, None] == np.arange(1 if count <= 2 else 0, count)
    fitted: list[tuple[Scorer, np.ndarray]] = []
    for targets, labelled in ((flags, known), (~known[:, None], everyone)):
        events = targets[labelled].sum(axis=0)
        if not (events >= GROUP_ROWS).any():
            continue
        fitted.append(additive_scores(sample, targets[:, events >= GROUP_ROWS], labelled))
        if len(classes) >= _BOOSTING_ROWS:
            boosted = targets.T[1:] if count > 2 and targets is flags else targets.T
            fitted += [
                boosted_score(sample, target, labelled)
                for target in boosted[:_BOOSTED_GROUPS]
                if _can_boost(target[labelled], sample.fold[labelled])
            ]
    return fitted


def _can_boost(target: np.ndarray, fold: np.ndarray) -> bool:
    return bool(np.bincount(fold % 2 * 2 + target, minlength=4).min() >= _BOOSTING_EVENTS / 2)


def _classes(sizes: np.ndarray) -> np.ndarray:
    """Each group's class, largest first. Groups that tie at the cut are all pooled."""
    ranked = np.sort(sizes)[::-1]
    fewest = max(GROUP_ROWS, ranked[MOST_CLASSES - 1] + 1 if len(sizes) > MOST_CLASSES else 0)
    alone = int((sizes >= fewest).sum())
    pooled = alone if sizes[sizes < fewest].any() else alone - 1
    return np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), pooled)


def _shares_of_class(known: Sample, codes: np.ndarray, class_of: np.ndarray) -> np.ndarray:
    """Cells × groups: each group's share of its class, among the known rows of the cell."""
    groups = len(class_of)
    counts = np.bincount(known.cell * groups + codes, known.weight, known.cells * groups)
    counts = counts.reshape(-1, groups)
    counts += 0.5 * counts.sum(axis=0) / counts.sum() + 1e-12
    return counts / (counts @ (class_of[:, None] == class_of))


def _combination(outcomes: Outcomes, rows: int) -> np.ndarray:
    combination = np.zeros(rows, np.intp)
    for role in ("decision", "truth"):
        if role in outcomes:
            combination = 3 * combination + np.where(
                np.isnan(outcomes[role]), 2, outcomes[role] > 0
            )
    return combination


def _with_score(features: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """The score is also a feature, under a name that no column of a file can have."""
    if "score" not in outcomes:
        return features
    return pl.DataFrame([*features.iter_columns(), pl.Series("\0score", outcomes["score"])])
