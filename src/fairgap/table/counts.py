"""Tables in which a row stands for many people."""

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.table.table import NUMBER, Table


def split_by_outcome(
    table: Table, stored: pl.DataFrame, counted: str, out_of: str, used: np.ndarray
) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    """Each row twice, for those `counted` and for the rest: the rows, 1 or 0, and the people.

    Only the `used` rows must make sense. Where `counted` is blank, so is everyone's outcome.
    """
    is_known = ~table.blank_cells(stored, counted).to_numpy()
    table.counts(stored[out_of].filter(used))
    table.counts(stored[counted].filter(used & is_known))
    part, whole = (
        np.nan_to_num(table.values(stored[name], NUMBER).to_numpy()).clip(0).round()
        for name in (counted, out_of)
    )
    if (excess := used & (part > whole)).any():
        raise InputError(
            f"{counted!r} holds {part[excess][0]:,.0f} where {out_of!r} holds only "
            f"{whole[excess][0]:,.0f}. With --out-of, the decision is a part of that number."
        )
    people = np.column_stack([np.minimum(part, whole), (whole - part).clip(0)]).ravel()
    outcome = np.where(is_known[:, None], [1, 0], np.nan).ravel()
    twice = stored[np.repeat(np.arange(stored.height), 2)]
    return twice, pl.Series(outcome, nan_to_null=True).cast(pl.Int8), pl.Series(people)
