"""What is decided about the controls once, on the whole table, for every exhibit of a run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairgap.analysis.controls import ControlColumns, ControlOptions
from fairgap.analysis.explanation.blanks import FEW_BLANKS, blank_share, explained
from fairgap.analysis.explanation.explanation import Specification
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.numbers import percent
from fairgap.core.options import ChanceOptions, Names
from fairgap.core.questions import OpenQuestions, Question
from fairgap.measures.intervals import Estimates
from fairgap.measures.measure import Measure
from fairgap.regression.controls import LINE, Control, Form
from fairgap.regression.fit import regress
from fairgap.regression.forms import LEAST_MOVE, curves_to_try, fits_better, needed_forms
from fairgap.regression.sample import Sample
from fairgap.table.doubts.factors import BLANK_CONTROL
from fairgap.table.hmda import is_own_factor

# Forms are chosen on the complete rows, if at least this share is.
ENOUGH_COMPLETE = 0.3
# Blanks are asked about if they go with the outcome at this level, and if the answer moves a gap
# by this many standard errors.
CLEAR_BLANKS, TELLING_MOVE = 0.01, 0.5
TRIAL_DRAWS = 8


def choose_controls(
    data: Reading,
    attributes: Sequence[Attribute],
    measure: Measure,
    options: ControlOptions,
    chance: ChanceOptions,
    *,
    shifted: Collection[str] = (),
) -> ControlColumns:
    """The controls with their forms and their way with blanks, or `OpenQuestions`."""
    straight = _named(data, options.linear, "--linear")
    flagged = _named(data, options.not_applicable, "--not-applicable")
    controls = replace(ControlColumns.of(data), seed=chance.seed)
    if not controls.columns:
        return controls
    wholes = [
        Specification(attribute, measure, controls, chance.confidence).by_main_method()
        for attribute in attributes
    ]
    controls = replace(
        controls,
        forms=_forms(wholes, straight, {*shifted, *data.table.as_is}),
        blanks=options.blanks or "impute",
        fillable=frozenset(controls.with_blanks) - flagged,
    )
    if options.blanks or shifted or not controls.fillable:
        return controls
    wholes = [replace(whole, controls=controls).having(most_draws=TRIAL_DRAWS) for whole in wholes]
    if all(map(_has_too_few_blanks, wholes)):
        return replace(controls, few_are_flagged=True)
    unsettled = sorted(controls.fillable - data.table.as_is)
    doubtful = [name for name in unsettled if not is_own_factor(data.roles.options, name)]
    asked = {each.column: each for whole in wholes for each in _questions(whole, doubtful)}
    if asked:
        raise OpenQuestions(list(asked.values()))
    return controls


def _named(data: Reading, names: Names, flag: str) -> set[str]:
    found = set(data.table.find_all(names))
    if others := sorted(found - {*data.roles.controls, *data.roles.columns("ignore")}):
        raise InputError(f"{flag} is for a --control, and {others[0]!r} is none.")
    return found


def _read(
    question: Specification, kept: np.ndarray | None = None
) -> tuple[Sample, list[Control]] | None:
    sample = Sample.of(question.attribute.main, question.measure, kept)
    return question.controls.against(question.attribute).read(sample) if sample else None


def _forms(
    wholes: Sequence[Specification],
    straight: Collection[str],
    amounts: Collection[str],
) -> dict[str, Form]:
    """The richest form that any attribute's gaps need."""
    forms: dict[str, Form] = {}
    for whole in wholes:
        controls = whole.controls.against(whole.attribute)
        if not any(cells.dtype.is_numeric() for cells in controls.columns):
            continue
        complete = ~controls.incomplete
        has_enough = blank_share(whole) <= 1 - ENOUGH_COMPLETE
        if read := (has_enough and _read(whole, complete)) or _read(whole):
            curves = curves_to_try(*read, straight)
            for name, form in needed_forms(*read, curves, amounts).items():
                earlier = forms.get(name, LINE)
                forms[name] = Form(
                    earlier.knots or form.knots,
                    earlier.as_levels or form.as_levels,
                    earlier.within or form.within,
                )
    return forms


def _gaps(question: Specification) -> Estimates:
    return explained(question, "gaps")[0].gap.contrasts["difference"]


def _has_too_few_blanks(whole: Specification) -> bool:
    if not 0 < (share := blank_share(whole)) < FEW_BLANKS:
        return not share
    flagged, dropped = (_gaps(whole.having(blanks=way)) for way in ("indicator", "drop"))
    return not np.any(np.abs(flagged.estimate - dropped.estimate) > LEAST_MOVE * dropped.se)


def _questions(whole: Specification, names: Sequence[str]) -> Iterator[Question]:
    """About each control whose blanks may mean 'does not apply', where that would matter."""
    blanks = {cells.name: cells.is_null().to_numpy() for cells in whole.controls.columns}
    suspects = _suspects(whole, {name: blanks[name] for name in names})
    filled = _gaps(whole) if suspects else None
    for name, share in suspects.items():
        if filled and _flag_matters(whole, name, blanks[name], filled):
            flags = {"flag": ["--not-applicable", name], "fill": ["--blanks", "impute"]}
            yield BLANK_CONTROL.ask(
                name, flags, share=percent(share), outcome=whole.measure.outcome
            )


def _suspects(whole: Specification, blanks: Mapping[str, np.ndarray]) -> dict[str, float]:
    """The controls whose `blanks` go with the outcome, and the share of people who have one."""
    if not (blanks and (read := _read(whole))):
        return {}
    sample, controls = read
    return {
        control.name: sample.count @ blank / sample.people
        for control in controls
        if control.name in blanks
        and _go_with_outcome(
            blank := blanks[control.name][sample.places],
            sample,
            [other for other in controls if other is not control],
        )
    }


def _go_with_outcome(blank: np.ndarray, sample: Sample, others: Sequence[Control]) -> bool:
    """Whether blanks predict the outcome in either side, given the group and the other controls."""
    sides = blank * (1 + (sample.likeliest > 0))
    flag = Control.of_codes("", sides, sample.count)
    return fits_better(regress(sample, others), regress(sample, [*others, flag]), CLEAR_BLANKS)


def _flag_matters(whole: Specification, name: str, blank: np.ndarray, filled: Estimates) -> bool:
    """Whether flagging the blanks gives another gap than filling them, and could be right.

    If they do not apply, the rows that have a value show the same gap as the flag does. So the flag
    is wrong if those two lie clearly further apart than either does from the filled gap.
    """
    flagging = whole.having(fillable=whole.controls.fillable - {name})
    flagged = _gaps(flagging)
    move = np.abs(flagged.estimate - filled.estimate)
    if not (is_telling := move > TELLING_MOVE * flagged.se).any():
        return False
    dropped = _gaps(replace(flagging, kept=~blank))
    nearer = np.minimum(move, np.abs(dropped.estimate - filled.estimate))
    is_refuted = np.abs(flagged.estimate - dropped.estimate) > nearer + 2 * dropped.se
    return bool(np.any(is_telling & ~is_refuted))
