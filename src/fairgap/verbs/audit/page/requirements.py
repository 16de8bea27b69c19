"""Each requirement, group by group."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from fairgap.core.words import listed
from fairgap.document.document import Cell, Exhibit, Tone
from fairgap.document.exhibits.gaps import METHODS, interval_exhibit
from fairgap.document.exhibits.shared import Record, split
from fairgap.document.exhibits.wording import gap_scale
from fairgap.measures.definitions import MEASURES
from fairgap.measures.measure import Measure
from fairgap.verbs.audit.page.attributes import AttributeView, limit_lines

_TONES: dict[str, Tone] = {"fail": "bad", "undecided": "unsure", "pass": "good"}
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


def rulings(attribute: AttributeView) -> Iterator[Exhibit]:
    required = attribute.result.requirements.filter(attribute=attribute.name)
    named = required.with_columns(pl.col("group").fill_null("no two groups to compare"))
    for (requirement,), found in split(named, "requirement"):
        records = {record["group"]: record for record in sorted(found.to_dicts(), key=_urgency)}
        first = found.row(0, named=True)
        measure = _measure(attribute, first["measure"])
        more = {"Verdict": {group: _verdict(record) for group, record in records.items()}}
        against = attribute.reference
        if not attribute.record["reference_named"]:
            against = "the group that is hardest for it"
            more["Against"] = {
                group: Cell(record["reference"] or "") for group, record in records.items()
            }
        aside = attribute.of(attribute.result.groups, set_aside=True)["group"]
        exhibit = interval_exhibit(
            f"requirement:{requirement}:{attribute.name}",
            f"{_in_words(first, measure)}, by {attribute.label}",
            f"Each group is set against {against}.",
            attribute.label,
            {first["contrast"].capitalize(): records},
            gap_scale(measure, first["contrast"], limit_lines(found)),
            more=more,
            weight={group: -_urgency(record) for group, record in records.items()}.__getitem__,
            notes=[f"Set aside from the verdict: {listed(aside, 30)}."] if len(aside) else [],
        )
        yield replace(exhibit, table=replace(exhibit.table, interval=_allowance(attribute, first)))


def _measure(attribute: AttributeView, name: str) -> Measure:
    """Equalized odds is the larger of two gaps, and so no measure itself."""
    if name in MEASURES:
        return attribute.measure(name)
    return replace(MEASURES["error_rate"], name=name, label=name.replace("_", " "))


def _urgency(record: Record) -> int:
    return -1 if record["decisive"] else [*_TONES, record["verdict"]].index(record["verdict"])


def _verdict(record: Record) -> Cell:
    tone = _TONES.get(record["verdict"], "neutral")
    return Cell(record["verdict"], "decides it" if record["decisive"] else "", tone)


def _in_words(record: Record, measure: Measure) -> str:
    side, limit = "at most" if "<" in record["operator"] else "at least", f"{record['limit']:.12g}"
    if record["contrast"] == "difference":
        limit = measure.unit.gap(record["limit"], "") + (" either way" if side == "at most" else "")
    return f"A {record['contrast']} in {measure.label} of {side} {limit}"


def _allowance(attribute: AttributeView, record: Record) -> str:
    """Why this range is wider than the one beside the same figure in the table of gaps."""
    text = "allowing for chance"
    if not (attribute.record["reference_named"] or attribute.has_two_groups):
        text += " in every pair of groups at once"
    if not attribute.has_unknown:
        return text
    method: str = record["method"]
    return text + _ALLOWANCES.get(method, f", {METHODS.get(method, method).lower()}")
