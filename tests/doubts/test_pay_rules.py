import numpy as np
import polars as pl
import pytest

import fairgap


def payroll(rows=80):
    random = np.random.default_rng(0)
    hourly = random.uniform(12, 30, rows).round(2)
    return {
        "sex": ["F", "M"] * (rows // 2),
        "job": random.choice(["clerk", "driver"], rows),
        "annual": (hourly * random.choice([1000, 2000], rows)).round(),
        "hourly": hourly,
        "bonus": random.uniform(500, 900, rows).round() * (random.random(rows) < 0.6),
    }


def asked(table, **keywords):
    with pytest.raises(fairgap.OpenQuestions) as error:
        fairgap.pay(table, sensitive="sex=M", **keywords)
    return [question.code for question in error.value.questions]


def test_the_uk_asks_for_hourly_pay_and_bonuses_at_once(ask, saved):
    flags = "--pay", "annual", "--sensitive", "sex", "--preset", "uk", "--json", "-"
    questions = ask("pay", saved(payroll()), *flags)
    assert list(questions) == ["pay_not_hourly", "bonus_not_named"]
    assert "'hourly'" in questions["pay_not_hourly"].question.text
    [vouched] = (run.json for run in questions["pay_not_hourly"].runs)
    assert "taken_as_hourly" in [finding["code"] for finding in vouched["findings"]]
    named, without = (run.json["statute"] for run in questions["bonus_not_named"].runs)
    assert (named["absent"], len(without["absent"]), without["bonus"]) == ([], 1, None)


def test_the_eu_asks_for_variable_pay_and_categories_at_once(ask, saved):
    flags = "--pay", "annual", "--sensitive", "sex", "--preset", "eu", "--json", "-"
    questions = ask("pay", saved(payroll()), *flags)
    assert list(questions) == ["bonus_not_named", "categories_not_named"]
    named, without = (run.json for run in questions["categories_not_named"].runs)
    assert (named["subject"]["by"], without["subject"]["by"]) == ("job", None)
    assert len(without["statute"]["absent"]) == len(named["statute"]["absent"]) + 1


@pytest.mark.parametrize("name", ["hourly", "wage"])
def test_a_years_bonus_is_not_added_to_an_hours_pay_unasked(ask, saved, name):
    table = payroll()
    table[name] = table.pop("hourly")
    flags = "--pay", name, "--bonus", "bonus", "--by", "job", "--sensitive", "sex"
    assert list(ask("pay", saved(table), *flags, "--preset", "eu")) == ["bonus_for_other_period"]


def test_a_long_table_is_asked_each_question_once():
    codes = asked(pl.DataFrame(payroll(21_000)), pay="annual", preset="eu", features=[])
    assert codes == ["bonus_not_named", "categories_not_named"]
