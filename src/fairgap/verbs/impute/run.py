"""Impute a table, and find out how well that went."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.analysis.conclusion import Conclusion, conclude, conclusion_frame
from fairgap.analysis.imputation.rows import RowsToFill
from fairgap.analysis.reading.held import HeldRows, require_features
from fairgap.core.arguments import as_texts
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, alert, caution
from fairgap.core.options import public
from fairgap.core.progress import track, working
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.impute import METHODS
from fairgap.impute.chained import MAX_COLUMNS, check_width
from fairgap.impute.shifts import parse_shifts
from fairgap.measures.comparison import Comparison, gap_frame, rate_frame
from fairgap.measures.multiplicity import bonferroni
from fairgap.narrative.terms import Terms
from fairgap.table.doubts.settling import held_settled
from fairgap.table.roles import Opening
from fairgap.verbs.impute.diagnostics import DrawLog, hide_and_impute
from fairgap.verbs.impute.findings import next_steps, shift_findings, summary_findings
from fairgap.verbs.impute.options import ImputeOptions
from fairgap.verbs.impute.page import describe
from fairgap.verbs.impute.result import ImputationResult


def run_diagnose_imputer(table: Any, options: ImputeOptions) -> ImputationResult:
    """Check the imputation that `fairgap impute` makes with the same settings.

    The result holds the chains' means by sweep, the observed and imputed distributions, and the
    error on known cells that were hidden, overall and for each group of the `sensitive` columns.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    {options}
    """
    imputation = Imputation(table, options)
    for _ in imputation.completed():
        pass
    return imputation.result(with_errors=True)


diagnose_imputer = public(run_diagnose_imputer, ImputeOptions)


class Imputation:
    """One run over a table: take its `completed` tables, then its `result`."""

    def __init__(self, source: Any, options: ImputeOptions) -> None:
        is_chained = options.drawing.method in METHODS
        opening = Opening.of(source, options.roles, options.reading, exclusive=False)
        # Looking for doubts in so many columns would take long, only to end in a refusal.
        if is_chained and len(opening.stored.columns) > MAX_COLUMNS:
            check_width(len(opening.assign()[1].offered))
        table, roles = held_settled(opening, options, "impute")
        self.chosen = sorted(roles.offered, key=table.columns.index)
        require_features(self.chosen)
        if roles.cluster and not is_chained:
            raise InputError(
                f"--cluster needs a model, which --method {options.drawing.method} lacks."
            )
        self.held = HeldRows.of(table, roles, every_column=True)
        self.rows, self.groups = RowsToFill.of(self.held, self.chosen), self.held.groups
        self.rows.check_rules(as_texts(options.drawing.derive), self.chosen)
        self.drawing, self.chance, self.log = options.drawing, options.chance, DrawLog(self.rows)
        # Taken now, since the output may replace the input.
        self.provenance = Provenance.of_options("impute", table.name, table.paths, options)

    def completed(self) -> Iterator[pl.DataFrame]:
        """Each draw of the whole table. Any flags of the indicator method come last."""
        rows, drawing = self.rows, self.drawing
        for draw in track(range(1, drawing.draws + 1), "Drawing tables"):
            imputer = rows.imputer(drawing, self.chance.seed, draw)
            filled = rows.filled(imputer)
            self.log.add(filled, {} if drawing.point_estimate else getattr(imputer, "means_", {}))
            table = self.held.stored.with_columns(filled[name] for name in rows.incomplete)
            for flag in filled.get_columns()[rows.cells.width :]:
                table = table.with_columns(flag.alias(unused_name(flag.name, table.columns)))
            yield table

    def result(self, with_errors: bool) -> ImputationResult:
        """Measuring the errors takes one more imputation."""
        schemas, drawing = ImputationResult.SCHEMAS, self.drawing
        levels = self._errors() if with_errors else []
        gaps = [comparison for comparison in levels if comparison.attribute]
        # The one question is whether any column is filled unevenly, so all are corrected together.
        level = bonferroni(self.chance.confidence, len(gaps))
        conclusions = conclude(comparison.at_confidence(level) for comparison in gaps)
        low = pl.col("low")
        errors = rate_frame(levels, schemas["errors"]).with_columns(
            pl.when(pl.col("metric") == "bias").then(low).otherwise(low.clip(0))
        )
        columns = tidy(self._columns(), schemas["columns"])
        shifts, terms = parse_shifts(drawing.shift), Terms(labels=self.held.roles.titles)
        return ImputationResult(
            drawing.method,
            drawing.draws,
            drawing.sweeps,
            self.held.stored.height,
            self.chance.confidence,
            columns=columns,
            chains=tidy(self.log.chains(), schemas["chains"]),
            distributions=tidy(self.log.distributions(), schemas["distributions"]),
            errors=errors,
            error_gaps=_error_gaps(gaps, conclusions),
            comparisons=gap_frame(gaps),
            conclusions=conclusion_frame(conclusions),
            column_types=self.held.column_types,
            findings=(
                *summary_findings(columns, conclusions, terms, bool(shifts)),
                *shift_findings(self.rows, shifts),
                *self._notes(columns),
                *next_steps(columns, conclusions, drawing.draws),
            ),
            provenance=self.provenance,
            _describe=describe,
        )

    def _errors(self) -> list[Comparison]:
        seed, confidence = self.chance.seed, self.chance.confidence
        imputer, comparisons = self.rows.imputer(replace(self.drawing, shift=None), seed, 0), []
        with working("Testing on hidden cells"):
            for errors in hide_and_impute(self.rows, imputer, seed):
                comparisons.append(errors.overall(confidence))
                comparisons += [errors.compare(groups, confidence) for groups in self.groups]
        return comparisons

    def _columns(self) -> Iterator[dict[str, Any]]:
        for cells in self.held.stored:
            if missing := self.held.table.blanks.blank_cells(cells).sum():
                column = self.rows.incomplete.get(cells.name)
                kind, filled = (column.coding.type.kind, missing) if column else (None, 0)
                yield {"column": cells.name, "kind": kind, "missing": missing, "filled": filled}

    def _notes(self, columns: pl.DataFrame) -> Iterator[Finding]:
        yield from self.held.notes()
        wanted = set(self.chosen) - {self.rows.cluster}
        if names := [name for name in columns.filter(filled=0)["column"] if name in wanted]:
            text = f"The blanks of {preview(names)} stay blank: there was no value to learn from."
            yield alert("column_not_imputed", text, columns=names)
        yield from self.rows.undeclared_structure(self.drawing)
        yield from self.log.notes()
        for name in (groups.attribute for groups in self.groups):
            if name in self.rows.incomplete:
                text = (
                    f"The blanks of {name!r} were filled too. Audit the original table, where an "
                    "unknown group counts as unknown."
                )
                yield caution("group_imputed", text, column=name)


def _error_gaps(gaps: Sequence[Comparison], conclusions: Sequence[Conclusion]) -> pl.DataFrame:
    schema = ImputationResult.SCHEMAS["error_gaps"]
    keys = ("column", "metric", "attribute", "group")
    clear = {
        tuple(map(conclusion.facts.get, keys)) for conclusion in conclusions if conclusion.is_clear
    }
    frame = gap_frame(gaps, schema, ["difference"])
    marks = [record in clear for record in frame.select(keys).rows()]
    return frame.with_columns(clear=pl.Series(marks, dtype=pl.Boolean))


def unused_name(name: str, taken: Sequence[str]) -> str:
    """Unused in any letter case, since columns are found in any."""
    folded = {column.casefold() for column in taken}
    while name.casefold() in folded:
        name += "_"
    return name
