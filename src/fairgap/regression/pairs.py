"""Comparable pairs, after the US Interagency Fair Lending Examination Procedures.

A pair is a row that fared worse, and a near neighbour on the other side that fared better and looks
no better. The nearest pairs are taken first, and no row is in more than a few.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

MOST_PAIRS = 3
# Distances are rounded, so that those equal on paper tie, and one at the tolerance is within it.
_DECIMALS = 9
_BATCH = 16


class Pair(NamedTuple):
    distance: float
    row: int
    partner: int


@dataclass(frozen=True)
class Cases:
    """More merit and outcome are good. `positions` is rows × controls, each over its tolerance."""

    merit: np.ndarray
    outcome: np.ndarray
    positions: np.ndarray
    # Codes on which the rows of a pair agree. Each is tried in turn, for rows that still have room.
    matches: Sequence[np.ndarray]

    def pairs(self, worse: np.ndarray, better: np.ndarray) -> list[Pair]:
        """Pair rows of `worse` with rows of `better`. Ties go to the earlier rows.

        The distance is the largest difference in any position, and at most 1.
        """
        pairs = list[Pair]()
        partners: dict[int, list[int]] = {row: [] for row in self.outdone(worse, better).tolist()}
        room = np.full(len(self.merit), MOST_PAIRS)
        better = better[self.outcome[better] > self.outcome[worse].min()]
        for match in self.matches:
            search = _Search(self, match, better, room)
            waiting = {row: search.nearest(row, partners[row]) for row in partners if room[row]}
            queue = [candidates.pop() for candidates in waiting.values() if candidates]
            heapq.heapify(queue)
            while queue:
                _, row, partner = pair = heapq.heappop(queue)
                if room[partner]:
                    pairs.append(pair)
                    partners[row].append(partner)
                    room[row] -= 1
                    room[partner] -= 1
                if room[row]:
                    waiting[row] = waiting[row] or search.nearest(row, partners[row])
                    if waiting[row]:
                        heapq.heappush(queue, waiting[row].pop())
        return pairs

    def outdone(self, worse: np.ndarray, better: np.ndarray) -> np.ndarray:
        """The rows of `worse` that fared worse than any of `better`, such as the refused."""
        return worse[self.outcome[worse] < self.outcome[better].max()]


class _Search:
    """A k-d tree of the possible partners. The caller lowers `room` as they are used."""

    def __init__(self, cases: Cases, match: np.ndarray, rows: np.ndarray, room: np.ndarray) -> None:
        self.cases, self.rows, self.room = cases, rows, room
        # Rows that do not match lie beyond the tolerance.
        self.points = np.column_stack([2.0 * match, cases.positions])
        self._index()

    def nearest(self, row: int, taken: list[int]) -> list[Pair]:
        """The row's next few possible pairs, with the nearest last."""
        if self.passed_over > len(self.rows):
            self._index()
        cases, point, reach, radius = self.cases, tuple(self.points[row]), _BATCH, 0.0
        while radius < 1:
            radius, near, distances = self.ball(point, reach)
            fits = self.room[near] > 0
            self.passed_over += len(near) - int(np.count_nonzero(fits))
            fits &= cases.merit[near] <= cases.merit[row]
            fits &= cases.outcome[near] > cases.outcome[row]
            for used in taken:
                fits &= near != used
            if len(places := np.flatnonzero(fits)[:_BATCH][::-1]):
                return [Pair(float(distances[place]), row, int(near[place])) for place in places]
            reach = 4 * max(reach, len(near))
        return []

    def _ball(self, point: tuple[float, ...], reach: int) -> tuple[float, np.ndarray, np.ndarray]:
        """The radius that holds `reach` rows, or 1; those rows in order; and their distances."""
        radius = min(self.tree.query(point, [reach], p=np.inf)[0][0].round(_DECIMALS), 1)
        near = self.rows[self.tree.query_ball_point(point, radius + 10**-_DECIMALS, p=np.inf)]
        distances = np.abs(self.points[near] - point).max(axis=1).round(_DECIMALS)
        order = np.lexsort((near, distances))[: np.count_nonzero(distances <= radius)]
        return radius, near[order], distances[order]

    def _index(self) -> None:
        from scipy.spatial import KDTree

        self.rows, self.passed_over = self.rows[self.room[self.rows] > 0], 0
        self.tree = KDTree(self.points[self.rows])
        # Where the controls take few values, many rows ask about the same large ball.
        self.ball = lru_cache(256)(self._ball)
