"""Doubts about dates: whether the day or the month comes first, and a date far from the rest."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.questions import Question, flag_each
from fairgap.core.words import listed
from fairgap.table.columns.ages import is_age
from fairgap.table.columns.dates import could_be_dates, parse_dates
from fairgap.table.doubts.doubt import Doubt
from fairgap.table.doubts.look import Look
from fairgap.table.table import DatesInDoubt, Table

DATE_ORDER = Doubt(
    "date_order",
    "Every date in {column!r}, such as {example}, can be read in more than one way. How are they "
    "written?",
    {
        "dmy": "The day comes first, so that is {dmy}",
        "mdy": "The month comes first, so that is {mdy}",
        "ymd": "The year comes first, so that is {ymd}",
    },
)
STRAY_DATE = Doubt(
    "stray_date",
    "The dates in {column!r} run from {first} to {last}, except for {strays} in {rows}. A date so "
    "far from the rest changes which periods count as complete. Is it real?",
    {"blank": "It is a slip, or stands for no date", "real": "It is real"},
)
IMPOSSIBLE_AGE = Doubt(
    "impossible_age",
    "{age!r}, which is {formula}, comes out negative or over 120 in {rows}. Correct the formula "
    "or the dates in {column!r}. Or are those ages unknown?",
    {"blank": "They are unknown, so leave them blank"},
)

MOST_PERIODS = 1_000
_PERIOD_DAYS = {"week": 7, "month": 365.25 / 12, "quarter": 365.25 / 4, "year": 365.25}
# In other verbs, no figure rests on a feature that is no control.
_USE_FEATURES = ("fit", "compare", "impute", "scan", "audit_model")
# Among random dates, about one gap in 30,000 is this many times the median.
_TIMES_USUAL_GAP = 15
# In days. Records often start with a trickle, but a late date closes the open period.
_LATE_GAP, _EARLY_GAP = 31, 365
_MOST_STRAY_SHARE = 0.02
# Placeholders such as 9999-12-31 may fill any number of rows, but they are few, and decades off.
_PLACEHOLDER_GAP, _MOST_PLACEHOLDERS = 3_650, 3
_MOST_NAMED = 4


def check_order(look: Look) -> None:
    """Raise `DatesInDoubt` for a column that the result rests on, before it is read as labels."""
    roles, table = look.roles, look.table
    features = roles.features if look.purpose.verb in _USE_FEATURES else ()
    ranged = [named.column for named in roles.sensitive if ".." in (named.reference or "")]
    factors = [c for c in (*roles.controls, *roles.explain, *features) if c not in table.as_is]
    for column in (*roles.columns("date"), *ranged, *factors):
        if is_order_in_doubt(table, look.cells[column]):
            table.dates(look.cells[column])


def date_order(doubt: DatesInDoubt) -> Question:
    """No detector, since a condition on dates stops the rows from being selected at all."""
    example = pl.Series([doubt.example])
    readings = {order: _in_words(parse_dates(example, order)[0]) for order in doubt.orders}
    answers = {order: ["--date-order", order] for order in doubt.orders}
    return DATE_ORDER.ask(doubt.column, answers, example=preview(example), **readings)


def stray_dates(look: Look) -> Iterator[Question]:
    for column in look.roles.columns("date"):
        cells, rows = look.whole(column)
        days = np.floor(look.table.dates(cells).to_numpy())
        is_dated = ~np.isnan(days)
        people = look.people if look.roles.count else np.ones(len(days))
        if not is_dated.any():
            continue
        first, last = _usual_span(days[is_dated], people[is_dated])
        if (is_stray := (days < first) | (days > last)).any():
            labels = look.table.labels(cells.filter(is_stray)).unique(maintain_order=True)
            answers = {"blank": _blanking(column, labels, days[is_stray], first)}
            if _can_be_followed(look, days[is_dated]):
                answers["real"] = ["--as-is", column]
            where = _rows(rows[is_stray]) if look.table.has_row_numbers else "some rows"
            evidence = {"strays": preview(labels, _MOST_NAMED), "rows": where}
            yield STRAY_DATE.ask(column, answers, first=_iso(first), last=_iso(last), **evidence)


def impossible_ages(look: Look) -> Iterator[Question]:
    for note in look.table.notes:
        if note.code == "years_out_of_range":
            age = look.table.computed[note.facts["column"]]
            if is_age(age):
                born, rows = next(iter(age.inputs)), count(note.facts["rows"], "row")
                answers = {"blank": ["--as-is", born]}
                yield IMPOSSIBLE_AGE.ask(
                    born, answers, age=age.name, formula=age.formula, rows=rows
                )


DETECTORS = (stray_dates, impossible_ages)


def is_order_in_doubt(table: Table, cells: pl.Series) -> bool:
    if cells.dtype != pl.String or cells.name in table.categorical:
        return False
    # A short look rules most text out.
    head = table.labels(cells.head(50)).drop_nulls()
    return (head.is_empty() or could_be_dates(head)) and len(table.date_orders(cells)) > 1


def _usual_span(days: np.ndarray, people: np.ndarray) -> tuple[float, float]:
    """The first and the last day that are no strays."""
    distinct, places = np.unique(days, return_inverse=True)
    sizes = np.bincount(places, people)
    early = _stray_days(distinct, sizes, _EARLY_GAP)
    late = _stray_days(distinct[::-1], sizes[::-1], _LATE_GAP)
    kept = slice(early, len(distinct) - late)
    # The answer must open no new question, so what it would leave is judged too.
    return _usual_span(distinct[kept], sizes[kept]) if early or late else (days.min(), days.max())


def _stray_days(days: np.ndarray, sizes: np.ndarray, least_gap: int) -> int:
    """How many of these distinct days, from the start, are cut off from the rest."""
    gaps = np.abs(np.diff(days))
    if not len(gaps):
        return 0
    is_wide = gaps > max(least_gap, _TIMES_USUAL_GAP * np.quantile(gaps, 0.5, method="lower"))
    are_few = np.cumsum(sizes)[:-1] <= _MOST_STRAY_SHARE * sizes.sum()
    passed = np.arange(1, len(days))
    could_be_placeholders = (passed <= _MOST_PLACEHOLDERS) & (2 * passed < len(days))
    is_cut = is_wide & (are_few | (could_be_placeholders & (gaps > _PLACEHOLDER_GAP)))
    return int(passed[is_cut].max(initial=0))


def _blanking(column: str, labels: pl.Series, strays: np.ndarray, first: float) -> list[str]:
    """Flags that blank the strays, and not the periods that a scheduled run will meet later."""
    if len(labels) <= _MOST_NAMED:
        return flag_each("--missing", column, labels)
    early, late = strays[strays < first], strays[strays > first]
    limits = [f"<={_iso(early.max())}"] if len(early) else []
    limits += [f">={_iso(late.min())}"] if len(late) else []
    return [word for limit in limits for word in ("--recode", f"{column}= where {column}{limit}")]


def _can_be_followed(look: Look, days: np.ndarray) -> bool:
    """Whether `monitor` would take all these days."""
    given = look.purpose.given
    until = parse_dates(pl.Series([given.get("until")], dtype=pl.String))[0] or days.max()
    periods = (until - days.min()) / _PERIOD_DAYS[given.get("every", "month")]
    return until >= days.max() and periods < MOST_PERIODS - 1


def _rows(numbers: np.ndarray) -> str:
    if len(numbers) > _MOST_NAMED:
        return f"{count(len(numbers), 'row')}, of which the first is row {numbers[0]}"
    return f"row{'s' if len(numbers) > 1 else ''} {listed(map(str, numbers))}"


def _iso(day: float) -> str:
    return str(np.datetime64(int(day), "D"))


def _in_words(day: float | None) -> str:
    if day is None:
        return "no date"
    return pl.Series([int(day // 1)]).cast(pl.Date).dt.strftime("%-d %B %Y")[0]
