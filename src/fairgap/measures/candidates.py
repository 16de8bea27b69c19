"""The groups of an intersection that a row can be in, when only some of its parts are known."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Candidates:
    """`fits` is kinds × groups, with a last column for combinations that no known row has."""

    fits: np.ndarray
    kind_of_cell: np.ndarray

    @staticmethod
    def fitting(kinds: np.ndarray, groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """`kinds` and `groups` have a code for each part, or -1; `sizes` counts a part's codes."""
        fits = ((kinds[:, None] == groups) | (kinds[:, None] < 0)).all(axis=2)
        combinations = np.where(kinds < 0, sizes, 1).prod(axis=1)
        return np.column_stack([fits, combinations > fits.sum(axis=1)])

    def settle(
        self,
        cells: np.ndarray,
        upper: Collection[int],
        lower: Collection[int],
        outcomes: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which cells go to each side when `upper` is lifted, and which remain to be shared.

        With 0/1 `outcomes` each row has a best place. A score's best place depends on the others,
        so a row that fits either side is offered to both, which can only widen the bounds.
        """
        groups = np.arange(self.fits.shape[1])
        sides = np.isin(groups, list(upper)), np.isin(groups, list(lower))
        up, down, neither = (
            np.take(self.fits[:, side].any(axis=1), self.kind_of_cell[cells])
            for side in (*sides, ~(sides[0] | sides[1]))
        )
        forced = np.array([up & ~down & ~neither, down & ~up & ~neither])
        if outcomes is None:
            return forced, (up | down) & ~forced.any(axis=0)
        willing = np.array([up & (outcomes == 1), down & (outcomes == 0)])
        return forced | willing, np.zeros(len(cells), bool)
