"""Penalties on unfair scores, to be added to a model's loss."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fairgap.learn.linear import hinge
from fairgap.measures.indices import mutual_information

# |gap| is rounded over this distance from 0.
_CORNER = 0.005


@dataclass(frozen=True)
class GroupMeans:
    """`weights @ values` is each group's mean, and `shares` are the groups' shares of the rows."""

    weights: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, membership: np.ndarray, weight: np.ndarray) -> "GroupMeans":
        weighted = membership.T * weight
        weighted = weighted[weighted.sum(axis=1) > 0]
        totals = weighted.sum(axis=1)
        return cls(weighted / totals[:, None], totals / totals.sum())


@dataclass(frozen=True)
class Hinge:
    """λ · Σ over pairs of groups of |the gap in their means of (1 + f)₊|, after Zafar et al."""

    means: GroupMeans
    strength: float
    # For mean-score parity, the probability takes the place of (1 + f)₊.
    on_probabilities: bool = False
    STRENGTHS = (0.01, 0.02, 0.03, 0.045, 0.06, 0.08, 0.1, 0.125, 0.15, 0.2, 0.3, 0.5, 1.0)

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        gaps, slopes = self.gaps(scores)
        sizes = np.hypot(gaps, _CORNER)
        gradient = self.gradient(self.strength * gaps / sizes, slopes)
        return self.strength * sizes.sum() / 2, gradient

    def gaps(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gaps in the means, as groups × groups, and each row's slope of (1 + f)₊."""
        values, slopes = hinge(1 + scores)
        if self.on_probabilities:
            # Four times the probability has the hinge's slope of 1 at the cut-off.
            values, slopes = 4 * expit(scores), 4 * expit(scores) * expit(-scores)
        means = self.means.weights @ values
        return means[:, None] - means, slopes

    def gradient(self, gap_gradients: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The gradient in the scores, given the one in each gap."""
        return gap_gradients.sum(axis=1) @ self.means.weights * slopes


@dataclass(frozen=True)
class Prejudice:
    """λ · the mutual information of the group and the prediction (Kamishima et al. 2012)."""

    means: GroupMeans
    strength: float
    STRENGTHS = (0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 25.0, 50.0, 100.0)

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        chance, shares = expit(scores), self.means.shares
        rates = np.clip(self.means.weights @ chance, 1e-9, 1 - 1e-9)
        overall = shares @ rates
        log_odds_ratios = np.log(rates / overall) - np.log((1 - rates) / (1 - overall))
        gradient = (shares * log_odds_ratios) @ self.means.weights * chance * (1 - chance)
        return self.strength * mutual_information(rates, shares), self.strength * gradient
