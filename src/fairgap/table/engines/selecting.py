"""Apply --where in the engine, on the columns that nothing rewrites.

The conditions are judged here, on an example of each group of cells, so they mean what they do in a
file. Any others apply once the rows arrive.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.core.arguments import as_texts
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding
from fairgap.table import hmda
from fairgap.table.columns.blanks import Blanks
from fairgap.table.columns.conditions import Condition, Filter, parse_condition
from fairgap.table.columns.recoding import written_columns
from fairgap.table.engines.dialects import is_among
from fairgap.table.engines.grouping import Grouping, grouping_for
from fairgap.table.engines.remote import Remote
from fairgap.table.options import HMDA, ReadOptions
from fairgap.table.table import Table

# A longer list of values is not sent to the engine.
_MOST_LISTED = 2_000


def selected(remote: Remote, reading: ReadOptions, given: Mapping[str, Any]) -> Remote:
    empty = remote.empty
    blanks = Blanks.declared(reading, lambda name: empty.find(name) if empty.has(name) else name)
    reader = replace(empty, blanks=blanks, decimal=reading.decimal, date_order=reading.date_order)
    columns = dict(_groupings_for_conditions(remote, reader, reading, given))
    grouped = columns and remote.grouped({name: way for name, (way, _) in columns.items()})
    if not grouped:
        return remote
    (cells, labels), rows = grouped, remote.rows
    passing = pl.repeat(True, len(cells), eager=True)
    for name, (grouping, texts) in columns.items():
        examples = remote.typed(name, cells[labels[name][-1]]).to_frame()
        if (judged := _judged(replace(reader, rows=examples.lazy()), texts)) is None:
            continue
        passes, notes = pl.Series(judged[0]), judged[1]
        [key] = grouping.keys(remote.rows[remote.names[name]])
        if (predicate := _predicate(key, cells[labels[name][0]], passes)) is not None:
            rows, passing = rows.filter(predicate), passing & passes
            filtered = empty.filtered_columns | {name}
            empty = replace(empty, notes=(*empty.notes, *notes), filtered_columns=filtered)
    left_out = int(cells["people"].filter(~passing).sum())
    narrowed = replace(remote, rows=rows, empty=replace(empty, rows_left_out=left_out))
    # It is known by now, and would take another pass.
    vars(narrowed)["size"] = remote.size - left_out
    return narrowed


def _predicate(key: Any, values: pl.Series, passes: pl.Series) -> Any:
    """By the shorter list: the values that pass, or those that fail."""
    kept, dropped = (values.filter(side).unique().sort().to_list() for side in (passes, ~passes))
    if min(len(kept), len(dropped)) > _MOST_LISTED:
        return None
    return is_among(key, kept) if len(kept) <= len(dropped) else ~is_among(key, dropped)


def _groupings_for_conditions(
    remote: Remote, table: Table, reading: ReadOptions, given: Mapping[str, Any]
) -> Iterator[tuple[str, tuple[Grouping, list[str]]]]:
    # In a table of counts, those who are left out are counted by their own column.
    if given.keys() & {"count", "out_of"}:
        return
    rewritten, texts = written_columns(reading.recode, table), dict[str, dict[str, Condition]]()
    for text in as_texts(given.get("where")):
        with suppress(InputError):
            condition = parse_condition(text, table, "--where")
            texts.setdefault(condition.column, {})[text] = condition
    for name, conditions in texts.items():
        is_the_presets = given.get("preset") == HMDA and hmda.reads(name)
        if name in remote.names and name not in rewritten and not is_the_presets:
            yield name, (grouping_for(table, name, [*conditions.values()]), [*conditions])


def _judged(examples: Table, texts: Sequence[str]) -> tuple[Any, list[Finding]] | None:
    """Which examples pass. None if that turns on a doubt, which is raised when rows are read."""
    try:
        where = Filter(examples, [parse_condition(text, examples, "--where") for text in texts])
        passes = where.passes(examples.collect())
    except InputError:
        return None
    return passes, list(where.unmet_values())
