"""Stream a table into counts only once nothing about it is in doubt."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.reading.cells import key_columns
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.scan import key_column
from fairgap.core.errors import InputError
from fairgap.core.questions import OpenQuestions, Question
from fairgap.table.doubts.look import Look, Purpose
from fairgap.table.doubts.settling import Settled, examine, settle
from fairgap.table.engines.sources import Request, kind_of_engine
from fairgap.table.options import HMDA, RoleOptions
from fairgap.table.roles import SAMPLED, Opening, Roles
from fairgap.table.table import Table

FIRST_ROWS = 20_000
# The verbs whose main figures an engine can sum.
_COUNTED = ("audit", "monitor")
_BY_ROW = "clusters, joins, scores or very many cells"
# With any of these, cells cannot stand for the rows.
_NEED_ROWS = (
    *("score", "weight", "control", "explain", "consistency", "cluster", "proxy"),
    *("count", "out_of", "compute", "join"),
)


def read_settled(
    source: Any,
    options: Any,
    verb: str,
    read: Callable[[Table, Roles], Reading],
    named: RoleOptions | None = None,
    later: Callable[[Look], Sequence[Question]] | None = None,
) -> Reading:
    """`read` the table with its doubts settled, or ask. `named` stands in for `options.roles`.

    A long table's first rows may be unlike the rest. They settle what they can, and the rest is
    judged on what the one pass has counted and sampled. Only a late settlement costs another pass.
    If anything is asked, so is what a `later` step would ask, to save the user a round.
    """

    def ask(questions: Sequence[Question], look: Look) -> None:
        if questions:
            with suppress(InputError):
                questions = [*questions, *(later(look) if later else ())]
            raise OpenQuestions(questions)

    is_counted = verb in _COUNTED
    opening = _opened(source, named or options.roles, options, is_counted)
    purpose = Purpose(verb, options.given())
    settled = settle(opening, purpose, FIRST_ROWS)
    while True:
        first = settled.look
        if first.is_whole:
            ask(settled.questions, first)
            return read(first.table, first.roles)
        try:
            data = read(*_counted(opening, settled, is_counted))
        except InputError as error:
            if first.table.origin and "--fetch-rows" not in str(error):
                error.args = (f"{error} Only a sample was read: try a larger --fetch-rows.",)
            # A value that comes late may be what made an outcome unreadable.
            new, questions = examine(_with_outcomes_counted(first), settled.settlements)
            if not new:
                ask(questions, first)
                raise
            settled = settle(opening, purpose, FIRST_ROWS, [*settled.settlements, *new])
            continue
        look = _look_at_scan(first, data)
        new, questions = examine(look, settled.settlements)
        if not new:
            # A question about no column is asked again of every look.
            seen = ("", *look.columns)
            unread = [asked for asked in settled.questions if asked.column not in seen]
            ask([*questions, *unread], first)
            return data
        settled = settle(opening, purpose, FIRST_ROWS, [*settled.settlements, *new])


def _opened(source: Any, roles: RoleOptions, options: Any, is_counted: bool) -> Opening:
    """From an engine: only cells if they will do, and otherwise its rows or a sample of them."""
    given = options.given()
    may_count = is_counted and given.keys().isdisjoint(_NEED_ROWS) and roles.preset != HMDA
    request = Request(
        given, may_sample=True, is_deferred=may_count and bool(kind_of_engine(source))
    )
    opening = Opening.of(source, roles, options.reading, request=request)
    if not request.is_deferred:
        return opening
    from fairgap.table.engines.counting import from_cells_alone

    remote = opening.stored.origin
    return from_cells_alone(opening, remote) or replace(opening, stored=remote.all_or_sample())


def _counted(opening: Opening, settled: Settled, is_counted: bool) -> tuple[Table, Roles]:
    """Beside an engine's sample, cells for its other rows. Failing that, what the sample missed."""
    table, roles, given = settled.look.table, settled.look.roles, settled.look.purpose.given
    if table.origin and is_counted:
        from fairgap.table.engines.counting import with_the_rest

        table, roles = with_the_rest(opening, table, roles, settled.flags)
    if table.origin and "population" in given:
        raise table.origin.refusal(f"With {_BY_ROW}, a rate per head")
    if table.origin and given.get("preset") == "ll144":
        raise table.origin.refusal(f"With {_BY_ROW}, Local Law 144")
    if table.origin and settled.look.purpose.verb == "monitor" and "require" in given:
        # A breach that the sample missed would end with the status of no alert.
        raise table.origin.refusal(f"With {_BY_ROW}, a monitored requirement")
    return (table.origin.checked(table, roles, given) if table.origin else table), roles


def _with_outcomes_counted(first: Look) -> Look:
    totals = {}
    with suppress(InputError):
        for name in filter(None, (first.roles.decision, first.roles.truth)):
            cells, people = first.whole(name)[0].alias("cell").value_counts()
            totals[name] = (cells.alias(name), people.to_numpy())
    return replace(first, totals=totals)


def _look_at_scan(first: Look, data: Reading) -> Look:
    scan = data.scan
    totals = {
        name: (key_column(scan.keys, data.roles, name), data.key_rows)
        for name in key_columns(data.roles)
    }
    cells = pl.DataFrame([column for column in scan.sample if column.name in first.columns])
    is_whole = cells.height == data.key_rows.sum()
    score = data.row_cells.score if data.roles.score else None
    largest = 0 if score is None else max(np.nanmax(score), -np.nanmin(score))
    table = first.table
    if data.roles.column(SAMPLED) and first.roles.score:
        from fairgap.table.engines.counting import with_far_values

        table = with_far_values(table, data.table, first.roles.score)
    return Look(table, first.roles, first.purpose, cells, is_whole, totals, largest)
