"""How well the score orders people in each group, and whether it means the same for all."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from fairgap.core import numbers
from fairgap.core.words import capital
from fairgap.document.charts.curves import curve_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import Cells, DisplayTable, Exhibit, estimate
from fairgap.document.exhibits.shared import curves_of, indexed, split
from fairgap.verbs.audit.page.attributes import AttributeView


def ranking(attribute: AttributeView) -> Iterator[Exhibit]:
    found = indexed(attribute.of(attribute.result.ranking), "group", "against")
    if not found:
        return
    reference, gaps = attribute.reference, attribute.gaps(measure="auc")
    rows: list[Cells] = [[reference, estimate(found[reference, reference], numbers.percent)]]
    rows[0] += ["", "", ""]
    for group in (first for first, second in found if first == second != reference):
        own, over, under = (
            estimate(found[pair], numbers.percent)
            for pair in ((group, group), (group, reference), (reference, group))
        )
        rows.append([group, own, estimate(gaps.get(group, {}), numbers.points), over, under])
    curves = curves_of(
        attribute.of(attribute.result.roc), "group", "false_positive_rate", "true_positive_rate"
    )
    across = Axis("bad outcomes let through", ticks="percent")
    up = Axis("good outcomes let through", ticks="percent")
    yield Exhibit(
        f"ranking:{attribute.name}",
        f"How well the score orders people, by {attribute.label}",
        "The AUC is how often a person with a good outcome has a better score than one with a bad "
        "outcome. The last two columns take the two people from different groups: where they "
        "differ, one group is placed ahead of the other. The curves show every cut-off.",
        DisplayTable(
            [
                *(capital(attribute.label), "AUC", "Difference, points"),
                *(f"Good, over bad of {reference}", f"Bad, under good of {reference}"),
            ],
            rows,
        ),
        partial(curve_plot, curves, across, up, diagonal=True) if curves else None,
    )


def calibration(attribute: AttributeView) -> Iterator[Exhibit]:
    steps = attribute.of(attribute.result.calibration)
    if steps.is_empty():
        return
    gaps = attribute.gaps(measure="calibration_gap")
    rows: list[Cells] = [
        [
            group,
            numbers.whole(sum(records["n"])),
            estimate(gaps[group], numbers.points) if group in gaps else "",
        ]
        for (group,), records in split(steps, "group")
    ]
    # A step with a handful of people would make a line jump about.
    drawn = steps.with_columns(pl.when(pl.col("n") >= 10).then(pl.col("estimate", "low", "high")))
    score = attribute.wording.column(attribute.result.design.score)
    yield Exhibit(
        f"calibration:{attribute.name}",
        f"Good outcomes at equal {score}, by {attribute.label}",
        "A score means the same for everyone if the lines lie together. A group with more good "
        f"outcomes than {attribute.reference} at the same score is underrated by it.",
        DisplayTable(
            [
                capital(attribute.label),
                attribute.wording.people,
                "Difference at equal score, points",
            ],
            rows,
        ),
        partial(
            curve_plot,
            curves_of(drawn, "group", "score", "estimate", band=True),
            Axis(score),
            Axis("good outcomes", ticks="percent"),
        ),
    )
