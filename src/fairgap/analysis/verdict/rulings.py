"""Judge each requirement for each group, and the audit as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.evidence import Evidence, membership_for, method_for
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.verdict.requirements import Requirement, overall
from fairgap.core.records import booleans, figures, texts, tidy
from fairgap.measures.measure import Measure
from fairgap.measures.multiplicity import bonferroni

REQUIREMENTS = (
    texts("requirement", "measure", "contrast", "operator")
    | figures("limit")
    | texts("attribute", "group", "reference", "method")
    | figures("estimate", "low", "high")
    | texts("verdict")
    | booleans("decisive")
    | figures("tipping_odds")
)


@dataclass(frozen=True)
class Verdict:
    """With no `group`, the attribute had no two groups to compare."""

    requirement: Requirement
    attribute: str
    method: str
    group: str | None = None
    reference: str | None = None
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    # The same range without sampling error: what no number of further rows would narrow.
    lowest: float = np.nan
    highest: float = np.nan
    # Infinite if no shift changes the verdict; NaN if there is none to change.
    tipping_odds: float = np.nan
    # The verdict on the quoted estimate's ruling interval.
    plain_verdict: str = "undecided"
    reason: str | None = None
    by: str | None = None
    slice: str | None = None

    @property
    def verdict(self) -> str:
        return str(self.requirement.judge(np.array(self.low), np.array(self.high)))

    def in_units_of(self, measure: Measure) -> "Verdict":
        """With the name and unit of the column that was measured, for sentences."""
        return replace(self, requirement=replace(self.requirement, measure=measure))


def rule(
    attributes: Sequence[Attribute], options: VerdictOptions, confidence: float
) -> list[Verdict]:
    """Each attribute may be that of the whole table, or of a slice."""
    return [
        replace(ruling, by=attribute.by, slice=attribute.slice)
        for requirement in options.requirements
        for attribute in attributes
        for ruling in _rulings(attribute, requirement, options, confidence)
    ]


def deciding(rulings: Sequence[Verdict]) -> Verdict:
    """The clearest failure, or else the worst of the undecided, or else the narrowest pass."""
    verdict = overall([ruling.verdict for ruling in rulings])

    def margin(ruling: Verdict) -> float:
        ends = (ruling.estimate,) * 2 if verdict == "undecided" else (ruling.low, ruling.high)
        worst, best = ruling.requirement.margins(*np.array(ends))
        return float(np.nan_to_num(best if verdict == "fail" else worst, nan=np.inf))

    return min((ruling for ruling in rulings if ruling.verdict == verdict), key=margin)


def requirement_table(
    rulings: Sequence[Verdict], schema: Mapping[str, object] = REQUIREMENTS
) -> pl.DataFrame:
    decisive = deciding(rulings) if rulings else None
    records = [
        vars(ruling.requirement)
        | vars(ruling)
        | {"requirement": str(ruling.requirement), "measure": ruling.requirement.measure.name}
        | {"verdict": ruling.verdict, "decisive": ruling is decisive}
        for ruling in rulings
    ]
    return tidy(({name: record[name] for name in schema} for record in records), schema)


def _rulings(
    attribute: Attribute, wanted: Requirement, options: VerdictOptions, confidence: float
) -> list[Verdict]:
    method = method_for(attribute, options.method)
    membership = membership_for(attribute, method)
    absent = {attribute.main.labels[at] for at in attribute.absent}
    judged = [
        at for at, name in enumerate(membership.names) if name not in attribute.set_aside | absent
    ]
    if len(judged) < 2:
        why = f"{attribute.name} has fewer than two groups to compare"
        return [Verdict(wanted, attribute.name, method, reason=why)]
    if attribute.reference_named:
        reference = [membership.reference]
        others = [at for at in judged if at != membership.reference]
        each = [Evidence(attribute, wanted, method, at, reference, confidence) for at in others]
        return [_ruling(evidence, options.odds) for evidence in each]
    pairs = _pairs(attribute, wanted, method, judged, confidence)
    rulings = [_ruling(evidence, options.odds) for evidence in pairs]
    # The group that the others are held to is listed only where it changes the verdict.
    anchor = membership.names[_hardest(membership.rates(wanted.measure).estimate, judged, wanted)]
    others_only = [ruling for ruling in rulings if ruling.group != anchor]
    same = overall([ruling.verdict for ruling in others_only]) == overall(
        [r.verdict for r in rulings]
    )
    return others_only if same else rulings


def _pairs(
    attribute: Attribute, wanted: Requirement, method: str, judged: list[int], confidence: float
) -> Iterator[Evidence]:
    """Any group may truly be the highest, so each faces all the others, at Bonferroni's level."""
    rates = membership_for(attribute, method).rates(wanted.measure).estimate
    defined = [at for at in judged if not np.isnan(rates[at])]
    level = bonferroni(confidence, len(judged) * (len(judged) - 1) / 2)
    for group in judged:
        others = [at for at in defined if at != group] or [at for at in judged if at != group]
        yield Evidence(attribute, wanted, method, group, others, level)


def _hardest(rates: np.ndarray, among: Sequence[int], wanted: Requirement) -> int:
    """The highest-rate group; for a ceiling on a ratio, which that could not fail, the lowest."""
    signed = -rates[list(among)] if _is_ceiling(wanted) else rates[list(among)]
    return among[int(np.argmax(np.nan_to_num(signed, nan=-np.inf)))]


def _is_ceiling(wanted: Requirement) -> bool:
    return wanted.operator == "<=" and not wanted.is_symmetric


def _ruling(evidence: Evidence, odds: float) -> Verdict:
    wanted, plain = evidence.requirement, evidence.plain
    membership = membership_for(evidence.attribute, evidence.method)
    rates = membership.rates(wanted.measure)
    reference = _hardest(rates.estimate, evidence.references, wanted)
    estimate = plain.estimate[evidence.references.index(reference)]
    low, high = _against_hardest(evidence.ends(odds), wanted)
    lowest, highest = _against_hardest(evidence.point_range(odds), wanted)
    reason = membership.compare(wanted.measure).gap_reason(evidence.group, reference)
    return Verdict(
        wanted,
        evidence.attribute.name,
        evidence.method,
        membership.names[evidence.group],
        membership.names[reference],
        float(estimate),
        # Unknown rows could give bounds to a rate that no known row has.
        low=np.nan if np.isnan(estimate) else low,
        high=np.nan if np.isnan(estimate) else high,
        lowest=lowest,
        highest=highest,
        tipping_odds=evidence.odds_to_unsettle(),
        plain_verdict=str(
            wanted.judge(*_against_hardest(np.array([plain.low, plain.high]), wanted))
        ),
        reason=reason if np.isnan(estimate) else None,
    )


def _against_hardest(ends: np.ndarray, wanted: Requirement) -> np.ndarray:
    """The interval for the contrast with whichever reference is truly the hardest."""
    if _is_ceiling(wanted):
        low, high = (
            np.fmax.reduce(ends[0]),
            np.max(np.nan_to_num(ends[1], nan=np.inf, posinf=np.inf)),
        )
        return np.array([low, high])
    # A ratio to a rate of 0 is undefined, but that group's own ruling cannot then be a pass.
    return np.fmin.reduce(ends, axis=1)
