"""How much of a gap remains once other columns are allowed for."""

from collections.abc import Iterator
from functools import partial

from fairgap.auditing.result import AuditResult
from fairgap.report import numbers
from fairgap.report.charts.bars import bar_plot
from fairgap.report.charts.intervals import Row, interval_plot
from fairgap.report.document import Cell, Cells, Exhibit, Table, estimate
from fairgap.report.pages.audit import terms
from fairgap.report.pages.shared import (
    REST,
    capital,
    clearance,
    drawn,
    indexed,
    listed,
    split,
)

OPENING = (
    "These figures use known groups only. A column that accounts for a gap does not justify it: "
    "the column may itself stand in for the group."
)
_PARTS = ("explained", "unexplained", "not_comparable")


def adjusted(result: AuditResult) -> Iterator[Exhibit]:
    measure = result.design.measure
    form = terms.gap_form(measure, "difference")
    keys = {"subset": "all", "measure": measure, "contrast": "difference", "method": "known"}
    for attribute in terms.attributes(result):
        found = attribute.of(result.adjusted)
        gaps = found.filter(contrast="difference").to_dicts()
        if not gaps:
            continue
        raw = indexed(attribute.of(result.disparities, **keys), "group")
        odds = indexed(found.filter(contrast="odds_ratio"), "group")
        table: list[Cells] = [
            [own["group"], estimate(raw.get(own["group"], {}), form), estimate(own, form)]
            + ([estimate(odds.get(own["group"], {}))] if odds else [])
            for own in gaps
        ]
        shown, notes = drawn(gaps, clearance, "groups", "the clearest adjusted gaps")
        rows = [
            Row(
                own["group"],
                {"raw": numbers.ends(raw.get(own["group"], {})), "adjusted": numbers.ends(own)},
            )
            for own in shown
        ]
        header = [attribute.name, "Raw difference", "Adjusted difference"]
        yield Exhibit(
            f"adjusted:{attribute.name}",
            f"Adjusted gaps by {attribute.name}",
            f"The square is the gap from {attribute.reference!r} that remains among people who "
            f"are alike in {listed(result.design.controls, 8)}.",
            Table(header + ["Adjusted odds ratio"] * bool(odds), table),
            partial(interval_plot, rows, terms.gap_axis(measure, "difference")),
            notes,
        )


def explained(result: AuditResult) -> Iterator[Exhibit]:
    measure = result.design.measure
    form = terms.gap_form(measure, "difference")
    for attribute in terms.attributes(result):
        found = attribute.of(result.explained).drop_nulls("total")
        if found.is_empty():
            continue
        # The figure has room for one group, and the rest stands for them all.
        groups = sorted(split(found, "group"), key=lambda own: own[0] != (REST,))
        ranked = [
            sorted(own.to_dicts(), key=lambda record: -abs(record["explained"]))
            for _, own in groups
        ]
        lead = ranked[0][0]
        shown, notes = drawn(
            ranked[0], lambda own: abs(own["explained"]), "columns", "those that explain most"
        )
        parts = [part for part in _PARTS if part != "not_comparable" or (found[part] != 0).any()]
        who = "everyone else" if lead["group"] == REST else repr(lead["group"])
        table: list[Cells] = [
            [
                Cell(own["by"], own["group"] if len(ranked) > 1 else ""),
                *(form(own[part]) for part in parts),
                numbers.decimal(own["association"]),
            ]
            for records in ranked
            for own in records
        ]
        yield Exhibit(
            f"explained:{attribute.name}",
            f"Explained and unexplained gap by {attribute.name}",
            f"Each column, taken alone, splits the gap of {form(lead['total'])} between {who} and "
            f"{attribute.reference!r}. An association near 1 marks a proxy for the group.",
            Table(
                ["Column", *(capital(terms.label(part)) for part in parts), "Association"], table
            ),
            partial(
                bar_plot,
                [own["by"] for own in shown],
                {terms.label(part): [own[part] for own in shown] for part in parts},
                terms.gap_name(measure, "difference"),
            ),
            notes
            + ["The part that is not comparable comes from values that only one group has."]
            * ("not_comparable" in parts),
        )
