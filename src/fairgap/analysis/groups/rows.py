"""The memberships of rows that are in memory."""

from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute, Robust
from fairgap.core.findings import Finding
from fairgap.measures.bounds import PartlyKnown
from fairgap.measures.condense import merge_cells
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally
from fairgap.membership.robust import GroupEstimates, estimate_groups, unavailable
from fairgap.membership.tipping import UnknownRows
from fairgap.table.groups import Groups


def row_memberships(
    groups: Groups, features: pl.DataFrame, tally: Tally, seed: int = 0
) -> tuple[list[Membership], tuple[Finding, ...]]:
    """`known`, then `robust` if some groups are unknown; and what to know about its models.

    `tally` has a cell for each row, with the outcomes that the models must see. A decision that is
    a function of the `features` need not be among them. `features` holds floats and text.

    >>> from fairgap.measures.definitions import MEASURES
    >>> sex = Groups("sex", ("M", "F"), np.tile([0, 1, -1], 20), 0, True)
    >>> tally = Tally.of_rows(decision=np.tile([1, 0, 1, 1], 15))
    >>> memberships, notes = row_memberships(sex, pl.DataFrame(), tally)
    >>> [each.compare(MEASURES["selection_rate"].of("hired")).method for each in memberships]
    ['known', 'robust']
    """
    known = Membership.known(groups, tally)
    if len(groups.names) < 2 or np.all(groups.codes >= 0):
        return [known], ()
    if (estimates := _estimates(groups, features, tally, seed)) is None:
        return [known], (unavailable(groups.attribute),)
    return [known, _robust(groups, tally, estimates)], estimates.notes


def row_attribute(
    groups: Groups, tally: Tally, features: pl.DataFrame | None, seed: int = 0
) -> Attribute:
    """With bounds and, given `features`, robust estimates. `tally` has a cell for each row."""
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
    if features is None or not unknown_rows or len(groups.names) < 2:
        return attribute
    if (estimates := _estimates(groups, features, tally, seed)) is None:
        return replace(attribute, notes=(*groups.notes, unavailable(name)))
    robust = _robust(groups, tally, estimates)
    rows = UnknownRows(tally, estimates.probabilities, estimates.below_floor)
    unknown = rows.take(np.flatnonzero(groups.codes < 0))
    unlike = round(tally.rows @ estimates.below_floor)
    beside = Membership.known(groups, tally)
    return replace(
        attribute,
        memberships={"known": known, "robust": robust},
        robust=Robust(robust, beside, unknown, estimates.auc, estimates.left_out, unlike),
        notes=groups.notes + estimates.notes,
    )


def _estimates(
    groups: Groups, features: pl.DataFrame, tally: Tally, seed: int
) -> GroupEstimates | None:
    return estimate_groups(
        features,
        tally.outcomes,
        groups.codes,
        groups.names,
        attribute=groups.attribute,
        weight=tally.weight,
        cluster=tally.cluster,
        seed=seed,
    )


def _robust(groups: Groups, tally: Tally, estimates: GroupEstimates) -> Membership:
    return Membership.of(
        "robust", groups.names, groups.reference, tally, estimates.membership, groups.attribute
    )
