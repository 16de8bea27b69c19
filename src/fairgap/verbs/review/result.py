"""What `review` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.scope import Scope
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, counts, figures, texts
from fairgap.document.document import Document
from fairgap.document.report import Report

SCHEMAS: dict[str, dict[str, Any]] = {
    "steps": texts("step", "question", "analysis") | booleans("done") | texts("needs"),
    "conclusions": CONCLUSIONS
    | texts("step", "analysis", "standing")
    | booleans("rules_out_harm")
    | counts("n", "reference_n")
    | figures("rate", "reference_rate"),
    "changes": texts("step", "attribute", "group", "reference", "outcome", "measure")
    | booleans("adjusted")
    | texts("by", "slice")
    | figures("before", "before_rate", "before_reference_rate", "estimate", "low", "high")
    | texts("contrast", "status"),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ReviewResult(Report):
    """A job's steps, what each concluded, and the results of the verbs behind them.

    Attributes
    ----------
    steps
        Each step of the job. One that is not `done` has what it `needs`, or why it was refused.
    conclusions
        Each step's conclusions as its verb gives them, the weightiest first. `standing` is
        "finding" if the gap also holds allowing for the number of `questions`, and "lead" if it
        holds only by itself or depends on the unknown. A pocket's `slice` is its rule.
        `rules_out_harm` is whether the intervals exclude a gap that matters.
    changes
        With `before`: last time's gap, and the change since in the `contrast`, a difference or
        a ratio. `status` is "wider", "narrower", "reversed", "unclear" or "new".
        Withheld figures are null.
    analyses
        The result of each run of a verb, by the name that `steps` gives it.
    """

    SCHEMAS = SCHEMAS

    job: str
    about: Mapping[str, str]
    verdict: str | None
    questions: int
    findings: tuple[Finding, ...]
    steps: pl.DataFrame
    conclusions: pl.DataFrame
    changes: pl.DataFrame
    analyses: Mapping[str, Report]
    provenance: Provenance

    def _contents(self) -> dict[str, Any]:
        # `to_dict` fills it: an analysis's JSON is not all its fields.
        return super()._contents() | {"analyses": {}}

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON, with each analysis's own under `analyses`."""
        analyses = {name: report.to_dict() for name, report in self.analyses.items()}
        return super().to_dict() | {"analyses": analyses}

    @cached_property
    def _document(self) -> Document:
        """Its page takes every figure from an analysis's own document, which withholds."""
        return self._describe(self)


def scope_of(report: Report) -> Scope:
    """What an analysis examined. The verbs' results have it under different names."""
    return next(value for value in vars(report).values() if isinstance(value, Scope))
