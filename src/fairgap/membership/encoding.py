"""Features as small integer levels, so that a model of them is a set of look-up tables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairgap.table.labels import label_key

BLANK, OTHER, FIRST_VALUE = 0, 1, 2
# A number with no more values than this may be a code, in which order means nothing.
CODE_VALUES = 20
_NUMBER_LEVELS = 48
_NUMBER_STEPS = 8
_TEXT_LEVELS = 120
_TEXT_LEVEL_ROWS = 5


@dataclass(frozen=True)
class NumberLevels:
    """Each number belongs to the nearest of `values`."""

    name: str
    values: np.ndarray

    @property
    def labels(self) -> list[str]:
        return [f"{value:g}" for value in self.values]

    @property
    def size(self) -> int:
        return FIRST_VALUE + len(self.values)

    def encode(self, cells: pl.Series) -> np.ndarray:
        numbers = cells.cast(pl.Float64, strict=False).to_numpy()
        nearest = np.searchsorted(self.values[:-1] / 2 + self.values[1:] / 2, numbers)
        return np.where(np.isfinite(numbers), FIRST_VALUE + nearest, BLANK).astype(np.uint8)

    def basis(self, counts: np.ndarray) -> np.ndarray:
        """Levels × terms: a straight line, steps that let it bend, and a flag for blanks."""
        values, rows = self.values / np.abs(self.values).max(initial=1e-300), counts[FIRST_VALUE:]
        centred = values - np.average(values, weights=rows)
        line = centred / max(np.sqrt(np.average(centred**2, weights=rows)), 1e-12)
        steps = len(values) if len(values) <= CODE_VALUES else _NUMBER_STEPS
        step = np.arange(len(values)) * steps // len(values)
        terms = np.zeros((self.size, steps + 2))
        terms[FIRST_VALUE:, 0] = line
        terms[FIRST_VALUE + np.arange(len(values)), 1 + step] = 1
        terms[BLANK, -1] = 1
        return terms[:, counts @ np.abs(terms) > 0]


@dataclass(frozen=True)
class TextLevels:
    """The common labels, whatever their case and spacing. The rest share one level."""

    name: str
    index: Mapping[str, int]

    @property
    def labels(self) -> list[str]:
        return list(self.index)

    @property
    def size(self) -> int:
        return FIRST_VALUE + len(self.index)

    def encode(self, cells: pl.Series) -> np.ndarray:
        text = cells.cast(pl.String)
        found = text.drop_nulls().unique()
        levels = [self.index.get(label_key(label), OTHER) for label in found]
        if not levels:
            return np.full(len(text), BLANK, np.uint8)
        return text.replace_strict(found, levels, default=BLANK, return_dtype=pl.UInt8).to_numpy()

    def basis(self, counts: np.ndarray) -> np.ndarray:
        return np.eye(self.size)[:, counts > 0]


Levels = NumberLevels | TextLevels


@dataclass(frozen=True)
class Column:
    """A feature in the fitting sample."""

    levels: Levels
    rows: np.ndarray

    @property
    def name(self) -> str:
        return self.levels.name

    def crosstab(self, classes: np.ndarray, size: int) -> np.ndarray:
        """Levels × classes: how many rows have each pair."""
        pairs = self.rows.astype(np.intp) * size + classes
        return np.bincount(pairs, minlength=self.levels.size * size).reshape(-1, size)


def encode_columns(features: pl.DataFrame) -> list[Column]:
    """The columns that vary. An identifier does not: none of its labels is common."""
    columns = []
    for cells in features.iter_columns():
        levels = _number_levels(cells) if cells.dtype.is_numeric() else _text_levels(cells)
        rows = levels.encode(cells)
        if rows.min() < rows.max():
            columns.append(Column(levels, rows))
    return columns


def _number_levels(cells: pl.Series) -> NumberLevels:
    numbers = cells.cast(pl.Float64).to_numpy()
    numbers = np.sort(numbers[np.isfinite(numbers)])
    values = np.unique(numbers)
    if len(values) > _NUMBER_LEVELS:
        middles = (np.arange(_NUMBER_LEVELS) + 0.5) / _NUMBER_LEVELS
        quantiles = np.unique(numbers[(middles * len(numbers)).astype(int)])
        # Where one value fills nearly every quantile, the other values still need levels.
        tails = values[(middles[:: _NUMBER_LEVELS // 4] * len(values)).astype(int)]
        values = quantiles if len(quantiles) > 4 else np.union1d(quantiles, tails)
    return NumberLevels(cells.name, values)


def _text_levels(cells: pl.Series) -> TextLevels:
    counts: Counter[str] = Counter()
    spellings = cells.cast(pl.String).drop_nulls().rename("label").value_counts()
    for label, rows in spellings.iter_rows():
        counts[label_key(label)] += rows
    # Labels that tie at the cut are all pooled: any choice among them would rest on spelling.
    sizes = sorted(counts.values(), reverse=True)
    fewest = max(_TEXT_LEVEL_ROWS, sizes[_TEXT_LEVELS] + 1 if len(sizes) > _TEXT_LEVELS else 0)
    common = sorted(key for key, rows in counts.items() if rows >= fewest)
    return TextLevels(cells.name, {key: FIRST_VALUE + at for at, key in enumerate(common)})
