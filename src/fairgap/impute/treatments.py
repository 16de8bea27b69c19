"""The treatments that need no model, and every treatment by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from fairgap.core.arguments import TableLike, check_choice
from fairgap.impute import METHODS
from fairgap.impute.base import Treatment, warn_of_unfilled
from fairgap.impute.chained import ChainedImputer
from fairgap.impute.encoded import CodedColumn
from fairgap.impute.frames import NewCells, UserFrame, wrap


class ListwiseDeleter(Treatment):
    """Drop the rows that have a blank.

    A scikit-learn pipeline cannot drop the same rows of `y`: select them with `complete_rows`.

    Parameters
    ----------
    categorical, missing, not_missing, decimal
        As for `ChainedImputer`.
    """

    def complete_rows(self, X: TableLike) -> np.ndarray:
        """True for each row of `X` that `transform` keeps."""
        return _complete(self._read_new(X)[1])

    def _apply(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> Any:
        return frame.filter(_complete(columns))


class NativeBlanks(Treatment):
    """Keep the blanks, for a model that takes them. Markers such as '?' become real nulls.

    Parameters
    ----------
    categorical, missing, not_missing, decimal
        As for `ChainedImputer`.
    """

    def _apply(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> Any:
        blanks = {col: np.flatnonzero(column.blank) for col, column in enumerate(columns)}
        return frame.patched(
            {col: NewCells(rows, None) for col, rows in blanks.items() if len(rows)}
        )


@dataclass(eq=False, repr=False, kw_only=True)
class SimpleImputer(Treatment):
    """Fill labels with their mode, and numbers with the observed value nearest to their mean.

    Parameters
    ----------
    numbers
        "mean" or "mode": what fills a number's blanks.
    categorical, missing, not_missing, decimal
        As for `ChainedImputer`.
    """

    numbers: Literal["mean", "mode"] = "mean"

    def _learn(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> None:
        check_choice(self.numbers, ("mean", "mode"), "numbers")
        self._had_blanks = np.array([column.blank.any() for column in columns])
        self._fills = {
            col: frame.cells(col)[[_typical_row(column, self.numbers)]]
            for col, column in enumerate(columns)
            if len(column.known)
        }

    def _apply(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> Any:
        warn_of_unfilled(column for col, column in enumerate(columns) if col not in self._fills)
        return self._filled(frame, columns)

    def _filled(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> Any:
        patches = {}
        for col, fill in self._fills.items():
            if len(rows := np.flatnonzero(columns[col].blank)):
                patches[col] = NewCells(rows, fill[np.zeros(len(rows), int)])
        return frame.patched(patches)


class IndicatorImputer(SimpleImputer):
    """`SimpleImputer`, plus a flag `NAME_missing` for each column with blanks in training.

    Parameters
    ----------
    numbers, categorical, missing, not_missing, decimal
        As for `SimpleImputer`.
    """

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = list(super().get_feature_names_out(input_features))
        return np.array(names + self._flag_names(names), dtype=object)

    def _apply(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> Any:
        flags = [columns[col].blank for col in np.flatnonzero(self._had_blanks).tolist()]
        names = self._flag_names(frame.names)
        return wrap(super()._apply(frame, columns)).with_flags(dict(zip(names, flags, strict=True)))

    def _flag_names(self, names: list[str]) -> list[str]:
        flags: list[str] = []
        for col in np.flatnonzero(self._had_blanks):
            flag = f"{names[col]}_missing"
            while flag in names or flag in flags:
                flag += "_"
            flags.append(flag)
        return flags


class ColumnDropper(SimpleImputer):
    """Drop the columns with blanks in training. Later blanks elsewhere get the mean or mode.

    Parameters
    ----------
    numbers, categorical, missing, not_missing, decimal
        As for `SimpleImputer`.
    """

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return super().get_feature_names_out(input_features)[~self._had_blanks]

    def _apply(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> Any:
        kept = np.flatnonzero(~self._had_blanks).tolist()
        warn_of_unfilled(columns[col] for col in kept if col not in self._fills)
        return wrap(self._filled(frame, columns)).select(kept)


def _typical_row(column: CodedColumn, numbers: str) -> int:
    """The first row that holds the column's mode, or the value nearest to its mean."""
    known = column.known
    values = column.values[known]
    if column.is_label:
        typical = 0
    elif numbers == "mode":
        distinct, counts = np.unique(values, return_counts=True)
        typical = distinct[counts.argmax()]
    else:
        typical = (values / len(values)).sum()
    return int(known[np.abs(values - typical).argmin()])


def _complete(columns: Sequence[CodedColumn]) -> np.ndarray:
    return ~np.logical_or.reduce([column.blank for column in columns])


TreatmentName = Literal[
    "listwise", "drop_columns", "simple", "indicator", "chained", "boosted", "native"
]
TREATMENTS = get_args(TreatmentName)
_WITHOUT_MODEL: dict[str, type[Treatment]] = {
    "listwise": ListwiseDeleter,
    "drop_columns": ColumnDropper,
    "simple": SimpleImputer,
    "indicator": IndicatorImputer,
    "native": NativeBlanks,
}


def make_treatment(
    name: TreatmentName, *, random_state: int | np.random.RandomState | None = 0, **options: Any
) -> Treatment:
    """An unfitted treatment for prediction: `chained` and `boosted` give point estimates.

    Parameters
    ----------
    name
        listwise, drop_columns, simple, indicator, chained, boosted or native.
    random_state
        The seed of `chained` and `boosted`.
    options
        Parameters of the treatment's class.
    """
    check_choice(name, TREATMENTS, "A treatment")
    if name in METHODS:
        options = {"point_estimate": True} | options
        return ChainedImputer(method=name, random_state=random_state, **options)
    return _WITHOUT_MODEL[name](**options)
