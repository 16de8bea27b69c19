"""One number for the disparity among all groups."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from fairgap.core.arguments import ColumnLike, check_choice
from fairgap.metrics.base import false_positive_rate, selection_rate, true_positive_rate
from fairgap.metrics.columns import warn
from fairgap.metrics.disaggregated import Disaggregated, Method, Rows

Metric = TypeVar("Metric", bound=Callable[..., float])
_ODDS = (true_positive_rate, false_positive_rate)
_PARAMETERS = """

    Parameters
    ----------
    y_true, y_pred
        The true outcomes and the decisions, of two labels.
    sensitive_features
        Each row's group. Several columns are crossed. Rows with a blank group are in none, with a
        warning: `MetricFrame.difference_bounds` says how far they could move the result.
    method
        "between_groups" sets the extreme groups against each other, and "to_overall" sets each
        group against everyone.
    sample_weight
        A weight for each row.{more}
    pos_label
        The label that is good for the person, if it is not 1, true or yes.

    Returns
    -------
    float
        NaN, with a warning, if some group's rate is undefined.
    """
_AGG = """
    agg
        "worst_case" takes the worse of the two rates' results, and "mean" their mean."""


def _described(metric: Metric) -> Metric:
    more = _AGG if "odds" in metric.__name__ else ""
    metric.__doc__ = (metric.__doc__ or "") + _PARAMETERS.format(more=more)
    return metric


@_described
def demographic_parity_difference(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Method = "between_groups",
    sample_weight: ColumnLike | None = None,
    pos_label: Any = None,
) -> float:
    """The largest difference in selection rate."""
    rows = Rows.of(y_true, y_pred, sensitive_features)
    return _disparity(rows, sample_weight, pos_label, [selection_rate], "difference", method)


@_described
def demographic_parity_ratio(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Method = "between_groups",
    sample_weight: ColumnLike | None = None,
    pos_label: Any = None,
) -> float:
    """The smallest ratio of selection rates."""
    rows = Rows.of(y_true, y_pred, sensitive_features)
    return _disparity(rows, sample_weight, pos_label, [selection_rate], "ratio", method)


@_described
def equal_opportunity_difference(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Method = "between_groups",
    sample_weight: ColumnLike | None = None,
    pos_label: Any = None,
) -> float:
    """The largest difference in true-positive rate."""
    rows = Rows.of(y_true, y_pred, sensitive_features)
    return _disparity(rows, sample_weight, pos_label, [true_positive_rate], "difference", method)


@_described
def equal_opportunity_ratio(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Method = "between_groups",
    sample_weight: ColumnLike | None = None,
    pos_label: Any = None,
) -> float:
    """The smallest ratio of true-positive rates."""
    rows = Rows.of(y_true, y_pred, sensitive_features)
    return _disparity(rows, sample_weight, pos_label, [true_positive_rate], "ratio", method)


@_described
def equalized_odds_difference(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Method = "between_groups",
    sample_weight: ColumnLike | None = None,
    agg: Literal["worst_case", "mean"] = "worst_case",
    pos_label: Any = None,
) -> float:
    """The largest difference in true-positive or false-positive rate."""
    rows = Rows.of(y_true, y_pred, sensitive_features)
    return _disparity(rows, sample_weight, pos_label, _ODDS, "difference", method, agg)


@_described
def equalized_odds_ratio(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Method = "between_groups",
    sample_weight: ColumnLike | None = None,
    agg: Literal["worst_case", "mean"] = "worst_case",
    pos_label: Any = None,
) -> float:
    """The smallest ratio of true-positive or false-positive rates."""
    rows = Rows.of(y_true, y_pred, sensitive_features)
    return _disparity(rows, sample_weight, pos_label, _ODDS, "ratio", method, agg)


def _disparity(
    rows: Rows,
    weight: Any,
    pos_label: Any,
    rates: Sequence[Callable[..., float]],
    contrast: str,
    method: str,
    agg: str = "mean",
) -> float:
    check_choice(agg, ("worst_case", "mean"), "agg")
    metrics = [
        Disaggregated(partial(rate, pos_label=pos_label), rows, {"sample_weight": weight})
        for rate in rates
    ]
    if any(metric.undefined.any() for metric in metrics):
        return combined([], contrast, agg)
    gaps = [metric.aggregate(contrast, method)[0] for metric in metrics]
    return combined(gaps, contrast, agg)


def combined(gaps: Sequence[float], contrast: str, agg: str) -> float:
    """The worst or the mean of some rates' gaps. A rate that is 0 in every group has no ratio."""
    defined = np.array([gap for gap in gaps if not np.isnan(gap)] or [np.nan])
    if gaps and np.isnan(defined[0]):
        warn("The ratio is undefined, because every group's rate is 0.")
    if agg == "mean":
        return defined.mean()
    return float(defined.max() if contrast == "difference" else defined.min())
