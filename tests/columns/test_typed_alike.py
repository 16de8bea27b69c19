"""One table of awkward columns, given to every verb."""

import numpy as np
import pandas as pd
import pytest

import fairgap

EXPECTED = {
    "salary": ("number", "$"),
    "raise": ("number", "%"),
    "balance": ("number", None),
    "hired_on": ("date", None),
    "age": ("band", None),
    "zip": ("label", None),
    "job": ("label", None),
    "remote": ("label", None),
}
FEATURES = ",".join(EXPECTED)
LEARNING = ["--target", "promoted", "--sensitive", "sex"]
DECISIONS = ["--decision", "promoted", "--sensitive", "sex"]
COMMANDS = {
    "audit": DECISIONS,
    "explain": [*DECISIONS, "--control", "salary,age"],
    "pay": ["--pay", "salary", "--sensitive", "sex"],
    "scan": DECISIONS,
    "monitor": [*DECISIONS, "--date", "hired_on", "--every", "year"],
    "alternatives": ["--score=raise", "--truth=promoted", "--sensitive=sex", "--rate=0.5"],
    "impute": ["--method", "simple", "--out", "filled.csv"],
    "fit": [*LEARNING, "--estimator", "logistic", "--bound", "0.3", "--out", "m.fairgap"],
    "compare": [*LEARNING, "--models=logistic", "--treatments=simple", "--splits=2", "--jobs=1"],
}


@pytest.fixture
def staff(tmp_path, monkeypatch):
    rng, n = np.random.default_rng(0), 240
    days = rng.integers(10_000, 18_000, n)
    table = pd.DataFrame(
        {
            "sex": rng.choice(["F", "M"], n),
            "promoted": (days + rng.normal(0, 500, n) < 14_000).astype(int),
            "salary": [f"${pay:,.2f}" for pay in rng.uniform(3e4, 9e4, n)],
            "raise": [f"{share:.1f}%" for share in rng.uniform(0, 5, n)],
            "balance": rng.choice(["(1,200.00)", "35.50", "7", "NA"], n),
            "hired_on": pd.to_datetime(days, unit="D").strftime("%m/%d/%Y"),
            "age": rng.choice(["<25", "25-34", "35-64", ">64", ""], n),
            "zip": rng.choice(["02139", "60601"], n),
            "job": rng.integers(1, 4, n),
            "remote": rng.choice([True, False], n),
        }
    )
    monkeypatch.chdir(tmp_path)
    table.to_csv("staff.csv", index=False)
    return "staff.csv"


def types(records):
    return {
        row["column"]: (row["type"], row["unit"]) for row in records if row["column"] in EXPECTED
    }


@pytest.mark.slow
@pytest.mark.parametrize("verb", COMMANDS)
def test_each_command_types_the_columns_alike(cli, staff, verb):
    run = cli(verb, staff, *COMMANDS[verb], "--categorical", "job", "--json", "-")
    assert types(run.json["column_types"]) == EXPECTED


def test_so_does_the_audit_of_a_model(staff):
    result = fairgap.audit_model(
        lambda rows: rows["salary"].to_numpy() > 6e4,
        staff,
        sensitive="sex",
        features=FEATURES,
        categorical="job",
        draws=2,
    )
    assert types(result.column_types.to_dicts()) == EXPECTED


def test_a_classifier_learns_from_a_date(staff):
    table = pd.read_csv(staff, dtype=str)
    train, test = table[:160], table[160:]
    model = fairgap.FairClassifier(estimator="logistic", bound=0.3, random_state=0)
    model.fit(train[["hired_on"]], train.promoted, sensitive_features=train.sex)
    assert model.score(test[["hired_on"]], test.promoted) > 0.85
