"""The gap between groups that remains among rows with the same control values."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from fairgap.measures.intervals import Estimates
from fairgap.regression.controls import Control
from fairgap.regression.effects import UNDEFINED, Effect, group_effect
from fairgap.regression.fit import Fit, Sandwich, regress
from fairgap.regression.sample import Sample


@dataclass(frozen=True)
class Adjustment:
    """The adjusted gaps. One regression gives each group's, and a second gives the rest's.

    A group is named here by its column in the membership matrix.
    """

    sample: Sample
    controls: Sequence[Control]
    confidence: float = 0.95
    # Groups that get no figure.
    withheld: Collection[int] = ()
    with_rest: bool = True

    @cached_property
    def fit(self) -> Fit:
        return regress(self.sample, self.controls)

    @cached_property
    def sides(self) -> dict[int, tuple[Sandwich, int]]:
        """Each group's regression, and its code there."""
        errors = pooled = Sandwich.of(self.fit)
        sides = {column: (errors, code) for code, column in enumerate(self.sample.columns) if code}
        if not self.with_rest:
            return sides
        if len(sides) > 1:
            pooled = Sandwich.of(regress(self.sample.pooled(), self.controls))
        return sides | {self.sample.rest: (pooled, 1)}

    @cached_property
    def effects(self) -> dict[int, Effect]:
        return {
            column: Effect() if column in self.withheld else group_effect(*side, self.confidence)
            for column, side in self.sides.items()
        }

    @property
    def contrasts(self) -> dict[str, Estimates]:
        effects = [self.effects.get(column, Effect()) for column in range(self.sample.rest + 1)]
        return contrasts_of(effects, self.sample.binary)

    def gap_after_shift(
        self, group: int, rows: np.ndarray
    ) -> tuple[Callable[[np.ndarray], float], np.ndarray]:
        """The gap's sign as a function of changes in the shares of `rows`; and their residuals.

        Where the gap is zero, moving a row between the two sides changes no other coefficient. So
        one fit without the gap finds the shift that closes it: exactly for two groups, and to first
        order in the other groups' shares for more.
        """
        errors, code = self.sides[group]
        fit, closed = errors.fit, errors.fit.without_gap(code)
        direction = fit.bread[fit.design.column_of(code)]
        start = direction @ fit.design.sums(fit.sample.mass * closed.residuals)
        residuals = closed.residuals[:, rows]
        influences = fit.design.take(rows).predict(direction) * residuals
        influences *= (fit.sample.weight * fit.sample.count)[rows]
        return lambda change: start + np.vdot(influences, change), residuals[self.sample.columns[0]]


def contrasts_of(effects: Sequence[Effect], binary: bool) -> dict[str, Estimates]:
    gaps = {"difference": side_by_side(effect.difference for effect in effects)}
    if binary:
        gaps["odds_ratio"] = side_by_side(effect.odds_ratio for effect in effects)
    return gaps


def side_by_side(figures: Iterable[Estimates | None]) -> Estimates:
    return Estimates(*np.hstack([astuple(figure or UNDEFINED) for figure in figures]))
