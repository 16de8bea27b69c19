"""Weka's ARFF files, as text. SciPy's reader refuses string attributes and accented labels."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import caution, count
from fairgap.table.columns.blanks import Blanks
from fairgap.table.formats.files import File
from fairgap.table.formats.limits import check_width
from fairgap.table.formats.names import with_header
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

WEIGHT = "instance_weight"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}})?", re.IGNORECASE)
_CELL = re.compile(rf"[,\t] *({_QUOTED}|[^,\t]*)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_WEIGHT = re.compile(r"[,\s]\{\s*([0-9.eE+-]+)\s*\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    names: list[str] = []
    levels: dict[str, tuple[str, ...]] = {}
    rows: list[list[str | None]] | None = None
    with file.text(options.encoding) as text:
        for number, line in enumerate(map(_without_comment, text), 1):
            if line and rows is not None:
                rows.append(_row(line, len(names), f"Line {number:,} of {file.name}"))
            elif attribute := _ATTRIBUTE.match(line):
                names.append(_unquoted(attribute[1]))
                check_width(file.name, len(names))
                if attribute[2] is not None:
                    levels[names[-1]] = tuple(filter(None, _cells(attribute[2])))
            elif line.lower().startswith("@data"):
                rows = []
    if rows is None or not names:
        raise InputError(f"{file.name} is not ARFF: it needs @attribute lines and a @data line.")
    cells = pl.DataFrame(rows, {str(at): pl.String for at in range(len(names) + 1)}, orient="row")
    weights = cells.drop_in_place(str(len(names)))
    table = with_header(Table(file.name, cells.lazy(), decimal="."), names)
    # A declared level is a value, even if it is spelled as a number or as NA.
    table = replace(table, blanks=Blanks(kept=levels), categorical=frozenset(levels))
    return _weighted(table, weights) if weights.count() else table


def _weighted(table: Table, weights: pl.Series) -> Table:
    name = WEIGHT
    while name in table.schema:
        name += "_"
    text = (
        f"{table.name} gives {count(weights.count(), 'row')} a weight. They are in the column "
        f"{name!r}, with 1 for the others, and are used wherever rows can be weighted."
    )
    return replace(
        table,
        rows=table.collect().with_columns(weights.fill_null("1").alias(name)).lazy(),
        notes=(*table.notes, caution("weights_read", text, column=name).at("reading")),
        row_names=(name,),
        weight=name,
    )


def _without_comment(line: str) -> str:
    before = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (before[0] if before else line).strip()


def _row(line: str, width: int, place: str) -> list[str | None]:
    """The values, and last the row's weight if it has one."""
    if line.startswith("{"):
        raise InputError(f"{place} is sparse ARFF. Save it dense, with Weka's SparseToNonSparse.")
    weight = _WEIGHT.search(line) if line.endswith("}") else None
    cells = _cells(line[: weight.start() + 1].rstrip().removesuffix(",") if weight else line)
    if len(cells) != width:
        raise InputError(
            f"{place} has {count(len(cells), 'value')} for {count(width, 'attribute')}."
        )
    return [*cells, weight[1] if weight else None]


def _cells(line: str) -> list[str | None]:
    """Only a bare question mark is a missing value."""
    cells = map(str.strip, _CELL.findall("," + line))
    return [None if cell == "?" else _unquoted(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    if "\\" not in cell:
        return cell[1:-1]
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
