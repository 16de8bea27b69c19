"""Rows that are still in an engine, and the three ways to get them: all, a sample, or cells."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.core.findings import caution, count
from fairgap.core.progress import working
from fairgap.core.provenance import SAMPLE_OF
from fairgap.table.columns.labels import label_key
from fairgap.table.engines.connecting import Engine
from fairgap.table.engines.dialects import sampled
from fairgap.table.engines.grouping import Grouping
from fairgap.table.roles import Roles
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

    @property
    def name(self) -> str:
        """As it stands within a sentence."""
        return self.empty.name.replace("The table", "the table")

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
        return replace(self.empty, rows=cells[order].lazy(), has_row_numbers=False)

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
        facts = {"rows": rows, "of": self.size, "flags": ["--fetch-rows", str(self.size)]}
        notes = (*table.notes, caution("engine_sample", text, **facts).at("reading"))
        return replace(table, name=SAMPLE_OF + self.name, origin=self, notes=notes, rows_left_out=0)

    def checked(self, sample: Table, roles: Roles, given: Mapping[str, Any]) -> Table:
        """Name what a sample missed. Without a group it has no verdict, nor with one outcome."""
        cut = {named.column for named in roles.sensitive if ".." in (named.reference or "")}
        outcome = roles.decision or roles.target
        named = {*roles.columns("sensitive"), outcome} - cut - roles.were_numbers
        names = sorted(name for name in self.names if name in named)
        if not names or not (grouped := self.grouped(dict.fromkeys(names, Grouping()))):
            return sample
        (cells, labels), stored, notes = grouped, sample.collect_as_given(names), []
        for name in names:
            seen = set(map(label_key, sample.labels(stored[name].unique()).drop_nulls()))
            texts = sample.labels(self.typed(name, cells[labels[name][0]]))
            missed = Counter[str]()
            for text, people in zip(texts, cells["people"], strict=True):
                if text is not None and label_key(text) not in seen:
                    missed[text] += people
            judged = [text for text in missed if missed[text] >= given.get("min_group", 0)]
            lack = f"The sample has no row with {preview(missed)} in {name!r}"
            if missed and (len(seen) < 2 or (name != outcome and judged and "require" in given)):
                raise InputError(f"{lack}, so it can give no answer. Raise --fetch-rows.")
            if missed:
                text = f"{lack}, so its figures say nothing of {count(missed.total(), 'row')}."
                notes.append(caution("missed_by_sample", text, column=name, values=[*missed]))
        return replace(sample, notes=(*sample.notes, *(note.at("reading") for note in notes)))

    def refusal(self, what: str) -> InputError:
        return InputError(
            f"{what} needs every row, but {self.name} has {self.size:,} rows, and at most "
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
