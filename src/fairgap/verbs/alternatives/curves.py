"""A score at every cut-off: the share selected, the accuracy, and each group's ratio."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import TOO_FEW
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.evidence import method_for
from fairgap.analysis.verdict.judging import Verdict, deciding, judge, overall_status
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.verdict.requirements import FAIL, PASS
from fairgap.core.progress import track
from fairgap.core.records import Stack
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.tally import Tally, condense
from fairgap.verbs.alternatives.candidates import Candidate
from fairgap.verbs.alternatives.result import SCHEMAS

# A score with more values is cut at each hundredth of the people. Where rows cannot be summed
# first, each cut-off takes a pass over them, so a large table gets fewer.
MOST_CUTOFFS, FEWEST_CUTOFFS, _CELLS_PASSED = 100, 20, 2_000_000
# Shifting even a few unknown rows takes as long as a pass over this many.
_CELLS_IN_A_SHIFT = 10_000
_SHIFTED_ROWS = 5_000
_SELECTION = MEASURES["selection_rate"]


@dataclass(frozen=True)
class _Stepped:
    """An attribute whose cells know the first cut-off, or step, that selects them."""

    attribute: Attribute
    steps: np.ndarray
    method: str

    def at(self, step: int, sampled: bool = False) -> Attribute:
        """If `sampled`, a verdict shifts only a sample of many unknown rows, which is quicker."""
        attribute, robust = self.attribute, self.attribute.robust
        if not _can_be_summed(attribute, self.method):
            return attribute.over(_selecting(attribute.main.tally, self.steps <= step))
        memberships = {
            method: summed.over(_selecting(summed.tally, np.asarray(summed.tally.place) <= step))
            for method, summed in self._summed.items()
        }
        if not (robust and "robust" in memberships):
            return replace(attribute, memberships=memberships, robust=None)
        unknown = robust.unknown
        if sampled:
            chance = _SHIFTED_ROWS / max(len(unknown.below_floor), 1)
            unknown = unknown.thinned(chance, np.random.default_rng(0))
        rows = unknown.tally
        unknown = replace(unknown, tally=_selecting(rows, self.steps[rows.place] <= step))
        robust = replace(robust, membership=memberships["robust"], unknown=unknown)
        return replace(attribute, memberships=memberships, robust=robust)

    @cached_property
    def _summed(self) -> dict[str, Membership]:
        """Each method's cells, merged within each step."""
        summed = {}
        for method, membership in self.attribute.memberships.items():
            unselected = _selecting(membership.tally, False)
            by_step = replace(unselected, score=None, place=self.steps, is_by_row=False)
            tally, matrix = condense(by_step, membership.matrix)
            summed[method] = replace(membership, tally=tally, matrix=matrix)
        return summed


@dataclass(frozen=True)
class Obstacle:
    """The groups for which a cut-off `fails`, or else is left open."""

    cutoff: float
    fails: bool
    # By attribute and group.
    people: Mapping[tuple[str, str], int]


class CutoffSearch:
    """One score's cut-offs, each judged on the `marked` requirements as its own cut-off is."""

    def __init__(
        self, candidate: Candidate, marked: VerdictOptions, confidence: float, tries: int
    ) -> None:
        self.candidate, self.marked = candidate, marked
        self.confidence, self.tries = confidence, tries
        ranks, self.tried = candidate.ranks, _cutoffs(candidate, marked.method)
        self.cutoffs, self.shares = ranks.values[self.tried], ranks.share_selected[self.tried]
        steps = np.searchsorted(self.tried, np.arange(len(ranks.values) + 1))[ranks.of_cell]
        self.accuracy = _accuracy(candidate, steps, len(self.tried))
        self._stepped = [
            _Stepped(attribute, steps, marked.method) for attribute in candidate.attributes
        ]
        self.verdict = overall_status(
            judge(candidate.attributes, marked, confidence, tries, tipping=False)
        )

    def points(self) -> Iterator[tuple[int, Attribute, list[Verdict]]]:
        for stepped in self._stepped:
            for step in range(len(self.tried)):
                attribute = stepped.at(step, sampled=self.cutoffs[step] != self.candidate.cutoff)
                yield (
                    step,
                    attribute,
                    judge([attribute], self.marked, self.confidence, self.tries, tipping=False),
                )

    def nearest_pass(self, curves: pl.DataFrame) -> float | None:
        """Its own cut-off, if that passes. Any other is picked from many, and must allow for it."""
        if self.verdict == PASS:
            return self.candidate.cutoff
        points = curves.filter(candidate=self.candidate.name)
        unmet = set(points.filter(pl.col("verdict") != PASS)["cutoff"])
        strict = bonferroni(self.confidence, len(self.tried))
        for step in np.argsort(np.abs(self.shares - self.candidate.rate), kind="stable"):
            if self.cutoffs[step] not in unmet:
                attributes = [stepped.at(step) for stepped in self._stepped]
                if overall_status(judge(attributes, self.marked, strict, tipping=False)) == PASS:
                    return float(self.cutoffs[step])
        return None

    def obstacle(self, curves: pl.DataFrame) -> Obstacle | None:
        """What stands in the way at the cut-off that comes closest to passing."""
        points = curves.filter(candidate=self.candidate.name).group_by(
            "cutoff", maintain_order=True
        )
        closest = points.agg((pl.col("verdict") == FAIL).any(), pl.col("low").min()).sort(
            "verdict", "low", descending=[False, True], nulls_last=True, maintain_order=True
        )
        if closest.is_empty():
            return None
        cutoff, strict = closest["cutoff"][0], bonferroni(self.confidence, len(self.tried))
        step = int(np.flatnonzero(self.cutoffs == cutoff)[0])
        attributes = [stepped.at(step) for stepped in self._stepped]
        verdicts = judge(attributes, self.marked, strict, tipping=False)
        if (status := overall_status(verdicts)) == PASS:
            return None
        sizes = {
            (each.name, each.main.names[at]): round(
                each.main.tally.assessed_rows @ each.main.matrix[:, at]
            )
            for each in attributes
            for at in each.judged
        }
        unmet = {(each.attribute, each.group) for each in verdicts if each.status == status}
        small = {group for group, size in sizes.items() if size < TOO_FEW}
        if small and status != FAIL:
            # Any group may be the highest, so a few people can leave a large group open too.
            large = [
                replace(
                    each, set_aside=each.set_aside | {g for name, g in small if name == each.name}
                )
                for each in attributes
            ]
            verdicts = judge(large, self.marked, strict, tipping=False)
            still = {(each.attribute, each.group) for each in verdicts if each.status != PASS}
            unmet = (still | (unmet & small)) or set(small)
        people = {group: size for group, size in sizes.items() if group in unmet}
        return Obstacle(cutoff, status == FAIL, people) if people else None


def curve_frame(searches: Sequence[CutoffSearch]) -> pl.DataFrame:
    table = Stack(SCHEMAS["curves"])
    for search in track(searches, "Trying cut-offs"):
        for step, attribute, verdicts in search.points():
            decisive = deciding(verdicts)
            for membership in attribute.memberships.values():
                comparison = membership.compare(_SELECTION, search.confidence)
                groups = membership.compared[:-1]
                names = [membership.names[group] for group in groups]
                ratios = comparison.contrasts["ratio"].take(groups)
                table.add(
                    len(groups),
                    candidate=search.candidate.name,
                    cutoff=search.cutoffs[step],
                    selection_rate=search.shares[step],
                    accuracy=search.accuracy[step],
                    attribute=attribute.name,
                    group=names,
                    reference=membership.names[membership.reference],
                    method=membership.method,
                    rate=comparison.rates.estimate[groups],
                    ratio=ratios.estimate,
                    low=ratios.low,
                    high=ratios.high,
                    verdict=decisive.status,
                    decisive=[name in (decisive.group, decisive.reference) for name in names],
                )
    return table.frame()


def _selecting(tally: Tally, selected: np.ndarray | bool) -> Tally:
    """A row with no score stays without a decision."""
    return tally.deciding(0 * tally.outcomes["decision"] + selected)


def _can_be_summed(attribute: Attribute, method: str) -> bool:
    """Clusters, proxies and bounds need the rows apart."""
    has_proxies = not attribute.memberships.keys() <= {"known", "robust"}
    is_bounded = method_for(attribute, method) == "bounds"
    return attribute.main.tally.cluster is None and not (has_proxies or is_bounded)


def _cost(attribute: Attribute, method: str) -> int:
    """The work of one cut-off, in cells. A verdict shifts the unknown for each pair of groups."""
    cells = 0 if _can_be_summed(attribute, method) else len(attribute.main.tally.rows)
    if not (attribute.robust and attribute.unknown_rows):
        return cells
    groups = len(attribute.judged)
    pairs = (groups - 1) * (1 if attribute.reference_named else groups)
    return cells + pairs * max(attribute.unknown_rows, _CELLS_IN_A_SHIFT)


def _cutoffs(candidate: Candidate, method: str) -> np.ndarray:
    """The ranks to cut at. The last would select everyone."""
    ranks = candidate.ranks
    cells = sum(_cost(attribute, method) for attribute in candidate.attributes)
    most = int(np.clip(_CELLS_PASSED // max(cells, 1), FEWEST_CUTOFFS, MOST_CUTOFFS))
    tried = np.arange(len(ranks.values))
    if len(tried) > most:
        own = np.flatnonzero(ranks.values == candidate.cutoff)
        tried = np.union1d(ranks.rank_for(np.arange(1, most) / most), own)
    return tried[tried < len(ranks.values) - 1]


def _accuracy(candidate: Candidate, steps: np.ndarray, cutoffs: int) -> np.ndarray:
    tally = candidate.tally
    weight = tally.weight * MEASURES["accuracy"].terms(tally)[1]
    bad, good = (np.bincount(steps, weight * (tally.truth == each), cutoffs) for each in (0, 1))
    return (np.cumsum(good - bad) + bad.sum()) / (weight.sum() or np.nan)
