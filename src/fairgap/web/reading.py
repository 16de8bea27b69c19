"""What the screens ask of a table. It runs in a worker, which keeps the last few open."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache

from fairgap.core.errors import InputError
from fairgap.core.joins import Join
from fairgap.core.settings import Settings, without
from fairgap.table.formats.files import matching_paths
from fairgap.table.joining import joined, open_joined
from fairgap.table.options import ReadOptions
from fairgap.table.proposals.glance import Glance, Seen, glance_at
from fairgap.table.proposals.keys import likely_key
from fairgap.table.source import open_stored
from fairgap.table.table import Table
from fairgap.verbs.review import drafting
from fairgap.verbs.review.drafting import Draft

# Every list of columns is a part of the page.
MOST_COLUMNS = 1_000


@dataclass(frozen=True)
class Source:
    """A table's path, and the keywords that open it."""

    path: str
    reading: Settings


@dataclass(frozen=True)
class Joinable:
    """The columns of the table so far, those of a further file, and the likely key."""

    ours: list[str]
    theirs: list[str]
    key: str


def glance(source: Source) -> Glance:
    return _seen(*_key(source)).glance


def draft(source: Source, job: str, settings: Settings | None, last: Draft | None) -> Draft:
    return drafting.draft(_seen(*_key(source)), job, settings, last)


def joinable(source: Source, path: str, wanted: list[str]) -> Joinable:
    """The first of the `wanted` keys that fits goes before a guess."""
    ours = _seen(*_key(source)).table
    options = ReadOptions.from_keywords(without(source.reading, "join", "join_rule"))
    theirs = open_joined(Join(path, ""), options, ours.columns)
    return Joinable(ours.columns, theirs.columns, likely_key(ours, theirs, wanted))


def _key(source: Source) -> tuple[str, str, str]:
    """A table that is read where it lies may be saved again."""
    stamps = [path.stat().st_mtime_ns for path in matching_paths(source.path)]
    return source.path, str(stamps), json.dumps(source.reading)


@lru_cache(maxsize=3)
def _seen(path: str, stamps: str, reading: str) -> Seen:
    keywords = json.loads(reading)
    table = _opened(path, stamps, json.dumps(without(keywords, "join", "join_rule")))
    if keywords.get("join"):
        keywords["join"] = list(map(tuple, keywords["join"]))
        table = joined(table, ReadOptions.from_keywords(keywords), [])
    return glance_at(table)


@lru_cache(maxsize=2)
def _opened(path: str, stamps: str, reading: str) -> Table:
    options = ReadOptions.from_keywords(json.loads(reading))
    table = open_stored(path, options, [])
    if len(table.columns) > MOST_COLUMNS:
        raise InputError(
            f"{table.name} has {len(table.columns):,} columns, and the limit in the browser is "
            f"{MOST_COLUMNS:,}. Save only those that the review needs."
        )
    return replace(table, decimal=options.decimal or table.decimal)
