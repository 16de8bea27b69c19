"""Chained equations (van Buuren 2018): each column in turn is drawn given all the others."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from fairgap.core.threads import one_thread
from fairgap.impute.donors import Donors, Fill, Pick
from fairgap.impute.encoded import UNDECIDED, CodedColumn, EncodedTable, lay_out
from fairgap.impute.linear import ColumnModel, Problem, Regression

Learner = Callable[[Problem, np.random.Generator], ColumnModel]
# For each column, one entry for each unknown cell: a donor's position among the column's
# observed cells or, as floats, an encoded Gaussian draw.
Fills = dict[int, np.ndarray]
# Labels are scored in blocks of rows, to bound the rows × levels that are held at once.
_BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class ChainSettings:
    """How a chain runs. With `point` it ends in best values, and with `gaussian` in new numbers."""

    learner: Learner
    sweeps: int
    point: bool
    gaussian: bool
    seed: int

    def learn(self, problem: Problem, rng: np.random.Generator) -> ColumnModel:
        if self.gaussian and not problem.target.field.is_label:
            return Regression(problem, rng, matching=False)
        return self.learner(problem, rng)

    def generator(self, columns: Mapping[int, CodedColumn]) -> np.random.Generator | None:
        """A generator seeded by the rows' contents, so that lone rows get different draws."""
        if self.point:
            return None
        checksum = 0
        for column in columns.values():
            checksum = zlib.crc32(np.nan_to_num(column.values, nan=-0.5).tobytes(), checksum)
        return np.random.default_rng([self.seed, 1, checksum])


class Chain:
    """One chain, run on the training rows. Its last models then serve any other rows."""

    def __init__(self, columns: Mapping[int, CodedColumn], settings: ChainSettings) -> None:
        self.columns, self.settings = columns, settings
        self.fields = lay_out(self.columns)
        encoded = self._encode(self.columns)
        self.targets: dict[int, Donors] = {}
        for col, column in self.columns.items():
            known = encoded[col].take(column.known)
            self.targets[col] = Donors(self.fields[col], column.known, known, column.values)
        self.models: dict[int, ColumnModel] = {}
        self.fills: Fills = {}
        # By sweep, the mean of a column's draws, or the share of its most common level.
        self.means: dict[int, list[float]] = {}
        if self.fields:
            self._run(encoded)

    @one_thread()
    def complete(self, columns: Mapping[int, CodedColumn]) -> dict[int, Fill]:
        """Fills for the unknown cells of any rows."""
        is_done = not columns or (not self.settings.point and is_same(columns, self.columns))
        fills = self.fills if is_done else self._complete(columns)
        return {col: self._as_fill(col, fill) for col, fill in fills.items()}

    def _complete(self, usable: Mapping[int, CodedColumn]) -> Fills:
        unknown, encoded = unknown_rows(usable), self._encode(usable)
        rng = self.settings.generator(usable)
        self._start(encoded, unknown, rng)
        table = EncodedTable.of(self.fields, encoded)
        fills: Fills = {}
        if self.settings.point:
            table = replace(table, shares=self._shares)
        # A cell is due again only if another cell of its row has changed since its last turn.
        changed = np.zeros(len(table), int)
        for turn, (col, rows) in enumerate(list(unknown.items()) * self.settings.sweeps):
            due = np.flatnonzero(changed[rows] > turn - len(unknown))
            if len(due):
                moved, column = rows[due], table.column(self.fields[col])
                model, part = self._model(col), table.take(moved)
                fill, values = self._fill(col, model, part, rng)
                fills.setdefault(col, fill)[due] = fill
                changed[moved[column[moved] != values]] = turn
                column[moved] = values
        return fills

    def _run(self, encoded: dict[int, np.ndarray]) -> None:
        rng = np.random.default_rng([self.settings.seed, 0])
        unknown = unknown_rows(self.columns)
        self._start(encoded, unknown, rng)
        self.table = EncodedTable.of(self.fields, encoded)
        self.gram = self.table.gram()
        # Point estimates are learnt from a table of draws, which keeps its relations unbiased.
        for sweep in range(1, self.settings.sweeps + 1):
            for col, rows in unknown.items():
                if self.settings.point and sweep == self.settings.sweeps:
                    self._model(col)
                else:
                    self._step(col, rows, sweep < self.settings.sweeps, rng)

    @cached_property
    def _shares(self) -> csr_array:
        return self.table.level_shares()

    def _step(self, col: int, rows: np.ndarray, rough: bool, rng: np.random.Generator) -> None:
        field, part = self.fields[col], self.table.take(rows)
        observed = self._observed_gram(col, part)
        problem = Problem(self.targets[col], self.table, observed, rough, proper=True)
        model = self.settings.learn(problem, rng)
        fill, values = self._fill(col, model, part, rng)
        part.column(field)[:] = values
        self.table.column(field)[rows] = values
        self.gram[field.slots] = observed[field.slots] + part.cross(field)
        self.gram[:, field.slots] = self.gram[field.slots].T
        if field.is_label:
            mean = np.mean(self.targets[col].values[self.targets[col].rows[fill]] == 0)
        else:
            mean = field.decode(values.mean().astype(float))
        self.means.setdefault(col, []).append(float(mean))
        if not rough:
            self.models[col], self.fills[col] = model, fill

    def _observed_gram(self, col: int, blank: EncodedTable) -> np.ndarray:
        """Correct the whole table's matrix for the blank rows, unless they are the majority."""
        rows = self.targets[col].rows
        return self.gram - blank.gram() if len(blank) < len(rows) else self.table.take(rows).gram()

    def _model(self, col: int) -> ColumnModel:
        """A column's model. One with no blanks in training is learnt on first use."""
        if col not in self.models:
            blank = self.table.take(self.columns[col].unknown)
            gram = self._observed_gram(col, blank)
            problem = Problem(self.targets[col], self.table, gram, False, not self.settings.point)
            rng = np.random.default_rng([self.settings.seed, 2, col])
            self.models[col] = self.settings.learn(problem, rng)
        return self.models[col]

    def _fill(
        self, col: int, model: ColumnModel, rows: EncodedTable, rng: np.random.Generator | None
    ) -> Pick:
        """Draws or, with no `rng`, point estimates."""
        if rng and self.settings.gaussian and isinstance(model, Regression):
            values = model.draw_gaussian(rows, rng)
            return values, values
        field = self.fields[col]
        size = _BLOCK_CELLS // field.size if field.is_label else len(rows)
        blocks = (rows.take(slice(start, start + size)) for start in range(0, len(rows), size))
        if rng is None:
            cells, encoded = zip(*map(model.best, blocks), strict=True)
            return np.concatenate(cells), np.concatenate(encoded)
        drawn = np.concatenate([model.draw(block, rng) for block in blocks])
        return drawn, self.targets[col].encoded.take(drawn)

    def _encode(self, columns: Mapping[int, CodedColumn]) -> dict[int, np.ndarray]:
        return {col: field.encode(columns[col].values) for col, field in self.fields.items()}

    def _start(
        self,
        encoded: dict[int, np.ndarray],
        unknown: Mapping[int, np.ndarray],
        rng: np.random.Generator | None,
    ) -> None:
        """Put a random observed value in each unknown cell or, with no `rng`, the average."""
        for col, rows in unknown.items():
            observed = self.targets[col].encoded
            if rng:
                encoded[col][rows] = observed.take(rng.integers(len(observed), size=len(rows)))
            else:
                encoded[col][rows] = UNDECIDED if self.fields[col].is_label else observed.mean()

    def _as_fill(self, col: int, fill: np.ndarray) -> Fill:
        target = self.targets[col]
        if fill.dtype.kind != "f":
            return Fill(target.rows.take(fill))
        return Fill(target.rows.take(target.nearest(fill)[0]), target.field.decode(fill))


def is_same(columns: Mapping[int, CodedColumn], training: Mapping[int, CodedColumn]) -> bool:
    return all(
        columns[col] is seen or np.array_equal(columns[col].values, seen.values, equal_nan=True)
        for col, seen in training.items()
    )


def unknown_rows(columns: Mapping[int, CodedColumn]) -> dict[int, np.ndarray]:
    return {col: column.unknown for col, column in columns.items() if len(column.unknown)}
