import numpy as np
import pytest

PAY = ("--pay", "salary", "--sensitive", "sex=M", "--json", "-")


def payroll(column, factors):
    labels = np.repeat(list(factors), [200, 100])
    salary = np.random.default_rng(0).lognormal(11, 0.2, 300) * [factors[key] for key in labels]
    return {"sex": np.resize(["F", "M"], 300), "salary": salary.round(2), column: labels}


@pytest.mark.parametrize(
    ("column", "factors"),
    [
        ("paid in", {"USD": 1, "JPY": 150}),
        ("type", {"Salary": 1, "Hourly": 1 / 2_080}),
        ("Pay Basis", {"A": 1, "M": 1 / 12}),
    ],
)
def test_one_scale_is_chosen(ask, saved, column, factors):
    columns = payroll(column, factors)
    asked = ask("pay", saved(columns), *PAY)["mixed_scales"]
    for label, run in zip(factors, asked.runs[:2], strict=True):
        chosen = columns[column] == label
        women, men = (columns["salary"][chosen & (columns["sex"] == sex)].mean() for sex in "FM")
        assert run.json["reported"][0]["gap"] == pytest.approx(1 - women / men)


def test_a_slip_within_one_scale_is_asked_about_at_once(ask, saved):
    columns = payroll("type", {"Salary": 1, "Hourly": 1 / 2_080})
    columns["salary"][250] = 2_850
    assert set(ask("pay", saved(columns), *PAY)) == {"mixed_scales", "slip"}


def test_an_answer_narrows_the_users_own_choice(ask, saved):
    path = saved(payroll("currency", {"USD": 1, "JPY": 150}))
    asked = ask("pay", path, *PAY, "--where", "currency=USD", "--where", "currency=JPY")
    assert asked["mixed_scales"].question.answers[0].flags == ["--where", "currency!=JPY"]


@pytest.mark.parametrize(
    ("column", "factors"),
    [
        ("currency", {"USD": 1, "JPY": 0.9}),
        ("type", {"Salary": 1, "Hourly": 0.5}),
        ("Company type", {"Bank": 1, "Charity": 0.1}),
        ("job", {"Pilot": 1, "Intern": 0.1}),
    ],
)
def test_converted_amounts_and_unequal_jobs_raise_no_question(cli, saved, column, factors):
    assert cli("pay", saved(payroll(column, factors)), *PAY).status == 0


def test_amounts_with_a_currency_sign_can_have_mixed_bases(ask, saved):
    table = {
        "sex": ["F", "M"] * 40,
        "pay_basis": ["Hourly"] * 40 + ["Annual"] * 40,
        "pay": [f"${base + row:,}" for base in (20, 50_000) for row in range(40)],
    }
    assert "mixed_scales" in ask("pay", saved(table), "--pay", "pay", "--sensitive", "sex=M")
