import numpy as np
import polars as pl
import pytest

import fairgap

PAY = ("--pay", "salary", "--sensitive", "sex=M", "--control", "years", "--json", "-")


def payroll(*first_years):
    random = np.random.default_rng(0)
    years = random.integers(0, 30, 300)
    salary = np.round(40_000 * np.exp(0.02 * years + random.normal(0, 0.1, 300)))
    written = [*first_years, *map(str, years[len(first_years) :])]
    return {"sex": ["F", "M"] * 150, "years": written, "salary": salary.astype(int)}


def codes(run):
    return [finding["code"] for finding in run.json["findings"]]


def test_plain_blanks_among_numbers_are_settled(cli, saved):
    settled = cli("pay", saved(payroll("-", "unknown", "-")), *PAY)
    empty = cli("pay", saved(payroll(None, None, None)), *PAY)
    assert "blank_words" in codes(settled)
    assert settled.json["conclusions"] == empty.json["conclusions"]


@pytest.mark.parametrize("flags", [("--as-is", "years"), ("--not-missing", "years=-")])
def test_what_the_user_declared_is_not_settled(cli, saved, flags):
    assert "blank_words" not in codes(cli("pay", saved(payroll("-")), *PAY, *flags))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["ten", "15, thereof 8 as CTO", "-"], [None, None, None]),
        (["1,5", "2.5", "3.5", "less than year"], ["1.5", "2.5", "3.5", None]),
        (["None", "none"], ["0", "0"]),
        (["Exempt", *["999"] * 5], [None] * 6),
    ],
)
def test_other_words_are_asked_about(ask, cli, saved, words, meant):
    asked = ask("pay", saved(payroll(*words)), *PAY)["stray_words"]
    clean = cli("pay", saved(payroll(*meant)), *PAY)
    assert asked.runs[0].json["conclusions"] == clean.json["conclusions"]


@pytest.mark.parametrize("cells", [["M1", "M2"], ["007", "other"], ["20-25", "unknown"]])
def test_codes_and_bands_stay_labels(cli, saved, cells):
    assert "blank_words" not in codes(cli("pay", saved(payroll(*cells)), *PAY))


def test_a_dash_among_dates_is_settled():
    hired = ["-", *(f"{1990 + row % 30}-03-01" for row in range(299))]
    table = pl.DataFrame(payroll() | {"hired": hired})
    result = fairgap.pay(table, pay="salary", sensitive="sex=M", control="hired")
    assert result.finding("blank_words").facts["applied"] == ["--missing", "hired=-"]


def test_a_marker_among_labels_is_blank_only_where_blanks_are_filled():
    jobs = ["cook", "unknown", "clerk", None, "Not applicable", "cook"] * 50
    table = pl.DataFrame(payroll() | {"job": jobs})
    settled = fairgap.diagnose_imputer(table).finding("blank_words")
    assert settled.facts["applied"] == ["--missing", "job=unknown"]
    result = fairgap.pay(table, pay="salary", sensitive="sex=M", control="job")
    assert not result.finding("blank_words")


def test_a_model_reads_new_rows_as_its_training_table_was_settled(cli, saved, tmp_path):
    columns, model = payroll(*["-"] * 30), tmp_path / "model.json"
    columns["hired"] = columns.pop("salary") > 54_000
    quick = ("--estimator", "logistic", "--bound", "0.3", "--out", model)
    assert cli("fit", saved(columns), "--target", "hired", "--sensitive", "sex", *quick).status == 0
    new = saved({"id": [1, 2, 3, 4], "years": ["-", None, "2.5", "27.5"]}, "new.csv")
    run = cli("predict", model, new, "--scores", "--out", tmp_path / "out.csv")
    dash, empty, junior, senior = pl.read_csv(tmp_path / "out.csv")["risk"]
    assert dash == empty
    assert junior < senior
    assert "something else" not in run.err


def test_a_point_that_may_mark_thousands_is_asked_about(ask, cli, tmp_path):
    path = tmp_path / "pay.csv"
    path.write_text("sex;pay;grade\nF;950;1\nF;1.050;2\nM;1.200;1\nM;1.300;2\n")
    flags = ("--sensitive", "sex=M", "--json", "-")
    thousands, _ = ask("pay", path, "--pay", "pay", *flags)["point_in_doubt"].runs
    assert thousands.json["reported"][0]["gap"] == pytest.approx(0.2)
    assert cli("pay", path, "--pay", "grade", *flags).status == 0


def test_quotes_that_join_rows_are_asked_about(ask, tmp_path):
    path = tmp_path / "hires.csv"
    path.write_text('sex,hired,height\nF,1,"tall\nM,0,6"\n' + "F,0,5\nM,1,6\n" * 5)
    assert list(ask("audit", path, "--decision", "hired", "--sensitive", "sex")) == ["joined_lines"]
