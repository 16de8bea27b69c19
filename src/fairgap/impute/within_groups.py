"""One draw of donors for a regression's controls, from a blank's own group where that is large.

A model for all groups is wrong for each wherever a relation is not linear, and it errs differently
in each. That difference would come out as a gap.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fairgap.impute.chain import Chain, ChainSettings
from fairgap.impute.clusters import is_constant, known_siblings
from fairgap.impute.encoded import CodedColumn, Coding, lay_out
from fairgap.impute.guided import ChainSpec, GuidedChain, Tilt
from fairgap.impute.linear import fit_linear
from fairgap.impute.shifts import Shift
from fairgap.impute.structure import tilt_of
from fairgap.table.table import NUMBER

SWEEPS = 5
# A group with fewer known values than this borrows everyone's.
FEWEST_OWN_DONORS = 50


@dataclass(frozen=True)
class DonorSearch:
    """`holed` are the columns to fill. `tilts` holds a label's shifts, each with its rows."""

    holed: Sequence[CodedColumn]
    predictors: Sequence[CodedColumn]
    clusters: np.ndarray | None = None
    tilts: Mapping[int, Sequence[tuple[Shift, np.ndarray]]] = field(default_factory=dict)

    def donors(self, members: np.ndarray, seed: int) -> np.ndarray:
        """Holed columns × rows: the row whose value each takes. `members` is groups × rows."""
        siblings = np.array([self._sibling(column) for column in self.holed])
        holed = [_taken(*pair) for pair in zip(self.holed, siblings, strict=True)]
        blank = np.array([column.blank for column in holed])
        search, donors = replace(self, holed=holed), np.indices(blank.shape)[1]
        waiting = blank.sum(axis=0) > 0
        for number, inside in enumerate(members == 1):
            is_large = (~blank[:, inside]).sum(axis=1).min() >= FEWEST_OWN_DONORS
            # A label that is shifted may be too rare for a model in one group.
            if is_large and not self.tilts and waiting[inside].any():
                rows = np.flatnonzero(inside)
                donors[:, rows] = rows[search._among(rows)._drawn(seed + number + 1)]
                waiting[rows] = False
        if waiting.any():
            groups = [as_numbers(member) for member in members[1:] if np.ptp(member)]
            everyone = replace(search, predictors=[*self.predictors, *groups])
            donors[:, waiting] = everyone._drawn(seed)[:, waiting]
        return np.take_along_axis(siblings, donors, 1)

    def _sibling(self, column: CodedColumn) -> np.ndarray:
        """Each row itself or, for a value that never varies in a cluster, a row that has it."""
        rows = np.arange(len(column.values))
        if self.clusters is None or not is_constant(column, self.clusters):
            return rows
        known = known_siblings(column, self.clusters)
        return np.where(known >= 0, known, rows)

    def _among(self, rows: np.ndarray) -> "DonorSearch":
        holed = [_taken(column, rows) for column in self.holed]
        predictors = (_taken(column, rows) for column in self.predictors)
        clusters = self.clusters
        if clusters is not None:
            clusters = np.unique(clusters[rows], return_inverse=True)[1]
        return DonorSearch(holed, [each for each in predictors if np.ptp(each.values)], clusters)

    def _drawn(self, seed: int) -> np.ndarray:
        columns, clusters = dict(enumerate([*self.holed, *self.predictors])), self.clusters
        several = sum(column.blank.any() for column in self.holed) > 1
        settings = ChainSettings(fit_linear, SWEEPS if several else 1, False, False, seed)
        spec = ChainSpec()
        if clusters is not None:
            constants = (col for col, each in enumerate(self.holed) if is_constant(each, clusters))
            spec = ChainSpec(is_clustered=True, constants=frozenset(constants))
        if self.tilts or spec.is_needed(list(columns.values())):
            chain = GuidedChain(columns, clusters, spec, settings)
            fills = chain.complete(columns, clusters, self._tilts(columns))
        else:
            fills = Chain(columns, settings).complete(columns)
        donors = np.indices((len(self.holed), len(columns[0].values)))[1]
        for col, fill in fills.items():
            donors[col, columns[col].unknown] = fill.donors
        return donors

    def _tilts(self, columns: Mapping[int, CodedColumn]) -> dict[int, list[Tilt]]:
        fields = lay_out(columns)
        return {
            col: [
                tilt_of(shift, columns[col].coding, fields[col].size - 1, rows)
                for shift, rows in shifts
            ]
            for col, shifts in self.tilts.items()
        }


def as_numbers(values: np.ndarray) -> CodedColumn:
    return CodedColumn(Coding("", NUMBER), values, np.isnan(values))


def _taken(column: CodedColumn, rows: np.ndarray) -> CodedColumn:
    """Some rows of a column. A label's levels run from the commonest among them."""
    values, blank, coding = column.values[rows], column.blank[rows], column.coding
    if column.is_label:
        codes = values[~blank].astype(int)
        order = np.argsort(-np.bincount(codes), kind="stable")
        values[~blank] = np.argsort(order)[codes]
        coding = replace(coding, levels=[coding.levels[code] for code in order])
    return CodedColumn(coding, values, blank)
