"""What a verb examined: the one record that its JSON, its sentences and its page all read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.options import ChanceOptions

ASSUMPTIONS = {
    "known": "within a group, being unknown is unrelated to the outcome",
    "robust": "given the other columns and the outcome, being unknown is unrelated to the group",
    "proxy": "given the probabilities, the outcome is unrelated to the group",
    "proxy_linear": "given the group, the outcome is unrelated to the probabilities",
    "proxy_likelihood": "given the group, area and controls, the outcome is unrelated to the name",
}


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The columns in each role, the reported `measure` of the `outcome`, and the user's words."""

    outcome: str
    measure: str
    # The values of a decision that `measure` counts. An amount has none.
    values: tuple[str, ...]
    decision: str | None
    favorable: tuple[str, ...]
    unfavorable: tuple[str, ...]
    # Whether the decision was named by its harm, and which end of the score is better.
    adverse: bool
    direction: str
    # The outcomes whose names could go either way, where nobody has said which way is good.
    undirected: tuple[str, ...]
    truth: str | None
    truth_favorable: tuple[str, ...]
    score: str | None
    weight: str | None
    cluster: str | None
    features: tuple[str, ...]
    controls: tuple[str, ...]
    by: str | None
    stages: tuple[str, ...]
    # The conditions that a row had to meet.
    where: str | None
    # For each attribute: the method that is quoted first, and the rows of unknown group.
    methods: Mapping[str, str]
    unknown_rows: Mapping[str, int]
    # Words for columns and their combinations, and for each attribute's groups.
    labels: Mapping[str, str]
    group_labels: Mapping[str, Mapping[str, str]]
    confidence: float
    seed: int
    # The rest belong to some verbs only.
    preset: str | None = None
    about: Mapping[str, str] = field(default_factory=dict)
    # How far a verdict lets the odds of the unknown rows' groups shift.
    odds: float | None = None
    # Under the ll144 preset, the score that a row must beat to count as selected.
    median_score: float | None = None
    # The file of --population, whether it holds shares, and the column of --found.
    population: str | None = None
    population_shares: bool = False
    found: str | None = None
    # Whether the events that those two count are the unfavourable decisions.
    events_are_harms: bool = False
    # Of a regression: whether it is of the outcome's logarithm, and its way with blank controls.
    log: bool = False
    blanks: str | None = None
    # Each control's form (line, curve or levels).
    forms: Mapping[str, str] = field(default_factory=dict)
    # For a number whose slope differs by the levels of another control: that control.
    slopes_within: Mapping[str, str] = field(default_factory=dict)
    # The way with each control's blanks, if it has any.
    control_blanks: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Reading,
        attributes: Sequence[Attribute],
        chance: ChanceOptions,
        method: str = "auto",
        **particulars: Any,
    ) -> "Scope":
        """`method` is the one that the user asked for. `particulars` set any other field."""
        roles, measure = data.roles, data.reported_measure
        decision, truth, score = map(data.outcomes.get, ("decision", "truth", "score"))
        favorable, unfavorable = (
            (decision.favorable, decision.unfavorable) if decision else ((), ())
        )
        is_harm, by = bool(decision and decision.is_harm), " & ".join(roles.columns("by"))
        combined = (
            name.split(" & ") for name in (by, *(attribute.name for attribute in attributes))
        )
        labels = {
            " & ".join(parts): " & ".join(roles.titles.get(part, part) for part in parts)
            for parts in combined
        }
        labels |= roles.titles
        scope = {
            "outcome": str(measure.outcome),
            "measure": measure.name,
            "values": unfavorable if is_harm else favorable,
            "decision": roles.decision,
            "favorable": favorable,
            "unfavorable": unfavorable,
            "adverse": is_harm,
            "direction": "lower" if score and score.lower_is_better else "higher",
            "undirected": tuple(
                outcome.column for outcome in data.outcomes.values() if not outcome.has_direction
            ),
            "truth": roles.truth,
            "truth_favorable": truth.favorable if truth else (),
            "score": roles.score,
            "weight": roles.weight,
            "cluster": roles.cluster,
            "features": roles.features,
            "controls": roles.controls,
            "by": by or None,
            "stages": roles.columns("stage"),
            "where": str(data.where) or None,
            "methods": {
                attribute.name: attribute.quoted_method(method) for attribute in attributes
            },
            "unknown_rows": {attribute.name: attribute.unknown_rows for attribute in attributes},
            "labels": {name: words for name, words in labels.items() if words != name},
            "group_labels": {attribute.name: attribute.titles for attribute in attributes},
            "confidence": chance.confidence,
            "seed": chance.seed,
            "preset": roles.options.preset,
        }
        return cls(**(scope | particulars))
