"""`fairgap.explain`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.analysis.adjusted import ControlColumns
from fairgap.analysis.explanation import outcome
from fairgap.analysis.explanation.blanks import blank_rows, explain_by, tipping_points
from fairgap.analysis.explanation.explanation import Specification
from fairgap.analysis.explanation.influence import influential_rows
from fairgap.analysis.explanation.options import WAYS
from fairgap.analysis.explanation.result import (
    PAIRS,
    SCHEMAS,
    regression_frames,
)
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.imputation.tipping import SHIFTS
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.scope import Scope
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, note
from fairgap.core.options import public
from fairgap.core.progress import track
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.core.threads import one_thread
from fairgap.impute.shifts import Shift, parse_shifts
from fairgap.measures.comparison import gap_frame
from fairgap.narrative.blanks import blank_tipping_point
from fairgap.narrative.regression import Narrator, about_the_rows, pair_findings
from fairgap.narrative.terms import Terms
from fairgap.table.columns.conditions import parse_condition
from fairgap.table.destinations import check_outputs
from fairgap.table.output import check_table_output
from fairgap.table.roles import open_roles
from fairgap.verbs.explain.options import ExplainOptions
from fairgap.verbs.explain.page import describe
from fairgap.verbs.explain.pairs import write_pairs
from fairgap.verbs.explain.result import ExplainResult

MOST_SEGMENTS = 500


def run_explain(table: Any, options: ExplainOptions) -> ExplainResult:
    """Regress a decision or a number on groups and controls, and split its gap into parts.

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
    >>> table = {"pay": [9, 9, 8, 5, 4, 4], "sex": list("MMFMFF"), "job": list("aaabbb")}
    >>> result = explain(table, score="pay", sensitive="sex=M", control="job")
    >>> result.decomposition.select("part", pl.col("estimate").round(2)).rows()
    [('job', -1.33), ('(unexplained)', -1.0)]
    """
    options.check()
    check_outputs([options], [table])
    check_table_output(options.pairs)
    opened, roles = open_roles(table, options.roles, options.reading)
    data = Reading.read(opened, roles, options.chance.seed, measures=options.asked.measures)
    provenance = Provenance.of_options("explain", opened.name, opened.paths, options)
    return _explain(data, options, provenance)


explain = public(run_explain, ExplainOptions)


@one_thread()
def _explain(data: Reading, options: ExplainOptions, provenance: Provenance) -> ExplainResult:
    confidence, seed, way = options.chance.confidence, options.chance.seed, options.blanks
    attributes, measure = read_attributes(data, options.groups, seed), data.reported_measure
    if options.log:
        logs, measure = outcome.logarithms(data), outcome.in_logs(measure)
        attributes = [outcome.with_outcome(each, "score", logs) for each in attributes]
    controls = ControlColumns.of(data)
    shifts, context = _shifts(data, options)
    stated = [shift for shift in shifts if shift.amount is not None]
    wholes = [
        Specification(attribute, measure, controls, confidence, shifts=stated, context=context)
        for attribute in attributes
    ]
    questions = [*wholes, *segments(data, wholes)]
    incomplete = {question.attribute.name: blank_rows(question) for question in wholes}
    others = [
        explanation
        for question in wholes
        for other in WAYS
        if other != way and incomplete[question.attribute.name]
        # One draw for a counted row would give all of its people the same value.
        if not (other == "impute" and data.roles.count)
        for explanation in explain_by(other, question, seed, in_full=False)
    ]
    leading = [
        explanation
        for question in track(questions, "Regressing")
        for explanation in explain_by(way, question, seed, in_full=True)
    ]
    subject = Scope.of(
        data, attributes, options.chance, options.groups.method, log=options.log, blanks=way
    )
    terms = Terms.of(subject)
    narrator = Narrator(leading, attributes, subject.methods, terms)
    tipped = [
        tipping
        for gap in (narrator.ranked[:1] if shifts else ())
        for whole in wholes
        if whole.attribute.name == gap.comparison.attribute
        for tipping in tipping_points(whole, gap, shifts, data.table, seed)
    ]
    if way == "drop":
        wholes = [
            replace(each, kept=~controls.against(each.attribute).incomplete) for each in wholes
        ]
    measures = [measure] if options.log else data.measures
    raw = [each for q in questions for each in q.attribute.comparisons(measures, confidence)]
    adjusted = [explanation.gap for explanation in (*leading, *others)]
    result = ExplainResult(
        _describe=describe,
        table=data.row_counts
        | {"not_positive_rows": outcome.nonpositive_rows(data) if options.log else 0}
        | {"blank_control_rows": max(incomplete.values())},
        subject=subject,
        findings=(),
        comparisons=gap_frame([*raw, *adjusted], SCHEMAS["comparisons"]),
        influential=influential_rows(data, wholes),
        pairs=write_pairs(data, wholes, options.pairs) if options.pairs else tidy([], PAIRS),
        shifts=tidy((each.record for each in tipped), SHIFTS),
        column_types=data.column_types,
        provenance=provenance,
        **regression_frames([*leading, *others]),
    )
    findings = [
        *narrator.who(lines=3),
        *narrator.parts(),
        *narrator.segments(),
        *narrator.certainty(),
        *(blank_tipping_point(each) for each in tipped),
        *narrator.unknown_groups(),
        *narrator.blanks(others, incomplete),
        *narrator.influential(result.influential),
        *_next_step(result, options, narrator),
        *narrator.advice(),
        *(
            outcome.nonpositive(data, "They have no logarithm, and are left out.")
            if options.log
            else ()
        ),
        *about_the_rows(data, attributes, leading),
    ]
    return replace(result, findings=tuple(dict.fromkeys(findings)))


def _shifts(data: Reading, options: ExplainOptions) -> tuple[list[Shift], list[pl.Series]]:
    """With the columns that their conditions read."""
    shifts = [
        replace(each, column=data.table.find(each.column)) for each in parse_shifts(options.shift)
    ]
    if others := [shift.column for shift in shifts if shift.column not in data.roles.controls]:
        raise InputError(f"--shift moves the blanks of a --control, and {others[0]!r} is none.")
    read = (
        parse_condition(each.where, data.table, "--shift").column for each in shifts if each.where
    )
    return shifts, list(data.columns(list(dict.fromkeys(read))))


def _next_step(
    result: ExplainResult, options: ExplainOptions, narrator: Narrator
) -> Iterator[Finding]:
    if options.pairs:
        yield from pair_findings(result.pairs, options.pairs, narrator.terms)
    elif any(gap.is_clear and gap.comparison.method == "known" for gap in narrator.ranked):
        text = "List the people who fared worse than someone who looks no better, to review them."
        yield note("list_pairs", text, flags=["--pairs", "pairs.csv"]).at("next")


def segments(data: Reading, wholes: Sequence[Specification]) -> list[Specification]:
    if not data.roles.by:
        return []
    slices = data.slices(data.roles.by)
    if len(slices.names) > MOST_SEGMENTS:
        raise InputError(
            f"--by {slices.by!r} has {len(slices.names):,} values, and each needs a regression. "
            f"The limit is {MOST_SEGMENTS}: merge some, or make it a --control."
        )
    return [
        replace(whole, attribute=part)
        for whole in wholes
        if slices.by not in whole.attribute.parts
        for part in whole.attribute.split(slices)
    ]
