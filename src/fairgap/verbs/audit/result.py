"""What `audit` returns."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypedDict

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.groups.bounds import SENSITIVITY
from fairgap.analysis.scope import Scope
from fairgap.analysis.verdict.judging import REQUIREMENTS
from fairgap.analysis.withholding.withheld import Withheld, withhold
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, counts, figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS
from fairgap.table.roles import COLUMN_TYPES

# The outcome of a funnel from its first stage to its last.
ALL_STAGES = "(all stages)"


_WHO = texts("attribute", "group")
_PAIR = _WHO | texts("reference")
_INTERVAL = figures("estimate", "low", "high")
_ESTIMATE = figures("estimate", "se", "low", "high")
_REASON = texts("reason")
_SLICE = texts("by", "slice")
_LL144 = (
    _WHO
    | texts("measure")
    | counts("n", "selected")
    | figures("share", "rate", "impact_ratio", "low", "high")
    | booleans("highest", "under_2_percent", "set_aside")
    | _SLICE
    | counts("unknown_assessed")
)

SCHEMAS: dict[str, dict[str, Any]] = {
    "attributes": texts("attribute", "reference")
    | booleans("reference_named")
    | counts("known_rows", "unknown_rows", "unlike_known_rows", "unknown_assessed")
    | figures("auc")
    | dict.fromkeys(("methods", "left_out", "columns"), pl.List(pl.String)),
    "groups": _WHO
    | counts("rows", "blank_decision", "blank_truth", "blank_score")
    | figures("share")
    | booleans("set_aside"),
    "rates": _WHO | texts("subset", "measure", "method") | counts("n") | _ESTIMATE | _REASON,
    "disparities": _PAIR | texts("subset", "measure", "contrast", "method") | _ESTIMATE | _REASON,
    "deletion_bias": _PAIR | texts("measure", "contrast", "method") | _ESTIMATE,
    "indices": _PAIR | texts("index", "method") | _INTERVAL | _REASON,
    "bounds": _PAIR
    | texts("measure", "contrast")
    | figures("lowest", "highest", "low", "high", "tipping_odds")
    | texts("tipping_changes"),
    "tipping": _PAIR
    | texts("measure", "contrast")
    | figures("odds", "lowest", "highest", "low", "high"),
    "explained": _PAIR
    | texts("by")
    | figures("total", "explained", "unexplained", "not_comparable", "association"),
    "adjusted": _PAIR | texts("contrast") | _ESTIMATE,
    "strata": _PAIR
    | texts("by", "stratum", "measure", "contrast")
    | counts("n", "reference_n")
    | figures("rate", "reference_rate")
    | _INTERVAL,
    "stratified": _PAIR
    | texts("by")
    | figures("odds_ratio", "low", "high", "p_value", "homogeneity_p")
    | figures("difference", "difference_low", "difference_high")
    | counts("strata"),
    "tests": _PAIR | figures("z", "fisher_p", "shortfall"),
    "requirements": REQUIREMENTS | _SLICE | texts("stage"),
    "ll144": _LL144,
    "ll144_strata": _LL144,
    "impact": _PAIR
    | texts("outcome")
    | _SLICE
    | counts("n", "selected")
    | figures("rate", "ratio")
    | booleans("below_four_fifths")
    | figures("z", "fisher_p", "shortfall")
    | booleans("flips", "set_aside")
    | figures("left")
    | counts("stayers"),
    "sensitivity": SENSITIVITY,
    "people": _WHO
    | counts("people", "rows", "most_rows", "decided", "at_lowest", "at_highest")
    | figures("mean_share", "sd_share", "lowest_share", "lower_quartile", "median_share")
    | figures("upper_quartile", "highest_share", "never", "always"),
    "ranking": _WHO | texts("against") | _ESTIMATE,
    "roc": _WHO | figures("false_positive_rate", "true_positive_rate"),
    "calibration": _WHO | figures("score") | counts("n") | _INTERVAL,
    "population": _WHO | _SLICE | figures("population", "events"),
    "comparisons": COMPARISONS,
    "conclusions": CONCLUSIONS,
    "column_types": COLUMN_TYPES,
}
PROFILE_SCHEMAS: dict[str, dict[str, Any]] = {
    "columns": texts("column") | counts("missing") | figures("share", "influx", "outflux"),
    "patterns": {"columns": pl.List(pl.String)} | counts("rows"),
    "by_group": texts("column") | _WHO | _INTERVAL,
    "dependence": texts("column", "against") | figures("p_value"),
    "correlations": texts("first", "first_kind", "second", "second_kind") | figures("correlation"),
    "tree": dict.fromkeys(("left", "right"), pl.List(pl.String)) | figures("correlation"),
    "markers": texts("marker") | counts("cells"),
}


class RowCounts(TypedDict):
    """The `rows` read are filtered, set aside (neither outcome), complete or incomplete.

    The last two kinds are audited. Little's test and the group models see `sample_rows` of them.
    """

    rows: int
    complete_rows: int
    incomplete_rows: int
    filtered_rows: int
    set_aside_rows: int
    blank_decision_rows: int
    blank_truth_rows: int
    blank_score_rows: int
    sample_rows: int


class McarRecord(TypedDict):
    """Little's test, how its p-value was calibrated, and the rows and columns that it used."""

    statistic: float
    df: int
    p_value: float
    calibration: str
    rows: int
    columns: int


@dataclass(frozen=True)
class Missingness:
    """The blanks in the features of the audited rows. Columns are in `PROFILE_SCHEMAS`.

    Attributes
    ----------
    columns
        Every feature, most blanks first.
    patterns
        The most common of the `pattern_count` patterns. The complete one has no `columns`.
    by_group
        The share of each known group in which a column is blank.
    dependence
        Holm-adjusted tests that a column's blanks are unrelated to the decision or an attribute.
    correlations
        Pearson's r for each pair, once. A kind is "blank" (of a column), "reference" (being in
        an attribute's reference group) or "outcome" (a favourable decision).
    tree
        The columns, joined two branches at a time by the mean correlation of their blanks.
    markers
        How many cells held each blank marker. An empty cell's marker is "".
    mcar_test
        None where there is nothing to compare.
    """

    SCHEMAS: ClassVar[Mapping[str, Mapping[str, Any]]] = PROFILE_SCHEMAS

    columns: pl.DataFrame
    patterns: pl.DataFrame
    pattern_count: int
    univariate: bool
    monotone: bool
    connected: bool
    by_group: pl.DataFrame
    dependence: pl.DataFrame
    correlations: pl.DataFrame
    markers: pl.DataFrame
    mcar_test: McarRecord | None
    tree: pl.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class AuditResult(Report):
    """An audit: tidy frames whose columns are in `SCHEMAS`. Any of them may be empty.

    Null is undefined, or an interval's end that the data cannot place.

    Attributes
    ----------
    conclusions
        The one answer for each group: by each measure, raw and adjusted, and in each slice.
    attributes
        `methods` starts with the one that the findings quote. `auc`, `left_out` and
        `unlike_known_rows` describe the models behind `robust`.
    groups
        Each group's rows, and its `share` of the rows whose group is known.
    rates, disparities
        Each group and `(rest)`. `reason` says why an estimate is null.
    deletion_bias
        The disparity on complete rows minus that on all rows.
    indices
        `equalized_odds`, `amplification`, `strong_demographic_parity` and
        `standardised_difference` for each pair; `prejudice_index` for each attribute;
        `consistency` for the table.
    bounds
        For attributes with unknown rows. `tipping_changes` is "verdict" or "sign"; beside it, a
        null `tipping_odds` means that no shift does.
    tipping
        The range of the robust estimate, and of its interval, at each shift of the `odds`.
    explained
        `association` is Cramér's V between the column and the pair of groups.
    strata, stratified
        The disparities within each stratum, and pooled over them.
    requirements
        Each group that a requirement applies to, against the `reference` that is hardest for it.
        The interval spans every estimate that `method` demands. One record is `decisive`.
        `stage` names a step of a funnel, and is null from first to last.
    impact
        Each known group against the one with the highest rate that is not set aside.
        `left` is the share who left a funnel between stages, which its `rate` allows for.
    sensitivity
        Bounds and tipping points in strata and subsets, and among comparable rows.
    people
        With clusters: each group's people and rows, and the spread of the share of a person's
        decisions that are favourable. `never` and `always` are shares of the people who have
        a decision, whom `decided` counts. `at_lowest` and `at_highest` count those at each end.
        A null `group` holds the people whose group is unknown.
    population
        With a population: each known group's heads and events, in all and in each stratum. Of
        shares, `population` is the events that they would lead one to expect.
    ranking
        With a score and a truth: how often a favourable truth of `group` has a better score than
        an unfavourable one of `against`. Where they are one group, that is its AUC.
    roc, calibration
        Each group's ROC curve, and its share of favourable truths at each step of the score.
    ll144, ll144_strata
        `measure` is "selection_rate" or "scoring_rate". The interval is the impact ratio's.
    comparisons
        Every gap: by each method, in each subset and stratum, raw and adjusted.
    findings
        Plain sentences, the most important first.
    """

    SCHEMAS = SCHEMAS

    table: RowCounts
    design: Scope
    verdict: str | None
    findings: tuple[Finding, ...]
    conclusions: pl.DataFrame
    attributes: pl.DataFrame
    groups: pl.DataFrame
    rates: pl.DataFrame
    disparities: pl.DataFrame
    deletion_bias: pl.DataFrame
    indices: pl.DataFrame
    bounds: pl.DataFrame
    tipping: pl.DataFrame
    explained: pl.DataFrame
    adjusted: pl.DataFrame
    strata: pl.DataFrame
    stratified: pl.DataFrame
    tests: pl.DataFrame
    requirements: pl.DataFrame
    ll144: pl.DataFrame
    missingness: Missingness
    comparisons: pl.DataFrame
    column_types: pl.DataFrame
    impact: pl.DataFrame
    ll144_strata: pl.DataFrame
    sensitivity: pl.DataFrame
    people: pl.DataFrame
    ranking: pl.DataFrame
    roc: pl.DataFrame
    calibration: pl.DataFrame
    population: pl.DataFrame
    provenance: Provenance
    _publish: Callable[[Any], str]

    def publish(self, path: str | os.PathLike[str] | None = None) -> str:
        """The summary that Local Law 144 requires, as a page, also written to `path` if given."""
        text = self._publish(self)
        self._write(text.encode(), path)
        return text

    def _without(self, withheld: Withheld) -> Self:
        """A quantile is some person's own share, so enough people must stand on each side of it."""
        decided = pl.col("decided")
        backing = dict.fromkeys(("mean_share", "sd_share", "never", "always"), decided) | {
            "lowest_share": pl.col("at_lowest"),
            "lower_quartile": decided / 4,
            "median_share": decided / 2,
            "upper_quartile": decided / 4,
            "highest_share": pl.col("at_highest"),
        }
        shown = super()._without(withheld)
        changes = (withhold(name, people < withheld.least) for name, people in backing.items())
        return replace(shown, people=shown.people.with_columns(changes))
