"""Where known rows are too scarce to stand in for the unknown ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from fairgap.membership.encoding import Column

_FLOOR = 0.05
# Small enough for thousands of levels to be scanned without a false alarm.
_BY_CHANCE = 1e-5


@dataclass(frozen=True)
class Overlap:
    """The floor on the chance of being known, and the levels of each feature that are under it.

    A smooth model pulls a branch that never asks for the group toward the other branches, and so
    hides it. Counting its rows does not.
    """

    floor: float
    deserted: Sequence[np.ndarray]

    @classmethod
    def of(cls, columns: Sequence[Column], known: np.ndarray) -> "Overlap":
        share = float(known.mean())
        # Where few groups are known at all, as in a small survey, a low chance is the normal one.
        floor = min(_FLOOR, share / 5)
        deserted = []
        for column in columns:
            counts = column.crosstab(known.astype(np.intp), 2)
            seen, rows = counts[:, 1], counts.sum(axis=1)
            deserted.append((seen < floor * rows) & (bdtr(seen, rows, share) < _BY_CHANCE))
        return cls(floor, deserted)

    def is_deserted(self, rows: np.ndarray) -> np.ndarray:
        """Which of the encoded `rows` (features × rows) have such a level."""
        found = np.zeros(rows.shape[1], bool)
        for deserted, levels in zip(self.deserted, rows, strict=True):
            if deserted.any():
                found |= deserted[levels]
        return found
