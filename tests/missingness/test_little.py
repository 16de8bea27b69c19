import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgap.missingness.em import PatternedRows, fit_normal
from fairgap.missingness.little import little_test


def punch(values, blank):
    return pl.DataFrame(np.where(blank, np.nan, values), orient="row").fill_nan(None)


def mixed(seed=0, rows=400):
    rng = np.random.default_rng(seed)
    numbers = rng.lognormal(size=(rows, 1)) + rng.lognormal(size=(rows, 4))
    jobs = rng.choice(list("abcd"), rows, p=[0.5, 0.3, 0.15, 0.05])
    job = pl.Series("job", jobs).scatter(np.flatnonzero(rng.random(rows) < 0.1), None)
    return punch(numbers, rng.random((rows, 4)) < [0, 0.1, 0.1, 0.2]).with_columns(job)


def same(first, second):
    assert first.df == second.df
    assert first.statistic == pytest.approx(second.statistic, rel=1e-5)


@pytest.mark.parametrize("name", ["airquality", "nhanes"])
def test_equals_r(shared, r_values, name):
    expected = r_values["missingness"][name]["mcar_test_converged"]
    result = little_test(pl.read_csv(shared / "reference" / f"{name}.csv").cast(pl.Float64))
    assert result.statistic == pytest.approx(expected["statistic"], rel=1e-6)
    assert result.df == expected["df"]
    assert result.p_value == pytest.approx(expected["p"], rel=1e-4)
    assert result.notes == ()


def test_em_equals_the_closed_form_for_one_incomplete_column():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    y = np.where(np.arange(100) < 60, x + rng.normal(size=100), 0)
    observed = np.array([[True, True], [True, False]])
    fit = fit_normal(PatternedRows(np.column_stack([x, y]), np.array([60, 40]), observed))
    slope, intercept = np.polyfit(x[:60], y[:60], 1)
    assert fit.mean == pytest.approx([x.mean(), intercept + slope * x.mean()])
    assert fit.covariance[0] == pytest.approx([x.var(), slope * x.var()])


@pytest.mark.parametrize("seed", range(3))
def test_ignores_units_row_order_and_the_names_of_labels(seed):
    table = mixed(seed)
    changed = table.sample(fraction=1, shuffle=True, seed=1).with_columns(
        pl.col("column_0") * -1e11,
        pl.col("column_1") * 1e-3 + 2,
        pl.col("column_2") * 1e200,
        pl.col("job").replace({"a": "z", "b": "Y", "c": "01", "d": "é"}),
    )
    shouted = pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.col("job").str.to_uppercase())
    first, second = little_test(table), little_test(changed.with_columns(shouted.otherwise("job")))
    same(first, second)
    assert first.calibration == second.calibration
    assert first.p_value == pytest.approx(second.p_value, rel=1e-5)


def test_text_is_the_same_as_its_indicators():
    table = mixed()
    flags = [(pl.col("job") == level).cast(pl.Float64).alias(level) for level in "abc"]
    same(little_test(table), little_test(table.with_columns(flags).drop("job")))


@pytest.mark.parametrize(
    "extra",
    [
        pl.col("column_1"),
        pl.col("job"),
        pl.col("column_0") * 3 - pl.col("column_3"),
        pl.lit(0.1),
        pl.lit("same"),
        pl.lit(None, pl.Float64),
        pl.lit(None, pl.String),
        pl.format("id{}", pl.int_range(pl.len())),
    ],
)
def test_a_column_that_adds_nothing_changes_nothing(extra):
    same(little_test(mixed()), little_test(mixed().with_columns(extra=extra)))


def test_a_copy_with_blanks_of_its_own_still_shows_what_they_depend_on():
    x = np.random.default_rng(0).normal(size=(500, 1))
    result = little_test(punch(np.hstack([x, x]), np.hstack([x > 99, x > 0.5])))
    assert result.df == 1
    assert result.p_value < 1e-6


def test_the_blanks_of_a_constant_column_are_tested():
    age = np.arange(100.0)
    table = pl.DataFrame({"age": age, "retired": ["yes" if a > 65 else None for a in age]})
    assert little_test(table).p_value < 1e-6


def test_columns_never_observed_together():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 3))
    first = np.arange(300) < 100
    result = little_test(punch(values, np.column_stack([first & False, first, ~first])))
    x = values[:, 0]
    between = sum(part.size * (part.mean() - x.mean()) ** 2 for part in (x[first], x[~first]))
    assert result.df == 1
    assert result.statistic == pytest.approx(between / x.var(), rel=1e-5)


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"a": [1.0, 2.0], "b": [3.0, 4.0]},
        {"a": [1.0, None, 3.0, 4.0, 7.0]},
        {"a": [1.0, 2.0, 4.0], "b": [None, None, None]},
        {"a": ["x"] * 4, "b": ["y", None, "y", "y"]},
    ],
)
def test_nothing_to_test(columns):
    assert little_test(pl.DataFrame(columns)) is None


@given(st.integers(0, 10**6), st.integers(1, 14), st.integers(1, 6))
def test_tiny_tables_give_a_valid_result_or_none(seed, rows, columns):
    rng = np.random.default_rng(seed)
    values = rng.integers(4, size=(rows, columns))
    result = little_test(punch(values, rng.random(values.shape) < 0.25))
    assert result is None or (0 <= result.statistic < np.inf and 0 < result.p_value <= 1)


@pytest.mark.parametrize("incomplete", [5, 1_000])
def test_wide_tables_are_cut_down_with_a_note(incomplete):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 2_000))
    blank = (rng.random(values.shape) < 0.1) & (np.arange(2_000) >= 2_000 - incomplete)
    blank[:, -1] = values[:, 0] > 0.3
    result = little_test(punch(values, blank))
    assert result.notes[0].code == "mcar_columns_left_out"
    assert result.columns <= 100
    assert incomplete > 5 or result.p_value < 0.05


def test_one_outlier_in_a_pattern_of_its_own_is_not_overwhelming_evidence():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 6))
    values[0, 0] = 1_000
    blank = rng.random(values.shape) < [0, 0.1, 0.1, 0.1, 0.1, 0]
    blank[0, 5] = True
    result = little_test(punch(values, blank))
    assert result.statistic > 3 * result.df
    assert result.calibration == "permutation"
    assert result.p_value > 0.002


def test_needs_no_heavy_import():
    modules = "fairgap.analysis.groups.attributes, fairgap.missingness.little"
    heavy = "{'sklearn', 'scipy.stats', 'statsmodels'}"
    code = f"import sys, {modules}; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
