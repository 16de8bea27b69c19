"""Blank controls are filled by default, in every verb, and a true gap of zero stays unclear."""

import numpy as np
import polars as pl
import pytest

import fairgap
from benchmarks.false_gaps import table
from fairgap.verbs import demo

ROLES = {"sensitive": "group=A", "control": "x,z"}
FIGURES = ("estimate", "low", "high")


def adjusted(result):
    return result.conclusions.filter("adjusted", pl.col("by").is_null()).row(0, named=True)


def figures(result):
    return [adjusted(result)[name] for name in FIGURES]


@pytest.mark.slow
@pytest.mark.parametrize("unknown", [0, 0.3])
@pytest.mark.parametrize(
    ("setting", "role"), [("blank", "decision"), ("blank", "score"), ("U with blanks", "score")]
)
def test_filling_finds_no_gap_where_a_flag_does(setting, role, unknown):
    frame = table(setting, role, unknown, seed=0, rows=12_000)
    keywords = {role: "y", **ROLES, "confidence": 0.999}
    filled = fairgap.audit(frame, **keywords)
    flagged = fairgap.audit(frame, **keywords, blanks="indicator")
    assert filled.design.control_blanks == {"x": "impute"}
    assert (adjusted(filled)["status"], adjusted(flagged)["status"]) == ("unclear", "worse")


def test_a_blank_title_is_filled_with_one_that_pays_alike():
    rng = np.random.default_rng(0)
    member = rng.random(6_000) < 0.5
    level = (rng.beta(2, np.where(member, 4, 2)) * 300).astype(int)
    title = pl.Series([f"post{each}" for each in level]).set(
        pl.Series(rng.random(6_000) < 0.3), None
    )
    columns = {"y": level / 60 + 0.3 * rng.normal(size=6_000), "group": np.where(member, "B", "A")}
    keywords = {"score": "y", "sensitive": "group=A", "control": "title"}
    frame = pl.DataFrame(columns | {"title": title})
    assert adjusted(fairgap.audit(frame, **keywords))["status"] == "unclear"
    assert adjusted(fairgap.audit(frame, **keywords, blanks="indicator"))["status"] == "worse"


def test_every_verb_gives_the_same_gap_in_any_order_of_rows_and_controls():
    frame = table("blank", "score", 0, seed=1, rows=600).with_columns(pay=pl.col("y").exp())
    frame = frame.with_columns(y=pl.col("pay").log(), site=pl.int_range(600) % 2)
    keywords = {**ROLES, "features": [], "as_is": "pay"}
    expected = figures(fairgap.audit(frame, score="y", **keywords))
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    for result in (
        fairgap.explain(frame, score="y", **keywords),
        fairgap.pay(frame, pay="pay", **keywords),
        fairgap.audit(shuffled, score="y", **keywords | {"control": "z,x"}, by="site"),
    ):
        assert figures(result) == pytest.approx(expected)


def test_counts_give_what_their_rows_give():
    frame = table("blank", "decision", 0, seed=0).with_columns(pl.col("x", "z").round() + 0.5)
    counted = frame.group_by(frame.columns, maintain_order=True).len("people")
    rows = fairgap.explain(frame, decision="y", **ROLES)
    assert rows.subject.control_blanks == {"x": "impute"}
    counts = fairgap.explain(counted, decision="y", count="people", **ROLES)
    assert figures(counts) == pytest.approx(figures(rows))


def test_each_period_is_filled():
    frame = table("blank", "score", 0, seed=0, rows=9_000)
    frame = frame.with_columns(day=np.resize(["2025-01-31", "2025-02-28"], 9_000))
    for blanks, status in ((None, "unclear"), ("indicator", "worse")):
        result = fairgap.monitor(frame, score="y", date="day", blanks=blanks, **ROLES)
        assert set(result.conclusions.filter("adjusted")["status"]) == {status}


def test_a_few_harmless_blanks_are_only_flagged():
    frame = table("logarithm", "score", 0, seed=0)
    frame = frame.with_columns(frame["z"].scatter([3, 5], None))
    result = fairgap.audit(frame, score="y", **ROLES)
    assert result.design.control_blanks == {"z": "indicator"}
    assert figures(result) == figures(fairgap.audit(frame, score="y", blanks="indicator", **ROLES))


def test_dropping_compares_the_complete_rows_in_audit_and_pay():
    frame = table("blank", "score", 0, seed=0, rows=500).with_columns(pay=pl.col("y").exp())
    for verb, outcome in ((fairgap.audit, {"score": "y"}), (fairgap.pay, {"pay": "pay"})):
        keywords = outcome | ROLES | {"features": [], "as_is": "pay"}
        dropped = verb(frame, blanks="drop", **keywords)
        assert figures(dropped) == pytest.approx(figures(verb(frame.drop_nulls(), **keywords)))


def test_raises_close_the_gap_that_the_report_leads_with(tmp_path):
    frame = table("blank", "score", 0, seed=0, rows=1_000)
    pay = 40_000 * (0.1 * pl.col("y") - 0.05 * (pl.col("group") == "B")).exp()
    frame = frame.with_columns(y=pay.round())
    result = fairgap.pay(frame, pay="y", raises=tmp_path / "raises.csv", **ROLES)
    assert result.remedy.gap_before == pytest.approx(adjusted(result)["estimate"])
    assert result.remedy.gap_before == pytest.approx(-0.05, abs=0.012)
    assert result.remedy.gap_after == pytest.approx(0, abs=1e-4)


@pytest.mark.slow
def test_the_demo_leads_with_its_true_gap():
    keywords = {"decision": "admitted", "sensitive": "sex=Male", "ignore": "ethnicity"}
    result = fairgap.explain(demo.admissions(), control="programme,gpa,test_score", **keywords)
    assert adjusted(result)["estimate"] == pytest.approx(demo.true_gap(), abs=0.02)


def test_the_shared_blank_case_has_no_gap(shared):
    keywords = {"pay": "salary", "sensitive": "sex=M", "control": "years"}
    result = fairgap.pay(shared / "cases/blank_control.csv", **keywords)
    assert adjusted(result)["status"] == "unclear"
