"""Inverting a Gram matrix in which one factor may have thousands of levels.

That factor's block is diagonal, so it is eliminated first, and only the other columns are solved.
"""

from dataclasses import dataclass

import numpy as np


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
