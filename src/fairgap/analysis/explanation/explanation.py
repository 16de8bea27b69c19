"""A regression laid open: its gap, the gap control by control, its parts and its coefficients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal

import numpy as np

from fairgap.analysis.adjusted import (
    adjustment_findings,
    adjustments,
    as_comparison,
    cluster_influence,
    no_gaps,
    tipping_odds,
)
from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.findings import Finding
from fairgap.core.progress import track
from fairgap.impute.shifts import Shift
from fairgap.measures.comparison import Comparison
from fairgap.measures.intervals import Estimates
from fairgap.measures.measure import Measure
from fairgap.regression.adjusted import Adjustment, Solutions, decompose, stack_estimates
from fairgap.regression.coefficients import Coefficients

# The gaps alone; with their cautions and tipping points; or with the steps, parts and terms too.
Detail = Literal["gaps", "cautions", "all"]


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
    # How filled blanks are moved, and the rows that meet each of those shifts' conditions.
    shifts: Sequence[Shift] = ()
    meeting: Mapping[str, np.ndarray] = field(default_factory=dict)
    # A decision gets a logistic regression, and an odds ratio too, unless this is set.
    linear: bool = False
    # The gap of everyone else together takes a regression of its own.
    with_rest: bool = True
    # By method, the solutions that the draws of an imputation hand on to each other.
    solutions: dict[str, Solutions] | None = None

    def adjustments(self) -> Iterator[tuple[str, Adjustment | None]]:
        asked = self.attribute, self.measure, self.controls, self.confidence
        return adjustments(
            *asked,
            linear=self.linear,
            kept=self.kept,
            with_rest=self.with_rest,
            solutions=self.solutions,
        )

    def having(self, **controls: Any) -> "Specification":
        """With other settings of the controls."""
        return replace(self, controls=replace(self.controls, **controls))

    def by_main_method(self) -> "Specification":
        main = self.attribute.main
        attribute = replace(self.attribute, memberships={main.method: main})
        return replace(self, attribute=attribute)

    def known(self) -> Adjustment | None:
        """The regression on the rows of known group, with no figure for the rest."""
        if self.attribute.main.method != "known":
            return None
        [(_, adjustment)] = replace(self, with_rest=False).by_main_method().adjustments()
        return adjustment

    def explain(self, detail: Detail) -> list[Explanation]:
        """An explanation for each method, with any blanks flagged."""
        return [self._explanation(*fitted, detail) for fitted in self.adjustments()]

    def _explanation(
        self, method: str, adjustment: Adjustment | None, detail: Detail
    ) -> Explanation:
        attribute, measure = self.attribute, self.measure
        is_logistic = measure.is_proportion and not self.linear
        contrasts = adjustment.contrasts if adjustment else no_gaps(attribute, is_logistic)
        odds = None if detail == "gaps" else tipping_odds(attribute, method, adjustment)
        gap = as_comparison(attribute, measure, method, contrasts, self.confidence, odds)
        if adjustment is None:
            return Explanation(gap)
        sample = adjustment.sample
        if influences := cluster_influence(attribute.memberships[method].tally, adjustment):
            gap = replace(gap, influence=influences.get)
        if self.kept is not None and gap.raw:
            sizes = sample.count @ attribute.memberships[method].matrix[sample.cells]
            gap = replace(gap, raw=replace(gap.raw, rows=sizes))
        findings = () if detail == "gaps" else adjustment_findings(attribute, method, adjustment)
        explanation = Explanation(gap, sample.people, list(findings))
        if detail != "all":
            return explanation
        named = replace(gap, absent=gap.absent | {sample.rest}, odds_to_reverse=None)
        return replace(
            explanation,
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
        names = [None, *(control.name for control in whole.controls)]
        backward = chain([whole.contrasts["difference"]], whole.steps_back())
        # With all the rows and no control, the gap is the raw one.
        fitted = track(names[self.kept is None :], "Adding the controls")
        gaps = [gap for _, gap in zip(fitted, backward, strict=False)]
        if self.kept is None:
            raw = self.attribute.compare(self.measure, self.confidence, method)
            gaps.append(raw.contrasts["difference"])
        return zip(names, reversed(gaps), strict=True)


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
        at: decompose(*adjustment.side(at), adjustment.confidence)
        for at in adjustment.sample.columns[1:]
        if not np.isnan(gaps[at])
    }
    for name in next(iter(parts.values()), ()):
        yield name, stack_estimates(parts.get(at, {}).get(name) for at in range(rest + 1))
