"""Confidence limits for a disaggregated metric, and bounds that allow for blank groups."""

from itertools import permutations

import numpy as np

from fairgap.core.progress import track
from fairgap.measures.bounds import PartlyKnown
from fairgap.measures.intervals import contrast_intervals, rate_intervals
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.rates import Rates, estimate_rates
from fairgap.metrics.base import Formula
from fairgap.metrics.disaggregated import Disaggregated, aggregate, as_numbers


class FormulaLimits:
    """A quantile q is an end of the interval of confidence |2q − 1|."""

    def __init__(self, metric: Disaggregated, formula: Formula) -> None:
        self.metric = metric
        self.rates = {
            stratum: estimate_rates(tally, matrix, formula.measure)
            for stratum, tally, _, matrix in metric.strata(formula)
        }

    def figures(self, quantile: float) -> np.ndarray:
        if quantile == 0.5:
            return as_numbers(self.metric.values)
        limits = np.full(self.metric.rows.shape, np.nan)
        for stratum, rates in self.rates.items():
            intervals = rate_intervals(rates, abs(2 * quantile - 1))
            ends = intervals.low if quantile < 0.5 else intervals.high
            limits[stratum] = np.where(np.isnan(rates.estimate), np.nan, ends)
        return limits

    def aggregate(self, quantile: float, transform: str, method: str) -> np.ndarray:
        limits = self.metric.aggregate(transform, method).astype(float)
        for stratum, rates in self.rates.items():
            if quantile != 0.5 and not np.isnan(limits[stratum]):
                limits[stratum] = _extreme_limit(rates, quantile, transform, method)
        return limits


def _extreme_limit(rates: Rates, quantile: float, transform: str, method: str) -> float:
    """A limit of the largest or the smallest of several figures: the extreme of their limits.

    Any one of them can pull the inner limit outward by chance, so that limit allows for how many
    there are. The outer limit holds whenever that of the truly extreme figure does.
    """
    groups = np.flatnonzero(~np.isnan(rates.estimate[:-1]))
    is_largest, is_lower = transform in ("group_max", "difference"), quantile < 0.5
    is_contrast, figures = transform in ("difference", "ratio"), len(groups)
    first, second = groups, np.full(len(groups), len(rates.estimate) - 1)
    if is_contrast and method == "between_groups":
        first, second = groups[np.array(np.triu_indices(len(groups), 1))]
        figures = len(first)
    confidence = abs(2 * quantile - 1)
    if is_largest == is_lower:
        confidence = bonferroni(confidence, figures)
    if not is_contrast:
        intervals, no_gap = rate_intervals(rates, confidence).take(groups), np.nan
    elif transform == "ratio" and np.any(rates.estimate < 0):
        return np.nan
    else:
        both_ways = np.append(first, second), np.append(second, first)
        intervals = contrast_intervals(rates, transform, *both_ways, confidence)
        no_gap = float(transform == "ratio")
    ends = (intervals.low if is_lower else intervals.high)[~np.isnan(intervals.estimate)]
    return (np.fmax if is_largest else np.fmin).reduce(ends, initial=no_gap)


class BootstrapLimits:
    """Quantiles over resamples of all the rows."""

    def __init__(self, metric: Disaggregated, resamples: int, seed: int) -> None:
        rows, random = metric.rows, np.random.default_rng(seed)
        size = len(rows.cells)
        if metric.is_count:
            # A resample's counts are multinomial, so no row has to be drawn.
            counts = random.multinomial(size, rows.counts / size, resamples)
            sizes = np.array([rows.sizes(drawn) for drawn in counts])
            self.draws = np.where(sizes > 0, sizes, np.nan)
        else:
            samples = (
                random.integers(size, size=size) for _ in track(range(resamples), "Resampling")
            )
            self.draws = np.array([as_numbers(metric.called(sample)) for sample in samples], float)

    def figures(self, quantile: float) -> np.ndarray:
        return _quantile(self.draws, quantile)

    def aggregate(self, quantile: float, transform: str, method: str) -> np.ndarray:
        return _quantile(aggregate(self.draws, transform, method), quantile)


def _quantile(draws: np.ndarray, quantile: float) -> np.ndarray:
    """Over the resamples in which a figure exists."""
    is_absent = np.isnan(draws).all(axis=0)
    limits = np.nanquantile(np.where(is_absent, 0, draws), quantile, axis=0)
    return np.where(is_absent, np.nan, limits)


def gap_bounds(metric: Disaggregated, contrast: str) -> np.ndarray:
    """2 × strata: limits on the widest gap between groups, wherever the blank rows belong."""
    rows = metric.rows
    bounds = np.tile(metric.aggregate(contrast, "between_groups").astype(float), (2, 1))
    has_blanks = rows.counts.reshape(rows.shape)[:, -1] > 0
    is_open = has_blanks & ~np.isnan(bounds[0])
    bounds[:, has_blanks] = np.nan
    if not is_open.any() or not (formula := metric.formula):
        return bounds
    # A group with no known row in a stratum may still have some of its blank ones.
    pairs = list(permutations(np.unique(rows.groups.codes[rows.groups.codes >= 0]), 2))
    for stratum, tally, codes, _ in metric.strata(formula):
        if not is_open[stratum]:
            continue
        known = PartlyKnown(tally, codes, rows.groups.size)
        gaps = [known.bounds(formula.measure, contrast, [a], [b]) for a, b in pairs]
        lowest, highest = np.array([(gap.lowest, gap.highest) for gap in gaps]).reshape(-1, 2).T
        if np.isnan(lowest).all():
            continue
        # Only two groups that both have known rows are sure to have a gap.
        is_sure = metric.present[stratum, pairs].all(axis=1)
        if contrast == "difference":
            bounds[:, stratum] = np.nanmax(lowest[is_sure], initial=0), np.nanmax(highest)
        else:
            bounds[:, stratum] = np.nanmin(lowest), np.nanmin(highest[is_sure], initial=1)
    return bounds
