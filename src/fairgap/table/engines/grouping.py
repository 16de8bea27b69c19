"""Ways to group a column in an engine, so that one value can stand for all of a group's.

Whatever fairgap then asks of that value, by the code that files use, holds for the whole group.
Each way is written twice: for the engine, and for the rows of a sample.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import ibis
import numpy as np
import polars as pl

from fairgap.table.columns.conditions import Condition
from fairgap.table.columns.labels import is_number, label_key
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.engines.dialects import is_among
from fairgap.table.table import Table

_BINS = 64


class Grouping:
    """By value."""

    def keys(self, cells: Any) -> list[Any]:
        return [cells]

    def local(self, cells: pl.Series) -> pl.Series:
        return cells

    def example(self, cells: Any) -> Any:
        """The aggregate that stands for a group, unless its last key does."""
        return None


class _ByLeast(Grouping):
    def example(self, cells: Any) -> Any:
        return cells.min()


class ByDay(_ByLeast):
    """Text is cut only where it has a time after an ISO date."""

    def keys(self, cells: Any) -> list[Any]:
        if not cells.type().is_string():
            return [cells.cast("date")]
        return [cells.like("____-__-__%:%").ifelse(cells.substr(0, 10), cells)]

    def local(self, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells.cast(pl.Date)
        return cells.str.replace(r"^(.{4}-..-..).*:.*$", "$1")


@dataclass(frozen=True)
class ByCuts(_ByLeast):
    """Numbers under, at or over each limit."""

    cuts: tuple[float, ...]

    @classmethod
    def of(cls, table: Table, column: str, conditions: Iterable[Condition]) -> Self:
        cuts = set(_numbers(table.blanks.markers(column)))
        for condition in conditions:
            limits = condition.limits
            cuts |= {limits.low, limits.high} if limits else {*_numbers([condition.value])}
        cuts = set(filter(math.isfinite, cuts))
        if names_an_age(column):
            cuts |= {math.floor(cut) + 1.0 for cut in cuts}
        if table.schema[column] == pl.Float32:
            cuts |= {float(np.float32(cut)) for cut in cuts}
        return cls(tuple(sorted(cuts)))

    def keys(self, cells: Any) -> list[Any]:
        exact = cells.cast("float64")
        passed = (test for cut in self.cuts for test in (exact >= cut, exact > cut))
        return [sum((test.ifelse(1, 0) for test in passed), cells.isnull().ifelse(-1, 0))]

    def local(self, cells: pl.Series) -> pl.Series:
        numbers = cells.cast(pl.Float64).to_numpy()
        passed = sum(np.searchsorted(self.cuts, numbers, side) for side in ("left", "right"))
        return pl.Series(np.where(np.isnan(numbers), -1, passed))


@dataclass(frozen=True)
class ByBlank(Grouping):
    """Each marker apart, and all else together. The `filler` stands for the latter."""

    table: Table
    column: str
    filler: Any

    def keys(self, cells: Any) -> list[Any]:
        is_marker = _is_marker(cells, self.table.blanks.markers(self.column))
        if is_marker is None:
            return [cells.isnull()]
        return [cells.isnull() | is_marker, is_marker.ifelse(cells, ibis.null(cells.type()))]

    def local(self, cells: pl.Series) -> pl.Series:
        filler = pl.Series([self.filler], dtype=cells.dtype)
        return cells.zip_with(self.table.blanks.blank_cells(cells), filler)


@dataclass(frozen=True)
class ByBins(Grouping):
    """Equal steps through a sample's range, growing ones beyond it, and each marker apart."""

    table: Table
    column: str
    low: float
    step: float

    @classmethod
    def of(cls, table: Table, cells: pl.Series) -> Self:
        amounts = table.amounts(cells)
        known = amounts[~np.isnan(amounts)]
        low, high = np.quantile(known, [0.005, 0.995]) if len(known) else (0, 1)
        return cls(table, cells.name, float(low), float(high - low) / _BINS or 1.0)

    def keys(self, cells: Any) -> list[Any]:
        steps = (cells.cast("float64") - self.low) / self.step
        inside = steps.clip(-1, _BINS)
        place = (inside + (steps - inside).sign() * ((steps - inside).abs() + 1).ln()).floor()
        blank = ByBlank(self.table, self.column, None).keys(cells)
        return [blank[0].ifelse(ibis.null(place.type()), place), *blank]

    def local(self, cells: pl.Series) -> pl.Series:
        numbers = cells.cast(pl.Float64)
        steps = (numbers - self.low) / self.step
        inside = steps.clip(-1, _BINS)
        place = (inside + (steps - inside).sign() * ((steps - inside).abs() + 1).log()).floor()
        is_blank = self.table.blanks.blank_cells(cells)
        return ("blank " + numbers.cast(pl.String)).zip_with(is_blank, (place + 0).cast(pl.String))


def grouping_for(table: Table, name: str, conditions: Sequence[Condition]) -> Grouping:
    """The coarsest under which each of the `conditions` holds for a whole group, or for none."""
    if table.schema[name].is_numeric():
        return ByCuts.of(table, name, conditions)
    are_days = all(c.limits and c.limits.is_date and ":" not in c.value for c in conditions)
    return ByDay() if are_days else Grouping()


def _is_marker(cells: Any, markers: Iterable[str]) -> Any:
    """None if no cell of this type can be one."""
    if cells.type().is_numeric():
        numbers = _numbers(markers)
        return is_among(cells, numbers) if numbers else None
    if not cells.type().is_string():
        return None
    keys = {"", *(" ".join(marker.lower().split()) for marker in markers)}
    return is_among(cells.strip().lower(), sorted(keys))


def _numbers(texts: Iterable[str]) -> list[float]:
    return [float(key) for key in map(label_key, texts) if is_number(key)]
