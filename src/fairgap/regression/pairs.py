"""Comparable pairs, after the US Interagency Fair Lending Examination Procedures.

A pair is a row that fared worse, and a near neighbour on the other side that fared better and looks
no better. The nearest pairs are taken first, and no row is in more than a few.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

MOST_PAIRS = 3
# Distances are rounded, so that those equal on paper tie, and one at the tolerance is within it.
_DECIMALS = 9
_BATCH = 16
# Near pairs are listed all at once, within a radius that grows until it would hold this many.
_MOST_LISTED = 3_000_000
# That number is estimated from one row in so many.
_STRIDE = 30
_RADII = (0, *2.0 ** np.arange(-6, 1))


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
        pairing = _Pairing(self)
        outdone = self.outdone(worse, better)
        better = better[self.outcome[better] > self.outcome[worse].min()]
        for match in self.matches:
            # Rows that do not match lie beyond the tolerance.
            points = np.column_stack([2.0 * match, self.positions])
            if not pairing.take_listed(points, outdone, better):
                pairing.take_searched(points, outdone, better)
        return pairing.pairs

    def outdone(self, worse: np.ndarray, better: np.ndarray) -> np.ndarray:
        """The rows of `worse` that fared worse than any of `better`, such as the refused."""
        return worse[self.outcome[worse] < self.outcome[better].max()]


class _Pairing:
    """The pairs so far. Both ways of finding more take them in the same order."""

    def __init__(self, cases: Cases) -> None:
        self.cases, self.pairs = cases, list[Pair]()
        self.partners = defaultdict[int, list[int]](list)
        self.room = np.full(len(cases.merit), MOST_PAIRS)

    def take(self, distance: float, row: int, partner: int) -> None:
        if self.room[row] and self.room[partner] and partner not in self.partners[row]:
            self.pairs.append(Pair(distance, row, partner))
            self.partners[row].append(partner)
            self.room[row] -= 1
            self.room[partner] -= 1

    def take_listed(self, points: np.ndarray, rows: np.ndarray, partners: np.ndarray) -> bool:
        """List the pairs in bulk, and say whether that reached the tolerance.

        Rows drop out as they are used up, so a wider radius need not hold more pairs.
        """
        from scipy.spatial import KDTree

        merit, outcome = self.cases.merit, self.cases.outcome
        # A partner is no lower in either of these, which run from 0 to 1.
        leads = np.column_stack([_ranks(-merit), _ranks(outcome - merit)])
        for radius in _RADII:
            rows, partners = rows[self.room[rows] > 0], partners[self.room[partners] > 0]
            # Set off by the radius, the leads put a partner that is lower in one out of reach.
            own, other = (
                KDTree(
                    np.hstack([points[side], radius * (2 * leads[side] + offset)]),
                    balanced_tree=False,
                )
                for side, offset in ((rows, 1), (partners, 0))
            )
            reach = radius + 10**-_DECIMALS
            if (
                _STRIDE * KDTree(own.data[::_STRIDE]).count_neighbors(other, reach, np.inf)
                > _MOST_LISTED
            ):
                return False
            near = own.sparse_distance_matrix(other, reach, np.inf, output_type="ndarray")
            row, partner = rows[near["i"]], partners[near["j"]]
            distance = np.abs(points[row] - points[partner]).max(axis=1).round(_DECIMALS)
            fits = (merit[partner] <= merit[row]) & (outcome[partner] > outcome[row])
            listed = [values[fits & (distance <= radius)] for values in (distance, row, partner)]
            order = np.lexsort(listed[::-1])
            for batch in np.array_split(order, len(order) // 10_000 + 1):
                free = batch[self.room[listed[1][batch]] * self.room[listed[2][batch]] > 0]
                for pair in zip(*(values[free].tolist() for values in listed), strict=True):
                    self.take(*pair)
        return True

    def take_searched(self, points: np.ndarray, rows: np.ndarray, partners: np.ndarray) -> None:
        """Search row by row, where too many are near each other to be listed."""
        search, room = _Search(self.cases, points, partners, self.room), self.room
        rows = rows[room[rows] > 0]
        waiting = {row: search.nearest(row, self.partners[row]) for row in rows.tolist()}
        queue = [candidates.pop() for candidates in waiting.values() if candidates]
        heapq.heapify(queue)
        while queue:
            _, row, _ = pair = heapq.heappop(queue)
            self.take(*pair)
            if room[row]:
                waiting[row] = waiting[row] or search.nearest(row, self.partners[row])
                if waiting[row]:
                    heapq.heappush(queue, waiting[row].pop())


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1] / len(values)


class _Search:
    """A k-d tree of the possible partners. The caller lowers `room` as they are used."""

    def __init__(
        self, cases: Cases, points: np.ndarray, rows: np.ndarray, room: np.ndarray
    ) -> None:
        self.cases, self.points, self.rows, self.room = cases, points, rows, room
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
