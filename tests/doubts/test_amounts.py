import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.table.columns.suspects import blank_codes, slips

PAY = ("--pay", "salary", "--sensitive", "sex=M", "--json", "-")
KEYWORDS = {"pay": "salary", "sensitive": "sex=M"}


def payroll(rows=400, seed=0):
    random = np.random.default_rng(seed)
    years = random.integers(0, 30, rows)
    salary = np.round(40_000 * np.exp(0.02 * years + random.normal(0, 0.1, rows)))
    return {"sex": np.resize(["F", "M"], rows), "years": years, "salary": salary.astype(int)}


def mean_gap(columns, kept):
    women, men = (columns["salary"][kept & (columns["sex"] == sex)].mean() for sex in "FM")
    return pytest.approx(1 - women / men)


def reported(run):
    return run.json["reported"][0]["gap"]


def questions(verb, table, **keywords):
    with pytest.raises(fairgap.OpenQuestions) as error:
        verb(table, **keywords)
    return error.value.questions


def test_a_code_in_a_control_is_asked_about(ask, cli, saved):
    columns = payroll()
    columns["years"][1:80:2] = 999
    asked = ask("pay", saved(columns), *PAY, "--control", "years")["blank_code"]
    assert asked.question.answers[0].flags == ["--missing", "years=999"]
    columns["years"] = [None if years == 999 else int(years) for years in columns["years"]]
    blanked = cli("pay", saved(columns), *PAY, "--control", "years")
    assert asked.runs[0].json["conclusions"] == blanked.json["conclusions"]
    assert asked.runs[1].json["conclusions"] != blanked.json["conclusions"]


def test_a_code_is_never_drawn_for_a_blank(ask, cli, saved, tmp_path):
    columns, out = payroll(100), tmp_path / "filled.csv"
    columns["years"] = [999] * 30 + [None] * 20 + columns["years"][50:].tolist()
    command = ("impute", saved(columns), "--out", out)
    cli(*command, *ask(*command)["blank_code"].question.answers[0].flags)
    assert pl.read_csv(out)["years"].max() < 30


def test_codes_in_pay_are_asked_about_even_beside_the_rich(ask, saved):
    columns = payroll()
    columns["salary"][:60:2], columns["salary"][60] = 999_999, 999_998
    columns["salary"][61:64] = 150_000, 300_000, 700_000
    asked = ask("pay", saved(columns), *PAY)
    assert asked["blank_code"].question.answers[0].flags[1::2] == ["salary=999998", "salary=999999"]


def test_a_code_is_left_out_of_the_gap_once_answered(ask, saved):
    columns = payroll()
    columns["salary"][:60:2] = 999_999
    [blank, _] = ask("pay", saved(columns), *PAY)["blank_code"].runs
    assert reported(blank) == mean_gap(columns, columns["salary"] < 999_999)


@pytest.mark.parametrize(
    ("numbers", "codes"),
    [
        ([*range(18, 60), 99, 99, 99], [99]),
        ([*range(18, 60), -1, -1], [-1]),
        ([*range(40), -9, -9, -8, -8], [-9, -8]),
        ([*range(40), 999.9], [999.9]),
        ([*range(100), 99, 99, 99], []),
        ([*range(300, 1_000), 999, 999], []),
        ([*range(-2, 9), -1, -1], []),
        ([*range(-120, 50)], []),
        ([0] * 9_000 + [*range(0, 42_000, 50)] + [99_999] * 50, []),
        ([999, 999], []),
    ],
)
def test_a_code_stands_apart_from_real_numbers(numbers, codes):
    assert blank_codes(np.array(numbers, float), np.ones(len(numbers))) == codes


def test_a_feature_of_a_plain_audit_raises_no_question():
    columns = payroll() | {"hired": np.arange(400) % 3 == 0}
    columns["years"][:40] = 999
    table, keywords = pl.DataFrame(columns), {"decision": "hired", "sensitive": "sex"}
    assert fairgap.audit(table, **keywords).conclusions.height
    [question] = questions(fairgap.audit, table, **keywords, control="years")
    assert (question.code, question.column) == ("blank_code", "years")


def test_slips_are_named_by_row_and_a_great_one_hides_no_other(ask, saved):
    columns = payroll()
    columns["salary"][[7, 200]] = 5_200_000, 99_999_999_999
    kept = columns["salary"] < 1e6
    written = columns | {"salary": [f"${salary:,}.00" for salary in columns["salary"]]}
    asked = ask("pay", saved(written), *PAY)
    assert list(asked) == ["slip"]
    assert "row 8 " in asked["slip"].question.text
    assert "row 201," in asked["slip"].question.text
    blank, real = map(reported, asked["slip"].runs)
    assert (blank, real) == (mean_gap(columns, kept), mean_gap(columns, kept | True))


def test_a_slip_outside_the_sample_of_a_long_table_is_found(monkeypatch):
    monkeypatch.setattr("fairgap.analysis.reading.scan.SAMPLE_ROWS", 5_000)
    columns = payroll(30_000)
    columns["salary"][25_000] = 5e10
    [question] = questions(fairgap.audit, pl.DataFrame(columns), score="salary", sensitive="sex")
    assert "row 25,001" in question.text


def test_a_float_with_an_exponent_can_be_answered_for():
    table = pl.DataFrame(payroll() | {"salary": [1e22, *np.linspace(3e4, 6e4, 399)]})
    [question] = questions(fairgap.pay, table, **KEYWORDS)
    blank, real = (fairgap.pay(table, **KEYWORDS, **a.keywords) for a in question.answers)
    assert abs(blank.reported["gap"][0]) < 0.01 < abs(real.reported["gap"][0])


def test_a_year_among_years_of_service_is_a_slip(ask, saved):
    columns = payroll()
    columns["years"][5] = 2015
    asked = ask("pay", saved(columns), *PAY, "--control", "years")["slip"]
    assert asked.question.answers[0].flags == ["--missing", "years=2015"]


def test_skewed_amounts_hold_no_slips():
    random = np.random.default_rng(0)
    for spread in (0.3, 0.6, 1, 2):
        for rows in [30, 100, 1_000] * 40:
            assert not slips(random.lognormal(10, spread, rows), np.ones(rows))
    tails = 1 + random.pareto(2.5, (2_000, 200))
    assert sum(bool(slips(pay, np.ones(200))) for pay in tails) <= 6
    assert not slips(np.append(payroll()["salary"], [150_000, 260_000, 900_000]), np.ones(403))


def test_many_with_no_pay_are_asked_about(ask, saved):
    columns = payroll()
    columns["salary"][:40:2] = 0
    blank, _ = ask("pay", saved(columns), *PAY)["no_pay"].runs
    assert reported(blank) == mean_gap(columns, columns["salary"] > 0)


def test_the_classifier_fits_a_code_with_an_alert():
    columns = payroll()
    columns["years"][:40] = 999
    model = fairgap.FairClassifier(bound=0.3, estimator="logistic", group_estimator="logistic")
    with pytest.warns(UserWarning, match="999"):
        model.fit(
            pl.DataFrame(columns).select("years"),
            columns["salary"] > 55_000,
            sensitive_features=columns["sex"],
        )
    assert model.result_.finding("code_among_numbers").facts["values"] == [999]


def test_the_survey_has_two_slips_and_the_county_none(shared):
    path = shared / "data" / "eu-it-salaries-2020.csv.gz"
    keywords = {"pay": "Yearly brutto salary (without bonus and stocks) in EUR"}
    keywords["sensitive"] = "Gender=Male"
    [question] = questions(fairgap.pay, path, **keywords)
    result = fairgap.pay(path, **keywords, **question.answers[0].keywords)
    assert result.reported.filter(group="Female")["gap"][0] == pytest.approx(0.206, abs=5e-4)
    county = shared / "data" / "county-salaries-2016.csv.gz"
    assert fairgap.pay(county, pay="Current Annual Salary", sensitive="Gender=M").reported.height


def test_a_dash_among_amounts_may_be_zero(ask, saved):
    amounts = [str(995 + row % 11) for row in range(110)]
    table = {"bonus": [*amounts, *["-"] * 110, *amounts], "sex": [*"F" * 220, *"M" * 110]}
    asked = ask("audit", saved(table), "--score", "bonus", "--sensitive", "sex=M", "--json", "-")
    gaps = [run.json["conclusions"][0]["estimate"] for run in asked["stray_words"].runs]
    assert gaps == pytest.approx([-500, 0])


@pytest.mark.parametrize(
    ("column", "labels", "times"),
    [("FLSA Status", ("Non-Exempt", "Exempt"), 2080), ("Pay Frequency", ("B", "M"), 26 / 12)],
)
def test_a_class_or_a_frequency_may_be_the_basis(ask, saved, column, labels, times):
    is_long = [row % 4 < 1 + row // 100 * 2 for row in range(200)]
    table = {
        "pay": [30 * times if long else 30.0 for long in is_long],
        column: [labels[long] for long in is_long],
        "sex": [*"F" * 100, *"M" * 100],
    }
    asked = ask("pay", saved(table), "--pay", "pay", "--sensitive", "sex", "--json", "-")
    assert asked["mixed_scales"].runs[0].json["reported"][0]["gap"] == pytest.approx(0)


def test_logarithms_are_not_taken_for_pay(ask, saved):
    table = saved({"ln_wage": [2.1, 2.5, 2.9, 3.3] * 20, "sex": list("FM") * 40})
    assert list(ask("pay", table, "--pay", "ln_wage", "--sensitive", "sex")) == ["logged_pay"]
