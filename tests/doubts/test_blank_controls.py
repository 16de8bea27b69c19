import json

import pytest

import fairgap
from benchmarks.false_gaps import table

ROLES = ("--sensitive", "group=A", "--control", "x,z")


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["audit", "explain"])
@pytest.mark.parametrize("role", ["--decision", "--score"])
def test_blanks_that_may_not_apply_are_asked_about(ask, tmp_path, verb, role):
    table("does not apply", role[2:], 0, seed=0, rows=4_000).write_csv(tmp_path / "t.csv")
    asked = ask(verb, tmp_path / "t.csv", role, "y", *ROLES, "--json", "-")
    [(code, asked)] = asked.items()
    assert (code, asked.question.column) == ("blank_control_may_not_apply", "x")
    flagged, filled = (
        next(each for each in json.loads(run.out)["conclusions"] if each["adjusted"])
        for run in asked.runs
    )
    assert flagged["status"] == "unclear"
    assert filled["estimate"] != flagged["estimate"]


def test_as_is_asks_nothing():
    frame = table("does not apply", "score", 0, seed=0)
    result = fairgap.audit(frame, score="y", sensitive="group=A", control="x,z", as_is="x")
    assert result.design.control_blanks == {"x": "impute"}
