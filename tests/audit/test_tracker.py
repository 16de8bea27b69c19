"""Funnels as trackers export them. The right values are counted from `PEOPLE` by hand."""

from datetime import date

import polars as pl
import pytest

import fairgap
from fairgap.core.errors import InputError
from fairgap.verbs.audit.options import ABOUT_REQUIRED

STAGES = ["Application Review", "Phone Screen", "Onsite", "Offer"]
STEPS = ["Application Review to Phone Screen", "Phone Screen to Onsite", "Onsite to Offer"]
# How many stopped at each stage.
PEOPLE = {"F": [20, 32, 4, 4], "M": [20, 20, 8, 12]}
LEAVERS = [("F", 0, "Active")] * 7 + [("F", 1, "Withdrawn")] * 10 + [("F", 3, "Withdrawn")] * 2
WHOLE = "(all stages)"


def export(more=()):
    rows = [
        (sex, place, "Hired" if place == 3 else "Rejected")
        for sex, sizes in PEOPLE.items()
        for place, size in enumerate(sizes)
        for _ in range(size)
    ]
    frame = pl.DataFrame([*rows, *more], ["sex", "place", "status"], orient="row")
    dates = {
        stage: pl.when(pl.col("place") >= place).then(pl.lit(f"0{place + 1}/0{5 - place}/2025"))
        for place, stage in enumerate(STAGES)
    }
    last = pl.col("place").replace_strict(dict(enumerate(STAGES)), default=None)
    return frame.with_columns(last=last, **dates).drop("place")


def audit(table, **keywords):
    return fairgap.audit(table, **{"sensitive": "sex", "stage": STAGES} | keywords)


def rates(result, group="F"):
    return dict(
        result.impact.filter(pl.col("by").is_null(), group=group).select("outcome", "rate").rows()
    )


def facts(result, code):
    (finding,) = [finding for finding in result.findings if finding.code == code]
    return finding.facts


layouts = pytest.mark.parametrize("layout", [{"reached": "last"}, {}], ids=["reached", "dates"])


@layouts
def test_to_be_at_a_stage_is_to_have_passed_those_before(layout):
    result = audit(export(), **layout)
    expected = dict(zip([*STEPS, WHOLE], [40 / 60, 8 / 40, 4 / 8, 4 / 60], strict=True))
    assert rates(result) == pytest.approx(expected)
    assert rates(result, "M")[WHOLE] == pytest.approx(0.2)


@layouts
@pytest.mark.parametrize(
    "left", [["status=Withdrawn", "status=active"], ["status!=Rejected", "status!=Hired"]]
)
def test_leavers_count_at_the_stages_that_judged_them(layout, left):
    result = audit(export(LEAVERS), left=left, **layout)
    steps = [52 / 72, 10 / 42, 6 / 10]
    expected = dict(zip([*STEPS, WHOLE], [*steps, steps[0] * steps[1] * steps[2]], strict=True))
    assert rates(result) == pytest.approx(expected)


def test_left_also_lifts_a_no_in_columns_of_passes():
    table = export(LEAVERS).with_columns(pl.col(STAGES).is_not_null())
    result = audit(table, stage=STAGES[1:], left={"status": ["Withdrawn", "Active"]})
    assert rates(result)[WHOLE] == pytest.approx(52 / 72 * 10 / 42 * 6 / 10)


@layouts
def test_counts_strata_and_requirements_follow(layout):
    table = pl.concat([export().with_columns(job=pl.lit(job)) for job in "AB"])
    counted = table.group_by(pl.all(), maintain_order=True).len("n")
    keywords = {"by": "job", "require": "selection_rate.ratio>=0.8", **layout}
    each, summed = audit(table, **keywords), audit(counted, count="n", **keywords)
    assert rates(summed) == pytest.approx(rates(each))
    assert set(summed.impact["slice"]) == {None, "A", "B"}
    assert set(summed.requirements["stage"]) == {None, *STEPS}


def test_the_public_summary_has_each_step(tmp_path):
    table = export(LEAVERS).with_columns(race=pl.lit("White"))
    result = audit(
        pl.concat([table, table.with_columns(race=pl.lit("Asian"))]),
        sensitive=["sex", "race"],
        reached="last",
        left=["status=Withdrawn", "status=Active"],
        preset="ll144",
        about=dict.fromkeys(ABOUT_REQUIRED, "2025-06-30"),
    )
    result.publish(page := tmp_path / "summary.html")
    assert all(step in page.read_text() for step in STEPS)


def test_two_stages_are_one_step():
    result = audit(export(), stage=[STAGES[0], STAGES[3]])
    assert list(rates(result).values()) == pytest.approx([4 / 60] * 2)


def test_dates_that_begin_after_the_start_keep_everyone():
    result = audit(export(), stage=STAGES[1:])
    assert rates(result)["Start to Phone Screen"] == pytest.approx(40 / 60)
    assert rates(result)[WHOLE] == pytest.approx(4 / 60)
    assert facts(result, "no_stage_dated")["rows"] == 40


def test_a_skipped_stage_and_a_stray_date_change_no_rate():
    table = export().with_columns(pl.col(STAGES).str.to_date("%m/%d/%Y"))
    table[59, "Phone Screen"], table[58, "Offer"] = None, date(2024, 1, 1)
    result = audit(table)
    assert rates(result) == rates(audit(export()))
    assert facts(result, "stage_skipped")["rows"] == 1
    assert facts(result, "stage_dates_out_of_order")["rows"] == 1


def test_a_stage_that_nobody_reached_has_a_rate_of_none():
    table = export().filter(pl.col("last") != "Offer")
    result = audit(table, reached="last")
    assert rates(result)[WHOLE] == rates(audit(table))[WHOLE] == 0
    assert facts(result, "stage_absent")["values"] == ["Offer"]


def test_an_unknown_last_stage_is_counted_and_in_no_rate():
    table = export([("F", None, "Rejected")] * 20)
    table[-1, "last"] = "Withdrawn"
    result = audit(table, reached="last", left="last=Withdrawn")
    assert rates(result)[WHOLE] == pytest.approx(4 / 60)
    assert facts(result, "left_between_stages")["at_first_stage"]["F"] == 20 / 80


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"reached": "last", "stage": STAGES[1:]}, "'Application Review' in 40 rows"),
        ({"reached": "last", "stage": [*STAGES[:3], "Ofer"]}, "mean 'Offer'"),
        ({"reached": "last", "recode": "last= where sex!="}, "'last' is blank"),
        ({"where": "sex=X"}, "'X'"),
        ({"reached": "last", "stage": None}, "`stage`"),
        ({"reached": "last", "favorable": "Offer"}, "`favorable`"),
        ({"reached": "status", "stage": ["Hired", "Rejected"]}, "'Rejected'"),
        ({"left": "status=Withdrawn,Active"}, "`left`"),
        ({"stage": [STAGES[0], "status"]}, "'status' must hold dates"),
        ({"recode": "Offer=1900-01-01 where Offer="}, "Offer=1900-01-01"),
        ({"stage": None, "decision": "status", "left": "status=Hired"}, "`stage`"),
    ],
)
def test_refusals_name_the_cause(keywords, named):
    with pytest.raises(InputError, match=named):
        audit(export(), **keywords)


@pytest.mark.parametrize("columns", [["last"], STAGES[::-1]])
def test_a_first_run_proposes_the_stages_in_order(cli, tmp_path, columns):
    table = export().select("sex", *columns).rename({"last": "Last stage"}, strict=False)
    table.write_csv(path := tmp_path / "export.csv")
    printed = cli(path).err
    assert (
        "--stage 'Application Review' --stage 'Phone Screen' --stage Onsite --stage Offer"
        in printed
    )
