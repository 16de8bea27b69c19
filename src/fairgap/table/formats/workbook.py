"""A sheet of an Excel or OpenDocument workbook, read as the CSV that it would be saved as."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

import polars as pl

from fairgap.core.errors import InputError, preview, suggest
from fairgap.core.findings import Finding, note
from fairgap.core.questions import LayoutInDoubt
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.numbers import decimal_mark
from fairgap.table.formats.delimited import read_delimited
from fairgap.table.formats.files import File, reading
from fairgap.table.formats.layout import HEAD_ROWS, names_found
from fairgap.table.formats.limits import FREE_EXTENT, MAX_SPARSENESS, check_unpacked
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

# A cell with a tag inside it. One that is only formatted is <c/> or <c></c>.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>\s*<[^/]')
_CHUNK = 1 << 22
DAMAGE = (zipfile.BadZipFile, ElementTree.ParseError, KeyError)


def read_workbook(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    import fastexcel

    with reading(file.name, fastexcel.FastExcelError, *DAMAGE), file.limited() as stream:
        content = stream.read()
        check_archive(content, file.name)
        book = fastexcel.read_excel(content)
        sheet = None
        if options.sheet is not None:
            sheet = _named_sheet(book.sheet_names, options.sheet, file.name)
        check_extents(content, file.name, sheet)
        notes: tuple[Finding, ...] = ()
        if sheet is None and len(book.sheet_names) > 1:
            sheet = _likely_sheet(book, expect, file.name)
            text = f"In {file.name}, read the sheet {sheet!r}. Name another with --sheet."
            notes = (note("sheet_chosen", text, file=file.name, sheet=sheet),)
        shown, is_number = _cells(book, sheet or book.sheet_names[0])
    # Only numbers that are stored as text can show, or need, a decimal mark.
    texts = [
        column.head(HEAD_ROWS).filter(~flags.head(HEAD_ROWS))
        for column, flags in zip(shown, is_number, strict=True)
    ]
    samples = (column.drop_nulls().to_list() for column in texts)
    decimal, doubts = decimal_mark(samples, ",", file.name)
    if (options.decimal or decimal) == ",":
        shown = list(map(_unlike_thousands, shown, is_number))
    saved = pl.DataFrame(shown).write_csv(include_header=False) if shown else ""
    as_csv = File.copied(io.BytesIO(saved.encode()), file.name)
    as_saved = replace(options, separator=",", encoding=None, decimal=".")
    table = read_delimited(as_csv, as_saved, expect)
    notes += table.notes + (() if options.decimal else doubts)
    return replace(table, decimal=decimal, notes=notes, sheets=tuple(book.sheet_names))


def _named_sheet(names: list[str], sheet: str, file: str) -> str:
    if sheet in names:
        return str(sheet)
    alike = [name for name in names if label_key(name) == label_key(sheet)]
    if alike:
        return alike[0]
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"{file} has no sheet {sheet!r} for --sheet. {suggest(str(sheet), names)}")


def _likely_sheet(book: Any, expect: Sequence[str], file: str) -> str:
    """The only visible sheet with a row of the user's names, or else the only one with a table."""
    scores = {}
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, n_rows=100, dtypes="string")
        rows = sheet.to_polars().fill_null("").rows()
        named = max((names_found(row, expect) for row in rows), default=0)
        is_table = len(rows) > 1 and sheet.width > 1
        scores[name] = (sheet.visible == "visible" and bool(rows), named, is_table)
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and any(scores[best[0]]):
        raise LayoutInDoubt.of(
            f"{file} has tables on sheets {preview(best)}.",
            "Name one with --sheet.",
            "Which is to be reviewed?",
            {name: ["--sheet", name] for name in best},
        )
    return best[0]


def _cells(book: Any, sheet: str) -> tuple[list[pl.Series], list[pl.Series]]:
    """Every cell as text, in the row that the spreadsheet shows, and whether it is a number."""
    texts, numbers, truths = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float", "boolean")
    )
    # fastexcel turns text into floats where it can, but only true numbers into booleans.
    return list(map(_as_shown, texts, numbers)), [column.is_not_null() for column in truths]


def _unlike_thousands(text: pl.Series, is_number: pl.Series) -> pl.Series:
    """The number 1.234 as 1.2340, which no decimal mark can turn into 1234."""
    return text.str.replace(r"^(-?[0-9]{1,3}\.[0-9]{3})$", "${1}0").zip_with(is_number, text)


def _as_shown(text: pl.Series, number: pl.Series) -> pl.Series:
    # fastexcel's text rounds to nine decimals, and gives each date a time and each time a date.
    rounded = (text.cast(pl.Float64, strict=False) != number) & number.is_finite()
    text = number.cast(pl.String).zip_with(rounded.fill_null(False), text).alias(text.name)
    text = _with_durations(text).str.replace(r"^1899-12-31 (\d\d:)", "$1")
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")


def _with_durations(text: pl.Series) -> pl.Series:
    """Restore durations: 37:30 arrives as 13:30 on the first day of 1900, Excel's first day."""
    stamps = text.filter(text.str.contains(r"^\d{4}-\d\d-\d\d \d\d:"))
    if stamps.is_empty() or str(stamps.max()) >= "1902" or stamps.str.ends_with("00:00:00").all():
        return text
    moment = pl.first().str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    # Excel counts a 29 February 1900 that never was.
    leap_hours = pl.when(moment >= datetime(1900, 3, 1)).then(24).otherwise(0)
    hours = (moment - datetime(1899, 12, 31)).dt.total_hours() + leap_hours
    duration = pl.format("{}:{}", hours.cast(pl.String).str.zfill(2), moment.dt.to_string("%M:%S"))
    return text.to_frame().select(pl.coalesce(duration, pl.first()).alias(text.name)).to_series()


def check_archive(content: bytes, name: str) -> None:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked(name, sum(part.file_size for part in archive.infolist()), len(content))


def check_extents(content: bytes, name: str, only: str | None) -> None:
    """Refuse a sheet that spans far more than it holds: the `only` one, or else any.

    The XML is scanned, since loading a sheet would hold every cell of its extent.
    """
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for sheet, part in _sheets(archive):
            if only not in (None, sheet):
                continue
            letters, rows, filled = _extent(archive, part)
            columns = sum(
                26**power * (letter - 64) for power, letter in enumerate(reversed(letters))
            )
            if rows * columns > max(FREE_EXTENT, MAX_SPARSENESS * filled):
                raise InputError(
                    f"The sheet {sheet!r} of {name} reaches {letters.decode()}{rows}, though only "
                    f"{filled:,} of its cells are filled. The limit is {FREE_EXTENT:,} cells, or "
                    f"{MAX_SPARSENESS} times the filled ones. Delete the cells outside the table."
                )


def _sheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    if "xl/workbook.xml" not in archive.namelist():
        return
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for key, link in sheet.attrib.items():
            if key.endswith("}id") and link in targets:
                yield sheet.attrib["name"], "xl/" + targets[link].removeprefix("/xl/")


def _extent(archive: zipfile.ZipFile, part: str) -> tuple[bytes, int, int]:
    """The last column's letters, the last row, and the number of filled cells."""
    columns, last_row, filled, unfinished = {b"A"}, 1, 0, b""
    with archive.open(part) as stream:
        while chunk := stream.read(_CHUNK):
            tags = unfinished + chunk
            # The last two tags may be a cell and the start of its value.
            unfinished = b"<".join([b"", *tags.rsplit(b"<", 2)[1:]])
            if places := _FILLED_CELL.findall(tags):
                letters, rows = zip(*places, strict=True)
                columns.update(letters)
                last_row, filled = max(last_row, *map(int, set(rows))), filled + len(places)
    return max(columns, key=lambda letters: (len(letters), letters)), last_row, filled
