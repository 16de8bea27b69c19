"""Part-timers on annual pay."""

import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.core.questions import OpenQuestions

ROLES = {"pay": "salary", "sensitive": "sex=M", "control": "job"}
FLAGS = [word for name, value in ROLES.items() for word in (f"--{name}", value)]
MARKS = [
    ("Assignment", "Parttime-Regular", "Fulltime-Regular"),
    ("status", "PT", "FT"),
    ("is_part_time", "yes", "no"),
    ("FullTime", 0, 1),
    ("FTE", 0.5, 1.0),
    ("weekly_hours", 20, 40),
]


def staff(column="FTE", part=0.5, full=1.0, shares=(1, 4), pro_rata=0.5, rows=400):
    """Equal pay for equal time. `shares` are the tenths of men and of women who work half time."""
    row = np.arange(rows)
    woman, job = row >= rows // 2, row // 10 % 2
    is_part = row % 10 < np.where(woman, shares[1], shares[0])
    rate = 40_000 + 20_000 * job + 100 * (row // 20 % 10)
    return {
        "sex": np.where(woman, "F", "M"),
        "job": np.where(job, "nurse", "clerk"),
        "salary": rate * np.where(is_part, pro_rata, 1),
        column: np.where(is_part, part, full),
    }


@pytest.mark.slow
@pytest.mark.parametrize("mark", MARKS)
def test_part_timers_are_not_raised_for_their_hours(ask, saved, tmp_path, mark):
    table = saved(staff(*mark))
    question = ask("pay", table, *FLAGS)["part_time"].question
    assert question.column == mark[0]
    (_, full_timers), (_, control), (_, as_is) = (answer.flags for answer in question.answers[:3])
    answers = [{"where": full_timers}, {"control": ["job", control]}, {"as_is": as_is}]
    *allowed, plain = (
        fairgap.pay(table, **ROLES | answer, raises=tmp_path / "raises.csv").remedy
        for answer in answers
    )
    assert [remedy.gap_before for remedy in allowed] == pytest.approx([0, 0], abs=1e-6)
    assert [remedy.cost for remedy in allowed] == [0, 0]
    assert plain.gap_before == pytest.approx(0.3 * np.log(0.5))


def test_raises_ask_although_the_groups_work_alike(tmp_path):
    table = staff(shares=(3, 3))
    assert fairgap.pay(table, **ROLES).table["rows"] == 400
    with pytest.raises(OpenQuestions) as asked:
        fairgap.pay(table, **ROLES, raises=tmp_path / "raises.csv")
    assert [question.code for question in asked.value.questions] == ["part_time"]


def test_pay_with_a_currency_sign_is_seen(ask, saved):
    table = staff()
    table["salary"] = [f"${salary:,.2f}" for salary in table["salary"]]
    assert list(ask("pay", saved(table), *FLAGS)) == ["part_time"]


def test_part_timers_at_the_end_of_a_long_file_are_seen(saved):
    table = saved(staff("status", "Part time", "Full time", shares=(0, 4), rows=42_000))
    with pytest.raises(OpenQuestions) as asked:
        fairgap.pay(table, **ROLES, features=[])
    assert [question.code for question in asked.value.questions] == ["part_time"]


@pytest.mark.parametrize(
    ("table", "keywords"),
    [
        (staff(pro_rata=1), {}),
        (staff("training_hours", 2, 40), {}),
        (staff("country", "PT", "ES"), {}),
        (staff(), {"control": None}),
        (staff(), {"where": "FTE>0.2"}),
        (pl.DataFrame(staff()).rename({"salary": "hourly_pay"}), {"pay": "hourly_pay"}),
    ],
)
def test_no_question_where_hours_do_not_matter_or_were_thought_of(table, keywords):
    assert fairgap.pay(table, **ROLES | keywords).table["rows"] == 400


@pytest.mark.parametrize("full", [1, 100])
def test_pay_can_be_divided_by_the_share_of_full_time(cli, saved, full):
    table = saved(staff("FTE", full / 2, full))
    with pytest.raises(OpenQuestions) as asked:
        fairgap.pay(table, **ROLES)
    flags = asked.value.questions[0].answers[-1].flags
    gaps = pl.DataFrame(cli("pay", table, *FLAGS, *flags, "--json", "-").json["conclusions"])
    assert gaps["estimate"].to_list() == pytest.approx([0] * len(gaps), abs=1e-6)
    rates = cli("pay", table, *FLAGS, *flags, "--json", "-").json["comparisons"]
    assert rates[0]["rate"] == pytest.approx(np.mean(staff(pro_rata=1)["salary"]))
