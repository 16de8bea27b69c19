"""What a fit found on held-out rows."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.analysis.withholding.withheld import Withheld
from fairgap.core.errors import preview
from fairgap.core.findings import Finding
from fairgap.core.numbers import is_withheld, level
from fairgap.core.provenance import Provenance
from fairgap.core.records import booleans, figures, texts
from fairgap.document.report import Report
from fairgap.measures.comparison import COMPARISONS
from fairgap.table.roles import COLUMN_TYPES

MODELS = ("unconstrained", "fair")
METRICS = {"accuracy": "Accuracy", "mcc": "Matthews correlation"}
# The fields for the limit that was asked for, the one held, and the tightest within reach.
LIMITS = {
    "bound": ("bound", "held_bound", "smallest_bound"),
    "ratio": ("ratio", "held_ratio", "largest_ratio"),
}
# The level of the intervals shown. `confidence` belongs to the bound alone.
INTERVAL_LEVEL = 0.95
# Each measure, for a reader without statistics.
PLAIN_WORDS = {
    "selection_rate": "the share favoured",
    "adverse_rate": "the share given the bad outcome",
    "true_positive_rate": "the share favoured among people with a good outcome",
    "false_positive_rate": "the share favoured among people with a bad outcome",
    "error_rate": "the share of wrong decisions",
    "mean_score": "the average score",
}
_INTERVAL = figures("estimate", "low", "high")
_SCHEMAS = {
    "performance": texts("model", "metric") | _INTERVAL,
    "gaps": texts("model", "measure", "highest", "lowest") | booleans("constrained") | _INTERVAL,
    "rates": texts("model", "attribute", "group", "measure") | figures("n") | _INTERVAL,
    "disparities": texts("model", "attribute", "group", "reference", "measure", "contrast")
    | _INTERVAL,
    "frontier": figures("bound", "gap", "accuracy", "mcc")
    | booleans("chosen")
    | figures("ratio", "rate", "penalty"),
    "group_inputs": texts("group_input")
    | booleans("chosen", "supported")
    | figures("held_bound", "held_ratio", "rate", "accuracy", "unconstrained_accuracy"),
    "importance": texts("feature") | figures("overall", "correction"),
    "group_model": texts("rows") | figures("accuracy"),
    "indices": texts("model", "index") | figures("estimate"),
    "comparisons": COMPARISONS | texts("model"),
    "conclusions": CONCLUSIONS | texts("model"),
    "column_types": COLUMN_TYPES,
}


@dataclass(frozen=True, eq=False, repr=False)
class FitResult(Report):
    """A fair classifier beside the unconstrained one. `model` is 'fair' or 'unconstrained'.

    Attributes
    ----------
    supported
        Whether the model holds the bound that was asked for.
    rows, set_aside_rows
        The rows that trained the model, and those that were read but not used.
    bound, held_bound, smallest_bound
        The bound asked for; the one that this model holds with probability `confidence`, which
        is larger if the data cannot support the first; and the smallest that they support.
        All are None where a ratio was asked for.
    ratio, held_ratio, largest_ratio
        The least ratio between two groups' rates that was asked for, the one that is held, and
        the largest that the data support. All are None where a bound was asked for.
    omitted_groups
        The groups too small for `min_group`, which the bound and `gaps` leave out.
    harm
        The target's unfavourable values, if it was named by them.
    penalty
        λ, for the methods 'hinge' and 'prejudice'.
    performance
        Accuracy and Matthews correlation (`metric` is 'accuracy' or 'mcc').
    gaps
        For each measure, the largest gap between any two groups. `constrained` marks the
        measures that the bound applies to.
    rates, disparities, comparisons
        Each group's rates, their differences from the reference group's, and those with ratios.
    conclusions
        The status of each group's gap from the reference, by each model and measure, the fair
        model's first. It is empty in a model file of format 1 or 2.
    frontier
        The rules that the fit tried, from the unconstrained one down: the `bound` or `ratio` that
        each holds, its estimated `gap`, the `rate` that it favours, its accuracy, its `penalty`,
        and whether it was `chosen`.
    group_inputs
        The rule that infers the group ('imputed') beside the one that does not ('unused'), fitted
        to the same goal: the limit that each holds, the `rate` that it favours, and its accuracy
        with and without the bound. This model is the one `chosen`. Empty if only one was fitted.
    importance
        How far each feature moves the fair score on average: `overall`, and through the
        `correction` for fairness alone.
    group_model
        How often the inferred group is right, on 'training' and on 'held_out' rows, beside the
        'baseline' of always guessing the largest.
    indices
        For the published methods: 'prejudice_index' and 'strong_demographic_parity'.
    """

    SCHEMAS = _SCHEMAS

    supported: bool
    target: str
    favorable: tuple[str, ...]
    attribute: str
    reference: str
    rows: int
    features: tuple[str, ...]
    method: str
    constraint: str
    confidence: float
    bound: float | None
    held_bound: float | None
    smallest_bound: float | None
    performance: pl.DataFrame
    gaps: pl.DataFrame
    rates: pl.DataFrame
    disparities: pl.DataFrame
    frontier: pl.DataFrame
    comparisons: pl.DataFrame
    conclusions: pl.DataFrame
    column_types: pl.DataFrame
    group_inputs: pl.DataFrame
    importance: pl.DataFrame
    group_model: pl.DataFrame
    indices: pl.DataFrame
    findings: tuple[Finding, ...]
    provenance: Provenance
    set_aside_rows: int = 0
    ratio: float | None = None
    held_ratio: float | None = None
    largest_ratio: float | None = None
    rate: float | None = None
    cost_ratio: float = 1.0
    odds: float | None = None
    omitted_groups: tuple[str, ...] = ()
    harm: tuple[str, ...] = ()
    score: str | None = None
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    group_input: str | None = None
    penalty: float | None = None

    @property
    def bounded_measures(self) -> list[str]:
        return self.gaps.filter("constrained")["measure"].unique(maintain_order=True).to_list()

    def reported(self, measure: str) -> str:
        """The measure that the report quotes for this one: for a harm, the share harmed."""
        is_mirrored = measure == "selection_rate" and "adverse_rate" in self.rates["measure"]
        return "adverse_rate" if is_mirrored else measure

    @property
    def promise(self) -> str:
        """What the model promises, in one sentence."""
        # A ratio of the shares favoured says nothing of the ratio of the shares harmed.
        measures = (
            self.bounded_measures if self.ratio else map(self.reported, self.bounded_measures)
        )
        rates = ", or in ".join(PLAIN_WORDS[name] for name in measures)
        groups = f"of {self.attribute!r}"
        if self.omitted_groups:
            groups += f", leaving aside {preview(self.omitted_groups)},"
        if self.held_ratio:
            limit = f"no group {groups} falls below {level(self.held_ratio)} of another in {rates}"
        elif self.held_bound is not None and self.held_bound < 1:
            most = f"{100 * self.held_bound:.4g} points"
            limit = f"no two groups {groups} differ by more than {most} in {rates}"
        else:
            return f"No bound can be promised on {rates} in every group of {self.attribute!r}."
        if self.finding("unknown_groups_unmeasured"):
            limit += ", among people whose group is known"
        elif self.finding("unknown_groups") and self.odds is None:
            limit += ", if the blank groups are like the known ones in similar rows"
        return f"It is {level(self.confidence)} certain that, among new people like these, {limit}."

    def _without(self, withheld: Withheld) -> Self:
        """Some findings quote several groups' rates, and name none of them in their facts."""
        shown = super()._without(withheld)
        quoted = {"widest_gap": shown.gaps, "gap_widened": shown.gaps, "omitted_rates": shown.rates}
        gone = {code for code, frame in quoted.items() if any(map(is_withheld, frame["estimate"]))}
        return replace(shown, findings=tuple(f for f in shown.findings if f.code not in gone))
