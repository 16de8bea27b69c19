"""A leak is judged on the rows that the other questions' first answers would leave."""

import polars as pl
import pytest

import fairgap

ROW = pl.int_range(600)
CODES = {"column": "action_taken", "values": ("1", "3", "4")}
WORDS = {"column": "status", "values": ("Approved", "Denied", "Withdrawn")}


@pytest.mark.parametrize("outcome", [CODES, WORDS])
@pytest.mark.parametrize("leaks", [False, True])
def test_blanks_of_undecided_cases_are_no_leak(outcome, leaks):
    column, (good, _, undecided) = outcome["column"], outcome["values"]
    table = pl.select(
        (ROW % 3).replace_strict(dict(enumerate(outcome["values"]))).alias(column),
        sex=(ROW % 2).replace_strict({0: "M", 1: "F"}),
        derived_race=pl.lit("White"),
        loan_type=1,
        income=ROW * 7 % 101,
    )
    is_filled = pl.col(column) == good if leaks else pl.col(column) != undecided
    table = table.with_columns(ratio=pl.when(is_filled).then(ROW * 11 % 97))
    with pytest.raises(fairgap.OpenQuestions) as error:
        fairgap.explain(
            table, decision=column, favorable=good, sensitive="sex=M", control="income,ratio"
        )
    assert [question.column for question in error.value.questions] == [column, *["ratio"] * leaks]


@pytest.mark.slow
def test_a_leak_question_writes_a_date_as_one(ask, saved, tmp_path):
    sex = ["F", "M"] * 150
    days = ["2024-01-15", "2024-02-20"] * 150
    table = saved({"sex": sex, "day": days, "x": list(range(7, 37)) * 10, "hired": [0, 1, 1] * 100})
    asked = ask("fit", table, "--target", "hired", "--sensitive", "sex", "--out", tmp_path / "m")
    assert any("2024-01-15" in asked[code].question.text for code in asked)
