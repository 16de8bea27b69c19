"""One method's view of who is in which group."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from fairgap.measures.comparison import BLANKS, Comparison
from fairgap.measures.life_table import needs_life_table, stayers
from fairgap.measures.measure import Measure
from fairgap.measures.per_head import head_rates
from fairgap.measures.rates import (
    Linearised,
    Rates,
    linearise,
    linearise_regression,
    measured_rates,
)
from fairgap.measures.tally import Matrix, Tally, dense, known_membership, with_rest
from fairgap.table.groups import REST, Groups

# An engine's sample must hold this many rows of a group, or of unknown group, to speak for them.
FEWEST_SAMPLED = 10


@dataclass(frozen=True)
class Membership:
    """`matrix` has a row for each cell, a column for each of `names`, and one for the rest."""

    method: str
    names: tuple[str, ...]
    reference: int
    tally: Tally
    matrix: Matrix
    attribute: str
    # Against a population: the people in each of `names`.
    heads: np.ndarray | None = field(default=None, kw_only=True)
    # Where an engine's sample corrects the known groups: the matrix before that was scaled up.
    unscaled: Matrix | None = field(default=None, kw_only=True)
    _rates: dict[tuple[str, str], Rates] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        method: str,
        names: tuple[str, ...],
        reference: int,
        tally: Tally,
        groups: Matrix,
        attribute: str,
    ) -> "Membership":
        """From a matrix that has no column for the rest yet."""
        return cls(method, names, reference, tally, with_rest(groups, reference), attribute)

    @classmethod
    def of_codes(
        cls, attribute: str, names: tuple[str, ...], reference: int, tally: Tally, codes: np.ndarray
    ) -> "Membership":
        """The known groups, from each cell's index among `names`, or -1."""
        matrix = known_membership(codes, len(names))
        return cls.of("known", names, reference, tally, matrix, attribute)

    @classmethod
    def known(cls, groups: Groups, tally: Tally) -> "Membership":
        return cls.of_codes(groups.attribute, groups.names, groups.reference, tally, groups.codes)

    @property
    def labels(self) -> list[str]:
        return [*self.names, REST]

    @property
    def rest(self) -> int:
        return len(self.names)

    @property
    def compared(self) -> list[int]:
        """The columns that are compared with the reference. The rest comes last."""
        return [at for at in range(self.rest + 1) if at != self.reference]

    @property
    def is_regression(self) -> bool:
        return self.method == "proxy_linear"

    def pairs(self) -> dict[str, object]:
        """The keys of a record for each of `compared`."""
        labels = self.labels
        return {"group": [labels[at] for at in self.compared], "reference": labels[self.reference]}

    def over(self, tally: Tally, cells: np.ndarray | None = None) -> "Membership":
        """These memberships, or those at `cells`, with other outcomes, such as a model's."""
        if cells is None:
            return replace(self, tally=tally)
        unscaled = None if self.unscaled is None else self.unscaled[cells]
        return replace(self, tally=tally, matrix=self.matrix[cells], unscaled=unscaled)

    def against(self, reference: str) -> "Membership":
        """With another reference, if it has that group."""
        at = self.names.index(reference) if reference in self.names else self.reference
        return replace(self, reference=at, matrix=with_rest(self.matrix[:, :-1], at))

    def take(self, cells: np.ndarray) -> "Membership":
        return self.over(self.tally.take(cells), cells)

    @property
    def sampled(self) -> "Membership":
        """Over the rows that were fetched from an engine. Otherwise itself."""
        tally = self.tally
        if tally.sampled is None or tally.sampled.all():
            return self
        plain = replace(self, matrix=self.matrix_for_rows, unscaled=None)
        return plain.take(np.flatnonzero(tally.sampled))

    @property
    def matrix_for_rows(self) -> Matrix:
        """For a figure that only the sample's rows enter."""
        return self.matrix if self.unscaled is None else self.unscaled

    def matrix_for(self, measure: Measure) -> Matrix:
        return self.matrix_for_rows if measure.estimator else self.matrix

    def corrected_by(self, estimated: "Membership") -> "Membership":
        """The known groups of every row, plus what `estimated` changes in an engine's sample.

        That change is scaled up to the table, so that only it has the sample's error.
        """
        tally, known = self.tally, dense(self.matrix)
        if tally.sampled is None or tally.sampled.all():
            return estimated
        unscaled = known.astype(float)
        unscaled[tally.sampled] = estimated.matrix
        # The models know next to nothing of a group that the sample nearly missed.
        is_seen = known[tally.sampled].sum(axis=0) >= FEWEST_SAMPLED
        matrix = (known + (unscaled - known) * tally.sample_scale) * is_seen
        return replace(estimated, tally=tally, matrix=matrix, unscaled=unscaled * is_seen)

    def compare(
        self,
        measure: Measure,
        confidence: float = 0.95,
        subset: str = "all",
        *,
        rates: Rates | None = None,
        **keys: object,
    ) -> Comparison:
        """Pooled or corrected `rates` replace its own. `keys` become columns of the records."""
        by, part = (None, None) if subset == "all" else (BLANKS, subset)
        names = self.attribute, measure, self.method, self.labels, self.reference
        is_traced = rates is None and self.tally.cluster_names is not None
        influence = partial(self._influence, measure, subset) if is_traced else None
        rates = rates or self.rates(measure, subset)
        return Comparison(
            *names, rates, confidence, by=by, slice=part, keys=keys, influence=influence
        )

    def rates(self, measure: Measure, subset: str = "all") -> Rates:
        if subset != "all" and self.tally.in_subset(subset).all():
            subset = "all"
        if (measure.name, subset) not in self._rates:
            self._rates[measure.name, subset] = self._estimate(measure, subset)
        return self._rates[measure.name, subset]

    def linearised(self, measure: Measure, subset: str = "all") -> Linearised:
        if not self.is_regression:
            return linearise(self.tally, self.matrix_for(measure), measure, subset)
        pools = with_rest(np.eye(self.rest), self.reference)
        return linearise_regression(self.tally, self.matrix[:, :-1], pools, measure, subset)

    def _influence(self, measure: Measure, subset: str, column: int) -> pl.DataFrame:
        influence = self.linearised(measure, subset)[1][:, [column]]
        return self.tally.by_cluster(dense(influence)[:, 0])

    def _estimate(self, measure: Measure, subset: str) -> Rates:
        if measure.is_per_head and self.heads is not None:
            heads = with_rest(self.heads[None], self.reference)[0]
            return head_rates(self.tally, self.matrix, measure, heads)
        rates = measured_rates(self.tally, self.linearised(measure, subset), measure)
        if needs_life_table(self.tally, measure):
            return replace(rates, stayers=stayers(self.tally, self.matrix, subset))
        return rates
