"""Chained equations (van Buuren 2018): each column in turn is drawn given all the others."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fairgap.impute.columns import Column
from fairgap.impute.design import Design, lay_out
from fairgap.impute.donors import Target
from fairgap.impute.linear import Model, Regression, Task
from fairgap.impute.simple import typical_row

Learner = Callable[[Task, np.random.Generator], Model]
# For each column, one entry for each unknown cell: a donor's position among the column's
# observed cells or, as floats, an encoded Gaussian draw.
Fills = dict[int, np.ndarray]
# Labels are scored in blocks of rows, to bound the rows × levels that are held at once.
_BLOCK_CELLS = 250_000


class Chain:
    """One chain, run on the training rows. Its last models then serve any other rows."""

    def __init__(
        self,
        columns: Sequence[Column],
        learner: Learner,
        *,
        sweeps: int,
        point: bool,
        gaussian: bool,
        seed: int,
    ) -> None:
        self.learner, self.sweeps, self.seed = learner, sweeps, seed
        self.point, self.gaussian = point, gaussian and not point
        self.columns = {at: column for at, column in enumerate(columns) if len(column.known)}
        self.fields = lay_out(self.columns)
        encoded = self._encode(self.columns)
        self.targets = {
            at: Target(self.fields[at], own.known, encoded[at].take(own.known), own.values)
            for at, own in self.columns.items()
        }
        self.models: dict[int, Model] = {}
        self.fills: Fills = {}
        # By sweep, the mean of a column's draws, or the share of its most common level.
        self.means: dict[int, list[float]] = {}
        if self.fields:
            self._run(encoded)

    def complete(self, columns: Sequence[Column]) -> Fills:
        """Fills for the unknown cells of any rows."""
        usable = {at: columns[at] for at in self.fields}
        if not usable or (not self.point and self._is_training(usable)):
            return self.fills
        rng = np.random.default_rng([self.seed, 1])
        unknown, encoded = _unknown_rows(usable), self._encode(usable)
        fills = self._start(encoded, unknown, None if self.point else rng)
        table = Design.of(self.fields, encoded)
        holes = np.sum([np.isnan(column.values) for column in usable.values()], axis=0)
        for sweep in range(self.sweeps):
            for at, rows in unknown.items():
                # A row's only blank depends on observed cells alone: once is enough.
                due = np.flatnonzero(holes[rows] > (sweep > 0))
                if len(due):
                    part = table.take(rows[due])
                    fill = self._fill(at, self._model(at), part, None if self.point else rng)
                    table.column(self.fields[at])[rows[due]] = self._encoded(at, fill)
                    fills[at] = fills[at].astype(fill.dtype, copy=False)
                    fills[at][due] = fill
        return fills

    def _run(self, encoded: dict[int, np.ndarray]) -> None:
        rng = np.random.default_rng([self.seed, 0])
        unknown = _unknown_rows(self.columns)
        self._start(encoded, unknown, rng)
        self.table = Design.of(self.fields, encoded)
        self.gram = self.table.gram()
        # Point estimates are learnt from a table of draws, which keeps its relations unbiased.
        for sweep in range(1, self.sweeps + 1):
            for at, rows in unknown.items():
                if self.point and sweep == self.sweeps:
                    self._model(at)
                else:
                    self._step(at, rows, sweep < self.sweeps, rng)

    def _step(self, at: int, rows: np.ndarray, rough: bool, rng: np.random.Generator) -> None:
        field, part = self.fields[at], self.table.take(rows)
        observed = self._observed_gram(at, part)
        model = self._learn(Task(self.targets[at], self.table, observed, rough, True), rng)
        fill = self._fill(at, model, part, rng)
        values = self._encoded(at, fill)
        part.column(field)[:] = values
        self.table.column(field)[rows] = values
        self.gram[field.slots] = observed[field.slots] + part.cross(field)
        self.gram[:, field.slots] = self.gram[field.slots].T
        if field.is_label:
            mean = np.mean(self.targets[at].values[self.targets[at].rows[fill]] == 0)
        else:
            mean = field.centre + field.scale * float(values.mean())
        self.means.setdefault(at, []).append(float(mean))
        if not rough:
            self.models[at], self.fills[at] = model, fill

    def _observed_gram(self, at: int, blank: Design) -> np.ndarray:
        """Correct the whole table's matrix for the blank rows, unless they are the majority."""
        rows = self.targets[at].rows
        return self.gram - blank.gram() if len(blank) < len(rows) else self.table.take(rows).gram()

    def _model(self, at: int) -> Model:
        """A column that had no blanks in training gets its model when it first needs one."""
        if at not in self.models:
            blank = self.table.take(self.columns[at].unknown)
            gram = self._observed_gram(at, blank)
            task = Task(self.targets[at], self.table, gram, False, not self.point)
            self.models[at] = self._learn(task, np.random.default_rng([self.seed, 2, at]))
        return self.models[at]

    def _learn(self, task: Task, rng: np.random.Generator) -> Model:
        if self.gaussian and not task.target.field.is_label:
            return Regression(task, rng, matching=False)
        return self.learner(task, rng)

    def _fill(
        self, at: int, model: Model, rows: Design, rng: np.random.Generator | None
    ) -> np.ndarray:
        if rng and self.gaussian and isinstance(model, Regression):
            return model.draw_gaussian(rows, rng)
        field = self.fields[at]
        size = _BLOCK_CELLS // field.size if field.is_label else len(rows)
        blocks = (rows.take(slice(start, start + size)) for start in range(0, len(rows), size))
        return np.concatenate([model.draw(b, rng) if rng else model.best(b) for b in blocks])

    def _encoded(self, at: int, fill: np.ndarray) -> np.ndarray:
        return fill if fill.dtype.kind == "f" else self.targets[at].encoded.take(fill)

    def _encode(self, columns: Mapping[int, Column]) -> dict[int, np.ndarray]:
        return {at: field.encode(columns[at].values) for at, field in self.fields.items()}

    def _start(
        self,
        encoded: dict[int, np.ndarray],
        unknown: Mapping[int, np.ndarray],
        rng: np.random.Generator | None,
    ) -> Fills:
        """Put a random observed value, or else the typical one, in each unknown cell."""
        fills = {}
        for at, rows in unknown.items():
            target = self.targets[at]
            if rng:
                fills[at] = rng.integers(len(target.rows), size=len(rows))
            else:
                typical = np.searchsorted(target.rows, typical_row(self.columns[at]))
                fills[at] = np.full(len(rows), typical)
            encoded[at][rows] = target.encoded.take(fills[at])
        return fills

    def _is_training(self, columns: Mapping[int, Column]) -> bool:
        return all(
            columns[at] is own or np.array_equal(columns[at].values, own.values, equal_nan=True)
            for at, own in self.columns.items()
        )


def _unknown_rows(columns: Mapping[int, Column]) -> dict[int, np.ndarray]:
    return {at: column.unknown for at, column in columns.items() if len(column.unknown)}
