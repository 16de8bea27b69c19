"""Funnels as applicant trackers export them: the last stage reached, or a date for each stage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from fairgap.core.arguments import as_list, as_texts
from fairgap.core.errors import InputError, closest, preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.provenance import command_line
from fairgap.table.columns.conditions import Condition, Filter, parse_condition
from fairgap.table.columns.dates import best_orders
from fairgap.table.directions import sense_of_event
from fairgap.table.roles import Roles
from fairgap.table.table import Table

# Where everyone begins, if some never reach the first stage that has a date.
START = "Start"
# In days since 1970. Systems write 1900-01-01, 1970-01-01 or 9999-12-31 for no date.
_REAL_DAYS = (1, 80_000)


@dataclass(frozen=True)
class Progress:
    """The stages in order, and the place of the last one that each row reached, or NaN."""

    stages: Sequence[str]
    last: np.ndarray
    notes: Sequence[Finding]

    @property
    def steps(self) -> list[str]:
        """Either end alone could be misread: is one lost at an interview, or before it?"""
        return [f"{stage} to {following}" for stage, following in pairwise(self.stages)]

    @property
    def passed(self) -> np.ndarray:
        """Steps × rows of 1, 0 or NaN. To be at a stage is to have passed only those before it."""
        step = np.arange(len(self.stages) - 1)[:, None]
        return np.select([step < self.last, step == self.last], [1, 0], np.nan)


def has_dates(table: Table, roles: Roles) -> bool:
    return any(map(table.is_dated, roles.columns("stage")))


def read_progress(
    table: Table, roles: Roles, stored: pl.DataFrame, used: np.ndarray
) -> Progress | None:
    """None if the stages are columns of passes and failures. Only the `used` rows must be sound."""
    column = roles.column("reached")
    if not (column or has_dates(table, roles)):
        return None
    if any(roles.sides("stage")) and not roles.truth:
        raise InputError(
            "To reach the next --stage is to pass, so --favorable and --unfavorable name nothing "
            "here. Leave them out."
        )
    if column:
        progress = _from_last_stage(table, roles, stored[column], used)
    else:
        progress = _from_dates(table, roles, stored, used)
    for stage in progress.stages[1:]:
        if sense_of_event(stage) == "bad" and (column or stage) not in table.as_is:
            raise InputError(
                f"To reach --stage {stage!r} would count as a pass, but it sounds like a way out. "
                f"Name only the steps forward, or add {command_line(['--as-is', column or stage])}."
            )
    return progress


def left_filters(table: Table, roles: Roles) -> list[Filter]:
    """One for each column that --left reads. To meet any of them is to have left."""
    texts = as_texts(getattr(roles.options, "left", None))
    conditions = [parse_condition(text, table, "--left") for text in texts]
    return [
        Filter(table, [test for test in conditions if test.column == column], "--left")
        for column in dict.fromkeys(test.column for test in conditions)
    ]


def without_leavers(
    passed: np.ndarray, filters: Sequence[Filter], stored: pl.DataFrame
) -> np.ndarray:
    """Whoever left keeps their passes, and did not fail what came after them."""
    has_left = np.any([leaving.passes(stored) for leaving in filters], axis=0)
    passes_later = np.logical_or.accumulate(passed[::-1] == 1)[::-1]
    return np.where(has_left & ~passes_later, np.nan, passed)


def stage_days(table: Table, cells: pl.DataFrame) -> np.ndarray:
    """Stages × rows of whole days, or NaN.

    No figure rests on whether the day or the month comes first, so the more orderly reading serves.
    """
    texts = [table.labels(column.unique()) for column in cells if column.dtype == pl.String]
    orders = [table.date_order]
    if texts and not table.date_order:
        orders = [*best_orders(pl.concat(texts).drop_nulls().unique())]
    try:
        readings = [
            np.floor([replace(table, date_order=order).dates(one).to_numpy() for one in cells])
            for order in orders
        ]
    except InputError as error:
        raise InputError(
            f"In {table.name}, one --stage holds dates, so all must, with a blank where the stage "
            f"was not reached. {error}"
        ) from None
    days = min(readings, key=_disorder)
    for column, is_unreal in zip(
        cells, (days < _REAL_DAYS[0]) | (days > _REAL_DAYS[1]), strict=True
    ):
        if is_unreal.any():
            date = table.labels(column.filter(is_unreal))[0]
            raise InputError(
                f"In {table.name}, {column.name!r} holds {date!r}, which would count as reaching "
                f"that stage. If it means no date, pass --missing "
                f"{command_line([f'{column.name}={date}'])}. If not, correct it."
            )
    return days


def precedence(days: np.ndarray) -> np.ndarray:
    """Stages × stages: in how many rows the one is dated before the other."""
    return np.array([(stage < days).sum(axis=1) for stage in days])


def _disorder(days: np.ndarray) -> tuple[int, int]:
    """The dates that go against most others, and then those that go against the given order."""
    before = precedence(days)
    return np.minimum(before, before.T).sum(), np.tril(before).sum()


def _from_last_stage(table: Table, roles: Roles, cells: pl.Series, used: np.ndarray) -> Progress:
    column, labels = cells.name, table.labels(cells)
    if len(labels) and not labels.count():
        raise InputError(
            f"In {table.name}, {column!r} is blank in every row, so it names no stage."
        )
    stages = [str(stage).strip() for stage in as_list(getattr(roles.options, "stage", None))]
    last, absent = np.full(len(cells), np.nan), []
    for place, stage in enumerate(stages):
        is_here = Condition(column, "=", stage).matches(table, cells).to_numpy()
        last[is_here] = place
        absent += [] if is_here.any() else [stage]
    is_unnamed = used & np.isnan(last) & labels.is_not_null().to_numpy()
    for leaving in left_filters(table, roles):
        # A value such as 'Withdrawn' in this very column hides how far they got.
        if leaving.conditions[0].column == column:
            is_unnamed &= ~leaving.passes(cells.to_frame())
    if is_unnamed.any():
        unnamed = labels.filter(is_unnamed).unique().sort().to_list()
        raise InputError(_unnamed(table, column, unnamed, int(is_unnamed.sum()), absent))
    text = (
        f"{column!r} was read as the last stage reached. To pass a stage is to reach a later one."
    )
    notes = [note("last_stage_reached", text, column=column, stages=stages).at("reading")]
    if absent:
        text = f"No row has {preview(absent)} in {column!r}, so nobody counts as stopping there."
        notes.append(caution("stage_absent", text, column=column, values=absent).at("sure"))
    return Progress(stages, last, notes)


def _unnamed(table: Table, column: str, values: list[str], rows: int, absent: list[str]) -> str:
    text = (
        f"In {table.name}, {column!r} holds {preview(values)} in {count(rows, 'row')}, which no "
        "--stage names."
    )
    for stage in absent:
        if near := closest(stage, values):
            return f"{text} For --stage {stage!r}, did you mean {near!r}?"
    value = f"{column}={values[0][:200]}"
    return (
        f"{text} Give each a --stage in its place, or count it as another with --recode "
        f"{command_line([f'{column}=STAGE where {value}'])}. If they withdrew or are still open, "
        f"pass --left {command_line([value])}."
    )


def _from_dates(table: Table, roles: Roles, stored: pl.DataFrame, used: np.ndarray) -> Progress:
    stages = roles.columns("stage")
    days = np.full((len(stages), stored.height), np.nan)
    days[:, used] = stage_days(table, stored[list(stages)].filter(used))
    reached = np.logical_or.accumulate(~np.isnan(days[::-1]))[::-1]
    notes, last = list(_date_notes(stages, days[:, used], reached[:, used])), reached.sum(axis=0)
    if reached[0, used].all():
        return Progress(stages, last - 1, notes)
    return Progress((START, *stages), last, notes)


def _date_notes(stages: Sequence[str], days: np.ndarray, reached: np.ndarray) -> Iterator[Finding]:
    text = "A date was read as reaching its stage. To pass a stage is to reach a later one."
    yield note("stage_dates", text, stages=list(stages)).at("reading")
    oddities = {
        "stage_skipped": (
            (reached & np.isnan(days)).any(axis=0),
            "a stage has no date but a later one has. They count as having passed it.",
        ),
        "stage_dates_out_of_order": (
            (days < np.fmax.accumulate(days)).any(axis=0),
            "a stage is dated before an earlier one. The order of --stage holds for them too.",
        ),
        "no_stage_dated": (
            ~reached[0],
            f"no stage has a date. They count as having started, and not reached {stages[0]!r}.",
        ),
    }
    for code, (is_odd, words) in oddities.items():
        if rows := int(is_odd.sum()):
            yield note(code, f"In {count(rows, 'row')}, {words}", rows=rows).at("reading")
