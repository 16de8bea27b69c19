"""Messy files through the commands: the clean file's result, or one line that names the cause."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from fairgap.cli.app import run
from fairgap.table.table import Table

ROLES = ("--decision", "hired", "--sensitive", "sex=M")
VERBS = ("audit", "impute", "predict")
ROWS = 120


@pytest.fixture(scope="module")
def people():
    """Half of the women are hired and three quarters of the men, so the gap is -0.25."""
    generator = np.random.default_rng(0)
    score = pl.Series(generator.normal(50, 9, ROWS).round(1))
    return pl.DataFrame(
        {
            "score": score.scatter(range(5, ROWS, 7), None),
            "city": generator.choice(["Köln", "New York"], ROWS),
            "sex": ["F", "M"] * (ROWS // 2),
            "hired": ["yes", "yes", "no", "yes", "yes", "yes", "no", "no"] * (ROWS // 8),
        }
    )


@pytest.fixture(scope="module")
def model(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    people.write_csv(folder / "t.csv")
    assert fit(folder / "t.csv", folder / "m") == 0
    return folder / "m"


def fit(table, out, *flags):
    roles = ["--target", "hired", "--sensitive", "sex", "--bound", "0.5"]
    return run(["fit", str(table), *roles, "--out", str(out), *flags])


@pytest.fixture
def command(cli, model, tmp_path, monkeypatch):
    """Run a verb on a frame or on a file's text. Tables are written to out.csv."""
    monkeypatch.chdir(tmp_path)

    def invoke(verb, table, *flags, name="t.csv", out="out.csv"):
        if table is not None:
            text = table if isinstance(table, str) else table.write_csv()
            (tmp_path / name).write_bytes(text.encode())
        arguments = {
            "audit": [name, *ROLES, "--json", "-"],
            "impute": [name, "--out", out, "--sweeps", "1"],
            "predict": [model, name, "--out", out, "--scores"],
        }
        return cli(verb, *arguments[verb], *flags)

    return invoke


def gap(result):
    wanted = {"measure": "selection_rate", "contrast": "difference", "subset": "all"}
    found = [row for row in result.json["disparities"] if wanted.items() <= row.items()]
    return next(row["estimate"] for row in found if row["group"] == "(rest)")


def findings(result):
    return {row["code"] for row in result.json["findings"]}


def answer(verb, result):
    assert result.status == 0, result.err
    if verb == "audit":
        figures = result.json | result.json["missingness"]
        return [figures[part] for part in ("rates", "disparities", "patterns", "mcar_test")]
    written = pl.read_csv("out.csv", infer_schema=False)
    column = written["score" if verb == "impute" else "risk"]
    return column.str.replace(",", ".").cast(pl.Float64).to_list()


def save_workbook(frame, path):
    book = openpyxl.Workbook()
    for row in [["Hiring in 2024"], [], frame.columns, *frame.rows()]:
        book.active.append(row)
    book.save(path)


def save_german(frame, path):
    text = frame.write_csv(separator=";", decimal_comma=True, null_value="n/a")
    text = f"\ufeffHiring;;;\n\n{text};;;\nSource: personnel\n"
    path.write_bytes(text.replace("\n", "\r\n").encode())


SAVERS = {
    "t.xlsx": save_workbook,
    "de.csv": save_german,
    "t.tsv": lambda frame, path: frame.write_csv(path, separator="\t", null_value="NA"),
    "t.jsonl": pl.DataFrame.write_ndjson,
    "t.parquet": pl.DataFrame.write_parquet,
}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.slow
def test_each_way_of_saving_gives_the_clean_result(command, people, tmp_path, verb):
    clean = answer(verb, command(verb, people))
    for name, save in SAVERS.items():
        save(people, tmp_path / name)
        assert answer(verb, command(verb, None, name=name)) == clean, name


@pytest.mark.parametrize("verb", VERBS)
def test_broken_files_get_one_line_and_spare_the_output(command, people, tmp_path, verb):
    (tmp_path / "out.csv").write_text("old")
    text = people.write_csv()
    assert "is empty" in command(verb, "").refusal()
    assert "Line 122 " in command(verb, text + "1,Köln,F,yes,more\n").refusal()
    assert "--ragged" in command(verb, text + "1,Köln,F\n").refusal()
    assert "quote" in command(verb, text + '1,"Köln,F,yes\n').refusal()
    (tmp_path / "t.csv").write_bytes(text.encode("cp1252"))
    assert "--encoding" in command(verb, None).refusal()
    assert (tmp_path / "out.csv").read_text() == "old"
    assert command(verb, text + "1,Köln,F\n", "--ragged").status == 0


def test_a_header_alone(command, people):
    for verb in ("audit", "impute"):
        assert "no row" in command(verb, people.clear()).refusal()
    assert command("predict", people.clear()).status == 0
    assert pl.read_csv("out.csv").shape == (0, 7)


def test_a_type_that_changes_after_a_million_rows(command):
    text = "code,sex,hired\n" + "1,F,0\n2,M,1\n" * 500_001 + "1.5,F,1.0\nx7,M,0.0\n?,F,0\n"
    result = command("audit", text)
    assert result.json["table"]["rows"] == 1_000_005
    assert result.json["table"]["incomplete_rows"] == 1
    assert gap(result) == pytest.approx(1 / 500_003 - 500_001 / 500_002, abs=1e-12)
    assert "'x7'" in command("audit", None, "--weight", "code").refusal()


@pytest.mark.parametrize("verb", VERBS)
def test_duplicate_and_empty_headers(command, people, verb):
    wide = people.with_columns(a=pl.int_range(ROWS) % 3, b=pl.int_range(ROWS) % 5, c=pl.lit("x"))
    result = command(
        verb,
        wide.write_csv().replace("a,b,c", "note,note,", 1),
        *(["--full"] if verb == "impute" else []),
    )
    assert result.status == 0
    assert "note_2" in result.out + result.err
    twice = wide.write_csv().replace("a,b,c", "score,sex,c", 1)
    flags = ("--sensitive", "sex") if verb == "impute" else ()
    assert re.search("'(score|sex)_1'.*'(score|sex)_2'", command(verb, twice, *flags).refusal())


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [
        ('a "b"', "it's", "select", 'x"; DROP TABLE t; --'),
        ("*", "^s.*$", "[bold]{0}", "%s"),
        ("len", "count", "rows", "literal"),
    ],
    ids=["sql", "patterns", "library words"],
)
def test_any_text_can_name_a_column(cli, command, people, names):
    people.rename(dict(zip(people.columns, names, strict=True))).write_csv("t.csv")
    score, city, sex, hired = names
    roles = ["--decision", hired, "--sensitive", f"{sex}=M", "--explain", city, "--by", city]
    assert gap(cli("audit", "t.csv", *roles, "--json", "-")) == pytest.approx(-0.25)
    assert sex in cli("audit", "t.csv", *roles, "--control", score).out
    assert command("impute", None, "--sensitive", sex).status == 0
    names = [name + "_" * (name[0] in "*^") for name in names]
    assert list(pd.read_csv("out.csv").count().items()) == [(name, ROWS) for name in names]
    roles = ["--target", hired, "--sensitive", sex, "--bound", "0.5"]
    assert cli("fit", "t.csv", *roles, "--out", "m").status == 0
    assert cli("predict", "m", "t.csv", "--out", "out.csv").status == 0
    assert list(pd.read_csv("out.csv")) == [*names, "prediction"]


def with_cell(frame, column, cell):
    cells = frame[column].cast(pl.String) if column in frame else pl.Series(column, ["1"] * ROWS)
    return frame.with_columns(cells.scatter(8, cell))


@pytest.mark.parametrize("weight", ["-2", "inf", "heavy"])
def test_an_impossible_weight_is_named(command, people, weight):
    message = command("audit", with_cell(people, "w", weight), "--weight", "w").refusal()
    assert "'w'" in message
    assert weight in message


def test_a_blank_weight_is_never_guessed(command, people):
    assert "w!=" in command("audit", with_cell(people, "w", None), "--weight", "w").refusal()
    result = command("audit", None, "--weight", "w", "--where", "w!=")
    assert gap(result) == pytest.approx(29 / 59 - 0.75)


def test_stray_spellings_of_a_group_or_an_outcome_are_the_same_label(command, people):
    table = with_cell(with_cell(people, "sex", " ｆ."), "hired", "Yes.")
    result = command("audit", table, "--favorable", "yes")
    assert gap(result) == pytest.approx(-0.25)
    assert "labels_merged" in findings(result)


@pytest.mark.parametrize("infinity", ["inf", "-Infinity", "1e999"])
def test_infinities(command, people, infinity):
    table = with_cell(people, "score", infinity)
    assert gap(command("audit", table, "--explain", "score")) == pytest.approx(-0.25)
    assert infinity in command("audit", table, "--score", "score").refusal()
    assert np.isfinite(answer("impute", command("impute", table))).sum() == ROWS - 1
    predicted = command("predict", table)
    assert np.isfinite(answer("predict", predicted)).all()
    assert infinity in predicted.err


def test_one_group_only(command, people):
    result = command("audit", people.filter(sex="M"), "--require", "selection_rate.ratio>=0.8")
    assert result.status == 3
    assert gap(result) is None


def test_one_outcome_only(command, people):
    result = command("audit", people.filter(hired="no"))
    assert gap(result) == 0
    ratios = [row for row in result.json["disparities"] if row["contrast"] == "ratio"]
    assert {row["estimate"] for row in ratios} == {None}


def test_limits_are_refused_with_the_limit(command):
    rows = pl.select(sex=pl.format("p{}", pl.int_range(3_000)), hired=pl.lit("yes"))
    assert "identifier" in command("audit", rows).refusal()
    header = "sex,hired," + ",".join(map(str, range(20_000)))
    for verb in VERBS:
        assert "limit is 20,000" in command(verb, header).refusal()


def test_control_characters_cannot_drive_the_terminal(cli, command, people):
    hostile = "\x1b[2J\x1b]0;x\x07\x9b1m\x08\u202e[red]"
    table = people.with_columns(pl.col("sex").replace("F", f"F{hostile}"))
    table = table.with_columns(table["score"].alias(f"n{hostile}"), city=pl.lit(f"c{hostile}"))
    text = f"Title{hostile}\n{table.write_csv()}"
    results = [command("impute", text, "--sensitive", "sex"), command("predict", text)]
    results += [cli("audit", "t.csv", *ROLES), cli("audit", "t.csv", *ROLES, "--sensitive", "sx")]
    results.append(cli("audit", "t.csv", "--decision", "sex", "--sensitive", "hired"))
    assert [result.status for result in results] == [0, 0, 0, 2, 2]
    for result in results:
        assert not set(result.out + result.err) & set("\x1b\x07\x9b\x08\u202e")


def test_composed_text_cannot_become_a_formula(cli, command, people):
    formula = pl.col("hired").replace({"yes": "=1+1", "no": "@A1"})
    people.with_columns(formula).rename({"score": "=score"}).write_csv("t.csv")
    assert fit("t.csv", "m", "--favorable", "=1+1") == 0
    assert cli("predict", "m", "t.csv", "--out", "out.csv", "--prefix", "+").status == 0
    written = pl.read_csv("out.csv")
    assert set(written["'+prediction"]) <= {"'=1+1", "'@A1"}
    assert set(written["hired"]) == {"=1+1", "@A1"}
    assert command("impute", None, "--method", "indicator").status == 0
    (added,) = pl.read_csv("out.csv").columns[people.width :]
    assert not added.startswith("=")


@contextmanager
def full_disk(monkeypatch):
    """The system refuses to let any file grow beyond 200 bytes."""
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("out", ["out.csv", "out.csv.gz", "out.parquet"])
@pytest.mark.parametrize("verb", VERBS)
def test_a_full_disk_spares_the_old_file(cli, command, people, tmp_path, monkeypatch, verb, out):
    people.write_csv("t.csv")
    (tmp_path / out).write_text("old")
    with full_disk(monkeypatch):
        if verb == "audit":
            result = cli("audit", "t.csv", *ROLES, "--json", out)
        else:
            result = command(verb, None, out=out)
    assert f"Cannot write '{out}'" in result.refusal()
    assert (tmp_path / out).read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"t.csv", out}


def test_a_full_temporary_folder_is_not_blamed_on_the_table(command, people, tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text(people.write_csv().replace("\n", "\n\n"), encoding="utf-8")
    with full_disk(monkeypatch):
        result = command("audit", None)
    assert "TMPDIR" in result.refusal()


def test_ctrl_c_while_writing_spares_the_old_file(command, people, tmp_path, monkeypatch):
    whole = Table.batches

    def interrupted(table, *columns, **size):
        yield from whole(table, *columns, **size)
        raise KeyboardInterrupt

    monkeypatch.setattr(Table, "batches", interrupted)
    (tmp_path / "out.csv").write_text("old")
    assert command("predict", people).status == 130
    assert (tmp_path / "out.csv").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"t.csv", "out.csv"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_while_reading_ends_without_a_traceback():
    with subprocess.Popen(
        [sys.executable, "-m", "fairgap", "audit", "-", *ROLES],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A job in the background inherits a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # This is more than a pipe holds, so it returns only once the command is reading.
        process.stdin.write(b"sex,hired\n" + b"F,yes\n" * 200_000)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 130
    assert b"Traceback" not in errors
