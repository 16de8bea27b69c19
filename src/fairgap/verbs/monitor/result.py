"""What `monitor` returns."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.groups.bounds import SENSITIVITY
from fairgap.analysis.scope import Scope
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, counts, figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS
from fairgap.table.roles import COLUMN_TYPES

_ESTIMATE = figures("estimate", "se", "low", "high")
_WATCH = texts("attribute", "group", "requirement", "period", "reference")
SCHEMAS = {
    "conclusions": CONCLUSIONS,
    "periods": texts("period", "start", "end", "status") | counts("rows"),
    "rates": texts("attribute", "group", "measure", "method", "by", "slice")
    | counts("n")
    | _ESTIMATE,
    "comparisons": COMPARISONS,
    "sensitivity": SENSITIVITY,
    "changes": texts(
        "attribute", "group", "reference", "measure", "method", "period", "since", "against"
    )
    | _ESTIMATE
    | figures("mix", "mix_low", "mix_high"),
    "blanks": texts("column", "period") | counts("rows") | figures("share"),
    "evidence": _WATCH | figures("progress") | texts("judged_from"),
    "alerts": _WATCH | texts("since") | booleans("from_start"),
    "unjudged": texts("attribute", "group", "requirement") | counts("people"),
    "column_types": COLUMN_TYPES,
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MonitorResult(Report):
    """The gaps in each calendar period, their changes, and any alerts.

    A period is the `slice` of a record, and the column of dates is its `by`.

    Attributes
    ----------
    conclusions
        Each group's status in the whole table, as an audit gives it, and in each period.
    periods
        Every period from the first date to the last. `status` is complete, partial or empty.
    rates, comparisons, sensitivity
        In each period, and in the whole table: the figures, the gaps and their bounds.
    changes
        A period's gap less that of the `previous` period or of a `year` before. `mix` is the part
        that goes with a change in the controls.
    blanks
        Each period's share of blanks, in each group column, outcome and feature that has any.
    evidence
        After each period that is not partial: the evidence, as a share of what raises an alert.
        The rows since `judged_from` were judged together. It is null while they are too few.
    alerts
        The first period in which a requirement was shown to be breached for a group. `since`
        estimates when the breach began, and `from_start` is whether that is the first one judged.
    unjudged
        The groups that a requirement could not be judged for, and their people in complete periods.
    undecided
        Whether there is no alert, but a requirement or a group of 30 or more could not be judged.
    """

    SCHEMAS = SCHEMAS

    table: Mapping[str, int]
    examined: Scope
    date: str
    every: str
    required: tuple[str, ...]
    undecided: bool
    findings: tuple[Finding, ...]
    conclusions: pl.DataFrame
    periods: pl.DataFrame
    rates: pl.DataFrame
    comparisons: pl.DataFrame
    sensitivity: pl.DataFrame
    changes: pl.DataFrame
    blanks: pl.DataFrame
    evidence: pl.DataFrame
    alerts: pl.DataFrame
    unjudged: pl.DataFrame
    column_types: pl.DataFrame
    provenance: Provenance
