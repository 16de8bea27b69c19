"""The user's words for what is compared, and gaps in words that need no sign."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fairgap.analysis.reading.reading import Reading
from fairgap.core.findings import count
from fairgap.core.numbers import is_number
from fairgap.measures.comparison import Gap
from fairgap.measures.measure import Measure
from fairgap.table.columns.labels import label_key
from fairgap.table.outcomes import Outcome

_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}


@dataclass(frozen=True)
class Terms:
    """What a sentence calls the columns, the decision and the rows.

    >>> from fairgap.measures.definitions import MEASURES
    >>> terms = Terms(Outcome("laid_off", favorable=("no",), unfavorable=("yes",)))
    >>> terms.event(MEASURES["selection_rate"]), terms.people(3)
    ('not laid off', '3 people')
    """

    decision: Outcome | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    # With weights or clusters, a row is not one person.
    counts_people: bool = True

    @classmethod
    def of(cls, data: Reading) -> "Terms":
        roles = data.roles
        return cls(data.outcomes.get("decision"), roles.titles, not (roles.weight or roles.cluster))

    def column(self, name: str) -> str:
        """Also for an intersection of columns."""
        parts = [name] if name in self.labels else name.split(" & ")
        return " & ".join(self.labels.get(part, part) for part in parts)

    def where(self, by: str | None, value: str | None) -> str:
        """' where job is driver', or nothing for the whole table."""
        return "" if by is None else f" where {self.column(by)} is {value}"

    def people(self, number: float) -> str:
        return count(number, "person", "people") if self.counts_people else count(number, "row")

    def figure(self, measure: Measure) -> str:
        """'selection rate', 'mean salary'."""
        if measure.outcome and measure.label.endswith(" score"):
            return measure.label.removesuffix("score") + self.column(measure.outcome)
        return measure.label

    def event(self, measure: Measure) -> str | None:
        """What happened to the people whom a rate of decisions counts: 'hired', 'Denied'."""
        if measure.needs != ("decision",):
            return None
        if self.decision is None:
            return "selected"
        decision, is_good = self.decision, measure.higher_is_better
        values = decision.favorable if is_good else decision.unfavorable
        name = self.labels.get(decision.column, decision.column.replace("_", " "))
        keys = set(map(label_key, values))
        if keys and keys <= _YES:
            return name
        if keys and keys <= _NO:
            return f"not {name}"
        if 0 < len(keys) <= 2 and all(any(map(str.isalpha, key)) for key in keys):
            return " or ".join({label_key(value): value for value in values}.values())
        return "favoured" if is_good else "disfavoured"


def apart(measure: Measure, difference: float) -> str:
    """'4.0 points worse off', '$2,000 lower'."""
    return f"{measure.unit.gap(abs(difference), '')} {_side(measure, difference)}"


def between(measure: Measure, low: float | None, high: float | None) -> str:
    """'4.0 to 9.0 points worse off', 'from $20 lower to $70 higher'."""
    if not (is_number(low) and is_number(high)):
        return "any distance either way"
    if low * high <= 0:
        return f"from {apart(measure, low)} to {apart(measure, high)}"
    least, most = sorted([low, high], key=abs)
    return f"{measure.unit.bare_gap(abs(least), '')} to {apart(measure, most)}"


def standing(gap: Gap) -> str:
    """'F is 4.0 points worse off than M'."""
    if abs(gap.estimate) < 1e-12:
        return f"{gap.group} is level with {gap.reference}"
    return f"{gap.group} is {apart(gap.comparison.measure, gap.estimate)} than {gap.reference}"


def likely(gap: Gap) -> str:
    """'probably 1.0 to 7.0 points worse off'."""
    return f"probably {between(gap.comparison.measure, gap.low, gap.high)}"


def pair(gap: Gap) -> str:
    return f"{gap.group} and {gap.reference}"


def _side(measure: Measure, difference: float) -> str:
    if not measure.is_proportion:
        return "lower" if difference < 0 else "higher"
    return "worse off" if (difference < 0) == measure.higher_is_better else "better off"
