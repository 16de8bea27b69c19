import json

import polars as pl
import pytest

DATES = {"Applied": "2025-01-20", "Interviewed": "2025-02-20", "Hired": "2025-03-20"}
STAGES = [word for stage in DATES for word in ("--stage", stage)]


@pytest.fixture
def export(tmp_path):
    """Of each sex: 20 are turned down unseen, and of 30 who are seen 10 are hired and 10 leave."""

    def write(column, gone, stayed):
        fates = [(0, stayed)] * 20 + [(1, stayed), (1, gone), (2, stayed)] * 10
        rows = [
            {"sex": sex, column: status, "last": list(DATES)[last]}
            | dict(list(DATES.items())[: last + 1])
            for sex in "FM"
            for last, status in fates
        ]
        pl.DataFrame(rows).write_csv(tmp_path / "export.csv")
        return "audit", tmp_path / "export.csv", "--sensitive", "sex", "--json", "-"

    return write


def first_to_last(run):
    impact = json.loads(run.out)["impact"]
    return next(row["rate"] for row in impact if row["outcome"] == "(all stages)")


@pytest.mark.parametrize("layout", [(), ("--reached", "last")])
@pytest.mark.parametrize(
    "status",
    [
        ("Status", "Active", "Closed"),
        ("Note", "Candidate withdrew", None),
        ("Withdrawn on", "2025-02-25", None),
        ("Withdrew", "yes", "no"),
    ],
)
@pytest.mark.slow
def test_a_status_that_no_left_covers_is_asked_about(ask, export, layout, status):
    left, lost = ask(*export(*status), *STAGES, *layout)["who_left"].runs
    assert first_to_last(left) == pytest.approx(30 / 50 * 10 / 20)
    assert first_to_last(lost) == pytest.approx(10 / 50)


def test_leavers_outside_the_selected_rows_need_no_question(cli, export):
    run = cli(*export("Status", "Active", "Closed"), *STAGES, "--where", "Status=Closed")
    assert first_to_last(run) == pytest.approx(10 / 40)


def test_dates_show_that_stages_were_named_out_of_order(ask, export):
    swapped = "--stage", "Applied", "--stage", "Hired", "--stage", "Interviewed"
    reordered, given = ask(*export("Source", "Web", "Web"), *swapped)["stage_date_order"].runs
    assert first_to_last(reordered) == pytest.approx(10 / 50)
    assert first_to_last(given) == pytest.approx(30 / 50)


@pytest.mark.parametrize("stayed", ["Rejected", "Not selected", "Closed"])
@pytest.mark.parametrize(
    "gone", ["No longer interested", "Accepted another offer", "Rejected offer"]
)
@pytest.mark.slow
def test_any_status_but_a_rejection_or_a_hire_is_asked_about(ask, export, gone, stayed):
    left, lost = ask(*export("Status", gone, stayed), *STAGES)["who_left"].runs
    assert first_to_last(left) == pytest.approx(30 / 50 * 10 / 20)
    assert first_to_last(lost) == pytest.approx(10 / 50)


@pytest.mark.parametrize(
    "status", [("Marital status", "Widowed", "Single"), ("Status", "Not selected", "Rejected")]
)
def test_a_status_that_hides_no_leaver_needs_no_question(cli, export, status):
    assert first_to_last(cli(*export(*status), *STAGES)) == pytest.approx(10 / 50)
