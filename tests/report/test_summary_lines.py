"""What a summary must say beside a figure, for the figure not to mislead."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairgap
from fairgap.narrative.conclusions import fate
from tests.audit.lookup import counted, facts

BY_CHANCE = fate(0, "among comparable people")
STAGES = {"stage": ["screened", "hired"]}


def payroll():
    """Pay follows experience alone. Women have less of it in job A, and more in job B."""
    cells = [
        (sex, job, years + 8 * ((sex == "F") == (job == "B")), luck)
        for sex in "MF"
        for job in "AB"
        for years in range(20)
        for luck in (-900, -300, 300, 900)
    ]
    table = pl.DataFrame(cells, ["sex", "job", "years", "luck"], orient="row")
    return table.with_columns(salary=50_000 + 500 * pl.col("years") + pl.col("luck")).drop("luck")


@pytest.mark.parametrize(
    ("verb", "role", "code"),
    [
        ("explain", "score", "segment_gaps"),
        ("pay", "pay", "segment_gaps"),
        ("audit", "score", "stratum_gap"),
    ],
)
def test_a_slices_raw_gap_says_what_the_controls_leave(verb, role, code):
    roles = {role: "salary", "sensitive": "sex=M", "control": "years", "by": "job"}
    result = getattr(fairgap, verb)(payroll(), **roles)
    for finding in map(result.finding, ("conclusion", code)):
        assert abs(finding.facts["estimate"]) == approx(4_000)
        assert BY_CHANCE in finding.text


def test_a_slices_gap_that_the_controls_leave_is_not_explained_away():
    cut = 3_000 * ((pl.col("sex") == "F") == (pl.col("job") == "A"))
    table = payroll().with_columns(pl.col("salary") - cut)
    result = fairgap.audit(table, score="salary", sensitive="sex=M", control="years", by="job")
    assert fate(1, "among comparable people") in result.finding("stratum_gap").text


def funnel(**groups):
    fates = (None, None), (0, None), (1, None), (1, 0), (1, 1)
    people = {
        (None if race == "unknown" else race, *each): size
        for race, sizes in groups.items()
        for each, size in zip(fates, sizes, strict=True)
    }
    return counted("race screened hired", people)


@pytest.mark.parametrize("between", [0, 100])
def test_those_with_no_first_decision_count_among_those_who_left(between):
    table = funnel(White=(0, 400, 0, 300, 300), Black=(200, 400, between, 200, 200 - between))
    left = fairgap.audit(table, **STAGES, sensitive="race").finding("left_between_stages")
    share = (200 + between) / 1_000
    assert left.place and f"{share:.1%}" in left.text
    assert left.facts["in_all"] == approx({"White": 0, "Black": share})
    assert left.facts["groups"] == approx({"White": 0, "Black": between / 800})


def test_the_laws_ratios_name_their_benchmark_and_their_unknown():
    table = funnel(
        White=(0, 400, 0, 300, 300),
        Black=(0, 600, 0, 250, 150),
        Asian=(0, 5, 0, 5, 10),
        unknown=(19, 30, 0, 20, 18),
    )
    # A row with nothing in it would be no applicant.
    table = table.with_columns(year=2024)
    result = fairgap.audit(table, **STAGES, sensitive="race", preset="ll144")
    below = {each["group"]: each for each in facts(result, "ll144_impact")[0]["below"]}
    assert (below["Black"]["benchmark"], below["Black"]["impact_ratio"]) == ("Asian", approx(0.3))
    small, unknown = map(result.finding, ("ll144_small_highest", "unknown_groups"))
    assert small.place and small.facts == {"groups": ["Asian"], "flags": ["--min-group", "0.02"]}
    assert (unknown.facts["rows"], unknown.facts["assessed"]) == (87, 68)


def test_a_caution_about_one_stage_names_it():
    table = funnel(White=(0, 600, 0, 300, 300), Black=(0, 600, 400, 100, 100))
    # Everyone who passed the screen has a licence, so it varies only at the first stage.
    has_licence = (pl.col("screened") == 1) | (pl.int_range(pl.len()) % 4 > 0)
    table = table.with_columns(licence=has_licence.cast(pl.Int8))
    result = fairgap.audit(table, **STAGES, sensitive="race", control="licence", as_is="licence")
    constant = result.finding("collinear_controls")
    assert constant.facts["stage"] == "hired" and "hired" in constant.text


def test_ratios_told_without_withheld_figures_keep_their_span_and_benchmark(cli, tmp_path):
    table = funnel(White=(0, 400, 0, 300, 300), Black=(0, 600, 0, 250, 150), Asian=(0, 3, 0, 0, 0))
    table.write_csv(path := tmp_path / "funnel.csv")
    flags = "--stage", "screened", "--stage", "hired", "--sensitive", "race", "--preset", "ll144"
    told = " ".join(cli("audit", path, *flags).out.split())
    assert "From first to last, the impact ratio" in told and "0.500 of that of White" in told


def months(**hired):
    """Three months of 200 people a group, of whom so many are hired."""
    rows = [
        (date(2020, month, 28), group, person < chosen)
        for month in (1, 2, 3)
        for group, chosen in hired.items()
        for person in range(200)
    ]
    return pl.DataFrame(rows, ["day", "group", "hired"], orient="row")


WATCH = {"decision": "hired", "sensitive": "group=a", "date": "day"}


def test_a_monitor_names_every_group_that_clearly_fares_worse():
    others = fairgap.monitor(months(a=120, b=40, c=60, d=118), **WATCH).finding("more_gaps")
    assert others.place
    assert [(gap["group"], gap["ratio"]) for gap in others.facts["gaps"]] == [("c", approx(0.5))]


def test_a_column_left_out_in_one_period_alone_is_told():
    row, is_first = pl.int_range(pl.len()), pl.col("day").dt.month() == 1
    is_b = pl.col("group") == "b"
    table = months(a=120, b=100).with_columns(
        branch=pl.when(is_first).then(is_b).otherwise(row % 2 == 0),
        group=pl.when(~((row % 5 == 0) & (is_b | ~is_first))).then("group"),
    )
    [told] = facts(fairgap.monitor(table, **WATCH), "twin_in_doubt")
    assert (told["column"], told["group"], told["periods"]) == ("branch", "b", ["2020-01"])


def test_the_group_that_keeps_every_cut_off_open_is_named():
    groups = np.repeat(["a", "b", "few"], [1_000, 1_000, 8])
    score = np.arange(len(groups)) % 4
    table = pl.DataFrame({"group": groups, "points": score, "repaid": score > 1})
    roles = {"score": "points", "truth": "repaid", "sensitive": "group", "cutoff": 2}
    [open_] = facts(fairgap.alternatives(table, **roles), "cutoff_that_holds")
    assert (open_["cutoff"], open_["groups"]) == (None, ["few"])
    [kept] = facts(fairgap.alternatives(table, **roles, min_group=30), "cutoff_that_holds")
    assert kept["cutoff"] == 2 and open_["flags"] == ["--min-group", "30"]
