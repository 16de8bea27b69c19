"""The page of `fairgap alternatives`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from fairgap.analysis.verdict.requirements import parse_requirement
from fairgap.core import numbers
from fairgap.core.words import capital, listed
from fairgap.document.charts.curves import curve_plot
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
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.gaps import METHODS, interval_exhibit, verdict_cell
from fairgap.document.exhibits.shared import curves_of, drawn, indexed, one, split
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording, gap_scale
from fairgap.table.groups import REST
from fairgap.verbs.alternatives.result import AlternativesResult

_REASONS = {
    None: Cell("better", tone="good"),
    "no_clear_gain": Cell("no clear gain"),
    "too_few": Cell("too few to tell", tone="unsure"),
    "reverses_a_gap": Cell("reverses a gap", tone="bad"),
    "harms_a_group": Cell("widens a gap", tone="bad"),
    "less_accurate": Cell("less accurate", tone="unsure"),
}
_MOST_CURVES = 4
_ASSUMPTIONS = (
    "No model was trained on these rows. One that was looks better here than it is.",
    "The recorded outcome is taken as the truth, for those selected and for those who were not.",
    "Each cut-off is taken as fixed, although it was set on these rows.",
)


def describe(result: AlternativesResult) -> Document:
    wording, first = Wording(result, result.examined), result.candidates.row(0, named=True)
    scope = examined.scope(result.examined, result.table, wording, result.provenance.source)
    cutoff, is_lower = numbers.amount(first["cutoff"]), result.examined.direction == "lower"
    favoured = f"at {cutoff} or {'less' if is_lower else 'more'}"
    if first["tied_rows"]:
        favoured = f"{'below' if is_lower else 'above'} {cutoff}, and some of those at it"
    scope += f" The score selects {numbers.percent(first['selection_rate'])}: those {favoured}."
    curves = list(_curves(result, wording))
    return Document(
        result=result,
        kind="Alternatives to a score",
        title=examined.subject(result.examined, wording),
        summary=summarise(result, scope, "Is there a fairer way?", curves),
        sections=sections(
            (
                "tried",
                "Everything that was tried",
                "",
                [_tried(result, wording), *_spreads(result, wording), *_ratios(result, wording)],
            ),
            ("conclusions", "Conclusions", "", _conclusions(result, wording)),
            ("unknown", "Unknown groups", "", _unknown(result, wording)),
            ("requirements", "Requirements", "", _requirements(result, wording)),
            ("movers", "Who gains and who loses", "", _movers(result, wording)),
            ("curves", "Every cut-off", "", curves),
            ("changes", "The change in every gap", "", _changes(result, wording)),
        ),
        making=examined.making(result.examined, result.table, _ASSUMPTIONS),
        confidence=result.examined.confidence,
    )


def _conclusions(result: AlternativesResult, wording: Wording) -> Iterator[Exhibit]:
    """The scores share a table, although each is an outcome of its own."""
    conclusions, comparisons = (
        frame.with_columns(outcome=pl.lit(result.examined.outcome))
        for frame in (result.conclusions, result.comparisons)
    )
    order = pl.col("measure") != "selection_rate", pl.col("candidate") != result.examined.outcome
    in_order = conclusions.sort(*order, maintain_order=True)
    return conclusion_exhibits(wording, in_order, comparisons, key="candidate")


def _unknown(result: AlternativesResult, wording: Wording) -> Iterator[Exhibit]:
    rows: list[Cells] = [
        [wording.column(name), numbers.whole(unknown), numbers.percent(unknown / wording.rows)]
        for name, unknown in result.examined.unknown_rows.items()
        if unknown
    ]
    if rows:
        table = DisplayTable(["Column", wording.people, "Share"], rows)
        yield Exhibit("unknown", "Whose group is not recorded", "", table)


def _deciding_groups(result: AlternativesResult, names: Sequence[str], attribute: str) -> set[str]:
    """Those on which these scores' verdicts and leading conclusions rest, at their own cut-offs."""
    own = pl.col("candidate").is_in(names) & (pl.col("attribute") == attribute)
    points = result.curves.join(result.candidates, ["candidate", "cutoff"], "semi")
    leading = result.conclusions.filter(own, measure="selection_rate").head(1)
    decisive = (frame.filter(own, "decisive") for frame in (points, result.requirements))
    return {group for frame in (leading, *decisive) for group in frame["group"]}


def _tried(result: AlternativesResult, wording: Wording) -> Exhibit:
    overall = result.changes.filter(pl.col("group").is_null())
    rows: list[Cells] = []
    for record in result.candidates.to_dicts():
        name = record["candidate"]
        change = one(overall, candidate=name, measure="accuracy")
        rows.append(
            [
                wording.column(name),
                numbers.amount(record["cutoff"]),
                estimate(record, numbers.percent, "auc"),
                estimate(record, numbers.percent, "accuracy"),
                estimate(change, numbers.points) if change else "",
                "today's" if record["better"] is None else _REASONS[record["reason"]],
            ]
        )
    return Exhibit(
        "candidates",
        "The scores, each selecting the same share",
        "The AUC is how often a person with a good outcome has a better score than one with a bad "
        "outcome. Accuracy is the share of decisions that are right.",
        DisplayTable(["Score", "Cut-off", "AUC", "Accuracy", "Change, points", "Result"], rows),
        main=True,
    )


def _spreads(result: AlternativesResult, wording: Wording) -> Iterator[Exhibit]:
    rows: list[Cells] = [
        [
            wording.column(spread["candidate"]),
            wording.column(spread["attribute"]),
            numbers.percent(spread["before"]),
            numbers.percent(spread["after"]),
            numbers.span(spread["low"], spread["high"], numbers.points),
        ]
        for spread in result.spreads.to_dicts()
    ]
    if rows:
        yield Exhibit(
            "spreads",
            "The lowest group's selection rate, as a share of the highest group's",
            "A rise is less disparity, whichever group is ahead. Its range allows for the number "
            "of scores and groups.",
            DisplayTable(["Score", "By", "Today", "With it", "Rise, points"], rows, labels=2),
            main=True,
        )


def _ratios(result: AlternativesResult, wording: Wording) -> Iterator[Exhibit]:
    ratios = result.comparisons.filter(
        pl.col("group") != REST, measure="selection_rate", contrast="ratio"
    )
    for (attribute, method), part in split(ratios, "attribute", "method"):
        names = part["candidate"].unique(maintain_order=True)
        # A chart has six colours.
        for start in range(0, len(names), 5):
            shown = names[start : start + 5]
            is_quoted = method == result.examined.methods[attribute]
            how = "" if is_quoted else f": {METHODS[method].lower()}"
            yield interval_exhibit(
                f"ratios:{attribute}:{method}:{start}",
                f"Selection by {wording.column(attribute)}, as a ratio to "
                f"{part['reference'][0]}{how}",
                "At 1, a group is selected as often as the reference.",
                wording.column(attribute),
                {
                    wording.column(name): indexed(part.filter(candidate=name), "group")
                    for name in shown
                },
                gap_scale(wording.measure("selection_rate"), "ratio", _limits(result)),
                always=_deciding_groups(result, shown.to_list(), attribute),
                main=is_quoted and not start,
            )


def _requirements(result: AlternativesResult, wording: Wording) -> Iterator[Exhibit]:
    for (requirement,), part in split(result.requirements, "requirement"):
        rows: list[Cells] = [
            [
                wording.column(record["candidate"]),
                f"{record['group']} against {record['reference']}"
                if record["group"]
                else "everyone",
                estimate(record),
                verdict_cell(record["verdict"]),
            ]
            for record in part.to_dicts()
        ]
        guide = "A figure passes if its whole range is on the good side of the limit."
        table = DisplayTable(["Score", "For", "Figure", "Verdict"], rows, labels=2)
        yield Exhibit(f"requirement:{requirement}", requirement, guide, table)


def _movers(result: AlternativesResult, wording: Wording) -> Iterator[Exhibit]:
    for (name, attribute), part in split(result.movers, "candidate", "attribute"):
        rows: list[Cells] = [
            [
                group,
                *map(numbers.whole, (people, gained, lost)),
                numbers.fixed(gained - lost, 0, "+"),
            ]
            for group, people, gained, lost in part["group", "n", "gained", "lost"].rows()
        ]
        column = wording.column(attribute)
        yield Exhibit(
            f"movers:{name}:{attribute}",
            f"With {wording.column(name)}, by {column}",
            "The people whose decision would change.",
            DisplayTable(
                [capital(column), wording.people, "Selected anew", "No longer selected", "Net"],
                rows,
            ),
        )


def _curves(result: AlternativesResult, wording: Wording) -> Iterator[Exhibit]:
    for (name, attribute), every in split(result.curves, "candidate", "attribute"):
        points = every.filter(method=result.examined.methods[attribute])
        groups = points["group"].unique(maintain_order=True).to_list()
        rows: list[Cells] = [
            [
                numbers.amount(cutoff),
                *map(numbers.percent, (rate, accuracy)),
                *(estimate(record, name="ratio") for record in records.to_dicts()),
                verdict_cell(records["verdict"][0]),
            ]
            for (cutoff, rate, accuracy), records in split(
                points, "cutoff", "selection_rate", "accuracy"
            )
        ]
        always = _deciding_groups(result, [name], attribute)
        decided = Counter(points.filter("decisive")["group"])
        weights = {group: (group in always, decided[group]) for group in groups}
        rule = "those that decide the verdicts"
        shown, omitted = drawn(groups, weights.get, "groups", rule, _MOST_CURVES)
        lines = curves_of(
            points.filter(pl.col("group").is_in(shown)), "group", "selection_rate", "ratio", True
        )
        passing = one(result.candidates, candidate=name)["passing_cutoff"]
        marks = points.filter(pl.col("cutoff").eq_missing(passing))["selection_rate"][:1].to_list()
        across = Axis("share selected", limits=marks, ticks="percent", limit_name="clearly met")
        up = Axis(f"ratio to {points['reference'][0]}", 1, _limits(result))
        yield Exhibit(
            f"curve:{name}:{attribute}",
            f"{capital(wording.column(name))} at each cut-off, by {wording.column(attribute)}",
            "Each group's selection rate as a ratio to the reference's. The verdict is on "
            f"{listed(result.marked)}, for all groups, as if that cut-off alone had been tried. "
            "The one that is marked allows for the search too.",
            DisplayTable(["Cut-off", "Selected", "Accuracy", *groups, "Verdict"], rows),
            partial(curve_plot, lines, across, up),
            omitted,
        )


def _changes(result: AlternativesResult, wording: Wording) -> Iterator[Exhibit]:
    gaps = result.changes.filter(pl.col("group") != REST, contrast="difference")
    for (name, attribute), part in split(gaps, "candidate", "attribute"):
        part = part.filter(method=result.examined.methods[attribute])
        measures = [wording.measure(each) for each in part["measure"].unique(maintain_order=True)]
        records = indexed(part, "group", "measure")
        rows: list[Cells] = [
            [
                group,
                *(
                    estimate(records[group, measure.name], measure.unit.bare_gap)
                    for measure in measures
                ),
            ]
            for group in part["group"].unique(maintain_order=True)
        ]
        column = wording.column(attribute)
        yield Exhibit(
            f"changes:{name}:{attribute}",
            f"With {wording.column(name)}, by {column}, against {part['reference'][0]}",
            "How far each group's difference from the reference moves, in points for a rate.",
            DisplayTable(
                [capital(column), *(capital(measure.label) for measure in measures)], rows
            ),
        )


def _limits(result: AlternativesResult) -> list[float]:
    marked = (wanted for text in result.marked for wanted in parse_requirement(text))
    return [
        each.limit
        for each in marked
        if (each.measure.name, each.contrast) == ("selection_rate", "ratio")
    ]
