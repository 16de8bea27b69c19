"""The memberships of rows that are in memory."""

from dataclasses import replace

import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.robust import add_robust_in_memory
from fairgap.core.findings import Finding
from fairgap.measures.bounds import PartlyKnown
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally, merge_cells
from fairgap.table.groups import Groups


def row_memberships(
    groups: Groups, features: pl.DataFrame, tally: Tally, seed: int = 0
) -> tuple[list[Membership], tuple[Finding, ...]]:
    """`known`, then `robust` if some groups are unknown; and what to know about its models.

    `tally` has a cell for each row, with the outcomes that the models must see. A decision that is
    a function of the `features` need not be among them. `features` holds floats and text.

    >>> import numpy as np
    >>> from fairgap.measures.definitions import MEASURES
    >>> sex = Groups("sex", ("M", "F"), np.tile([0, 1, -1], 20), 0, True)
    >>> tally = Tally.of_rows(decision=np.tile([1, 0, 1, 1], 15))
    >>> memberships, notes = row_memberships(sex, pl.DataFrame(), tally)
    >>> [each.compare(MEASURES["selection_rate"].of("hired")).method for each in memberships]
    ['known', 'robust']
    """
    attribute = row_attribute(replace(groups, notes=()), tally, features, seed)
    if attribute.robust is None:
        return [Membership.known(groups, tally)], attribute.notes
    return [attribute.robust.known, attribute.robust.membership], attribute.notes


def row_attribute(
    groups: Groups, tally: Tally, features: pl.DataFrame | None, seed: int = 0
) -> Attribute:
    """An attribute of rows in memory, with bounds and, given `features`, robust estimates."""
    cells, codes = merge_cells(tally, groups.codes)
    name, unknown_rows = groups.attribute, round(cells.rows @ (codes < 0))
    known = Membership.of_codes(name, groups.names, groups.reference, cells, codes)
    attribute = Attribute(
        name,
        {"known": known},
        groups.reference_named,
        unknown_rows,
        parts=tuple(name.split(" & ")),
        known=PartlyKnown(cells, codes, len(groups.names)),
        notes=groups.notes,
    )
    if features is None:
        return attribute
    return add_robust_in_memory(attribute, groups, features, tally, seed)
