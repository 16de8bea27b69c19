"""The base rates, and which of fairgap's measures a metric function is."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fairgap.core import findings
from fairgap.core.arguments import ColumnLike
from fairgap.core.errors import InputError, preview
from fairgap.measures.definitions import MEASURES
from fairgap.measures.measure import Measure
from fairgap.measures.rates import linearise
from fairgap.measures.tally import Tally
from fairgap.metrics.columns import Column, as_array, check_rows, warn
from fairgap.table.arrays import as_series
from fairgap.table.columns.labels import label_key
from fairgap.table.outcomes import yes_no_pair
from fairgap.verbs.by_group.inputs import CELL_READER

Function = TypeVar("Function", bound=Callable[..., float])
_PARAMETERS = """

    Parameters
    ----------
    y_true, y_pred
        The true outcomes and the predictions. A row with a blank is left out, with a warning.
    sample_weight
        A weight for each row.{more}

    Returns
    -------
    float
        NaN, with a warning, if no row counts for it.
    """
_POS_LABEL = """
    pos_label
        The label that counts as positive, if it is not 1, true or yes."""


def _described(rate: Function) -> Function:
    more = _POS_LABEL if rate.__name__.endswith("rate") else ""
    rate.__doc__ = (rate.__doc__ or "") + _PARAMETERS.format(more=more)
    return rate


@_described
def true_positive_rate(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    sample_weight: ColumnLike | None = None,
    pos_label: Any = None,
) -> float:
    """The share of actual positives that are predicted positive."""
    return _rate(
        true_positive_rate, y_true, y_pred, sample_weight=sample_weight, pos_label=pos_label
    )


@_described
def false_negative_rate(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    sample_weight: ColumnLike | None = None,
    pos_label: Any = None,
) -> float:
    """The share of actual positives that are predicted negative."""
    return _rate(
        false_negative_rate, y_true, y_pred, sample_weight=sample_weight, pos_label=pos_label
    )


@_described
def false_positive_rate(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    sample_weight: ColumnLike | None = None,
    pos_label: Any = None,
) -> float:
    """The share of actual negatives that are predicted positive."""
    return _rate(
        false_positive_rate, y_true, y_pred, sample_weight=sample_weight, pos_label=pos_label
    )


@_described
def true_negative_rate(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    sample_weight: ColumnLike | None = None,
    pos_label: Any = None,
) -> float:
    """The share of actual negatives that are predicted negative."""
    return _rate(
        true_negative_rate, y_true, y_pred, sample_weight=sample_weight, pos_label=pos_label
    )


@_described
def selection_rate(
    y_true: ColumnLike | None,
    y_pred: ColumnLike,
    *,
    pos_label: Any = 1,
    sample_weight: ColumnLike | None = None,
) -> float:
    """The share of predictions that are positive, among any number of classes."""
    return _rate(selection_rate, None, y_pred, sample_weight=sample_weight, pos_label=pos_label)


@_described
def mean_prediction(
    y_true: ColumnLike | None, y_pred: ColumnLike, sample_weight: ColumnLike | None = None
) -> float:
    """The mean of the predictions."""
    return _rate(mean_prediction, None, y_pred, sample_weight=sample_weight)


def count(y_true: ColumnLike | None, y_pred: ColumnLike) -> int:
    """The number of rows, which `y_true` and `y_pred` must agree on."""
    check_rows({"y_pred": y_pred, "y_true": y_true})
    return len(as_array(y_pred))


_ERROR_RATES = (true_positive_rate, false_negative_rate, false_positive_rate, true_negative_rate)


class Formula(NamedTuple):
    """A metric as a measure of a tally that has a cell for each row."""

    name: str
    tally: Tally

    @property
    def measure(self) -> Measure:
        """Looked up, since a measure cannot be pickled."""
        return MEASURES[self.name]


def _rate(metric: Callable[..., float], y_true: Any, y_pred: Any, **keywords: Any) -> float:
    check_rows({"y_pred": y_pred, "y_true": y_true, "sample_weight": keywords["sample_weight"]})
    formula = own_formula(metric, Column("y_true", y_true), Column("y_pred", y_pred), keywords)
    assert formula
    measure, tally = formula.measure, formula.tally
    rate = linearise(tally, np.ones((len(tally.rows), 1)), measure)[0][0]
    if np.isnan(rate):
        warn(f"The {measure.label} is undefined, because there are no {measure.counted}.")
    return rate


def own_formula(
    metric: Callable[..., Any], truth: Column, predictions: Column, keywords: Mapping[str, Any]
) -> Formula | None:
    """The formula of a base rate. None for any other function, or for keywords that it lacks."""
    metric, others, weight = _unwrapped(metric, keywords)
    if metric is mean_prediction and not others:
        name, outcomes = "mean_score", {"score": _amounts(predictions)}
    elif others.keys() - {"pos_label"}:
        return None
    elif metric is selection_rate:
        name = "selection_rate"
        outcomes = {"decision": _positives(predictions, others.get("pos_label", 1))}
    elif metric in _ERROR_RATES:
        name, outcomes = metric.__name__, _binary(truth, predictions, others.get("pos_label"))
    else:
        return None
    if not len(predictions.values):
        raise InputError("y_pred has no values.")
    for role, values in outcomes.items():
        if blank := int(np.isnan(values).sum()):
            warn(f"The {role} is blank in {findings.count(blank, 'row')}, which are not counted.")
    return Formula(name, Tally.of_rows(**outcomes, weight=_weights(weight)))


def sklearn_formula(
    metric: Callable[..., Any], truth: Column, predictions: Column, keywords: Mapping[str, Any]
) -> Formula | None:
    """The likely formula of one of scikit-learn's metrics. Check it against the metric's values."""
    metric, others, weight = _unwrapped(metric, keywords)
    if not str(getattr(metric, "__module__", "")).startswith("sklearn.metrics"):
        return None
    if others.keys() - {"pos_label", "zero_division"}:
        return None
    try:
        match getattr(metric, "__name__", ""):
            case "accuracy_score" | "zero_one_loss" as function:
                name = "selection_rate" if function == "accuracy_score" else "adverse_rate"
                outcomes = {"decision": truth.flat == predictions.flat}
            case "recall_score" | "precision_score" as function:
                name = "true_positive_rate" if function == "recall_score" else "precision"
                outcomes = _binary(truth, predictions, others.get("pos_label", 1))
            case "mean_absolute_error" | "mean_squared_error" as function:
                errors = np.abs(_amounts(truth) - _amounts(predictions))
                name = "mean_score"
                outcomes = {"score": errors**2 if "squared" in function else errors}
            case "roc_auc_score":
                is_last = _positives(truth, truth.factorised[0][-1])
                name, outcomes = "auc", {"truth": is_last, "score": _amounts(predictions)}
            case _:
                return None
        return Formula(name, Tally.of_rows(**outcomes, weight=_weights(weight)))
    except InputError:
        return None


def _unwrapped(
    metric: Callable[..., Any], keywords: Mapping[str, Any]
) -> tuple[Callable[..., Any], dict[str, Any], Any]:
    """The function within a `partial`, its keywords but the weights, and the weights."""
    others = dict(keywords)
    if isinstance(metric, partial) and not metric.args and "sample_weight" not in metric.keywords:
        others = metric.keywords | others
        metric = metric.func
    weight = others.pop("sample_weight", None)
    return metric, others, weight


def _weights(given: Any) -> np.ndarray | None:
    if given is None:
        return None
    return CELL_READER.weights(as_series(Column("sample_weight", given).flat, "sample_weight"))


def _amounts(column: Column) -> np.ndarray:
    if column.flat.dtype.kind in "biuf" and not np.isinf(column.flat).any():
        return column.flat.astype(float)
    return CELL_READER.amounts(as_series(column.flat, column.name))


def _binary(truth: Column, predictions: Column, pos_label: Any) -> dict[str, np.ndarray]:
    outcomes = {
        "decision": _positives(predictions, pos_label, is_binary=True),
        "truth": _positives(truth, pos_label, is_binary=True),
    }
    labels = list(dict.fromkeys(truth.factorised[0] + predictions.factorised[0]))
    if pos_label is not None and len(labels) > 2:
        raise InputError(f"y_true and y_pred hold {preview(labels)}, but must share two labels.")
    if pos_label is not None and len(labels) == 2 and pos_label not in labels:
        raise InputError(f"pos_label is {pos_label!r}, but the labels are {preview(labels)}.")
    return outcomes


def _positives(column: Column, pos_label: Any, *, is_binary: bool = False) -> np.ndarray:
    """1 where the label is the positive one, 0 where it is another, and NaN where blank."""
    labels, codes = column.factorised
    holds = f"{column.name} holds {preview(labels[:9])}"
    is_text = any(isinstance(label, str) for label in labels)
    is_fraction = [isinstance(label, float | np.floating) and label % 1 for label in labels]
    # A score may well reach 1, and only a label that was named can be a fraction.
    if any(is_fraction) and (pos_label in (None, 1) or pos_label not in labels):
        raise InputError(
            f"{column.name} holds scores, but this metric needs decisions. Apply a cut-off first."
        )
    if is_binary and len(labels) > 2 and not (is_text and yes_no_pair(labels)):
        raise InputError(f"{holds}, but this rate needs two labels. Pass {column.name} == LABEL.")
    if is_text and pos_label in (None, 1) and (pair := yes_no_pair(labels)):
        return np.array([*(label_key(label) == pair[0] for label in labels), np.nan])[codes]
    if pos_label is None:
        pos_label = 1
        if not (set(labels) <= {0, 1} or set(labels) <= {-1, 1}):
            if is_binary or 1 not in labels:
                raise InputError(f"{holds}. Name the positive one with pos_label.")
            warn(f"{holds}, of which 1 counts as selected. To choose, give pos_label.")
    if labels and pos_label not in labels and is_text != isinstance(pos_label, str):
        kinds = ("text", "a number") if is_text else ("numbers", "text")
        raise InputError(
            f"{holds} as {kinds[0]}, and {pos_label!r} is {kinds[1]}. Name the positive one with "
            "pos_label."
        )
    if len(labels) > 1 and pos_label not in labels and not is_binary:
        warn(f"{holds}, and never {pos_label!r}, so nobody counts as selected. Check pos_label.")
    return np.array([*(label == pos_label for label in labels), np.nan])[codes]
