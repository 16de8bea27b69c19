"""The page of `fairgap monitor`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from fairgap.analysis.verdict.requirements import Requirement, parse_requirement
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital
from fairgap.document.charts.canvas import SERIES
from fairgap.document.charts.curves import Curve, curve_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import (
    Cell,
    Cells,
    Chart,
    DisplayTable,
    Document,
    Exhibit,
    estimate,
    sections,
)
from fairgap.document.exhibits import examined
from fairgap.document.exhibits.gaps import METHODS
from fairgap.document.exhibits.shared import indexed, split
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording, gap_scale
from fairgap.measures.measure import Measure
from fairgap.table.groups import REST
from fairgap.verbs.monitor.calendar import COMPLETE
from fairgap.verbs.monitor.result import MonitorResult

MOST_GROUPS = 12
_ASSUMPTIONS = (
    "Periods are taken as independent of each other, also where the same people return.",
    "An alert needs the limit, and the first day, to have been chosen before the figures "
    "were seen.",
    "No alert is no proof of compliance.",
)


def describe(result: MonitorResult) -> Document:
    page, about, names = _Page(result), result.examined, result.periods["period"]
    scope = examined.scope(about, result.table, page.wording, result.provenance.source)
    scope += f" {capital(count(len(names), result.every))}, from {names[0]} to {names[-1]}."
    trends = list(page.trends())
    summary = summarise(result, scope, "What has changed?")
    summary = replace(summary, chart=next((Chart(e.title, e.draw) for e in trends if e.draw), None))
    if result.alerts.height:
        summary = replace(summary, conclusion="Alert: a limit has been breached", tone="bad")
    elif result.required:
        summary = replace(summary, conclusion="No alert so far")
    return Document(
        result=result,
        kind="A gap over time",
        title=f"{examined.subject(about, page.wording)}, each {result.every}",
        summary=summary,
        sections=sections(
            ("trends", f"Each {result.every}", "", trends),
            ("evidence", "Toward an alert", "", page.evidence()),
            ("changes", "Changes", "", page.changes()),
            ("blanks", "Blanks", "", page.blanks()),
        ),
        making=examined.making(
            about, result.table, _ASSUMPTIONS, {"With no date": result.table["undated_rows"]}
        ),
        confidence=about.confidence,
    )


@dataclass(frozen=True)
class _Page:
    result: MonitorResult

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.result)

    @cached_property
    def required(self) -> list[Requirement]:
        return [wanted for text in self.result.required for wanted in parse_requirement(text)]

    def trends(self) -> Iterator[Exhibit]:
        """For each figure that is required, or else for the leading one."""
        figures = [(each.measure.name, each.contrast) for each in self.required]
        figures = list(dict.fromkeys(figures)) or [(self.result.examined.measure, "difference")]
        gaps = self.result.comparisons.drop_nulls("by").filter(
            pl.col("group") != REST, adjusted=False
        )
        is_first = True
        for name, contrast in figures:
            for (attribute, group), found in self._pairs(
                gaps.filter(measure=name, contrast=contrast)
            ):
                measure = self.wording.measure(name, found["outcome"][0])
                yield replace(
                    self._trend(attribute, group, measure, contrast, found), main=is_first
                )
                is_first = False

    def evidence(self) -> Iterator[Exhibit]:
        for (requirement,), found in split(self.result.evidence, "requirement"):
            rows: list[Cells] = []
            for (group, reference), course in split(found, "group", "reference"):
                raised = course.filter(pl.col("progress") >= 1)["period"]
                alert = Cell(raised[0], tone="bad") if len(raised) else "none"
                rows.append(
                    [
                        f"{group} against {reference}",
                        numbers.percent(min(course["progress"][-1], 1)),
                        alert,
                    ]
                )
            guide = (
                "Periods beyond the limit add to the evidence, and those within it take some away."
            )
            yield Exhibit(
                f"evidence:{requirement}",
                requirement,
                guide,
                DisplayTable(["Groups", "Evidence now, of that needed", "Alert"], rows),
            )

    def changes(self) -> Iterator[Exhibit]:
        about = self.result.examined
        scale = gap_scale(self.wording.measure(about.measure, about.outcome))
        for (attribute, group), every in self._pairs(self.result.changes):
            found = every.filter(method=about.methods[attribute])
            kinds = {
                "previous": f"Since the {self.result.every} before",
                "year": "Since a year before",
            }
            columns = [
                (kind, "estimate", title) for kind, title in kinds.items() if kind in found["since"]
            ]
            if found["mix"].count():
                columns += [(kind, "mix", f"{title}, from the mix") for kind, _, title in columns]
            records = indexed(found, "period", "since")
            rows: list[Cells] = [
                [
                    period,
                    *(
                        estimate(records.get((period, kind), {}), scale.form, name)
                        for kind, name, _ in columns
                    ),
                ]
                for period in found["period"].unique(maintain_order=True).reverse()
            ]
            yield Exhibit(
                f"changes:{attribute}:{group}",
                f"The change in the gap between {group} and {every['reference'][0]}",
                "Among many changes, a few will seem clear by chance alone.",
                DisplayTable(
                    ["Period", *(title for *_, title in columns)], rows, caption=scale.caption
                ),
            )

    def blanks(self) -> Iterator[Exhibit]:
        blanks = self.result.blanks
        if blanks.is_empty():
            return
        spans = blanks.group_by("column", maintain_order=True).agg(
            pl.max("share") - pl.min("share")
        )
        columns = spans.sort("share", descending=True, maintain_order=True)["column"][: len(SERIES)]
        shares = indexed(blanks, "period", "column")
        rows: list[Cells] = [
            [period, *(numbers.percent(shares[period, column]["share"]) for column in columns)]
            for period in blanks["period"].unique(maintain_order=True).reverse()
        ]
        curves = {
            self.wording.column(c): self._curve(blanks.filter(column=c), "period", "share")
            for c in columns
        }
        yield Exhibit(
            "blanks",
            "The share of blanks, in the columns where it moves most",
            "A jump is often the first sign of a changed form or a broken feed.",
            DisplayTable(["Period", *map(self.wording.column, columns)], rows),
            self._plot(curves, Axis("blank", ticks="percent")),
        )

    def _pairs(self, frame: pl.DataFrame) -> list[tuple[tuple[str, str], pl.DataFrame]]:
        """The groups of the first screen come first, and then the largest."""
        facts = [finding.facts for finding in self.result.findings if finding.place]
        cited = [
            (fact.get("attribute"), fact.get(side))
            for fact in facts
            for side in ("group", "reference")
        ]
        order = self.result.rates.select("attribute", "group").unique(maintain_order=True).rows()
        return sorted(
            split(frame, "attribute", "group"), key=lambda pair: [*cited, *order].index(pair[0])
        )[:MOST_GROUPS]

    def _trend(
        self, attribute: str, group: str, measure: Measure, contrast: str, every: pl.DataFrame
    ) -> Exhibit:
        method, reference = self.result.examined.methods[attribute], every["reference"][0]
        wanted = [
            each
            for each in self.required
            if (each.measure.name, each.contrast) == (measure.name, contrast)
        ]
        scale = gap_scale(
            measure, contrast, [end for each in wanted for end in each.allowed if np.isfinite(end)]
        )
        gaps = indexed(every.filter(method=method), "slice")
        rates = indexed(
            self.result.rates.filter(attribute=attribute, measure=measure.name, method=method),
            "slice",
            "group",
        )
        unknown = indexed(self.result.blanks.filter(column=attribute), "period")
        rows: list[Cells] = [
            [
                Cell(period, "" if status == COMPLETE else status),
                numbers.whole(people),
                *([numbers.percent(unknown.get(period, {}).get("share"))] if unknown else []),
                *(
                    measure.unit.value(rates.get((period, side), {}).get("estimate"))
                    for side in (group, reference)
                ),
                estimate(gaps.get(period, {}), scale.form),
            ]
            for period, status, people in self.result.periods["period", "status", "rows"]
            .reverse()
            .rows()
        ]
        curves = {
            METHODS[name] if unknown else "": self._curve(
                found, "slice", "estimate", band=name == method
            )
            for (name,), found in sorted(
                split(every, "method"), key=lambda pair: pair[0] != (method,)
            )
            if name != "proxy_linear"
        }
        return Exhibit(
            f"trend:{measure.name}:{contrast}:{attribute}:{group}",
            f"{capital(measure.label)} of {group} against {reference}",
            "The latest period comes first. The band is what chance allows, and a hollow mark is a "
            "period that is only partly covered.",
            DisplayTable(
                [
                    "Period",
                    self.wording.people,
                    *(["Group unknown"] if unknown else []),
                    group,
                    reference,
                    capital(contrast),
                ],
                rows,
                caption=scale.caption,
            ),
            self._plot(
                curves,
                replace(
                    scale.axis,
                    title=contrast + (measure.unit.heading if contrast == "difference" else ""),
                ),
            ),
        )

    def _curve(self, records: pl.DataFrame, key: str, value: str, band: bool = False) -> Curve:
        found = self.result.periods.join(
            records, left_on="period", right_on=key, how="left", maintain_order="left"
        )
        low, high = (found[end].to_numpy() if band else None for end in ("low", "high"))
        hollow = (found["status"] != COMPLETE).to_numpy()
        return Curve(np.arange(found.height), found[value].to_numpy(), low, high, hollow)

    def _plot(self, curves: dict[str, Curve], up: Axis) -> partial:
        return partial(
            curve_plot,
            curves,
            Axis(self.result.every),
            up,
            names=self.result.periods["period"].to_list(),
        )
