"""`fairgap.explain`."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import conclude, conclusion_frame
from fairgap.analysis.explanation import outcome
from fairgap.analysis.explanation.blanks import blank_rows, explained, other_ways, tipping_points
from fairgap.analysis.explanation.choices import choose_controls
from fairgap.analysis.explanation.explanation import Specification, whole_and_sliced
from fairgap.analysis.explanation.influence import influential_rows
from fairgap.analysis.explanation.result import PAIRS, SCHEMAS, regression_frames
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.imputation.tipping import SHIFTS
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.settled import read_settled
from fairgap.analysis.scope import Scope
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, count, note
from fairgap.core.options import public
from fairgap.core.progress import track
from fairgap.core.provenance import Provenance, short_name
from fairgap.core.records import tidy
from fairgap.core.threads import one_thread
from fairgap.impute.shifts import Shift, parse_shifts
from fairgap.measures.comparison import gap_frame
from fairgap.narrative.blanks import blank_tipping_point
from fairgap.narrative.conclusions import next_step
from fairgap.narrative.regression import RegressionFindings
from fairgap.table.columns.conditions import Filter, parse_condition
from fairgap.table.destinations import check_outputs
from fairgap.table.output import check_table_output
from fairgap.table.proposals.proposing import proposing
from fairgap.verbs.explain.options import ExplainOptions
from fairgap.verbs.explain.page import describe
from fairgap.verbs.explain.pairs import Group, led_by, write_pairs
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
    return prepare_explain(table, options)()


explain = public(run_explain, ExplainOptions)


def prepare_explain(
    table: Any, options: ExplainOptions, *, brief: bool = False
) -> Callable[[], ExplainResult]:
    """Read the table, or ask about it. What is returned does the work.

    A `brief` one has each named group's gap and pairs, but no parts, steps or coefficients, which
    take most of the time.
    """
    with proposing(table, options, "explain"):
        options.check()
    check_outputs([options], [table])
    check_table_output(options.pairs)
    read = partial(Reading.read, seed=options.chance.seed, measures=options.asked.measures)
    data = read_settled(table, options, "explain", read)
    provenance = Provenance.of_options("explain", data.table.name, data.table.paths, options)
    return partial(_explain, data, options, provenance, brief)


@one_thread()
def _explain(
    data: Reading, options: ExplainOptions, provenance: Provenance, brief: bool
) -> ExplainResult:
    confidence, seed = options.chance.confidence, options.chance.seed
    attributes, measure = read_attributes(data, options.groups, seed), data.reported_measure
    if options.log:
        logs, measure = outcome.logarithms(data), outcome.in_logs(measure)
        attributes = [outcome.with_outcome(attribute, "score", logs) for attribute in attributes]
    shifts, meeting = _shifts(data, options)
    stated = [shift for shift in shifts if shift.amount is not None]
    if data.roles.by and (segments := len(data.slices(data.roles.by).names)) > MOST_SEGMENTS:
        raise InputError(
            f"--by {data.roles.by!r} has {segments:,} values, and each needs a regression. "
            f"The limit is {MOST_SEGMENTS}: merge some, or make it a --control."
        )
    controls = choose_controls(
        data,
        attributes,
        measure,
        options.controls,
        options.chance,
        shifted=[shift.column for shift in shifts],
    )
    questions = [
        Specification(
            part, measure, controls, confidence, shifts=stated, meeting=meeting, with_rest=not brief
        )
        for part in whole_and_sliced(data, attributes)
    ]
    wholes = questions[: len(attributes)]
    incomplete = {question.attribute.name: blank_rows(question) for question in wholes}
    # The findings weigh the other ways with blanks only by the method that they quote.
    is_known = options.groups.method in ("auto", "known") and not data.roles.proxies
    others = other_ways(map(Specification.by_main_method, wholes) if brief and is_known else wholes)
    leading = [
        explanation
        for question in track(questions, "Regressing")
        for explanation in explained(question, "cautions" if brief else "all")
    ]
    subject = Scope.of(
        data, attributes, options.chance, options.groups.method, log=options.log, **controls.scope
    )
    measures = [measure] if options.log else data.measures
    raw = [each for q in questions for each in q.attribute.comparisons(measures, confidence)]
    conclusions = conclude(
        [*data.to_conclude(raw), *(each.gap for each in leading)], options.groups.method
    )
    shared = RegressionFindings(
        scope=subject,
        attributes=attributes,
        conclusions=[
            conclusion
            for conclusion in conclusions
            if conclusion.comparison.measure.name == measure.name
        ],
        explanations=leading,
    )
    tipped = [
        tipping
        for whole in wholes
        if shifts and shared.subject and whole.attribute.name == shared.subject.comparison.attribute
        for tipping in tipping_points(whole, shared.subject.gap, shifts, data.table)
    ]
    adjusted = [explanation.gap for explanation in (*leading, *others)]
    headlined = shared.subject.gap if shared.subject else None
    lead = (headlined.comparison.attribute, headlined.group) if headlined else None
    pairs, stricter = (
        write_pairs(data, wholes, options, lead) if options.pairs else (tidy([], PAIRS), {})
    )
    result = ExplainResult(
        _describe=describe,
        table=data.row_counts
        | {"not_positive_rows": outcome.nonpositive_rows(data) if options.log else 0}
        | {"blank_control_rows": max(incomplete.values())},
        subject=subject,
        findings=(),
        conclusions=conclusion_frame(conclusions),
        comparisons=gap_frame([*raw, *adjusted], SCHEMAS["comparisons"]),
        influential=influential_rows(data, wholes, leading),
        pairs=pairs,
        shifts=tidy((each.record for each in tipped), SHIFTS),
        column_types=data.column_types,
        provenance=provenance,
        **regression_frames([*leading, *others]),
    )
    blanks = list(shared.blanks(others, incomplete))
    steps = [
        next_step("fill_blanks", "Look up the blank factors, since the gap depends on them.")
        for finding in blanks
        if finding.facts["matters"]
    ]
    findings = [
        shared.headline(shared.adjusted, shared.raw, shared.in_slices),
        *shared.adjusted_gaps(lines=2),
        *shared.raw_gaps(),
        *shared.segments(),
        *shared.parts(),
        *map(blank_tipping_point, tipped),
        *blanks,
        *shared.how_sure(),
        *shared.influential(result.influential),
        *_pairs_to_read(
            led_by(pairs.sort("paired", descending=True, maintain_order=True), lead),
            stricter,
            options.pairs and short_name(options.pairs),
            shared,
        ),
        *steps,
        *shared.next_steps(has_step=bool(steps)),
        *(
            outcome.nonpositive(data, "They have no logarithm, and are left out.")
            if options.log
            else ()
        ),
        *shared.about_the_rows(data),
    ]
    return replace(result, findings=tuple(dict.fromkeys(findings)))


def _shifts(data: Reading, options: ExplainOptions) -> tuple[list[Shift], dict[str, np.ndarray]]:
    """The shifts that were asked for, and the rows that meet each of their conditions."""
    shifts = [
        replace(each, column=data.table.find(each.column)) for each in parse_shifts(options.shift)
    ]
    if others := [shift.column for shift in shifts if shift.column not in data.roles.controls]:
        raise InputError(f"--shift moves the blanks of a --control, and {others[0]!r} is none.")
    meeting = {}
    for where in filter(None, (shift.where for shift in shifts)):
        condition = parse_condition(where, data.table, "--shift")
        meeting[where] = Filter(data.table, [condition]).passes(data.stored([condition.column]))
    return shifts, meeting


def _pairs_to_read(
    pairs: pl.DataFrame,
    stricter: dict[Group, list[str]],
    path: str | None,
    shared: RegressionFindings,
) -> Iterator[Finding]:
    listing = "" if path == os.devnull else f" listed in {path}"
    for place, record in enumerate(pairs.iter_rows(named=True)):
        group, reference = (
            shared.terms.group(record["attribute"], record[side]) for side in ("group", "reference")
        )
        if record["paired"]:
            text = (
                f"Pull the files{listing}: {shared.terms.people(record['paired'])} in "
                f"{group} fared worse than someone similar in {reference} who looks no better, and "
                f"{record['unmatched']:,} found no such match. Each pair is a lead and not proof."
            )
        else:
            text = f"Nobody in {group} fared worse than a close match in {reference}."
        if record["unlike_pairs"]:
            text += (
                f" In {record['unlike_pairs']:,} of {count(record['pairs'], 'pair')}, the two "
                "differ "
                "in a factor that is a category. To pair only like with like, match on those."
            )
            record["flags"] = ["--match", ",".join(stricter[record["attribute"], record["group"]])]
        yield note("comparable_pairs", text, **record).at(None if place else "next")
    is_clear = any(each.is_clear and each.comparison.method == "known" for each in shared.adjusted)
    if is_clear and not (path or shared.scope.undirected):
        text = "List the people who fared worse than someone who looks no better, to review them."
        yield note("list_pairs", text, flags=["--pairs", "pairs.csv"]).at("next")
