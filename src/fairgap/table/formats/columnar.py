"""Parquet and Arrow, and the column types that other programs store in them."""

import json
import os
import re
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import note
from fairgap.table.formats.files import File
from fairgap.table.formats.limits import check_width
from fairgap.table.formats.nested import flat_rows
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

ARROW_STREAM = rb"\xff\xff\xff\xff"
_OFFSET = re.compile(r"(?:UTC)?([-+])(\d\d):?(\d\d)")
# Polars otherwise panics at a zone that is only an offset, such as +05:30.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def read_parquet(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    with file.unpacked() as content:
        about = json.loads(pl.read_parquet_metadata(content).get("pandas", "{}"))
    with file.unpacked() as content:
        rows = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        return _table(file.name, rows, about.get("index_columns", []))


def read_arrow(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    with file.binary() as stream:
        is_stream = re.match(ARROW_STREAM, stream.read(4))
    with file.unpacked() as content:
        if is_stream:
            return _table(file.name, pl.read_ipc_stream(content).lazy(), [])
        return _table(file.name, pl.scan_ipc(content, glob=False, hive_partitioning=False), [])


def plainly_typed(rows: pl.LazyFrame) -> pl.LazyFrame:
    """The cells, converted to types that Polars can compute with."""
    changed = [
        cells.alias(name)
        for position, (name, dtype) in enumerate(rows.collect_schema().items())
        if (cells := _plain(pl.nth(position), dtype)) is not None
    ]
    return rows.with_columns(changed) if changed else rows


def _table(name: str, rows: pl.LazyFrame, declared_index: Sequence[object]) -> Table:
    """The table, with any pandas index set apart: a row's old place may tell its outcome."""
    check_width(name, len(rows.collect_schema()))
    rows = plainly_typed(flat_rows(rows, name))
    columns = rows.collect_schema().names()
    check_width(name, len(columns))
    index = tuple(c for c in columns if c in declared_index or c.startswith("__index_level_"))
    text = f"In {name}, {preview(index)} is a stored index, and no feature unless it is named."
    notes = (note("index_stored", text, columns=index),) if index else ()
    return Table(name, rows, notes=notes, row_names=index)


def _plain(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr | None:
    if isinstance(dtype, pl.Datetime) and (offset := _OFFSET.fullmatch(dtype.time_zone or "")):
        shift = timedelta(hours=int(offset[1] + offset[2]), minutes=int(offset[1] + offset[3]))
        return cells.to_physical().cast(pl.Datetime(dtype.time_unit)) + shift
    if not isinstance(dtype, pl.BaseExtension):
        return None
    stored = cells.ext.storage()
    if dtype.ext_name() == "pandas.period":
        return _period(stored, json.loads(dtype.ext_metadata() or "{}").get("freq"))
    if dtype.ext_name() == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "{}").get("closed")
        opening = "[" if closed in ("left", "both") else "("
        closing = "]" if closed in ("right", "both") else ")"
        ends = stored.struct.field("left"), stored.struct.field("right")
        return pl.format(opening + "{}, {}" + closing, *ends)
    return stored


def _period(since_1970: pl.Expr, frequency: str | None) -> pl.Expr:
    """A period as pandas prints it. Rarer ones stay counts, which keep order and spacing."""
    match (frequency or "").partition("-")[0]:
        case "D":
            return since_1970.cast(pl.Int32).cast(pl.Date)
        case "M":
            return pl.date(1970 + since_1970 // 12, since_1970 % 12 + 1, 1).dt.to_string("%Y-%m")
        case "Q":
            return pl.format("{}Q{}", 1970 + since_1970 // 4, since_1970 % 4 + 1)
        case "Y" | "A":
            return 1970 + since_1970
    return since_1970
