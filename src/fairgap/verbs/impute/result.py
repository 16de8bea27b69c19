"""How well a table was imputed."""

from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, counts, figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS
from fairgap.table.roles import COLUMN_TYPES

_ERROR = texts("column", "metric", "attribute", "group")
_INTERVAL = figures("estimate", "low", "high")


@dataclass(frozen=True, eq=False, repr=False)
class ImputationResult(Report):
    """Diagnostics of an imputation. Any frame may be empty.

    Attributes
    ----------
    columns
        Each column that has blanks: its `kind` (number, date or label), how many of its cells
        are `missing`, and how many were `filled`.
    chains
        The mean of a column's imputed cells after each sweep of each draw, both counted from 1.
        For a label it is the share of the most common `level`. Dates count days from 1970.
    distributions
        The share of `observed` cells and of `imputed` cells in each `bin`: a level, a value or a
        range of values. Bins are in the order in which to show them.
    errors
        From hiding `n` known cells and imputing them. `metric` is `error_rate` for a label, and
        `mean_absolute_error` or `bias` (imputed minus true) for a number or date. `attribute`
        and `group` are null for all rows together.
    error_gaps
        Each group's error minus the reference group's. `clear` is as in `conclusions`.
    comparisons
        The gaps in error, and their ratios, in the columns that every verb gives.
    conclusions
        The status of each gap in error, with an interval that allows for looking at all of them.
    """

    SCHEMAS: ClassVar[dict[str, Any]] = {
        "columns": texts("column", "kind") | counts("missing", "filled"),
        "chains": texts("column", "level") | counts("draw", "sweep") | figures("mean"),
        "distributions": texts("column", "bin") | figures("observed", "imputed"),
        "errors": _ERROR | counts("n") | _INTERVAL,
        "error_gaps": _ERROR | texts("reference") | _INTERVAL | booleans("clear"),
        "comparisons": COMPARISONS,
        "conclusions": CONCLUSIONS,
        "column_types": COLUMN_TYPES,
    }

    method: str
    draws: int
    sweeps: int
    rows: int
    confidence: float
    columns: pl.DataFrame
    chains: pl.DataFrame
    distributions: pl.DataFrame
    errors: pl.DataFrame
    error_gaps: pl.DataFrame
    comparisons: pl.DataFrame
    conclusions: pl.DataFrame
    column_types: pl.DataFrame
    findings: tuple[Finding, ...]
    provenance: Provenance
