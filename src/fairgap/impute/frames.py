"""Users' frames and arrays, rebuilt column by column so that their types survive."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import get_pandas, is_pandas_dataframe

from fairgap.core.errors import InputError
from fairgap.table.formats.frames import split_header

Cells = pl.Series | np.ndarray


class NewCells(NamedTuple):
    """New cells for some rows of a column. With no `cells`, those rows become null."""

    rows: np.ndarray
    cells: Cells | None


class UserFrame:
    """A pandas, Polars or Arrow frame. Columns are known by position, as pandas' names repeat."""

    def __init__(self, native: Any) -> None:
        self.native, self.height = native, len(native)
        stored, self.names = split_header(native)
        self._stored = stored.lazy().collect().get_columns()
        self._is_pandas = is_pandas_dataframe(native)
        self.named = not self._is_pandas or all(isinstance(name, str) for name in native.columns)

    def series(self, column: int) -> pl.Series:
        """The column, for reading."""
        return self._stored[column]

    def cells(self, column: int) -> Cells:
        """A copy of the column's cells in their native type, to fill blanks from."""
        if not self._is_pandas:
            return self.series(column).alias("")
        cells = self.native.iloc[:, column]
        plain = isinstance(cells.dtype, np.dtype)
        return (cells if plain else cells.astype(object)).to_numpy(copy=True)

    def patched(self, patches: Mapping[int, NewCells]) -> Any:
        """A copy with some cells replaced."""
        frame = self._to_narwhals()
        columns = (self._patched(frame[:, col], col, patch) for col, patch in patches.items())
        return self._to_native(frame.with_columns(*columns))

    def select(self, columns: Sequence[int]) -> Any:
        return self._to_native(self._to_narwhals()[:, list(columns)])

    def filter(self, keep: np.ndarray) -> Any:
        return self._to_native(self._to_narwhals()[np.flatnonzero(keep)])

    def with_flags(self, flags: Mapping[str, np.ndarray]) -> Any:
        frame = self._to_narwhals()
        backend = frame.implementation
        added = (nw.new_series(name, flag, backend=backend) for name, flag in flags.items())
        return self._to_native(frame.with_columns(*added))

    def _patched(self, series: nw.Series[Any], col: int, patch: NewCells) -> nw.Series[Any]:
        """One column with new cells. Narwhals' `scatter` would not widen a type or add a level."""
        native = series.to_native()
        if self._is_pandas:
            return nw.from_native(_patch_pandas(native.copy(), patch), series_only=True)
        cells: Any = _patch_series(self.series(col), patch)
        if series.implementation.is_pyarrow():
            is_widened = cells.dtype != self.series(col).dtype
            cells = cells.to_frame().to_arrow().column(0)
            cells = cells if is_widened else cells.cast(native.type)
        return nw.from_native(cells, series_only=True).alias(series.name)

    def _to_narwhals(self) -> nw.DataFrame[Any]:
        table = self.native
        if self._is_pandas:
            table = table.set_axis(range(len(self.names)), axis=1)
        elif _is_batch(table):
            table = nw.from_arrow(table, backend="pyarrow").to_native()
        return nw.from_native(table, eager_only=True)

    def _to_native(self, frame: nw.DataFrame[Any]) -> Any:
        table = frame.to_native()
        if self._is_pandas:
            names = table.rename(columns=dict(enumerate(self.native.columns)))
            return names.rename_axis(columns=self.native.columns.names)
        if _is_batch(self.native):
            columns = [column.combine_chunks() for column in table.columns]
            return self.native.from_arrays(columns, schema=table.schema)
        return table


class ArrayFrame(UserFrame):
    """A NumPy array, which has one type and no names."""

    def __init__(self, native: np.ndarray) -> None:
        self.native, self.height, self.named = native, len(native), False
        self.names = [f"x{index}" for index in range(native.shape[1])]
        self._columns = np.array(native.T, order="C")

    def series(self, column: int) -> pl.Series:
        cells = self.cells(column)
        return pl.Series(cells) if cells.dtype.kind in "biufMm" else _as_text(cells.tolist())

    def cells(self, column: int) -> np.ndarray:
        return self._columns[column]

    def patched(self, patches: Mapping[int, NewCells]) -> Any:
        array = self.native.copy()
        for column, (rows, cells) in patches.items():
            values = np.array(np.nan if array.dtype.kind in "iuf" else None)
            if cells is not None:
                values = _as_array(cells)
            if array.dtype.kind != "f" or values.dtype.kind not in "biuf":
                array = array.astype(np.result_type(array, values), copy=False)
            array[rows, column] = values
        return array

    def select(self, columns: Sequence[int]) -> Any:
        return self.native[:, list(columns)]

    def filter(self, keep: np.ndarray) -> Any:
        return self.native[keep]

    def with_flags(self, flags: Mapping[str, np.ndarray]) -> Any:
        return np.column_stack([self.native, *flags.values()])


def wrap(table: Any) -> UserFrame:
    if isinstance(table, pl.LazyFrame):
        raise InputError("A LazyFrame cannot be imputed as it is. Collect it first.")
    if isinstance(table, str | os.PathLike):
        raise InputError("Give a pandas, Polars or Arrow frame, not a path: read the file first.")
    if nw.dependencies.is_into_dataframe(table) or _is_batch(table):
        return UserFrame(table)
    if isinstance(table, np.ma.MaskedArray):
        raise InputError(
            "A masked array cannot be imputed. Put NaN in its blanks: .filled(np.nan)."
        )
    if isinstance(table, list | tuple) and np.array(table, dtype=object).ndim == 2:
        numbers = np.array(table)
        table = numbers if numbers.dtype.kind in "biufc" else np.array(table, dtype=object)
    from sklearn.utils import check_array

    try:
        array = check_array(table, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    except ValueError as error:
        lines = str(error).splitlines()
        problem = " ".join(dict.fromkeys([lines[0], lines[-1]]))
        raise InputError(
            f"Give a pandas, Polars or Arrow frame, or a 2D array. {problem}"
        ) from None
    return ArrayFrame(array)


def _is_batch(table: Any) -> bool:
    """Whether it is an Arrow record batch, which Narwhals does not take."""
    return type(table).__name__ == "RecordBatch"


def _as_text(values: Sequence[object]) -> pl.Series:
    nothing = ("NoneType", "NAType", "NaTType")
    texts = [None if type(value).__name__ in nothing else str(value) for value in values]
    return pl.Series(texts, dtype=pl.String)


def _as_array(cells: Cells) -> np.ndarray:
    return cells.to_numpy() if isinstance(cells, pl.Series) else cells


def _patch_series(series: pl.Series, patch: NewCells) -> pl.Series:
    """The series with new cells. Its type changes only if it cannot hold them."""
    name, series, (rows, cells) = series.name, series.alias(""), patch
    if cells is None:
        cells = series.clear(len(rows))
    elif not isinstance(cells, pl.Series):
        cells = pl.Series(cells.tolist() if cells.dtype == object else cells, strict=False)
    if cells.dtype != series.dtype:
        if _holds(series.dtype, cells):
            cells = cells.cast(series.dtype)
        elif len(rows) == len(series):
            return cells.alias(name)
        else:
            numeric = series.dtype.is_numeric() and cells.dtype.is_numeric()
            wider = pl.Float64 if numeric else pl.String
            series, cells = series.cast(wider), cells.cast(wider)
    source = np.arange(len(series))
    source[rows] = len(series) + np.arange(len(rows))
    return pl.concat([series, cells.alias("")]).gather(source).alias(name)


def _holds(dtype: pl.DataType, cells: pl.Series) -> bool:
    if dtype.is_float():
        return cells.dtype.is_numeric()
    try:
        return dtype != pl.Null and cells.cast(dtype).cast(cells.dtype).equals(cells)
    except pl.exceptions.PolarsError:
        return False


def _patch_pandas(series: Any, patch: NewCells) -> Any:
    pandas = get_pandas()
    if patch.cells is None:
        return series.mask(np.isin(np.arange(len(series)), patch.rows))
    values = _as_array(patch.cells)
    untyped = series.dtype == object and len(patch.rows) == len(series)
    if series.dtype.name == "category":
        new = pandas.Index(values).unique().difference(series.cat.categories, sort=False)
        series = series.cat.add_categories(new) if len(new) else series
    elif series.dtype != object:
        values = pandas.Series(values).infer_objects().array
        if series.dtype.kind == "f" and values.dtype.kind in "iuf":
            values = values.astype(series.dtype)
    try:
        series.iloc[patch.rows] = values
    except (TypeError, ValueError):
        series, untyped = series.astype(object), True
        series.iloc[patch.rows] = np.asarray(values, dtype=object)
    return series.infer_objects() if untyped else series
