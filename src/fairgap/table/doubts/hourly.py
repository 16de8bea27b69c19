"""Answers that turn pay into pay for an hour, or for full-time work."""

import re

import numpy as np

from fairgap.core.questions import Answer
from fairgap.table.doubts.look import Look
from fairgap.table.formats.names import unused_name
from fairgap.table.table import Table

# Each period's name, and its weeks as the UK's regulations count them. The first match counts.
_PERIODS = {
    "fortnight": (r"fortnight|bi.?week", 2),
    "week": (r"week|wk", 1),
    "month": (r"month", 30.44 / 7),
    "year": (r"annu|year", 365.25 / 7),
}
# A period that no name states is offered if it puts the median in these ranges.
_HOURS_A_WEEK, _PAY_AN_HOUR = (15, 60), (5, 100)
# Whoever has no hours would drop out of every figure.
_LEAST_WITH_HOURS = 0.9
_LARGEST_FTE = 2
_HOURLY = r"(?i)hour(?!s)|(?<![a-z])(per.?hr|hrly)"
_OVER_HOURS = r"(?i)/\s*(\([^()/+]*(hours|hrs)[^()/+]*\)|[^()/*+]*(hours|hrs)[^()/*+]*)$"


def hourly_answers(look: Look, hours: str) -> list[Answer]:
    """An answer for each pair of periods that the pay and the `hours` may be for."""
    pay, name = str(look.roles.score), unused_name("hourly_pay", look.table.schema)
    amounts, times = _pay_and_time(look, hours)
    if not len(times):
        return []
    typical, rate = np.median(times), np.median(amounts / times)
    answers = []
    for worked, worked_weeks in _periods(hours).items():
        for paid, paid_weeks in _periods(pay).items():
            ratio = paid_weeks / worked_weeks
            if _fits(hours, typical / worked_weeks, _HOURS_A_WEEK) and _fits(
                pay, rate / ratio, _PAY_AN_HOUR
            ):
                divisor = hours if ratio == 1 else f"({hours}*{ratio:.4g})"
                text = f"By the hour: {pay!r} is for a {paid}, and {hours!r} for a {worked}"
                answers.append(
                    Answer(text, ["--compute", f"{name}={pay}/{divisor}", "--pay", name])
                )
    return answers


def full_time_answers(look: Look, fte: str) -> list[Answer]:
    """The answer that divides the pay by a share of full time, which may be in percent."""
    pay, name = str(look.roles.score), unused_name("full_time_pay", look.table.schema)
    if not len(shares := _pay_and_time(look, fte)[1]):
        return []
    formula = f"{name}={pay}/{fte}" + "*100" * bool(np.median(shares) > _LARGEST_FTE)
    text = f"As if all worked full time: divide {pay!r} by {fte!r}"
    return [Answer(text, ["--compute", formula, "--pay", name])]


def _pay_and_time(look: Look, time: str) -> tuple[np.ndarray, np.ndarray]:
    """Of those who have both, or of nobody if too few do."""
    amounts, times = (look.numbers(column) for column in (str(look.roles.score), time))
    both = (amounts > 0) & (times > 0)
    both &= look.people @ both > _LEAST_WITH_HOURS * (look.people @ (amounts > 0))
    return amounts[both], times[both]


def pay_period(table: Table, pay: str) -> str:
    """What an amount of the pay is for, such as 'an hour', if its name or its formula shows it."""
    if re.search(_HOURLY, pay):
        return "an hour"
    if len(named := _periods(pay)) == 1:
        return f"a {next(iter(named))}"
    if pay in table.computed and re.search(_OVER_HOURS, table.computed[pay].formula):
        return "an hour"
    return f"per period of {pay!r}"


def _periods(column: str) -> dict[str, float]:
    """The period that a column is named for, or else the usual ones."""
    for period, (words, weeks) in _PERIODS.items():
        if re.search(words, column, re.IGNORECASE):
            return {period: weeks}
    return {period: _PERIODS[period][1] for period in ("week", "month", "year")}


def _fits(column: str, median: float, limits: tuple[int, int]) -> bool:
    return len(_periods(column)) == 1 or limits[0] <= median <= limits[1]
