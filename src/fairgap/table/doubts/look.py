"""What a detector sees of a table: some of its selected rows, and any column on request."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairgap.table.columns.conditions import Filter
from fairgap.table.roles import Roles
from fairgap.table.table import NUMBER, ColumnType, Table

MOST_ROWS = 100_000
# So few are counted before Polars could start.
_FEW_CELLS = 500


@dataclass(frozen=True)
class Purpose:
    """The verb that reads the table, and the keywords that it was given."""

    verb: str
    given: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Look:
    """`cells` are stored cells of rows that meet the conditions: all of them, or a sample.

    A sample of a streamed table has only the columns that the verb reads.
    """

    table: Table
    roles: Roles
    purpose: Purpose
    cells: pl.DataFrame
    is_whole: bool
    # For some columns of a sample: each distinct stored cell, and its people in the whole table.
    totals: Mapping[str, tuple[pl.Series, np.ndarray]] = field(default_factory=dict)
    # For a sample: how far from zero the score reaches in the whole table.
    largest_score: float = 0

    @classmethod
    def at(cls, table: Table, roles: Roles, purpose: Purpose, most: int | None = None) -> "Look":
        """A look at the first `most` rows, or at a fixed draw from all of them."""
        read = table.collect() if most is None else table.head(most + 1)
        cells = read.filter(pl.Series(_selected(table, roles, read)))
        is_whole = (most is None or read.height <= most) and table.origin is None
        if cells.height > MOST_ROWS and not roles.count:
            drawn = np.random.default_rng(0).choice(cells.height, MOST_ROWS, replace=False)
            cells, is_whole = cells[np.sort(drawn)], False
        return cls(table, roles, purpose, cells, is_whole)

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    @cached_property
    def people(self) -> np.ndarray:
        """How many people each row of `cells` stands for."""
        if self.roles.count is None:
            return np.ones(self.cells.height)
        return self.table.counts(self.cells[self.roles.count])

    def type_of(self, column: str) -> ColumnType:
        if column not in self._types:
            self._types[column] = self.table.type_of(self.cells[column])
        return self._types[column]

    def values(self, column: str) -> pl.Series:
        """Floats or text, as the column's type has it, with null for blanks."""
        return self.table.values(self.cells[column], self.type_of(column))

    def numbers(self, column: str, cells: pl.Series | None = None) -> np.ndarray:
        """Floats, with NaN for blanks and for whatever is no number. `cells` may be other rows."""
        read_as = self.type_of(column) if self.type_of(column).kind == "number" else NUMBER
        return self.table.values(self.cells[column] if cells is None else cells, read_as).to_numpy()

    def labels(self, column: str) -> pl.Series:
        """Stripped text, with null for blanks."""
        return self.table.labels(self.cells[column])

    def tally(self, column: str) -> Counter[str | None]:
        """The people with each label, and under None with a blank.

        The groups, the decision, the truth and --by are counted in the whole table.
        """
        if column not in self._tallies:
            self._tallies[column] = self._count(column)
        return self._tallies[column].copy()

    def _count(self, column: str) -> Counter[str | None]:
        cells, people = self.totals.get(column) or (self.cells[column], self.people)
        if len(cells) > _FEW_CELLS:
            frame = pl.DataFrame({"cell": cells.alias("cell"), "people": people})
            cells, sums = frame.group_by("cell", maintain_order=True).sum()
            people = sums.to_numpy()
        tally = Counter[str | None]()
        for label, size in zip(self.table.labels(cells.alias(column)), people, strict=True):
            tally[label] += int(size)
        return tally

    def whole(self, column: str) -> tuple[pl.Series, np.ndarray]:
        """A column's stored cells in every selected row, and those rows' numbers, from 1.

        This takes a pass over the table, so a plain audit must seldom need it.
        """
        selecting = [condition.column for condition in self.roles.where]
        read = self.table.collect([column, *selecting, *self.roles.columns("count")])
        selected = _selected(self.table, self.roles, read)
        return read[column].filter(pl.Series(selected)), np.flatnonzero(selected) + 1

    @cached_property
    def _tallies(self) -> dict[str, Counter[str | None]]:
        return {}

    @cached_property
    def _types(self) -> dict[str, ColumnType]:
        return {}


def _selected(table: Table, roles: Roles, read: pl.DataFrame) -> np.ndarray:
    """Which rows meet the conditions and stand for anyone."""
    selected = Filter(table, roles.where).passes(read)
    if roles.count:
        selected &= table.values(read[roles.count], NUMBER).to_numpy() != 0
    return selected
