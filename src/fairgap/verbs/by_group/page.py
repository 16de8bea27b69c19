"""The view of `fairgap.metrics.by_group`."""

from collections.abc import Iterator

import polars as pl

from fairgap.core.findings import count
from fairgap.core.units import Unit
from fairgap.core.words import capital, listed
from fairgap.document.document import Document, Exhibit, Methodology, estimate, sections
from fairgap.document.exhibits.gaps import METHODS, interval_exhibit
from fairgap.document.exhibits.shared import indexed, split
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import gap_scale, rate_scale
from fairgap.measures.definitions import MEASURES
from fairgap.measures.measure import Measure
from fairgap.verbs.by_group.result import GroupMetrics


def describe(result: GroupMetrics) -> Document:
    attributes = listed(result.unknown["attribute"])
    is_whole = pl.col("by").is_null()
    return Document(
        result=result,
        kind="Metrics by group",
        title=f"Metrics by {attributes}",
        summary=summarise(result, f"{count(result.rows, 'row')}."),
        sections=sections(
            ("groups", "In each group", "", _exhibits(result, result.rates.filter(is_whole))),
            (
                "slices",
                "Within each control",
                "",
                _exhibits(result, result.rates.filter(~is_whole)),
            ),
        ),
        making=Methodology(
            [("Given", result.rows)],
            ["A function's interval comes from resampling, and covers the known groups only."],
        ),
        confidence=result.confidence,
    )


def _exhibits(result: GroupMetrics, rates: pl.DataFrame) -> Iterator[Exhibit]:
    for (attribute, name, by, part), found in split(rates, "attribute", "measure", "by", "slice"):
        measure = MEASURES.get(name) or Measure(name, name, (), lambda d, y, s: s, unit=Unit())
        keys = {"attribute": attribute, "measure": name, "method": "known"}
        gaps = result.comparisons.filter(
            pl.col("slice").eq_missing(part), contrast="difference", **keys
        )
        differences = {
            group: estimate(record, gap_scale(measure).form)
            for group, record in indexed(gaps, "group").items()
        }
        yield interval_exhibit(
            f"rates:{name}:{attribute}:{part}",
            capital(f"{measure.label} by {attribute}" + (f", where {by} is {part}" if by else "")),
            f"This measures {measure.meaning}." if measure.meaning else "",
            attribute,
            {METHODS[way]: indexed(records, "group") for (way,), records in split(found, "method")},
            rate_scale(measure),
            more={f"Difference from {gaps['reference'][0]}": differences} if len(gaps) else {},
            main=by is None,
        )
