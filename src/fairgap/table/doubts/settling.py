"""Open a table with its doubts settled, and ask about those that remain."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fairgap.core.errors import InputError
from fairgap.core.questions import OpenQuestions, Question, values_by_keyword
from fairgap.table.columns.computing import check_input
from fairgap.table.columns.conditions import Filter, parse_where
from fairgap.table.doubts import (
    amounts,
    categories,
    dates,
    direction,
    eeo,
    factors,
    groups,
    hours,
    names,
    outcomes,
    pay_rules,
    rows,
    stages,
)
from fairgap.table.doubts.doubt import Ending, Settlement
from fairgap.table.doubts.look import Look, Purpose
from fairgap.table.engines.sources import Request
from fairgap.table.options import RoleOptions
from fairgap.table.roles import Opening, Roles
from fairgap.table.table import DatesInDoubt, Table

Detector = Callable[[Look], Iterable[Ending]]
_OF_A_SAMPLE = "Some figures here may be those of a sample."
# Questions are printed in this order.
DETECTORS: tuple[Detector, ...] = (
    *outcomes.DETECTORS,
    *stages.DETECTORS,
    *direction.DETECTORS,
    *rows.DETECTORS,
    *groups.DETECTORS,
    *eeo.DETECTORS,
    *dates.DETECTORS,
    *names.DETECTORS,
    *pay_rules.DETECTORS,
    *amounts.DETECTORS,
    *hours.DETECTORS,
    *categories.DETECTORS,
    *factors.DETECTORS,
)


@dataclass(frozen=True)
class Settled:
    """A table as it is read under some settlements, and the questions that are still open."""

    settlements: tuple[Settlement, ...]
    look: Look
    questions: list[Question]

    @property
    def flags(self) -> list[str]:
        return [word for settlement in self.settlements for word in settlement.flags]

    def raise_questions(self) -> None:
        if self.questions:
            raise OpenQuestions(self.questions)

    def answered(self) -> tuple[Table, Roles]:
        """The table and its roles, unless a question is open."""
        self.raise_questions()
        return self.look.table, self.look.roles


def open_settled(
    source: Any,
    options: Any,
    verb: str,
    named: RoleOptions | None = None,
    may_sample: bool = False,
    **how: Any,
) -> tuple[Table, Roles]:
    """For a verb that holds every row. `named` stands in for `options.roles`.

    `how` is as for `Opening.of`.
    """
    request = Request(options.given(), may_sample)
    opening = Opening.of(source, named or options.roles, options.reading, request=request, **how)
    return held_settled(opening, options, verb)


def held_settled(opening: Opening, options: Any, verb: str) -> tuple[Table, Roles]:
    table, roles = settle(opening.held(), Purpose(verb, options.given())).answered()
    return (table.origin.checked(table, roles, options.given()) if table.origin else table), roles


def settle(
    opening: Opening,
    purpose: Purpose,
    most_rows: int | None = None,
    settlements: Sequence[Settlement] = (),
) -> Settled:
    """Apply settlements until the table shows no new one: each may bring another to light."""
    while True:
        flags = [word for settlement in settlements for word in settlement.flags]
        try:
            table, roles = opening.assign(flags)
            notes = (settlement.note for settlement in settlements)
            table = replace(table, notes=(*table.notes, *notes))
            # A row of counts may stand for most of the people, wherever it is.
            look = Look.at(table, roles, purpose, None if roles.count else most_rows)
            dates.check_order(look)
        except DatesInDoubt as doubt:
            raise OpenQuestions(_with_date_order(doubt, opening, purpose, settlements)) from None
        new, questions = examine(look, settlements)
        if not new:
            # An answer may yet say what the words among a formula's inputs mean.
            asked = {question.column for question in questions}
            for name, read_as in table.inputs.items():
                if name not in asked:
                    check_input(table, look.whole(name)[0], read_as)
            if questions:
                outcomes.check_named_values(look)
            return Settled(tuple(settlements), look, questions)
        settlements = [*settlements, *new]


def _with_date_order(
    doubt: DatesInDoubt, opening: Opening, purpose: Purpose, settlements: Sequence[Settlement]
) -> list[Question]:
    """Ask for the order of dates. A guess at it serves only to find the other questions."""
    guess = replace(opening, reading=replace(opening.reading, date_order=doubt.orders[0]))
    others = []
    with suppress(InputError):
        others = settle(guess, purpose, None, settlements).questions
    return [dates.date_order(doubt), *others]


def examine(look: Look, applied: Sequence[Settlement]) -> tuple[list[Settlement], list[Question]]:
    """The settlements beyond those `applied`, and the questions."""
    endings = [ending for ending in _endings(look) if ending.column not in look.table.as_is]
    known = {(settlement.column, settlement.flags) for settlement in applied}
    settlements = [
        ending
        for ending in endings
        if isinstance(ending, Settlement) and (ending.column, ending.flags) not in known
    ]
    questions = [ending for ending in endings if isinstance(ending, Question)]
    if look.table.origin:
        questions = [replace(each, text=f"{_OF_A_SAMPLE} {each.text}") for each in questions]
    return settlements, questions


def _endings(look: Look) -> Iterator[Ending]:
    questions: list[Question] = []
    for detect in DETECTORS if look.cells.height else ():
        # What cannot be read at all is refused when the rows are read, and with all of them seen.
        with suppress(InputError):
            is_about_leaks = detect is factors.doubtful_factors
            for ending in detect(_remaining(look, questions) if is_about_leaks else look):
                if isinstance(ending, Question) and ending.column not in look.table.as_is:
                    questions.append(ending)
                yield ending


def _remaining(look: Look, questions: Sequence[Question]) -> Look:
    """The look without the rows that the first answers set aside: they are no sign of a leak."""
    outcome = look.roles.decision or look.roles.target
    undecided = outcomes.MORTGAGE_ACTIONS, outcomes.UNDECIDED, outcomes.SURVEY_CODES
    for question in questions:
        # A preset reads the outcome as the answer after it does.
        answers = (answer.flags for answer in question.answers if "--preset" not in answer.flags)
        flags, roles, cells = next(answers, []), look.roles, look.cells
        given = values_by_keyword(flags)
        if question.column == outcome and question.code in (doubt.code for doubt in undecided):
            roles = replace(roles, options=roles.options.with_flags(flags))
            aside = [value.removeprefix(f"{outcome}=") for value in given.get("missing", ())]
            cells = cells.filter(~look.labels(question.column).is_in(aside).fill_null(False))
        where = parse_where(given.get("where"), look.table)
        if where and {condition.column for condition in where} <= {*look.columns}:
            cells = cells.filter(Filter(look.table, where).passes(cells))
        if cells.height:
            look = replace(look, roles=roles, cells=cells)
    return look
