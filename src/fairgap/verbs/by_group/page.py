"""The view of `fairgap.metrics.by_group`."""

from collections.abc import Iterator, Mapping

import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.units import Unit
from fairgap.core.words import capital, listed
from fairgap.document.document import Cells, DisplayTable, Document, Exhibit, Methodology, sections
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.gaps import METHODS, interval_exhibit
from fairgap.document.exhibits.shared import indexed, one, split
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording, rate_scale
from fairgap.measures.measure import Measure
from fairgap.verbs.by_group.bootstrap import function_measure
from fairgap.verbs.by_group.result import GroupMetrics


class MetricWording(Wording):
    """Words for measures that the user renamed, and for the user's own functions."""

    def __init__(self, result: GroupMetrics, names: Mapping[str, str]) -> None:
        super().__init__(result)
        self._names = names

    def measure(self, name: str, outcome: str | None = None, unit: Unit | None = None) -> Measure:
        return super().measure(self._names[name]) if name in self._names else function_measure(name)


def describe(result: GroupMetrics, names: Mapping[str, str]) -> Document:
    """`names` has the measure behind each metric that is no function."""
    wording = MetricWording(result, names)
    conclusions = conclusion_exhibits(wording, result.conclusions, result.comparisons, main=True)
    return Document(
        result=result,
        kind="Metrics by group",
        title=f"Metrics by {listed(result.unknown['attribute'])}",
        summary=summarise(result, f"{count(result.rows, 'row')}.", "Where do the groups differ?"),
        sections=sections(
            ("conclusions", "Conclusions", "", conclusions),
            ("groups", "In each group", "", _rates(result, wording)),
            ("unknown", "Unknown groups", "", _bounds(result, wording)),
        ),
        making=Methodology(
            [("Given", result.rows)],
            ["A function's interval comes from resampling, and covers the known groups only."],
        ),
        confidence=result.confidence,
    )


def _rates(result: GroupMetrics, wording: Wording) -> Iterator[Exhibit]:
    for (attribute, name, by, value), rates in split(
        result.rates, "attribute", "measure", "by", "slice"
    ):
        measure, where = wording.measure(name), wording.terms.where(by, value)
        overall = one(result.overall.filter(pl.col("slice").eq_missing(value)), measure=name)
        ranks = result.conclusions.filter(
            pl.col("slice").eq_missing(value), attribute=attribute, measure=name
        )
        yield interval_exhibit(
            f"rates:{name}:{attribute}:{value}",
            capital(f"{measure.label} by {attribute}{where}"),
            f"This measures {measure.meaning}." if measure.meaning else "",
            attribute,
            {METHODS[method]: indexed(part, "group") for (method,), part in split(rates, "method")},
            rate_scale(measure),
            always=[*ranks["group"][:1], *ranks["reference"][:1]],
            notes=[f"For everyone together it is {measure.unit.value(overall['estimate'])}."],
        )


def _bounds(result: GroupMetrics, wording: Wording) -> Iterator[Exhibit]:
    for attribute, unknown in result.unknown.filter(pl.col("rows") > 0).rows():
        rows: list[Cells] = []
        for gap in result.bounds.filter(attribute=attribute).to_dicts():
            measure = wording.measure(gap["measure"])
            label = capital(measure.label) + wording.terms.where(gap["by"], gap["slice"])
            ends = map(measure.unit.gap, (gap["lowest"], gap["highest"]))
            rows.append([label, f"{gap['group']} against {gap['reference']}", *ends])
        share = numbers.percent(unknown / result.rows)
        yield Exhibit(
            f"bounds:{attribute}",
            f"Unknown {attribute}: {count(unknown, 'row')} ({share})",
            "How far they could move each difference, in any groups. A function has no bounds.",
            DisplayTable(["Metric", "For", "Lowest", "Highest"], rows, labels=2),
        )
