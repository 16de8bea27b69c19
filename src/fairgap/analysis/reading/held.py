"""A table held in memory and coded by its roles, for the verbs that need every row at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.analysis.reading.selection import Selection
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, alert, caution, count
from fairgap.core.provenance import command_line
from fairgap.table.columns.conditions import Filter
from fairgap.table.columns.labels import cluster_codes
from fairgap.table.doubts.dates import is_order_in_doubt
from fairgap.table.groups import Groups, read_groups
from fairgap.table.outcomes import Outcome
from fairgap.table.roles import Roles
from fairgap.table.table import ColumnType, Table


@dataclass(frozen=True)
class HeldRows(Selection):
    """The selected rows in memory. Each part is read when it is first asked for.

    >>> from fairgap.table.options import ReadOptions, RoleOptions
    >>> from fairgap.table.roles import open_roles
    >>> frame = pl.DataFrame({"y": [1, 0, None], "sex": list("FMF"), "age": ["30", "?", "5"]})
    >>> options = RoleOptions(target="y", sensitive="sex")
    >>> rows = HeldRows.of(*open_roles(frame, options, ReadOptions())).with_target()
    >>> rows.features["age"].to_list(), rows.coded("target").tolist(), rows.set_aside
    ([30.0, None], [1.0, 0.0], 1)
    """

    stored: pl.DataFrame
    # The rows that met the conditions, including any set aside since.
    all_rows: pl.DataFrame
    row_notes: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, table: Table, roles: Roles, *, every_column: bool = False) -> "HeldRows":
        selection = Selection(table, roles, Filter(table, roles.where))
        read = table.collect(None if every_column else list(roles.used))
        stored, _ = selection.select(read)
        selection.check_selected(stored.height, read.height)
        return cls(**vars(selection), stored=stored, all_rows=stored)

    def with_target(self) -> "HeldRows":
        """The rows that a model can learn from: with an outcome, and some weight."""
        if not self.roles.score:
            require_features(self.roles.features)
        target = self.code("target", self.stored[self.roles.target])
        outcome, coded = target.outcome, target.values
        blank = np.isnan(coded) & ~target.is_neither
        weightless = ~np.isnan(coded) & (False if self.weights is None else self.weights == 0)
        reasons = {
            f"{outcome.column!r} is blank": int(blank.sum()),
            f"{outcome.column!r} is {preview(outcome.neither, 4)}": int(target.is_neither.sum()),
            "the weight is 0": int(weightless.sum()),
        }
        used = ~np.isnan(coded) & ~weightless
        if len(np.unique(coded[used])) < 2:
            held = preview(self.labels(outcome.column).filter(used).unique().sort())
            rule = command_line([f"{outcome.column}=no where {outcome.column}="])
            advice = f" If a blank means no, pass --recode {rule}." if blank.any() else ""
            raise InputError(
                f"Column {outcome.column!r} holds only {held or 'blanks'}, which is one outcome "
                f"only. A model needs both favourable and unfavourable rows.{advice}"
            )
        notes = tuple(_set_aside_notes(reasons))
        return replace(self, stored=self.stored.filter(used), row_notes=notes)

    @property
    def set_aside(self) -> int:
        return self.all_rows.height - self.stored.height

    def labels(self, column: str) -> pl.Series:
        return self.table.labels(self.stored[column])

    def outcome(self, role: str) -> Outcome:
        return self.roles.outcome(self.table, role, self.all_rows[self.roles.columns(role)[0]])

    def coded(self, role: str) -> np.ndarray:
        """1 where the outcome is favourable, 0 where it is not, and NaN where it is neither."""
        outcome = self.outcome(role)
        return outcome.code(self.labels(outcome.column))

    @cached_property
    def types(self) -> dict[str, ColumnType]:
        return self.table.types(self.stored)

    @cached_property
    def features(self) -> pl.DataFrame:
        """Floats or text, with null for blanks."""
        return pl.DataFrame([self.values(name) for name in self.roles.features])

    def values(self, column: str) -> pl.Series:
        return self.table.values(self.stored[column], self.types[column])

    @cached_property
    def groups(self) -> tuple[Groups, ...]:
        """One for each sensitive column. Unknown groups have the code −1."""
        attributes = tuple(
            read_groups(self.table, self.stored[attribute.column], attribute.reference)
            for attribute in self.roles.sensitive
        )
        for groups in attributes:
            if len(groups.names) < 2:
                held = f"only {preview(groups.names)}" if groups.names else "no value"
                raise InputError(
                    f"Column {groups.attribute!r} holds {held}. A gap needs two groups."
                )
        return attributes

    @cached_property
    def weights(self) -> np.ndarray | None:
        if self.roles.weight is None:
            return None
        weights = self.table.weights(self.stored[self.roles.weight])
        self.check_weights(weights)
        return weights

    @cached_property
    def clusters(self) -> np.ndarray | None:
        return cluster_codes(self.labels(self.roles.cluster)) if self.roles.cluster else None

    @property
    def column_types(self) -> pl.DataFrame:
        return self.roles.column_types(self.types)

    def notes(self) -> Iterator[Finding]:
        """Everything that a reader should know about how these rows were read."""
        about_groups = [note for groups in self.groups for note in groups.notes]
        coded = map(self.outcome, filter(self.roles.columns, ("decision", "target", "truth")))
        yield from self.reading_notes(coded, *self.row_notes, *about_groups)
        for name in self.roles.features:
            # A verb has asked by now. `FairClassifier` fits what it is given.
            if name not in self.table.as_is and is_order_in_doubt(self.table, self.stored[name]):
                yield _dates_in_doubt(name, self.table.date_orders(self.stored[name]))


def require_features(names: Sequence[str]) -> None:
    if not names:
        raise InputError("No column is left to be a feature. Check --features and --ignore.")


def _dates_in_doubt(column: str, orders: list[str]) -> Finding:
    return alert(
        "dates_in_doubt",
        f"The dates in {column!r} could have the day or the month first, so they were read as "
        "labels, and not as time. Say which comes first.",
        column=column,
        orders=orders,
        flags=["--date-order", orders[0]],
    )


def _set_aside_notes(reasons: dict[str, int]) -> Iterator[Finding]:
    """`reasons` counts the rows under the words that follow 'where'."""
    reasons = {reason: rows for reason, rows in reasons.items() if rows}
    if reasons:
        parts = [f"{count(rows, 'row')} where {reason}" for reason, rows in reasons.items()]
        text = f"Set aside: {'; '.join(parts)}."
        yield caution("rows_set_aside", text, rows=sum(reasons.values()), reasons=reasons)
