"""The boundary with users' data frames."""

from typing import Any

import polars as pl

from fairgap.errors import InputError


def to_polars(frame: Any) -> pl.DataFrame:
    """A pandas, Polars or Arrow frame as a Polars one, with text for column names."""
    if isinstance(frame, pl.DataFrame):
        return frame
    import narwhals as nw

    try:
        wrapped = nw.from_native(frame, eager_only=True)
    except TypeError:
        raise InputError(
            f"A table is a path or a pandas, Polars or Arrow frame, not {type(frame).__name__}."
        ) from None
    return wrapped.to_polars()
