"""A table with its roles and conditions: the core of every reading, streamed or held."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, TooLittleData
from fairgap.core.findings import Finding
from fairgap.table.columns.conditions import Filter
from fairgap.table.outcomes import Outcome
from fairgap.table.roles import SAMPLED, Roles
from fairgap.table.table import NUMBER, Table


@dataclass(frozen=True)
class Coded:
    """An outcome, and for each cell that was coded: 1, 0, or NaN where it is blank or neither."""

    outcome: Outcome
    values: np.ndarray
    is_neither: np.ndarray


@dataclass(frozen=True)
class Selection:
    """The rows that meet the conditions and stand for anyone, and what their cells mean.

    `Reading` streams these rows into counts, and `HeldRows` keeps them in memory.
    """

    table: Table
    roles: Roles
    where: Filter

    @property
    def selecting_columns(self) -> list[str]:
        """The columns that `select` reads."""
        return [*(condition.column for condition in self.roles.where), *self.roles.columns("count")]

    def select(self, stored: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray | None]:
        """The rows and, in a table of counts, the people in each."""
        batch, column = self.where.apply(stored), self.roles.column("count")
        if column is None:
            return batch, None
        people = self.table.counts(batch.get_column(column))
        return batch.filter(people > 0), people[people > 0]

    def with_own_values(self, batch: pl.DataFrame, people: np.ndarray | None) -> np.ndarray | None:
        """The `people`, less those of an engine's cells, which only stand for their rows."""
        column = self.roles.column(SAMPLED)
        return people if column is None else people * batch.get_column(column).to_numpy()

    def people_read(self, stored: pl.DataFrame) -> int:
        """A row that the conditions leave out may have no proper count, and then holds nobody."""
        if (column := self.roles.column("count")) is None:
            return stored.height
        counts = self.table.values(stored.get_column(column), NUMBER).to_numpy()
        return int(counts[counts > 0].sum())

    def check_selected(self, rows_kept: int, rows_read: int) -> None:
        """Refuse a condition whose value no row has, and then a selection of no rows."""
        list(self.where.unmet_values())
        if not rows_kept:
            met = f" that meets --where {self.where}" if rows_read and self.roles.where else ""
            raise TooLittleData(f"{self.table.name} has no row{met}.")

    def check_weights(self, weights: np.ndarray) -> None:
        if not weights.any():
            raise InputError(f"The weight {self.roles.weight!r} is 0 in every row.")

    def code(self, role: str, cells: pl.Series) -> Coded:
        """The stored `cells` of a decision, target or truth. Each distinct value must be there."""
        outcome, labels = self.roles.outcome(self.table, role, cells), self.table.labels(cells)
        is_neither = labels.is_in(list(outcome.neither)).fill_null(False).to_numpy()
        return Coded(outcome, outcome.code(labels), is_neither)

    def reading_notes(self, outcomes: Iterable[Outcome], *others: Finding) -> list[Finding]:
        """What was decided in reading the file and the conditions, `others`, and the outcomes."""
        about_outcomes = [note for outcome in outcomes for note in outcome.notes]
        return [*self.table.notes, *self.where.unmet_values(), *others, *about_outcomes]
