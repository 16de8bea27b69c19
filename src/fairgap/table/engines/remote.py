"""Rows that are still in an engine, and the three ways to get them: all, a sample, or cells."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import caution, count
from fairgap.core.progress import working
from fairgap.table.engines.connecting import Engine
from fairgap.table.engines.dialects import sampled
from fairgap.table.engines.grouping import Grouping
from fairgap.table.table import Table

MOST_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Remote:
    """The engine's rows that may meet the conditions. A `Table` holds it as its `origin`."""

    engine: Engine
    # An Ibis table, and its name for each column that is read.
    rows: Any
    names: Mapping[str, str]
    # It has every column, and no row.
    empty: Table
    most_rows: int
    seed: int

    @cached_property
    def size(self) -> int:
        return int(self.engine.fetch(self.rows.aggregate(rows=self.rows.count())).item())

    @cached_property
    def _counted(self) -> dict[Any, pl.DataFrame]:
        """The same cells may be wanted again once doubts are settled, or by another step."""
        return {}

    def table_of(self, cells: pl.DataFrame) -> Table:
        """A column that was not fetched is there, and blank."""
        absent = [name for name in self.empty.columns if name not in cells.columns]
        blank = (pl.repeat(None, len(cells), dtype=pl.String, eager=True).alias(n) for n in absent)
        cells = cells.with_columns(blank)
        order = [*self.empty.columns, *(n for n in cells.columns if n not in self.empty.schema)]
        return replace(self.empty, rows=cells[order].lazy())

    def fetch(self, rows: Any) -> pl.DataFrame:
        cells = self.engine.fetch(rows)
        return pl.DataFrame([self.typed(name, cells[own]) for name, own in self.names.items()])

    def typed(self, name: str, cells: pl.Series) -> pl.Series:
        return cells.cast(self.empty.schema[name]).alias(name)

    def all_or_sample(self) -> Table:
        """Only a sample has an `origin`."""
        with working("Fetching rows"):
            if self.size <= self.most_rows:
                return self.table_of(self.fetch(self.rows))
            drawn = self.fetch(
                sampled(self.engine, self.rows, self.most_rows / self.size, self.seed)
            )
        # Workers return their rows in any order.
        order = pl.DataFrame([cells.alias(str(place)) for place, cells in enumerate(drawn)])
        places = order.with_row_index().sort(order.columns)["index"].shuffle(self.seed)
        table = self.table_of(drawn[places.head(self.most_rows)])
        rows = min(drawn.height, self.most_rows)
        text = (
            f"Every figure, count and interval is that of a seeded sample of {count(rows, 'row')}, "
            f"out of {self.size:,}."
        )
        note = caution("engine_sample", text, rows=rows, of=self.size, served=["all"]).at("reading")
        return replace(table, origin=self, notes=(*table.notes, note), rows_left_out=0)

    def refusal(self, what: str) -> InputError:
        return InputError(
            f"{what} needs every row, but {self.empty.name} has {self.size:,}, and at most "
            f"{self.most_rows:,} are fetched. Raise --fetch-rows, or select fewer with --where."
        )

    def grouped(
        self, groupings: Mapping[str, Grouping], **sums: Any
    ) -> tuple[pl.DataFrame, dict[str, list[str]]] | None:
        """The cells, and the labels of each column's keys and example. None if too many."""
        keys, examples, labels = dict[str, Any](), dict[str, Any](), {}
        for name, grouping in groupings.items():
            own = self.names[name]
            made = {
                f"{own}_{place}": key for place, key in enumerate(grouping.keys(self.rows[own]))
            }
            example = grouping.example(self.rows[own])
            shown = {} if example is None else {f"{own}_example": example}
            keys, examples, labels[name] = keys | made, examples | shown, [*made, *shown]
        query = self.rows.aggregate(
            by=[key.name(label) for label, key in keys.items()],
            people=self.rows.count(),
            **examples,
            **sums,
        )
        with working("Counting in the engine"):
            if query.op() not in self._counted:
                self._counted[query.op()] = self.engine.fetch(query.limit(MOST_CELLS + 1))
        cells = self._counted[query.op()]
        if cells.height > MOST_CELLS:
            return None
        vars(self).setdefault("size", int(cells["people"].sum()))
        return cells.sort(list(keys) or "people"), labels
