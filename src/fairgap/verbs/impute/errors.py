"""Imputation error by group, from hiding known cells and imputing them.

An imputer that is worse for one group makes later models unfair to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairgap.analysis.imputation.rows import RowsToFill, blanked
from fairgap.core.findings import Finding, caution
from fairgap.core.units import Unit
from fairgap.impute.base import Treatment
from fairgap.measures.comparison import Comparison
from fairgap.measures.measure import OUTCOME_UNIT, Measure
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import Tally, known_membership
from fairgap.table.groups import Groups

HIDDEN_SHARE = 0.2
# Each reads a cell's imputed value less its true one as the score.
_LABEL_ERRORS = [Measure("error_rate", "error rate", ("score",), lambda d, y, s: s != 0)]
_NUMBER_ERRORS = [
    Measure(name, label, ("score",), term, unit=OUTCOME_UNIT)
    for name, label, term in (
        ("mean_absolute_error", "average error", lambda d, y, s: np.abs(s)),
        ("bias", "bias", lambda d, y, s: s),
    )
]


@dataclass(frozen=True)
class FillErrors:
    """The hidden cells of one column, and one measure of how far off their fills were."""

    measure: Measure
    rows: np.ndarray
    tally: Tally

    def compare(self, groups: Groups, confidence: float) -> Comparison:
        members = known_membership(groups.codes[self.rows], len(groups.names))
        rates = estimate_rates(self.tally, members, self.measure)
        who = groups.attribute, self.measure, "known", groups.names, groups.reference
        keys = {"column": self.measure.outcome, "metric": self.measure.name}
        return Comparison(*who, rates, confidence, keys=keys)

    def overall(self, confidence: float) -> Comparison:
        everyone = Groups("", ("",), np.zeros(self.rows.max() + 1, int), 0, False)
        comparison = self.compare(everyone, confidence)
        return replace(comparison, keys={**comparison.keys, "attribute": None, "group": None})


def hide_and_impute(rows: RowsToFill, imputer: Treatment, seed: int) -> Iterator[FillErrors]:
    rng = np.random.default_rng(seed)
    hidden = {}
    for name, column in rows.incomplete.items():
        if size := int(HIDDEN_SHARE * len(column.known)):
            hidden[name] = np.sort(rng.choice(column.known, size, replace=False))
    if not hidden:
        return
    masked = rows.cells.with_columns(blanked(rows.cells[name], hidden[name]) for name in hidden)
    filled = replace(rows, cells=masked).filled(imputer)
    for name, places in hidden.items():
        column = rows.columns[name]
        tally = Tally.of_rows(score=rows.values(filled[name], places) - column.values[places])
        unit = Unit("days" if column.coding.type.kind == "date" else column.coding.type.unit)
        for measure in _LABEL_ERRORS if column.is_label else _NUMBER_ERRORS:
            yield FillErrors(replace(measure.of(name, unit), higher_is_better=False), places, tally)


def error_findings(comparisons: Sequence[Comparison]) -> Iterator[Finding]:
    for gap in (gap for comparison in comparisons for gap in comparison.gaps() if gap.is_clear):
        attribute, measure = gap.comparison.attribute, gap.comparison.measure
        higher, lower = (gap.group, gap.reference)[:: 1 if gap.estimate > 0 else -1]
        size, facts = measure.unit.gap(abs(gap.estimate), ""), gap.facts
        if measure.name == "bias":
            text = (
                f"Against the truth, filled values of {measure.outcome!r} run {size} higher for "
                f"{attribute} {higher!r} than for {lower!r}."
            )
            yield caution("imputation_bias_gap", text, **facts).at("who")
        else:
            text = (
                f"{measure.outcome!r} is filled less accurately for {attribute} {higher!r} than "
                f"for {lower!r}: the {measure.label} is higher by {size}."
            )
            yield caution("imputation_error_gap", text, worse_off=higher, **facts).at("who")
