"""A table as someone sees it before they choose its columns: first rows, blanks and values."""

from collections import Counter
from dataclasses import dataclass, replace

import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import Finding
from fairgap.core.words import clipped, listed
from fairgap.table.columns.blanks import column_named
from fairgap.table.columns.labels import merge_spellings
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.formats.files import reading
from fairgap.table.table import LABEL, Table

FIRST_ROWS, SAMPLE_ROWS = 8, 2_000
# A column with more values than this has no list of them.
MOST_VALUES = 30
_LONGEST_CELL, _EXAMPLES = 40, 4
_BATCH_CELLS = 4_000_000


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


@dataclass(frozen=True)
class Values:
    """What a column holds. `rows` has each value's, commonest first, unless there are many."""

    rows: dict[str, int] | None
    blanks: int
    text: str
    # Whether a range could be cut from it.
    is_amount: bool


def glance_at(table: Table) -> tuple[Glance, Table]:
    """One pass gives the glance, and a table of rows that are spread through the whole."""
    rows, blanks, samples = 0, dict.fromkeys(table.columns, 0), []
    for batch in table.batches(cells=_BATCH_CELLS):
        rows += batch.height
        for cells in batch:
            blanks[cells.name] += int(table.blanks.blank_cells(cells).sum())
        samples.append(_spread(batch))
    if not rows:
        raise InputError(f"{table.name} has no rows.")
    texts = (map(_clipped, table.labels(cells)) for cells in table.head(FIRST_ROWS))
    first_rows = list(zip(*texts, strict=True))
    glance = Glance(table.name, rows, blanks, first_rows, table.notes, table.sheets)
    return glance, replace(table, rows=_spread(pl.concat(samples)).lazy())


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
        text = f"numbers from {numbers.min():,.10g} to {numbers.max():,.10g}"
        return Values(None, blanks, text, True)
    some = (clipped(label, _LONGEST_CELL) for label in labels.bottom_k(2).sort())
    return Values(None, blanks, f"many values, such as {listed(some)}", names_an_age(cells.name))


def _spread(rows: pl.DataFrame) -> pl.DataFrame:
    """At random, since every other row of a file may be a woman's."""
    if rows.height <= SAMPLE_ROWS:
        return rows
    places = pl.int_range(rows.height, eager=True).sample(SAMPLE_ROWS, seed=0)
    return rows[places.sort()]


def _clipped(label: str | None) -> str | None:
    return label and clipped(label, _LONGEST_CELL)
