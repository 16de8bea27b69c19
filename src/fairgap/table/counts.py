"""Tables in which a row stands for many people."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, alert
from fairgap.table.table import NUMBER, PEEK_ROWS, ColumnType, Table

_NAMES = re.compile(
    r"(?i)freq(uency)?|(head|row)?[ _]?counts?|count_star\(\)|count\(\*\)|cnt|n|total"
    r"|((n|num|number)[ _.]?(of)?[ _]?)?(people|persons|applicants|employees|cases|rows)"
)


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


def count_hints(table: Table, weight: str | None, unused: list[str]) -> Iterator[Finding]:
    """An alert for a column of counts that was given as a weight, or not named at all."""
    candidates = [weight] if weight else [name for name in unused if _NAMES.fullmatch(name)]
    if not candidates:
        return
    head = table.head(PEEK_ROWS)
    for name in candidates:
        counts = table.values(head[name], ColumnType("number", decimal=".")).to_numpy()
        if (counts % 1 != 0).any() or counts.min(initial=0) < 0 or counts.max(initial=0) < 2:
            continue
        if _is_cross_table(head.drop(name)) or (weight and _NAMES.fullmatch(name)):
            yield alert(
                "likely_counts",
                f"{name!r} looks like a number of people, but each row was read as one person. If "
                "a row stands for that many, say so: the figures and their certainty depend on it.",
                column=name,
                flags=["--count", name],
                replaces=["--weight"] if weight else [],
            ).at("reading")
            return


def _is_cross_table(others: pl.DataFrame) -> bool:
    """Whether every row is another combination of a few labels."""
    few = all(cells.n_unique() <= others.height / 2 for cells in others)
    return others.width > 0 and few and not others.is_duplicated().any()
