"""Whether a candidate does as well with less disparity, allowing for how many were tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairgap.measures.multiplicity import bonferroni
from fairgap.verbs.alternatives.changes import Change, Paired
from fairgap.verbs.alternatives.gate import OVERALL


@dataclass(frozen=True)
class Move:
    """A group's ratio of selection rates under the first score, and under the candidate."""

    attribute: str
    group: str
    reference: str
    before: float
    after: float


@dataclass(frozen=True)
class Judgement:
    change: Change
    narrowed: Sequence[Move]
    widened: Sequence[Move]
    # Those of AUC and accuracy in which it does not do as well.
    worse_in: Sequence[str]

    @classmethod
    def of(cls, change: Change, tried: int, margin: float | None, confidence: float) -> "Judgement":
        """A gain must hold by every method, at a level corrected for the candidates and groups.

        A harm counts at the plain level, by any method.
        """
        groups = sum(max(len(each.judged) - 1, 1) for each in change.first.attributes)
        strict = bonferroni(confidence, tried * groups)
        narrowed, widened = list[Move](), list[Move]()
        for attribute in change.candidate.attributes:
            methods = [
                paired
                for paired in change.by_group
                if (paired.membership.attribute, paired.measure.name)
                == (attribute.name, "selection_rate")
                if paired.membership.names == attribute.main.names
            ]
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
    for at in groups:
        yield Move(membership.attribute, membership.names[at], reference, before[at], after[at])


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
