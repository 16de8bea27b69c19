"""The statistics of chained equations, against R and against simulated truth."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone

from benchmarks.impute_coverage import coverage
from fairgap import ChainedImputer, pool

METHODS = pytest.mark.parametrize("method", ["chained", "boosted"])


def mixed(rows, seed=0):
    """A whole table, and the same with a fifth of three columns removed."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    x = z + 0.5 * rng.normal(size=rows)
    job = np.array(["a", "b", "c"])[np.searchsorted([0, 1], z + 0.5 * rng.normal(size=rows))]
    whole = pl.DataFrame({"z": z, "x": x, "curve": z**2 + 0.3 * rng.normal(size=rows), "job": job})
    holes = (whole[name].set(pl.Series(rng.random(rows) < 0.2), None) for name in whole.columns[1:])
    return whole, whole.with_columns(holes)


def regress(table):
    design = np.column_stack([np.ones(len(table)), table[:, 1:4]])
    weights, squares = np.linalg.lstsq(design, table[:, 0])[:2]
    return weights, squares / (len(table) - 4) * np.diag(np.linalg.inv(design.T @ design))


@pytest.mark.parametrize(("name", "matching"), [("pmm", True), ("norm", False)])
def test_the_pooled_regression_agrees_with_mice(shared, r_values, name, matching):
    table = pl.read_csv(shared / "reference" / "airquality.csv").cast(pl.Float64).to_numpy()
    expected, draws = r_values["pooled_lm"][name], 100
    imputers = (ChainedImputer(5, seed, matching=matching) for seed in range(draws))
    fits = [regress(imputer.fit_transform(table)) for imputer in imputers]
    pooled = pool(*zip(*fits, strict=True), df=len(table) - 4)
    for key in ("estimate", "se"):
        tolerance = 4 * np.array(expected[f"mcse_{key}"]) * np.sqrt(1 + 200 / draws)
        assert (abs(getattr(pooled, key) - expected[key]) < tolerance).all()


def test_pooled_intervals_cover_where_complete_rows_fail():
    found = coverage("chained", tables=20, draws=3)
    assert found["chained, pooled"].min() >= 0.8
    assert found["complete rows only"][0] < 0.2


@pytest.mark.parametrize(
    ("method", "target", "predictor"),
    [
        ("chained", "number", "number"),
        ("chained", "number", "label"),
        ("chained", "label", "number"),
        ("boosted", "number", "number"),
        ("boosted", "label", "number"),
    ],
)
@pytest.mark.slow
def test_draws_vary_as_much_as_the_posterior_does(method, target, predictor):
    """With a useless predictor, the imputed mean has variance σ²(1/observed + 1/blank)."""
    rng, observed, blank = np.random.default_rng(0), 150, 600
    values = (rng.random(observed) < 0.5) if target == "label" else rng.normal(size=observed)
    other = rng.normal(size=observed + blank)
    table = pl.DataFrame(
        {"y": values.tolist() + [None] * blank, "x": other > 0 if predictor == "label" else other}
    )
    imputers = (ChainedImputer(1, seed, method=method) for seed in range(60))
    means = [imputer.fit_transform(table)["y"][observed:].mean() for imputer in imputers]
    assert 0.6 < np.var(means) / (values.var() * (1 / observed + 1 / blank)) < 1.6


@METHODS
def test_draws_keep_the_spread_the_shares_and_the_relations(method):
    whole, holed = mixed(4_000)
    imputer = ChainedImputer(3, method=method)
    new_whole, new_holed = mixed(4_000, seed=1)
    for truth, table in ((whole, holed), (new_whole, new_holed)):
        filled = imputer.fit_transform(table) if table is holed else imputer.transform(table)
        drawn, real = (frame.filter(table["x"].is_null()) for frame in (filled, truth))
        assert (drawn["x"] - drawn["z"]).std() == pytest.approx(0.5, rel=0.12)
        assert drawn["x"].std() == pytest.approx(real["x"].std(), rel=0.08)
        drawn, real = (frame.filter(table["job"].is_null()) for frame in (filled, truth))
        for job in "abc":
            assert (drawn["job"] == job).mean() == pytest.approx(
                (real["job"] == job).mean(), abs=0.05
            )
            means = [frame.filter(job=job)["z"].mean() for frame in (drawn, real)]
            assert means[0] == pytest.approx(means[1], abs=0.15)


def test_trees_find_a_curve_that_the_linear_model_misses():
    whole, holed = mixed(2_000)
    errors = {}
    for method in ("chained", "boosted"):
        filled = ChainedImputer(2, method=method, point_estimate=True).fit_transform(holed)
        errors[method] = (filled["curve"] - whole["curve"]).filter(holed["curve"].is_null()).std()
    assert errors["boosted"] < errors["chained"] / 2


def test_matching_on_labels_alone_draws_from_the_whole_of_the_right_level():
    level = np.repeat(["low", "high"], 1_000)
    pay = np.arange(2_000.0) + 5_000 * (level == "high")
    table = pl.DataFrame({"level": level, "pay": np.where(np.arange(2_000) % 2, pay, np.nan)})
    drawn = ChainedImputer().fit_transform(table)[::2]
    assert ((drawn["pay"] > 5_000) == (drawn["level"] == "high")).all()
    assert drawn["pay"].n_unique() > 400


def test_dates_in_text_are_ordered_and_keep_their_spelling():
    days = pl.date_range(pl.date(2020, 1, 1), pl.date(2020, 12, 31), eager=True)
    for spelling in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"):
        text = days.dt.strftime(spelling)
        table = pl.DataFrame({"day": np.arange(366), "date": text.clone().scatter(200, None)})
        imputer = ChainedImputer(point_estimate=True)
        assert imputer.fit_transform(table)["date"][200] in (text[199], text[201])
        assert imputer.transform(pl.DataFrame({"day": [None], "date": [text[33]]}))["day"][0] == 33


@METHODS
def test_a_point_estimate_depends_on_its_own_row_alone(method):
    """So nothing leaks from one test row to another, or into the imputer."""
    train, test = (
        mixed(600)[1],
        mixed(200, seed=1)[1].with_columns(z=pl.when(pl.int_range(200) % 7 > 0).then("z")),
    )
    imputer = ChainedImputer(2, method=method, point_estimate=True).fit(train)
    together = imputer.transform(test)
    assert_frame_equal(pl.concat(imputer.transform(test[row]) for row in range(30)), together[:30])
    assert_frame_equal(imputer.transform(test.reverse()).reverse(), together)
    wild = test.with_columns(pl.col("x") * 1e9, job=pl.lit("new"))
    assert_frame_equal(clone(imputer).fit(train).transform(pl.concat([wild, test]))[200:], together)


@METHODS
def test_draws_for_test_rows_come_from_training_rows_alone(method):
    train, test = mixed(300)[1], mixed(300, seed=1)[1]
    imputer = ChainedImputer(2, method=method).fit(train)
    filled = imputer.transform(test)
    assert set(filled["x"].filter(test["x"].is_null())) <= set(train["x"])
    imputer.transform(test.with_columns(pl.col("x") + 100))
    assert_frame_equal(imputer.transform(test), filled)


@METHODS
def test_the_seed_alone_decides_the_draws(method):
    whole, holed = mixed(300)
    first = ChainedImputer(2, 1, method=method).fit_transform(holed)
    again = ChainedImputer(2, 1, method=method).fit(holed.to_pandas(), whole["x"]).transform(holed)
    assert_frame_equal(again, first)
    assert not ChainedImputer(2, 2, method=method).fit_transform(holed).equals(first)


def test_the_last_mean_is_that_of_the_result():
    holed, imputer = mixed(500)[1], ChainedImputer(sweeps=3)
    filled = imputer.fit_transform(holed)
    assert [len(means) for means in imputer.means_.values()] == [3, 3, 3]
    assert imputer.means_["x"][-1] == pytest.approx(
        filled["x"].filter(holed["x"].is_null()).mean(), abs=1e-6
    )
    assert imputer.means_["job"][-1] == (filled["job"].filter(holed["job"].is_null()) == "a").mean()


def test_gaussian_draws_are_new_numbers_only_in_float_columns():
    holed = mixed(300)[1].with_columns(pl.col("curve").cast(pl.Int32))
    filled = ChainedImputer(matching=False).fit_transform(holed)
    assert filled.schema == holed.schema
    assert not set(filled["x"].filter(holed["x"].is_null())) & set(holed["x"])
    assert set(filled["curve"]) <= set(holed["curve"].drop_nulls())


def test_rows_that_come_one_by_one_get_draws_of_their_own():
    table = np.random.default_rng(0).normal(size=(500, 2))
    imputer = ChainedImputer(1, matching=False).fit(table)
    drawn = [imputer.transform([[x, np.nan]])[0, 1] for x in table[:100, 0]]
    assert np.std(drawn) == pytest.approx(1, abs=0.25)


def test_the_boosted_method_does_not_weaken_a_plain_slope():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2_300, 8))
    truth = x.sum(axis=1)
    y = np.append(truth[:300] + rng.normal(size=300), np.full(2_000, np.nan))
    drawn = ChainedImputer(1, method="boosted").fit_transform(np.c_[x, y])[300:, -1]
    assert np.polyfit(truth[300:], drawn, 1)[0] == pytest.approx(1, abs=0.08)


def test_trees_draw_a_label_that_depends_on_a_product():
    x = np.random.default_rng(0).normal(size=(2_000, 2))
    truth = pl.Series(x[:, 0] * x[:, 1] > 0)
    table = pl.DataFrame(x).with_columns(same=truth.clone().scatter(range(500), None))
    drawn = ChainedImputer(1, method="boosted").fit_transform(table)["same"]
    assert (drawn == truth)[:500].mean() > 0.9
