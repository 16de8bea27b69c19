"""Cells as labels: how they are spelled, and when two spellings mean the same."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal

import polars as pl

from fairgap.core.errors import InputError

MAX_LABEL = 1_000
# A leading zero marks a code, such as a postcode, and not a number.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]*)(\.[0-9]+|,0{1,2})?")
# East Asian keyboards type a wide twin of each ASCII character.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def label_key(value: object) -> str:
    """What is left of a label without case, spacing, a full stop and the spelling of a number."""
    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)
    text = "".join(text.split()).casefold()
    # Adult's test file has '>50K.' where its training file has '>50K'.
    if text.endswith(".") and text[-2:-1].isalpha():
        return text[:-1]
    if _NUMBER.fullmatch(text):
        digits = format(Decimal(text.replace(",", ".")), "f")
        digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    return text


def is_number(text: str) -> bool:
    """Whether the text is a number in the plainest spelling."""
    return re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", text) is not None


def check_lengths(column: str, labels: Iterable[str]) -> None:
    """The labels of groups, outcomes and strata are printed, many times over."""
    if (longest := max(map(len, labels), default=0)) > MAX_LABEL:
        raise InputError(
            f"Column {column!r} holds a label of {longest:,} characters, and the limit is "
            f"{MAX_LABEL:,}. Is a quotation mark left open?"
        )


def merge_spellings(counts: Mapping[str, float]) -> dict[str, str]:
    """Map each spelling to the most common one with the same `label_key`."""
    common: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda text: (-counts[text], text)):
        common.setdefault(label_key(spelling), spelling)
    return {spelling: common[label_key(spelling)] for spelling in counts}


def as_text(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Cells of any type as stripped text. Whole floats lose their '.0', which pandas adds."""
    if dtype.is_nested():
        return cells.map_batches(_as_json, pl.String, is_elementwise=True)
    if dtype == pl.Binary:
        return cells.map_batches(_decoded, pl.String, is_elementwise=True)
    if dtype == pl.Datetime:
        cells = cells.dt.replace_time_zone(None)
    text = cells.dt.to_string() if dtype == pl.Duration else cells.cast(pl.String)
    return text.str.strip_suffix(".0") if dtype.is_float() else text.str.strip_chars()


def _as_json(cells: pl.Series) -> pl.Series:
    texts = [
        None if cell is None else json.dumps(cell, default=str, ensure_ascii=False)
        for cell in cells.to_list()
    ]
    return pl.Series(texts, dtype=pl.String)


def _decoded(cells: pl.Series) -> pl.Series:
    """Older programs store text in Parquet as plain bytes."""
    texts = [
        None if cell is None else cell.decode(errors="backslashreplace").strip() for cell in cells
    ]
    return pl.Series(texts, dtype=pl.String)
