"""What the user says of a table: its clusters, rules and limits. Some blanks follow from those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, suggest
from fairgap.core.units import CURRENCIES
from fairgap.impute.clusters import is_constant, known_siblings
from fairgap.impute.donors import Fill
from fairgap.impute.encoded import CodedColumn, Coding, read_column
from fairgap.impute.frames import Cells, NewCells, UserFrame, wrap
from fairgap.impute.guided import ChainSpec, Tilt, drawing_order
from fairgap.impute.rules import Limits, check_rules, parse_rule
from fairgap.impute.shifts import Shift
from fairgap.table.columns.conditions import Filter, parse_condition
from fairgap.table.columns.labels import cluster_codes, label_key
from fairgap.table.table import Table

Columns = Mapping[int, CodedColumn]


@dataclass(frozen=True)
class Structure:
    """A table's declared structure. Columns go by position, and `reader` reads their cells."""

    reader: Table
    cluster: int | None
    spec: ChainSpec
    # The limits that the user gave.
    limits: Limits

    @classmethod
    def read(
        cls,
        reader: Table,
        frame: UserFrame,
        columns: Sequence[CodedColumn],
        *,
        cluster: str | None,
        derive: Any,
        predictors: Mapping[str, Any] | None,
        limits: Mapping[str, Any] | None,
    ) -> "Structure":
        def find(name: str) -> int:
            return frame.names.index(reader.find(name))

        key = None if cluster is None else find(cluster)
        texts = [f"{k}={v}" for k, v in derive.items()] if isinstance(derive, Mapping) else derive
        rules = [parse_rule(str(text), frame.names, columns) for text in as_list(texts)]
        given = {find(name): _limits(name, ends) for name, ends in (limits or {}).items()}
        ruled = {col for rule in rules for col in rule.columns}
        for col in sorted({*ruled, *given}):
            if (col in given and columns[col].coding.type.kind != "number") or col == key:
                raise InputError(
                    f"Rules and limits are for numbers, and {frame.names[col]!r} is none."
                )
        known = {col: columns[col].values for col in ruled}
        check_rules(rules, known, known, "does not hold in")
        chosen = {
            find(name): [find(other) for other in reader.find_all(others)]
            for name, others in (predictors or {}).items()
        }
        # Solving for a term must not make an amount negative that never is.
        signs = {col: (-np.inf if (columns[col].values < 0).any() else 0, np.inf) for col in ruled}
        spec = ChainSpec(chosen, rules, limits=signs | given, is_clustered=key is not None)
        structure = cls(reader, key, spec, given)
        if (clusters := structure.clusters(frame)) is None:
            return structure
        constants = {col for col, column in enumerate(columns) if is_constant(column, clusters)}
        # A column that follows from a rule may be known only once in a cluster, and yet vary.
        constants -= {rule.result for rule in rules if not constants >= set(rule.columns)}
        return replace(structure, spec=replace(spec, constants=frozenset(constants)))

    def clusters(self, frame: UserFrame) -> np.ndarray | None:
        if self.cluster is None:
            return None
        return cluster_codes(self.reader.labels(self._cells(frame, self.cluster)))

    def deduced(
        self, frame: UserFrame, columns: Sequence[CodedColumn]
    ) -> tuple[UserFrame, list[CodedColumn]]:
        """The table with every blank filled that a cluster's known value or a rule settles."""
        known, clusters = list(columns), self.clusters(frame)
        while patches := self._copied(frame, known, clusters) or self._solved(frame, known):
            frame = wrap(frame.patched(patches))
            for col in patches:
                known[col] = read_column(self.reader, self._cells(frame, col), known[col].coding)
        return frame, known

    def _copied(
        self, frame: UserFrame, columns: Sequence[CodedColumn], clusters: np.ndarray | None
    ) -> dict[int, NewCells]:
        patches = {}
        for col in self.spec.constants:
            if clusters is not None and columns[col].blank.any():
                siblings = known_siblings(columns[col], clusters)
                if len(rows := np.flatnonzero(columns[col].blank & (siblings >= 0))):
                    patches[col] = NewCells(rows, frame.cells(col)[siblings[rows]])
        return patches

    def _solved(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> dict[int, NewCells]:
        numbers = {col: column.values for col, column in enumerate(columns)}
        for rule in self.spec.rules:
            for col in rule.columns:
                values = rule.solve(col, numbers)
                if len(rows := np.flatnonzero(columns[col].blank & ~np.isnan(values))):
                    cells = self.as_stored(values[rows], frame.cells(col), columns[col])
                    return {col: NewCells(rows, cells)}
        return {}

    def as_stored(self, values: np.ndarray, stored: Cells, column: CodedColumn) -> Cells:
        """Numbers as the column's `stored` cells hold them: as they are, or as text with a unit."""
        if isinstance(stored, pl.Series):
            is_text = stored.dtype == pl.String
        else:
            is_text = any(isinstance(cell, str) for cell in stored[column.known[:1]])
        if not is_text:
            return values
        column_type = column.coding.type
        # Arithmetic on decimal fractions leaves a trace in the last digits.
        values = np.where(np.isclose(values.round(6), values, 1e-10, 0), values.round(6), values)
        digits = (np.format_float_positional(abs(value), trim="-") for value in values)
        mark, unit = column_type.decimal or self.reader.decimal or ".", column_type.unit or ""
        before, after = (unit, "") if unit and unit[-1] in CURRENCIES else ("", unit)
        texts = [
            f"{'-' if value < 0 else ''}{before}{text.replace('.', mark)}{after}"
            for value, text in zip(values, digits, strict=True)
        ]
        return pl.Series(texts) if isinstance(stored, pl.Series) else np.array(texts, object)

    def shift_target(
        self, shift: Shift, frame: UserFrame, codings: Sequence[Coding]
    ) -> tuple[int, np.ndarray]:
        """A shift's column, and the rows that it applies to."""
        col, chosen = frame.names.index(self.reader.find(shift.column)), np.ones(frame.height, bool)
        shift.check(frame.names[col], "cluster" if col == self.cluster else codings[col].type.kind)
        if shift.where:
            cells = pl.DataFrame([self._cells(frame, other) for other in range(len(frame.names))])
            table = replace(self.reader, rows=cells.lazy())
            chosen = Filter(table, [parse_condition(shift.where, table, "--shift")]).passes(cells)
        return col, chosen

    def shifted(
        self,
        fills: Mapping[int, Fill],
        columns: Columns,
        training: Columns,
        amounts: Mapping[int, np.ndarray],
    ) -> dict[int, Fill]:
        """Add each row's amount to its draw, keep to the limits, and solve the rules again."""
        ruled, numbers = drawing_order(self.spec.rules, training), {}
        for col in {*amounts, *self.limits, *ruled} & columns.keys():
            numbers[col], rows = columns[col].values.copy(), columns[col].unknown
            if col in fills:
                donors, values = fills[col]
                values = training[col].values[donors] if values is None else values
                if col in amounts:
                    moved, limits = amounts[col][rows], natural_limits(training[col])
                    inside = (values + moved).clip(*self.limits.get(col, limits))
                    values = np.where(moved == 0, values, inside)
                numbers[col][rows] = values.clip(*self.limits.get(col, (None, None)))
        order = sorted(ruled, key=lambda col: col not in amounts)
        terms = {col: numbers[col] for col in ruled}
        natural = {col: natural_limits(training[col]) for col in ruled} | dict(self.limits)
        for solution in self.spec.solutions(columns, order):
            movable = [col for col in solution.drawn if col not in self.spec.constants]
            unshifted = [col for col in movable if col not in amounts]
            solution.settle(terms, set(unshifted), self.spec.limits)
            # If the other draws cannot keep a solved column within its limits, the shift gives way.
            for col in (col for col in movable if col in amounts):
                rows = solution.rows[amounts[col][solution.rows] != 0]
                replace(solution, rows=rows).settle(terms, [*unshifted, col], natural)
        given = {col: columns[col].values for col in ruled}
        check_rules(self.spec.rules, numbers, given, "cannot be solved, one blank at a time, in")
        exact = {
            col: Fill(fills[col].donors, numbers[col][columns[col].unknown])
            for col in numbers.keys() & fills.keys()
        }
        return {**fills, **exact}

    def _cells(self, frame: UserFrame, col: int) -> pl.Series:
        return frame.series(col).alias(frame.names[col])


def natural_limits(column: CodedColumn) -> tuple[float, float]:
    """What a shift must not cross: zero, and the top of a share or of a percentage."""
    lowest, highest = np.nanmin(column.values), np.nanmax(column.values)
    if lowest < 0:
        return -np.inf, 0 if highest <= 0 else np.inf
    if highest == 100 or (column.coding.type.unit == "%" and highest < 100):
        return 0, 100
    return 0, 1 if highest <= 1 else np.inf


def tilt_of(shift: Shift, coding: Coding, levels: int, chosen: np.ndarray) -> Tilt:
    """Changes the odds of a label in the `chosen` rows. Only the first `levels` have odds."""
    keys = [label_key(level) for level in coding.levels[:levels]]
    if (key := label_key(shift.label)) not in keys:
        raise InputError(
            f"--shift needs a common label of {coding.name!r}, and {shift.label!r} is none. "
            f"{suggest(str(shift.label), coding.levels[:levels])}"
        )

    def tilt(chances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        odds = np.where(np.arange(chances.shape[1]) == keys.index(key), shift.amount or 1, 1.0)
        return np.where(chosen[rows, None], chances * odds, chances)

    return tilt


def _limits(name: str, ends: Any) -> tuple[float, float]:
    try:
        low, high = ends
        low, high = float(-np.inf if low is None else low), float(np.inf if high is None else high)
    except (TypeError, ValueError):
        low = high = np.nan
    if not low <= high:
        raise InputError(f"The limits of {name!r} are a pair such as (0, None), not {ends!r}.")
    return low, high
