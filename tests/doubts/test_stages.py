import polars as pl
import pytest

import fairgap


def funnel(*rows):
    return pl.DataFrame(rows, ["sex", "screened", "hired", "people"], orient="row")


def audited(table, *stages, **more):
    return fairgap.audit(table, stage=stages, count="people", sensitive="sex=M", **more)


def ratios(result):
    return dict(result.impact.filter(group="F").select("outcome", "ratio").rows())


ROWS = [
    *(("M", 0, 0, 200), ("M", 1, 0, 100), ("M", 1, 1, 100)),
    *(("F", 0, 0, 300), ("F", 1, 0, 50), ("F", 1, 1, 50)),
]
PEOPLE = ("--count", "people", "--sensitive", "sex=M")


def test_the_order_that_fits_is_offered_and_overrules_the_first(ask, saved):
    path = saved(funnel(*ROWS))
    asked = ask("audit", path, "--stage", "hired", "--stage", "screened", *PEOPLE)["stage_order"]
    answer = asked.question.answers[0].keywords["stage"]
    result = audited(path, "HIRED", "screened", *answer)
    assert ratios(result) == {"screened": 0.5, "hired": 1, "(all stages)": 0.5}
    kept = audited(path, "hired", "screened", as_is="hired")
    assert kept.finding("lost_at_first_failure").facts["rows"] == 150


def test_many_who_go_on_after_a_failure_are_asked_about(ask, saved):
    path = saved(funnel(*ROWS, ("F", 0, 1, 100)))
    asked = ask("audit", path, "--stage", "screened", "--stage", "hired", *PEOPLE)["stage_order"]
    waived = audited(path, "screened", "hired", **asked.question.answers[0].keywords)
    assert waived.impact.filter(group="F", outcome="(all stages)")["selected"].item() == 150


def test_a_few_exceptions_are_only_counted():
    result = audited(funnel(*ROWS, ("F", 0, 1, 2)), "screened", "hired")
    assert result.finding("lost_at_first_failure").facts["rows"] == 2


def test_a_long_table_is_judged_on_every_row():
    table = pl.select(sex=pl.int_range(30_000) % 2, screened=1, hired=pl.int_range(30_000) > 25_000)
    table = table.with_columns(screened=pl.int_range(30_000) > 22_000)
    with pytest.raises(fairgap.OpenQuestions) as raised:
        fairgap.audit(table, stage=["hired", "screened"], sensitive="sex")
    assert [question.code for question in raised.value.questions] == ["stage_order"]
