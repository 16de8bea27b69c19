"""The boundary with users' data frames."""

import sys
from collections import Counter
from collections.abc import Mapping, Sized
from datetime import date, datetime
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.table.formats.files import reading
from fairgap.table.formats.limits import check_width

_OBJECT_TYPES: dict[str, Any] = {
    "string": pl.String,
    "empty": pl.String,
    "boolean": pl.Boolean,
    "integer": pl.Int64,
    "floating": pl.Float64,
    "mixed-integer-float": pl.Float64,
    "decimal": pl.Float64,
    "bytes": pl.Binary,
}


def to_polars(frame: Any) -> pl.DataFrame:
    """A pandas, Polars or Arrow frame as a Polars one, with text for column names."""
    rows, header = split_header(frame)
    if repeated := [name for name, times in Counter(header).items() if times > 1]:
        raise InputError(f"The table has several columns named {repeated[0]!r}. Rename them.")
    with reading("The table"):
        cells = rows.collect() if isinstance(rows, pl.LazyFrame) else rows
    renamed = {old: new for old, new in zip(cells.columns, header, strict=True) if old != new}
    return cells.rename(renamed) if renamed else cells


def split_header(frame: Any) -> tuple[pl.DataFrame | pl.LazyFrame, list[str]]:
    """A frame's cells under unique names, and its own header, in which names may repeat."""
    pandas = sys.modules.get("pandas")
    with reading("The table"):
        if pandas and isinstance(frame, pandas.DataFrame):
            header = [str(name) for name in frame.columns]
            check_width("The table", len(header))
            cells = {
                str(place): _from_pandas(column) for place, (_, column) in enumerate(frame.items())
            }
            return pl.DataFrame(cells), header
        if hasattr(frame, "column_names") and hasattr(frame, "rename_columns"):
            header = list(frame.column_names)
            return pl.DataFrame(frame.rename_columns(list(map(str, range(len(header)))))), header
        if isinstance(frame, Mapping):
            check_aligned(frame)
            cells = {str(place): to_series(column) for place, column in enumerate(frame.values())}
            return pl.DataFrame(cells), list(map(str, frame))
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            frame = _from_other(frame)
        schema = frame.collect_schema()
    if objects := [place for place, dtype in enumerate(schema.dtypes()) if dtype == pl.Object]:
        frame = frame.with_columns(pl.nth(objects).map_elements(str, pl.String))
    return frame, schema.names()


def check_aligned(columns: Mapping[Any, Any]) -> None:
    """Refuse lists, arrays or series that do not line up by position."""
    if single := [name for name, cells in columns.items() if not isinstance(cells, Sized)]:
        raise InputError(f"{single[0]} needs one value for each row.")
    lengths = {str(name): len(cells) for name, cells in columns.items()}
    if len(set(lengths.values())) > 1:
        shortest, *_, longest = sorted(lengths, key=lengths.__getitem__)
        raise InputError(
            f"{longest} has {lengths[longest]:,} values, but {shortest} has "
            f"{lengths[shortest]:,}. Give one of each for every row."
        )
    indexes = {name: cells.index for name, cells in columns.items() if hasattr(cells, "iloc")}
    for (first, index), (second, other) in pairwise(indexes.items()):
        if not index.equals(other):
            raise InputError(
                f"{first} and {second} have different indexes. Align them, or pass their values."
            )


def to_series(cells: Any) -> pl.Series:
    """A list, an array or any library's series. None, NaN and pandas' NA are blank."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(cells, pandas.Series | pandas.Index | pandas.Categorical):
        return _from_pandas(pandas.Series(cells))
    if isinstance(cells, pl.Series) or hasattr(cells, "to_pylist"):
        return pl.Series(cells)
    values = np.array(cells, object) if isinstance(cells, list | tuple) else np.asarray(cells)
    if values.ndim != 1:
        raise InputError(f"A column needs one value for each row, not the shape {values.shape}.")
    if values.dtype.kind != "O":
        return pl.Series(values, nan_to_null=True)
    plain = [_plain_cell(cell) for cell in values.tolist()]
    kinds = {type(cell) for cell in plain} - {type(None)}
    if kinds == {int, float}:
        return pl.Series(plain, dtype=pl.Float64)
    if len(kinds) > 1 or not kinds <= {int, float, bool, str, date, datetime}:
        return pl.Series([None if cell is None else str(cell) for cell in plain], dtype=pl.String)
    return pl.Series(plain)


def _plain_cell(cell: Any) -> Any:
    # pandas' NA refuses to be a truth value; NaN and NaT differ from themselves.
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return None if type(cell).__name__ == "NAType" or (cell != cell) is True else cell


def _from_other(frame: Any) -> pl.DataFrame:
    import narwhals as nw

    try:
        wrapped = nw.from_native(frame, eager_only=True)
    except TypeError:
        raise InputError(
            "A table is a path, a dict of columns, or a pandas, Polars or Arrow frame, "
            f"not {type(frame).__name__}."
        ) from None
    return wrapped.to_polars()


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs pyarrow, and refuses a column of mixed objects."""
    pandas, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        values = column.to_numpy(dtype.newbyteorder("=") if dtype.itemsize <= 8 else float)
        return pl.Series(values, nan_to_null=True)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        return pl.Series((column.dt.as_unit("ms") if column.dt.unit == "s" else column).to_numpy())
    if isinstance(dtype, pandas.CategoricalDtype):
        levels = _from_pandas(pandas.Series(dtype.categories))
        codes = pl.Series(column.cat.codes.to_numpy())
        levels = levels.cast(pl.Categorical) if levels.dtype == pl.String else levels
        return levels.gather(codes.set(codes < 0, None))
    if isinstance(column.array, pandas.arrays.ArrowExtensionArray):
        return pl.Series(column.array.__arrow_array__())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        # The day and hour that matter are the local ones.
        return _from_pandas(column.dt.tz_localize(None))
    if dtype.type is np.object_ and pandas.api.types.infer_dtype(column, skipna=False) == "string":
        # Looking for blanks among objects would take longer than converting them.
        return pl.Series(column.to_numpy(), dtype=pl.String)
    blank = column.isna().to_numpy()
    if hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf":
        values = column.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return pl.Series(values, nan_to_null=True).set(pl.Series(blank), None)
    objects = column.to_numpy(object, copy=True)
    objects[blank] = None
    kind = _OBJECT_TYPES.get(pandas.api.types.infer_dtype(objects[~blank]))
    try:
        if kind is not None:
            return pl.Series(objects.tolist(), dtype=kind)
    except (TypeError, OverflowError):
        pass  # Such as whole numbers beyond 64 bits, which text holds exactly.
    return pl.Series([None if cell is None else str(cell) for cell in objects], dtype=pl.String)
