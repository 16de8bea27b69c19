"""The change of a gap between two tables, against simulated truth."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fairgap.analysis.change import conclude_change
from fairgap.analysis.conclusion import conclude
from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation.blanks import adjusted_comparisons
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.reading.reading import Reading
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles

PEOPLE = 400
IS_WOMAN = np.arange(PEOPLE) % 2


def gap(values, role, first_id=None):
    tally = Tally.of_rows(**{role: values})
    if first_id is not None:
        ids = pl.Series(np.arange(PEOPLE) + first_id).cast(pl.String)
        tally = replace(tally, cluster=np.arange(PEOPLE), cluster_names=ids)
    sex = Membership.of_codes("sex", ("M", "F"), 0, tally, IS_WOMAN)
    measure = MEASURES["mean_score" if role == "score" else "selection_rate"]
    return conclude([sex.compare(measure)])[0]


def share_found(role, newcomers, shift=0.0, *, named=True, runs=300):
    """How often a change is clear, where all but the `newcomers` keep most of last time's luck."""
    random, clear = np.random.default_rng(0), 0
    for _ in range(runs):
        lasting = random.normal(size=PEOPLE + newcomers)
        before, now = (
            people + random.normal(0, 0.3, PEOPLE) - gap_size * IS_WOMAN
            for people, gap_size in ((lasting[:PEOPLE], 0.3), (lasting[newcomers:], 0.3 + shift))
        )
        if role == "decision":
            before, now = before > 0, now > 0
        ids = (newcomers, 0) if named else (None, None)
        clear += conclude_change(gap(now, role, ids[0]), gap(before, role, ids[1]), 0.95).is_clear
    return clear / runs


@pytest.mark.slow
@pytest.mark.parametrize("role", ["score", "decision"])
@pytest.mark.parametrize(
    ("newcomers", "named"), [(PEOPLE, False), (PEOPLE // 4, True), (0, True)], ids=str
)
def test_about_one_change_in_twenty_is_false(role, newcomers, named):
    assert 0.02 <= share_found(role, newcomers, named=named) <= 0.08


def test_the_same_people_show_a_change_that_independence_misses():
    assert share_found("score", 0, 0.15, runs=60) > 0.85
    assert share_found("score", 0, 0.15, named=False, runs=60) < 0.05


def test_a_raise_for_everyone_widens_the_difference_and_not_the_ratio():
    pay = np.random.default_rng(1).lognormal(10 - 0.2 * IS_WOMAN, 0.2)
    now, before = gap(1.03 * pay, "score", 0), gap(pay, "score", 0)
    assert conclude_change(now, before, 0.95).is_clear
    assert not conclude_change(now, before, 0.95, "ratio").is_clear


def read_gap(frame, adjusted, **roles):
    options = RoleOptions(sensitive="sex=M", control="level" if adjusted else None, **roles)
    data = Reading.read(*open_roles(frame, options, ReadOptions()))
    [sex], measure = read_attributes(data, GroupOptions()), data.reported_measure
    if not adjusted:
        return conclude([sex.compare(measure, 0.95)])[0]
    return conclude(adjusted_comparisons(sex, measure, ControlColumns.of(data))[0])[0]


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("role", ["score", "decision"])
def test_people_are_matched_by_name_in_any_order(role, adjusted):
    """Groups are balanced on the control, so the error is that of each person's own change."""
    random, level = np.random.default_rng(2), np.arange(PEOPLE) // 2 % 3
    years = 0.3 * level + random.normal(size=PEOPLE) + random.normal(0, 0.3, (2, PEOPLE))
    years = years if role == "score" else (years > 0.3).astype(int)
    staff = {"id": [f"e{n}" for n in range(PEOPLE)], "sex": np.where(IS_WOMAN, "F", "M")}
    now, before = (
        read_gap(
            pl.DataFrame(staff | {"level": level, "y": year})[random.permutation(PEOPLE)],
            adjusted,
            cluster="id",
            **{role: "y"},
        )
        for year in years
    )
    own = years[0] - years[1]
    paired = np.sqrt(sum(own[side == IS_WOMAN].var(ddof=1) for side in (0, 1)) / (PEOPLE / 2))
    change = conclude_change(now, before, 0.95).gap
    assert change.estimate == pytest.approx(now.gap.estimate - before.gap.estimate)
    assert change.se == pytest.approx(paired, rel=0.05)
    assert not conclude_change(now, now, 0.95).stands_out
