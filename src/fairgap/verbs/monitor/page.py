"""The page of `fairgap monitor`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from fairgap.analysis.scope import ASSUMPTIONS
from fairgap.analysis.verdict.requirements import Requirement, parse_requirement
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital, listed
from fairgap.document.charts.canvas import SERIES
from fairgap.document.charts.curves import Curve, curve_plot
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
from fairgap.document.exhibits.gaps import METHODS
from fairgap.document.exhibits.shared import indexed, split
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording, gap_scale
from fairgap.measures.measure import Measure
from fairgap.table.groups import REST
from fairgap.verbs.monitor.calendar import COMPLETE, EMPTY, PARTIAL
from fairgap.verbs.monitor.findings import false_alerts_in_words, limit_in_words
from fairgap.verbs.monitor.result import MonitorResult

MOST_GROUPS = 12
_ASSUMPTIONS = (
    "Changes take the periods as independent. So do alerts, unless a cluster says who returns.",
    "An alert needs the limit, and the first day, to have been chosen before the figures "
    "were seen.",
    "No alert is no proof of compliance.",
)


def _periods_in_words(result: MonitorResult) -> str:
    """'10 complete months, 1 partial and 1 empty'. The first is the count that alerts give."""
    sizes = Counter(result.periods["status"])
    others = (f"{sizes[status]:,} {status}" for status in (PARTIAL, EMPTY) if sizes[status])
    return listed([count(sizes[COMPLETE], f"complete {result.every}"), *others])


def describe(result: MonitorResult) -> Document:
    page, scope, names = _Page(result), result.examined, result.periods["period"]
    opening = examined.scope(scope, result.table, page.wording, result.provenance.source)
    opening += f" From {names[0]} to {names[-1]}: {_periods_in_words(result)}."
    trends = list(page.trends())
    reported = result.conclusions.filter(measure=scope.measure)
    conclusions = conclusion_exhibits(
        page.wording,
        reported.sort("slice", descending=True, maintain_order=True),
        result.comparisons,
    )
    assumptions = list(_ASSUMPTIONS)
    if "robust" in result.comparisons["method"]:
        assumptions.append(f"Figures with unknown groups assume that, {ASSUMPTIONS['robust']}.")
    return Document(
        result=result,
        kind="A gap over time",
        title=f"{examined.subject(scope, page.wording)}, each {result.every}",
        summary=summarise(result, opening, "What has changed?", trends),
        sections=sections(
            ("trends", f"Each {result.every}", page.omitted(), trends),
            ("evidence", "Toward an alert", "", page.evidence()),
            ("conclusions", "Conclusions", "", conclusions),
            ("changes", "Changes", "", page.changes()),
            ("unknown", "Unknown groups", "", page.bounds()),
            ("blanks", "Blanks", "", page.blanks()),
        ),
        making=examined.making(
            scope, result.table, assumptions, {"With no date": result.table["undated_rows"]}
        ),
        confidence=scope.confidence,
    )


@dataclass(frozen=True)
class _Page:
    result: MonitorResult

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.result, self.result.examined)

    @cached_property
    def measure(self) -> Measure:
        return self.wording.measure(self.result.examined.measure, self.result.examined.outcome)

    @cached_property
    def required(self) -> list[Requirement]:
        return [wanted for text in self.result.required for wanted in parse_requirement(text)]

    @cached_property
    def gaps(self) -> pl.DataFrame:
        """The named groups' raw gaps in each period."""
        in_periods = self.result.comparisons.drop_nulls("by")
        return in_periods.filter(pl.col("group") != REST, adjusted=False)

    def omitted(self) -> str:
        groups = self.gaps.n_unique(["attribute", "group"])
        text = f"Of {groups:,} groups, {groups - MOST_GROUPS:,} are only under Conclusions."
        return text if groups > MOST_GROUPS else ""

    def trends(self) -> Iterator[Exhibit]:
        """A trend for each figure that is required, or else for the reported one."""
        usual = self.measure.name, "ratio" if self.result.examined.adverse else "difference"
        figures = dict.fromkeys((each.measure.name, each.contrast) for each in self.required)
        trends = (
            self._trend(gaps)
            for name, contrast in figures or [usual]
            for gaps in self._by_group(self.gaps.filter(measure=name, contrast=contrast))
        )
        return (replace(trend, main=not rank) for rank, trend in enumerate(trends))

    def evidence(self) -> Iterator[Exhibit]:
        scope, terms = self.result.examined, self.wording.terms
        for (requirement,), evidence in split(self.result.evidence, "requirement"):
            rows: list[Cells] = []
            for _, pair in split(evidence, "attribute", "group", "reference"):
                raised, now = pair.filter(pl.col("progress") >= 1), pair.row(-1, named=True)
                rows.append(
                    [
                        terms.versus(now),
                        numbers.whole(pair["judged_from"].count()),
                        numbers.percent(min(now["progress"], 1)),
                        Cell(raised["period"][0], tone="bad") if raised.height else "none",
                    ]
                )
            [wanted] = parse_requirement(requirement)
            outcome = scope.score if "score" in wanted.measure.needs else scope.outcome
            limit = limit_in_words(
                wanted, self.wording.measure(wanted.measure.name, outcome), terms
            )
            caption = f"{capital(limit)}. {false_alerts_in_words(self.result)}"
            header = ["Groups", "Times judged", "Evidence now, of that needed", "Alert"]
            yield Exhibit(
                f"evidence:{requirement}",
                requirement,
                "Periods beyond the limit add to the evidence, and those within it take some away. "
                "A period with too few people is judged together with the next.",
                DisplayTable(header, rows, caption=caption),
            )
        if unjudged := self.result.unjudged.rows():
            rows = [
                [terms.group(attribute, group), required, numbers.whole(people)]
                for attribute, group, required, people in unjudged
            ]
            yield Exhibit(
                "unjudged",
                "Groups that could not be judged",
                "Too few of them could be compared with another group within complete periods.",
                DisplayTable(["Group", "Requirement", self.wording.people], rows, labels=2),
            )

    def changes(self) -> Iterator[Exhibit]:
        scale = gap_scale(self.measure)
        kinds = {"previous": f"Since the {self.result.every} before", "year": "Since a year before"}
        for changes in self._by_group(self.result.changes):
            first, methods = changes.row(0, named=True), self._methods(changes)
            # Under each heading: the kind of change, the method and the figure.
            columns: dict[str, tuple[str, str, str]] = {}
            for kind in (kind for kind in kinds if kind in changes["since"]):
                for method in methods:
                    way = f", {METHODS[method].lower()}" if len(methods) > 1 else ""
                    columns[kinds[kind] + way] = kind, method, "estimate"
                if changes["mix"].count():
                    columns[f"{kinds[kind]}, from the mix"] = kind, methods[0], "mix"
            records = indexed(changes, "period", "since", "method")
            rows: list[Cells] = [
                [
                    period,
                    *(
                        estimate(records.get((period, kind, method), {}), scale.form, figure)
                        for kind, method, figure in columns.values()
                    ),
                ]
                for period in changes["period"].unique(maintain_order=True).reverse()
            ]
            yield Exhibit(
                f"changes:{first['attribute']}:{first['group']}",
                f"The change in the gap of {self.wording.terms.versus(first)}",
                "Among many changes, a few will seem clear by chance alone. The findings allow for "
                "their number.",
                DisplayTable(["Period", *columns], rows, caption=scale.caption),
            )

    def bounds(self) -> Iterator[Exhibit]:
        scale = gap_scale(self.measure)
        rows: list[Cells] = [
            [
                self.wording.terms.versus(record),
                record["slice"] or "all",
                scale.form(record["lowest"]),
                scale.form(record["highest"]),
            ]
            for record in self.result.sensitivity.filter(pl.col("group") != REST).to_dicts()
        ]
        header = ["Groups", "Period", "Lowest possible", "Highest possible"]
        if rows:
            yield Exhibit(
                "sensitivity",
                "How far unknown groups could move each gap",
                "The gap lies between these, whichever groups the unknown people are in.",
                DisplayTable(header, rows, labels=2, caption=scale.caption),
            )

    def blanks(self) -> Iterator[Exhibit]:
        blanks = self.result.blanks
        if blanks.is_empty():
            return
        spans = blanks.group_by("column", maintain_order=True).agg(
            pl.max("share") - pl.min("share")
        )
        columns = spans.sort("share", descending=True, maintain_order=True)["column"].to_list()
        # A column whose blanks jumped is shown, as the findings quote it.
        jumped = [
            finding.facts["column"]
            for finding in self.result.findings
            if finding.code == "blank_jump"
        ]
        columns = list(dict.fromkeys([*jumped, *columns]))
        columns, omitted = columns[: len(SERIES)], len(columns) - len(SERIES)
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
            [f"It leaves out {count(omitted, 'column')}."] if omitted > 0 else [],
        )

    def _by_group(self, frame: pl.DataFrame) -> list[pl.DataFrame]:
        """Each group's records: first the groups that the summary names, and then the largest."""
        facts = [finding.facts for finding in self.result.findings if finding.place]
        cited = [
            (fact.get("attribute"), fact.get(side))
            for fact in facts
            for side in ("group", "reference")
        ]
        order = self.result.rates.select("attribute", "group").unique(maintain_order=True).rows()
        parts = dict(split(frame, "attribute", "group"))
        return [parts[group] for group in sorted(parts, key=[*cited, *order].index)[:MOST_GROUPS]]

    def _methods(self, records: pl.DataFrame) -> list[str]:
        """The methods in one group's records, with the quoted one first."""
        quoted = self.result.examined.methods[records["attribute"][0]]
        methods = [name for name in METHODS if name in records["method"] and name != "proxy_linear"]
        return sorted(methods, key=lambda name: name != quoted)

    def _trend(self, gaps: pl.DataFrame) -> Exhibit:
        """One group's gaps in one figure, period by period."""
        first, methods, terms = gaps.row(0, named=True), self._methods(gaps), self.wording.terms
        attribute, contrast = first["attribute"], first["contrast"]
        measure = self.wording.measure(first["measure"], first["outcome"])
        sides = first["group"], first["reference"]
        wanted = [
            each
            for each in self.required
            if (each.measure.name, each.contrast) == (measure.name, contrast)
        ]
        scale = gap_scale(
            measure, contrast, [end for each in wanted for end in each.allowed if np.isfinite(end)]
        )
        records = indexed(gaps, "slice", "method")
        rates = indexed(
            self.result.rates.filter(attribute=attribute, measure=measure.name, method=methods[0]),
            "slice",
            "group",
        )
        unknown = indexed(self.result.blanks.filter(column=attribute), "period")
        periods = self.result.periods["period", "status", "rows"].reverse()
        rows: list[Cells] = [
            [
                Cell(period, "" if status == COMPLETE else status),
                numbers.whole(people),
                *([numbers.percent(unknown.get(period, {}).get("share"))] if unknown else []),
                *(
                    measure.unit.value(rates.get((period, side), {}).get("estimate"))
                    for side in sides
                ),
                *(estimate(records.get((period, method), {}), scale.form) for method in methods),
            ]
            for period, status, people in periods.rows()
        ]
        header = ["Period", self.wording.people, *(["Group unknown"] if unknown else [])]
        header += [terms.group(attribute, side) for side in sides]
        header += [capital(contrast), *(METHODS[method] for method in methods[1:])]
        curves = {
            METHODS[method] if len(methods) > 1 else "": self._curve(
                gaps.filter(method=method), "slice", "estimate", band=method == methods[0]
            )
            for method in methods
        }
        axis_title = contrast + (measure.unit.heading if contrast == "difference" else "")
        return Exhibit(
            f"trend:{measure.name}:{contrast}:{attribute}:{first['group']}",
            f"{capital(measure.label)} of {terms.versus(first)}",
            "The latest period comes first. The band is what chance allows in one period by "
            "itself, and a hollow mark is a period that is only partly covered.",
            DisplayTable(header, rows, caption=scale.caption),
            self._plot(curves, replace(scale.axis, title=axis_title)),
        )

    def _curve(self, records: pl.DataFrame, key: str, value: str, band: bool = False) -> Curve:
        points = self.result.periods.join(
            records, left_on="period", right_on=key, how="left", maintain_order="left"
        )
        low, high = (points[end].to_numpy() if band else None for end in ("low", "high"))
        hollow = (points["status"] != COMPLETE).to_numpy()
        return Curve(np.arange(points.height), points[value].to_numpy(), low, high, hollow)

    def _plot(self, curves: dict[str, Curve], up: Axis) -> partial:
        names = self.result.periods["period"].to_list()
        return partial(curve_plot, curves, Axis(self.result.every), up, names=names)
