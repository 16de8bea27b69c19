"""A formula hides no doubt about the columns that it reads."""

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
HOURS = RANDOM.integers(30, 45, 200)
RATE = RANDOM.integers(15, 40, 200)
STAFF = {"sex": ["F", "M"] * 100, "pay": (HOURS * RATE).tolist(), "hours": HOURS.tolist()}
AUDIT = "--score", "x", "--higher-is-better", "--sensitive", "sex", "--compute"


@pytest.mark.parametrize("cell, code", [(999, "blank_code"), ("-", "stray_words")])
def test_an_odd_input(ask, saved, cell, code):
    table = saved(STAFF | {"hours": [cell] * 6 + STAFF["hours"][6:]})
    assert ask("audit", table, *AUDIT, "x=pay/hours")[code].question.column == "hours"


def test_a_word_for_a_blank_is_settled(cli, saved):
    table = saved(STAFF | {"hours": ["unknown"] * 6 + STAFF["hours"][6:]})
    findings = cli("audit", table, *AUDIT, "x=pay/hours", "--json", "-").json["findings"]
    assert [f["facts"]["blank_inputs"] for f in findings if f["code"] == "computed"] == [6]


def test_the_order_of_dates(ask, saved):
    table = saved(
        STAFF | {"born": [f"0{1 + n % 9}/0{1 + n % 7}/19{60 + n % 30}" for n in range(200)]}
    )
    asked = ask("audit", table, *AUDIT, "x=years(born, 2024-12-31)")
    assert asked["date_order"].question.column == "born"


def test_two_currencies(ask, saved):
    pay = [amount * (150 if row < 50 else 1) for row, amount in enumerate(STAFF["pay"])]
    table = saved(STAFF | {"pay": pay, "currency": ["JPY"] * 50 + ["USD"] * 150})
    assert ask("audit", table, *AUDIT, "x=pay/hours")["mixed_scales"].question.column == "currency"


def test_hourly_pay_is_offered(ask, saved):
    table = saved({"sex": STAFF["sex"], "salary": HOURS * RATE * 52, "hours": HOURS})
    flags = "--pay", "salary", "--sensitive", "sex", "--preset", "uk", "--without", "bonus"
    answers = ask("pay", table, *flags)["pay_not_hourly"].question.answers
    assert [answer.flags for answer in answers[1:]] == [
        ["--compute", "hourly_pay=salary/(hours*52.18)", "--pay", "hourly_pay"]
    ]


@pytest.mark.parametrize("none", [None, 0])
def test_hours_that_most_people_lack_are_not_offered(ask, saved, none):
    few = [none if row % 5 else 30 for row in range(len(HOURS))]
    columns = {"sex": STAFF["sex"], "salary": HOURS * RATE * 52, "short week hours": few}
    flags = "--pay", "salary", "--sensitive", "sex", "--preset", "uk", "--without", "bonus"
    answers = ask("pay", saved(columns), *flags)["pay_not_hourly"].question.answers
    assert [answer.flags[0] for answer in answers] == ["--as-is"]


def test_only_a_computed_column_overrules_the_pay(cli, saved):
    flags = "--pay", "pay", "--pay", "hours", "--sensitive", "sex"
    assert "--compute" in cli("pay", saved(STAFF), *flags).refusal()


def test_an_impossible_age_is_asked_about(ask, saved):
    born = [f"{1950 + row % 50}-06-15" for row in range(197)] + ["2048-06-15"] * 3
    table = saved({"DOB": born, "hired": [0, 1, 1, 0] * 50})
    flags = (
        "--compute",
        "age=years(DOB, 2024-12-31)",
        "--sensitive",
        "age=40..",
        "--decision",
        "hired",
    )
    assert ask("audit", table, *flags)["impossible_age"].question.column == "DOB"
