"""`known`, `robust`, the default verdict and the bounds, when some rows' groups are hidden."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.coverage.populations import Population, Sample, population
from benchmarks.coverage.scoring import SELECTION, bounded, estimated, spanning
from fairgap.measures.bounds import PartlyKnown
from fairgap.measures.membership import Membership
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import Tally, known_membership, merge_cells
from fairgap.membership.robust import estimate_groups
from fairgap.membership.tipping import UnknownRows

ODDS = 2
# The mechanisms under which each method's assumption holds. The bounds make none.
HOLDS = {"known": ("random", "group"), "robust": ("random", "features", "decision")}
HOLDS["verdict"] = HOLDS["known"] + HOLDS["robust"]


@dataclass(frozen=True)
class Hidden:
    source: str
    mechanism: str
    share: float
    groups: int
    rows: int

    header = ("data", "hidden by", "hidden", "groups", "rows")

    @property
    def label(self) -> tuple[object, ...]:
        return self.source, self.mechanism, f"{self.share:.0%}", self.groups, f"{self.rows:,}"

    @property
    def population(self) -> Population:
        return population(self.source, self.groups)

    def holds(self, method: str) -> bool:
        return method not in HOLDS or self.mechanism in HOLDS[method]

    def samples(self, random: np.random.Generator) -> Iterator[Sample]:
        chance = self.population.chance_of_hiding(self.mechanism, self.share)
        while True:
            yield self.population.sample(self.rows, chance, random)

    def audit_arguments(self, sample: Sample) -> tuple[pl.DataFrame, dict]:
        extras = {"weight": sample.weight, "cluster": sample.cluster}
        extras = {role: values for role, values in extras.items() if values is not None}
        group = pl.Series(sample.codes).replace(-1, None)
        table = sample.features.with_columns(decision=sample.decision, group=group, **extras)
        return table, {role: role for role in extras}

    def answers(self, sample: Sample) -> dict[str, np.ndarray]:
        design = {"weight": sample.weight, "cluster": sample.cluster}
        tally = Tally.of_rows(decision=sample.decision, **design)
        names, outcomes = list(map(str, range(self.groups))), {"decision": sample.decision}
        found = estimate_groups(
            sample.features, outcomes, sample.codes, names, attribute="group", **design
        )
        known = estimate_rates(tally, known_membership(sample.codes, self.groups), SELECTION)
        membership = Membership.of("robust", tuple(names), 0, tally, found.membership, "group")
        robust = membership.rates(SELECTION).take(range(self.groups))
        blank = sample.codes < 0
        unknown = UnknownRows(
            tally.take(blank), found.probabilities[blank], found.below_floor[blank]
        )
        table = PartlyKnown(*merge_cells(tally, sample.codes), self.groups)
        answers = {"known": estimated(known), "robust": estimated(robust)}
        answers["verdict"] = spanning([*answers.values(), *_shifted(membership, unknown)])
        answers["bounds"] = bounded(
            lambda contrast, group: table.bounds(SELECTION, contrast, [group], [0]), self.groups
        )
        return answers


def _shifted(robust: Membership, unknown: UnknownRows) -> Iterator[np.ndarray]:
    groups = range(1, len(robust.names))
    shifts = [unknown.shift(robust, SELECTION, group, 0) for group in groups]
    for upward in (False, True):
        pairs = [shift.at(ODDS, upward, worst_case_floor=True).take([1, 0]) for shift in shifts]
        yield np.concatenate([estimated(pair) for pair in pairs], axis=2)
