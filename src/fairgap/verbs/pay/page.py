"""The page of `fairgap pay`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.units import SHARE, Logarithm, Relative
from fairgap.core.words import capital
from fairgap.document.charts.bars import bar_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import (
    Cell,
    Cells,
    DisplayTable,
    Document,
    Exhibit,
    estimate,
    sections,
)
from fairgap.document.exhibits import examined
from fairgap.document.exhibits.gaps import METHODS, interval_exhibit
from fairgap.document.exhibits.regression import RegressionPage
from fairgap.document.exhibits.shared import Record, indexed, split
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Scale, Wording
from fairgap.table.doubts.pay_rules import EU
from fairgap.verbs.pay.result import CategoryGap, GroupRemedy, PayResult
from fairgap.verbs.pay.rules import RULES

_QUARTERS = ("Lowest paid", "Lower middle", "Upper middle", "Highest paid")
_SIGNS = (
    "Here a figure below zero means less pay than the reference. The pay gaps in the first section "
    "have the opposite sign, as is usual in pay reports."
)
_GAP = Scale(
    Relative().bare_gap, Axis("pay gap", 0, (-0.05, 0.05), "percent", "5%", worse="higher")
)


def describe(result: PayResult) -> Document:
    page = RegressionPage(result)
    reported = [*_reported(result, page.wording), *_quartiles(result, page.wording)]
    parts = (replace(exhibit, main=False) for exhibit in page.parts())
    adjusted = [*page.conclusions(adjusted=True), *page.overview(), *parts, *page.steps()]
    adjusted += page.blanks()
    signs = _SIGNS + (" A selection rate is the share who get a bonus." if result.bonus else "")
    assumptions = ["Bonus gaps cover only those who get a bonus."] if result.bonus else []
    title, opening = "Pay gaps", ""
    if rule := RULES.get(str(result.subject.preset)):
        title, assumptions = "The figures to report", [rule.basis]
        opening = (
            f"The figures that name a rule are those of {rule.title}, by recorded sex. They "
            f"follow it only if the table holds {rule.preparation}."
        )
    return Document(
        result=result,
        kind="Pay gaps",
        title=examined.subject(result.subject, page.wording),
        summary=summarise(result, page.examined, "Who is paid less?"),
        sections=sections(
            ("reported", title, opening, reported),
            ("categories", "Each category of workers", "", _categories(result, page.wording)),
            ("conclusions", "Which gaps are clear", signs, page.conclusions(raw_in_logs=False)),
            ("adjusted", "Among comparable people", _SIGNS, [*adjusted, *page.segments()]),
            ("raises", "What closing the gap would cost", _SIGNS, _remedy(result, page)),
            ("coefficients", "The regression", "", [*page.coefficients(), *page.influential()]),
        ),
        making=page.making(*assumptions),
        confidence=result.subject.confidence,
    )


def _sign_of_reported(group: str, reference: str) -> str:
    return f"A gap is positive where {group} gets less than {reference}."


def _nouns(result: PayResult) -> dict[str | None, str]:
    """What the tables call each outcome."""
    if not result.statute or result.pay_outcome == result.subject.outcome:
        return {result.subject.outcome: "pay", result.bonus: "bonus"}
    return {
        result.subject.outcome: "basic pay",
        result.bonus: "bonus if paid",
        result.statute.pay: "total pay",
        result.statute.bonus: "variable pay",
    }


def _reported(result: PayResult, wording: Wording) -> Iterator[Exhibit]:
    whole = result.reported.filter(pl.col("by").is_null())
    groups = dict(split(whole, "attribute", "group", "reference"))
    order = result.conclusions.filter(pl.col("by").is_null())["attribute", "group", "reference"]
    statute, nouns = result.statute, _nouns(result)
    figures_asked = statute.figures if statute else ()
    provisions = {(figure.outcome, figure.measure): figure.provision for figure in figures_asked}
    for attribute, *names in dict.fromkeys([*order.rows(), *groups]):
        figures = groups[attribute, *names]
        group, reference = (wording.terms.group(attribute, name) for name in names)
        is_statutory = bool(statute and statute.women == names[0])
        quoted = result.subject.methods[attribute]
        methods = list(dict.fromkeys([quoted, *figures["method"]]))
        records, rows = indexed(figures, "method", "outcome", "measure"), list[Cells]()
        for (_, outcome, name), record in (
            item for item in records.items() if item[0][0] == quoted
        ):
            words = f"{capital(name.removesuffix('_score'))} {nouns[outcome]}"
            column = result.bonus if outcome == result.bonus else result.subject.outcome
            unit = wording.measure(name, column).unit
            form = unit.bare_gap if unit.is_share else Relative().bare_gap
            gaps = [
                estimate(records.get((method, outcome, name), {}), form, "gap")
                for method in methods
            ]
            rates = unit.value(record["rate"]), unit.value(record["reference_rate"])
            rule = [provisions.get((outcome, name), "")] * is_statutory
            rows.append(["Get a bonus" if unit.is_share else words, *rule, *rates, *gaps])
        titles = [f"Gap: {METHODS[each].lower()}" for each in methods] if methods[1:] else ["Gap"]
        caption = _sign_of_reported(group, reference)
        caption += " The gap in who gets a bonus is in percentage points." if result.bonus else ""
        yield Exhibit(
            f"reported:{attribute}:{names[0]}",
            f"{group} against {reference}, by {wording.column(attribute)}",
            f"A gap is a share of the figure for {reference}. Each range is for its gap alone.",
            DisplayTable(
                ["Figure", *["Rule"] * is_statutory, group, reference, *titles],
                rows,
                labels=1 + is_statutory,
                caption=caption,
            ),
            main=True,
        )


def _quartiles(result: PayResult, wording: Wording) -> Iterator[Exhibit]:
    """The people of known group and the whole workforce are ranked in separate tables."""
    guide = "People with the same pay are shared across a boundary in proportion."
    if rule := RULES.get(str(result.subject.preset)):
        guide = (
            f"{rule.quartiles}. Women and men are ranked by {rule.pay}. Those with the same pay "
            "are shared across a boundary as evenly as whole people allow."
        )
    for (attribute,), quartiles in split(result.quartiles, "attribute"):
        column, has_unknown = wording.column(attribute), bool(quartiles["unknown_share"].sum())
        groups = {
            wording.terms.group(attribute, group): records.to_dicts()
            for (group,), records in split(quartiles, "group")
        }
        rows: list[Cells] = [
            [group, *(estimate(record, numbers.percent, "share") for record in records)]
            for group, records in groups.items()
        ]
        series = {
            group: [record["share"] or 0 for record in records] for group, records in groups.items()
        }
        draw = partial(bar_plot, _QUARTERS, series, "share of the quarter", "percent", True)
        header = [capital(column), *_QUARTERS]
        people = (
            f"those whose {column} is recorded" if has_unknown else f"the workforce, by {column}"
        )
        yield Exhibit(
            f"quartiles:{attribute}",
            f"Each quarter of {people}",
            guide,
            DisplayTable(header, rows),
            draw if len(series) <= 3 and not quartiles["share"].is_nan().any() else None,
            main=True,
        )
        if not has_unknown:
            continue
        shares = {
            f"{group}, allowing for the unknown": [record["robust_share"] for record in records]
            for group, records in groups.items()
            if quartiles["robust_share"].count()
        }
        if any(map(numbers.is_withheld, quartiles["unknown_share"])):
            continue
        shares["Of all, not recorded"] = [r["unknown_share"] for r in next(iter(groups.values()))]
        yield Exhibit(
            f"quartiles:{attribute}:everyone",
            f"Each quarter of the whole workforce, by {column}",
            "Everyone is ranked here, so the quarters have other boundaries than those above.",
            DisplayTable(
                header, [[name, *map(numbers.percent, row)] for name, row in shares.items()]
            ),
            main=True,
        )


def _categories(result: PayResult, wording: Wording) -> Iterator[Exhibit]:
    sliced, nouns = result.reported.filter(pl.col("by").is_not_null()), _nouns(result)
    means = sliced.filter(pl.col("measure") != "median_score")
    means = means.with_columns(estimate="gap").sort(
        "flagged", descending=True, nulls_last=True, maintain_order=True
    )
    for (attribute, group, reference, by), figures in split(
        means, "attribute", "group", "reference", "by"
    ):
        quoted = pl.col("method") == result.subject.methods[attribute]
        pay = pl.col("outcome") == result.pay_outcome
        records = indexed(figures.filter(quoted, pay).drop_nulls("gap"), "slice")
        if not records:
            continue
        series = {f"Mean {nouns[result.pay_outcome]} gap": records}
        if (robust := figures.filter(~quoted, pay, method="robust")).height:
            series[METHODS["robust"]] = indexed(
                robust.filter(pl.col("slice").is_in(list(records))), "slice"
            )
        more: dict[str, dict[str, str | Cell]] = {
            "5% or more": {name: _flag(record) for name, record in records.items()},
            f"People: {group}": {name: numbers.whole(each["n"]) for name, each in records.items()},
            f"People: {reference}": {
                name: numbers.whole(each["reference_n"]) for name, each in records.items()
            },
        }
        for (outcome, measure), part in split(figures.filter(quoted, ~pay), "outcome", "measure"):
            is_share = measure == "selection_rate"
            title = "Get a bonus, points" if is_share else f"Mean {nouns[outcome]} gap"
            form = SHARE.bare_gap if is_share else _GAP.form
            cells = indexed(part, "slice").items()
            more[title] = {name: estimate(record, form) for name, record in cells}
        guide = "A mean gap of 5% or more either way is flagged, whether or not it could be chance."
        if result.subject.preset == EU and result.statute and result.statute.women == group:
            guide = f"Art. 9(1)(g). {guide} Article 10 asks for a reason or a remedy for it."
        yield interval_exhibit(
            f"categories:{attribute}:{group}",
            f"{group} against {reference}, by {wording.column(by)}",
            guide,
            wording.column(by),
            series,
            replace(_GAP, caption=f"{_sign_of_reported(group, reference)} {_flagged(result)}"),
            more=more,
            notes=["Categories that lack either group are left out."],
        )


def _flagged(result: PayResult) -> str:
    [facts] = (finding.facts for finding in result.findings if finding.code == "categories_flagged")
    text = f"Some group is flagged in {len(facts['slices']):,} of {facts['compared']:,} categories"
    if not any(map(numbers.is_withheld, result.reported.drop_nulls("by")["gap"])):
        return f"{text}."
    return f"{text} with a gap shown." if facts["compared"] else ""


def _flag(record: Record) -> Cell:
    if numbers.is_withheld(record["gap"]):
        return Cell(numbers.absent(record["gap"]))
    return Cell("flagged", tone="bad") if record["flagged"] else Cell("")


def _remedy(result: PayResult, page: RegressionPage) -> Iterator[Exhibit]:
    remedy, money, gap = result.remedy, page.measure.unit.value, Logarithm().bare_gap
    if remedy is None or not remedy.groups:
        return

    column = page.wording.column(result.subject.by) if result.subject.by else ""
    in_parts = {each.group for each in remedy.category_gaps}
    title = partial(page.wording.terms.group, remedy.attribute)

    def figures(record: GroupRemedy | CategoryGap) -> Cells:
        # What rounding leaves of a closed gap would show as -0.0%.
        after = 0.0 if record.closed and record.gap_after < 0 else record.gap_after
        equal = Cell(numbers.percent(record.equal_share))
        if isinstance(record, GroupRemedy) and numbers.is_number(record.gap_before):
            # Its `equal_share` is only what the categories' equal raises leave.
            share = numbers.percent(math.expm1(max(0, -record.gap_before)))
            equal = Cell(
                share, f"for the overall gap, not each {column}'s" * (record.group in in_parts)
            )
        return [gap(record.gap_before), gap(after), equal]

    titles = ["Gap before", "Gap after", "Or an equal raise of"]
    rows: list[Cells] = [
        [title(group.group), numbers.whole(group.raised), money(group.cost), *figures(group)]
        for group in remedy.groups
    ]
    caption = "A gap below zero means less pay."
    if numbers.is_number(remedy.cost):
        caption += (
            f" The {count(remedy.raised, 'raise')} cost {money(remedy.cost)}, or "
            f"{numbers.percent(remedy.cost / remedy.payroll)} of the payroll. The largest is "
            f"{numbers.percent(remedy.largest_share)}, under a cap of {100 * remedy.cap:g}%."
        )
    if numbers.is_number(remedy.equal_cost):
        where = f" in each {column}" * bool(in_parts)
        caption += f" Equal raises{where} would cost {money(remedy.equal_cost)}."
    yield Exhibit(
        "raises",
        f"Raises for the underpaid, against comparable people in {title(remedy.reference)}",
        "Costs are in the unit and the period of the pay, so an hour's if it is hourly. Nobody's "
        "pay is cut, and only people whose group is known are raised: the furthest below their "
        "expected pay first, and nobody past it. The gap after comes from a new regression.",
        DisplayTable(["Group", "Raised", "Cost", *titles], rows, caption=caption),
        main=True,
    )
    if rows := [[each.slice, title(each.group), *figures(each)] for each in remedy.category_gaps]:
        yield Exhibit(
            "raises:category_gaps",
            f"The raises in each {column} where a group is clearly behind",
            "These equal raises are in place of the whole group's. The cost of equal raises also "
            "covers any overall gap that they leave.",
            DisplayTable([capital(column), "Group", *titles], rows, labels=2),
            main=True,
        )
    if costs := sorted(remedy.categories, key=lambda each: -each.cost):
        rows = [
            [each.slice, numbers.whole(each.raised), money(each.cost), money(each.equal_cost)]
            for each in costs
        ]
        header = [capital(column), "Raised", "Cost", "Cost of equal raises"]
        yield Exhibit(
            "raises:categories", f"The cost in each {column}", "", DisplayTable(header, rows)
        )
