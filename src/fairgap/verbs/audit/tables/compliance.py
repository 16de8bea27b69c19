"""Significance tests, and the part of a gap that a column explains. For known groups only."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.findings import Finding, caution
from fairgap.core.records import Stack
from fairgap.measures.explained import (
    explain_gap,
    explanatory_levels,
    mid_ranks,
    variance_explained,
)
from fairgap.measures.significance import selections, two_by_two
from fairgap.verbs.audit.result import SCHEMAS

# A column that accounts for this share of the variance in the outcome's ranks is the outcome again.
RESTATES_OUTCOME = 0.95


def has_plain_decisions(data: Reading) -> bool:
    """Whether the rows are the independent, unweighted decisions that classical tests assume."""
    return data.tally.decision is not None and not (data.roles.cluster or data.tally.is_weighted)


def with_known_groups(
    data: Reading, attributes: Sequence[Attribute]
) -> Iterator[tuple[Attribute, np.ndarray]]:
    """Each attribute that has known groups, with its code for each of the data's cells."""
    for attribute in attributes:
        if attribute.groups is not None:
            yield attribute, attribute.groups.codes[data.cells.key]


def significance_table(data: Reading, attributes: Sequence[Attribute]) -> pl.DataFrame:
    table = Stack(SCHEMAS["tests"])
    for attribute, _ in with_known_groups(data, attributes) if has_plain_decisions(data) else ():
        main = attribute.main
        counts = selections(main.rates(data.measure("selection_rate"))).T
        for at in main.compared:
            test = two_by_two(*counts[at], *counts[main.reference])
            keys = {"group": main.labels[at], "reference": main.labels[main.reference]}
            table.add(1, attribute=attribute.name, **keys, **vars(test))
    return table.frame()


def explained_table(
    data: Reading, attributes: Sequence[Attribute]
) -> tuple[pl.DataFrame, list[Finding]]:
    table, notes = Stack(SCHEMAS["explained"]), list[Finding]()
    if not data.roles.explain:
        return table.frame(), notes
    outcome, counted = data.reported_measure.terms(data.tally)
    weight, ranks = data.tally.weight * counted, mid_ranks(outcome, data.tally.rows * counted)
    known = list(with_known_groups(data, attributes))
    for column in data.columns(data.roles.explain):
        levels = explanatory_levels(column, data.tally.rows)
        if variance_explained(levels, ranks, data.tally.rows * counted) >= RESTATES_OUTCOME:
            text = (
                f"{column.name} all but repeats {data.reported_measure.outcome}, so whatever it "
                "seems to explain is the outcome explaining itself."
            )
            notes.append(caution("outcome_explains_itself", text, column=column.name))
        for attribute, codes in known:
            main = attribute.main
            level, code, mean, mass = _by_level_and_group(levels, codes, outcome, weight)
            for at in main.compared if column.name not in attribute.parts else ():
                inside = (code >= 0) & (code != main.reference) if at == main.rest else code == at
                parts = explain_gap(level, mean, mass, inside, code == main.reference)
                keys = {"group": main.labels[at], "reference": main.labels[main.reference]}
                table.add(1, attribute=attribute.name, by=column.name, **keys, **vars(parts))
    return table.frame(), notes


def _by_level_and_group(
    levels: np.ndarray, codes: np.ndarray, outcome: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The level, code, mean outcome and weight of each combination that occurs."""
    width = int(codes.max()) + 2
    found, cell = np.unique(levels.astype(np.int64) * width + codes + 1, return_inverse=True)
    mass, sums = np.bincount(cell, weight), np.bincount(cell, weight * outcome)
    mean = np.divide(sums, mass, out=np.zeros_like(mass), where=mass > 0)
    return found // width, found % width - 1, mean, mass
