"""The verdict on each requirement, the group that decided it, and what would settle it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fairgap.analysis.conclusion import conclude
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.judging import Verdict, deciding, overall_status
from fairgap.analysis.verdict.requirements import FAIL, PASS, UNDECIDED, Requirement
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import listed
from fairgap.narrative.terms import Terms
from fairgap.narrative.unknown_groups import fared_at_shift

# From the worst down.
VERDICT_WORDS = {FAIL: "Not met", UNDECIDED: "Too close to call", PASS: "Met"}
VERDICT_LEVELS = {FAIL: alert, UNDECIDED: caution, PASS: note}
_WHO = ("attribute", "group", "reference")


def verdict_findings(
    verdicts: Sequence[Verdict], attributes: Sequence[Attribute], terms: Terms, setting: str = ""
) -> Iterator[Finding]:
    """For each requirement, failures first. `attributes` are those that were judged.

    A `setting` follows the opening word, as in "with the new score".
    """
    by_requirement: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        by_requirement.setdefault(str(verdict.requirement), []).append(verdict)
    for each in sorted(
        by_requirement.values(), key=lambda each: list(VERDICT_WORDS).index(overall_status(each))
    ):
        decisive = deciding(each)
        yield from _decisive(decisive, each, _judged(decisive, attributes), terms, setting)
        yield from _tipping(decisive, each, attributes, terms)


def _decisive(
    verdict: Verdict, verdicts: Sequence[Verdict], attribute: Attribute, terms: Terms, setting: str
) -> Iterator[Finding]:
    """One sentence that can open a report, and then what more there is to say."""
    wanted, status = verdict.requirement, verdict.status
    is_estimated = attribute.known is None and verdict.method == "auto"
    alike = [each for each in verdicts if each.status == status and each is not verdict]
    alike.sort(key=lambda each: float(wanted.margins(*np.array([each.low, each.high]))[1]))
    others = [
        terms.group(each.attribute, each.group) + terms.place_of(vars(each))
        for each in alike
        if each.group and status != PASS
    ]
    opening = " ".join(filter(None, [VERDICT_WORDS[status], setting]))
    if verdict.reason:
        undecided = " ".join(filter(None, ["Undecided", setting]))
        text = (
            f"{undecided}: the {terms.figure(wanted.measure)}{terms.at_stage(verdict.stage)} "
            f"cannot be judged, because {verdict.reason}."
        )
    else:
        nearest = "nearest the limit, " if status == PASS and alike else ""
        figures = _figures(verdict, attribute, is_estimated, terms)
        text = f"{opening}: {nearest}{_against_limit(verdict, *figures, terms)}."
    names = (*_WHO, "method", "estimate", "low", "high", "robust", "reason", "by", "slice")
    facts = {name: getattr(verdict, name) for name in names}
    facts |= {"requirement": str(wanted), "measure": wanted.measure.name, "others": others}
    facts |= {"stage": verdict.stage} if verdict.stage else {}
    yield VERDICT_LEVELS[status]("verdict", text, verdict=status, **facts).at("verdict")
    details = (
        [_doubt(verdict, is_estimated, terms)] if status == UNDECIDED and not verdict.reason else []
    )
    if others:
        details.append(f"Also {'failing' if status == FAIL else 'undecided'}: {listed(others, 3)}.")
    if details:
        yield note("verdict_detail", " ".join(details), **facts).at("verdict")


def _figures(
    verdict: Verdict, attribute: Attribute, is_estimated: bool, terms: Terms
) -> tuple[str, str]:
    """The figure, and a clause with the second where two lead. Estimated groups give a range."""
    written = partial(_written, verdict.requirement)
    if is_estimated and numbers.is_number(verdict.lowest + verdict.highest):
        return " to ".join(dict.fromkeys(map(written, (verdict.lowest, verdict.highest)))), ""
    if np.isinf(verdict.estimate):
        return f"at least {written(verdict.low)}", ""
    if not (numbers.is_number(verdict.robust) and _two_figures_lead(verdict, attribute)):
        return written(verdict.estimate), ""
    recorded = f" where {terms.column(verdict.attribute)} is recorded"
    second = f"{recorded} ({written(verdict.robust)} allowing for the unknown)"
    return written(verdict.estimate), second


def _two_figures_lead(verdict: Verdict, attribute: Attribute) -> bool:
    comparisons = attribute.comparisons([verdict.requirement.measure], 0.95)
    involved = (verdict.group, verdict.reference)
    both_lead = any(each.other for each in conclude(comparisons) if each.gap.group in involved)
    return both_lead or verdict.plain_status != verdict.status


def _against_limit(verdict: Verdict, figure: str, second: str, terms: Terms) -> str:
    wanted = verdict.requirement
    group, reference = (
        terms.group(verdict.attribute, str(name)) for name in (verdict.group, verdict.reference)
    )
    subject = (
        f"the {terms.figure(wanted.measure)} of {group} ({terms.column(verdict.attribute)})"
        f"{terms.place_of(vars(verdict))}"
    )
    limit = _written(wanted, wanted.limit)
    if wanted.contrast == "ratio":
        bound = "at least" if wanted.operator == ">=" else "at most"
        return f"{subject} is {figure} of that of {reference}{second}, and must be {bound} {limit}"
    if wanted.is_symmetric:
        limit = f"{wanted.measure.unit.gap(wanted.limit, '')} either way"
    return f"{subject} differs from that of {reference} by {figure}{second}; the limit is {limit}"


def _doubt(verdict: Verdict, is_estimated: bool, terms: Terms) -> str:
    causes = "Chance"
    if verdict.method != "known" and not is_estimated:
        causes += f" and the people of unknown {terms.column(verdict.attribute)}"
    span = numbers.span(verdict.low, verdict.high, partial(_written, verdict.requirement))
    text = f"{causes} could make that {span or 'anything'}."
    if verdict.plain_status != UNDECIDED and verdict.method != "robust" and not is_estimated:
        text += f" Leaving those people out, it would {verdict.plain_status}."
    return text


def _written(wanted: Requirement, value: float | None) -> str:
    return numbers.percent(value) if wanted.contrast == "ratio" else wanted.measure.unit.gap(value)


def _tipping(
    decisive: Verdict, verdicts: Sequence[Verdict], attributes: Sequence[Attribute], terms: Terms
) -> Iterator[Finding]:
    """A pass falls with the first group to go, and a failure with the last."""
    verdict = decisive
    if decisive.status == FAIL:
        verdict = max((other for other in verdicts if other.status == FAIL), key=_odds_or_never)
    elif decisive.status == PASS:
        verdict = min(verdicts, key=_odds_or_never)
    if np.isnan(verdict.tipping_odds) or verdict.group is None or verdict.reference is None:
        return
    name, odds = terms.column(verdict.attribute), verdict.tipping_odds
    outcome = "failure" if verdict.plain_status == FAIL else "pass"
    least, most = verdict.requirement.allowed
    nearer_floor = verdict.estimate - least < most - verdict.estimate
    upward, groups = nearer_floor == (outcome == "failure"), (verdict.group, verdict.reference)
    facts: dict[str, object] = {
        "attribute": verdict.attribute,
        "measure": verdict.requirement.measure.name,
        "group": groups[0],
        "reference": groups[1],
    }
    text = f"No shift among the people of unknown {name} undoes that {outcome}."
    if np.isfinite(odds):
        attribute, measure = _judged(verdict, attributes), verdict.requirement.measure
        claim, rates = fared_at_shift(attribute, measure, groups, odds, upward)
        text = f"Both estimates point to a {outcome}. To undo it, {claim}."
        facts |= rates
    finding = note("tipping_point", text, odds=odds, changes="verdict", upward=upward, **facts)
    # Only the shift keeps such a verdict open, so the reader needs to know what it would take.
    yield finding.at("verdict" if verdict.status == UNDECIDED else None)


def _judged(verdict: Verdict, attributes: Sequence[Attribute]) -> Attribute:
    place = verdict.attribute, verdict.by, verdict.slice, verdict.stage
    return next(
        attribute
        for attribute in attributes
        if (attribute.name, attribute.by, attribute.slice, attribute.stage) == place
    )


def _odds_or_never(verdict: Verdict) -> float:
    return float(np.nan_to_num(verdict.tipping_odds, nan=np.inf, posinf=1e300))


def settling(verdicts: Sequence[Verdict], rows: int, terms: Terms) -> Iterator[Finding]:
    """One failure settles a verdict, but a pass needs every group to pass."""
    if not verdicts or overall_status(verdicts) != UNDECIDED:
        return
    undecided = [
        verdict for verdict in verdicts if verdict.status == UNDECIDED and not verdict.reason
    ]
    growth = [(verdict, _growth(verdict)) for verdict in undecided]
    failing = [pair for pair in growth if _in_the_end(pair[0]) == FAIL and math.isfinite(pair[1])]
    stuck = [verdict for verdict in undecided if _in_the_end(verdict) == UNDECIDED]
    if failing:
        yield _rows_needed(*min(failing, key=lambda pair: pair[1]), rows, terms)
    elif stuck:
        yield _rows_cannot_help(deciding(stuck), terms)
    elif growth:
        yield _rows_needed(*max(growth, key=lambda pair: pair[1]), rows, terms)


def _in_the_end(verdict: Verdict) -> str:
    """The verdict with no sampling error left. An estimate on the limit itself never settles."""
    ends = np.array([verdict.lowest, verdict.highest])
    if np.isclose(verdict.requirement.margins(*ends), 0, atol=1e-9).any():
        return UNDECIDED
    return str(verdict.requirement.judge(*ends))


def _growth(verdict: Verdict) -> float:
    """How many times today's rows it takes, since a margin shrinks with their square root."""
    wanted = verdict.requirement
    ends = np.array([verdict.low, verdict.high, verdict.lowest, verdict.highest])
    if wanted.contrast == "ratio" and wanted.limit > 0 and (ends > 0).all():
        wanted, ends = replace(wanted, limit=math.log(wanted.limit)), np.log(ends)
    side = int(_in_the_end(verdict) == FAIL)
    now, final = wanted.margins(*ends[:2])[side], wanted.margins(*ends[2:])[side]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.nan_to_num(((final - now) / final) ** 2, nan=np.inf, posinf=np.inf))


def _rows_needed(verdict: Verdict, growth: float, rows: int, terms: Terms) -> Finding:
    outcome, facts = _in_the_end(verdict), _facts(verdict)
    if not math.isfinite(growth):
        text = (
            f"There are too few in {verdict.group} or {verdict.reference} to say what it would "
            "take."
        )
        return note("rows_needed", text, rows=None, verdict=outcome, **facts).at("next")
    more = max(rows * (growth - 1), 1)
    step = 10 ** max(math.floor(math.log10(more)) - 1, 0)
    more = math.ceil(more / step) * step
    text = (
        f"If the figures for {verdict.group} and {verdict.reference}"
        f"{terms.at_stage(verdict.stage)} hold, about another "
        f"{terms.people(more)}, in today's mix, would settle it as a "
        f"{'failure' if outcome == FAIL else 'pass'}."
    )
    return note("rows_needed", text, rows=more, verdict=outcome, **facts).at("next")


def _rows_cannot_help(verdict: Verdict, terms: Terms) -> Finding:
    name, facts = terms.column(verdict.attribute), _facts(verdict)
    text = "At these figures, no number of further rows would settle it: "
    if math.isclose(verdict.lowest, verdict.highest):
        text += f"{verdict.group} stands right at the limit."
        return caution("more_rows_cannot_help", text, cause="at_limit", **facts).at("next")
    text += (
        f"the doubt comes from the people of unknown {name}. Find out their groups, or accept a "
        "verdict that assumes more about them."
    )
    # A tipping point exists only where the robust estimate settles the verdict by itself.
    if verdict.method != "robust" and not np.isnan(verdict.tipping_odds):
        facts["flags"] = ["--method", "robust"]
    return caution("more_rows_cannot_help", text, cause="unknown_groups", **facts).at("next")


def _facts(verdict: Verdict) -> dict[str, object]:
    names = (*_WHO, "by", "slice", "lowest", "highest")
    facts = {name: getattr(verdict, name) for name in names}
    return facts | {"requirement": str(verdict.requirement)}
