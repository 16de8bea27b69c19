"""The completed tables as `--out` writes them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import polars as pl

from fairgap.core.options import Values
from fairgap.table.columns.recoding import recoded
from fairgap.table.output import is_for_spreadsheets
from fairgap.verbs.impute.run import Imputation

# A label such as +ve calls nothing, and an apostrophe would make it another level.
_LIVE_FORMULA = r"^\s*([=＝]\s*\S|[-+@＋－＠].*(\w\(|\|))"


def written_tables(run: Imputation, recode: Values, path: str) -> Iterator[pl.DataFrame]:
    """Each draw. The user's rules apply, as the fills follow them, but a settlement's do not."""
    table, incomplete = run.held.table, run.rows.incomplete
    own = pl.DataFrame()
    if table.rules and table.given is not None:
        rows = reduce(pl.LazyFrame.with_columns, table.computations, table.given)
        own = recoded(replace(table, rows=rows), recode).collect()
    for completed in run.completed():
        columns = [cells for cells in own if cells.name not in incomplete]
        for name, column in incomplete.items():
            # The name is set aside, as Polars may read it as a pattern.
            cells, is_filled = completed[name].alias(""), pl.Series(column.blank)
            if own.schema.get(name) == cells.dtype:
                cells = cells.zip_with(is_filled, own[name].alias(""))
            if is_for_spreadsheets(path) and cells.dtype in (pl.String, pl.Categorical, pl.Enum):
                text = cells.cast(pl.String)
                is_live = text.str.contains(_LIVE_FORMULA).fill_null(False)
                cells = ("'" + text).zip_with(is_filled & is_live, text)
            columns.append(cells.alias(name))
        yield completed.with_columns(columns)
