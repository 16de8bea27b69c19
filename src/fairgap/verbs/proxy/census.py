"""The user's census tables as keys and figures, and those of surnames and first names."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution
from fairgap.membership.bisg import CensusCounts, group_key
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.names import NULL_LIKE, name_key
from fairgap.table.columns.numbers import parse_numbers
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table
from fairgap.table.table import Table

SUPPRESSED = "(S)"
SIZES = ("count", "population", "total", "obs", "total_pop")
SHARE = re.compile(r"(?i)^(?:pct|percent|share)[_ ]?(?=.)")
_GROUPED = r"^(0|[1-9][0-9]{0,2}([.,][0-9]{3})*)$"
MOST_GROUPS = 50
_NOT_GROUPS = (*SIZES, "rank", "prop100k", "cum_prop100k")


@dataclass(frozen=True)
class CensusTable:
    """A census table's rows that have a key: a name or an area's code."""

    table: Table
    key: str
    cells: pl.DataFrame

    @classmethod
    def open(cls, path: str, keys: Sequence[str], has_names: bool) -> "CensusTable":
        """Open a table, keyed by the first of `keys` that it has, or else its first column."""
        table = open_table(path, ReadOptions(not_missing=NULL_LIKE if has_names else None))
        key = first_of(table, keys) or table.columns[0]
        cells = table.collect().filter(~table.is_blank(key))
        if not cells.height:
            raise InputError(f"{table.name} lists nothing in its column {key!r}.")
        return cls(table, key, cells)

    @property
    def keys(self) -> pl.Series:
        return self.table.labels(self.cells.get_column(self.key))

    def where(self, kept: pl.Series) -> "CensusTable":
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
        matches = same or alike
        matches = [column for column in matches if not SHARE.match(column)] or matches
        if len(matches) > 1 and not same:
            raise InputError(f"{preview(matches)} could each hold the group {group!r}. Keep one.")
        return next(iter(matches), None)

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
        """Numbers of people: 9,000 and 9.000 are thousands if every figure is written so."""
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


def read_surnames(path: str) -> tuple[list[str], CensusCounts]:
    """Read the Census Bureau's layout, or a column of names and one column for each group."""
    census = CensusTable.open(path, ("name", "surname"), has_names=True)
    header = census.table.columns
    others = [name for name in header if name != census.key and label_key(name) not in _NOT_GROUPS]
    columns = [column for column in others if SHARE.match(column)] or others
    groups = [group_name(column) for column in columns]
    if not 2 <= len(set(groups)) == len(groups) <= MOST_GROUPS:
        raise InputError(
            f"{census.table.name} needs a column of names and one column of shares for each of 2 "
            f"to {MOST_GROUPS} groups, such as pctwhite. It has {preview(header)}."
        )
    figures = census.figures(columns)
    if len(figures) > 10 * len(groups) and is_given_group(figures):
        raise InputError(
            f"{census.table.name} splits each group among the names. For surnames, give the table "
            "that splits each name among the groups."
        )
    return groups, _from_shares(census, figures)


def read_first_names(path: str, groups: Sequence[str]) -> tuple[CensusCounts, list[Finding]]:
    """Read each name's shares of the groups or people in them, or each group's names."""
    census = CensusTable.open(path, ("name", "firstname", "first_name"), has_names=True)
    columns = []
    for group in groups:
        if (column := census.column_of(group)) is None:
            raise InputError(
                f"{census.table.name} has no column for the group {group!r}. It needs one for each "
                f"of {preview(groups)}, and has {preview(census.table.columns)}."
            )
        columns.append(column)
    figures = census.figures(columns)
    sums = np.nansum(figures, axis=1)
    are_shares = any(map(SHARE.match, columns)) or np.ptp(sums) <= 0.06 * sums.max()
    if are_shares and not is_given_group(figures):
        listing = _from_shares(census, figures)
    else:
        people = np.nan_to_num(census.people(columns))
        listing = _pooled(census, people, is_counted=not _are_rescaled_shares(people))
    if not listing.totals.all():
        raise InputError(
            f"No name in {census.table.name} is in {groups[int(listing.totals.argmin())]!r}."
        )
    if listing.is_counted:
        return listing, []
    text = (
        "The table of first names does not reflect how common each name is, so a rare name weighs "
        "as much as a common one. That understates groups with many rare names. A table with a "
        "count for each name avoids it."
    )
    return listing, [caution("first_names_uncounted", text, table=census.table.name)]


def _from_shares(census: CensusTable, figures: np.ndarray) -> CensusCounts:
    """Names from their shares. Suppressed cells split equally what the others leave."""
    hidden, shown = np.isnan(figures), np.nansum(figures, axis=1, keepdims=True)
    _check_shares(census, shown)
    whole = 100 if shown.max() > 1.5 else 1
    spare = np.maximum(whole - shown, 0) / np.maximum(hidden.sum(axis=1, keepdims=True), 1)
    shares = np.where(hidden, spare, figures)
    shares /= shares.sum(axis=1, keepdims=True)
    sizes = census.sizes()
    if sizes is None or np.isnan(sizes).any() or not sizes.all():
        return CensusCounts(census.index(name_key), shares, shares.sum(axis=0), is_counted=False)
    return _pooled(census, shares * sizes[:, None], is_counted=True)


def _pooled(census: CensusTable, people: np.ndarray, is_counted: bool) -> CensusCounts:
    """Add up the spellings, such as MUÑOZ and MUNOZ, that have one key."""
    _check_shares(census, people)
    rows: dict[str, int] = {}
    row = np.array([rows.setdefault(name_key(name), len(rows)) for name in census.keys.to_list()])
    pooled = np.column_stack([np.bincount(row, column) for column in people.T])
    return CensusCounts(rows, pooled, pooled.sum(axis=0), is_counted)


def _check_shares(census: CensusTable, figures: np.ndarray) -> None:
    if len(nobody := np.flatnonzero(~figures.any(axis=1))):
        raise InputError(f"The name {census.keys[int(nobody[0])]!r} has no share in any group.")


def _are_rescaled_shares(figures: np.ndarray) -> bool:
    """Whether some scaling of the columns makes all names equally common, as in surgeo's table."""
    scales = np.linalg.lstsq(figures, np.ones(len(figures)))[0]
    return len(figures) > 2 * len(scales) and np.allclose(figures @ scales, 1, atol=0.01)
