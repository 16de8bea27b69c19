"""Rows by calendar period, and which periods are complete."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.measures.tally import Slices
from fairgap.table.columns.dates import parse_dates
from fairgap.table.doubts.dates import MOST_PERIODS

COMPLETE, PARTIAL, EMPTY = "complete", "partial", "empty"
# Polars' interval, and how a period is written.
_LENGTHS = {
    "week": ("1w", "%G-W%V"),
    "month": ("1mo", "%Y-%m"),
    "quarter": ("1q", "%Y-Q%q"),
    "year": ("1y", "%Y"),
}
_IN_A_YEAR = {"week": 52, "month": 12, "quarter": 4}
# The first period is partial if this much of it passes before the first date.
_LATE_START = 0.25
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_500  # The years 1 to 9998.


@dataclass(frozen=True)
class Calendar:
    """Every period from the first date to the last. `slices.codes` is −1 for a row with no date."""

    every: str
    slices: Slices
    starts: list[date]
    ends: list[date]
    statuses: list[str]

    @classmethod
    def of(cls, column: str, days: np.ndarray, every: str, until: str | None) -> "Calendar":
        """`days` counts from 1970."""
        dated = np.unique(np.floor(days[~np.isnan(days)])).astype(np.int64)
        if not len(dated) or dated[0] < _FIRST_DAY or dated[-1] > _LAST_DAY:
            raise InputError(
                f"Column {column!r} holds no date, or one outside the years 1 to 9998."
            )
        interval, pattern = _LENGTHS[every]
        covered = _last_day(until, dated[-1])
        first, last = pl.Series([dated[0], covered]).cast(pl.Date)
        starts = pl.date_range(
            pl.Series([first]).dt.truncate(interval)[0], last, interval, eager=True
        )
        if len(starts) > MOST_PERIODS:
            raise InputError(
                f"{column!r} runs from {first} to {last}, which is {len(starts):,} {every}s, "
                f"and the limit is {MOST_PERIODS:,}. Choose a longer period with --every, or "
                "fewer dates with --where."
            )
        ends = starts.dt.offset_by(interval).dt.offset_by("-1d")
        opens, closes = (each.to_physical().to_numpy() for each in (starts, ends))
        codes = np.where(np.isnan(days), -1, np.searchsorted(opens, days, "right") - 1)
        statuses = _statuses(dated, opens, closes, covered)
        slices = Slices(column, starts.dt.strftime(pattern).to_list(), codes)
        return cls(every, slices, starts.to_list(), ends.to_list(), statuses)

    @property
    def names(self) -> list[str]:
        return list(self.slices.names)

    def earlier(self, at: int) -> dict[str, int]:
        """The periods that this one is set against, by their kind."""
        steps = {"previous": 1, "year": _IN_A_YEAR.get(self.every, at + 1)}
        return {kind: at - step for kind, step in steps.items() if step <= at}


def _last_day(until: str | None, last_date: int) -> int:
    if until is None:
        return last_date
    day = parse_dates(pl.Series([until]))[0]
    if day is None or not last_date <= day <= _LAST_DAY:
        last = pl.Series([last_date]).cast(pl.Date)[0]
        raise InputError(f"--until takes a day from the table's last, {last}, on; not {until!r}.")
    return int(day)


def _statuses(dated: np.ndarray, opens: np.ndarray, closes: np.ndarray, covered: int) -> list[str]:
    days_seen = np.bincount(np.searchsorted(opens, dated, "right") - 1, minlength=len(opens))
    is_partial = closes > covered
    if len(dated) > 2 and days_seen.max() == 1:
        # One date for each period names the period, and says nothing of how much of it has passed.
        is_partial[days_seen > 0] = False
    is_partial[0] |= days_seen[0] > 1 and dated[0] - opens[0] > _LATE_START * (closes[0] - opens[0])
    return np.select([is_partial, days_seen == 0], [PARTIAL, EMPTY], COMPLETE).tolist()
