"""A table's rows, coded by their roles: what every streaming verb measures."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from fairgap.analysis.reading.cells import (
    NUMERIC_TRUTH,
    Cells,
    key_index,
    labels_of,
    pack_blanks,
    row_sums,
)
from fairgap.analysis.reading.scan import Scan, key_column, scan
from fairgap.analysis.reading.selection import Coded, Selection
from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, TooLittleData
from fairgap.core.findings import Finding
from fairgap.measures.comparison import Comparison
from fairgap.measures.definitions import MEASURES, default_measures
from fairgap.measures.measure import Measure
from fairgap.measures.tally import ClusterShares, Slices, Tally
from fairgap.table.columns.conditions import Filter
from fairgap.table.columns.labels import check_lengths, cluster_codes, merge_spellings
from fairgap.table.groups import Groups, Sensitive, read_groups
from fairgap.table.outcomes import Outcome
from fairgap.table.roles import SAMPLED, Roles
from fairgap.table.table import ColumnType, Table

BLANK_STRATUM = "(blank)"
_COLUMNS_AT_ONCE = 8
_MOST_CODES = 10


@dataclass(frozen=True)
class Rows:
    """Some audited rows: as stored, by their keys, and as a tally with a cell for each."""

    stored: pl.DataFrame
    key: np.ndarray
    tally: Tally


@dataclass(frozen=True)
class Reading(Selection):
    """A table streamed into counts. A selected row is audited unless its decision is set aside."""

    scan: Scan
    decision: Coded | None
    truth: Coded | None
    # The names of the measures that are wanted beside the defaults.
    asked: tuple[str, ...] = ()
    # With no decision column: the score that a row must beat to count as selected.
    cut_off: float | None = None
    # Whether clusters are the only reason why the scan kept the rows apart.
    only_clusters: bool = False
    # Where people leave a funnel: `Tally.stages`, for each of `row_cells`.
    stages: np.ndarray | None = None

    @classmethod
    def read(
        cls,
        table: Table,
        roles: Roles,
        seed: int = 0,
        *,
        each_row: bool = False,
        measures: Sequence[str] = (),
    ) -> Self:
        """One pass. Rows alike are summed, unless `each_row` or the roles need them apart."""
        options = roles.options
        good, bad = as_list(options.favorable), as_list(options.unfavorable)
        if (good or bad) and not (roles.decision or roles.truth):
            raise InputError("--favorable and --unfavorable name values of --decision.")
        if as_list(options.truth_favorable) and not roles.truth:
            raise InputError("--truth-favorable names values of --truth.")
        is_survey = roles.weight or roles.cluster
        regressed = roles.controls or roles.explain or (roles.by and is_survey)
        is_crossed = len(roles.columns("by")) > 1
        each_row = bool(
            each_row
            or regressed
            or is_crossed
            or roles.score
            or roles.proxies
            or roles.column(SAMPLED)
        )
        if _has_amounts_as_truth(table, roles):
            measures = [*measures, "mean_absolute_error"]
        roles = _with_numeric_truth(roles, [MEASURES[name] for name in measures])
        selection = Selection(table, roles, Filter(table, roles.where))
        scanned = scan(selection, seed, each_row or bool(roles.cluster))
        decision, truth = (
            selection.code(role, key_column(scanned.keys, roles, column)) if column else None
            for role, column in (("decision", roles.decision), ("truth", roles.truth))
        )
        data = cls(
            **vars(selection),
            scan=scanned,
            decision=decision,
            truth=truth,
            asked=tuple(measures),
            only_clusters=bool(roles.cluster) and not each_row,
        )
        data._check_usable()
        return data

    def selecting_above(self, cut_off: float) -> "Reading":
        return replace(self, cut_off=cut_off)

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """The outcomes that were named, by role: decision, truth and score."""
        coded = {"decision": self.decision, "truth": self.truth}
        outcomes = {role: column.outcome for role, column in coded.items() if column}
        if score := self.roles.score:
            outcomes["score"] = self.roles.amount(self.table, self.scan.sample.get_column(score))
        return outcomes

    def measure(self, name: str) -> Measure:
        """A measure, with the name, unit and direction of the column that it reads."""
        measure = MEASURES[name]
        outcome = self.outcomes.get(measure.needs[0]) or self.outcomes["score"]
        measure = measure.of(outcome.column, outcome.unit, outcome.lower_is_better)
        return replace(measure, has_direction=outcome.has_direction)

    @property
    def measures(self) -> list[Measure]:
        """The measures to report: the defaults, a harm's rate, and those asked for."""
        names = [measure.name for measure in default_measures(self.tally.outcomes)]
        if self.decision and self.decision.outcome.is_harm:
            names.append("adverse_rate")
        return [self.measure(name) for name in dict.fromkeys([*names, *self.asked])]

    @cached_property
    def reported_measure(self) -> Measure:
        """The figure that reports quote: the share favoured, the share harmed, or a mean amount.

        This is the one place where an outcome is oriented. Every gap, regression and sentence is
        in this measure's own terms, so nothing later turns a sign.
        """
        return self.own_measure

    @property
    def own_measure(self) -> Measure:
        """The outcome's measure among the table's own rows, whatever else leads a report."""
        if self.decision and self.decision.outcome.is_harm:
            return self.measure("adverse_rate")
        return self.measure("mean_score" if self.tally.decision is None else "selection_rate")

    def to_conclude(self, comparisons: Iterable[Comparison]) -> list[Comparison]:
        """The share spared only mirrors the share harmed, and is left out unless asked for."""
        mirrored = {"selection_rate"} - {self.own_measure.name, *self.asked}
        return [comparison for comparison in comparisons if comparison.measure.name not in mirrored]

    @cached_property
    def rows(self) -> int:
        return int(self.merged.rows.sum())

    @property
    def row_counts(self) -> dict[str, int]:
        """Every row that was read, accounted for."""
        scanned, complete = int(self.key_rows.sum()), int(self.merged.rows @ self.merged.complete)
        blanks = {role: self.tally.blank_rows(role) for role in ("decision", "truth", "score")}
        return {
            "rows": self.scan.rows_read,
            "complete_rows": complete,
            "incomplete_rows": self.rows - complete,
            "filtered_rows": self.scan.rows_read - scanned,
            "set_aside_rows": scanned - self.rows,
            **{f"blank_{role}_rows": int(rows.sum()) for role, rows in blanks.items()},
            "sample_rows": self.sample_rows,
        }

    @property
    def notes(self) -> list[Finding]:
        """What was decided in reading the file, the conditions and the outcomes."""
        return self.reading_notes(self.outcomes.values())

    @property
    def column_types(self) -> pl.DataFrame:
        return self.roles.column_types(self.types)

    @cached_property
    def tally(self) -> Tally:
        if self._is_by_row:
            return self.row_tally
        if self._clusters is None:
            return self._tally(self.merged, None, None)
        # A rate sees a row's labels and whether it is complete, and not its pattern of blanks.
        of_cells, of_rows = (2 * part.key + part.complete for part in (self.merged, self.row_cells))
        spread = ClusterShares.of_rows(self._clusters, of_rows, self.row_cells.weight)
        return replace(self._tally(self.merged, of_cells, None), spread=spread)

    @cached_property
    def row_tally(self) -> Tally:
        """Where the scan kept the rows apart: a cell for each."""
        return self._tally(self.row_cells, self._clusters, np.arange(len(self.row_cells.key)))

    @cached_property
    def row_cells(self) -> Cells:
        assert self.scan.each_row is not None
        return self._audited(self.scan.each_row)

    @cached_property
    def _is_by_row(self) -> bool:
        """Clusters alone can do with a few merged cells, unless unknown groups need models."""
        if not self.only_clusters:
            return self.scan.each_row is not None
        if len(self.scan.keys) ** 2 > len(self.row_cells.key):
            return True
        codes = (self.groups(named).codes[self.is_audited] for named in self.roles.sensitive)
        return any((of_keys < 0).any() for of_keys in codes)

    @cached_property
    def merged(self) -> Cells:
        """The audited rows, summed by their labels and blanks."""
        return self._audited(self.scan.cells)

    @cached_property
    def cells(self) -> Cells:
        """The audited rows in the finest cells that the roles need: those of `tally`."""
        return self.row_cells if self._is_by_row else self.merged

    @cached_property
    def positions(self) -> np.ndarray:
        """Where cells are rows: the place of each among the rows that meet the conditions."""
        assert self.scan.each_row is not None
        return np.flatnonzero(self.is_audited[self.scan.each_row.key])

    @cached_property
    def is_audited(self) -> np.ndarray:
        """For each key: False where the decision is neither favourable nor unfavourable."""
        return ~self.decision.is_neither if self.decision else np.ones(len(self.scan.keys), bool)

    @cached_property
    def key_rows(self) -> np.ndarray:
        return np.bincount(self.scan.cells.key, self.scan.cells.rows)

    def labels(self, column: str) -> pl.Series:
        """A key column for each key. Labels that occur only in rows set aside are blanked."""
        cells = key_column(self.scan.keys, self.roles, column)
        if self.is_audited.all():
            return cells
        return cells.gather(
            pl.int_range(len(cells), eager=True).set(pl.Series(~self.is_audited), None)
        )

    def groups(self, named: Sensitive) -> Groups:
        """A column's groups, with a code for each key. A wholly blank column has no names."""
        sizes = pl.Series(self.key_rows * self.is_audited)
        return read_groups(self.table, self.labels(named.column), named.reference, sizes)

    def slices(self, by: str) -> Slices:
        """The strata of a column of --by, largest first. Its blanks are one of them."""
        names, of_key = self._strata(by)
        codes = of_key[self.cells.key] if self._is_by_row else np.arange(len(names))
        return Slices(by, names, codes)

    def columns(self, names: Sequence[str]) -> Iterator[pl.Series]:
        """Whole columns, typed, with an entry for each of `cells`. Only a few are held at once."""
        for start in range(0, len(names), _COLUMNS_AT_ONCE):
            some = names[start : start + _COLUMNS_AT_ONCE]
            yield from self.typed(self.stored(some), some).iter_columns()

    def stored(self, names: Sequence[str]) -> pl.DataFrame:
        """These columns and a few more, as stored, with a row for each of `cells`."""
        stored, _ = self.select(self.table.collect([*names, *self.selecting_columns]))
        return stored if len(self.positions) == stored.height else stored[self.positions]

    def typed(self, stored: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        return self.table.typed(pl.DataFrame([stored.get_column(name) for name in columns]))

    @cached_property
    def sample(self) -> Rows:
        """All the audited rows of a small table, and a seeded sample of a large one."""
        return self._rows(self.scan.sample, self.scan.sample_positions, None)

    @cached_property
    def sample_rows(self) -> int:
        if len(self.scan.sample_positions) == self.key_rows.sum():
            return self.rows
        return len(self.scan.sample_positions if self.is_audited.all() else self.sample.key)

    @cached_property
    def sample_features(self) -> pl.DataFrame:
        return self._values(self._sample_cells, self.roles.features)

    def sample_values(self, names: Sequence[str]) -> pl.DataFrame:
        """The sample's features and these other columns, typed."""
        others = [name for name in dict.fromkeys(names) if name not in self.roles.features]
        return pl.DataFrame([*self.sample_features, *self._values(self._sample_cells, others)])

    def outside_sample(self, names: Sequence[str]) -> Iterator[tuple[Rows, pl.DataFrame]]:
        """A second pass, over the other audited rows, with these columns typed as the sample's."""
        start, names, sampled = 0, list(dict.fromkeys(names)), self.scan.sample_positions
        for batch, people in map(self.select, self.table.batches(list(self.roles.used))):
            end, people = start + batch.height, self.with_own_values(batch, people)
            drawn = sampled[slice(*np.searchsorted(sampled, [start, end]))] - start
            left = (1.0 if people is None else people) - np.bincount(drawn, None, batch.height)
            if len(outside := np.flatnonzero(left)):
                rows = self._rows(batch.filter(left > 0), start + outside, left[outside])
                yield rows, self._values(rows.stored, names)
            start = end

    @property
    def _sample_cells(self) -> pl.DataFrame:
        return self.scan.sample if self.is_audited.all() else self.sample.stored

    @cached_property
    def types(self) -> dict[str, ColumnType]:
        return self.table.types(self._sample_cells)

    def _values(self, stored: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        cells = pl.DataFrame([stored.get_column(name) for name in names])
        return self.table.typed(cells, self.types)

    def _tally(self, cells: Cells, clusters: np.ndarray | None, rows: np.ndarray | None) -> Tally:
        decision = self.decision.values[cells.key] if self.decision else None
        if self.cut_off is not None and cells.score is not None:
            sign = -1 if self.outcomes["score"].lower_is_better else 1
            decision = np.where(
                np.isnan(cells.score), np.nan, sign * cells.score > sign * self.cut_off
            )
        truth = self.truth.values[cells.key] if self.truth else None
        place = rows
        if rows is None and self.roles.by:
            place = self._strata(self.roles.by)[1][cells.key]
        return Tally(
            cells.rows,
            cells.weight,
            cells.weight_squared,
            units=self._units,
            decision=decision,
            truth=truth,
            score=cells.score,
            complete=cells.complete,
            cluster=clusters,
            place=place,
            is_by_row=rows is not None,
            true_amount=cells.true_amount,
            sampled=cells.sampled,
            low_scores_win=self.roles.options.lower_is_better,
            stages=None if rows is None else self.stages,
            cluster_names=self._named_clusters[1] if self._named_clusters else None,
        )

    def _strata(self, by: str) -> tuple[list[str], np.ndarray]:
        """The names of the strata of `by`, and each key's index among them."""
        texts = self.table.labels(self.labels(by)).fill_null(BLANK_STRATUM).to_list()
        check_lengths(by, texts)
        sizes, totals = Counter[str](), Counter[str]()
        for text, size in zip(texts, self.key_rows * self.is_audited, strict=True):
            sizes[text] += int(size)
        merged = merge_spellings(sizes)
        for spelling, name in merged.items():
            totals[name] += sizes[spelling]
        names = sorted(totals, key=lambda name: (-totals[name], name))
        index = {name: place for place, name in enumerate(names)}
        return names, np.array([index[merged[text]] for text in texts])

    def _audited(self, cells: Cells) -> Cells:
        return cells if self.is_audited.all() else cells.take(self.is_audited[cells.key])

    def _rows(self, stored: pl.DataFrame, positions: np.ndarray, people: np.ndarray | None) -> Rows:
        each_row = self.scan.each_row
        if each_row is None:
            key = key_index(labels_of(stored, self.roles), self.scan.keys)
        else:
            key = each_row.key[positions]
        if not (audited := self.is_audited[key]).all():
            stored, key, positions = stored.filter(audited), key[audited], positions[audited]
            people = None if people is None else people[audited]
        rows, weight, squared = row_sums(self.table, self.roles, stored, people)
        if each_row is None:
            flags = (self.table.blank_cells(stored, name) for name in self.roles.features)
            blanks = pack_blanks(flags, stored.height, len(self.roles.features))
            return Rows(
                stored, key, self._tally(Cells(key, blanks, rows, weight, squared), None, None)
            )
        tally = self.row_tally.take(np.searchsorted(self.positions, positions))
        return Rows(stored, key, replace(tally, rows=rows, weight=weight, weight_squared=squared))

    @cached_property
    def _named_clusters(self) -> tuple[np.ndarray, pl.Series] | None:
        """Each row's cluster, and the clusters' names."""
        if self.scan.clusters is None:
            return None
        labels = self.scan.clusters.gather(self.positions)
        codes = cluster_codes(labels)
        example = np.empty(codes.max() + 1, np.intp)
        example[codes] = np.arange(len(codes))
        names = labels.gather(example).cast(pl.String)
        if not self._is_by_row:
            return codes, names
        # Draws and folds go by these codes, which must not follow the order of the rows.
        ordered = names.to_frame("name").with_row_index()
        ordered = ordered.sort("name", nulls_last=True, maintain_order=True)
        return np.argsort(ordered["index"].to_numpy())[codes], ordered["name"]

    @property
    def _clusters(self) -> np.ndarray | None:
        return self._named_clusters[0] if self._named_clusters else None

    @cached_property
    def _units(self) -> int:
        return len(self._named_clusters[1]) if self._named_clusters else self.rows

    def _check_usable(self) -> None:
        if not self.rows:
            raise InputError(f"No row's {self.roles.decision!r} is favourable or unfavourable.")
        self.check_weights(self.merged.weight)
        score = self.row_cells.score if self.roles.score else None
        if score is not None and np.isnan(score).all():
            raise TooLittleData(f"Column {self.roles.score!r} is blank in every row.")


def _has_amounts_as_truth(table: Table, roles: Roles) -> bool:
    """Whether a score estimates a number, such as a cost. A few whole numbers are codes."""
    if roles.decision or not (roles.score and roles.truth) or any(roles.sides("truth")):
        return False
    cells = table.peek(roles.truth)
    if table.type_of(cells, ".").kind != "number":
        return False
    amounts = np.unique(table.amounts(cells))
    return len(amounts) > _MOST_CODES or bool(np.any(amounts % 1))


def _with_numeric_truth(roles: Roles, measures: Sequence[Measure]) -> Roles:
    """A measure may read the truth as a number. It is then no label, unless something needs one."""
    if not any(measure.truth_is_amount for measure in measures):
        return roles
    options, truth = roles.options, roles.columns("truth")
    is_label = (
        roles.decision
        or as_list(options.favorable)
        or as_list(options.truth_favorable)
        or any("truth" in wanted.needs and not wanted.truth_is_amount for wanted in measures)
    )
    named = {**roles.named, "truth": truth if is_label else (), NUMERIC_TRUTH: truth}
    return replace(roles, named=named)
