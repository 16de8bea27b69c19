"""What a verb examined, for its JSON and for the first line of its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading


@dataclass(frozen=True)
class Examined:
    """`methods` names the one that the findings quote, for each attribute."""

    outcome: str
    measure: str
    # The values of a decision that `measure` counts. An amount has none.
    values: Sequence[str]
    weight: str | None
    cluster: str | None
    methods: Mapping[str, str]
    unknown_rows: Mapping[str, int]
    confidence: float

    @classmethod
    def of(
        cls,
        data: Reading,
        attributes: Sequence[Attribute],
        methods: Mapping[str, str],
        confidence: float,
    ) -> "Examined":
        decision, values = data.outcomes.get("decision"), tuple[str, ...]()
        if decision:
            values = decision.unfavorable if decision.is_harm else decision.favorable
        return cls(
            str(data.reported_measure.outcome),
            data.reported_measure.name,
            values,
            data.roles.weight,
            data.roles.cluster,
            methods,
            {attribute.name: attribute.unknown_rows for attribute in attributes},
            confidence,
        )


ASSUMPTIONS = {
    "known": "within a group, being unknown is unrelated to the outcome",
    "robust": "given the other columns and the outcome, being unknown is unrelated to the group",
    "proxy": "given the probabilities, the outcome is unrelated to the group",
    "proxy_linear": "given the group, the outcome is unrelated to the probabilities",
    "proxy_likelihood": "given the group, area and controls, the outcome is unrelated to the name",
}
