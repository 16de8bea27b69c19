"""Each engine, started on this machine. One whose driver or server is absent is skipped."""

import glob
import itertools
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

SPARK = pytest.param("spark", marks=pytest.mark.slow)
ENGINES = ("duckdb", "sqlite", "postgres", SPARK)
PASSWORD = "s3cret/p@ss:word"
_numbers = itertools.count()


@dataclass
class Postgres:
    port: int

    def url(self, password=PASSWORD):
        return f"postgresql://ann:{password}@127.0.0.1:{self.port}/postgres"

    def connect(self):
        import psycopg

        where = {"host": "127.0.0.1", "port": self.port, "dbname": "postgres"}
        return psycopg.connect(user="ann", password=PASSWORD, autocommit=True, **where)


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    programs = [*glob.glob("/usr/lib/postgresql/*/bin/initdb"), shutil.which("initdb")]  # noqa: PTH207
    if not programs[0]:
        pytest.skip("No PostgreSQL server is installed")
    # It refuses to run as root.
    user = {"user": "postgres"} if os.geteuid() == 0 else {}
    with socket.create_server(("127.0.0.1", 0)) as free, tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free.getsockname()[1]
        free.close()
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "postgres")

        def run(program, *arguments):
            command = [Path(programs[0]).with_name(program), "-D", folder / "data", *arguments]
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **user)

        run("initdb", "-U", "ann", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N")
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -F"
        run("pg_ctl", "start", "-o", settings, "-l", "log")
        yield Postgres(port)
        run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(scope="session")
def spark():
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.codegen.wholeStage": "false",
    }
    session = sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def stored_in(request, tmp_path):
    """Put a frame in an engine. Gives the source, and the keywords that it needs."""
    pytest.importorskip("ibis")

    def store(engine, frame):
        name, path = f'the "table" {next(_numbers)}', tmp_path / f"{next(_numbers)}.parquet"
        if engine == "duckdb":
            frame.write_parquet(path, row_group_size=500)
            return pytest.importorskip("duckdb").connect().read_parquet(str(path)), {}
        if engine == "spark":
            frame.write_parquet(path)
            return request.getfixturevalue("spark").read.parquet(str(path)), {}
        kinds = {pl.String: "text", pl.Int64: "bigint", pl.Float64: "double precision"}
        kinds |= {pl.Date: "date", pl.Datetime: "timestamp", pl.Boolean: "boolean"}
        columns = ", ".join(f"{_quoted(n)} {kinds[t.base_type()]}" for n, t in frame.schema.items())
        create = f"create table {_quoted(name)} ({columns})"
        if engine == "sqlite":
            rows = frame.with_columns(pl.selectors.temporal().cast(pl.String)).rows()
            with closing(sqlite3.connect(path.with_suffix(".db"))) as database, database:
                database.execute(create)
                marks = ", ".join("?" * frame.width)
                database.executemany(f"insert into {_quoted(name)} values ({marks})", rows)
            return path.with_suffix(".db"), {"db_table": name}
        server = request.getfixturevalue("postgres")
        with server.connect() as database:
            database.execute(create)
            with database.cursor().copy(f"copy {_quoted(name)} from stdin") as copy:
                for row in frame.rows():
                    copy.write_row(row)
        return server.url(), {"db_table": name}

    return store


@pytest.fixture
def fetched(monkeypatch):
    """Each frame that leaves an engine."""
    engine, frames = pytest.importorskip("fairgap.table.engines.connecting").Engine, []
    fetch = engine.fetch

    def recorded(self, query):
        frames.append(fetch(self, query))
        return frames[-1]

    monkeypatch.setattr(engine, "fetch", recorded)
    return frames


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'
