"""Each requirement, group by group."""

from collections.abc import Iterator

import polars as pl

from fairgap.core import numbers
from fairgap.core.words import listed
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit
from fairgap.document.exhibits.gaps import METHODS, interval_exhibit
from fairgap.document.exhibits.shared import Record, split
from fairgap.document.exhibits.summary import TONES
from fairgap.document.exhibits.wording import Wording, gap_scale, group_name
from fairgap.measures.measure import Measure
from fairgap.verbs.audit.page.attributes import AttributeView, limit_lines
from fairgap.verbs.audit.result import AuditResult

OPENING = (
    "A group passes when its whole range is on the good side of the limit, and fails when the "
    "whole is on the bad side. Otherwise it is undecided. This is a statistical check against the "
    "limits chosen for the audit, not a legal opinion."
)
_ALLOWANCES = {
    "known": "",
    "bounds": " and for any grouping of the unknown people",
    "auto": " and for the people whose group is unknown",
}


def verdicts(attribute: AttributeView) -> Iterator[Exhibit]:
    required = attribute.result.requirements.filter(attribute=attribute.name)
    named = required.with_columns(pl.col("group").fill_null("no two groups to compare"))
    for (requirement,), found in split(named, "requirement"):
        records = {
            _label(record, attribute): record for record in sorted(found.to_dicts(), key=_urgency)
        }
        first = found.row(0, named=True)
        measure = attribute.measure(first["measure"])
        more = {"Verdict": {group: _verdict(record) for group, record in records.items()}}
        against = attribute.reference
        scale = gap_scale(measure, first["contrast"], limit_lines(found))
        if found["robust"].count():
            robust = {
                group: Cell(scale.form(record["robust"])) for group, record in records.items()
            }
            more = {METHODS["robust"]: robust} | more
        if attribute.is_estimated:
            spans = {
                group: numbers.span(r["lowest"], r["highest"], scale.form)
                for group, r in records.items()
            }
            more = {"The estimates": {group: Cell(span) for group, span in spans.items()}} | more
        if not attribute.record["reference_named"] or found["reference"].n_unique() > 1:
            against = "the group that is hardest for it"
            more["Against"] = {
                group: Cell(record["reference"] or "") for group, record in records.items()
            }
        aside = attribute.set_aside
        yield interval_exhibit(
            f"requirement:{requirement}:{attribute.name}",
            f"{_in_words(first, measure)}, by {attribute.label}",
            f"Each group is set against {against}.",
            attribute.label,
            {first["contrast"].capitalize(): records},
            scale,
            more=more,
            weight={group: -_urgency(record) for group, record in records.items()}.__getitem__,
            notes=[f"Set aside from the verdict: {listed(aside, 30)}."] if len(aside) else [],
            interval=_allowance(attribute, found),
        )


def what_would_settle(result: AuditResult, wording: Wording) -> Iterator[Exhibit]:
    """The figures behind the advice on an undecided verdict."""
    rows: list[Cells] = []
    for finding in (finding for finding in result.findings if finding.place):
        facts = finding.facts
        if finding.code == "rows_needed" and facts["rows"]:
            rows.append([f"Further rows, to {facts['verdict']}", numbers.whole(facts["rows"]), ""])
        elif finding.code == "tipping_point" and "needed" in facts:
            unit = wording.measure(facts["measure"], result.design.outcome).unit
            sides = zip(("group", "reference"), facts["needed"], facts["expected"], strict=True)
            rows += [
                [f"The unknown who are {group_name(facts[side])}", *map(unit.value, figures)]
                for side, *figures in sides
            ]
    if rows:
        table = DisplayTable(["What", "Needed", "Their other data suggest"], rows)
        yield Exhibit("settling", "What would settle the verdict, or undo it", "", table)


def _label(record: Record, attribute: AttributeView) -> str:
    return group_name(record["group"]) + attribute.wording.terms.place_of(record)


def _urgency(record: Record) -> int:
    return -1 if record["decisive"] else [*TONES, record["verdict"]].index(record["verdict"])


def _verdict(record: Record) -> Cell:
    tone = TONES.get(record["verdict"], "neutral")
    return Cell(record["verdict"], "decides it" if record["decisive"] else "", tone)


def _in_words(record: Record, measure: Measure) -> str:
    side, limit = "at most" if "<" in record["operator"] else "at least", f"{record['limit']:.12g}"
    if record["contrast"] == "difference":
        limit = measure.unit.gap(record["limit"], "") + (" either way" if side == "at most" else "")
    return f"A {record['contrast']} in {measure.label} of {side} {limit}"


def _allowance(attribute: AttributeView, records: pl.DataFrame) -> str:
    """Why this range is wider than the one beside the same figure in the table of gaps."""
    text = "allowing for chance"
    if records["corrected"].any():
        text += " (and, where a group would fail, for the number compared)"
    if not attribute.has_unknown:
        return text
    method: str = records["method"][0]
    return text + _ALLOWANCES.get(method, f", {METHODS.get(method, method).lower()}")
