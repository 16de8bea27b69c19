"""The doubt that pay is lower because people work part time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.core.numbers import amount, percent
from fairgap.core.questions import Question, flag_each
from fairgap.table.doubts.doubt import Doubt
from fairgap.table.doubts.hourly import full_time_answers, hourly_answers
from fairgap.table.doubts.identifiers import spaced
from fairgap.table.doubts.look import Look

PART_TIME = Doubt(
    "part_time",
    "By {column!r}, {share} of the people work part time, and their {pay!r} is typically {part} "
    "against {full}. If that is for fewer hours, they will look underpaid beside full-timers. "
    "How should they be compared?",
    {
        "full": "Leave them out, and compare the full-timers",
        "control": "Compare people who are alike in {column!r}{proviso}",
        "rate": "As they are: the pay is already for an hour, or for full-time work",
    },
)
PROVISO = ", which is fair only if the part-timers work much the same hours"

_PART, _FULL = (
    r"(?i)^(\w+\W+)?(part[\W_]?time|p/?t(\b|_))",
    r"(?i)^(\w+\W+)?(full[\W_]?time|f/?t(\b|_))",
)
_FLAG_NAME = re.compile(r"^(is |works )?(part|full) ?time(r| flag| status| ind\w*)?$")
_YES = r"(?i)^(y|yes|t|true|1|1\.0)$"
_FTE_NAME = re.compile(r"\bfte\b|full ?time equiv|\b(percent|pct) (full ?)?time")
_HOURS_NAME = re.compile(r"\b(hours|hrs)\b")
_OTHER_AMOUNT = re.compile(
    r"overtime|\b(ot|pto|extra)\b|train|leave|sick|absen|holiday|vacation|volunt|salary|pay\b|rate"
)
_ALREADY_A_RATE = re.compile(r"hour|\b(hr|fte)\b|full ?time")
# Part time is below this share of the FTE or the hours at this quantile. Long hours are common.
_BELOW = {_FTE_NAME: (0.95, 0.95), _HOURS_NAME: (0.85, 0.75)}
# Above this share of the full-timers' median, the pay does not seem to follow the hours.
LOWER_PAY = 0.9
# Groups whose shares of part-timers differ by less have their gap moved by about 1% at most.
LEAST_DIFFERENCE = 0.02
FEWEST_IN_GROUP = 10


@dataclass(frozen=True)
class WorkingTime:
    """The rows marked as part time and as full time, and the flags that keep the latter."""

    part: np.ndarray
    full: np.ndarray
    keeping: list[str]
    is_amount: bool = False


def part_time(look: Look) -> Iterator[Question]:
    roles, pay = look.roles, str(look.roles.score)
    if look.purpose.verb != "pay" or not roles.controls or _ALREADY_A_RATE.search(spaced(pay)):
        return
    # Columns that the user has already thought about.
    handled = {*roles.controls, *roles.taken, *roles.columns("ignore"), *look.table.as_is}
    handled |= {condition.column for condition in roles.where} | {*look.table.sources.get(pay, ())}
    columns = [name for name in look.columns if name != pay and _may_mark(look, name)]
    if not columns or handled & {*columns}:
        return

    def stored(name: str) -> pl.Series:
        # The opening rows may hold one group alone, or only full-timers.
        return look.cells[name] if look.is_whole else look.whole(name)[0]

    amounts = look.numbers(pay, stored(pay))
    people = look.table.counts(stored(roles.count)) if roles.count else np.ones(len(amounts))
    groups = [look.table.labels(stored(name)) for name in roles.columns("sensitive")]
    # Hours say more than a label does.
    for column in sorted(columns, key=lambda name: _amount_name(name) is None):
        time = _working_time(look, stored(column))
        part, full = (amounts[rows & (amounts > 0)] for rows in (time.part, time.full))
        if not (len(part) and len(full)) or np.median(part) >= LOWER_PAY * np.median(full):
            continue
        # Raises go to people, so they go astray even where the groups work alike.
        if "raises" in look.purpose.given or _differs(time.part, groups, people):
            answers = {"full": time.keeping, "control": ["--control", column]}
            question = PART_TIME.ask(
                column,
                answers | {"rate": ["--as-is", column]},
                pay=pay,
                share=percent(np.average(time.part, weights=people)),
                part=amount(np.median(part)),
                full=amount(np.median(full)),
                proviso="" if time.is_amount else PROVISO,
            )
            # Each law says for itself what pay is compared.
            if time.is_amount and _amount_name(column) is _FTE_NAME and not roles.options.preset:
                more = full_time_answers(look, column)
                question = replace(question, answers=[*question.answers, *more])
            yield offering_hourly(look, question)
            return


DETECTORS = (part_time,)


def offering_hourly(look: Look, question: Question) -> Question:
    """The question with answers that divide the pay by hours, if the table has those."""
    # The EU's figures add the bonus to the pay, so both must be for one period.
    if look.purpose.given.get("preset") == "eu" and look.roles.column("bonus"):
        return question
    for name in look.columns:
        is_hours = _amount_name(name) is _HOURS_NAME and look.type_of(name).kind == "number"
        is_free = name not in (*look.roles.taken, *look.table.inputs)
        if is_hours and is_free and (answers := hourly_answers(look, name)):
            return replace(question, answers=[*question.answers, *answers])
    return question


def _amount_name(column: str) -> re.Pattern[str] | None:
    words = spaced(column)
    named = (name for name in _BELOW if name.search(words) and not _OTHER_AMOUNT.search(words))
    return next(named, None)


def _may_mark(look: Look, column: str) -> bool:
    if _amount_name(column) and look.type_of(column).kind == "number":
        return True
    if _FLAG_NAME.match(spaced(column)):
        return True
    if look.cells.schema[column] not in (pl.String, pl.Categorical, pl.Enum):
        return False
    labels = look.labels(column).drop_nulls()
    return 2 * labels.str.contains(f"{_PART}|{_FULL}").sum() > len(labels)


def _working_time(look: Look, cells: pl.Series) -> WorkingTime:
    column = cells.name
    if (name := _amount_name(column)) and look.type_of(column).kind == "number":
        values = look.numbers(column, cells)
        share, quantile = _BELOW[name]
        least = float(f"{share * np.nanquantile(values, quantile):.3g}")
        keeping = ["--where", f"{column}>={least:g}"]
        return WorkingTime(values < least, values >= least, keeping, is_amount=True)
    labels = look.table.labels(cells)
    part, full = (labels.str.contains(pattern) for pattern in (_PART, _FULL))
    if (flag := _FLAG_NAME.match(spaced(column))) and not (part.any() or full.any()):
        yes = labels.str.contains(_YES)
        part, full = (yes, ~yes) if flag[2] == "part" else (~yes, yes)
    keeping = flag_each("--where", column, labels.filter(full).unique().sort())
    return WorkingTime(part.fill_null(False).to_numpy(), full.fill_null(False).to_numpy(), keeping)


def _differs(is_part: np.ndarray, groups: list[pl.Series], people: np.ndarray) -> bool:
    """Whether the groups' shares of part-timers differ. With proxies alone, they may."""
    for labels in groups:
        rows = pl.DataFrame({"group": labels, "part": is_part * people, "people": people})
        sums = rows.drop_nulls().group_by("group").sum().filter(pl.col("people") >= FEWEST_IN_GROUP)
        shares = (sums["part"] / sums["people"]).to_numpy()
        if len(shares) < 2 or np.ptp(shares) >= LEAST_DIFFERENCE:
            return True
    return not groups
