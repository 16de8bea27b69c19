"""A regression's design matrix, held as numbers and level codes instead of as indicators.

A control with thousands of levels then costs one integer for each row. Its block of the Gram
matrix is diagonal, so it is eliminated first, and only the other columns are solved.

A row of uncertain group enters once for each group. Those copies are its *layers*: they share the
controls, so only the group's codes and the weights have the shape layers × rows. Known groups need
one layer.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Rows that are multiplied at once.
_BLOCK = 8_192


@dataclass(frozen=True)
class Factor:
    """Indicators for the codes 1 to `width`. Code 0 is the baseline, and has no column."""

    codes: np.ndarray
    width: int

    def take(self, rows: np.ndarray) -> "Factor":
        return Factor(self.codes[..., rows], self.width)

    def sums(self, weight: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes.ravel(), weight.ravel(), self.width + 1)[1:]

    def pair_sums(self, other: "Factor", weight: np.ndarray) -> np.ndarray:
        shape = self.width + 1, other.width + 1
        pairs = (self.codes * shape[1] + other.codes).ravel()
        return np.bincount(pairs, weight.ravel(), shape[0] * shape[1]).reshape(shape)[1:, 1:]


@dataclass(frozen=True)
class Design:
    """The columns of `numbers` (stored as columns × rows), then each factor's, then the groups'."""

    numbers: np.ndarray
    factors: tuple[Factor, ...]
    groups: Factor

    @cached_property
    def spans(self) -> list[slice]:
        """Where each factor's columns lie, and last the groups'."""
        widths = [factor.width for factor in (*self.factors, self.groups)]
        ends = len(self.numbers) + np.cumsum(widths)
        return [slice(end - width, end) for width, end in zip(widths, ends, strict=True)]

    @property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    @property
    def widest(self) -> slice:
        """The columns of the factor with most levels. Its block of the Gram matrix is diagonal."""
        return max(self.spans[:-1], key=lambda span: span.stop - span.start, default=slice(0, 0))

    def column_of(self, group: int) -> int:
        return int(self.spans[-1].start) + group - 1

    def take(self, rows: np.ndarray) -> "Design":
        factors = tuple(factor.take(rows) for factor in self.factors)
        return Design(self.numbers[:, rows], factors, self.groups.take(rows))

    def predict_as_reference(self, coefficients: np.ndarray) -> np.ndarray:
        """X·b for each row, were it in the reference group."""
        result = coefficients[: len(self.numbers)] @ self.numbers
        for factor, span in zip(self.factors, self.spans, strict=False):
            result += np.append(0, coefficients[span]).take(factor.codes)
        return result

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """X·b for each layer and row."""
        effects = np.append(0, coefficients[self.spans[-1]])
        return self.predict_as_reference(coefficients) + effects.take(self.groups.codes)

    def sums(self, weight: np.ndarray) -> np.ndarray:
        """Xᵀ·w"""
        return np.concatenate([self.numbers @ weight.sum(axis=0), self._level_sums(weight)])

    def _level_sums(self, weight: np.ndarray) -> np.ndarray:
        total = weight.sum(axis=0)
        levels = (factor.sums(total) for factor in self.factors)
        return np.concatenate([*levels, self.groups.sums(weight)])

    def gram(self, weight: np.ndarray) -> np.ndarray:
        """Xᵀ·diag(w)·X"""
        gram, total = np.zeros((self.width, self.width)), weight.sum(axis=0)
        count = len(self.numbers)
        for start in range(0, len(total), _BLOCK):
            block = self.numbers[:, start : start + _BLOCK]
            gram[:count, :count] += block * total[start : start + _BLOCK] @ block.T
        for index, column in enumerate(self.numbers):
            gram[index, count:] = gram[count:, index] = self._level_sums(weight * column)
        factors = (*self.factors, self.groups)
        for index, (factor, span) in enumerate(zip(factors, self.spans, strict=True)):
            shaped = weight if factor is self.groups else total
            np.fill_diagonal(gram[span, span], factor.sums(shaped))
            for earlier, earlier_span in zip(factors[:index], self.spans, strict=False):
                gram[earlier_span, span] = earlier.pair_sums(factor, shaped)
                gram[span, earlier_span] = gram[earlier_span, span].T
        return gram

    def quadratic(self, matrix: np.ndarray) -> np.ndarray:
        """xᵀ·M·x for each layer and row, where M is symmetric."""
        result, count = np.zeros(self.groups.codes.shape), len(self.numbers)
        for column, line in zip(self.numbers, matrix, strict=False):
            result += column * self.predict(np.append(line[:count], 2 * line[count:]))
        factors = (*self.factors, self.groups)
        for index, (factor, span) in enumerate(zip(factors, self.spans, strict=True)):
            result += np.append(0, np.diag(matrix)[span]).take(factor.codes)
            for earlier, earlier_span in zip(factors[:index], self.spans, strict=False):
                block = np.pad(matrix[earlier_span, span], (1, 0))
                result += 2 * block[earlier.codes, factor.codes]
        return result

    def row_sums(self, weight: np.ndarray) -> "csr_array":
        """Σ w·x over each row's layers: rows × columns."""
        from scipy.sparse import csr_array, hstack

        total = weight.sum(axis=0)
        blocks = [csr_array((self.numbers * total).T)]
        for factor in (*self.factors, self.groups):
            values = weight if factor is self.groups else total
            places = np.indices(values.shape)[-1].ravel(), factor.codes.ravel()
            shape = len(total), factor.width + 1
            blocks.append(csr_array((values.ravel(), places), shape=shape)[:, 1:])
        return hstack(blocks, format="csr")


@dataclass(frozen=True)
class SolvedColumns:
    """Which of a design's columns are solved for."""

    # The widest factor's, and the others that are kept.
    wide: slice
    narrow: np.ndarray
    # Columns that take part in an exact dependence, so that their coefficients are arbitrary.
    aliased: np.ndarray

    @classmethod
    def of(cls, gram: np.ndarray, wide: slice) -> "SolvedColumns":
        """Drop the last column of each exact dependence, as R does, but none that is `wide`."""
        narrow = np.delete(np.arange(len(gram)), wide)
        scale = np.sqrt(np.where(np.diag(gram) != 0, np.abs(np.diag(gram)), 1))
        loadings, reduced = _eliminated(gram, wide, narrow)
        sizes, directions = np.linalg.eigh(reduced / np.outer(scale[narrow], scale[narrow]))
        null = directions[:, np.abs(sizes) < 1e-11]
        whole = np.zeros((len(gram), null.shape[1]))
        whole[narrow] = null
        whole[wide] = -loadings.T @ (null / scale[narrow, None]) * scale[wide, None]
        aliased = np.sum(np.linalg.qr(whole).Q ** 2, axis=1) > 1e-9
        return cls(wide, np.delete(narrow, _last_independent(null)), aliased)

    @property
    def kept(self) -> np.ndarray:
        kept = np.isin(np.arange(len(self.aliased)), self.narrow)
        kept[self.wide] = True
        return kept

    def without(self, column: int) -> "SolvedColumns":
        return SolvedColumns(self.wide, self.narrow[self.narrow != column], self.aliased)

    def inverse(self, gram: np.ndarray) -> np.ndarray:
        """The Gram matrix's inverse, with zeros for the columns that are left out."""
        wide, narrow = self.wide, self.narrow
        loadings, reduced = _eliminated(gram, wide, narrow)
        lengths = np.sqrt(np.abs(np.diag(gram)[narrow]))
        scale = np.outer(lengths, lengths)
        inner = np.linalg.inv(reduced / scale) / scale
        inner = (inner + inner.T) / 2
        inverse, across = np.zeros_like(gram), -inner @ loadings
        inverse[np.ix_(narrow, narrow)] = inner
        inverse[narrow, wide], inverse[wide, narrow] = across, across.T
        block = inverse[wide, wide]
        block[:] = -loadings.T @ across
        np.fill_diagonal(block, np.diag(block) + 1 / np.diag(gram)[wide])
        return inverse


def _eliminated(gram: np.ndarray, wide: slice, narrow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The narrow columns' means in each wide level, and their Gram matrix about those means."""
    across = gram[narrow, wide]
    loadings = across / np.diag(gram)[wide]
    return loadings, gram[np.ix_(narrow, narrow)] - loadings @ across.T


def _last_independent(null: np.ndarray) -> list[int]:
    """Rows that span all of `null`, taken from the last one up."""
    chosen, remaining = [], null.copy()
    for row in reversed(range(len(null))):
        if (length := np.linalg.norm(remaining[row])) > 1e-5:
            direction = remaining[row] / length
            remaining -= np.outer(remaining @ direction, direction)
            chosen.append(row)
    return chosen
