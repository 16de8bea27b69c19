"""A score at every cut-off: the share selected, the accuracy, and each group's ratio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.requirements import Requirement, judged_pairs, overall
from fairgap.core.progress import track
from fairgap.core.records import Stack
from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.membership import Membership
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.tally import condense
from fairgap.verbs.alternatives.candidates import Candidate
from fairgap.verbs.alternatives.result import SCHEMAS

# A score with more values is cut at each hundredth of the people. Where rows cannot be summed
# first, each cut-off takes a pass over them, so a large table gets fewer.
MOST_CUTOFFS, FEWEST_CUTOFFS, _CELLS_PASSED = 100, 20, 2_000_000
_SELECTION = MEASURES["selection_rate"]


@dataclass(frozen=True)
class _Stepped:
    """A membership whose cells know the first cut-off that selects them."""

    membership: Membership
    steps: np.ndarray

    @classmethod
    def of(cls, membership: Membership, steps: np.ndarray) -> "_Stepped":
        if not _can_be_summed(membership):
            return cls(membership, steps)
        tally = membership.tally
        blank = 0 * tally.outcomes["decision"]
        by_step = replace(tally, decision=blank, score=None, place=steps, is_by_row=False)
        tally, matrix = condense(by_step, membership.matrix)
        return cls(replace(membership, tally=tally, matrix=matrix), np.asarray(tally.place))

    def at(self, step: int) -> Membership:
        tally = self.membership.tally
        decisions = 0 * tally.outcomes["decision"] + (self.steps <= step)
        return self.membership.over(tally.deciding(decisions))


def curve_frame(
    candidates: Sequence[Candidate], wanted: Sequence[Requirement], confidence: float
) -> pl.DataFrame:
    table = Stack(SCHEMAS["curves"])
    for candidate in track(candidates, "Trying cut-offs"):
        ladder, rungs = candidate.ladder, _cutoffs(candidate)
        steps = np.searchsorted(rungs, np.arange(len(ladder.values) + 1))[ladder.rungs]
        accuracy = _accuracy(candidate, steps, len(rungs))
        for attribute in candidate.attributes:
            stepped = [_Stepped.of(each, steps) for each in attribute.memberships.values()]
            for step, rung in enumerate(rungs):
                memberships = [each.at(step) for each in stepped]
                verdict = overall(list(_verdicts(attribute, memberships, wanted, confidence)))
                for membership in memberships:
                    comparison, groups = (
                        membership.compare(_SELECTION, confidence),
                        membership.compared[:-1],
                    )
                    ratios = comparison.contrasts["ratio"].take(groups)
                    table.add(
                        len(groups),
                        candidate=candidate.name,
                        cutoff=ladder.values[rung],
                        selection_rate=ladder.reached[rung],
                        accuracy=accuracy[step],
                        attribute=attribute.name,
                        group=[membership.names[at] for at in groups],
                        reference=membership.names[membership.reference],
                        method=membership.method,
                        rate=comparison.rates.estimate[groups],
                        ratio=ratios.estimate,
                        low=ratios.low,
                        high=ratios.high,
                        verdict=verdict,
                    )
    return table.frame()


def _can_be_summed(membership: Membership) -> bool:
    return membership.tally.cluster is None and membership.method in ("known", "robust")


def _cutoffs(candidate: Candidate) -> np.ndarray:
    """The rungs to try. The last would select everyone."""
    ladder, most = candidate.ladder, MOST_CUTOFFS
    if not all(_can_be_summed(m) for each in candidate.people for m in each.memberships.values()):
        most = int(np.clip(_CELLS_PASSED // len(ladder.rungs), FEWEST_CUTOFFS, MOST_CUTOFFS))
    rungs = np.arange(len(ladder.values))
    if len(rungs) > most:
        chosen = np.flatnonzero(ladder.values == candidate.cutoff)
        rungs = np.union1d(ladder.rung_for(np.arange(1, most) / most), chosen)
    return rungs[rungs < len(ladder.values) - 1]


def _accuracy(candidate: Candidate, steps: np.ndarray, cutoffs: int) -> np.ndarray:
    tally = candidate.tally
    weight = tally.weight * MEASURES["accuracy"].terms(tally)[1]
    bad, good = (np.bincount(steps, weight * (tally.truth == each), cutoffs) for each in (0, 1))
    return (np.cumsum(good - bad) + bad.sum()) / (weight.sum() or np.nan)


def _verdicts(
    attribute: Attribute,
    memberships: Sequence[Membership],
    wanted: Sequence[Requirement],
    confidence: float,
) -> Iterator[str]:
    """As in an audit, but with the methods' own intervals, and no shift among the unknown."""
    for requirement in wanted:
        lows, highs = [], []
        for membership in (each for each in memberships if each.names == attribute.main.names):
            named, judged = attribute.reference_named, attribute.judged
            if not (pairs := judged_pairs(judged, membership.reference, named, requirement)):
                return
            tests = 1 if named else len(judged) * (len(judged) - 1) / 2
            groups, references = np.array(pairs).T
            rates, level = membership.rates(requirement.measure), bonferroni(confidence, tests)
            gaps = contrast_intervals(rates, requirement.contrast, groups, references, level)
            lows.append(gaps.low)
            highs.append(gaps.high)
        yield from requirement.judge(np.min(lows, axis=0), np.max(highs, axis=0)).tolist()
