"""Reach a table in an engine, only to read it."""

import os
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import ibis
import polars as pl

from fairgap.core.errors import InputError, preview, suggest
from fairgap.core.passwords import is_url, passwords_in, without_password
from fairgap.core.provenance import short_name
from fairgap.table.engines.sources import kind_of_engine, needing_driver
from fairgap.table.formats.files import expanded

_SCHEMES = {"postgresql": "postgres"}
_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True, eq=False)
class Engine:
    """`table` is an Ibis table. Its columns have plain names, in the order of the `header`."""

    name: str
    dialect: str
    table: Any
    header: list[str]
    run: Callable[[Any], pl.DataFrame]
    paths: tuple[Path, ...] = ()
    passwords: Sequence[str] = ()

    def fetch(self, query: Any) -> pl.DataFrame:
        """Everything that leaves the engine comes through here."""
        with explained(self.name, self.dialect, self.passwords):
            return self.run(query)


def connect(source: Any, table_name: str | None) -> Engine:
    kind = str(kind_of_engine(source))
    if isinstance(source, str | os.PathLike):
        return _by_address(os.fspath(source), _SCHEMES.get(kind, kind), table_name)
    if table_name:
        raise InputError("--db-table is for a database's URL or file, and not for a frame.")
    with explained("The table", kind):
        if not hasattr(source, "columns"):
            raise InputError(f"Give a table of {kind}, and not a {type(source).__name__}.")
        return {"spark": _of_spark, "duckdb": _of_relation, "ibis": _of_ibis}[kind](source)


@contextmanager
def explained(name: str, dialect: str, passwords: Sequence[str] = ()) -> Iterator[None]:
    """Every driver has errors of its own. Each becomes one line, with no password."""
    try:
        with needing_driver(dialect):
            yield
    except InputError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        for password in filter(None, (*passwords, *map(unquote, passwords))):
            cause = cause.replace(password, "…")
        raise InputError(f"{name} cannot be read: {cause[:300].rstrip('.')}.") from None


def _by_address(address: str, dialect: str, table_name: str | None) -> Engine:
    name, passwords, paths = without_password(address), passwords_in(address), list[Path]()
    if dialect in ("sqlite", "duckdb"):
        paths.append(_file_of(address))
        name = short_name(str(paths[0]))
    elif dialect not in _backends():
        raise InputError(f"{name} names no kind of database. {suggest(dialect, _backends())}")
    with explained(name, dialect, passwords):
        if dialect == "duckdb":
            engine = _of_relation(_relation_in(paths[0], name, table_name))
        else:
            backend = _read_only(address, dialect, paths)
            engine = _of_ibis(_table_in(backend, name, table_name))
    return replace(engine, name=f"{name} ({table_name})", paths=tuple(paths), passwords=passwords)


def _backends() -> list[str]:
    return sorted(entry.name for entry in ibis.util.backend_entry_points())


def _file_of(address: str) -> Path:
    """sqlite:///a/b.db is /a/b.db to Ibis, and a/b.db to SQLAlchemy."""
    rest = address.partition("://")[2] if is_url(address) else address
    found = [path for path in map(expanded, {rest, rest.removeprefix("/")}) if path.is_file()]
    if len({path.resolve() for path in found}) != 1:
        raise InputError(f"{without_password(address)} names no one file. Give the file's path.")
    return found[0]


def _read_only(address: str, dialect: str, paths: Sequence[Path]) -> Any:
    if dialect == "sqlite":
        uri = f"{paths[0].absolute().as_uri()}?mode=ro"
        return ibis.sqlite.from_connection(sqlite3.connect(uri, uri=True))
    password = passwords_in(address)[0]
    url = address.replace(f":{password}@", f":{quote(unquote(password), safe='')}@", 1)
    url = f"{dialect}://{url.partition('://')[2]}"
    if dialect != "postgres":
        return ibis.connect(url)
    import psycopg

    settings = {"connect_timeout": _SECONDS_TO_CONNECT} | psycopg.conninfo.conninfo_to_dict(url)
    connection = psycopg.connect(autocommit=True, **settings)  # type: ignore[arg-type]
    connection.execute("SET default_transaction_read_only = on")
    return ibis.postgres.from_connection(connection)


def _table_in(backend: Any, name: str, wanted: str | None) -> Any:
    tables = backend.list_tables()
    *schema, table = (wanted or "").split(".")
    if schema and wanted not in tables:
        with suppress(ibis.common.exceptions.TableNotFound):
            return backend.table(table, database=".".join(schema))
    return backend.table(_meant(wanted, tables, name))


def _relation_in(path: Path, name: str, wanted: str | None) -> Any:
    """By DuckDB's own driver, since Ibis's lags behind its releases."""
    import duckdb

    # An extension would come from the network.
    database = duckdb.connect(path, True, {"autoinstall_known_extensions": False})
    listed = database.table("information_schema.tables").select("table_schema", "table_name")
    tables = {f"{s}.{t}".removeprefix("main."): (s, t) for s, t in listed.fetchall()}
    schema, table = tables[_meant(wanted and wanted.removeprefix("main."), list(tables), name)]
    return database.sql(ibis.to_sql(ibis.table({"any": "int"}, table, database=schema), "duckdb"))


def _meant(wanted: str | None, tables: Sequence[str], name: str) -> str:
    if wanted is None:
        raise InputError(f"Name a table of {name} with --db-table. It has {preview(tables)}.")
    alike = [table for table in tables if table.casefold() == wanted.casefold()]
    if wanted not in tables and len(alike) != 1:
        raise InputError(f"{name} has no table {wanted!r}. {suggest(wanted, tables)}")
    return wanted if wanted in tables else alike[0]


def _plain_names(table: Any) -> list[str]:
    return [f"c{place}" for place in range(len(table.columns))]


def _run_ibis(query: Any) -> pl.DataFrame:
    return pl.DataFrame(query.to_pyarrow())


def _of_ibis(table: Any) -> Engine:
    renamed = table.rename(dict(zip(_plain_names(table), table.columns, strict=True)))
    return Engine("The table", table.get_backend().name, renamed, [*table.columns], _run_ibis)


def _of_relation(relation: Any) -> Engine:
    """A relation does not give away its connection, so it runs what Ibis writes."""
    from ibis.backends.sql.datatypes import DuckDBType

    view, names = "fairgap_rows", _plain_names(relation)
    types = (DuckDBType.from_string(str(kind)) for kind in relation.types)
    table = ibis.table(dict(zip(relation.columns, types, strict=True)), view)
    renamed = table.rename(dict(zip(names, relation.columns, strict=True)))

    def run(query: Any) -> pl.DataFrame:
        return relation.query(view, ibis.to_sql(query, "duckdb")).pl()

    return Engine("The table", "duckdb", renamed, [*relation.columns], run)


def _of_spark(frame: Any) -> Engine:
    """Ibis's own connection would change the settings of the user's session."""
    from ibis.backends.pyspark.datatypes import PySparkType

    # Its settings, which the compiler reads, exist only once the backend is loaded.
    dialect = ibis.pyspark.name
    plain, view = frame.toDF(*_plain_names(frame)), f"fairgap_{secrets.token_hex(4)}"
    # The day that matters is that of the session's time zone.
    local = (plain[n].cast("timestamp_ntz") if t == "timestamp" else n for n, t in plain.dtypes)
    plain = plain.select(*local)
    types = {field.name: PySparkType.to_ibis(field.dataType) for field in plain.schema}

    def run(query: Any) -> pl.DataFrame:
        plain.createOrReplaceTempView(view)
        try:
            rows = frame.sparkSession.sql(ibis.to_sql(query, dialect)).collect()
        finally:
            frame.sparkSession.catalog.dropTempView(view)
        return pl.DataFrame(list(map(tuple, rows)), query.schema().to_polars(), orient="row")

    return Engine("The table", dialect, ibis.table(types, view), [*frame.columns], run)
