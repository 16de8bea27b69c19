"""What the people of unknown group could do to a gap."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import capital
from fairgap.measures.bounds import Bounds
from fairgap.measures.comparison import Comparison, Gap, mark_clear
from fairgap.measures.measure import Measure
from fairgap.narrative.terms import Terms, apart, between, pair, standing

# Estimates that differ by less than this share of the gap, or than its error, tell the same story.
_SLIGHT = 0.1
_MOST_DISAGREEMENTS = 3


def unknown_groups(
    attribute: Attribute, gap: Gap | None, terms: Terms, adjusted: Sequence[Comparison] = ()
) -> Iterator[Finding]:
    """For an attribute and its leading gap, if it has one.

    For a gap among comparable people, `adjusted` holds its comparisons by every method.
    """
    methods = by_method(attribute, gap, adjusted) if gap else {}
    if attribute.known is not None and attribute.unknown_rows:
        yield from _partly_known(attribute, gap, methods.get("robust"), terms)
    if gap and "proxy" in attribute.memberships:
        yield _proxies(attribute, gap, methods)


def by_method(
    attribute: Attribute, gap: Gap, adjusted: Sequence[Comparison] = ()
) -> dict[str, Gap]:
    """The same gap by each method that gives one."""
    first = gap.comparison
    if first.adjusted:
        place = first.attribute, first.by, first.slice
        comparisons = [each for each in adjusted if (each.attribute, each.by, each.slice) == place]
    else:
        comparisons = attribute.comparisons([first.measure], first.confidence)
    gaps = (each.gap(gap.group) for each in comparisons if gap.group in each.labels)
    return {
        found.comparison.method: found
        for found in gaps
        if found.reference == gap.reference and not np.isnan(found.estimate)
    }


def methods_disagree(
    attributes: Sequence[Attribute], measure: Measure, confidence: float, terms: Terms
) -> Iterator[Finding]:
    """Where the unknown move a gap by more than chance, in the whole table or in any slice."""
    modelled = [attribute for attribute in attributes if "robust" in attribute.memberships]
    changes = [(each, each.disagreement(measure, confidence)) for each in modelled]
    tested = [attribute for attribute, change in changes if change]
    found = []
    family = mark_clear(change for _, change in changes if change)
    for attribute, change in zip(tested, family, strict=True):
        known, robust = (attribute.compare(measure, confidence, way) for way in ("known", "robust"))
        found += [
            (attribute, known.gap(at), robust.gap(at))
            for at in sorted(change.clear)
            if abs(change.gap(at).estimate)
            > max(_SLIGHT * abs(known.gap(at).estimate), known.gap(at).se)
        ]
    found.sort(key=lambda each: (len(each[0].parts), each[0].by is not None, -_moved(*each[1:])))
    for attribute, known_gap, robust_gap in found[:_MOST_DISAGREEMENTS]:
        yield _disagreement(attribute, known_gap, robust_gap, terms)


def disagreeing(
    attribute: Attribute, known: Gap, robust: Gap | None, terms: Terms
) -> Iterator[Finding]:
    """For a gap among comparable people: each estimate lies outside the other's interval."""
    if robust and not any(
        first.low <= second.estimate <= first.high
        for first, second in ((known, robust), (robust, known))
    ):
        yield _disagreement(attribute, known, robust, terms)


def shift_in_words(
    attribute: str, group: str, reference: str, measure: Measure, odds: float, upward: bool
) -> str:
    """The tipping point, as a claim about people that could be true or false."""
    more, fewer = measure.sides if upward else measure.sides[::-1]
    return (
        f"among people of unknown {attribute}, the odds of being {group} rather than {reference} "
        f"were {numbers.fixed(odds, 2 if odds < 10 else 0)} times what their other data suggest "
        f"for {more}, and as many times lower for {fewer}"
    )


def fared_at_shift(
    attribute: Attribute, measure: Measure, groups: Sequence[str], odds: float, upward: bool
) -> tuple[str, dict[str, list[float]]]:
    """A tipping point as how the unknown of a group and of its reference would have fared."""
    assert attribute.robust is not None
    group, reference = groups
    shift = attribute.robust.shift(measure, *map(attribute.main.labels.index, groups))
    needed, expected = (shift.unknown_rates(times, upward).tolist() for times in (odds, 1))
    needs, expects = ([measure.unit.value(rate) for rate in rates] for rates in (needed, expected))
    text = (
        f"the unknown who are {group} would have to be at {needs[0]} and those who are "
        f"{reference} at {needs[1]}, where their other data suggest {' and '.join(expects)}"
    )
    return text, {"needed": needed, "expected": expected}


def _partly_known(
    attribute: Attribute, gap: Gap | None, robust: Gap | None, terms: Terms
) -> Iterator[Finding]:
    name, rows = terms.column(attribute.name), attribute.unknown_rows
    share = rows / attribute.main.tally.rows.sum()
    text = f"For {terms.people(rows)} ({numbers.percent(share)}), {name} is unknown."
    facts = {"attribute": attribute.name, "rows": rows, "share": share}
    if gap is None:
        yield note("unknown_groups", text, **facts).at("sure")
        return
    measure, bounds = gap.comparison.measure, _bounds(attribute, gap)
    can_reverse, odds = not (bounds.lowest > 0 or bounds.highest < 0), np.nan
    if robust:
        text += f" Allowing for them, {standing(robust)}."
        odds = _odds_to_close(attribute, robust, bounds) if gap.is_clear else np.nan
    if not can_reverse:
        text += " Whichever groups they are in, they cannot change who fares worse."
    elif robust and not np.isnan(odds):
        tipping = _tipping(attribute, robust, odds, name)
        text += f" {tipping.text}"
        yield tipping
    elif not np.isnan(bounds.lowest + bounds.highest):
        text += (
            f" At the extremes, {gap.group} is {between(measure, bounds.lowest, bounds.highest)}."
        )
    facts |= {"lowest": bounds.lowest, "highest": bounds.highest, "can_reverse": can_reverse}
    facts |= {"robust": robust.estimate if robust else None, "odds": odds}
    yield (caution if can_reverse else note)("unknown_groups", text, **(gap.facts | facts)).at(
        "sure"
    )
    if gap.comparison.adjusted:
        yield from disagreeing(attribute, gap, robust, terms)


def _bounds(attribute: Attribute, gap: Gap) -> Bounds:
    """A gap among comparable people has none."""
    first = gap.comparison
    if first.adjusted:
        return Bounds()
    return attribute.bounds(first.measure, "difference", gap.at, first.reference, first.confidence)


def _odds_to_close(attribute: Attribute, robust: Gap, bounds: Bounds) -> float:
    comparison = robust.comparison
    if not comparison.adjusted:
        return attribute.odds_to_reverse(comparison.measure, robust.at, bounds)
    return np.nan if comparison.odds_to_reverse is None else comparison.odds_to_reverse[robust.at]


def _tipping(attribute: Attribute, gap: Gap, odds: float, name: str) -> Finding:
    measure, upward, facts = gap.comparison.measure, gap.estimate < 0, gap.facts
    if np.isinf(odds):
        text = f"No shift among the people of unknown {name} closes the gap between {pair(gap)}."
    elif gap.comparison.adjusted:
        claim = shift_in_words(name, gap.group, gap.reference, measure, odds, upward)
        text = f"The gap would vanish if, {claim}."
    else:
        claim, rates = fared_at_shift(attribute, measure, (gap.group, gap.reference), odds, upward)
        text, facts = f"For the gap to vanish, {claim}.", facts | rates
    return note("tipping_point", text, odds=odds, changes="sign", **facts)


def _moved(known: Gap, robust: Gap) -> float:
    return abs(robust.estimate - known.estimate) * known.comparison.rates.rows[known.at]


def _disagreement(attribute: Attribute, known: Gap, robust: Gap, terms: Terms) -> Finding:
    rows, measure = attribute.unknown_rows, known.comparison.measure
    where = terms.where(attribute.by, attribute.slice)
    if known.comparison.adjusted:
        where += " among comparable people"
    text = (
        f"The {terms.people(rows)} of unknown {terms.column(attribute.name)} change the answer"
        f"{where}, by more than chance would: without them, {standing(known)}; allowing for them, "
        f"{apart(measure, robust.estimate)}."
    )
    facts = {"known": known.estimate, "robust": robust.estimate, "rows": rows}
    return alert("methods_disagree", text, **known.facts, **facts).at("sure")


def _proxies(attribute: Attribute, gap: Gap, methods: dict[str, Gap]) -> Finding:
    estimates = {name: each for name, each in methods.items() if name.startswith("proxy")}
    assumed = {
        "if the group itself plays no part": estimates.get("proxy"),
        "if names matter only through the group": (
            estimates.get("proxy_likelihood") or estimates.get("proxy_linear")
        ),
    }
    clauses = [f"{assumption}, {standing(each)}" for assumption, each in assumed.items() if each]
    text = "Nobody's group is known. " if attribute.known is None else "By the probabilities: "
    text += f"{capital('; '.join(clauses)) or 'They give no gap'}."
    facts = gap.facts | {"estimates": {name: each.estimate for name, each in estimates.items()}}
    bounds = Bounds() if attribute.known else _bounds(attribute, gap)
    if not np.isnan(bounds.lowest + bounds.highest):
        span = between(gap.comparison.measure, bounds.lowest, bounds.highest)
        text += f" Assuming neither, it is {span}."
        facts |= {"lowest": bounds.lowest, "highest": bounds.highest}
    return caution("proxy_estimates", text, **facts).at("sure")
