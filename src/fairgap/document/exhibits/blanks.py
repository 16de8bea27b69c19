"""Blanks by column, as the audit and the imputer both show them."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.document.charts.bars import bar_plot
from fairgap.document.document import DisplayTable, Exhibit
from fairgap.document.exhibits.shared import drawn


def blanks_by_column(columns: pl.DataFrame, whole_columns: int = 0) -> Iterator[Exhibit]:
    """`columns` has `column`, `missing` and `share`. `whole_columns` have no blank."""
    ordered = columns.filter(pl.col("missing") > 0).sort(-pl.col("missing"), maintain_order=True)
    rows = ordered.select("column", "missing", "share").rows()
    if not rows:
        return
    shown, notes = drawn(rows, lambda row: row[1], "columns with blanks", "the emptiest")
    if whole_columns:
        notes.append(f"No blank in {count(whole_columns, 'other column')}.")
    names, _, shares = zip(*shown, strict=True)
    yield Exhibit(
        "blanks_by_column",
        "Blanks by column",
        "The longer the bar, the more people a method that needs this column would leave out.",
        DisplayTable(
            ["Column", "Blanks", "Share"],
            [[name, numbers.whole(blank), numbers.percent(share)] for name, blank, share in rows],
        ),
        partial(bar_plot, names, {"": shares}, "share of rows that are blank", "percent"),
        notes,
    )
