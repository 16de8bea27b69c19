"""The outcomes as inputs to the group models, which never leave them out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

Outcomes = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class OutcomeCoding:
    """Decision and truth as a cell, and the score as a number and a flag for its blanks."""

    cell_of: np.ndarray
    score_levels: np.ndarray

    @classmethod
    def of(cls, outcomes: Outcomes, rows: int) -> "OutcomeCoding":
        counts = np.bincount(_combination(outcomes, rows), minlength=9)
        # A combination that the fitting sample lacks borrows the commonest one's cell.
        cell_of = np.cumsum(counts > 0) - 1
        cell_of[counts == 0] = cell_of[counts.argmax()]
        score = outcomes.get("score", np.empty(0))
        score = score[np.isfinite(score)]
        return cls(cell_of, np.quantile(score, [0.005, 0.5, 0.995]) if len(score) else score)

    @property
    def cells(self) -> int:
        return int(self.cell_of.max()) + 1

    def cell(self, outcomes: Outcomes, rows: int) -> np.ndarray:
        return self.cell_of[_combination(outcomes, rows)]

    def numbers(self, outcomes: Outcomes, rows: int) -> np.ndarray:
        if not len(self.score_levels):
            return np.empty((rows, 0))
        (low, middle, high), score = self.score_levels, outcomes["score"]
        spread = (np.clip(score, low, high) - middle) / ((high - low) or 1)
        return np.column_stack([np.nan_to_num(spread), spread > 0, np.isnan(score)])


def _combination(outcomes: Outcomes, rows: int) -> np.ndarray:
    combination = np.zeros(rows, np.intp)
    for role in ("decision", "truth"):
        if role in outcomes:
            combination = 3 * combination + np.where(
                np.isnan(outcomes[role]), 2, outcomes[role] > 0
            )
    return combination
