"""Open whatever the user names as a table."""

import os
from collections.abc import Sequence
from typing import Any

from fairgap.table.columns.declarations import declared
from fairgap.table.formats.opening import open_files, open_frame
from fairgap.table.options import ReadOptions
from fairgap.table.table import Table


def open_table(
    source: Any, options: ReadOptions | None = None, expect: Sequence[str] = ()
) -> Table:
    """Open a path or a frame. `expect` holds column names that the user gave: the header.

    Wholly empty rows are skipped, and names that Polars misreads are changed, with a note. Only a
    frame opened with no `expect` keeps both, so that what is computed from it lines up with it.
    """
    options = options or ReadOptions()
    return declared(open_stored(source, options, expect), options)


def open_stored(source: Any, options: ReadOptions, expect: Sequence[str]) -> Table:
    """The table as its file has it, before anything that the user declared about its columns."""
    if isinstance(source, str | os.PathLike):
        return open_files(os.fspath(source), options, list(map(str, expect)))
    return open_frame(source, options, tidy=bool(expect))
