"""A column of any type as numbers: its values, or the positions of its levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.table.columns.blanks import Blanks, is_pattern
from fairgap.table.columns.levels import BLANK, Levels, level_codes
from fairgap.table.columns.types import ColumnType
from fairgap.table.table import Table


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
        return CodedColumn(Coding(name, column_type), values.to_numpy(), blank)
    if coding:
        codes = level_codes(values, coding.levels)
    else:
        levels = Levels.of(values, by_appearance=True)
        coding, codes = Coding(name, column_type, levels.labels), levels.codes
    return CodedColumn(coding, np.where(codes == BLANK, np.nan, codes), codes == BLANK)
