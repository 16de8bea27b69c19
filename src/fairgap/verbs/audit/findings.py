"""Every finding of an audit, the most important first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import highest_group
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.verdict.rulings import Verdict
from fairgap.core.findings import Finding, note
from fairgap.measures.comparison import Comparison, Gap, mark_clear
from fairgap.measures.measure import Measure
from fairgap.narrative import gaps, rows, unknown
from fairgap.narrative.proxies import by_estimated_group
from fairgap.narrative.settling import settling
from fairgap.narrative.terms import Terms
from fairgap.narrative.verdict import verdicts
from fairgap.verbs.audit.leaks import leaks
from fairgap.verbs.audit.options import LL144
from fairgap.verbs.audit.publishing import absent_tables
from fairgap.verbs.audit.result import AuditResult
from fairgap.verbs.audit.sentences import advice, blanks, comparable, impact
from fairgap.verbs.audit.sentences.deletion import deletion
from fairgap.verbs.audit.stages import Stage
from fairgap.verbs.audit.tables.compliance import has_plain_decisions
from fairgap.verbs.audit.tables.impact import impact_table
from fairgap.verbs.audit.tables.ll144 import SMALL_SHARE
from fairgap.verbs.audit.tables.scoring import unasked_measures
from fairgap.verbs.audit.tables.strata import Strata

# Testing whether the methods disagree takes a pass over each stratum's rows.
_MOST_STRATA_TESTED = 100
_RESTATING = "outcome_explains_itself"


def audit_findings(
    result: AuditResult,
    data: Reading,
    attributes: Sequence[Attribute],
    rulings: Sequence[Verdict],
    adjusted: Sequence[Comparison],
    strata: Strata,
    stages: Sequence[Stage],
) -> list[Finding]:
    """`result` holds only the findings of its computations so far."""
    design, terms = result.design, Terms.of(data)
    told = data.measure(design.measure)
    quoted = [
        _against_large(each, data.measure("selection_rate")) if design.preset == LL144 else each
        for each in attributes
    ]
    ranked = _ranked(quoted, told, design.confidence)
    within = _ranked(strata.parts, data.reported_measure, design.confidence)
    besides = [
        *impact.stage_losses(_stage_gaps(stages, data.reported_measure, design.confidence), terms),
        *comparable.stratum_gaps(within, terms),
        *_impact(result, attributes, terms),
        *rows.groups_set_aside([each.compare(told, design.confidence) for each in quoted]),
        *rows.small_groups([gap for gap in ranked if " & " not in gap.comparison.attribute]),
    ]
    for attribute in (each for each in attributes if not each.known):
        besides += by_estimated_group(attribute, told, design.confidence, terms)
    sliced = [*attributes, *strata.parts[:_MOST_STRATA_TESTED]]
    rulings = [each.in_units_of(data.measure(each.requirement.measure.name)) for each in rulings]
    findings = [
        *verdicts(rulings, [*attributes, *strata.parts], terms),
        *gaps.who_fares_worse(ranked, terms, besides),
        *unknown.methods_disagree(sliced, told, design.confidence, terms),
        *_how_sure(result, data, quoted, ranked, adjusted, within),
        *_other_measures(data, quoted, design.confidence),
        *_about_the_table(result, data, attributes),
        *result.findings,
    ]
    findings += advice.markers_to_declare(findings)
    findings += settling(rulings, data.rows, terms)
    findings += advice.next_steps(result, findings)
    return list(dict.fromkeys(findings))


def _ranked(attributes: Sequence[Attribute], measure: Measure, confidence: float) -> list[Gap]:
    """Of known groups. With proxies alone, no one estimate is to be quoted."""
    comparisons = [each.compare(measure, confidence) for each in attributes if each.known]
    return gaps.ranked_gaps(mark_clear(comparisons), attributes)


def _stage_gaps(stages: Sequence[Stage], lead: Measure, confidence: float) -> list[Gap]:
    attributes = [each for stage in stages for each in stage.attributes]
    comparisons = [
        attribute.compare(lead.of(stage.column), confidence)
        for stage in stages
        for attribute in stage.attributes
        if attribute.known
    ]
    return gaps.ranked_gaps(mark_clear(comparisons), attributes)


def _small_groups(attribute: Attribute) -> frozenset[str]:
    """Those too small to set the standard for the others, if any group is large enough to."""
    main = attribute.main
    sizes = (main.tally.rows @ main.matrix)[:-1]
    is_small = sizes < max(rows.TOO_FEW, SMALL_SHARE * sizes.sum())
    if is_small[attribute.judged].all():
        return frozenset()
    return frozenset(name for name, small in zip(main.names, is_small, strict=True) if small)


def _against_large(attribute: Attribute, lead: Measure) -> Attribute:
    """Local Law 144 compares with the highest category, however few are in it."""
    main, ineligible = attribute.main, _small_groups(attribute) | attribute.set_aside
    if attribute.reference_named or main.names[main.reference] not in ineligible:
        return attribute
    eligible = [name not in ineligible for name in main.names]
    reference = highest_group(main.rates(lead).estimate[:-1], eligible)
    return replace(attribute, memberships={"known": replace(main, reference=reference)})


def _impact(
    result: AuditResult, attributes: Sequence[Attribute], terms: Terms
) -> Iterator[Finding]:
    decision = result.design.decision or result.design.score
    whole = result.impact.filter(pl.col("by").is_null(), outcome=decision)
    large = [replace(each, set_aside=each.set_aside | _small_groups(each)) for each in attributes]
    among_large = impact_table((decision, attribute) for attribute in large)
    displaced = list(impact.small_highest(whole, among_large))
    yield from impact.impact_ratios(result.ll144, result.ll144_strata, terms)
    if displaced or not result.ll144.height:
        # A small group cannot set the standard, but can still fall short of it.
        yield from impact.adverse_impact(among_large.with_columns(whole["set_aside"]))
    yield from displaced


def _how_sure(
    result: AuditResult,
    data: Reading,
    attributes: Sequence[Attribute],
    ranked: Sequence[Gap],
    adjusted: Sequence[Comparison],
    within: Sequence[Gap],
) -> Iterator[Finding]:
    """Regressions, pooling and tests are of the favourable share, also where a harm is told."""
    design, terms = result.design, Terms.of(data)
    told = data.measure(design.measure)
    favourable = (
        _ranked(attributes, data.reported_measure, design.confidence) if design.adverse else ranked
    )
    estimated = [each.compare(told, design.confidence) for each in attributes if not each.known]
    leading = gaps.leading_gaps([*ranked, *gaps.ranked_gaps(estimated)])
    complete = [each.compare(told, design.confidence, subset="complete") for each in attributes]
    yield from comparable.paradoxes(favourable, result.stratified, terms)
    yield from deletion(ranked, complete, result.deletion_bias, result.table)
    yield from gaps.certainty(ranked)
    places = {name: place for place, name in enumerate(leading)}
    restating = [each.facts["column"] for each in result.findings if each.code == _RESTATING]
    explained = result.explained.filter(~pl.col("by").is_in(restating))
    for attribute in sorted(attributes, key=lambda each: places.get(each.name, len(places))):
        gap = leading.get(attribute.name)
        yield from unknown.unknown_groups(attribute, gap, terms)
        if gap is None:
            continue
        gap = attribute.compare(data.reported_measure, design.confidence).gap(gap.at)
        controls = [name for name in design.controls if name not in attribute.parts]
        yield from comparable.adjusted(
            attribute, gap, adjusted if controls else (), controls, terms
        )
        yield from comparable.pooled_gap(gap, result.stratified, within, terms)
        yield from comparable.explained(gap, explained, terms)
        yield from comparable.significance(gap, result.tests)
    yield from comparable.unlike_strata(favourable, result.stratified, within, terms)


def _other_measures(
    data: Reading, attributes: Sequence[Attribute], confidence: float
) -> Iterator[Finding]:
    terms = Terms.of(data)
    errors = [each for each in (*data.measures, *unasked_measures(data)) if each.judges_errors]
    yield from gaps.error_gaps((_ranked(attributes, each, confidence) for each in errors), terms)
    for measure in (each for each in data.measures if each.needs == ("score",)):
        if measure.name != data.reported_measure.name:
            yield from gaps.further_gap(_ranked(attributes, measure, confidence), terms)
    yield from gaps.undefined(
        attribute.compare(measure, confidence)
        for attribute in attributes
        for measure in data.measures
    )


def _about_the_table(
    result: AuditResult, data: Reading, attributes: Sequence[Attribute]
) -> Iterator[Finding]:
    profile = result.missingness
    yield from rows.about_the_table(data, attributes)
    if result.design.preset == LL144:
        yield from impact.absent_tables(absent_tables(result))
    yield from leaks(data, profile.columns.filter(pl.col("missing") > 0)["column"].to_list())
    yield from blanks.randomness(profile, result.design.confidence)
    if data.tally.decision is not None and not has_plain_decisions(data):
        text = (
            "The two-standard-deviation, Fisher and Mantel–Haenszel tests are withheld: they "
            "assume independent, unweighted rows. The intervals allow for weights and clusters."
        )
        yield note("tests_withheld", text, weight=data.roles.weight, cluster=data.roles.cluster)
    has_consistency = "consistency" in result.indices["index"]
    yield from blanks.sampled(result.table, attributes, profile, has_consistency)
