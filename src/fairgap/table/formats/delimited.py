"""Delimited text as a table of text, checked from end to end before any of it is used."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import polars as pl

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, count, note
from fairgap.core.questions import LayoutInDoubt, OpenQuestions
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.numbers import decimal_mark
from fairgap.table.doubts.doubt import Doubt
from fairgap.table.formats.blocks import BadQuote, Row, count_regular, parse_rows
from fairgap.table.formats.files import File, is_utf8, scannable, scratch_file, undecodable
from fairgap.table.formats.layout import (
    HEAD_ROWS,
    Layout,
    filled,
    find_layout,
    footer_start,
    quote_error,
    quoted_row,
    skipped_note,
)
from fairgap.table.formats.limits import MAX_CELL
from fairgap.table.formats.names import empty_rows_note, with_header
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

JOINED_LINES = Doubt(
    "joined_lines",
    "In {file}, quotes make one row of lines {first:,} to {last:,}, though each looks like a row. "
    "If each is, remove those quotes from the file. Or are they one row?",
    {"one": "They are one row, with line breaks in a cell"},
)

BLOCK = 1 << 19
# Polars tries to unpack any text that starts like this, as a header 'x^2' does.
_ZLIB = (b"x\x01", b"x^", b"x\xda")


def read_delimited(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    with file.text(options.encoding) as text:
        head = list(_head(text, HEAD_ROWS + (options.header_row or 0)))
        if head and head[0].count("\0") * 4 > len(head[0]):
            raise undecodable(file.name, options.encoding)
        layout = find_layout("".join(head) + "\n", file.name, options, expect)
        body = _Body(file, layout, head, options)
        blocks = _blocks("".join(head[layout.lines_above :]), text)
        for block, is_last in blocks:
            body.add(block, is_last, blocks)
    decimal, doubts = decimal_mark(layout.sample, layout.separator, file.name)
    notes = (*layout.notes, *body.notes(), *(() if options.decimal else doubts))
    table = Table(file.name, body.scan(), decimal=decimal, notes=notes)
    table = with_header(table, [name.strip() for name in layout.names])
    if body.joined:
        _ask_about_joined(table, layout, options, *body.joined)
    return table


def _ask_about_joined(
    table: Table, layout: Layout, options: ReadOptions, first: int, last: int, place: int
) -> None:
    named = [name.strip() for name in layout.names[place : place + 1]]
    column = next((name for name in named if name in table.columns), table.columns[-1])
    if label_key(column) not in map(label_key, as_list(options.as_is)):
        facts = {"file": table.name, "first": first, "last": last}
        raise OpenQuestions([JOINED_LINES.ask(column, {"one": ["--as-is", column]}, **facts)])


def _head(text: IO[str], lines: int) -> Iterator[str]:
    """The first lines, or fewer if they are very long."""
    size = 0
    while lines and size < MAX_CELL and (line := text.readline()):
        yield line
        lines, size = lines - 1, size + len(line)


def _blocks(start: str, text: IO[str]) -> Iterator[tuple[str, bool]]:
    """Runs of whole lines, each with whether it is the last. The last holds any footer whole."""
    block = start
    while more := text.read(BLOCK):
        whole = len(more) == BLOCK
        more += text.readline()
        if whole and block:
            yield block, False
            block = ""
        block += more
    if block:
        yield block if block.endswith("\n") else block + "\n", True


def _new_copy() -> IO[bytes]:
    """A scratch file with a first line to skip, so that it never starts like `_ZLIB`."""
    copy = scratch_file()
    copy.write(b"-\n")
    return copy


class _Body:
    """The rows under the header: in the file itself while it is regular, else in a clean copy."""

    def __init__(self, file: File, layout: Layout, head: list[str], options: ReadOptions) -> None:
        self.file, self.layout, self.ragged = file, layout, options.ragged
        self.line = layout.lines_above
        self.rows = self.size = self.empty = self.headers = self.padded = 0
        self.footer: Finding | None = None
        # The first and last line of a row that may be several, and the cell that joins them.
        self.joined: tuple[int, int, int] | None = None
        header = layout.header
        self.header_line = head[header.start].rstrip("\r\n") if header else None
        above = head[: layout.lines_above]
        self.offset = len("".join(above).encode())
        plain = (
            is_utf8(options.encoding) and not file.compression and isinstance(file.content, Path)
        )
        in_place = plain and all(line.endswith("\n") for line in above)
        self.copy = None if in_place and not head[0].encode().startswith(_ZLIB) else _new_copy()

    def add(self, block: str, is_last: bool, later: Iterator[tuple[str, bool]]) -> None:
        while True:
            try:
                return self._add(block, is_last)
            except BadQuote as error:
                if len(block) > MAX_CELL and error.still_open:
                    raise InputError(
                        f"Line {self.line + error.line + 1:,} of {self.file.name} opens a quote "
                        f"that is not closed within {MAX_CELL >> 20} MB, the limit for a cell."
                    ) from None
                if is_last or not error.still_open:
                    raise quote_error(self.file.name, self.line + error.line + 1) from None
            # Doubling keeps the work of parsing it again in proportion to the cell.
            wanted = min(2 * len(block), MAX_CELL + 1)
            while not is_last and len(block) <= wanted:
                more, is_last = next(later)
                block += more

    def notes(self) -> Iterator[Finding]:
        name = self.file.name
        if self.empty:
            yield empty_rows_note(name, self.empty)
        if self.headers:
            text = f"In {name}, skipped {count(self.headers, 'repeat')} of the header."
            yield note("header_repeated", text, file=name, rows=self.headers)
        if self.padded:
            text = f"In {name}, filled {count(self.padded, 'short row')} with blanks at the end."
            yield note("rows_padded", text, file=name, rows=self.padded)
        if self.footer:
            yield self.footer

    def scan(self) -> pl.LazyFrame:
        schema = {str(column): pl.String for column in range(self.layout.width)}
        with self.copy or self.file.unpacked() as content:
            if not self.rows:
                return pl.LazyFrame(schema=schema)
            return pl.scan_csv(
                scannable(self.copy) if self.copy else content,
                has_header=False,
                separator=self.layout.separator,
                skip_lines=1 if self.copy else self.layout.lines_above,
                schema=schema,
                null_values="",
                glob=False,
            )

    def _add(self, block: str, is_last: bool) -> None:
        data = block.encode()
        counted = self._count(block, data, is_last)
        if counted is None:
            parsed = list(parse_rows(block, self.layout.separator))
            kept = list(self._data_rows(parsed, is_last))
            clean = io.StringIO()
            csv.writer(clean, delimiter=self.layout.separator).writerows(kept)
            data, counted = clean.getvalue().encode(), (len(kept), parsed[-1].end)
            self.copy = self.copy or self._copy_so_far()
        if self.copy:
            self.copy.write(data)
        self.size += len(data)
        self.rows += counted[0]
        self.line += counted[1]

    def _count(self, block: str, data: bytes, is_last: bool) -> tuple[int, int] | None:
        """The rows and lines of a block that Polars can take as it is."""
        layout = self.layout
        if not block.endswith("\n") or (self.header_line and self.header_line in block):
            return None
        if is_last:
            line = block[block.rfind("\n", 0, -1) + 1 :].rstrip("\r\n")
            cells = line.replace('"', "").split(layout.separator)
            if footer_start([cells], layout.width, layout.sample) == 0:
                return None
        counted = count_regular(data, layout.separator, layout.width)
        if counted and counted[0] < counted[1] and self._could_be_rows(block, counted[1]):
            return None
        return counted

    def _could_be_rows(self, text: str, lines: int) -> bool:
        """Whether each line would be a whole row if the quotes that join them meant nothing."""
        return 0 < text.count(self.layout.separator) == lines * (self.layout.width - 1)

    def _data_rows(self, rows: list[Row], is_last: bool) -> Iterator[list[str]]:
        layout, width = self.layout, self.layout.width
        end = len(rows)
        if is_last:
            end = footer_start([row.cells for row in rows], width, layout.sample)
            if footer := [row for row in rows[end:] if filled(row.cells)]:
                name, what = self.file.name, "of notes or totals at the end"
                self.footer = skipped_note("footer_skipped", name, what, footer, self.line)
            # Line ends after the last row are not rows.
            while end and not rows[end - 1].cells:
                end -= 1
        for cells, start, stop in rows[:end]:
            if stop > start + 1 and self._could_be_rows(layout.separator.join(cells), stop - start):
                place = next(n for n, cell in enumerate(cells) if "\n" in cell or "\r" in cell)
                self.joined = self.joined or (self.line + start + 1, self.line + stop, place)
            if not "".join(cells).strip():
                self.empty += 1
            elif self._repeats_header(cells):
                self.headers += 1
            elif len(cells) == width:
                yield cells
            else:
                yield self._fitted(cells, self.line + start + 1)

    def _repeats_header(self, cells: list[str]) -> bool:
        # Files that were joined end to end bring their byte-order marks along.
        header = self.layout.header
        return header is not None and [cells[0].strip('\ufeff"'), *cells[1:]] == header.cells

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        width, names = self.layout.width, self.layout.names
        named = max(
            (column + 1 for column, name in enumerate(names) if name.strip()), default=width
        )
        surplus = filled(cells[width:])
        if surplus or not (self.ragged or named <= len(cells) < width):
            cause = (
                f"Line {line:,} of {self.file.name} has {count(len(cells), 'cell')}, but the "
                f"table has {count(width, 'column')}: {quoted_row(cells)}."
            )
            if len(cells) < width:
                raise LayoutInDoubt.of(
                    cause,
                    "Mend the line, or pass --ragged if its last cells are just blank.",
                    "Are its last cells just blank? If not, mend the line in the file.",
                    {"Yes, read short lines with blanks at the end": ["--ragged"]},
                )
            remedy = f"Put quotes around a cell that holds {self.layout.separator!r}"
            if not surplus:
                remedy += ", or pass --ragged if the line just ends with a separator"
            raise InputError(f"{cause} {remedy}.")
        self.padded += len(cells) < named
        return [*cells, *[""] * width][:width]

    def _copy_so_far(self) -> IO[bytes]:
        copy = _new_copy()
        with self.file.binary() as stream:
            mark = len(codecs.BOM_UTF8) * (stream.read(3) == codecs.BOM_UTF8)
            stream.seek(mark + self.offset)
            for done in range(0, self.size, BLOCK):
                copy.write(stream.read(min(BLOCK, self.size - done)))
        return copy
