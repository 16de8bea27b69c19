"""Intervals over repeated splits, which overlap (Nadeau and Bengio 2003)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from fairgap.measures.intervals import Estimates, critical_value
from fairgap.measures.rates import Rates

Interval = dict[str, float]


@dataclass(frozen=True)
class RepeatedSplits:
    splits: int
    overlap: float
    confidence: float
    clusters_per_row: float = 1.0

    def _spread(self, values: np.ndarray) -> tuple[float, float, int]:
        """The mean of the splits that have a value, its standard error and degrees of freedom."""
        values = values[~np.isnan(values)]
        if len(values) < 2:
            return (values[0] if len(values) else np.nan), np.nan, 0
        variance = values.var(ddof=1) * (1 / len(values) + self.overlap)
        return values.mean(), variance**0.5, len(values) - 1

    def interval(self, values: np.ndarray, low: float = -np.inf, high: float = np.inf) -> Interval:
        """The mean of one value for each split, with its interval held within possible values."""
        mean, se, freedom = self._spread(np.asarray(values, float))
        margin = critical_value(self.confidence, freedom) * se
        ends = np.clip([mean - margin, mean + margin], low, high)
        return {"estimate": float(mean), "low": float(ends[0]), "high": float(ends[1])}

    def change(self, values: np.ndarray, before: np.ndarray) -> Interval:
        """The paired difference, under the names that it has beside another interval."""
        names = ("change", "change_low", "change_high")
        return dict(zip(names, self.interval(values - before).values(), strict=True))

    def p_value(self, differences: np.ndarray) -> float:
        """The corrected resampled t test that the mean difference is zero."""
        mean, se, freedom = self._spread(differences)
        if not freedom:
            return np.nan
        if se < 1e-12:
            # Few splits of a small table can agree exactly by luck: this is the sign test.
            return 1.0 if abs(mean) < 1e-12 else 0.5**freedom
        return float(2 * stdtr(freedom, -abs(mean) / se))

    def corrected(self, rates: Rates, worth: np.ndarray | float = 1.0) -> Rates:
        """Rates estimated with each split as a cluster, allowing for the splits' overlap.

        However alike the splits come out, a rate is never held to be surer than the group's rows
        in the whole table allow. So a group that is never selected keeps an interval. A row
        whose membership is estimated is `worth` less than one.
        """
        covariance = rates.covariance * (1 + self.splits * self.overlap)
        if not rates.is_proportion:
            return replace(rates, covariance=covariance)
        in_table = worth * rates.rows / self.splits * (1 + 1 / self.overlap)
        spread = rates.estimate * (1 - rates.estimate)
        variance = np.diag(covariance).copy()
        # Few splits overstate correlations: two always give ±1, which could close an interval.
        covariance *= 1 - 1 / (self.splits - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            size = np.where(
                spread > 1e-12,
                np.minimum(spread / variance, in_table),
                in_table * self.clusters_per_row,
            )
            np.fill_diagonal(covariance, spread / size)
        return replace(rates, covariance=covariance, size=size)


def interval_at(estimates: Estimates, index: int) -> Interval:
    return {name: float(getattr(estimates, name)[index]) for name in ("estimate", "low", "high")}
