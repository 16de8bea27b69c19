"""What a report of pay withholds beside the gaps: shares of the quarters, and small costs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from fairgap.analysis.withholding.withheld import Withheld, withhold
from fairgap.core.findings import Finding, count
from fairgap.core.numbers import WITHHELD, is_withheld
from fairgap.measures.suppression import suppress_parts

if TYPE_CHECKING:
    from fairgap.verbs.pay.result import Remedy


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
    return quartiles.with_columns(withhold(name, is_hidden) for name in figures)


def shown_remedy(remedy: "Remedy", withheld: Withheld) -> "Remedy":
    """An equal raise is a share of its people's pay, so its cost gives that pay away."""
    cells = [cell for cell in withheld.cells() if cell.attribute == remedy.attribute]
    hidden = {cell.group for cell in cells if cell.by is None}
    behind = {each.group for each in remedy.groups}
    gapless = behind if remedy.reference in hidden else behind & hidden
    unequal = {cell.slice for cell in cells if cell.group in behind}

    def few(raised: Mapping[str, int]) -> set[str]:
        getting = {name: people for name, people in raised.items() if people}
        small = (name for name, people in getting.items() if people < withheld.least)
        return suppress_parts(getting, small, withheld.least)

    few_groups = few({each.group: each.raised for each in remedy.groups})
    few_slices = few({each.slice: each.raised for each in remedy.categories})
    return replace(
        remedy,
        **_blank(0 < remedy.raised < withheld.least, "cost", "largest_share"),
        **_blank(bool(gapless), "equal_cost"),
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
    return replace(finding, text=text, facts={"raised": remedy.raised})


def _blank(is_hidden: bool, *names: str) -> dict[str, Any]:
    return dict.fromkeys(names if is_hidden else (), WITHHELD)
