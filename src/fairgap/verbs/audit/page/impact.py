"""Adverse impact: for the whole table, each stratum and each stage, and under Local Law 144."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from fairgap.analysis.conclusion import FEWEST_TO_SET_STANDARD
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital
from fairgap.document.charts.bars import funnel_plot
from fairgap.document.charts.intervals import Axis, IntervalRow, interval_plot
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit, estimate
from fairgap.document.exhibits.shared import Record, drawn, indexed, split
from fairgap.document.exhibits.wording import group_name
from fairgap.verbs.audit.page.attributes import AttributeView
from fairgap.verbs.audit.result import ALL_STAGES, AuditResult

OPENING = (
    "These tables count the people whose group is known, and set each group against the one with "
    "the highest rate. The four-fifths rule flags a ratio below 0.8, with no allowance for chance. "
    "A gap beyond two standard deviations, or with p under 0.05, is customarily called significant."
)
LL144_OPENING = (
    "These tables count only people whose category is known, since inferred ones are not allowed "
    "in them. The law sets no pass mark: 0.8 is a customary screen."
)
_AXIS = Axis("impact ratio", 1, [0.8], limit_name="four-fifths screen", worse="lower")
# More strata than this share one table.
_MOST_TABLES = 6


def funnel(attribute: AttributeView) -> Iterator[Exhibit]:
    stages, column = attribute.result.design.stages, attribute.wording.column
    if not stages:
        return
    found = indexed(
        attribute.of(attribute.result.impact).filter(pl.col("by").is_null()), "group", "outcome"
    )
    entered = {group: found[group, stage]["n"] for group, stage in found if stage == stages[0]}
    steps = {stage: capital(column(stage)) for stage in stages} | {ALL_STAGES: "First to last"}
    table: list[Cells] = [
        [group, numbers.whole(people), *(_stage(found.get((group, stage))) for stage in steps)]
        for group, people in entered.items()
    ]
    header = [capital(attribute.label), "Entered", *steps.values()]
    caption = "A flagged rate is below four-fifths of the highest group's at that stage."
    if attribute.result.impact["left"].count():
        header.append("Left")
        caption += " First to last allows for those who left between stages."
        table = [
            [*cells, numbers.percent(found.get((group, ALL_STAGES), {}).get("left"))]
            for group, cells in zip(entered, table, strict=True)
        ]

    def fates(group: str) -> list[float]:
        records = [found.get((group, stage), {"n": 0, "selected": 0}) for stage in stages]
        people = [
            records[-1]["selected"],
            *(step["n"] - step["selected"] for step in records[::-1]),
        ]
        return [number / entered[group] for number in people]

    shown, notes = drawn(
        [group for group, people in entered.items() if people],
        lambda group: (group in attribute.cited, entered[group]),
        "groups",
        "the largest",
    )
    names = ["got through", *(f"lost at {column(stage)}" for stage in stages[::-1])]
    yield Exhibit(
        f"funnel:{attribute.name}",
        f"Where each group is lost, by {attribute.label}",
        "The table gives the share who passed each stage, of those who reached it. The chart "
        "shares out everyone who entered; any gap at a bar's end is people with no decision.",
        DisplayTable(header, table, caption=caption),
        partial(funnel_plot, {group: fates(group) for group in shown}, names) if shown else None,
        notes,
        main=True,
    )


def _stage(record: Record | None) -> Cell:
    if record is None or record["rate"] is None:
        return Cell(numbers.UNDEFINED)
    is_flagged, stayers = record["below_four_fifths"], record["stayers"]
    marks = ["flagged"] if is_flagged else []
    marks += [] if stayers is None else [f"{stayers:,} stayed"]
    cell = Cell(numbers.percent(record["rate"]), ", ".join(marks))
    return replace(cell, tone="bad") if is_flagged else cell


def impact(attribute: AttributeView) -> Iterator[Exhibit]:
    terms = attribute.wording.terms
    header = [attribute.wording.people, "Selected", "Rate", "Ratio to highest", "Below four-fifths"]
    if terms.is_harm:
        header[1:4] = capital(terms.harm), "Rate", f"Share not {terms.harm}, against the highest"
    proviso = ""
    if terms.undirected:
        proviso = "This table holds only if {1} in {0} is good. ".format(*terms.undirected)
    header += ["Standard deviations", "Fisher's p", "Shortfall", "One person flips it"]
    for (outcome,), records in split(attribute.of(attribute.result.impact), "outcome"):
        words = (
            "first stage to last" if outcome == ALL_STAGES else attribute.wording.column(outcome)
        )
        if records["left"].count():
            proviso = "The rate allows for those who left, and so is not selected over people. "
        at_stage = f": {words}" if attribute.result.design.stages else ""
        for key, where, found in _slices(attribute, records, "below_four_fifths"):
            yield Exhibit(
                f"impact:{outcome}:{attribute.name}{key}",
                f"Adverse impact by {attribute.label}{where}{at_stage}",
                f"{proviso}The shortfall is how many more of the group would fare well if it and "
                "the highest group had the same rate. One person flips it if moving one selection "
                "from the highest group would put this one ahead.",
                _table(
                    attribute,
                    found,
                    [capital(attribute.label), *header],
                    partial(_impact_cells, is_harm=terms.is_harm),
                ),
            )


def _impact_cells(record: Record, is_harm: bool) -> Cells:
    is_highest = record["group"] == record["reference"]
    lacking = Cell(numbers.absent(record["ratio"]))
    answers = {True: Cell("yes", tone="bad"), False: Cell("no"), None: lacking}
    against: Cells = [
        answers[record["below_four_fifths"]],
        numbers.fixed(record["z"], 2, "+"),
        numbers.p_value(record["fisher_p"]),
        numbers.fixed(record["shortfall"], 1),
        "yes" if record["flips"] else answers[record["flips"]],
    ]
    return [
        Cell(
            group_name(record["group"]), ("lowest rate" if is_harm else "highest rate") * is_highest
        ),
        *count_cells(_harmed(record) if is_harm else record),
        numbers.decimal(record["ratio"]),
        *("" if is_highest else cell for cell in against),
    ]


def _harmed(record: Record) -> Record:
    return {
        "n": record["n"],
        "selected": record["n"] - record["selected"],
        "rate": None if record["rate"] is None else 1 - record["rate"],
    }


def count_cells(record: Record) -> Cells:
    return [*map(numbers.whole, (record["n"], record["selected"])), numbers.percent(record["rate"])]


def _slices(
    attribute: AttributeView, records: pl.DataFrame, flag: str | pl.Expr
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """The records of each table, after what its name and its title end with.

    Strata that share a table come in order of their people who are in a flagged group.
    """
    for (by,), found in split(records, "by"):
        column = attribute.wording.column(by)
        if by is None:
            yield "", "", found
        elif found["slice"].n_unique() <= _MOST_TABLES:
            for (name,), part in split(found, "slice"):
                yield f":{by}:{name}", f", where {column} is {name}", part
        else:
            flagged = pl.col("n").filter(flag).sum().over("slice")
            yield (
                f":{by}",
                f", in each {column}",
                found.sort(-flagged, "slice", maintain_order=True),
            )


def _table(
    attribute: AttributeView,
    found: pl.DataFrame,
    header: list[str],
    cells: Callable[[Record], Cells],
    caption: str = "",
) -> DisplayTable:
    records = found.to_dicts()
    if found["slice"].n_unique() == 1:
        return DisplayTable(header, list(map(cells, records)), caption=caption)
    by = capital(attribute.wording.column(found["by"][0]))
    rows = [[record["slice"], *cells(record)] for record in records]
    return DisplayTable([by, *header], rows, labels=2, caption=caption)


def tests(attribute: AttributeView) -> Iterator[Exhibit]:
    """Against the reference, where the table of impact is against another group."""
    result = attribute.result
    highest = attribute.of(result.impact).filter(pl.col("by").is_null())["reference"]
    found = attribute.of(result.tests).select("group", "z", "fisher_p", "shortfall")
    rows = [
        [group_name(group), numbers.fixed(z, 2, "+"), numbers.p_value(p), numbers.fixed(short, 1)]
        for group, z, p, short in found.rows()
    ]
    if rows and set(highest) != {attribute.reference}:
        yield Exhibit(
            f"tests:{attribute.name}",
            f"Significance and shortfall by {attribute.label}, against {attribute.reference}",
            "The shortfall is how many more of the group would fare well at equal rates. A "
            f"negative one is a shortfall of {attribute.reference}.",
            DisplayTable(
                [capital(attribute.label), "Standard deviations", "Fisher's p", "Shortfall"], rows
            ),
        )


def ll144_words(attribute: AttributeView, measure: str) -> tuple[str, str, str]:
    """What the law's rate is called, who counts towards it, and how to read its table."""
    guide = "An impact ratio is a category's rate divided by the highest category's."
    if measure != "scoring_rate":
        return "Selection rate", "Selected", f"The rate is the share who were selected. {guide}"
    score = attribute.measure("mean_score")
    side = "above" if score.higher_is_better else "below"
    median = score.unit.value(attribute.result.design.median_score)
    guide = f"The rate is the share who scored {side} the median of everyone, {median}. {guide}"
    return "Scoring rate", f"{capital(side)} median", guide


def about_leavers(attribute: AttributeView, records: pl.DataFrame) -> str:
    """What to add under a table of the law's `records` from first to last, if any of them left."""
    rated = records.filter(measure="selection_rate")
    keys = set(rated.select("by", "slice", "group").rows())
    impact = attribute.of(attribute.result.impact).filter(pl.col("left") > 0).to_dicts()
    left = [record for record in impact if (record["by"], record["slice"], record["group"]) in keys]
    if not left:
        return ""
    text = (
        " Some people left between stages, so the rate from first to last is the product of the "
        "stages' rates, and not the number selected over the people."
    )
    if any(record["stayers"] is not None for record in left):
        text += (
            " Where most of a category left, its rate rests on the few who stayed. With under "
            f"{FEWEST_TO_SET_STANDARD} of them it is not taken as the highest, unless all are so."
        )
    return text


def ll144_records(result: AuditResult) -> pl.DataFrame:
    return pl.concat([result.ll144, result.ll144_strata])


def ll144(attribute: AttributeView) -> Iterator[Exhibit]:
    unknown = count(attribute.record["unknown_assessed"], "person", "people")
    for (measure,), records in split(attribute.of(ll144_records(attribute.result)), "measure"):
        rate, chosen, guide = ll144_words(attribute, measure)
        header = ["Category", "People", chosen, rate, "Impact ratio"]
        for key, where, found in _slices(attribute, records, pl.col("impact_ratio") < 0.8):
            shown, notes = drawn(
                [] if key else found.to_dicts(),
                lambda record: (record["group"] in attribute.cited, record["n"]),
                "categories",
                "the largest",
            )
            rows = [
                IntervalRow(row["group"], {"": numbers.ends(row, "impact_ratio")}) for row in shown
            ]
            caption = "" if key else f"Of unknown category, and not counted: {unknown}."
            yield Exhibit(
                f"ll144:{measure}:{attribute.name}{key}",
                f"{rate}s and impact ratios by {attribute.label}{where}",
                guide + about_leavers(attribute, found),
                _table(attribute, found, header, _ll144_cells, caption),
                partial(interval_plot, rows, _AXIS) if rows else None,
                notes,
                main=bool(key) == bool(attribute.result.design.by),
            )


def _ll144_cells(record: Record) -> Cells:
    marks = {"highest": "highest rate", "under_2_percent": "under 2%", "set_aside": "set aside"}
    return [
        Cell(record["group"], ", ".join(text for key, text in marks.items() if record[key])),
        *count_cells(record),
        estimate(record, name="impact_ratio"),
    ]
