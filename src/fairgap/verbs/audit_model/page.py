"""The report of a model's audit over several completed tables."""

import polars as pl

from fairgap.core.findings import count
from fairgap.document.document import Document, Methodology, sections
from fairgap.document.exhibits.gaps import gap_exhibits
from fairgap.document.exhibits.summary import summarise
from fairgap.verbs.audit_model.result import PooledAudit


def describe(result: PooledAudit) -> Document:
    examined = (
        f"The decisions that a model would make for {count(result.rows, 'row')}, if the "
        f"{result.incomplete_rows:,} with blanks had none. Those were filled {result.draws} times."
    )
    whole = result.comparisons.filter(pl.col("by").is_null())
    subsets = result.comparisons.drop_nulls("by").filter(measure="selection_rate", method="known")
    parts = gap_exhibits(result, subsets, "slice", name="subsets") if result.incomplete_rows else ()
    return Document(
        result=result,
        kind="Audit of a model",
        title="A model's decisions, with the blanks filled",
        summary=summarise(result, examined),
        confidence=result.confidence,
        sections=sections(
            ("gaps", "Gaps", "", gap_exhibits(result, whole, main=True)),
            ("subsets", "Rows with and without blanks", "", parts),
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
        ),
    )
