"""Find the multipliers at which a rule's held-out gaps just meet a bound."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from fairgap.learn.constraints import Check, Referee

_STEPS = 30
_STEPS_PER_CHECK = 8
# Scores lie in [-1, 1] before adjustment. Rows this near to 0 tell how the rates will respond.
_BANDWIDTH = 0.15
_LONGEST_STEP = 0.3
_LARGEST_ADJUSTMENT = 8.0


@dataclass(frozen=True)
class ConstraintTerms:
    """The rule selects a case if `benefit`, 2·P(y=1 | x) − 1, exceeds multipliers times `costs`."""

    benefit: np.ndarray
    costs: np.ndarray  # rates × cases
    # For a monotone rule: how the costs grow with the benefit. The score may not fall with it.
    slopes: np.ndarray | None = None
    # Whether new rows would score unlike these, as they do after a deep tree has seen them.
    may_overfit: bool = False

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
        referee: Referee,
        held_out: ConstraintTerms,
        deployed: ConstraintTerms,
        rate: float | None = None,
    ) -> None:
        self._referee, self._held_out, self._deployed = referee, held_out, deployed
        self._rate = rate
        self._weighted_costs = held_out.costs * referee.share
        self._spread = self._weighted_costs @ held_out.costs.T
        self._damping = 0.01 * self._spread + 1e-4 * np.eye(len(self._spread))

    def at_rate(self, rate: float) -> "MultiplierSearch":
        return MultiplierSearch(self._referee, self._held_out, self._deployed, rate)

    def scores(self, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The held-out scores, the deployed ones, and the offset that was taken off the latter."""
        goal, share = self._referee.goal, self._referee.share
        held_out, deployed = self._held_out.scores(multipliers), self._deployed.scores(multipliers)
        offset = goal.offset(held_out, share, self._rate)
        held_out = held_out - offset
        if not self._deployed.may_overfit:
            # The fold models split ties that the deployed one keeps, so it needs a cut of its own.
            offset = goal.offset(deployed, share, self._rate)
        return held_out, deployed - offset, offset

    def check(self, multipliers: np.ndarray) -> Check:
        scores, deployed, _ = self.scores(multipliers)
        return self._referee.check(scores, self._changes(scores, deployed))

    def gain(self, scores: np.ndarray) -> float:
        """What the model expects of these scores' decisions, beyond that of selecting nobody."""
        referee, outputs = self._referee, self._referee.outputs(scores)
        gain = (referee.share * (self._held_out.benefit - referee.goal.break_even)) @ outputs
        # Scores that are themselves the output are judged by their squared error.
        return float(gain - referee.share @ (outputs - 0.5) ** 2 if referee.on_scores else gain)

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
            current, gain = self._referee.update(known, scores, changes), self.gain(scores)
            margins, allowance, excess = _allowances(current, bound)
            fresh = (not excess and (0, -gain) < best_rank) or step % _STEPS_PER_CHECK == 0
            if fresh:
                current = known = self._referee.check(scores, changes)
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
        outputs = self._referee.outputs
        return self._weighted_costs @ (outputs(deployed) - outputs(scores))

    def _curvature(self, scores: np.ndarray) -> np.ndarray:
        """How the rates respond to the multipliers."""
        density = (2 / np.pi / _BANDWIDTH) / (1 + (scores / _BANDWIDTH) ** 2) ** 2
        if self._referee.on_scores:
            density = np.full(len(scores), 0.5)
        curvature = (self._weighted_costs * density) @ self._held_out.costs.T + self._damping
        if self._rate is not None:
            # The offset takes back whatever would move the overall rate.
            overall = self._weighted_costs @ density
            curvature -= np.outer(overall, overall) / (self._referee.share @ density)
        return curvature

    def _newton(
        self, multipliers: np.ndarray, check: Check, allowance: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The multipliers that would be best were the rates linear, and the accuracy to spare."""
        curvature = self._curvature(check.scores)
        limits, slack = self._referee.linear_limits(check, allowance)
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
