"""`review --before`: last time's figures, and the change since."""

import numpy as np
import polars as pl
import pytest

import fairgap


def layoffs(**groups):
    """Each group's staff, and how many of them were laid off."""
    rows = [(name, int(n < gone)) for name, (staff, gone) in groups.items() for n in range(staff)]
    return pl.DataFrame(rows, schema=["origin", "laid_off"], orient="row")


def review(now, before, **settings):
    settings = {"job": "layoffs", "decision": "laid_off", "sensitive": "origin"} | settings
    return fairgap.review(now, before=before, **settings)


def by_group(result):
    return {record["group"]: record for record in result.changes.iter_rows(named=True)}


def test_each_status_and_last_times_figures():
    now = layoffs(A=(500, 50), B=(400, 160), C=(400, 40), D=(400, 80), E=(100, 10))
    before = layoffs(A=(500, 50), B=(400, 40), C=(400, 160), D=(400, 76), F=(100, 50))
    changes = by_group(review(now, before))
    statuses = {group: record["status"] for group, record in changes.items()}
    assert statuses == {"B": "wider", "C": "narrower", "D": "unclear", "E": "new"}
    figures = [changes["C"][name] for name in ("before", "before_rate", "before_reference_rate")]
    assert figures == pytest.approx([0.3, 0.4, 0.1])
    assert changes["C"]["estimate"] == pytest.approx(-0.3)
    assert changes["E"]["before"] is changes["E"]["estimate"] is None


def test_fewer_points_but_more_times_as_often_is_neither_wider_nor_narrower():
    result = review(layoffs(A=(500, 50), B=(400, 140)), layoffs(A=(500, 150), B=(400, 340)))
    change = by_group(result)["B"]
    assert change["high"] < 0
    assert change["status"] == "unclear"


def test_an_interval_widens_with_the_number_of_changes():
    two = layoffs(A=(500, 50), B=(400, 80))
    three = pl.concat([two, layoffs(C=(300, 30))])
    alone, among = (by_group(review(table, table))["B"]["high"] for table in (two, three))
    assert among / alone == pytest.approx(2.241 / 1.96, rel=0.01)


def test_the_reference_is_this_times_even_if_it_was_not_the_largest():
    change = by_group(review(layoffs(A=(300, 30), B=(200, 60)), layoffs(A=(100, 10), B=(400, 80))))
    assert (change["B"]["reference"], change["B"]["before"]) == ("A", pytest.approx(0.1))


def test_a_reference_that_was_not_there_gives_no_change():
    result = review(layoffs(A=(300, 30), B=(200, 60)), layoffs(B=(400, 80), C=(100, 10)))
    assert result.changes.is_empty()


def test_neither_side_gives_a_withheld_figure_away():
    few, many = (layoffs(A=(300, 30), B=(200, 60), C=(50, 5), D=(n, 2)) for n in (3, 60))
    then_few, now_few = by_group(review(many, few))["D"], by_group(review(few, many))["D"]
    assert then_few["before"] is then_few["before_rate"] is then_few["estimate"] is None
    assert now_few["estimate"] is now_few["low"] is now_few["high"] is None
    assert by_group(review(many, few, min_cell=1))["D"]["before_rate"] == pytest.approx(2 / 3)


def test_last_times_table_is_an_input(tmp_path):
    now, before = tmp_path / "now.csv", tmp_path / "before.csv"
    for path in now, before:
        layoffs(A=(300, 30), B=(200, 60)).write_csv(path)
    result = review(now, before)
    assert list(result.provenance.sha256()) == ["now.csv", "before.csv"]
    with pytest.raises(fairgap.InputError):
        result.to_html(before)


def test_a_fault_is_laid_to_its_own_table():
    table = layoffs(A=(300, 30), B=(200, 60))
    with pytest.raises(fairgap.InputError, match="`before`"):
        review(table, table.rename({"origin": "other"}))
    with pytest.raises(fairgap.InputError) as error:
        review(table, table, sensitive="other")
    assert "`before`" not in str(error.value)


def test_last_times_table_gets_its_own_questions():
    table = layoffs(A=(300, 30), B=(200, 60))
    unsure = table.with_columns(laid_off=pl.Series(["yes", "no", "no", "no", "pending"] * 100))
    with pytest.raises(fairgap.OpenQuestions) as error:
        review(table, unsure)
    assert {question.column for question in error.value.questions} == {"laid_off"}


@pytest.fixture(scope="module")
def payroll():
    random, people = np.random.default_rng(0), 400
    is_woman, level = np.arange(people) % 5 < 2, random.integers(1, 5, people)
    pay = 40_000 * np.exp(0.2 * level - 0.08 * is_woman + random.normal(0, 0.15, people))
    staff = {"id": [f"e{n}" for n in range(people)], "sex": np.where(is_woman, "F", "M")}
    return pl.DataFrame(staff | {"level": level, "salary": pay.round()})


def pay_statuses(now, before, **settings):
    roles = {"pay": "salary", "sensitive": "sex=M", "control": "level"}
    changes = fairgap.review(now, job="pay", before=before, **roles, **settings).changes
    return dict(changes.filter(measure="mean_score").select("adjusted", "status").rows())


def test_a_small_raise_for_women_shows_only_given_who_is_who(payroll):
    raises = np.random.default_rng(1).normal(1.03, 0.01, payroll.height)
    now = payroll.with_columns(
        pl.col("salary") * (raises + 0.01 * (payroll["sex"] == "F").to_numpy())
    )
    assert pay_statuses(now, payroll, cluster="id") == {False: "narrower", True: "narrower"}
    assert pay_statuses(now, payroll) == {False: "unclear", True: "unclear"}


def test_the_same_raise_for_everyone_changes_no_gap(payroll):
    now = payroll.with_columns(pl.col("salary") * 1.05)
    assert pay_statuses(now, payroll, cluster="id") == {False: "unclear", True: "unclear"}


def test_twice_the_stops_of_everyone_changes_no_gap():
    def status(**stops):
        table = pl.DataFrame({"race": np.repeat(list(stops), list(stops.values()))})
        before = pl.DataFrame({"race": ["White"] * 600 + ["Black"] * 400})
        population = pl.DataFrame({"race": ["White", "Black"], "population": [30_000, 10_000]})
        settings = {"sensitive": "race=White", "population": population, "before": before}
        return fairgap.review(table, job="stops", **settings).changes["status"].item()

    assert status(White=1200, Black=800) == "unclear"
    assert status(White=600, Black=800) == "wider"
