"""The rows of one regression: their outcome, how much each counts, and its share in each group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairgap.measures.explained import counted_quantiles
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.regression.design import Factor
from fairgap.table.groups import REST


@dataclass(frozen=True)
class Sample:
    """A regression's rows. One with count c is c people, each of a `weight` that averages 1."""

    attribute: str
    # The reference, then the other groups that have rows; and their columns in the membership.
    labels: tuple[str, ...]
    columns: tuple[int, ...]
    rest: int
    # Each row's cell in the membership's tally, and its place among the table's rows.
    cells: np.ndarray
    places: np.ndarray
    outcome: np.ndarray
    binary: bool
    weight: np.ndarray
    count: np.ndarray
    clusters: np.ndarray | None
    # Layers × rows.
    groups: Factor
    shares: np.ndarray
    # For memberships that were fitted to the outcome: adds their own uncertainty to the terms of
    # an estimate, which are cells × groups.
    correction: Callable[[np.ndarray], np.ndarray] | None = None

    @classmethod
    def of(
        cls, membership: Membership, measure: Measure, kept: np.ndarray | None = None
    ) -> "Sample | None":
        """The `kept` rows that have an outcome and a group, if any can be compared."""
        tally, matrix = membership.tally, membership.matrix[:, :-1]
        outcome, counted = measure.terms(tally)
        used = (counted > 0) & (tally.weight > 0) & (abs(matrix).sum(axis=1) > 0)
        places = np.arange(len(used)) if tally.place is None else tally.place
        cells = np.flatnonzero(used if kept is None else used & kept[places])
        matrix, count, weight = matrix[cells], tally.rows[cells], tally.weight[cells]
        present = weight @ matrix > 0
        others = [code for code in np.flatnonzero(present).tolist() if code != membership.reference]
        if not (others and present[membership.reference]):
            return None
        columns = (membership.reference, *others)
        code_of = np.zeros(len(present), np.intp)
        code_of[others] = np.arange(len(others)) + 1
        if membership.method == "known":
            codes = (matrix @ code_of).astype(np.intp)[None]
            shares = np.broadcast_to(1.0, codes.shape)
        else:
            shares = np.ascontiguousarray(matrix.T * present[:, None])
            codes = np.broadcast_to(code_of[:, None], shares.shape)
        clusters = tally.cluster
        if clusters is not None:
            clusters = np.unique(clusters[cells], return_inverse=True)[1]
        return cls(
            attribute=membership.attribute,
            labels=tuple(membership.names[column] for column in columns),
            columns=columns,
            rest=membership.rest,
            cells=cells,
            places=places[cells],
            outcome=outcome[cells],
            binary=measure.is_proportion,
            weight=weight / count * (count.sum() / weight.sum()),
            count=count.astype(float),
            clusters=clusters,
            groups=Factor(codes, len(others)),
            shares=shares,
        )

    @classmethod
    def of_rows(cls, outcome: np.ndarray, count: np.ndarray, groups: np.ndarray) -> "Sample":
        """For a linear fit that only predicts: unweighted rows, in groups that have no names."""
        rows, ones, others = np.arange(len(count)), np.ones(len(count)), int(groups.max())
        codes, labels = Factor(groups[None], others), ("",) * (others + 1)
        return cls(
            "", labels, (), 0, rows, rows, outcome, False, ones, count, None, codes, ones[None]
        )

    @property
    def people(self) -> int:
        return round(self.count.sum())

    @cached_property
    def mass(self) -> np.ndarray:
        """The weight of each layer and row in a sum."""
        return self.shares * (self.weight * self.count)

    @cached_property
    def likeliest(self) -> np.ndarray:
        """The group that each row has its largest share in."""
        if len(self.shares) == 1:
            return self.groups.codes[0]
        return np.take_along_axis(self.groups.codes, self.shares.argmax(axis=0)[None], 0)[0]

    def mean_weights(self, group: int) -> np.ndarray:
        """One person's weight in the group's mean, for each layer and row."""
        weights = self.shares * self.weight * (self.groups.codes == group)
        return weights / np.sum(weights @ self.count)

    def split(self, places: np.ndarray) -> tuple["Sample", np.ndarray]:
        """Share each row's people equally among its entries in `places`, which are in order.

        Also returns each new row's entry.
        """
        first = np.searchsorted(places, self.places)
        pieces = np.searchsorted(places, self.places, "right") - first
        if np.all(pieces == 1):
            return self, first
        rows = np.repeat(np.arange(len(pieces)), pieces)
        split = replace(
            self,
            cells=self.cells[rows],
            places=self.places[rows],
            outcome=self.outcome[rows],
            weight=self.weight[rows],
            count=self.count[rows] / pieces[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            groups=self.groups.take(rows),
            shares=self.shares[:, rows],
        )
        return split, first[rows] + np.arange(len(rows)) - np.searchsorted(rows, rows)

    def pooled(self) -> "Sample":
        """The sample with all groups but the reference merged into one."""
        groups = Factor(np.minimum(self.groups.codes, 1), 1)
        labels, columns = (self.labels[0], REST), (self.columns[0], self.rest)
        return replace(self, labels=labels, columns=columns, groups=groups)


def counted_median(values: np.ndarray, count: np.ndarray) -> float:
    return float(counted_quantiles(values, count, 0.5))
