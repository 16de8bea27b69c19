"""Chained equations (van Buuren 2018): each column in turn is drawn given all the others."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from fairgap.core.threads import one_thread
from fairgap.impute.columns import CodedColumn
from fairgap.impute.donors import Donors, Fill, Pick
from fairgap.impute.encoded import UNDECIDED, EncodedTable, lay_out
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
        """For completing these rows. One seed for all would give lone rows the same draws."""
        if self.point:
            return None
        checksum = 0
        for column in columns.values():
            checksum = zlib.crc32(np.nan_to_num(column.values, nan=-0.5).tobytes(), checksum)
        return np.random.default_rng([self.seed, 1, checksum])


class Chain:
    """One chain, run on the training rows. Its last models then serve any other rows."""

    def __init__(self, columns: Mapping[int, CodedColumn], course: ChainSettings) -> None:
        self.columns, self.course = columns, course
        self.fields = lay_out(self.columns)
        encoded = self._encode(self.columns)
        self.targets = {
            at: Donors(self.fields[at], column.known, encoded[at].take(column.known), column.values)
            for at, column in self.columns.items()
        }
        self.models: dict[int, ColumnModel] = {}
        self.fills: Fills = {}
        # By sweep, the mean of a column's draws, or the share of its most common level.
        self.means: dict[int, list[float]] = {}
        if self.fields:
            self._run(encoded)

    @one_thread()
    def complete(self, columns: Mapping[int, CodedColumn]) -> dict[int, Fill]:
        """Fills for the unknown cells of any rows."""
        is_done = not columns or (not self.course.point and is_same(columns, self.columns))
        fills = self.fills if is_done else self._complete(columns)
        return {at: self._as_fill(at, fill) for at, fill in fills.items()}

    def _complete(self, usable: Mapping[int, CodedColumn]) -> Fills:
        unknown, encoded = unknown_rows(usable), self._encode(usable)
        rng = self.course.generator(usable)
        self._start(encoded, unknown, rng)
        table = EncodedTable.of(self.fields, encoded)
        fills: Fills = {}
        if self.course.point:
            table = replace(table, shares=self._shares)
        # A cell is due again only if another cell of its row has changed since its last turn.
        changed = np.zeros(len(table), int)
        for turn, (at, rows) in enumerate(list(unknown.items()) * self.course.sweeps):
            due = np.flatnonzero(changed[rows] > turn - len(unknown))
            if len(due):
                moved, column = rows[due], table.column(self.fields[at])
                model, part = self._model(at), table.take(moved)
                fill, values = self._fill(at, model, part, rng)
                fills.setdefault(at, fill)[due] = fill
                changed[moved[column[moved] != values]] = turn
                column[moved] = values
        return fills

    def _run(self, encoded: dict[int, np.ndarray]) -> None:
        rng = np.random.default_rng([self.course.seed, 0])
        unknown = unknown_rows(self.columns)
        self._start(encoded, unknown, rng)
        self.table = EncodedTable.of(self.fields, encoded)
        self.gram = self.table.gram()
        # Point estimates are learnt from a table of draws, which keeps its relations unbiased.
        for sweep in range(1, self.course.sweeps + 1):
            for at, rows in unknown.items():
                if self.course.point and sweep == self.course.sweeps:
                    self._model(at)
                else:
                    self._step(at, rows, sweep < self.course.sweeps, rng)

    @cached_property
    def _shares(self) -> csr_array:
        return self.table.level_shares()

    def _step(self, at: int, rows: np.ndarray, rough: bool, rng: np.random.Generator) -> None:
        field, part = self.fields[at], self.table.take(rows)
        observed = self._observed_gram(at, part)
        model = self.course.learn(Problem(self.targets[at], self.table, observed, rough, True), rng)
        fill, values = self._fill(at, model, part, rng)
        part.column(field)[:] = values
        self.table.column(field)[rows] = values
        self.gram[field.slots] = observed[field.slots] + part.cross(field)
        self.gram[:, field.slots] = self.gram[field.slots].T
        if field.is_label:
            mean = np.mean(self.targets[at].values[self.targets[at].rows[fill]] == 0)
        else:
            mean = field.decode(values.mean().astype(float))
        self.means.setdefault(at, []).append(float(mean))
        if not rough:
            self.models[at], self.fills[at] = model, fill

    def _observed_gram(self, at: int, blank: EncodedTable) -> np.ndarray:
        """Correct the whole table's matrix for the blank rows, unless they are the majority."""
        rows = self.targets[at].rows
        return self.gram - blank.gram() if len(blank) < len(rows) else self.table.take(rows).gram()

    def _model(self, at: int) -> ColumnModel:
        """A column that had no blanks in training gets its model when it first needs one."""
        if at not in self.models:
            blank = self.table.take(self.columns[at].unknown)
            gram = self._observed_gram(at, blank)
            problem = Problem(self.targets[at], self.table, gram, False, not self.course.point)
            self.models[at] = self.course.learn(
                problem, np.random.default_rng([self.course.seed, 2, at])
            )
        return self.models[at]

    def _fill(
        self, at: int, model: ColumnModel, rows: EncodedTable, rng: np.random.Generator | None
    ) -> Pick:
        """Draws or, with no `rng`, point estimates."""
        if rng and self.course.gaussian and isinstance(model, Regression):
            values = model.draw_gaussian(rows, rng)
            return values, values
        field = self.fields[at]
        size = _BLOCK_CELLS // field.size if field.is_label else len(rows)
        blocks = (rows.take(slice(start, start + size)) for start in range(0, len(rows), size))
        if rng is None:
            cells, encoded = zip(*map(model.best, blocks), strict=True)
            return np.concatenate(cells), np.concatenate(encoded)
        drawn = np.concatenate([model.draw(block, rng) for block in blocks])
        return drawn, self.targets[at].encoded.take(drawn)

    def _encode(self, columns: Mapping[int, CodedColumn]) -> dict[int, np.ndarray]:
        return {at: field.encode(columns[at].values) for at, field in self.fields.items()}

    def _start(
        self,
        encoded: dict[int, np.ndarray],
        unknown: Mapping[int, np.ndarray],
        rng: np.random.Generator | None,
    ) -> None:
        """Put a random observed value in each unknown cell or, with no `rng`, the average."""
        for at, rows in unknown.items():
            observed = self.targets[at].encoded
            if rng:
                encoded[at][rows] = observed.take(rng.integers(len(observed), size=len(rows)))
            else:
                encoded[at][rows] = UNDECIDED if self.fields[at].is_label else observed.mean()

    def _as_fill(self, at: int, fill: np.ndarray) -> Fill:
        target = self.targets[at]
        if fill.dtype.kind != "f":
            return Fill(target.rows.take(fill))
        return Fill(target.rows.take(target.nearest(fill)[0]), target.field.decode(fill))


def is_same(columns: Mapping[int, CodedColumn], training: Mapping[int, CodedColumn]) -> bool:
    return all(
        columns[at] is seen or np.array_equal(columns[at].values, seen.values, equal_nan=True)
        for at, seen in training.items()
    )


def unknown_rows(columns: Mapping[int, CodedColumn]) -> dict[int, np.ndarray]:
    return {at: column.unknown for at, column in columns.items() if len(column.unknown)}
