"""In a wide table, each number is drawn from its closest columns and one index of all the others.

The indices come from a single inverse for each sweep, and all of them from one matrix product.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairgap.impute.encoded import CodedColumn

MOST_UNSCREENED = 64
CLOSEST = 8
# With fewer rows for each column, an index would mostly fit noise.
_ROWS_PER_COLUMN = 10
# Labels are never screened, so a table with many of them would gain nothing.
_NUMBERS_PER_LABEL = 8


def needs_screening(columns: Sequence[CodedColumn]) -> bool:
    labels = sum(column.is_label for column in columns)
    numbers = len(columns) - labels
    is_wide = numbers > max(MOST_UNSCREENED, _NUMBERS_PER_LABEL * labels)
    return is_wide and len(columns[0].values) >= _ROWS_PER_COLUMN * numbers


@dataclass(frozen=True)
class Screen:
    columns: Sequence[int]
    closest: Mapping[int, Sequence[int]]
    # A row for each column: the weights of its index.
    weights: np.ndarray

    @classmethod
    def of(
        cls, encoded: Mapping[int, np.ndarray], ruled: Collection[int], rng: np.random.Generator
    ) -> "Screen":
        """Screen a completed table. Columns that a rule ties together stay out of every index."""
        columns = [col for col in encoded if col not in ruled]
        matrix = np.stack([encoded[col] for col in columns])
        size, rows = matrix.shape
        means = matrix.mean(axis=1, dtype=float)
        scatter = matrix @ matrix.T - rows * np.outer(means, means) + 1e-4 * rows * np.eye(size)
        # Bartlett's draw of the precision matrix from its posterior.
        noise = np.tril(rng.standard_normal((size, size)), -1)
        noise += np.diag(np.sqrt(rng.chisquare(rows - 1 - np.arange(size))))
        root = np.linalg.cholesky(np.linalg.inv(scatter)) @ noise
        precision = root @ root.T
        weights = np.eye(size) - precision / precision.diagonal()[:, None]
        strength = abs(weights) / np.sqrt(precision.diagonal()) - np.eye(size)
        nearest = np.argsort(-strength, axis=1)[:, :CLOSEST]
        np.put_along_axis(weights, nearest, 0, axis=1)
        closest = dict(zip(columns, np.take(columns, nearest).tolist(), strict=True))
        return cls(columns, closest, weights.astype(np.float32))

    def indices(self, encoded: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
        product = self.weights @ np.stack([encoded[col] for col in self.columns])
        return dict(zip(self.columns, product, strict=True))
