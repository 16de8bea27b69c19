"""Whether a gap remains among comparable people, and where it arises."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion
from fairgap.analysis.scope import Scope
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import capital, listed
from fairgap.measures.comparison import Gap
from fairgap.measures.multiplicity import holm
from fairgap.narrative.conclusions import beside, fate, gap_facts, second_figure, sureness
from fairgap.narrative.terms import Terms, apart, between, pair, standing

# Cramér's V beyond which a column says much about the group itself.
PROXY_ASSOCIATION = 0.5
_MOST_PARADOXES = 3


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


def pooled_rider(
    raw: Conclusion, pooled: pl.DataFrame, within: Sequence[Conclusion], terms: Terms
) -> str:
    """What becomes of a clear gap within the strata, to end the first sentence."""
    # Pooling leaves out the strata that lack the reference, and can hide one of the others.
    own = (each for each in within if each.gap.group == raw.gap.group and each.status == raw.status)
    alike = next(
        (each.comparison for each in own if each.comparison.attribute == raw.comparison.attribute),
        None,
    )
    for record in _records(pooled.drop_nulls("difference"), raw.gap):
        side = ((record["difference_low"] or 0) > 0) - ((record["difference_high"] or 0) < 0)
        if alike and side != raw.gap.side:
            return fate(1, terms.where(alike.by, alike.slice).strip())
        return fate(side * raw.gap.side, f"within the same {terms.column(record['by'])}")
    return ""


def adjusted(
    raw: Conclusion, alike: Conclusion, scope: Scope, largest: str | None, leads: bool
) -> Finding:
    """`largest` is the control that accounts for the most."""
    terms, gap = Terms.of(scope), alike.gap
    controls = [
        name for name in scope.controls if name not in gap.comparison.attribute.split(" & ")
    ]
    people = f"{terms.noun}s" if terms.noun else "people"
    text = f"Among {people} alike in {listed(map(terms.column, controls), 3)}, "
    if np.isnan(gap.estimate):
        text += f"there are none by which to compare {pair(gap)}."
    elif leads and raw.stands_out:
        text += f"the gap between {pair(gap)} is {beside(gap, raw.gap)}."
    else:
        text += f"{terms.standing(alike.from_worse_side().gap)}, which {sureness(gap)}."
    text += second_figure(alike)
    if largest:
        text += f" {capital(terms.column(largest))} accounts for the most."
    facts = gap_facts(alike) | {"raw": raw.gap.estimate, "largest_part": largest}
    finding = (caution if alike.stands_out else note)("adjusted_gap", text, **facts)
    is_new = alike.stands_out and not (raw.stands_out or alike.is_incidental)
    return finding.at("who" if is_new else "sure" if leads else None)


def paradoxes(
    conclusions: Sequence[Conclusion], pooled: pl.DataFrame, terms: Terms
) -> Iterator[Finding]:
    """Only where the strata clearly point the other way."""
    is_clear = (pl.col("difference_low") > 0) | (pl.col("difference_high") < 0)
    clear = pooled.filter(is_clear)
    opposed = [
        (gap, record)
        for gap in (conclusion.gap for conclusion in conclusions if clear.height)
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
    gap: Gap, pooled: pl.DataFrame, within: Sequence[Conclusion], terms: Terms, leads: bool
) -> Iterator[Finding]:
    for record in _records(pooled, gap):
        by, measure = terms.column(record["by"]), gap.comparison.measure
        strata = _same_pair(gap, record["by"], within)
        clear = [stratum.comparison.slice for stratum in strata if stratum.side]
        if record["difference"] is None:
            text = f"No {by} has both {pair(gap)}, so nothing can be pooled."
        else:
            difference, *ends = numbers.ends(record, "difference")
            text = (
                f"Within the same {by}, {gap.title} is {apart(measure, difference)} than "
                f"{gap.reference_title} (probably {between(measure, *ends)})."
            )
        finding = note("pooled_gap", text, slices=clear, raw=gap.estimate, **record)
        yield finding.at("sure" if leads else None)


def unlike_strata(
    conclusions: Sequence[Conclusion],
    pooled: pl.DataFrame,
    within: Sequence[Conclusion],
    terms: Terms,
) -> Iterator[Finding]:
    """It names the two strata that are most surely apart."""
    tested = pooled.drop_nulls("homogeneity_p")
    found = [
        (gap, record)
        for gap in (conclusion.gap for conclusion in conclusions if tested.height)
        for record in _records(tested, gap)
    ]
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
            f"{gap.title} is {' and '.join(clauses)}."
        )
        yield caution("strata_differ", text, **(gap.facts | {"by": by, "slices": slices}))


def explained(gap: Gap, parts: pl.DataFrame, terms: Terms, leads: bool) -> Iterator[Finding]:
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
        text += " No other column explains more."
    if is_proxy := best["association"] >= PROXY_ASSOCIATION:
        text += f" It may stand in for {terms.column(best['attribute'])} itself."
    level = caution if is_proxy else note
    yield level("explained_gap", text, **best).at("sure" if leads else None)


def _keys(gap: Gap) -> dict[str, str]:
    return {"attribute": gap.comparison.attribute, "group": gap.group, "reference": gap.reference}


def _records(frame: pl.DataFrame, gap: Gap) -> list[dict[str, Any]]:
    return frame.filter(**_keys(gap)).to_dicts() if frame.height else []


def _same_pair(gap: Gap, by: str, within: Sequence[Conclusion]) -> list[Gap]:
    gaps = (each.gap for each in within if each.comparison.by == by)
    return [each for each in gaps if _keys(each) == _keys(gap) and not np.isnan(each.estimate)]
