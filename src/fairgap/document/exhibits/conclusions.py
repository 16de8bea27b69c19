"""The table of a result's `conclusions`, which holds the figures that its summary quotes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from fairgap.core import numbers
from fairgap.core.units import PerHead, Unit
from fairgap.core.words import capital
from fairgap.document.document import Cell, DisplayTable, Exhibit, estimate
from fairgap.document.exhibits.gaps import METHODS
from fairgap.document.exhibits.shared import Record, split
from fairgap.document.exhibits.wording import Wording, gap_scale
from fairgap.measures.measure import Measure
from fairgap.narrative.conclusions import times_as_often

STATUSES = {
    "worse": Cell("worse", tone="bad"),
    "better": Cell("better", tone="marked"),
    "differs": Cell("differs", tone="marked"),
    "depends_on_unknown": Cell("open", tone="unsure"),
    "unclear": Cell("not clear"),
    "too_few": Cell("too few"),
}
_SIDES = ", and so worse or better,"
GUIDE = (
    f"A gap is clear{_SIDES} if its whole range lies on one side of zero. It is open if that "
    "depends on the people whose group is not recorded."
)
_QUESTION = ("attribute", "outcome", "measure", "adjusted", "by")


def conclusion_exhibits(
    wording: Wording,
    conclusions: pl.DataFrame,
    comparisons: pl.DataFrame,
    *,
    main: bool = False,
    key: str | None = None,
    unit: Unit | None = None,
) -> Iterator[Exhibit]:
    """A table for each attribute, measure and way of slicing, with every method's estimate.

    Filter both frames until a group has one gap by each method, or name the `key` column, such as
    a candidate, whose values get a row each. With `main`, the whole table's are main tables.
    A `unit` replaces the outcome's own, as for gaps in logs.
    """
    differences = comparisons.filter(contrast="difference")
    for question, records in split(conclusions, *_QUESTION):
        attribute, outcome, name, adjusted, by = question
        asked = (
            pl.col(column).eq_missing(value)
            for column, value in zip(_QUESTION, question, strict=True)
        )
        table = _Table(
            wording, records, differences.filter(*asked), key or ("slice" if by else None), unit
        )
        setting = wording.terms.at_stage(table.stage)
        setting += " among comparable people" if adjusted else ""
        setting += f", in each {wording.column(by)}" if by else ""
        yield Exhibit(
            ":".join(
                filter(None, ["conclusions", name, outcome, attribute, adjusted and "adjusted", by])
            ),
            f"Conclusions by {wording.column(attribute)}{setting}: {table.measure.label}",
            GUIDE if table.measure.has_direction else GUIDE.replace(_SIDES, ""),
            table.drawn_up(),
            main=main and by is None,
        )


class _Table:
    """One question's conclusions, each under a row for its reference."""

    def __init__(
        self,
        wording: Wording,
        conclusions: pl.DataFrame,
        gaps: pl.DataFrame,
        key: str | None,
        unit: Unit | None,
    ) -> None:
        first = conclusions.row(0, named=True)
        self.wording, self.conclusions, self.key = wording, conclusions, key
        self.attribute, self.is_adjusted, self.by = (
            first[n] for n in ("attribute", "adjusted", "by")
        )
        self.measure: Measure = wording.measure(first["measure"], first["outcome"], unit)
        is_stage = wording.scope and first["outcome"] in wording.scope.stages
        self.stage = first["outcome"] if is_stage else None
        self.form = gap_scale(self.measure).form
        # By the value of the key, the method and the group: its gap; and its size and rate.
        self.gaps: dict[tuple[object, ...], Record] = {}
        self.levels: dict[tuple[object, ...], tuple[int, float | None]] = {}
        for gap in gaps.iter_rows(named=True):
            place = gap.get(key or ""), gap["method"]
            self.gaps[*place, gap["group"]] = gap
            self.levels[*place, gap["group"]] = gap["n"], gap["rate"]
            self.levels[*place, gap["reference"]] = gap["reference_n"], gap["reference_rate"]
        quoted = set(conclusions["method"])
        methods = [method for method in METHODS if method in gaps["method"]]
        is_known = "known" in methods
        others = (m for m in methods if is_known != m.startswith("proxy"))
        self.methods = [method for method in others if {method} != quoted]

    def drawn_up(self) -> DisplayTable:
        parts = split(self.conclusions, self.key) if self.key else [((None,), self.conclusions)]
        rows = [row for (value,), part in parts for row in self._rows(value, part.to_dicts())]
        # A column with nothing in it is left out.
        shown = {
            key: text for key, text in self._headings().items() if any(key in row for row in rows)
        }
        return DisplayTable(
            list(shown.values()),
            [[row.get(key, "") for key in shown] for row in rows],
            labels=2 if self.key else 1,
            caption=gap_scale(self.measure).caption,
            interval="allowing for chance"
            + (" in all these comparisons at once" * (len(self.conclusions) > 1)),
        )

    def _headings(self) -> dict[str, str]:
        return {
            "key": capital(self.wording.column(self.by if self.key == "slice" else self.key)),
            "group": capital(self.wording.column(self.attribute)),
            "people": "Rows" if self.measure.is_of_events else self.wording.people,
            "rate": "Rate"
            if self.measure.is_proportion
            else capital(self.measure.label.split()[0])
            + " per head" * isinstance(self.measure.unit, PerHead),
            "times": "Ratio",
            "gap": "Difference",
            **{method: METHODS[method] for method in self.methods},
            "status": "Conclusion",
            "affected": "Affected",
        }

    def _rows(
        self, value: str | None, records: Sequence[Record]
    ) -> Iterator[dict[str, str | Cell]]:
        first, opening = records[0], {"key": value} if value else {}
        yield opening | self._level(value, first["method"], first["reference"], "reference")
        for record in records:
            level = self._level(value, record["method"], record["group"])
            yield opening | level | self._gap(value, record)
        scope = self.wording.scope
        unknown = scope.unknown_rows.get(self.attribute) if scope else None
        # The count is of the whole table, and not all of them reach a stage.
        if (
            unknown
            and not (self.key or self.is_adjusted or self.stage)
            and "known" in (first["method"], *self.methods)
        ):
            size = Cell(numbers.whole(unknown), numbers.percent(unknown / self.wording.rows))
            yield {"group": "not recorded", "people": size}

    def _level(
        self, value: str | None, method: str, group: str, role: str = ""
    ) -> dict[str, str | Cell]:
        people, rate = self.levels.get((value, method, group), (None, None))
        cells: dict[str, str | Cell] = {
            "group": Cell(self.wording.terms.group(self.attribute, group), role),
            "people": numbers.whole(people),
        }
        if rate is not None:
            cells["rate"] = self.measure.unit.value(rate)
        return cells

    def _gap(self, value: str | None, record: Record) -> dict[str, str | Cell]:
        cells: dict[str, str | Cell] = {"gap": estimate(record, self.form)}
        cells["status"] = STATUSES[record["status"]]
        for method in self.methods:
            if record["other"] and record["other"]["method"] == method:
                cells[method] = estimate(record["other"], self.form)
            elif gap := self.gaps.get((value, method, record["group"])):
                cells[method] = self.form(gap["estimate"])
        rate, reference_rate = (
            self.levels.get((value, record["method"], record[side]), (0, None))[1]
            for side in ("group", "reference")
        )
        if self.measure.is_per_head and rate is not None and reference_rate:
            cells["times"] = Cell(times_as_often(rate, reference_rate))
        if record["status"] in ("unclear", "too_few") or record["people"] is None:
            return cells
        return cells | self._worse_side(value, record)

    def _worse_side(self, value: str | None, record: Record) -> dict[str, Cell]:
        """The people affected and a harm's ratio, also from the side of a worse reference."""
        names = [record["group"], record["reference"]]
        sides = [self.levels.get((value, record["method"], name), (0, None)) for name in names]
        (_, rate), (reference_size, reference_rate) = sides
        cells = {"affected": Cell(numbers.whole(record["people"]))}
        if rate and reference_rate and not self.measure.higher_is_better:
            cells["times"] = Cell(times_as_often(rate, reference_rate))
        if (record["estimate"] < 0) == self.measure.higher_is_better:
            return cells
        title = self.wording.terms.group(self.attribute, record["reference"])
        people = numbers.whole(abs(record["estimate"]) * reference_size)
        turned = {"affected": f"or {people} of {title}"}
        if rate and reference_rate:
            turned["times"] = f"{title}: {times_as_often(reference_rate, rate)}"
        return {key: replace(cell, detail=turned[key]) for key, cell in cells.items()}
