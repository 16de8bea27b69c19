"""The profile of blanks, and the findings about them."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fairgap import audit
from tests.audit.lookup import facts, table


def audited(features, **settings):
    place = pl.int_range(pl.len())
    return audit(
        features.with_columns(d=place % 2, g=place % 3), decision="d", sensitive="g", **settings
    )


@pytest.mark.parametrize("name", ["airquality", "nhanes"])
def test_patterns_flux_and_littles_test_equal_rs(shared, r_values, name):
    expected = r_values["missingness"][name]
    rows = pl.read_csv(shared / "reference" / f"{name}.csv", infer_schema_length=None)
    profile, columns = audited(rows).missingness, expected["columns"]
    patterns = {
        frozenset(name for name, seen in zip(columns, flags, strict=True) if not seen): times
        for flags, times in zip(
            *map(expected["md_pattern"].get, ("observed", "count")), strict=True
        )
    }
    assert {frozenset(blank): times for blank, times in profile.patterns.rows()} == patterns
    found = {row["column"]: row for row in profile.columns.to_dicts()}
    for figure in ("influx", "outflux"):
        assert [found[name][figure] for name in columns] == approx(
            expected["flux"][figure], abs=1e-12
        )
    assert [found[name]["missing"] for name in columns] == expected["md_pattern"][
        "missing_per_column"
    ]
    test = expected["mcar_test_converged"]
    assert profile.mcar_test["statistic"] == approx(test["statistic"], rel=1e-6)
    assert profile.mcar_test["df"] == test["df"]


@pytest.mark.parametrize(
    ("a", "b", "shape"),
    [
        ("1 2 3 ·", "1 2 3 4", (True, True, True)),
        ("1 2 · ·", "1 2 3 ·", (False, True, True)),
        ("1 2 · 4", "1 2 3 ·", (False, False, True)),
        ("1 2 · ·", "· · 3 4", (False, False, False)),
    ],
)
def test_the_shape_of_the_patterns(a, b, shape):
    profile = audited(table(a=a, b=b)).missingness
    assert (profile.univariate, profile.monotone, profile.connected) == shape


def holed(rows=2_000):
    random = np.random.default_rng(0)
    d, female = random.random((2, rows)) < 0.5
    frame = pl.DataFrame(
        {"d": d, "g": np.where(female, "F", "M"), "full": random.normal(size=rows)}
    )
    chances = {"random": 0.2, "by_sex": 0.1 + 0.2 * female, "rate": np.where(d, 0.01, 0.98)}
    return frame.with_columns(
        pl.Series(name, np.where(random.random(rows) < chance, np.nan, random.normal(size=rows)))
        for name, chance in chances.items()
    )


def test_blanks_are_tested_against_the_decision_and_the_group():
    rows = holed()
    result = audit(rows, decision="d", sensitive="g=M")
    profile = result.missingness
    related = profile.dependence.filter(pl.col("p_value") < 0.05)
    assert set(related.select("column", "against").rows()) == {("by_sex", "g"), ("rate", "d")}
    share = profile.by_group.filter(column="by_sex", group="F").row(0, named=True)
    assert share["low"] < share["estimate"] == approx(rows.filter(g="F")["by_sex"].is_nan().mean())
    found = profile.correlations.filter(first="by_sex", second="g = M")["correlation"].item()
    assert found == approx(np.corrcoef(rows["by_sex"].is_nan(), rows["g"] == "M")[0, 1])
    [leak] = facts(result, "blanks_leak_outcome")
    assert (leak["columns"], leak["outcome"]) == (["rate"], "d")


def test_random_blanks_are_only_not_rejected():
    result = audit(holed(), decision="d", sensitive="g", features="full,random")
    assert result.finding("mcar_not_rejected").facts["p_value"] > 0.05
    assert not result.finding("not_mcar")


def test_the_interest_rate_gives_the_mortgage_outcome_away(shared):
    path = shared / "data" / "hmda-post2018-extract.csv.gz"
    result = audit(
        path, decision="action_taken", sensitive="derived_race", features="interest_rate,income"
    )
    assert "interest_rate" in result.finding("blanks_leak_outcome").facts["columns"]
    assert "derived_race=Race Not Available" in result.finding("non_answer").facts["applied"]


def test_markers_are_counted():
    rows = table(job="? NA na unknown x y", days="-999 3 4 · 5 6", pay="9999 4000 1 2 3 4")
    result = audited(rows)
    assert dict(result.missingness.markers.rows()) == {"NA": 2, "?": 1, "": 1}
    assert audited(rows, missing=["unknown", -999]).missingness.columns["missing"].to_list() == [
        4,
        2,
        0,
    ]


def test_labels_that_differ_in_case_are_one_group():
    rows = pl.DataFrame(
        {"g": ["Female", "Female", " female", "Male", "MALE "], "d": [1, 0, 1, 0, 1]}
    )
    result = audit(rows, decision="d", sensitive="g")
    assert result.groups["rows"].to_list() == [3, 2]
    assert result.finding("labels_merged")


@pytest.mark.parametrize(
    ("filled", "misleads"),
    [
        (pl.col("d") == 1, False),
        (pl.col("d") == 0, False),
        ((pl.col("d") == 1) | (pl.int_range(pl.len()) % 100 >= 60), True),
    ],
    ids=["date of hire", "reason for rejection", "some of the rejected"],
)
def test_blanks_that_restate_the_outcome_are_no_deletion_bias(filled, misleads):
    hired = [1] * 20 + [0] * 80, [1] * 60 + [0] * 40
    rows = pl.DataFrame({"g": ["F"] * 500 + ["M"] * 500, "d": hired[0] * 5 + hired[1] * 5})
    result = audit(rows.with_columns(x=pl.when(filled).then(1.5)), decision="d", sensitive="g=M")
    assert bool(result.finding("deletion_bias")) == misleads
    assert result.finding("blanks_leak_outcome").facts["columns"] == ["x"]
