"""Raises for the gaps within categories, and what is said beside their cost."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import fairgap

ROLES = {"pay": "pay", "sensitive": "sex=M", "control": "job,years", "by": "job"}


def hospital(doctors=-0.1, nurses=0.04):
    """The arguments are the women's gaps in log pay."""
    random, sizes = np.random.default_rng(0), [30, 30, 150, 150]
    is_doctor, is_woman = np.repeat([1, 1, 0, 0], sizes), np.repeat([0, 1, 0, 1], sizes)
    years = random.integers(0, 20, 360)
    logs = is_doctor + 0.01 * years + is_woman * np.where(is_doctor, doctors, nurses)
    return pl.DataFrame(
        {
            "sex": np.where(is_woman, "F", "M"),
            "job": np.where(is_doctor, "doctor", "nurse"),
            "years": years,
            "pay": (40_000 * np.exp(logs + random.normal(0, 0.03, 360))).round(),
        }
    )


def planned(table, tmp_path, **keywords):
    result = fairgap.pay(table, **ROLES | keywords, raises=tmp_path / "raises.csv")
    written = pl.read_csv(tmp_path / "raises.csv")
    return result, written.with_columns(new=pl.col("pay") + pl.col("raise"))


def gap(written):
    return -smf.ols("np.log(new) ~ sex + years + job", written.to_pandas()).fit().params["sex[T.M]"]


@pytest.mark.parametrize("sensitive", ["sex=M", "sex"])
@pytest.mark.parametrize("nurses", [0.04, 0.015, -0.009])
def test_a_clear_gap_in_one_category_is_closed_too(nurses, sensitive, tmp_path):
    result, written = planned(hospital(nurses=nurses), tmp_path, sensitive=sensitive)
    [doctors] = (each for each in result.remedy.category_gaps if each.slice == "doctor")
    assert doctors.gap_before == pytest.approx(-0.1, abs=0.02)
    assert doctors.gap_after == pytest.approx(gap(written.filter(job="doctor")), abs=1e-9)
    assert result.remedy.closed and abs(doctors.gap_after) < 1e-4 and gap(written) > -1e-4
    assert written.filter(sex="M")["raise"].sum() == 0
    assert (written.filter(job="nurse")["raise"].sum() > 0) == (nurses < 0)


def test_a_budget_that_leaves_a_category_behind_closes_nothing(tmp_path):
    result, written = planned(hospital(), tmp_path, budget=100_000)
    assert gap(written) > 0 > gap(written.filter(job="doctor")) + 0.03
    assert (result.remedy.closed, result.remedy.limit) == (False, "budget")
    assert "doctor" in result.finding("remedy").text


def test_a_clear_gap_against_the_reference_is_named(tmp_path):
    result, _ = planned(hospital(doctors=0.0), tmp_path)
    assert result.remedy.raised == 0 and result.finding("remedy").facts["caveats"]


def test_the_raises_that_stop_at_the_default_cap_are_counted(tmp_path):
    result, written = planned(hospital(doctors=-0.18), tmp_path)
    at_cap = written.filter(pl.col("raise") == (0.2 * pl.col("pay")).floor()).height
    assert result.remedy.capped == at_cap > 0
    assert f" {at_cap} of the raises" in result.finding("remedy").text


@pytest.mark.parametrize(("shift", "is_clear"), [(-0.009, False), (-0.05, True)])
def test_the_cost_of_a_gap_that_is_not_clear_says_so(shift, is_clear, tmp_path):
    result, _ = planned(hospital(shift, shift).filter(job="nurse"), tmp_path, by=None)
    assert result.remedy.cost > 0 and result.finding("adjusted_gap").facts["clear"] == is_clear
    assert bool(result.finding("remedy").facts["caveats"]) != is_clear


def test_what_rounding_leaves_of_one_womans_gap_is_closed(tmp_path):
    pay = [30_000, 31_000, 33_001, 34_000, 35_000, 28_000, *range(20_000, 20_010)]
    table = pl.DataFrame({"sex": ["M"] * 5 + ["F"] * 11, "job": ["a"] * 6 + ["b"] * 10, "pay": pay})
    result, written = planned(table, tmp_path, control="job", by=None, min_cell=1)
    assert written["new"][5] == int(np.exp(np.log(pay[:5]).mean()))
    assert result.remedy.closed and result.remedy.gap_after < 0
    assert "too little to go on" in result.finding("adjusted_certainty").text


def test_a_gap_that_no_category_shows_is_said_to_be_so():
    table = hospital(0, 0).filter(
        (pl.col("job") == "nurse") | ~pl.int_range(360).is_between(30, 52)
    )
    result = fairgap.pay(table, **ROLES | {"control": "years"})
    assert result.finding("categories_flagged").facts["only_overall"]
    assert result.finding("add_controls").facts["flags"] == ["--control", "job"]


@pytest.mark.parametrize(
    "name, formula, period",
    [("x", "pay/hours", "an hour"), ("monthly", "pay/12", "a month"), ("x", "pay/2", "period")],
)
def test_the_cost_has_its_period_and_its_share(name, formula, period, tmp_path):
    table, roles = hospital().with_columns(hours=2_000), ROLES | {"pay": name}
    result = fairgap.pay(table, **roles, compute={name: formula}, raises=tmp_path / "raises.csv")
    written = pl.read_csv(tmp_path / "raises.csv")
    [text] = (finding.text for finding in result.findings if finding.code == "remedy")
    assert period in text and f"{written['raise'].sum() / written[name].sum():.1%}" in text
