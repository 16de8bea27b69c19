"""What a report of pay withholds beside the gaps: shares of the quarters, and small costs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from fairgap.analysis.withholding.withheld import Withheld, withhold
from fairgap.core.findings import Finding, count
from fairgap.core.numbers import WITHHELD, is_withheld
from fairgap.core.words import listed
from fairgap.measures.suppression import suppress_parts

if TYPE_CHECKING:
    from fairgap.verbs.pay.result import PayResult, Remedy


def shown_quartiles(quartiles: pl.DataFrame, withheld: Withheld) -> pl.DataFrame:
    """A quarter's shares add up to one, so a lone small group takes another along."""
    hidden: set[tuple[str, str]] = set()
    for attribute in set(quartiles["attribute"]):
        cells = {
            cell: size
            for cell, size in withheld.people.items()
            if cell.attribute == attribute and cell.by is None
            # A preset ranks only women and men.
            if cell.group in quartiles["group"]
        }
        small = withheld.cells() & cells.keys()
        hidden |= {cell[:2] for cell in suppress_parts(cells, small, withheld.least)}
    groups = quartiles.select("attribute", "group").rows()
    is_hidden = pl.lit(pl.Series([group in hidden for group in groups], dtype=pl.Boolean))
    figures = ("share", "low", "high", "robust_share")
    few = pl.col("attribute").is_in(list(filter(withheld.has_few_unknown, quartiles["attribute"])))
    return quartiles.with_columns(withhold(name, is_hidden) for name in figures).with_columns(
        withhold(name, few) for name in ("robust_share", "unknown_share")
    )


def shown_flags(shown: "PayResult") -> Iterator[Finding]:
    """The findings, which neither name nor count a category as flagged if its flag is withheld."""
    quoted = pl.col("method") == pl.col("attribute").replace_strict(dict(shown.subject.methods))
    gaps = shown.reported.filter(quoted, outcome=shown.pay_outcome, measure="mean_score")
    gaps = gaps.filter(pl.col("n") > 0, pl.col("reference_n") > 0).drop_nulls("slice")
    if shown.statute:
        gaps = gaps.filter(group=shown.statute.women)
    hidden = {name for name, gap in gaps.select("slice", "gap").rows() if is_withheld(gap)}
    flagged, compared = set(gaps.filter("flagged")["slice"]), gaps.drop_nulls("flagged")["slice"]
    number = compared.n_unique()
    for finding in shown.findings:
        if not (hidden and finding.code in ("categories_flagged", "justify_categories")):
            yield finding
            continue
        names = [name for name in finding.facts["slices"] if name in flagged]
        facts = {**finding.facts, "slices": names, "compared": number}
        text = (
            f"In {count(len(hidden), 'category', 'categories')} a gap is withheld, and so is "
            "whether it reaches 5%."
        )
        if finding.code == "justify_categories":
            text = f"Look in private for withheld gaps of 5% or more. {finding.text}"
        elif names:
            text = f"Mean pay differs by 5% or more in {listed(names, 3)}. {text}"
        elif number:
            text = f"No category's gap that is shown reaches 5%. {text}"
        yield replace(finding, text=text, facts=facts, level=finding.level if names else "note")


def shown_remedy(remedy: "Remedy", withheld: Withheld) -> "Remedy":
    """An equal raise is a share of its people's pay, so its cost gives that pay away."""
    cells = [cell for cell in withheld.cells() if cell.attribute == remedy.attribute]
    hidden = {cell.group for cell in cells if cell.by is None}
    behind = {each.group for each in remedy.groups}
    gapless = behind if remedy.reference in hidden else behind & hidden
    gapless |= {
        name for name in behind if (remedy.attribute, name, None, None) in withheld.with_few_peers
    }
    thin = {
        gap.slice
        for gap in remedy.category_gaps
        for cell in cells
        if cell.slice in (None, gap.slice) and cell.group in (gap.group, remedy.reference)
    }
    thin |= {
        gap.slice
        for gap in remedy.category_gaps
        for attribute, group, _, name in withheld.with_few_peers
        if (attribute, group, name) == (remedy.attribute, gap.group, gap.slice)
    }
    unequal = thin | {cell.slice for cell in cells if cell.group in behind}
    is_few = 0 < remedy.raised < withheld.least

    def few(raised: Mapping[str, int]) -> set[str]:
        getting = {name: people for name, people in raised.items() if people}
        small = (name for name, people in getting.items() if people < withheld.least)
        return suppress_parts(getting, small, withheld.least)

    few_groups = few({each.group: each.raised for each in remedy.groups})
    few_slices = few({each.slice: each.raised for each in remedy.categories})
    return replace(
        remedy,
        **_blank(is_few, "cost", "largest_share"),
        **_blank(bool(gapless or thin), "equal_cost"),
        capped=None if is_few else remedy.capped,
        category_gaps=[
            replace(gap, **_blank(gap.slice in thin, "gap_before", "gap_after", "equal_share"))
            for gap in remedy.category_gaps
        ],
        groups=[
            replace(
                each,
                **_blank(each.group in few_groups, "cost"),
                **_blank(each.group in gapless, "gap_before", "gap_after", "equal_share"),
            )
            for each in remedy.groups
        ],
        categories=[
            replace(
                each,
                **_blank(each.slice in few_slices, "cost"),
                **_blank(bool(gapless) or each.slice in unequal, "equal_cost"),
            )
            for each in remedy.categories
        ],
    )


def shown_finding(finding: Finding, remedy: "Remedy") -> Finding:
    """The sentence about the raises has no figure, if the `remedy` that is shown lacks one."""
    if finding.code != "remedy" or not any(map(is_withheld, (remedy.cost, remedy.equal_cost))):
        return finding
    effect = "close" if remedy.closed else "do not close"
    text = (
        f"The raises, for {count(remedy.raised, 'person', 'people')}, {effect} the gap among "
        "comparable people. Some of their figures are withheld."
    )
    text = " ".join([text, *finding.facts["caveats"], *remedy.cap_in_words])
    return replace(finding, text=text, facts={"raised": remedy.raised})


def _blank(is_hidden: bool, *names: str) -> dict[str, Any]:
    return dict.fromkeys(names if is_hidden else (), WITHHELD)
