"""--join: its keys, its files, and that it equals a table which was joined beforehand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairgap
from fairgap import InputError
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table

AUDIT = ("--decision", "hired", "--sensitive", "sex")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values(ours, theirs, cells=None, **options):
    """For each of our keys, the cell that it takes: by default, the number of its row."""
    other = pl.DataFrame({"id": theirs, "value": cells or range(len(theirs))})
    main = pl.DataFrame({"id": ours, "row": range(len(ours))})
    return open_table(main, ReadOptions(join=(other, "id"), **options)).collect()["value"].to_list()


def hiring(seed=0, rows=300):
    """Three files, with keys as people type them, and the table that pandas makes of clean ones."""
    rng = np.random.default_rng(seed)
    applications = pd.DataFrame(
        {
            "id": rng.permutation(rows),
            "req": rng.integers(0, 4, rows),
            "skill": rng.integers(20, 90, rows),
            "hired": rng.integers(0, 2, rows),
        }
    )
    answered = rng.permutation(rows + 20)[: rows * 3 // 4]
    survey = pd.DataFrame({"person": answered, "sex": rng.choice(["F", "M"], len(answered))})
    jobs = pd.DataFrame({"req": range(4), "team": ["Sales", "Sales", "Plant", "Plant"]})
    whole = applications.merge(survey.rename(columns={"person": "id"}), how="left")
    whole.merge(jobs, how="left").to_csv("whole.csv", index=False)
    forms = rng.choice(["{}", "{:06}", " {} ", "{}.0"], len(survey))
    typed = survey.assign(person=list(map(str.format, forms, answered)))
    pd.concat([typed, typed.head(5)]).to_csv("survey.csv", index=False, sep=";")
    applications.to_csv("applications.csv", index=False)
    jobs.to_csv("jobs.csv", index=False)
    return ("--join", "survey.csv on id=person", "--join", "jobs.csv on req")


@pytest.mark.parametrize("seed", range(5))
def test_a_joined_run_equals_a_run_on_the_table_joined_beforehand(seed):
    joins = list(hiring(seed)[1::2])
    roles = {"decision": "hired", "sensitive": "sex", "by": "team", "where": "skill>=25"}
    runs = (
        fairgap.audit("applications.csv", join=joins, **roles),
        fairgap.audit("whole.csv", **roles),
    )
    frames = [
        {name: part for name, part in vars(run).items() if isinstance(part, pl.DataFrame)}
        for run in runs
    ]
    assert frames[0]
    assert [name for name in frames[0] if not frames[0][name].equals(frames[1][name])] == []
    whole, facts = pd.read_csv("whole.csv"), runs[0].finding("joined").facts
    assert (facts["matched"], facts["unmatched"]) == (whole.sex.count(), whole.sex.isna().sum())
    assert facts["unused"] + facts["repeats"] == 230 - whole.sex.count()


@pytest.mark.parametrize(
    "verb",
    [
        ("explain", *AUDIT, "--control", "team"),
        ("scan", *AUDIT),
        ("pay", "--pay", "skill", "--sensitive", "sex"),
        ("impute", "--method", "simple", "--out", "filled.csv"),
    ],
    ids=lambda verb: verb[0],
)
def test_other_verbs_join_and_say_so(cli, verb):
    run = cli(verb[0], "applications.csv", *hiring(), *verb[1:], "--json", "-")
    assert run.status == 0, run.err
    assert [found["code"] for found in json.loads(run.out)["findings"]].count("joined") == 2


def test_a_model_decides_on_joined_features(cli):
    joins = hiring()
    fit = ("--target", "hired", "--sensitive", "sex", "--features", "skill,team")
    assert cli("fit", "applications.csv", *joins, *fit, "--out", "m.fairgap").status in (0, 3)
    cli("predict", "m.fairgap", "applications.csv", *joins, "--out", "a.csv")
    cli("predict", "m.fairgap", "whole.csv", "--out", "b.csv")
    assert pl.read_csv("a.csv").equals(pl.read_csv("b.csv"))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (123, "00123"),
        (123.0, "123"),
        ("123,0", "123.00"),
        ("1,234", "'01234"),
        ('="007"', 7),
        ("ab 12", "AB12\u00a0"),
        ("1e+05", 100_000),
        ("1.23456E+5", 123_456),
        ("É1", "e\u03011"),
        ("0" + "9" * 30, "9" * 30),
    ],
)
def test_keys_match_as_people_type_them(ours, theirs):
    assert values([ours], [theirs]) == [0]


def test_numbers_find_their_rows_among_other_keys():
    assert values([7, 8, None], ["x7", "8", "007"]) == [2, 1, None]
    assert values([7], ["007", "7"], join_rule="id=exact") == [1]


def test_long_keys_stay_apart():
    keys = [str(10**digits + last) for digits in (17, 25) for last in (1, 2)]
    assert values(keys[::-1], keys) == [3, 2, 1, 0]


@pytest.mark.parametrize("key", ["1.23E+5", "1,23457E+11", "1e+17", 1e17, "12345678901234568.0"])
def test_rounded_keys_are_refused(key):
    with pytest.raises(InputError, match="'id' that were rounded"):
        values([key], ["123000"])


def test_blank_keys_never_match():
    keys = ["1", None, "", "NA", "0"]
    assert values(keys, keys, missing="id=0") == [0, None, None, None, None]


@pytest.mark.parametrize(("rule", "taken"), [("first", "a"), ("last", "b"), ("blank", None)])
def test_a_rule_chooses_among_repeats(rule, taken):
    assert values([1, 2], [1, 2, 1, 2], list("acbc"), join_rule=f"id={rule}") == [taken, "c"]


def test_a_filled_cell_beside_a_blank_is_kept_and_counted():
    other = {"id": [1, 1, 2, 2, 3, 3], "sex": [None, "F", "M", "", None, None]}
    table = open_table({"id": [1, 2, 3]}, ReadOptions(join=(other, "id")))
    assert table.collect()["sex"].to_list() == ["F", "M", None]
    assert table.notes[-1].facts["kept_over_blanks"] == 2


@pytest.mark.parametrize(("rule", "taken"), [("first", "a"), ("last", "b"), ("blank", None)])
def test_a_rule_touches_only_the_cells_that_differ(rule, taken):
    keys, cells = [1, 1, 1, 1, 2, 2, 2], [None, "a", "b", None, "?!", "c", None]
    assert values([1, 2], keys, cells, join_rule=f"id={rule}", missing="?!") == [taken, "c"]


def test_the_parts_of_a_key_do_not_run_together():
    main = {"a": ["1", "11", "1"], "b": ["11", "1", None]}
    other = {"a": [11, 1, 1], "c": [1, 11, None], "value": ["x", "y", "z"]}
    table = open_table(main, ReadOptions(join=(other, "a,b=c")))
    assert table.collect()["value"].to_list() == ["y", "x", None]


def test_a_column_of_both_files_keeps_both_and_the_copy_is_no_feature():
    Path("hr.csv").write_text("id,Sex\n1,M\n")
    table = open_table({"id": [1], "sex": ["F"]}, ReadOptions(join="hr.csv on id"))
    assert table.collect().to_dicts() == [{"id": 1, "sex": "F", "Sex (hr)": "M"}]
    assert table.row_names == ("Sex (hr)",)


@pytest.mark.parametrize("files", [("point.csv", "comma.csv"), ("comma.csv", "point.csv")])
def test_each_file_has_its_own_title_separator_and_decimal_mark(files):
    Path("point.csv").write_text("Report\n\nid,rate\n1,1.234\n2,2.5\n")
    Path("comma.csv").write_text("Bericht\n\nid;pay\n2;1.234\n1;2.000,5\n")
    table = open_table(files[0], ReadOptions(join=f"{files[1]} on id"))
    cells = table.collect().sort("id")
    assert table.numbers(cells["rate"]).to_list() == [1.234, 2.5]
    assert table.numbers(cells["pay"]).to_list() == [2000.5, 1234]


def test_two_sheets_of_one_workbook():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"id": [1, 2], "hired": [0, 1]}).to_excel(book, sheet_name="A", index=False)
        pd.DataFrame({"id": ["002"], "sex": ["F"]}).to_excel(book, sheet_name="B", index=False)
    table = open_table("book.xlsx", ReadOptions(join="book.xlsx on id", sheet="A"), ["sex"])
    assert table.collect()["sex"].to_list() == [None, "F"]
    with pytest.raises(InputError, match="--sheet"):
        open_table("book.xlsx", ReadOptions(join="book.xlsx on id"), ["sex"])


def test_a_config_names_files_beside_itself_and_reports_give_no_folder(cli, tmp_path, monkeypatch):
    hiring()
    Path("survey.csv").rename("survey on sex.csv")
    Path("c.toml").write_text('table = "applications.csv"\njoin = "survey on sex.csv on id=person"')
    monkeypatch.chdir(tmp_path.parent)
    run = cli("audit", "--config", tmp_path / "c.toml", *AUDIT, "--json", "-")
    assert run.status == 0, run.err
    assert tmp_path.name not in run.out


def test_a_joined_file_is_an_input(cli):
    joins, before = hiring(), Path("jobs.csv").read_bytes()
    run = cli("impute", "applications.csv", *joins, "--out", "jobs.csv", "--overwrite")
    assert (run.status, Path("jobs.csv").read_bytes()) == (2, before)
    frame = pd.read_csv("applications.csv")
    made = fairgap.audit(frame, join=joins[1], decision="hired", sensitive="sex").provenance
    assert (list(made.sha256()), made.words[2]) == (["survey.csv"], "TABLE")


@pytest.mark.parametrize(
    ("join", "named"),
    [
        ("survey.csv", "FILE on KEY"),
        ("survey.csv on id", "survey.csv has no column 'id'"),
        ("survey.csv on id=sex", "in common"),
        ("absent.csv on id", "absent.csv"),
    ],
)
def test_bad_input_gets_one_line(cli, join, named):
    hiring()
    run = cli("audit", "applications.csv", "--join", join, *AUDIT)
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert named in run.err
