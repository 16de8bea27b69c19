import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact, norm
from statsmodels.stats.proportion import proportions_ztest

from fairgap.measures.significance import two_by_two


def test_fisher_equals_r(r_values):
    for case in r_values["two_by_two"]:
        result = two_by_two(case["x1"], case["n1"], case["x2"], case["n2"])
        assert result.fisher_p == pytest.approx(case["fisher_p"], rel=1e-9, abs=0)


@given(st.lists(st.integers(1, 8) | st.integers(1, 3_000), min_size=4, max_size=4))
def test_equals_scipy_and_statsmodels(cells):
    a, b, c, d = cells
    result = two_by_two(a, a + b, c, c + d)
    exact = fisher_exact([[a, b], [c, d]]).pvalue
    assert result.fisher_p == pytest.approx(exact, rel=1e-8, abs=1e-290)
    assert result.z == pytest.approx(proportions_ztest([a, c], [a + b, c + d])[0], abs=1e-9)


def test_the_shortfall_is_against_the_pooled_rate():
    assert two_by_two(20, 100, 180, 300).shortfall == 30


def test_a_hundred_million_rows_approach_the_normal_test():
    result = two_by_two(19_995_000, 40_000_000, 30_000_000, 60_000_000)
    assert result.fisher_p == pytest.approx(2 * norm.cdf(result.z), rel=2e-3)
    assert two_by_two(0, 40_000_000, 30_000_000, 60_000_000).fisher_p == 0


def test_what_is_undefined_is_nan():
    nobody_selected = two_by_two(0, 5, 0, 9)
    assert math.isnan(nobody_selected.z)
    assert (nobody_selected.fisher_p, nobody_selected.shortfall) == (1, 0)
    assert all(map(math.isnan, vars(two_by_two(0, 0, 3, 9)).values()))
