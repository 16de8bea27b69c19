"""Functions that reduce a metric's figures by group to one number."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from fairgap.core.arguments import ColumnLike, as_list, check_choice
from fairgap.core.errors import InputError
from fairgap.metrics import base
from fairgap.metrics.disaggregated import TRANSFORMS, Disaggregated, Rows

_DOC = """`MetricFrame.{transform}` of `{name}`.

Parameters
----------
y_true, y_pred
    The true outcomes and the predictions.
sensitive_features
    Each row's group. Several columns are crossed.
other_params
    `method` for a difference or a ratio, and the metric's own keywords, such as `sample_weight`.
"""


class DerivedMetric:
    """A class, and not a closure, so that it can be pickled for a parallel search."""

    def __init__(
        self,
        metric: Callable[..., Any] | str,
        transform: str,
        sample_param_names: Sequence[str] = ("sample_weight",),
    ) -> None:
        """Text names one of scikit-learn's metrics, which loads on the first call."""
        self._metric, self._transform, self._by_row = metric, transform, sample_param_names
        name = metric if isinstance(metric, str) else getattr(metric, "__name__", "metric")
        self.__name__ = f"{name}_{transform}"
        self.__doc__ = _DOC.format(name=name, transform=transform)

    def __call__(
        self,
        y_true: ColumnLike | None,
        y_pred: ColumnLike,
        *,
        sensitive_features: ColumnLike,
        **other_params: Any,
    ) -> float:
        metric = self._metric
        function = (
            getattr(import_module("sklearn.metrics"), metric) if isinstance(metric, str) else metric
        )
        method = other_params.pop("method", "between_groups")
        by_row = {name: other_params.pop(name) for name in self._by_row if name in other_params}
        rows = Rows.of(y_true, y_pred, sensitive_features)
        figures = Disaggregated(partial(function, **other_params), rows, by_row)
        errors = "raise" if self._transform.startswith("group") else "coerce"
        return figures.aggregate(self._transform, method, errors)[0]

    def __repr__(self) -> str:
        return f"<derived metric {self.__name__}>"


def make_derived_metric(
    *, metric: Callable[..., Any], transform: str, sample_param_names: Sequence[str] | None = None
) -> DerivedMetric:
    """A function like `metric` that also takes `sensitive_features`, and returns one number.

    Parameters
    ----------
    metric
        A function of (y_true, y_pred).
    transform
        "difference", "ratio", "group_min" or "group_max", as `MetricFrame` has them.
    sample_param_names
        The metric's keywords that have a value for each row. By default, "sample_weight".
    """
    if not callable(metric):
        raise InputError(f"metric must be a function of (y_true, y_pred), not {metric!r}.")
    check_choice(transform, TRANSFORMS, "transform")
    if "method" in inspect.signature(metric).parameters:
        raise InputError("The metric takes `method`, as the result does. Wrap it in a lambda.")
    names = ["sample_weight"] if sample_param_names is None else as_list(sample_param_names)
    return DerivedMetric(metric, transform, names)


selection_rate_difference = DerivedMetric(base.selection_rate, "difference")
selection_rate_ratio = DerivedMetric(base.selection_rate, "ratio")
true_positive_rate_difference = DerivedMetric(base.true_positive_rate, "difference")
true_positive_rate_ratio = DerivedMetric(base.true_positive_rate, "ratio")
false_negative_rate_difference = DerivedMetric(base.false_negative_rate, "difference")
false_negative_rate_ratio = DerivedMetric(base.false_negative_rate, "ratio")
false_positive_rate_difference = DerivedMetric(base.false_positive_rate, "difference")
false_positive_rate_ratio = DerivedMetric(base.false_positive_rate, "ratio")
true_negative_rate_difference = DerivedMetric(base.true_negative_rate, "difference")
true_negative_rate_ratio = DerivedMetric(base.true_negative_rate, "ratio")
accuracy_score_difference = DerivedMetric("accuracy_score", "difference")
accuracy_score_ratio = DerivedMetric("accuracy_score", "ratio")
accuracy_score_group_min = DerivedMetric("accuracy_score", "group_min")
zero_one_loss_difference = DerivedMetric("zero_one_loss", "difference")
zero_one_loss_ratio = DerivedMetric("zero_one_loss", "ratio")
zero_one_loss_group_max = DerivedMetric("zero_one_loss", "group_max")
balanced_accuracy_score_group_min = DerivedMetric("balanced_accuracy_score", "group_min")
f1_score_group_min = DerivedMetric("f1_score", "group_min")
precision_score_group_min = DerivedMetric("precision_score", "group_min")
recall_score_group_min = DerivedMetric("recall_score", "group_min")
roc_auc_score_group_min = DerivedMetric("roc_auc_score", "group_min")
r2_score_group_min = DerivedMetric("r2_score", "group_min")
log_loss_group_max = DerivedMetric("log_loss", "group_max")
mean_absolute_error_group_max = DerivedMetric("mean_absolute_error", "group_max")
mean_squared_error_group_max = DerivedMetric("mean_squared_error", "group_max")
