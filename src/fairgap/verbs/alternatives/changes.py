"""A candidate less the first score, paired on the same people, and whether it is better."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core.records import Stack
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.measures.derived import change_in_gap
from fairgap.measures.intervals import Estimates, contrast_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.rates import Rates, joint_rates, linearise
from fairgap.verbs.alternatives.candidates import Candidate
from fairgap.verbs.alternatives.options import OVERALL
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
        pairs = []
        for after, before in zip(self.candidate.attributes, self.first.attributes, strict=True):
            for method, membership in after.memberships.items():
                for measure in self.measures:
                    parts = [
                        m.linearised(measure) for m in (membership, before.memberships[method])
                    ]
                    rates = joint_rates(membership.tally, parts, measure.is_proportion)
                    pairs.append(Paired(membership, measure, rates))
        return pairs

    def by_method(self, attribute: Attribute, measure: str) -> list[Paired]:
        """By each method that has the attribute's own groups, the main one first."""
        return [
            paired
            for paired in self.by_group
            if (paired.membership.attribute, paired.measure.name) == (attribute.name, measure)
            if paired.membership.names == attribute.main.names
        ]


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


@dataclass(frozen=True)
class Move:
    """A group's ratio of selection rates under the first score, and under the candidate."""

    attribute: str
    group: str
    reference: str
    before: float
    after: float


@dataclass(frozen=True)
class Assessment:
    """Whether a candidate does as well with less disparity, allowing for how many were tried."""

    change: Change
    narrowed: Sequence[Move]
    widened: Sequence[Move]
    # Those of AUC and accuracy in which it does not do as well.
    worse_in: Sequence[str]

    @classmethod
    def of(
        cls, change: Change, tried: int, margin: float | None, confidence: float
    ) -> "Assessment":
        """A gain must hold by every method, at a level corrected for the candidates and groups.

        A harm counts at the plain level, by any method.
        """
        groups = sum(max(len(attribute.judged) - 1, 1) for attribute in change.first.attributes)
        strict = bonferroni(confidence, tried * groups)
        narrowed, widened = list[Move](), list[Move]()
        for attribute in change.candidate.attributes:
            methods = change.by_method(attribute, "selection_rate")
            gains = np.all([_toward_parity(paired, strict) > 0 for paired in methods], axis=0)
            harms = np.any([_toward_parity(paired, confidence) < 0 for paired in methods], axis=0)
            narrowed += _moves(methods[0], [at for at in attribute.judged if gains[at]])
            widened += _moves(methods[0], [at for at in attribute.judged if harms[at]])
        return cls(change, narrowed, widened, list(_losses(change, tried, margin, confidence)))

    @property
    def reason(self) -> str | None:
        """Why it is not better."""
        if self.widened:
            return "harms_a_group"
        if not self.narrowed:
            return "no_clear_gain"
        return "less_accurate" if self.worse_in else None


def _ratios(paired: Paired) -> np.ndarray:
    """Each group's under the candidate, and then under the first score."""
    rates = paired.rates.estimate.reshape(2, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return rates / rates[:, [paired.membership.reference]]


def _toward_parity(paired: Paired, confidence: float) -> np.ndarray:
    """For each group: 1 where its ratio clearly changes and ends nearer to 1, −1 if further."""
    change = paired.change("ratio", confidence)
    with np.errstate(divide="ignore", invalid="ignore"):
        after, before = np.abs(np.log(_ratios(paired)))
        return np.where((change.low > 0) | (change.high < 0), np.sign(before - after), 0)


def _moves(paired: Paired, groups: Sequence[int]) -> Iterator[Move]:
    membership, (after, before) = paired.membership, _ratios(paired)
    reference = membership.names[membership.reference]
    for group in groups:
        yield Move(
            membership.attribute, membership.names[group], reference, before[group], after[group]
        )


def _losses(change: Change, tried: int, margin: float | None, confidence: float) -> Iterator[str]:
    """With a margin, a loss beyond it must be ruled out. Without one, only a clear loss counts."""
    for name in OVERALL:
        if margin is None:
            is_worse = change.in_everyones(name, confidence).high[0] < 0
        else:
            is_worse = (
                not change.in_everyones(name, bonferroni(confidence, tried)).low[0] >= -margin
            )
        if is_worse:
            yield name
