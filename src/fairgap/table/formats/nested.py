"""Objects within a row become columns with dotted names, such as gender.description."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from fairgap.core.errors import InputError


def flat_record(record: Mapping[str, Any], file: str) -> dict[str, Any]:
    """One row with no object in it.

    >>> flat_record({"id": 1, "gender": {"code": 2}}, "t.json")
    {'id': 1, 'gender.code': 2}
    """
    return _named_once(_leaves(record, ""), file)


def flat_rows(rows: pl.LazyFrame, file: str) -> pl.LazyFrame:
    """The same for the structs of a table."""
    schema = rows.collect_schema()
    if pl.Struct not in schema.dtypes():
        return rows
    columns = enumerate(schema.items())
    fields = (leaf for place, column in columns for leaf in _fields(pl.nth(place), *column))
    return rows.select(cells.alias(name) for name, cells in _named_once(fields, file).items())


def _leaves(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", None if isinstance(value, dict) else value


def _fields(cells: pl.Expr, name: str, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct) and dtype.fields:
        for place, field in enumerate(dtype.fields):
            yield from _fields(cells.struct[place], f"{name}.{field.name}", field.dtype)
    else:
        yield name, cells


def _named_once(pairs: Iterable[tuple[str, Any]], file: str) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, value in pairs:
        if name in named:
            raise InputError(f"{file} has {name!r} both as a name and nested. Rename one of them.")
        named[name] = value
    return named
