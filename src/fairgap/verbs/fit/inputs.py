"""The arguments of `fit` and `predict` in Python, as tables and arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from fairgap.core.errors import InputError, preview
from fairgap.table.arrays import as_columns, as_series, is_frame
from fairgap.table.formats.frames import to_polars
from fairgap.table.formats.nested import flat_record

UNNAMED = "sensitive_features"


@dataclass(frozen=True)
class PrefitScorer:
    """A user's fitted model, as one number for each row. Calibration finds the good end."""

    model: Any

    def __post_init__(self) -> None:
        if not hasattr(self.model, "predict") or not is_fitted(self.model):
            raise InputError(
                "prefit=True needs a fitted model as estimator. Where scikit-learn clones it, as "
                "in cross-validation, wrap it in sklearn.frozen.FrozenEstimator."
            )

    def __call__(self, X: Any) -> np.ndarray:
        methods = ("predict_proba", "decision_function", "predict")
        scores = next(getattr(self.model, name) for name in methods if hasattr(self.model, name))(X)
        scores = np.asarray(scores).reshape(len(scores), -1)
        if scores.shape[1] > 2 or scores.dtype.kind not in "biuf":
            raise InputError("The prefit estimator must give one score, or two classes' chances.")
        return scores[:, -1].astype(float)


def is_fitted(model: Any) -> bool:
    """A model from outside scikit-learn cannot say, and is taken to be."""
    try:
        if hasattr(model, "__sklearn_tags__"):
            check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def is_records(X: Any) -> bool:
    """Whether X is a dict, or a list of them."""
    return isinstance(X[0] if isinstance(X, list) and X else X, Mapping)


def is_named(X: Any) -> bool:
    """Whether X is a frame whose columns have text for names."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return isinstance(frame, nw.DataFrame) and all(isinstance(n, str) for n in frame.columns)


def as_frame(X: Any, prefix: str = "x") -> pl.DataFrame:
    """A frame as it is, or an array with its columns named by position."""
    if nw.dependencies.is_into_dataframe(X):
        frame = to_polars(X)
        return frame if is_named(X) else by_position(frame, [], frame.width, prefix)
    if sparse.issparse(X):
        raise InputError("Sparse input is not supported. Pass X.toarray().")
    if is_records(X):
        return _from_records([X] if isinstance(X, Mapping) else X)
    try:
        cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        array = check_array(cells, dtype=None, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(f"X cannot be read as a table. {_first_and_last(str(error))}") from None
    # Saved models read an array of times as Python converts it.
    array = array.astype(object) if array.dtype.kind in "mM" else array
    return pl.DataFrame(as_columns(array, prefix))


def read_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The two classes, and each row's index among them."""
    if y is None:
        raise InputError("FairClassifier requires y to be passed, but the target y is None.")
    try:
        labels = column_or_1d(y, warn=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    cells = as_series(labels, "y")
    blanks = cells.null_count() + (int((~cells.is_finite()).sum()) if cells.dtype.is_float() else 0)
    if blanks:
        raise InputError(f"y is blank, NaN or infinite in {blanks:,} rows. Leave those rows out.")
    if cells.dtype == pl.String and len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("y mixes text with other values. Give it one type.")
    # scikit-learn turns pandas' nullable booleans and integers into floats.
    kind = y.dtypes.iloc[0] if nw.dependencies.is_pandas_dataframe(y) else getattr(y, "dtype", None)
    if (plain := getattr(kind, "numpy_dtype", None)) is not None and plain.kind in "biu":
        labels = np.asarray(y, plain).ravel()
    classes, index = np.unique(labels, return_inverse=True)
    if len(classes) > 2:
        kind = type_of_target(cells.to_numpy())
        raise InputError(
            f"Only binary classification is supported. The type of the target is {kind}: y holds "
            f"{preview(classes)}. Recode it as favourable or not."
        )
    return classes, index


def read_weights(weight: Any) -> np.ndarray:
    try:
        values = np.asarray(weight, dtype=float)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers.") from None
    if values.ndim != 1:
        raise InputError(f"sample_weight must be one column, not of shape {values.shape}.")
    if not values.any():
        raise InputError("sample_weight is zero in every row. Some weight must be above zero.")
    return values


def sensitive_columns(values: Any) -> list[pl.Series]:
    if values is None:
        return []
    return list(as_frame(values, UNNAMED)) if is_frame(values) else as_columns(values, UNNAMED)


def by_position(
    cells: pl.DataFrame, names: list[str], width: int, prefix: str = "x"
) -> pl.DataFrame:
    """Give columns the `names` of training, where either side had none to match by."""
    if cells.width != width:
        raise InputError(
            f"X has {cells.width} features, but FairClassifier is expecting {width} features as "
            "input."
        )
    names = names or [f"{prefix}{place}" for place in range(width)]
    return pl.DataFrame([column.alias(name) for column, name in zip(cells, names, strict=True)])


def _first_and_last(message: str) -> str:
    """scikit-learn's message on one line, without the array that it prints in between."""
    lines = message.splitlines()
    return " ".join(dict.fromkeys([lines[0], lines[-1]]))


def _from_records(records: list[Mapping[str, Any]]) -> pl.DataFrame:
    columns, records = [], [flat_record(record, "X") for record in records]
    for name in dict.fromkeys(name for record in records for name in record):
        cells = np.fromiter((record.get(name) for record in records), object)
        if any(np.ndim(cell) for cell in cells):
            raise InputError(f"A dict is one row, but {name!r} holds several values. Pass a frame.")
        columns.append(as_series(cells, str(name)))
    return pl.DataFrame(columns)
