"""A treated table as the matrix that a model takes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairgap.core.errors import InputError

ENCODINGS = ("integer", "onehot")
MAX_ONE_HOT_LEVELS = 255
MAX_MATRIX_CELLS = 500_000_000
_FEW_LEVELS = 150
_FEWEST_ROWS_FOR_LEVEL = 5
# Models work in single precision, where even a sum of such values must stay finite.
_LARGEST = 1e30


def default_encoding(features: pl.DataFrame) -> str:
    """One-hot suits every model, but many levels make it slow."""
    levels = sum(len(_common_levels(column)) for column in features if column.dtype == pl.String)
    return "onehot" if levels <= _FEW_LEVELS else "integer"


def level_codes(column: pl.Series, levels: tuple[str, ...]) -> np.ndarray:
    """Each cell's place among `levels`: -1 if it is not there, NaN if it is blank."""
    places = column.cast(pl.String).cast(pl.Enum(levels), strict=False).to_physical()
    codes = places.cast(pl.Float64).fill_null(-1).to_numpy()
    return np.where(column.is_null().to_numpy(), np.nan, codes)


def sorted_levels(column: pl.Series) -> tuple[str, ...]:
    return tuple(sorted(column.cast(pl.String).drop_nulls().unique().sort(), key=str.casefold))


@dataclass(frozen=True)
class EncodedColumn:
    """The matrix columns that stand for one column of the table."""

    name: str
    levels: tuple[str, ...] | None = None  # None for numbers
    one_hot: bool = False
    # One-hot gives blanks a column of their own if training had any, or had no common level.
    flags_blanks: bool = False

    @property
    def width(self) -> int:
        return len(self.levels or ()) + self.flags_blanks if self.one_hot else 1

    def write(self, column: pl.Series, into: np.ndarray) -> None:
        if self.levels is None:
            into[:, 0] = np.clip(column.cast(pl.Float64).to_numpy(), -_LARGEST, _LARGEST)
            return
        codes = level_codes(column, self.levels)
        if not self.one_hot:
            into[:, 0] = codes
            return
        codes = np.nan_to_num(codes, nan=len(self.levels) if self.flags_blanks else -1)
        rows = np.flatnonzero(codes >= 0)
        into[rows, codes[rows].astype(int)] = 1


@dataclass(frozen=True)
class Encoder:
    blocks: tuple[EncodedColumn, ...]

    @classmethod
    def fitted(cls, training: pl.DataFrame, encoding: str) -> "Encoder":
        return cls(tuple(_block(column, encoding) for column in training))

    @property
    def owners(self) -> list[EncodedColumn]:
        """The block of each matrix column."""
        return [block for block in self.blocks for _ in range(block.width)]

    def transform(self, frame: pl.DataFrame) -> np.ndarray:
        width = len(self.owners)
        if frame.height * width > MAX_MATRIX_CELLS:
            raise InputError(
                f"Encoding gives {frame.height:,} rows of {width:,} columns, and the limit is "
                f"{MAX_MATRIX_CELLS:,} cells. Use --encode integer, or fewer --features."
            )
        # Trees scan one column at a time.
        matrix = np.zeros((frame.height, width), np.float32, order="F")
        start = 0
        for block in self.blocks:
            block.write(frame[block.name], matrix[:, start : start + block.width])
            start += block.width
        return matrix


def _block(column: pl.Series, encoding: str) -> EncodedColumn:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return EncodedColumn(column.name)
    if encoding == "integer":
        return EncodedColumn(column.name, sorted_levels(_common_levels(column)))
    levels = sorted_levels(_common_levels(column).head(MAX_ONE_HOT_LEVELS))
    return EncodedColumn(column.name, levels, True, column.has_nulls() or not levels)


def _common_levels(column: pl.Series) -> pl.Series:
    """Most common first. The rare share one code with the unseen, so no model learns a name."""
    counts = column.cast(pl.String).alias("level").drop_nulls().value_counts()
    common = counts.filter(pl.col("count") >= _FEWEST_ROWS_FOR_LEVEL)
    return common.sort("count", "level", descending=[True, False])["level"]
