"""A rule with no model of the group: one linear model of the outcome, fitted under the bound.

Its weights minimise the loss, taken to second order, plus the multipliers times the groups'
smoothed rates. So they are linear in the multipliers, which the joint method's search finds.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit

from fairgap.learn.constraints import Frontier, RuleChecker
from fairgap.learn.joint import ConstraintTerms, MultiplierSearch, search_rules
from fairgap.learn.learners import fit_model
from fairgap.learn.linear import sign_bounds
from fairgap.learn.models import Layers
from fairgap.learn.published import PublishedRule

# The inverse of tanh is infinite at 1.
_NEARLY_ONE = 1 - 1e-15


@dataclass(frozen=True)
class Scorecard:
    """A linear model of the outcome, and how its weights give way to each rate's multiplier."""

    plain: Layers
    # The rows that it decides, and their expanded features with a last column of ones.
    rows: np.ndarray
    inputs: sparse.csr_array
    # The plain weights, with the cut-off taken off the last, and their response as columns × rates.
    weights: np.ndarray
    response: np.ndarray
    # The least and the greatest that each weight may be.
    limits: tuple[np.ndarray | float, np.ndarray | float]

    @classmethod
    def of(
        cls, checker: RuleChecker, loss: str, taught: np.ndarray, rows: np.ndarray
    ) -> "Scorecard":
        """Learn from the rows marked as `taught`, to decide `rows`."""
        training, goal, share = checker.training, checker.goal, checker.share * taught
        features = training.features
        plain = fit_model(
            loss, features, training.truth, 2, training.weight * taught, training.seed
        )
        assert isinstance(plain, Layers)
        ones = np.ones((len(features), 1))
        inputs = sparse.hstack([plain.expansion.expand(features), ones], format="csr")
        weights = np.append(plain.weights[0], plain.biases[0])
        cut_off = np.log(goal.cost_ratio)
        if goal.rate is not None:
            cut_off = goal.offset(inputs @ weights, share / share.sum(), goal.rate)
        weights[-1] -= cut_off
        # Only rows near the cut-off can change sides.
        chance = expit(inputs @ weights)
        nearness = chance * (1 - chance) * taught
        curvature = (inputs.T @ (inputs * (share * nearness)[:, None])).toarray()
        curvature += np.eye(len(weights)) / len(features)
        gradients = inputs.T @ (checker.slopes * nearness).T
        response = linalg.cho_solve(linalg.cho_factor(curvature), gradients)
        bounds = sign_bounds(features, len(weights))
        limits = (bounds.lb, bounds.ub) if bounds else (-np.inf, np.inf)
        return cls(plain, rows, inputs[rows], weights, response, limits)

    def fair_weights(self, multipliers: np.ndarray) -> np.ndarray:
        # Near the cut-off, a score is half of the log odds.
        return np.clip(self.weights - 2 * self.response @ multipliers, *self.limits)


@dataclass(frozen=True, kw_only=True)
class ScorecardTerms(ConstraintTerms):
    """The scores of scorecards that share the rows between them."""

    cards: tuple[Scorecard, ...]
    # The score at the cut-off, which the search takes off again.
    break_even: float

    @classmethod
    def of(cls, checker: RuleChecker, *cards: Scorecard) -> "ScorecardTerms":
        benefit, costs = np.empty(len(checker.truth)), np.empty(checker.slopes.shape)
        for card in cards:
            cut_off = card.plain.biases[0][0] - card.weights[-1]
            benefit[card.rows] = np.tanh((card.inputs @ card.weights + cut_off) / 2)
            costs[:, card.rows] = (card.inputs @ card.response).T
        return cls(
            benefit, costs, effects=checker.slopes, cards=cards, break_even=checker.goal.break_even
        )

    def scores(self, multipliers: np.ndarray) -> np.ndarray:
        log_odds = np.empty(len(self.benefit))
        for card in self.cards:
            log_odds[card.rows] = card.inputs @ card.fair_weights(multipliers)
        return np.tanh(log_odds / 2) + self.break_even


def fit_scorecard(checker: RuleChecker, loss: str) -> Frontier:
    folds, goal = checker.training.folds, checker.goal
    by_fold = (
        Scorecard.of(checker, loss, folds != fold, np.flatnonzero(folds == fold))
        for fold in np.unique(folds)
    )
    card = Scorecard.of(checker, loss, np.ones(len(folds), bool), np.arange(len(folds)))
    held_out, deployed = ScorecardTerms.of(checker, *by_fold), ScorecardTerms.of(checker, card)

    def rule_at(multipliers: np.ndarray, offset: float) -> PublishedRule:
        weights = card.fair_weights(multipliers)
        weights[-1] -= 2 * np.arctanh(np.clip(offset - goal.break_even, -_NEARLY_ONE, _NEARLY_ONE))
        fair = replace(card.plain, weights=(weights[:-1, None],), biases=(weights[-1:],))
        return PublishedRule(card.plain, fair, group_count=0)

    search, no_groups = MultiplierSearch(checker, held_out, deployed, goal.rate), np.empty((0, 0))
    return search_rules(search, checker, rule_at, (no_groups, no_groups))
