"""Conclusions in words: the sentence that opens a report, who fares worse, and how surely.

Each function takes conclusions in their ranked order.

>>> import numpy as np
>>> from fairgap.analysis.conclusion import conclude
>>> from fairgap.measures.definitions import MEASURES
>>> from fairgap.measures.membership import Membership
>>> from fairgap.measures.tally import Tally
>>> tally = Tally.of_rows(decision=np.repeat([1, 0, 1, 0], [60, 40, 30, 70]))
>>> sex = Membership.of_codes("sex", ("M", "F"), 0, tally, np.repeat([0, 1], 100))
>>> conclusions = conclude([sex.compare(MEASURES["selection_rate"])])
>>> headline(conclusions, Terms(benefit="hired")).text
'The F group was hired less often than the M group, by more than chance explains.'
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fairgap.analysis.conclusion import TOO_FEW, Conclusion, any_can_lead, first_of_each
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.units import PerHead
from fairgap.core.words import capital, listed
from fairgap.measures.comparison import Comparison, Gap
from fairgap.narrative.terms import (
    Terms,
    as_often,
    between,
    fares_worse,
    likely,
    pair,
    size,
    standing,
)
from fairgap.table.groups import REST

_MOST_GROUPS_TOLD, _MOST_SLICES_TOLD = 3, 2


def headline(
    conclusions: Sequence[Conclusion],
    terms: Terms,
    setting: str = "",
    rider: str = "",
    can_clear: bool = True,
) -> Finding:
    """The one sentence that concludes, from the first of the `conclusions`.

    A `setting` opens it, as in "in March". A `rider` follows a clear gap, as in "though not among
    comparable people". Unless `can_clear`, something else is in doubt, and no gap is ruled out.
    """
    leading = next((conclusion for conclusion in conclusions if not conclusion.is_incidental), None)
    leading = leading or next(iter(conclusions), None)
    if leading is None:
        text = "there are no two groups to compare"
    elif leading.stands_out:
        leading = leading.from_worse_side()
        text = _claim(leading, terms, rider)
    else:
        text = _no_claim(conclusions, terms, can_clear)
    if leading and leading.comparison.adjusted:
        setting = " ".join(filter(None, [setting, "among comparable people"]))
    facts = leading.facts if leading else {"status": "too_few"}
    level = note if not (leading and leading.stands_out) else alert if leading.is_clear else caution
    sentence = capital(f"{setting}, {text}." if setting else f"{text}.")
    return level("conclusion", sentence, **facts).at("conclusion")


def who_fares_worse(
    conclusions: Sequence[Conclusion], terms: Terms, setting: str = "", code: str = "gap"
) -> Iterator[Finding]:
    """The first gaps that stand out, and then the first gap of each other attribute.

    A group is named once, even if it is the reference and fares worse than every other.
    """
    firsts, others = list(first_of_each(conclusions).values()), list[Conclusion]()
    named: set[tuple[str, str]] = set()
    for conclusion in (conclusion for conclusion in conclusions if conclusion.stands_out):
        worse = conclusion.from_worse_side()
        group = worse.comparison.attribute, worse.gap.group
        is_ahead = worse.status == "better"
        is_minor = (conclusion.is_incidental or is_ahead) and conclusion is not conclusions[0]
        has_room = len(named) < _MOST_GROUPS_TOLD and group not in named and not is_minor
        if has_room or conclusion in firsts:
            named.add(group)
            finding = (alert if worse.is_clear else caution)(
                code, _gap_in_words(worse, terms, setting), **gap_facts(worse)
            )
            yield finding.at("who" if has_room else None)
        else:
            others.append(worse)
    for conclusion in (first for first in firsts if not first.stands_out):
        attribute = conclusion.comparison.attribute
        has_joint = any(c.stands_out and c.comparison.attribute == attribute for c in conclusions)
        text = _no_gap_in_words(conclusion, terms, setting, ", joint cases aside" * has_joint)
        facts = gap_facts(conclusion) | {"comparisons": conclusion.compared}
        yield note(f"no_clear_{code}", text, **facts).at(None if " & " in attribute else "who")
    if others:
        text = f"Other gaps stand out too: {listed((standing(other.gap) for other in others), 8)}."
        level = note if all(other.is_incidental for other in others) else caution
        yield level("more_gaps", text, gaps=list(map(gap_facts, others)))


def first_that_stands_out(*questions: Sequence[Conclusion]) -> Sequence[Conclusion]:
    """The conclusions of the first question in which a gap can lead, or else none."""
    return next(filter(any_can_lead, questions), [])


def rider(raw: Conclusion, adjusted: Sequence[Conclusion]) -> str:
    """What becomes of a clear raw gap among comparable people of its slice, to end a sentence."""
    if raw.comparison.adjusted:
        return ""
    place = raw.comparison.by, raw.comparison.slice
    alike = raw.twin_among(
        each for each in adjusted if (each.comparison.by, each.comparison.slice) == place
    )
    if alike is None or not numbers.is_number(alike.gap.estimate):
        return ""
    if alike.status == "depends_on_unknown":
        return "though among comparable people the missing groups leave it open"
    agreement, told = alike.gap.side * raw.gap.side, raw.from_worse_side().gap
    if agreement < 0 and not told.comparison.measure.is_proportion:
        side = "lower" if told.estimate < 0 else "higher"
        return f"but among comparable people it is clearly {side} for {told.reference_title}"
    return fate(agreement, "among comparable people")


def fate(agreement: int, where: str) -> str:
    """`agreement` is 1 if a gap stays clear there, -1 if it clearly reverses, or else 0."""
    if agreement > 0:
        return f"and a clear gap remains {where}"
    return f"though {where} the gap {'runs the other way' if agreement else 'could be chance'}"


def gaps_in_slices(
    code: str,
    conclusions: Sequence[Conclusion],
    terms: Terms,
    adjusted: Sequence[Conclusion] = (),
    **facts: Any,
) -> Iterator[Finding]:
    """Those that stand out, even allowing for the number of slices.

    The `adjusted` conclusions say what becomes of a raw gap among comparable people.
    """

    def clause(conclusion: Conclusion) -> str:
        gap, comparison = conclusion.from_worse_side().gap, conclusion.comparison
        ending = "though the unknown groups leave it open"
        if conclusion.is_clear:
            ending = rider(conclusion, adjusted)
        words = terms.standing(gap) + terms.where(comparison.by, comparison.slice)
        return f"{words}, {ending}" if ending else words

    if told := [conclusion for conclusion in conclusions if conclusion.stands_out]:
        standing_out = [conclusion.from_worse_side() for conclusion in told]
        clauses = map(clause, told[:_MOST_SLICES_TOLD])
        first, more = standing_out[0], len(standing_out) - _MOST_SLICES_TOLD
        opening = "Before allowing for any factor" if adjusted else "Looking closer"
        opening = "Among comparable people" if first.comparison.adjusted else opening
        text = f"{opening}, {'; '.join(clauses)}{f'; and so on in {more:,} more' * (more > 0)}."
        facts = gap_facts(first) | {"gaps": list(map(gap_facts, standing_out))} | facts
        yield (alert if first.is_clear else caution)(code, text, **facts).at("who")


def certainty(conclusions: Sequence[Conclusion], terms: Terms) -> Iterator[Finding]:
    """The interval that the first conclusion rests on. An unclear raw gap's line gives it too."""
    for conclusion in (each for each in conclusions[:1] if numbers.is_number(each.gap.estimate)):
        gap = conclusion.from_worse_side().gap
        comparison, measure = gap.comparison, gap.comparison.measure
        tests = f" in {count(conclusion.compared, 'comparison')}" * (conclusion.compared > 1)
        is_plain = measure.is_proportion and not measure.is_of_events
        quantity = (
            "" if is_plain else f"{'the ' * measure.is_of_events}{terms.quantity(comparison)} for "
        )
        text = (
            f"Allowing for chance{tests}, {quantity}{gap.title} is "
            f"{between(measure, gap.low, gap.high)} than "
            f"{'for ' * bool(quantity)}{gap.reference_title}"
        )
        if times := as_often(gap, likely=True):
            text = f"Allowing for chance{tests}, {terms.per_head(gap, times)}"
        if not (numbers.is_number(gap.low) and numbers.is_number(gap.high)):
            text = f"There is too little to go on to put a range on the gap between {pair(gap)}"
        text += " among comparable people" * comparison.adjusted
        text += terms.where(comparison.by, comparison.slice)
        if conclusion.other and comparison.method == "known":
            text += f" where {terms.column(comparison.attribute)} is recorded"
        code = "adjusted_certainty" if comparison.adjusted else "certainty"
        is_news = comparison.adjusted or (
            conclusion.is_clear and not comparison.method.startswith("proxy")
        )
        yield note(code, f"{text}.", **conclusion.facts).at("sure" if is_news else None)


def collect_groups(conclusions: Iterable[Conclusion], terms: Terms) -> Iterator[Finding]:
    """The next step, if the first gap that can lead depends on the unknown."""
    first = next((conclusion for conclusion in conclusions if conclusion.can_lead), None)
    if first and first.status == "depends_on_unknown":
        name = terms.column(first.comparison.attribute)
        yield next_step(
            "collect_groups", f"Find out the {name} of more of these people, to help settle it."
        )


def after_fetching(steps: Sequence[Finding], findings: Iterable[Finding]) -> Iterator[Finding]:
    """The `steps`, after one more if they ask for data that an engine's sample left behind."""
    for sample in [each for each in findings if each.code == "engine_sample"][:1]:
        # It is only a note where the engine counted every row.
        asking = {"collect_groups"} if sample.level == "note" else {"collect_groups", "more_rows"}
        if any(step.facts["step"] in asking for step in steps):
            text = "First fetch more rows from the engine: the sample may be what leaves this open."
            yield next_step("fetch_rows", text, flags=sample.facts["flags"])
    yield from steps


def beside(gap: Gap, quoted: Gap) -> str:
    """Another figure for a gap that was just quoted: '7.4 points, and could be chance'."""
    if times := as_often(gap):
        return f"{times}, and {sureness(gap)}"
    direction = " the other way" if gap.estimate * quoted.estimate < 0 else ""
    return f"{size(gap.comparison.measure, gap.estimate)}{direction}, and {sureness(gap)}"


def second_figure(conclusion: Conclusion) -> str:
    """A sentence to append where two figures lead."""
    if conclusion.other is None:
        return ""
    is_known = conclusion.comparison.method == "known"
    opening = "Allowing for the unknown" if is_known else "By another assumption"
    return f" {opening}, it is {beside(conclusion.other, conclusion.gap)}."


def sureness(gap: Gap) -> str:
    return "is more than chance explains" if gap.side else "could be chance"


def next_step(step: str, text: str, **remedy: list[str]) -> Finding:
    """A step in words. A `remedy` adds the `flags` or the `command` that take it."""
    return note("next_step", text, step=step, **remedy).at("next")


def when_nothing_stands_out(
    conclusions: Sequence[Conclusion], passes: bool = False, is_undecided: bool = False
) -> Finding:
    """Nothing calls for action only if a gap that matters is ruled out, for every group.

    A requirement that `passes` has said what matters.
    """
    still_open = [
        conclusion for conclusion in conclusions if not (passes or conclusion.rules_out_harm)
    ]
    aside = sorted(
        {group for conclusion in conclusions for group in conclusion.comparison.set_aside}
    )
    if conclusions and not (still_open or aside or any_can_lead(conclusions) or is_undecided):
        text = "By the limit that you set, nothing calls" if passes else "Nothing here calls"
        return next_step("repeat", f"{text} for action. Look again when there are new rows.")
    places = (
        title + Terms().where(each.comparison.by, each.comparison.slice)
        for each in still_open
        for title in _short_of_rows(each)
    )
    groups = listed(dict.fromkeys([*places, *aside]), 3)
    text = "Gather more rows, such as another period's, before you rely on this"
    return next_step("more_rows", f"{text} for {groups}." if groups else f"{text}.")


def error_gaps(by_measure: Iterable[Sequence[Conclusion]], terms: Terms) -> Iterator[Finding]:
    """For each attribute, its first clear gap in each of some measures that need the truth."""
    clear: dict[str, list[Gap]] = {}
    for conclusions in by_measure:
        for attribute, first in first_of_each(c for c in conclusions if c.is_clear).items():
            clear.setdefault(attribute, []).append(first.gap)
    for attribute, gaps in clear.items():
        clauses = "; ".join(f"the {terms.figure(g.comparison.measure)} is {_both(g)}" for g in gaps)
        text = f"Errors differ clearly by {terms.column(attribute)}: {clauses}."
        yield caution("error_gap", text, attribute=attribute, gaps=[gap.facts for gap in gaps])


def further_gap(conclusions: Sequence[Conclusion], terms: Terms) -> Iterator[Finding]:
    """The first clear gap in a measure that the report does not lead with."""
    for worse in (each.from_worse_side() for each in conclusions[:1] if each.is_clear):
        yield caution("further_gap", _gap_in_words(worse, terms), **gap_facts(worse))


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


def gap_facts(conclusion: Conclusion) -> dict[str, Any]:
    """A conclusion's facts, with the ratio of its rates and every method's estimate."""
    gap = conclusion.gap
    estimates = {method: each.estimate for method, each in conclusion.by_method.items()}
    has_ratio = gap.reference_rate > 0 and gap.rate >= 0
    return conclusion.facts | {
        "ratio": gap.rate / gap.reference_rate if has_ratio else None,
        "estimates": estimates,
        "lowest": min(estimates.values()),
        "highest": max(estimates.values()),
    }


def _short_of_rows(conclusion: Conclusion) -> list[str]:
    """The side that has too few, which may be the reference; or else the group."""
    gap, comparison = conclusion.gap, conclusion.comparison
    short = [side for side in (gap.at, comparison.reference) if comparison.rests_on[side] < TOO_FEW]
    return list(map(comparison.title, short or [gap.at]))


def _claim(conclusion: Conclusion, terms: Terms, rider: str) -> str:
    gap, is_sure = conclusion.strongest, conclusion.is_clear
    comparison, attribute = gap.comparison, terms.column(gap.comparison.attribute)
    group, reference = terms.subject(gap.title), terms.subject(gap.reference_title)
    where = terms.where(comparison.by, comparison.slice)
    if {1, -1} <= {each.side for each in conclusion.by_method.values()}:
        fared = "fared worse" if comparison.measure.has_direction else "is higher"
        return (
            f"whether {group} or {reference} {fared}{where} depends on the people of unknown "
            f"{attribute}"
        )
    often = "less" if gap.estimate < 0 else "more"
    if comparison.measure.is_per_head:
        # The heads are not the table's own people, so they are not called applicants.
        claim = (
            f"the {gap.title} group {'had' if is_sure else 'may have had'} "
            f"{'fewer' if gap.estimate < 0 else 'more'} {terms.events(comparison.measure)} per "
            f"head of its population than the {gap.reference_title} group{where}"
        )
    elif fact := terms.fact(comparison.measure, "is" if is_sure else "may be"):
        claim = f"{fact} {often} often for {group} than for {reference}{where}"
    elif terms.event(comparison.measure):
        verb = "may have been" if not is_sure else "were" if terms.noun else "was"
        happened = terms.happened(comparison.measure, verb)
        claim = f"{group} {happened} {often} often than {reference}{where}"
    else:
        claim = (
            f"{'the ' * comparison.measure.is_of_events}{terms.quantity(comparison)} "
            f"{'is' if is_sure else 'may be'} "
            f"{'lower' if gap.estimate < 0 else 'higher'} for {group} than for {reference}{where}"
        )
    if is_sure:
        return f"{claim}, {rider or 'by more than chance explains'}"
    if comparison.method.startswith("proxy"):
        return f"{claim}, but the estimated groups leave it open"
    return f"{claim}, but the missing data on {attribute} leave it open"


def _no_claim(conclusions: Sequence[Conclusion], terms: Terms, can_clear: bool) -> str:
    """It names the figure, since it says nothing of any other."""
    comparison = conclusions[0].comparison
    if all(conclusion.status == "too_few" for conclusion in conclusions):
        is_estimated = comparison.method.startswith("proxy")
        cause = (
            "the estimated groups say too little" if is_estimated else "there are too few people"
        )
        return f"{cause} to tell whether any group {fares_worse(comparison.measure)}"
    judged = "among the groups judged, " * any(
        conclusion.comparison.set_aside for conclusion in conclusions
    )
    text = f"{judged}no gap in {terms.figure(comparison.measure)} is clear"
    if can_clear and all(conclusion.rules_out_harm for conclusion in conclusions):
        return f"{text}, and one large enough to matter is ruled out"
    return f"{text}, but the data cannot rule out one large enough to matter"


def _gap_in_words(conclusion: Conclusion, terms: Terms, setting: str = "") -> str:
    gap, other, measure = conclusion.gap, conclusion.other, conclusion.comparison.measure
    opening = _opening(conclusion, terms, setting)
    if gap.comparison.method.startswith("proxy"):
        return f"{opening}, {_by_proxies(conclusion)}"
    if gap.comparison.adjusted:
        text = f"{opening}, {terms.standing(gap)}"
    elif as_often(gap):
        text = f"{opening}, {terms.standing(gap)}: {_both_per_head(gap)}"
    elif fact := terms.fact(measure):
        text = (
            f"{opening}, {fact} for {measure.unit.value(gap.rate)} of {gap.title}, against "
            f"{measure.unit.value(gap.reference_rate)} of {gap.reference_title}"
        )
    elif terms.event(measure):
        happened = terms.happened(measure, "were")
        text = (
            f"{opening}, {measure.unit.value(gap.rate)} of {gap.title} {happened}, against "
            f"{measure.unit.value(gap.reference_rate)} of {gap.reference_title}"
        )
        if not measure.higher_is_better and min(gap.rate, gap.reference_rate) > 0:
            text += f": {times_as_often(gap.rate, gap.reference_rate)} times as often"
    else:
        text = f"{opening}, the {terms.figure(measure)} is {_both(gap)}"
    if conclusion.people is not None and terms.event(measure):
        side = "fewer" if gap.estimate < 0 else "more"
        text += f". That is about {conclusion.people:,.0f} {side} among {terms.people(gap.rows)}"
    elif measure.is_per_head:
        events = round(gap.rate * gap.comparison.rates.weight[gap.at])
        text += f". That comes from {count(events, 'event')} for {gap.title}"
    elif measure.is_of_events:
        text += f". That rests on {count(gap.rows, 'search', 'searches')} of {gap.title}"
    else:
        text += f". That concerns {terms.people(gap.rows)}"
    if other is None:
        return f"{text}."
    return (
        f"{text}, and {sureness(gap)}. Allowing for the unknown, the gap is {beside(other, gap)}."
    )


def _by_proxies(conclusion: Conclusion) -> str:
    """One estimate by itself would shrink the gap, or rest on its own assumption alone."""
    gap, gaps = conclusion.gap, conclusion.by_method.values()
    lowest, *_, highest = sorted(each.estimate for each in (gap, *gaps))
    clearness = "more than chance explains" if conclusion.is_clear else "not clear"
    return (
        f"{gap.title} is {between(gap.comparison.measure, lowest, highest)} than "
        f"{gap.reference_title}, depending on what is assumed. That is {clearness}."
    )


def _no_gap_in_words(conclusion: Conclusion, terms: Terms, setting: str, proviso: str) -> str:
    gap, opening = conclusion.gap, _opening(conclusion, terms, setting) + proviso
    if not numbers.is_number(gap.estimate):
        reason = gap.comparison.gap_reason(gap.at, gap.comparison.reference)
        return f"{opening}, no gap can be measured: {reason}."
    if gap.comparison.method.startswith("proxy"):
        return f"{opening}, {_by_proxies(conclusion)}"
    doubt = "too few people to tell" if conclusion.status == "too_few" else "no gap is clear"
    text = f"{opening}, {doubt}: {standing(gap)}, and {likely(gap)}."
    if conclusion.other:
        text += f" Allowing for the unknown, the gap is {beside(conclusion.other, gap)}."
    return text


def _opening(conclusion: Conclusion, terms: Terms, setting: str) -> str:
    comparison = conclusion.comparison
    attribute = terms.column(comparison.attribute)
    words = f"by {attribute}"
    if conclusion.other and comparison.method == "known":
        words = f"where {attribute} is recorded"
    alike = "among comparable people" if comparison.adjusted and not setting else ""
    where = terms.where(comparison.by, comparison.slice).strip()
    return capital(", ".join(filter(None, [setting or where, alike, words])))


def times_as_often(rate: float, other: float) -> str:
    ratio = rate / other
    return numbers.fixed(ratio, 2 if ratio < 1.45 else 1)


def _both_per_head(gap: Gap) -> str:
    """'21.0 against 10.0 for every 1,000 people'."""
    rates, unit = (gap.rate, gap.reference_rate), gap.comparison.measure.unit
    if not isinstance(unit, PerHead):
        return " against ".join(map(unit.value, rates))
    heads = 100 if max(rates) >= 0.1 else 1_000 if max(rates) >= 0.002 else 100_000
    figures = " against ".join(numbers.fixed(rate * heads, 1) for rate in rates)
    return f"{figures} for every {heads:,} people"


def _both(gap: Gap) -> str:
    value = gap.comparison.measure.unit.value
    return (
        f"{value(gap.rate)} for {gap.title} and {value(gap.reference_rate)} for "
        f"{gap.reference_title}"
    )
