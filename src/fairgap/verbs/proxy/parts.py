"""Join an area's parts, such as state, county and tract, into its census code."""

import re
from collections.abc import Container, Sequence

import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, count, note
from fairgap.membership.bisg import area_keys
from fairgap.table.formats.files import reading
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
# In the order of those codes.
_NAMES = (
    "Alabama,Alaska,Arizona,Arkansas,California,Colorado,Connecticut,Delaware,District of Columbia,"
    "Florida,Georgia,Hawaii,Idaho,Illinois,Indiana,Iowa,Kansas,Kentucky,Louisiana,Maine,Maryland,"
    "Massachusetts,Michigan,Minnesota,Mississippi,Missouri,Montana,Nebraska,Nevada,New Hampshire,"
    "New Jersey,New Mexico,New York,North Carolina,North Dakota,Ohio,Oklahoma,Oregon,Pennsylvania,"
    "Rhode Island,South Carolina,South Dakota,Tennessee,Texas,Utah,Vermont,Virginia,Washington,"
    "West Virginia,Wisconsin,Wyoming,American Samoa,Guam,Northern Mariana Islands,Puerto Rico,"
    "Virgin Islands"
)
_STATES |= dict(zip(_NAMES.upper().split(","), _STATES.values(), strict=True))


def area_code(
    table: Table, columns: Sequence[str], areas: Container[str]
) -> tuple[pl.Expr, list[Finding]]:
    """The code, or null if a part is blank. The keys of `areas` tell how tracts are written."""
    levels = [_level(column, place) for place, column in enumerate(columns)]
    if None in levels or len(set(levels)) < len(levels):
        raise InputError(
            f"{preview(columns)} of {table.name} cannot be read as parts of an area. Give --area "
            "the state, county, tract and any block group or block, in that order."
        )
    parts = dict(zip(map(str, levels), columns, strict=True))
    for level, column in parts.items():
        labels = table.labels(table.distinct(column)).drop_nulls().sort()
        is_read = labels.str.contains("^[0-9]") | labels.str.to_uppercase().is_in(list(_STATES))
        if len(labels) and not is_read.any():
            raise InputError(
                f"Column {column!r} of {table.name} holds {labels[0]!r}, which is no census code "
                f"of a {level}. Give the codes, in the file or with --recode."
            )
    tract = parts.get("tract")
    tracts = table.labels(table.distinct(tract)) if tract else pl.Series(dtype=pl.String)
    # Where any tract is written as 4001.02, the tract 4001 is 4001.00.
    has_points = tracts.str.contains(r"^[0-9]{1,4}\.([0-9]{2}|[1-9])$").any()
    short = tracts.str.extract(r"^([0-9]{1,4})(\.0)?$").drop_nulls().sort()
    has_codes = tracts.str.contains(r"^[0-9]{5,6}(\.0+)?$").any()
    if has_points or has_codes or short.is_empty() or tract in table.as_is:
        return _joined(table, parts, has_points), []
    readings = [_joined(table, parts, as_numbers) for as_numbers in (False, True)]
    matched = [_rows_listed(table, code, areas) for code in readings]
    example = short[-1]
    spelled = example.zfill(6), f"{example}00".zfill(6)
    if matched[0] == matched[1] > 0:
        raise InputError(
            f"Is the tract {example} in {tract!r} of {table.name} {spelled[0]} or {spelled[1]}? "
            f"The areas match both readings alike. For the first add --as-is {tract}; for the "
            f"second, write the tracts in six digits or as {example}.00."
        )
    best = int(matched[1] > matched[0])
    text = (
        f"In {tract!r}, a tract such as {example} is read as {spelled[best]}. The areas then match "
        f"{count(matched[best], 'row')}, against {matched[1 - best]:,} if it is "
        f"{spelled[1 - best]}."
    )
    return readings[best], [
        note("areas_read", text, column=tract, matched=matched[best]).at("reading")
    ]


def _rows_listed(table: Table, code: pl.Expr, areas: Container[str]) -> int:
    with reading(table.name):
        sizes = table.rows.group_by(code.alias("code")).len().drop_nulls().collect()
    return sum(rows for area, rows in sizes.rows() if any(key in areas for key in area_keys(area)))


def _joined(table: Table, parts: dict[str, str], as_numbers: bool) -> pl.Expr:
    """A part may hold the larger ones, as 06001 does. `as_numbers` reads tract 4001 as 4001.00."""
    code = pl.lit("")
    for level, (_, digits, whole) in _LEVELS.items():
        if level in parts:
            part = _digits(table, parts[level], level, as_numbers)
            holds_larger = part.str.len_chars() > digits
            padded = code + part.str.zfill(digits)
            code = pl.when(holds_larger).then(part.str.zfill(whole)).otherwise(padded)
    return code


def _level(column: str, place: int) -> str | None:
    named = (level for level, (words, *_) in _LEVELS.items() if re.search(words, column, re.I))
    return next(named, list(_LEVELS)[place] if place < len(_LEVELS) else None)


def _digits(table: Table, column: str, level: str, as_numbers: bool) -> pl.Expr:
    text = table.text(column)
    if level == "state":
        text = text.str.to_uppercase().replace(_STATES)
    if level == "tract" and as_numbers:
        parts = text.str.extract_groups(r"^([0-9]{1,4})(?:\.([0-9]{1,2}))?$").struct
        text = (parts[0] + parts[1].fill_null("").str.pad_end(2, "0")).fill_null(text)
    return text.str.replace(r"\.0+$", "")
