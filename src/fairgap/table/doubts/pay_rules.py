"""What `pay --preset` needs of a table: hourly pay, bonuses and categories of workers."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairgap.core.arguments import as_names
from fairgap.core.numbers import amount
from fairgap.core.questions import Answer, Question
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.hours import offering_hourly
from fairgap.table.doubts.look import Look

UK, EU = "uk", "eu"
NOT_HOURLY = Doubt(
    "pay_not_hourly",
    "The UK's figures are of pay for one hour, and {column!r} is typically {typical}. Pay for a "
    "longer period makes part-timers look worse paid, so if it is that, change --pay to a column "
    "of hourly rates{such_as}. Is it pay for one hour?",
    {"hourly": "Yes, these are hourly rates"},
)
NO_BONUS = Doubt(
    "bonus_not_named",
    "The rule asks for figures on {bonuses}. Name that column with --bonus, even if it is all "
    "zeros. Which is it?",
    {"without": "There is none: go on, and say what is absent"},
)
NO_CATEGORIES = Doubt(
    "categories_not_named",
    "The rule asks for the gap in each category of workers who do the same work, or work of equal "
    "value. Name that column with --by. Which is it?",
    {"without": "There is none: go on, and say what is absent"},
)
OTHER_PERIOD = Doubt(
    "bonus_for_other_period",
    "The EU's figures add {column!r}, typically {bonus} where it is paid, to {pay!r}, typically "
    "{typical}. If their periods differ, name two columns for the year, or two for one hour. Are "
    "they for the same period?",
    {"same": "Yes, add them"},
)

_BONUSES = {
    UK: "the bonuses of the twelve months to the snapshot date",
    EU: "all pay beyond the basic, such as bonuses and overtime, for the same period as the pay",
}
_PERIODS = {
    "hour": r"hourly|per.?h(ou)?r|/h|h(ou)?r.?(rate|pay|wage)|(rate|pay|wage).?h(ou)?r",
    "day": r"daily|(\b|_|per)day",
    "week": r"week|fortnight",
    "month": r"month",
    "year": r"annu|year|salar",
}
_BONUS_NAME = r"bonus|variable|commission|incentive|complementary"
_CATEGORY_NAME = r"categor|job|grade|level|band|role|position|occupation"
# No workforce's median is more pounds an hour than this, or its bonus more times its basic pay.
MOST_HOURLY, MOST_BONUS_RATIO = 100, 2
MOST_OFFERED = 3


def needs_of_rule(look: Look) -> Iterator[Ending]:
    preset, pay = look.purpose.given.get("preset"), look.roles.score
    if preset not in (UK, EU):
        return
    bonus, without = look.roles.column("bonus"), as_names(look.purpose.given.get("without"))
    typical = typical_amount(look.numbers(pay))
    if preset == UK and not looks_hourly(pay, typical):
        hourly = _named(look, _PERIODS["hour"], are_numbers=True)
        facts = {
            "typical": amount(typical),
            "such_as": f", such as {hourly[0]!r}" if hourly else "",
        }
        yield offering_hourly(look, NOT_HOURLY.ask(pay, {"hourly": ["--as-is", pay]}, **facts))
    if bonus is None and "bonus" not in without:
        question = NO_BONUS.ask("", {"without": ["--without", "bonus"]}, bonuses=_BONUSES[preset])
        yield _offering(question, "--bonus", _named(look, _BONUS_NAME, are_numbers=True))
    if preset == EU and bonus in look.columns:
        paid = typical_amount(look.numbers(bonus))
        periods = {_period(pay) or "year", _period(bonus) or "year"}
        if paid and (len(periods) > 1 or paid > MOST_BONUS_RATIO * typical):
            facts = {"pay": pay, "typical": amount(typical), "bonus": amount(paid)}
            yield OTHER_PERIOD.ask(bonus, {"same": ["--as-is", bonus]}, **facts)
    if preset == EU and not look.roles.by and "categories" not in without:
        question = NO_CATEGORIES.ask("", {"without": ["--without", "categories"]})
        yield _offering(question, "--by", _named(look, _CATEGORY_NAME, are_numbers=False))


DETECTORS = (needs_of_rule,)


def typical_amount(amounts: np.ndarray) -> float:
    return float(np.median(amounts[amounts > 0])) if np.any(amounts > 0) else 0.0


def looks_hourly(column: str, typical: float) -> bool:
    period = _period(column)
    return period == "hour" if period else typical <= MOST_HOURLY


def _period(column: str) -> str | None:
    return next((name for name, words in _PERIODS.items() if re.search(words, column, re.I)), None)


def _named(look: Look, words: str, are_numbers: bool) -> list[str]:
    """The free columns whose names have some of these `words`."""
    return [
        column
        for column in look.table.columns
        if re.search(words, column, re.I) and column not in look.roles.taken
        if not (are_numbers and column in look.columns) or look.type_of(column).kind == "number"
    ]


def _offering(question: Question, flag: str, columns: list[str]) -> Question:
    answers = [Answer(f"It is {column!r}", [flag, column]) for column in columns[:MOST_OFFERED]]
    return replace(question, answers=[*answers, *question.answers])
