"""How much of a gap remains once other columns are allowed for, or within each job or branch."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from fairgap.core import numbers
from fairgap.core.words import capital, listed
from fairgap.document.charts.bars import bar_plot
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit, estimate
from fairgap.document.exhibits.gaps import interval_exhibit
from fairgap.document.exhibits.shared import Record, drawn, indexed, one, split
from fairgap.document.exhibits.wording import gap_scale, group_name
from fairgap.verbs.audit.page.attributes import AttributeView, pair_name

OPENING = (
    "A column that accounts for a gap does not justify it: the column may itself stand in for the "
    "group."
)
_OVERALL, _POOLED = "(overall)", "(like for like)"


def adjusted(attribute: AttributeView) -> Iterator[Exhibit]:
    if not (gaps := attribute.gaps(adjusted=True)):
        return
    ratios = attribute.gaps(adjusted=True, contrast="odds_ratio")
    odds = {group: estimate(record) for group, record in ratios.items()}
    controls = listed(map(attribute.wording.column, attribute.result.design.controls), 8)
    yield interval_exhibit(
        f"adjusted:{attribute.name}",
        f"Adjusted gaps by {attribute.label}",
        f"The square is the gap from {attribute.reference} that remains among people who are "
        f"alike in {controls}.",
        attribute.label,
        {"Raw difference": attribute.gaps(), "Adjusted difference": gaps},
        gap_scale(attribute.measure()),
        more={"Adjusted odds ratio": odds} if odds else None,
        always=attribute.cited,
    )


def strata(attribute: AttributeView) -> Iterator[Exhibit]:
    result = attribute.result
    for (by,), pooled in split(attribute.of(result.stratified), "by"):
        yield _pooled(attribute, pooled.to_dicts())
        for found, notes in attribute.leading_groups(attribute.compared(by=by), most=3):
            yield _within(attribute, found, one(pooled, group=found["group"][0]), notes)


def _pooled(attribute: AttributeView, pooled: list[dict]) -> Exhibit:
    scale, overall = gap_scale(attribute.measure()), attribute.gaps(method="known")
    table: list[Cells] = [
        [
            group_name(record["group"]),
            numbers.whole(record["strata"]),
            estimate(overall.get(record["group"], {}), scale.form),
            estimate(record, scale.form, "difference"),
            estimate(record, name="odds_ratio"),
            numbers.p_value(record["p_value"]),
            numbers.p_value(record["homogeneity_p"]),
        ]
        for record in pooled
    ]
    header = [capital(attribute.label), "Strata", "Overall difference", "Pooled difference"]
    by, method = attribute.wording.column(pooled[0]["by"]), "(by regression)."
    if attribute.measure().is_per_head:
        method = "(Mantel–Haenszel)."
    if any(record[key] is not None for record in pooled for key in ("odds_ratio", "p_value")):
        header += ["Pooled odds ratio", "p for no gap", "p for agreement"]
        method = "(Mantel–Haenszel). A small p for agreement means that they differ (Breslow–Day)."
    return Exhibit(
        f"stratified:{attribute.name}{_key(attribute, pooled[0])}",
        f"Gaps by {attribute.label}, pooled within {by}",
        f"Each {by} is a stratum. Pooled figures compare a group with {attribute.reference} only "
        f"within strata {method}",
        DisplayTable(header, [row[: len(header)] for row in table], caption=scale.caption),
    )


def _within(
    attribute: AttributeView, found: pl.DataFrame, pooled: Record, notes: list[str]
) -> Exhibit:
    first, measure = found.row(0, named=True), attribute.measure()
    by, group = attribute.wording.column(first["by"]), first["group"]
    sized = found.drop_nulls("estimate").with_columns(size=pl.col("n") + pl.col("reference_n"))
    records = indexed(sized.sort(-pl.col("size"), maintain_order=True), "slice")
    every = attribute.result.comparisons.filter(by=first["by"])["slice"].n_unique()
    if lacking := every - len(records):
        notes = [f"Strata that lack one of the two groups are not listed: {lacking:,}.", *notes]
    totals = {_OVERALL: attribute.gaps(method="known").get(group, {})}
    if pooled:
        ends = numbers.ends(pooled, "difference")
        totals[_POOLED] = dict(zip(("estimate", "low", "high"), ends, strict=True))

    def rates(side: str) -> dict[str, Cell]:
        return {
            name: Cell(measure.unit.value(record[f"{side}rate"]), _of(record[f"{side}n"]))
            for name, record in records.items()
        }

    cited = [finding.facts.get("slice") for finding in attribute.result.findings]
    return interval_exhibit(
        f"strata:{attribute.name}:{group}{_key(attribute, first)}",
        f"Within each {by}: {pair_name(first)}",
        "If the like-for-like gap is much smaller than the overall one, or on the other side of "
        f"parity, the overall gap comes from who is in which {by}.",
        by,
        {"Difference": totals | records},
        gap_scale(measure),
        more={group_name(group): rates(""), first["reference"]: rates("reference_")},
        weight=lambda name: records.get(name, {}).get("size", 0),
        always=[*totals, *filter(None, cited)],
        notes=notes,
    )


def _key(attribute: AttributeView, record: Record) -> str:
    """With several columns of --by, what tells their exhibits apart."""
    return "" if record["by"] == attribute.result.design.by else f":{record['by']}"


def _of(people: int) -> str:
    return numbers.written(f"of {people:,}", people, "#,##0")


def explained(attribute: AttributeView) -> Iterator[Exhibit]:
    scale, column = gap_scale(attribute.measure()), attribute.wording.column
    defined = attribute.of(attribute.result.explained).drop_nulls("total")
    for found, notes in attribute.leading_groups(defined, most=2):
        records = found.sort(-pl.col("explained").abs(), maintain_order=True).to_dicts()
        shown, hidden = drawn(
            records, lambda record: abs(record["explained"]), "columns", "those that explain most"
        )
        parts = {"explained": "explained", "unexplained": "unexplained"}
        if any(scale.form(record["not_comparable"]) != scale.form(0) for record in records):
            parts["not_comparable"] = "not comparable"
            hidden.append("The part that is not comparable comes from values of one side only.")
        rows = [
            [
                column(record["by"]),
                *(scale.form(record[part]) for part in parts),
                numbers.decimal(record["association"]),
            ]
            for record in records
        ]
        yield Exhibit(
            f"explained:{attribute.name}:{records[0]['group']}",
            f"Explained and unexplained gap: {pair_name(records[0])}",
            f"Each column, taken alone, splits the gap of {scale.form(records[0]['total'])}. An "
            "association near 1 marks a column that is a proxy for the group.",
            DisplayTable(
                ["Column", *map(capital, parts.values()), "Association"],
                rows,
                caption=scale.caption,
            ),
            partial(
                bar_plot,
                [column(record["by"]) for record in shown],
                {name: [record[part] for record in shown] for part, name in parts.items()},
                scale.axis.title,
                scale.axis.ticks,
                stacked=True,
            ),
            hidden + notes,
        )
