"""One of the user's census tables, read as keys and figures."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.membership.spelling import NULL_LIKE, group_key
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.numbers import parse_numbers
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table
from fairgap.table.table import Table

SUPPRESSED = "(S)"
SIZES = ("count", "population", "total", "obs", "total_pop")
SHARE = re.compile(r"(?i)^(?:pct|percent|share)[_ ]?(?=.)")
_GROUPED = r"^(0|[1-9][0-9]{0,2}([.,][0-9]{3})*)$"


@dataclass(frozen=True)
class Sheet:
    """The rows that have a key: a name or an area's code."""

    table: Table
    key: str
    cells: pl.DataFrame

    @classmethod
    def open(cls, path: str, keys: Sequence[str], has_names: bool) -> "Sheet":
        """The key is the first of `keys` that the table has, or else its first column."""
        table = open_table(path, ReadOptions(not_missing=NULL_LIKE if has_names else None))
        key = first_of(table, keys) or table.columns[0]
        cells = table.collect().filter(~table.is_blank(key))
        if not cells.height:
            raise InputError(f"{table.name} lists nothing in its column {key!r}.")
        return cls(table, key, cells)

    @property
    def keys(self) -> pl.Series:
        return self.table.labels(self.cells.get_column(self.key))

    def where(self, kept: pl.Series) -> "Sheet":
        return replace(self, cells=self.cells.filter(kept))

    def index(self, key_of: Callable[[str], str]) -> dict[str, int]:
        rows: dict[str, int] = {}
        keys = self.keys.to_list()
        for row, name in enumerate(keys):
            if (first := rows.setdefault(key_of(name), row)) != row:
                raise InputError(f"{keys[first]!r} and {name!r} are one entry. Merge their rows.")
        return rows

    def column_of(self, group: str) -> str | None:
        """The column that has the group's name, or else the one that has another name for it."""
        names = {column: group_name(column) for column in self.table.columns}
        alike = [column for column, name in names.items() if group_key(name) == group_key(group)]
        same = [column for column in alike if names[column].casefold() == group.casefold()]
        found = same or alike
        found = [column for column in found if not SHARE.match(column)] or found
        if len(found) > 1 and not same:
            raise InputError(f"{preview(found)} could each hold the group {group!r}. Keep one.")
        return next(iter(found), None)

    def figures(self, columns: Sequence[str]) -> np.ndarray:
        """Rows × columns, with NaN where a cell is blank or suppressed."""
        figures = []
        for column in columns:
            text = self.table.labels(self.cells.get_column(column))
            text = text.str.to_uppercase().replace(SUPPRESSED, None).str.strip_chars_end("% ")
            numbers = parse_numbers(text, self.table.decimal)
            bad = text.is_not_null() & ~(numbers.is_finite() & (numbers >= 0)).fill_null(False)
            if bad.any():
                row = bad.arg_true()[0]
                raise InputError(
                    f"Column {column!r} of {self.table.name} must hold numbers from 0 up, but has "
                    f"{self.cells[column][row]!r} for {self.keys[row]!r}."
                )
            figures.append(numbers.to_numpy())
        return np.column_stack(figures)

    def people(self, columns: Sequence[str]) -> np.ndarray:
        """People are whole, so 9,000 and 9.000 are thousands if every figure is written so."""
        texts = [self.table.text(column) for column in dict.fromkeys(columns)]
        grouped = all(self.cells.select(text.str.contains(_GROUPED).all() for text in texts).row(0))
        if not grouped or any(map(SHARE.match, columns)):
            return self.figures(columns)
        cells = self.cells.with_columns(text.str.replace_all("[.,]", "") for text in texts)
        return replace(self, cells=cells).figures(columns)

    def sizes(self) -> np.ndarray | None:
        """Each row's people, if the table counts them."""
        column = first_of(self.table, SIZES)
        return None if column is None else self.people([column])[:, 0]


def first_of(table: Table, names: Iterable[str]) -> str | None:
    columns = {label_key(column): column for column in table.columns}
    return next((columns[key] for key in map(label_key, names) if key in columns), None)


def group_name(column: str) -> str:
    return re.sub(r"\W+", "_", SHARE.sub("", column).removeprefix("p_")).strip("_")


def is_given_group(figures: np.ndarray) -> bool:
    """Whether each column splits a group among the rows, as fractions or percentages."""
    sums, rows = np.nansum(figures, axis=0), np.nansum(figures, axis=1)
    for whole in (1, 100):
        if np.allclose(sums, whole, rtol=0.01) and not np.allclose(rows, whole, rtol=0.03):
            return bool(np.nansum(figures % 1))
    return False
