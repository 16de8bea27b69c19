"""The frames that `explain` and `pay` both return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.explanation.explanation import Explanation
from fairgap.analysis.scope import Scope
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import Stack, counts, figures, texts, tidy
from fairgap.core.result import Result
from fairgap.measures.comparison import COMPARISONS, gap_frame
from fairgap.table.roles import COLUMN_TYPES

_PAIR = texts("attribute", "group", "reference")
_ESTIMATE = figures("estimate", "se", "low", "high")
_SLICE = texts("by", "slice")
SCHEMAS = {
    "conclusions": CONCLUSIONS,
    "comparisons": COMPARISONS | texts("blanks"),
    "steps": _PAIR | texts("method", "control") | _ESTIMATE | _SLICE,
    "decomposition": _PAIR | texts("method", "part") | _ESTIMATE | _SLICE,
    "coefficients": texts("attribute", "method", "term")
    | _ESTIMATE
    | figures("p_value")
    | texts("baseline")
    | counts("n", "baseline_n")
    | _SLICE,
    "fits": texts("attribute", "method", "blanks")
    | counts("rows", "terms")
    | figures("r_squared")
    | _SLICE,
    "influential": _PAIR | counts("row") | figures("gap", "gap_without"),
    "column_types": COLUMN_TYPES,
}
PAIRS = _PAIR | counts(
    *("people", "paired", "unmatched", "pairs", "partners", "unlike_pairs"),
    *("reverse_paired", "reverse_pairs"),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RegressionResult(Result):
    """The frames of a regression. Gaps are group − reference, and in logs for a logarithm.

    Attributes
    ----------
    table
        Every row that was read, accounted for.
    conclusions
        Each group's status, figure and interval, raw and adjusted, in every slice.
    comparisons
        Raw and adjusted gaps by each method. An adjusted one names its way with `blanks`.
    steps
        The raw gap, with a null `control`, then the gap once each control has been added.
    decomposition
        Each control's `part` of the raw gap, and what is `(unexplained)`. They sum to that gap.
    coefficients
        Every term with its HC1 error, in log-odds for a decision. Dates count in years.
        `n` counts a level's people, or those whom a number sets apart from its median.
    fits
        Each regression's rows, terms and R², which is McFadden's for a decision.
    influential
        Rows that move a gap by themselves, counted from 1 below the header.
    """

    SCHEMAS: ClassVar[Mapping[str, Mapping[str, Any]]] = SCHEMAS

    table: Mapping[str, int]
    subject: Scope
    findings: tuple[Finding, ...]
    conclusions: pl.DataFrame
    comparisons: pl.DataFrame
    steps: pl.DataFrame
    decomposition: pl.DataFrame
    coefficients: pl.DataFrame
    fits: pl.DataFrame
    influential: pl.DataFrame
    column_types: pl.DataFrame
    provenance: Provenance


def regression_frames(explanations: Sequence[Explanation]) -> dict[str, pl.DataFrame]:
    steps = [step for explanation in explanations for step in explanation.steps]
    parts = [part for explanation in explanations for part in explanation.parts]
    return {
        "steps": gap_frame(steps, SCHEMAS["steps"]),
        "decomposition": gap_frame(parts, SCHEMAS["decomposition"]),
        "coefficients": _coefficient_frame(explanations),
        "fits": tidy(map(_fit_record, explanations), SCHEMAS["fits"]),
    }


def _coefficient_frame(explanations: Iterable[Explanation]) -> pl.DataFrame:
    table = Stack(SCHEMAS["coefficients"])
    for each in explanations:
        if fitted := each.coefficients:
            table.add(
                len(fitted.terms),
                term=list(fitted.terms),
                baseline=list(fitted.baselines),
                n=fitted.people,
                baseline_n=fitted.baseline_people,
                p_value=fitted.p_values,
                **vars(fitted.intervals(each.gap.confidence)),
                **_keys(each),
            )
    return table.frame()


def _fit_record(explanation: Explanation) -> dict[str, object]:
    fitted = explanation.coefficients
    fit = {"terms": fitted.rank, "r_squared": fitted.r_squared} if fitted else {}
    return _keys(explanation) | {"rows": explanation.rows, **explanation.gap.keys, **fit}


def _keys(explanation: Explanation) -> dict[str, object]:
    return {name: getattr(explanation.gap, name) for name in ("attribute", "method", "by", "slice")}
