"""The rows that a study runs on, and their stratified splits, which keep each cluster whole."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product
from operator import and_

import numpy as np
import polars as pl

from fairgap.analysis.groups.rows import row_memberships
from fairgap.analysis.reading.held import HeldRows
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.measures.tally import SUBSETS, Tally, with_rest
from fairgap.table.columns.labels import Levels
from fairgap.table.groups import Groups

FEWEST_TRAINING_ROWS = 20
_FEWEST_CLUSTERS = 5


@dataclass(frozen=True)
class StudyRows:
    """A study's rows. Their features are floats or text, with null for blanks."""

    features: pl.DataFrame
    truth: np.ndarray  # 1 is favourable
    groups: tuple[Groups, ...]
    cluster: np.ndarray  # 0, 1, 2, …; a row is its own cluster by default
    # For each attribute with unknown groups, its robust memberships: rows × groups.
    robust: Mapping[str, np.ndarray] = field(default_factory=dict)
    # How much each row counts in training, under the treatment `weighted`.
    weight: np.ndarray | None = None
    # The measure that the report quotes: for a harm, the share harmed.
    reported: str = "selection_rate"

    @property
    def references(self) -> dict[str, str]:
        return {groups.attribute: groups.names[groups.reference] for groups in self.groups}

    @property
    def shared_clusters(self) -> np.ndarray | None:
        """None if every row is its own."""
        return self.cluster if self.cluster.max() + 1 < len(self.cluster) else None

    @cached_property
    def complete(self) -> np.ndarray:
        return reduce(and_, (column.is_not_null() for column in self.features)).to_numpy()

    @cached_property
    def worth(self) -> dict[str, np.ndarray]:
        """Kish's size of each robust group and of the rest, as a share of its rows."""
        estimated = (groups for groups in self.groups if groups.attribute in self.robust)
        wide = {g.attribute: with_rest(self.robust[g.attribute], g.reference) for g in estimated}
        return {name: np.fmin(m.sum(axis=0) / (m**2).sum(axis=0), 1) for name, m in wide.items()}

    @cached_property
    def sizes(self) -> dict[tuple[str, str, str], np.ndarray]:
        """The rows of each group and of the rest, by attribute, method and subset."""
        sizes = {}
        for groups, subset in product(self.groups, SUBSETS):
            rows, name = self.in_subset(subset), groups.attribute
            by_method = {
                "known": np.bincount(groups.codes[rows] + 1, minlength=len(groups.names) + 1)[1:]
            }
            if name in self.robust:
                by_method["robust"] = self.robust[name][rows].sum(axis=0)
            for method, counted in by_method.items():
                sizes[name, method, subset] = np.append(
                    counted, counted.sum() - counted[groups.reference]
                )
        return sizes

    def in_subset(self, subset: str) -> np.ndarray:
        if subset == "all":
            return np.ones(len(self.truth), bool)
        return self.complete == (subset == "complete")

    def filter(self, rows: np.ndarray) -> "StudyRows":
        groups = tuple(replace(groups, codes=groups.codes[rows]) for groups in self.groups)
        robust = {name: matrix[rows] for name, matrix in self.robust.items()}
        kept = self.features.filter(rows), self.truth[rows], groups, self.cluster[rows]
        return StudyRows(*kept, robust, None if self.weight is None else self.weight[rows])

    def digest(self) -> str:
        """Changes whenever anything that a task can see does."""
        named = [(groups.attribute, groups.names, groups.reference) for groups in self.groups]
        digest = hashlib.sha256(repr((self.features.schema, named)).encode())
        codes = (groups.codes for groups in self.groups)
        for values in (self.truth, self.cluster, *codes, *self.robust.values()):
            digest.update(values.tobytes())
        for rows in self.features.iter_slices(100_000):
            digest.update(rows.write_csv(quote_style="non_numeric").encode())
        return digest.hexdigest()


def read_rows(held: HeldRows, seed: int) -> tuple[StudyRows, list[Finding]]:
    """A study's rows and the notes on them, from the `held` rows that have an outcome."""
    empty = [column.name for column in held.features if not column.count()]
    if len(empty) == held.features.width:
        raise InputError(f"Every feature is blank throughout: {preview(empty)}.")
    features = pl.DataFrame([_respelled(column) for column in held.features if column.count()])
    truth, notes, robust = held.coded("target"), list(held.notes()), {}
    # Every model's decisions follow from the features, so one set of memberships serves them all.
    tally = Tally.of_rows(truth=truth, cluster=held.clusters)
    for groups in held.groups:
        memberships, remarks = row_memberships(groups, features, tally, seed)
        if len(memberships) > 1:
            robust[groups.attribute] = memberships[-1].matrix[:, :-1]
        notes += remarks
    cluster = np.arange(len(truth)) if held.clusters is None else held.clusters
    reported = "adverse_rate" if held.outcome("target").is_harm else "selection_rate"
    data = StudyRows(
        features, truth.astype(np.int8), held.groups, cluster, robust, reported=reported
    )
    return data, [*notes, *_notes(data, empty)]


def _respelled(column: pl.Series) -> pl.Series:
    """Labels that differ only in case or spacing are one level."""
    if column.dtype != pl.String:
        return column
    levels = Levels.of(column)
    return pl.Series([*levels.labels, None]).gather(levels.codes).alias(column.name)


def _notes(data: StudyRows, empty: list[str]) -> Iterator[Finding]:
    if empty:
        text = f"Left out, as blank in every row: {preview(empty)}."
        yield note("empty_features", text, columns=empty)
    for groups in data.groups:
        if unknown := int((groups.codes < 0).sum()):
            text = (
                f"{groups.attribute!r} is unknown in {count(unknown, 'row')}. They are trained "
                "and scored on, but the ranking uses the gaps among people of known group."
            )
            facts = {"attribute": groups.attribute, "rows": unknown}
            yield caution("unknown_group", text, **facts).at("sure")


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
