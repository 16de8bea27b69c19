"""Open a table in an engine, with only the columns and rows that a run wants."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.core.arguments import as_words
from fairgap.core.errors import InputError
from fairgap.table import hmda
from fairgap.table.doubts.rows import COUNT_NAME, PERSON_NAME
from fairgap.table.engines.connecting import connect, explained
from fairgap.table.engines.dialects import plainly_typed
from fairgap.table.engines.remote import Remote
from fairgap.table.engines.selecting import selected
from fairgap.table.engines.sources import Request
from fairgap.table.formats.limits import check_width
from fairgap.table.formats.names import with_header, without_patterns
from fairgap.table.options import HMDA, ReadOptions
from fairgap.table.table import Table


def open_engine(source: Any, reading: ReadOptions, request: Request) -> Table:
    remote = _open(source, reading, request.given)
    if request.is_deferred:
        return replace(remote.empty, origin=remote)
    # A sample of counts would take or leave many people at once.
    are_counts = bool(request.given.keys() & {"count", "out_of"})
    if remote.size > remote.most_rows and (are_counts or not request.may_sample):
        raise remote.refusal("A table of counts" if are_counts else "This command")
    return remote.all_or_sample()


def _open(source: Any, reading: ReadOptions, given: Mapping[str, Any]) -> Remote:
    """`given` are the run's keywords, which say what it reads."""
    engine = connect(source, reading.db_table)
    check_width(engine.name, len(engine.header))
    blank = Table(engine.name, pl.LazyFrame(schema=dict.fromkeys(engine.table.columns, pl.String)))
    named = without_patterns(with_header(blank, engine.header))
    own = dict(zip(named.columns, engine.table.columns, strict=True))
    names = {name: own[name] for name in _read_by(named, given)}
    with explained(engine.name, engine.dialect):
        rows = plainly_typed(engine, list(names.values()))
        types = dict(zip(names, rows.schema().to_polars().values(), strict=True))
    empty = replace(
        named,
        rows=pl.LazyFrame(schema={name: types.get(name, pl.String) for name in named.columns}),
        paths=engine.paths,
    )
    remote = Remote(engine, rows, names, empty, reading.fetch_rows, given.get("seed", 0))
    return selected(remote, reading, given)


def _read_by(table: Table, given: Mapping[str, Any]) -> list[str]:
    """With features named, the columns that a setting mentions. Else all but the ignored."""
    words = " \0 ".join(
        " ".join(word.casefold().split())
        for keyword, value in given.items()
        if keyword not in ("ignore", "before", "population", "label", "about")
        for word in as_words(value if keyword != "join" else [join.keys for join in value])
    )
    ignored: tuple[str, ...] = ()
    with suppress(InputError):
        ignored = table.find_all(given.get("ignore"))

    def is_read(name: str) -> bool:
        spelt = " ?".join(map(re.escape, "".join(name.casefold().split())))
        # The file of raises is the whole table.
        if "raises" in given or re.search(rf"(?<!\w){spelt}(?!\w)", words):
            return True
        if name in ignored:
            return False
        # Rows that stand for many people, or that repeat one, change every interval.
        if COUNT_NAME.fullmatch(name) or PERSON_NAME.fullmatch(name):
            return True
        if given.get("preset") == HMDA:
            return hmda.reads(name)
        # A model cannot do without features, so to name none is to name all.
        return "features" not in given or ("target" in given and not given["features"])

    # A run that names no column of the table is refused with their names.
    return list(filter(is_read, table.columns)) or table.columns[:1]
