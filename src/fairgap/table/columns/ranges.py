"""LOW..HIGH: a range of numbers or dates, and the cells that lie in it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.table.columns.bands import band_ends, counts_in_wholes
from fairgap.table.columns.dates import parse_dates
from fairgap.table.columns.numbers import parse_amounts
from fairgap.table.table import Table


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
    inside = numbers.to_frame().select(limits.holds(pl.first(), cells.dtype)).to_series()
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
