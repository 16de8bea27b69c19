"""The cheapest raises that close gaps in log pay (after Anderson and others, 2019).

A group's adjusted gap is Σ pull·log(pay) over everyone, where the pulls depend on the controls and
the groups alone. So the effect of any raises is known without another fit.
"""

from dataclasses import dataclass

import numpy as np

_MOST_ROUNDS = 100


@dataclass(frozen=True)
class PayGaps:
    """The groups' gaps in log pay, all negative. `pulls` and `members` are gaps × rows."""

    pay: np.ndarray
    gaps: np.ndarray
    pulls: np.ndarray
    members: np.ndarray

    def cheapest_raises(self, cap: float, budget: float | None = None) -> np.ndarray:
        """The cheapest raises under the `cap`. A short budget closes one share of every gap."""
        from scipy.optimize import brentq

        raises = self._closing(1, cap)
        if budget is None or raises.sum() <= budget:
            return raises
        share = brentq(lambda share: self._closing(share, cap).sum() - budget, 0, 1, xtol=1e-14)
        raises = self._closing(share, cap)
        # Rounding must not overspend.
        return raises * min(1, (1 - 1e-12) * budget / max(raises.sum(), 1e-300))

    def equal_raises(self) -> np.ndarray:
        """Raises of one percentage for each group, which close its gap and move no other."""
        return self.pay * (np.expm1(-self.gaps) @ self.members)

    def _closing(self, share: float, cap: float) -> np.ndarray:
        """The raises that close this `share` of each gap. They interact, so groups take turns."""
        raises = np.zeros(len(self.pay))
        for _ in range(_MOST_ROUNDS):
            before = raises.copy()
            for gap, pulls, members in zip(self.gaps, self.pulls, self.members, strict=True):
                needed = -share * gap - pulls[~members] @ np.log1p(raises / self.pay)[~members]
                raises[members] = _levelled(self.pay[members], pulls[members], needed, cap)
            if len(self.gaps) == 1 or np.allclose(raises / self.pay, before / self.pay, 0, 1e-11):
                break
        return raises


def _levelled(pay: np.ndarray, pulls: np.ndarray, needed: float, cap: float) -> np.ndarray:
    """The cheapest raises that add `needed` to Σ pull·log(pay), or as much as the cap allows.

    At the optimum a further dollar closes as much gap wherever it goes. So each new pay is one
    multiple of that person's pull, held between today's pay and the cap.
    """
    from scipy.optimize import brentq

    # Someone alone in their job has a pull of nothing but rounding error.
    helps = pulls > 1e-9 * np.abs(pulls).max()
    if needed <= 0 or not helps.any():
        return np.zeros(len(pay))

    def raises(level: float) -> np.ndarray:
        return np.clip(np.exp(level) * pulls * helps - pay, 0, cap * pay)

    def excess(level: float) -> float:
        return float(pulls @ np.log1p(raises(level) / pay) - needed)

    thresholds = np.log(pay[helps] / pulls[helps])
    low, high = thresholds.min() - 1, thresholds.max() + np.log1p(cap) + 1
    return raises(high if excess(high) <= 0 else brentq(excess, low, high, xtol=1e-14))
