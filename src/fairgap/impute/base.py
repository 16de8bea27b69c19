"""What every treatment shares: reading any frame, and scikit-learn's conventions."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fairgap.core.arguments import Label, TableLike
from fairgap.core.errors import InputError, preview
from fairgap.impute.encoded import CodedColumn, Coding, read_column
from fairgap.impute.frames import UserFrame, wrap
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table


@dataclass(eq=False, repr=False, kw_only=True)
class Treatment(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A transformer that takes text, category, boolean, date and numeric columns as they are.

    `missing`, `not_missing` and `decimal` mean what they do for `fairgap.audit`. `categorical`
    names the columns whose numbers are codes.
    """

    categorical: str | Iterable[str] | None = None
    missing: Label | Iterable[Label] | Mapping[str, Any] | None = None
    not_missing: Label | Iterable[Label] | Mapping[str, Any] | None = None
    decimal: str | None = None

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Learn from the rows of `X`. `y` is never used, so the outcome cannot leak."""
        self._learn(*self._read_training(X))
        return self

    def transform(self, X: TableLike) -> Any:
        """Treat the blanks of `X`, and return the same kind of frame."""
        return self._apply(*self._read_new(X))

    def fit_transform(self, X: TableLike, y: object = None) -> Any:
        """Learn from `X` and treat its blanks, reading it only once."""
        frame, columns = self._read_training(X)
        self._learn(frame, columns)
        return self._apply(frame, columns)

    def _learn(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> None:
        pass

    def _apply(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> Any:
        raise NotImplementedError

    def _read_training(self, table: Any) -> tuple[UserFrame, list[CodedColumn]]:
        frame = wrap(table)
        if not (frame.height and frame.names):
            raise InputError("The table to fit on has no rows or no columns.")
        self._check(len(frame.names))
        # A table of no rows, which knows the names and how to read their cells.
        header = pl.DataFrame(schema=dict.fromkeys(frame.names, pl.String))
        reading = ReadOptions.from_keywords(vars(self))
        self._reader = open_table(header, reading)
        columns = [self._read(frame, col, name) for col, name in enumerate(frame.names)]
        self._codings = [column.coding for column in columns]
        self.n_features_in_ = len(columns)
        if frame.named:
            self.feature_names_in_ = np.array(frame.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return frame, columns

    def _read_new(self, table: Any) -> tuple[UserFrame, list[CodedColumn]]:
        check_is_fitted(self)
        frame, names = wrap(table), [coding.name for coding in self._codings]
        if frame.named and hasattr(self, "feature_names_in_") and frame.names != names:
            odd = [name for name in names + frame.names if (name in names) != (name in frame.names)]
            raise InputError(
                "The columns differ from those seen in fit, "
                + (f"in {preview(odd)}" if odd else "in their order")
                + f". Give {preview(names)}."
            )
        if len(frame.names) != len(names):
            raise InputError(
                f"X has {len(frame.names)} features, but {type(self).__name__} is expecting "
                f"{len(names)} features as input."
            )
        codings = enumerate(self._codings)
        return frame, [self._read(frame, col, coding.name, coding) for col, coding in codings]

    def _read(
        self, frame: UserFrame, col: int, name: str, coding: Coding | None = None
    ) -> CodedColumn:
        return read_column(self._reader, frame.series(col).alias(name), coding)

    def _check(self, columns: int) -> None:
        """Refuse bad settings before any column is read."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def warn_of_unfilled(columns: Iterable[CodedColumn]) -> None:
    """Warn of any blanks in these `columns`, which had no value to learn from."""
    if names := [column.coding.name for column in columns if column.blank.any()]:
        warnings.warn(
            f"The blanks of {preview(names)} stay blank: there was no value to learn from.",
            stacklevel=5,
        )
