"""A measure is one row of `MEASURES`, and nothing else needs to know of it."""

import io

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairgap
from fairgap.core.units import Unit
from fairgap.document.terminal import show
from fairgap.measures.definitions import MEASURES
from fairgap.measures.measure import Measure

WAIT = Measure(
    "wait_when_wrong",
    "wait after a wrong decision",
    ("score", "decision", "truth"),
    lambda d, y, s: s * (d != y),
    lambda d, y, s: 1.0 * (d != y),
    unit=Unit("days"),
    higher_is_better=False,
    is_default=True,
    meaning="the average wait of those who were wrongly decided",
)


@pytest.fixture(scope="module")
def result():
    wrong, is_b = np.arange(400) % 2 == 1, np.arange(400) >= 200
    usual = np.where(wrong & is_b, 11.32, 4.07)
    table = pl.DataFrame(
        {
            "g": np.where(is_b, "b", "a"),
            "d": wrong,
            "y": False,
            "wait": usual + np.tile([-1, -1, 1, 1], 100),
        }
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(MEASURES, WAIT.name, WAIT)
        roles = {"decision": "d", "truth": "y", "score": "wait", "sensitive": "g=a"}
        yield fairgap.audit(
            table, **roles, lower_is_better=True, require="wait_when_wrong.difference<=5"
        )


def test_it_is_in_the_json(result):
    [record] = [
        record
        for record in result.to_dict()["comparisons"]
        if (record["measure"], record["group"], record["contrast"], record["by"])
        == (WAIT.name, "b", "difference", None)
    ]
    assert record["outcome"] == "wait"
    assert record["estimate"] == approx(7.25)


def test_it_can_be_required_in_its_own_unit(result):
    assert result.verdict == "fail"
    assert result.requirements["estimate"].to_list() == [approx(7.25)]


def test_a_finding_gives_it_in_its_own_unit(result):
    text = result.finding("error_gap").text
    assert WAIT.label in text
    assert "11.32 days" in text and "4.070 days" in text


def test_the_terminal_and_the_page_give_it_in_its_own_unit(result):
    terminal = io.StringIO()
    show(result.document(), full=True, file=terminal)
    for report in (" ".join(terminal.getvalue().split()), result.to_html()):
        assert WAIT.label in report.lower()
        assert "+7.250 days" in report
        assert "407.0%" not in report
