"""A column of any type as numbers: its own, or the positions of its levels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairgap.errors import InputError
from fairgap.table.blanks import Blanks
from fairgap.table.labels import label_key
from fairgap.table.table import Table

_DAY = 86_400e6
_DATE = r"^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}"


@dataclass(frozen=True)
class Kind:
    """How a column is read, as learnt from the training rows."""

    name: str
    form: str  # number, date or label
    # Each level's `label_key` and position, the most common first.
    levels: Mapping[str, int] = field(default_factory=dict)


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

    @property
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
    form = kind.form if kind else None
    if form != "label" and (dtype.is_numeric() or dtype.is_temporal()):
        return _read_numbers(cells, blanks, kind)
    # Text is read once for each spelling, not for each row.
    if not dtype.is_numeric():
        cells = cells.cast(pl.String)
    distinct = cells.unique(maintain_order=True)
    index = cells.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64)
    spelling = index.to_numpy() if len(cells) else np.empty(0, int)
    table = Table(name, distinct.to_frame().lazy(), blanks, decimal)
    text = distinct.to_frame().select(table.text(name)).to_series()
    values = text
    if form == "number" or (form is None and dtype == pl.String):
        values = table.typed(distinct.to_frame(), [name] if form else None).to_series()
        form = "number" if values.dtype.is_numeric() else None
    if form == "date" or (form is None and dtype == pl.String and _are_dates(text)):
        form, values = "date", _read_dates(text)
    if form in ("number", "date"):
        kind, numbers = kind or Kind(name, form), values.cast(pl.Float64).to_numpy()
    else:
        kind, numbers = _read_labels(text, spelling, kind)
    return Column(kind, numbers[spelling], text.is_null().to_numpy()[spelling])


def _read_numbers(cells: pl.Series, blanks: Blanks, kind: Kind | None) -> Column:
    kind = kind or Kind(cells.name, "date" if cells.dtype.is_temporal() else "number")
    if cells.dtype in (pl.Date, pl.Datetime):
        cells = _days(cells)
    elif cells.dtype.is_temporal():
        cells = cells.cast(pl.Duration("us")).to_physical() / _DAY
    values = cells.cast(pl.Float64).to_numpy()
    blank = blanks.blank_cells(cells).to_numpy()
    unusable = np.isinf(values) | (blank & ~np.isnan(values))
    return Column(kind, np.where(unusable, np.nan, values) if unusable.any() else values, blank)


def _read_labels(
    text: pl.Series, spelling: np.ndarray, kind: Kind | None
) -> tuple[Kind, np.ndarray]:
    keys = [None if label is None else label_key(label) for label in text]
    if kind is None:
        counts: dict[str, int] = {}
        for key, rows in zip(keys, np.bincount(spelling).tolist(), strict=True):
            if key is not None:
                counts[key] = counts.get(key, 0) + rows
        order = sorted(counts, key=lambda key: -counts[key])
        kind = Kind(text.name, "label", {key: at for at, key in enumerate(order)})
    unseen = len(kind.levels)
    return kind, np.array(
        [np.nan if k is None else kind.levels.get(k, unseen) for k in keys], float
    )


def _are_dates(text: pl.Series) -> bool:
    return text.str.contains(_DATE).all() and _read_dates(text).null_count() == text.null_count()


def _read_dates(text: pl.Series) -> pl.Series:
    try:
        return _days(text.str.to_datetime(strict=False, time_zone="UTC"))
    except pl.exceptions.PolarsError:
        return text.clear(len(text))


def _days(dates: pl.Series) -> pl.Series:
    return dates.dt.epoch("us") / _DAY
