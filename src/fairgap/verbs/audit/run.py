"""`fairgap.audit`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, cast

import polars as pl

from fairgap.analysis.adjusted import many_blank_controls
from fairgap.analysis.conclusion import conclusion_frame
from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation.blanks import adjusted_comparisons
from fairgap.analysis.explanation.choices import choose_controls
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.groups.bounds import sensitivity_frame
from fairgap.analysis.reading.detaching import can_detach, detached
from fairgap.analysis.reading.events import EventReading
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.settled import read_settled
from fairgap.analysis.scope import Scope
from fairgap.analysis.verdict.judging import judge, overall_status, requirement_table
from fairgap.core.arguments import as_list
from fairgap.core.findings import Finding
from fairgap.core.options import public
from fairgap.core.provenance import Provenance
from fairgap.core.result import Part, when_read
from fairgap.core.threads import one_thread
from fairgap.measures.comparison import Comparison, gap_frame, rate_frame
from fairgap.measures.tally import BY_BLANKS, SUBSETS
from fairgap.table.columns.labels import label_key
from fairgap.table.outcomes import EVERY_ROW
from fairgap.table.proposals.proposing import proposing
from fairgap.table.roles import Roles
from fairgap.table.table import Table
from fairgap.verbs.audit.conclusions import Conclusions
from fairgap.verbs.audit.events import (
    ApplicationRoles,
    against_population,
    event_scope,
    population_table,
    read_events,
)
from fairgap.verbs.audit.findings import AuditFindings
from fairgap.verbs.audit.leaving import check_leaving, leaving_moves_a_gap
from fairgap.verbs.audit.options import ABOUT_REQUIRED, AuditOptions
from fairgap.verbs.audit.page import describe
from fairgap.verbs.audit.page.publish import publish
from fairgap.verbs.audit.publishing import Disclosure, early_questions
from fairgap.verbs.audit.result import ALL_STAGES, SCHEMAS, AuditResult, RowCounts
from fairgap.verbs.audit.stages import each_stage, judge_stages, with_funnel, with_leavers
from fairgap.verbs.audit.tables import bounds, compliance, groups, ll144, scoring
from fairgap.verbs.audit.tables.compliance import impact_table
from fairgap.verbs.audit.tables.indices import check_consistency, index_table
from fairgap.verbs.audit.tables.missingness import deletion_table, profile
from fairgap.verbs.audit.tables.strata import judge_each, stratify


def run_audit(table: Any, options: AuditOptions) -> AuditResult:
    """Measure the disparities between groups in a table of decisions, keeping every row.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    {options}

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"sex": list("FFMM") + [None], "hired": [1, 0, 1, 1, 0]})
    >>> result = audit(table, decision="hired", sensitive={"sex": "M"})
    >>> result.bounds.select("lowest", "highest").row(0)
    (-0.666..., -0.166...)
    """
    return prepare_audit(table, options, lazy=True)()


audit = public(run_audit, AuditOptions)


def prepare_audit(
    table: Any, options: AuditOptions, lazy: bool = False
) -> Callable[[], AuditResult]:
    """Read the table, or ask about it. What is returned does the work.

    If `lazy`, it leaves each table that can wait until that is read.
    """
    with proposing(table, options, "audit"):
        options.check()
    data = _read(table, options)
    provenance = _provenance(data, options)
    # A second table may be a frame, which the options would keep alive.
    lazy = lazy and can_detach(data) and not (options.has_events or options.reading.join)
    return partial(_measure, data, options, provenance, lazy)


def _provenance(data: Reading, options: AuditOptions) -> Provenance:
    population = data.given_population if isinstance(data, EventReading) else None
    if population and not population.paths:
        # A frame has no name that a command could repeat.
        options = replace(options, population="POPULATION")
    paths = (*data.table.paths, *(population.paths if population else ()))
    provenance = Provenance.of_options("audit", data.table.name, paths, options)
    names = {provenance.settings["population"]: options.population} if population else {}
    return replace(provenance, full_names={**provenance.full_names, **names})


def _read(source: Any, options: AuditOptions) -> Reading:
    named = options.roles
    if named.stage:
        # A stage that is named again takes its last place, so that an answer can be appended.
        last_first = {label_key(name): name for name in reversed(as_list(named.stage))}
        named = replace(named, stage=list(last_first.values())[::-1])
    if are_counts := bool(named.stage and named.out_of and not named.count):
        named = replace(named, count=named.out_of, out_of=None)
    if options.population is not None and named.preset:
        # A population has no factors, so the preset must name none.
        named = replace(named, control=[])
        if not (named.decision or as_list(named.favorable) or as_list(named.unfavorable)):
            named = ApplicationRoles.of(named)
    is_harm = None
    if (
        options.has_events
        and not (named.decision or (named.preset and named.PRESET_OUTCOME))
        and named.lower_is_better != named.higher_is_better
    ):
        # With no decision, these two speak of the rows themselves.
        is_harm = named.lower_is_better
        named = replace(named, lower_is_better=False, higher_is_better=False)

    def read(table: Table, roles: Roles) -> Reading:
        roles = replace(roles, are_applicants=options.is_ll144)
        if named.stage:
            table, roles = with_funnel(table, roles, are_counts)
        if options.has_events:
            return read_events(table, roles, is_harm, options)
        given = [role for role, columns in roles.named.items() if columns]
        options.verdict.check([*given, "decision"] if options.is_ll144 else given)
        return Reading.read(
            table,
            roles,
            options.chance.seed,
            each_row=bool(named.stage),
            measures=options.verdict.measures,
        )

    # Whoever states all that the public summary needs is about to publish it.
    will_publish = options.is_ll144 and set(ABOUT_REQUIRED) <= set(options.described())
    later = early_questions if will_publish else None
    data = read_settled(source, options, "audit", read, named, later)
    if isinstance(data, EventReading):
        data.check_population()
    return with_leavers(data) if named.stage else data


@one_thread()
def _measure(
    data: Reading, options: AuditOptions, provenance: Provenance, lazy: bool
) -> AuditResult:
    """Whatever may refuse, ask or read the table again comes before `part`."""
    confidence, is_ll144 = options.chance.confidence, options.is_ll144
    median = ll144.median_score(data) if is_ll144 else None
    if median is not None and data.decision is None:
        data = data.selecting_above(median)
    attributes = read_attributes(
        data,
        replace(options.groups, intersect=True) if is_ll144 else options.groups,
        options.chance.seed,
        # Inferred groups are not allowed in the tables of Local Law 144, only in a verdict.
        robust=options.verdict.needs_robust or not is_ll144,
        highest_reference=is_ll144,
    )
    attributes = against_population(data, attributes)
    categories = ll144.ll144_table(data, attributes if is_ll144 else [], median, confidence)
    ll144.check_exclusions(categories)
    check_leaving(data, attributes)
    measures, reported = data.measures, data.reported_measure
    stages = list(each_stage(data, attributes))
    # A regression from first to last would see only those with a final decision.
    by_stage = bool(data.roles.controls) and any(map(leaving_moves_a_gap, attributes))
    regressed = [each for stage in stages for each in stage.attributes] if by_stage else attributes
    regressed = [attribute.sampled for attribute in regressed]
    controls = choose_controls(data, regressed, reported, options.controls, options.chance)
    design = Scope.of(
        data,
        attributes,
        options.chance,
        about=options.described(),
        odds=options.verdict.odds,
        median_score=median,
        **controls.scope,
        **event_scope(data),
    )
    # A population has no complete and incomplete part.
    subsets = SUBSETS[:1] if reported.is_per_head else SUBSETS
    raw = [
        c for attribute in attributes for c in attribute.comparisons(measures, confidence, subsets)
    ]
    of_scores = scoring.unasked_comparisons(data, attributes, confidence)
    adjusted, adjusted_notes = _adjusted(data, regressed, controls, confidence)
    strata = stratify(data, attributes, ControlColumns([]) if by_stage else controls, confidence)
    staged = [each for stage in stages for each in (*stage.attributes, *stage.parts)]
    whole_verdicts = judge(attributes, options.verdict, confidence)
    verdicts, unjudged = judge_each(strata.parts if options.each else [], options)
    verdicts = [*whole_verdicts, *judge_stages(stages, options), *verdicts]
    explained, explained_notes = compliance.explained_table(data, attributes)
    leads = list(map(data.measure, dict.fromkeys([data.measures[0].name, design.measure])))
    tipped = list(map(data.measure, dict.fromkeys([*(each.name for each in leads), *data.asked])))
    at_stages = [c for stage in stages for c in stage.comparisons(reported, confidence)]
    comparisons = [*raw, *adjusted, *strata.comparisons, *strata.adjusted, *of_scores, *at_stages]
    whole_adjusted = [] if by_stage else adjusted
    disclosure = Disclosure.of(data, attributes, stages, confidence) if is_ll144 else Disclosure()
    with_decisions = [] if data.roles.decision == EVERY_ROW else [*attributes, *strata.parts]
    impacts = [(each.stage, each) for each in staged]
    impacts += [(reported.outcome, each) for each in with_decisions]
    if options.consistency:
        check_consistency(data)
    data = detached(data) if lazy else data

    def part(compute: Callable[[], Part]) -> Part:
        return when_read(compute) if lazy else compute()

    profiled = cache(lambda: profile(data, attributes, options.chance))
    conclusions = cache(lambda: Conclusions.of(data, attributes, comparisons, options))
    notes = (*unjudged, *adjusted_notes, *strata.notes, *explained_notes)
    with_findings = partial(
        AuditResult,
        _describe=describe,
        _publish=partial(publish, disclosure=disclosure),
        table=cast(RowCounts, data.row_counts),
        design=design,
        verdict=overall_status(verdicts) if verdicts else None,
        conclusions=part(lambda: conclusion_frame(conclusions().every)),
        attributes=part(lambda: groups.attribute_table(attributes, data.rows)),
        groups=part(lambda: groups.group_table(attributes)),
        people=part(lambda: groups.people_table(data, attributes)),
        rates=part(lambda: rate_frame(raw, SCHEMAS["rates"])),
        disparities=part(lambda: gap_frame(raw, SCHEMAS["disparities"])),
        deletion_bias=part(
            lambda: deletion_table(attributes if len(subsets) > 1 else [], measures, confidence)
        ),
        indices=part(lambda: index_table(data, attributes, options)),
        bounds=part(lambda: bounds.bounds_table(attributes, measures, whole_verdicts, confidence)),
        tipping=part(lambda: bounds.tipping_table(attributes, whole_verdicts, leads, options)),
        explained=explained,
        adjusted=part(lambda: gap_frame(_of_known_groups(whole_adjusted), SCHEMAS["adjusted"])),
        strata=part(lambda: gap_frame(_of_known_groups(strata.comparisons), SCHEMAS["strata"])),
        stratified=strata.pooled,
        tests=part(lambda: compliance.significance_table(data, attributes)),
        requirements=part(lambda: requirement_table(verdicts, SCHEMAS["requirements"])),
        ll144=categories,
        missingness=part(lambda: profiled()[0]),
        comparisons=part(lambda: gap_frame(comparisons)),
        column_types=part(lambda: data.column_types.filter(pl.col("column") != ALL_STAGES)),
        impact=part(lambda: impact_table(impacts, data.own_measure)),
        population=part(lambda: population_table(data, [*attributes, *strata.parts])),
        ll144_strata=part(
            lambda: ll144.ll144_table(data, strata.parts if is_ll144 else [], median, confidence)
        ),
        sensitivity=part(
            lambda: sensitivity_frame(
                [*_subsets(data, attributes), *strata.parts],
                tipped,
                confidence,
                [*whole_adjusted, *strata.adjusted],
            )
        ),
        provenance=provenance,
        **cast(dict[str, Any], scoring.score_tables(attributes, confidence)),
    )

    def findings() -> tuple[Finding, ...]:
        so_far = with_findings(findings=(*notes, *profiled()[1]))
        parts = attributes, strata.parts, conclusions(), controls, staged
        return AuditFindings(so_far, data, *parts).all(verdicts)

    return with_findings(findings=part(findings))


def _adjusted(
    data: Reading, attributes: Sequence[Attribute], controls: ControlColumns, confidence: float
) -> tuple[list[Comparison], list[Finding]]:
    if not controls.columns:
        return [], []
    comparisons, notes = [], list(many_blank_controls(data, controls))
    for attribute in attributes:
        measure = data.reported_measure
        measure = measure.of(attribute.stage) if attribute.stage else measure
        found, cautions = adjusted_comparisons(attribute, measure, controls, confidence)
        comparisons += found
        notes += cautions
    return comparisons, notes


def _of_known_groups(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """For the tables that have no column for the method."""
    known = (comparison for comparison in comparisons if comparison.method == "known")
    return [replace(each, keys={"stratum": each.slice}) for each in known]


def _subsets(data: Reading, attributes: Sequence[Attribute]) -> list[Attribute]:
    partly_known = [attribute for attribute in attributes if attribute.unknown_rows]
    if data.merged.complete.all() or data.reported_measure.is_per_head:
        return []
    return [part for attribute in partly_known for part in attribute.split(BY_BLANKS)]
