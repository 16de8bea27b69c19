"""Open whatever the user names as a table, and apply what they declared about its columns."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.core.arguments import as_list, as_texts
from fairgap.core.errors import InputError, closest
from fairgap.core.findings import Finding
from fairgap.core.provenance import command_line
from fairgap.table.columns.blanks import Blanks
from fairgap.table.columns.computing import (
    check_input,
    computed,
    computed_columns,
    with_all_sources,
)
from fairgap.table.columns.conditions import spelled
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.recoding import near_miss, recoded, written_columns
from fairgap.table.engines.sources import Request, kind_of_engine, needing_driver
from fairgap.table.formats.opening import open_files, open_frame
from fairgap.table.joining import joined, key_names
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table

# A marker that matches nothing is looked for in this many cells, and not in a pass of its own.
_CELLS_SEARCHED = 500_000


def open_table(
    source: Any, options: ReadOptions | None = None, expect: Sequence[str] = ()
) -> Table:
    """Open a path or a frame. `expect` holds column names that the user gave: the header.

    Wholly empty rows are skipped, and names that Polars misreads are changed, with a note. Only a
    frame opened with no `expect` keeps both, so that what is computed from it lines up with it.
    """
    options = options or ReadOptions()
    table = declared(open_stored(source, options, expect), options)
    for name, read_as in table.inputs.items():
        check_input(table, table.distinct(name).sort(), read_as)
    return table


def open_stored(
    source: Any, options: ReadOptions, expect: Sequence[str], request: Request | None = None
) -> Table:
    """The table as its file has it, before anything that the user declared about its columns.

    One that this has returned may stand in for its source, which is then not read again.
    """
    request = request or Request()
    if isinstance(source, Table):
        if source.origin and not request.may_sample:
            raise source.origin.refusal("A file of everyone")
        return source
    if kind := kind_of_engine(source):
        with needing_driver(kind):
            from fairgap.table.engines.opening import open_engine
        table = open_engine(source, options, request)
    elif isinstance(source, str | os.PathLike):
        header = [*map(str, expect), *key_names(options.join or ())]
        table = open_files(os.fspath(source), options, header)
    else:
        table = open_frame(source, options, tidy=bool(expect))
    return joined(table, options, list(map(str, expect))) if options.join else table


def declared(table: Table, options: ReadOptions, *, checks: bool = True) -> Table:
    """With `checks`, a marker or a rule that matches no cell gets a note."""
    written = [*computed_columns(options.compute), *written_columns(options.recode, table)]
    new = [name for name in written if not table.has(name)]
    # A marker may be declared for a column that a rule is about to make.
    widened = table.rows.with_columns(**dict.fromkeys(new, pl.lit("")))
    blanks = Blanks.declared(options, replace(table, rows=widened).find if new else table.find)
    table = replace(
        table,
        given=table.rows,
        blanks=_joined_with_file(blanks, table),
        decimal=options.decimal or table.decimal,
        date_order=options.date_order,
        not_missing=options.not_missing,
    )
    unmatched = tuple(_unmatched_markers(table, blanks)) if checks else ()
    table = computed(replace(table, notes=table.notes + unmatched), options.compute, options.recode)
    table = with_all_sources(recoded(table, options.recode, checks=checks))
    return replace(
        table,
        categorical=table.categorical | set(table.find_all(options.categorical)),
        as_is=frozenset(map(table.find, as_list(options.as_is))),
        titles=dict(_titles(table, options.label)),
    )


def _joined_with_file(blanks: Blanks, table: Table) -> Blanks:
    """Keep the levels that the file declares, and match a marker by its label or by its code."""
    kept, by_column = dict(blanks.kept), dict(blanks.by_column)
    for column, levels in table.blanks.kept.items():
        kept[column] = (*kept.get(column, ()), *levels)
    for column in filter(table.schema.__contains__, table.codes):
        markers = (*blanks.added, *by_column.get(column, ()))
        twins = {key for marker in markers for key in table.keys_of(column, marker)}
        spellings = [*table.codes[column], *table.codes[column].values()]
        if aliases := [spelling for spelling in spellings if label_key(spelling) in twins]:
            by_column[column] = (*by_column.get(column, ()), *aliases)
    return replace(blanks, kept=kept, by_column=by_column)


def _unmatched_markers(table: Table, blanks: Blanks) -> Iterator[Finding]:
    wanted = [(marker, "") for marker in blanks.added]
    for column, markers in blanks.by_column.items():
        wanted += [(marker, column) for marker in markers if column in table.schema]
    if not wanted:
        return
    names = table.columns if blanks.added else list({column for _, column in wanted})
    most = max(_CELLS_SEARCHED // len(names), 100)
    head = table.head(most, names)
    rows = f" in the first {most:,} rows" if head.height == most else ""
    for marker, column in wanted:
        searched = [head[column]] if column else head.get_columns()
        if any(_has_marker(table, cells, marker) for cells in searched):
            continue
        if column and label_key(marker) in table.keys_in_twin(column):
            continue
        labels = list(spelled(head[column].drop_nulls().unique().sort()[:1_000])) if column else []
        near = closest(marker, labels) if any(map(str.isalpha, marker)) else None
        place = f"of {column!r} " if column else ""
        text = f"No cell {place}holds {marker!r}{rows}, which was declared to mean blank."
        yield near_miss("marker_unmatched", text, near, marker=marker, column=column or None)


def _has_marker(table: Table, cells: pl.Series, marker: str) -> bool:
    if table.is_declared(cells.name, marker):
        return True
    marked, empty = (Blanks(markers).blank_cells(cells).sum() for markers in ((marker,), ()))
    return marked > empty or not marker.strip()


def _titles(table: Table, labels: object) -> Iterator[tuple[str, str]]:
    for text in as_texts(labels):
        name, words = table.split_pair(text, whole=False)
        if not words:
            form = command_line(["COL=Words for readers"])
            raise InputError(f"--label takes {form}, not {text!r}.")
        yield table.find(name), words
