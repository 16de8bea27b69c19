"""Open whatever the user names as a table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fairgap.table.blanks import Blanks
from fairgap.table.delimited import read_delimited
from fairgap.table.files import find_files
from fairgap.table.frames import to_polars
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table


def open_table(
    source: Any, options: ReadOptions | None = None, expect: Sequence[str] = ()
) -> Table:
    """Open a path or a frame. `expect` holds column names that the user gave: the header."""
    options = options or ReadOptions()
    if isinstance(source, str | os.PathLike):
        file = find_files(os.fspath(source))[0]
        if file.ending == ".parquet":
            table = Table(file.name, pl.scan_parquet(file.unpacked(), glob=False))
        else:
            table = read_delimited(file, options, expect)
        paths = (file.content,) if isinstance(file.content, Path) else ()
        table = replace(table, paths=paths, decimal=options.decimal or table.decimal)
    else:
        table = Table("The table", to_polars(source).lazy(), decimal=options.decimal)
    return replace(table, blanks=Blanks.declared(options, table.find))
