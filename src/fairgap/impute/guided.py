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
from fairgap.impute.clusters import Intercepts, known_siblings, likeness, summer, tilted
from fairgap.impute.columns import CodedColumn
from fairgap.impute.donors import Donors, Fill
from fairgap.impute.encoded import EncodedTable, Field, lay_out
from fairgap.impute.linear import ROUGH_ROWS, ColumnModel, LabelModel, Problem, Regression
from fairgap.impute.rules import Derivation, Limits, Solution, solutions
from fairgap.impute.screening import Screen, needs_screening

# A label enters a cluster's means by the shares of this many of its commonest levels.
_SHARED_LEVELS = 16
# Multiplies each level's chance, in some rows of a label.
Tilt = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Guide:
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
        """A constant is always drawn, since solving for it could part a cluster's values."""
        ordered = sorted(order, key=lambda at: at not in self.constants)
        return list(solutions(self.rules, {at: np.isnan(columns[at].values) for at in ordered}))


@dataclass
class State:
    """A table on its way to completion."""

    columns: Mapping[int, CodedColumn]
    clusters: np.ndarray | None
    encoded: dict[int, np.ndarray]
    # For each unknown cell, the training row that it was last taken from.
    donors: dict[int, np.ndarray]
    # In full precision, the columns whose numbers need not be a donor's.
    numbers: dict[int, np.ndarray]
    solutions: Sequence[Solution]
    means: dict[int, list[np.ndarray]] = field(default_factory=dict)
    # Each column's summary of the predictors that screening left out.
    indices: Mapping[int, np.ndarray] = field(default_factory=dict)

    def fill(self, at: int) -> Fill:
        exact = self.numbers[at][self.columns[at].unknown] if at in self.numbers else None
        return Fill(self.donors[at], exact)


@dataclass(frozen=True)
class Step:
    """One column, without the predictors that the rules derive from it."""

    at: int
    hidden: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Fitted:
    """`rows` are the training rows of the model's donors. `alike` is a label's likeness."""

    model: ColumnModel | Intercepts
    target: Donors
    rows: np.ndarray
    alike: float = 0.0


class GuidedChain:
    """One chain, run on the training rows. Its last models then serve any other rows."""

    def __init__(
        self,
        columns: Mapping[int, CodedColumn],
        clusters: np.ndarray | None,
        guide: Guide,
        course: ChainSettings,
    ) -> None:
        self.guide, self.course = guide, course
        self.columns, self.fields = columns, lay_out(columns)
        self.order = drawing_order(guide.rules, columns)
        self.screen: Screen | None = None
        self.models: dict[Step, Fitted] = {}
        self.means: dict[int, list[float]] = {}
        rng = np.random.default_rng([course.seed, 0])
        self.training = state = self._start(columns, clusters, rng)
        is_wide = needs_screening(list(columns.values()))
        numbers = [at for at, place in self.fields.items() if not place.is_label]
        for sweep in range(1, course.sweeps + 1):
            if is_wide:
                self.screen = Screen.of({at: state.encoded[at] for at in numbers}, self.order, rng)
            self._sweep(state, rng, rough=sweep < course.sweeps)
            for at in state.donors:
                self.means.setdefault(at, []).append(self._mean(at))
        if course.point:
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
        is_done = is_training and not self.course.point
        rng = self.course.generator(columns) if tilts or not is_done else None
        if not is_done:
            state = self._start(columns, clusters, rng)
            for _ in range(self.course.sweeps):
                self._sweep(state, rng)
        fills = {at: state.fill(at) for at in state.donors}
        for at in sorted(tilts.keys() & fills.keys()):
            fitted, rows = self._fitted(Step(at)), columns[at].unknown
            fills[at] = self._draw(fitted, state, Step(at), rows, rng, tilts[at])
        return fills

    def _start(
        self,
        columns: Mapping[int, CodedColumn],
        clusters: np.ndarray | None,
        rng: np.random.Generator | None,
    ) -> State:
        """A random observed value in each unknown cell or, with no `rng`, a middling one."""
        encoded = {at: place.encode(columns[at].values) for at, place in self.fields.items()}
        exact = [at for at in columns if self.course.gaussian and not columns[at].is_label]
        numbers = {at: columns[at].values.copy() for at in (*self.order, *exact)}
        plans = self.guide.solutions(columns, self.order)
        state = State(columns, clusters, encoded, {}, numbers, plans)
        for at, rows in unknown_rows(columns).items():
            seen = self.columns[at]
            if rng:
                donors = seen.known.take(rng.integers(len(seen.known), size=len(rows)))
            else:
                middle = np.argsort(seen.values[seen.known])[len(seen.known) // 2]
                donors = np.full(len(rows), seen.known[middle])
            state.donors[at] = donors
            self._put(state, at, rows, seen.values.take(donors))
        self._settle(state, plans, ())
        return state

    def _sweep(
        self, state: State, rng: np.random.Generator | None, rough: bool | None = None
    ) -> None:
        """Unless `rough` is None, each model is learnt anew from the `state`."""
        if self.screen:
            state.indices = self.screen.indices(state.encoded)
        for step, chosen, plans in self._steps(state):
            at, rows = step.at, state.columns[step.at].unknown[chosen]
            if rough is not None and rng:
                self.models[step] = self._learn(step, rough, True, rng)
            fill = self._draw(self._fitted(step), state, step, rows, rng)
            state.donors[at][chosen] = fill.donors
            values = self.columns[at].values.take(fill.donors)
            self._put(state, at, rows, values if fill.values is None else fill.values)
            self._settle(state, plans, {at} - self.guide.constants)

    def _steps(self, state: State) -> Iterator[tuple[Step, np.ndarray | slice, list[Solution]]]:
        """Each step, its cells among the column's unknown ones, and the solutions that follow."""
        for at in state.donors:
            plans = [plan for plan in state.solutions if at in plan.drawn]
            if at not in self.order or at in self.guide.constants:
                hidden = frozenset(column for plan in plans for column, _ in plan.solved)
                yield Step(at, hidden), slice(None), plans
                continue
            alike: dict[frozenset[int], list[Solution]] = {}
            for plan in plans:
                alike.setdefault(frozenset(dict(plan.solved)), []).append(plan)
            for hidden, same in alike.items():
                rows = np.concatenate([plan.rows for plan in same])
                yield Step(at, hidden), np.searchsorted(state.columns[at].unknown, rows), same

    def _put(self, state: State, at: int, rows: np.ndarray, values: np.ndarray) -> None:
        state.encoded[at][rows] = self.fields[at].encode(values)
        state.means.pop(at, None)
        if at in state.numbers:
            state.numbers[at][rows] = values

    def _settle(self, state: State, plans: Sequence[Solution], movable: Collection[int]) -> None:
        for plan in plans:
            plan.settle({at: state.numbers[at] for at in self.order}, movable, self.guide.limits)
            for at in (*plan.drawn, *dict(plan.solved)):
                self._put(state, at, plan.rows, state.numbers[at][plan.rows])

    def _fitted(self, step: Step) -> Fitted:
        """A step that training did not take gets its model when it first needs one."""
        if step not in self.models:
            rng = np.random.default_rng([self.course.seed, 2, step.at])
            self.models[step] = self._learn(step, False, not self.course.point, rng)
        return self.models[step]

    def _learn(self, step: Step, rough: bool, proper: bool, rng: np.random.Generator) -> Fitted:
        at, state = step.at, self.training
        column, clusters = self.columns[at], state.clusters
        rows = units = column.known
        if at in self.guide.constants and clusters is not None:
            rows = np.unique(known_siblings(column, clusters)[rows])
            units = clusters[rows]
        elif rough and self.screen and clusters is None and not column.is_label:
            rows = units = rows[:: max(len(rows) // ROUGH_ROWS, 1)]
        table, place = self._table(state, step, units)
        encoded = state.encoded[at].take(rows)
        target = Donors(place, np.arange(len(rows)), encoded, column.values.take(rows))
        problem = Problem(target, table, table.gram(), rough, proper)
        if clusters is None or at in self.guide.constants:
            return Fitted(self.course.learn(problem, rng), target, rows)
        if not column.is_label:
            return Fitted(Intercepts(problem, clusters[rows], rng), target, rows)
        model = self.course.learn(problem, rng)
        residuals = -cast(LabelModel, model).chances(table, None)
        residuals[target.rows, encoded] += 1
        sums = summer(clusters[rows], clusters.max() + 1)
        return Fitted(model, target, rows, likeness(residuals, sums, rng if proper else None))

    def _draw(
        self,
        fitted: Fitted,
        state: State,
        step: Step,
        rows: np.ndarray,
        rng: np.random.Generator | None,
        tilts: Sequence[Tilt] = (),
    ) -> Fill:
        """Draws or, with no `rng`, point estimates. A constant gets one for each cluster."""
        at, model, target, clusters = step.at, fitted.model, fitted.target, state.clusters
        units, spread, values = rows, np.arange(len(rows)), None
        if at in self.guide.constants and clusters is not None:
            units, first, spread = np.unique(clusters[rows], return_index=True, return_inverse=True)
            rows, clusters = rows[first], None
        table, _ = self._table(state, step, units if clusters is None else slice(None))
        context = state.encoded[at], clusters, state.columns[at].known
        if isinstance(model, Intercepts):
            values = model.predict(table, *context, rng)[rows]  # type: ignore[arg-type]
            cells = model.matcher.match(values, rng) if rng else target.nearest(values)[0]
            values = values + model.sigma * rng.standard_normal(len(rows)) if rng else values
        elif target.field.is_label:
            chances = cast(LabelModel, model).chances(table, rng)
            if clusters is not None:
                chances = tilted(chances, *context, fitted.alike, rng)[rows]  # type: ignore[arg-type]
            for tilt in tilts:
                chances = tilt(chances, rows)
            cells = target.drawn(chances, rng) if rng else target.likeliest(chances)[0]
        elif rng and self.course.gaussian and isinstance(model, Regression):
            values = model.draw_gaussian(table, rng)
            cells = target.nearest(values)[0]
        else:
            cells = model.draw(table, rng) if rng else model.best(table)[0]
        exact = (
            self.fields[at].decode(values)[spread]
            if self.course.gaussian and values is not None
            else None
        )
        return Fill(fitted.rows.take(cells).take(spread), exact)

    def _table(
        self, state: State, step: Step, units: np.ndarray | slice
    ) -> tuple[EncodedTable, Field]:
        """A step's column and its predictors, at some rows or, for a constant, some clusters."""
        at, place, clusters = step.at, self.fields[step.at], state.clusters
        is_chosen = at in self.guide.predictors
        is_screened = self.screen is not None and at in state.indices and not is_chosen
        allowed = self.guide.predictors.get(at, self.fields)
        if self.screen and is_screened:
            allowed = [*self.screen.closest[at], *self.fields.keys() - state.indices.keys()]
        others = sorted(self.fields.keys() & set(allowed) - {at, *step.hidden})
        target = state.encoded[at]
        if at in self.guide.constants and clusters is not None:
            target = np.zeros(clusters.max() + 1, target.dtype)
            target[clusters] = state.encoded[at]
            extra = [mean for other in others for mean in self._means(state, other)]
            extra, others = [*extra, np.log(np.bincount(clusters))], []
        else:
            extra = [state.indices[at]] if is_screened else []
            if clusters is not None:
                varying = (other for other in others if other not in self.guide.constants)
                extra += [mean[clusters] for other in varying for mean in self._means(state, other)]
        columns = [
            (place, target),
            *((self.fields[other], state.encoded[other]) for other in others),
        ]
        table, first = EncodedTable.gathered(columns, extra, units)
        return table, replace(place, position=first.position, slots=first.slots)

    def _means(self, state: State, at: int) -> list[np.ndarray]:
        """Each cluster's mean of a number, or its shares of a label's levels."""
        if at not in state.means and state.clusters is not None:
            place, values, sizes = self.fields[at], state.encoded[at], np.bincount(state.clusters)
            levels = range(min(place.size - 1, _SHARED_LEVELS))
            parts = [values == level for level in levels] if place.is_label else [values]
            state.means[at] = [np.bincount(state.clusters, part) / sizes for part in parts]
        return state.means[at]

    def _mean(self, at: int) -> float:
        drawn = self.training.encoded[at].take(self.columns[at].unknown)
        if self.fields[at].is_label:
            return float(np.mean(self.columns[at].values[self.training.donors[at]] == 0))
        return float(self.fields[at].decode(drawn.mean(dtype=float)))


def drawing_order(rules: Sequence[Derivation], columns: Mapping[int, CodedColumn]) -> list[int]:
    """The rules' columns. Small terms are drawn first, so that a large one takes up the rest."""
    results = {rule.result for rule in rules}
    members = sorted({at for rule in rules for at in rule.columns})
    return sorted(members, key=lambda at: (at in results, np.nanstd(columns[at].values)))
