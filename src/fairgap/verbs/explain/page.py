"""The page of `fairgap explain`."""

from collections.abc import Iterator

from fairgap.core import numbers
from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.words import capital, listed
from fairgap.document.document import DisplayTable, Document, Exhibit, sections
from fairgap.document.exhibits.regression import RegressionPage
from fairgap.document.exhibits.summary import summarise
from fairgap.verbs.explain.result import ExplainResult


def describe(result: ExplainResult) -> Document:
    page, subject = RegressionPage(result), result.subject
    outcome, making = page.wording.column(subject.outcome), page.making()
    groups = listed(map(page.wording.column, subject.methods))
    rows = count(making.rows[-1][1], "row")
    examined = f"{capital(outcome)} by {groups} in {rows}, allowing for {page.alike}."
    if subject.favorable:
        examined += f" Favourable: {preview(subject.favorable, 4)}."
    return Document(
        result=result,
        kind="A gap explained",
        title=f"{capital(outcome)} by {groups}",
        summary=summarise(result, examined),
        sections=sections(
            ("gaps", "The gap among comparable people", "", [*page.overview(), *page.blanks()]),
            ("parts", "What goes with each factor", "", page.parts()),
            ("steps", "Factor by factor", "", page.steps()),
            ("segments", "In each segment", "", page.segments()),
            ("pairs", "Comparable pairs", "", _pairs(result)),
            ("coefficients", "The regression in full", "", page.coefficients()),
        ),
        making=making,
        confidence=subject.confidence,
    )


def _pairs(result: ExplainResult) -> Iterator[Exhibit]:
    if result.pairs.is_empty():
        return
    counted = result.pairs.select(
        "group", "reference", "people", "paired", "pairs", "reverse_pairs"
    )
    yield Exhibit(
        "pairs",
        "People who fared worse than someone who looks no better",
        "Pairs also arise by chance, and from what the table does not record, in both directions. "
        "Each is a file to read, and not proof.",
        DisplayTable(
            ["Group", "Against", "People", "In a pair", "Pairs", "Pairs the other way"],
            [[*row[:2], *map(numbers.whole, row[2:])] for row in counted.rows()],
            labels=2,
        ),
    )
