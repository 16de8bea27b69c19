"""The part of a table that an imputation sees."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, cast

import numpy as np
import polars as pl
from sklearn import config_context

from fairgap.analysis.imputation.options import DrawOptions
from fairgap.analysis.reading.held import HeldRows
from fairgap.core.arguments import as_texts
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, count
from fairgap.impute import METHODS
from fairgap.impute.base import Treatment
from fairgap.impute.chained import seed_of_draw
from fairgap.impute.clusters import likely_constants
from fairgap.impute.encoded import CodedColumn, is_imputable, read_column
from fairgap.impute.rules import likely_rules, parse_rule
from fairgap.impute.shifts import Shift
from fairgap.impute.treatments import TreatmentName, make_treatment
from fairgap.table.columns.blanks import DEFAULT_MARKERS
from fairgap.table.table import Table


@dataclass(frozen=True)
class RowsToFill:
    """`cells` holds the stored cells of the columns that have any value, with null for blanks."""

    table: Table
    cells: pl.DataFrame
    columns: dict[str, CodedColumn]
    # It is among the columns, and is never filled.
    cluster: str | None = None

    @classmethod
    def of(cls, held: HeldRows, names: Sequence[str], labels: Collection[str] = ()) -> "RowsToFill":
        table = replace(held.table, categorical=held.table.categorical | set(labels))
        names = list(dict.fromkeys([*names, *held.roles.columns("cluster")]))
        stored = [held.stored[name] for name in names if is_imputable(held.stored.schema[name])]
        read = (read_column(table, cells) for cells in stored)
        columns = {column.coding.name: column for column in read if len(column.known)}
        if not columns:
            raise InputError(f"{table.name} has no column with values to impute from.")
        cells = [blanked(held.stored[name], column.blank) for name, column in columns.items()]
        cluster = held.roles.cluster if held.roles.cluster in columns else None
        return cls(table, pl.DataFrame(cells), columns, cluster)

    def check_rules(self, derive: Sequence[str], chosen: Collection[str]) -> None:
        """Say why a formula cannot use a column that the table does have."""
        for text in derive:
            try:
                parse_rule(text, list(self.columns), list(self.columns.values()))
            except InputError:
                for name in self.table.columns:
                    is_named = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE)
                    if is_named and name not in self.columns:
                        cause = (
                            "has no value to learn from. A formula fills only columns that have "
                            "some: compute this one from the filled table"
                            if name in chosen
                            else "is not among the columns to impute from. Include it"
                        )
                        raise InputError(f"In the formula {text!r}, {name!r} {cause}.") from None
                raise

    def imputer(self, drawing: DrawOptions, seed: int, draw: int) -> Treatment:
        settings: dict[str, Any] = {
            "categorical": [name for name, column in self.columns.items() if column.is_label],
            "not_missing": DEFAULT_MARKERS,
            "decimal": self.table.decimal,
        }
        if drawing.method in METHODS:
            settings |= {"sweeps": drawing.sweeps, "point_estimate": drawing.point_estimate}
            settings |= {"cluster": self.cluster, "derive": drawing.derive, "shift": drawing.shift}
        return make_treatment(
            cast(TreatmentName, drawing.method), random_state=seed_of_draw(seed, draw), **settings
        )

    @config_context(transform_output="default")
    def filled(self, imputer: Treatment) -> pl.DataFrame:
        return imputer.fit_transform(self.cells)

    @config_context(transform_output="default")
    def shifted(self, imputer: Treatment, shift: Shift) -> pl.DataFrame:
        """The draws of a fitted imputer again, under another shift."""
        return imputer.set_params(shift=shift).transform(self.cells)

    @cached_property
    def incomplete(self) -> dict[str, CodedColumn]:
        holed = (name for name, column in self.columns.items() if column.blank.any())
        return {name: self.columns[name] for name in holed if name != self.cluster}

    def values(self, filled: pl.Series, rows: np.ndarray) -> np.ndarray:
        """Some cells of a completed column, as the same kind of numbers."""
        cells = filled.alias("").gather(rows).alias(filled.name)
        return read_column(self.table, cells, self.columns[filled.name].coding).values

    def spelling(self, name: str, value: float) -> str:
        """A value as the table first spells it."""
        return str(self.cells[name][int(np.argmax(self.columns[name].values == value))]).strip()

    def undeclared_structure(self, drawing: DrawOptions) -> Iterator[Finding]:
        """Columns that are or look constant or derived, but were filled without that."""
        if self.cluster is None:
            for key, names in islice(likely_constants(self.columns), 1):
                text = (
                    f"Rows with the same {key!r} always agree in {preview(names)}, but their "
                    "blanks were filled row by row, so they may now differ. Say that those rows "
                    "belong together."
                )
                facts = {"cluster": key, "columns": names, "flags": ["--cluster", key]}
                yield caution("looks_constant", text, **facts).at("next")
        names = list(self.columns)
        columns = enumerate(self.columns.values())
        numbers = {
            place: column.values for place, column in columns if column.coding.type.kind == "number"
        }
        coded = list(self.columns.values())
        rules = [parse_rule(text, names, coded) for text in as_texts(drawing.derive)]
        for rule in rules:
            if rows := int(rule.left_open({col: coded[col].values for col in rule.columns}).sum()):
                terms = [names[col] for col in sorted(rule.one_way) if len(coded[col].unknown)]
                text = (
                    f"{rule.text} cannot be solved for {preview(terms)}, so it may not hold in "
                    f"{count(rows, 'row')} where that was filled beside a known "
                    f"{names[rule.result]!r}."
                )
                facts = {"rule": rule.text, "columns": terms}
                yield caution("rule_one_way", text, rows=rows, **facts).at("next")
        declared = [set(rule.columns) for rule in rules]
        for rule in likely_rules(numbers, names):
            if set(rule.columns) not in declared:
                text = (
                    f"Every complete row has {rule.text}, which the filled rows need not. "
                    "Declare it."
                )
                facts = {"rule": rule.text, "flags": ["--derive", rule.text]}
                yield caution("looks_derived", text, **facts).at("next")


def blanked(cells: pl.Series, rows: np.ndarray) -> pl.Series:
    """Null in the `rows`. The name is set aside, as Polars may read it as a pattern."""
    kept = np.ones(len(cells), bool)
    kept[rows] = False
    unnamed = cells.alias("")
    return unnamed.zip_with(pl.Series(kept), unnamed.clear(len(cells))).alias(cells.name)
