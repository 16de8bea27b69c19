"""A needless question is a fault too."""

import numpy as np
import polars as pl
import pytest

from fairgap.table.doubts.look import Purpose
from fairgap.table.doubts.settling import settle
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import Opening

TABLES = 500
JOBS = ["Clerk", "Driver", "Analyst", "Engineer", "Manager", "Director"]
SEXES = (["Male", "Female"], ["M", "F"], ["Man", "Woman", "Non-binary"], ["male", "female"])
OUTCOMES = {
    "hired": ("1", "0"),
    "approved": ("yes", "no"),
    "promoted": ("True", "False"),
    "admitted": ("Y", "N"),
    "y": ("1", "0"),
    "prediction": ("1", "0"),
}


def clean_table(random):
    """People with skewed amounts, blanks, a real gap or none, and strong or weak predictors."""
    rows = int(np.exp(random.uniform(np.log(40), np.log(3_000))))
    sexes = SEXES[random.integers(len(SEXES))]
    sex = random.choice(len(sexes), rows, p=random.dirichlet([12, 8, 1][: len(sexes)]))
    job = random.binomial(5, np.where(sex == 0, random.uniform(0.3, 0.5), 0.3))
    merit, gap = random.normal(size=rows), random.choice([0, 0.3, 0.8])
    chance = random.uniform(0.3, 2.5) * merit - gap * (sex > 0) + random.uniform(-2, 2)
    is_chosen = random.random(rows) < 1 / (1 + np.exp(-chance))
    is_chosen[:2] = True, False
    outcome = random.choice(list(OUTCOMES))
    spread = random.uniform(0.02, 0.5)
    pay = np.exp(10.3 + 0.3 * job - 0.1 * gap * (sex > 0) + random.normal(0, spread, rows))
    columns = {
        "applicant_id": random.permutation(rows) + 1_000,
        "sex": np.array(sexes)[sex],
        "age": random.integers(18, 70, rows),
        "years": random.gamma(2, 4, rows).round(random.integers(2)),
        "income": np.exp(random.normal(10.8, random.uniform(0.3, 1.1), rows)).round(),
        "savings": (random.random(rows) < 0.4) * np.exp(random.normal(8, 1.2, rows)).round(),
        "credit_score": (690 + 60 * merit).clip(300, 850).round(),
        "children": random.poisson(1.2, rows),
        "grade": job + 1,
        "job": np.array(JOBS)[job],
        "branch": random.choice(["North", "South", "East", "West"], rows),
        "officer_id": random.integers(1, 60, rows),
        "day": np.datetime64("2023-01-01") + random.integers(0, random.integers(60, 900), rows),
        "salary": pay.round(-random.integers(3)),
        outcome: np.where(is_chosen, *OUTCOMES[outcome]),
    }
    frame = pl.DataFrame(columns).cast(pl.String)
    blanks = (
        pl.when(pl.lit(pl.Series(random.random(rows) > random.choice([0, 0.05, 0.3])))).then(name)
        for name in ("sex", "years", "income", "job")
    )
    return frame.with_columns(blanks), str(outcome)


def a_run(random, outcome):
    """A verb, the roles of its columns, and its other keywords."""
    factors = ["age", "years", "income", "savings", "credit_score", "children", "grade", "job"]
    factors = [str(name) for name in random.choice(factors, 3, replace=False)]
    require = {"require": "selection_rate.ratio>=0.8"}
    runs = [
        ("audit", {"decision": outcome}, require),
        ("audit", {"decision": outcome, "control": factors, "by": "branch"}, {}),
        ("audit", {"score": "credit_score", "truth": outcome}, {}),
        ("explain", {"decision": outcome, "control": factors}, {}),
        ("scan", {"decision": outcome}, {}),
        ("pay", {"score": "salary", "control": ["job", "years", "grade"]}, {"raises": "r.csv"}),
        ("fit", {"target": outcome}, {}),
        ("compare", {"target": outcome, "features": factors}, {}),
        ("impute", {}, {}),
    ]
    return runs[random.integers(len(runs))]


@pytest.mark.slow
def test_clean_tables_are_seldom_asked_about():
    asked = []
    for seed in range(TABLES):
        random = np.random.default_rng(seed)
        frame, outcome = clean_table(random)
        verb, roles, others = a_run(random, outcome)
        options = RoleOptions(sensitive="sex", **roles)
        opening = Opening.of(frame, options, ReadOptions(), exclusive=verb != "impute")
        if questions := settle(opening, Purpose(verb, options.given() | others)).questions:
            asked.append((seed, verb, questions[0].text))
    assert len(asked) <= 0.02 * TABLES, asked
