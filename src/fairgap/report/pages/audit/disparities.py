"""Each group's rates against the reference's, on all rows."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from fairgap.auditing.result import ASSUMPTIONS, AuditResult
from fairgap.measures.definitions import CONTRASTS
from fairgap.report import numbers
from fairgap.report.charts.intervals import Axis, Row, interval_plot
from fairgap.report.document import Cell, Cells, Exhibit, Table, estimate
from fairgap.report.pages.audit import terms
from fairgap.report.pages.audit.terms import Attribute
from fairgap.report.pages.shared import REST, capital, clearance, drawn, indexed, listed, split

# The measures that share a figure, and what they count.
_FAMILIES = {
    ("selection_rate",): "",
    ("mean_score",): "",
    ("true_positive_rate", "false_positive_rate"): (
        "The share selected among people whose true outcome is favourable, and among the others."
    ),
    ("precision", "error_rate"): (
        "The share of the selected whose true outcome is favourable, and the share of all "
        "decisions that are wrong."
    ),
    ("base_rate",): "The share whose true outcome is favourable, whatever was decided.",
}
_INDICES = {
    "equalized_odds": "the larger of the gaps in true- and false-positive rate",
    "amplification": "the gap in decisions less the gap in true outcomes",
    "strong_demographic_parity": "the distance between the two distributions of scores",
    "standardised_difference": "the gap in mean score, in standard deviations",
}
_WHOLE_INDICES = {
    "prejudice_index": "0 when the decision tells nothing of the group",
    "consistency": "1 when people who are alike get the same decision",
}


def exhibits(result: AuditResult) -> Iterator[Exhibit]:
    measured = set(result.rates["measure"])
    families = [family for family in _FAMILIES if measured.issuperset(family)]
    families.sort(key=lambda family: result.design.measure not in family)
    for family in families:
        for attribute in terms.attributes(result):
            yield _gaps(result, attribute, family)
        if family == ("selection_rate",):
            yield from _tests(result)
    yield from _indices(result)


def _gaps(result: AuditResult, attribute: Attribute, measures: Sequence[str]) -> Exhibit:
    keys = {"subset": "all", "method": attribute.methods[0]}
    rates = attribute.of(result.rates, **keys).filter(pl.col("measure").is_in(measures))
    gaps = indexed(attribute.of(result.disparities, **keys), "group", "measure", "contrast")
    alone, first = len(measures) == 1, measures[0]
    contrast = terms.lead_contrast(result) if first == result.design.measure else "difference"
    contrasts = CONTRASTS if alone else ("difference",)
    table, others = [], []
    for (group,), own in split(rates, "group"):
        by_measure = indexed(own, "measure")
        is_reference = group == attribute.reference
        cells: Cells = [Cell(group, "reference" * is_reference + "everyone else" * (group == REST))]
        cells += [numbers.whole(by_measure[first]["n"])] * alone
        for measure in measures:
            cells.append(estimate(by_measure[measure], terms.rate_form(measure)))
            for kind in contrasts:
                gap = gaps.get((group, measure, kind), {})
                cells.append("" if is_reference else estimate(gap, terms.gap_form(measure, kind)))
        table.append((not is_reference, cells))
        others += [group] * (not is_reference)

    def records(group: str) -> dict[str, dict]:
        return {own: dict(gaps.get((group, own, contrast), {})) for own in measures}

    def weight(group: str) -> float:
        return max(clearance(own, terms.parity(contrast)) for own in records(group).values())

    shown, notes = drawn(others, weight, "groups", "the clearest gaps")
    rows = [
        Row(
            group,
            {
                "" if alone else terms.label(m): numbers.ends(own)
                for m, own in records(group).items()
            },
        )
        for group in shown
    ]
    limits = terms.limits_against(
        result, attribute.reference, attribute=attribute.name, measure=first, contrast=contrast
    )
    axis = terms.gap_axis(first, contrast, limits) if alone else Axis("difference", 0)
    header = [attribute.name, *["Rows"] * alone]
    for measure in measures:
        header += [capital(terms.label(measure)), *map(capital, contrasts)]
    guide = (
        f"{_FAMILIES[tuple(measures)]} An interval that keeps clear of the parity line shows a gap "
        f"from {attribute.reference!r} that chance is unlikely to explain."
    )
    return Exhibit(
        f"disparities:{first}:{attribute.name}",
        f"{capital(' and '.join(map(terms.label, measures)))} by {attribute.name}",
        guide.strip(),
        Table(header, [cells for _, cells in sorted(table, key=lambda row: row[0])]),
        partial(interval_plot, rows, axis) if rows else None,
        [*notes, *_notes(result, attribute, rates)],
    )


def _notes(result: AuditResult, attribute: Attribute, rates: pl.DataFrame) -> Iterator[str]:
    method = attribute.methods[0]
    if attribute.name in result.bounds["attribute"]:
        yield (
            f"Some rows' group is unknown. These are the {method!r} estimates, which are right "
            f"if, {ASSUMPTIONS[method]}."
        )
    for (reason,), own in split(rates.drop_nulls("reason"), "reason"):
        groups = own["group"].unique(maintain_order=True).to_list()
        yield f"n/a for {listed(groups, 6)}: {reason.rstrip('.')}."


def _tests(result: AuditResult) -> Iterator[Exhibit]:
    rows: list[Cells] = [
        [
            Cell(own["group"], f"{attribute.name}, against {own['reference']}"),
            numbers.signed(own["z"]),
            numbers.p_value(own["fisher_p"]),
            numbers.people(own["shortfall"]),
        ]
        for attribute in terms.attributes(result)
        for own in attribute.of(result.tests).iter_rows(named=True)
    ]
    if rows:
        yield Exhibit(
            "tests",
            "Significance and shortfall",
            "A gap beyond two standard deviations, or a p-value under 0.05, is customarily called "
            "significant. The shortfall is how many more of the group equal rates would select.",
            Table(
                ["Group", "Standard deviations", "Fisher's exact p", "Shortfall in people"], rows
            ),
            notes=["Known groups only. The tests are not adjusted for the number of groups."],
        )


def _indices(result: AuditResult) -> Iterator[Exhibit]:
    rows = []
    for attribute in terms.attributes(result):
        found = result.indices.filter(attribute=attribute.name, method=attribute.methods[0])
        pairs = attribute.of(found.drop_nulls("group"))
        for own in [*pairs.to_dicts(), *found.filter(pl.col("group").is_null()).to_dicts()]:
            who = f"{attribute.name}: {own['group']}" if own["group"] else attribute.name
            rows.append((own["index"], who, estimate(own)))
    for own in result.indices.filter(pl.col("attribute").is_null()).iter_rows(named=True):
        rows.append((own["index"], "everyone", estimate(own)))
    for name, title, meanings in (
        ("indices", "Summaries of each gap", _INDICES),
        ("overall_indices", "Summaries of the whole", _WHOLE_INDICES),
    ):
        cells = {(index, who): cell for index, who, cell in rows if index in meanings}
        used = list(dict.fromkeys(index for index, _ in cells))
        if used:
            yield Exhibit(
                name,
                title,
                " ".join(f"{capital(terms.label(own))} is {meanings[own]}." for own in used),
                Table(
                    ["For", *(capital(terms.label(index)) for index in used)],
                    [
                        [who, *(cells.get((index, who), "") for index in used)]
                        for who in dict.fromkeys(who for _, who in cells)
                    ],
                ),
            )
