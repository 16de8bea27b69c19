"""What the people of unknown group could do to a conclusion."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fairgap.analysis.conclusion import Conclusion, first_of_each
from fairgap.analysis.groups.attribute import Attribute
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import capital, listed
from fairgap.measures.bounds import Bounds
from fairgap.measures.comparison import Gap
from fairgap.measures.measure import Measure
from fairgap.membership.likelihood import FittedMembership, Prior
from fairgap.narrative.conclusions import beside
from fairgap.narrative.terms import Terms, apart, as_often, fares_worse, pair, standing

_MOST_DISAGREEMENTS = 3
_FITTED = "proxy_likelihood"


def unknown_groups(
    attributes: Sequence[Attribute],
    conclusions: Sequence[Conclusion],
    terms: Terms,
    assessed: Mapping[str, int] | None = None,
) -> Iterator[Finding]:
    """For each attribute, about its first conclusion. Only the first attribute's is placed.

    The conclusions are those of the same slice as the attributes, raw or adjusted.
    `assessed` is each attribute's count of the unknown in the tables of Local Law 144.
    """
    firsts = first_of_each(conclusions)
    order = {name: place for place, name in enumerate(firsts)}
    for attribute in sorted(attributes, key=lambda each: order.get(each.name, len(order))):
        first = firsts.get(attribute.name)
        leads = first is None or first is conclusions[0] or first.other is not None
        if attribute.known is not None and attribute.unknown_rows:
            summary, *tipping = _partly_known(attribute, first, terms, assessed or {})
            yield from (summary.at("sure" if leads else None), *tipping)
        if first and "proxy" in attribute.memberships:
            yield from _unidentified(attribute, conclusions)
            yield _proxies(attribute, first)


def methods_disagree(conclusions: Sequence[Conclusion], terms: Terms) -> Iterator[Finding]:
    """Where the unknown move a gap by more than chance, raw or adjusted, in any slice."""

    def order(each: Conclusion) -> tuple[bool, bool, float]:
        moved = abs(each.by_method["robust"].estimate - each.gap.estimate) * each.gap.rows
        return " & " in each.comparison.attribute, each.comparison.by is not None, -moved

    differing = sorted(
        (conclusion for conclusion in conclusions if conclusion.methods_differ), key=order
    )
    for conclusion in differing[:_MOST_DISAGREEMENTS]:
        known, robust = conclusion.gap, conclusion.by_method["robust"]
        comparison = known.comparison
        where = terms.where(comparison.by, comparison.slice)
        where += " among comparable people" if comparison.adjusted else ""
        text = (
            f"The people of unknown {terms.column(comparison.attribute)} change the figure{where} "
            f"by more than chance would: without them, {standing(known)}; allowing for them, "
            f"{as_often(robust) or apart(comparison.measure, robust.estimate)}."
        )
        facts = known.facts | {"known": known.estimate, "robust": robust.estimate}
        # In the whole table, the gap's own line gives both figures.
        yield alert("methods_disagree", text, **facts).at("sure" if comparison.by else None)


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
    group, reference = (attribute.titles.get(name, name) for name in groups)
    shift = attribute.robust.shift(measure, *map(attribute.main.labels.index, groups))
    needed, expected = list[float](), list[float]()
    if not measure.is_per_head:
        needed, expected = (shift.unknown_rates(times, upward).tolist() for times in (odds, 1))
    if np.allclose(needed, expected):
        # The unknown all fared alike, or are events, so only their split can move.
        return (
            f"the unknown would have to split between {group} and {reference} quite otherwise than "
            "their other data suggest",
            {},
        )
    needs, expects = ([measure.unit.value(rate) for rate in rates] for rates in (needed, expected))
    text = (
        f"the unknown who are {group} would have to be at {needs[0]} and those who are "
        f"{reference} at {needs[1]}, where their other data suggest {' and '.join(expects)}"
    )
    return text, {"needed": needed, "expected": expected}


def _partly_known(
    attribute: Attribute, conclusion: Conclusion | None, terms: Terms, assessed: Mapping[str, int]
) -> Iterator[Finding]:
    """How many are unknown and what they change; and then the tipping point, if there is one."""
    name, rows = terms.column(attribute.name), attribute.unknown_rows
    share = rows / attribute.main.tally.rows.sum()
    text = f"{capital(name)} is unknown for {terms.people(rows)} ({numbers.percent(share)})."
    facts = {"attribute": attribute.name, "rows": rows, "share": share}
    if (counted := assessed.get(attribute.name, rows)) != rows:
        text += f" The law's tables give {counted:,}, since the rest were not assessed."
        facts["assessed"] = counted
    if conclusion is None or np.isnan(conclusion.gap.estimate):
        yield note("unknown_groups", text, **facts)
        return
    gap, robust = conclusion.gap, conclusion.by_method.get("robust")
    bounds = _bounds(attribute, gap)
    can_reverse = not (bounds.lowest > 0 or bounds.highest < 0)
    if robust and robust is not gap and not conclusion.other:
        worse = conclusion.from_worse_side()
        alike = " among comparable people" * gap.comparison.adjusted
        text += (
            f" Allowing for them, the gap between {pair(worse.gap)}{alike} is "
            f"{beside(worse.by_method['robust'], worse.gap)}."
        )
    order = f"which of {pair(gap)} {fares_worse(gap.comparison.measure)}"
    if not can_reverse:
        text += f" Whichever groups they are in, they cannot change {order}."
    elif not robust or conclusion.status == "depends_on_unknown":
        text += f" Their groups could change {order}."
    odds = _odds_to_close(attribute, robust, bounds) if robust and gap.side else np.nan
    facts |= {"lowest": bounds.lowest, "highest": bounds.highest, "can_reverse": can_reverse}
    facts |= {"robust": robust.estimate if robust else None, "odds": odds}
    yield (caution if can_reverse else note)("unknown_groups", text, **(gap.facts | facts))
    if robust and can_reverse and not np.isnan(odds):
        yield _tipping(attribute, robust, odds, name)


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
        claim = shift_in_words(name, gap.title, gap.reference_title, measure, odds, upward)
        text = f"The gap would vanish if, {claim}."
    else:
        claim, rates = fared_at_shift(attribute, measure, (gap.group, gap.reference), odds, upward)
        text, facts = f"For the gap to vanish, {claim}.", facts | rates
    return note("tipping_point", text, odds=odds, changes="sign", **facts)


def _proxies(attribute: Attribute, conclusion: Conclusion) -> Finding:
    gap, gaps = conclusion.gap, dict(conclusion.by_method)
    if not gap.comparison.adjusted:
        beside_known = attribute.comparisons([gap.comparison.measure], gap.comparison.confidence)
        gaps = {
            each.method: each.gap(gap.group) for each in beside_known if gap.group in each.labels
        }
    estimates = {
        method: each
        for method, each in gaps.items()
        if method.startswith("proxy") and each.reference == gap.reference
        if not np.isnan(each.estimate)
    }
    assumed = {
        "if the group itself plays no part": estimates.get("proxy"),
        "if names matter only through the group": (
            estimates.get(_FITTED) or estimates.get("proxy_linear")
        ),
    }
    clauses = [f"{assumption}, {standing(each)}" for assumption, each in assumed.items() if each]
    text = "Nobody's group is known. " if attribute.known is None else "By the probabilities: "
    text += f"{capital('; '.join(clauses)) or 'They give no gap'}."
    facts = gap.facts | {"estimates": {name: each.estimate for name, each in estimates.items()}}
    bounds = Bounds() if attribute.known else _bounds(attribute, gap)
    if not np.isnan(bounds.lowest + bounds.highest):
        is_open = bounds.lowest <= 0 <= bounds.highest
        either = f"either could {'fare worse' if gap.comparison.measure.has_direction else 'lead'}"
        text += f" Assuming neither, {either if is_open else 'that order holds'}."
        facts |= {"lowest": bounds.lowest, "highest": bounds.highest}
    finding = caution("proxy_estimates", text, **facts)
    return finding.at(None if attribute.known else "sure")


def _unidentified(attribute: Attribute, conclusions: Sequence[Conclusion]) -> Iterator[Finding]:
    """The groups that the probabilities cannot single out, where nobody's group is known."""
    own = (
        conclusion
        for conclusion in conclusions
        if conclusion.comparison.attribute == attribute.name
    )
    vague = [each for each in own if each.comparison.method in ("proxy", "proxy_linear")]
    if attribute.known or not (vague := [each for each in vague if each.other]):
        return
    groups = [each.gap.group for each in vague]
    text = f"The probabilities say too little about who is {listed(groups)} to measure a gap."
    behind = [
        each.gap.group
        for each in vague
        if each.gap.is_adverse and all(gap.side for gap in each.by_method.values())
    ]
    if behind:
        text += f" There are signs of one against {listed(behind)}, of unknown size."
    fitted, by_area = attribute.memberships[_FITTED], []
    if isinstance(fitted, FittedMembership) and fitted.prior.areas.any():
        pooled = Prior.of(fitted.prior.probabilities, fitted.tally.weight).information(fitted.tally)
        by_area = [each.gap.group for each in vague if pooled.identified[each.gap.at]]
    if by_area:
        text += f" For {listed(by_area)}, the areas would tell, if they play no part themselves."
    facts = {"groups": groups, "behind": behind, "identified_without_areas": by_area}
    yield caution("proxy_unidentified", text, attribute=attribute.name, **facts).at("who")
