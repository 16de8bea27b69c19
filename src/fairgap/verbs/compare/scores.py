"""One cell's decisions in all splits, measured as an audit would measure them.

Tasks return counts, and nothing about any row. Splits overlap, and the intervals allow for that
(Nadeau and Bengio 2003).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.special import stdtr

from fairgap.measures.comparison import Comparison
from fairgap.measures.definitions import CONTRASTS, DEFAULT_MEASURES, MEASURES
from fairgap.measures.derived import equalized_odds
from fairgap.measures.intervals import Estimates, critical_value, rate_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.performance import matthews
from fairgap.measures.rates import Rates, estimate_rates
from fairgap.measures.tally import Tally, dense, known_membership
from fairgap.table.groups import REST, Groups
from fairgap.verbs.compare.rows import StudyRows

# For each attribute, and then for each robust one: the occupied cells of `cell_shape`, their rows
# and their sums of scores.
Counts = list[dict[str, list[Any]]]

Interval = dict[str, float]

# The largest gap is sought among groups with this many rows in a test set, and in `(rest)`.
# In a smaller group it would mostly be the largest accident.
FEWEST_ROWS_FOR_GAP = 50


def cell_shape(groups: int) -> tuple[int, int, int, int]:
    """Group (unknown first) × complete × decision × truth."""
    return groups + 1, 2, 2, 2


def count_decisions(rows: StudyRows, decision: np.ndarray, score: np.ndarray) -> Counts:
    within = np.ravel_multi_index((rows.complete.astype(int), decision, rows.truth), (2, 2, 2))
    counts = [_summed(8 * (groups.codes + 1) + within, None, score) for groups in rows.groups]
    for matrix in rows.robust.values():
        # Each row enters once for each group, weighted by its membership.
        cell = 8 * np.arange(1, matrix.shape[1] + 1) + within[:, None]
        counts.append(_summed(cell.ravel(), matrix.ravel(), (matrix * score[:, None]).ravel()))
    return counts


def _summed(cell: np.ndarray, weight: np.ndarray | None, score: np.ndarray) -> dict[str, list[Any]]:
    sizes, sums = np.bincount(cell, weight), np.bincount(cell, score)
    used = np.flatnonzero(sizes)
    return {"cells": used.tolist(), "rows": sizes[used].tolist(), "scores": sums[used].tolist()}


def mcc(tn: float, fn: float, fp: float, tp: float) -> float:
    """A rule that treats everyone alike scores 0. With one outcome only, nothing can score."""
    return float(matthews(tp, fp, fn, tn)) if tp + fn and tn + fp else np.nan


def mcc_of(decision: np.ndarray, truth: np.ndarray) -> float:
    return mcc(*np.bincount(2 * decision + truth, minlength=4).astype(float))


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


def _membership(groups: Groups, by_split: Sequence[dict[str, list[Any]]]) -> Membership:
    """The groups in the counts of all splits, over a tally whose clusters are the splits."""
    cells, rows, scores = (
        np.concatenate([counts[name] for counts in by_split]).astype(float)
        for name in ("cells", "rows", "scores")
    )
    split = np.repeat(np.arange(len(by_split)), [len(counts["cells"]) for counts in by_split])
    shape = cell_shape(len(groups.names))
    group, complete, decision, truth = np.unravel_index(cells.astype(int), shape)
    traits = decision.astype(float), truth.astype(float), scores / rows, complete == 1
    tally = Tally(rows, rows, rows, len(by_split), *traits, split)
    return Membership.known(replace(groups, codes=group - 1), tally)


@dataclass(frozen=True)
class LargestGap:
    """The size of the largest selection-rate difference, in each split and overall."""

    attribute: str | None
    group: str | None
    by_split: np.ndarray
    interval: Interval


@dataclass(frozen=True)
class CellScores:
    attributes: tuple[Membership, ...]
    # Each robust membership, and how many known rows one of each group's rows is worth.
    robust: tuple[tuple[Membership, np.ndarray], ...]
    subset: str
    repeats: RepeatedSplits
    data: StudyRows

    @classmethod
    def of(
        cls, by_split: Sequence[Counts], data: StudyRows, repeats: RepeatedSplits
    ) -> "CellScores":
        estimated = [groups for groups in data.groups if groups.attribute in data.robust]
        pairs = zip([*data.groups, *estimated], zip(*by_split, strict=True), strict=True)
        views, known = [_membership(*pair) for pair in pairs], len(data.groups)
        robust = [(replace(m, method="robust"), data.worth[m.attribute]) for m in views[known:]]
        return cls(tuple(views[:known]), tuple(robust), "all", repeats, data)

    @cached_property
    def matrices(self) -> np.ndarray:
        """For each split: true and false negatives, then false and true positives."""
        tally: Any = self.attributes[0].tally
        cell = (4 * tally.cluster + 2 * tally.decision + tally.truth).astype(int)
        rows = tally.rows * tally.in_subset(self.subset)
        return np.bincount(cell, rows, minlength=4 * tally.units).reshape(-1, 4)

    @cached_property
    def mcc(self) -> np.ndarray:
        return np.array([mcc(*matrix) for matrix in self.matrices])

    @cached_property
    def accuracy(self) -> np.ndarray:
        rows, right = self.matrices.sum(axis=1), self.matrices[:, [0, 3]].sum(axis=1)
        pooled = right.sum() / rows.sum()
        return pooled + (right - pooled * rows) / rows.mean()

    @cached_property
    def selection_differences(self) -> list[np.ndarray]:
        return [self._by_split(attribute, "selection_rate") for attribute in self.attributes]

    @cached_property
    def gap(self) -> LargestGap:
        gaps = []
        for attribute, by_split in zip(self.attributes, self.selection_differences, strict=True):
            comparison = self._compare(attribute, MEASURES["selection_rate"])
            large = comparison.rates.rows >= FEWEST_ROWS_FOR_GAP * self.repeats.splits
            for gap in map(comparison.gap, comparison.compared):
                if (large[gap.at] or gap.group == REST) and np.isfinite(gap.estimate):
                    sign = -1.0 if gap.estimate < 0 else 1.0
                    low, high = sorted([sign * gap.low, sign * gap.high])
                    size = {
                        "estimate": abs(gap.estimate),
                        "low": max(low, 0),
                        "high": max(high, -low),
                    }
                    values = sign * by_split[:, gap.at]
                    gaps.append(LargestGap(attribute.attribute, gap.group, values, size))
        unknown = np.full(self.repeats.splits, np.nan)
        nothing = LargestGap(None, None, unknown, self.repeats.interval(unknown))
        # With two groups `(rest)` ties with the other one, whose name should win.
        return max(gaps, key=lambda gap: round(gap.interval["estimate"], 12), default=nothing)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        tally: Any = self.attributes[0].tally
        has_scores = not np.isnan(tally.score[tally.in_subset(self.subset)]).any()
        measures = [m for m in DEFAULT_MEASURES if has_scores or "score" not in m.needs]
        if MEASURES[self.data.reported] not in measures:
            measures.append(MEASURES[self.data.reported])
        views = [*((attribute, 1.0) for attribute in self.attributes), *self.robust]
        return [self._compare(view, m, worth) for view, worth in views for m in measures]

    def of_the_table(self, **keys: object) -> Iterator[Comparison]:
        """The `comparisons`, counting the table's people, whom the splits test many times over."""
        groups = {group.attribute: group for group in self.data.groups}
        for view in (*self.attributes, *(view for view, _ in self.robust)):
            tested = (view.tally.rows * view.tally.in_subset(self.subset)) @ view.matrix
            in_table = self.data.sizes[view.attribute, view.method, self.subset]
            scale = np.divide(in_table, tested, out=np.zeros(len(tested)), where=tested > 0)
            for comparison in self.comparisons:
                if (comparison.attribute, comparison.method) == (view.attribute, view.method):
                    yield replace(
                        comparison,
                        source=replace(comparison.rates, rows=comparison.rates.rows * scale),
                        keys=keys,
                        reference_named=groups[view.attribute].reference_named,
                        titles=groups[view.attribute].titles,
                    )

    def headline(self) -> dict[str, tuple[np.ndarray, Interval]]:
        """MCC and the gap: each split's value, and the interval."""
        return {
            "mcc": (self.mcc, self.repeats.interval(self.mcc, -1, 1)),
            "gap": (self.gap.by_split, self.gap.interval),
        }

    def results(self) -> Iterator[dict[str, Any]]:
        yield {"metric": "accuracy"} | _complement(self._overall("error_rate"))
        yield {"metric": "mcc"} | self.repeats.interval(self.mcc, -1, 1)
        for attribute in self.attributes:
            for metric, estimates in self._disparities(attribute):
                for group in attribute.compared:
                    who = {"attribute": attribute.attribute, "group": attribute.labels[group]}
                    yield {"metric": metric} | who | interval_at(estimates, group)

    def confusion(self) -> Iterator[dict[str, Any]]:
        for truth, measure in (("favorable", "true"), ("unfavorable", "false")):
            selected = self._overall(f"{measure}_positive_rate")
            yield {"truth": truth, "predicted": "favorable"} | selected
            yield {"truth": truth, "predicted": "unfavorable"} | _complement(selected)

    def _disparities(self, attribute: Membership) -> Iterator[tuple[str, Estimates]]:
        by_measure = {
            comparison.measure.name: comparison
            for comparison in self.comparisons
            if (comparison.attribute, comparison.method) == (attribute.attribute, "known")
        }
        for name, contrast in product(by_measure, CONTRASTS):
            yield f"{name}.{contrast}", by_measure[name].contrasts[contrast]
        both = [by_measure["true_positive_rate"].rates, by_measure["false_positive_rate"].rates]
        odds = equalized_odds(both, attribute.reference, self.repeats.confidence)
        yield "equalized_odds.difference", odds
        added = self._by_split(attribute, "selection_rate") - self._by_split(attribute, "base_rate")
        intervals = [self.repeats.interval(values, -2, 2) for values in added.T]
        estimate, low, high = np.array([list(interval.values()) for interval in intervals]).T
        yield "amplification.difference", Estimates(estimate, estimate * np.nan, low, high)

    def _compare(self, view: Membership, measure: Measure, worth: Any = 1.0) -> Comparison:
        rates = self.repeats.corrected(view.rates(measure, self.subset), worth)
        return view.compare(measure, self.repeats.confidence, self.subset, rates=rates)

    def _by_split(self, attribute: Membership, measure: str) -> np.ndarray:
        """Gaps, splits × groups. Linearised, so that a group absent from a split has a value."""
        tally = attribute.tally
        split = known_membership(np.asarray(tally.cluster), tally.units)
        u, v = (
            dense(split.T @ (attribute.matrix * (tally.weight * term)[:, None]))
            for term in MEASURES[measure].terms(tally, self.subset)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            pooled = u.sum(axis=0) / v.sum(axis=0)
            rates = pooled + (u - pooled * v) / v.mean(axis=0)
        return rates - rates[:, [attribute.reference]]

    def _overall(self, measure: str) -> Interval:
        tally = self.attributes[0].tally
        rates = estimate_rates(tally, np.ones((len(tally.rows), 1)), MEASURES[measure], self.subset)
        intervals = rate_intervals(self.repeats.corrected(rates), self.repeats.confidence)
        return interval_at(intervals, 0)


def _complement(rate: Interval) -> Interval:
    return {"estimate": 1 - rate["estimate"], "low": 1 - rate["high"], "high": 1 - rate["low"]}
