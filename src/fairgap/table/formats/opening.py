"""Choose the reader for a file, or take a frame."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairgap.core.errors import InputError
from fairgap.table.formats.arff import read_arff
from fairgap.table.formats.columnar import ARROW_STREAM, plainly_typed, read_arrow, read_parquet
from fairgap.table.formats.delimited import read_delimited
from fairgap.table.formats.files import File, find_files, reading
from fairgap.table.formats.frames import split_header
from fairgap.table.formats.jsonl import read_json_lines
from fairgap.table.formats.labelled import READERS, read_labelled
from fairgap.table.formats.limits import check_width
from fairgap.table.formats.names import with_header, without_empty_rows, without_patterns
from fairgap.table.formats.parts import join_parts
from fairgap.table.formats.workbook import read_workbook
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

Reader = Callable[[File, ReadOptions, Sequence[str]], Table]
# Text files up to this many bytes are parsed once, instead of at each pass.
SMALL = 1 << 25
# Each reader, the endings that it takes, and how its files begin. All else is delimited text.
FORMATS: list[tuple[Reader, tuple[str, ...], bytes | None]] = [
    (read_parquet, (".parquet", ".pq"), rb"PAR1\x15"),
    (read_arrow, (".arrow", ".arrows", ".feather"), rb"ARROW1\0|" + ARROW_STREAM),
    (read_workbook, (".xlsx", ".xlsm", ".xlsb", ".ods"), rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    (read_json_lines, (".jsonl", ".ndjson", ".json"), rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"'),
    (read_arff, (".arff",), rb"(?i)(\s*+%.*+\n)*+\s*@relation\s"),
    (read_labelled, tuple(READERS), None),
]


def open_frame(frame: Any, options: ReadOptions, tidy: bool) -> Table:
    rows, header = split_header(frame)
    table = Table("The table", rows.lazy())
    _check_options(table.name, None, options)
    _check_columns(table)
    with reading(table.name):
        table = replace(table, rows=plainly_typed(table.rows))
        if header != table.columns:
            table = with_header(table, header)
        return without_patterns(without_empty_rows(table)) if tidy else table


def open_files(name: str, options: ReadOptions, expect: Sequence[str]) -> Table:
    files = find_files(name)
    hold = sum(file.size * (8 if file.packing else 1) for file in files) < SMALL
    parts = [_open_file(file, options, expect, hold) for file in files]
    with reading(name):
        is_one = len(files) == 1 and (name == "-" or files[0].name == name)
        table = parts[0] if is_one else join_parts(name, parts)
    paths = tuple(file.content for file in files if isinstance(file.content, Path))
    return without_patterns(replace(table, paths=paths))


def _open_file(file: File, options: ReadOptions, expect: Sequence[str], hold: bool) -> Table:
    reader = _reader(file)
    _check_options(file.name, reader, options)
    with reading(file.name):
        table = reader(file, options, expect)
        _check_columns(table)
        if hold and reader not in (read_parquet, read_arrow):
            table = replace(table, rows=table.collect().lazy())
        return table if reader in (read_delimited, read_workbook) else without_empty_rows(table)


def _reader(file: File) -> Reader:
    """Content comes before the name: a pipe has none, and many an '.xls' is text."""
    with file.binary() as stream:
        start = stream.read(4096)
    if not start:
        raise InputError(f"{file.name} is empty.")
    if file.ending == ".zip":
        raise InputError(f"{file.name} is a zip archive. Unpack it, and name the table in it.")
    if re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)", start):
        raise InputError(f"{file.name} holds HTML or XML. Save the table as CSV or xlsx.")
    by_content = (reader for reader, _, opening in FORMATS if opening and re.match(opening, start))
    by_name = (reader for reader, endings, _ in FORMATS if file.ending in endings)
    return next(by_content, None) or next(by_name, read_delimited)


def _check_options(name: str, reader: Reader | None, options: ReadOptions) -> None:
    if options.sheet is not None and reader is not read_workbook:
        raise InputError(f"--sheet is for workbooks, and {name} is not one.")
    if options.columns and reader not in (read_delimited, read_workbook):
        raise InputError(f"{name} names its own columns. --columns is for a file with no header.")


def _check_columns(table: Table) -> None:
    if not table.columns:
        raise InputError(f"{table.name} is empty.")
    check_width(table.name, len(table.columns))
