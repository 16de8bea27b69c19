"""Features as small integer levels, so that a model of them is a set of look-up tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairgap.table.columns.labels import Levels, label_key, level_codes

BLANK, OTHER, FIRST_VALUE = 0, 1, 2
# A number with no more values than this may be a code, in which order means nothing.
CODE_VALUES = 20
_NUMBER_LEVELS = 48
_NUMBER_STEPS = 8
_TEXT_LEVELS = 120
_TEXT_LEVEL_ROWS = 5
_MOST_COLUMNS = 40
_MOST_TERMS = 500
# In standard deviations: beyond what the best of thousands of useless columns reaches.
_CLEAR_SIGNAL = 4.5


@dataclass(frozen=True)
class NumberLevels:
    """A numeric feature's levels: each number belongs to the nearest of `values`."""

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
        middles = pl.Series(self.values[:-1] / 2 + self.values[1:] / 2)
        # Polars searches four times as fast as NumPy.
        nearest = middles.search_sorted(pl.Series(numbers), "left").to_numpy().astype(np.uint8)
        return np.where(np.isfinite(numbers), FIRST_VALUE + nearest, BLANK)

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
    labels: list[str]

    @property
    def size(self) -> int:
        return FIRST_VALUE + len(self.labels)

    def encode(self, cells: pl.Series) -> np.ndarray:
        levels = np.array([*range(FIRST_VALUE, self.size), OTHER, BLANK], np.uint8)
        return levels[level_codes(cells, self.labels)]

    def basis(self, counts: np.ndarray) -> np.ndarray:
        return np.eye(self.size)[:, counts > 0]


FeatureLevels = NumberLevels | TextLevels


@dataclass(frozen=True)
class EncodedFeature:
    """A feature in the fitting sample."""

    levels: FeatureLevels
    rows: np.ndarray

    @property
    def name(self) -> str:
        return self.levels.name

    def crosstab(self, classes: np.ndarray, size: int) -> np.ndarray:
        """Levels × classes: how many rows have each pair."""
        pairs = self.rows.astype(np.intp) * size + classes
        return np.bincount(pairs, minlength=self.levels.size * size).reshape(-1, size)


def encode_columns(features: pl.DataFrame) -> list[EncodedFeature]:
    """The columns that vary. An identifier does not: none of its labels is common."""
    columns = []
    for cells in features.iter_columns():
        levels = _number_levels(cells) if cells.dtype.is_numeric() else _text_levels(cells)
        rows = levels.encode(cells)
        if rows.min() < rows.max():
            columns.append(EncodedFeature(levels, rows))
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
    levels = Levels.of(cells)
    # Labels that tie at the cut are all pooled: any choice among them would rest on spelling.
    sizes = levels.counts
    fewest = max(_TEXT_LEVEL_ROWS, sizes[_TEXT_LEVELS] + 1 if len(sizes) > _TEXT_LEVELS else 0)
    return TextLevels(cells.name, sorted(map(label_key, levels.labels[: sum(sizes >= fewest)])))


def screen_columns(columns: Sequence[EncodedFeature], classes: np.ndarray) -> list[EncodedFeature]:
    """All the columns if they fit, else those most clearly tied to the group or to its blanks.

    The choice sees every row, so a column that only looks useful would leak into the folds.
    """
    terms = [
        column.levels.basis(np.bincount(column.rows, minlength=column.levels.size)).shape[1]
        for column in columns
    ]
    if len(columns) <= _MOST_COLUMNS and sum(terms) <= _MOST_TERMS:
        return list(columns)
    signal = np.array([_signal(column, classes) for column in columns])
    best = np.argsort(-signal.round(6), kind="stable")[:_MOST_COLUMNS]
    fits = np.cumsum(np.take(terms, best)) <= _MOST_TERMS
    return [columns[index] for index in sorted(best[fits & (signal[best] > _CLEAR_SIGNAL)])]


def _signal(column: EncodedFeature, classes: np.ndarray) -> float:
    """The χ² statistic of column × class, as a normal deviate (Wilson and Hilferty)."""
    counts = column.crosstab(classes + 1, int(classes.max()) + 2)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    # The 1 keeps a single row in a nearly empty cell from passing for a signal.
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1)).sum()
    freedom = max((counts.shape[0] - 1) * (counts.shape[1] - 1), 1)
    variance = 2 / (9 * freedom)
    return float((np.cbrt(statistic / freedom) - 1 + variance) / np.sqrt(variance))
