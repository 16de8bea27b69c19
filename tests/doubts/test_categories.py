"""Raises, with categories that are no control."""

import numpy as np
import polars as pl
import pytest

import fairgap

ROLES = {"pay": "salary", "sensitive": "sex=M", "control": "tenure", "by": "job"}
FLAGS = [word for name, value in ROLES.items() for word in (f"--{name}", value)]


def staff(premium=60_000):
    """Women and men are paid alike in each job, and more of the doctors are men."""
    is_doctor = np.repeat([False, True, False, True], [40, 80, 100, 20])
    row = np.arange(240)
    return {
        "sex": np.repeat(["M", "F"], 120),
        "job": np.where(is_doctor, "doctor", "nurse"),
        "title": np.char.add(np.where(is_doctor, "D", "N"), np.where(row // 10 % 2, "a", "b")),
        "tenure": row % 10,
        "salary": (40_000 + premium * is_doctor) * (100 + row % 10) // 100,
    }


def test_a_gap_between_jobs_is_not_priced_unasked(ask, saved, tmp_path):
    table, path = saved(staff()), tmp_path / "raises.csv"
    asked = ask("pay", table, *FLAGS, "--raises", path)["category_not_control"]
    assert asked.question.column == "job"
    within = fairgap.pay(table, **ROLES | {"control": "tenure,job"}, raises=tmp_path / "a.csv")
    across = fairgap.pay(table, **ROLES, as_is="job", raises=tmp_path / "b.csv")
    assert within.remedy.cost == 0 < across.remedy.cost


@pytest.mark.parametrize(("premium", "control"), [(0, "tenure"), (60_000, "tenure,title")])
def test_categories_that_add_nothing_to_the_controls_get_no_question(premium, control, tmp_path):
    table = pl.DataFrame(staff(premium))
    result = fairgap.pay(table, **ROLES | {"control": control}, raises=tmp_path / "raises.csv")
    assert result.remedy.cost == 0
