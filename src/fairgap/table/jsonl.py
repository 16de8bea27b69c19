"""JSON Lines, and a JSON array of objects. Keys are columns, and an absent key is blank."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import polars as pl

from fairgap.errors import InputError, preview
from fairgap.findings import Finding
from fairgap.table.blanks import column_named
from fairgap.table.files import File, is_utf8, scratch_file
from fairgap.table.labels import label_key
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)


def read_json_lines(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    with file.text(options.encoding) as text:
        rows = _scan(file) if is_utf8(options.encoding) else None
        if rows is None:
            rows = _scan_flattened(text, file.name)
    return _merge_keys(Table(file.name, rows))


def _scan(file: File) -> pl.LazyFrame | None:
    """Polars' reader, for strict JSON with flat objects. Types come from every line."""
    try:
        with file.unpacked() as content:
            rows = pl.scan_ndjson(content, infer_schema_length=None)
            schema = rows.collect_schema()
            if not any(dtype.is_nested() for dtype in schema.dtypes()):
                return pl.scan_ndjson(content, schema=schema)
    except pl.exceptions.PolarsError:
        pass
    return None


def _scan_flattened(text: IO[str], name: str) -> pl.LazyFrame:
    """Python's reader takes NaN, and names a bad line. A list or object becomes its JSON text."""
    with scratch_file() as copy:
        for record in _records(text, name):
            flat = {
                key: json.dumps(value, ensure_ascii=False)
                if isinstance(value, list | dict)
                else value
                for key, value in record.items()
            }
            copy.write(json.dumps(flat).encode() + b"\n")
        if not copy.tell():
            raise InputError(f"{name} is empty.")
        copy.seek(0)
        schema = pl.scan_ndjson(copy, infer_schema_length=None).collect_schema()
        return pl.scan_ndjson(copy, schema=schema)


def _records(text: IO[str], name: str) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(text, 1):
        if not line.strip():
            continue
        is_array = line.lstrip().startswith("[") and number == 1
        try:
            value = _DECODER.decode(line + text.read() if is_array else line.strip())
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {number + error.lineno - 1:,} of {name} is not valid JSON ({error.msg}, "
                f"at character {error.colno}). JSON Lines holds one whole object on each line."
            ) from None
        for record in value if is_array else [value]:
            if not isinstance(record, dict):
                raise InputError(
                    f"Line {number:,} of {name} holds {preview([json.dumps(record)])}, where an "
                    'object such as {"sex": "F"} is needed.'
                )
            yield record


def _merge_keys(table: Table) -> Table:
    """Join keys such as 'sex' and 'Sex' if no line has both: each would be blank for the other."""
    spellings = defaultdict(list)
    for name in table.columns:
        spellings[label_key(name)].append(name)
    for names in (names for names in spellings.values() if len(names) > 1):
        cells = [column_named(name) for name in names]
        given = pl.sum_horizontal(own.is_not_null() for own in cells)
        if table.rows.select(given.max()).collect().item() <= 1:
            rows = table.rows.with_columns(pl.coalesce(cells).alias(names[0])).drop(cells[1:])
            text = f"In {table.name}, the keys {preview(names)} were read as one column."
            table = replace(table, rows=rows, notes=(*table.notes, Finding("keys_merged", text)))
    return table
