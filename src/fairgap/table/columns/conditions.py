"""Conditions on a row's cells, as `--where` and `--recode` write them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.arguments import as_texts
from fairgap.core.errors import InputError, closest, preview
from fairgap.core.findings import Finding, note
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.labels import as_text, label_key
from fairgap.table.columns.ranges import Range, parse_comparison, parse_range, within
from fairgap.table.table import Table

# A bare < or > is tried last: it is common in names and in labels.
_OPERATORS = (re.compile(r"(?=(!=|>=|<=|=))"), re.compile(r"(?=([<>]))"))
_MOST_REMEMBERED = 1_000


@dataclass(frozen=True)
class Condition:
    """A test of one column's cells. An empty `value` stands for a blank cell."""

    column: str
    operator: str
    value: str
    limits: Range | None = None

    def __str__(self) -> str:
        return f"{self.column}{self.operator}{self.value}"

    def matches(self, table: Table, cells: pl.Series) -> pl.Series:
        """The stored cells that have the value or lie in the range, even if the operator is !=."""
        if self.limits:
            return within(table, cells, self.limits).fill_null(False)
        if not self.value:
            return table.blanks.blank_cells(cells)
        distinct = cells.alias("").drop_nulls().unique()
        keys = table.keys_of(self.column, self.value)
        is_meant = [label_key(text) in keys for text in spelled(distinct)]
        chosen = pl.Series(is_meant, dtype=pl.Boolean)
        return cells.alias("").is_in(distinct.filter(chosen).implode()).fill_null(False)


def spelled(cells: pl.Series) -> pl.Series:
    """Stored cells as text, with their markers for blanks."""
    return cells.to_frame("cells").select(as_text(column_named("cells"), cells.dtype)).to_series()


def split_condition(text: str, table: Table) -> tuple[str, str, str] | None:
    """The name, the operator and the value. A split that names a column is preferred."""
    splits = [
        (text[: sign.start()].strip(), sign[1], text[sign.start() + len(sign[1]) :].strip())
        for pattern in _OPERATORS
        for sign in pattern.finditer(text, 1)
    ]
    return next((split for split in splits if table.has(split[0])), splits[0] if splits else None)


def parse_condition(text: str, table: Table, flag: str) -> Condition:
    split = split_condition(text, table)
    if split is None:
        raise InputError(
            f"{flag} takes COL=VALUE, COL!=VALUE, COL>=LIMIT or COL=LOW..HIGH, not {text!r}."
        )
    column, operator, value = table.find(split[0]), *split[1:]
    limits = parse_comparison(operator, value, table.decimal)
    if operator not in ("=", "!="):
        if limits is None:
            raise InputError(
                f"In {flag} {text!r}, the limit must be a number, or a date such as 2010-12-31."
            )
    elif not (limits and _is_spelled_variously(table, column, limits)):
        limits = parse_range(value, table.decimal)
    return Condition(column, operator, value, limits)


def parse_where(where: Any, table: Table) -> tuple[Condition, ...]:
    """Read texts such as COL=VALUE, or a mapping of column to one or more values."""
    return tuple(parse_condition(text, table, "--where") for text in as_texts(where))


@dataclass
class Filter:
    """Applies conditions batch by batch, and remembers which of their values it has met."""

    table: Table
    conditions: Sequence[Condition]
    _met: set[Condition] = field(default_factory=set)
    _seen: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def __str__(self) -> str:
        texts = [" or ".join(map(str, clause)) for clause in self._clauses()]
        return " and ".join(f"({t})" if " or " in t and len(texts) > 1 else t for t in texts)

    def apply(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch.filter(pl.Series(self.passes(batch))) if self.conditions else batch

    def passes(self, batch: pl.DataFrame) -> np.ndarray:
        passing = np.ones(batch.height, bool)
        for clause in self._clauses():
            passing &= np.logical_or.reduce([self._holds(batch, condition) for condition in clause])
        return passing

    def unmet_values(self) -> Iterator[Finding]:
        """Refuse a value that looks mistyped, since it would select the wrong rows."""
        for clause in self._clauses():
            for condition in clause:
                if condition in self._met or condition.limits or not condition.value:
                    continue
                column, value = condition.column, condition.value
                seen = sorted(self._seen[column])
                named = {label_key(other.value) for other in clause}
                text = f"Column {column!r} has no value {value!r}"
                if near := closest(value, [x for x in seen if label_key(x) not in named]):
                    raise InputError(f"{text} for --where. Did you mean {near!r}?")
                if condition.operator == "=" and self._met.isdisjoint(clause):
                    holds = preview(seen) or "only blanks"
                    raise InputError(f"{text} for --where; it holds {holds}.")
                text += f", so the condition {str(condition)!r} changes nothing."
                yield note("where_unmatched", text, column=column, value=value)

    def _clauses(self) -> list[list[Condition]]:
        """Sets of alternatives: conditions on one column that cannot hold together."""
        wanted = defaultdict(list)
        for condition in self.conditions:
            wanted[condition if condition.operator == "!=" else condition.column].append(condition)
        clauses: list[list[Condition]] = []
        for same in wanted.values():
            pairs = combinations((condition.limits for condition in same), 2)
            overlap = all(first and second and first.overlaps(second) for first, second in pairs)
            clauses += [[condition] for condition in same] if overlap else [same]
        return clauses

    def _holds(self, batch: pl.DataFrame, condition: Condition) -> np.ndarray:
        cells = batch.get_column(condition.column)
        matches = condition.matches(self.table, cells)
        if matches.any():
            self._met.add(condition)
        elif not condition.limits and len(seen := self._seen[cells.name]) < _MOST_REMEMBERED:
            seen.update(spelled(cells.drop_nulls().unique().head(_MOST_REMEMBERED)))
        return matches.to_numpy() != (condition.operator == "!=")


def _is_spelled_variously(table: Table, column: str, value: Range) -> bool:
    """Whether a column holds dates or money, which equal a value by amount, not by label."""
    if table.schema[column].is_numeric():
        return False
    if value.is_date:
        return table.is_dated(column)
    column_type = table.type_of(table.peek(column), decimal=".")
    return column_type.kind == "number" and bool(column_type.unit or column_type.decimal)
