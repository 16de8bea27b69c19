"""From held rows or arrays to what a fair rule is trained on, for every verb that trains one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils import check_random_state

from fairgap.analysis.groups.robust import group_estimates
from fairgap.analysis.reading.held import HeldRows
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, count
from fairgap.learn.features import Feature, Features
from fairgap.learn.training import FOLDS, Training
from fairgap.measures.tally import Tally
from fairgap.table.columns.labels import label_key
from fairgap.table.groups import intersect, non_answer_alerts
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles

MAX_GROUPS = 30


def hold_arrays(
    cells: pl.DataFrame,
    groups: Sequence[pl.Series],
    others: Mapping[str, pl.Series],
    score: str | None = None,
) -> tuple[HeldRows, tuple[Finding, ...]]:
    """X, the groups and the `others`, by role, as one table, to be read as a file's would be."""
    # A model must not need the group to predict.
    keys = {label_key(column.name) for column in groups}
    columns = [column for column in cells if label_key(column.name) not in keys]
    if not (columns or "score" in others):
        raise InputError("X has no column besides the sensitive ones.")
    columns, named = [*columns, *groups], dict[str, Any](score=score)
    for role, column in others.items():
        name = column.name
        while label_key(name) in (label_key(taken.name) for taken in columns):
            name += "_"
        columns.append(column.alias(name))
        named[role] = name
    roles = RoleOptions(sensitive=dict.fromkeys(column.name for column in groups), **named)
    opened = open_roles(pl.DataFrame(columns), roles, ReadOptions(), keep_rows=True)
    rows = HeldRows.of(*opened).with_target()
    notes = tuple(non_answer_alerts(rows.groups))
    if dropped := [name for name in cells.columns if label_key(name) in keys]:
        reader = "only your own model reads" if "score" in others else "the model ignores"
        text = f"X holds the sensitive {preview(dropped)}, which {reader}."
        notes += (caution("sensitive_feature_dropped", text, columns=dropped),)
    return rows, notes


def describe_features(rows: HeldRows, typed: pl.DataFrame) -> tuple[Feature, ...]:
    """How a model reads each of the `typed` columns, now and at prediction."""
    markers = rows.table.blanks.markers
    return tuple(Feature.of(cells, rows.types[cells.name], markers(cells.name)) for cells in typed)


def unit_weights(rows: HeldRows) -> np.ndarray:
    """Each row's weight, with a mean of 1."""
    weights = rows.weights
    weights = np.ones(rows.stored.height) if weights is None else weights / weights.max()
    return weights / weights.mean()


def training_rows(
    rows: HeldRows, typed: pl.DataFrame, features: Features, seed: int, min_group: int = 0
) -> Training:
    """The rows with their groups crossed, and unknown groups estimated from the `typed` columns."""
    parts, cluster = rows.groups, rows.clusters
    groups = parts[0] if len(parts) == 1 else intersect(parts)
    if not 2 <= len(groups.names) <= MAX_GROUPS:
        raise InputError(
            f"{groups.attribute!r} has {count(len(groups.names), 'group')}, and a fit takes at "
            f"least 2 and at most {MAX_GROUPS}. Merge the small ones or, for a number, name a "
            "range such as --sensitive age=25..60."
        )
    truth, weight = rows.coded("target").astype(int), unit_weights(rows)
    tally = Tally.of_rows(truth=truth, weight=weight, cluster=cluster)
    if tally.units < FOLDS:
        units = count(tally.units, "row" if cluster is None else "cluster")
        raise InputError(f"A fit needs at least {FOLDS} to hold some out, and has {units}.")
    training = Training(features, truth, groups, weight, cluster, seed, min_group)
    if len(training.bounded) < 2:
        raise InputError(f"--min-group {min_group} leaves fewer than two groups to compare.")
    if groups.codes.min() >= 0:
        return training
    return replace(training, estimates=group_estimates(groups, typed, tally, seed))


def read_seed(random_state: Any) -> int:
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError:
        raise InputError(
            f"The seed must be a whole number from 0 to {2**32 - 1}, not {random_state!r}."
        ) from None
