"""How unlike the known rows the unknown ones would have to be to change a conclusion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairgap.measures.definitions import Measure
from fairgap.measures.intervals import Estimates, contrast_intervals
from fairgap.measures.rates import Rates
from fairgap.measures.tally import Tally

MOST_ODDS = 1e6
_HALVINGS = 14


@dataclass(frozen=True)
class UnknownRows:
    """The rows of unknown group, with the robust method's probabilities for them."""

    tally: Tally
    probabilities: np.ndarray
    below_floor: np.ndarray

    def shift(self, rates: Rates, measure: Measure, group: int, reference: int) -> "Shift":
        """Prepare to shift one pair of `rates`, whose last column is the rest."""
        u, v = self.tally.terms(measure)
        counted = np.flatnonzero(v)
        own = self.probabilities[counted, reference].astype(float)
        is_rest = group == self.probabilities.shape[1]
        other = 1 - own if is_rest else self.probabilities[counted, group].astype(float)
        pair = rates.take([group, reference])
        middle = 0.5 if measure.is_proportion else pair.estimate.mean()
        weight, floor = self.tally.weight[counted], self.below_floor[counted]
        return Shift(pair, other, own, u[counted], weight, u[counted] > middle, floor)


@dataclass(frozen=True)
class Shift:
    """One group and its reference, and the unknown rows that could belong to either."""

    rates: Rates
    group: np.ndarray
    reference: np.ndarray
    outcome: np.ndarray
    weight: np.ndarray
    favourable: np.ndarray
    below_floor: np.ndarray

    def at(self, odds: float, upward: bool, worst_case_floor: bool = False) -> Rates:
        """The pair's rates once the odds of the group against the reference move by `odds`.

        Upward, favourable outcomes move toward the group and the others away. The intervals keep
        the effective sizes of the unshifted estimate.
        """
        toward = self.favourable == upward
        factor = np.where(toward, odds**0.5, odds**-0.5)
        group, reference = self.group * factor, self.reference / factor
        scale = group + reference + np.maximum(1 - self.group - self.reference, 0)
        moved = np.array([group, reference]) / scale
        if worst_case_floor:
            moved[:, self.below_floor] = toward[self.below_floor], ~toward[self.below_floor]
        change = (moved - [self.group, self.reference]) * self.weight
        total = self.rates.weight + change.sum(axis=1)
        sums = self.rates.estimate * self.rates.weight + change @ self.outcome
        estimate = np.divide(sums, total, out=np.full(2, np.nan), where=total > 0)
        if self.rates.is_proportion:
            estimate = np.clip(estimate, 0, 1)
        return replace(self.rates, estimate=estimate)

    def span(
        self,
        contrast: str,
        odds: Sequence[float],
        confidence: float,
        worst_case_floor: bool = False,
    ) -> tuple[Estimates, Estimates]:
        """The contrast at each of the `odds`, shifted down and shifted up."""
        shifted = [self.at(own, up, worst_case_floor) for up in (False, True) for own in odds]
        estimates = np.concatenate([rates.estimate for rates in shifted])
        pairs = replace(self.rates.take([0, 1] * len(shifted)), estimate=estimates)
        group = np.arange(0, len(estimates), 2)
        both = contrast_intervals(pairs, contrast, group, group + 1, confidence)
        return both.take(range(len(odds))), both.take(range(len(odds), len(shifted)))

    def odds_to_reverse(self) -> float:
        """The smallest shift that closes the gap; infinite if none does."""
        gap = np.subtract(*self.rates.estimate)
        return smallest_odds(
            lambda odds: bool(np.subtract(*self.at(odds, upward=gap < 0).estimate) * gap <= 0)
        )


def smallest_odds(changed: Callable[[float], bool]) -> float:
    """The smallest Γ, to a thousandth of itself, at which `changed` holds; infinite if none."""
    if not changed(MOST_ODDS):
        return np.inf
    if changed(1.0):
        return 1.0
    low, high = 1.0, MOST_ODDS
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if changed(middle) else (middle, high)
    return high
