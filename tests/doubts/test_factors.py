"""Codes, identifiers, and the columns that give away the outcome or the group."""

import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.table.doubts import factors
from fairgap.table.doubts.look import Look, Purpose
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles
from fairgap.verbs.fit.archive import read_archive

ROWS = 600
ROLES = ("--target", "y", "--sensitive", "sex")
QUICK = ("--treatments", "indicator", "--models", "logistic", "--splits", "2", "--jobs", "1")
RANDOM = np.random.default_rng(0)
MALE, MERIT, LUCK = RANDOM.random(ROWS) < 0.5, RANDOM.normal(size=ROWS), RANDOM.random(ROWS)
Y = MERIT + RANDOM.normal(size=ROWS) > 0
JOB = 2 * RANDOM.integers(2, size=ROWS) + ((RANDOM.random(ROWS) < 0.8) != MALE)
SALARY = (np.array([60e3, 40e3, 70e3, 45e3])[JOB] + RANDOM.normal(0, 2e3, ROWS)).round()
NAMES = [f"Pname{row % 100}" for row in range(ROWS)]
RATE = pl.Series(np.where(Y, 3 + LUCK, np.nan), nan_to_null=True)
PEOPLE = pl.DataFrame({"sex": np.where(MALE, "M", "F"), "x": MERIT, "y": Y * 1})
PAYROLL = PEOPLE.select("sex", "x", salary=SALARY)


def with_column(table, name, cells):
    return table.with_columns(pl.Series(name, cells))


def doubts(source, verb, **roles):
    """The code of each settlement or question, by its column."""
    table, roles = open_roles(source, RoleOptions(**{"sensitive": "sex"} | roles), ReadOptions())
    look = Look.at(table, roles, Purpose(verb))
    # A settlement comes first, and removes the question.
    endings = (ending for detect in factors.DETECTORS[::-1] for ending in detect(look))
    return {ending.column: getattr(ending, "note", ending).code for ending in endings}


@pytest.fixture
def fit(tmp_path, saved):
    def command(table, *flags):
        out = ("--estimator", "logistic", "--bound", "0.5", "--out", tmp_path / "model")
        return "fit", saved(table.to_dict()), *ROLES, *out, *flags, "--json", "-"

    return command


def stored(tmp_path):
    return "".join(read_archive(tmp_path / "model")[0].values())


@pytest.mark.parametrize("name", ["job_code", "c7"])
def test_codes_are_levels_so_no_gap_is_invented(name, tmp_path):
    table = with_column(PAYROLL, name, np.array([101, 205, 310, 412])[JOB])
    roles = {"pay": "salary", "sensitive": "sex=M", "control": name}

    def gap(**reading):
        conclusions = fairgap.pay(table, **roles, **reading).conclusions
        return conclusions.filter("adjusted")["estimate"].item()

    assert gap() == gap(categorical=name) == pytest.approx(0, abs=0.01)
    assert gap(as_is=name) == pytest.approx(gap())
    assert gap(linear=name) < -0.15


@pytest.mark.parametrize("name", ["dept_id", "zip", "Precinct", "loanPurpose"])
def test_a_name_makes_codes_of_a_feature(name):
    table = with_column(PEOPLE, name, JOB)
    assert doubts(table, "fit", target="y") == {name: "codes_as_levels"}
    assert doubts(table, "audit", decision="y") == {}


@pytest.mark.parametrize("name", ["grade", "job_level", "years_in_job", "grade_code"])
def test_a_scale_stays_a_number(name):
    assert doubts(with_column(PAYROLL, name, JOB), "pay", score="salary", control=name) == {}


@pytest.mark.parametrize("shape", [np.exp, np.abs, np.sign])
def test_a_curve_is_no_set_of_codes(shape):
    steps = (2 * MERIT).round()
    table = PAYROLL.with_columns(x=steps, salary=shape(steps) + LUCK)
    assert doubts(table, "pay", score="salary", control="x") == {}


def test_codes_too_many_to_compare_within_are_asked_about(ask, saved):
    path = saved(with_column(PAYROLL, "zip", 10_000 + np.arange(ROWS)).to_dict())
    asked = ask("pay", path, "--pay", "salary", "--sensitive", "sex=M", "--control", "x,zip")
    assert asked["identifier_named"].question.column == "zip"


def test_names_stay_out_of_the_model_file(cli, fit, tmp_path):
    assert cli(*fit(with_column(PEOPLE, "name", NAMES))).json["features"] == ["x"]
    assert "Pname" not in stored(tmp_path)


def test_names_among_the_named_features_are_asked_about(ask, fit):
    asked = ask(*fit(with_column(PEOPLE, "name", NAMES), "--features", "x,name"))
    assert [run.json["features"] for run in asked["identifier_named"].runs] == [
        ["x"],
        ["x", "name"],
    ]


@pytest.mark.parametrize(
    ("name", "cells", "is_left_out"),
    [
        ("Manager Name", NAMES, True),
        ("id", range(ROWS), True),
        ("note", [f"text {row}" for row in range(ROWS)], True),
        ("Department Name", NAMES, False),
        ("income", range(ROWS), False),
        ("ratio", ["Exempt", *map(str, LUCK[1:])], False),
    ],
)
def test_what_is_an_identifier(name, cells, is_left_out):
    expected = {name: "identifier_left_out"} if is_left_out else {}
    assert doubts(with_column(PEOPLE, name, cells), "compare", target="y") == expected


def test_impute_copies_names_and_asks_about_mostly_blank_columns(ask, saved, tmp_path):
    names, boat = [None, *NAMES[1:]], [1, 2, None, None, None] * (ROWS // 5)
    path = saved({"name": names, "x": [None, *MERIT[1:]], "boat": boat})
    asked = ask("impute", path, "--out", tmp_path / "out.csv")["blank_may_not_apply"]
    written = pl.read_csv(tmp_path / "out.csv")
    assert asked.question.column == "boat"
    assert written["name"].to_list() == names
    assert written.null_count().row(0) == (1, 0, 0)


def test_a_rate_that_only_the_approved_have_is_asked_about(ask, fit):
    asked = ask(*fit(PEOPLE.with_columns(rate=RATE)))["recorded_after_outcome"]
    assert [run.json["features"] for run in asked.runs] == [["x"], ["x", "rate"]]


def test_compare_asks_once_about_all_leaks(ask, saved):
    path = saved(PEOPLE.with_columns(rate=RATE, offer="y").to_dict())
    question = ask("compare", path, *ROLES, *QUICK)["recorded_after_outcome"].question
    assert question.answers[0].flags == ["--ignore", "rate,offer"]


@pytest.mark.slow
@pytest.mark.parametrize(("verb", "answers"), [("audit", 2), ("explain", 1)])
def test_the_only_control_goes_only_where_a_result_remains(ask, saved, verb, answers):
    path = saved(PEOPLE.with_columns(rate=RATE).to_dict())
    asked = ask(verb, path, "--decision", "y", "--sensitive", "sex", "--control", "rate")
    assert len(asked["recorded_after_outcome"].runs) == answers


@pytest.mark.slow
def test_two_questions_never_remove_every_feature(ask, fit):
    assert len(ask(*fit(PEOPLE.select("y", "sex", rate=RATE, title=MALE * 1)))) == 2


def test_pay_worked_out_from_pay_is_asked_about(ask, saved, tmp_path):
    path = saved(PAYROLL.with_columns(monthly=SALARY / 12).to_dict())
    flags = ("--sensitive", "sex=M", "--control", "x,monthly", "--raises", tmp_path / "r.csv")
    asked = ask("pay", path, "--pay", "salary", *flags)
    assert asked["recorded_after_outcome"].question.column == "monthly"


def test_raises_are_refused_once_every_control_is_ignored(tmp_path):
    roles = {"pay": "salary", "sensitive": "sex=M", "control": "x", "ignore": "x"}
    with pytest.raises(fairgap.InputError, match="needs a control"):
        fairgap.pay(PAYROLL, raises=tmp_path / "r.csv", **roles)


@pytest.mark.parametrize(
    ("name", "cells", "leaks"),
    [
        ("funded", np.where(Y, LUCK, 0), True),
        ("letter", np.where(Y, "welcome", np.where(MALE, "sorry", "late")), True),
        ("body", pl.Series(np.where(~Y & (LUCK < 0.3), LUCK, np.nan), nan_to_null=True), True),
        ("z", Y + LUCK / 2, False),
        ("risk_band", np.where(Y, "A", "B"), False),
        ("degree", np.where(LUCK < 0.95, Y, ~Y), False),
        (
            "income",
            pl.Series(np.where(LUCK < 0.1 + 0.4 * Y, LUCK, np.nan), nan_to_null=True),
            False,
        ),
    ],
)
def test_what_gives_a_decision_away(name, cells, leaks):
    expected = {name: "recorded_after_outcome"} if leaks else {}
    assert doubts(with_column(PEOPLE, name, cells), "audit", decision="y", control=name) == expected


def test_a_title_that_sets_pay_is_no_leak():
    table = PAYROLL.with_columns(title=np.array(list("abcd"))[JOB], salary=1e4 * (1 + JOB))
    assert doubts(table, "pay", score="salary", control="title") == {}


def test_a_level_that_restates_the_group_is_asked_about(ask, fit):
    status = np.where(LUCK < 0.5, "single", np.where(MALE, "husband", "wife"))
    asked = ask(*fit(with_column(PEOPLE, "status", status)))["feature_restates_group"]
    assert [run.json["features"] for run in asked.runs] == [["x"], ["x", "status"]]


def test_a_job_that_one_group_mostly_holds_restates_nothing():
    table = with_column(PEOPLE, "trade", np.where((LUCK < 0.92) == MALE, "fitter", "nurse"))
    assert doubts(table, "fit", target="y") == {}


def test_the_classifier_fits_what_it_is_given_with_alerts():
    X = pl.DataFrame({"x": MERIT, "rate": RATE, "name": NAMES, "title": MALE * 1})
    model = fairgap.FairClassifier(bound=0.9, estimator="logistic")
    with pytest.warns(UserWarning, match="'name'"):
        result = model.fit(X, Y, sensitive_features=MALE).result_
    assert list(result.features) == X.columns
    codes = ("identifier_named", "recorded_after_outcome", "feature_restates_group")
    assert [result.finding(code).facts["columns"] for code in codes] == [
        ["name"],
        ["rate"],
        ["title"],
    ]


def test_real_leaks(shared):
    def asked(name, **roles):
        return doubts(shared / "data" / name, "fit", **roles)

    for leak in ("boat", "body"):
        features = f"age,pclass,fare,cabin,{leak}"
        assert list(asked("titanic3.csv", target="survived", features=features)) == [leak]
    loans = {"target": "action_taken", "features": "loan_amount,income,interest_rate"}
    assert asked("hmda-post2018-extract.csv.gz", sensitive="derived_sex", **loans) == {
        "interest_rate": "recorded_after_outcome"
    }
    assert asked("adult.csv.gz", target="income", favorable=">50K") == {
        "relationship": "feature_restates_group"
    }
