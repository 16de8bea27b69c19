"""The most accurate rule within a bound (Menon and Williamson 2018).

Its multipliers are those at which the rule's held-out gaps just meet the bound.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, logit

from fairgap.core.progress import track
from fairgap.learn.constraints import (
    Check,
    Frontier,
    RuleChecker,
    closest,
    selection_effects,
    useful,
)
from fairgap.learn.features import Features
from fairgap.learn.models import Model
from fairgap.learn.predictor import DecisionRule

_STEPS = 30
_STEPS_PER_CHECK = 8
# Scores lie in [-1, 1] before adjustment. Rows this near to 0 tell how the rates will respond.
_BANDWIDTH = 0.15
_LONGEST_STEP = 0.3
_LARGEST_ADJUSTMENT = 8.0

_FRONTIER_POINTS = 8
# The distances, in log odds, at which to look for a rate that the bound allows.
_RATE_STEPS = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0)
Point = tuple[np.ndarray, Check]


@dataclass(frozen=True)
class ConstraintTerms:
    """The rule selects a case if `benefit`, 2·P(y=1 | x) − 1, exceeds multipliers times `costs`."""

    benefit: np.ndarray
    costs: np.ndarray  # rates × cases
    # For a monotone rule: how the costs grow with the benefit. The score may not fall with it.
    slopes: np.ndarray | None = None
    # Whether new rows would score unlike these, as they do after a deep tree has seen them.
    may_overfit: bool = False
    # What selecting each case adds to each rate, where the costs are too rough a guide to that.
    effects: np.ndarray | None = None

    def scores(self, multipliers: np.ndarray) -> np.ndarray:
        scores = self.benefit - multipliers @ self.costs
        if self.slopes is None:
            return scores
        return scores + np.maximum(multipliers @ self.slopes - 1, 0) * self.benefit


class MultiplierSearch:
    """Newton's method on the dual problem.

    The models supply only the direction and the curvature. The gaps that it drives to the bound
    are measured with the rows' own groups, so a poor model costs accuracy and not fairness.
    """

    def __init__(
        self,
        checker: RuleChecker,
        held_out: ConstraintTerms,
        deployed: ConstraintTerms,
        rate: float | None = None,
    ) -> None:
        self._checker, self._held_out, self._deployed = checker, held_out, deployed
        self._rate = rate
        self._weighted_costs = held_out.costs * checker.share
        self._spread = self._weighted_costs @ held_out.costs.T
        self._damping = 0.01 * self._spread + 1e-4 * np.eye(len(self._spread))

    def at_rate(self, rate: float) -> "MultiplierSearch":
        return MultiplierSearch(self._checker, self._held_out, self._deployed, rate)

    def scores(self, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The held-out scores, the deployed ones, and the offset that was taken off the latter."""
        goal, share = self._checker.goal, self._checker.share
        held_out, deployed = self._held_out.scores(multipliers), self._deployed.scores(multipliers)
        offset = goal.offset(held_out, share, self._rate)
        held_out = held_out - offset
        if not self._deployed.may_overfit:
            # The fold models split ties that the deployed one keeps, so it needs a cut of its own.
            offset = goal.offset(deployed, share, self._rate)
        return held_out, deployed - offset, offset

    def check(self, multipliers: np.ndarray) -> Check:
        scores, deployed, _ = self.scores(multipliers)
        return self._checker.check(scores, self._changes(scores, deployed))

    def selected(self, multipliers: np.ndarray) -> float:
        """The share of new rows that the deployed rule should select."""
        held_out, deployed, _ = self.scores(multipliers)
        scores = held_out if self._deployed.may_overfit else deployed
        return float(self._checker.share @ (scores > 0))

    def gain(self, scores: np.ndarray) -> float:
        """What the model expects of these scores' decisions, beyond that of selecting nobody."""
        checker, outputs = self._checker, self._checker.outputs(scores)
        gain = (checker.share * (self._held_out.benefit - checker.goal.break_even)) @ outputs
        # Scores that are themselves the output are judged by their squared error.
        return float(gain - checker.share @ (outputs - 0.5) ** 2 if checker.on_scores else gain)

    def solve(
        self, bound: float | np.ndarray, start: np.ndarray, known: Check
    ) -> tuple[np.ndarray, Check]:
        """The best multipliers found for `bound`, from `start`, whose check is `known`.

        The bound is one for all gaps, or one for each.
        """
        multipliers, stride, last_move = start, 1.0, np.zeros_like(start)
        best, best_check, best_rank = start, None, (np.inf, np.inf)
        for step in range(1, _STEPS + 1):
            scores, deployed, _ = self.scores(multipliers)
            changes = self._changes(scores, deployed)
            # Margins are slow to find and change little, so they are kept until they matter.
            current, gain = self._checker.update(known, scores, changes), self.gain(scores)
            margins, allowance, excess = _allowances(current, bound)
            fresh = (not excess and (0, -gain) < best_rank) or step % _STEPS_PER_CHECK == 0
            if fresh:
                current = known = self._checker.check(scores, changes)
                margins, allowance, excess = _allowances(known, bound)
            if (excess, -gain) < best_rank:
                best, best_check, best_rank = multipliers, known if fresh else None, (excess, -gain)
            # Rates move in jumps, so aim inside the bound, and further as the steps run out.
            aim = np.maximum(allowance - margins * 0.01 * step, 1e-5)
            target, further_gain = self._newton(multipliers, current, aim)
            if not excess and further_gain < 3e-5 * step:
                break
            move = target - multipliers
            stride = stride / 2 if move @ self._spread @ last_move < 0 else min(stride * 1.3, 1.5)
            last_move = move * stride * min(1, _LONGEST_STEP / max(self._size(move), 1e-12))
            multipliers = multipliers + last_move
            if self._size(multipliers) > _LARGEST_ADJUSTMENT:
                break
        return best, best_check or self.check(best)

    def _size(self, multipliers: np.ndarray) -> float:
        """The root mean square of the change that the multipliers make to the scores."""
        return float(np.sqrt(max(multipliers @ self._spread @ multipliers, 0)))

    def _changes(self, scores: np.ndarray, deployed: np.ndarray) -> np.ndarray:
        """The change in the rates from the rows that the deployed model decides otherwise.

        That model has seen these rows' groups and outcomes, so their held-out probabilities
        stand in for them. It matters where many rows share nearly one score.
        """
        outputs = self._checker.outputs
        effects = self._weighted_costs if self._held_out.effects is None else self._held_out.effects
        return effects @ (outputs(deployed) - outputs(scores))

    def _curvature(self, scores: np.ndarray) -> np.ndarray:
        """How the rates respond to the multipliers."""
        density = (2 / np.pi / _BANDWIDTH) / (1 + (scores / _BANDWIDTH) ** 2) ** 2
        if self._checker.on_scores:
            density = np.full(len(scores), 0.5)
        curvature = (self._weighted_costs * density) @ self._held_out.costs.T + self._damping
        if self._rate is not None:
            # The offset takes back whatever would move the overall rate.
            overall = self._weighted_costs @ density
            curvature -= np.outer(overall, overall) / (self._checker.share @ density)
        return curvature

    def _newton(
        self, multipliers: np.ndarray, check: Check, allowance: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The multipliers that would be best were the rates linear, and the accuracy to spare."""
        curvature = self._curvature(check.scores)
        limits, slack = self._checker.linear_limits(check, allowance)
        if not len(limits):
            return multipliers, 0.0
        # A least-distance problem, solved through its dual (Lawson and Hanson 1974).
        overshoot = limits @ curvature @ multipliers - slack
        system = np.vstack([(limits @ np.linalg.cholesky(curvature)).T, overshoot])
        solution = nnls(system, np.eye(len(system))[-1], maxiter=50 * len(limits))[0]
        prices = solution / max(1 - overshoot @ solution, 1e-9)
        target = limits.T @ prices
        move = target - multipliers
        return target, float(prices @ abs(slack) + move @ curvature @ move / 2)


def _allowances(check: Check, bound: float | np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each gap's margins and how far it may then go, first upwards and then downwards.

    Last comes the sum of squares of how far the gaps go beyond that, counted in margins.
    """
    margins = np.maximum(np.concatenate([check.above, check.below]), 1e-6)
    drift = np.maximum(np.concatenate([check.drift, -check.drift]), 0)
    bound = np.resize(bound, len(margins))
    allowance, widest = bound - margins - drift, np.concatenate([check.margins] * 2)
    allowance = np.where(allowance > 0, allowance, 0.05 * margins)
    # A gap that cannot meet the bound is pushed towards 0, but less the noisier it is.
    eased = np.maximum(allowance, 4 * (widest - check.noisy_margin))
    allowance = np.where(widest < bound, allowance, eased)
    excess = np.maximum(np.concatenate([check.gaps, -check.gaps]) - allowance, 0) / margins
    return margins, allowance, float(excess @ excess)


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


def fit_joint(checker: RuleChecker, learner: Any, group_learner: Any) -> Frontier:
    rule, search, chances = _prepare(checker, learner, group_learner)

    def rule_at(multipliers: np.ndarray, offset: float) -> JointRule:
        by_measure = multipliers.reshape(checker.scale.shape) * checker.scale
        prices = selection_effects(checker.goal.constraint).T @ by_measure
        return replace(rule, prices=prices, offset=offset)

    return search_rules(search, checker, rule_at, chances)


def search_rules(
    search: MultiplierSearch,
    checker: RuleChecker,
    rule_at: Callable[[np.ndarray, float], DecisionRule],
    chances: tuple[np.ndarray, np.ndarray],
) -> Frontier:
    """Trace the frontier and choose. `rule_at` makes a rule of its multipliers and its offset."""
    goal, moved_rate = checker.goal, None
    points, chosen, smallest = _choose(search, checker)
    if goal.rate is not None and points[chosen][1].bound > goal.bound:
        moved_rate, point = _nearest_rate(search, checker, goal.rate, points[chosen])
        if moved_rate is not None:
            search = search.at_rate(moved_rate)
            points, chosen, smallest = _choose(search, checker, point)
            # The rate was given up for the bound, so the rule must hold it.
            if points[chosen][1].bound > goal.bound:
                chosen = next(place for place, tried in enumerate(points) if tried is point)
                smallest = min(smallest, point[1].bound)
    multipliers, checks = points[chosen][0], [check for _, check in points]
    rule, rate = rule_at(multipliers, search.scores(multipliers)[2]), search.selected(multipliers)
    return Frontier(
        rule, checks, chosen, smallest, *chances, rate=rate, is_rate_moved=moved_rate is not None
    )


def _prepare(
    checker: RuleChecker, learner: Any, group_learner: Any
) -> tuple[JointRule, MultiplierSearch, tuple[np.ndarray, np.ndarray]]:
    """Fit the probabilities, once for all bounds."""
    training, cases = checker.training, checker.cases
    features, truth, names = training.features, training.truth, training.groups.names
    effects = selection_effects(checker.goal.constraint)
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
        by_measure = np.tensordot(effects, cells, 1) * checker.scale[:, :, None]
        return by_measure.reshape(checker.scale.size, -1)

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
    search = MultiplierSearch(checker, terms("held_out"), terms("deployed"), checker.goal.rate)
    return rule, search, (held_out, deployed)


def _choose(
    search: MultiplierSearch, checker: RuleChecker, *extra: Point
) -> tuple[list[Point], int, float]:
    """The rules tried, the unconstrained one first; the one chosen; and the smallest bound."""
    bound, points = checker.goal.bound, [*_trace(search, checker), *extra]
    kept = useful([check for _, check in points], checker)
    smallest = min(points[i][1].bound for i in kept)
    if points[0][1].bound > bound:
        nearest = min(kept, key=lambda i: abs(points[i][1].bound - bound))
        points.append(search.solve(bound, *points[nearest]))
    if smallest > bound:
        # Should the bound be out of reach, it may still hold among the better-measured groups.
        margins = points[0][1].margins
        eased = np.where(margins > 1.5 * margins.min(), np.maximum(bound, 2 * margins), bound)
        points.append(search.solve(eased, *points[0]))
    points[1:] = sorted(points[1:], key=lambda point: -point[1].utility)
    checks = [check for _, check in points]
    # Of rules that hold the bound, the least adjusted: choosing by accuracy would chase noise.
    by_adjustment = sorted(useful(checks, checker), key=lambda i: -search.gain(checks[i].scores))
    chosen = closest(checks, by_adjustment, bound)
    if checks[chosen].bound <= bound:
        smallest = min(smallest, checks[chosen].bound)
    return points, chosen, smallest


def _trace(search: MultiplierSearch, checker: RuleChecker) -> list[Point]:
    """Rules from the unconstrained to the fairest, the same whatever bound was asked for."""
    nothing = np.zeros(checker.scale.size)
    points = [(nothing, search.check(nothing))]
    plain = points[0][1]
    loosest, tightest = plain.limits[plain.measurable].max(), 0.8 * plain.margins.min()
    # Closer together near the tight end, where users choose.
    for fraction in track(np.linspace(1, 0, _FRONTIER_POINTS + 1)[1:] ** 1.5, "Trying rules"):
        points.append(search.solve(tightest + fraction * (loosest - tightest), *points[-1]))
    return points


def _nearest_rate(
    search: MultiplierSearch, checker: RuleChecker, asked: float, start: Point
) -> tuple[float | None, Point]:
    """The nearest rate at which a useful rule holds the bound, and that rule."""

    def holding(rate: float) -> Point | None:
        moved = search.at_rate(rate)
        multipliers, check = moved.solve(checker.goal.bound, start[0], moved.check(start[0]))
        holds = check.bound <= checker.goal.bound and check.utility >= checker.least_utility(check)
        return (multipliers, check) if holds else None

    rates = expit(logit(asked) + np.outer(_RATE_STEPS, [1, -1]).ravel())
    tenths = np.arange(1, 10) / 10
    rates = np.append(rates, tenths[(tenths < rates.min()) | (tenths > rates.max())])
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
