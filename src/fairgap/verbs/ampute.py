"""`fairgap.ampute`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairgap.analysis.reading.held import HeldRows
from fairgap.core.errors import InputError
from fairgap.core.options import ChanceOptions, Names, Options, group, listed, number, public, text
from fairgap.impute.frames import NewCells, wrap
from fairgap.missingness.amputation import MECHANISMS, added_blanks
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles


@dataclass(frozen=True, kw_only=True)
class AmputeOptions(Options):
    """Blanks."""

    share: float = number("The share of each column's known cells to blank.", 0.2, 0.001, 0.999)
    mechanism: str = text(
        "What makes a blank likelier: nothing, high values of the other features, being outside "
        "the reference group, or a high value of the cell itself.",
        "random",
        MECHANISMS,
    )
    columns: Names = listed(
        "The columns that get blanks. By default, every feature; or every second one, if the "
        "blanks depend on features."
    )
    roles: RoleOptions = group(RoleOptions, only=("sensitive", "ignore"))
    chance: ChanceOptions = group(ChanceOptions, only=("seed",))
    reading: ReadOptions = group(
        ReadOptions, without=("join", "join_rule", "columns", "compute", "recode", "label", "as_is")
    )


def run_ampute(table: Any, options: AmputeOptions) -> Any:
    """A copy of the table with blanks added, to see how an analysis holds up.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow frame, which comes back as the same kind; or a path.
    {options}

    Examples
    --------
    >>> ampute({"age": range(10)}, share=0.3)["age"].null_count()
    3
    """
    opened, roles = open_roles(table, options.roles, options.reading, keep_rows=True)
    held = HeldRows.of(opened, roles, every_column=True)
    by_features, names = options.mechanism == "features", roles.features
    columns = opened.find_all(options.columns) or (names[1::2] if by_features else names)
    if not columns or not set(columns) <= set(names):
        raise InputError("Blanks go into features: columns that are neither sensitive nor ignored.")
    if by_features and set(columns) == set(names):
        raise InputError("Leave some feature out of --columns, for the blanks to depend on.")
    if options.mechanism == "group" and not roles.sensitive:
        raise InputError("Blanks by group need the groups' column, as --sensitive.")
    groups = held.groups[0] if roles.sensitive else None
    blanks = added_blanks(
        held.features, columns, options.mechanism, options.share, groups, options.chance.seed
    )
    patches = {
        opened.columns.index(name): NewCells(np.flatnonzero(rows), None)
        for name, rows in blanks.items()
    }
    return wrap(held.stored if isinstance(table, str | os.PathLike | Mapping) else table).patched(
        patches
    )


ampute = public(run_ampute, AmputeOptions)
