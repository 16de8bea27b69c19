"""Files that are handed on keep the user's cells, and give away no folder or skipped line."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairgap

FIT = "--target hired --sensitive sex --estimator logistic --group-estimator logistic --bound 0.2"


@pytest.fixture(autouse=True)
def people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    years, is_man = rng.integers(1, 20, 300), rng.random(300) < 0.5
    columns = {
        "sex": np.where(is_man, "M", "F"),
        "years": years,
        "pay": 3000 + 50 * years + 200 * is_man + rng.integers(0, 300, 300),
        "hired": (years + rng.normal(0, 4, 300) > 10).astype(int),
    }
    pl.DataFrame(columns).write_csv("people.csv")
    return cells("people.csv")


def cells(path):
    return pl.read_csv(path, infer_schema=False)


def succeeds(cli, command, *more):
    run = cli(*command.split(), *more)
    assert run.status in (0, 3), run.err
    return run


def test_predict_decides_on_recoded_cells_and_writes_the_given_ones(cli, people):
    succeeds(cli, f"fit people.csv {FIT} --features years --out model")
    rule = "years=19 where years<5"
    succeeds(cli, "predict model people.csv --out out.csv --recode", rule)
    written = cells("out.csv")
    assert written.drop("prediction").equals(people)
    assert set(written.filter(pl.col("years").cast(int) < 5)["prediction"]) == {"1"}


def test_proxy_matches_recoded_names_and_writes_the_given_ones(cli):
    Path("names.csv").write_text("name,count,pctwhite,pctblack\nSMITH,9,75,25\nLEE,9,50,50\n")
    Path("few.csv").write_text("id,last\n1,Smyth\n2,Lee\n")
    command = "proxy few.csv --surname last --surnames names.csv --out out.csv --recode"
    succeeds(cli, command, "last=Smith where last=Smyth")
    assert pl.read_csv("out.csv").rows() == [
        (1, "Smyth", 0.75, 0.25, "surname"),
        (2, "Lee", 0.5, 0.5, "surname"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["staff.csv", "", "*.csv"])
@pytest.mark.parametrize(
    "command",
    [
        "pay --pay pay --sensitive sex=M --control years",
        "audit --decision hired --sensitive sex",
        f"fit {FIT} --features years --out FOLDER/model",
        "impute --out FOLDER/filled.csv",
    ],
)
def test_no_report_has_a_skipped_line_or_a_full_path(cli, tmp_path, command, source):
    folder, reports = tmp_path / "confidential", ["o.html", "o.json", "o.xlsx"]
    (folder / "hr").mkdir(parents=True)
    text = f"Made for Ann Zed\n{Path('people.csv').read_text()}\nNote: Bob Zed was on sick leave\n"
    (folder / "hr" / "staff.csv").write_text(text)
    flags = [f"--{name[2:]}={folder / name}" for name in reports]
    succeeds(cli, command.replace("FOLDER", str(folder)), folder / "hr" / source, *flags)
    for path in [*(folder / name for name in reports), *folder.glob("model")]:
        content = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        assert b"staff.csv" in content
        assert not re.findall(b".{0,60}(?:confidential|Ann Zed|Bob Zed)", content), path.name
    findings = json.loads((folder / "o.json").read_text())["findings"]
    lines = [each["facts"]["first_line"] for each in findings if each["code"].endswith("_skipped")]
    assert lines == [1, 304]


def test_a_folder_named_in_full_is_still_kept_from_outputs(tmp_path):
    result = fairgap.audit(f"{tmp_path}/peo*", decision="hired", sensitive="sex")
    with pytest.raises(fairgap.InputError, match="part of the input"):
        result.to_html("people.html")


def test_the_terminal_s_next_command_finds_a_file_in_another_folder(cli, tmp_path, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    run = succeeds(cli, f"fit ../people.csv {FIT} --features years --out ../model")
    assert "fairgap predict ../model " in run.out
    run = succeeds(cli, "scan ../people.csv --score pay --higher-is-better --sensitive sex --full")
    named = re.search(r"fairgap audit (\S+)", run.out)[1]
    assert Path(named).samefile(tmp_path / "people.csv")


@pytest.mark.parametrize("draws", [1, 2])
def test_impute_fills_no_blank_with_a_live_formula(cli, people, draws):
    notes = pl.Series("note", ["=1+1", "+ve", "@SUM(A1)", None] * 75)
    people.with_columns(notes).write_csv("notes.csv")
    for out in ("out.csv", "out.parquet"):
        succeeds(cli, f"impute notes.csv --features note,years --draws {draws} --out {out}")
    written = cells("out.csv")["note"].head(300)
    assert written.filter(notes.is_not_null()).equals(notes.drop_nulls())
    assert set(written.filter(notes.is_null())) == {"'=1+1", "+ve", "'@SUM(A1)"}
    assert set(pl.read_parquet("out.parquet")["note"]) == set(notes.drop_nulls())


def test_impute_writes_the_user_s_rules_and_not_a_settlement_s(cli, people):
    sexes = pl.Series("sex", ["F", "Female", "M", "Male", None] * 60)
    people.with_columns(sexes).write_csv("sexes.csv")
    command = "impute sexes.csv --sensitive sex --features sex,years,pay --out out.csv --recode"
    succeeds(cli, command, "years= where years>15")
    written = cells("out.csv")
    assert written["sex"].filter(sexes.is_not_null()).equals(sexes.drop_nulls())
    assert not written["sex"].has_nulls() and not written["years"].has_nulls()
    assert written["years"].cast(int).max() == 15


def test_raises_stand_beside_the_given_cells(cli, people, tmp_path):
    command = "pay people.csv --pay pay --sensitive sex=M --control years --json o.json --recode"
    succeeds(cli, command, "pay= where pay>4200", "--raises", tmp_path / "out.csv")
    assert people["pay"].cast(int).max() > 4200
    assert cells("out.csv").select(people.columns).equals(people)
    assert tmp_path.name not in Path("o.json").read_text()


def test_pairs_show_the_given_cells(cli, people, tmp_path):
    command = "explain people.csv --decision hired --sensitive sex=M --control years --json o.json"
    succeeds(cli, command, "--recode", "years=8 where years<12", "--pairs", tmp_path / "out.csv")
    pairs = cells("out.csv")
    assert set(pairs["member_years"]) - {"8"} & set(map(str, range(12)))
    for row, side in (("row", "member"), ("partner_row", "reference")):
        assert pairs[f"{side}_years"].equals(people["years"][pairs[row].cast(int) - 1])
    assert tmp_path.name not in Path("o.json").read_text()
