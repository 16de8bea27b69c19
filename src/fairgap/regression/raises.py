"""Raises toward expected pay that close gaps in log pay, the largest shortfalls first.

A group's adjusted gap is Σ pull·log(pay) over everyone, where the pulls depend on the controls and
the groups alone. So the effect of any raises is known without another fit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairgap.regression.controls import LINE
from fairgap.regression.fit import Fit, regress

# A gap in logs that is this small is closed.
CLOSED = 1e-9
# The other groups weigh this little, so they decide only what the reference's rows cannot.
_FAINT = 1e-7
_FREE_ROUNDS, _MOST_ROUNDS = 5, 100
_MOST_DECIMALS = 6
# A gap in logs below this is written as 0.0%.
TOO_SMALL_TO_SHOW = 0.0005


def expected_pay(fit: Fit, pay: np.ndarray) -> np.ndarray:
    """What the reference group's own regression pays each row, up to its best-paid peer.

    A peer is a reference row at the same level of the finest categorical control. NaN if none.
    """
    is_reference = fit.sample.likeliest == 0
    # A curve keeps the shape that everyone gives it: the reference's own would swing at its edges.
    controls = [
        replace(control, numbers=fit.contribution(owner), form=LINE)
        if control.form.knots
        else control
        for owner, control in enumerate(fit.controls)
    ]
    own = regress(replace(fit.sample, weight=np.where(is_reference, 1, _FAINT)), controls)
    expected = np.exp(own.design.predict_as_reference(own.coefficients) + own.centre)
    factors = [control.factor for control in fit.controls if control.numbers is None]
    levels = max(factors, key=lambda f: f.width).codes if factors else np.zeros(len(pay), int)
    best = np.full(levels.max() + 1, np.nan)
    np.fmax.at(best, levels[is_reference], pay[is_reference])
    return np.minimum(expected, best[levels])


def decimals_of(pay: np.ndarray) -> int:
    """The decimal places that the pay is given to. The tolerance allows for single precision."""
    exact = (n for n in range(_MOST_DECIMALS) if np.allclose(pay, pay.round(n), 1e-7, 0))
    return next(exact, _MOST_DECIMALS)


@dataclass(frozen=True)
class PayGaps:
    """Gaps in log pay, all negative. `pulls` and `members` are gaps × rows.

    A gap whose members are some of another's comes before it.
    """

    pay: np.ndarray
    expected: np.ndarray
    decimals: int
    cap: float
    gaps: np.ndarray
    pulls: np.ndarray
    members: np.ndarray

    def raises(self, budget: float | None = None) -> np.ndarray:
        """The raises that close the gaps. A short budget goes to any group's largest shortfalls."""
        closing = self._closing()
        if budget is None or closing.sum() <= budget:
            return closing

        def held(shortfall: float) -> np.ndarray:
            return np.minimum(closing, self._leaving(shortfall))

        return held(_boundary(lambda left: held(left).sum() <= budget, self._largest_shortfall, 0))

    def equal_steps(self) -> np.ndarray:
        """For each gap in turn, the rise in all its members' log pay that closes what is left."""
        steps, logs = np.zeros(len(self.gaps)), np.zeros(len(self.pay))
        for gap, members in enumerate(self.members):
            left = -self.gaps[gap] - self.pulls[gap] @ logs
            steps[gap] = left if left > CLOSED else 0
            logs[members] += steps[gap]
        return steps

    def are_closed(self, gaps: np.ndarray) -> np.ndarray:
        """A gap is closed if it is too small to show, and only the rounding of raises leaves it."""
        rounding = (self.pulls * self.members) @ (10.0**-self.decimals / self.pay)
        return gaps > -np.clip(rounding, CLOSED, TOO_SMALL_TO_SHOW)

    def are_capped(self, raises: np.ndarray) -> np.ndarray:
        """Whose raise stops at the cap, short of their expected pay."""
        most = self.cap * self.pay
        is_most = (raises > 0) & (raises + 10.0**-self.decimals > most + CLOSED)
        return is_most & (self.expected > self.pay + most)

    @cached_property
    def _targets(self) -> np.ndarray:
        return np.fmax(self.expected, self.pay)

    @property
    def _largest_shortfall(self) -> float:
        return float(np.log(self._targets / self.pay).max())

    def _leaving(self, shortfall: float | np.ndarray) -> np.ndarray:
        """The raises that leave nobody more than `shortfall`, in logs, below their expected pay."""
        raises = np.clip(self._targets * np.exp(-shortfall) - self.pay, 0, self.cap * self.pay)
        # Rounded down, so that no limit is passed.
        return np.floor(raises * 10**self.decimals + 1e-4) / 10**self.decimals

    def _closing(self) -> np.ndarray:
        """The raises for one gap move the others, so gaps take turns.

        Each sets a shortfall for its members, and someone in two gaps is left with the lesser.
        """
        shortfalls = np.full(len(self.gaps), np.inf)
        raises = np.zeros(len(self.pay))
        for turn in range(_MOST_ROUNDS):
            before = raises
            for gap in range(len(self.gaps)):
                # Rounded raises can cycle, so later turns only go to gaps that are open.
                if turn < _FREE_ROUNDS or not self._closes(gap, raises):
                    shortfalls[gap] = np.inf
                    shortfalls[gap] = self._closing_shortfall(gap, self._raises_at(shortfalls))
                    raises = self._raises_at(shortfalls)
            if len(self.gaps) == 1 or np.array_equal(raises, before):
                break
        return raises

    def _raises_at(self, shortfalls: np.ndarray) -> np.ndarray:
        return self._leaving(np.where(self.members, shortfalls[:, None], np.inf).min(axis=0))

    def _closing_shortfall(self, gap: int, others: np.ndarray) -> float:
        def closes(shortfall: float) -> bool:
            return self._closes(gap, np.fmax(others, self.members[gap] * self._leaving(shortfall)))

        return _boundary(closes, 0, self._largest_shortfall)

    def _closes(self, gap: int, raises: np.ndarray) -> bool:
        return bool(self.gaps[gap] + self.pulls[gap] @ np.log1p(raises / self.pay) > -CLOSED / 2)


def _boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The last value on the way to `outside` at which a condition holds, or else `inside`."""
    for _ in range(45):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
