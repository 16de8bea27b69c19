"""A sensitive attribute, with all that is known or estimated about each row's group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from fairgap.core.errors import InputError
from fairgap.core.findings import Finding
from fairgap.measures.bounds import Bounds, PartlyKnown, with_margins
from fairgap.measures.comparison import Comparison
from fairgap.measures.derived import change_in_gap
from fairgap.measures.frechet import frechet_bounds
from fairgap.measures.intervals import Estimates
from fairgap.measures.measure import Measure
from fairgap.measures.membership import FEWEST_SAMPLED, Membership
from fairgap.measures.per_head import head_rates
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import Slices, Tally, dense
from fairgap.membership.tipping import OddsShift, UnknownRows
from fairgap.table.columns.labels import label_key
from fairgap.table.groups import Groups


@dataclass(frozen=True)
class Robust:
    membership: Membership
    # The known groups over the same cells, from which the two methods' covariance follows.
    known: Membership
    unknown: UnknownRows
    auc: float | None
    left_out: tuple[str, ...]
    unlike_known_rows: int

    def shift(self, measure: Measure, group: int, reference: int) -> OddsShift:
        if measure.estimator:
            return self.unknown.shift(self.membership.sampled, measure, group, reference)
        return self._all_unknown.shift(self.membership, measure, group, reference)

    @cached_property
    def _all_unknown(self) -> UnknownRows:
        """Those of an engine's sample stand for the others."""
        tally = self.membership.tally
        if tally.sampled is None or tally.sampled.all():
            return self.unknown
        in_table = tally.rows @ (self.known.matrix.sum(axis=1) == 0)
        scale = in_table / max(self.unknown.tally.rows.sum(), 1)
        return replace(self.unknown, tally=self.unknown.tally.scaled(scale))


@dataclass(frozen=True)
class Attribute:
    """In the whole table, or in the `slice` of it that has one value of `by`."""

    name: str
    # By method. The first is the one that findings quote: `known`, unless no row's group is.
    memberships: Mapping[str, Membership]
    reference_named: bool
    unknown_rows: int
    # The columns that it is made of.
    parts: tuple[str, ...] = ()
    # Its codes are by key; those of `known` are by cell of the known method's tally.
    groups: Groups | None = None
    known: PartlyKnown | None = None
    robust: Robust | None = None
    set_aside: frozenset[str] = frozenset()
    notes: tuple[Finding, ...] = ()
    by: str | None = None
    slice: str | None = None
    # The groups that have no row in the slice.
    absent: frozenset[int] = frozenset()
    # The step of a funnel whose decisions it holds, if not the whole.
    stage: str | None = None
    # Against a population: each group's heads, by `by` and by the `label_key` of a slice.
    stratum_heads: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)

    @property
    def main(self) -> Membership:
        return next(iter(self.memberships.values()))

    @property
    def titles(self) -> Mapping[str, str]:
        return self.groups.titles if self.groups else {}

    @property
    def judged(self) -> list[int]:
        """The groups that are present and not set aside."""
        names = enumerate(self.main.names)
        return [at for at, name in names if name not in self.set_aside and at not in self.absent]

    @property
    def sampled(self) -> "Attribute":
        """In the rows that were fetched from an engine, for what needs their values."""
        is_sampled, robust = self.main.tally.sampled, self.robust
        if is_sampled is None or is_sampled.all():
            return self
        return replace(
            self,
            memberships={method: each.sampled for method, each in self.memberships.items()},
            known=self.known and self.known.take(np.flatnonzero(is_sampled)),
            robust=robust
            and replace(robust, membership=robust.membership.sampled, known=robust.known.sampled),
        )

    @property
    def has_too_few_sampled(self) -> bool:
        """Whether an engine's sample holds too few of the unknown to estimate their groups."""
        is_sampled = self.main.tally.sampled
        if is_sampled is None or self.known is None:
            return False
        return (self.known.codes[is_sampled] < 0).sum() < min(FEWEST_SAMPLED, self.unknown_rows)

    def quoted_method(self, asked: str, usual: str = "known") -> str:
        """Weighting by probabilities shrinks a gap, so it leads only if asked for."""
        if asked in self.memberships:
            return asked
        if asked == "auto" or (asked == "robust" and not self.unknown_rows):
            return next(m for m in (usual, "known", "proxy_likelihood") if m in self.memberships)
        raise InputError(
            f"--method {asked} gives no estimate for {self.name!r}. "
            f"Choose from {', '.join(m for m in self.memberships if m != 'proxy_linear')}."
        )

    def compare(
        self,
        measure: Measure,
        confidence: float,
        method: str | None = None,
        subset: str = "all",
        **keys: object,
    ) -> Comparison:
        """By one method, or by the main one. `keys` become columns of the records."""
        membership = self.memberships[method] if method else self.main
        comparison = membership.compare(measure, confidence, subset)
        if self.by is not None:
            comparison = replace(comparison, by=self.by, slice=self.slice, absent=self.absent)
        if (method, subset) == ("robust", "all") and self.unknown_rows:
            comparison = replace(
                comparison, change_from_known=partial(self.change_from_known, measure)
            )
        return replace(
            comparison,
            set_aside=self.set_aside,
            keys=keys,
            reference_named=self.reference_named,
            titles=self.titles,
        )

    def comparisons(
        self, measures: Sequence[Measure], confidence: float, subsets: Sequence[str] = ("all",)
    ) -> list[Comparison]:
        """For each method, measure and subset, in that order."""
        return [
            self.compare(measure, confidence, method, subset)
            for method, measure, subset in product(self.memberships, measures, subsets)
        ]

    def bounds(
        self, measure: Measure, contrast: str, group: int, reference: int, confidence: float
    ) -> Bounds:
        """For two columns of `main`, of which the first may be the rest."""
        main = self.main
        if self.known is not None and measure.is_per_head:
            # At each extreme, one side has every event of unknown group.
            lifted = np.outer(self.known.codes < 0, [1, 0])
            lowest, highest = (
                head_rates(
                    main.tally,
                    dense(main.matrix[:, pair]) + lifted,
                    measure,
                    main.rates(measure).weight[pair],
                )
                for pair in ([reference, group], [group, reference])
            )
            return with_margins(lowest, highest, contrast, confidence)
        if self.known is not None:
            side = self.known.rest(reference) if group == main.rest else [group]
            return self.known.bounds(measure, contrast, side, [reference], confidence)
        given = main.matrix.any(axis=1)
        pair = [np.where(given, main.matrix[:, at], np.nan) for at in (group, reference)]
        return frechet_bounds(main.tally, pair[0], pair[1], measure, contrast, confidence)

    def odds_to_reverse(self, measure: Measure, group: int, bounds: Bounds) -> float:
        """The shift that closes a gap with these `bounds`: infinite if none, NaN if unsure."""
        if bounds.lowest > 0 or bounds.highest < 0:
            return np.inf
        if self.robust is None:
            return np.nan
        shift = self.robust.shift(measure, group, self.main.reference)
        return np.nan if np.isnan(shift.rates.estimate).any() else shift.odds_to_reverse()

    def change_from_known(self, measure: Measure, confidence: float) -> Estimates:
        """Each robust difference less the known one. Where that is clear, the methods disagree."""
        robust = self.memberships["robust"]
        known = self.robust.known if self.robust else self.main
        both = np.hstack([robust.matrix_for(measure), dense(known.matrix)])
        if measure.is_per_head:
            # The unknown raise every rate, so that only a change in a ratio is news.
            rates = head_rates(
                robust.tally, both, measure, np.tile(robust.rates(measure).weight, 2)
            )
            rates = replace(rates, size=rates.freedom)
            return change_in_gap(rates, robust.reference, "ratio", confidence)
        rates = estimate_rates(robust.tally, both, measure)
        return change_in_gap(rates, robust.reference, "difference", confidence)

    def with_heads(self, heads: np.ndarray) -> "Attribute":
        """Against a population, in which a group with no row is still present."""
        robust = self.robust and replace(
            self.robust, membership=replace(self.robust.membership, heads=heads)
        )
        return replace(
            self,
            memberships={name: replace(m, heads=heads) for name, m in self.memberships.items()},
            robust=robust,
            absent=frozenset(at for at in self.absent if not heads[at]),
        )

    def over(self, tally: Tally) -> "Attribute":
        """This attribute with the outcomes of `tally`, which has a cell for each row."""
        known, robust = self.known, self.robust
        if robust:
            rows = robust.unknown.tally
            moved = {role: values[rows.place] for role, values in tally.outcomes.items()}
            outcomes: dict[str, Any] = dict.fromkeys(rows.outcomes) | moved
            outcomes["stages"] = None if tally.stages is None else tally.stages[rows.place]
            unknown = replace(robust.unknown, tally=replace(rows, **outcomes))
            pair = robust.membership.over(tally), robust.known.over(tally)
            robust = replace(robust, membership=pair[0], known=pair[1], unknown=unknown)
        return replace(
            self,
            memberships={method: each.over(tally) for method, each in self.memberships.items()},
            known=replace(known, tally=tally) if known else None,
            robust=robust,
        )

    def split(self, slices: Slices) -> Iterator["Attribute"]:
        """The attribute within each slice in which any row's group is known or has a proxy."""
        cells = {method: slices.cells(each.tally) for method, each in self.memberships.items()}
        if self.robust:
            cells["robust"] = slices.cells(self.robust.membership.tally)
            unknown = slices.cells(self.robust.unknown.tally)
        for at, name in enumerate(slices.names):
            memberships = {
                method: each.take(cells[method][at]) for method, each in self.memberships.items()
            }
            main = next(iter(memberships.values()))
            sizes = (main.tally.rows @ main.matrix)[:-1]
            if not sizes.any():
                continue
            rows = main.tally.rows.sum()
            part = replace(
                self,
                memberships=memberships,
                unknown_rows=round(rows - sizes.sum() if self.known else rows),
                known=self.known.take(cells["known"][at]) if self.known else None,
                notes=(),
                by=slices.by,
                slice=name,
                absent=frozenset(np.flatnonzero(sizes == 0).tolist()),
            )
            part = part._with_robust(cells["robust"][at], unknown[at]) if self.robust else part
            if heads := self.stratum_heads.get(slices.by):
                part = part.with_heads(heads.get(label_key(name), np.zeros(len(sizes))))
            yield part

    def _with_robust(self, cells: np.ndarray, unknown_cells: np.ndarray) -> "Attribute":
        """Cut the whole table's robust estimates down to this slice."""
        assert self.robust is not None
        if self.has_too_few_sampled:
            others = {name: each for name, each in self.memberships.items() if name != "robust"}
            return replace(self, memberships=others, robust=None)
        known, unknown = self.main, self.robust.unknown.take(unknown_cells)
        membership, beside = replace(known, method="robust"), known
        if self.unknown_rows:
            # A rate for a group with no known row here would come from the model alone.
            present = known.tally.rows @ known.matrix > 0
            whole = self.robust.membership.take(cells)
            membership = replace(whole, matrix=whole.matrix * present)
            beside = self.robust.known.take(cells)
        unlike = round(unknown.tally.rows @ unknown.below_floor)
        robust = replace(
            self.robust,
            membership=membership,
            known=beside,
            unknown=unknown,
            unlike_known_rows=unlike,
        )
        shown = {"robust": membership} if "robust" in self.memberships else {}
        return replace(self, memberships={**self.memberships, **shown}, robust=robust)
