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

from fairgap.table.formats.limits import MAX_CELL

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
        raise BadQuote(start, still_open="expected after" not in str(error)) from None


def count_regular(block: bytes, separator: str, width: int) -> tuple[int, int] | None:
    """The rows and lines of a block, if each row has `width` cells and none is empty."""
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == _LF)
    lines, marks = len(ends), _bits(data, ord(separator))
    if _CR in block and np.count_nonzero(data == _CR) != np.count_nonzero(data[ends - 1] == _CR):
        return None
    if _QUOTE in block:
        quotes = _bits(data, _QUOTE)
        inside = _running_parity(quotes)
        edges = marks | quotes | _bits(data, _LF) | _bits(data, _CR)
        if not _quotes_wrap_cells(quotes, inside, edges):
            return None
        marks, ends = marks & ~inside, ends[_from_top(inside, ends) >> 63 == 0]
    marks_above = np.cumsum(np.bitwise_count(marks)) - np.bitwise_count(marks)
    marks_so_far = marks_above[ends >> 6] + np.bitwise_count(_from_top(marks, ends))
    if (marks_so_far != np.arange(1, len(ends) + 1) * (width - 1)).any():
        return None
    starts = np.concatenate([[0], ends[:-1] + 1])
    probes = np.stack([starts, starts + 1, (starts + ends) // 2, ends - 3, ends - 2, ends - 1])
    if not _is_content(data[probes.clip(starts, ends)], separator).any(axis=0).all():
        filled = np.logical_or.reduceat(_is_content(data, separator), starts)
        if not filled.all():
            return None
    return len(ends), lines


def _is_content(data: np.ndarray, separator: str) -> np.ndarray:
    """Visible ASCII. A row with nothing else is left to the parser, which knows all spaces."""
    return (data > _SPACE) & (data < 128) & (data != _QUOTE) & (data != ord(separator))


def _bits(data: np.ndarray, byte: int) -> np.ndarray:
    """Where `byte` occurs, 64 places to a word, with the first in the lowest bit."""
    packed = np.packbits(data == byte, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")


def _from_top(words: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The word of each place, shifted so that the place is its top bit and later ones are gone."""
    return words[places >> 6] << (63 - (places & 63)).astype(np.uint64)


def _running_parity(words: np.ndarray) -> np.ndarray:
    """Set where the number of set bits so far is odd."""
    for shift in (1, 2, 4, 8, 16, 32):
        words = words ^ (words << shift)
    odd_so_far = np.bitwise_xor.accumulate(words >> 63)
    words[1:] ^= -odd_so_far[:-1]
    return words


def _quotes_wrap_cells(quotes: np.ndarray, inside: np.ndarray, edges: np.ndarray) -> bool:
    """Whether every quote closes, and each opens after an edge or closes before one."""
    after_edge = (edges << 1) | (np.roll(edges, 1) >> 63)
    after_edge[0] |= 1
    before_edge = (edges >> 1) | (np.roll(edges, -1) << 63)
    astray = quotes & ((inside & ~after_edge) | (~inside & ~before_edge))
    return not (inside[-1] >> 63 or astray.any())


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
