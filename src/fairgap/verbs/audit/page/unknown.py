"""What the rows of unknown group could do to each gap."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from fairgap.analysis.scope import ASSUMPTIONS
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital
from fairgap.document.charts.curves import tipping_plot
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit, estimate
from fairgap.document.exhibits.gaps import METHODS, interval_exhibit
from fairgap.document.exhibits.shared import Record, clearance, indexed, one, split
from fairgap.document.exhibits.wording import gap_scale, group_name
from fairgap.table.groups import REST
from fairgap.verbs.audit.page.attributes import (
    AttributeView,
    lead_contrast,
    limit_lines,
    pair_name,
    reference_limits,
)

# Each end of a range, and its limit once chance is allowed for.
_ENDS = {"lowest": "low", "highest": "high"}


def opening(attributes: Sequence[AttributeView]) -> str:
    used = {method for view in attributes if view.has_unknown for method in view.methods}
    stated = (
        f"The estimate “{METHODS[name]}” ({name}) is right if, {text}."
        for name, text in ASSUMPTIONS.items()
        if name in used
    )
    return " ".join(["Each estimate rests on something that the data cannot confirm.", *stated])


def methods(attribute: AttributeView) -> Iterator[Exhibit]:
    result = attribute.result
    keys = {"measure": result.design.measure, "contrast": lead_contrast(result)}
    if not (bounds := indexed(attribute.of(result.bounds, **keys), "group")):
        return
    scale = gap_scale(attribute.measure(), keys["contrast"], reference_limits(attribute, **keys))
    extremes = {
        f"{end.title()} possible": {group: _end(bounds[group], end, scale.form) for group in bounds}
        for end in _ENDS
    }
    tipping_odds = {group: _tipping_point(ends) for group, ends in bounds.items()}
    yield interval_exhibit(
        f"methods:{attribute.name}",
        f"How far unknown groups could move each gap, by {attribute.label}",
        f"The grey band holds the gap from {attribute.reference} whoever the unknown people are, "
        "with a margin for chance. The estimates inside it each assume more.",
        attribute.label,
        {METHODS[name]: attribute.gaps(method=name, **keys) for name in attribute.methods},
        scale,
        first=extremes,
        more={"Tipping odds": tipping_odds} if "robust" in attribute.methods else None,
        band=("Whoever they are", bounds),
        always=attribute.cited,
        notes=[_group_model(attribute.record)],
    )


def _end(bounds: Record, end: str, form: numbers.Form) -> Cell:
    return estimate({"estimate": bounds[end], _ENDS[end]: bounds[_ENDS[end]]}, form)


def _tipping_point(bounds: Record) -> Cell:
    if bounds["tipping_changes"] is None:
        return Cell(numbers.UNDEFINED)
    odds = "never" if bounds["tipping_odds"] is None else numbers.fixed(bounds["tipping_odds"], 2)
    return Cell(odds, f"changes the {bounds['tipping_changes']}")


def _group_model(attribute: Record) -> str:
    text = f"The group is unknown in {count(attribute['unknown_rows'], 'row')}."
    if attribute["unlike_known_rows"]:
        text += f" Of these, {attribute['unlike_known_rows']:,} resemble no known row."
    if attribute["auc"] is not None:
        text += (
            f" The other columns predict it with an AUC of {numbers.decimal(attribute['auc'])}, "
            "where 0.5 is chance and 1 is perfect."
        )
    return text


def tipping(attribute: AttributeView) -> Iterator[Exhibit]:
    result, names = attribute.result, ("group", "reference", "measure", "contrast")
    shown = attribute.of(result.tipping).filter(pl.col("lowest").is_not_nan())
    if not (curves := dict(split(shown, *names))):
        return
    whole = result.requirements.filter(pl.col("stage").is_null(), attribute=attribute.name)
    required = indexed(whole, *names)
    leading, cited = (result.design.measure, lead_contrast(result)), attribute.cited[:1]

    def importance(pair: tuple[str, ...]) -> tuple[object, ...]:
        asked, group = required.get(pair, {}), pair[0]
        gap = clearance(curves[pair].row(0, named=True), 0 if pair[3] == "difference" else 1)
        is_decisive = asked.get("decisive", False)
        return is_decisive, bool(asked), pair[2:] == leading, group in cited, group != REST, gap

    pair = max(curves, key=importance)
    keys = dict(zip(names, pair, strict=True))
    curve = curves[pair].sort("odds").select("odds", "lowest", "highest", "low", "high")
    limits = limit_lines(result.requirements.filter(attribute=attribute.name, **keys))
    scale = gap_scale(attribute.measure(keys["measure"]), keys["contrast"], limits)
    # A verdict tips at its limit, which has no place on the curve of a different pair.
    turning = one(result.bounds, attribute=attribute.name, tipping_changes="sign", **keys)
    odds = required.get(pair, {}).get("tipping_odds") or turning.get("tipping_odds")
    table: list[Cells] = [
        [numbers.fixed(row["odds"], 2), *(_end(row, end, scale.form) for end in _ENDS)]
        for row in curve.to_dicts()
    ]
    others = len({group for group, *_ in curves}) - 1
    yield Exhibit(
        f"tipping:{attribute.name}",
        f"Tipping curve: {pair_name(keys)}",
        "Moving right, the odds that an unknown person is in this group stray further from what "
        "their other columns suggest. A conclusion lasts until the band reaches a line.",
        DisplayTable(["Odds shifted by", "Lowest", "Highest"], table, caption=scale.caption),
        partial(tipping_plot, curve.to_numpy(), scale.axis, odds),
        [f"The JSON has the curves of {count(others, 'other group')}."] if others else [],
    )


def within_slices(attribute: AttributeView) -> Iterator[Exhibit]:
    """The bounds and tipping points of the gaps in strata and subsets, and of adjusted gaps."""
    result, scale = attribute.result, gap_scale(attribute.measure())
    records = attribute.of(result.sensitivity, measure=result.design.measure).to_dicts()
    rows: list[Cells] = [
        [
            group_name(record["group"]),
            Cell(record["slice"] or "everyone", "comparable people" * record["adjusted"]),
            *(_end(record, end, scale.form) for end in _ENDS),
            "never" if record["can_reverse"] is False else numbers.fixed(record["tipping_odds"], 2),
        ]
        for record in records
    ]
    if rows:
        header = [
            capital(attribute.label),
            "Among",
            "Lowest possible",
            "Highest possible",
            "Tipping odds",
        ]
        yield Exhibit(
            f"sensitivity:{attribute.name}",
            "How far unknown groups could move the gaps within parts of the table, by "
            f"{attribute.label}",
            "The tipping odds say how far the unknown people's groups would have to stray from "
            "what their other columns suggest, for the gap to vanish.",
            DisplayTable(header, rows, labels=2, caption=scale.caption),
        )
