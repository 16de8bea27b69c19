"""A candidate less the first score, paired on the same people, and whether it is better."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb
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
from fairgap.verbs.alternatives.spread import Spread, large_groups

# A smaller rise in the ratio of the lowest rate to the highest is not worth more rows.
_GAIN_THAT_MATTERS = 0.05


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
    spreads: Sequence[Spread]
    widened: Sequence[Move]
    # Those of AUC and accuracy in which a loss beyond the margin is not ruled out.
    worse_in: Sequence[str]
    # Whether one of those losses is clear, and is estimated to be beyond the margin.
    is_less_accurate: bool
    # For each attribute, the groups that are too small to count in its spread.
    too_small: Mapping[str, Sequence[str]]

    @classmethod
    def of(cls, change: Change, tried: int, margin: float, confidence: float) -> "Assessment":
        """A gain must hold by every method, allowing for the candidates and the pairs of groups.

        A harm counts at the plain level, by any method, unless it is within a narrowed spread.
        """
        attributes = change.candidate.attributes
        by_method = [change.by_method(attribute, "selection_rate") for attribute in attributes]
        large = [large_groups(a, m[0].rates) for a, m in zip(attributes, by_method, strict=True)]
        strict = bonferroni(confidence, tried * sum(comb(len(groups), 2) for groups in large))
        spreads, widened, too_small = list[Spread](), list[Move](), {}
        for attribute, methods, groups in zip(attributes, by_method, large, strict=True):
            exposed = attribute.judged
            small = [group for group in exposed if group not in groups]
            too_small[attribute.name] = [attribute.main.names[group] for group in small]
            if len(groups) > 1:
                spreads.append(Spread.of(attribute, [paired.rates for paired in methods], strict))
                exposed = small if spreads[-1].low > 0 else exposed
            harms = np.any([_toward_parity(paired, confidence) < 0 for paired in methods], axis=0)
            widened += _moves(methods[0], [group for group in exposed if harms[group]])
        level = bonferroni(confidence, tried)
        overall = {name: change.in_everyones(name, level) for name in OVERALL}
        worse_in = [name for name, moved in overall.items() if not moved.low[0] >= -margin]
        is_loss = any(m.high[0] < 0 and m.estimate[0] < -margin for m in overall.values())
        return cls(change, spreads, widened, worse_in, is_loss, too_small)

    @property
    def narrowed(self) -> list[Spread]:
        return [spread for spread in self.spreads if spread.low > 0]

    @property
    def reason(self) -> str | None:
        """Why it is not better. Only "too_few" leaves the question open."""
        if not self.narrowed and any(spread.reverses for spread in self.spreads):
            return "reverses_a_gap"
        if self.widened:
            return "harms_a_group"
        if self.spreads and all(s.low <= 0 and s.high < _GAIN_THAT_MATTERS for s in self.spreads):
            return "no_clear_gain"
        if self.is_less_accurate:
            return "less_accurate"
        return None if self.narrowed and not self.worse_in else "too_few"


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
