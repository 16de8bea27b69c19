"""Addresses, passwords, read-only access and what goes wrong."""

import sqlite3
import sys
from contextlib import closing

import polars as pl
import pytest

import fairgap
from tests.engines.conftest import PASSWORD

ibis = pytest.importorskip("ibis")
duckdb = pytest.importorskip("duckdb")
LOANS = pl.DataFrame({"sex": ["F", "M"] * 600, "approved": [1, 1, 0, 1] * 300})
FLAGS = ("--decision", "approved", "--sensitive", "sex")


def gap(run):
    assert run.status == 0, run.err
    return abs(run.json["conclusions"][0]["estimate"])


@pytest.fixture
def duck_file(tmp_path):
    with duckdb.connect(tmp_path / "bank.data") as database:
        database.execute("create schema retail")
        database.from_arrow(LOANS.to_arrow()).create("retail.loans")
        database.execute("create view Loans as select * from retail.loans")
    return tmp_path / "bank.data"


def test_a_database_is_named_by_its_file_or_its_url_and_is_left_unchanged(
    cli, duck_file, stored_in
):
    lite, named = stored_in("sqlite", LOANS)
    before = duck_file.read_bytes(), lite.read_bytes()
    for source, table in (
        (duck_file, "loans"),
        (f"duckdb://{duck_file}", "retail.loans"),
        (f"sqlite:///{lite}", named["db_table"]),
    ):
        assert gap(cli("audit", source, "--db-table", table, *FLAGS, "--json", "-")) == 0.5
    assert (duck_file.read_bytes(), lite.read_bytes()) == before
    assert (
        "input"
        in cli("audit", duck_file, "--db-table", "loans", *FLAGS, "--json", duck_file).refusal()
    )


def test_an_ibis_table_is_a_table(duck_file):
    table = ibis.duckdb.connect(duck_file, read_only=True).table("Loans")
    result = fairgap.audit(table, decision="approved", sensitive="sex=M")
    assert result.conclusions["estimate"].to_list() == [-0.5]


def test_a_wrong_name_gets_one_line_with_the_right_one(cli, duck_file, tmp_path):
    assert "'Loans'" in cli("audit", duck_file, *FLAGS).refusal()
    assert "'Loans'" in cli("audit", duck_file, "--db-table", "laons", *FLAGS).refusal()
    named = ("audit", duck_file, "--db-table", "loans")
    assert "'sex'" in cli(*named, "--decision", "approved", "--sensitive", "sxe").refusal()
    assert "'F'" in cli(*named, *FLAGS, "--where", "sex=X").refusal()
    cli("audit", f"sqlite:///{tmp_path}/absent.db", "--db-table", "t", *FLAGS).refusal()
    assert not (tmp_path / "absent.db").exists()


def test_a_missing_driver_gets_the_command_that_installs_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    refusal = cli("audit", "postgresql://ann:hush@/db", "--db-table", "t", *FLAGS).refusal()
    assert "pip install" in refusal and "hush" not in refusal


def test_what_hands_every_row_back_is_never_sampled(cli, duck_file, tmp_path):
    source = (duck_file, "--db-table", "loans")
    refusal = cli("impute", *source, "--fetch-rows", 1_000, "--out", tmp_path / "a.csv").refusal()
    assert "1,200" in refusal and not (tmp_path / "a.csv").exists()
    assert cli("impute", *source, "--out", tmp_path / "a.csv").status == 0
    assert pl.read_csv(tmp_path / "a.csv").equals(LOANS)


def test_sqlite_keeps_text_and_fractions_in_a_column_of_whole_numbers(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database, database:
        database.execute("create table t (sex, pay integer, grade integer)")
        rows = [("F", 10, 1), ("F", "N/A", 1.5), ("M", 20.5, 2), ("M", 21.5, 2), ("F", 12, 1.5)]
        database.executemany("insert into t values (?, ?, ?)", rows)
    result = fairgap.audit(
        tmp_path / "t.db", db_table="t", score="pay", sensitive="sex=M", where="grade>1"
    )
    assert result.rates.filter(measure="mean_score", group="F", subset="all")["estimate"][0] == 12


def test_a_password_reaches_nothing(cli, postgres, stored_in, tmp_path):
    url, named = stored_in("postgres", LOANS)
    table = ("--db-table", named["db_table"])
    (tmp_path / "c.toml").write_text(f"table = '{url}'")
    files = [tmp_path / name for name in ("a.json", "a.html")]
    runs = [
        cli(
            "audit",
            "--config",
            tmp_path / "c.toml",
            *table,
            *FLAGS,
            "--json",
            files[0],
            "--html",
            files[1],
            "--full",
        ),
        cli(url, *table),
        cli("audit", url, url, *table, *FLAGS),
        cli("audit", postgres.url(PASSWORD + "x"), *table, *FLAGS),
        cli("audit", f"{postgres.url('')}x?password=s3cret", *table, *FLAGS),
        cli("audit", url, *table, *FLAGS, "--join", f"{url} on sex"),
        cli("open", url, "--no-browser"),
    ]
    assert [run.status for run in runs] == [0, *[2] * 6]
    written = "".join([*(run.out + run.err for run in runs), *(file.read_text() for file in files)])
    assert "s3cret" not in written and "ss:word" not in written
    assert f"postgresql://ann@127.0.0.1:{postgres.port}/postgres" in files[1].read_text()


def test_postgres_is_only_read_and_a_lost_connection_gets_one_line(cli, postgres):
    with postgres.connect() as database:
        database.execute(
            "create sequence tickets; create type kind as enum ('F', 'M');"
            "create table typed as select (array['F', 'M'])[1 + n % 2]::kind as sex, n % 4 <> 0 "
            "as approved,"
            " nullif(n, 3)::numeric + case n when 5 then 'NaN'::numeric else 0 end as amount,"
            " gen_random_uuid() as key, now() as at, '{}'::jsonb as notes from generate_series(1, "
            "1200) n;"
            "create view writing as select *, nextval('tickets') as ticket from typed;"
            "create view failing as select * from typed where "
            "pg_terminate_backend(pg_backend_pid())"
        )
    audit = ("audit", postgres.url(), *FLAGS, "--json", "-", "--fetch-rows", 1_000, "--db-table")
    run = cli(*audit, "typed")
    assert gap(run) == 0.5 and run.json["table"]["incomplete_rows"] == 2
    assert "read-only" in cli(*audit, "writing").refusal()
    assert "connection" in cli(*audit, "failing").refusal()
