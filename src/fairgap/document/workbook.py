"""A result as an Excel workbook: the summary, then a sheet for each table, with real numbers."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from fairgap.core.numbers import UNDEFINED, Written, level
from fairgap.core.words import clipped
from fairgap.document import making
from fairgap.document.document import (
    DisplayTable,
    Document,
    Exhibit,
    Line,
    Section,
    remedy_of,
    text_of,
)

# Excel's limits on a sheet's name and on a cell.
_LONGEST_NAME, _LONGEST_TEXT = 31, 32_000
_HEADER_ROW, _WIDE = 3, 110
_OPTIONS = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
_LOOKS: dict[str, dict[str, object]] = {
    "plain": {},
    "title": {"bold": True, "font_size": 14},
    "heading": {"bold": True, "valign": "top", "text_wrap": True},
    "prose": {"text_wrap": True, "valign": "top"},
    "quiet": {"font_color": "#566070"},
    "header": {"bold": True, "text_wrap": True, "bottom": 1, "bg_color": "#eef1f5"},
}


def workbook(document: Document) -> bytes:
    content = io.BytesIO()
    parts = _parts(document)
    with Workbook(content, _OPTIONS) as book:
        sheets = _Sheets(book)
        contents = [(part.name, part.opening or part.title) for part in parts]
        sheets.add_text("Summary", document.title, [*_summary(document), ("Sheets", ""), *contents])
        for part in parts:
            sheets.add_tables(part, document)
        sheets.add_text("How it was made", "How it was made", list(_making(document)))
    return content.getvalue()


def _parts(document: Document) -> list[Section]:
    """What each sheet holds, under its name: one table, or a whole section if it has prose."""

    def alone(exhibit: Exhibit, number: str = "") -> Section:
        return Section(_sheet_name(f"{number} {exhibit.title}"), exhibit.title, [exhibit])

    parts = [alone(document.summary.table)] if document.summary.table else []
    for chapter, section in enumerate(document.sections, 1):
        if section.paragraphs:
            parts.append(replace(section, name=_sheet_name(section.title)))
        else:
            parts += [alone(each, f"{chapter}.{n}") for n, each in enumerate(section.exhibits, 1)]
    return parts + list(map(alone, making.accounts(document)))


def _sheet_name(title: str) -> str:
    """Its number keeps it distinct. Excel refuses some characters, and counts an emoji as two."""
    allowed = re.sub(r"[\[\]:*?/\\'\x00-\x1f\U00010000-\U0010ffff]", " ", title)
    return allowed.strip()[:_LONGEST_NAME].strip()


def _summary(document: Document) -> Iterator[tuple[str, str]]:
    summary = document.summary
    yield from _lines("Check first how the table was read", document.doubts)
    yield from _lines("Conclusion", [summary.conclusion, *summary.grounds])
    yield from _lines("How the table was read", document.settled)
    yield "What was examined?", summary.examined
    for title, lines in (summary.answers | document.further_findings).items():
        yield from _lines(title, lines)
    yield from document.signatures


def _making(document: Document) -> Iterator[tuple[str, str]]:
    yield from (making.inputs(document) | making.settings(document)).items()
    yield from _lines("Assumptions", document.making.assumptions)
    if document.result.provenance.has_command:
        yield "To repeat it", document.result.provenance.command


def _lines(title: str, lines: Sequence[Line]) -> Iterator[tuple[str, str]]:
    for at, line in enumerate(lines):
        yield "" if at else title, text_of(line)
        if remedy := remedy_of(line):
            yield "", ": ".join(remedy)


def _columns(table: DisplayTable, confidence: float) -> Iterator[list[str]]:
    """Each column under its heading. The ends of intervals, and details, get columns too."""
    for title, *cells in zip(table.header, *table.cells(), strict=True):
        yield [title, *(cell.text for cell in cells)]
        for side, end in enumerate(("from", "to")):
            limits = [cell.limits[side] if cell.limits else "" for cell in cells]
            if any(isinstance(limit, Written) for limit in limits):
                yield [f"{title}, {level(confidence)} range {end}", *limits]
        details = ["" if cell.limits else cell.detail for cell in cells]
        if any(details):
            is_count = any(isinstance(detail, Written) for detail in details)
            yield [f"{title}, {'of' if is_count else 'note'}", *details]


class _Sheets:
    def __init__(self, book: Workbook) -> None:
        self._book = book
        self._format = cache(self._new_format)

    def add_text(self, name: str, title: str, pairs: Sequence[tuple[str, str]]) -> None:
        sheet = self._start(name, title)
        sheet.set_column(0, 0, _LONGEST_NAME + 3)
        sheet.set_column(1, 1, _WIDE)
        for row, (heading, text) in enumerate(pairs, 2):
            self._write(sheet, row, 0, heading, "heading")
            self._write(sheet, row, 1, text, "prose")

    def add_tables(self, part: Section, document: Document) -> None:
        sheet, row = self._start(part.name, part.title), 0
        if part.paragraphs:
            for row, line in enumerate([part.opening, *part.paragraphs], 1):
                self._write(sheet, row, 0, text_of(line))
            row += 2
        else:
            sheet.freeze_panes(_HEADER_ROW + 1, 1)
            sheet.repeat_rows(_HEADER_ROW)
        widths: dict[int, int] = {}
        for exhibit in part.exhibits:
            row = self._add_table(sheet, row, exhibit, document, widths)
        for column, width in widths.items():
            sheet.set_column(column, column, min(50, width + 2))

    def _add_table(
        self,
        sheet: Worksheet,
        top: int,
        exhibit: Exhibit,
        document: Document,
        widths: dict[int, int],
    ) -> int:
        """Widen `widths` to fit it, and give the row at which another may start."""
        table, header = exhibit.table, top + _HEADER_ROW
        self._write(sheet, top, 0, exhibit.title, "title")
        self._write(sheet, top + 1, 0, exhibit.guide, "quiet")
        for at, (title, *texts) in enumerate(_columns(table, document.confidence)):
            widths[at] = max([widths.get(at, 14), *map(len, texts)])
            self._write(sheet, header, at, title, "header")
            for row, text in enumerate(texts, header + 1):
                self._write(sheet, row, at, "" if at and text == UNDEFINED else text)
        interval, under = document.interval_of(table), header + len(table.rows) + 2
        notes = [f"Ranges: the {interval}." if interval else "", table.caption, *exhibit.notes]
        for row, note in enumerate(filter(None, notes), under):
            self._write(sheet, row, 0, note, "quiet")
        return under + len(notes) + 1

    def _start(self, name: str, title: str) -> Worksheet:
        sheet = self._book.add_worksheet(name)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        self._write(sheet, 0, 0, title, "title")
        return sheet

    def _write(
        self, sheet: Worksheet, row: int, column: int, text: str, look: str = "plain"
    ) -> None:
        if isinstance(text, Written):
            sheet.write_number(row, column, text.number, self._format(look, text.pattern))
        elif text:
            sheet.write_string(row, column, clipped(text, _LONGEST_TEXT), self._format(look, "@"))

    def _new_format(self, look: str, pattern: str) -> Format:
        return self._book.add_format(_LOOKS[look] | {"num_format": pattern})
