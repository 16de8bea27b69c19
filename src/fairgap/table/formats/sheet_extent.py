"""Measure an xlsx sheet without loading it: the reader would hold every cell of its extent."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from xml.etree import ElementTree

from fairgap.core.errors import InputError
from fairgap.table.formats.limits import FREE_EXTENT, MAX_SPARSENESS, check_unpacked

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')
_CHUNK = 1 << 22
DAMAGE = (zipfile.BadZipFile, ElementTree.ParseError, KeyError)


def check_archive(content: bytes, name: str) -> None:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(BytesIO(content)) as archive:
            check_unpacked(name, sum(part.file_size for part in archive.infolist()), len(content))


def check_extents(content: bytes, name: str, only: str | None) -> None:
    """Refuse a sheet that spans far more than it holds: the `only` one, or else any."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(BytesIO(content)) as archive:
        for sheet, part in _sheets(archive):
            if only not in (None, sheet):
                continue
            letters, rows, filled = _extent(archive, part)
            columns = sum(26**at * (letter - 64) for at, letter in enumerate(reversed(letters)))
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
            tags, end, unfinished = (unfinished + chunk).rpartition(b">")
            if places := _FILLED_CELL.findall(tags + end):
                letters, rows = zip(*places, strict=True)
                columns.update(letters)
                last_row, filled = max(last_row, *map(int, set(rows))), filled + len(places)
    return max(columns, key=lambda letters: (len(letters), letters)), last_row, filled
