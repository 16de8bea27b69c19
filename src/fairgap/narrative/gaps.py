"""Who fares worse, by how much, how many people that is, and how sure it is.

>>> import numpy as np
>>> from fairgap.measures.comparison import mark_clear
>>> from fairgap.measures.definitions import MEASURES
>>> from fairgap.measures.membership import Membership
>>> from fairgap.measures.tally import Tally
>>> tally = Tally.of_rows(decision=np.repeat([1, 0, 1, 0], [60, 40, 30, 70]))
>>> sex = Membership.of_codes("sex", ("M", "F"), 0, tally, np.repeat([0, 1], 100))
>>> gaps = ranked_gaps(mark_clear([sex.compare(MEASURES["selection_rate"])]))
>>> [found] = who_fares_worse(gaps, Terms())
>>> found.code, found.facts["group"], round(found.facts["people"])
('gap', 'F', 15)
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import listed
from fairgap.measures.comparison import Comparison, Gap
from fairgap.narrative.terms import Terms, between, likely, pair, standing
from fairgap.table.groups import REST

MOST_LINES = 5


def ranked_gaps(
    comparisons: Iterable[Comparison], attributes: Sequence[Attribute] = ()
) -> list[Gap]:
    """Clear gaps first, and then by the least number of people that each can affect.

    An intersection repeats its parts, so it follows them. So does a group that fares better than
    a reference which the user named.
    """
    joint = {attribute.name for attribute in attributes if len(attribute.parts) > 1}
    named = {attribute.name for attribute in attributes if attribute.reference_named}

    def rank(gap: Gap) -> tuple[bool, bool, bool, float]:
        name = gap.comparison.attribute
        is_ahead = gap.is_clear and not gap.is_adverse and name in named
        least = gap.low if gap.estimate > 0 else -gap.high
        # An unclear gap's least is below zero, so size must shrink it and not stretch it.
        weighed = least * _exposed(gap) if least > 0 else least
        return not gap.is_clear, name in joint, is_ahead, -weighed

    return sorted((gap for comparison in comparisons for gap in comparison.gaps()), key=rank)


def leading_gaps(ranked: Sequence[Gap]) -> dict[str, Gap]:
    """The first gap of each attribute."""
    leading: dict[str, Gap] = {}
    for gap in ranked:
        leading.setdefault(gap.comparison.attribute, gap)
    return leading


def who_fares_worse(
    ranked: Sequence[Gap], terms: Terms, besides: Sequence[Finding] = ()
) -> Iterator[Finding]:
    """The first clear gaps, leaving room for the findings `besides`. Each attribute gets one.

    A group is named once, even if it is the reference and fares worse than every other.
    """
    lines = max(MOST_LINES - sum(finding.place not in (None, "reading") for finding in besides), 1)
    leading, others = leading_gaps(ranked), []
    told: set[tuple[str, str]] = set()
    for gap in (gap for gap in ranked if gap.is_clear):
        group = gap.comparison.attribute, gap.worse_off
        if len(told) < lines and group not in told:
            told.add(group)
            yield alert("gap", _worse_off(gap, terms), **gap_facts(gap)).at("who")
        elif gap is leading[gap.comparison.attribute]:
            yield alert("gap", _worse_off(gap, terms), **gap_facts(gap))
        else:
            others.append(gap)
    unclear = [
        _no_clear_gap(gap, len(ranked), terms) for gap in leading.values() if not gap.is_clear
    ]
    room = lines - len(told)
    yield from (*unclear[:room], *besides, *unclear[room:])
    if others:
        text = f"Other gaps are clear too: {listed(map(standing, others), 8)}."
        yield caution("more_gaps", text, gaps=[gap_facts(gap) for gap in others])


def certainty(ranked: Sequence[Gap]) -> Iterator[Finding]:
    """How far chance could have moved the first gap."""
    for gap in ranked[:1]:
        comparison, side = gap.comparison, gap_facts(gap) if gap.is_clear else gap.facts
        if gap.is_clear:
            text = f"The gap between {pair(gap)} is too large to put down to chance."
        else:
            text = f"Chance alone could explain the gap between {pair(gap)}."
        text += (
            f" With {numbers.level(comparison.confidence)} confidence, {side['group']} is "
            f"{between(comparison.measure, side['low'], side['high'])}."
        )
        yield note("certainty", text, clear=gap.is_clear, **gap.facts).at("sure")


def further_gap(ranked: Sequence[Gap], terms: Terms) -> Iterator[Finding]:
    """The first clear gap in a measure that the findings do not lead with."""
    for gap in (gap for gap in ranked[:1] if gap.is_clear):
        yield caution("further_gap", _worse_off(gap, terms), **gap_facts(gap))


def error_gaps(ranked: Iterable[Sequence[Gap]], terms: Terms) -> Iterator[Finding]:
    """For each attribute, its first clear gap in each of some measures that need the truth."""
    found: dict[str, list[Gap]] = {}
    for gaps in ranked:
        for attribute, gap in leading_gaps([gap for gap in gaps if gap.is_clear]).items():
            found.setdefault(attribute, []).append(gap)
    for attribute, gaps in found.items():
        clauses = "; ".join(_rates(gap, terms) for gap in gaps)
        text = f"Errors differ clearly by {terms.column(attribute)}: {clauses}."
        yield caution("error_gap", text, attribute=attribute, gaps=[gap.facts for gap in gaps])


def undefined(comparisons: Iterable[Comparison]) -> Iterator[Finding]:
    causes: dict[tuple[str, str], list[str]] = {}
    for comparison in comparisons:
        attribute, measure = comparison.attribute, comparison.measure
        names = [label for label in comparison.labels if label != REST]
        for reason in filter(None, comparison.reasons[: len(names)]):
            causes.setdefault((measure.name, f"The {measure.label}"), []).append(reason)
        if len(names) < 2:
            text = f"{attribute} has only one group, {names[0]}, so nothing is compared."
            yield caution("one_group", text, attribute=attribute, group=names[0]).at("who")
        elif comparison.rates.estimate[comparison.reference] == 0:
            figure = measure.name, f"The ratio of the {measure.label}"
            reason = f"that of the reference, {names[comparison.reference]}, is 0"
            causes.setdefault(figure, []).append(reason)
    for (name, words), reasons in causes.items():
        text = f"{words} is undefined where {listed(reasons, 2)}."
        yield note("undefined", text, measure=name, reasons=reasons)


def gap_facts(gap: Gap) -> dict[str, Any]:
    """As `Gap.facts`, but from the side of whichever of the two fares worse."""
    facts, rows = gap.facts, gap.comparison.rates.rows[gap.at]
    if not gap.is_adverse:
        rows = gap.comparison.rates.rows[gap.comparison.reference]
        facts |= {"group": gap.reference, "reference": gap.group}
        facts |= {"rate": gap.reference_rate, "reference_rate": gap.rate}
        facts |= {"estimate": -gap.estimate, "low": -gap.high, "high": -gap.low}
    has_ratio = facts["reference_rate"] > 0 and facts["rate"] >= 0
    is_share = gap.comparison.measure.is_proportion
    return facts | {
        "ratio": facts["rate"] / facts["reference_rate"] if has_ratio else None,
        "rows": float(rows),
        "people": abs(gap.estimate) * _exposed(gap) if is_share else float(rows),
        "clear": gap.is_clear,
    }


def _exposed(gap: Gap) -> float:
    """Times a difference in rates, the shortfall: the people whom one common rate would change."""
    rows = gap.comparison.rates.rows[[gap.at, gap.comparison.reference]]
    return float(rows.prod() / rows.sum()) if rows.sum() > 0 else 1.0


def _worse_off(gap: Gap, terms: Terms) -> str:
    measure, facts = gap.comparison.measure, gap_facts(gap)
    group, reference, ratio = facts["group"], facts["reference"], facts["ratio"]
    rates = (
        f"{measure.unit.value(facts['rate'])} against {measure.unit.value(facts['reference_rate'])}"
    )
    opening, everyone = _opening(gap, terms), terms.people(facts["rows"])
    event = terms.event(measure)
    if event is None:
        side = "lower" if facts["estimate"] < 0 else "higher"
        return (
            f"{opening}, {group} ({everyone}) has a {side} {terms.figure(measure)} than "
            f"{reference}: {rates}, a gap of {measure.unit.gap(abs(gap.estimate), '')}."
        )
    if ratio is None:
        contrast = f"{event} in {rates}"
    elif measure.higher_is_better:
        contrast = f"{event} at {numbers.percent(ratio)} of that rate ({rates})"
    else:
        contrast = (
            f"{event} {numbers.fixed(ratio, 2 if ratio < 1.5 else 1)} times as often ({rates})"
        )
    return (
        f"{opening}, {group} fares worse than {reference}: {contrast}. About "
        f"{facts['people']:,.0f} of its {everyone} would fare better at equal rates."
    )


def _no_clear_gap(gap: Gap, scanned: int, terms: Terms) -> Finding:
    text = (
        f"{_opening(gap, terms)}, no gap is clear, which does not show that there is none: "
        f"{standing(gap)}, and {likely(gap)}."
    )
    if gap.low > 0 or gap.high < 0:
        text += f" One of {scanned:,} comparisons could stand out that far by chance."
    return note("no_clear_gap", text, comparisons=scanned, **gap_facts(gap)).at("who")


def _opening(gap: Gap, terms: Terms) -> str:
    comparison = gap.comparison
    return f"By {terms.column(comparison.attribute)}{terms.where(comparison.by, comparison.slice)}"


def _rates(gap: Gap, terms: Terms) -> str:
    measure = gap.comparison.measure
    return (
        f"the {terms.figure(measure)} is {measure.unit.value(gap.rate)} for {gap.group} and "
        f"{measure.unit.value(gap.reference_rate)} for {gap.reference}"
    )
