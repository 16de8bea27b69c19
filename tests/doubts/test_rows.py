"""Rows that count people, and people with several rows."""

import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.analysis.reading import settled

ROLES = ("--decision", "hired", "--sensitive", "sex=M")
KEYWORDS = {"decision": "hired", "sensitive": "sex=M"}
FOUR_FIFTHS = ("--require", "selection_rate.ratio>=0.8")


def cross_table(name="Freq", jobs="a"):
    cells = [("F", 1, 150), ("F", 0, 550), ("M", 1, 400), ("M", 0, 410)]
    rows = [
        (job, *cell[:2], cell[2] + 7 * place) for place, job in enumerate(jobs) for cell in cells
    ]
    return pl.DataFrame(rows, ["job", "sex", "hired", name], orient="row")


def repeats(name="applicant_id", people=60, times=20):
    person = np.repeat(np.arange(people), times)
    sex, rank = np.where(person % 2, "F", "M"), person // 2 % 30
    hired = rank < np.where(sex == "F", 12, 18)
    return pl.DataFrame({name: person, "sex": sex, "hired": hired.astype(int)})


def gap(document):
    rows = document["disparities"]
    return next(row["estimate"] for row in rows if row["contrast"] == "difference")


@pytest.mark.parametrize("weight", [(), ("--weight", "Freq")])
def test_counts_are_asked_about(ask, saved, weight):
    asked = ask("audit", saved(cross_table()), *ROLES, *weight, "--json", "-")
    counted, kept = (run.json for run in asked["rows_may_be_counts"].runs)
    assert gap(counted) == pytest.approx(150 / 700 - 400 / 810)
    assert gap(kept) == pytest.approx(gap(counted) if weight else 0)


def test_a_cross_table_shows_its_counts_under_any_name(ask, saved):
    asked = ask("audit", saved(cross_table("Wert", "abcd")), *ROLES)
    assert asked["rows_may_be_counts"].question.answers[0].flags == ["--count", "Wert"]


def test_a_verb_without_counts_offers_weights(ask, saved, tmp_path):
    path = saved(cross_table(jobs="abcdefghijkl"))
    asked = ask("fit", path, "--target", "hired", "--sensitive", "sex", "--out", tmp_path / "m")
    assert asked["rows_may_be_counts"].question.answers[0].flags == ["--weight", "Freq"]


@pytest.mark.parametrize("keywords", [{}, {"weight": "w"}])
def test_a_household_size_and_a_survey_weight_are_no_counts(keywords):
    random = np.random.default_rng(0)
    table = repeats("row", 200, 1).with_columns(
        people=random.integers(1, 7, 200), w=random.integers(50, 900, 200)
    )
    assert fairgap.audit(table, **KEYWORDS, **keywords).conclusions.height


def test_berkeley(ask, shared):
    roles = ("--decision", "Admit", "--favorable", "Admitted", "--sensitive", "Gender")
    asked = ask("audit", shared / "data" / "UCBAdmissions.csv", *roles, "--json", "-")
    assert gap(asked["rows_may_be_counts"].runs[0].json) == pytest.approx(557 / 1835 - 1198 / 2691)


def test_a_repeated_person_leaves_the_verdict_open(cli, saved):
    command = ("audit", saved(repeats()), *ROLES, *FOUR_FIFTHS)
    assert cli(*command).status == 3
    assert cli(*command, "--as-is", "applicant_id").status == 1


@pytest.mark.parametrize("first_rows", [20_000, 100])
def test_the_settlement_equals_the_flag_in_a_sorted_file(monkeypatch, first_rows):
    monkeypatch.setattr(settled, "FIRST_ROWS", first_rows)
    table = repeats().sort("sex")
    named = fairgap.audit(table, **KEYWORDS, cluster="applicant_id")
    assert fairgap.audit(table, **KEYWORDS).disparities.equals(named.disparities)


@pytest.mark.parametrize(
    "table",
    [
        repeats("officer_id"),
        repeats("household"),
        repeats(people=28),
        repeats("respondent_id").with_columns(respondent_id=pl.int_range(pl.len()) // 30),
        pl.concat([repeats(people=2000, times=1), repeats(people=12, times=1)]),
    ],
    ids=["officer", "household", "few", "lender", "stray"],
)
def test_what_is_no_cluster(table):
    assert not fairgap.audit(table, **KEYWORDS).finding("repeated_people")


def test_a_person_with_two_groups_is_asked_about(ask, saved):
    table = repeats()
    table[0, "sex"] = "F"
    asked = ask("audit", saved(table), *ROLES, *FOUR_FIFTHS)
    assert [run.status for run in asked["people_may_repeat"].runs] == [3, 1]


@pytest.mark.parametrize(
    "command",
    [
        ("explain", "--decision", "hired", "--control", "x"),
        ("pay", "--pay", "x"),
        ("scan", "--decision", "hired"),
        ("fit", "--target", "hired", "--out", "model"),
        ("impute", "--out", "filled.csv"),
    ],
    ids=lambda command: command[0],
)
def test_other_verbs_take_the_cluster(cli, saved, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).uniform(10, 20, 240).round(1)
    table = repeats(times=4).with_columns(x=pl.Series(x).scatter([3, 50], None))
    run = cli(command[0], saved(table), *command[1:], "--sensitive", "sex=M", "--json", "-")
    assert "repeated_people" in [finding["code"] for finding in run.json["findings"]]


def test_people_who_merely_differ_are_no_cross_table():
    random = np.random.default_rng(0)
    table = repeats("row", 80, 1).with_columns(
        age=random.integers(20, 55, 80), job=random.integers(0, 12, 80), total=pl.int_range(80) * 7
    )
    assert fairgap.audit(
        table.unique(["sex", "hired", "age", "job"]), **KEYWORDS
    ).conclusions.height


def test_a_sparse_cross_table_is_asked_about(ask, saved):
    table = cross_table("n", "abc")[[0, 1, 2, 3, 4, 7, 9]]
    assert "rows_may_be_counts" in ask("audit", saved(table), *ROLES)


def test_a_placeholder_is_not_taken_for_one_person(ask, saved):
    table = {
        "employee_id": [*map(str, range(450)), *["PENDING"] * 150],
        "sex": [*"M" * 300, *"F" * 300],
        "promoted": [*[1, 0] * 150, *[1, 0] * 75, *[1, *[0] * 9] * 15],
    }
    roles = ("--decision", "promoted", "--sensitive", "sex=M")
    asked = ask("audit", saved(table), *roles, "--require", "selection_rate.ratio>=0.8")
    assert [run.status for run in asked["placeholder_identifier"].runs] == [1, 3]
