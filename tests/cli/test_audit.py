"""`fairgap audit` and `fairgap demo`, as a user runs them."""

import json
import shlex
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from fairgap import audit
from fairgap.verbs.demo import admissions, true_gap
from tests.audit.lookup import answers, one, selected, table

ROLES = ["--decision", "d", "--sensitive", "g"]


@pytest.fixture
def saved(tmp_path):
    def save(rows):
        rows.write_csv(tmp_path / "table.csv")
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(("a", "status"), [((495, 1000), 0), ((0, 200), 1), ((4, 10), 3)])
def test_the_exit_status_is_the_verdict(cli, saved, a, status):
    path = saved(selected(a=a, b=(500, 1000)))
    run = cli("audit", path, *ROLES, "--require", "selection_rate.ratio>=0.8", "--json", "-")
    assert (run.status, run.json["verdict"]) == (
        status,
        {0: "pass", 1: "fail", 3: "undecided"}[status],
    )


def test_python_the_terminal_json_and_html_count_the_same_rows(cli, saved, tmp_path):
    path = saved(table(g="a a b b ·", d="1 0 1 1 0", x="1 · 3 4 5"))
    shown = cli("audit", path, *ROLES, "--html", tmp_path / "a.html", "--min-cell", "1")
    result = audit(path, decision="d", sensitive="g")
    assert cli("audit", path, *ROLES, "--json", "-").json == result.to_dict()
    assert (result.table["complete_rows"], result.table["incomplete_rows"]) == (4, 1)
    for text in (shown.out, (tmp_path / "a.html").read_text(encoding="utf-8")):
        assert result.finding("unknown_groups").text in " ".join(text.split())


def test_the_adult_summary_is_short_and_opens_with_the_gap(cli, shared, tmp_path):
    roles = "--decision income --favorable >50K --sensitive sex=Male --sensitive race=White"
    path, written = shared / "data" / "adult.csv.gz", tmp_path / "a.json"
    lines = cli("audit", path, *roles.split(), "--json", written).out.splitlines()
    assert len(lines) <= 50
    assert max(map(len, lines)) <= 100
    first = json.loads(written.read_text())["findings"][0]
    assert (first["code"], first["facts"]["group"]) == ("conclusion", "Female")


def test_wide_tables_many_groups_and_many_strata_stay_short(cli, saved):
    random = np.random.default_rng(0)
    values = np.ones((600, 200))
    values[:50, :5] = np.nan
    labels = {"d": 2, "g": 30, "branch": 40}
    rows = pl.DataFrame(values).with_columns(
        **{name: random.integers(levels, size=600) for name, levels in labels.items()}
    )
    run = cli("audit", saved(rows), *ROLES, "--by", "branch")
    assert run.status == 0
    assert len(run.out.splitlines()) < 60


@pytest.mark.slow
def test_every_question_has_its_records(cli, saved):
    path = saved(admissions().head(1_500).with_columns(passed=pl.col("gpa") > 3.2))
    flags = (
        "--decision admitted --truth passed --score test_score --sensitive sex --sensitive "
        "ethnicity --control gpa --by programme --explain all --consistency --ignore applicant"
    )
    found = cli("audit", path, *flags.split(), "--json", "-").json
    assert all(found[key] for key in ("adjusted", "strata", "stratified", "explained", "indices"))
    kinds = {(record["by"], record["adjusted"]) for record in found["comparisons"]}
    assert kinds >= {(None, False), (None, True), ("programme", False), ("(blanks)", False)}
    out = cli("audit", path, *flags.split()[:10], "--preset", "ll144", "--full").out
    assert "complian" not in out.lower()


def test_a_config_holds_the_flags_and_flags_override_it(cli, saved, tmp_path):
    saved(selected(a=(300, 1000), b=(500, 1000)))
    config = tmp_path / "audit.toml"
    config.write_text(
        'table = "table.csv"\ndecision = "d"\nrequire = ["selection_rate.ratio>=0.8"]\n'
        'json = "out.json"\nnot-missing = "NA"\n[sensitive]\ng = "b"\n'
    )
    assert cli("audit", "--config", config).status == 1
    assert json.loads((tmp_path / "out.json").read_text())["verdict"] == "fail"
    assert cli("audit", "--config", config, "--sensitive", "g=a").status == 0


def test_a_config_may_hold_the_keys_of_other_verbs(cli, saved, tmp_path):
    (tmp_path / "all.toml").write_text('job = "hiring"\ndepth = 2\nraises = "raises.csv"\n')
    path = saved(selected(a=(30, 100), b=(50, 100)))
    assert cli("audit", path, *ROLES, "--config", tmp_path / "all.toml").status == 0
    assert not (tmp_path / "raises.csv").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('decison = "d"', "Did you mean 'decision'"),
        ("decision = ", "not valid TOML"),
        ('confidence = "high"', "--confidence takes a number"),
        ('intersect = "no"', "true or false"),
        ("html = 3", "takes text"),
        ('cluster = ["a", "b"]', "takes one name"),
    ],
)
def test_a_bad_config_gets_one_line(cli, saved, tmp_path, text, message):
    (tmp_path / "audit.toml").write_text(text)
    path = saved(selected(a=(1, 2), b=(1, 2)))
    assert message in cli("audit", path, *ROLES, "--config", tmp_path / "audit.toml").refusal()


def test_the_recorded_command_repeats_the_audit(cli, saved, monkeypatch):
    path = saved(admissions().head(400))
    result = audit(
        path,
        decision="admitted",
        sensitive={"sex": "Male", "ethnicity": None},
        where={"programme": ["Arts", "Business"]},
        control=["gpa", "experience"],
        missing={"gpa": -1},
        features=[],
        intersect=True,
        confidence=0.9,
    )
    monkeypatch.chdir(result.provenance.files[0][0].parent)
    assert cli(*shlex.split(result.provenance.command)[1:], "--json", "-").json == result.to_dict()


@pytest.mark.slow
def test_a_plain_audit_loads_no_heavy_library(saved):
    code = (
        "import sys; from fairgap.cli.app import run; run(sys.argv[1:]); "
        "heavy = {'sklearn', 'lightgbm', 'matplotlib', 'pandas', 'scipy.stats'}; "
        "print(sorted(heavy & {*sys.modules}))"
    )
    path = saved(admissions().head(300))
    words = [sys.executable, "-c", code, "audit", path, "--decision=admitted", "--sensitive=sex"]
    assert subprocess.run(words, capture_output=True, check=True).stdout.splitlines()[-1] == b"[]"


def test_the_demo_finds_the_true_gap_that_dropping_rows_reverses(cli, tmp_path):
    run = cli("demo", "--out", tmp_path / "new", "--json", tmp_path / "demo.json")
    gaps = pl.DataFrame(json.loads((tmp_path / "demo.json").read_text())["disparities"])
    kept, dropped = (one(gaps, group="Female", subset=rows) for rows in ("all", "complete"))
    assert kept["low"] < true_gap() < kept["high"] < 0 < dropped["low"]
    assert "would reverse the gap" in run.out
    assert sorted(file.name for file in (tmp_path / "new").iterdir()) == [
        "admissions.csv",
        "audit.html",
    ]


def test_the_demos_truth_is_that_of_its_tables():
    rows = pl.concat(admissions(seed) for seed in range(12))
    women, men = ((rows.filter(sex=sex)["admitted"] == "yes").mean() for sex in ("Female", "Male"))
    assert women - men == pytest.approx(true_gap(), abs=0.012)


def test_the_demo_spares_a_users_file(cli, tmp_path):
    (tmp_path / "admissions.csv").write_text("mine\n")
    assert "not the demo's" in cli("demo", "--out", tmp_path).refusal()
    assert (tmp_path / "admissions.csv").read_text() == "mine\n"


def test_a_pass_names_the_groups_that_it_did_not_judge():
    rows = selected(a=(495, 1000), b=(500, 1000), tiny=(0, 5))
    result = audit(
        rows, decision="d", sensitive="g", require="selection_rate.ratio>=0.8", min_group=10
    )
    aside, first = answers(result, "who")
    assert (result.verdict, first.code, aside.facts["worse"]) == ("pass", "no_clear_gap", ["tiny"])


@pytest.mark.parametrize("first", ["part-1.csv", "--frobnicate"])
def test_a_left_over_argument_is_named_with_its_usual_causes(cli, first):
    message = cli("audit", first, "part-2.csv", *ROLES).refusal()
    assert "'part-2.csv'. Check the spelling of the flags, and quote a pattern" in message
