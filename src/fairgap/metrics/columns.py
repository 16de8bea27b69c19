"""Arguments read as Fairlearn reads them: by position, with every label taken as given."""

import inspect
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from fairgap.core.errors import InputError
from fairgap.table.arrays import check_aligned, is_frame

_MOST_COMBINATIONS = 10_000_000


def warn(text: str) -> None:
    """Warn at the user's own line, since Python shows a warning once for each line."""
    package, frame, level = str(Path(__file__).parent), inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, stacklevel=level)


def check_rows(arguments: Mapping[str, Any]) -> None:
    """Rows pair by position, unless two indexes hold the same labels in different orders."""
    indexed = [name for name, values in arguments.items() if hasattr(values, "iloc")]
    check_aligned(**{**arguments, **{name: range(len(arguments[name])) for name in indexed}})
    for pair in combinations(indexed, 2):
        first, second = (arguments[name].index for name in pair)
        if not first.equals(second) and first.isin(second).all():
            check_aligned(**{name: arguments[name] for name in pair})


def as_array(values: Any) -> np.ndarray:
    """One entry for each row, which may itself be several numbers or any object."""
    if not isinstance(values, list | tuple):
        values = np.asarray(values)
        if values.dtype == object:
            values = values.tolist()
    try:
        array = np.asarray(values)
    except ValueError:
        return np.fromiter(values, object)
    # NumPy would turn a blank among text into "nan".
    if array.dtype.kind == "U" and array is not values:
        objects = np.asarray(values, object)
        array = array if all(isinstance(cell, str) for cell in objects.flat) else objects
    return array.squeeze(tuple(axis for axis in range(1, array.ndim) if array.shape[axis] == 1))


def factorise(cells: Any) -> tuple[list[Any], np.ndarray]:
    """The labels in order, and each row's place among them: -1 for None, NaN, NaT and NA."""
    if hasattr(cells, "factorize"):
        codes, distinct = cells.factorize()
    elif isinstance(cells, np.ndarray) and cells.dtype.kind in "biufmM":
        distinct = np.unique(cells)
        codes = np.searchsorted(distinct, cells)
        distinct = distinct if cells.dtype.kind in "mM" else distinct.tolist()
    else:
        values = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
        distinct = {value: place for place, value in enumerate(dict.fromkeys(values))}
        codes = np.fromiter(map(distinct.__getitem__, values), np.intp, len(values))
    labels = list(distinct)
    order = [place for place, label in enumerate(labels) if not _is_blank(label)]
    try:
        order.sort(key=labels.__getitem__)
    except TypeError:
        order.sort(key=lambda place: str(labels[place]))
    places = np.full(len(labels) + 1, -1)
    places[order] = np.arange(len(order))
    return [labels[place] for place in order], places[codes]


def _is_blank(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA
        return True


@dataclass(frozen=True)
class Column:
    """`y_true` or `y_pred`."""

    name: str
    given: Any

    @cached_property
    def values(self) -> np.ndarray:
        if self.given is None:
            raise InputError(f"This metric needs {self.name}.")
        return as_array(self.given)

    @property
    def flat(self) -> np.ndarray:
        if self.values.ndim > 1:
            raise InputError(f"{self.name} must be one column. From predict_proba, take [:, 1].")
        return self.values

    @cached_property
    def factorised(self) -> tuple[list[Any], np.ndarray]:
        return factorise(self.flat)


def feature_columns(features: Any, keyword: str) -> dict[str, Any]:
    """The columns of `sensitive_features` or `control_features`, by name."""
    if features is None:
        return {}
    if isinstance(features, Mapping):
        named = list(features.items())
    elif is_frame(features):
        names = getattr(features, "column_names", None) or features.columns
        named = [(name, features[name]) for name in names]
    elif isinstance(features, np.ndarray) and features.ndim > 1:
        named = [(None, cells) for cells in features.reshape(len(features), -1).T]
    elif isinstance(features, list | tuple) and features and np.ndim(features[0]):
        named = [(None, cells) for cells in zip(*features, strict=True)]
    else:
        named = [(getattr(features, "name", None), features)]
    columns = {
        f"{keyword[:-1]}_{place}" if name in (None, "") else str(name): (
            cells.to_pylist() if hasattr(cells, "to_pylist") else cells
        )
        for place, (name, cells) in enumerate(named)
    }
    if len(columns) < len(named):
        raise InputError(f"Two columns of {keyword} have the same name.")
    return columns


@dataclass(frozen=True)
class Levels:
    """Every combination of some columns' labels, and each row's place among them, or -1."""

    labels: dict[str, list[Any]]
    codes: np.ndarray

    @classmethod
    def of(cls, columns: Mapping[str, Any], rows: int, *, keep_blanks: bool = False) -> "Levels":
        labels, codes = {}, np.zeros(rows, np.intp)
        for name, cells in columns.items():
            if getattr(cells, "ndim", 1) > 1:
                raise InputError(f"{name!r} must be one column, with a name of its own.")
            own, places = factorise(cells)
            if keep_blanks and places.min() < 0:
                own, places = [*own, np.nan], places % (len(own) + 1)
            if not own:
                raise InputError(f"{name!r} is blank in every row, so no group is known.")
            labels[name] = own
            codes = np.where((codes < 0) | (places < 0), -1, codes * len(own) + places)
        levels = cls(labels, codes)
        if levels.size > _MOST_COMBINATIONS:
            raise InputError(f"{list(labels)} have {levels.size:,} combinations. Use fewer labels.")
        return levels

    @property
    def size(self) -> int:
        return prod(map(len, self.labels.values()))


def split(codes: np.ndarray, size: int) -> list[np.ndarray]:
    """The places that hold each code from 0 to `size` - 1."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.searchsorted(codes[order], np.arange(size)))[1:]
