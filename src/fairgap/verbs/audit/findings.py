"""Every finding of an audit, the most important first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from fairgap.analysis.adjusted import largest_part
from fairgap.analysis.conclusion import Conclusion, any_can_lead, first_of_each, ranked
from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.verdict.judging import Verdict
from fairgap.core.findings import Finding, note
from fairgap.measures.comparison import Comparison
from fairgap.narrative import rows
from fairgap.narrative.conclusions import (
    certainty,
    error_gaps,
    first_that_stands_out,
    further_gap,
    gaps_in_slices,
    headline,
    rider,
    undefined,
    who_fares_worse,
)
from fairgap.narrative.events import is_about_work
from fairgap.narrative.terms import Terms
from fairgap.narrative.unknown_groups import methods_disagree, unknown_groups
from fairgap.narrative.verdict import settling, verdict_findings
from fairgap.table.outcomes import EVERY_ROW
from fairgap.verbs.audit.conclusions import Conclusions, small_groups
from fairgap.verbs.audit.events import about_population, hit_rates
from fairgap.verbs.audit.leaving import adjusted_at_stages, few_stayed, who_left
from fairgap.verbs.audit.options import LL144
from fairgap.verbs.audit.publishing import absent_tables
from fairgap.verbs.audit.result import AuditResult
from fairgap.verbs.audit.sentences import advice, blanks, comparable, impact
from fairgap.verbs.audit.tables.compliance import has_plain_decisions, impact_table, largest_feature


@dataclass(frozen=True)
class AuditFindings:
    """`result` holds only the findings of its computations so far."""

    result: AuditResult
    data: Reading
    attributes: Sequence[Attribute]
    # Each attribute within each stratum.
    strata: Sequence[Attribute]
    conclusions: Conclusions
    controls: ControlColumns
    # Each attribute at each stage of a funnel, in the whole table and in the strata.
    stages: Sequence[Attribute]

    def all(self, verdicts: Sequence[Verdict]) -> tuple[Finding, ...]:
        data, terms, conclusions = self.data, self.terms, self.conclusions
        verdicts = [v.in_units_of(data.measure(v.requirement.measure.name)) for v in verdicts]
        findings = [
            *verdict_findings(verdicts, [*self.attributes, *self.strata, *self.stages], terms),
            self._headline(),
            *self._who(),
            *hit_rates(data, conclusions.further, terms),
            *about_population(data, terms),
            *self._how_sure(),
            *self._other_measures(),
            *self._about_the_table(),
            *self.result.findings,
        ]
        findings += settling(verdicts, data.rows, terms)
        findings += advice.next_steps(self.result, conclusions, findings, self._largest_feature)
        return tuple(dict.fromkeys(findings))

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.result.design)

    @cached_property
    def _firsts(self) -> dict[str, Conclusion]:
        return first_of_each(self.conclusions.raw)

    @cached_property
    def _raw_in_strata(self) -> list[Conclusion]:
        return [each for each in self.conclusions.in_strata if not each.comparison.adjusted]

    @cached_property
    def _adjusted_in_strata(self) -> list[Conclusion]:
        return [each for each in self.conclusions.in_strata if each.comparison.adjusted]

    @cached_property
    def _first_to_last(self) -> str:
        """What sets a funnel's whole from its stages."""
        return "from first to last" if self.data.roles.columns("stage") else ""

    @cached_property
    def _leaks(self) -> list[Finding]:
        columns = self.result.missingness.columns.filter(pl.col("missing") > 0)["column"]
        return list(blanks.leaks(self.data, columns.to_list()))

    def _attribute(self, conclusion: Conclusion) -> Attribute:
        return next(a for a in self.attributes if a.name == conclusion.comparison.attribute)

    def _compared(self, subset: str = "all") -> list[Comparison]:
        measure, confidence = self.data.reported_measure, self.result.design.confidence
        return [
            attribute.compare(measure, confidence, subset=subset) for attribute in self.attributes
        ]

    def _headline(self) -> Finding:
        """About the raw gaps, unless only a closer look finds one."""
        conclusions, terms = self.conclusions, self.terms
        raw, adjusted = conclusions.raw, conclusions.adjusted
        question = first_that_stands_out(
            raw,
            adjusted,
            conclusions.at_stages,
            conclusions.adjusted_at_stages,
            conclusions.in_strata,
            conclusions.by_other_measures,
        )
        if question is raw:
            pooled = comparable.pooled_rider(
                raw[0], self.result.stratified, self._raw_in_strata, terms
            )
            return headline(raw, terms, rider=rider(raw[0], adjusted) or pooled)
        if question is conclusions.at_stages or question is conclusions.adjusted_at_stages:
            stage = question[0].comparison.measure.outcome
            alike = [
                c for c in conclusions.adjusted_at_stages if c.comparison.measure.outcome == stage
            ]
            return headline(
                question, terms, terms.at_stage(stage).strip(), rider(question[0], alike)
            )
        if question is conclusions.in_strata:
            return headline(question, terms, rider=rider(question[0], self._adjusted_in_strata))
        can_clear = self.result.verdict in (None, "pass") and all(
            each.rules_out_harm for each in conclusions.reported
        )
        return headline(question or ranked([*raw, *adjusted]), terms, can_clear=can_clear)

    def _who(self) -> Iterator[Finding]:
        conclusions, terms = self.conclusions, self.terms
        lines = list(who_fares_worse(conclusions.raw, terms, self._first_to_last))
        yield from (finding for finding in lines if finding.code != "no_clear_gap")
        yield from impact.stage_losses(conclusions.at_stages, terms)
        sliced = first_that_stands_out(self._raw_in_strata, conclusions.in_strata)
        yield from gaps_in_slices("stratum_gap", sliced, terms, self._adjusted_in_strata)
        yield from self._impact() if self.data.roles.decision != EVERY_ROW else ()
        yield from rows.groups_set_aside(self._compared())
        yield from (finding for finding in lines if finding.code == "no_clear_gap")
        yield from rows.small_groups(
            [c for c in conclusions.raw if " & " not in c.comparison.attribute]
        )

    def _impact(self) -> Iterator[Finding]:
        result, design = self.result, self.result.design
        decision = design.decision or design.score
        whole = result.impact.filter(pl.col("by").is_null(), outcome=decision)
        large = [replace(a, set_aside=a.set_aside | small_groups(a)) for a in self.attributes]
        among_large = impact_table(((decision, a) for a in large), self.data.own_measure)
        displaced = list(impact.small_highest(whole, among_large, self._four_fifths_leads))
        yield from impact.impact_ratios(
            result.ll144, result.ll144_strata, self.terms, self._first_to_last
        )
        if displaced or not result.ll144.height:
            yield from impact.adverse_impact(
                whole, among_large, self.terms, self._four_fifths_leads, self._first_to_last
            )
        yield from displaced

    @property
    def _four_fifths_leads(self) -> bool:
        """It is a rule of employment, which elsewhere matters only to those who ask for it."""
        design, required = self.result.design, self.result.requirements
        is_asked = required.filter(measure="selection_rate", contrast="ratio").height
        names = (
            design.outcome,
            self.terms.column(design.outcome),
            *design.favorable,
            *design.unfavorable,
        )
        return bool(is_asked or design.preset == LL144 or design.stages or is_about_work(*names))

    def _how_sure(self) -> Iterator[Finding]:
        result, terms, conclusions = self.result, self.terms, self.conclusions
        known = [each for each in conclusions.raw if each.comparison.method == "known"]
        in_strata = self._raw_in_strata
        yield from few_stayed(self.attributes, terms)
        yield from adjusted_at_stages(conclusions.adjusted_at_stages, self.controls.names, terms)
        yield from comparable.paradoxes(known, result.stratified, terms)
        if not (self.data.reported_measure.is_per_head or blanks.restate_outcome(self.data)):
            yield from blanks.deletion(known, self._compared("complete"), result)
        yield from certainty(conclusions.raw, terms)
        yield from who_left(self.attributes, terms) if self._first_to_last else ()
        assessed = result.ll144.unique("attribute", keep="first")["attribute", "unknown_assessed"]
        yield from unknown_groups(self.attributes, conclusions.raw, terms, dict(assessed.rows()))
        yield from self._among_comparable()
        yield from methods_disagree(conclusions.reported, terms)
        restating = [
            f.facts["column"] for f in result.findings if f.code == "outcome_explains_itself"
        ]
        explained = result.explained.filter(~pl.col("by").is_in(restating))
        for first in self._firsts.values():
            leads = first is conclusions.raw[0]
            yield from comparable.pooled_gap(first.gap, result.stratified, in_strata, terms, leads)
            yield from comparable.explained(first.gap, explained, terms, leads)
            yield from comparable.significance(first.gap, result.tests)
        yield from comparable.unlike_strata(known, result.stratified, in_strata, terms)

    def _among_comparable(self) -> Iterator[Finding]:
        """For each attribute's first group, and for any other whose adjusted gap stands out."""
        for raw in self.conclusions.raw:
            attribute, alike = self._attribute(raw), raw.twin_among(self.conclusions.adjusted)
            if alike is None or not (alike.stands_out or raw in self._firsts.values()):
                continue
            controls = self.controls.against(attribute)
            leads = raw is self.conclusions.raw[0]
            is_split = leads and raw.gap.side and attribute.known and len(controls.names) > 1
            largest = largest_part(attribute, raw.gap, controls) if is_split else None
            if controls.names:
                yield comparable.adjusted(raw, alike, self.result.design, largest, leads)

    def _largest_feature(self) -> str | None:
        first = self.conclusions.raw[0]
        leaking = [name for finding in self._leaks for name in finding.facts["columns"]]
        # Blanks that follow the outcome would only seem to account for it.
        design, tests = self.result.design, self.result.missingness.dependence
        follows = tests.filter(pl.col("p_value") < 1 - design.confidence, against=design.outcome)
        leaking += follows["column"].to_list()
        name = largest_feature(self.data, self._attribute(first), first.gap, leaking)
        return name and self.terms.column(name)

    def _other_measures(self) -> Iterator[Finding]:
        by_measure: dict[str, list[Conclusion]] = {
            measure.name: [] for measure in self.data.measures
        }
        for conclusion in self.conclusions.by_other_measures:
            by_measure.setdefault(conclusion.comparison.measure.name, []).append(conclusion)
        measured = [(each[0].comparison.measure, each) for each in by_measure.values() if each]
        gaps = list(
            error_gaps((each for measure, each in measured if measure.judges_errors), self.terms)
        )
        for measure, conclusions in measured:
            gaps += further_gap(conclusions, self.terms) if measure.needs == ("score",) else ()
        # They take the first screen where the reported measure leaves it empty.
        yield from (
            gap.at(None if any_can_lead(self.conclusions.reported) else "who") for gap in gaps
        )
        confidence = self.result.design.confidence
        yield from undefined(
            a.compare(m, confidence) for a in self.attributes for m in self.data.measures
        )

    def _about_the_table(self) -> Iterator[Finding]:
        result, data = self.result, self.data
        yield from rows.about_the_table(data, self.attributes)
        if result.design.preset == LL144:
            yield from impact.absent_tables(absent_tables(result))
        yield from self._leaks
        yield from blanks.randomness(result.missingness, result.design.confidence)
        is_tested = data.tally.decision is not None and not data.reported_measure.is_per_head
        if is_tested and not has_plain_decisions(data):
            text = (
                "The two-standard-deviation, Fisher and Mantel–Haenszel tests are withheld: they "
                "assume independent, unweighted rows. The intervals allow for weights and clusters."
            )
            if data.tally.stages is not None:
                text = (
                    "The two-standard-deviation, Fisher and Mantel–Haenszel tests are withheld "
                    "from first to last: they cannot allow for those who left, as the intervals do."
                )
            yield note("tests_withheld", text, weight=data.roles.weight, cluster=data.roles.cluster)
        has_consistency = "consistency" in result.indices["index"]
        if all(finding.code != "engine_sample" for finding in data.table.notes):
            yield from blanks.sampled(
                result.table, self.attributes, result.missingness, has_consistency
            )
