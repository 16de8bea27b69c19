"""Rubin's rules for rates and gaps, keeping the intervals that hold in small groups.

The pooled variance shrinks each group's effective size, and Wilson's and MOVER's intervals take
it from there (after Lott and Reiter 2020).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairgap.impute.pooling import Pooled, pool
from fairgap.measures.comparison import Comparison
from fairgap.measures.derived import change_in_gap
from fairgap.measures.intervals import Estimates, contrast_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.rates import Rates, estimate_rates
from fairgap.measures.tally import Tally, dense


@dataclass(frozen=True)
class PooledComparison:
    """A comparison of pooled rates, and the rates of each draw behind it."""

    comparison: Comparison
    draws: Sequence[Rates]

    @classmethod
    def of(
        cls,
        membership: Membership,
        tallies: Sequence[Tally],
        measure: Measure,
        confidence: float,
        subset: str = "all",
    ) -> "PooledComparison":
        draws = [membership.over(tally).rates(measure, subset) for tally in tallies]
        return cls(membership.compare(measure, confidence, subset, rates=pool_rates(draws)), draws)

    def for_rates(self) -> Comparison:
        fmi = _missing_information(_pool_each(self.draws))
        return replace(self.comparison, keys={"fmi": fmi, "n": self.comparison.rates.rows})

    def for_gaps(self, contrast: str) -> Comparison:
        comparison = self.comparison
        by_draw = [
            contrast_intervals(rates, contrast, comparison.compared, comparison.reference)
            for rates in self.draws
        ]
        estimates = np.array([gaps.estimate for gaps in by_draw])
        if contrast == "ratio":
            estimates = np.log(np.where(estimates > 0, estimates, np.nan))
        fmi = _missing_information(pool(estimates, [gaps.se**2 for gaps in by_draw]))
        return replace(comparison, keys={"fmi": fmi})


def change_from_known(
    known: Membership, robust: Membership, tallies: Sequence[Tally], measure: Measure, level: float
) -> Estimates:
    """Each pooled robust difference less the known one, paired within every draw."""
    both = np.hstack([dense(robust.matrix), dense(known.matrix)])
    rates = pool_rates([estimate_rates(tally, both, measure) for tally in tallies])
    return change_in_gap(rates, robust.reference, "difference", level)


def draws_advised(fmi: float) -> int:
    """White, Royston and Wood's (2011) rule: a draw for each percent of missing information."""
    return int(np.ceil(100 * fmi))


def pool_rates(draws: Sequence[Rates]) -> Rates:
    """A rate that is undefined in any draw is undefined."""

    def mean(name: str) -> np.ndarray:
        return np.mean([getattr(rates, name) for rates in draws], axis=0)

    pooled = _pool_each(draws)
    offsets = np.array([rates.estimate for rates in draws]) - pooled.estimate
    between = offsets.T @ offsets / (len(draws) - 1)
    return Rates(
        pooled.estimate,
        mean("covariance") + (1 + 1 / len(draws)) * between,
        mean("rows"),
        mean("weight"),
        mean("size") / (1 + pooled.relative_increase),
        np.where(pooled.between > 0, pooled.df, mean("freedom")),
        is_proportion=True,
    )


def _pool_each(draws: Sequence[Rates]) -> Pooled:
    freedom = np.maximum(np.mean([rates.freedom for rates in draws], axis=0), 0)
    return pool([rates.estimate for rates in draws], [rates.se**2 for rates in draws], df=freedom)


def _missing_information(pooled: Pooled) -> np.ndarray:
    """The formula leaves a trace where there are few clusters, even if nothing was imputed."""
    return np.where(pooled.between == 0, 0.0, pooled.fmi)
