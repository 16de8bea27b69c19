"""Open a frame, or choose each file's reader and join the files into one table."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, count, note
from fairgap.core.provenance import short_name
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.labels import as_text, label_key
from fairgap.table.engines.sources import kind_of_file
from fairgap.table.formats.columnar import ARROW_STREAM, plainly_typed, read_arrow, read_parquet
from fairgap.table.formats.delimited import read_delimited
from fairgap.table.formats.files import File, expanded, find_files, reading
from fairgap.table.formats.frames import split_header
from fairgap.table.formats.jsonl import read_json_lines
from fairgap.table.formats.labelled import READERS, read_arff, read_labelled
from fairgap.table.formats.limits import check_width
from fairgap.table.formats.names import with_header, without_empty_rows, without_patterns
from fairgap.table.formats.nested import flat_rows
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
_NO_TABLES = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff")
_MOST_NOTES = 8


def open_frame(frame: Any, options: ReadOptions, tidy: bool) -> Table:
    rows, header = split_header(frame)
    table = Table("The table", rows.lazy())
    _check_options(table.name, None, options)
    _check_columns(table)
    with reading(table.name):
        table = replace(table, rows=plainly_typed(table.rows))
        if header != table.columns:
            table = with_header(table, header)
        if not tidy:
            return table
        table = replace(table, rows=flat_rows(table.rows, table.name))
        return without_patterns(without_empty_rows(table))


def open_files(name: str, options: ReadOptions, expect: Sequence[str]) -> Table:
    files = find_files(name)
    hold = sum(file.size * (8 if file.compression else 1) for file in files) < SMALL
    parts = [_open_file(file, options, expect, hold) for file in files]
    with reading(name):
        is_one = len(files) == 1 and (name == "-" or files[0].name == short_name(name))
        table = parts[0] if is_one else join_parts(short_name(name), parts)
    paths = tuple(file.content for file in files if isinstance(file.content, Path))
    return without_patterns(replace(table, paths=paths if is_one else (*paths, expanded(name))))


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
    """The file's reader, by content before name: a pipe has none, and many an '.xls' is text."""
    with file.binary() as stream:
        start = stream.read(4096)
    if not start:
        raise InputError(f"{file.name} is empty.")
    if file.ending == ".zip":
        raise InputError(f"{file.name} is a zip archive. Unpack it, and name the table in it.")
    if kind_of_file(start):
        raise InputError(f"{file.name} is a database. Export its table as CSV or Parquet.")
    if start.startswith(_NO_TABLES):
        raise InputError(f"{file.name} is a PDF or a picture. Export the table as CSV or xlsx.")
    if file.ending in (".docx", ".pptx", ".doc", ".odt"):
        raise InputError(f"{file.name} is a document. Save its table as CSV or xlsx.")
    if re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)", start):
        raise InputError(f"{file.name} holds HTML or XML. Save the table as CSV or xlsx.")
    by_content = (reader for reader, _, opening in FORMATS if opening and re.match(opening, start))
    by_name = (reader for reader, endings, _ in FORMATS if file.ending in endings)
    return next(by_content, None) or next(by_name, read_delimited)


def _check_options(name: str, reader: Reader | None, options: ReadOptions) -> None:
    if options.db_table is not None:
        raise InputError(f"--db-table is for databases, and {name} is not one.")
    if options.sheet is not None and reader is not read_workbook:
        raise InputError(f"--sheet is for workbooks, and {name} is not one.")
    if options.columns and reader not in (read_delimited, read_workbook):
        raise InputError(f"{name} names its own columns. --columns is for a file with no header.")


def _check_columns(table: Table) -> None:
    if not table.columns:
        raise InputError(f"{table.name} is empty.")
    check_width(table.name, len(table.columns))


def join_parts(name: str, parts: Sequence[Table]) -> Table:
    """Stack the parts in order. Columns are matched by name, whatever their order and case."""
    parts = [_with_partitions(part, name) for part in parts]
    first = parts[0]
    matches = [_match_columns(first, part) for part in parts]
    # Text holds any value, where the files disagree on more than the kind of number.
    mixed = set()
    for column in first.columns:
        dtypes = {part.schema[match[column]] for part, match in zip(parts, matches, strict=True)}
        kinds = dtypes - {pl.Null()}
        if len(kinds) > 1 and not all(kind.is_numeric() for kind in kinds):
            mixed.add(column)

    def cells(part: Table, called: str, column: str) -> pl.Expr:
        stored = column_named(called)
        return (as_text(stored, part.schema[called]) if column in mixed else stored).alias(column)

    aligned = [
        part.rows.select(cells(part, called, column) for column, called in match.items())
        for part, match in zip(parts, matches, strict=True)
    ]
    rows = pl.concat(aligned, how="vertical_relaxed", parallel=False)
    marks = {part.decimal for part in parts} - {None}
    if len(marks) > 1:
        raise InputError(
            f"Some files of {name} have decimal points and others decimal commas. Save them alike."
        )
    return replace(
        first,
        name=name,
        rows=rows,
        decimal=marks.pop() if marks else None,
        notes=_notes(name, parts),
        ambiguous={was: now for part in parts for was, now in part.ambiguous.items()},
    )


def _with_partitions(part: Table, root: str) -> Table:
    """A folder such as year=2020 stands for a column that is left out of its files."""
    known = set(map(label_key, part.columns))
    columns = []
    for folder in Path(part.name).parent.parts:
        key, equals, value = map(unquote, folder.partition("="))
        is_below_root = folder not in Path(root).absolute().parts
        if key and equals and is_below_root and label_key(key) not in known:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            columns.append(pl.lit(cell, pl.String).alias(key))
    return replace(part, rows=part.rows.with_columns(columns)) if columns else part


def _match_columns(first: Table, part: Table) -> dict[str, str]:
    """Each column of `first`, with its name in `part`."""
    by_key = {label_key(name): name for name in part.columns}
    match = {
        name: name if name in part.schema else by_key.get(label_key(name), name)
        for name in first.columns
    }
    if odd := set(match.values()) ^ set(part.columns):
        raise InputError(
            f"{first.name} and {part.name} have different columns: only one of them has "
            f"{preview(sorted(odd), 4)}. Name files of one layout, with a pattern such as "
            "'part*.csv'."
        )
    return match


def _notes(name: str, parts: Sequence[Table]) -> tuple[Finding, ...]:
    files = f"{count(len(parts), 'file')}: {preview((part.name for part in parts), 3)}"
    notes = [finding for part in parts for finding in part.notes]
    if len(notes) > _MOST_NOTES:
        more = len(notes) - _MOST_NOTES + 1
        text = f"There are {more:,} more such notes on the files of {name}."
        notes[_MOST_NOTES - 1 :] = [note("more_notes", text, notes=more)]
    return (note("files_joined", f"{name} was read from {files}.", files=len(parts)), *notes)
