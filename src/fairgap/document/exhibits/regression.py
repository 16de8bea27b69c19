"""The exhibits of a regression, which the pages of `explain` and `pay` share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import polars as pl

from fairgap.analysis.explanation.result import RegressionResult
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.units import Relative
from fairgap.core.words import capital, listed
from fairgap.document.charts.bars import waterfall_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit, Methodology, estimate
from fairgap.document.exhibits.gaps import CLEAR_OF_PARITY, METHODS, interval_exhibit
from fairgap.document.exhibits.shared import Record, indexed, one, split
from fairgap.document.exhibits.wording import Scale, Wording, gap_scale
from fairgap.measures.measure import Measure
from fairgap.regression.adjusted import UNEXPLAINED
from fairgap.table.groups import REST

WAYS = {"indicator": "Marked as blank", "impute": "Filled in", "drop": "Rows left out"}
_WHOLE = pl.col("by").is_null()
_MOST_GROUPS = 6


@dataclass(frozen=True)
class RegressionPage:
    result: RegressionResult

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.result)

    @cached_property
    def measure(self) -> Measure:
        return self.wording.measure(self.result.subject.measure, self.result.subject.outcome)

    @property
    def alike(self) -> str:
        return listed(map(self.wording.column, self.result.subject.controls), 8)

    def overview(self) -> Iterator[Exhibit]:
        """Each group's gap among comparable people, by each method."""
        adjusted = self._adjusted.filter(_WHOLE, blanks=self.result.subject.blanks)
        for (attribute, reference), found in split(adjusted, "attribute", "reference"):
            raw = self._quoted(self.result.steps).filter(_WHOLE, pl.col("control").is_null())
            series = {"Overall": self._records(raw.filter(attribute=attribute), "group")}
            for (method,), records in split(found, "method"):
                several = found["method"].n_unique() > 1
                title = f"Comparable: {METHODS[method].lower()}" if several else "Comparable people"
                series[title] = self._records(records, "group")
            column = self.wording.column(attribute)
            yield interval_exhibit(
                f"adjusted:{attribute}",
                f"{capital(self.measure.label)} by {column}, against {reference}",
                f"Comparable people are alike in {self.alike}. {CLEAR_OF_PARITY}",
                column,
                series,
                self._scale,
                main=True,
            )

    def steps(self) -> Iterator[Exhibit]:
        for attribute, group, found in self._by_group(self.result.steps):
            names = "plus " + pl.col("control").map_elements(self.wording.column, pl.String)
            named = found.with_columns(control=names.fill_null("no factor"))
            yield interval_exhibit(
                f"steps:{attribute}:{group}",
                f"{group} against {found['reference'][0]}, as each factor is allowed for",
                "Each line adds one factor to those above it. Another order gives other steps, "
                "but the same last line.",
                "allowing for",
                self._by_method(named, "control"),
                self._scale,
            )

    def parts(self) -> Iterator[Exhibit]:
        scale, notes = gap_scale(self.measure), []
        if self.result.subject.log:
            axis = Axis("gap in log points", 0, ticks="points", worse=scale.axis.worse)
            caption = "Log points add up. A few log points are about as many percent."
            scale = Scale(numbers.points, axis, caption)
        if self.measure.is_proportion:
            notes.append(
                "The parts come from a straight-line model, since only its parts add up. So what "
                "it leaves unexplained differs a little from the gap among comparable people."
            )
        for attribute, group, found in self._by_group(self.result.decomposition):
            quoted = self._quoted(found).drop_nulls("estimate")
            if quoted.is_empty():
                continue
            methods = [indexed(records, "part") for _, records in split(found, "method")]
            parts, total = indexed(quoted, "part"), float(quoted["estimate"].sum())
            labels = ["unexplained" if p == UNEXPLAINED else self.wording.column(p) for p in parts]
            totals = (sum(part["estimate"] or 0 for part in each.values()) for each in methods)
            rows: list[Cells] = [["overall gap", *map(scale.form, totals), ""]]
            for label, (name, part) in zip(labels, parts.items(), strict=True):
                cells = [estimate(each.get(name, {}), scale.form) for each in methods]
                share = numbers.percent(part["estimate"] / total if total else None)
                rows.append([Cell(label, indent=1), *cells, share])
            titles = list(self._by_method(found, "part"))
            ends = [numbers.ends(part) for part in parts.values()]
            yield Exhibit(
                f"parts:{attribute}:{group}",
                f"What makes up the gap between {group} and {found['reference'][0]}",
                "A factor's part is the gap that the groups' difference in it would bring by "
                "itself. The parts do not depend on the order of the factors.",
                DisplayTable(["Part", *titles, "Share of gap"], rows, caption=scale.caption),
                partial(waterfall_plot, ["overall gap", *labels], ends, scale.axis),
                notes,
                main=True,
            )

    def blanks(self) -> Iterator[Exhibit]:
        for (attribute,), found in split(self._quoted(self._adjusted).filter(_WHOLE), "attribute"):
            if found["blanks"].n_unique() == 1:
                continue
            fits = self._quoted(self.result.fits).filter(_WHOLE, attribute=attribute)
            used = [
                f"{rows:,} ({WAYS[way].lower()})" for way, rows in fits["blanks", "rows"].rows()
            ]
            column = self.wording.column(attribute)
            yield interval_exhibit(
                f"blanks:{attribute}",
                f"The gap by {column}, three ways with blank factors",
                "Marking a blank leaves part of that factor's effect in the gap. Leaving rows out "
                "changes who is compared. Filling in is right if blanks are random among people "
                "alike in all that is recorded.",
                column,
                {
                    title: self._records(found.filter(blanks=way), "group")
                    for way, title in WAYS.items()
                    if way in found["blanks"]
                },
                self._scale,
                notes=[f"Rows used: {listed(used)}."],
            )

    def segments(self) -> Iterator[Exhibit]:
        sliced = self._adjusted.filter(~_WHOLE, pl.col("group") != REST)
        for (attribute, group, by), found in split(sliced, "attribute", "group", "by"):
            if (defined := found.drop_nulls("estimate")).is_empty():
                continue
            lacking = found["slice"].n_unique() - defined["slice"].n_unique()
            column = self.wording.column(by)
            yield interval_exhibit(
                f"segments:{attribute}:{group}",
                f"{group} against {found['reference'][0]} among comparable people, by {column}",
                "Each line is a regression of its own. Among many lines, a few keep clear of "
                "parity by chance.",
                column,
                self._by_method(defined, "slice"),
                self._scale,
                notes=[f"{count(lacking, 'more has', 'more have')} nobody comparable."]
                if lacking
                else [],
            )

    def coefficients(self) -> Iterator[Exhibit]:
        """Those of the whole table. A segment's are in the JSON."""
        subject, result = self.result.subject, self.result
        unit = "log-odds" if self.measure.is_proportion else f"units of {subject.outcome}"
        for (attribute, method), found in split(
            result.coefficients.filter(_WHOLE), "attribute", "method"
        ):
            fit = one(
                result.fits.filter(_WHOLE),
                attribute=attribute,
                method=method,
                blanks=subject.blanks,
            )
            rows: list[Cells] = [
                [
                    Cell(term["term"], f"against {term['baseline']}" if term["baseline"] else ""),
                    estimate(term, numbers.signed_amount),
                    numbers.amount(term["se"]),
                    numbers.p_value(term["p_value"]),
                ]
                for term in found.iter_rows(named=True)
            ]
            fitted = "McFadden's R²" if self.measure.is_proportion else "R²"
            yield Exhibit(
                f"coefficients:{attribute}:{method}",
                f"Every coefficient, by {self.wording.column(attribute)}"
                + (f": {METHODS[method].lower()}" if subject.unknown_rows[attribute] else ""),
                f"{'Logistic' if self.measure.is_proportion else 'Linear'} regression, in "
                f"{'logs' if subject.log else unit}, with robust (HC1) errors. A date counts in "
                "years. A term with no figure repeats others, or goes with one outcome only.",
                DisplayTable(["Term", "Coefficient", "Standard error", "p"], rows),
                notes=[
                    f"{count(fit['rows'], 'row')}, {count(fit['terms'], 'term')}; {fitted} is "
                    f"{numbers.decimal(fit['r_squared'])}."
                ],
            )

    def making(self, *assumptions: str) -> Methodology:
        table, subject = self.result.table, self.result.subject
        rows = {
            "Left out by a filter": table["filtered_rows"],
            "Set aside: neither favourable nor unfavourable": table["set_aside_rows"],
            f"With a blank {subject.outcome}": table["blank_decision_rows"]
            + table["blank_score_rows"],
        }
        among = {f"{name} unknown": size for name, size in subject.unknown_rows.items()}
        among["a blank factor"] = table["blank_control_rows"]
        among[f"{subject.outcome} of zero or less, and so in no regression"] = table[
            "not_positive_rows"
        ]
        fates = [(fate, size) for fate, size in rows.items() if size]
        return Methodology(
            [*fates, ("Analysed", table["rows"] - sum(rows.values()))],
            [*assumptions, *self._assumptions()],
            overlapping_rows=[(f"with {what}", size) for what, size in among.items() if size],
        )

    def _assumptions(self) -> Iterator[str]:
        subject = self.result.subject
        units = f"Rows with different {subject.cluster!r}" if subject.cluster else "Rows"
        level = numbers.level(subject.confidence)
        yield f"Intervals are at {level}. {units} are taken as independent."
        if subject.weight:
            yield f"Figures are weighted by {subject.weight!r}. Counts of rows are not."
        if "robust" in self.result.comparisons["method"]:
            yield (
                "Figures with unknown groups assume that, among people alike in all that is "
                "recorded, each group is as likely to be unknown."
            )
        if subject.controls:
            yield (
                "Each factor is taken to be legitimate, and to count alike in all groups. One that "
                "reflects bias itself hides part of the gap, and one that is missing leaves its "
                "effect in the gap."
            )

    @cached_property
    def _adjusted(self) -> pl.DataFrame:
        """Beside one other group, the rest is only that group again."""
        gaps = self.result.comparisons.filter(
            "adjusted", contrast="difference", measure=self.measure.name
        )
        several = pl.col("group").n_unique().over("attribute") > 2
        return gaps.filter(several | (pl.col("group") != REST))

    @cached_property
    def _scale(self) -> Scale:
        scale = gap_scale(self.measure)
        if not self.result.subject.log:
            return scale
        title = f"difference in {self.wording.column(self.result.subject.outcome)}"
        return Scale(Relative().bare_gap, replace(scale.axis, title=title, ticks="percent"))

    def _records(self, frame: pl.DataFrame, key: str) -> dict[str, Record]:
        """Gaps in logs become shares."""
        if self.result.subject.log:
            frame = frame.with_columns(pl.col("estimate", "low", "high").exp() - 1)
        return indexed(frame, key)

    def _by_method(self, frame: pl.DataFrame, key: str) -> dict[str, dict[str, Record]]:
        several = frame["method"].n_unique() > 1
        return {
            METHODS[method] if several else "Gap": self._records(records, key)
            for (method,), records in split(frame, "method")
        }

    def _quoted(self, frame: pl.DataFrame) -> pl.DataFrame:
        quoted = pl.col("attribute").replace_strict(
            dict(self.result.subject.methods), return_dtype=pl.String
        )
        return frame.filter(pl.col("method") == quoted)

    def _by_group(self, frame: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
        """In the order of the findings, and then of size."""
        told = [
            (f.facts["attribute"], f.facts["group"])
            for f in self.result.findings
            if f.code == "adjusted_gap"
        ]
        found = dict(split(frame.filter(_WHOLE), "attribute", "group"))
        for attribute, group in dict.fromkeys([*told, *found]):
            if (attribute, group) in found:
                yield attribute, group, found[attribute, group]
