"""An audit pooled over several completed tables."""

from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.imputation.tipping import SHIFTS
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS
from fairgap.table.roles import COLUMN_TYPES

_FIGURES = figures("estimate", "se", "low", "high", "fmi")


@dataclass(frozen=True, eq=False, repr=False)
class PooledAudit(Report):
    """A model's audit over several completed tables. `conclusions` has each group's status.

    `rates` and `disparities` are those of `fairgap.audit` for known groups, with `fmi` added.

    `fmi`, the fraction of missing information, is the part of a figure's variance that is due
    to the blanks. `subset` tells rows by whether the model's features had any. `comparisons` also
    has the `robust` gaps, where some groups are unknown. `shifts` has the tipping point of each
    `shift`.
    """

    SCHEMAS: ClassVar[dict[str, Any]] = {
        "conclusions": CONCLUSIONS,
        "rates": texts("attribute", "group", "subset", "measure") | figures("n") | _FIGURES,
        "disparities": texts("attribute", "group", "reference", "subset", "measure", "contrast")
        | _FIGURES,
        "comparisons": COMPARISONS,
        "shifts": SHIFTS,
        "column_types": COLUMN_TYPES,
    }

    draws: int
    rows: int
    incomplete_rows: int
    confidence: float
    conclusions: pl.DataFrame
    rates: pl.DataFrame
    disparities: pl.DataFrame
    comparisons: pl.DataFrame
    shifts: pl.DataFrame
    column_types: pl.DataFrame
    findings: tuple[Finding, ...]
    provenance: Provenance
