"""Every row accounted for, in each attribute and in each group."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.records import Stack, tidy
from fairgap.measures.tally import cells_by_code
from fairgap.verbs.audit.result import SCHEMAS


def attribute_table(attributes: Sequence[Attribute], rows: int) -> pl.DataFrame:
    records = [
        {
            "attribute": attribute.name,
            "reference": attribute.main.names[attribute.main.reference],
            "reference_named": attribute.reference_named,
            "known_rows": rows - attribute.unknown_rows,
            "unknown_rows": attribute.unknown_rows,
            "unlike_known_rows": attribute.robust and attribute.robust.unlike_known_rows,
            "unknown_assessed": unknown_assessed(attribute),
            "auc": attribute.robust and attribute.robust.auc,
            "methods": list(attribute.memberships),
            "left_out": attribute.robust.left_out if attribute.robust else [],
            "columns": attribute.parts,
        }
        for attribute in attributes
    ]
    return tidy(records, SCHEMAS["attributes"])


def unknown_assessed(attribute: Attribute) -> int:
    """The people of unknown group who have a decision or a score."""
    tally = attribute.main.tally
    outcomes = [values for values in (tally.decision, tally.score) if values is not None]
    counted = ~np.isnan(outcomes).all(axis=0) | tally.has_left
    if attribute.known:
        counted &= attribute.known.codes < 0
    return round(tally.rows @ counted)


def group_table(attributes: Sequence[Attribute]) -> pl.DataFrame:
    table = Stack(SCHEMAS["groups"])
    for attribute in attributes:
        main = attribute.main
        counted = {"rows": main.tally.rows} | {
            f"blank_{role}": main.tally.blank_rows(role) for role in ("decision", "truth", "score")
        }
        sums = {name: (rows @ main.matrix)[:-1] for name, rows in counted.items()}
        table.add(
            len(main.names),
            attribute=attribute.name,
            group=list(main.names),
            share=sums["rows"] / sums["rows"].sum(),
            set_aside=[name in attribute.set_aside for name in main.names],
            **{name: np.rint(rows).astype(int) for name, rows in sums.items()},
        )
    return table.frame()


def people_table(data: Reading, attributes: Sequence[Attribute]) -> pl.DataFrame:
    """A person is a cluster. One whose rows are in several groups counts in each."""
    table = Stack(SCHEMAS["people"])
    if not data.roles.cluster:
        return table.frame()
    tally = data.row_tally
    decision = np.full(len(tally.rows), np.nan) if tally.decision is None else tally.decision
    for attribute in attributes:
        if attribute.groups is None:
            continue
        codes = attribute.groups.codes[data.row_cells.key]
        leads, names = tally.cluster_leads(codes), attribute.main.names
        people = np.flatnonzero(leads == np.arange(len(leads)))
        sums = [
            np.bincount(leads, tally.rows * counted)[people]
            for counted in (1, ~np.isnan(decision), decision == 1)
        ]
        unknown, *known = cells_by_code(codes[people] + 1, len(names) + 1)
        named = [*zip(names, known, strict=True), *([(None, unknown)] if len(unknown) else [])]
        for name, members in named:
            rows, decided, favoured = (of_people[members] for of_people in sums)
            shares = pl.Series(favoured[decided > 0] / decided[decided > 0])
            table.add(
                1,
                attribute=attribute.name,
                group=name,
                people=np.count_nonzero(rows),
                rows=round(rows.sum()),
                most_rows=round(rows.max(initial=0)),
                mean_share=shares.mean(),
                sd_share=shares.std(),
                decided=len(shares),
                at_lowest=shares.eq_missing(shares.min()).sum(),
                at_highest=shares.eq_missing(shares.max()).sum(),
                lowest_share=shares.min(),
                lower_quartile=shares.quantile(0.25, "linear"),
                median_share=shares.median(),
                upper_quartile=shares.quantile(0.75, "linear"),
                highest_share=shares.max(),
                never=(shares == 0).mean(),
                always=(shares == 1).mean(),
            )
    return table.frame()
