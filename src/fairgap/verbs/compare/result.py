"""What `compare` returns. A cell is one treatment, model and encoding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypedDict

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.withholding.withheld import Withheld, withhold
from fairgap.core.findings import Finding
from fairgap.core.numbers import is_withheld
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, counts, figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS
from fairgap.table.roles import COLUMN_TYPES

_CELL, _WHO = texts("treatment", "model", "encoding"), texts("attribute", "group")
_INTERVAL = figures("estimate", "low", "high")
_CHANGED = texts("metric") | _INTERVAL | figures("change", "change_low", "change_high", "p_value")

SCHEMAS: dict[str, dict[str, Any]] = {
    "cells": _CELL
    | figures("mcc", "mcc_low", "mcc_high", "gap", "gap_low", "gap_high")
    | _WHO
    | booleans("unbeaten", "within_noise", "chosen"),
    "results": _CELL | texts("trained_on", "subset", "metric") | _WHO | _INTERVAL,
    "recorded": _WHO | texts("reference", "subset") | counts("n", "reference_n") | _INTERVAL,
    "confusion": _CELL | texts("trained_on", "subset", "truth", "predicted") | _INTERVAL,
    "differences": texts("treatment", "baseline", "model", "encoding", "subset", "metric")
    | _WHO
    | _INTERVAL
    | figures("p_value")
    | booleans("noise"),
    "unserved": _WHO | counts("rows") | _INTERVAL,
    "importances": _CELL | texts("kind", "column") | _INTERVAL,
    "ablation": _CELL | texts("column") | _CHANGED,
    "ranking": texts("column")
    | counts("rank")
    | figures("importance", "unexplained", "association", "kept"),
    "selection": _CELL | counts("columns") | _CHANGED,
    "tree": texts("treatment", "encoding")
    | counts("node", "parent", "depth")
    | texts("column", "condition")
    | counts("rows")
    | figures("favorable_share"),
    "stress": texts("mechanism") | figures("share") | texts("where") | _CELL | _CHANGED,
    "tuned": _CELL | texts("trained_on") | counts("split") | texts("parameters"),
    "comparisons": COMPARISONS | _CELL | texts("trained_on"),
    "conclusions": CONCLUSIONS | _CELL | texts("trained_on"),
    "column_types": COLUMN_TYPES,
}


class StudiedRows(TypedDict):
    rows: int
    complete_rows: int
    incomplete_rows: int
    set_aside_rows: int


@dataclass(frozen=True)
class StudyLayout:
    """How the study was laid out."""

    target: str
    favorable: tuple[str, ...]
    # The measure that the report quotes: for a harm, the share harmed.
    measure: str
    features: tuple[str, ...]
    # The reference group of each sensitive attribute.
    references: Mapping[str, str]
    splits: int
    test_share: float
    confidence: float


@dataclass(frozen=True, eq=False, repr=False)
class CompareResult(Report):
    """A study of treatments of blanks, each crossed with models. Any frame may be empty.

    Attributes
    ----------
    table
        `rows` read, which are `complete_rows`, `incomplete_rows` or `set_aside_rows`.
    cells
        Each cell trained and scored on all rows, highest MCC first. `gap` is the size of the
        largest selection-rate difference from a reference, which is that of `attribute` and
        `group`. No cell is better than an `unbeaten` one on both; a cell that is `within_noise`
        is beaten, but by no more than chance explains. The report is about the `chosen` one.
    results
        Accuracy, MCC and every disparity. `base_rate` is the data's own.
    recorded
        Each group's difference from its reference in the share of favourable outcomes that the
        table records. It counts every row of the `subset`, and not only the test rows.
    confusion
        The share of each `truth` that gets each prediction: "favorable" or "unfavorable".
    differences
        `treatment` minus `baseline` under one model, paired by split.
    unserved
        The share of each group that `listwise` cannot serve; of everyone where `group` is null.
    importances
        `kind` is "impurity" (every cell made of trees) or "permutation" (the inspected cells).
    ablation
        The "mcc" and "gap" of an inspected cell refitted without `column`, and their paired
        change. A set of `drop` reads "a + b".
    ranking
        Columns by importance against unexplained disparity, and the share of splits `kept`.
    selection
        The "mcc" and "gap" of an inspected cell refitted on the top-ranked `columns`.
    tree
        The top of the first split's tree, depth first. `condition` leads from `parent` to
        `node`; the root has neither.
    stress
        "mcc", "gap" and "unserved" with added blanks, and their change from the table as it is.
    tuned
        The chosen `parameters` as JSON text. Tuning that ran once has no treatment or split.
    comparisons
        Every gap of `results`, and also by the `robust` method where some groups are unknown.
    conclusions
        The status of each group's gap in the share favoured, or for a harm in the share harmed.
    findings
        Plain sentences, the recommendation first.
    """

    SCHEMAS: ClassVar[dict[str, Any]] = SCHEMAS

    table: StudiedRows
    design: StudyLayout
    cells: pl.DataFrame
    results: pl.DataFrame
    recorded: pl.DataFrame
    confusion: pl.DataFrame
    differences: pl.DataFrame
    unserved: pl.DataFrame
    importances: pl.DataFrame
    ablation: pl.DataFrame
    ranking: pl.DataFrame
    selection: pl.DataFrame
    tree: pl.DataFrame
    stress: pl.DataFrame
    tuned: pl.DataFrame
    comparisons: pl.DataFrame
    conclusions: pl.DataFrame
    column_types: pl.DataFrame
    findings: tuple[Finding, ...]
    provenance: Provenance

    def _without(self, withheld: Withheld) -> Self:
        """A node's parent and sibling would give a small one away."""
        is_small = (pl.col("rows") < withheld.least).any().over("parent")
        tree = self.tree.with_columns(withhold("favorable_share", is_small))
        shown = super()._without(withheld)
        # So would all rows and one subset give away a few in the other, whom no split may test.
        is_few = pl.any_horizontal(pl.col("n", "reference_n").is_between(1, withheld.least - 1))
        hides = is_few.any().over("attribute", "group") & (pl.col("subset") != "all")
        recorded = shown.recorded.with_columns(withhold(name, hides) for name in _INTERVAL)
        shown = replace(shown, tree=tree, recorded=recorded)
        if not any(map(is_withheld, shown.cells["gap"])):
            return shown
        # The recommendation, and the step toward fairer cells, quote their gaps.
        first, *others = (each for each in shown.findings if each.facts.get("step") != "fairer")
        name = first.facts["recommended"]
        text = f"The choice is {name}, and gaps are withheld." if name else "Nothing to recommend."
        return replace(shown, findings=(replace(first, text=text), *others))
