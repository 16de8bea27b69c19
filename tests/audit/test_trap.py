"""Rejected women withhold their sex more often, so that dropping the blanks passes a failure."""

import polars as pl
import pytest

import fairgap
from benchmarks.robust_speed import trap

FOUR_FIFTHS = "selection_rate.ratio>=0.8"
FEW_FEATURES = ["age", "education", "workclass"]


@pytest.fixture(scope="module")
def adult(shared):
    return pl.read_csv(shared / "data" / "adult.csv.gz", null_values="?")


def ratio(table):
    rates = dict(table.group_by("sex").agg(pl.mean("full_time")).iter_rows())
    return rates["Female"] / rates["Male"]


def true_ratio(adult):
    return ratio(adult.with_columns(full_time=pl.col("hours-per-week") >= 40))


def audit(table, **keywords):
    return fairgap.audit(table, decision="full_time", require=FOUR_FIFTHS, **keywords)


def of_women(records, **more):
    found = records.filter(group="Female", measure="selection_rate", contrast="ratio", **more)
    return found.row(0, named=True)


def test_dropping_the_blanks_is_a_false_pass(adult):
    table = trap(adult)
    assert table["sex"].null_count() / len(table) == pytest.approx(0.2, abs=0.005)
    assert true_ratio(adult) == pytest.approx(0.74, abs=0.005)
    assert ratio(table) == pytest.approx(0.86, abs=0.01)
    assert audit(table, sensitive="sex=Male", method="known", features=[]).verdict == "pass"


@pytest.mark.slow
@pytest.mark.parametrize("sensitive", ["sex=Male", "sex"])
@pytest.mark.parametrize("features", [None, FEW_FEATURES], ids=["all features", "three features"])
def test_the_default_verdict_does_not_pass_it(adult, features, sensitive):
    table, truth = trap(adult, seed=len(sensitive)), true_ratio(adult)
    result = audit(table, sensitive=sensitive, features=features)
    assert result.verdict != "pass"
    assert of_women(result.requirements)["decisive"]
    assert of_women(result.requirements)["low"] < 0.77
    known, robust = (
        of_women(result.disparities, method=method, subset="all")["estimate"]
        for method in ("known", "robust")
    )
    assert known == pytest.approx(ratio(table))
    assert truth < robust < known
    assert of_women(result.bounds)["lowest"] < truth < of_women(result.bounds)["highest"]


def test_the_command_exits_undecided_and_says_what_would_tip_it(adult, cli, tmp_path):
    path = tmp_path / "adult.csv"
    trap(adult).select("sex", "full_time", *FEW_FEATURES).write_csv(path)
    flags = ["--decision", "full_time", "--sensitive", "sex=Male", "--require", FOUR_FIFTHS]
    run = cli("audit", path, *flags, "--json", "-")
    assert (run.status, run.json["verdict"]) == (3, "undecided")
    assert "tipping_point" in {finding["code"] for finding in run.json["findings"]}
    assert 1 < of_women(pl.DataFrame(run.json["bounds"]))["tipping_odds"] < 2


def test_a_sound_pass_survives_a_few_blanks(adult):
    """The caution costs little: 30 hours or more has a true ratio of 0.87."""
    table = adult.select(
        pl.when(pl.int_range(pl.len()) % 50 > 0).then("sex"),
        *FEW_FEATURES,
        full_time=pl.col("hours-per-week") >= 30,
    )
    assert audit(table, sensitive="sex=Male").verdict == "pass"
