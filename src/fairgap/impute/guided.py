"""Chained equations in which each column has predictors of its own.

That allows for clusters, for rules, for the user's choice of predictors and for very wide tables.
`Chain` is quicker where none of these applies.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from fairgap.core.threads import one_thread
from fairgap.impute.chain import ChainSettings, is_same, unknown_rows
from fairgap.impute.clusters import (
    Intercepts,
    intraclass_correlation,
    known_siblings,
    summing_matrix,
    tilted,
)
from fairgap.impute.donors import Donors, Fill
from fairgap.impute.encoded import CodedColumn, EncodedTable, Field, Selection, lay_out
from fairgap.impute.linear import ROUGH_ROWS, ColumnModel, LabelModel, Problem, Regression
from fairgap.impute.rules import Derivation, Limits, Solution, solutions
from fairgap.impute.screening import Screen, needs_screening

# A label enters a cluster's means by the shares of this many of its commonest levels.
_SHARED_LEVELS = 16
# Multiplies each level's chance, in some rows of a label.
Tilt = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class ChainSpec:
    """What is known of the table beyond its cells. Columns go by their positions."""

    predictors: Mapping[int, Collection[int]] = field(default_factory=dict)
    rules: Sequence[Derivation] = ()
    # The range that a number must keep to, as far as the rules allow.
    limits: Limits = field(default_factory=dict)
    is_clustered: bool = False
    constants: frozenset[int] = frozenset()

    def is_needed(self, columns: Sequence[CodedColumn]) -> bool:
        return bool(self.predictors or self.rules or self.is_clustered) or needs_screening(columns)

    def solutions(self, columns: Mapping[int, CodedColumn], order: Sequence[int]) -> list[Solution]:
        """How to solve each pattern of blanks. A cluster's constant is drawn, to stay constant."""
        ordered = sorted(order, key=lambda col: col not in self.constants)
        return list(solutions(self.rules, {col: np.isnan(columns[col].values) for col in ordered}))


@dataclass
class ChainState:
    """A table on its way to completion."""

    columns: Mapping[int, CodedColumn]
    clusters: np.ndarray | None
    encoded: dict[int, np.ndarray]
    # For each unknown cell, the training row that it was last taken from.
    donors: dict[int, np.ndarray]
    # In full precision, the columns whose numbers need not be a donor's.
    numbers: dict[int, np.ndarray]
    solutions: list[Solution]
    means: dict[int, list[np.ndarray]] = field(default_factory=dict)
    # Each column's summary of the predictors that screening left out.
    indices: Mapping[int, np.ndarray] = field(default_factory=dict)

    def fill(self, col: int) -> Fill:
        exact = self.numbers[col][self.columns[col].unknown] if col in self.numbers else None
        return Fill(self.donors[col], exact)


@dataclass(frozen=True)
class Step:
    """One column, without the predictors that the rules derive from it."""

    col: int
    hidden: frozenset[int] = frozenset()


@dataclass(frozen=True)
class FittedStep:
    """A step's model, its donors' training `rows`, and a label's intraclass correlation."""

    model: ColumnModel | Intercepts
    target: Donors
    rows: np.ndarray
    icc: float = 0.0


class GuidedChain:
    """One chain, run on the training rows. Its last models then serve any other rows."""

    def __init__(
        self,
        columns: Mapping[int, CodedColumn],
        clusters: np.ndarray | None,
        spec: ChainSpec,
        settings: ChainSettings,
    ) -> None:
        self.spec, self.settings = spec, settings
        self.columns, self.fields = columns, lay_out(columns)
        self.order = drawing_order(spec.rules, columns)
        self.screen: Screen | None = None
        self.models: dict[Step, FittedStep] = {}
        self.means: dict[int, list[float]] = {}
        rng = np.random.default_rng([settings.seed, 0])
        self.training = state = self._start(columns, clusters, rng)
        is_wide = needs_screening(list(columns.values()))
        numbers = [col for col, place in self.fields.items() if not place.is_label]
        for sweep in range(1, settings.sweeps + 1):
            if is_wide:
                encoded = {col: state.encoded[col] for col in numbers}
                self.screen = Screen.of(encoded, self.order, rng)
            self._sweep(state, rng, rough=sweep < settings.sweeps)
            for col in state.donors:
                self.means.setdefault(col, []).append(self._mean(col))
        if settings.point:
            self.models.clear()

    @one_thread()
    def complete(
        self,
        columns: Mapping[int, CodedColumn],
        clusters: np.ndarray | None,
        tilts: Mapping[int, Sequence[Tilt]],
    ) -> dict[int, Fill]:
        """Fills for the unknown cells of any rows. A label with a tilt is then drawn once more."""
        state = self.training
        is_training = is_same(columns, self.columns) and np.array_equal(clusters, state.clusters)  # type: ignore[arg-type]
        is_done = is_training and not self.settings.point
        rng = self.settings.generator(columns) if tilts or not is_done else None
        if not is_done:
            state = self._start(columns, clusters, rng)
            for _ in range(self.settings.sweeps):
                self._sweep(state, rng)
        fills = {col: state.fill(col) for col in state.donors}
        for col in sorted(tilts.keys() & fills.keys()):
            fitted, rows = self._fitted(Step(col)), columns[col].unknown
            fills[col] = self._draw(fitted, state, Step(col), rows, rng, tilts[col])
        return fills

    def _start(
        self,
        columns: Mapping[int, CodedColumn],
        clusters: np.ndarray | None,
        rng: np.random.Generator | None,
    ) -> ChainState:
        """A random observed value in each unknown cell or, with no `rng`, a middling one."""
        encoded = {col: place.encode(columns[col].values) for col, place in self.fields.items()}
        exact = [col for col in columns if self.settings.gaussian and not columns[col].is_label]
        numbers = {col: columns[col].values.copy() for col in (*self.order, *exact)}
        plans = self.spec.solutions(columns, self.order)
        state = ChainState(columns, clusters, encoded, {}, numbers, plans)
        for col, rows in unknown_rows(columns).items():
            seen = self.columns[col]
            if rng:
                donors = seen.known.take(rng.integers(len(seen.known), size=len(rows)))
            else:
                middle = np.argsort(seen.values[seen.known])[len(seen.known) // 2]
                donors = np.full(len(rows), seen.known[middle])
            state.donors[col] = donors
            self._put(state, col, rows, seen.values.take(donors))
        self._settle(state, plans, ())
        return state

    def _sweep(
        self, state: ChainState, rng: np.random.Generator | None, rough: bool | None = None
    ) -> None:
        """Draw each column once. Unless `rough` is None, each model is first learnt anew."""
        if self.screen:
            state.indices = self.screen.indices(state.encoded)
        for step, chosen, plans in self._steps(state):
            col, rows = step.col, state.columns[step.col].unknown[chosen]
            if rough is not None and rng:
                self.models[step] = self._learn(step, rough, True, rng)
            fill = self._draw(self._fitted(step), state, step, rows, rng)
            state.donors[col][chosen] = fill.donors
            values = self.columns[col].values.take(fill.donors)
            self._put(state, col, rows, values if fill.values is None else fill.values)
            self._settle(state, plans, {col} - self.spec.constants)

    def _steps(self, state: ChainState) -> Iterator[tuple[Step, Selection, list[Solution]]]:
        """Each step, its cells among the column's unknown ones, and the solutions that follow."""
        for col in state.donors:
            plans = [plan for plan in state.solutions if col in plan.drawn]
            if col not in self.order or col in self.spec.constants:
                hidden = frozenset(column for plan in plans for column, _ in plan.solved)
                yield Step(col, hidden), slice(None), plans
                continue
            by_hidden: dict[frozenset[int], list[Solution]] = {}
            for plan in plans:
                by_hidden.setdefault(frozenset(dict(plan.solved)), []).append(plan)
            for hidden, same in by_hidden.items():
                rows = np.concatenate([plan.rows for plan in same])
                yield Step(col, hidden), np.searchsorted(state.columns[col].unknown, rows), same

    def _put(self, state: ChainState, col: int, rows: np.ndarray, values: np.ndarray) -> None:
        state.encoded[col][rows] = self.fields[col].encode(values)
        state.means.pop(col, None)
        if col in state.numbers:
            state.numbers[col][rows] = values

    def _settle(self, state: ChainState, plans: list[Solution], movable: Collection[int]) -> None:
        for plan in plans:
            plan.settle({col: state.numbers[col] for col in self.order}, movable, self.spec.limits)
            for col in (*plan.drawn, *dict(plan.solved)):
                self._put(state, col, plan.rows, state.numbers[col][plan.rows])

    def _fitted(self, step: Step) -> FittedStep:
        """A step's model. One that training did not need is learnt on first use."""
        if step not in self.models:
            rng = np.random.default_rng([self.settings.seed, 2, step.col])
            self.models[step] = self._learn(step, False, not self.settings.point, rng)
        return self.models[step]

    def _learn(self, step: Step, rough: bool, proper: bool, rng: np.random.Generator) -> FittedStep:
        col, state = step.col, self.training
        column, clusters = self.columns[col], state.clusters
        rows = units = column.known
        if col in self.spec.constants and clusters is not None:
            rows = np.unique(known_siblings(column, clusters)[rows])
            units = clusters[rows]
        elif rough and self.screen and clusters is None and not column.is_label:
            rows = units = rows[:: max(len(rows) // ROUGH_ROWS, 1)]
        table, place = self._table(state, step, units)
        encoded = state.encoded[col].take(rows)
        target = Donors(place, np.arange(len(rows)), encoded, column.values.take(rows))
        problem = Problem(target, table, table.gram(), rough, proper)
        if clusters is None or col in self.spec.constants:
            return FittedStep(self.settings.learn(problem, rng), target, rows)
        if not column.is_label:
            return FittedStep(Intercepts(problem, clusters[rows], rng), target, rows)
        model = self.settings.learn(problem, rng)
        residuals = -cast(LabelModel, model).chances(table, None)
        residuals[target.rows, encoded] += 1
        sums = summing_matrix(clusters[rows], clusters.max() + 1)
        icc = intraclass_correlation(residuals, sums, rng if proper else None)
        return FittedStep(model, target, rows, icc)

    def _draw(
        self,
        fitted: FittedStep,
        state: ChainState,
        step: Step,
        rows: np.ndarray,
        rng: np.random.Generator | None,
        tilts: Sequence[Tilt] = (),
    ) -> Fill:
        """Draws or, with no `rng`, point estimates. A constant gets one for each cluster."""
        col, model, target, clusters = step.col, fitted.model, fitted.target, state.clusters
        units, spread, values = rows, np.arange(len(rows)), None
        if col in self.spec.constants and clusters is not None:
            units, first, spread = np.unique(clusters[rows], return_index=True, return_inverse=True)
            rows, clusters = rows[first], None
        table, _ = self._table(state, step, units if clusters is None else slice(None))
        context = state.encoded[col], clusters, state.columns[col].known
        if isinstance(model, Intercepts):
            values = model.predict(table, *context, rng)[rows]  # type: ignore[arg-type]
            cells = model.matcher.match(values, rng) if rng else target.nearest(values)[0]
            values = values + model.sigma * rng.standard_normal(len(rows)) if rng else values
        elif target.field.is_label:
            chances = cast(LabelModel, model).chances(table, rng)
            if clusters is not None:
                chances = tilted(chances, *context, fitted.icc, rng)[rows]  # type: ignore[arg-type]
            for tilt in tilts:
                chances = tilt(chances, rows)
            cells = target.drawn(chances, rng) if rng else target.likeliest(chances)[0]
        elif rng and self.settings.gaussian and isinstance(model, Regression):
            values = model.draw_gaussian(table, rng)
            cells = target.nearest(values)[0]
        else:
            cells = model.draw(table, rng) if rng else model.best(table)[0]
        donors = fitted.rows.take(cells).take(spread)
        if self.settings.gaussian and values is not None:
            return Fill(donors, self.fields[col].decode(values)[spread])
        return Fill(donors)

    def _table(self, state: ChainState, step: Step, units: Selection) -> tuple[EncodedTable, Field]:
        """A step's column and its predictors, at some rows or, for a constant, some clusters."""
        col, place, clusters = step.col, self.fields[step.col], state.clusters
        is_chosen = col in self.spec.predictors
        is_screened = self.screen is not None and col in state.indices and not is_chosen
        allowed = self.spec.predictors.get(col, self.fields)
        if self.screen and is_screened:
            allowed = [*self.screen.closest[col], *self.fields.keys() - state.indices.keys()]
        others = sorted(self.fields.keys() & set(allowed) - {col, *step.hidden})
        target = state.encoded[col]
        if col in self.spec.constants and clusters is not None:
            target = np.zeros(clusters.max() + 1, target.dtype)
            target[clusters] = state.encoded[col]
            extra = [mean for other in others for mean in self._means(state, other)]
            extra, others = [*extra, np.log(np.bincount(clusters))], []
        else:
            extra = [state.indices[col]] if is_screened else []
            if clusters is not None:
                varying = (other for other in others if other not in self.spec.constants)
                extra += [mean[clusters] for other in varying for mean in self._means(state, other)]
        predictors = [(self.fields[other], state.encoded[other]) for other in others]
        table, first = EncodedTable.gathered([(place, target), *predictors], extra, units)
        return table, replace(place, position=first.position, slots=first.slots)

    def _means(self, state: ChainState, col: int) -> list[np.ndarray]:
        """Each cluster's mean of a number, or its shares of a label's levels."""
        if col not in state.means and state.clusters is not None:
            place, values, sizes = self.fields[col], state.encoded[col], np.bincount(state.clusters)
            levels = range(min(place.size - 1, _SHARED_LEVELS))
            parts = [values == level for level in levels] if place.is_label else [values]
            state.means[col] = [np.bincount(state.clusters, part) / sizes for part in parts]
        return state.means[col]

    def _mean(self, col: int) -> float:
        drawn = self.training.encoded[col].take(self.columns[col].unknown)
        if self.fields[col].is_label:
            return float(np.mean(self.columns[col].values[self.training.donors[col]] == 0))
        return float(self.fields[col].decode(drawn.mean(dtype=float)))


def drawing_order(rules: Sequence[Derivation], columns: Mapping[int, CodedColumn]) -> list[int]:
    """The rules' columns. Small terms are drawn first, so that a large one takes up the rest."""
    results = {rule.result for rule in rules}
    members = sorted({col for rule in rules for col in rule.columns})
    one_way = {col for rule in rules for col in rule.one_way}
    return sorted(
        members,
        key=lambda col: (col not in one_way, col in results, np.nanstd(columns[col].values)),
    )
