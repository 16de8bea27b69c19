"""What `proxy` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypedDict

import polars as pl

from fairgap.analysis.groups.validation import ACCURACY, CALIBRATION
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, figures, texts
from fairgap.document.report import Report
from fairgap.table.roles import COLUMN_TYPES

# The expected people in each group, and the known people who would give its gap as precisely.
GROUPS = texts("group") | figures("people", "share", "worth") | booleans("identified")


class MatchCounts(TypedDict):
    """Rows by whether a census table lists their value."""

    matched: int
    unmatched: int
    blank: int


class NameCounts(TypedDict):
    matched: int
    matched_in_part: int
    unmatched: int
    blank: int


@dataclass(frozen=True, eq=False, repr=False)
class ProxyResult(Report):
    """How the rows matched the census tables. `table` holds them with their probabilities."""

    SCHEMAS: ClassVar = {
        "groups": GROUPS,
        "accuracy": ACCURACY,
        "calibration": CALIBRATION,
        "column_types": COLUMN_TYPES,
    }

    rows: int
    rows_without_probabilities: int
    surnames: NameCounts
    areas: MatchCounts | None
    # Each group's new column.
    columns: Mapping[str, str]
    command: str
    findings: tuple[Finding, ...]
    first_names: NameCounts | None
    groups: pl.DataFrame
    # These two are empty unless some rows' group is known.
    accuracy: pl.DataFrame
    calibration: pl.DataFrame
    column_types: pl.DataFrame
    provenance: Provenance
    # The command writes the rows as it goes, and keeps none.
    _table: Any = None

    @property
    def table(self) -> Any:
        """The rows with a column for each group, as the kind of frame that was given."""
        return self._table
