"""The exhibits of a regression, which the pages of `explain` and `pay` share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import polars as pl

from fairgap.analysis.explanation.result import RegressionResult
from fairgap.analysis.scope import ASSUMPTIONS
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.units import Logarithm, Relative, Unit
from fairgap.core.words import capital, listed
from fairgap.document.charts.bars import waterfall_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit, Methodology, estimate
from fairgap.document.exhibits import examined
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.gaps import CLEAR_OF_PARITY, METHODS, interval_exhibit
from fairgap.document.exhibits.shared import Record, indexed, one, split
from fairgap.document.exhibits.wording import Scale, Wording, gap_scale
from fairgap.measures.measure import Measure
from fairgap.regression.adjusted import UNEXPLAINED
from fairgap.table.groups import REST

WAYS = {"impute": "Filled in", "indicator": "Marked as blank", "drop": "Rows left out"}
# A control with more levels takes one line among the coefficients.
MOST_LISTED_LEVELS = 20
_WHOLE = pl.col("by").is_null()
_LEGITIMATE = (
    "Each factor is taken to be legitimate, and to count alike in all groups. One that reflects "
    "bias itself hides part of the gap, and one that is missing leaves its effect in the gap."
)


@dataclass(frozen=True)
class RegressionPage:
    result: RegressionResult

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.result, self.result.subject)

    @cached_property
    def measure(self) -> Measure:
        return self.wording.measure(self.result.subject.measure, self.result.subject.outcome)

    @property
    def gap_unit(self) -> Unit:
        return Logarithm() if self.result.subject.log else self.measure.unit

    @property
    def examined(self) -> str:
        result = self.result
        return examined.scope(result.subject, result.table, self.wording, result.provenance.source)

    def conclusions(
        self, *, adjusted: bool = False, raw_in_logs: bool = True, main: bool = False
    ) -> Iterator[Exhibit]:
        """The raw or the adjusted conclusions, in the whole table and in each slice."""
        conclusions = self.result.conclusions.filter(adjusted=adjusted)
        comparisons, unit = self.result.comparisons.filter(self._is_leading), None
        if self.result.subject.log and (adjusted or raw_in_logs):
            # A mean of logarithms would tell a reader nothing.
            comparisons = comparisons.with_columns(rate=None, reference_rate=None)
            unit = Logarithm()
        return conclusion_exhibits(self.wording, conclusions, comparisons, main=main, unit=unit)

    def overview(self) -> Iterator[Exhibit]:
        """Each group's gap among comparable people, beside its raw gap."""
        result, terms = self.result, self.wording.terms
        alike = listed(map(terms.column, result.subject.controls), 8)
        gaps = self._quoted(self._adjusted).filter(_WHOLE, self._is_leading)
        for (attribute, reference), records in split(gaps, "attribute", "reference"):
            raw = self._quoted(result.steps).filter(_WHOLE, pl.col("control").is_null())
            concluded = result.conclusions.filter(
                _WHOLE, attribute=attribute, measure=self.measure.name
            )
            series = {
                "Overall": self._records(raw.filter(attribute=attribute), "group"),
                "Comparable people": self._records(records, "group"),
            }
            # Where a gap has a conclusion, its range is the one that the conclusion rests on.
            series["Comparable people"] |= self._records(concluded.filter("adjusted"), "group")
            if not result.subject.log:
                series["Overall"] |= self._records(concluded.filter(adjusted=False), "group")
            column = terms.column(attribute)
            yield interval_exhibit(
                f"adjusted:{attribute}",
                f"{capital(self.measure.label)} by {column}, against "
                f"{terms.group(attribute, reference)}",
                f"Comparable people are alike in {alike}. {CLEAR_OF_PARITY}",
                column,
                series,
                self._scale,
                always={*concluded["group"][:1], result.findings[0].facts.get("group", "")},
            )

    def steps(self) -> Iterator[Exhibit]:
        for attribute, group, gaps in self._by_group(self.result.steps):
            names = "plus " + pl.col("control").map_elements(self.wording.column, pl.String)
            named = gaps.with_columns(control=names.fill_null("no factor"))
            yield interval_exhibit(
                f"steps:{attribute}:{group}",
                f"{self._versus(gaps)}, as each factor is allowed for",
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
        for attribute, group, gaps in self._by_group(self.result.decomposition):
            quoted = self._quoted(gaps).filter(pl.col("estimate").is_not_nan())
            if quoted.is_empty():
                continue
            methods = [indexed(records, "part") for _, records in split(gaps, "method")]
            parts, total = indexed(quoted, "part"), float(quoted["estimate"].sum())
            labels = ["unexplained" if p == UNEXPLAINED else self.wording.column(p) for p in parts]
            totals = (sum(part["estimate"] or 0 for part in method.values()) for method in methods)
            rows: list[Cells] = [["overall gap", *map(scale.form, totals), ""]]
            for label, (name, part) in zip(labels, parts.items(), strict=True):
                cells = [estimate(method.get(name, {}), scale.form) for method in methods]
                share = numbers.percent(part["estimate"] / total if total else None)
                rows.append([Cell(label, indent=1), *cells, share])
            if total and len(parts) > 2:
                share = numbers.percent(1 - parts[UNEXPLAINED]["estimate"] / total)
                rows.insert(-1, [Cell("all factors", indent=1), *[""] * len(methods), share])
            titles = list(self._by_method(gaps, "part"))
            ends = [numbers.ends(part) for part in parts.values()]
            yield Exhibit(
                f"parts:{attribute}:{group}",
                f"What makes up the gap: {self._versus(gaps)}",
                "A factor's part is the gap that the groups' difference in it would bring by "
                "itself. The parts do not depend on the order of the factors.",
                DisplayTable(["Part", *titles, "Share of gap"], rows, caption=scale.caption),
                partial(waterfall_plot, ["overall gap", *labels], ends, scale.axis),
                notes,
                main=True,
            )

    def blanks(self) -> Iterator[Exhibit]:
        for (attribute,), gaps in split(self._quoted(self._adjusted).filter(_WHOLE), "attribute"):
            if gaps["blanks"].n_unique() == 1:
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
                    title: self._records(gaps.filter(blanks=way), "group")
                    for way, title in WAYS.items()
                    if way in gaps["blanks"]
                },
                self._scale,
                notes=[f"Rows used: {listed(used)}."],
            )

    def segments(self) -> Iterator[Exhibit]:
        sliced = self._concluded.filter(~_WHOLE)
        for (attribute, group, by), records in split(sliced, "attribute", "group", "by"):
            if (defined := records.drop_nulls("estimate")).is_empty():
                continue
            lacking, column = records.height - defined.height, self.wording.column(by)
            notes = [f"{count(lacking, 'more has', 'more have')} nobody comparable."]
            yield interval_exhibit(
                f"segments:{attribute}:{group}",
                f"{self._versus(records)} among comparable people, by {column}",
                "Each line is a regression of its own, and its range allows for their number.",
                column,
                {"Gap": self._records(defined, "slice")},
                self._scale,
                always=defined["slice"][:1].to_list(),
                notes=notes if lacking else [],
            )

    def influential(self) -> Iterator[Exhibit]:
        rows = [
            [
                numbers.whole(record["row"]),
                self.wording.terms.group(record["attribute"], record["group"]),
                self.gap_unit.bare_gap(record["gap"]),
                self.gap_unit.bare_gap(record["gap_without"]),
            ]
            for record in self.result.influential.iter_rows(named=True)
        ]
        if rows:
            header = ["Row", "Group", "Gap with it", "Gap without it"]
            table = DisplayTable(header, rows, labels=2, caption=self._scale.caption)
            guide = "Rows are counted from 1 below the header."
            yield Exhibit("influential", "Rows that move a gap by themselves", guide, table)

    def coefficients(self) -> Iterator[Exhibit]:
        """The whole table's coefficients. A segment's are in the JSON."""
        subject, result = self.result.subject, self.result
        unit = f"{'logs' if subject.log else 'units'} of {self.wording.column(subject.outcome)}"
        if event := self.wording.terms.event(self.measure):
            unit = f"log-odds of being {event}"
        for (attribute, method), terms in split(
            result.coefficients.filter(_WHOLE), "attribute", "method"
        ):
            fit = one(
                result.fits.filter(_WHOLE),
                attribute=attribute,
                method=method,
                blanks=subject.blanks,
            )
            rows = list(_term_rows(terms, subject.controls))
            fitted = "McFadden's R²" if self.measure.is_proportion else "R²"
            yield Exhibit(
                f"coefficients:{attribute}:{method}",
                f"Every coefficient, by {self.wording.column(attribute)}"
                + (f": {METHODS[method].lower()}" if subject.unknown_rows[attribute] else ""),
                f"{'Logistic' if self.measure.is_proportion else 'Linear'} regression, in "
                f"{unit}, with robust (HC1) errors. A date counts in "
                "years. A bend is a curve's height above its line. A term with no figure repeats "
                "others, or goes with one outcome only.",
                DisplayTable(["Term", "Coefficient", "Standard error", "p"], rows),
                notes=[
                    f"{count(fit['rows'], 'row')}, {count(fit['terms'], 'term')}; {fitted} is "
                    f"{numbers.decimal(fit['r_squared'])}.",
                    "These errors and p-values are the ones that R and Stata print, and are too "
                    "small where few people can be compared. For a group's gap, quote the range "
                    "and the conclusion above, which allow for that.",
                ],
            )

    def making(self, *assumptions: str) -> Methodology:
        table, subject = self.result.table, self.result.subject
        if "robust" in self.result.comparisons["method"]:
            assumptions += (f"Figures with unknown groups assume that, {ASSUMPTIONS['robust']}.",)
        if subject.controls:
            assumptions += (_LEGITIMATE,)
        making = examined.making(subject, table, assumptions)
        overlapping = [
            *making.overlapping_rows,
            ("with a blank factor", table["blank_control_rows"]),
            (f"with {subject.outcome} of zero or less", table["not_positive_rows"]),
        ]
        return replace(making, overlapping_rows=[each for each in overlapping if each[1]])

    @property
    def _is_leading(self) -> pl.Expr:
        """Raw gaps, and the adjusted ones of the way with blanks that leads."""
        return pl.col("blanks").is_null() | pl.col("blanks").eq_missing(self.result.subject.blanks)

    @cached_property
    def _concluded(self) -> pl.DataFrame:
        return self.result.conclusions.filter("adjusted")

    def _versus(self, records: pl.DataFrame) -> str:
        """'F against M', for some records about one group."""
        return self.wording.terms.versus(records.row(0, named=True))

    @cached_property
    def _adjusted(self) -> pl.DataFrame:
        """The adjusted gaps. Beside one other group, the rest is only that group again."""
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
        """Records by `key`, with gaps in logs turned into shares for the chart."""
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
        """Each group's records in the whole table, in the order of the conclusions."""
        groups = dict(split(frame.filter(_WHOLE), "attribute", "group"))
        order = self._concluded.filter(_WHOLE).select("attribute", "group").rows()
        for attribute, group in dict.fromkeys([*order, *groups]):
            if (attribute, group) in groups:
                yield attribute, group, groups[attribute, group]


def _term_rows(terms: pl.DataFrame, controls: Sequence[str]) -> Iterator[Cells]:
    folded: list[Cells] = []
    for name in controls:
        is_level = pl.col("term").str.starts_with(f"{name}=")
        if (levels := terms.filter(is_level).height + 1) > MOST_LISTED_LEVELS:
            folded.append([Cell(name, f"{levels:,} levels, each in the JSON"), "", "", ""])
            terms = terms.filter(~is_level)
    for term in terms.iter_rows(named=True):
        yield [
            Cell(term["term"], f"against {term['baseline']}" if term["baseline"] else ""),
            estimate(term, numbers.signed_amount),
            numbers.amount(term["se"]),
            numbers.p_value(term["p_value"]),
        ]
    yield from folded
