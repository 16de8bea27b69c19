"""The report of an imputer's diagnostics."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.units import Unit
from fairgap.core.words import listed
from fairgap.document.charts.bars import bar_plot
from fairgap.document.charts.curves import chain_plot
from fairgap.document.charts.intervals import Axis
from fairgap.document.document import (
    DisplayTable,
    Document,
    Exhibit,
    Methodology,
    estimate,
    sections,
)
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.gaps import interval_exhibit
from fairgap.document.exhibits.shared import drawn, indexed, split
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Scale, Wording
from fairgap.measures.measure import Measure
from fairgap.verbs.impute.diagnostics import error_measure
from fairgap.verbs.impute.result import ImputationResult

MOST_COLUMNS, MOST_DRAWS = 8, 5


class _ErrorWording(Wording):
    """Its measures are the errors of filling a column."""

    def measure(self, name: str, outcome: str | None = None, unit: Unit | None = None) -> Measure:
        column = self._columns[outcome]
        return error_measure(name, column["column"], column["type"], column["unit"])


def describe(result: ImputationResult) -> Document:
    filled = result.columns.filter(pl.col("filled") > 0)
    emptiest = filled.sort("filled", descending=True, maintain_order=True)
    quoted = [finding.facts["outcome"] for finding in result.findings if finding.place == "who"]
    columns = list(dict.fromkeys([*quoted, *emptiest["column"]]))[:MOST_COLUMNS]
    conclusions = result.conclusions.filter(pl.col("outcome").is_in(columns))
    gaps = conclusion_exhibits(_ErrorWording(result), conclusions, result.comparisons)
    tables = "once" if result.draws == 1 else f"{result.draws:,} times"
    examined = f"{count(result.rows, 'row')}, completed {tables}."
    if left := result.columns.filter(filled=0)["column"].to_list():
        examined += f" Still blank: {listed(left)}."
    some = ""
    if len(filled) > MOST_COLUMNS:
        some = (
            f"Shown for {MOST_COLUMNS} of {len(filled):,} imputed columns: those that a finding "
            "names, then those with most blanks. The JSON has the other "
            f"{len(filled) - MOST_COLUMNS:,}."
        )
    return Document(
        result=result,
        kind="Imputation diagnostics",
        title=f"Filled {count(sum(filled['filled']), 'cell')} in {count(len(filled), 'column')}",
        summary=summarise(result, examined),
        confidence=result.confidence,
        sections=sections(
            ("blanks", "Blanks", "", _blanks(result)),
            ("errors", "Error on hidden cells", some, _errors(result, columns)),
            ("conclusions", "Gaps in error between groups", some, gaps),
            ("values", "Observed and imputed values", some, _distributions(result, columns)),
            ("chains", "Convergence", some, _chains(result, columns)),
        ),
        making=Methodology(
            [("Read, and kept in each completed table", result.rows)],
            [
                "Given the other columns, whether a cell is blank does not depend on its value "
                "(missing at random). No test can confirm this.",
                "Errors are measured on known cells, hidden at random. Cells that were really "
                "blank may be harder to fill.",
                "A gap in error is clear only if it stays so when every column and group is "
                "allowed for at once.",
                "One completed table understates uncertainty. Pool several draws for inference.",
            ],
        ),
    )


def _blanks(result: ImputationResult) -> Iterator[Exhibit]:
    columns = result.columns.sort("missing", descending=True, maintain_order=True).rows()
    rows = [
        [name, kind or "not used", *map(numbers.whole, (blank, filled, blank - filled))]
        for name, kind, blank, filled in columns
    ]
    shown, notes = drawn(columns, lambda row: row[2], "columns with blanks", "the emptiest")
    shares = {
        "filled": [filled / result.rows for *_, filled in shown],
        "still blank": [(blank - filled) / result.rows for *_, blank, filled in shown],
    }
    if rows:
        shares = {title: values for title, values in shares.items() if any(values)}
        yield Exhibit(
            "blanks_by_column",
            "Blanks by column",
            "A column that was left out is copied with its blanks.",
            DisplayTable(["Column", "Read as", "Blanks", "Filled", "Still blank"], rows, labels=2),
            partial(bar_plot, [row[0] for row in shown], shares, "share of rows", "percent"),
            notes,
            main=True,
        )


def _errors(result: ImputationResult, columns: list[str]) -> Iterator[Exhibit]:
    who = pl.format("{}: {}", "attribute", "group").fill_null("everyone")
    errors = result.errors.filter(pl.col("column").is_in(columns)).with_columns(who=who)
    errors = errors.sort(pl.col("column").cast(pl.Enum(columns)), maintain_order=True)
    clear = result.error_gaps.filter("clear").with_columns(who=who)
    for (column, metric), records in split(
        errors.filter(pl.col("metric") != "bias"), "column", "metric"
    ):
        by_group, uneven = indexed(records, "who"), clear.filter(column=column)["who"].to_list()
        more: dict[str, Any] = {
            "Cells": {name: numbers.whole(r["n"]) for name, r in by_group.items()}
        }
        title, scale = "Wrong", Scale(numbers.percent, Axis("share wrong", ticks="percent"))
        if metric != "error_rate":
            title, scale = "Average error", Scale(numbers.amount, Axis("average error"))
            biases = indexed(errors.filter(column=column, metric="bias"), "who")
            more["Bias"] = {name: estimate(r, numbers.signed_amount) for name, r in biases.items()}
        yield interval_exhibit(
            f"errors:{column}",
            f"Error in {column}",
            "Known cells were hidden, imputed and compared with the truth. Lower is better. A bias "
            "is the imputed value less the true one.",
            "group",
            {title: by_group},
            scale,
            more=more,
            weight=dict(records.select("who", "n").rows()).__getitem__,
            always=uneven,
            notes=[f"Differs from the reference: {listed(dict.fromkeys(uneven))}."]
            if uneven
            else [],
            main=True,
        )


def _distributions(result: ImputationResult, columns: list[str]) -> Iterator[Exhibit]:
    chosen = result.distributions.filter(pl.col("column").is_in(columns))
    for (column,), records in split(chosen, "column"):
        bins = records.select("bin", "observed", "imputed").rows()
        shown, notes = drawn(bins, lambda row: max(row[1:]), "values", "the commonest")
        labels, observed, imputed = zip(*shown, strict=True)
        yield Exhibit(
            f"distribution:{column}",
            f"Values of {column}",
            "The two may differ with good reason, since rows with blanks are seldom typical. "
            "Look for values that make no sense.",
            DisplayTable(
                [column, "Observed", "Imputed"],
                [[label, *map(numbers.percent, shares)] for label, *shares in bins],
            ),
            partial(
                bar_plot,
                labels,
                {"observed": observed, "imputed": imputed},
                "share of cells",
                "percent",
            ),
            notes,
        )


def _chains(result: ImputationResult, columns: list[str]) -> Iterator[Exhibit]:
    for (column,), records in split(
        result.chains.filter(pl.col("column").is_in(columns)), "column"
    ):
        chains = [draw.sort("sweep")["mean"].to_list() for _, draw in split(records, "draw")]
        shown, level = chains[:MOST_DRAWS], records["level"][0]
        what = "mean" if level is None else "share"
        of = "the mean of the imputed cells" if level is None else f"the share imputed as {level!r}"
        yield Exhibit(
            f"chains:{column}",
            f"Chains of {column}",
            f"Each line follows {of} in one draw. Lines that mix have settled; a steady drift "
            "calls for more sweeps.",
            DisplayTable(
                ["Sweep", *(f"Draw {draw + 1}" for draw in range(len(shown)))],
                [
                    [str(sweep), *map(numbers.amount, means)]
                    for sweep, means in enumerate(zip(*shown, strict=True), 1)
                ],
            ),
            partial(chain_plot, shown, what),
            [f"The first {MOST_DRAWS} of {len(chains)} draws."] if len(chains) > MOST_DRAWS else [],
        )
