from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import fairgap
from benchmarks.alerts import DIFFERENCE, RATIO, first_alert, table
from fairgap.verbs.monitor.alerts import log_evidence

ROLES = {"decision": "hired", "sensitive": "group=a", "date": "day"}
FLAGS = [word for name, value in ROLES.items() for word in (f"--{name}", value)]


def gap(rows, column="hired"):
    return rows.filter(group="b")[column].mean() - rows.filter(group="a")[column].mean()


def daily(first, last, seed=0):
    days = pl.date_range(first, last, eager=True)
    rows = table([0.1], 20 * len(days), seed)
    return rows.with_columns(day=days.gather(np.arange(rows.height) // 20))


def test_the_evidence_follows_its_recursion():
    """Worked by hand from the formula in docs/methods/monitoring.md."""
    expected = [0.954321, 0.971615, 1.484220, 20.487398, 899.944055]
    assert np.exp(log_evidence([0, 1, 2, 3, 3])) == approx(expected, abs=1e-6)


def test_at_the_limit_at_most_one_run_in_twenty_ever_alerts():
    runs = np.random.default_rng(0).normal(size=(200, 36))
    assert np.mean([log_evidence(z).max() >= np.log(20) for z in runs]) <= 0.05


@pytest.mark.parametrize("require, kept", [(DIFFERENCE, 0.05), (RATIO, 0.1)])
def test_a_breach_is_caught_soon_after_it_starts(require, kept):
    assert 6 < first_alert(require, [kept] * 6 + [kept + 0.08] * 6, seed=0) <= 10


def test_a_limit_on_a_difference_holds_both_ways_and_a_ratio_for_any_group():
    assert first_alert(DIFFERENCE, [-0.15] * 4, seed=0) <= 2
    alerts = fairgap.monitor(
        table([-0.25] * 4), **ROLES | {"sensitive": "group"}, require=RATIO
    ).alerts
    assert alerts["group", "reference"].rows() == [("a", "b")]


@settings(max_examples=4)
@given(st.integers(0, 10**6), st.booleans())
def test_adding_months_changes_no_earlier_evidence(seed, clustered):
    rows = table([0.2] * 3, 300, seed, hidden=0.2).with_row_index("row")
    rows = rows.with_columns(person=pl.col("row") // 2, age=pl.col("row") % 37).drop("row")
    # The later rows bring a new group, and make another one the largest.
    later = table([0] * 5, 900, seed + 1, hidden=0.2).tail(1_800)
    later = later.with_columns(
        pl.col("group").replace({"a": "b", "b": "c"}), person=1_000 + pl.int_range(pl.len()), age=40
    )
    roles = ROLES | {"sensitive": "group", "require": RATIO, "min_group": 0.1}
    roles["cluster" if clustered else "ignore"] = "person"
    before = fairgap.monitor(rows, **roles)
    after = fairgap.monitor(pl.concat([rows, later], how="vertical_relaxed"), **roles)
    earlier = after.evidence.filter(pl.col("period") <= "2020-03")
    assert earlier.drop("progress").equals(before.evidence.drop("progress"))
    assert earlier["progress"].to_list() == approx(before.evidence["progress"].to_list(), rel=1e-9)
    assert after.evidence.filter(group="c")["period"].min() == "2020-04"


@pytest.mark.parametrize(
    "every, names",
    [
        ("week", ["2024-W52", "2025-W01"]),
        ("month", ["2024-12", "2025-01"]),
        ("quarter", ["2024-Q4", "2025-Q1"]),
        ("year", ["2024", "2025"]),
    ],
)
def test_each_period_has_the_gap_of_its_own_rows(every, names):
    rows = daily(date(2024, 12, 23), date(2025, 1, 5))
    result = fairgap.monitor(rows, **ROLES, every=every)
    assert result.periods["period"].to_list() == names
    start = date.fromisoformat(result.periods["start"][1])
    expected = [gap(rows.filter(side)) for side in (pl.col("day") < start, pl.col("day") >= start)]
    gaps = result.comparisons.filter(by="day", group="b", contrast="difference")
    assert gaps["estimate"].to_list() == approx(expected)
    assert result.changes["estimate"].item() == approx(expected[1] - expected[0])


def test_partial_and_empty_periods_are_marked_and_undated_rows_counted():
    rows = daily(date(2024, 1, 20), date(2024, 5, 30)).filter(pl.col("day").dt.month() != 3)
    rows = rows.with_columns(day=pl.when(pl.int_range(pl.len()) >= 7).then("day"))
    result = fairgap.monitor(rows, **ROLES, require=RATIO)
    assert result.periods["status"].to_list() == [
        "partial",
        "complete",
        "empty",
        "complete",
        "partial",
    ]
    assert result.evidence["period"].to_list() == ["2024-02", "2024-03", "2024-04"]
    assert result.table["undated_rows"] == 7 == rows.height - result.periods["rows"].sum()
    assert fairgap.monitor(rows, **ROLES, until="2024-05-31").periods["status"][-1] == "complete"


def test_a_stray_date_does_not_start_the_watch():
    rows = table([0.3] * 3)
    stray = rows.head(2).with_columns(day=date(2018, 1, 1))
    assert (
        fairgap.monitor(pl.concat([stray, rows]), **ROLES, require=RATIO, as_is="day")
        .alerts["period"]
        .item()
        == "2020-01"
    )


def test_a_change_that_comes_from_the_mix_is_told_from_one_that_does_not():
    random, rows = np.random.default_rng(1), table([0] * 13, 4_000)
    is_last, member = (
        (rows["day"] == date(2021, 1, 1)).to_numpy(),
        (rows["group"] == "b").to_numpy(),
    )
    risky = random.random(rows.height) < 0.3 + 0.4 * member * is_last
    hired = random.random(rows.height) < 0.8 - 0.5 * risky - 0.1 * member * is_last
    result = fairgap.monitor(rows.with_columns(risky=risky, hired=hired), **ROLES, control="risky")
    changes = result.changes.filter(period="2021-01")
    assert changes["against"].to_list() == ["2020-12", "2020-01"]
    for change in changes.to_dicts():
        assert change["estimate"] == approx(-0.3, abs=3 * change["se"])
        assert change["mix"] == approx(-0.2, abs=0.03)
    assert result.finding("gap_shift").facts["period"] == "2021-01"


def test_a_jump_in_blanks_is_a_finding():
    rows = table([0] * 6, 500).with_row_index()
    broken = (pl.col("day") >= date(2020, 4, 1)) & (pl.col("index") % 3 == 0)
    rows = rows.with_columns(
        income=pl.when(~broken).then(pl.col("index") % 50),
        steady=pl.when(pl.col("index") % 4 > 0).then(1),
    )
    jumps = [f.facts for f in fairgap.monitor(rows, **ROLES).findings if f.code == "blank_jump"]
    assert [(jump["column"], jump["periods"]) for jump in jumps] == [("income", ["2020-04"])]


def test_unknown_groups_are_estimated_in_each_period():
    rows = table([0.2] * 3, 3_000, hidden=0.55)
    gaps = fairgap.monitor(rows, **ROLES).comparisons.filter(by="day", group="b", contrast="ratio")
    robust, known = (
        gaps.filter(method=method)["estimate"].mean() for method in ("robust", "known")
    )
    assert known < 0.53 < robust < 0.67


def test_a_folder_of_months_exits_with_one_on_an_alert(cli, tmp_path):
    for (day,), month in table([0.2] * 3).group_by("day"):
        month.write_csv(tmp_path / f"{day}.csv")
    assert cli("monitor", tmp_path, *FLAGS, "--require", DIFFERENCE).status == 1
    assert cli("monitor", tmp_path, *FLAGS, "--require", "selection_rate.ratio>=0.3").status == 0
    assert "--until" in cli("monitor", tmp_path, *FLAGS, "--until", "2019-01-01").refusal()


def test_dates_that_span_too_many_periods_are_refused():
    rows = table([0], 10).with_columns(day=pl.Series([date(1900, 1, 1), date(2024, 1, 1)] * 5))
    with pytest.raises(fairgap.InputError, match="1900-01-01"):
        fairgap.monitor(rows, **ROLES)


def counted_months(months, scale=1):
    """b is hired at 40% and a at 60%, but most of b's rejected online applicants have no group."""
    cells = [("a", 0, 1, 540), ("a", 0, 0, 360), ("a", 1, 1, 60), ("a", 1, 0, 8)]
    cells += [("b", 0, 1, 40), ("b", 0, 0, 60), ("b", 1, 1, 360), ("b", 1, 0, 108)]
    rows = [
        (date(2024, month, 28), *cell, people * scale)
        for month in range(1, months + 1)
        for *cell, people in [*cells, (None, 1, 0, 32 + 432)]
    ]
    return pl.DataFrame(rows, ["day", "group", "online", "hired", "people"], orient="row")


def test_counts_with_unknown_groups_give_the_estimates_and_the_alert_of_their_rows():
    counted = counted_months(3)
    rows = counted.select(pl.exclude("people").repeat_by("people").explode())
    results = (
        fairgap.monitor(counted, **ROLES, require=RATIO, count="people"),
        fairgap.monitor(rows, **ROLES, require=RATIO),
    )
    keys = {"by": "day", "group": "b", "contrast": "ratio", "method": "robust"}
    of_counts, of_rows = (each.comparisons.filter(**keys)["estimate"].to_list() for each in results)
    assert of_counts == approx(of_rows, abs=0.01)
    assert of_counts == approx([0.4 / 0.6] * 3, abs=0.03)
    assert results[0].alerts.height == 1 and results[0].alerts.equals(results[1].alerts)


def test_counts_too_large_to_repeat_keep_their_estimate(monkeypatch):
    monkeypatch.setattr("fairgap.verbs.monitor.periods._MOST_EXPANDED", 2_000)
    gaps = fairgap.monitor(counted_months(1, scale=3), **ROLES, count="people").comparisons
    gap = gaps.filter(by="day", group="b", contrast="ratio", method="robust").row(0, named=True)
    assert (gap["estimate"], gap["n"]) == approx((0.4 / 0.6, 3_000), rel=0.04)


def test_both_figures_lead_as_in_an_audit():
    roles = {"decision": "hired", "sensitive": "group=a", "count": "people"}
    audit = fairgap.audit(counted_months(2), **roles).findings[0].facts
    facts = fairgap.monitor(counted_months(2), **roles, date="day").findings[0].facts
    assert (facts["status"], facts["method"]) == (audit["status"], "known")
    # Among the recorded people it is a that fares worse, so both figures are a's against b.
    assert (facts["group"], facts["estimate"]) == ("a", approx(600 / 968 - 400 / 568))
    assert facts["other"] == approx(audit["other"], abs=0.005)
    assert facts["other"]["estimate"] == approx(0.2, abs=0.02)


def test_a_rare_harm_is_followed_and_limited_by_its_own_rate():
    rows = table([-0.06] * 4, rate=0.03).rename({"hired": "searched"})
    roles = ROLES | {"decision": "searched", "unfavorable": True}
    result = fairgap.monitor(rows, **roles)
    assert set(result.conclusions["measure"]) == {"adverse_rate"}
    last = rows.filter(day=date(2020, 4, 1))
    harmed = [last.filter(group=name)["searched"].mean() for name in "ba"]
    [trend] = [each for each in result.document().exhibits if each.main]
    shown = [cell.text for cell in next(iter(trend.table.cells()))]
    assert shown[2:] == [*(f"{rate:.1%}" for rate in harmed), f"{harmed[0] / harmed[1]:.3f}"]
    advised = result.finding("next_step").facts["flags"][1]
    assert fairgap.monitor(rows, **roles, require=advised).alerts.height == 1


def test_a_gap_in_one_period_leads_if_the_whole_table_hides_it():
    facts = fairgap.monitor(table([-0.1, -0.1, 0.2]), **ROLES).findings[0].facts
    assert (facts["slice"], facts["group"], facts["status"]) == ("2020-03", "b", "worse")
