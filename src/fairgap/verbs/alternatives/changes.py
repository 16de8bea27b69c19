"""A candidate less the first score, paired on the same people."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.records import Stack
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.measures.derived import change_in_gap
from fairgap.measures.intervals import Estimates, contrast_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.rates import Rates, joint_rates, linearise
from fairgap.verbs.alternatives.candidates import Candidate
from fairgap.verbs.alternatives.gate import OVERALL
from fairgap.verbs.alternatives.result import SCHEMAS


@dataclass(frozen=True)
class Paired:
    """One method's rates under the candidate, and then under the first score."""

    membership: Membership
    measure: Measure
    rates: Rates

    def change(self, contrast: str, confidence: float) -> Estimates:
        return change_in_gap(self.rates, self.membership.reference, contrast, confidence)


@dataclass(frozen=True)
class Change:
    candidate: Candidate
    first: Candidate
    measures: Sequence[Measure]

    @cached_property
    def overall(self) -> dict[str, Rates]:
        tallies = self.candidate.tally, self.first.tally
        everyone = np.ones((len(self.first.tally.rows), 1))
        return {
            name: joint_rates(
                tallies[0], [linearise(tally, everyone, MEASURES[name]) for tally in tallies], True
            )
            for name in OVERALL
        }

    def in_everyones(self, name: str, confidence: float) -> Estimates:
        return contrast_intervals(self.overall[name], "difference", [0], [1], confidence)

    @cached_property
    def by_group(self) -> list[Paired]:
        found = []
        for after, before in zip(self.candidate.attributes, self.first.attributes, strict=True):
            for method, membership in after.memberships.items():
                for measure in self.measures:
                    parts = [
                        m.linearised(measure) for m in (membership, before.memberships[method])
                    ]
                    rates = joint_rates(membership.tally, parts, measure.is_proportion)
                    found.append(Paired(membership, measure, rates))
        return found


def change_frame(changes: Sequence[Change], confidence: float) -> pl.DataFrame:
    table = Stack(SCHEMAS["changes"])
    for change in changes:
        name = change.candidate.name
        for measure in OVERALL:
            figures = vars(change.in_everyones(measure, confidence))
            table.add(1, candidate=name, measure=measure, method="known", **figures)
        for paired in change.by_group:
            membership = paired.membership
            keys = {
                "attribute": membership.attribute,
                "method": membership.method,
                **membership.pairs(),
            }
            for contrast in CONTRASTS:
                figures = vars(paired.change(contrast, confidence).take(membership.compared))
                keys |= {"candidate": name, "measure": paired.measure.name, "contrast": contrast}
                table.add(len(membership.compared), **keys, **figures)
    return table.frame()


def movers(change: Change) -> Iterator[Mapping[str, Any]]:
    """The people of each group whom the candidate selects anew, and those whom it drops."""
    tally = change.candidate.tally
    moved = tally.outcomes["decision"] - change.first.tally.outcomes["decision"]
    kinds = np.nan_to_num([~np.isnan(moved), moved.clip(0), (-moved).clip(0)]) * tally.rows
    for attribute in change.candidate.attributes:
        main = attribute.main
        sums = np.rint(kinds @ main.matrix).astype(int)
        for group, (people, gained, lost) in zip(main.names, sums.T, strict=False):
            keys = {"candidate": change.candidate.name, "attribute": attribute.name, "group": group}
            yield keys | {"n": people, "gained": gained, "lost": lost}
