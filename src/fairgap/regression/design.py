"""A regression's design matrix, which is never held whole unless it is small.

Its numbers, and the indicators of narrow factors, are written out a block of rows at a time. A
control with thousands of levels costs one integer for each row. Its block of the Gram matrix is
diagonal, so it is eliminated first, and only the other columns are solved.

A row of uncertain group enters once for each group. Those copies are its *layers*: they share the
controls, so only the group's codes and the weights have the shape layers × rows. Known groups need
one layer.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Rows = slice | np.ndarray

# A block's rows: few enough that it stays in the processor's cache.
BLOCK = 4_096
# The blocks of a larger design are written out anew for each product.
MOST_KEPT_CELLS = 2**24
# Factors up to this wide are quicker as indicators, and so are those of up to this many cells.
_NARROW, _FEW_CELLS = 6, 2**15
# An eigenvalue of the scaled Gram matrix below this marks an exact dependence.
_SINGULAR = 1e-11


@dataclass(frozen=True)
class Factor:
    """Indicators for the codes 1 to `width`. Code 0 is the baseline, and has no column."""

    codes: np.ndarray
    width: int

    def take(self, rows: np.ndarray) -> "Factor":
        return Factor(self.codes[..., rows], self.width)

    def sums(self, weight: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes.ravel(), weight.ravel(), self.width + 1)[1:]

    def pairs(self, other: "Factor") -> np.ndarray:
        """Each row's cell in the table of both factors' codes."""
        return np.multiply(self.codes, other.width + 1, dtype=np.intp) + other.codes

    def pair_sums(self, other: "Factor", weight: np.ndarray) -> np.ndarray:
        shape = self.width + 1, other.width + 1
        return np.bincount(self.pairs(other), weight, shape[0] * shape[1]).reshape(shape)[1:, 1:]


class _Block(NamedTuple):
    rows: slice
    # Columns × rows, and the wide factors' indicators as rows × columns.
    dense: np.ndarray
    sparse: "csr_array | None"


@dataclass(frozen=True)
class Design:
    """The intercept and the slopes, then each factor's columns, then the groups'."""

    # Each gives some columns for the rows asked of it. With the intercept they are `numbers` many.
    slopes: Sequence[Callable[[Rows], Sequence[np.ndarray]]]
    numbers: int
    factors: tuple[Factor, ...]
    groups: Factor

    @cached_property
    def spans(self) -> list[slice]:
        """Where each factor's columns lie, and last the groups'."""
        widths = [factor.width for factor in (*self.factors, self.groups)]
        ends = self.numbers + np.cumsum(widths)
        return [slice(end - width, end) for width, end in zip(widths, ends, strict=True)]

    @property
    def rows(self) -> int:
        return self.groups.codes.shape[1]

    @property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    @property
    def widest(self) -> slice:
        """The columns of the factor with most levels. Its block of the Gram matrix is diagonal."""
        return max(self.spans[:-1], key=lambda span: span.stop - span.start, default=slice(0, 0))

    def column_of(self, group: int) -> int:
        return int(self.spans[-1].start) + group - 1

    def predict_as_reference(self, coefficients: np.ndarray) -> np.ndarray:
        """X·b for each row, were it in the reference group."""
        result, of_dense = np.empty(self.rows), coefficients[self._dense]
        for rows, dense, sparse in self._blocks():
            result[rows] = of_dense @ dense
            if sparse is not None:
                result[rows] += sparse @ coefficients
        return result

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """X·b for each layer and row."""
        result = np.append(0, coefficients[self.spans[-1]]).take(self.groups.codes)
        result += self.predict_as_reference(coefficients)
        return result

    def sums(self, weight: np.ndarray) -> np.ndarray:
        """Xᵀ·w"""
        sums, total = np.zeros(self.width), weight.sum(axis=0)
        sums[self._dense] = sum(dense @ total[rows] for rows, dense, _ in self._blocks())
        for factor, span in self._wide:
            sums[span] = factor.sums(total)
        sums[self.spans[-1]] = self.groups.sums(weight)
        return sums

    def gram(self, weight: np.ndarray) -> np.ndarray:
        """Xᵀ·diag(w)·X"""
        total, groups, count = weight.sum(axis=0), self.spans[-1], len(self._dense)
        outer = np.r_[self._dense, groups]
        products = np.zeros((self.width, len(outer)))
        for rows, dense, sparse in self._blocks():
            weighted = np.empty((len(outer), dense.shape[1]))
            np.multiply(dense, total[rows], out=weighted[:count])
            weighted[count:] = self._by_group(weight, rows)
            products[self._dense] += dense @ weighted.T
            if sparse is not None:
                products += sparse.T @ weighted.T
        products[groups] = np.c_[products[self._dense, count:].T, np.diag(self.groups.sums(weight))]
        gram = np.zeros((self.width, self.width))
        gram[:, outer], gram[outer] = products, products.T
        for factor, span in self._wide:
            np.fill_diagonal(gram[span, span], factor.sums(total))
        for (first, first_span), (second, span) in combinations(self._wide, 2):
            gram[first_span, span] = first.pair_sums(second, total)
            gram[span, first_span] = gram[first_span, span].T
        return gram

    def quadratic(self, matrix: np.ndarray) -> np.ndarray:
        """xᵀ·M·x for each layer and row, where M is symmetric."""
        groups, count = self.spans[-1], len(self._dense)
        result = np.append(0, np.diag(matrix)[groups]).take(self.groups.codes)
        # A term off the diagonal occurs twice. The last column is the reference group's.
        doubled = np.c_[2 * matrix[:, np.r_[self._dense, groups]], np.zeros(self.width)]
        doubled[self._dense, :count] /= 2
        of_dense = doubled[self._dense]
        for rows, dense, sparse in self._blocks():
            products = dense.T @ of_dense
            if sparse is not None:
                products += sparse @ doubled
            result[:, rows] += np.einsum("ij,ji->i", products[:, :count], dense)
            own = self.groups.codes[:, rows] - 1
            result[:, rows] += products[:, count:][np.arange(len(products)), own]
        for factor, span in self._wide:
            result += np.append(0, np.diag(matrix)[span]).take(factor.codes)
        for (first, first_span), (second, span) in combinations(self._wide, 2):
            result += np.pad(2 * matrix[first_span, span], (1, 0)).take(first.pairs(second))
        return result

    def squares(self, root: np.ndarray) -> np.ndarray:
        """The `quadratic` of R·Rᵀ, which is quicker where R has few columns."""
        effects = np.vstack([np.zeros(root.shape[1]), root[self.spans[-1]]])
        result, of_dense = np.sum(effects**2, axis=1).take(self.groups.codes), root[self._dense]
        for rows, dense, sparse in self._blocks():
            products = dense.T @ of_dense
            if sparse is not None:
                products += sparse @ root
            across = (products @ effects.T)[np.arange(len(products)), self.groups.codes[:, rows]]
            result[:, rows] += np.einsum("ij,ij->i", products, products) + 2 * across
        return result

    def row_sums(self, weight: np.ndarray, rows: Rows = slice(None)) -> "csr_array":
        """Σ w·x over the layers of each of the `rows`: rows × columns."""
        from scipy.sparse import csr_array, hstack

        total = weight[:, rows].sum(axis=0)
        levels = self._indicators(list(zip(self.factors, self.spans, strict=False)), rows)
        blocks = (
            (self._written(rows, ()) * total).T,
            levels[:, self.numbers : self.spans[-1].start] * total[:, None],
            self._by_group(weight, rows).T,
        )
        return hstack(list(map(csr_array, blocks)), format="csr")

    def _is_narrow(self, factor: Factor) -> bool:
        return factor.width <= _NARROW + _FEW_CELLS // self.rows

    @cached_property
    def _wide(self) -> list[tuple[Factor, slice]]:
        placed = zip(self.factors, self.spans, strict=False)
        return [(factor, span) for factor, span in placed if not self._is_narrow(factor)]

    @cached_property
    def _dense(self) -> np.ndarray:
        """The columns that are written out."""
        is_dense = np.ones(self.spans[-1].start, bool)
        for _, span in self._wide:
            is_dense[span] = False
        return np.flatnonzero(is_dense)

    def _blocks(self) -> Iterable[_Block]:
        if self.rows * (len(self._dense) + 2 * len(self._wide)) <= MOST_KEPT_CELLS:
            return self._kept_blocks
        return map(self._block, range(0, self.rows, BLOCK))

    @cached_property
    def _kept_blocks(self) -> list[_Block]:
        return list(map(self._block, range(0, self.rows, BLOCK)))

    def _block(self, start: int) -> _Block:
        rows = slice(start, start + BLOCK)
        dense = self._written(rows, filter(self._is_narrow, self.factors))
        return _Block(rows, dense, self._indicators(self._wide, rows) if self._wide else None)

    def _written(self, rows: Rows, factors: Iterable[Factor]) -> np.ndarray:
        slopes = (columns for slopes in self.slopes for columns in slopes(rows))
        levels = (each.codes[rows] == np.arange(1, each.width + 1)[:, None] for each in factors)
        return np.vstack([np.ones(len(self.groups.codes[0, rows])), *slopes, *levels])

    def _indicators(self, factors: Sequence[tuple[Factor, slice]], rows: Rows) -> "csr_array":
        """Rows × all columns. A baseline is stored as a zero, so that every row is as long."""
        from scipy.sparse import csr_array

        codes = np.empty((len(self.groups.codes[0, rows]), len(factors)), np.int32)
        for place, (factor, _) in enumerate(factors):
            codes[:, place] = factor.codes[rows]
        columns = codes + np.array([span.start - 1 for _, span in factors], np.int32)
        ends = np.arange(len(codes) + 1, dtype=np.int32) * len(factors)
        stored = (codes > 0).ravel().astype(float), columns.ravel(), ends
        return csr_array(stored, shape=(len(codes), self.width))

    def _by_group(self, weight: np.ndarray, rows: Rows) -> np.ndarray:
        """The rows' weight in each group but the reference: groups × rows."""
        codes = self.groups.codes[:, rows]
        size = codes.shape[1]
        cells = Factor(codes * size + np.arange(1, size + 1), (self.groups.width + 1) * size)
        return cells.sums(weight[:, rows]).reshape(-1, size)[1:]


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
        reduced /= np.outer(scale[narrow], scale[narrow])
        with suppress(np.linalg.LinAlgError):
            # Far quicker than the eigenvalues, and it succeeds only if none is small.
            np.linalg.cholesky(reduced - _SINGULAR * np.eye(len(narrow)))
            return cls(wide, narrow, np.zeros(len(gram), bool))
        sizes, directions = np.linalg.eigh(reduced)
        null = directions[:, np.abs(sizes) < _SINGULAR]
        whole = np.zeros((len(gram), null.shape[1]))
        whole[narrow] = null
        whole[wide] = -loadings.T @ (null / scale[narrow, None]) * scale[wide, None]
        aliased = np.sum(np.linalg.qr(whole).Q ** 2, axis=1) > 1e-9
        return cls(wide, np.delete(narrow, _last_independent(null)), aliased)

    @property
    def kept(self) -> np.ndarray:
        kept = np.zeros(len(self.aliased), bool)
        kept[self.narrow] = kept[self.wide] = True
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
