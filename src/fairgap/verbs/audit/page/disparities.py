"""Each group's rates against the reference's, on all rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from fairgap.analysis.scope import ASSUMPTIONS
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital, listed
from fairgap.document.charts.bars import Bar, labelled_bars
from fairgap.document.document import Cell, Cells, Chart, DisplayTable, Exhibit, estimate
from fairgap.document.exhibits.gaps import CLEAR_OF_PARITY, interval_exhibit
from fairgap.document.exhibits.shared import Record, drawn, indexed, one, split
from fairgap.document.exhibits.wording import gap_scale, group_name
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.measures.measure import Measure
from fairgap.table.groups import REST
from fairgap.verbs.audit.page.attributes import AttributeView, lead_contrast, reference_limits

OPENING = (
    "Each group is set against a reference group. A difference is the group's figure less the "
    "reference's, and a ratio is the one divided by the other."
)
_INDICES: dict[str, tuple[str, str, numbers.Form]] = {
    "equalized_odds": (
        "Equalized odds, points",
        "Equalized odds is the larger of the gaps in true- and false-positive rate.",
        numbers.points,
    ),
    "amplification": (
        "Amplification, points",
        "Amplification is the gap in decisions less the gap in true outcomes.",
        numbers.points,
    ),
    "standardised_difference": (
        "Effect size",
        "The effect size is the gap in mean score as a share of the scores' usual spread.",
        numbers.signed,
    ),
    "strong_demographic_parity": (
        "Distance",
        "The distance is how far apart the two groups' scores lie, over their whole range.",
        numbers.amount,
    ),
}
_SPREAD = {
    "mean_share": "Average",
    "sd_share": "Spread",
    "lowest_share": "Lowest",
    "lower_quartile": "Q1",
    "median_share": "Median",
    "upper_quartile": "Q3",
    "highest_share": "Highest",
}
_WHOLE_INDICES = {
    "prejudice_index": "Mutual information of decision and group: {}, where 0 is none.",
    "consistency": "Consistency, over the whole table: {}. It is 1 when people who are alike get "
    "the same decision.",
}


def picture(attributes: Sequence[AttributeView]) -> Chart | None:
    """Each group's figure as a bar, for the attribute that the summary speaks of first."""
    cited = [
        finding.facts
        for finding in attributes[0].result.findings
        if finding.place in ("verdict", "conclusion", "who")
    ]
    named = (view for fact in cited for view in attributes if view.name == fact.get("attribute"))
    attribute = next(named, attributes[0])
    if attribute.is_estimated:
        return None
    measure, conclusions = attribute.measure(), attribute.of(attribute.result.conclusions)
    raw = conclusions.filter(
        pl.col("by").is_null(),
        outcome=attribute.result.design.outcome,
        measure=measure.name,
        adjusted=False,
    )
    worse_off = {*raw.filter(status="worse")["group"], *raw.filter(status="better")["reference"]}
    aside = attribute.set_aside
    rates = attribute.of(attribute.result.rates, measure=measure.name, subset="all", method="known")
    rates = rates.filter(pl.col("group") != REST)
    defined = rates.filter(pl.col("estimate").is_not_nan())
    ranked = defined.sort("estimate", descending=measure.higher_is_better, maintain_order=True)
    title = partial(attribute.wording.terms.group, attribute.name)
    bars = [
        Bar(
            title(group), rate, measure.unit.value(rate), group in worse_off, group in aside, people
        )
        for group, rate, people in ranked.select("group", "estimate", "n").rows()
    ]
    shown, _ = drawn(
        bars, lambda bar: (bar.label in map(title, attribute.cited), bar.people), "", "", 8
    )
    groups = rates["estimate"].count()
    among = f": {len(shown)} of {groups:,} groups" if len(shown) < groups else ""
    heading = f"{capital(measure.label)} by {attribute.label}{among}"
    sized = partial(count, noun="row") if measure.is_of_events else attribute.wording.terms.people
    return Chart(heading, partial(labelled_bars, shown, sized)) if bars else None


def leading(attribute: AttributeView) -> Iterator[Exhibit]:
    exhibit = _gaps(attribute, [attribute.measure()], lead_contrast(attribute.result))
    notes = [*exhibit.notes, *_leading_notes(attribute)]
    yield replace(exhibit, notes=notes)


def others(attribute: AttributeView) -> Iterator[Exhibit]:
    measured = attribute.result.rates["measure"].unique(maintain_order=True)
    families: dict[str, list[Measure]] = {}
    # The share spared only mirrors the share harmed, and is concluded only on request.
    concluded = set(attribute.result.conclusions["measure"]) - {attribute.result.design.measure}
    for name in (name for name in measured if name in concluded):
        families.setdefault(MEASURES[name].beside or name, []).append(attribute.measure(name))
    for measures in families.values():
        yield _gaps(attribute, measures, "difference")


def _gaps(attribute: AttributeView, measures: Sequence[Measure], contrast: str) -> Exhibit:
    first, names = measures[0], [measure.name for measure in measures]
    keys = {"subset": "all", "method": attribute.methods[0]}
    rates = attribute.of(attribute.result.rates, **keys).filter(pl.col("measure").is_in(names))
    limits = reference_limits(attribute, measure=first.name, contrast=contrast)
    scale = gap_scale(first, contrast, limits)
    if len(measures) > 1:
        title = contrast + first.unit.heading
        scale = replace(scale, axis=replace(scale.axis, title=title, limits=(), worse=""))
    meanings = [f"The {each.label} is {each.meaning}." for each in measures if each.meaning]
    exhibit = interval_exhibit(
        f"disparities:{first.name}:{attribute.name}",
        f"{capital(listed(measure.label for measure in measures))} by {attribute.label}",
        " ".join([*meanings, CLEAR_OF_PARITY]),
        attribute.label,
        {
            capital(measure.label): attribute.gaps(measure=measure.name, contrast=contrast)
            for measure in measures
        },
        scale,
        always=attribute.cited,
        notes=[
            f"n/a for {listed(found['group'].unique(maintain_order=True))}: {reason.rstrip('.')}."
            for (reason,), found in split(rates.drop_nulls("reason"), "reason")
        ],
    )
    return replace(exhibit, table=_table(attribute, measures, rates))


def _table(
    attribute: AttributeView, measures: Sequence[Measure], rates: pl.DataFrame
) -> DisplayTable:
    ordered = rates.sort(pl.col("group") != attribute.reference, maintain_order=True)
    sizes = indexed(ordered.filter(measure=measures[0].name), "group")
    roles = dict.fromkeys(attribute.set_aside, "set aside")
    roles[attribute.reference] = "reference"
    header = [capital(attribute.label)]
    rows: dict[str, Cells] = {
        group: [Cell(group_name(group), roles.get(group, ""))] for group in sizes
    }

    def add(title: str, cells: dict[str, Cell]) -> None:
        header.append(capital(title))
        for group, row in rows.items():
            row.append(cells.get(group, ""))

    is_alone = len(measures) == 1
    if is_alone:
        counts = {group: Cell(numbers.whole(rate["n"])) for group, rate in sizes.items()}
        add("rows" if measures[0].is_of_events else attribute.wording.people, counts)
    if measures[0].is_per_head:
        whole = attribute.of(attribute.result.population).filter(pl.col("by").is_null())
        heads = {row["group"]: Cell(numbers.whole(row["population"])) for row in whole.to_dicts()}
        add("expected" if attribute.result.design.population_shares else "population", heads)
    for measure in measures:
        found = indexed(rates.filter(measure=measure.name), "group")
        add(measure.label, {group: estimate(found[group], measure.unit.value) for group in found})
        for contrast in CONTRASTS if is_alone else ["difference"]:
            gaps = attribute.gaps(measure=measure.name, contrast=contrast)
            form = gap_scale(measure, contrast).form
            add(contrast, {group: estimate(gap, form) for group, gap in gaps.items()})
    return DisplayTable(header, list(rows.values()), caption=gap_scale(measures[0]).caption)


def _leading_notes(attribute: AttributeView) -> Iterator[str]:
    result, method = attribute.result, attribute.methods[0]
    if attribute.is_estimated:
        yield f"These figures assume that, {ASSUMPTIONS[method]}. The range above does not."
    elif attribute.has_unknown:
        yield f"Where the group is unknown, these figures assume that, {ASSUMPTIONS[method]}."
    found = [one(result.indices, index="prejudice_index", attribute=attribute.name, method=method)]
    if attribute.name == result.attributes["attribute"][0]:
        found.append(one(result.indices, index="consistency"))
    for index in filter(None, found):
        yield _WHOLE_INDICES[index["index"]].format(numbers.decimal(index["estimate"]))


def indices(attribute: AttributeView) -> Iterator[Exhibit]:
    pairs = attribute.of(attribute.result.indices.drop_nulls("group"), method=attribute.methods[0])
    found = indexed(pairs, "group", "index")
    if names := [name for name in _INDICES if name in pairs["index"]]:
        titles, meanings, forms = zip(*(_INDICES[name] for name in names), strict=True)
        rows: list[Cells] = [
            [group_name(group), *map(estimate, (found.get((group, n), {}) for n in names), forms)]
            for group in pairs["group"].unique(maintain_order=True)
        ]
        yield Exhibit(
            f"indices:{attribute.name}",
            f"Summaries of each gap by {attribute.label}, against {attribute.reference}",
            " ".join(meanings),
            DisplayTable([capital(attribute.label), *titles], rows),
        )


def people(attribute: AttributeView) -> Iterator[Exhibit]:
    own = attribute.result.people.filter(attribute=attribute.name)
    records = own.with_columns(pl.col("group").fill_null("not recorded")).to_dicts()
    shares = {
        "mean_share": "Their average share",
        "sd_share": "Its spread",
        "never": "Never",
        "always": "Always",
    }
    shares = shares if attribute.result.design.decision else {}
    rows: list[Cells] = [
        [
            record["group"],
            *(numbers.whole(record[name]) for name in ("people", "rows")),
            Cell(
                numbers.fixed(record["rows"] / max(record["people"], 1), 2),
                f"at most {record['most_rows']:,}",
            ),
            *(numbers.percent(record[name]) for name in shares),
        ]
        for record in records
    ]
    if rows:
        yield Exhibit(
            f"people:{attribute.name}",
            f"People as well as rows, by {attribute.label}",
            f"A person is one value of {attribute.result.design.cluster}. Each one's share is that "
            "of their own decisions which were favourable.",
            DisplayTable(
                [capital(attribute.label), "People", "Rows", "Rows each", *shares.values()], rows
            ),
        )
    if rows and shares:
        yield _quartiles(attribute, records)


def _quartiles(attribute: AttributeView, records: Sequence[Record]) -> Exhibit:
    rows: list[Cells] = [
        [
            record["group"],
            numbers.whole(record["decided"]),
            *(numbers.percent(record[name]) for name in _SPREAD),
        ]
        for record in records
    ]
    return Exhibit(
        f"quartiles:{attribute.name}",
        f"Each person's share of favourable decisions, by {attribute.label}",
        "A quarter of the people with a decision lie below Q1, and a quarter above Q3. A figure "
        "that would be the share of only a few people is withheld.",
        DisplayTable([capital(attribute.label), "People", *_SPREAD.values()], rows),
    )
