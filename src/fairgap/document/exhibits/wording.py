"""A result's columns and measures in the user's words and units, and their figures' scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairgap.analysis.scope import Scope
from fairgap.core import numbers
from fairgap.core.result import Result
from fairgap.core.units import Unit
from fairgap.document.charts.intervals import Axis
from fairgap.measures.definitions import MEASURES, per_head
from fairgap.measures.measure import Measure
from fairgap.narrative.terms import Terms
from fairgap.table.groups import REST, range_in_words


class Wording:
    def __init__(self, result: Result, scope: Scope | None = None) -> None:
        types = getattr(result, "column_types", None)
        records = [] if types is None else types.to_dicts()
        self._columns = {record["column"]: record for record in records}
        self._result, self.scope = result, scope
        labels = {row["column"]: row["label"] for row in records if row["label"]}
        counts_people = not {"cluster", "weight"} & {row["role"] for row in records}
        self.terms = Terms.of(scope) if scope else Terms(labels=labels, counts_people=counts_people)
        # The heading of a column of counts. With clusters or weights, a row is not one person.
        self.people = "People" if counts_people else "Rows"

    @property
    def rows(self) -> int:
        """How many were analysed, in a result that has a scope."""
        counts = vars(self._result)["table"]
        return counts["complete_rows"] + counts["incomplete_rows"]

    def column(self, name: str | None) -> str:
        """The words of `--label`, or else the column's name."""
        return self.terms.column(name or "")

    def measure(self, name: str, outcome: str | None = None, unit: Unit | None = None) -> Measure:
        """The measure in the unit and direction of its `outcome`: 'mean salary', in dollars."""
        column = self._columns.get(outcome, {})
        unit, lower_is_better = (
            unit or Unit(column.get("unit")),
            bool(column.get("lower_is_better")),
        )
        measure = MEASURES[name].of(outcome, unit, lower_is_better)
        if measure.is_per_head and self.scope:
            measure = per_head(measure, self.scope.events_are_harms, self.scope.population_shares)
        has_direction = not (self.scope and outcome in self.scope.undirected)
        return replace(measure, label=self.terms.figure(measure), has_direction=has_direction)


def group_name(group: str) -> str:
    return "everyone else" if group == REST else range_in_words(group)


@dataclass(frozen=True)
class Scale:
    """How one kind of figure is written in a table and drawn in a chart."""

    form: numbers.Form
    axis: Axis
    caption: str = ""


def rate_scale(measure: Measure) -> Scale:
    unit = measure.unit
    axis = Axis(_titled(measure.label, unit), ticks="percent" if unit.is_share else "plain")
    return Scale(unit.value, replace(axis, worse=_worse(measure)))


def gap_scale(
    measure: Measure, contrast: str = "difference", limits: Sequence[float] = ()
) -> Scale:
    unit, title = measure.unit, f"{contrast.replace('_', ' ')} in {measure.label}"
    if contrast != "difference":
        return Scale(numbers.decimal, Axis(title, 1, limits, worse=_worse(measure)))
    axis = Axis(_titled(title, unit, is_gap=True), 0, limits, worse=_worse(measure))
    return Scale(
        unit.bare_gap,
        replace(axis, ticks="points") if unit.is_share else axis,
        "Differences are in percentage points." if unit.heading else "",
    )


def _titled(title: str, unit: Unit, is_gap: bool = False) -> str:
    if is_gap and unit.heading:
        return title + unit.heading
    return f"{title}, {unit.symbol}" if unit.symbol else title


def _worse(measure: Measure) -> str:
    if not measure.has_direction:
        return ""
    return "lower" if measure.higher_is_better else "higher"
