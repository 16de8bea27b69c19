"""The features as training saw them, their encoding, and its form as plain numbers."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from math import inf, nan
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from fairgap.core.errors import InputError
from fairgap.table.columns.labels import Levels, label_key, level_codes
from fairgap.table.columns.numbers import band_middles
from fairgap.table.groups import Sensitive
from fairgap.table.table import ColumnType, Computed, Table

MAX_LEVELS = 250
# A rarer level teaches nothing, and may be a name that should stay out of the model file.
MIN_LEVEL_ROWS = 3
BLANK, OTHER, FIRST_LEVEL = 0, 1, 2
RARE = "(a rare value)"
# A number is far out if it lies this many times the usual range beyond that range.
_FAR_RANGES = 5
# The spellings of no and yes. A column of 0 and 1 does not take the last: its F may be a sex.
_NO_YES = (("0", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"))
_EPOCH = date(1970, 1, 1)
_DAYS = (date.min - _EPOCH).days, (date.max - _EPOCH).days

MAX_COLUMNS = 4_000
# Standard deviations beyond which a number counts no further, so that a typo cannot overflow.
_FARTHEST = 1e3
# The square of a larger number could overflow.
_LARGEST = 1e100


@dataclass(frozen=True)
class Spread:
    """Where a number's values lay in training."""

    # Some quantiles, and the share of the values at or below each.
    cuts: tuple[float, ...]
    shares: tuple[float, ...]
    # Beyond these a value is far out, as about `far_share` of them are.
    lowest: float
    highest: float
    far_share: float
    # Training's least and greatest values, rounded outwards so as to be nobody's own.
    extent: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: np.ndarray) -> "Spread":
        values = np.sort(np.clip(values, -1e300, 1e300))
        levels = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]
        low, *cuts, high = np.quantile(values, levels, method="inverted_cdf").tolist()
        reach = _FAR_RANGES * (high - low or float(np.ptp(values)))
        far = int(np.sum((values < low - reach) | (values > high + reach)))
        shares = (values.searchsorted(cuts, "right") / len(values)).tolist()
        fractions, powers = np.frexp(values[[0, -1]])
        extent = np.ldexp([np.floor(4 * fractions[0]), np.ceil(4 * fractions[1])], powers - 2)
        limits = low - reach, high + reach, (far + 1) / len(values)
        return cls(tuple(cuts), tuple(shares), *limits, tuple(extent.tolist()))


@dataclass(frozen=True)
class Feature:
    """One feature as trained. It has `levels` unless it is an amount, a date or ordered bands."""

    name: str
    type: ColumnType
    levels: tuple[str, ...] | None
    # The texts that meant blank in training, and so mean it later.
    markers: tuple[str, ...]
    blank_share: float
    # The share of rows at levels too rare to be listed.
    other_share: float = 0.0
    # What stands for a blank where training had none to learn from.
    fill: float | None = None
    spread: Spread | None = None
    # Whether its two values are a no and a yes, which later rows may spell in another way.
    is_yes_no: bool = False

    @classmethod
    def of(cls, values: pl.Series, read_as: ColumnType, markers: tuple[str, ...]) -> "Feature":
        blank_share = values.null_count() / len(values)
        if values.dtype.is_numeric():
            present = values.drop_nulls().to_numpy()
            fill = None if blank_share else float(np.median(present))
            spread = Spread.of(present) if len(present) else None
            is_yes_no = read_as.kind == "number" and np.array_equal(np.unique(present), [0, 1])
            feature = cls(values.name, read_as, None, markers, blank_share)
            return replace(feature, fill=fill, spread=spread, is_yes_no=is_yes_no)
        seen = Levels.of(values, by_appearance=True)
        kept = min(int(np.sum(seen.counts >= MIN_LEVEL_ROWS)), MAX_LEVELS)
        other_share = float(seen.counts[kept:].sum() / len(values))
        levels = tuple(seen.labels[:kept])
        is_yes_no = tuple(sorted(map(label_key, seen.labels))) in _NO_YES and kept == 2
        feature = cls(values.name, read_as, levels, markers, blank_share, other_share)
        return replace(feature, is_yes_no=is_yes_no)

    def read(self, table: Table, cells: pl.Series) -> pl.Series:
        """Stored cells as floats or text, as in training."""
        values = table.values(cells, self.type)
        if self.is_yes_no and not (self.levels is None and cells.dtype.is_numeric()):
            return self._respelled(table.labels(cells), values)
        return band_middles(values) if self.levels is None and self.type.kind == "band" else values

    def encode(self, values: pl.Series) -> np.ndarray:
        """Numbers with NaN for blanks, or the levels' codes."""
        if self.levels is None:
            return (values if self.fill is None else values.fill_null(self.fill)).to_numpy()
        codes = np.append(FIRST_LEVEL + np.arange(len(self.levels)), [OTHER, BLANK])
        return codes[level_codes(values, self.levels)]

    def encode_plain(self, cell: Any) -> float | None:
        """One cell, quickly; or None if it needs reading as a table's cell, or a warning."""
        if cell is None:
            return BLANK if self.levels is not None else nan if self.fill is None else self.fill
        if self.levels is not None:
            return self._codes.get(cell) if isinstance(cell, str) else None
        if self.type.kind == "date":
            cell = (cell - _EPOCH).days if type(cell) is date else None
        if type(cell) not in (int, float, np.int64, np.float64) or cell in self._numeric_markers:
            return None
        low, high = (self.spread.lowest, self.spread.highest) if self.spread else (-inf, inf)
        return float(cell) if low <= cell <= high and abs(cell) < 1e300 else None

    def decode(self, encoded: np.ndarray) -> pl.Series:
        """Encoded values as texts that would encode to them again. Null is a blank."""
        if self.levels is not None:
            return pl.Series([None, RARE, *self.levels]).gather(encoded.astype(int))
        values, repeats = np.unique(encoded, return_inverse=True)
        return self.as_text(pl.Series(values).fill_nan(None)).gather(repeats)

    def as_text(self, values: pl.Series) -> pl.Series:
        if self.type.kind == "date":
            return values.clip(*_DAYS).floor().cast(pl.Int32).cast(pl.Date).cast(pl.String)
        if self.levels is not None:
            return values
        text = values.cast(pl.String).str.strip_suffix(".0")
        return text.str.replace(".", self.type.decimal or ".", literal=True)

    def _respelled(self, labels: pl.Series, values: pl.Series) -> pl.Series:
        """The values, with training's no and yes wherever the labels spell one."""
        # In every spelling, no sorts before yes.
        pair: list[Any] = sorted(self.levels, key=label_key) if self.levels else [0.0, 1.0]
        spellings = _NO_YES if self.levels else _NO_YES[:-1]
        codes = level_codes(labels, [word for words in spellings for word in words])
        rows = np.flatnonzero((codes >= 0) & (codes < 2 * len(spellings)))
        return values.clone().scatter(rows, pl.Series(pair).gather(codes[rows] % 2))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels or (), FIRST_LEVEL)}

    @cached_property
    def _numeric_markers(self) -> set[float]:
        numbers = set()
        for marker in self.markers:
            with suppress(ValueError):
                numbers.add(float(label_key(marker)))
        return numbers


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    # The name of the last feature, if that is the score of the user's own model.
    score: str | None = None
    # Each feature's encoded value for a typical favoured person. Format 1 has none.
    typical: tuple[float | None, ...] | None = None
    # The rules of `--recode`, the columns of any true groups with their ranges, and the markers
    # for blanks in the other columns that those may read.
    rules: tuple[str, ...] = ()
    sensitive: tuple[Sensitive, ...] = ()
    markers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # With a score, and a rate or costs: the cut on 2·risk − 1 of a rule with no correction.
    plain_cut: float | None = None
    # Whether a row with no usable score goes undecided, since training had none to learn from.
    needs_score: bool = False
    # The columns of `--compute` that the features or the groups need, in their order.
    computed: tuple[Computed, ...] = ()
    # Whether whole limits on an age, in its rules and groups, mean completed years.
    whole_ages: bool = False

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """Each feature's number of codes, or 0 for a number."""
        levels = (feature.levels for feature in self.features)
        return tuple(0 if listed is None else FIRST_LEVEL + len(listed) for listed in levels)

    def encode(self, typed: Iterable[pl.Series]) -> np.ndarray:
        columns = zip(self.features, typed, strict=True)
        return np.array([feature.encode(values) for feature, values in columns], float).T.copy()

    def encode_plain(self, row: Mapping[str, Any]) -> np.ndarray | None:
        """One row, with no table, if every cell is just as training had it."""
        if self.rules or self.computed or (self.score and row.get(self.score) is None):
            return None
        cells = [f.encode_plain(row[f.name]) if f.name in row else None for f in self.features]
        return None if None in cells else np.array([cells], float)


@dataclass(frozen=True)
class Features:
    """Encoded rows: numbers (NaN for blanks) and, where `widths` is not 0, codes below it."""

    matrix: np.ndarray
    widths: tuple[int, ...]
    # The rows as the user gave them, for a pipeline that does its own encoding.
    given: Any = None
    # By column: 1 where a larger value may never lower the score, and -1 for the reverse.
    directions: Mapping[int, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: np.ndarray) -> "Features":
        from sklearn.utils import _safe_indexing

        given = None if self.given is None else _safe_indexing(self.given, rows)
        return replace(self, matrix=self.matrix[rows], given=given)

    def plus(self, values: np.ndarray | float, width: int = 0) -> "Features":
        """A copy with one more column, which a pipeline that reads `given` does not see."""
        column = np.broadcast_to(values, len(self))
        matrix = np.column_stack([self.matrix, column])
        return replace(self, matrix=matrix, widths=(*self.widths, width))

    def without(self, columns: Collection[int]) -> "Features":
        kept = [column for column in range(len(self.widths)) if column not in columns]
        return Features(self.matrix[:, kept], tuple(self.widths[column] for column in kept))


@dataclass(frozen=True)
class Expansion:
    """Numbers standardised, then a flag for each one's blanks, then an indicator for each code."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, features: Features, weight: np.ndarray) -> "Expansion":
        if (columns := sum(width or 1 for width in features.widths)) > MAX_COLUMNS:
            raise InputError(
                f"The features expand to {columns:,} columns, and the limit for a model other "
                f"than boosting is {MAX_COLUMNS:,}. Leave out some features."
            )
        numbers = _numbers(features)
        share = ~np.isnan(numbers) * weight[:, None]
        share /= np.maximum(share.sum(axis=0), 1e-300)
        centre = np.nansum(share * numbers, axis=0)
        spread = np.sqrt(np.nansum(share * (numbers - centre) ** 2, axis=0))
        return cls(centre, np.where(spread > 1e-12 * abs(centre), spread, 1.0))

    def expand(self, features: Features) -> sparse.csr_array:
        """The expanded rows. They are sparse, so that no row's score depends on its batch."""
        widths, rows = np.array(features.widths, int), len(features)
        numbers = (_numbers(features) - self.centre) / self.scale
        blank = np.isnan(numbers)
        first_code = 2 * len(self.centre) + np.cumsum(widths) - widths
        codes = features.matrix[:, widths > 0].astype(int) + first_code[widths > 0]
        places = np.hstack([np.arange(len(self.centre)) + len(self.centre) * blank, codes])
        values = np.hstack(
            [np.where(blank, 1.0, np.clip(numbers, -_FARTHEST, _FARTHEST)), np.ones(codes.shape)]
        )
        starts = np.arange(rows + 1, dtype=np.int32) * len(widths)
        shape = (rows, 2 * len(self.centre) + widths.sum())
        return sparse.csr_array((values.ravel(), places.ravel().astype(np.int32), starts), shape)


def _numbers(features: Features) -> np.ndarray:
    return np.clip(features.matrix[:, np.equal(features.widths, 0)], -_LARGEST, _LARGEST)
