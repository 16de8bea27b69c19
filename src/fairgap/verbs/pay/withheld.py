"""What a report of pay withholds beside the gaps: shares of the quarters, and small costs."""

from collections.abc import Iterable, Iterator, Mapping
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
    # To be raised is to be underpaid. So a small group is left out, whether it is raised or not.
    small = {
        (cell.group, cell.slice)
        for cell in cells
        if withheld.people.get(cell, withheld.least) < withheld.least
        and cell.group != remedy.reference
    }
    unnamed = {group for group, name in small if name is None}
    groups = [each for each in remedy.groups if each.group not in unnamed]
    behind = {each.group for each in groups}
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
    # The last equal raise closes what the categories' leave, which may be the gap of a few.
    is_unequal = bool(gapless or (unequal and remedy.category_gaps))
    is_few = bool(unnamed) or 0 < remedy.raised < withheld.least

    def few(raised: Mapping[str, int], also: Iterable[str] = ()) -> set[str]:
        getting = {name: people for name, people in raised.items() if people or name in also}
        scant = (name for name, people in getting.items() if people < withheld.least)
        return suppress_parts(getting, (*scant, *also), withheld.least)

    raised = {each.slice: each.raised for each in remedy.categories}
    lone = {name for group, name in small if name in raised and group in behind | unnamed}
    uncounted = suppress_parts(raised, map(str, lone), withheld.least)
    few_groups = few({each.group: each.raised for each in groups})
    few_slices = few(raised, uncounted)
    return replace(
        remedy,
        **_blank(is_few, "cost", "largest_share"),
        **_blank(is_unequal or bool(unnamed), "equal_cost"),
        **_blank(bool(unnamed), "raised"),
        capped=None if is_few else remedy.capped,
        category_gaps=[
            replace(gap, **_blank(gap.slice in thin, "gap_before", "gap_after", "equal_share"))
            for gap in remedy.category_gaps
            if (gap.group, gap.slice) not in small
        ],
        groups=[
            replace(
                each,
                **_blank(each.group in few_groups, "cost"),
                **_blank(each.group in gapless, "gap_before", "gap_after", "equal_share"),
            )
            for each in groups
        ],
        categories=[
            replace(
                each,
                **_blank(each.slice in few_slices, "cost"),
                **_blank(each.slice in uncounted, "raised"),
                **_blank(is_unequal or each.slice in unequal | uncounted, "equal_cost"),
            )
            for each in remedy.categories
        ],
    )


def shown_plan(findings: Iterable[Finding], remedy: "Remedy") -> Iterator[Finding]:
    """The sentences about the raises say no more than the `remedy` that is shown."""
    is_partial = is_withheld(remedy.raised)
    for finding in findings:
        if finding.code == "remedy" and any(map(is_withheld, (remedy.cost, remedy.equal_cost))):
            yield _retold(finding, remedy)
        elif finding.code == "without_peer" and is_partial and remedy.groups:
            text = f"Review separately the pay of anyone with no peer in {remedy.reference}."
            yield replace(finding, text=text, facts={})
        elif remedy.groups or finding.code not in ("without_peer", "underpaid"):
            yield finding


def _retold(finding: Finding, remedy: "Remedy") -> Finding:
    caveats, unclear = list(finding.facts["caveats"]), finding.facts["unclear"]
    if unclear:
        named = [each.group for each in remedy.groups if each.group in unclear]
        caveats[:1] = [caveats[0].replace(listed(unclear), listed(named))] if named else []
    is_closed = remedy.closed
    if is_withheld(remedy.raised):
        is_closed = all(each.closed for each in remedy.groups)
        is_closed &= all(each.closed for each in remedy.category_gaps)
    raised = sum(each.raised for each in remedy.groups)
    text = (
        f"The raises, for {count(raised, 'person', 'people')}, {'do not ' * (not is_closed)}close "
        "the gap among comparable people. Some of their figures are withheld."
        if remedy.groups
        else f"No group large enough to show is behind comparable people in {remedy.reference}."
    )
    text += " Whether anyone in a smaller group is raised is not shown." * is_withheld(
        remedy.raised
    )
    text = " ".join([text, *caveats, *remedy.cap_in_words])
    level = "note" if is_closed else finding.level
    return replace(finding, text=text, level=level, facts={"raised": raised})


def _blank(is_hidden: bool, *names: str) -> dict[str, Any]:
    return dict.fromkeys(names if is_hidden else (), WITHHELD)
