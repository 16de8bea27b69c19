"""The page of `fairgap explain`."""

from collections.abc import Iterator

from fairgap.core import numbers
from fairgap.document.document import Cells, DisplayTable, Document, Exhibit, estimate, sections
from fairgap.document.exhibits import examined
from fairgap.document.exhibits.regression import RegressionPage
from fairgap.document.exhibits.summary import summarise
from fairgap.verbs.explain.result import ExplainResult


def describe(result: ExplainResult) -> Document:
    page = RegressionPage(result)
    gaps = [*page.conclusions(adjusted=True, main=True), *page.overview(), *page.conclusions()]
    return Document(
        result=result,
        kind="A gap explained",
        title=examined.subject(result.subject, page.wording),
        summary=summarise(result, page.examined),
        sections=sections(
            ("gaps", "The gap among comparable people", "", gaps),
            ("parts", "What goes with each factor", "", page.parts()),
            ("steps", "Factor by factor", "", page.steps()),
            ("blanks", "Blank factors", "", [*page.blanks(), *_shifts(result, page)]),
            ("segments", "In each segment", "", page.segments()),
            ("pairs", "Comparable pairs", "", _pairs(result)),
            ("coefficients", "The regression", "", [*page.coefficients(), *page.influential()]),
        ),
        making=page.making(),
        confidence=result.subject.confidence,
    )


def _shifts(result: ExplainResult, page: RegressionPage) -> Iterator[Exhibit]:
    rows: list[Cells] = [
        [
            " ".join(filter(None, [shift["column"], shift["label"], shift["where"]])),
            page.wording.terms.group(shift["attribute"], shift["group"]),
            numbers.amount(shift["amount"]),
            numbers.amount(shift["furthest"]),
            estimate(shift, page.gap_unit.bare_gap),
        ]
        for shift in result.shifts.iter_rows(named=True)
    ]
    if rows:
        yield Exhibit(
            "shifts",
            "How far the blanks must be moved to change the finding",
            "A number's blanks move by an amount, and a label's by a multiple of its odds.",
            DisplayTable(
                ["Blanks", "Group", "Shift", "Furthest tried", "Gap there"], rows, labels=2
            ),
        )


def _pairs(result: ExplainResult) -> Iterator[Exhibit]:
    if result.pairs.is_empty():
        return
    columns = {
        "group": "Group",
        "reference": "Against",
        "people": "People",
        "paired": "In a pair",
        "unmatched": "No match",
        "pairs": "Pairs",
        "partners": "Different partners",
        "reverse_pairs": "Pairs the other way",
    }
    counted = result.pairs.select(list(columns))
    yield Exhibit(
        "pairs",
        "People who fared worse than someone similar who looks no better",
        "Pairs also arise by chance, and from what the table does not record, in both directions. "
        "Each is a file to read, and their number is no test.",
        DisplayTable(
            list(columns.values()),
            [[*row[:2], *map(numbers.whole, row[2:])] for row in counted.rows()],
            labels=2,
        ),
    )
