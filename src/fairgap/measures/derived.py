"""Quantities that combine several rates, with intervals from their joint covariance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import Estimates, contrast_intervals, critical_value
from fairgap.measures.measure import Measure
from fairgap.measures.rates import Rates, joint_rates, linearise
from fairgap.measures.tally import Matrix, Tally


def deletion_bias(
    tally: Tally, matrix: Matrix, measure: Measure, reference: int, confidence: float
) -> dict[str, Estimates]:
    """Each column's disparity on complete rows minus that on all rows, by contrast."""
    parts = [linearise(tally, matrix, measure, subset) for subset in ("complete", "all")]
    rates = joint_rates(tally, parts, measure.is_proportion)
    return {
        contrast: change_in_gap(rates, reference, contrast, confidence)
        for contrast in ("difference", "ratio")
    }


def amplification(tally: Tally, matrix: Matrix, reference: int, confidence: float) -> Estimates:
    """The selection-rate difference minus the base-rate difference."""
    parts = [linearise(tally, matrix, MEASURES[name]) for name in ("selection_rate", "base_rate")]
    return change_in_gap(joint_rates(tally, parts, True), reference, "difference", confidence)


def equalized_odds(both: Sequence[Rates], reference: int, confidence: float) -> Estimates:
    """The larger absolute gap of two rates, from simultaneous intervals for the two."""
    groups, each = np.arange(len(both[0].estimate)), (1 + confidence) / 2
    gaps = [contrast_intervals(rates, "difference", groups, reference, each) for rates in both]
    return Estimates(
        np.max([abs(gap.estimate) for gap in gaps], axis=0),
        np.full(len(groups), np.nan),
        np.max([np.maximum(np.maximum(gap.low, -gap.high), 0) for gap in gaps], axis=0),
        np.max([np.maximum(-gap.low, gap.high) for gap in gaps], axis=0),
    )


def two_periods(now: Rates, before: Rates, correlation: ArrayLike = 0) -> Rates:
    """Both side by side, for `change_in_gap`. `correlation` is rates now × rates before."""
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(now, name), getattr(before, name)])
        for name in ("estimate", "rows", "weight", "size", "freedom")
    }
    across = np.nan_to_num(np.outer(now.se, before.se) * correlation)
    covariance = np.block([[now.covariance, across], [across.T, before.covariance]])
    return Rates(covariance=covariance, is_proportion=now.is_proportion, **joined)


def change_in_gap(rates: Rates, reference: int, contrast: str, confidence: float) -> Estimates:
    """The gap in the first half of the columns minus the gap in the second, by the delta method."""
    half = len(rates.estimate) // 2
    group = np.arange(half)
    terms = np.column_stack([group, group * 0 + reference, group + half, group * 0 + reference])
    terms[:, 3] += half
    a, b, c, d = rates.estimate[terms].T
    with np.errstate(divide="ignore", invalid="ignore"):
        if contrast == "difference":
            change, slopes = (a - b) - (c - d), np.tile([1.0, -1, -1, 1], (half, 1))
        else:
            change = np.where((b > 0) & (d > 0), a / b - c / d, np.nan)
            slopes = np.column_stack([1 / b, -a / b**2, -1 / d, c / d**2])
        covariance = rates.covariance[terms[:, :, None], terms[:, None, :]]
        se = np.sqrt(np.maximum(np.einsum("gi,gij,gj->g", slopes, covariance, slopes), 0))
        # The delta method needs each rate's own spread, of which a small group shows little.
        freedom = np.minimum(rates.freedom, rates.size - 1)[terms].min(axis=1)
        critical = critical_value(confidence, freedom)
        # Rows that all agree show no spread, though one more row could differ.
        one_row = np.linalg.norm(slopes / rates.size[terms], axis=1) if rates.is_proportion else 0
        margin = np.where(np.isinf(critical), np.inf, critical * np.maximum(se, one_row))
        return Estimates(
            change, np.where(np.isnan(change), np.nan, se), change - margin, change + margin
        )
