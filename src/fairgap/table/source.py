"""Open whatever the user names as a table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fairgap.errors import InputError
from fairgap.table.blanks import Blanks
from fairgap.table.frames import to_polars
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table


def open_table(
    source: Any, options: ReadOptions | None = None, expect: Sequence[str] = ()
) -> Table:
    """Open a path or a frame. `expect` holds column names that the user gave: the header."""
    options = options or ReadOptions()
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}.")
        if path.suffix == ".parquet":
            rows = pl.scan_parquet(path, glob=False)
        else:
            rows = pl.read_csv(path, infer_schema=False, glob=False).lazy()
        table = Table(path.name, rows, paths=(path,), decimal=options.decimal)
    else:
        table = Table("The table", to_polars(source).lazy(), decimal=options.decimal)
    return replace(table, blanks=Blanks.declared(options, table.find))
