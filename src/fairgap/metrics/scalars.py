"""One number for the disparity among all groups."""

import warnings
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import numpy as np

from fairgap.core.arguments import ColumnLike, check_choice
from fairgap.core.findings import count
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.rates import linearise
from fairgap.verbs.by_group.inputs import MetricInputs

Metric = TypeVar("Metric", bound=Callable[..., float])
ODDS = ("true_positive_rate", "false_positive_rate")
_PARAMETERS = """

    Parameters
    ----------
    y_true, y_pred
        The true outcomes and the decisions, as 1 and 0 or true and false.
    sensitive_features
        Each row's group. Several columns are crossed. Rows with a blank group are in none, with a
        warning: `by_group` says how far they could move the result.
    method
        "between_groups" sets the extreme groups against each other, and "to_overall" sets each
        group against everyone.
    sample_weight
        A weight for each row.{more}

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
    method: Literal["between_groups", "to_overall"] = "between_groups",
    sample_weight: ColumnLike | None = None,
) -> float:
    """The largest difference in selection rate."""
    inputs = MetricInputs.of(y_true, y_pred, sensitive_features, sample_weight)
    return disparity(inputs, ["selection_rate"], "difference", method)


@_described
def demographic_parity_ratio(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Literal["between_groups", "to_overall"] = "between_groups",
    sample_weight: ColumnLike | None = None,
) -> float:
    """The smallest ratio of selection rates."""
    inputs = MetricInputs.of(y_true, y_pred, sensitive_features, sample_weight)
    return disparity(inputs, ["selection_rate"], "ratio", method)


@_described
def equal_opportunity_difference(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Literal["between_groups", "to_overall"] = "between_groups",
    sample_weight: ColumnLike | None = None,
) -> float:
    """The largest difference in true-positive rate."""
    inputs = MetricInputs.of(y_true, y_pred, sensitive_features, sample_weight)
    return disparity(inputs, ODDS[:1], "difference", method)


@_described
def equal_opportunity_ratio(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Literal["between_groups", "to_overall"] = "between_groups",
    sample_weight: ColumnLike | None = None,
) -> float:
    """The smallest ratio of true-positive rates."""
    inputs = MetricInputs.of(y_true, y_pred, sensitive_features, sample_weight)
    return disparity(inputs, ODDS[:1], "ratio", method)


@_described
def equalized_odds_difference(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Literal["between_groups", "to_overall"] = "between_groups",
    sample_weight: ColumnLike | None = None,
    agg: Literal["worst_case", "mean"] = "worst_case",
) -> float:
    """The largest difference in true-positive or false-positive rate."""
    inputs = MetricInputs.of(y_true, y_pred, sensitive_features, sample_weight)
    return disparity(inputs, ODDS, "difference", method, agg)


@_described
def equalized_odds_ratio(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    method: Literal["between_groups", "to_overall"] = "between_groups",
    sample_weight: ColumnLike | None = None,
    agg: Literal["worst_case", "mean"] = "worst_case",
) -> float:
    """The smallest ratio of true-positive or false-positive rates."""
    inputs = MetricInputs.of(y_true, y_pred, sensitive_features, sample_weight)
    return disparity(inputs, ODDS, "ratio", method, agg)


def disparity(
    inputs: MetricInputs,
    names: Sequence[str],
    contrast: str,
    method: str = "between_groups",
    agg: str = "worst_case",
) -> float:
    check_choice(method, ("between_groups", "to_overall"), "method")
    check_choice(agg, ("worst_case", "mean"), "agg")
    measures = [MEASURES[name] for name in names]
    tally, groups = inputs.tally(measures), inputs.crossed_groups()
    if unknown := int(np.sum(groups.codes < 0)):
        _warn(f"The group is blank in {count(unknown, 'row')}. by_group allows for those.")
    for role in {role for measure in measures for role in measure.needs} & tally.outcomes.keys():
        if blank := int(tally.blank_rows(role).sum()):
            _warn(f"The {role} is blank in {count(blank, 'row')}, which are not counted.")
    known, values = Membership.known(groups, tally), []
    for measure in measures:
        rates = known.linearised(measure)[0][:-1]
        if np.isnan(rates).any():
            reason = next(filter(None, known.compare(measure).reasons))
            _warn(f"The {measure.label} is undefined, because {reason}.")
        others = rates
        if method == "to_overall":
            others = linearise(tally, np.ones((len(tally.rows), 1)), measure)[0]
        values.append(_widest(rates, others, contrast))
    worst = np.max if contrast == "difference" else np.min
    return float(np.mean(values) if agg == "mean" else worst(values))


def _widest(rates: np.ndarray, others: np.ndarray, contrast: str) -> float:
    low, high = np.minimum.outer(rates, others), np.maximum.outer(rates, others)
    if contrast == "difference":
        return float(np.max(high - low))
    # Two rates of 0 have no ratio, which matters only if all are 0.
    defined = high != 0
    if not defined.any():
        _warn("The ratio is undefined, because every group's rate is 0.")
        return np.nan
    return float(np.min(low[defined] / high[defined]))


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=4)
