"""Which of a result's figures its reports withhold. Only the counts of people decide it.

A record says whose figures it holds by the keys that all frames share: `attribute`, `group`,
`reference`, `by`, `slice`, `outcome` and `measure`. So a new frame needs nothing here.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from fairgap.analysis.scope import Scope
from fairgap.analysis.withholding.cells import CellTable, GroupCell
from fairgap.core.numbers import WITHHELD, is_number
from fairgap.core.result import Result
from fairgap.measures.definitions import MEASURES
from fairgap.measures.tally import BLANKS
from fairgap.table.groups import REST

Record = Mapping[str, Any]
# An outcome and a measure. Each has its own counts.
Figure = tuple[str | None, str | None]
_KEYS = (
    *("attribute", "group", "reference", "by", "slice", "outcome", "measure", "adjusted"),
    *("subset", "stratum", "period", "against", "stage", "highest", "lowest", "column"),
    *("method", "blanks"),
)
# Frames and columns that say nothing of anyone's outcome.
_OPEN_FRAMES = {
    "groups",
    "attributes",
    "evidence",
    "searches",
    "unserved",
    "column_types",
    "coefficients",
}
_OPEN = {"n", "reference_n", "limit", "odds", "cutoff", "amount", "quartile", "row", "population"}
_OPEN |= {"mcc", "mcc_low", "mcc_high", "accuracy", "selection_rate"}
# Beside a record's other numbers, these tell of an outcome too.
_COUNTS = {"selected", "gained", "lost", "paired", "unmatched", "pairs", "partners"}
_COUNTS |= {"reverse_paired", "reverse_pairs"}
_FLAGS = {"below_four_fifths", "flips", "flagged", "can_reverse", "reverses"}
# The figures of a record's group alone, which a withheld reference leaves in view.
_OWN = {"rate", "selected", "left", "share"}
_MAY_BE_UNDEFINED = {"estimate", "ratio", "impact_ratio"}
# The keys that some frames have no column for.
_IMPLIED: dict[str, dict[str, Any]] = {
    **{name: {"measure": "auc"} for name in ("roc", "ranking", "calibration", "indices")},
    **{name: {"impact_ratio": None} for name in ("ll144", "ll144_strata")},
    **{name: {"adjusted": True} for name in ("steps", "decomposition")},
    **{name: {"method": "robust"} for name in ("bounds", "tipping", "sensitivity")},
    "deletion_bias": {"complete": None},
}
_NEVER = pl.lit(False)


@dataclass(frozen=True)
class Withheld:
    result: Result
    least: int
    # Whether the report cannot do without everyone's figure, so that groups must go in its place.
    has_total: bool = False
    # Outcomes that give another away, as everyone's mean bonus does that of the few who get one.
    made_from: Mapping[str | None, str] = field(default_factory=dict)
    # Two outcomes whose sum is shown too. The first goes where their people differ by a few.
    addends: tuple[str, str] | None = None
    _decided: dict[object, set[GroupCell]] = field(default_factory=dict)

    @cached_property
    def scope(self) -> Scope | None:
        return next((each for each in vars(self.result).values() if isinstance(each, Scope)), None)

    def hides(self, record: Record) -> bool:
        """Whether the figures of this record, or of these facts, give away a withheld cell."""
        if record.keys() & {"robust", "odds"} and self.has_few_unknown(record.get("attribute")):
            return True
        if "matters" in record and self._has_few_blanks:
            return True
        if "reasons" in record:
            groups = {cell.group for cell in self.cells(None, record.get("measure")) if not cell.by}
            return any(
                f" {group} " in f" {why.replace(',', ' ')} "
                for why in record["reasons"]
                for group in groups
            )
        return any(self._sides(record))

    def has_few_unknown(self, attribute: str | None) -> bool:
        """Then a figure with those people, beside one without them, gives them away."""
        return bool(self.scope and 0 < self.scope.unknown_rows.get(str(attribute), 0) < self.least)

    @cached_property
    def with_few_peers(self) -> set[GroupCell]:
        """The groups whose adjusted gap rests on a few people, however large they are."""
        notes = (each.facts for each in self.result.findings if each.code == "few_peers")
        few = {
            GroupCell(facts["attribute"], facts["group"])
            for facts in notes
            if facts["people"] < self.least
        }
        # A slice has no such note, but a gap that rests on one person has no standard error.
        return few | {
            GroupCell(*map(gap.__getitem__, GroupCell._fields))
            for gap in self._records("comparisons")
            if gap["adjusted"] and gap["by"] and is_number(gap["estimate"])
            if gap["contrast"] == "difference" and not is_number(gap["se"])
        }

    @property
    def has_complements(self) -> bool:
        """Whether any cell goes that is not small itself."""
        return any(
            self._people[figure].get(cell, 0) >= self.least
            for cells in (self._cells, self._in_sums)
            for figure in cells
            for cell in cells[figure]
        )

    def frames(self) -> dict[str, pl.DataFrame]:
        """The result's frames, with `WITHHELD` in place of those figures."""
        frames = vars(self.result).items()
        return {
            name: self._frame(name, frame)
            for name, frame in frames
            if isinstance(frame, pl.DataFrame) and name not in _OPEN_FRAMES
        }

    def cells(self, outcome: str | None = None, measure: str | None = None) -> set[GroupCell]:
        """Those withheld for a figure: its own, and those of the figure that counts most people."""
        if (outcome, measure) not in self._decided:
            # The measures that need the truth follow from one another.
            is_joint = _needs_truth(measure)
            self._decided[outcome, measure] = set().union(
                *(
                    cells
                    for figure, cells in self._cells.items()
                    if figure == self._main
                    or (outcome in self.made_from and figure[0] == self.made_from[outcome])
                    or (is_joint and _needs_truth(figure[1]))
                    or (figure[1] == measure and outcome in (None, figure[0]))
                    or (figure[0] == outcome and measure is None and not _needs_truth(figure[1]))
                )
            )
        return self._decided[outcome, measure]

    @cached_property
    def people(self) -> dict[GroupCell, float]:
        """In each cell of the figure that counts most people."""
        return self._people.get(self._main, {})

    def _records(self, name: str) -> Iterator[Record]:
        frame = vars(self.result).get(name)
        return frame.iter_rows(named=True) if isinstance(frame, pl.DataFrame) else iter(())

    @cached_property
    def _people(self) -> dict[Figure, dict[GroupCell, float]]:
        """The counts of known people, or where nobody is known, the estimated ones."""
        people: dict[Figure, dict[GroupCell, float]] = defaultdict(dict)
        gaps = [gap for gap in self._records("comparisons") if not gap["adjusted"]]
        known = {gap["attribute"] for gap in gaps if gap["method"] == "known"}
        for gap in gaps:
            if gap["method"] == "known" or gap["attribute"] not in known:
                counts = people[gap["outcome"], gap["measure"]]
                for group, size in (gap["group"], gap["n"]), (gap["reference"], gap["reference_n"]):
                    cell = GroupCell(gap["attribute"], group, gap["by"], gap["slice"])
                    if size and group != REST:
                        counts[cell] = min(float(size), counts.get(cell, math.inf))
        # A group that is alone in its slice has no gap, but it may have a rate.
        for rate in (*self._records("rates"), *self._records("impact")):
            if rate.get("slice") and rate["n"] and rate["group"] != REST:
                cell = GroupCell(*map(rate.__getitem__, GroupCell._fields))
                for (outcome, measure), counts in people.items():
                    if rate.get("measure") == measure or (
                        rate.get("outcome", "") == outcome and not _needs_truth(measure)
                    ):
                        counts.setdefault(cell, rate["n"])
        # Many events may be those of a few people. Shares do not say how many there are.
        for head in (
            () if self.scope and self.scope.population_shares else self._records("population")
        ):
            cell = GroupCell(*map(head.__getitem__, GroupCell._fields))
            for counts in people.values() if 0 < head["population"] < self.least else ():
                counts[cell] = min(head["population"], counts.get(cell, math.inf))
        return people

    @cached_property
    def _main(self) -> Figure:
        return max(self._people, key=self._counted, default=(None, None))

    def _counted(self, figure: Figure) -> float:
        return sum(size for cell, size in self._people[figure].items() if cell.by is None)

    @cached_property
    def _references(self) -> dict[str, str]:
        return {gap["attribute"]: gap["reference"] for gap in self._records("comparisons")}

    @cached_property
    def is_sliced_by_control(self) -> bool:
        """Then the regression is made of the same cells as the slices."""
        return bool(self.scope and self.scope.controls == (self.scope.by,))

    @cached_property
    def _tables(self) -> dict[Figure, CellTable]:
        has_pooled = self.is_sliced_by_control or any(self._records("stratified"))
        unknown = self.scope.unknown_rows if self.scope else {}
        first = next((each.facts for each in self.result.findings if each.code == "conclusion"), {})
        leading = {
            GroupCell(first["attribute"], first[side])
            for side in ("group", "reference")
            if first.get("attribute") and first.get(side)
        }
        # With clusters, many rows may be few people.
        few = {
            (record["attribute"], record["group"]): record["people"]
            for record in self._records("people")
            if record["people"] < self.least
        }
        return {
            figure: CellTable(
                {cell: min(size, few.get(cell[:2], size)) for cell, size in rows.items()},
                *(self._references, unknown, self.has_total, has_pooled, leading),
            )
            for figure, rows in self._people.items()
        }

    def _suppressed(
        self, figure: Figure, also: frozenset[GroupCell] = frozenset(), with_unknown: bool = False
    ) -> set[GroupCell]:
        table = self._tables[figure]
        if (key := (frozenset(table.people.items()), also, with_unknown)) not in self._decided:
            self._decided[key] = table.withheld(self.least, also, with_unknown=with_unknown)
        return self._decided[key]

    @cached_property
    def _cells(self) -> dict[Figure, set[GroupCell]]:
        return {figure: self._suppressed(figure) for figure in self._people}

    @cached_property
    def _in_sums(self) -> dict[Figure, set[GroupCell]]:
        """Cells whose means and rates go, since another sum has the same people but for a few."""
        has_unknown = bool(self.scope and any(self.scope.unknown_rows.values()))
        cells = {}
        for figure, people in self._people.items():
            uneven: frozenset[GroupCell] = frozenset()
            if self.addends and figure == (self.addends[0], "mean_score"):
                other = self._people.get((self.addends[1], "mean_score"), {})
                uneven = frozenset(
                    cell
                    for cell in people
                    if 0 < abs(people[cell] - other.get(cell, 0)) < self.least
                )
            if figure[1] != "median_score" and (uneven or has_unknown):
                cells[figure] = self._suppressed(figure, uneven, has_unknown) - self.cells(*figure)
        return cells

    def _hidden(self, figure: Figure, is_sum: bool) -> set[GroupCell]:
        if not is_sum:
            return self.cells(*figure)
        if ("sums", figure) not in self._decided:
            outcome, measure = figure
            self._decided["sums", figure] = self.cells(*figure).union(
                *(
                    cells
                    for other, cells in self._in_sums.items()
                    if outcome in (None, other[0])
                    and (measure in (None, other[1]) or _needs_truth(measure))
                )
            )
        return self._decided["sums", figure]

    @cached_property
    def _has_few_blanks(self) -> bool:
        notes = (each for each in self.result.findings if each.code == "blank_controls")
        return any(0 < each.facts["rows"] < self.least for each in notes)

    def _is_second_figure(self, record: Record, attribute: str | None) -> bool:
        """Whether the report has the same figure again, but for a few people."""
        if self.scope is None:
            return False
        if self._has_few_blanks and record.get("blanks") not in (None, self.scope.blanks):
            return True
        if attribute is None:
            return not self.has_total and any(map(self.has_few_unknown, self.scope.methods))
        methods = {record.get("method"), self.scope.methods.get(attribute)}
        return self.has_few_unknown(attribute) and methods == {"known", "robust"}

    @cached_property
    def _highest(self) -> dict[tuple[object, ...], str]:
        """Local Law 144's tables name no reference, since it is the highest category."""
        records = (*self._records("ll144"), *self._records("ll144_strata"))
        return {
            (each["attribute"], each["measure"], each["by"], each["slice"]): each["group"]
            for each in records
            if each["highest"]
        }

    def _places(self, record: Record) -> Iterator[tuple[str | None, str | None]]:
        """Each `by` and slice that the record draws on."""
        by = record.get("by")
        if record.get("subset") not in (None, "all"):
            yield BLANKS, record["subset"]
        elif "period" in record:
            yield from (
                (vars(self.result).get("date"), record.get(key)) for key in ("period", "against")
            )
        elif value := record.get("slice") or record.get("stratum"):
            yield by, value
        else:
            yield None, None
            if record.get("adjusted") and self.scope and self.is_sliced_by_control:
                by = self.scope.by
            yield from [(by, None)] if by else ()
            yield from ((by, value) for value in record.get("slices", ()))
            yield from [(BLANKS, "complete")] if "complete" in record else ()

    def _sides(self, record: Record) -> tuple[bool, bool]:
        """Whether the record's group is withheld, and whether what it is set against is."""
        attribute = record.get("attribute") or vars(self.result).get("attribute")
        group, reference = record.get("group"), record.get("reference")
        if isinstance(record.get("highest"), str):
            group, reference = record["lowest"], record["highest"]
        elif "impact_ratio" in record:
            reference = self._highest.get(
                (attribute, record["measure"], record["by"], record["slice"])
            )
        elif "against" in record and "period" not in record:
            reference = record["against"]
        outcome = record.get("stage") or record.get("outcome") or record.get("column")
        figure = outcome, record.get("measure")
        is_adjusted = bool(record.get("adjusted"))
        # Neither a median nor an adjusted gap is a sum. A step may be the raw gap.
        is_sum = figure[1] != "median_score" and not (is_adjusted and figure[1])
        hidden, sides = self._hidden(figure, is_sum), [False, False]
        if self._is_second_figure(record, attribute):
            return True, True
        if is_adjusted and self._rests_on_few(attribute, group, *next(self._places(record))):
            return True, False
        for place in self._places(record) if hidden else ():
            for side, name in enumerate((group, reference)):
                if name == REST or (side == 0 and name is None):
                    sides[side] |= (attribute, name, *place) in self._totals(figure, is_sum)
                else:
                    sides[side] |= (attribute, name, *place) in hidden
        return sides[0], sides[1]

    def _rests_on_few(self, attribute: object, group: object, *place: str | None) -> bool:
        return any(
            (cell.attribute, *cell[2:]) == (attribute, *place) and group in (cell.group, REST)
            for cell in self.with_few_peers
        )

    def _totals(self, figure: Figure, is_sum: bool) -> set[Any]:
        """The sums that hold a withheld cell: the rest, an attribute's groups, and everyone."""
        if ("totals", figure, is_sum) not in self._decided:
            totals: set[Any] = set()
            for attribute, group, *place in self._hidden(figure, is_sum):
                totals |= {(attribute, None, *place), (None, None, *place)}
                totals |= {(attribute, REST, place[0], None)} if place[0] else set()
                if group != self._references.get(attribute):
                    totals.add((attribute, REST, *place))
            self._decided["totals", figure, is_sum] = totals
        return self._decided["totals", figure, is_sum]

    def _frame(self, name: str, frame: pl.DataFrame) -> pl.DataFrame:
        own, other, is_chosen, is_present = self._marks(name, frame)
        if name == "influential":
            # The gap with one row, beside the gap without it, tells of that row.
            return frame.with_columns(
                withhold("gap", own | other), withhold("gap_without", ~_NEVER)
            )
        if name == "conclusions":
            # Its `other` is the figure by the method that is not quoted.
            few = pl.col("attribute").is_in(list(filter(self.has_few_unknown, self._references)))
            frame = frame.with_columns(other=pl.when(~few).then("other"))
        counts = {"n": own & is_chosen, "reference_n": other & is_chosen}
        own, other = own | self._is_few(frame, "n"), other | self._is_few(frame, "reference_n")
        changes = []
        for column, kind in frame.schema.items():
            hides = own if column in _OWN else other if column == "reference_rate" else own | other
            if name == "rates" and column in ("low", "high", "se"):
                # The ends of a median's interval would be among the few highest and lowest values.
                is_median = pl.col("measure") == "median_score"
                hides |= is_median & self._is_few(frame, "n", 4 * self.least)
            if column in counts:
                changes += [withhold(column, counts[column])] * frame.select(
                    counts[column].any()
                ).item()
            elif column in _COUNTS or (kind == pl.Float64 and column not in _OPEN):
                # That a figure is undefined can be news, as when a ratio is to a rate of zero.
                undefined = is_present if column in _MAY_BE_UNDEFINED else _NEVER
                changes.append(withhold(column, hides, undefined))
            elif column in _FLAGS or (column in ("other", "reason") and "group" in frame.columns):
                changes.append(pl.when(~hides).then(column).alias(column))
        return frame.with_columns(changes)

    @cached_property
    def _hides_any(self) -> bool:
        return (
            any((*self._cells.values(), *self._in_sums.values(), self.with_few_peers))
            or self._has_few_blanks
            or any(map(self.has_few_unknown, self._references))
        )

    def _marks(self, name: str, frame: pl.DataFrame) -> list[pl.Expr]:
        """For each record: its two `_sides`, if its count is an outcome, and if it has people."""
        has_groups = "group" in frame.columns or name in ("overall", "gaps")
        if not (frame.height and has_groups and self._hides_any):
            return [_NEVER] * 4
        keys = [key for key in _KEYS if frame.schema.get(key) in (pl.String, pl.Boolean)]
        rows, answers = frame.select(keys).rows(), {}
        for row in set(rows):
            record = _IMPLIED.get(name, {}) | dict(zip(keys, row, strict=True))
            if name in ("results", "cells"):
                record["reference"] = self._references.get(record["attribute"])
            # Some figures for everyone, such as an MCC, are no sum of the groups' figures.
            is_open = name in ("results", "changes") and record["group"] is None
            if is_open or not any(sides := self._sides(record)):
                answers[row] = (False,) * 4
                continue
            place = next(self._places(record))
            groups = filter(None, map(record.get, ("group", "reference")))
            is_present = all(
                group == REST or (record.get("attribute"), group, *place) in self.people
                for group in groups
            )
            answers[row] = *sides, self._counts_an_outcome(record), is_present
        return [
            pl.lit(pl.Series(mark)) for mark in zip(*map(answers.__getitem__, rows), strict=True)
        ]

    def _counts_an_outcome(self, record: Record) -> bool:
        """Those who reach a stage, get a bonus or have a good truth are no plain count."""
        outcome, measure = record.get("outcome"), record.get("measure")
        if outcome is not None and self.scope and outcome in self.scope.stages[1:]:
            return True
        is_chosen = _needs_truth(measure) or outcome == vars(self.result).get("bonus", "")
        return is_chosen and any(
            self._counted(figure) < self._counted(self._main)
            for figure in self._people
            if figure[1] == measure and outcome in (None, figure[0])
        )

    def _is_few(self, frame: pl.DataFrame, column: str, least: int | None = None) -> pl.Expr:
        if column not in frame.columns:
            return _NEVER
        return pl.col(column).is_between(0, least or self.least, "none").fill_null(False)


def withhold(column: str, where: pl.Expr, even_if_null: pl.Expr = _NEVER) -> pl.Expr:
    """A column of numbers with `WITHHELD` in some rows."""
    cells = pl.col(column).cast(pl.Float64)
    return (
        pl.when(where & (cells.is_not_null() | even_if_null))
        .then(WITHHELD)
        .otherwise(cells)
        .alias(column)
    )


def _needs_truth(measure: str | None) -> bool:
    return measure in MEASURES and "truth" in MEASURES[measure].needs
