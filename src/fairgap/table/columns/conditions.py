"""Conditions on cells, as `--where` and `--recode` write them, and their ranges LOW..HIGH."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.arguments import as_texts
from fairgap.core.errors import InputError, closest, preview
from fairgap.core.findings import Finding, note
from fairgap.table.columns.ages import counts_completed_years, is_age
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.dates import parse_dates
from fairgap.table.columns.labels import as_text, label_key
from fairgap.table.columns.numbers import band_ends, counts_in_wholes, names_an_age, parse_amounts
from fairgap.table.table import Table

# A bare < or > is tried last: it is common in names and in labels.
_OPERATORS = (re.compile(r"(?=(!=|>=|<=|=))"), re.compile(r"(?=([<>]))"))
_MOST_REMEMBERED = 1_000


@dataclass(frozen=True)
class Range:
    """A closed range of numbers, or of dates as days since 1970."""

    text: str
    low: float
    high: float
    is_date: bool = False
    unit: str | None = None

    def overlaps(self, other: "Range") -> bool:
        """Ranges that only touch, as 1..2 and 2..3 do, are neighbours. 2.. and ..2 do overlap."""
        shared = min(self.high, other.high) - max(self.low, other.low)
        is_open = math.inf in (self.high, other.high)
        return shared > (1 if self.is_date else 0) or (shared >= 0 and is_open)

    def for_column(self, table: Table, column: str) -> "Range":
        """On an age, a whole number is completed years: ..39 and >39 part at the 40th birthday."""
        is_above = self.text.startswith(">") and not self.text.startswith(">=")
        limit = math.nextafter(self.low, -math.inf) if is_above else self.high
        is_whole = limit.is_integer() and not re.search(r"\d[.,]\d", self.text.split("..")[-1])
        if not (is_whole and counts_completed_years(table, column, limit)):
            return self
        if is_above:
            return replace(self, low=limit + 1)
        return replace(self, high=math.nextafter(limit + 1, -math.inf))

    def holds(self, numbers: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """Whether numbers lie in the range. For four-byte floats, the ends are rounded too."""
        if dtype != pl.Float32:
            return numbers.is_between(self.low, self.high)
        return numbers.cast(dtype).is_between(_as_float32(self.low, 1), _as_float32(self.high, -1))


def parse_range(text: str, decimal: str | None = None) -> Range | None:
    """'25..60', '$50,000..' or '..2020-12-31'. Other text gives None."""
    low, dots, high = (part.strip() for part in text.partition(".."))
    ends = [_limit(end, decimal) for end in (low, high) if end] if dots else []
    limits = [end for end in ends if end]
    if not limits or len(limits) < len(ends) or limits[0].is_date != limits[-1].is_date:
        return None
    first, last = limits[0], limits[-1]
    if first.low > last.high:
        raise InputError(f"The range {text!r} is empty: put the lower end first.")
    bounds = (first.low if low else -math.inf, last.high if high else math.inf)
    return Range(text, *bounds, is_date=first.is_date, unit=first.unit or last.unit)


def parse_comparison(operator: str, value: str, decimal: str | None = None) -> Range | None:
    """The range for which `operator value` holds. A date with no time stands for its whole day."""
    limit = _limit(value, decimal)
    if limit is None:
        return None
    low, high = {
        ">=": (limit.low, math.inf),
        "<=": (-math.inf, limit.high),
        ">": (math.nextafter(limit.high, math.inf), math.inf),
        "<": (-math.inf, math.nextafter(limit.low, -math.inf)),
    }.get(operator, (limit.low, limit.high))
    return Range(operator + value, low, high, limit.is_date, limit.unit)


def within(table: Table, cells: pl.Series, limits: Range) -> pl.Series:
    """Whether each stored cell lies in the range, or null for a blank."""
    name = cells.name
    if limits.is_date:
        return table.dates(cells).alias("").is_between(limits.low, limits.high)
    numbers = table.numbers(cells, bands_blank=True).alias("")
    holds = limits.for_column(table, name).holds(pl.first(), cells.dtype)
    inside = numbers.to_frame().select(holds).to_series()
    if numbers.has_nulls() and not cells.dtype.is_numeric():
        text = table.labels(cells).alias("")
        if len(bands := text.filter(numbers.is_null()).drop_nulls().unique().sort()):
            is_inside = pl.Series(_bands_within(name, bands, limits))
            return inside.fill_null(text.replace_strict(bands, is_inside, default=None))
    unit = table.units.get(name)
    if limits.unit and unit != limits.unit and (unit or limits.unit == "%"):
        raise InputError(
            f"The limit {limits.text!r} is in {limits.unit}, but column {name!r} holds "
            f"{unit or 'plain numbers'}. Write the limit as a plain number, on the column's scale."
        )
    return inside


def _bands_within(column: str, bands: pl.Series, limits: Range) -> np.ndarray:
    whole = counts_in_wholes(*band_ends(bands)) and not bands.str.contains("%").any()
    # Ages are told in whole years, so '[50-60)' ends at 59.
    whole |= names_an_age(column) and not bands.str.contains(r"\.[0-9]").any()
    low, high = band_ends(bands, whole=whole)
    inside = (limits.low <= low) & (high <= limits.high)
    if (cut := ~inside & (limits.low <= high) & (low <= limits.high)).any():
        raise InputError(
            f"The limit {limits.text!r} cuts through the band {bands.filter(cut)[0]!r} of column "
            f"{column!r}, whose rows could lie on either side. Move it to the edge of a band."
        )
    return inside


@lru_cache(maxsize=256)
def _limit(value: str, decimal: str | None) -> Range | None:
    """One number or date, as the range that holds just it."""
    if not any(character.isdigit() for character in value):
        return None
    text = pl.Series("limit", [value])
    # A point on the command line marks decimals, whatever the file does.
    mark = "." if "." in value else decimal or "."
    number, unit = (part[0] for part in parse_amounts(text, mark))
    if number is not None and math.isinf(number):
        raise InputError(f"The limit {value[:40]!r} is too large. Leave that end out instead.")
    if number is not None:
        return Range(value, number, number, unit=unit)
    # A month alone could mean its first day or its last.
    day = parse_dates(text)[0] if text.str.count_matches(r"[0-9]+|[A-Za-z]{3,}")[0] > 2 else None
    if day is None:
        return None
    end = day if ":" in value else math.nextafter(day + 1, -math.inf)
    return Range(value, day, end, is_date=True)


def _as_float32(end: float, inwards: int) -> float:
    """An end in four bytes. One that was just short of a number stays short of it."""
    with np.errstate(over="ignore"):
        single = np.float32(end)
        is_left_out = math.nextafter(end, -inwards * math.inf) == float(str(single)) != end
        return float(np.nextafter(single, np.float32(inwards * np.inf)) if is_left_out else single)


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
    flag: str = "--where"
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
                if column in self.table.filtered_columns:
                    continue
                seen = sorted(self._seen[column])
                named = {label_key(other.value) for other in clause}
                text = f"Column {column!r} has no value {value!r}"
                is_real = label_key(value) in self.table.keys_in_twin(column)
                others = [] if is_real else [x for x in seen if label_key(x) not in named]
                if near := closest(value, others):
                    raise InputError(f"{text} for {self.flag}. Did you mean {near!r}?")
                if condition.operator == "=" and self._met.isdisjoint(clause) and not is_real:
                    holds = preview(seen) or "only blanks"
                    holds += f". Repeat {self.flag} for each value" if "," in value else ""
                    raise InputError(f"{text} for {self.flag}; it holds {holds}.")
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
    """Whether a column holds dates, money or computed ages, which are not matched by label."""
    if column in table.computed and is_age(table.computed[column]):
        return True
    if table.schema[column].is_numeric():
        return False
    if value.is_date:
        return table.is_dated(column)
    column_type = table.type_of(table.peek(column), decimal=".")
    return column_type.kind == "number" and bool(column_type.unit or column_type.decimal)
