"""Arguments in Python (lists, arrays, series and frames) as columns of the same rows."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.table.formats.frames import to_polars, to_series

_POLARS_TIME_UNITS = ("D", "ms", "us", "ns")


def as_series(cells: Any, name: str) -> pl.Series:
    """One column, in which None, NaN and pandas' NA are blank."""
    if isinstance(cells, np.ndarray):
        is_time = cells.dtype.kind in "mM"
        is_odd_time = is_time and np.datetime_data(cells.dtype)[0] not in _POLARS_TIME_UNITS
        if is_odd_time or cells.dtype == np.float16:
            cells = cells.astype(object)
    series = to_series(cells).alias(name)
    return series.cast(pl.Float64) if series.dtype == pl.Null else series


def as_columns(values: Any, name: str, prefix: str | None = None) -> list[pl.Series]:
    """The columns of a frame, a mapping, an array or a series, under their own names if any.

    Otherwise a single column is called `name`, and several are numbered after the `prefix`.

    >>> [column.name for column in as_columns([[1, "a"], [2, None]], "x")]
    ['x0', 'x1']
    """
    if isinstance(values, Mapping) or is_frame(values):
        return to_polars(values).get_columns()
    if not _is_two_dimensional(values):
        return [as_series(values, str(getattr(values, "name", None) or name))]
    # A list that mixes text with None or numbers must not become text throughout.
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    return [as_series(cells, f"{prefix or name}{index}") for index, cells in enumerate(array.T)]


def one_column(values: Any, name: str, advice: str = "") -> pl.Series:
    columns = as_columns(values, name)
    if len(columns) != 1:
        raise InputError(f"{name} must be one column, not {len(columns)}. {advice}".strip())
    return columns[0]


def is_frame(values: Any) -> bool:
    return hasattr(type(values), "columns")


def check_aligned(**arguments: Any) -> None:
    """Refuse arguments of different lengths, or pandas objects whose rows may not correspond."""
    given = {name: values for name, values in arguments.items() if values is not None}
    lengths = {name: _length(values) for name, values in given.items()}
    first, rows = next(iter(lengths.items()))
    for name, length in lengths.items():
        if length is None:
            raise InputError(
                f"{name} is the single value {given[name]!r}. Give one for each row: the column "
                "itself, and not its name."
            )
        if length != rows:
            raise InputError(
                f"{first} has {rows:,} rows, but {name} has {length:,} rows. Give one for each."
            )
    indexed = [name for name, values in given.items() if hasattr(values, "iloc")]
    for name in indexed[1:]:
        if not given[name].index.equals(given[indexed[0]].index):
            raise InputError(_unaligned({each: given[each].index for each in (indexed[0], name)}))


def _unaligned(indexes: Mapping[str, Any]) -> str:
    first, second = indexes
    # An index that only counts the rows was made afresh, as for a model's predictions.
    if counting := [name for name, index in indexes.items() if list(index) == [*range(len(index))]]:
        return (
            f"{first} and {second} have different indexes, and that of {counting[0]} only counts "
            f"its rows. If the rows are in the same order, pass {second}.to_numpy(). Align by "
            "label, with .loc, only if both indexes come from one table."
        )
    return (
        f"{first} and {second} have different indexes. To align them by label, pass "
        f"{second}.loc[{first}.index]; by position, pass {second}.to_numpy()."
    )


def _length(values: Any) -> int | None:
    """None for a single value. What has no length of its own may still convert to an array."""
    if isinstance(values, Sized) and not isinstance(values, str | bytes | np.ndarray):
        return len(values)
    return next(iter(np.asarray(values).shape), None)


def _is_two_dimensional(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return bool(values) and isinstance(values[0], list | tuple | np.ndarray)
    return getattr(values, "ndim", 1) == 2
