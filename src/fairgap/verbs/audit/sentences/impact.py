"""What the tables of adverse impact, of stages and of Local Law 144 show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import listed
from fairgap.measures.comparison import Gap
from fairgap.narrative.gaps import gap_facts
from fairgap.narrative.terms import Terms
from fairgap.verbs.audit.tables.impact import FOUR_FIFTHS

_USUAL_DEVIATIONS = 2
_MOST_NAMED = 3
# By people affected, with an intersection after its parts.
_ORDER = (pl.col("attribute").str.contains(" & "), -pl.col("shortfall"), pl.col("ratio"))


def adverse_impact(impact: pl.DataFrame) -> Iterator[Finding]:
    """The observed ratios, which stand beside a verdict that also weighs chance."""
    flagged = impact.filter(below_four_fifths=True, set_aside=False).sort(_ORDER).to_dicts()
    if not flagged:
        return
    named = listed(map(_flagged, flagged), _MOST_NAMED)
    text = f"Below four-fifths of the highest group's rate: {named}."
    level = alert if any(map(_is_significant, flagged)) else caution
    facts = flagged[0] | {"significant": _is_significant(flagged[0]), "flagged": flagged}
    yield level("adverse_impact", text, **facts).at("who")


def small_highest(impact: pl.DataFrame, among_large: pl.DataFrame) -> Iterator[Finding]:
    """Where a few people set the standard, the findings take the highest large group instead."""
    is_highest = pl.col("group") == pl.col("reference")
    large = dict(among_large.filter(is_highest).select("attribute", "group").rows())
    for record in impact.filter(is_highest).to_dicts():
        instead = large[record["attribute"]]
        if instead != record["group"]:
            text = (
                f"The highest rate is that of {record['group']} ({record['selected']:,} of "
                f"{record['n']:,}), a group too small to set the standard. The tables of impact "
                f"compare with it, and the findings with {instead}, the highest large group."
            )
            yield caution("small_highest", text, instead=instead, **record)


def stage_losses(ranked: Sequence[Gap], terms: Terms) -> Iterator[Finding]:
    """The clear gaps at single stages, among those who reached them."""
    if clear := [gap_facts(gap) for gap in ranked if gap.is_clear]:
        losses = (
            f"{facts['group']} at {terms.column(facts['outcome'])} "
            f"({numbers.percent(facts['rate'])} pass, against "
            f"{numbers.percent(facts['reference_rate'])} of {facts['reference']})"
            for facts in clear
        )
        text = f"Where people are lost unevenly: {listed(losses, _MOST_NAMED)}."
        yield alert("stage_loss", text, losses=clear, **clear[0]).at("who")


def impact_ratios(ll144: pl.DataFrame, strata: pl.DataFrame, terms: Terms) -> Iterator[Finding]:
    judged = pl.concat([ll144, strata]).filter(set_aside=False)
    order = ("under_2_percent", _ORDER[0], pl.col("by").is_not_null(), "impact_ratio")
    for (measure,), records in judged.group_by("measure", maintain_order=True):
        ratios = records.drop_nulls("impact_ratio").sort(order)
        # Rounding keeps 60% against 75% on the line, where it belongs.
        below = ratios.filter(pl.col("impact_ratio").round(12) < FOUR_FIFTHS).to_dicts()
        named = (
            f"{each['group']}{terms.where(each['by'], each['slice'])} "
            f"({_under(each['impact_ratio'])})"
            for each in below
        )
        found = (
            f"below 0.8 for {listed(named, _MOST_NAMED)}"
            if below
            else "0.8 or more in every category"
        )
        text = (
            f"The impact ratio of the {measure.replace('_', ' ')} is "
            f"{found if ratios.height else 'undefined'}. Local Law 144 sets no pass mark."
        )
        level = alert if below else note
        yield level("ll144_impact", text, measure=measure, below=below).at("who")
    highest = ll144.filter(highest=True, under_2_percent=True, set_aside=False)["group"]
    if small := highest.unique(maintain_order=True).to_list():
        text = f"The law allows a category under 2% to be left out, such as {listed(small)}."
        yield caution("ll144_small_highest", text, groups=small, flags=["--min-group", "0.02"])


def absent_tables(absent: Sequence[str]) -> Iterator[Finding]:
    if absent:
        text = (
            f"Local Law 144 also requires tables by {listed(absent)}, and no sensitive column "
            "seems to give them."
        )
        yield alert("ll144_tables_absent", text, absent=list(absent)).at("next")


def _flagged(record: Mapping[str, Any]) -> str:
    weight = "more than chance explains" if _is_significant(record) else "possibly by chance"
    if record["z"] is None:
        weight = ""
    elif record["flips"]:
        weight = "which one person would reverse"
    ratio = f"{_under(record['ratio'])} of the rate of {record['reference']}"
    return f"{record['group']} ({', '.join(filter(None, (ratio, weight)))})"


def _is_significant(record: Mapping[str, Any]) -> bool:
    """By both tests, since standard deviations overstate the evidence of a few people."""
    z = record["z"]
    return z is not None and abs(z) > _USUAL_DEVIATIONS and record["fisher_p"] < 0.05


def _under(ratio: float) -> str:
    """A ratio below four-fifths is never rounded up to it."""
    return numbers.decimal(min(ratio, 0.799))
