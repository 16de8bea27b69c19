from datetime import date

import numpy as np
import polars as pl
import pytest

import fairgap

MONITOR = ["--decision", "y", "--sensitive", "sex=M", "--date", "d", "--json", "-"]
ROLES = {"decision": "y", "sensitive": "sex=M"}


def decisions(rows=900, days=130, seed=0, strays=()):
    """From 1 January, so that 130 days end on 10 May. The `strays` take the last rows."""
    random = np.random.default_rng(seed)
    dates = (np.datetime64("2025-01-01") + random.integers(days, size=rows)).astype(str).tolist()
    return {
        "d": [*dates[: rows - len(strays)], *strays],
        "sex": random.choice(["F", "M"], rows).tolist(),
        "y": random.integers(2, size=rows).tolist(),
    }


def two_ways(rows=600):
    """The first of each month, or the first twelve days of January."""
    return decisions(rows) | {"d": [f"01/{1 + row % 12:02}/2024" for row in range(rows)]}


def codes(verb, table, **keywords):
    try:
        verb(table, **keywords)
    except fairgap.OpenQuestions as error:
        return [question.code for question in error.questions]
    return []


@pytest.mark.parametrize(
    ("stray", "answers"),
    [("2052-03-01", 2), ("2025-11-01", 2), ("9999-12-31", 1), ("1900-01-01", 1), ("1970-01-01", 2)],
)
def test_a_stray_date_is_asked_about_by_its_row(ask, saved, stray, answers):
    asked = ask("monitor", saved(decisions(strays=[stray])), *MONITOR)["stray_date"]
    assert "row 900" in asked.question.text and stray in asked.question.text
    assert len(asked.runs) == answers
    result = asked.runs[0].json
    assert [period["status"] for period in result["periods"]] == ["complete"] * 4 + ["partial"]
    assert result["table"]["undated_rows"] == 1


@pytest.mark.parametrize(
    "strays",
    [
        ["9999-12-31"] * 600,
        ["1900-01-01", *(f"2052-03-{day:02}" for day in range(1, 9))],
        ["9999-12-31"] * 300 + ["2026-01-05"] * 5,
    ],
    ids=["placeholders", "both ends", "one behind another"],
)
def test_one_answer_blanks_many_strays(ask, saved, strays):
    result = ask("monitor", saved(decisions(strays=strays)), *MONITOR)["stray_date"].runs[0].json
    assert (len(result["periods"]), result["table"]["undated_rows"]) == (5, len(strays))


def test_a_stray_beyond_until_cannot_be_called_real(ask, saved):
    path = saved(decisions(strays=["2052-03-01"]))
    [run] = ask("monitor", path, *MONITOR, "--until", "2025-05-31")["stray_date"].runs
    assert run.json["periods"][-1]["status"] == "complete"


def test_a_stray_is_found_among_stored_dates_beyond_any_sample():
    table = pl.DataFrame(decisions(120_000, strays=["2052-03-01"]))
    table = table.with_columns(pl.col("d").str.to_date())
    with pytest.raises(fairgap.OpenQuestions, match="row 120000") as raised:
        fairgap.monitor(table, date="d", **ROLES)
    answer = raised.value.questions[0].answers[0].keywords
    periods = fairgap.monitor(table, date="d", **ROLES, **answer).periods
    assert periods["end"][-1] == str(date(2025, 5, 31))


@pytest.mark.parametrize(
    "table",
    [
        decisions(strays=["2025-06-02"]),
        decisions(strays=["2024-08-01"]),
        decisions(strays=[f"2026-03-{day:02}" for day in range(1, 29)] * 5),
        decisions(60, days=2_000),
        decisions(strays=["2000-04-01", "2010-04-01", "2020-04-01"] * 300),
    ],
    ids=["next month", "a trickle first", "a second wave", "sparse", "censuses"],
)
def test_ordinary_gaps_between_dates_raise_no_question(table):
    assert codes(fairgap.monitor, table, date="d", every="year", **ROLES) == []


def test_the_order_of_dates_is_asked_with_the_other_questions(ask, saved):
    table = two_ways()
    table["d"][-1] = "01/01/2062"
    asked = ask("monitor", saved(table), *MONITOR)
    assert list(asked) == ["date_order", "stray_date"]
    assert [len(run.json["periods"]) for run in asked["date_order"].runs] == [12, 1]


@pytest.mark.parametrize(
    "flags",
    [["--control", "d"], ["--where", "d<=2024-01-06"], ["--recode", "y=1 where d>=2024-01-09"]],
)
def test_an_audit_that_rests_on_the_order_asks(ask, saved, flags):
    asked = ask("audit", saved(two_ways()), *MONITOR[:4], "--json", "-", *flags)
    day_first, month_first = (run.json["comparisons"] for run in asked["date_order"].runs)
    assert day_first != month_first


def test_a_feature_is_asked_about_only_where_it_is_learned_from():
    assert codes(fairgap.audit, two_ways(), **ROLES) == []
    assert codes(fairgap.scan, two_ways(), **ROLES) == ["date_order"]
    assert codes(fairgap.compare, two_ways(), target="y", sensitive="sex") == ["date_order"]
    assert codes(fairgap.audit, two_ways(), control="d", as_is="d", **ROLES) == []


def test_another_column_does_not_decide_the_order():
    table = two_ways()
    table["hired"] = ["01/31/2020"] * 600
    assert codes(fairgap.monitor, table, date="d", **ROLES) == ["date_order"]
