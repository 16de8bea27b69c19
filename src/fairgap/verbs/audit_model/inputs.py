"""What a model that cannot take blanks is given, and what its answers mean."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairgap.analysis.imputation.rows import RowsToFill
from fairgap.core.errors import InputError, preview
from fairgap.impute.frames import NewCells, wrap
from fairgap.table.arrays import as_series
from fairgap.table.columns.labels import as_text
from fairgap.table.outcomes import Outcome, read_outcome

_MOST_ANSWERS = 20


def predictor(model: Any) -> Callable[[Any], Any]:
    predict = getattr(model, "predict", model)
    if not callable(predict):
        raise InputError(
            f"The model must have a predict method, or be a function; {type(model).__name__} is "
            "neither. It comes first, and the table second."
        )
    return predict


class ModelInput:
    """Completed features as the kind of frame that the user gave, or typed if it was a file."""

    def __init__(self, source: Any, rows: RowsToFill, names: Sequence[str]) -> None:
        if empty := [name for name in names if name not in rows.columns]:
            raise InputError(f"The model needs {preview(empty)}, with no value to impute from.")
        self.rows, self.names, self.frame = rows, names, None
        self.backend: Any = nw.Implementation.POLARS
        if isinstance(source, str | os.PathLike | pl.LazyFrame):
            return
        given, places = wrap(source), list(map(rows.table.columns.index, names))
        # The user's frame lacks what was joined or computed.
        if max(places) < len(given.names) and rows.table.sources.keys().isdisjoint(names):
            self.frame = wrap(given.select(places))
        elif nw.dependencies.is_into_dataframe(source):
            self.backend = nw.from_native(source).implementation

    def of(self, filled: pl.DataFrame) -> Any:
        if self.frame is None:
            typed = pl.DataFrame([self._typed(filled[name]) for name in self.names])
            if self.backend.is_polars():
                return typed
            return nw.from_dict(typed.to_dict(as_series=False), backend=self.backend).to_native()
        patches = {}
        for place, name in enumerate(self.names):
            column = self.rows.columns[name]
            if len(blank := np.flatnonzero(column.blank)):
                # The frame's native cells, which keep types that Polars does not have.
                order = column.known[np.argsort(column.values[column.known], kind="stable")]
                values = self.rows.values(filled[name], blank)
                donors = order.take(np.searchsorted(column.values[order], values), mode="clip")
                cells = self.frame.cells(place)[donors]
                if not np.array_equal(column.values[donors], values):
                    # Shifted and derived numbers are no row's.
                    is_text = filled[name].dtype == pl.String
                    cells = filled[name].gather(blank).to_numpy() if is_text else values
                patches[place] = NewCells(blank, cells)
        return self.frame.patched(patches)

    def _typed(self, cells: pl.Series) -> pl.Series:
        """Text that spells numbers becomes numbers. Dates stay as they are spelled."""
        if cells.dtype != pl.String:
            return cells
        table, read_as = self.rows.table, self.rows.columns[cells.name].coding.type
        return table.values(cells, read_as) if read_as.kind == "number" else table.labels(cells)


def read_answers(answers: Any, rows: int) -> pl.Series:
    """A model's predictions as labels."""
    values = np.asarray(answers)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"The model answered {rows:,} rows with an array of shape {values.shape}. "
            "It must give one decision for each row."
        )
    cells = as_series(values.ravel(), "decision")
    if cells.has_nulls():
        raise InputError("The model left some rows without a decision, although none had a blank.")
    if cells.n_unique() > _MOST_ANSWERS:
        raise InputError(
            f"The model gave {cells.n_unique():,} different answers, which look like scores. "
            "Pass a function that turns them into decisions."
        )
    return (
        cells.to_frame().select(as_text(pl.first(), cells.dtype)).to_series().cast(pl.Categorical)
    )


def read_decisions(model: Any, answers: Iterable[pl.Series], favorable: Sequence[Any]) -> Outcome:
    """A classifier's classes count too, since it may have selected nobody."""
    classes = np.unique(np.asarray(getattr(model, "classes_", [])))
    labels = set(read_answers(classes, len(classes))) if len(classes) else set()
    labels |= {label for draw in answers for label in draw.unique()}
    return read_outcome("the model's decisions", sorted(labels), favorable, flag="favorable=")
