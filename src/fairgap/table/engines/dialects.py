"""Where engines disagree: their types, NaN, literals and samples."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any

import ibis

from fairgap.table.engines.connecting import Engine

_PRIME = 2**31 - 1


def plainly_typed(engine: Engine, names: Sequence[str]) -> Any:
    """These columns as numbers, text, booleans, dates or times of no zone. NaN is null."""
    table = engine.table
    if engine.dialect == "sqlite":
        return table.select(**_as_stored_in_sqlite(engine, names))
    return table.select(**{name: _plain(table[name], engine.dialect) for name in names})


def _plain(cells: Any, dialect: str) -> Any:
    kind = cells.type()
    if kind.is_floating() or kind.is_decimal():
        cells = cells.cast("float64") if kind.is_decimal() else cells
        is_nan = cells.isnan()
        if dialect == "duckdb":
            # It answers that test from a Parquet file's least and greatest values, which skip NaN.
            is_nan = _hash(cells.cast("float64")) == _hash(float("nan"))
        return is_nan.ifelse(ibis.null(cells.type()), cells)
    if kind.is_timestamp():
        return cells.cast("timestamp") if kind.timezone else cells
    if kind.is_integer() or kind.is_boolean() or kind.is_date():
        return cells
    # An enumeration passes for text, but takes none of its functions.
    return ibis.expr.operations.Cast(cells, to="string").to_expr()


@ibis.udf.scalar.builtin(name="hash", signature=(["float64"], "uint64"))
def _hash(number: Any) -> Any:
    """DuckDB's own function, which gives every NaN one value."""


def _as_stored_in_sqlite(engine: Engine, names: Sequence[str]) -> dict[str, Any]:
    """Any cell may hold any type, whatever its column declares. There is no NaN, and no date."""
    table = engine.table
    tests = {
        f"{name} {kind}": (table[name].typeof() == kind).any()
        for name in names
        for kind in ("integer", "real", "text")
    }
    holds = engine.fetch(table.aggregate(**tests)).row(0, named=True)
    columns = {}
    for name in names:
        is_text = holds[f"{name} text"] or not (holds[f"{name} real"] or holds[f"{name} integer"])
        kind = "string" if is_text else "float64" if holds[f"{name} real"] else "int64"
        columns[name] = ibis.expr.operations.Cast(table[name], to=kind).to_expr()
    return columns


def is_among(cells: Any, values: Iterable[Any]) -> Any:
    """None stands for null."""
    values = list(values)
    known = [_literal(value) for value in values if value is not None]
    among = cells.isin(known).fill_null(False) if known else ibis.literal(False)
    return among | cells.isnull() if None in values else among


def _literal(value: Any) -> Any:
    """Spark would replace ${name} within quotes by a setting."""
    if not (isinstance(value, str) and "${" in value):
        return value
    first, *others = value.split("${")
    return reduce(
        add, (part for other in others for part in ("$", "{" + other)), ibis.literal(first)
    )


@ibis.udf.scalar.builtin(name="rand", signature=(["int64"], "float64"))
def _rand(seed: Any) -> Any:
    """Spark's own function."""


def sampled(engine: Engine, table: Any, fraction: float, seed: int) -> Any:
    """Each row has that chance, by itself."""
    if engine.dialect == "duckdb":
        return table.sample(fraction, method="row", seed=seed % _PRIME)
    if engine.dialect == "pyspark":
        return table.filter(_rand(seed) < fraction)
    # Others seed no draw, or none from a view, so each row's number is scrambled instead.
    numbered = table.mutate(place=ibis.row_number())
    mixed = (numbered.place * 48_271 + seed * 69_621 % _PRIME) % _PRIME
    draw = (mixed * mixed % _PRIME * 16_807 + mixed) % _PRIME
    return numbered.filter(draw < round(fraction * _PRIME)).drop("place")
