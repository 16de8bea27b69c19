"""A regression laid open: its gap, the gap control by control, its parts and its coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.adjusted import (
    ControlColumns,
    adjustment_findings,
    adjustments,
    as_comparison,
    no_gaps,
    tipping_odds,
)
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.findings import Finding
from fairgap.core.progress import track
from fairgap.impute.shifts import Shift
from fairgap.measures.comparison import Comparison
from fairgap.measures.intervals import Estimates
from fairgap.measures.measure import Measure
from fairgap.regression.adjusted import Adjustment, decompose, stack_estimates
from fairgap.regression.coefficients import Coefficients


@dataclass(frozen=True)
class Explanation:
    """One method's regression in one slice. `steps` are keyed by `control`, `parts` by `part`."""

    gap: Comparison
    # The people whom the regression used.
    rows: int = 0
    findings: Sequence[Finding] = ()
    steps: Sequence[Comparison] = ()
    parts: Sequence[Comparison] = ()
    coefficients: Coefficients | None = None


@dataclass(frozen=True)
class Specification:
    """What is regressed on what, for one attribute or one slice of it."""

    attribute: Attribute
    measure: Measure
    controls: ControlColumns
    confidence: float
    # Only the rows at these places are used.
    kept: np.ndarray | None = None
    # How filled blanks are moved, and the columns that those conditions read.
    shifts: Sequence[Shift] = ()
    context: Sequence[pl.Series] = ()

    def adjustments(self) -> Iterator[tuple[str, Adjustment | None]]:
        asked = self.attribute, self.measure, self.controls, self.confidence
        return adjustments(*asked, kept=self.kept)

    def known(self) -> Adjustment | None:
        """The regression on the rows of known group, with no figure for the rest."""
        memberships = self.attribute.memberships
        if "known" not in memberships:
            return None
        attribute = replace(self.attribute, memberships={"known": memberships["known"]})
        [(_, adjustment)] = replace(self, attribute=attribute).adjustments()
        return adjustment and replace(adjustment, with_rest=False)

    def explain(self, in_full: bool = True) -> list[Explanation]:
        """An explanation for each method, which holds the gap alone unless `in_full`."""
        return [self._explanation(*fitted, in_full) for fitted in self.adjustments()]

    def _explanation(self, method: str, adjustment: Adjustment | None, full: bool) -> Explanation:
        attribute, measure = self.attribute, self.measure
        contrasts = (
            adjustment.contrasts if adjustment else no_gaps(attribute, measure.is_proportion)
        )
        odds = tipping_odds(attribute, method, adjustment) if full else None
        gap = as_comparison(attribute, measure, method, contrasts, self.confidence, odds)
        if adjustment is None:
            return Explanation(gap)
        sample = adjustment.sample
        if self.kept is not None and gap.raw:
            sizes = sample.count @ attribute.memberships[method].matrix[sample.cells]
            gap = replace(gap, raw=replace(gap.raw, rows=sizes))
        explanation = Explanation(gap, sample.people)
        if not full:
            return explanation
        named = replace(gap, absent=gap.absent | {sample.rest}, odds_to_reverse=None)
        return replace(
            explanation,
            findings=list(adjustment_findings(attribute, method, adjustment)),
            steps=[
                replace(named, source={"difference": gaps}, keys={"control": control})
                for control, gaps in self._steps(method, adjustment)
            ],
            parts=[
                replace(named, source={"difference": gaps}, keys={"part": part})
                for part, gaps in _parts(adjustment)
            ],
            coefficients=Coefficients.of(adjustment.fit),
        )

    def _steps(self, method: str, whole: Adjustment) -> Iterator[tuple[str | None, Estimates]]:
        """The raw gap, then the gap once each control has joined those before it."""
        raw = self.attribute.compare(self.measure, self.confidence, method)
        names = [None, *(control.name for control in whole.controls)]
        for number, name in enumerate(track(names, "Adding the controls")):
            step = replace(whole, controls=whole.controls[:number], withheld=(), with_rest=False)
            if number == 0 and self.kept is None:
                yield name, raw.contrasts["difference"]
            else:
                yield name, (whole if name == names[-1] else step).contrasts["difference"]


def whole_and_sliced(data: Reading, attributes: Sequence[Attribute]) -> list[Attribute]:
    """Each attribute in the whole table, and then in each slice of --by."""
    if not data.roles.by:
        return list(attributes)
    slices = data.slices(data.roles.by)
    sliced = (attribute for attribute in attributes if slices.by not in attribute.parts)
    return [*attributes, *(part for attribute in sliced for part in attribute.split(slices))]


def _parts(adjustment: Adjustment) -> Iterator[tuple[str, Estimates]]:
    """A decision's gap is split by a linear regression, since only that one's parts add up."""
    if adjustment.sample.binary:
        linear = replace(adjustment.sample, binary=False)
        adjustment = replace(adjustment, sample=linear, with_rest=False)
    gaps, rest = adjustment.contrasts["difference"].estimate, adjustment.sample.rest
    parts = {
        at: decompose(*adjustment.sides[at], adjustment.confidence)
        for at in adjustment.sample.columns[1:]
        if not np.isnan(gaps[at])
    }
    for name in next(iter(parts.values()), ()):
        yield name, stack_estimates(parts.get(at, {}).get(name) for at in range(rest + 1))
