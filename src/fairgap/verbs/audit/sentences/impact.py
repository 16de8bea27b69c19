"""What the tables of adverse impact, of stages and of Local Law 144 show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from fairgap.analysis.conclusion import FOUR_FIFTHS, Conclusion
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import listed
from fairgap.measures.definitions import MEASURES
from fairgap.narrative.conclusions import gap_facts
from fairgap.narrative.terms import Terms

_USUAL_DEVIATIONS = 2
_MOST_NAMED = 3
# By people affected, with an intersection after its parts.
_ORDER = (pl.col("attribute").str.contains(" & "), -pl.col("shortfall"), pl.col("ratio"))


def adverse_impact(
    impact: pl.DataFrame, among_large: pl.DataFrame, terms: Terms, leads: bool, setting: str
) -> Iterator[Finding]:
    """The observed ratios, which stand beside a verdict that also weighs chance.

    Small numbers excuse only a gap that is also not significant (29 CFR 1607.4(D)). Otherwise a
    small group cannot set the standard, though it can still fall short of it.
    """
    if impact.is_empty() or terms.undirected:
        return
    is_significant = (pl.col("z").abs() > _USUAL_DEVIATIONS) & (pl.col("fisher_p") < 0.05)
    candidates = [impact.filter(is_significant), among_large.with_columns(impact["set_aside"])]
    flagged = (
        pl.concat(candidates)
        .filter(below_four_fifths=True, set_aside=False)
        .unique(["attribute", "group"], keep="first", maintain_order=True)
        # By both tests, since standard deviations overstate the evidence of a few people.
        .with_columns(significant=is_significant.fill_null(False))
        .sort(_ORDER)
        .to_dicts()
    )
    if flagged:
        rate = terms.figure(MEASURES["selection_rate"]) if terms.is_harm else "rate"
        named = listed((_flagged(record, terms) for record in flagged), _MOST_NAMED)
        text = (
            f"Below four-fifths of the highest group's {rate}{f' {setting}' if setting else ''}: "
            f"{named}."
        )
        level = alert if any(record["significant"] for record in flagged) else caution
        finding = (level if leads else note)(
            "adverse_impact", text, flagged=flagged, setting=setting, **flagged[0]
        )
        yield finding.at("who" if leads else None)


def small_highest(
    impact: pl.DataFrame, among_large: pl.DataFrame, leads: bool
) -> Iterator[Finding]:
    """Where a few people set the standard, the findings take the highest large group instead."""
    is_highest = pl.col("group") == pl.col("reference")
    large = dict(among_large.filter(is_highest).select("attribute", "group").rows())
    for record in impact.filter(is_highest).to_dicts():
        instead = large[record["attribute"]]
        if instead != record["group"]:
            text = (
                f"The highest rate is that of {record['group']} ({record['selected']:,} of "
                f"{record['n']:,}), a small group. Only a significant gap from it is flagged: "
                f"other rates are held to that of {instead}, the highest large group."
            )
            yield (caution if leads else note)("small_highest", text, instead=instead, **record)


def stage_losses(conclusions: Sequence[Conclusion], terms: Terms) -> Iterator[Finding]:
    """The clear gaps at single stages, among those who reached them."""
    whole = (
        conclusion
        for conclusion in conclusions
        if conclusion.is_clear and conclusion.comparison.by is None
    )
    if clear := [gap_facts(each.from_worse_side()) for each in whole]:
        losses = (
            f"{facts['group']} at {terms.column(facts['outcome'])} "
            f"({numbers.percent(facts['rate'])} pass, against "
            f"{numbers.percent(facts['reference_rate'])} of {facts['reference']})"
            for facts in clear
        )
        text = f"Where people are lost unevenly: {listed(losses, _MOST_NAMED)}."
        yield alert("stage_loss", text, losses=clear, **clear[0]).at("who")


def impact_ratios(
    ll144: pl.DataFrame, strata: pl.DataFrame, terms: Terms, first_to_last: str
) -> Iterator[Finding]:
    judged = pl.concat([ll144, strata]).filter(set_aside=False)
    order = ("under_2_percent", _ORDER[0], pl.col("by").is_not_null(), "impact_ratio")
    for (measure,), records in judged.group_by("measure", maintain_order=True):
        benchmark = (
            pl.col("group").filter(pl.col("highest")).first().over("attribute", "by", "slice")
        )
        ratios = records.with_columns(benchmark=benchmark).drop_nulls("impact_ratio").sort(order)
        # Rounding keeps 60% against 75% on the line, where it belongs.
        below = ratios.filter(pl.col("impact_ratio").round(12) < FOUR_FIFTHS).to_dicts()
        named = (
            f"{each['group']}{terms.where(each['by'], each['slice'])} "
            f"({_under(each['impact_ratio'])} of that of {each['benchmark']})"
            for each in below
        )
        found = (
            f"below 0.8 for {listed(named, _MOST_NAMED)}"
            if below
            else "0.8 or more in every category"
        )
        whole = records.filter(pl.col("by").is_null())
        undefined = whole.filter(pl.col("impact_ratio").is_null())["group"].to_list()
        if undefined and not below:
            found = f"undefined for {listed(undefined, _MOST_NAMED)}, and otherwise 0.8 or more"
        setting = first_to_last if measure == "selection_rate" else ""
        text = (
            f"The impact ratio of the {measure.replace('_', ' ')}"
            f"{f' {setting}' if setting else ''} is "
            f"{found if ratios.height else 'undefined'}. "
            f"{'A single stage can have a lower one. ' if setting else ''}"
            "Local Law 144 sets no pass mark."
        )
        level = alert if below else note
        facts = {"measure": measure, "below": below, "undefined": undefined, "setting": setting}
        yield level("ll144_impact", text, **facts).at("who")
    highest = ll144.filter(highest=True, under_2_percent=True, set_aside=False)
    highest = highest.sort(_ORDER[0], maintain_order=True)
    if small := highest.unique("group", keep="first", maintain_order=True).to_dicts():
        named = (
            f"by {terms.column(each['attribute'])} against {each['group']} "
            f"({terms.people(each['n'])})"
            for each in small
        )
        text = (
            f"A category under 2% has the highest rate, so the law's ratios are set "
            f"{listed(named, _MOST_NAMED)}. The law allows such a category to be left out."
        )
        groups, flags = [each["group"] for each in small], ["--min-group", "0.02"]
        yield caution("ll144_small_highest", text, groups=groups, flags=flags).at("sure")


def absent_tables(absent: Sequence[str]) -> Iterator[Finding]:
    if absent:
        text = (
            f"Local Law 144 also requires tables by {listed(absent)}, and no sensitive column "
            "seems to give them."
        )
        yield alert("ll144_tables_absent", text, absent=list(absent)).at("next")


def _flagged(record: Mapping[str, Any], terms: Terms) -> str:
    weight = "more than chance explains" if record["significant"] else "possibly by chance"
    if record["stayers"] is not None:
        weight = f"from the {record['stayers']:,} who stayed"
    elif record["z"] is None:
        weight = ""
    elif record["flips"]:
        weight = "which one person would reverse"
    group, highest = terms.sides(record)
    ratio = f"{_under(record['ratio'])} of that of {highest}"
    return f"{group} ({', '.join(filter(None, (ratio, weight)))})"


def _under(ratio: float) -> str:
    """A ratio below four-fifths is never rounded up to it."""
    return numbers.decimal(min(ratio, 0.799))
