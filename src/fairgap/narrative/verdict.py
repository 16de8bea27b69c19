"""The verdict on each requirement, and the group that decided it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.requirements import FAIL, PASS, UNDECIDED, Requirement
from fairgap.analysis.verdict.rulings import Verdict, deciding
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import listed
from fairgap.narrative.terms import Terms
from fairgap.narrative.unknown import fared_at_shift

# From the worst down.
_OPENINGS = {FAIL: "Not met", UNDECIDED: "Too close to call", PASS: "Met, and nearest the limit"}
_LEVELS = {FAIL: alert, UNDECIDED: caution, PASS: note}


def verdicts(
    rulings: Sequence[Verdict], attributes: Sequence[Attribute], terms: Terms
) -> Iterator[Finding]:
    """For each requirement, failures first. `attributes` are those that were judged."""
    by_requirement: dict[str, list[Verdict]] = {}
    for ruling in rulings:
        by_requirement.setdefault(str(ruling.requirement), []).append(ruling)
    decided = [(deciding(each), each) for each in by_requirement.values()]
    for decisive, each in sorted(decided, key=lambda pair: list(_OPENINGS).index(pair[0].verdict)):
        is_estimated = _judged(decisive, attributes).known is None and decisive.method == "auto"
        yield _verdict(decisive, each, is_estimated, terms)
        yield from _tipping(decisive, each, attributes, terms)


def _verdict(
    ruling: Verdict, rulings: Sequence[Verdict], is_estimated: bool, terms: Terms
) -> Finding:
    wanted, verdict = ruling.requirement, ruling.verdict
    alike = [each for each in rulings if each.verdict == verdict and each is not ruling]
    others = [
        f"{each.group}{terms.where(each.by, each.slice)}"
        for each in sorted(alike, key=lambda each: float(wanted.margins(*_ends(each))[1]))
        if each.group and verdict != PASS
    ]
    if ruling.reason:
        text = f"The {terms.figure(wanted.measure)} cannot be judged, because {ruling.reason}."
    else:
        text = f"{_OPENINGS[verdict]}: {_against_limit(ruling, is_estimated, terms)}."
        if verdict == UNDECIDED:
            text += _doubt(ruling, is_estimated, terms)
        if others:
            text += f" Also {'failing' if verdict == FAIL else 'undecided'}: {listed(others, 3)}."
    names = ("attribute", "group", "reference", "method", "estimate", "low", "high", "reason")
    facts = {name: getattr(ruling, name) for name in (*names, "by", "slice")}
    facts |= {"requirement": str(wanted), "measure": wanted.measure.name, "others": others}
    return _LEVELS[verdict]("verdict", text, verdict=verdict, **facts).at("verdict")


def _ends(ruling: Verdict) -> np.ndarray:
    return np.array([ruling.low, ruling.high])


def _against_limit(ruling: Verdict, is_estimated: bool, terms: Terms) -> str:
    """Where nobody's group is known, one estimate alone would shrink the gap."""
    wanted = ruling.requirement
    figure, limit = _written(wanted, ruling.estimate), _written(wanted, wanted.limit)
    subject = (
        f"the {terms.figure(wanted.measure)} of {ruling.group} ({terms.column(ruling.attribute)})"
        f"{terms.where(ruling.by, ruling.slice)}"
    )
    if is_estimated and numbers.is_number(ruling.lowest + ruling.highest):
        figure = numbers.span(ruling.lowest, ruling.highest, partial(_written, wanted))
    bound = "at least" if wanted.operator == ">=" else "at most"
    if wanted.contrast == "ratio":
        return f"{subject} is {figure} of that of {ruling.reference}, and must be {bound} {limit}"
    if wanted.is_symmetric:
        limit = f"{wanted.measure.unit.gap(wanted.limit, '')} either way"
    return f"{subject} differs from that of {ruling.reference} by {figure}; the limit is {limit}"


def _doubt(ruling: Verdict, is_estimated: bool, terms: Terms) -> str:
    causes = "Chance"
    if ruling.method != "known" and not is_estimated:
        causes += f" and the people of unknown {terms.column(ruling.attribute)}"
    span = numbers.span(ruling.low, ruling.high, partial(_written, ruling.requirement))
    text = f" {causes} could make that {span or 'anything'}."
    if ruling.plain_verdict != UNDECIDED and ruling.method != "robust" and not is_estimated:
        text += f" Leaving those people out, it would {ruling.plain_verdict}."
    return text


def _written(wanted: Requirement, value: float | None) -> str:
    return numbers.percent(value) if wanted.contrast == "ratio" else wanted.measure.unit.gap(value)


def _tipping(
    decisive: Verdict, rulings: Sequence[Verdict], attributes: Sequence[Attribute], terms: Terms
) -> Iterator[Finding]:
    """A pass falls with the first group to go, and a failure with the last."""
    ruling = decisive
    if decisive.verdict == FAIL:
        ruling = max((other for other in rulings if other.verdict == FAIL), key=_odds_or_never)
    elif decisive.verdict == PASS:
        ruling = min(rulings, key=_odds_or_never)
    if np.isnan(ruling.tipping_odds) or ruling.group is None or ruling.reference is None:
        return
    name, odds = terms.column(ruling.attribute), ruling.tipping_odds
    outcome = "failure" if ruling.plain_verdict == FAIL else "pass"
    least, most = ruling.requirement.allowed
    nearer_floor = ruling.estimate - least < most - ruling.estimate
    upward, groups = nearer_floor == (outcome == "failure"), (ruling.group, ruling.reference)
    facts: dict[str, object] = {
        "attribute": ruling.attribute,
        "group": groups[0],
        "reference": groups[1],
    }
    text = f"No shift among the people of unknown {name} undoes that {outcome}."
    if np.isfinite(odds):
        attribute, measure = _judged(ruling, attributes), ruling.requirement.measure
        claim, rates = fared_at_shift(attribute, measure, groups, odds, upward)
        text, facts = (
            f"To undo the {outcome} that the estimates alone give, {claim}.",
            facts | rates,
        )
    yield note("tipping_point", text, odds=odds, changes="verdict", upward=upward, **facts)


def _judged(ruling: Verdict, attributes: Sequence[Attribute]) -> Attribute:
    place = ruling.attribute, ruling.by, ruling.slice
    return next(each for each in attributes if (each.name, each.by, each.slice) == place)


def _odds_or_never(ruling: Verdict) -> float:
    return float(np.nan_to_num(ruling.tipping_odds, nan=np.inf, posinf=1e300))
