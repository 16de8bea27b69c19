"""Where an audited table's blanks are, what they go with, and what dropping them would do."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import listed
from fairgap.document.charts.grids import dendrogram, heat_map, pattern_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit, estimate
from fairgap.document.exhibits.blanks import blanks_by_column
from fairgap.document.exhibits.gaps import interval_exhibit
from fairgap.document.exhibits.shared import clearance, drawn, indexed, split
from fairgap.document.exhibits.wording import Scale, Wording, gap_scale
from fairgap.measures.tally import BLANKS
from fairgap.verbs.audit.page.attributes import AttributeView
from fairgap.verbs.audit.result import AuditResult, Missingness

SMALLEST_PATTERN = 0.01
_MOST_PATTERNS, _MOST_COLUMNS, _MOST_CORRELATED = 12, 4, 9
_KINDS = {"blank": "{} blank", "reference": "{}", "outcome": "{}: favourable"}


def opening(result: AuditResult) -> str:
    incomplete = count(result.table["incomplete_rows"], "row")
    return (
        f"A row is incomplete if any feature is blank: {incomplete}, "
        f"against {result.table['complete_rows']:,} complete. The audit keeps them all."
    )


def subsets(attribute: AttributeView) -> Iterator[Exhibit]:
    result, scale = attribute.result, gap_scale(attribute.measure())
    keys = {"measure": result.design.measure, "contrast": "difference"}
    biases = indexed(
        attribute.of(result.deletion_bias, method=attribute.methods[0], **keys), "group"
    )
    if biases and result.table["complete_rows"] and result.table["incomplete_rows"]:
        yield interval_exhibit(
            f"subsets:{attribute.name}",
            f"All, complete and incomplete rows, by {attribute.label}",
            f"Each group's difference from {attribute.reference}, three ways. Deletion bias is "
            "how far dropping the incomplete rows would have moved it.",
            attribute.label,
            {
                name.capitalize(): attribute.gaps()
                if name == "all"
                else attribute.gaps(by=BLANKS, slice=name)
                for name in ("all", "complete", "incomplete")
            },
            scale,
            first={"With blanks": _incomplete_rows(attribute)},
            more={
                "Deletion bias": {group: estimate(biases[group], scale.form) for group in biases}
            },
            weight=lambda group: clearance(biases.get(group, {})),
            always=attribute.cited,
        )


def _incomplete_rows(attribute: AttributeView) -> dict[str, Cell]:
    incomplete, cells = attribute.gaps(by=BLANKS, slice="incomplete"), {}
    for group, gap in attribute.gaps().items():
        if gap["n"]:
            rows = incomplete.get(group, {}).get("n") or 0
            cells[group] = Cell(numbers.whole(rows), numbers.percent(rows / gap["n"]))
    return cells


def exhibits(result: AuditResult, wording: Wording) -> Iterator[Exhibit]:
    profile = result.missingness
    if not (profile.columns["missing"] > 0).any():
        return
    yield from blanks_by_column(profile.columns, len(profile.columns.filter(missing=0)))
    for (attribute,), found in split(profile.by_group, "attribute"):
        yield _by_group(result, attribute, found, wording)
    yield from _patterns(profile, result.table["complete_rows"] + result.table["incomplete_rows"])
    yield from _correlations(profile.correlations)
    yield from _tree(profile.tree)
    yield from _little(profile)
    yield from _dependence(profile.dependence)


def _by_group(
    result: AuditResult, attribute: str, found: pl.DataFrame, wording: Wording
) -> Exhibit:
    # A gap counts as far as the intervals vouch for it, so that a tiny group does not choose.
    unevenness = found.group_by("column", maintain_order=True).agg(
        pl.col("low").max() - pl.col("high").min()
    )
    ranked = unevenness.sort("low", descending=True, nulls_last=True, maintain_order=True)
    columns = ranked["column"].head(_MOST_COLUMNS).to_list()
    sizes = dict(result.groups.filter(attribute=attribute).select("group", "rows").rows())
    note = f"These are the {len(columns)} of {len(ranked):,} columns whose blanks are most uneven."
    return interval_exhibit(
        f"blanks_by_group:{attribute}",
        f"Blanks by {wording.column(attribute)}",
        "Where a column is blank more often for one group, dropping or filling its blanks falls "
        "harder on that group.",
        wording.column(attribute),
        {wording.column(name): indexed(found.filter(column=name), "group") for name in columns},
        Scale(numbers.percent, Axis("share of the group that is blank", ticks="percent")),
        weight=lambda group: sizes.get(group) or 0,
        notes=[note] if len(ranked) > len(columns) else [],
    )


def _tree(tree: pl.DataFrame) -> Iterator[Exhibit]:
    if tree.height > 1:
        rows: list[Cells] = [
            [listed(left, 3), listed(right, 3), numbers.decimal(correlation)]
            for left, right, correlation in tree.rows()
        ]
        yield Exhibit(
            "blanks_tree",
            "Which columns are blank together",
            "Columns that join near 1 are blank in the same rows, and probably for the "
            "same reason.",
            DisplayTable(["These", "join these", "Correlation"], rows, labels=2),
            partial(dendrogram, tree.rows()),
        )


def _patterns(profile: Missingness, audited: int) -> Iterator[Exhibit]:
    common = profile.patterns.filter(pl.col("rows") > SMALLEST_PATTERN * audited)
    patterns = common.sort("rows", descending=True, maintain_order=True).head(_MOST_PATTERNS).rows()
    if not patterns:
        return
    blank = [set(columns) for columns, _ in patterns]
    involved = [name for name in profile.columns["column"] if name in set.union(*blank)]
    always = [name for name in involved if len(blank) > 1 and name in set.intersection(*blank)]
    telling = [name for name in involved if name not in always]
    columns, notes = drawn(telling, lambda _: 0, "columns", "the emptiest")
    if always:
        notes.append(f"Blank in every one of these patterns: {listed(always, 8)}.")
    if rarer := profile.pattern_count - len(patterns):
        rows = audited - sum(size for _, size in patterns)
        notes.append(
            f"Not shown: {count(rarer, 'rarer pattern')}, with {count(rows, 'row')} in all."
        )
    nothing = "no other blank" if always else "no blank"
    shares = [size / audited for _, size in patterns]
    table = [
        [
            f"{at}. {listed([n for n in names if n not in always], 4) or nothing}",
            numbers.whole(size),
            numbers.percent(share),
        ]
        for at, ((names, size), share) in enumerate(zip(patterns, shares, strict=True), 1)
    ]
    grid = np.array([[name in pattern for pattern in blank] for name in columns])
    yield Exhibit(
        "patterns",
        "Patterns of blanks",
        "Each upright strip is a set of columns that are blank together in more than 1% of rows.",
        DisplayTable(["Blank columns", "Rows", "Share"], table),
        partial(pattern_plot, columns, grid, shares) if columns else None,
        notes,
    )


def _correlations(correlations: pl.DataFrame) -> Iterator[Exhibit]:
    ranked = correlations.drop_nulls("correlation").sort(
        -pl.col("correlation").abs(), maintain_order=True
    )
    records = ranked.select("first_kind", "first", "second_kind", "second", "correlation").rows()
    pairs = {(record[:2], record[2:4]): record[4] for record in records}
    # What blanks have to do with the outcome and the groups matters more than with each other.
    telling = sorted(pairs, key=lambda pair: all(kind == "blank" for kind, _ in pair))
    everything = list(dict.fromkeys(side for pair in telling for side in pair))
    if not everything:
        return
    shown, notes = drawn(
        everything,
        lambda side: side[0] != "blank",
        "indicators",
        "the outcome, the groups and the blanks most related to them",
        _MOST_CORRELATED,
    )
    shown.sort(key=lambda side: side[0] == "blank")
    grid = np.array([[pairs.get((a, b), pairs.get((b, a))) for b in shown] for a in shown], float)

    def name(kind: str, column: str) -> str:
        return _KINDS[kind].format(column)

    table = [
        [name(*first), name(*second), numbers.signed(pairs[first, second])]
        for first, second in telling
        if first in shown and second in shown
    ]
    yield Exhibit(
        "correlations",
        "What blanks go with",
        "Correlations run from −1 to 1. Far from 0, a blank says something about the outcome, the "
        "group or another blank.",
        DisplayTable(["This", "With", "Correlation"], table, labels=2),
        partial(heat_map, [name(*side) for side in shown], grid),
        notes,
    )


def _little(profile: Missingness) -> Iterator[Exhibit]:
    if test := profile.mcar_test:
        figures = [numbers.whole(test["rows"]), numbers.amount(test["statistic"])]
        figures += [numbers.whole(test["df"]), numbers.p_value(test["p_value"])]
        yield Exhibit(
            "little",
            "Little's test: are the blanks completely at random?",
            "A small p-value says that they depend on the other features. No test can tell whether "
            "a blank depends on the very value that it hides.",
            DisplayTable(
                ["Calibration", "Rows", "Statistic", "Degrees of freedom", "p-value"],
                [[test["calibration"], *figures]],
            ),
        )


def _dependence(tests: pl.DataFrame) -> Iterator[Exhibit]:
    found = indexed(tests, "column", "against")
    against = tests["against"].unique(maintain_order=True).to_list()
    ordered = tests.drop_nulls("p_value").sort("p_value", maintain_order=True)
    rows = [
        [column, *(numbers.p_value(found[column, other]["p_value"]) for other in against)]
        for column in ordered["column"].unique(maintain_order=True)
    ]
    if rows:
        yield Exhibit(
            "dependence",
            "Do a column's blanks depend on the decision or the group?",
            "A small p-value says that they do, and that dropping those rows could bias a gap.",
            DisplayTable(
                ["Blanks of", *against], rows, caption="Holm-adjusted for the number of tests."
            ),
        )
