"""How well a table was imputed."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.withholding.withheld import Withheld, withhold
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, counts, figures, texts, tidy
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

    def _without(self, withheld: Withheld) -> Self:
        """A filled cell may be another person's value, and so may the end of a bin."""
        few = self.columns.filter(pl.col("filled") < withheld.least)["column"].to_list()
        columns = {column["column"]: column for column in self.columns.to_dicts()}
        bins = []
        for (name,), part in self.distributions.group_by("column", maintain_order=True):
            kind, known = columns[name]["kind"], self.rows - columns[name]["missing"]
            least = (withheld.least - 0.5) / known
            bins += part.to_dicts() if kind == "label" else _wide_bins(part.to_dicts(), least)
        return replace(
            super()._without(withheld),
            chains=self.chains.with_columns(withhold("mean", pl.col("column").is_in(few))),
            distributions=tidy(bins, self.SCHEMAS["distributions"]),
        )


def _wide_bins(bins: list[dict[str, Any]], least: float) -> list[dict[str, Any]]:
    """Neighbours are joined until each holds the `least` share. The outer ends go unnamed."""
    runs: list[list[dict[str, Any]]] = [[]]
    for each in bins:
        runs[-1].append(each)
        if sum(part["observed"] for part in runs[-1]) >= least:
            runs.append([])
    runs[-2:] = [[part for run in runs[-2:] for part in run]]
    joined = []
    for run in runs:
        low, high = run[0]["bin"].split(" to ")[0], run[-1]["bin"].split(" to ")[-1]
        name = f"{low} to {high}"
        if low == high and sum(part["observed"] for part in run) >= least:
            name = low
        elif len(runs) == 1:
            name = "(all)"
        elif run is runs[0]:
            name = f"{high} or less"
        elif run is runs[-1]:
            name = f"{low} or more"
        shares = {key: sum(part[key] or 0 for part in run) for key in ("observed", "imputed")}
        joined.append(run[0] | {"bin": name} | shares)
    return joined
