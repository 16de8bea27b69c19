"""Choose the columns that Little's test can afford, and turn them into standardised numbers.

Every choice rests on counts alone, so none depends on units, row order or the labels' names.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from fairgap.missingness.em import PatternedRows
from fairgap.table.columns.labels import Levels

MOST_PATTERNS = 2_000
MOST_DIMENSIONS = 100
# Patterns × dimensions², which sets the memory and the time of one EM step.
MOST_MOMENTS = 500_000
MOST_INDICATORS = 8
FEWEST_LEVEL_ROWS = 2
SMALLEST_LEVEL_SHARE = 0.01


@dataclass(frozen=True)
class EncodedRows:
    table: PatternedRows
    # The columns that gave their blanks or their values to the test.
    used: list[str]
    # Columns left out, or reduced to their blanks, for want of time or of rows.
    skipped: list[str]


@dataclass(frozen=True)
class _Variable:
    name: str
    observed: np.ndarray
    content: np.ndarray | Levels

    def width(self, indicators: int) -> int:
        """How many dimensions the column takes, if text may have so many indicators."""
        if not isinstance(self.content, Levels):
            return 1
        counts = self.content.counts
        floor = max(FEWEST_LEVEL_ROWS, SMALLEST_LEVEL_SHARE * counts.sum())
        if len(counts) <= indicators + 1 and counts[-1] >= floor:
            return len(counts) - 1
        # Levels that tie at the cut-off all stay out: only their spelling could rank them.
        cut = counts[indicators] if len(counts) > indicators else 0
        return int(np.sum((counts >= floor) & (counts > cut)))

    def standardised(self, width: int, order: np.ndarray) -> np.ndarray:
        """Uncorrelated dimensions of mean 0 and variance 1, with zero where blank."""
        if not isinstance(self.content, Levels):
            return self.content[order, None]
        shares = self.content.counts[:width] / self.content.counts.sum()
        root = np.linalg.cholesky(np.diag(shares) - np.outer(shares, shares))
        lookup = np.zeros((len(self.content.counts) + 1, width))
        lookup[:-1] = (np.eye(len(lookup) - 1, width) - shares) @ np.linalg.inv(root).T
        return lookup.take(self.content.codes[order], axis=0)


def encode(features: pl.DataFrame) -> EncodedRows | None:
    """The rows to test, or None without two patterns and a column whose values vary."""
    blanks = {cells.name: cells.null_count() for cells in features.iter_columns()}
    partial = [name for name, number in blanks.items() if 0 < number < features.height]
    partial.sort(key=lambda name: -min(blanks[name], features.height - blanks[name]))
    if not partial:
        return None
    pattern, defining = _patterns(features, partial)
    counts = np.bincount(pattern)
    budget = min(MOST_DIMENSIONS, int((MOST_MOMENTS / len(counts)) ** 0.5), features.height // 2)
    complete = [name for name, number in blanks.items() if number == 0]
    names = [name for pair in zip_longest(complete, defining) for name in pair if name is not None]
    unread = iter(names)
    candidates = list(islice(_varying(features, unread), budget))
    chosen = _fit_into(candidates, budget)
    if not chosen:
        return None
    order = np.argsort(pattern.astype(np.uint16), kind="stable")
    firsts = order[np.cumsum(counts) - counts]
    values = np.hstack([column.standardised(width, order) for column, width in chosen])
    observed = np.column_stack([column.observed[firsts] for column, _ in chosen])
    observed = np.repeat(observed, [width for _, width in chosen], axis=1)
    valued = {column.name for column, _ in chosen}
    squeezed_out = {column.name for column in candidates} - valued
    skipped = (set(partial) - set(defining)) | set(unread) | squeezed_out
    return EncodedRows(
        PatternedRows(values, counts, observed),
        used=[name for name in blanks if name in valued or name in defining],
        skipped=[name for name in blanks if name in skipped],
    )


def _patterns(features: pl.DataFrame, partial: list[str]) -> tuple[np.ndarray, list[str]]:
    """Number each row's pattern, adding columns for as long as the patterns stay few enough."""
    pattern = np.zeros(features.height, dtype=np.intp)
    for index, name in enumerate(partial):
        split = 2 * pattern + features[name].is_null().to_numpy()
        present = np.bincount(split) > 0
        # Patterns of one row hold no evidence, so more of them only cost power and time.
        if present.sum() > min(MOST_PATTERNS, max(50, features.height // 2)):
            return pattern, partial[:index]
        pattern = (np.cumsum(present) - 1)[split]
    return pattern, partial


def _varying(features: pl.DataFrame, names: Iterator[str]) -> Iterator[_Variable]:
    """The columns with something to compare: no constants and no identifiers."""
    for name in names:
        cells = features[name]
        observed = cells.is_not_null().to_numpy()
        if not cells.dtype.is_numeric():
            column = _Variable(name, observed, Levels.of(cells))
            if column.width(MOST_INDICATORS):
                yield column
            continue
        numbers = cells.cast(pl.Float64).to_numpy()[observed]
        low, high = numbers.min() / 2, numbers.max() / 2
        # A spread in the last digits alone is rounding error.
        if high - low > 1e-14 * max(abs(low), abs(high)):
            numbers = (numbers / 2 - low) / (high - low)
            standard = np.zeros(len(cells))
            standard[observed] = (numbers - numbers.mean()) / numbers.std()
            yield _Variable(name, observed, standard)


def _fit_into(columns: list[_Variable], budget: int) -> list[tuple[_Variable, int]]:
    """Each column with its width, giving up rare levels before whole columns."""
    for indicators in range(MOST_INDICATORS, 0, -1):
        widths = [column.width(indicators) for column in columns]
        if sum(widths) <= budget:
            break
    chosen = [(column, width) for column, width in zip(columns, widths, strict=True) if width]
    # With no more values than dimensions, the other columns would fit a column exactly.
    while chosen:
        sparsest = min(chosen, key=lambda pair: np.count_nonzero(pair[0].observed))
        if np.count_nonzero(sparsest[0].observed) > sum(width for _, width in chosen) + 1:
            break
        chosen = [pair for pair in chosen if pair is not sparsest]
    return chosen
