"""An opened table's cells as stored: finding its columns, passing over them, and their blanks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from fairgap.core.arguments import as_names
from fairgap.core.errors import InputError, preview, suggest
from fairgap.core.findings import Finding
from fairgap.core.options import Names, Values
from fairgap.table.columns.blanks import Blanks, column_named
from fairgap.table.columns.labels import as_text, label_key
from fairgap.table.formats.files import reading

PEEK_ROWS = 1_000


@dataclass(frozen=True)
class StoredTable:
    """Cells stay as stored: text from a text file, the source's own types otherwise."""

    name: str
    rows: pl.LazyFrame
    blanks: Blanks = field(default_factory=Blanks)
    decimal: str | None = None
    paths: tuple[Path, ...] = ()
    # What the reader decided for the user, such as skipping a title.
    notes: tuple[Finding, ...] = ()
    # For a column whose cells hold a statistics package's labels: each label's code.
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # A name that could not be kept, and what each column that had it is called now.
    ambiguous: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The columns that are labels whatever they hold, as the user or the file says.
    categorical: frozenset[str] = frozenset()
    # The markers that the user vouched for as real values.
    meant: Values = None
    date_order: str | None = None
    # The words for readers that the user gave some columns.
    titles: Mapping[str, str] = field(default_factory=dict)
    # The recoding that `rows` has had, and the columns that each new column was made from.
    rules: tuple[str, ...] = ()
    sources: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Columns that the file declares as its index or its weight. They are no features unless named.
    row_names: tuple[str, ...] = ()
    weight: str | None = None

    @cached_property
    def schema(self) -> pl.Schema:
        return self.rows.collect_schema()

    @property
    def columns(self) -> list[str]:
        return self.schema.names()

    def has(self, name: str) -> bool:
        return name in self.schema or label_key(name) in self._name_keys

    def find(self, name: str) -> str:
        """The column that the user means by `name`, whatever its case and spacing."""
        name = str(name)
        if name in self.schema:
            return name
        key = label_key(name)
        alike = [column for column in self.columns if label_key(column) == key]
        copies = next((now for was, now in self.ambiguous.items() if label_key(was) == key), alike)
        if len(copies) > 1:
            raise InputError(
                f"{self.name} has {len(copies)} columns named {name!r}. "
                f"Name one of them: {preview(copies)}."
            )
        if not copies:
            raise InputError(f"{self.name} has no column {name!r}. {suggest(name, self.columns)}")
        return copies[0]

    def find_all(self, names: Names) -> tuple[str, ...]:
        """The columns of a list, or of one text that is a name or has commas between names."""
        if not isinstance(names, str):
            return tuple(dict.fromkeys(map(self.find, as_names(names))))
        parts, found = names.split(","), []
        longest = 1 + max(name.count(",") for name in self.columns)
        while parts:
            # A name may have commas in it too.
            runs = range(min(longest, len(parts)), 1, -1)
            size = next((size for size in runs if self.has(",".join(parts[:size]))), 1)
            name, parts = ",".join(parts[:size]).strip(), parts[size:]
            found += [self.find(name)] if name else []
        return tuple(dict.fromkeys(found))

    def split_pair(self, text: str, *, whole: bool = True) -> tuple[str, str | None]:
        """NAME=VALUE, where either may hold '='. The `whole` text is tried as a name first."""
        signs = [at for at, character in enumerate(text) if character == "="]
        if not signs or (whole and self.has(text)):
            return text.strip(), None
        at = next((at for at in signs if self.has(text[:at])), signs[0])
        return text[:at].strip(), text[at + 1 :].strip()

    def keys_of(self, column: str, value: object) -> set[str]:
        """The `label_key`s of the cells that the user means by a label or by its code."""
        key = label_key(value)
        codes = {label_key(label): label_key(code) for label, code in self._codes(column).items()}
        if self.schema[column].is_numeric():
            return {codes.get(key, key)}
        return {key} if key in codes else {key, *(label for label in codes if codes[label] == key)}

    def is_declared(self, column: str, value: object) -> bool:
        """Whether the value is among the column's labels or codes, even if no cell has it."""
        codes = self._codes(column)
        return label_key(value) in map(label_key, [*codes, *codes.values()])

    def select(self, columns: Sequence[str] | None) -> pl.LazyFrame:
        if columns is None:
            return self.rows
        return self.rows.select(column_named(name) for name in dict.fromkeys(columns))

    def collect(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Hold the stored cells in memory."""
        with reading(self.name):
            return self.select(columns).collect()

    def peek(self, column: str) -> pl.Series:
        """A column's first stored cells that are not blank."""
        with reading(self.name):
            filled = self.select([column]).filter(~self.is_blank(column))
            return filled.head(PEEK_ROWS).collect(engine="streaming").to_series()

    def distinct(self, column: str) -> pl.Series:
        """Each different stored cell of a column, which takes a pass over it."""
        with reading(self.name):
            cells = self.select([column]).unique().collect(engine="streaming")
        return cells.to_series().drop_nulls()

    def ever_holds(self, column: str, value: object) -> bool:
        """Whether a value is a declared code, or is anywhere in the table, whatever the slice."""
        if self.is_declared(column, value):
            return True
        return label_key(value) in map(label_key, self.labels(self.distinct(column)).drop_nulls())

    def is_plain(self, column: str) -> bool:
        """Whether a cast reads every cell as a number. For text this takes a pass."""
        if self.schema[column] != pl.String or self.decimal == ",":
            return self.schema[column].is_numeric()
        numbers = column_named(column).cast(pl.Float64, strict=False)
        with reading(self.name):
            odd = self.select([column]).filter(numbers.is_null() & ~self.is_blank(column))
            return odd.head(1).collect(engine="streaming").is_empty()

    def is_blank(self, column: str) -> pl.Expr:
        return self.blanks.is_blank(column, self.schema[column])

    def blank_cells(self, batch: pl.DataFrame, column: str) -> pl.Series:
        """`is_blank` for the stored cells of one batch, and much faster."""
        return self.blanks.blank_cells(batch.get_column(column))

    def text(self, column: str) -> pl.Expr:
        """Stored cells as stripped text, null where blank."""
        text = as_text(column_named(column), self.schema[column])
        return pl.when(~self.is_blank(column)).then(text).alias(column)

    def labels(self, cells: pl.Series) -> pl.Series:
        """`text` for a series of stored cells."""
        text = as_text(pl.first(), cells.dtype)
        unnamed = pl.DataFrame({"cells": cells, "blank": self.blanks.blank_cells(cells)})
        return unnamed.select(pl.when(~pl.col("blank")).then(text)).to_series().alias(cells.name)

    @cached_property
    def _name_keys(self) -> set[str]:
        return set(map(label_key, [*self.columns, *self.ambiguous]))

    def _codes(self, column: str) -> Mapping[str, str]:
        return self.codes.get(column, {})
