"""One cell's counts over all splits, measured as an audit would measure them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from fairgap.measures.comparison import Comparison
from fairgap.measures.definitions import CONTRASTS, DEFAULT_MEASURES, MEASURES
from fairgap.measures.derived import equalized_odds
from fairgap.measures.intervals import Estimates, rate_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import Tally, dense, known_membership
from fairgap.table.groups import REST, Groups
from fairgap.verbs.compare.counts import Counts, cell_shape, mcc
from fairgap.verbs.compare.repeated import Interval, RepeatedSplits, interval_at
from fairgap.verbs.compare.rows import StudyRows

# The largest gap is sought among groups with this many rows in a test set, and in `(rest)`.
# In a smaller group it would mostly be the largest accident.
FEWEST_ROWS_FOR_GAP = 50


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

    @classmethod
    def of(
        cls, by_split: Sequence[Counts], data: StudyRows, repeats: RepeatedSplits
    ) -> "CellScores":
        estimated = [groups for groups in data.groups if groups.attribute in data.robust]
        pairs = zip([*data.groups, *estimated], zip(*by_split, strict=True), strict=True)
        views, known = [_membership(*pair) for pair in pairs], len(data.groups)
        robust = [(replace(m, method="robust"), data.worth[m.attribute]) for m in views[known:]]
        return cls(tuple(views[:known]), tuple(robust), "all", repeats)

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
        views = [*((attribute, 1.0) for attribute in self.attributes), *self.robust]
        return [self._compare(view, m, worth) for view, worth in views for m in measures]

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
