"""The most accurate rule within a bound (Menon and Williamson 2018)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fairgap.core.progress import track
from fairgap.learn.constraints import Check, Frontier, Referee, closest, selection_effects, useful
from fairgap.learn.features import Features
from fairgap.learn.models import Model
from fairgap.learn.multipliers import ConstraintTerms, MultiplierSearch

_FRONTIER_POINTS = 8
# The distances, in log odds, at which to look for a rate that the bound allows.
_RATE_STEPS = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0)
Point = tuple[np.ndarray, Check]


@dataclass(frozen=True)
class JointRule:
    """Select where 2·P(y=1 | x) − 1 exceeds `offset` + Σ prices[y, a] · P(y, a | x)."""

    risk: Model
    # None for an unconstrained model.
    groups: Model | None = None
    prices: np.ndarray | None = None
    # Whether `groups` takes the outcome as a last feature, and models P(a | x, y).
    given_outcome: bool = False
    # The model of the outcome within P(y, a | x), where that is not `risk`.
    outcome: Model | None = None
    offset: float = 0.0
    # Whether the score is kept from falling as P(y=1 | x) rises.
    monotone: bool = False
    # The groups' names, if prediction is given the true ones. Blanks among them are inferred.
    true_groups: tuple[str, ...] | None = None

    def apply(self, features: Features, codes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        risk = self.risk.probabilities(features)
        benefit = 2 * risk[:, 1] - 1
        if self.prices is None or not self.prices.any():
            return risk[:, 1], benefit - self.offset
        if not self.given_outcome:
            return risk[:, 1], benefit - self._price(features, codes, self.prices[0]) - self.offset
        if_bad, if_good = (self._price(features.plus(y), codes, self.prices[y]) for y in (0, 1))
        if self.monotone:
            slope = np.maximum(1 - (if_good - if_bad) / 2, 0)
            return risk[:, 1], slope * benefit - (if_good + if_bad) / 2 - self.offset
        outcome = risk if self.outcome is None else self.outcome.probabilities(features)
        return risk[:, 1], benefit - outcome[:, 0] * if_bad - outcome[:, 1] * if_good - self.offset

    def group_chances(self, features: Features) -> np.ndarray | None:
        if self.groups is None or not self.given_outcome:
            return self.groups.probabilities(features) if self.groups else None
        outcome = (self.outcome or self.risk).probabilities(features)
        if_bad, if_good = (self.groups.probabilities(features.plus(y)) for y in (0, 1))
        return outcome[:, :1] * if_bad + outcome[:, 1:] * if_good

    def _price(self, features: Features, codes: np.ndarray | None, prices: np.ndarray) -> Any:
        if self.groups is None or not prices.any():
            return 0.0
        if codes is not None and codes.min() >= 0:
            return prices[codes]
        chances = self.groups.probabilities(features)
        # A matrix product could round a row differently in another batch.
        expected = sum(chances[:, group] * price for group, price in enumerate(prices))
        return expected if codes is None else np.where(codes < 0, expected, prices[codes])


def fit_joint(referee: Referee, learner: Any, group_learner: Any) -> Frontier:
    goal, moved_rate = referee.goal, None
    rule, search, chances = _prepare(referee, learner, group_learner)
    points, chosen, smallest = _choose(search, referee)
    if goal.rate is not None and points[chosen][1].bound > goal.bound:
        moved_rate, point = _nearest_rate(search, referee, goal.rate, points[chosen])
        if moved_rate is not None:
            search = search.at_rate(moved_rate)
            points, chosen, smallest = _choose(search, referee, point)
    multipliers, checks = points[chosen][0], [check for _, check in points]
    by_measure = multipliers.reshape(referee.scale.shape) * referee.scale
    prices = selection_effects(goal.constraint).T @ by_measure
    held_out, deployed, offset = search.scores(multipliers)
    rate = float(referee.share @ ((deployed if isinstance(learner, str) else held_out) > 0))
    rule = replace(rule, prices=prices, offset=offset)
    return Frontier(
        rule, checks, chosen, smallest, *chances, rate=rate, is_rate_moved=moved_rate is not None
    )


def _prepare(
    referee: Referee, learner: Any, group_learner: Any
) -> tuple[JointRule, MultiplierSearch, tuple[np.ndarray, np.ndarray]]:
    """Fit the probabilities, once for all bounds."""
    training, cases = referee.training, referee.cases
    features, truth, names = training.features, training.truth, training.groups.names
    effects = selection_effects(referee.goal.constraint)
    risk = training.fit_outcome(learner)
    # Where blanks in the group may depend on the outcome, so must the model of the group.
    given_outcome = bool((effects[:, 0] != effects[:, 1]).any() or training.groups.codes.min() < 0)
    monotone, is_given = given_outcome and bool(features.directions), cases.given_codes >= 0
    if given_outcome:
        # A user's estimator may give only 0 and 1, which would make the costs erratic.
        outcome = risk if isinstance(learner, str) else training.fit_outcome("boosting")
        groups = training.fit_groups(group_learner, features.plus(truth))
        opposite = groups.at(features.plus(1 - truth))
    else:
        outcome = risk
        groups = opposite = training.fit_groups(group_learner, features)

    def chances(view: str) -> tuple[np.ndarray, np.ndarray]:
        """P(y | x) and P(a | x, y), as outcomes × groups × rows."""
        actual, other = getattr(groups, view).T, getattr(opposite, view).T
        by_outcome = np.stack([np.where(truth == y, actual, other) for y in (0, 1)])
        return getattr(outcome, view).T[:, None], by_outcome

    def costs(cells: np.ndarray) -> np.ndarray:
        by_measure = np.tensordot(effects, cells, 1) * referee.scale[:, :, None]
        return by_measure.reshape(referee.scale.size, -1)

    def terms(view: str) -> ConstraintTerms:
        of_outcome, of_group = (part[..., cases.rows] for part in chances(view))
        of_group[..., is_given] = np.eye(len(names))[:, cases.given_codes[is_given]]
        slopes = costs(of_group * [[[-0.5]], [[0.5]]]) if monotone else None
        benefit = 2 * getattr(risk, view)[cases.rows, 1] - 1
        return ConstraintTerms(
            benefit, costs(of_outcome * of_group), slopes, not isinstance(learner, str)
        )

    rule = JointRule(
        risk.model,
        groups.model,
        given_outcome=given_outcome,
        outcome=None if outcome is risk else outcome.model,
        monotone=monotone,
        true_groups=names if is_given.any() else None,
    )
    held_out, deployed = (np.multiply(*chances(v)).sum(axis=0).T for v in ("held_out", "deployed"))
    search = MultiplierSearch(referee, terms("held_out"), terms("deployed"), referee.goal.rate)
    return rule, search, (held_out, deployed)


def _choose(
    search: MultiplierSearch, referee: Referee, *extra: Point
) -> tuple[list[Point], int, float]:
    """The rules tried, the unconstrained one first; the one chosen; and the smallest bound."""
    bound, points = referee.goal.bound, [*_trace(search, referee), *extra]
    kept = useful([check for _, check in points], referee)
    smallest = min(points[i][1].bound for i in kept)
    if points[0][1].bound > bound:
        nearest = min(kept, key=lambda i: abs(points[i][1].bound - bound))
        points.append(search.solve(bound, *points[nearest]))
    if smallest > bound:
        # Should the bound be out of reach, it may still hold among the better-measured groups.
        margins = points[0][1].margins
        eased = np.where(margins > 1.5 * margins.min(), np.maximum(bound, 2 * margins), bound)
        points.append(search.solve(eased, *points[0]))
    points[1:] = sorted(points[1:], key=lambda point: -point[1].merit)
    checks = [check for _, check in points]
    # Of rules that hold the bound, the least adjusted: choosing by accuracy would chase noise.
    by_adjustment = sorted(useful(checks, referee), key=lambda i: -search.gain(checks[i].scores))
    chosen = closest(checks, by_adjustment, bound)
    if checks[chosen].bound <= bound:
        smallest = min(smallest, checks[chosen].bound)
    return points, chosen, smallest


def _trace(search: MultiplierSearch, referee: Referee) -> list[Point]:
    """Rules from the unconstrained to the fairest, the same whatever bound was asked for."""
    nothing = np.zeros(referee.scale.size)
    points = [(nothing, search.check(nothing))]
    plain = points[0][1]
    loosest, tightest = plain.limits[plain.measurable].max(), 0.8 * plain.margins.min()
    # Closer together near the tight end, where users choose.
    for fraction in track(np.linspace(1, 0, _FRONTIER_POINTS + 1)[1:] ** 1.5, "Trying rules"):
        points.append(search.solve(tightest + fraction * (loosest - tightest), *points[-1]))
    return points


def _nearest_rate(
    search: MultiplierSearch, referee: Referee, asked: float, start: Point
) -> tuple[float | None, Point]:
    """The nearest rate at which a useful rule holds the bound, and that rule."""

    def holding(rate: float) -> Point | None:
        moved = search.at_rate(rate)
        multipliers, check = moved.solve(referee.goal.bound, start[0], moved.check(start[0]))
        holds = check.bound <= referee.goal.bound and check.merit >= referee.least_merit(check)
        return (multipliers, check) if holds else None

    rates = expit(logit(asked) + np.outer(_RATE_STEPS, [1, -1]).ravel())
    for rate in track(sorted(rates, key=lambda rate: abs(rate - asked)), "Trying other rates"):
        if point := holding(rate):
            failed = asked
            for _ in range(4):
                middle = (failed + rate) / 2
                if nearer := holding(middle):
                    rate, point = middle, nearer
                else:
                    failed = middle
            return float(rate), point
    return None, start
