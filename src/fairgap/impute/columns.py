"""A column of any type as numbers: its own, or the positions of its levels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.errors import InputError
from fairgap.table.blanks import Blanks
from fairgap.table.labels import label_key
from fairgap.table.table import Table

_DAY = 86_400e6
_DATE = r"^([0-9]{1,4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,4})(?:[ T][0-9].*)?$"
# Year, day or month first. A wrong guess would blunt the model, but could not change a cell.
_DATE_ORDERS = ("${1}-${2}-${3}", "${3}-${2}-${1}", "${3}-${1}-${2}")


@dataclass(frozen=True)
class Kind:
    """How a column is read, as learnt from the training rows."""

    name: str
    form: str  # number, date or label
    # Each level's `label_key` and position, the most common first.
    levels: Mapping[str, int] = field(default_factory=dict)
    date_order: str = _DATE_ORDERS[0]


@dataclass(frozen=True)
class Column:
    """`values` is NaN in a blank, and in a cell that is kept but unusable, such as infinity.

    A level that training did not see takes the position after the last one.
    """

    kind: Kind
    values: np.ndarray
    blank: np.ndarray

    @property
    def is_label(self) -> bool:
        return self.kind.form == "label"

    @cached_property
    def unknown(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.values))

    @cached_property
    def known(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.values))


def is_imputable(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or dtype in (pl.Object, pl.Binary))


def read_column(
    cells: pl.Series, blanks: Blanks, decimal: str | None, kind: Kind | None = None
) -> Column:
    """Read `cells` as `kind` says, or as they themselves suggest."""
    name, dtype = cells.name, cells.dtype
    if not is_imputable(dtype):
        raise InputError(f"Column {name!r} holds {dtype}, which cannot be imputed. Leave it out.")
    blanks = Blanks(blanks.markers(name))
    # Polars would read a name such as ^x$ as a pattern, but not after a space.
    cells = cells.alias(f" {name}" if name.startswith("^") else name)
    if not (kind and kind.form == "label") and (dtype.is_numeric() or dtype.is_temporal()):
        form = "date" if dtype.is_temporal() else "number"
        return _read_numbers(cells, blanks, kind or Kind(name, form))
    # Text is read once for each spelling, not for each row.
    cells = cells if dtype.is_numeric() else cells.cast(pl.String)
    distinct = cells.unique(maintain_order=True)
    index = cells.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64)
    spelling = index.to_numpy() if len(cells) else np.empty(0, int)
    table = Table(name, distinct.to_frame().lazy(), blanks, decimal)
    text = distinct.to_frame().select(table.text(cells.name)).to_series()
    if kind is None and dtype == pl.String:
        kind = _number_or_date(name, table, text)
    kind = kind or _levels(name, text, spelling)
    return Column(kind, _values(kind, table, text)[spelling], text.is_null().to_numpy()[spelling])


def _read_numbers(cells: pl.Series, blanks: Blanks, kind: Kind) -> Column:
    if cells.dtype in (pl.Date, pl.Datetime):
        cells = _days(cells)
    elif cells.dtype.is_temporal():
        cells = cells.cast(pl.Duration("us")).to_physical() / _DAY
    values = cells.cast(pl.Float64).to_numpy()
    blank = blanks.blank_cells(cells).to_numpy()
    if np.isinf(values).any() or (blank != np.isnan(values)).any():
        values = np.where(blank | np.isinf(values), np.nan, values)
    return Column(kind, values, blank)


def _number_or_date(name: str, table: Table, text: pl.Series) -> Kind | None:
    if table.typed(text.to_frame()).dtypes[0].is_numeric():
        return Kind(name, "number")
    present = text.drop_nulls()
    if present.head(20).str.contains(_DATE).all():
        for order in _DATE_ORDERS:
            if not _read_dates(present, order).has_nulls():
                return Kind(name, "date", date_order=order)
    return None


def _levels(name: str, text: pl.Series, spelling: np.ndarray) -> Kind:
    counts: Counter[str] = Counter()
    for label, rows in zip(text, np.bincount(spelling).tolist(), strict=True):
        if label is not None:
            counts[label_key(label)] += rows
    return Kind(name, "label", {key: at for at, (key, _) in enumerate(counts.most_common())})


def _values(kind: Kind, table: Table, text: pl.Series) -> np.ndarray:
    if kind.form == "date":
        return _read_dates(text, kind.date_order).to_numpy()
    if kind.form == "number":
        return table.typed(text.to_frame(), [text.name]).to_series().to_numpy()
    levels, unseen = kind.levels, len(kind.levels)
    found = [np.nan if label is None else levels.get(label_key(label), unseen) for label in text]
    return np.array(found, float)


def _read_dates(text: pl.Series, order: str) -> pl.Series:
    """Any time of day is set aside."""
    iso = text.str.replace(_DATE, order)
    return _days(iso.str.extract(r"^([0-9]{4}-.*)").str.to_date("%Y-%m-%d", strict=False))


def _days(dates: pl.Series) -> pl.Series:
    return dates.dt.epoch("us") / _DAY
