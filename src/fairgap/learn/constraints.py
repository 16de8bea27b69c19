"""The check of a rule against a constraint on held-out rows, and the choice among rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fairgap.learn.choices import CONSTRAINTS
from fairgap.learn.predictor import DecisionRule
from fairgap.learn.training import HeldOutCases
from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.performance import matthews
from fairgap.measures.rates import Rates
from fairgap.measures.tally import Tally
from fairgap.membership.tipping import UnknownRows

# A gap measured less well than this is mostly noise, and chasing it to zero wrecks a model.
_NOISY_MARGINS = {"difference": 0.15, "ratio": 0.3}
# A rule is spoiled if it loses this much accuracy, or adds this share to the plain rule's errors.
_SPOILING_LOSS, _SPOILING_SHARE = 0.01, 0.1


@dataclass(frozen=True)
class Goal:
    """What a fit is to achieve.

    Where the `contrast` is 'ratio', the gap between two rates is their difference as a share of
    the higher. A least ratio of 0.8 is then a `bound` of 0.2.
    """

    constraint: str
    bound: float
    confidence: float
    contrast: str = "difference"
    # The share of rows to select; or else what a wrong selection costs, if a wrong refusal costs 1.
    rate: float | None = None
    cost_ratio: float = 1.0
    # How unlike the known rows the unknown ones may be, as in an audit's verdict.
    odds: float | None = None

    @property
    def break_even(self) -> float:
        """The value of 2·P(y=1 | x) − 1 at which selecting and refusing cost the same."""
        return (self.cost_ratio - 1) / (self.cost_ratio + 1)

    def offset(self, scores: np.ndarray, share: np.ndarray, rate: float | None) -> float:
        """The score above which to select: by the costs, or as near to `rate` as may be."""
        if rate is None:
            return self.break_even
        order = np.argsort(-scores)
        # Ties stay together, and either end may be the nearest.
        ranked = np.concatenate([[scores.max() + 0.1], scores[order], [scores.min() - 0.1]])
        steps = np.flatnonzero(-np.diff(ranked) > 1e-12)
        nearest = steps[abs(np.append(0, np.cumsum(share[order]))[steps] - rate).argmin()]
        return float(ranked[nearest : nearest + 2].mean())


def selection_effects(constraint: str) -> np.ndarray:
    """Measures × outcomes (0, 1): what selecting a row adds to each measure's numerator."""
    y, ones = np.array([0.0, 1.0]), np.ones(2)
    terms = [MEASURES[name].numerator for name in CONSTRAINTS[constraint]]
    return np.array([term(ones, y, ones) - term(0 * ones, y, 0 * ones) for term in terms])


@dataclass(frozen=True)
class Check:
    """One rule's held-out scores, and an entry for each measure and pair of groups."""

    scores: np.ndarray
    rates: np.ndarray
    gaps: np.ndarray
    # The distances from each gap to the ends of its interval.
    below: np.ndarray
    above: np.ndarray
    # How far each gap is expected to move when the deployed model replaces the fold models.
    drift: np.ndarray
    # How far the odds of unknown rows have moved each gap's middle from its estimate.
    odds_shift: np.ndarray
    noisy_margin: float
    # The share selected, and the accuracy without and with the costs of the two errors.
    selected: float
    accuracy: float
    utility: float
    mcc: float

    @property
    def limits(self) -> np.ndarray:
        """The size that each gap is confidently within."""
        highest = self.gaps + self.above + np.maximum(self.drift, 0)
        lowest = self.gaps - self.below + np.minimum(self.drift, 0)
        return np.minimum(np.maximum(highest, -lowest), 1)

    @property
    def margins(self) -> np.ndarray:
        return np.maximum(np.maximum(self.above, self.below), 1e-9)

    @property
    def measurable(self) -> np.ndarray:
        """The gaps that are not mostly noise, or failing any, the best measured."""
        return self.margins <= max(self.noisy_margin, 1.5 * self.margins.min())

    @property
    def bound(self) -> float:
        return float(self.limits.max())

    def inside(self, bound: float | np.ndarray) -> np.ndarray:
        """The gaps whose estimates are within `bound`, whatever their margins."""
        return abs(self.gaps - self.odds_shift) <= bound

    def is_chance_beyond(self, bound: float | np.ndarray) -> bool:
        """Whether each gap is inside `bound`, or cannot be told from none."""
        spans_zero = (self.gaps <= self.below) & (-self.gaps <= self.above) & (self.odds_shift == 0)
        return bool((self.inside(bound) | spans_zero).all())

    def spoils(self, plain: "Check", bound: float | np.ndarray) -> bool:
        """Whether this rule pays in accuracy for what may be only chance in the `plain` one."""
        affordable = min(_SPOILING_LOSS, _SPOILING_SHARE * (1 - plain.accuracy))
        return plain.utility - self.utility > affordable + 1e-9 and plain.is_chance_beyond(bound)


class RuleChecker:
    """Measures rules on the cases. Rates are laid out by measure, then by group."""

    def __init__(self, cases: HeldOutCases, goal: Goal) -> None:
        self.cases, self.training, self.goal = cases, cases.training, goal
        self.measures = [MEASURES[name] for name in CONSTRAINTS[goal.constraint]]
        self.on_scores = "score" in self.measures[0].needs
        self.truth = self.training.truth[cases.rows]
        weight = cases.tally.weight / self.training.weight.sum()
        # Each case's share of the people.
        self.share = np.zeros(len(weight))
        self.share[cases.actual] = weight[cases.actual]
        bounded, groups = self.training.bounded, np.eye(len(self.training.groups.names))
        self.first, self.second = (bounded[side] for side in np.triu_indices(len(bounded), 1))
        # Gaps × rates: these pick out each gap's two rates.
        self._firsts, self._seconds = (
            np.kron(np.eye(len(self.measures)), groups[side]) for side in (self.first, self.second)
        )
        # Bonferroni: all the intervals hold together with probability `confidence`.
        self.level = bonferroni(goal.confidence, len(self._firsts))
        nobody = self.tally(np.full(len(weight), -1.0))
        terms = [measure.terms(nobody) for measure in self.measures]
        totals = np.array([(weight * v) @ cases.membership for _, v in terms])
        # Measures × groups: one over the share of rows in each rate's denominator.
        self.scale = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
        self.defined = (self._firsts + self._seconds) @ (totals <= 0).ravel() == 0
        unselected = np.array([(weight * u) @ cases.membership for u, _ in terms])
        self._unselected = (unselected * self.scale).ravel()
        effects = selection_effects(goal.constraint)[:, self.truth] * weight
        slopes = effects[:, None] * cases.membership.T * self.scale[:, :, None]
        # Rates × cases: what selecting each case adds.
        self.slopes = slopes.reshape(totals.size, -1)

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """What the constraint is about: the decisions, or the scores on a probability's scale."""
        return (1 + scores) / 2 if self.on_scores else (scores > 0).astype(float)

    def tally(self, scores: np.ndarray) -> Tally:
        tally = replace(self.cases.tally, decision=(scores > 0).astype(float))
        return replace(tally, score=self.outputs(scores)) if self.on_scores else tally

    def check(self, scores: np.ndarray, changes: np.ndarray | float = 0.0) -> Check:
        """The gaps with the audit's intervals. An undefined gap may be anything.

        `changes` are those that deploying the rule is expected to make to the rates.
        """
        tally = self.tally(scores)
        people = self.cases.robust(tally)
        margins = [self._margins(tally, people, measure) for measure in self.measures]
        below, above = np.nan_to_num(np.hstack(margins), nan=1.0, posinf=1.0)
        shift = np.zeros(len(below)) if self.goal.odds is None else (above - below) / 2
        tn, fn, fp, tp = np.bincount(2 * (scores > 0) + self.truth, self.share, minlength=4)
        rates, gaps, drift = self._gaps_of(scores, changes)
        return Check(
            scores=scores,
            rates=rates,
            gaps=gaps + shift,
            below=below + shift,
            above=above - shift,
            drift=drift,
            odds_shift=shift,
            noisy_margin=_NOISY_MARGINS[self.goal.contrast],
            selected=float(tp + fp),
            accuracy=float(tp + tn),
            utility=float(tp + tn - self.goal.break_even * (fp - fn)),
            mcc=float(matthews(tp, fp, fn, tn)),
        )

    def update(self, check: Check, scores: np.ndarray, changes: np.ndarray) -> Check:
        """A quick check of a similar rule: its own gaps, with the margins of `check`."""
        rates, gaps, drift = self._gaps_of(scores, changes)
        return replace(check, scores=scores, rates=rates, gaps=gaps + check.odds_shift, drift=drift)

    def linear_limits(self, check: Check, allowance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each gap's `allowance`, upwards and then downwards, as a linear limit on the rates.

        Gives the limits' coefficients, and how far `check` is within each.
        """
        higher = np.vstack([self._firsts, self._seconds])
        lower = np.vstack([self._seconds, self._firsts])
        allowance = allowance - np.concatenate([check.odds_shift, -check.odds_shift])
        if self.goal.contrast == "difference":
            limits = higher - lower
            slack = allowance - limits @ check.rates
        else:
            highest = np.tile(self._higher_rates(check.rates), 2)
            limits = ((1 - allowance)[:, None] * higher - lower) / highest[:, None]
            slack = -limits @ check.rates
        live = np.tile(self.defined, 2)
        return limits[live], slack[live]

    def describe(self, pair: int) -> tuple[str, str, str]:
        """A gap's measure and its two groups."""
        measure, index = divmod(pair, len(self.first))
        names = self.training.groups.names
        return self.measures[measure].name, names[self.first[index]], names[self.second[index]]

    def differences(self, rates: np.ndarray) -> np.ndarray:
        return (self._firsts - self._seconds) @ rates * self.defined

    def blind_utility(self, check: Check) -> float:
        """The utility of ignoring the features: one answer for all, or a lottery at a set rate."""
        good, cost = float(self.share @ self.truth), self.goal.break_even
        nobody, everyone = 1 - good * (1 - cost), 1 - (1 - good) * (1 + cost)
        if self.goal.rate is None:
            return max(nobody, everyone)
        return nobody + check.selected * (everyone - nobody)

    def least_utility(self, check: Check) -> float:
        """The accuracy below which ignoring the features would be as fair, and better."""
        if self.goal.constraint == "error_rate_parity":
            return 0.5
        good = self.share @ self.truth
        return self.blind_utility(check) - np.sqrt(good * (1 - good) * (self.share @ self.share))

    def _gaps_of(
        self, scores: np.ndarray, changes: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rates = self._unselected + self.slopes @ self.outputs(scores)
        rates = rates if self.on_scores else np.clip(rates, 0, 1)
        gaps = self._gaps(rates)
        return rates, gaps, self._gaps(rates + changes) - gaps

    def _gaps(self, rates: np.ndarray) -> np.ndarray:
        is_ratio = self.goal.contrast == "ratio"
        return self.differences(rates) / (self._higher_rates(rates) if is_ratio else 1)

    def _higher_rates(self, rates: np.ndarray) -> np.ndarray:
        return np.maximum(np.maximum(self._firsts @ rates, self._seconds @ rates), 1e-6)

    def _margins(self, tally: Tally, people: Membership, measure: Measure) -> np.ndarray:
        """The distances from each gap down to its lowest limit, and up to its highest."""
        gaps, lowest, highest = self._interval(people.rates(measure), self.first, self.second)
        for _, low, high in self._other_intervals(tally, people, measure):
            lowest, highest = np.minimum(lowest, low), np.maximum(highest, high)
        return np.array([gaps - lowest, highest - gaps])

    def _other_intervals(
        self, tally: Tally, people: Membership, measure: Measure
    ) -> Iterator[np.ndarray]:
        """What an audit's default verdict also demands: the known rows alone, and shifted odds."""
        estimates, odds = self.training.estimates, self.goal.odds
        if odds is None or estimates is None:
            return
        yield self._interval(self.cases.known(tally).rates(measure), self.first, self.second)
        rows = np.flatnonzero(self.training.groups.codes < 0)
        unknown = UnknownRows(
            tally.take(rows), estimates.probabilities[rows], estimates.below_floor[rows]
        )
        pairs = zip(self.first, self.second, strict=True)
        shifts = [unknown.shift(people, measure, *pair) for pair in pairs]
        for upward in (False, True):
            shifted = (shift.at(odds, upward, worst_case_floor=True) for shift in shifts)
            yield np.hstack([self._interval(pair, [0], [1]) for pair in shifted])

    def _interval(self, rates: Rates, first: ArrayLike, second: ArrayLike) -> np.ndarray:
        """Three rows: the gaps, and their low and high ends."""
        contrast = self.goal.contrast
        direct = contrast_intervals(rates, contrast, first, second, self.level)
        ends = np.array([direct.estimate, direct.low, direct.high])
        if contrast == "difference":
            return ends
        # A ratio to a rate of 0 is undefined, but its inverse is not.
        inverse = contrast_intervals(rates, contrast, second, first, self.level)
        inverted = np.array([inverse.estimate, inverse.high, inverse.low])
        return np.where(np.isnan(ends), -_ratio_gap(inverted), _ratio_gap(ends))


def _ratio_gap(ratio: np.ndarray) -> np.ndarray:
    return np.minimum(ratio, 1) - 1 / np.maximum(ratio, 1)


@dataclass(frozen=True)
class Frontier:
    """The rules that a fit tried, and the one that it chose."""

    rule: DecisionRule
    # The unconstrained rule's check comes first.
    checks: Sequence[Check]
    chosen: int
    smallest_bound: float
    # What the features say of each row's group, as rows × groups: out of fold, and as deployed.
    group_chances: np.ndarray
    group_chances_deployed: np.ndarray
    # For the published methods, each rule's λ.
    penalties: Sequence[float] | None = None
    # For `joint`: the share that the deployed rule selects, and whether the bound forced it away
    # from the one asked for.
    rate: float | None = None
    is_rate_moved: bool = False


def useful(checks: Sequence[Check], checker: RuleChecker) -> list[int]:
    """The rules that have kept enough accuracy to be worth having."""
    floors = [min(checker.least_utility(check), checks[0].utility - 0.01) for check in checks]
    return [
        index
        for index, check in enumerate(checks)
        if check.utility >= floors[index] and not check.spoils(checks[0], check.limits)
    ]


def closest(checks: Sequence[Check], among: Sequence[int], bound: float) -> int:
    """The first rule that holds `bound`, or else the one that comes nearest at a fair price.

    Nearness counts well-measured gaps most, so that one tiny group does not free the others,
    and a point of accuracy is worth a point of the best-measured gap. No rule is spoiled to certify
    what may be chance: where only its margin breaks the bound, the plain rule is kept.
    """
    among = [index for index in among if not checks[index].spoils(checks[0], bound)] or among
    precision = checks[0].measurable * (checks[0].margins.min() / checks[0].margins) ** 2

    def shortfall(index: int) -> float:
        return np.maximum(checks[index].limits - bound, 0) @ precision - checks[index].utility

    holding = [index for index in among if checks[index].bound <= bound]
    if holding:
        return holding[0]
    return 0 if 0 in among and checks[0].inside(bound).all() else min(among, key=shortfall)


def rounded_up(bound: float) -> float:
    """The bound rounded up to three decimals, so that it promises no more than holds."""
    return math.ceil(bound * 1000) / 1000
