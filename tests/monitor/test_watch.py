"""Late groups, thin periods, returning people, and runs that cannot judge."""

import re
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import fairgap
from benchmarks.alerts import RATIO, alerts_of_the_verb, late_groups, returning, table, watches
from fairgap.verbs.monitor.alerts import alert_frame, log_evidence

ROLES = {"decision": "hired", "sensitive": "group=a", "date": "day", "require": RATIO}
FLAGS = [word for name, value in ROLES.items() for word in (f"--{name}", value)]


def counted(months):
    """Each month maps a group to how many were hired, and of how many."""
    rows = [
        (date(2020 + month // 12, month % 12 + 1, 28), group, hired, people)
        for month, groups in enumerate(months)
        for group, (chosen, size) in groups.items()
        for hired, people in ((1, chosen), (0, size - chosen))
    ]
    return pl.DataFrame(rows, ["day", "group", "hired", "people"], orient="row")


def watch(months, **roles):
    return fairgap.monitor(counted(months), **ROLES | roles, count="people")


FAIR = {"a": (240, 400), "b": (235, 400)}


@pytest.mark.parametrize("sensitive", ["group=a", "group"])
def test_a_group_that_appears_late_is_watched(sensitive):
    result = watch([FAIR] * 2 + [FAIR | {"c": (20, 200)}] * 2, sensitive=sensitive)
    assert result.alerts["group", "period", "since"].rows() == [("c", "2020-03", "2020-03")]


def test_late_groups_share_a_fifth_of_the_chance_of_a_false_alert():
    few = {"a": (6, 12), "b": (6, 12)}
    result = watch([few, few | {"c": (1, 2)}, few | {"d": (1, 2)}])
    # Before any bet E is 1, so the progress is the pair's own α.
    opening = result.evidence.unique("group", keep="first", maintain_order=True)
    assert opening["progress"].to_list() == approx([0.04, 0.01 / 2, 0.01 / 6])


def test_thin_weeks_are_pooled():
    rows = [
        (date(2024, 1, 7) + timedelta(weeks=week), group, group == "a")
        for week in range(12)
        for group in "aaabbb"
    ]
    rows = pl.DataFrame(rows, ["day", "group", "hired"], orient="row")
    result = fairgap.monitor(rows, **ROLES, every="week")
    # At a rate of a half, ten of each outcome take twenty people, and so seven weeks.
    assert result.alerts["period", "since"].rows() == [("2024-W07", "2024-W01")]


def test_a_small_group_that_is_never_hired_alerts_within_a_year():
    assert watch([{"a": (40, 400), "b": (0, 12)}] * 12).alerts["group"].to_list() == ["b"]


def test_pooling_makes_no_gap_of_when_a_group_applies():
    """Both have the same rate in each month, but b comes mostly in the lean ones."""
    rich, lean = {"a": (900, 1_000), "b": (9, 10)}, {"a": (10, 100), "b": (9, 90)}
    result = watch([rich, lean] * 8)
    assert result.evidence["judged_from"].null_count() and result.evidence["progress"].max() < 0.05


@pytest.mark.parametrize("fair_months", [0, 4])
def test_an_alert_says_since_when(fair_months):
    result = watch([FAIR] * fair_months + [{"a": (240, 400), "b": (160, 400)}] * 6)
    facts = result.finding("breach").facts
    assert (facts["since"], facts["from_start"]) == (f"2020-0{fair_months + 1}", not fair_months)
    assert facts["period"] > facts["since"]


@pytest.mark.parametrize(
    "months, status, unjudged",
    [
        ([{"a": (2, 4), "b": (1, 4)}] * 3, 3, {"a": 12, "b": 12}),
        ([{"a": (20, 400), "b": (20, 400), "c": (0, 12)}] * 3, 3, {"c": 36}),
        ([FAIR | {"c": (1, 3)}] * 3, 0, {"c": 9}),
        ([FAIR] * 3 + [{"b": (0, 50)}], 3, {"b": 50}),
        ([{"a": (300, 300), "b": (300, 300)}] * 2 + [FAIR], 0, {}),
    ],
    ids=["nothing", "a group of 36", "a group of 9", "the reference left", "all hired"],
)
def test_a_run_that_could_not_judge_exits_with_three(cli, tmp_path, months, status, unjudged):
    counted(months).write_csv(path := tmp_path / "months.csv")
    assert cli("monitor", path, *FLAGS, "--count", "people").status == status
    assert dict(watch(months).unjudged["group", "people"].rows()) == unjudged


def test_the_same_outcomes_of_the_same_people_are_not_new_evidence():
    month = counted([{"a": (120, 200), "b": (84, 200)}])
    people = month.select(pl.exclude("people").repeat_by("people").explode())
    people = people.with_row_index("person_id")
    rows = pl.concat(people.with_columns(day=date(2020, month, 28)) for month in range(1, 13))
    assert fairgap.monitor(rows.drop("person_id"), **ROLES).alerts.height == 1
    result = fairgap.monitor(rows, **ROLES)
    assert result.examined.cluster == "person_id"
    assert result.alerts.is_empty() and not result.undecided


def test_a_breach_among_returning_people_is_still_caught():
    rows = returning([0] * 6 + [0.45] * 6, seed=0, repeat=0.3)
    assert fairgap.monitor(rows, **ROLES, cluster="person_id").alerts["since"].item() == "2020-07"


def test_thin_periods_are_pooled_with_proxies_alone():
    rows = table([0.45] * 12, 60)
    noise = np.random.default_rng(0).uniform(0, 0.1, rows.height)
    chance = np.where(rows["group"] == "b", 1 - noise, noise)
    rows = rows.drop("group").with_columns(p_a=1 - chance, p_b=chance)
    roles = ROLES | {"sensitive": None, "proxy": ["a=p_a", "b=p_b"]}
    assert fairgap.monitor(rows, **roles).alerts["group"].to_list() == ["b"]


def test_counts_with_unknown_groups_raise_no_alert_that_their_rows_would_not():
    """Both groups are hired at 60%. Half of the online hires, mostly b's, have no group."""
    cells = [("a", 0, 1, 1_100), ("a", 1, 1, 50), ("a", 0, 0, 700), ("a", 1, 0, 100)]
    cells += [("b", 0, 1, 60), ("b", 1, 1, 120), ("b", 0, 0, 100), ("b", 1, 0, 100)]
    cells = [(date(2024, m, 28), *cell) for m in (1, 2, 3) for cell in [*cells, (None, 1, 1, 170)]]
    rows = pl.DataFrame(cells, ["day", "group", "online", "hired", "people"], orient="row")
    roles = ROLES | {"count": "people", "require": "selection_rate.ratio>=0.95"}
    assert fairgap.monitor(rows, **roles, method="known").alerts.height == 1
    result = fairgap.monitor(rows, **roles)
    gaps = result.comparisons.filter(by="day", group="b", contrast="ratio", method="robust")
    assert gaps["estimate"].to_list() == approx([1] * 3, abs=0.03)
    assert result.alerts.is_empty() and not result.undecided


def test_a_pool_of_scores_has_the_error_of_all_its_rows():
    """Two people a month in each group. The tenth, in May, completes the first pool."""
    pay = np.random.default_rng(0).normal(size=(5, 2, 2)) + np.array([[10], [8]])
    days = [date(2020, month, 28) for month in range(1, 6) for _ in range(4)]
    rows = pl.DataFrame({"day": days, "group": list("aabb") * 5, "points": pay.ravel()})
    roles = ROLES | {"decision": None, "score": "points", "require": "mean_score.difference>=-1"}
    evidence = fairgap.monitor(rows, **roles).evidence
    assert evidence["judged_from", "period"].rows() == [("2020-01", "2020-05")]
    welch = stats.ttest_ind(pay[:, 0].ravel() - 1, pay[:, 1].ravel(), equal_var=False).statistic
    z = welch * stats.norm.ppf(0.975) / stats.t.ppf(0.975, 9)
    assert evidence["progress"][-1] == approx(0.04 * np.exp(log_evidence([z])[0]), rel=0.1)


def test_a_report_has_one_count_of_complete_months(cli, tmp_path):
    """Eight months, of which the third is empty and the last unfinished. b joins in the second."""
    months = [{"a": FAIR["a"]}, FAIR, {}, *[FAIR] * 5]
    rows = counted(months)
    pl.concat([rows, rows.with_columns(pl.col("day").dt.offset_by("-27d"))]).write_csv(
        path := tmp_path / "months.csv"
    )
    run = cli("monitor", path, *FLAGS, "--count", "people")
    assert re.findall(r"(\d+)\s+(?:complete\s+)?months", run.out) == ["6", "6"]


@pytest.mark.parametrize("make", [table, late_groups, partial(returning, repeat=0.2)])
def test_the_benchmark_raises_the_alerts_of_the_verb(make):
    rows = make([0.1] * 4 + [0.45] * 10, seed=0)
    alerts = alerts_of_the_verb(rows, RATIO)
    assert alerts.height and alerts.equals(alert_frame(*watches(rows, RATIO)))


@pytest.mark.parametrize(
    ("column", "hidden", "is_told"),
    [("branch", "ab", False), ("branch", "b", True), ("is_b", "b", False)],
)
def test_a_column_that_gives_the_group_is_used_or_its_loss_is_told(column, hidden, is_told):
    rows = table([0] * 3, 1_000).with_columns((pl.col("group") == "b").alias(column))
    is_hidden = pl.col("group").is_in([*hidden]) & pl.col("hired") & (pl.int_range(3_000) % 5 < 2)
    result = fairgap.monitor(rows.with_columns(group=pl.when(~is_hidden).then("group")), **ROLES)
    told = [finding for finding in result.findings if finding.code == "twin_in_doubt"]
    assert [(bool(f.place), f.facts["group"]) for f in told] == [(True, "b")] * is_told
    if hidden == "ab":
        estimate = result.rates.filter(pl.col("by").is_null(), method="robust", group="b")
        assert estimate["estimate"].item() == approx(
            rows.filter(group="b")["hired"].mean(), abs=0.01
        )
