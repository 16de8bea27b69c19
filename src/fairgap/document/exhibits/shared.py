"""Ways of choosing and naming records that several pages use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from fairgap.document.charts.canvas import SERIES
from fairgap.document.charts.curves import Curve

Record = Mapping[str, Any]
Item = TypeVar("Item")
MOST_DRAWN = 16


def one(frame: pl.DataFrame, **keys: Any) -> Record:
    """The first record with these values, or an empty one."""
    return next(frame.filter(**keys).iter_rows(named=True), {})


def split(frame: pl.DataFrame, *keys: str) -> Iterator[tuple[Any, pl.DataFrame]]:
    yield from frame.group_by(*keys, maintain_order=True)


def indexed(frame: pl.DataFrame, *keys: str) -> dict[Any, Record]:
    """Records by the value of one key, or by a tuple of several."""
    return {
        tuple(record[key] for key in keys) if len(keys) > 1 else record[keys[0]]: record
        for record in frame.iter_rows(named=True)
    }


def drawn(
    items: Sequence[Item],
    weight: Callable[[Item], Any],
    noun: str,
    rule: str,
    most: int = MOST_DRAWN,
) -> tuple[list[Item], list[str]]:
    """The weightiest items that fit in a figure, in their order, and a note on the others."""
    # Leaving out one or two would save less room than the note takes.
    if len(items) <= most + most // 5:
        return list(items), []
    ranked = sorted(range(len(items)), key=lambda at: weight(items[at]), reverse=True)
    note = (
        f"The figure shows {most} of {len(items):,} {noun}: {rule}. "
        f"It leaves out {len(items) - most:,}."
    )
    return [items[at] for at in sorted(ranked[:most])], [note]


def clearance(record: Record, parity: float = 0) -> float:
    """How far an interval keeps from parity. It is negative for one that includes it."""
    low, high = record.get("low"), record.get("high")
    sides = [] if low is None else [low - parity]
    return max(sides + ([] if high is None else [parity - high]), default=-float("inf"))


def curves_of(
    frame: pl.DataFrame, key: str, x: str, y: str, band: bool = False
) -> dict[str, Curve]:
    """A curve for each of the first few values of `key`. A `band` runs from `low` to `high`."""
    columns = [x, y, "low", "high"] if band else [x, y]
    parts = islice(split(frame, key), len(SERIES))
    return {
        name: Curve(*(records[column].cast(pl.Float64).to_numpy() for column in columns))
        for (name,), records in parts
    }
