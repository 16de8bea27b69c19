"""What `by_group` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.groups.bounds import SENSITIVITY
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import counts, figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS

_RATE = texts("by", "slice") | counts("n") | figures("estimate", "se", "low", "high")
SCHEMAS = {
    "conclusions": CONCLUSIONS,
    "rates": texts("attribute", "group", "measure", "method") | _RATE | texts("reason"),
    "overall": texts("measure") | _RATE,
    "comparisons": COMPARISONS,
    "bounds": SENSITIVITY,
    "unknown": texts("attribute") | counts("rows"),
}
# The kind of a result's frames follows the inputs, which a type checker cannot know.
if TYPE_CHECKING:
    PandasOrPolars = Any
else:
    PandasOrPolars = pl.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class GroupMetrics(Report):
    """Metrics in each group. The frames are pandas' if any input was, and else Polars'.

    Attributes
    ----------
    conclusions
        Each group's status and the gap to quote. A function's clear gap only `differs`.
    rates
        Each group's figure with its interval. `reason` says why one is null.
    overall
        Each figure for everyone together.
    comparisons
        Each group's difference from the reference, and its ratio to it.
    unknown, bounds
        The rows of unknown group, and how far they could move each difference.
    """

    SCHEMAS: ClassVar[dict[str, Any]] = SCHEMAS

    rows: int
    confidence: float
    conclusions: PandasOrPolars
    rates: PandasOrPolars
    overall: PandasOrPolars
    comparisons: PandasOrPolars
    unknown: PandasOrPolars
    bounds: PandasOrPolars
    findings: tuple[Finding, ...]
    provenance: Provenance


class PandasView:
    """A result whose frames come out as pandas'. All else is the result's own."""

    def __init__(self, result: GroupMetrics) -> None:
        self._result = result

    def __getattr__(self, name: str) -> Any:
        if name == "_result":  # Unpickling asks before there is one.
            raise AttributeError(name)
        value = getattr(self._result, name)
        if name in SCHEMAS:
            import pandas as pd

            columns = {
                cells.name: cells.to_list() if cells.dtype == pl.Struct else cells.to_numpy()
                for cells in value
            }
            value = vars(self)[name] = pd.DataFrame(columns)
        return value

    def __dir__(self) -> list[str]:
        return dir(self._result)

    def __repr__(self) -> str:
        return repr(self._result)

    def _repr_html_(self) -> str:
        return self._result._repr_html_()
