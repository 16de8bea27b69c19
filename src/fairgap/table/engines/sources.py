"""Which sources are engines. Telling takes none of their libraries."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from fairgap.core.errors import InputError
from fairgap.core.passwords import is_url
from fairgap.table.formats.files import expanded

# A web address or a bucket is a file, which has to be downloaded.
_OF_FILES = ("http", "https", "ftp", "file", "s3", "gs", "hdfs", "az", "abfs", "abfss")
_LIBRARIES = {"pyspark": "spark", "duckdb": "duckdb", "_duckdb": "duckdb", "ibis": "ibis"}


@dataclass(frozen=True)
class Request:
    """What a run wants of an engine. By default: every row of every column, or a refusal."""

    # The run's keywords, which show the columns that it reads.
    given: Mapping[str, Any] = field(default_factory=dict)
    may_sample: bool = False
    # Whether the caller decides what to fetch. It gets a table of no rows, with an `origin`.
    is_deferred: bool = False


def kind_of_engine(source: Any) -> str | None:
    """The library of a frame, the scheme of a URL, or the maker of a database's file."""
    if not isinstance(source, str | os.PathLike):
        return _LIBRARIES.get(type(source).__module__.partition(".")[0])
    if is_url(source):
        # SQLAlchemy's URLs name a driver after a plus.
        scheme = str(source).partition("://")[0].partition("+")[0].lower()
        return None if scheme in _OF_FILES else scheme
    path = expanded(os.fspath(source))
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return kind_of_file(file.read(64))
    return None


@contextmanager
def needing_driver(kind: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        name = {"postgresql": "postgres", "spark": "pyspark"}.get(kind, kind)
        packages = f"'ibis-framework[{name}]'" + " 'psycopg[binary]'" * (name == "postgres")
        raise InputError(
            f"Reading from {kind} needs a driver. Run: pip install {packages}"
        ) from None


def kind_of_file(start: bytes) -> str | None:
    if start.startswith(b"SQLite format 3\0"):
        return "sqlite"
    return "duckdb" if start[8:12] == b"DUCK" and b"\0" in start else None
