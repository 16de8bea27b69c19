"""Stata, SPSS and SAS files, whose numbers may carry labels or be declared missing."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import note
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.labels import as_text, label_key
from fairgap.table.formats.files import File, reading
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


def read_labelled(file: File, options: ReadOptions, expect: Sequence[str]) -> Table:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"Reading {file.name} needs fairgap's 'stats' extra. Run: pip install pyreadstat"
        ) from None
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
    """SAS keeps value labels in a second file."""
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
