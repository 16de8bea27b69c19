"""Judge each requirement for each group. Every verb's verdicts come from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import TOO_FEW
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.evidence import Evidence, membership_for, method_for
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.verdict.requirements import FAIL, UNDECIDED, Requirement, overall
from fairgap.core.records import booleans, figures, texts, tidy
from fairgap.measures.measure import Measure
from fairgap.measures.multiplicity import bonferroni

REQUIREMENTS = (
    texts("requirement", "measure", "contrast", "operator")
    | figures("limit")
    | texts("attribute", "group", "reference", "method")
    | figures("estimate", "low", "high", "robust", "lowest", "highest")
    | texts("verdict")
    | booleans("decisive", "corrected")
    | figures("tipping_odds")
)


@dataclass(frozen=True)
class Verdict:
    """A requirement judged for one group. With no `group`, there were no two to compare."""

    requirement: Requirement
    attribute: str
    method: str
    group: str | None = None
    reference: str | None = None
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    # Whether that interval is widened for the number of comparisons, as a failure's must be.
    corrected: bool = False
    # The estimate that allows for unknown groups, where `estimate` does not.
    robust: float = np.nan
    # The same range without sampling error: what no number of further rows would narrow.
    lowest: float = np.nan
    highest: float = np.nan
    # Infinite if no shift changes the verdict; NaN if there is none to change.
    tipping_odds: float = np.nan
    # The status that the quoted estimate's own interval would give.
    plain_status: str = UNDECIDED
    reason: str | None = None
    by: str | None = None
    slice: str | None = None
    stage: str | None = None

    @property
    def status(self) -> str:
        return str(self.requirement.judge(np.array(self.low), np.array(self.high)))

    def in_units_of(self, measure: Measure) -> "Verdict":
        """With the name and unit of the column that was measured, for sentences."""
        return replace(self, requirement=replace(self.requirement, measure=measure))


def judge(
    attributes: Sequence[Attribute],
    options: VerdictOptions,
    confidence: float,
    tries: int = 1,
    *,
    tipping: bool = True,
) -> list[Verdict]:
    """Each attribute may be that of the whole table, or of a slice.

    A pass needs every pair of groups to pass, and so no correction for their number (Berger 1982).
    A failure is corrected for the pairs, and for the number of `tries`, such as strata.
    The search for `tipping` points takes most of the time, and changes no verdict.
    """
    return [
        replace(verdict, by=attribute.by, slice=attribute.slice, stage=attribute.stage)
        for requirement in options.requirements
        for attribute in attributes
        for verdict in _verdicts(attribute, requirement, options, confidence, tries, tipping)
    ]


def overall_status(verdicts: Sequence[Verdict]) -> str:
    return overall([verdict.status for verdict in verdicts])


def deciding(verdicts: Sequence[Verdict]) -> Verdict:
    """The clearest failure, or else the worst of the undecided, or else the narrowest pass."""
    status = overall_status(verdicts)

    def margin(verdict: Verdict) -> float:
        ends = (verdict.estimate,) * 2 if status == UNDECIDED else (verdict.low, verdict.high)
        worst, best = verdict.requirement.margins(*np.array(ends))
        return float(np.nan_to_num(best if status == FAIL else worst, nan=np.inf))

    return min((verdict for verdict in verdicts if verdict.status == status), key=margin)


def requirement_table(
    verdicts: Sequence[Verdict], schema: Mapping[str, object] = REQUIREMENTS
) -> pl.DataFrame:
    decisive = deciding(verdicts) if verdicts else None
    records = [
        vars(verdict.requirement)
        | vars(verdict)
        | {"requirement": str(verdict.requirement), "measure": verdict.requirement.measure.name}
        | {"verdict": verdict.status, "decisive": verdict is decisive}
        for verdict in verdicts
    ]
    return tidy(({name: record[name] for name in schema} for record in records), schema)


def _verdicts(
    attribute: Attribute,
    wanted: Requirement,
    options: VerdictOptions,
    confidence: float,
    tries: int,
    tipping: bool,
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
    rates = membership.rates(wanted.measure).estimate
    # In a slice that lacks the named reference, the highest group stands in.
    is_named = attribute.reference_named and membership.reference in judged
    if is_named:
        faced = {at: [membership.reference] for at in judged if at != membership.reference}
    else:
        # Any group may truly be the highest, so each faces all the others.
        defined = [at for at in judged if not np.isnan(rates[at])]
        faced = {
            group: [at for at in defined if at != group] or [at for at in judged if at != group]
            for group in judged
        }
    pairs = len(faced) if is_named else len(judged) * (len(judged) - 1) / 2
    verdicts = [
        _corrected(
            Evidence(attribute, wanted, method, group, references, confidence, tipping),
            pairs * tries,
            options.odds,
        )
        for group, references in faced.items()
    ]
    if is_named:
        return verdicts
    # The group that the others are held to is listed only where it changes the verdict.
    anchor = membership.names[_hardest(rates, judged, wanted)]
    others = [verdict for verdict in verdicts if verdict.group != anchor]
    return others if overall_status(others) == overall_status(verdicts) else verdicts


def _corrected(evidence: Evidence, tests: float, odds: float) -> Verdict:
    """What would fail by itself is judged again, allowing for the number of `tests`."""
    verdict = _verdict(evidence, odds)
    if tests > 1 and FAIL in (verdict.status, verdict.plain_status):
        widened = replace(evidence, confidence=bonferroni(evidence.confidence, tests))
        return replace(_verdict(widened, odds), corrected=True)
    return verdict


def _hardest(rates: np.ndarray, among: Sequence[int], wanted: Requirement) -> int:
    """The highest-rate group; for a ceiling on a ratio, which that could not fail, the lowest."""
    signed = -rates[list(among)] if _is_ceiling(wanted) else rates[list(among)]
    return among[int(np.argmax(np.nan_to_num(signed, nan=-np.inf)))]


def _is_ceiling(wanted: Requirement) -> bool:
    return wanted.operator == "<=" and not wanted.is_symmetric


def _verdict(evidence: Evidence, odds: float) -> Verdict:
    wanted, plain = evidence.requirement, evidence.plain
    membership = membership_for(evidence.attribute, evidence.method)
    rates = membership.rates(wanted.measure)
    reference = _hardest(rates.estimate, evidence.references, wanted)
    ends = evidence.ends(odds)
    low, high = _against_hardest(ends, wanted)
    # A failure that a larger group shows by itself is not quoted against a handful of people.
    fails = zip(evidence.references, wanted.judge(*ends) == FAIL, strict=True)
    large = [at for at, fail in fails if fail and rates.rests_on[at] >= TOO_FEW]
    if large and rates.rests_on[reference] < TOO_FEW:
        reference = _hardest(rates.estimate, large, wanted)
        low, high = ends[:, evidence.references.index(reference)]
    estimate = plain.estimate[evidence.references.index(reference)]
    lowest, highest = _against_hardest(evidence.point_range(odds), wanted)
    if evidence.attribute.known is None and lowest <= highest:
        # The weighted estimate is not quoted where the other two overrule it.
        estimate = np.clip(estimate, lowest, highest)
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
        robust=evidence.robust_estimate(reference),
        lowest=lowest,
        highest=highest,
        tipping_odds=evidence.odds_to_unsettle(),
        plain_status=str(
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
    # A ratio to a rate of 0 is undefined, but that group's own verdict cannot then be a pass.
    return np.fmin.reduce(ends, axis=1)
