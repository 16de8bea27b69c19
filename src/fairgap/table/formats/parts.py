"""Join the files of a folder or a pattern into one table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, count, note
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.labels import as_text, label_key
from fairgap.table.table import Table

_MOST_NOTES = 8


def join_parts(name: str, parts: Sequence[Table]) -> Table:
    """Stack the parts in order. Columns are matched by name, whatever their order and case."""
    parts = [_with_partitions(part, name) for part in parts]
    first = parts[0]
    matches = [_match_columns(first, part) for part in parts]
    # Text holds any value, where the files disagree on more than the kind of number.
    mixed = set()
    for column in first.columns:
        found = {part.schema[match[column]] for part, match in zip(parts, matches, strict=True)}
        kinds = found - {pl.Null()}
        if len(kinds) > 1 and not all(kind.is_numeric() for kind in kinds):
            mixed.add(column)

    def cells(part: Table, called: str, column: str) -> pl.Expr:
        stored = column_named(called)
        return (as_text(stored, part.schema[called]) if column in mixed else stored).alias(column)

    rows = pl.concat(
        [
            part.rows.select(cells(part, called, column) for column, called in match.items())
            for part, match in zip(parts, matches, strict=True)
        ],
        how="vertical_relaxed",
        parallel=False,
    )
    marks = {part.decimal for part in parts} - {None}
    if len(marks) > 1:
        raise InputError(
            f"Some files of {name} have decimal points and others decimal commas. Save them alike."
        )
    return Table(
        name,
        rows,
        decimal=marks.pop() if marks else None,
        notes=_notes(name, parts),
        blanks=first.blanks,
        categorical=first.categorical,
        row_names=first.row_names,
        weight=first.weight,
        codes=first.codes,
        ambiguous={was: now for part in parts for was, now in part.ambiguous.items()},
    )


def _with_partitions(part: Table, root: str) -> Table:
    """A folder such as year=2020 stands for a column that is left out of its files."""
    known = set(map(label_key, part.columns))
    columns = []
    for folder in Path(part.name).parent.parts:
        key, equals, value = map(unquote, folder.partition("="))
        if (
            key
            and equals
            and folder not in Path(root).absolute().parts
            and label_key(key) not in known
        ):
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            columns.append(pl.lit(cell, pl.String).alias(key))
    return replace(part, rows=part.rows.with_columns(columns)) if columns else part


def _match_columns(first: Table, part: Table) -> dict[str, str]:
    """What `part` calls each column of `first`."""
    by_key = {label_key(name): name for name in part.columns}
    match = {
        name: name if name in part.schema else by_key.get(label_key(name), name)
        for name in first.columns
    }
    if odd := set(match.values()) ^ set(part.columns):
        raise InputError(
            f"{first.name} and {part.name} have different columns: only one of them has "
            f"{preview(sorted(odd), 4)}. Name files of one layout, with a pattern such as "
            "'part*.csv'."
        )
    return match


def _notes(name: str, parts: Sequence[Table]) -> tuple[Finding, ...]:
    files = f"{count(len(parts), 'file')}: {preview((part.name for part in parts), 3)}"
    notes = [finding for part in parts for finding in part.notes]
    if len(notes) > _MOST_NOTES:
        more = len(notes) - _MOST_NOTES + 1
        text = f"There are {more:,} more such notes on the files of {name}."
        notes[_MOST_NOTES - 1 :] = [note("more_notes", text, notes=more)]
    return (note("files_joined", f"{name} was read from {files}.", files=len(parts)), *notes)
