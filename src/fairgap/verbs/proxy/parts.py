"""Join an area's parts, such as state, county and tract, into its census code."""

import re
from collections.abc import Sequence

import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.table.table import Table

# Each level's usual names, its own digits, and the digits of its whole code.
_LEVELS = {
    "state": (r"state|^st$", 2, 2),
    "county": (r"county|cnty", 3, 5),
    "tract": (r"tract", 6, 11),
    "block group": (r"gr(ou)?p|^bg$", 1, 12),
    "block": (r"block", 4, 15),
}
# Postal abbreviations, at the place of their FIPS code.
_POSTAL = (
    "-- AL AK -- AZ AR CA -- CO CT DE DC FL GA -- HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT "
    "NE NV NH NJ NM NY NC ND OH OK OR PA -- RI SC SD TN TX UT VT VA -- WA WV WI WY"
)
_STATES = {state: str(code) for code, state in enumerate(_POSTAL.split()) if state != "--"}
_STATES |= {"AS": "60", "GU": "66", "MP": "69", "PR": "72", "VI": "78"}


def area_code(table: Table, columns: Sequence[str]) -> pl.Expr:
    """The code, or null if a part is blank. A part may hold the larger ones, as 06001 does."""
    levels = [_level(column, place) for place, column in enumerate(columns)]
    if None in levels or len(set(levels)) < len(levels):
        raise InputError(
            f"{preview(columns)} of {table.name} cannot be read as parts of an area. Give --area "
            "the state, county, tract and any block group or block, in that order."
        )
    code, parts = pl.lit(""), dict(zip(levels, columns, strict=True))
    for level, (_, digits, whole) in _LEVELS.items():
        if level in parts:
            part = _digits(table, parts[level], level)
            holds_larger = part.str.len_chars() > digits
            padded = code + part.str.zfill(digits)
            code = pl.when(holds_larger).then(part.str.zfill(whole)).otherwise(padded)
    return code


def _level(column: str, place: int) -> str | None:
    named = (level for level, (words, *_) in _LEVELS.items() if re.search(words, column, re.I))
    return next(named, list(_LEVELS)[place] if place < len(_LEVELS) else None)


def _digits(table: Table, column: str, level: str) -> pl.Expr:
    text = table.text(column)
    if level == "state":
        text = text.str.to_uppercase().replace(_STATES)
    if level == "tract":
        # Where any tract is written as 4001.02, the tract 4001 is 4001.00.
        labels = table.labels(table.distinct(column))
        if labels.str.contains(r"^[0-9]{1,4}\.([0-9]{2}|[1-9])$").any():
            parts = text.str.extract_groups(r"^([0-9]{1,4})(?:\.([0-9]{1,2}))?$").struct
            text = (parts[0] + parts[1].fill_null("").str.pad_end(2, "0")).fill_null(text)
    return text.str.replace(r"\.0+$", "")
