"""The page of `fairgap scan`."""

from collections.abc import Iterator

import polars as pl

from fairgap.analysis.scope import ASSUMPTIONS
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.provenance import command_line
from fairgap.core.words import capital
from fairgap.document.document import (
    Cell,
    Cells,
    DisplayTable,
    Document,
    Exhibit,
    estimate,
    sections,
)
from fairgap.document.exhibits import examined
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.gaps import gap_exhibits, interval_exhibit
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording, gap_scale
from fairgap.measures.measure import Measure
from fairgap.verbs.scan.result import POCKET, ScanResult

_ASSUMPTIONS = (
    "A rule is a pocket only if its gap stands out both as it is, and once each column's own "
    "effect on everyone is taken out. A place where both groups fare badly is no pocket.",
    "A pocket shows where a gap arises. It does not show why.",
)


def describe(result: ScanResult) -> Document:
    scope = result.examined
    wording = Wording(result, scope)
    measure = wording.measure(scope.measure, scope.outcome)
    opening = examined.scope(scope, result.table, wording, result.provenance.source)
    opening += f" Searched: {count(sum(result.searches['rules']), 'rule')}."
    pockets = list(_pockets(result, measure, wording)) if result.pockets.height else []
    named = pl.col("by").replace(POCKET, "pocket")
    conclusions = conclusion_exhibits(
        wording,
        result.conclusions.with_columns(named),
        result.comparisons.with_columns(named),
        main=not pockets,
    )
    gaps = gap_exhibits(
        result, result.comparisons.filter(pl.col("by").is_null(), measure=measure.name)
    )
    estimated = [
        f"The search uses the method {method!r}. It assumes that, {ASSUMPTIONS[method]}."
        for method in sorted(set(result.searches["method"]) - {"known"})
    ]
    return Document(
        result=result,
        kind="A search for pockets",
        title=examined.subject(scope, wording),
        summary=summarise(result, opening, "Where does the gap arise?", pockets),
        sections=sections(
            ("pockets", "Pockets", "", pockets),
            ("conclusions", "Conclusions", "A pocket's ranges allow for the search.", conclusions),
            ("whole", "The whole table", "", gaps),
            ("search", "What was searched", "", _searches(result, measure, wording)),
        ),
        making=examined.making(scope, result.table, [*_ASSUMPTIONS, *estimated]),
        confidence=scope.confidence,
    )


def _pockets(result: ScanResult, measure: Measure, wording: Wording) -> Iterator[Exhibit]:
    scale = gap_scale(measure)
    pockets = {
        f"{rank}. {wording.terms.sides(pocket)[0]}: {pocket['rule']}": pocket
        for rank, pocket in enumerate(result.pockets.to_dicts(), 1)
    }
    yield interval_exhibit(
        "pockets",
        f"The gap in {measure.label}, inside each pocket and elsewhere",
        "The excess is how far the two differ. A search flatters what it finds, so trust its range "
        "more than its figure.",
        "pocket",
        {
            heading: {name: {"estimate": pocket[side]} for name, pocket in pockets.items()}
            for heading, side in (("Inside", "inside"), ("Elsewhere", "outside"))
        },
        scale,
        more={
            "Excess": {name: estimate(p, scale.form, "excess") for name, p in pockets.items()},
            "p": {name: numbers.p_value(p["p_value"]) for name, p in pockets.items()},
        },
        weight=lambda name: -list(pockets).index(name),
        main=True,
        interval="allowing for chance and for the search",
    )
    rows: list[Cells] = [
        [
            Cell(str(rank), command_line(w for text in pocket["where"] for w in ("--where", text))),
            wording.terms.versus(pocket),
            *(numbers.whole(pocket[key]) for key in ("rows", "n")),
            *(measure.unit.value(pocket[key]) for key in ("rate", "reference_rate")),
            numbers.whole(pocket["people"]),
        ]
        for rank, pocket in enumerate(pockets.values(), 1)
    ]
    header = [
        "Pocket",
        "Groups",
        wording.people,
        "In the group",
        "Its figure",
        "The reference's",
        f"Excess, in {wording.people.lower()}",
    ]
    guide = "Add a pocket's flags to an audit, to examine it alone."
    yield Exhibit("people", "Who is in each pocket", guide, DisplayTable(header, rows, labels=2))


def _searches(result: ScanResult, measure: Measure, wording: Wording) -> Iterator[Exhibit]:
    rows: list[Cells] = [
        [
            Cell(wording.terms.versus(search), wording.column(search["attribute"])),
            *(numbers.whole(search[key]) for key in ("columns", "depth", "rules")),
            numbers.percent(search["missed_share"]),
            measure.unit.bare_gap(search["missed_excess"], ""),
        ]
        for search in result.searches.to_dicts()
    ]
    excess = capital(f"excess{measure.unit.heading}")
    header = ["Groups", "Columns", "Conditions", "Rules", "Share", excess]
    total = f"In all: {count(sum(result.searches['rules']), 'rule')}."
    if rows:
        yield Exhibit(
            "searches",
            "The rules, and what could have been missed",
            "A pocket with this share of the rows would be found four times in five if its gap "
            "differed from elsewhere by this much. A smaller one needs more.",
            DisplayTable(header, rows, caption=total),
        )
