"""A user's own model: rows in the form that it knows, and a test of its directions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.utils import _safe_indexing

from fairgap.core.errors import InputError, preview
from fairgap.learn.features import Schema
from fairgap.table.columns.labels import label_key
from fairgap.table.source import open_table
from fairgap.verbs.fit.inputs import is_named, is_records

# A direction is tested on this many rows, each at up to this many of the feature's values.
_TESTED_ROWS, _TESTED_VALUES = 300, 64


@dataclass(frozen=True)
class RowForm:
    """How the model was given its rows in training."""

    # A frame or an array with no row.
    empty: Any
    # By place, for columns of Python objects: their blank. An imputer knows None or NaN, not both.
    blanks: Mapping[int, Any]
    # The features that it was given as numbers.
    numbers: frozenset[str]
    # For each yes-or-no feature that it was not: the two cells, as it was given them.
    pairs: Mapping[str, pl.Series]

    @classmethod
    def of(cls, given: Any, stored: pl.DataFrame, schema: Schema) -> "RowForm":
        numbers, pairs = set(), {}
        for feature in schema.features:
            column = stored[feature.name]
            if column.dtype.is_numeric() and feature.type.kind == "number":
                numbers.add(feature.name)
            elif feature.is_yes_no and len(pair := column.drop_nulls().unique()) == 2:
                pairs[feature.name] = pair if pair.dtype == pl.Boolean else pair.cast(pl.String)
        is_pandas = nw.dependencies.is_pandas_dataframe(given)
        if nw.dependencies.is_into_dataframe(given) and not is_pandas:
            empty = nw.from_native(given, eager_only=True).head(0).to_native()
            return cls(empty, {}, frozenset(numbers), pairs)
        given = given if is_pandas else _as_array(given)
        blanks = {}
        for place in range(given.shape[1]):
            cells = given.iloc[:, place] if is_pandas else given[:, place]
            if cells.dtype == object:
                blanks[place] = None if any(cell is None for cell in cells) else np.nan
        return cls(given[:0].copy(), blanks, frozenset(numbers), pairs)

    def read(self, X: Any, cells: pl.DataFrame, schema: Schema) -> tuple[pl.DataFrame, Any]:
        """X's `cells` under training's names, and X as the model knows its rows."""
        renamed = self._renamed(cells)
        mended = self._mended(renamed, schema)
        is_changed = bool(mended) or renamed.columns != cells.columns
        return renamed, self._rows(X, renamed.with_columns(mended), is_changed)

    def _renamed(self, cells: pl.DataFrame) -> pl.DataFrame:
        if not is_named(self.empty):
            return cells
        names = nw.from_native(self.empty, eager_only=True).columns
        others = {label_key(name) for name in cells.columns if name not in names}
        absent = [name for name in names if name not in cells.columns and label_key(name) in others]
        return cells.rename({open_table(cells).find(name): name for name in absent})

    def _mended(self, cells: pl.DataFrame, schema: Schema) -> list[pl.Series]:
        """The columns that hold what the model could not read, as fairgap reads them."""
        mended = []
        for feature in schema.features:
            column = cells.get_column(feature.name, default=None)
            pair = self.pairs.get(feature.name)
            if column is None or feature.name == schema.score or column.is_null().all():
                continue
            if feature.name in self.numbers:
                if not column.dtype.is_numeric() or column.cast(pl.Float64).is_infinite().any():
                    mended.append(feature.read(open_table(cells), column))
            elif pair is not None and not set(column.drop_nulls().unique()) <= set(pair):
                table = open_table(cells)
                values, known = feature.read(table, column), feature.read(table, pair)
                # Any other level stays, unless the model takes only true and false.
                other = None if pair.dtype == pl.Boolean else values.cast(pl.String)
                mended.append(values.replace_strict(known, pair, default=other))
        return mended

    def _rows(self, X: Any, cells: pl.DataFrame, is_changed: bool) -> Any:
        """X as it is, if it has this form and these `cells`, and otherwise the cells converted."""
        if not is_named(self.empty):
            return self._array(cells) if is_changed or is_records(X) else X
        if type(X) is type(self.empty) and not is_changed:
            return X
        empty = nw.from_native(self.empty, eager_only=True)
        cells = _selected(cells, empty.columns)
        if empty.implementation.is_pandas():
            columns = {c.name: self._pandas_column(place, c) for place, c in enumerate(cells)}
            return type(self.empty)(columns)
        kinds = empty.to_polars().dtypes
        cells = pl.DataFrame(
            column.cast(kind) if column.is_null().all() or kind == pl.Categorical else column
            for column, kind in zip(cells, kinds, strict=True)
        )
        return cells if empty.implementation.is_polars() else cells.to_arrow()

    def _objects(self, place: int, cells: pl.Series) -> np.ndarray:
        blank = self.blanks.get(place, np.nan)
        return np.fromiter((blank if cell is None else cell for cell in cells), object)

    def _array(self, cells: pl.DataFrame) -> np.ndarray:
        cells = _selected(cells, [f"x{place}" for place in range(self.empty.shape[1])])
        if not self.blanks:
            return cells.to_numpy()
        return np.column_stack([self._objects(place, column) for place, column in enumerate(cells)])

    def _pandas_column(self, place: int, cells: pl.Series) -> Any:
        pd, kind = nw.get_native_namespace(self.empty), self.empty.dtypes.iloc[place]
        column = pd.Series(self._objects(place, cells), dtype=object)
        if place in self.blanks:
            return column
        if isinstance(kind, pd.CategoricalDtype):
            unseen = column.dropna()[lambda levels: ~levels.isin(kind.categories)].unique()
            return column.astype(pd.CategoricalDtype([*kind.categories, *unseen], kind.ordered))
        # NumPy's whole numbers and booleans would turn a blank or a fraction into something else.
        if isinstance(kind, np.dtype) and kind.kind in "biu":
            return column.astype(float) if cells.has_nulls() else column.infer_objects()
        try:
            return column.astype(kind)
        except (TypeError, ValueError):
            return column.infer_objects()


def check_direction(
    merit: Callable[[Any], np.ndarray],
    given: Any,
    place: int,
    name: str,
    values: np.ndarray,
    sign: int,
) -> None:
    """Refuse a model whose `merit` goes against `sign` as one column of the `given` rows rises.

    `values` are that column's, as numbers. Each tested row gets other rows' cells, in their order.
    """
    present = np.flatnonzero(~np.isnan(values))
    if not len(present):
        return
    ranked = present[np.argsort(values[present], kind="stable")]
    distinct = ranked[np.unique(values[ranked], return_index=True)[1]]
    # Evenly among the people, and among the values, which reaches into the tails.
    spread = np.linspace(0, 1, _TESTED_VALUES // 2)
    steps = np.concatenate(
        [rows[(spread * (len(rows) - 1)).astype(int)] for rows in (ranked, distinct)]
    )
    steps = steps[np.unique(values[steps], return_index=True)[1]]
    people = np.random.default_rng(0).permutation(len(values))[:_TESTED_ROWS]
    rows, donors = np.repeat(people, len(steps)), np.tile(steps, len(people))
    if nw.dependencies.is_into_dataframe(given):
        frame, other = (nw.from_native(_safe_indexing(given, part)) for part in (rows, donors))
        altered = frame.with_columns(other.get_column(other.columns[place])).to_native()
    else:
        altered = _as_array(given)[rows]
        altered[:, place] = _as_array(given)[donors, place]
    merits = sign * merit(altered).reshape(len(people), -1)
    fall = np.fmax.accumulate(merits, axis=1) - merits
    if broken := int((fall > 1e-9 * np.nanmax(abs(merits))).any(axis=1).sum()):
        raise InputError(
            f"Your model is not {'increasing' if sign > 0 else 'decreasing'} in {name!r}: its "
            f"score moves the other way for {broken} of {len(people)} rows tested. Refit it with a "
            "monotone constraint, or leave that direction out."
        )


def _selected(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    if absent := [name for name in names if name not in cells.columns]:
        raise InputError(f"X lacks {preview(absent)}, which your model was given.")
    return cells.select(cells[name] for name in names)


def _as_array(given: Any) -> np.ndarray:
    """A list that mixes text with numbers must not become text throughout."""
    array = np.asarray(given)
    return np.array(given, object) if isinstance(given, list) and array.dtype.kind == "U" else array
