"""How unlike the known rows the unknown ones would have to be to change a conclusion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from fairgap.measures.intervals import Estimates, contrast_intervals
from fairgap.measures.life_table import life_table_rates, moving_terms, needs_life_table
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.rates import Rates, linearise
from fairgap.measures.tally import Tally

MOST_ODDS = 1e6
MOST_SHIFTED_ROWS = 50_000
_HALVINGS = 14


@dataclass(frozen=True)
class UnknownRows:
    """The rows of unknown group, with the robust method's probabilities for them."""

    tally: Tally
    probabilities: np.ndarray
    below_floor: np.ndarray

    @classmethod
    def stack(cls, parts: Sequence["UnknownRows"]) -> "UnknownRows":
        return cls(
            Tally.stack([part.tally for part in parts]),
            np.vstack([part.probabilities for part in parts]),
            np.concatenate([part.below_floor for part in parts]),
        )

    def take(self, cells: np.ndarray) -> "UnknownRows":
        taken = self.tally.take(cells), self.probabilities[cells], self.below_floor[cells]
        return UnknownRows(*taken)

    def thinned(self, chance: np.ndarray | float, random: np.random.Generator) -> "UnknownRows":
        """A random sample of the cells, each kept with this `chance` and weighted up for it."""
        chance = np.minimum(np.broadcast_to(chance, len(self.below_floor)), 1)
        kept = np.flatnonzero(random.random(len(chance)) < chance)
        rows = self.take(kept)
        return replace(rows, tally=rows.tally.scaled(1 / chance[kept]))

    def shift(
        self, robust: Membership, measure: Measure, group: int, reference: int
    ) -> "OddsShift":
        """Prepare to shift one pair of the columns of `robust`. The group may be the rest."""
        u, v = moving_terms(self._sample.tally, measure)
        rows = self._sample if v.all() else self._sample.take(np.flatnonzero(v))
        outcome = u[v != 0]
        of_reference = rows.probabilities[:, reference]
        of_group = 1 - of_reference if group == robust.rest else rows.probabilities[:, group]
        pair = robust.rates(measure).take([group, reference])
        middle = 0.5 if measure.is_proportion or measure.is_per_head else pair.estimate.mean()
        favourable, everyone = outcome > middle, None
        if measure.estimator and measure.judges_errors and len(outcome):
            # Whether a row raises such a measure depends on the others.
            favourable = measure.estimator(rows.tally, np.ones((len(outcome), 1)))[1][:, 0] > 0
        if measure.estimator or needs_life_table(robust.tally, measure):
            counts = moving_terms(robust.tally, measure)[1]
            counted = robust.matrix[:, [group, reference]] * counts[:, None]
            everyone = Tally.stack([robust.tally, rows.tally]), counted
        chances = np.array([of_group, of_reference])
        return OddsShift(pair, measure, rows, chances, outcome, favourable, everyone)

    @cached_property
    def _sample(self) -> "UnknownRows":
        chance = MOST_SHIFTED_ROWS / max(len(self.below_floor), 1)
        return self if chance >= 0.5 else self.thinned(chance, np.random.default_rng(0))


@dataclass(frozen=True)
class OddsShift:
    """One group and its reference, and the unknown rows that could belong to either."""

    rates: Rates
    measure: Measure
    unknown: UnknownRows
    # For each unknown row: its chances of the group and of the reference, and its outcome.
    chances: np.ndarray
    outcome: np.ndarray
    favourable: np.ndarray
    # For a measure that is no ratio of sums: all cells followed by the unknown ones again, and
    # the first's part in the pair.
    everyone: tuple[Tally, np.ndarray] | None

    def at(self, odds: float, upward: bool, worst_case_floor: bool = False) -> Rates:
        """The pair's rates once the odds of the group against the reference move by `odds`.

        Upward, favourable outcomes move toward the group and the others away. The intervals keep
        the effective sizes of the unshifted estimate.
        """
        if self.everyone:
            change = self._moved(odds, upward, worst_case_floor) - self.chances
            estimate = self._estimated(change) + self._offset
        else:
            change = self._sums(odds, upward, worst_case_floor) - self._unshifted
            total = self.rates.weight + change[0]
            sums = self.rates.estimate * self.rates.weight + change[1]
            if self.rates.is_per_head:
                # Events move between the groups, and the population stays.
                total, sums = self.rates.weight, np.maximum(sums, 0)
            estimate = np.divide(sums, total, out=np.full(2, np.nan), where=total > 0)
        if self.rates.is_proportion:
            estimate = np.clip(estimate, 0, 1)
        return replace(self.rates, estimate=estimate)

    def unknown_rates(self, odds: float, upward: bool) -> np.ndarray:
        """The measure among the unknown rows that then fall to the group, and to the reference."""
        return linearise(self.unknown.tally, self._moved(odds, upward).T, self.measure)[0]

    def span(
        self,
        contrast: str,
        odds: Sequence[float],
        confidence: float,
        worst_case_floor: bool = False,
    ) -> tuple[Estimates, Estimates]:
        """The contrast at each of the `odds`, shifted down and shifted up."""
        shifted = [self.at(gamma, up, worst_case_floor) for up in (False, True) for gamma in odds]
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

    def _estimated(self, change: np.ndarray) -> np.ndarray:
        assert self.everyone
        tally, counted = self.everyone[0], np.vstack([self.everyone[1], change.T])
        if self.measure.estimator:
            return self.measure.estimator(tally, counted)[0]
        return life_table_rates(tally, counted, self.measure)

    @cached_property
    def _offset(self) -> np.ndarray:
        """What listing the unknown rows twice takes from a measure standardised on everyone."""
        return self.rates.estimate - self._estimated(np.zeros(self.chances.shape))

    def _sums(self, odds: float, upward: bool, worst_case_floor: bool) -> np.ndarray:
        """The weight and the weighted outcomes that `_moved` gives each side, without its array."""
        sums = np.zeros((2, 2))
        for (is_favourable, is_unlike), (chances, weights, products) in self._kinds.items():
            toward = is_favourable == upward
            factors = odds ** np.array([0.5, -0.5, 0] if toward else [-0.5, 0.5, 0])
            if is_unlike and worst_case_floor:
                sums[:, 0 if toward else 1] += weights.sum(axis=1)
            else:
                sums += (products @ (1 / (factors @ chances))).reshape(2, 2) * factors[:2]
        return sums

    @cached_property
    def _unshifted(self) -> np.ndarray:
        return self._sums(1, True, False)

    @cached_property
    def _kinds(self) -> dict[tuple[bool, ...], tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The rows that move alike: their three chances, their two weights, and the products."""
        kinds = {}
        for kind in product((False, True), repeat=2):
            is_kind = (self.favourable == kind[0]) & (self.unknown.below_floor == kind[1])
            if len(rows := np.flatnonzero(is_kind)):
                pair, weight = self.chances.take(rows, axis=1), self.unknown.tally.weight[rows]
                chances = np.vstack([pair, np.maximum(1 - pair.sum(axis=0), 0)])
                weights = np.array([weight, weight * self.outcome[rows]])
                kinds[kind] = chances, weights, (weights[:, None] * pair).reshape(4, -1)
        return kinds

    def _moved(self, odds: float, upward: bool, worst_case_floor: bool = False) -> np.ndarray:
        toward = self.favourable == upward
        factor = np.where(toward, odds**0.5, odds**-0.5)
        moved = self.chances * [factor, 1 / factor]
        moved /= moved.sum(axis=0) + np.maximum(1 - self.chances.sum(axis=0), 0)
        if worst_case_floor:
            unlike = self.unknown.below_floor
            moved[:, unlike] = toward[unlike], ~toward[unlike]
        return moved


def shifted_odds(
    probabilities: np.ndarray, group: int, reference: int, toward: np.ndarray, odds: float
) -> np.ndarray:
    """Rows × groups, with the group's odds against the reference moved up where `toward`.

    A `group` past the last column is the rest.
    """
    columns = np.arange(probabilities.shape[1])
    in_group = (columns == group) | (group == len(columns))
    side = np.where(columns == reference, -0.5, 0.5 * in_group)
    moved = probabilities * np.where(toward[:, None], odds**side, odds**-side)
    return moved / np.maximum(moved.sum(axis=1, keepdims=True), 1e-300)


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
