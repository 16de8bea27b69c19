import csv
import datetime as dt
import hashlib
import shlex

import polars as pl
import pytest

import fairgap

TEXT = """zip,account,joined,pay,job,sex
01234,12345678901234567891,2020-01-05,1.50,"clerk, senior",f
00501,12345678901234567892,,2.250,=cook,m
,12345678901234567893,2021-11-30,NA,=cook,f
01234,?,2019-02-01,1e3,,m
99950,12345678901234567895,2020-01-05,+4, n/a ,f
00501,12345678901234567896,2018-07-09,1.50,"clerk, senior",m
"""
BLANKS = {"", "?", "NA", " n/a "}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(TEXT)
    return tmp_path / "in.csv"


def read(path):
    return list(csv.reader(path.read_text().splitlines()))


@pytest.mark.parametrize("method", ["chained", "boosted", "simple"])
def test_observed_cells_come_out_as_they_went_in(cli, table, tmp_path, method):
    run = cli("impute", table, "--out", "out.csv", "--method", method)
    assert (run.status, run.err) == (0, "")
    assert "Filled 6 cells in 5 columns" in run.out
    before, after = (zip(*read(path), strict=True) for path in (table, tmp_path / "out.csv"))
    for old, new in zip(before, after, strict=True):
        assert {cell.replace("'=", "=") for cell in new} == set(old) - BLANKS
        assert all(was == now or was in BLANKS for was, now in zip(old, new, strict=True))


def test_draws_make_one_long_table_that_extends_a_single_draw(cli, table, tmp_path):
    cli("impute", table, "--out", "one.csv")
    cli("impute", table, "--out", "long.csv", "--draws", 4)
    header, *rows = read(tmp_path / "long.csv")
    assert header[:3] == ["draw", "row", "zip"]
    assert [row[:2] for row in rows] == [[str(d), str(r)] for d in range(1, 5) for r in range(1, 7)]
    assert [row[2:] for row in rows[:6]] == read(tmp_path / "one.csv")[1:]
    assert len({tuple(row[1:]) for row in rows}) > 6
    assert (
        cli("impute", table, "--out", "-", "--draws", 4).out == (tmp_path / "long.csv").read_text()
    )


def test_parquet_keeps_its_types_and_its_own_draw_column(cli):
    data = pl.DataFrame(
        {"draw": [2**62 + 1, None, 2**62 + 1], "day": [None, *[dt.date(2020, 1, 1)] * 2]}
    ).with_columns(tags=[1, 2])
    data.write_parquet("in.parquet")
    assert cli("impute", "in.parquet", "--out", "out.parquet", "--draws", 2).status == 0
    long = pl.read_parquet("out.parquet")
    assert long.columns[:2] == ["draw_", "row"]
    assert long[:, 2:].unique().equals(data[2])


def test_indicator_adds_flags_and_ignored_columns_are_copied(cli, table, tmp_path):
    cli(
        "impute",
        table,
        "--out",
        "out.csv",
        "--method",
        "indicator",
        "--features",
        "pay,JOB",
        "--ignore",
        "job",
    )
    header, *rows = read(tmp_path / "out.csv")
    assert header[6:] == ["pay_missing"]
    assert rows[2] == ["", "12345678901234567893", "2021-11-30", "+4", "=cook", "f", "true"]
    assert rows[4][4] == " n/a "


def test_markers_can_be_added_and_kept(cli, table):
    table.write_text("race;pay\nNA;1,5\nNA;-999\n;1,5\n")
    run = cli("impute", table, "--out", "-", "--not-missing", "NA", "--missing", "-999")
    assert run.out == "race,pay\n" + 'NA,"1,5"\n' * 3


def test_an_all_blank_column_is_named_in_a_warning(cli, table, tmp_path):
    table.write_text("a,b\n,1\n,2\nNA,NA\n")
    run = cli("impute", table, "--out", "out.csv")
    assert run.status == 0
    assert "warning: The blanks of 'a' stay blank" in run.err
    assert read(tmp_path / "out.csv")[3] in (["NA", "1"], ["NA", "2"])


def test_the_input_is_replaced_only_when_asked(cli, table, tmp_path):
    (tmp_path / "link.csv").symlink_to(table)
    for out in (table, "link.csv"):
        assert "--overwrite" in cli("impute", table, "--out", out).refusal()
    assert table.read_text() == TEXT
    assert cli("impute", table, "--out", table, "--overwrite").status == 0
    assert "?" not in table.read_text()


def test_a_failure_between_draws_leaves_the_old_file(cli, table, tmp_path, monkeypatch):
    def interrupt(self, *_):
        if self.imputed["pay"].any():
            raise OSError("the disk is full")
        self.imputed["pay"] += 1

    monkeypatch.setattr("fairgap.verbs.impute.diagnostics.DrawLog.add", interrupt)
    (tmp_path / "out.csv").write_text("old")
    assert "disk is full" in cli("impute", table, "--out", "out.csv", "--draws", 3).refusal()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "in.csv": TEXT,
        "out.csv": "old",
    }


def test_json_is_what_python_gives_and_its_command_repeats_it(cli, table):
    result = fairgap.diagnose_imputer(table, sensitive={"sex": "m"}, draws=2, seed=3)
    assert result.errors["attribute"].drop_nulls().unique().to_list() == ["sex"]
    assert cli(*shlex.split(result.provenance.command)[1:], "--json", "-").json == result.to_dict()


def test_adult_shows_each_groups_error(cli, shared):
    flags = "--out", "out.csv", "--sensitive", "race", "--sweeps", 2, "--json", "-"
    result = cli("impute", shared / "data/adult.csv.gz", *flags).json
    assert sum(column["filled"] for column in result["columns"]) == 6_465
    uneven = [(f["facts"].get("outcome"), f["facts"].get("worse_off")) for f in result["findings"]]
    assert ("native-country", "Asian-Pac-Islander") in uneven


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--draws 0", "--draws takes"),
        ("--sweeps 100000", "--sweeps takes"),
        ("--seed -1", "--seed takes"),
        ("--draws 2 --method simple", "no random draws"),
        ("--draws 2 --point-estimate", "no random draws"),
        ("--ignore jobs", "Did you mean 'job'"),
        ("--features job --ignore job", "No column is left"),
        ("--sensitive sex=x", "no value 'x'"),
        ("--json in.csv --overwrite", "also an input"),
        ("--json out.csv", "same file"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, tmp_path, flags, message):
    assert message in cli("impute", "in.csv", "--out", "out.csv", *flags.split()).refusal()
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_replaced_input_is_not_given_the_outputs_checksum(cli, table, tmp_path):
    run = cli("impute", table, "--out", table, "--overwrite", "--html", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert run.status == 0
    assert "Filled 6 cells in 5 columns" in page
    assert hashlib.sha256(table.read_bytes()).hexdigest() not in page


def test_codes_named_as_categorical_are_imputed_as_labels(cli, tmp_path):
    """The middle code belongs to the highest incomes, which no line through the codes can say."""
    code = [1 if row < 30 else 3 if row < 60 else 2 for row in range(90)]
    rows = [f"{row},{'' if row in (5, 45, 85) else code[row]}\n" for row in range(90)]
    (tmp_path / "codes.csv").write_text("income,code\n" + "".join(rows))
    flags = ["--categorical", "code", "--point-estimate", "--json", "-"]
    run = cli("impute", "codes.csv", "--out", "out.csv", *flags)
    assert run.json["columns"][0]["kind"] == "label"
    assert pl.read_csv("out.csv")["code"].to_list() == code
