"""Give every column a name of its own, and leave out rows and columns that hold nothing."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace

import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import Finding, count, note
from fairgap.table.columns.blanks import column_named, is_pattern
from fairgap.table.table import Table


def with_header(table: Table, header: Sequence[str]) -> Table:
    """Name the columns in order. An unnamed one is numbered, or left out if it is empty."""
    stored = table.columns
    places = defaultdict(list)
    for position, name in enumerate(header):
        places[name].append(position)
    names = {copies[0]: name for name, copies in places.items() if name and len(copies) == 1}
    taken, notes, ambiguous = set(places), list(table.notes), {}

    def claim(position: int, name: str) -> str:
        names[position] = unused_name(name, taken)
        taken.add(names[position])
        return names[position]

    if unnamed := places.pop("", []):
        empty = table.rows.select(
            _is_empty(table, stored[position]).all() for position in unnamed
        ).collect()
        kept = [
            position for position, nothing in zip(unnamed, empty.row(0), strict=True) if not nothing
        ]
        if kept:
            called = [claim(position, f"column_{position + 1}") for position in kept]
            text = f"In {table.name}, the columns with no header are called {preview(called)}."
            notes.append(note("columns_named", text, names=called))
    for name, copies in places.items():
        if len(copies) == 1:
            continue
        same = _are_equal(table, [stored[position] for position in copies])
        if same:
            names[copies[0]] = name
        called_each = [
            names.get(position) or claim(position, f"{name}_{n}")
            for n, position in enumerate(copies, 1)
        ]
        if not same:
            ambiguous[name] = tuple(called_each)
        text = (
            f"{table.name} has {len(copies)} columns named {name!r}, with "
            f"{'the same' if same else 'different'} cells. They are called {preview(called_each)}."
        )
        notes.append(note("columns_renamed", text, column=name, names=called_each))
    rows = table.rows.select(pl.nth(position).alias(names[position]) for position in sorted(names))
    return replace(table, rows=rows, notes=tuple(notes), ambiguous=ambiguous)


def without_patterns(table: Table) -> Table:
    """Rename a column called '*' or ^…$, which Polars would take to mean other columns."""
    for name in filter(is_pattern, table.columns):
        new = unused_name(name, table.schema)
        text = f"In {table.name}, the column {name!r} is called {new!r}."
        table = replace(
            table,
            rows=table.rows.rename({name: new}),
            notes=(*table.notes, note("columns_renamed", text, column=name, names=[new])),
            ambiguous={**table.ambiguous, name: (new,)},
        )
    return table


def without_empty_rows(table: Table) -> Table:
    """Skip rows with nothing in any cell, as is done for the empty lines of a text file."""
    # Nearly always one full column proves that there is none. Whole numbers are cheapest to ask.
    head = table.rows.select(pl.nth(range(min(len(table.schema), 64)))).head(1_000).collect()
    gaps = head.null_count().row(0, named=True)
    order = sorted(
        table.columns,
        key=lambda name: (gaps.get(name, len(head)), not table.schema[name].is_integer()),
    )
    for some in (order[:1], order[:8], order):
        empty = pl.all_horizontal(_is_empty(table, name) for name in some)
        skipped = table.rows.select(empty.sum()).collect(engine="streaming").item()
        if not skipped:
            return table
    notes = (*table.notes, empty_rows_note(table.name, skipped))
    return replace(table, rows=table.rows.filter(~empty), notes=notes)


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def empty_rows_note(name: str, rows: int) -> Finding:
    text = f"In {name}, skipped {count(rows, 'empty row')}."
    return note("empty_rows", text, file=name, rows=rows)


def _is_empty(table: Table, name: str) -> pl.Expr:
    cells, dtype = column_named(name), table.schema[name]
    if dtype.is_float():
        return cells.is_nan().fill_null(True)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return (cells.cast(pl.String).str.strip_chars() == "").fill_null(True)
    return cells.is_null()


def _are_equal(table: Table, copies: list[str]) -> bool:
    if len({table.schema[name] for name in copies}) > 1:
        return False
    first, *others = map(column_named, copies)
    same = pl.all_horizontal(first.eq_missing(other) for other in others).all()
    return bool(table.rows.select(same).collect(engine="streaming").item())
