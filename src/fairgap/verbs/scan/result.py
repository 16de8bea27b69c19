"""What `scan` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.scope import Scope
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import counts, figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS
from fairgap.table.roles import COLUMN_TYPES

# What a pocket's comparisons are sliced by.
POCKET = "(pocket)"
_PAIR = texts("attribute", "group", "reference")
SCHEMAS: dict[str, dict[str, Any]] = {
    "conclusions": CONCLUSIONS,
    "pockets": _PAIR
    | {"conditions": pl.List(pl.Struct(texts("column", "value")))}
    | counts("rows")
    | figures("inside", "outside", "excess", "low", "high", "p_value")
    | texts("rule", "measure", "method")
    | counts("n", "reference_n")
    | figures("rate", "reference_rate", "people")
    | {"where": pl.List(pl.String)},
    "searches": _PAIR
    | texts("method")
    | counts("columns", "depth", "rules")
    | figures("missed_share", "missed_excess"),
    "comparisons": COMPARISONS,
    "column_types": COLUMN_TYPES,
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScanResult(Report):
    """The pockets that a scan found, and the gaps inside them and in the whole table.

    Gaps are group − reference, in the share favoured, the share harmed or the mean score.

    Attributes
    ----------
    conclusions
        Each group's status in the whole table, and inside each pocket, allowing for the search.
    pockets
        The rules that survive the correction for searching, ranked by the people harmed. `excess`
        is the gap `inside` less the gap `outside`; its interval and `p_value` allow for the search.
        `people` is the excess times the group's `n` there, for a decision. `where` audits it.
    searches
        For each pair of groups: the rules tried, and the excess that a pocket with `missed_share`
        of the rows would need to be found four times in five.
    comparisons
        The gaps in the whole table, and inside each pocket, by every method. A pocket's
        intervals allow for the search.
    """

    SCHEMAS = SCHEMAS

    table: Mapping[str, int]
    examined: Scope
    findings: tuple[Finding, ...]
    conclusions: pl.DataFrame
    pockets: pl.DataFrame
    searches: pl.DataFrame
    comparisons: pl.DataFrame
    column_types: pl.DataFrame
    provenance: Provenance


def widens(pocket: Mapping[str, Any]) -> bool:
    """Whether the gap in a record of `pockets` is wider than elsewhere, or runs the other way."""
    return bool(pocket["inside"] * pocket["excess"] > 0)
