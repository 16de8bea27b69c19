"""Whether a gap remains among comparable people, and where it arises."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import listed
from fairgap.measures.comparison import Comparison, Gap
from fairgap.measures.multiplicity import holm
from fairgap.narrative.gaps import gap_facts
from fairgap.narrative.terms import Terms, apart, between, likely, pair, standing
from fairgap.narrative.unknown import by_method, disagreeing

# Cramér's V beyond which a column says much about the group itself.
PROXY_ASSOCIATION = 0.5
_MOST_PARADOXES = 3
_MOST_STRATA = 2


def significance(gap: Gap, tests: pl.DataFrame) -> Iterator[Finding]:
    """The tests that courts ask for."""
    for test in _records(tests.drop_nulls("z"), gap):
        size = abs(test["z"])
        text = (
            f"The gap between {pair(gap)} is {numbers.fixed(size, 2 if size < 3 else 1)} standard "
            f"deviations, {'beyond' if size > 2 else 'within'} the usual two (Fisher's exact "
            f"{numbers.p_equals(test['fisher_p'])})."
        )
        yield note("significance", text, **test)


def adjusted(
    attribute: Attribute,
    gap: Gap,
    comparisons: Sequence[Comparison],
    controls: Sequence[str],
    terms: Terms,
) -> Iterator[Finding]:
    """With proxies alone it is a range, since one estimate by itself would shrink the gap."""
    main = [each for each in comparisons if each.attribute == attribute.name][:1]
    if not (main and gap.at in main[0].tested and main[0].reference == gap.comparison.reference):
        return
    alike, measure = main[0].gap(gap.at), gap.comparison.measure
    methods = by_method(attribute, alike, comparisons)
    estimates = {method: each.estimate for method, each in methods.items()}
    text = f"Among people alike in {listed(map(terms.column, controls), 3)}, "
    if attribute.known:
        text += f"{standing(alike)} ({likely(alike)})."
    else:
        span = between(measure, min(estimates.values()), max(estimates.values()))
        text += f"{gap.group} is {span} than {gap.reference}, depending on what is assumed."
    if robust := methods.get("robust"):
        text += f" Allowing for the unknown, it is {apart(measure, robust.estimate)}."
    level = caution if alike.low > 0 or alike.high < 0 else note
    facts = alike.facts | {"raw": gap.estimate, "estimates": estimates}
    yield level("adjusted_gap", text, **facts).at("sure")
    yield from disagreeing(attribute, alike, robust, terms)


def stratum_gaps(within: Sequence[Gap], terms: Terms) -> Iterator[Finding]:
    """Those that stay clear after the correction for the number of strata."""
    if clear := [gap for gap in within if gap.is_clear]:
        facts = [gap_facts(gap) for gap in clear]
        clauses = (
            f"{each['group']} is {apart(gap.comparison.measure, each['estimate'])} than "
            f"{each['reference']}{terms.where(each['by'], each['slice'])}"
            for gap, each in zip(clear, facts[:_MOST_STRATA], strict=False)
        )
        text, more = "; ".join(clauses), len(clear) - _MOST_STRATA
        text += f"; and so on in {more:,} more." if more > 0 else "."
        yield alert("stratum_gap", f"Looking closer, {text}", gaps=facts, **facts[0]).at("who")


def paradoxes(ranked: Sequence[Gap], pooled: pl.DataFrame, terms: Terms) -> Iterator[Finding]:
    """Only where the strata clearly point the other way."""
    is_clear = (pl.col("difference_low") > 0) | (pl.col("difference_high") < 0)
    clear = pooled.filter(is_clear)
    opposed = [
        (gap, record)
        for gap in (ranked if clear.height else ())
        for record in _records(clear, gap)
        if record["difference"] * gap.estimate < -1e-12
    ]
    for gap, record in opposed[:_MOST_PARADOXES]:
        by, within = terms.column(record["by"]), record["difference"]
        text = (
            f"The total misleads: overall, {standing(gap)}, but within the same {by} it is "
            f"{apart(gap.comparison.measure, within)}. They are spread differently over {by}."
        )
        facts = gap.facts | {"by": record["by"], "pooled": within}
        yield alert("simpsons_paradox", text, **facts).at("sure")


def pooled_gap(
    gap: Gap, pooled: pl.DataFrame, within: Sequence[Gap], terms: Terms
) -> Iterator[Finding]:
    for record in _records(pooled, gap):
        by, measure = terms.column(record["by"]), gap.comparison.measure
        strata = _same_pair(gap, record["by"], within)
        clear = [each.comparison.slice for each in strata if each.is_clear]
        if record["difference"] is None:
            text = f"No {by} has both {pair(gap)}, so nothing can be pooled."
        else:
            difference, *ends = numbers.ends(record, "difference")
            text = (
                f"Within the same {by}, {gap.group} is {apart(measure, difference)} than "
                f"{gap.reference} (probably {between(measure, *ends)})."
            )
        yield note("pooled_gap", text, slices=clear, raw=gap.estimate, **record).at("sure")


def unlike_strata(
    ranked: Sequence[Gap], pooled: pl.DataFrame, within: Sequence[Gap], terms: Terms
) -> Iterator[Finding]:
    """It names the two strata that are most surely apart."""
    tested = pooled.drop_nulls("homogeneity_p")
    found = [(gap, record) for gap in ranked if tested.height for record in _records(tested, gap)]
    p_values = holm(np.array([record["homogeneity_p"] for _, record in found]))
    differing = [
        (gap, record["by"])
        for (gap, record), p_value in zip(found, p_values, strict=True)
        if p_value < 1 - gap.comparison.confidence
    ]
    for gap, by in differing[:_MOST_PARADOXES]:
        strata = _same_pair(gap, by, within)
        ends = min(strata, key=lambda each: each.high), max(strata, key=lambda each: each.low)
        slices = [each.comparison.slice for each in ends]
        clauses = (
            f"{apart(gap.comparison.measure, each.estimate)} in {each.comparison.slice}"
            for each in ends
        )
        text = (
            f"The gap between {pair(gap)} is not the same in every {terms.column(by)}: "
            f"{gap.group} is {' and '.join(clauses)}."
        )
        yield caution("strata_differ", text, **(gap.facts | {"by": by, "slices": slices}))


def explained(gap: Gap, parts: pl.DataFrame, terms: Terms) -> Iterator[Finding]:
    records = _records(parts.drop_nulls("total"), gap)
    if not records:
        return
    best = max(records, key=lambda record: record["explained"] * np.sign(record["total"]))
    unit = gap.comparison.measure.unit
    text = (
        f"Of the gap between {pair(gap)} ({unit.gap(best['total'])}), {terms.column(best['by'])} "
        f"explains {unit.bare_gap(best['explained'])} and leaves "
        f"{unit.bare_gap(best['unexplained'])} unexplained."
    )
    if abs(best["not_comparable"]) > 0.01 * abs(best["total"]):
        text += f" Values that only one group has give {unit.bare_gap(best['not_comparable'])}."
    if len(records) > 1:
        text += f" Of {len(records)} columns, it explains the most."
    if is_proxy := best["association"] >= PROXY_ASSOCIATION:
        text += f" It may stand in for {terms.column(best['attribute'])} itself."
    yield (caution if is_proxy else note)("explained_gap", text, **best)


def _records(frame: pl.DataFrame, gap: Gap) -> list[dict[str, Any]]:
    keys = {"attribute": gap.comparison.attribute, "group": gap.group, "reference": gap.reference}
    return frame.filter(**keys).to_dicts()


def _same_pair(gap: Gap, by: str, within: Sequence[Gap]) -> list[Gap]:
    wanted = gap.comparison.attribute, by, gap.at
    return [
        each
        for each in within
        if (each.comparison.attribute, each.comparison.by, each.at) == wanted
    ]
