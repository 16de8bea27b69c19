"""What `alternatives` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.scope import Scope
from fairgap.analysis.verdict.judging import REQUIREMENTS
from fairgap.analysis.withholding.withheld import Withheld
from fairgap.core.findings import Finding
from fairgap.core.numbers import is_withheld
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, counts, figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS
from fairgap.table.roles import COLUMN_TYPES

_WHO = texts("candidate", "attribute", "group")
_ESTIMATE = figures("estimate", "se", "low", "high")
SCHEMAS = {
    "candidates": texts("candidate")
    | figures("cutoff", "selection_rate")
    | counts("tied_rows")
    | figures(
        "auc",
        "auc_se",
        "auc_low",
        "auc_high",
        "accuracy",
        "accuracy_se",
        "accuracy_low",
        "accuracy_high",
    )
    | booleans("better")
    | texts("reason", "verdict")
    | figures("passing_cutoff"),
    "conclusions": CONCLUSIONS | texts("candidate"),
    "rates": _WHO | texts("measure", "method") | counts("n") | _ESTIMATE | texts("reason"),
    "comparisons": COMPARISONS | texts("candidate"),
    "changes": _WHO | texts("reference", "measure", "contrast", "method") | _ESTIMATE,
    "spreads": _WHO
    | texts("reference")
    | figures("before", "after", "low", "high")
    | booleans("reverses"),
    "movers": _WHO | counts("n", "gained", "lost"),
    "curves": texts("candidate")
    | figures("cutoff", "selection_rate", "accuracy")
    | texts("attribute", "group", "reference", "method")
    | figures("rate", "ratio", "low", "high")
    | texts("verdict")
    | booleans("decisive"),
    "requirements": texts("candidate")
    | {name: kind for name, kind in REQUIREMENTS.items() if name != "tipping_odds"},
    "column_types": COLUMN_TYPES,
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AlternativesResult(Report):
    """Scores and cut-offs compared. Every score selects the same share of the same people.

    Attributes
    ----------
    candidates
        Each score, today's first. `better` is null for that one. `reason` is why another is not
        better: "no_clear_gain", "reverses_a_gap", "harms_a_group", "less_accurate" or "too_few".
        `verdict` is on the requirements in `marked`, and `passing_cutoff` is the nearest at which
        they clearly hold.
    conclusions, rates, comparisons
        Each group's status, figures and gaps under each score.
    changes
        A candidate less the first score. Everyone's `auc` and `accuracy` have no group.
    spreads
        The lowest selection rate as a ratio to the highest, `before` and `after` a change to the
        candidate, under which `group` is lowest. `low` and `high` bound the rise.
    movers
        The people whom a candidate selects anew (`gained`) and no longer (`lost`).
    curves
        Each cut-off, with the `verdict` there on the requirements in `marked`, and whether
        the group is `decisive` for it.
    requirements
        Of the candidates, or of the first score if it is the only one.
    """

    SCHEMAS = SCHEMAS
    # The user chose the share to select.
    SHOWS_TOTAL = True

    table: Mapping[str, int]
    examined: Scope
    truth: str
    marked: tuple[str, ...]
    verdict: str | None
    findings: tuple[Finding, ...]
    conclusions: pl.DataFrame
    candidates: pl.DataFrame
    rates: pl.DataFrame
    comparisons: pl.DataFrame
    changes: pl.DataFrame
    spreads: pl.DataFrame
    movers: pl.DataFrame
    curves: pl.DataFrame
    requirements: pl.DataFrame
    column_types: pl.DataFrame
    provenance: Provenance

    def _without(self, withheld: Withheld) -> Self:
        """Some findings quote a spread that their facts do not hold."""
        shown = super()._without(withheld)
        if not any(map(is_withheld, shown.spreads["after"])):
            return shown
        quoting = ("better_candidate", "candidate_not_better", "cutoff_that_holds")
        return replace(shown, findings=tuple(f for f in shown.findings if f.code not in quoting))
