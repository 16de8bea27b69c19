import json
import shlex

import numpy as np
import polars as pl
import pytest

import fairgap

ROLES = ("--target", "hired", "--sensitive", "group")
QUICK = ("--splits", 2, "--treatments", "listwise,simple", "--models", "tree")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    random = np.random.default_rng(0)
    skill, score = random.normal(size=(2, 400))
    columns = {
        "skill": skill,
        "score": np.where(random.random(400) < 0.3, -999, score),
        "group": random.choice(["a", "[red]b\x1b[0m"], 400, p=[0.7, 0.3]),
        "hired": np.where(skill + random.normal(size=400) > 0, "yes", "no"),
    }
    pl.DataFrame(columns).write_csv(tmp_path / "jobs.csv")
    return tmp_path / "jobs.csv"


def test_the_report_opens_with_the_recommendation(cli, table, tmp_path):
    flags = (
        "--full",
        "--missing",
        "-999",
        "--ampute",
        "group:0.3:test",
        "--json",
        tmp_path / "out.json",
    )
    run = cli("compare", table, *ROLES, *QUICK, *flags)
    document = json.loads((tmp_path / "out.json").read_text())
    assert run.status == 0
    assert " ".join(document["findings"][0]["text"].split()) in " ".join(run.out.split())
    for cell in document["cells"]:
        assert f"{cell['mcc']:.3f} ({cell['mcc_low']:.3f} to {cell['mcc_high']:.3f})" in run.out
    assert "[red]b\\x1b[0m" in run.out
    assert "\x1b" not in run.out


def test_the_recorded_command_gives_the_same_json_as_python(cli, table, monkeypatch):
    result = fairgap.compare(
        table,
        target="hired",
        sensitive={"group": "a"},
        treatments=["simple", "native"],
        models="tree",
        encode=["integer", "onehot"],
        ampute=["value:0.1,0.2"],
        ampute_columns=["skill", "score"],
        splits=2,
        missing=-999,
    )
    monkeypatch.chdir(result.provenance.files[0][0].parent)
    assert cli(*shlex.split(result.provenance.command)[1:], "--json", "-").json == result.to_dict()


def test_the_html_report_is_written(cli, table, tmp_path):
    flags = ("--missing", "-999", "--html", tmp_path / "out.html")
    assert cli("compare", table, *ROLES, *QUICK, *flags).status == 0
    assert "simple" in (tmp_path / "out.html").read_text()


def test_bad_input_is_refused_in_one_line(cli, table):
    before = table.read_bytes()
    mistyped = cli("compare", table, *ROLES, "--missing", "-999", "--models", "forrest")
    assert "Did you mean 'forest'" in mistyped.refusal()
    assert "also an input" in cli("compare", table, *ROLES, "--json", table).refusal()
    assert table.read_bytes() == before
