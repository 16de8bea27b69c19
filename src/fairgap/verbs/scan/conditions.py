"""A column as a few levels, and the conditions that a rule can put on it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from fairgap.core.units import Unit
from fairgap.measures.explained import counted_quantiles
from fairgap.table.columns.labels import Levels
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.table import ColumnType

# A rule needs this many people of each of the two groups, inside it and outside.
FEWEST_PEOPLE = 30
# A number with no more values than this is searched value by value.
FEW_VALUES = 12
RANGES = 4


@dataclass(frozen=True)
class PocketCondition:
    """One part of a rule. `value` is as for --where: a label, LOW..HIGH, or nothing for blank."""

    column: str
    value: str
    # What follows the column's name in a sentence.
    words: str
    levels: Sequence[int]

    def __str__(self) -> str:
        return f"{self.column}={self.value}"


@dataclass(frozen=True)
class Dimension:
    """A searched column. `codes` has each row's level; the last two are blank and rare labels."""

    name: str
    codes: np.ndarray
    size: int
    conditions: Sequence[PocketCondition]

    @classmethod
    def of(
        cls, cells: pl.Series, kind: ColumnType, people: np.ndarray, most_labels: int, decimal: str
    ) -> "Dimension":
        """The levels and conditions of a column of typed values."""
        if cells.dtype.is_numeric() and cells.count():
            codes, conditions = _ranges(cells, kind, people, decimal)
        else:
            codes, conditions = _labels(cells, people, most_labels)
        blank = 1 + max((condition.levels[-1] for condition in conditions), default=-1)
        codes = np.where(codes < 0, blank, np.where(codes < blank, codes, blank + 1))
        sizes = np.bincount(codes, people, blank + 2)
        usable = [
            condition
            for condition in (*conditions, PocketCondition(cells.name, "", "is blank", [blank]))
            if 2 * FEWEST_PEOPLE
            <= sizes[list(condition.levels)].sum()
            <= sizes.sum() - 2 * FEWEST_PEOPLE
        ]
        return cls(cells.name, codes.astype(np.int32), int(codes.max()) + 1, usable)

    @cached_property
    def matrix(self) -> np.ndarray:
        """Conditions × levels."""
        return np.array(
            [np.isin(range(self.size), condition.levels) for condition in self.conditions], float
        )

    def meets(self, condition: int) -> np.ndarray:
        return self.matrix[condition].astype(bool)[self.codes]

    def share_explained(self, values: np.ndarray, weight: np.ndarray) -> float:
        """How much of the variance of `values` lies between its levels."""
        if not weight.any() or not (centred := values - np.average(values, weights=weight)).any():
            return 0.0
        sums, sizes = (np.bincount(self.codes, each) for each in (weight * centred, weight))
        between = np.sum(sums[sizes > 0] ** 2 / sizes[sizes > 0])
        return float(between / max(weight @ centred**2, 1e-300))


def _labels(
    cells: pl.Series, people: np.ndarray, most: int
) -> tuple[np.ndarray, list[PocketCondition]]:
    levels = Levels.of(cells)
    sizes = np.bincount(levels.codes + 1, people, len(levels.labels) + 1)[1:]
    order = np.lexsort((np.array(levels.labels, object).argsort().argsort(), -sizes))
    named = [levels.labels[at] for at in order[:most] if sizes[at] >= 2 * FEWEST_PEOPLE]
    conditions = [
        PocketCondition(cells.name, label, f"is {label}", [at]) for at, label in enumerate(named)
    ]
    return np.append(np.argsort(order), -1)[levels.codes], conditions


def _ranges(
    cells: pl.Series, kind: ColumnType, people: np.ndarray, decimal: str
) -> tuple[np.ndarray, list[PocketCondition]]:
    values = np.floor(cells.to_numpy()) if kind.kind == "date" else cells.to_numpy()
    known = ~np.isnan(values)
    distinct = np.unique(values[known])
    if len(distinct) <= FEW_VALUES:
        highs, spans = distinct[:-1], [(at, at) for at in range(len(distinct))]
    else:
        quantiles = counted_quantiles(values[known], people[known], np.arange(1, RANGES) / RANGES)
        highs = _round_figures(quantiles, distinct)
        spans = list(combinations_with_replacement(range(len(highs) + 1), 2))
    # A range includes both its ends, so it can start at the last one's end only if no row is there.
    following = distinct[np.searchsorted(distinct, highs, "right")]
    lows = np.where(np.isin(highs, distinct), following, highs)
    ends = [(low, high) for low, high in zip([None, *lows], [*highs, None], strict=True)]
    if len(distinct) <= FEW_VALUES:
        ends = list(zip(distinct, distinct, strict=True))
    conditions = [
        _range(cells.name, ends[first][0], ends[last][1], range(first, last + 1), kind, decimal)
        for first, last in spans
        if (ends[first][0], ends[last][1]) != (None, None)
    ]
    if names_an_age(cells.name) and np.any(distinct % 1):
        # In --where, a whole limit would take in the rest of that year of age.
        conditions = [
            replace(condition, value=re.sub(r"(\.\.\d+)$", r"\1.0", condition.value))
            for condition in conditions
        ]
    return np.where(known, np.searchsorted(highs, values), -1), conditions


def _round_figures(quantiles: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """Quantiles to a tenth of their spread or finer, and to whole numbers if the values are."""
    spread = np.ptp(quantiles) or np.ptp(distinct)
    places = 1 - int(np.floor(np.log10(spread)))
    rounded = quantiles.round(places if np.any(distinct % 1) else min(places, 0))
    return np.unique(rounded[(rounded >= distinct[0]) & (rounded < distinct[-1])])


def _range(
    column: str,
    low: float | None,
    high: float | None,
    levels: range,
    kind: ColumnType,
    decimal: str,
) -> PocketCondition:
    first, last = _spelled([low, high], kind)
    typed = [text if kind.kind == "date" else text.replace(".", decimal) for text in (first, last)]
    if kind.unit and kind.kind != "date":
        first, last = (Unit(kind.unit).value(end) for end in (low, high))
    if low == high:
        return PocketCondition(column, typed[0], f"is {first}", levels)
    words = f"is from {first} to {last}"
    if low is None or high is None:
        words = f"is up to {last}" if low is None else f"is from {first} on"
    return PocketCondition(column, "..".join(typed), words, levels)


def _spelled(ends: Sequence[float | None], kind: ColumnType) -> Iterator[str]:
    for end in ends:
        if end is None:
            yield ""
        elif kind.kind == "date":
            yield (date(1970, 1, 1) + timedelta(int(end))).isoformat()
        else:
            yield np.format_float_positional(end, trim="-")
