"""Delimited text a block at a time: prove a block regular cheaply, or parse it with care.

Polars pads short rows, and overlooks long ones unless every column is read. So it is only
given text that has been proved regular here, or written again from parsed rows.
"""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

MAX_CELL = 1 << 24
_QUOTE, _CR, _LF, _SPACE = b'"\r\n '


class Row(NamedTuple):
    """The cells of one record, and how many lines of its block precede and include it."""

    cells: list[str]
    start: int
    end: int


class BadQuote(Exception):
    """The record that follows `line` lines has a quote out of place, or one still open."""

    def __init__(self, line: int, still_open: bool) -> None:
        self.line, self.still_open = line, still_open


def parse_rows(text: str, separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    lines = io.StringIO(_mend_quotes(text, separator), newline="")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    start = 0
    try:
        for cells in reader:
            yield Row(cells, start, reader.line_num)
            start = reader.line_num
    except csv.Error as error:
        raise BadQuote(start, still_open="end of data" in str(error)) from None


def count_regular(block: bytes, separator: str, width: int) -> tuple[int, int] | None:
    """The rows and lines of a block, if each row has `width` cells and none is empty."""
    data = np.frombuffer(block, np.uint8)
    marks, ends = data == ord(separator), np.flatnonzero(data == _LF)
    lines = len(ends)
    if _CR in block and np.count_nonzero(data == _CR) != np.count_nonzero(data[ends - 1] == _CR):
        return None
    if _QUOTE in block:
        quotes = data == _QUOTE
        if not _quotes_wrap_cells(data, np.flatnonzero(quotes), separator):
            return None
        outside = ~np.logical_xor.accumulate(quotes)
        marks, ends = marks & outside, ends[outside[ends]]
    starts = np.concatenate([[0], ends[:-1] + 1])
    # Summing in single bytes is several times faster; the total catches what wraps around.
    counts = np.add.reduceat(marks.view(np.uint8), starts, dtype=np.uint8 if width < 256 else int)
    if (counts != width - 1).any() or np.count_nonzero(marks) != len(ends) * (width - 1):
        return None
    if not _is_content(data[starts], separator).all():
        filled = np.logical_or.reduceat(_is_content(data, separator), starts)
        if not filled.all():
            return None
    return len(ends), lines


def _is_content(data: np.ndarray, separator: str) -> np.ndarray:
    """Visible ASCII. A row with nothing else is left to the parser, which knows all spaces."""
    return (data > _SPACE) & (data < 128) & (data != _QUOTE) & (data != ord(separator))


def _quotes_wrap_cells(data: np.ndarray, quotes: np.ndarray, separator: str) -> bool:
    if len(quotes) % 2:
        return False
    is_edge = np.zeros(256, dtype=bool)
    is_edge[[ord(separator), _QUOTE, _CR, _LF]] = True
    # A block ends with a line feed, so position -1 is an edge too.
    return bool(is_edge[data[quotes[::2] - 1]].all() and is_edge[data[quotes[1::2] + 1]].all())


def _mend_quotes(text: str, separator: str) -> str:
    """Drop the spaces around a quoted cell, and quote a bare one such as: "Big" Joe."""
    if '"' not in text:
        return text
    edge = re.escape(separator) + r"\r\n"
    pad = "" if separator == " " else " *+"
    quoted = rf'{pad}("(?:[^"]++|"")*+"){pad}(?![^{edge}])'
    bare = rf'"[^"{edge}]++"[^"{edge}]++(?:"[^"{edge}]*+"[^"{edge}]*+)*+(?![^{edge}])'
    return re.sub(
        rf"(?<![^{edge}])(?:{quoted}|{bare})",
        lambda cell: cell[1] or '"' + cell[0].replace('"', '""') + '"',
        text,
    )
