"""The page of `fairgap scan`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.provenance import command_line
from fairgap.core.words import capital
from fairgap.document.charts.intervals import IntervalRow, interval_plot
from fairgap.document.document import (
    Cell,
    Cells,
    Chart,
    DisplayTable,
    Document,
    Exhibit,
    estimate,
    sections,
)
from fairgap.document.exhibits import examined
from fairgap.document.exhibits.gaps import gap_exhibits
from fairgap.document.exhibits.shared import MOST_DRAWN, Record
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording, gap_scale
from fairgap.measures.measure import Measure
from fairgap.verbs.scan.result import ScanResult

_ASSUMPTIONS = (
    "A rule is a pocket only if its gap stands out both as it is, and once each column's own "
    "effect on everyone is taken out. A place where both groups fare badly is no pocket.",
    "A pocket shows where a gap arises. It does not show why.",
)


def describe(result: ScanResult) -> Document:
    wording, about = Wording(result), result.examined
    measure = wording.measure(about.measure, about.outcome)
    scope = examined.scope(about, result.table, wording, result.provenance.source)
    scope += f" Searched: {count(sum(result.searches['rules']), 'rule')}."
    pockets = list(_pockets(result, measure))
    whole = result.comparisons.filter(pl.col("by").is_null(), measure=about.measure)
    summary = summarise(result, scope, "Where does the gap arise?")
    chart = next((Chart(each.title, each.draw) for each in pockets if each.draw), None)
    return Document(
        result=result,
        kind="A search for pockets",
        title=examined.subject(about, wording),
        summary=replace(summary, chart=chart),
        sections=sections(
            ("pockets", "Pockets", "", pockets),
            ("whole", "The whole table", "", gap_exhibits(result, whole, main=not pockets)),
            ("search", "What was searched", "", _searches(result, measure, wording)),
        ),
        making=examined.making(about, result.table, _ASSUMPTIONS),
        confidence=about.confidence,
    )


def _pockets(result: ScanResult, measure: Measure) -> Iterator[Exhibit]:
    pockets = [_told(pocket, measure) for pocket in result.pockets.to_dicts()]
    if not pockets:
        return
    scale, unit = gap_scale(measure), measure.unit
    names = [f"{at}. {each['group']}: {each['rule']}" for at, each in enumerate(pockets, 1)]
    gaps: list[Cells] = [
        [
            name,
            *(scale.form(pocket[side]) for side in ("inside", "outside")),
            estimate(pocket, scale.form, "excess"),
            numbers.p_value(pocket["p_value"]),
        ]
        for name, pocket in zip(names, pockets, strict=True)
    ]
    drawn = [
        IntervalRow(
            name,
            {
                side: (pocket[key], None, None)
                for side, key in (("inside", "inside"), ("elsewhere", "outside"))
            },
        )
        for name, pocket in zip(names, pockets[: MOST_DRAWN // 2], strict=False)
    ]
    yield Exhibit(
        "pockets",
        f"The gap in {measure.label}, inside each pocket and elsewhere",
        "The excess is how far the two differ. A search flatters what it finds, so trust its range "
        "more than its figure.",
        DisplayTable(
            ["Pocket", "Inside", "Elsewhere", "Excess", "p"],
            gaps,
            caption=scale.caption,
            interval="allowing for chance and for the search",
        ),
        partial(interval_plot, drawn, scale.axis),
        main=True,
    )
    people: list[Cells] = [
        [
            Cell(str(at), command_line(w for text in pocket["where"] for w in ("--where", text))),
            f"{pocket['group']} against {pocket['reference']}",
            *(numbers.whole(pocket[key]) for key in ("rows", "n")),
            *(unit.value(pocket[key]) for key in ("rate", "reference_rate")),
            numbers.whole(pocket["people"]),
        ]
        for at, pocket in enumerate(pockets, 1)
    ]
    header = [
        "Pocket",
        "Groups",
        "People",
        "In the group",
        "Its figure",
        "The reference's",
        "People affected",
    ]
    guide = "Add a pocket's flags to an audit, to examine it alone."
    yield Exhibit("people", "Who is in each pocket", guide, DisplayTable(header, people, labels=2))


def _told(pocket: Record, measure: Measure) -> Record:
    """The records are of the favourable share, also where a harm is told."""
    if pocket["measure"] == measure.name:
        return pocket
    turned = {key: -pocket[key] for key in ("inside", "outside", "excess")}
    turned |= {key: 1 - pocket[key] for key in ("rate", "reference_rate")}
    return {**pocket, **turned, "low": -pocket["high"], "high": -pocket["low"]}


def _searches(result: ScanResult, measure: Measure, wording: Wording) -> Iterator[Exhibit]:
    rows: list[Cells] = [
        [
            Cell(
                f"{search['group']} against {search['reference']}",
                wording.column(search["attribute"]),
            ),
            *(numbers.whole(search[key]) for key in ("columns", "depth", "rules")),
            numbers.percent(search["missed_share"]),
            measure.unit.bare_gap(search["missed_excess"], ""),
        ]
        for search in result.searches.to_dicts()
    ]
    if rows:
        yield Exhibit(
            "searches",
            "The rules, and what could have been missed",
            "A pocket with this share of the rows would be found four times in five if its gap "
            "differed from elsewhere by this much. A smaller one needs more.",
            DisplayTable(
                [
                    "Groups",
                    "Columns",
                    "Conditions",
                    "Rules",
                    "Share",
                    capital(f"excess{measure.unit.heading}"),
                ],
                rows,
            ),
        )
