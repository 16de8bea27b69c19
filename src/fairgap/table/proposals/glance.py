"""A table as someone sees it before they choose its columns: first rows, blanks and values."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import Finding
from fairgap.core.threads import read_ahead
from fairgap.core.words import clipped, listed
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.labels import as_text, merge_spellings
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.formats.files import reading
from fairgap.table.table import LABEL, Table

FIRST_ROWS, SAMPLE_ROWS = 8, 2_000
# A column with more values than this has no list of them.
MOST_VALUES = 30
_LONGEST_CELL, _EXAMPLES = 40, 4
_BATCH_CELLS, _HELD_CELLS = 4_000_000, 12_000_000
# A number, perhaps with a currency or a unit.
_AMOUNT = r"^[^\w\s]{0,3} ?\d[\d.,' ]* ?[^\w\s]{0,2}$"


@dataclass(frozen=True)
class Glance:
    name: str
    rows: int
    # Every column, with its number of blank cells.
    blanks: dict[str, int]
    # As text, with None for a blank.
    first_rows: list[tuple[str | None, ...]]
    notes: tuple[Finding, ...]
    sheets: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Seen:
    """A table, some rows from all through it, and what they show."""

    table: Table
    sample: Table
    glance: Glance


@dataclass(frozen=True)
class Values:
    """What a column holds. `rows` has each value's, commonest first, unless there are many."""

    rows: dict[str, int] | None
    blanks: int
    text: str
    # Whether a range could be cut from it.
    is_amount: bool


def glance_at(table: Table) -> Seen:
    """It takes one pass, after which a table of modest size stays in memory."""
    rows, blanks, samples = 0, np.zeros(len(table.columns), int), []
    held: list[pl.DataFrame] | None = []
    with ThreadPoolExecutor() as threads:
        for batch in read_ahead(table.batches(cells=_BATCH_CELLS)):
            are_blank = list(threads.map(table.blanks.blank_cells, batch))
            if not rows:
                first_rows = _first_rows(batch.head(FIRST_ROWS), are_blank)
            rows, blanks = rows + batch.height, blanks + [cells.sum() for cells in are_blank]
            samples.append(_spread(batch))
            held = None if held is None or rows * batch.width > _HELD_CELLS else [*held, batch]
    if not rows:
        raise InputError(f"{table.name} has no rows.")
    by_column = dict(zip(table.columns, blanks.tolist(), strict=True))
    return Seen(
        replace(table, rows=pl.concat(held).lazy()) if held else table,
        replace(table, rows=_spread(pl.concat(samples)).lazy()),
        Glance(table.name, rows, by_column, first_rows, table.notes, table.sheets),
    )


def _first_rows(head: pl.DataFrame, are_blank: list[pl.Series]) -> list[tuple[str | None, ...]]:
    texts = head.select(as_text(column_named(c.name), c.dtype).alias(c.name) for c in head)
    columns = (
        [None if blank[row] else clipped(text, _LONGEST_CELL) for row, text in enumerate(cells)]
        for cells, blank in zip(texts, are_blank, strict=True)
    )
    return list(zip(*columns, strict=True))


def values_in(table: Table, column: str) -> Values:
    """Counted in the whole table."""
    with reading(table.name):
        cells = table.select([column]).select(cell=column_named(column))
        counted = cells.group_by("cell").len().collect(engine="streaming")
    return _values(table, counted["cell"].alias(column), counted["len"])


def values_of_each(sample: Table) -> dict[str, Values]:
    counted = (cells.alias("cell").value_counts() for cells in sample.collect())
    return {
        name: _values(sample, counts["cell"].alias(name), counts["count"])
        for name, counts in zip(sample.columns, counted, strict=True)
    }


def _values(table: Table, cells: pl.Series, sizes: pl.Series) -> Values:
    labels = table.labels(cells)
    blanks = int(sizes.filter(labels.is_null()).sum())
    if labels.count() > MOST_VALUES:
        return _many_values(table, cells, labels.drop_nulls(), blanks)
    spellings = Counter[str]()
    for label, size in zip(labels, sizes, strict=True):
        if label is not None:
            spellings[label] += size
    merged = Counter[str]()
    for spelling, label in merge_spellings(spellings).items():
        merged[label] += spellings[spelling]
    rows = dict(sorted(merged.items(), key=lambda item: (-item[1], item[0])))
    text = listed((clipped(label, _LONGEST_CELL) for label in rows), _EXAMPLES) or "blank"
    has_digits = sum(any(map(str.isdigit, label)) for label in rows) > max(2, len(rows) / 2)
    is_amount = has_digits and (names_an_age(cells.name) or table.type_of(cells) != LABEL)
    return Values(rows, blanks, text, is_amount)


def _many_values(table: Table, cells: pl.Series, labels: pl.Series, blanks: int) -> Values:
    numbers = labels.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    if len(numbers) > 0.9 * len(labels):
        text = f"numbers from {numbers.min():,.14g} to {numbers.max():,.14g}"
        return Values(None, blanks, text, True)
    some = (clipped(label, _LONGEST_CELL) for label in labels.bottom_k(2).sort())
    is_amount = names_an_age(cells.name) or labels.str.contains(_AMOUNT).sum() > 0.9 * len(labels)
    return Values(None, blanks, f"many values, such as {listed(some)}", is_amount)


def _spread(rows: pl.DataFrame) -> pl.DataFrame:
    """At random, since every other row of a file may be a woman's."""
    if rows.height <= SAMPLE_ROWS:
        return rows
    places = pl.int_range(rows.height, eager=True).sample(SAMPLE_ROWS, seed=0)
    return rows[places.sort()]
