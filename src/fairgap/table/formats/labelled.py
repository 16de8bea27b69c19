"""Stata, SPSS, SAS and Weka files, which declare labels, levels and missing values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import caution, count, note
from fairgap.table.columns.blanks import Blanks, column_named
from fairgap.table.columns.labels import as_text, label_key
from fairgap.table.formats.files import File, reading
from fairgap.table.formats.limits import check_width
from fairgap.table.formats.names import unused_name, with_header
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
WEIGHT = "instance_weight"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}})?", re.IGNORECASE)
_CELL = re.compile(rf"[,\t] *({_QUOTED}|[^,\t]*)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_WEIGHT = re.compile(r"[,\s]\{\s*([0-9.eE+-]+)\s*\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_labelled(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    import pyreadstat

    keywords: dict[str, Any] = {"output_format": "polars"}
    if options.encoding and file.ending != ".por":
        keywords["encoding"] = options.encoding
    notes = []
    if catalogue := _catalogue(file):
        text = f"Read the value labels in {catalogue.name}."
        notes.append(note("labels_read", text, file=catalogue.name))
    errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError)
    with reading(file.name, *errors), file.binary() as stream:
        # Values that the file declares missing arrive as nulls.
        cells, about = getattr(pyreadstat, READERS[file.ending])(stream, **keywords)
        labels = about.variable_value_labels
        if catalogue:
            formats = pyreadstat.read_sas7bcat(catalogue, output_format="dict")[1].value_labels
            labels = {name: formats.get(key, {}) for name, key in about.variable_to_label.items()}
    # The reader widens four-byte floats, which would turn 3.3 into 3.2999999523.
    single = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    cells = cells.cast({name: pl.Float32 for name in single if cells.schema[name].is_float()})
    codes = {}
    for name, by_code in labels.items():
        if name not in cells.columns:
            continue
        spelled = as_text(column_named(name), cells.schema[name])
        present = set(cells.select(spelled.drop_nulls().unique()).to_series())
        named = _labels_for(present, by_code)
        codes[name] = {label: code for code, label in named.items()}
        # A quantity may label a few of its values, such as '90+' or the ends of a scale.
        unlabelled = len(present - set(named))
        most = 0 if about.variable_measure.get(name) == "scale" else len(present) / 2
        if unlabelled <= most or not cells.schema[name].is_numeric():
            cells = cells.with_columns(spelled.replace(named).alias(name))
    return Table(file.name, cells.lazy(), codes=codes, notes=tuple(notes))


def _catalogue(file: File) -> Path | None:
    """The second file in which SAS keeps value labels, if there is one."""
    if file.ending != ".sas7bdat" or not isinstance(file.content, Path):
        return None
    places = (file.content.with_suffix(".sas7bcat"), file.content.with_name("formats.sas7bcat"))
    return next((path for path in places if path.is_file()), None)


def _labels_for(present: set[str], labels: Mapping[Any, str]) -> dict[str, str]:
    """Each code's label."""
    named = {
        (code.strip() if isinstance(code, str) else label_key(code)): label.strip()
        for code, label in labels.items()
    }
    named = {code: label for code, label in named.items() if label}
    # Two codes stay two values, even where they share a label or one is labelled as the other.
    keys = [label_key(named.get(code, code)) for code in {*present, *named}]
    return {
        code: label if keys.count(label_key(label)) == 1 else f"{label} ({code})"
        for code, label in named.items()
    }


def read_arff(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    """Weka's ARFF, as text. SciPy's reader refuses string attributes and accented labels."""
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
    cells = pl.DataFrame(
        rows, {str(place): pl.String for place in range(len(names) + 1)}, orient="row"
    )
    weights = cells.drop_in_place(str(len(names)))
    table = with_header(Table(file.name, cells.lazy(), decimal="."), names)
    # A declared level is a value, even if it is spelled as a number or as NA.
    table = replace(table, blanks=Blanks(kept=levels), categorical=frozenset(levels))
    return _weighted(table, weights) if weights.count() else table


def _weighted(table: Table, weights: pl.Series) -> Table:
    name = unused_name(WEIGHT, table.schema)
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
    """A line's values. Only a bare question mark is a missing one."""
    cells = map(str.strip, _CELL.findall("," + line))
    return [None if cell == "?" else _unquoted(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    if "\\" not in cell:
        return cell[1:-1]
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
