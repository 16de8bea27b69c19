"""Write a table, in the format that its name asks for."""

import gzip
import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl

from fairgap.core.errors import InputError
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.labels import as_text
from fairgap.table.destinations import is_stream, opened_for_writing

ENDINGS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".jsonl")
_FORMULA = r"^\s*[-+=@＝＋－＠]\s*\S"
_NUMBER = r"^\s*[-+][0-9.,]+([eE][-+]?[0-9]+)?\s*$"


def check_table_output(path: str | os.PathLike[str] | None) -> None:
    """Refuse, before any work is done, a name whose ending `write_table` does not know."""
    if path is not None and os.fspath(path) != "-":
        _ending(path)


def write_table(
    batches: Iterable[pl.DataFrame], path: str | os.PathLike[str], composed: Collection[str] = ()
) -> None:
    """Write batches of one schema, in the format that the name's ending asks for.

    `-`, a device or a pipe gets CSV. `composed` names the columns that fairgap added: in CSV and
    TSV, their names and text cannot become formulas. All other cells are written as they are.
    """
    if os.fspath(path) == "-":
        sys.stdout.flush()
        _write_text(batches, sys.stdout.buffer, ".csv", composed)
        sys.stdout.buffer.flush()
        return
    ending = _ending(path)
    with opened_for_writing(path) as file:
        if ending == ".parquet":
            _write_parquet(iter(batches), file, None if is_stream(path) else Path(file.name).parent)
            return
        # No name or time goes in, so that the same table gives the same bytes.
        packed = ending.endswith(".gz")
        with gzip.GzipFile("", "wb", 4, file, mtime=0) if packed else nullcontext(file) as stream:
            _write_text(batches, cast(IO[bytes], stream), ending.removesuffix(".gz"), composed)


def is_for_spreadsheets(path: str) -> bool:
    """Whether the table will be CSV or TSV, in which a spreadsheet runs text as a formula."""
    return path == "-" or _ending(path) not in (".parquet", ".jsonl")


def not_a_formula(text: str) -> str:
    """Text that a spreadsheet shows instead of running: a leading apostrophe where needed."""
    return "'" + text if re.match(_FORMULA, text) and not re.match(_NUMBER, text) else text


def _write_text(
    batches: Iterable[pl.DataFrame], stream: IO[bytes], ending: str, composed: Collection[str]
) -> None:
    separator = "\t" if ending == ".tsv" else ","
    for number, batch in enumerate(batches):
        # Python does the writing, so that a full disk and a closed pipe raise what they should.
        if ending == ".jsonl":
            text = _with_text_for(batch, (pl.Binary,)).write_ndjson()
        else:
            flat = _with_text_for(batch, (pl.Binary, pl.List, pl.Array, pl.Struct, pl.Duration))
            flat = _formulas_escaped(flat, composed)
            text = flat.write_csv(include_header=not number, separator=separator)
        stream.write(text.encode())


def _write_parquet(batches: Iterator[pl.DataFrame], file: IO[bytes], folder: Path | None) -> None:
    first, second = next(batches, pl.DataFrame()), next(batches, None)
    if second is None:
        first.write_parquet(file)
        return
    # Polars cannot append to a Parquet file, but it can stream many files into one.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as parts:
        paths = []
        for number, batch in enumerate(chain([first, second], batches)):
            paths.append(Path(parts, str(number)))
            batch.cast(first.schema).write_parquet(paths[-1], compression="lz4", statistics=False)
        pl.scan_parquet(paths, glob=False, hive_partitioning=False).sink_parquet(file)


def _with_text_for(batch: pl.DataFrame, kinds: tuple[type, ...]) -> pl.DataFrame:
    return batch.with_columns(
        as_text(column_named(name), dtype).alias(name)
        for name, dtype in batch.schema.items()
        if isinstance(dtype, kinds)
    )


def _formulas_escaped(batch: pl.DataFrame, composed: Collection[str]) -> pl.DataFrame:
    for name in composed:
        if batch.schema[name] in (pl.String, pl.Categorical, pl.Enum):
            text = column_named(name).cast(pl.String)
            runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
            batch = batch.with_columns(pl.when(runs).then("'" + text).otherwise(text).alias(name))
    return batch.rename({name: not_a_formula(name) for name in composed})


def _ending(path: str | os.PathLike[str]) -> str:
    name = os.fspath(path)
    ending = next((ending for ending in ENDINGS if name.lower().endswith(ending)), None)
    if ending is None and not is_stream(path):
        raise InputError(
            f"Cannot write a table to {name!r}. End the name with one of {', '.join(ENDINGS)}; "
            "a spreadsheet opens .csv."
        )
    return ending or ".csv"
