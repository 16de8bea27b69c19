"""Text as numbers: with decimal marks and units, or as ordered bands such as '25-34'."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, note
from fairgap.core.units import CURRENCIES
from fairgap.core.words import split_camel_case

_SPACES = " \u00a0\u202f'’"
_ASCII = dict(zip("０１２３４５６７８９．，＋－−", "0123456789.,+--", strict=True))
_CODES = "USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|kr|zł"
UNIT = rf"%|(?:US|CA|AU|NZ|HK|[ACRS])?\$|[{CURRENCIES}]|{_CODES}"
# A unit stands before the digits or after them, inside any sign or brackets or outside.
_WITH_UNIT = rf"^[-+(\s]*(?:{UNIT})|[0-9.)\s-](?:{UNIT})[)\s-]*$"
# Accountants write a loss in brackets or with the sign last.
_NEGATIVE = r"^\(\s*[0-9.,][^()]*[0-9.]\s*\)$|^\(\s*[0-9]\s*\)$|^[0-9.,][^()-]*-$|^-\s+[0-9.,]"
# Two are already one too many, and are refused.
_MOST_UNITS = 3
_HOURS = r"^([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?$"
# Where these currencies are written, a comma marks thousands.
_POINT_CURRENCIES = ("$", "US$", "USD", "£", "GBP", "¥", "₹")
MOST_BANDS = 200
# What bands may be measured in, besides money. A column that mixes two of these has no order.
_MEASURES = r"(?i)[0-9+ ](min|hour|hr|day|week|month|year|yr|mile|km|kg|lb)(?:ute)?s?\b"
_END = r"-?[0-9]+(?:\.[0-9]+)?(?:e3)?"
# In this order, these bring every spelling to LOW-HIGH, where > and < mark an end as left out.
_RESPELLINGS = {
    r"\s+|years?(\s*old)?|yrs?|^aged?|\.$": "",
    rf"^\(({_END})[-–,]({_END})\]$": ">${1}-${2}",
    rf"^\[({_END})[-–,]({_END})\)$": "${1}-<${2}",
    rf"^\[({_END})[-–,]({_END})\]$": "${1}-${2}",
    r",([0-9]{3})": "${1}",
    r",": ".",
    r"([0-9])k": "${1}e3",
    r"^(?:<=|≤|upto|atmost)(.+)|^(.+)(?:and|or)(?:less|fewer|under|below|younger)$": "~-${1}${2}",
    r"^(?:>=|≥|atleast)(.+)|^(.+)(?:\+|plus|(?:and|or)(?:more|over|above|older|up))$": "${1}${2}-~",
    r"lessthan|under|below": "<",
    r"morethan|greaterthan|over|above": ">",
    r"to|–|—": "-",
    rf"^(<{_END})$": "~-${1}",
    rf"^(>{_END})$": "${1}-~",
}
_BAND = rf"^(?P<above>>)?(?P<low>{_END}|~)-(?P<below><)?(?P<high>{_END}|~)$"


def _spelling(decimal: str, thousands: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+"
    if decimal == ".":
        # In India, the digits above the thousands go in pairs.
        whole += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    return rf"^[-+−]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def parse_amounts(text: pl.Series, decimal: str | None) -> tuple[pl.Series, pl.Series]:
    """Stripped text as floats, null for what is no number, and each cell's unit if it has one.

    >>> numbers, units = parse_amounts(pl.Series(["$1,200.50", "($3)", "2.5%", "37:30"]), None)
    >>> numbers.to_list(), units.to_list()
    ([1200.5, -3.0, 2.5, 37.5], ['$', '$', '%', 'hours'])
    """
    name, text = text.name, text.alias("text")
    plain = text.cast(pl.Float64, strict=False).fill_nan(None)
    if decimal != "," and plain.null_count() == text.null_count():
        return plain.alias(name), text.clear(len(text))
    digits, units = _without_unit(_in_ascii(text))
    if (is_negative := digits.str.contains(_NEGATIVE)).any():
        digits = ("-" + digits.str.strip_chars(f"()-{_SPACES}")).zip_with(is_negative, digits)
    if decimal is None and units.is_in(_POINT_CURRENCIES).any():
        decimal = "."
    numbers = parse_numbers(digits.alias(name), decimal).alias("")
    if numbers.null_count() > text.null_count() and text.str.contains(_HOURS).any():
        hours, minutes, seconds = text.str.extract_groups(_HOURS).struct.unnest().cast(pl.Float64)
        numbers = numbers.fill_null(hours + minutes / 60 + seconds.fill_null(0) / 3600)
        units = units.set(hours.is_not_null(), "hours")
    return numbers.alias(name), units.set(numbers.is_null(), None)


def _without_unit(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The text without its units, and the units. Each is removed as plain text, for speed."""
    units, waiting = text.clear(len(text)), text.str.contains(_WITH_UNIT).fill_null(False)
    for _ in range(_MOST_UNITS):
        if not waiting.any():
            break
        unit = text.filter(waiting).head(1).str.extract(UNIT, 0)[0]
        # '$' must not claim 'CA$'.
        has_unit = waiting & text.str.contains(rf"(?:^|[^A-Z]){pl.escape_regex(unit)}")
        bare = text.str.replace(unit, "", literal=True).str.strip_chars()
        # Spreadsheets show no money as a dash.
        text = bare.replace("-", "0").zip_with(has_unit, text)
        units, waiting = units.set(has_unit, unit), waiting & ~has_unit
    return text, units


def _in_ascii(text: pl.Series) -> pl.Series:
    return text.str.replace_many(_ASCII) if text.str.contains("[０-９．，＋－−]").any() else text


def parse_numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """Stripped text as floats, with null for what is no number.

    `decimal` is the file's decimal mark, where known. It settles a column such as 1,234 that
    reads both ways; any other column shows its own mark.
    """
    plain = text.cast(pl.Float64, strict=False).fill_nan(None)
    if decimal != "," and plain.null_count() == text.null_count():
        return plain
    text = _in_ascii(text)
    point = _read(text, ".").fill_null(plain)
    if decimal == "." and point.null_count() == text.null_count():
        return point
    comma = _read(text, ",")
    if point.null_count() != comma.null_count():
        return min(point, comma, key=pl.Series.null_count)
    differing = text.filter(point != comma)
    if decimal is None and len(differing) and point.null_count() == text.null_count():
        raise InputError(
            f"Column {text.name!r} holds {differing[0]!r}, whose comma may mark decimals or "
            "thousands. Name the decimal mark with --decimal , or --decimal ."
        )
    return comma if decimal == "," else point


def _read(text: pl.Series, decimal: str) -> pl.Series:
    thousands = "," if decimal == "." else "."
    digits = text.str.replace_many(dict.fromkeys(thousands + _SPACES, "") | {decimal: "."})
    numbers = digits.cast(pl.Float64, strict=False)
    return numbers.set(~text.str.contains(SPELLINGS[decimal]).fill_null(False), None)


def decimal_mark(
    rows: Iterable[Sequence[str]], separator: str, name: str
) -> tuple[str | None, tuple[Finding, ...]]:
    """The decimal mark that a file's first rows show, if just one, and a note if it matters."""
    cells = {cell.strip(f" %(){CURRENCIES}{_SPACES}") for row in rows for cell in row}
    cells = {cell for cell in cells if "." in cell or "," in cell}
    point, comma = (set(filter(re.compile(SPELLINGS[mark]).match, cells)) for mark in ".,")
    mark = None
    if bool(point - comma) != bool(comma - point):
        mark = "." if point - comma else ","
    doubtful = any("." in cell for cell in point & comma)
    if doubtful and mark == ",":
        read = "thousands, since other numbers have a decimal comma. If not, pass --decimal ."
    elif doubtful and mark is None and separator == ";":
        read = "decimals. If it marks thousands, pass --decimal ,"
    else:
        return mark, ()
    text = f"In {name}, the point in numbers such as 1.234 was taken to mark {read}"
    return mark, (note("decimal_mark", text, decimal=mark or "."),)


def band_ends(text: pl.Series, *, whole: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest number in each band, or NaN for what is no band.

    >>> low, high = band_ends(pl.Series(["25-34", ">74", "many"]), whole=True)
    >>> low.tolist(), high.tolist()
    ([25.0, 75.0, nan], [34.0, inf, nan])
    """
    spelled = pl.first().str.replace_all(UNIT, "").str.to_lowercase()
    measures = text.str.to_lowercase().str.extract(_MEASURES).drop_nulls().unique()
    if len(measures) == 1 and measures[0] not in ("year", "yr"):
        spelled = spelled.str.replace_all(rf"{measures[0]}(?:ute)?s?\b", "")
    for spelling, plain in _RESPELLINGS.items():
        spelled = spelled.str.replace_all(spelling, plain)
    parts = text.to_frame("text").select(spelled.str.extract_groups(_BAND).struct.unnest())
    ends = []
    for end, left_out, inwards in (("low", "above", 1), ("high", "below", -1)):
        numbers = parts[end].replace("~", str(-inwards * np.inf)).cast(pl.Float64).to_numpy()
        inner = numbers + inwards if whole else np.nextafter(numbers, inwards * np.inf)
        ends.append(np.where(parts[left_out].is_null().to_numpy(), numbers, inner))
    low, high = ends
    is_band = (low <= high) & (np.isfinite(low) | np.isfinite(high))
    return np.where(is_band, low, np.nan), np.where(is_band, high, np.nan)


def could_be_bands(text: pl.Series) -> bool:
    """Whether all text looks like bands: a quick test before the slow patterns."""
    words = "to|than|under|below|over|above|least|most|and|or|plus"
    return len(text) <= MOST_BANDS and text.str.contains(rf"(?i)[-–—<>≤≥+,]|{words}").all()


def counts_in_wholes(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether one band ends at 34 and the next begins at 35, so that '>74' begins at 75."""
    closed = np.isfinite(low) & np.isfinite(high)
    low, high = low[closed], high[closed]
    return not (low % 1).any() and not (high % 1).any() and bool(np.isin(high + 1, low).any())


def names_an_age(column: str) -> bool:
    """Whether a column is named for people's ages.

    >>> [names_an_age(name) for name in ("SubjectAgeGroup", "AGE_2020", "wage", "agency")]
    [True, True, False, False]
    """
    words = split_camel_case(column).casefold()
    return bool(re.search(r"(?<![a-z])(agep?|âge|alter|edad|idade|leeftijd)(?![a-z])", words))


def are_ordered(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether all are bands, and no two share more than an end, as '1-3' and '2-4' would."""
    ends = np.unique(np.column_stack([low, high]), axis=0)
    return not np.isnan(ends).any() and bool((ends[:-1, 1] <= ends[1:, 0]).all())


def band_middles(text: pl.Series) -> pl.Series:
    """A number for each band or plain number, in their order. An open band gives its one end."""
    distinct = text.alias("").drop_nulls().unique()
    low, high = band_ends(distinct)
    middles = np.where(np.isinf(low), high, low) / 2 + np.where(np.isinf(high), low, high) / 2
    plain = distinct.str.replace_all(f"{UNIT}|[, ]", "").cast(pl.Float64, strict=False)
    numbers = pl.Series(middles, nan_to_null=True).fill_null(plain)
    return text.replace_strict(distinct, numbers, default=None, return_dtype=pl.Float64)
