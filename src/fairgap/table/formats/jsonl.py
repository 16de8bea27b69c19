"""JSON Lines, and a JSON array of objects. Keys are columns, and nested ones have dotted names."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from types import NoneType
from typing import IO, Any

import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.core.findings import note
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.labels import label_key
from fairgap.table.formats.files import File, is_utf8, scannable, scratch_file
from fairgap.table.formats.limits import MAX_JSON_LINE, MAX_NESTING, check_width
from fairgap.table.formats.nested import flat_record
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)


def read_json_lines(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    with file.text(options.encoding, MAX_JSON_LINE) as text:
        lists = _wrapped_lists(text, file.name)
    if lists:
        return _unwrapped(lists, file.name)
    with file.text(options.encoding, MAX_JSON_LINE) as text:
        first = next(_records(text, file.name), {})
    is_plain = is_utf8(options.encoding) and not _may_nest_deeply(file)
    rows = _scan_strict(file, list(first)) if is_plain else None
    if rows is None:
        with file.text(options.encoding, MAX_JSON_LINE) as text:
            rows = _scan_rewritten(_records(text, file.name), file.name)
    return _merge_keys(Table(file.name, rows))


def _wrapped_lists(text: IO[str], name: str) -> dict[str, list[Any]]:
    """The lists of records in a file that is one object, such as {"meta": ..., "data": [...]}."""
    lines = (line for line in text if not line.isspace())
    if not (first := next(lines, "")).lstrip().startswith("{"):
        return {}
    # What cannot be decoded is refused later, with its line.
    with suppress(ValueError, RecursionError):
        try:
            whole = _DECODER.decode(first)
            is_row = re.search(r"(?i)\.(jsonl|ndjson)", name) and not _holds_columns(whole, False)
            if is_row or next(lines, None):
                return {}
        except json.JSONDecodeError:
            whole = _DECODER.decode(first + text.read())
        return {
            key: value
            for key, value in flat_record(whole, name).items()
            if isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
        }
    return {}


def _unwrapped(lists: dict[str, list[Any]], name: str) -> Table:
    if len(lists) > 1:
        raise InputError(
            f"{name} holds several lists of records: {preview(lists)}. Save the one with the "
            "rows as a file of its own."
        )
    [(key, records)] = lists.items()
    text = f"In {name}, the rows are the records under {key!r}. The rest was not read."
    chosen = note("list_chosen", text, file=name, key=key).at("reading")
    return _merge_keys(Table(name, _scan_rewritten(records, name), notes=(chosen,)))


def _may_nest_deeply(file: File) -> bool:
    """Whether some line opens so many lists or objects that Polars could overflow its stack."""
    with file.limited(MAX_JSON_LINE) as stream:
        while lines := stream.read(1 << 20) + stream.readline():
            if _openings(lines) - lines.count(b"}\n") > MAX_NESTING and any(
                _openings(line) > MAX_NESTING for line in lines.split(b"\n")
            ):
                return True
    return False


def _openings(text: bytes) -> int:
    return text.count(b"[") + text.count(b"{")


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        depth += 1
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    return depth


def _scan_strict(file: File, first_keys: list[str]) -> pl.LazyFrame | None:
    """Scan with Polars, which is quick, or give None: it refuses NaN and mixed types."""
    with file.unpacked() as content, suppress(pl.exceptions.PolarsError):
        schema = pl.scan_ndjson(content, infer_schema_length=None).collect_schema()
        check_width(file.name, len(schema))
        if schema and not any(dtype.is_nested() for dtype in schema.dtypes()):
            # Polars gives the keys in no set order where lines differ.
            keys = [key for key in first_keys if key in schema] + sorted(schema)
            rows = pl.scan_ndjson(content, schema={key: schema[key] for key in keys})
            # Some values fail only when they are read.
            rows.null_count().collect(engine="streaming")
            return rows
    return None


def _scan_rewritten(records: Iterable[dict[str, Any]], name: str) -> pl.LazyFrame:
    """Scan a copy with flat objects, and lists and numbers too large for Polars as text."""
    kinds: defaultdict[str, set[type]] = defaultdict(set)
    with scratch_file() as copy:
        for nested in records:
            if _depth(nested) > MAX_NESTING + 1:
                raise _too_deep(name)
            record = flat_record(nested, name)
            for key, value in record.items():
                kind = type(value)
                if kind is list or (kind in (int, float) and abs(value) >= 2**63):
                    kind, record[key] = str, json.dumps(value, ensure_ascii=False)
                kinds[key].add(kind)
            check_width(name, len(kinds))
            copy.write(json.dumps(record).encode() + b"\n")
        if not kinds:
            raise InputError(f"{name} is empty.")
        # A null in place of an object is a blank in each of its keys, and no column of its own.
        parents = {key[: dot.start()] for key in kinds for dot in re.finditer(r"\.", key)}
        kept = [key for key in kinds if key not in parents or kinds[key] != {NoneType}]
        return pl.scan_ndjson(scannable(copy), schema={key: _dtype(kinds[key]) for key in kept})


def _dtype(kinds: set[type]) -> type[pl.DataType]:
    """The type that holds every value of a key."""
    kinds = kinds - {NoneType}
    if kinds == {bool}:
        return pl.Boolean
    if kinds and kinds <= {int, float}:
        return pl.Float64 if float in kinds else pl.Int64
    return pl.String


def _records(text: IO[str], name: str) -> Iterator[dict[str, Any]]:
    is_first = True
    for number, line in enumerate(text, 1):
        if line.isspace():
            continue
        is_array = is_first and line.lstrip().startswith("[")
        try:
            value = _DECODER.decode(line + text.read() if is_array else line.rstrip())
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {number + error.lineno - 1:,} of {name} is not valid JSON ({error.msg}, "
                f"at character {error.colno}). JSON Lines holds one whole object on each line."
            ) from None
        except RecursionError:
            raise _too_deep(name) from None
        except ValueError as error:
            if isinstance(error, UnicodeError):
                raise
            raise InputError(f"Line {number:,} of {name} holds too long a value.") from None
        for record in value if is_array else [value]:
            if not isinstance(record, dict) or (is_first and _holds_columns(record, is_array)):
                raise InputError(
                    f"Line {number:,} of {name} holds {preview([json.dumps(record)])}, where one "
                    'row, such as {"sex": "F", "age": 30}, is needed.'
                )
            is_first = False
            yield record


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} nests a value over {MAX_NESTING} levels deep, which is the limit.")


def _holds_columns(record: dict[str, Any], is_array: bool) -> bool:
    """Whether an object holds whole columns, as pandas writes unless asked for records."""
    values = list(record.values())
    if values and all(isinstance(value, dict) for value in values):
        return not is_array and len({tuple(value) for value in values}) == 1
    return bool(values) and not is_array and all(isinstance(v, list | dict) for v in values)


def _merge_keys(table: Table) -> Table:
    """Join keys such as 'sex' and 'Sex' if no line has both: each would be blank for the other."""
    spellings = defaultdict(list)
    for name in table.columns:
        spellings[label_key(name)].append(name)
    for names in (names for names in spellings.values() if len(names) > 1):
        cells = [column_named(name) for name in names]
        given = pl.sum_horizontal(column.is_not_null() for column in cells)
        if table.rows.select(given.max()).collect().item() <= 1:
            rows = table.rows.with_columns(pl.coalesce(cells).alias(names[0]))
            rows = rows.drop(pl.selectors.by_name(names[1:]))
            text = f"In {table.name}, the keys {preview(names)} were read as one column."
            merged = note("keys_merged", text, file=table.name, keys=names)
            table = replace(table, rows=rows, notes=(*table.notes, merged))
    return table
