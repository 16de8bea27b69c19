"""`fairgap.pay`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import conclude, conclusion_frame
from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation import outcome
from fairgap.analysis.explanation.blanks import blank_rows, explained, other_ways
from fairgap.analysis.explanation.choices import choose_controls
from fairgap.analysis.explanation.explanation import Specification, whole_and_sliced
from fairgap.analysis.explanation.influence import influential_rows
from fairgap.analysis.explanation.result import regression_frames
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.settled import read_settled
from fairgap.analysis.scope import Scope
from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, count, note
from fairgap.core.options import public
from fairgap.core.progress import track
from fairgap.core.provenance import Provenance, short_name
from fairgap.core.threads import one_thread
from fairgap.core.units import Unit
from fairgap.measures.comparison import Comparison, gap_frame
from fairgap.measures.definitions import MEASURES
from fairgap.measures.measure import Measure
from fairgap.narrative.regression import RegressionFindings
from fairgap.table.destinations import check_outputs
from fairgap.table.doubts.hourly import pay_period
from fairgap.table.output import check_table_output
from fairgap.table.proposals.proposing import proposing
from fairgap.table.roles import Roles
from fairgap.table.table import Table
from fairgap.verbs.pay.findings import pay_findings
from fairgap.verbs.pay.options import PayOptions
from fairgap.verbs.pay.page import describe
from fairgap.verbs.pay.publish import publish
from fairgap.verbs.pay.raises import ADDED, write_raises
from fairgap.verbs.pay.reported import quartile_frame, reported_frame
from fairgap.verbs.pay.result import SCHEMAS, PayResult
from fairgap.verbs.pay.rules import outcomes_of, statute_findings, statute_of, women_and_men

_AVERAGES = ("mean_score", "median_score")


def run_pay(table: Any, options: PayOptions) -> PayResult:
    """Measure pay gaps, explain them, and price their remedy.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame, with a row for each worker.
    {options}

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"wage": [10, 20, 30, 9, 12, 24], "sex": list("MMMFFF")})
    >>> pay(table, pay="wage", sensitive="sex=M").reported.select("measure", "gap").rows()
    [('mean_score', 0.25), ('median_score', 0.4)]
    """
    return prepare_pay(table, options)()


pay = public(run_pay, PayOptions)


def prepare_pay(table: Any, options: PayOptions) -> Callable[[], PayResult]:
    """Read the table, or ask about it. What is returned does the work."""
    with proposing(table, options, "pay"):
        options.check()
    check_outputs([options], [table])
    check_table_output(options.raises)
    column = as_list(options.roles.pay)[-1]
    scored = replace(options.roles, score=column, pay=None, higher_is_better=True)

    def read(opened: Table, roles: Roles) -> Reading:
        if opened.origin and (options.raises or options.preset):
            raise opened.origin.refusal("A list of raises" if options.raises else "That rule")
        if options.raises and not roles.controls:
            raise InputError("--raises needs a control, and --ignore has removed them all.")
        if options.raises and (taken := [name for name in ADDED if name in opened.columns]):
            raise InputError(
                f"--raises adds a column {taken[0]!r}, which the table has. Rename that one."
            )
        # The models for unknown groups must see every outcome.
        roles = replace(roles, features=(*roles.features, *roles.columns("bonus")))
        return Reading.read(opened, roles, options.chance.seed)

    data = read_settled(table, options, "pay", read, scored)
    provenance = Provenance.of_options("pay", data.table.name, data.table.paths, options)
    return partial(_pay, data, options, provenance)


@one_thread()
def _pay(data: Reading, options: PayOptions, provenance: Provenance) -> PayResult:
    confidence, seed, roles = options.chance.confidence, options.chance.seed, data.roles
    attributes = read_attributes(data, options.groups, seed)
    sexes = women_and_men(data, attributes[0]) if options.preset else None
    raw = _compared(data, attributes, list(map(data.measure, _AVERAGES)), confidence)
    bonus_comparisons, bonus_notes = _bonuses(data, attributes, confidence)
    ranked, labels = attributes, {}
    total, variable = outcomes_of(options.preset, str(roles.score), roles.column("bonus"))
    if total != roles.score:
        amounts, unit = np.fmax(_bonus_amounts(data)[0], 0), data.reported_measure.unit
        ranked = _scored(attributes, data.tally.outcomes["score"] + amounts)
        raw[:0] = _compared(data, ranked, _averages(total, unit), confidence)
        per_worker = _scored(attributes, amounts), _averages(str(variable), unit)
        bonus_comparisons[:0] = _compared(data, *per_worker, confidence)
        labels = {total: "total pay", str(variable): "variable pay per worker"}
    reported, statute = reported_frame([*raw, *bonus_comparisons], total), None
    if options.preset and sexes:
        categories = [comparison.slice for comparison in raw if comparison.slice is not None]
        statute = statute_of(options.preset, data, sexes, reported, categories)
    controls, questions = ControlColumns([]), []
    if roles.controls:
        logs, measure = outcome.logarithms(data), outcome.in_logs(data.reported_measure)
        logged = [outcome.with_outcome(attribute, "score", logs) for attribute in attributes]
        controls = choose_controls(data, logged, measure, options.controls, options.chance)
        questions = [
            Specification(part, measure, controls, confidence)
            for part in whole_and_sliced(data, logged)
        ]
    wholes = [question for question in questions if question.attribute.by is None]
    explanations = [
        explanation
        for question in track(questions, "Regressing")
        for explanation in explained(question, "all" if question.attribute.by is None else "gaps")
    ]
    others = other_ways(wholes)
    incomplete = {question.attribute.name: blank_rows(question) for question in wholes}
    comparisons = [*raw, *bonus_comparisons, *(explanation.gap for explanation in explanations)]
    conclusions = conclude(comparisons, options.groups.method)
    scope = Scope.of(
        data, attributes, options.chance, options.groups.method, log=True, **controls.scope
    )
    result = PayResult(
        _publish=publish,
        _describe=describe,
        table=data.row_counts
        | {"not_positive_rows": outcome.nonpositive_rows(data)}
        | {"blank_control_rows": max(incomplete.values(), default=0)},
        subject=replace(scope, preset=options.preset, labels={**scope.labels, **labels}),
        bonus=roles.column("bonus"),
        findings=(),
        conclusions=conclusion_frame(conclusions),
        comparisons=gap_frame(
            [*comparisons, *(each.gap for each in others)], SCHEMAS["comparisons"]
        ),
        reported=reported,
        quartiles=quartile_frame(ranked, confidence, sexes),
        statute=statute,
        influential=influential_rows(data, wholes, explanations),
        remedy=write_raises(data, wholes[0], conclusions, options) if options.raises else None,
        column_types=data.column_types.with_columns(pl.col("role").replace("score", "pay")),
        provenance=provenance,
        **regression_frames([*explanations, *others]),
    )
    shared = RegressionFindings(
        scope=result.subject,
        attributes=attributes,
        conclusions=[
            conclusion
            for conclusion in conclusions
            if conclusion.comparison.measure.outcome == roles.score
        ],
        explanations=explanations,
    )
    beside_pay = [
        conclusion
        for conclusion in conclusions
        if conclusion.comparison.measure.outcome != roles.score
    ]
    path = options.raises and short_name(options.raises)
    findings = [
        *pay_findings(result, shared, beside_pay, path, pay_period(data.table, str(roles.score))),
        *outcome.nonpositive(data, "They count in the reported gaps, but in no adjusted gap."),
        *shared.blanks(others, incomplete),
        *bonus_notes,
        *shared.about_the_rows(data),
    ]
    if options.preset and statute:
        findings[1:1] = statute_findings(options.preset, statute, data, reported)
    return replace(result, findings=tuple(dict.fromkeys(findings)))


def _compared(
    data: Reading, attributes: Sequence[Attribute], measures: Sequence[Measure], confidence: float
) -> list[Comparison]:
    parts = track(whole_and_sliced(data, attributes), "Comparing")
    return [comparison for part in parts for comparison in part.comparisons(measures, confidence)]


def _scored(attributes: Sequence[Attribute], amounts: np.ndarray) -> list[Attribute]:
    return [outcome.with_outcome(attribute, "score", amounts) for attribute in attributes]


def _averages(name: str, unit: Unit) -> list[Measure]:
    return [MEASURES[average].of(name, unit) for average in _AVERAGES]


def _bonus_amounts(data: Reading) -> tuple[np.ndarray, Unit]:
    name = str(data.roles.column("bonus"))
    stored = data.stored([name])[name]
    return data.table.amounts(stored), data.roles.amount(data.table, stored).unit


def _bonuses(
    data: Reading, attributes: Sequence[Attribute], confidence: float
) -> tuple[list[Comparison], list[Finding]]:
    """The gaps among those who get a bonus, and each group's share that does."""
    if (name := data.roles.column("bonus")) is None:
        return [], []
    amounts, unit = _bonus_amounts(data)
    paid = _scored(attributes, np.where(amounts > 0, amounts, np.nan))
    getting = [
        outcome.with_outcome(attribute, "decision", 1.0 * (amounts > 0)) for attribute in attributes
    ]
    comparisons = [
        *_compared(data, paid, _averages(name, unit), confidence),
        *_compared(data, getting, [MEASURES["selection_rate"].of(name)], confidence),
    ]
    blank, negative = (round(data.tally.rows @ rows) for rows in (np.isnan(amounts), amounts < 0))
    text = (
        f"{name} is blank in {count(blank, 'row')}, and below zero in {negative:,}. Those people "
        "count as having had none."
    )
    finding = note("no_bonus", text, column=name, blank_rows=blank, negative_rows=negative)
    return comparisons, [finding] if blank or negative else []
