"""The user's words for what is compared, and gaps in words that need no sign."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fairgap.analysis.scope import Scope
from fairgap.core.findings import count
from fairgap.core.numbers import fixed, is_number
from fairgap.core.units import Logarithm
from fairgap.measures.comparison import Comparison, Gap
from fairgap.measures.measure import Measure
from fairgap.narrative.events import NOUNS, deed_of, event_of
from fairgap.table.groups import group_title
from fairgap.table.hmda import is_approval
from fairgap.table.options import HMDA
from fairgap.table.outcomes import EVERY_ROW

# A gap this small is rounding error.
_LEVEL = 1e-12


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What a sentence calls the columns, the groups, the decision and the rows.

    >>> from fairgap.measures.definitions import MEASURES
    >>> terms = Terms(harm="laid off", is_harm=True)
    >>> terms.figure(MEASURES["adverse_rate"]), terms.figure(MEASURES["selection_rate"])
    ('share laid off', 'share not laid off')
    """

    labels: Mapping[str, str] = field(default_factory=dict)
    group_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # With weights or clusters, a row is not one person.
    counts_people: bool = True
    # What the people are, where that is known: 'applicant'.
    noun: str | None = None
    # What is counted per head, where the decision does not say.
    row: str = "event"
    # What follows "they were" for each side of the decision, and whether the harm is reported.
    benefit: str = "given the good outcome"
    harm: str = "given the bad outcome"
    is_harm: bool = False
    # What follows "they" instead, for the benefit and the harm: 'survived', 'died'.
    deeds: Sequence[str | None] = (None, None)
    # For a decision that could go either way, with no word on which: its column and its yes.
    undirected: tuple[str, str] | None = None
    # How a slice is named.
    place: str = "where {column} is {value}"

    @classmethod
    def of(cls, scope: Scope) -> "Terms":
        column = scope.decision or ""
        benefit, harm = (
            event_of(column, values, scope.labels.get(column, ""))
            for values in (scope.favorable, scope.unfavorable)
        )
        if scope.preset == HMDA and is_approval(scope.favorable, scope.unfavorable):
            benefit, harm = "approved", "denied"
        elif scope.stages or not scope.decision:
            benefit = "selected"
        if column == EVERY_ROW:
            benefit = harm = "searched" if scope.found else "recorded"
        undirected = None
        if column in scope.undirected:
            undirected = scope.labels.get(column, column), next(iter(scope.favorable), "yes")
        return cls(
            labels=scope.labels,
            group_labels=scope.group_labels,
            counts_people=not (scope.weight or scope.cluster or column == EVERY_ROW),
            noun="applicant" if scope.preset == HMDA else None,
            row="application" if scope.preset == HMDA and column == EVERY_ROW else cls.row,
            benefit=benefit or cls.benefit,
            harm=harm or cls.harm,
            is_harm=scope.adverse,
            deeds=tuple(
                None if scope.stages else deed_of(column, values, scope.labels.get(column, ""))
                for values in (scope.favorable, scope.unfavorable)
            ),
            undirected=undirected,
        )

    def column(self, name: str) -> str:
        """A column's label, or those of the columns that an intersection joins."""
        parts = [name] if name in self.labels else name.split(" & ")
        return " & ".join(self.labels.get(part, part) for part in parts)

    def group(self, attribute: str, name: str) -> str:
        return self.group_labels.get(attribute, {}).get(name) or group_title(attribute, name)

    def subject(self, title: str) -> str:
        """'Asian applicants', or else 'the Asian group'."""
        return f"{title} {self.noun}s" if self.noun else f"the {title} group"

    def where(self, by: str | None, value: str | None) -> str:
        """' where job is driver', or nothing for the whole table."""
        return "" if by is None else " " + self.place.format(column=self.column(by), value=value)

    def at_stage(self, stage: str | None) -> str:
        return "" if stage is None else f" at {self.column(stage)}"

    def place_of(self, record: Mapping[str, Any]) -> str:
        """A record's stage and slice, if it has either."""
        stage = self.at_stage(record.get("stage"))
        return stage + self.where(record.get("by"), record.get("slice"))

    def people(self, number: float) -> str:
        if not self.counts_people:
            return count(number, "row")
        return count(number, self.noun) if self.noun else count(number, "person", "people")

    def figure(self, measure: Measure) -> str:
        """'selection rate', 'share denied', 'mean salary'."""
        if measure.outcome and measure.label.endswith(" score"):
            return measure.label.removesuffix("score") + self.column(measure.outcome)
        if fact := self.fact(measure):
            return f"share for whom {fact}"
        if self.is_harm and measure.needs == ("decision",):
            return f"share {'not ' if measure.higher_is_better else ''}{self.harm}"
        return measure.label

    def fact(self, measure: Measure, verb: str = "is") -> str | None:
        """'Selected is Yes', in place of an event that would suggest a good or a bad outcome."""
        if not self.undirected or measure.needs != ("decision",):
            return None
        column, yes = self.undirected
        if yes == "1" and self.benefit != Terms.benefit:
            # With --out-of no cell holds that 1, and the name's own verb takes no side.
            return None
        return f"{column} {verb} {'' if measure.higher_is_better else 'not '}{yes}"

    def event(self, measure: Measure) -> str | None:
        """What happened to the people whom a rate of decisions counts: 'hired', 'denied'."""
        if measure.needs != ("decision",):
            return None
        return self.benefit if measure.higher_is_better else self.harm

    def happened(self, measure: Measure, verb: str) -> str:
        """The event after a `verb` such as 'was' or 'may have been', which a deed does without."""
        if deed := self.deeds[not measure.higher_is_better]:
            return " ".join([*verb.split()[:-1], deed])
        return f"{verb} {self.event(measure)}"

    def events(self, measure: Measure) -> str:
        """What a rate per head counts: 'approvals', or else 'events'."""
        noun = NOUNS.get(self.benefit if measure.higher_is_better else self.harm, self.row)
        return noun + ("es" if noun.endswith("ch") else "s")

    def per_head(self, gap: Gap, times: str) -> str:
        """'Black had 2.1 times as many stops per head as White', given `as_often`."""
        events = f"{times.removesuffix('often')}many {self.events(gap.comparison.measure)}"
        return f"{gap.title} had {events} per head as {gap.reference_title}"

    def quantity(self, comparison: Comparison) -> str:
        """'median pay', or just 'pay' for a gap that is no difference between plain averages."""
        measure = comparison.measure
        is_modelled = comparison.adjusted or isinstance(measure.unit, Logarithm)
        return (
            self.column(measure.outcome)
            if is_modelled and measure.outcome
            else self.figure(measure)
        )

    def standing(self, gap: Gap) -> str:
        """'F was denied 4.0 points more often than M', 'pay is 4.7% lower for F than for M'."""
        measure = gap.comparison.measure
        if abs(gap.estimate) < _LEVEL:
            return standing(gap)
        if times := as_often(gap):
            return self.per_head(gap, times)
        often = f"{size(measure, gap.estimate)} {'less' if gap.estimate < 0 else 'more'} often"
        if fact := self.fact(measure):
            return f"{fact} {often} for {gap.title} than for {gap.reference_title}"
        if self.event(measure):
            return f"{gap.title} {self.happened(measure, 'was')} {often} than {gap.reference_title}"
        if measure.is_proportion:
            return standing(gap)
        return (
            f"{self.quantity(gap.comparison)} is {apart(measure, gap.estimate)} for {gap.title} "
            f"than for {gap.reference_title}"
        )

    def sides(self, record: Mapping[str, Any]) -> list[str]:
        """The group and the reference of a record."""
        return [self.group(record["attribute"], record[side]) for side in ("group", "reference")]

    def versus(self, record: Mapping[str, Any]) -> str:
        """'F against M'."""
        return " against ".join(self.sides(record))


def as_often(gap: Gap, likely: bool = False) -> str | None:
    """A gap per head as '2.1 times as often' or, with `likely`, as the range of that ratio."""
    if not gap.comparison.measure.is_per_head:
        return None
    ratio = gap.comparison.gap(gap.at, "ratio")
    figures = (ratio.low, ratio.high) if likely else (ratio.estimate,)
    words = " to ".join(fixed(figure, 2 if figure < 1.45 else 1) for figure in figures)
    return f"{words} times as often" if all(map(is_number, figures)) else None


def size(measure: Measure, difference: float) -> str:
    """'4.0 points', '$2,000', '12.5%'."""
    return measure.unit.gap(measure.unit.size(difference), "")


def apart(measure: Measure, difference: float) -> str:
    """'4.0 points worse off', '$2,000 lower'."""
    return f"{size(measure, difference)} {_side(measure, difference)}"


def between(measure: Measure, low: float | None, high: float | None) -> str:
    """'4.0 to 9.0 points worse off', 'from $20 lower to $70 higher'."""
    if not (is_number(low) and is_number(high)):
        return "any amount lower or higher"
    measure = replace(measure, unit=measure.unit.for_range(low, high))
    if low * high <= 0:
        return f"from {apart(measure, low)} to {apart(measure, high)}"
    least, most = sorted([low, high], key=abs)
    return f"{measure.unit.bare_gap(measure.unit.size(least), '')} to {apart(measure, most)}"


def standing(gap: Gap) -> str:
    """'F is 4.0 points worse off than M'."""
    if abs(gap.estimate) < _LEVEL:
        return f"{gap.title} is level with {gap.reference_title}"
    if times := as_often(gap):
        return f"{gap.title} is counted {times} per head as {gap.reference_title}"
    if (measure := gap.comparison.measure).is_of_events:
        return (
            f"the {measure.label} is {apart(measure, gap.estimate)} for {gap.title} than for "
            f"{gap.reference_title}"
        )
    return (
        f"{gap.title} is {apart(gap.comparison.measure, gap.estimate)} than {gap.reference_title}"
    )


def likely(gap: Gap) -> str:
    """'probably 1.0 to 7.0 points worse off'."""
    if not (is_number(gap.low) and is_number(gap.high)):
        return "no range can be put on that"
    span = as_often(gap, likely=True) or between(gap.comparison.measure, gap.low, gap.high)
    return f"probably {span}"


def fares_worse(measure: Measure) -> str:
    """What is said of the group at the far end of a gap."""
    return "fares worse" if measure.has_direction else "is higher"


def pair(gap: Gap) -> str:
    return f"{gap.title} and {gap.reference_title}"


def _side(measure: Measure, difference: float) -> str:
    if measure.is_of_events or not (measure.is_proportion and measure.has_direction):
        return "lower" if difference < 0 else "higher"
    return "worse off" if (difference < 0) == measure.higher_is_better else "better off"
