"""How coarsely each column can be grouped, given all that a run asks of it."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from fairgap.table.columns.conditions import Condition, parse_range
from fairgap.table.columns.recoding import parse_rules
from fairgap.table.engines.grouping import ByBins, ByBlank, ByDay, Grouping, grouping_for
from fairgap.table.engines.remote import Remote
from fairgap.table.funnels import left_filters
from fairgap.table.hmda_layouts import made_columns
from fairgap.table.options import HMDA
from fairgap.table.roles import Roles
from fairgap.table.table import Table

# The roles that need less than a column's every value.
_COARSER = ("features", "ignore", "control", "score", "weight", "date", "sensitive")


def groupings_for(
    remote: Remote, table: Table, roles: Roles, some: pl.DataFrame
) -> dict[str, Grouping] | None:
    """For each stored column that is read, given `some` rows. None if one is not the engine's."""
    conditions = list(_conditions(table, roles))
    read = {*roles.used, *(condition.column for condition in conditions)}
    rules = [rule for rule in parse_rules(list(table.rules), table, None) if rule.column in read]
    conditions += [condition for rule in rules for condition in rule.conditions]
    made = {*(rule.column for rule in rules), *table.computed} & read
    by_value = {*_labels(roles), *made, *(table.inputs if made & {*table.computed} else ())}
    for name, cells in layout_columns(remote, roles, some).items():
        roots, is_tested = {*cells.meta.root_names()}, any(c.column == name for c in conditions)
        if name in read or name in by_value or is_tested:
            read, made = read | roots, made | {name}
            by_value |= roots if name in by_value or is_tested or len(roots) > 1 else set()
    stored, groupings = replace(table, rows=remote.empty.rows), dict[str, Grouping]()
    for name in table.columns:
        tests = [condition for condition in conditions if condition.column == name]
        is_new = name in made and name not in stored.schema
        if is_new or not (tests or name in read or name in by_value):
            continue
        if name not in remote.names:
            return None
        is_exact = name in by_value
        groupings[name] = Grouping() if is_exact else _coarsest(stored, roles, some[name], tests)
    return groupings


def layout_columns(remote: Remote, roles: Roles, some: pl.DataFrame) -> dict[str, pl.Expr]:
    """Those that --preset hmda makes for a file of an older layout."""
    if roles.options.preset != HMDA:
        return {}
    return made_columns(replace(remote.empty, rows=some[remote.empty.columns].lazy()))


def _labels(roles: Roles) -> Iterator[str]:
    """The columns whose every value is told apart."""
    for role, names in roles.named.items():
        yield from (name for name in names if role not in _COARSER and name not in roles.uncut)
    yield from (named.column for named in roles.sensitive if not parse_range(named.reference or ""))


def _conditions(table: Table, roles: Roles) -> Iterator[Condition]:
    """Those that select rows, and the ranges that make groups or outcomes of numbers."""
    yield from roles.where
    for leaving in left_filters(table, roles):
        yield from leaving.conditions
    ranges = [(named.column, named.reference or "") for named in roles.sensitive]
    sides = [*roles.sides("decision"), *roles.sides("truth")]
    ranges += [(name, str(value)) for name in roles.uncut for side in sides for value in side]
    for name, text in ranges:
        yield Condition(name, "=", text, parse_range(text))


def _coarsest(table: Table, roles: Roles, some: pl.Series, tests: list[Condition]) -> Grouping:
    name = some.name
    if name in (roles.score, roles.weight):
        return ByBins.of(table, some) if some.dtype.is_numeric() and not tests else Grouping()
    if name in roles.columns("date"):
        has_times = any(":" in test.value for test in tests)
        return Grouping() if has_times or some.dtype.is_numeric() else ByDay()
    if tests:
        return grouping_for(table, name, tests)
    filled = some.filter(~table.blanks.blank_cells(some))
    return ByBlank(table, name, filled[0] if len(filled) else pl.Series([1]).cast(some.dtype)[0])
