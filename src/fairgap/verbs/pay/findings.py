"""The reported gaps and the raises, in words."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.units import Logarithm, Relative, Unit
from fairgap.core.words import capital, listed
from fairgap.measures.comparison import Gap
from fairgap.narrative.gaps import leading_gaps
from fairgap.narrative.terms import Terms, pair
from fairgap.verbs.pay.result import PayResult, Remedy


def pay_gaps(
    ranked: Sequence[Gap], result: PayResult, terms: Terms, lines: int
) -> Iterator[Finding]:
    """`ranked` holds the gaps in mean pay. Each clear one is told, and each attribute's first."""
    leading = leading_gaps(ranked).values()
    for place, gap in enumerate(gap for gap in ranked if gap.is_clear or gap in leading):
        pay, unit = result.subject.outcome, gap.comparison.measure.unit
        mean, median = (_record(result, gap, pay, name) for name in ("mean_score", "median_score"))
        text = (
            f"On average, {terms.column(pay)} is {_side(mean['gap'])} for {gap.group} "
            f"({terms.people(mean['n'])}) than for {gap.reference}: {unit.value(gap.rate)} against "
            f"{unit.value(gap.reference_rate)}. "
            f"For the middle earner it is {_side(median.get('gap'))}."
        )
        facts = gap.facts | {"mean_gap": mean["gap"], "median_gap": median.get("gap")}
        level = alert if gap.is_clear else note
        yield level("pay_gap", text, clear=gap.is_clear, **facts).at(
            "who" if place < lines else None
        )


def bonus_gap(ranked: Sequence[Gap], result: PayResult, terms: Terms) -> Iterator[Finding]:
    for gap in ranked[:1] if result.bonus else ():
        bonus = str(result.bonus)
        mean, share = (
            _record(result, gap, bonus, name) for name in ("mean_score", "selection_rate")
        )
        text = (
            f"{numbers.percent(share['rate'])} of {gap.group} get some {terms.column(bonus)}, and "
            f"{numbers.percent(share['reference_rate'])} of {gap.reference}."
        )
        if mean["gap"] is not None:
            text += f" Among those who do, it is {_side(mean['gap'])} for {gap.group} on average."
        yield note("bonus_gap", text, **share | {"gap": mean["gap"]}).at("who")


def categories(result: PayResult, terms: Terms) -> Iterator[Finding]:
    if (by := result.subject.by) is None:
        return
    quoted = pl.col("method") == pl.col("attribute").replace_strict(dict(result.subject.methods))
    judged = result.reported.filter(quoted).drop_nulls("flagged")
    flagged = judged.filter("flagged").sort(pl.col("n") * pl.col("gap"), descending=True)
    names, number = flagged["slice"].unique(maintain_order=True), judged["slice"].n_unique()
    text = (
        f"Average pay differs by 5% or more in {len(names):,} of the {number:,} values of "
        f"{terms.column(by)} that have people to compare"
    )
    text += f": {listed(names, 3)}." if len(names) else "."
    facts = {"by": by, "slices": names.to_list(), "compared": number}
    yield (alert if len(names) else note)("categories_flagged", text, **facts).at("who")
    if len(names):
        text = "Under EU rules, each such gap needs an objective reason, or a remedy."
        yield note("justify_categories", text, **facts).at("next")


def certainty(ranked: Sequence[Gap], result: PayResult) -> Iterator[Finding]:
    for gap in ranked[:1]:
        mean = _record(result, gap, result.subject.outcome, "mean_score")
        opening = "is too large to put down to" if gap.is_clear else "could be due to"
        text = f"The overall gap between {pair(gap)} {opening} chance."
        if mean["low"] is not None and mean["high"] is not None:
            text += (
                f" With {numbers.level(gap.comparison.confidence)} confidence, pay for {gap.group} "
                f"is between {_side(mean['low'])} and {_side(mean['high'])}."
            )
        yield note("certainty", text, clear=gap.is_clear, **gap.facts).at("sure")


def references(attributes: Sequence[Attribute], terms: Terms) -> Iterator[Finding]:
    for attribute in attributes:
        if len(attribute.parts) == 1 and not attribute.reference_named:
            reference = attribute.main.names[attribute.main.reference]
            text = (
                f"Gaps by {terms.column(attribute.name)} are shares of the pay of {reference}, the "
                "largest group. Reports on the gap between the sexes must measure from men."
            )
            yield caution("default_reference", text, attribute=attribute.name, reference=reference)


def remedy_findings(remedy: Remedy, unit: Unit, path: str, terms: Terms) -> Iterator[Finding]:
    facts = {name: value for name, value in vars(remedy).items() if not isinstance(value, list)}
    if not remedy.groups:
        text = (
            f"Nobody is raised: no group is paid less than comparable people in {remedy.reference}."
        )
        yield note("remedy", text, **facts).at("next")
        return
    groups, gap = listed(each.group for each in remedy.groups), Logarithm().gap
    raised, cost = terms.people(remedy.raised), unit.value(remedy.cost)
    text = f"Raises for {raised} in {groups}, listed in {path}, cost {cost}"
    if remedy.closed:
        text += " and close the gap among comparable people."
    else:
        spent = remedy.budget is not None and np.isclose(remedy.cost, remedy.budget)
        limit = "the budget" if spent else f"a cap of {100 * remedy.cap:g}% on each raise"
        text += (
            f". They take the gap for {remedy.group} from {gap(remedy.gap_before)} to "
            f"{gap(remedy.gap_after)}, as far as {limit} allows."
        )
    among = "their group" if len(remedy.groups) > 1 else groups
    text += (
        f" The same percentage for each person in {among} "
        f"would close it for {unit.value(remedy.equal_cost)}."
    )
    yield (note if remedy.closed else caution)("remedy", text, **facts).at("next")
    text = (
        "The cheapest raises close the gap on average, and are not the fairest to each person. "
        f"{capital(terms.people(len(remedy.underpaid_rows)))} earn far less than others like "
        "them; the JSON lists their rows."
    )
    yield caution("underpaid", text, people=len(remedy.underpaid_rows))


def _record(result: PayResult, gap: Gap, outcome: str, measure: str) -> dict:
    keys = {name: gap.facts[name] for name in ("attribute", "group", "method")}
    found = result.reported.filter(pl.col("by").is_null(), outcome=outcome, measure=measure, **keys)
    return next(found.iter_rows(named=True), {})


def _side(gap: float | None) -> str:
    """A reported gap is positive where the group is paid less."""
    if gap is None:
        return "of no defined size"
    return f"{Relative().gap(abs(gap), '')} {'lower' if gap > 0 else 'higher'}"
