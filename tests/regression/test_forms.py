"""Curves and levels for numeric controls, against SciPy, statsmodels and simulated truth."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.interpolate import CubicSpline

import fairgap
from benchmarks.false_gaps import table
from fairgap.regression.splines import bends, choose_knots

ROLES = {"sensitive": "group=A", "control": "x,z"}


def adjusted(result):
    return result.conclusions.filter("adjusted", pl.col("by").is_null()).row(0, named=True)


def explain(frame, role, **keywords):
    return fairgap.explain(frame, **{role: "y"}, **ROLES | keywords)


def test_bends_are_natural_splines_that_go_on_straight():
    knots, inside = np.array([1.0, 2, 4, 30, 900]), np.linspace(1, 900, 50)
    splines = CubicSpline(knots, np.eye(5)[:, 1:-1], bc_type="natural")
    assert bends(inside, tuple(knots)) == pytest.approx(splines(inside).T, abs=1e-6)
    far = bends(np.array([-50, 1e9]), tuple(knots)).T
    assert far[0] == pytest.approx(-51 * splines(1, 1), rel=1e-6)
    assert far[1] == pytest.approx((1e9 - 900) * splines(900, 1), rel=1e-6)


def test_a_common_zero_leaves_knots_for_the_other_values():
    values = np.append(np.zeros(950), np.arange(1.0, 51))
    assert len(choose_knots(values, np.ones(1_000), 6)) == 6
    assert choose_knots(np.arange(100.0) % 2, np.ones(100), 6) == ()


@pytest.mark.parametrize("role", ["decision", "score"])
def test_a_logarithm_gets_a_curve_and_no_gap(role):
    frame = table("logarithm", role, 0, seed=0, rows=6_000)
    curved, straight = explain(frame, role), explain(frame, role, linear="x")
    assert curved.subject.forms == {"x": "curve", "z": "line"}
    assert straight.subject.forms["x"] == "line"
    assert (adjusted(curved)["status"], adjusted(straight)["status"]) == ("unclear", "worse")


def test_the_curve_is_the_regression_on_a_natural_spline():
    frame = table("logarithm", "score", 0, seed=1)
    result = explain(frame, "score")
    x = frame["x"].to_numpy()
    knots = np.array(choose_knots(x, np.ones(len(x)), 9))
    splines, within = CubicSpline(knots, np.eye(9), bc_type="natural"), x.clip(*knots[[0, -1]])
    basis = splines(within) + splines(within, 1) * (x - within)[:, None]
    design = np.column_stack([frame["group"] == "B", frame["z"], basis])
    expected = sm.OLS(frame["y"].to_numpy(), design).fit().params[0]
    assert adjusted(result)["estimate"] == pytest.approx(expected)
    assert result.decomposition["estimate"].sum() == pytest.approx(result.steps["estimate"][0])


def test_whole_numbers_take_levels_where_no_curve_fits():
    rng = np.random.default_rng(0)
    member, steps = rng.random(4_000) < 0.5, rng.integers(20, size=4_000)
    x = 2 * steps + (rng.random(4_000) < np.where(member, 0.2, 0.8))
    y = 0.1 * x + 0.5 * (x % 2) + rng.normal(size=4_000)
    frame = pl.DataFrame({"y": y, "x": x, "group": np.where(member, "B", "A")})
    result = explain(frame, "score", control="x")
    design = np.column_stack([member, np.eye(40)[x]])
    assert result.subject.forms == {"x": "levels"}
    assert adjusted(result)["estimate"] == pytest.approx(sm.OLS(y, design).fit().params[0])


def test_a_curve_that_cancels_in_the_whole_table_still_serves_each_slice():
    rng = np.random.default_rng(0)
    member, north = rng.random((2, 6_000)) < 0.5
    x = rng.normal(size=6_000) * np.where(member == north, 0.5, 1.5)
    columns = {"group": np.where(member, "B", "A"), "site": np.where(north, "north", "south")}
    frame = pl.DataFrame(columns | {"x": x, "y": x**2 + rng.normal(size=6_000)})
    for verb in (fairgap.audit, fairgap.explain):
        result = verb(frame, score="y", sensitive="group=A", control="x", by="site")
        assert result.conclusions.filter("adjusted")["status"].to_list() == ["unclear"] * 3


def test_the_page_and_the_workbook_name_the_forms(tmp_path):
    import openpyxl

    frame = table("logarithm", "score", 0, seed=0).rename({"x": "turnover"})
    result = fairgap.audit(frame, score="y", sensitive="group=A", control="turnover,z")
    result.to_html(tmp_path / "a.html")
    result.to_xlsx(tmp_path / "a.xlsx")
    sheets = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = [str(cell) for sheet in sheets for row in sheet.values for cell in row]
    for lines in (cells, (tmp_path / "a.html").read_text().split("<li")):
        assert any("curve" in line and "turnover" in line for line in lines)


def test_hundreds_of_titles_fold_into_one_line():
    rng = np.random.default_rng(0)
    titles = rng.integers(300, size=3_000)
    columns = {"title": [f"post{title}" for title in titles], "y": titles + rng.normal(size=3_000)}
    frame = pl.DataFrame(columns | {"group": rng.choice(["A", "B"], 3_000)})
    result = explain(frame, "score", control="title")
    assert result.coefficients.height == 301
    assert result.to_html().count("title=post") == 0


def test_linear_names_a_control():
    with pytest.raises(fairgap.InputError, match="'y'"):
        explain(table("blank", "score", 0, seed=0, rows=100), "score", linear="y")


def test_the_shared_curved_case_has_no_gap(shared):
    keywords = {"score": "pay", "sensitive": "sex=M", "control": "sales"}
    assert adjusted(fairgap.audit(shared / "cases/curved.csv", **keywords))["status"] == "unclear"


def test_years_that_pay_more_in_one_job_get_a_slope_in_each():
    rng = np.random.default_rng(0)
    member = rng.random(3_000) < 0.5
    clerk, years = rng.random(3_000) < 0.2 + 0.6 * member, rng.gamma(4, 3 - member)
    y = np.where(clerk, 0.03, 0.003) * years - 0.5 * clerk + 0.1 * rng.normal(size=3_000)
    columns = {"group": np.where(member, "B", "A"), "job": np.where(clerk, "clerk", "admin")}
    frame = pl.DataFrame(columns | {"y": y, "years": years})
    result = explain(frame, "score", control="job,years")
    design = np.column_stack([member, years * clerk, years, clerk, np.ones(3_000)])
    expected = sm.OLS(y, design).fit().params
    assert result.subject.slopes_within == {"years": "job"}
    assert adjusted(result)["estimate"] == pytest.approx(expected[0])
    assert result.coefficients["estimate"][-1] == pytest.approx(expected[1])


def test_a_handful_whom_the_controls_fit_perfectly_show_no_clear_gap():
    x = np.array([1.3, 2.1, 3.7, 4.9, 1.1, 2.9, 3.1, 5.3, 6.7])
    member = np.arange(9) < 4
    columns = {"y": 10.7 + 0.013 * x - 0.21 * member, "x": x, "group": np.where(member, "B", "A")}
    assert adjusted(explain(pl.DataFrame(columns), "score", control="x"))["status"] == "too_few"
