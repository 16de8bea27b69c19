"""The report of a model's audit over several completed tables."""

from collections.abc import Iterator

import polars as pl

from fairgap.core import numbers
from fairgap.core.arguments import as_list
from fairgap.core.findings import count
from fairgap.core.words import capital
from fairgap.document.document import (
    Cells,
    DisplayTable,
    Document,
    Exhibit,
    Methodology,
    estimate,
    sections,
)
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.examined import quoted
from fairgap.document.exhibits.gaps import gap_exhibits
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording, group_name
from fairgap.verbs.audit_model.rates import draws_advised
from fairgap.verbs.audit_model.result import PooledAudit

# The rows that findings count, by their codes.
_ROWS = {
    "decisions_imputed": "with a decision that depends on the filling",
    "unknown_group": "with {attribute} unknown",
}


def describe(result: PooledAudit) -> Document:
    good = as_list(result.provenance.settings.get("favorable")) or ["1", "true", "yes"]
    examined = (
        f"The decisions that a model would make for {count(result.rows, 'row')}, if the "
        f"{result.incomplete_rows:,} with blanks had none. Those were filled {result.draws} times. "
        f"A good decision is {quoted(good)}."
    )
    whole = result.comparisons.filter(pl.col("by").is_null())
    subsets = result.comparisons.drop_nulls("by").filter(measure="selection_rate", method="known")
    parts = gap_exhibits(result, subsets, "slice", name="subsets") if result.incomplete_rows else ()
    wording, conclusions = Wording(result), result.conclusions.filter(pl.col("by").is_null())
    selection = pl.col("measure") == "selection_rate"
    tables = [
        *conclusion_exhibits(wording, conclusions.filter(selection), whole, main=True),
        *conclusion_exhibits(wording, conclusions.filter(~selection), whole),
    ]
    facts = [(finding.code, finding.facts) for finding in result.findings]
    return Document(
        result=result,
        kind="Audit of a model",
        title="A model's decisions, with the blanks filled",
        summary=summarise(result, examined),
        confidence=result.confidence,
        sections=sections(
            ("conclusions", "Conclusions", "", tables),
            ("gaps", "Gaps", "", gap_exhibits(result, whole)),
            ("subsets", "Rows with and without blanks", "", parts),
            ("blanks", "What the blanks leave open", "", _blanks(result, wording)),
        ),
        making=Methodology(
            [
                ("Complete", result.rows - result.incomplete_rows),
                ("With a blank feature", result.incomplete_rows),
            ],
            [
                "Given the features, the groups and the truth, whether a cell is blank does not "
                "depend on its value (missing at random). No test can confirm this.",
                "Rubin's rules pool the completed tables, so intervals allow for the blanks.",
            ],
            overlapping_rows=[
                (_ROWS[code].format(**f), f["rows"]) for code, f in facts if code in _ROWS
            ],
        ),
    )


def _blanks(result: PooledAudit, wording: Wording) -> Iterator[Exhibit]:
    gaps = result.disparities.filter(pl.col("fmi").fill_nan(0) > 0, subset="all")
    rows: list[Cells] = [
        [
            f"{capital(gap['contrast'])} in {wording.measure(gap['measure']).label}",
            f"{group_name(gap['group'])} against {gap['reference']}",
            numbers.percent(gap["fmi"]),
            numbers.whole(draws_advised(gap["fmi"])),
        ]
        for gap in gaps.to_dicts()
    ]
    if rows:
        table = DisplayTable(["Gap", "For", "Due to blanks", "Draws advised"], rows, labels=2)
        guide = "The part of each gap's variance that comes from filling the blanks."
        yield Exhibit("missing_information", "Missing information", guide, table)
    rows = [
        [
            wording.column(shift["column"]),
            "none" if shift["amount"] is None else numbers.amount(shift["amount"]),
            numbers.amount(shift["furthest"]),
            estimate(shift, numbers.points),
        ]
        for shift in result.shifts.to_dicts()
    ]
    if rows:
        table = DisplayTable(["Column", "Shift", "Furthest tried", "Gap then, points"], rows)
        guide = "The shift in a column's filled values at which the leading gap's status changes."
        yield Exhibit("shifts", "Tipping points", guide, table)
