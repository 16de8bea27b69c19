"""Rows reduced to what an audit counts: their labels, their blanks and their numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.table.doubts.groups import proxy_scale
from fairgap.table.roles import IS_SAMPLED, SAMPLED, Roles
from fairgap.table.table import Table

# Probabilities that were rounded when saved may add up to a little more than 1.
PROXY_SLACK = 0.0051
# The role of a truth that is read as a number.
NUMERIC_TRUTH = "numeric_truth"
_SUMS = ("rows", "weight", "weight_squared")
_FEWEST_TO_MERGE = 200_000
_SMALL_BATCH = 10_000


@dataclass(frozen=True)
class Cells:
    """One entry for each cell. `key` indexes the distinct combinations of labels."""

    key: np.ndarray
    # Cells × 64-bit words, with one bit for each feature that is set where it is blank.
    blanks: np.ndarray
    rows: np.ndarray
    weight: np.ndarray
    weight_squared: np.ndarray
    score: np.ndarray | None = None
    # Cells × proxies, with NaN for a row that lacks any of them.
    proxies: np.ndarray | None = None
    true_amount: np.ndarray | None = None
    sampled: np.ndarray | None = None

    @classmethod
    def of_rows(
        cls,
        table: Table,
        roles: Roles,
        batch: pl.DataFrame,
        key: np.ndarray,
        blanks: np.ndarray,
        people: np.ndarray | None,
    ) -> "Cells":
        score, amount = (
            table.amounts(batch.get_column(name)) if name else None
            for name in (roles.score, roles.column(NUMERIC_TRUTH))
        )
        sampled = batch.get_column(IS_SAMPLED).to_numpy() if roles.column(SAMPLED) else None
        proxies = _read_proxies(table, batch, list(roles.proxies.values()))
        return cls(
            key, blanks, *row_sums(table, roles, batch, people), score, proxies, amount, sampled
        )

    @classmethod
    def stack(cls, parts: Sequence["Cells"]) -> "Cells":
        joined = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in parts[0]._held
        }
        return cls(**joined)

    def take(self, index: np.ndarray) -> "Cells":
        return Cells(**{name: getattr(self, name)[index] for name in self._held})

    @property
    def complete(self) -> np.ndarray:
        return np.logical_not(self.blanks.any(axis=1))

    def is_blank(self, feature: int) -> np.ndarray:
        word, bit = divmod(feature, 64)
        return (self.blanks[:, word] & np.uint64(1 << bit)) != 0

    @property
    def _held(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) is not None]


class CellCounter:
    """Sums a stream of rows into cells that agree in their labels and their blanks."""

    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []

    def add(
        self, labels: pl.DataFrame, blanks: np.ndarray, sums: Sequence[np.ndarray] | None
    ) -> pl.DataFrame:
        """Add a batch, by its `row_sums` unless all are 1. Returns its cells, labels first."""
        rows = labels.with_columns(
            pl.Series(f"blanks{place}", word) for place, word in enumerate(blanks.T)
        )
        if sums is None:
            counts = rows.lazy().group_by(rows.columns).agg(rows=pl.len().cast(pl.Int64))
            cells = _collected(counts, len(rows))
        else:
            cells = _merged(rows.with_columns(map(pl.Series, _SUMS, sums)))
        self._parts.append(cells)
        if sum(map(len, self._parts[1:])) > max(len(self._parts[0]), _FEWEST_TO_MERGE):
            self._parts = [_merged(pl.concat(self._parts))]
        return cells

    def cells(self) -> tuple[pl.DataFrame, Cells]:
        """The distinct combinations of labels, and the cells, both in a standard order."""
        cells = _merged(pl.concat(self._parts)) if len(self._parts) > 1 else self._parts[0]
        cells = cells.sort(_traits(cells))
        labels = cells.select("^label.*$")
        keys = labels.unique(maintain_order=True)
        words = [cells[name].to_numpy() for name in cells.columns if name.startswith("blanks")]
        blanks = np.array(words, np.uint64).reshape(len(words), cells.height).T
        sums = (cells.get_column(name, default=cells["rows"]).to_numpy() for name in _SUMS)
        return keys, Cells(
            key_index(labels, keys), blanks, *(total.astype(float) for total in sums)
        )


def row_sums(
    table: Table, roles: Roles, batch: pl.DataFrame, people: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's count, Σw and Σw². A row of c people adds c·w² to the last, and not (c·w)²."""
    rows = np.broadcast_to(1.0, batch.height) if people is None else people
    if not roles.weight:
        return rows, rows, rows
    weight = table.weights(batch.get_column(roles.weight))
    return rows, rows * weight, rows * weight**2


def pack_blanks(flags: Iterable[pl.Series], rows: int, features: int) -> np.ndarray:
    """One series of blank flags for each feature, as the words of `Cells.blanks`."""
    packed = np.zeros((-(-features // 64) * 8, rows), np.uint8)
    for bit, blank in enumerate(flags):
        if blank.any():
            packed[bit // 8] |= blank.to_numpy().view(np.uint8) * np.uint8(1 << bit % 8)
    words = np.zeros((rows, len(packed)), np.uint8)
    for byte in np.flatnonzero(packed.any(axis=1)):
        words[:, byte] = packed[byte]
    return words.view("<u8") if features else np.zeros((rows, 0), np.uint64)


def key_columns(roles: Roles) -> list[str]:
    """The columns of labels by whose combinations the rows are counted."""
    named = [*roles.columns("sensitive"), roles.decision, roles.truth, *roles.columns("by")]
    return list(dict.fromkeys(name for name in named if name is not None))


def labels_of(batch: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """The key columns, under names that cannot clash with others. There is always one."""
    labels = [batch.get_column(name) for name in key_columns(roles)]
    labels = labels or [pl.zeros(batch.height, pl.UInt8, eager=True)]
    return pl.DataFrame([cells.alias(f"label{place}") for place, cells in enumerate(labels)])


def key_index(labels: pl.DataFrame, keys: pl.DataFrame) -> np.ndarray:
    """Each row's position among `keys`. Both have the columns of `labels_of`."""
    numbered = keys.with_row_index("key").lazy()
    joined = labels.lazy().join(
        numbered, keys.columns, "left", nulls_equal=True, maintain_order="left"
    )
    return _collected(joined.select("key"), len(labels))["key"].cast(pl.Int32).to_numpy()


def _collected(query: pl.LazyFrame, rows: int) -> pl.DataFrame:
    """The streaming engine starts slower, and then counts four times as fast."""
    return query.collect(engine="streaming" if rows > _SMALL_BATCH else "in-memory")


def _read_proxies(table: Table, batch: pl.DataFrame, columns: list[str]) -> np.ndarray | None:
    if not columns:
        return None
    values = np.column_stack([table.numbers(batch.get_column(name)).to_numpy() for name in columns])
    values = values / proxy_scale(table)
    for name, chances in zip(columns, values.T, strict=True):
        if (outside := (chances < 0) | (chances > 1)).any():
            raise InputError(
                f"The proxy {name!r} holds {chances[outside][0]:g}, but a probability lies between "
                "0 and 1. Percentages are read only if every row and column holds them."
            )
    totals = np.nansum(values, axis=1)
    if (totals > 1 + PROXY_SLACK).any():
        raise InputError(
            f"The probabilities in {', '.join(map(repr, columns))} add up to {totals.max():g} in "
            "one row, which is more than 1."
        )
    values[np.isnan(values).any(axis=1)] = np.nan
    return values / np.maximum(totals, 1)[:, None]


def _traits(cells: pl.DataFrame) -> list[str]:
    return [name for name in cells.columns if name not in _SUMS]


def _merged(cells: pl.DataFrame) -> pl.DataFrame:
    traits = _traits(cells)
    if "weight" not in cells.columns:
        return cells.group_by(traits).sum()
    # NumPy adds in the rows' order; Polars' order, and so its last digit, follows its threads.
    first = cells.with_row_index().select(pl.col("index").min().over(traits))["index"].to_numpy()
    kept = np.flatnonzero(first == np.arange(len(first)))
    sums = (pl.Series(name, np.bincount(first, cells[name].to_numpy())[kept]) for name in _SUMS)
    return cells[kept].with_columns(sums)
