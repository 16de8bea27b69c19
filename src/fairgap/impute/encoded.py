"""Columns of any type as numbers, and the encoded table that the models read.

Numbers are standardised, and each common level has a slot. Levels are held as slot numbers and
never as indicator columns, so a row costs four bytes a column however many levels there are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from fairgap.core.errors import InputError
from fairgap.table.columns.blanks import Blanks, is_pattern
from fairgap.table.columns.labels import BLANK, Levels, level_codes
from fairgap.table.table import ColumnType, Table

MOST_LEVELS = 255
ALL_LEVELS = 1_500
# A label that is too doubtful to name. It counts as the average of its levels.
UNDECIDED = -1
# The first few levels need two rows to get a slot of their own; later ones need more.
_FEW_LEVELS, _COMMON_ROWS = 32, 20
# Single-precision products are summed over blocks of rows, and the blocks in double precision.
_BLOCK = 32_768
# Below this many cells, setting up a sparse matrix costs more than the work itself.
_FEW_CELLS = 16_384
Selection = np.ndarray | slice


@dataclass(frozen=True)
class Coding:
    """How a column is read, as learnt from the training rows. Levels run from the commonest."""

    name: str
    type: ColumnType
    levels: Sequence[str] = ()


@dataclass(frozen=True)
class CodedColumn:
    """A column as numbers, with NaN for a blank and for an unusable cell, such as infinity.

    A level that training did not see takes the position after the last one.
    """

    coding: Coding
    values: np.ndarray
    blank: np.ndarray

    @property
    def is_label(self) -> bool:
        return not self.coding.type.is_numeric

    @cached_property
    def unknown(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.values))

    @cached_property
    def known(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.values))


def is_imputable(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or dtype in (pl.Object, pl.Binary))


def read_column(table: Table, cells: pl.Series, coding: Coding | None = None) -> CodedColumn:
    """Read stored `cells` as `coding` says, or else as the `table` types them."""
    name, dtype = cells.name, cells.dtype
    if not is_imputable(dtype):
        raise InputError(f"Column {name!r} holds {dtype}, which cannot be imputed. Leave it out.")
    if is_pattern(name):
        # Polars would read a name such as ^x$ as a pattern.
        coded = frozenset([""] if name in table.categorical else [])
        table = replace(table, blanks=Blanks(table.blanks.markers(name)), categorical=coded)
        cells = cells.alias("")
    column_type = coding.type if coding else table.type_of(cells)
    values = table.values(cells, column_type)
    if column_type.is_numeric:
        blank = table.blanks.blank_cells(cells).to_numpy()
        return CodedColumn(Coding(name, column_type), values.fill_null(np.nan).to_numpy(), blank)
    if coding:
        codes = level_codes(values, coding.levels)
    else:
        levels = Levels.of(values, by_appearance=True)
        coding, codes = Coding(name, column_type, levels.labels), levels.codes
    return CodedColumn(coding, np.where(codes == BLANK, np.nan, codes), codes == BLANK)


@dataclass(frozen=True)
class Field:
    """Where a column lies: at `position` among the numbers or labels, and in `slots` overall."""

    is_label: bool
    position: int
    slots: slice
    centre: float = 0.0
    scale: float = 1.0

    @property
    def size(self) -> int:
        return self.slots.stop - self.slots.start

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Standardised numbers, or slots. A label's last slot takes its rare and unseen levels."""
        if self.is_label:
            return np.fmin(values, self.size - 1).astype(np.int32)
        with np.errstate(over="ignore"):
            encoded = np.empty(len(values), np.float32)
            np.multiply(values - self.centre, 1 / self.scale, out=encoded)
        return encoded.clip(-1e6, 1e6, out=encoded)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * encoded


def lay_out(columns: Mapping[int, CodedColumn]) -> dict[int, Field]:
    """Each column's field. Slot 0 is the intercept; the numbers follow, then the labels."""
    fields = {}
    numbers = [col for col, column in columns.items() if not column.is_label]
    for slot, col in enumerate(numbers, 1):
        spread = _centre_and_scale(columns[col].values.take(columns[col].known))
        fields[col] = Field(False, slot, slice(slot, slot + 1), *spread)
    labels = [col for col, column in columns.items() if column.is_label]
    most = min(max(ALL_LEVELS // max(len(labels), 1), 2), MOST_LEVELS)
    slot = _padded(len(numbers) + 1)
    for position, col in enumerate(labels):
        counts = np.bincount(columns[col].values[columns[col].known].astype(int))[:most]
        needed = np.where(np.arange(len(counts)) < _FEW_LEVELS, 2, _COMMON_ROWS)
        size = int((counts >= needed).sum()) + 1
        fields[col] = Field(True, position, slice(slot, slot + size))
        slot += size
    return dict(sorted(fields.items()))


def _padded(numbers: int) -> int:
    """The width rounded up to a multiple of eight, on which matrix products run much faster."""
    return numbers if numbers < 12 else numbers + -numbers % 8


def _centre_and_scale(values: np.ndarray) -> tuple[float, float]:
    # About the median, single precision still tells ordinary values apart beside a wild one.
    sample = np.sort(values[:: len(values) // 500 + 1])
    centre = float(sample[len(sample) // 2])
    offsets = values - centre
    reach = float(max(offsets.max(), -offsets.min()))
    if not 1e-300 < reach < np.inf:
        return centre, 1.0
    offsets *= 1 / reach
    return centre, reach * float(np.sqrt(offsets @ offsets / len(values)))


def _side_by_side(columns: list[np.ndarray], matrix: np.ndarray) -> np.ndarray:
    """Fill the matrix in blocks of rows that stay in the processor's cache."""
    for start in range(0, len(matrix), 4_096):
        rows = slice(start, start + 4_096)
        for position, column in enumerate(columns):
            matrix[rows, position] = column[rows]
    return matrix


@dataclass(frozen=True)
class EncodedTable:
    numbers: np.ndarray  # rows × (1 + numbers), float32
    labels: np.ndarray  # rows × labels, int32, each counted from its field's first slot
    starts: np.ndarray  # each label's first slot, counted from the first label's
    width: int
    # Labels × their slots: each level's share. Only rows with `UNDECIDED` labels need it.
    shares: csr_array | None = None

    @classmethod
    def of(cls, fields: Mapping[int, Field], encoded: Mapping[int, np.ndarray]) -> "EncodedTable":
        rows = len(next(iter(encoded.values())))
        numbers = [np.ones(rows, np.float32)]
        numbers += [encoded[col] for col, field in fields.items() if not field.is_label]
        split = _padded(len(numbers))
        labels = [col for col, field in fields.items() if field.is_label]
        slots = [encoded[col] for col in labels]
        return cls(
            _side_by_side(numbers, np.zeros((rows, split), np.float32)),
            _side_by_side(slots, np.zeros((rows, len(labels)), np.int32)),
            np.array([fields[col].slots.start - split for col in labels], np.int32),
            split + sum(fields[col].size for col in labels),
        )

    @classmethod
    def gathered(
        cls,
        columns: Sequence[tuple[Field, np.ndarray]],
        extra: Sequence[np.ndarray],
        rows: Selection,
    ) -> tuple["EncodedTable", Field]:
        """Some rows of some columns and of `extra` numbers, and where the first column lies."""
        numbers = [values[rows] for field, values in columns if not field.is_label]
        numbers += [values[rows] for values in extra]
        labels = [values[rows] for field, values in columns if field.is_label]
        height, split = len([*numbers, *labels][0]), len(numbers) + 1
        ends = np.cumsum([0, *(field.size for field, _ in columns if field.is_label)])
        table = cls(
            np.array([np.ones(height, np.float32), *numbers], np.float32).T,
            np.array(labels, np.int32).reshape(-1, height).T,
            ends[:-1].astype(np.int32),
            split + int(ends[-1]),
        )
        if columns[0][0].is_label:
            return table, Field(True, 0, slice(split, split + columns[0][0].size))
        return table, Field(False, 1, slice(1, 2))

    def __len__(self) -> int:
        return len(self.numbers)

    def column(self, field: Field) -> np.ndarray:
        """A field's values, as a view that can be written to."""
        return (self.labels if field.is_label else self.numbers)[:, field.position]

    def take(self, rows: Selection) -> "EncodedTable":
        if isinstance(rows, slice):
            numbers, labels = self.numbers[rows], self.labels[rows]
        else:
            numbers = self.numbers.take(rows, 0)
            labels = self.labels.take(rows, 0) if len(self.starts) else self.labels[: len(rows)]
        return EncodedTable(numbers, labels, self.starts, self.width, self.shares)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """X·weights, in the precision of the weights."""
        split = self.numbers.shape[1]
        product = self.numbers @ weights[:split]
        if len(self.starts):
            levels = weights[split:]
            if self.shares is not None:
                levels = np.concatenate([levels, self.shares @ levels])
            if self.labels.size * levels[0].size < _FEW_CELLS:
                product += levels.take(self._slots().T, 0).sum(axis=0)
            else:
                product += self._indicators(weights.dtype) @ levels
        return product

    def summed(self, sums: csr_array) -> np.ndarray:
        """`sums`·X, where that matrix has a column for each row."""
        levels = [(sums @ self._indicators(np.float32)).toarray()] if len(self.starts) else []
        return np.hstack([sums @ self.numbers, *levels])

    def level_shares(self) -> csr_array:
        levels = self.width - self.numbers.shape[1]
        counts = np.bincount((self.labels + self.starts).ravel(), minlength=levels)
        layout = (counts / len(self), np.arange(levels), np.append(self.starts, levels))
        return csr_array(layout, shape=(len(self.starts), levels))

    def gram(self) -> np.ndarray:
        """XᵀX."""
        split = self.numbers.shape[1]
        if len(self.starts) and len(self) * self.width < _FEW_CELLS:
            dense = np.hstack([self.numbers, np.zeros((len(self), self.width - split))])
            np.put_along_axis(dense, split + self._slots(), 1, axis=1)
            return dense.T @ dense
        gram = np.zeros((self.width, self.width))
        for start in range(0, len(self), _BLOCK):
            block = self.take(slice(start, start + _BLOCK))
            gram[:split, :split] += block.numbers.T @ block.numbers
            if len(self.starts):
                levels = block._indicators(np.float32)
                gram[split:, :split] += levels.T @ block.numbers.astype(float)
                gram[split:, split:] += (levels.T @ levels).toarray()
        gram[:split, split:] = gram[split:, :split].T
        return gram

    def cross(self, field: Field) -> np.ndarray:
        """The rows of XᵀX that belong to one field."""
        split, values = self.numbers.shape[1], self.column(field)
        cross = np.zeros((field.size, self.width))
        if field.is_label:
            for slot in range(split):
                cross[:, slot] = np.bincount(values, self.numbers[:, slot], field.size)
            pairs = self.labels + self.starts + (values * (self.width - split))[:, None]
            counts = np.bincount(pairs.ravel(), minlength=cross[:, split:].size)
            cross[:, split:] = counts.reshape(field.size, -1)
            return cross
        values = values.copy()
        for start in range(0, len(self), _BLOCK):
            block = slice(start, start + _BLOCK)
            cross[0, :split] += values[block] @ self.numbers[block]
        if len(self.starts):
            repeated = np.repeat(values, len(self.starts))
            cross[0, split:] = np.bincount(self._slots().ravel(), repeated, self.width - split)
        return cross

    def _slots(self) -> np.ndarray:
        """Each label's slot among the levels. `UNDECIDED` ones take slots after the last."""
        slots, levels = self.labels + self.starts, self.width - self.numbers.shape[1]
        if self.shares is None:
            return slots
        return np.where(self.labels == UNDECIDED, levels + np.arange(len(self.starts)), slots)

    def _indicators(self, dtype: Any) -> csr_array:
        rows, labels = self.labels.shape
        slots, levels = self._slots(), self.width - self.numbers.shape[1]
        if self.shares is not None:
            levels += labels
        starts = np.arange(rows + 1, dtype=np.int32) * labels
        return csr_array((np.ones(slots.size, dtype), slots.ravel(), starts), shape=(rows, levels))
