"""Encoded rows, and their form for models that need plain numbers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from fairgap.core.errors import InputError

MAX_COLUMNS = 4_000
# Standard deviations beyond which a number counts no further, so that a typo cannot overflow.
_FARTHEST = 1e3
# The square of a larger number could overflow.
_LARGEST = 1e100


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
