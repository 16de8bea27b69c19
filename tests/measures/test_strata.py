import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.contingency_tables import StratifiedTable

from fairgap.measures.significance import pool_strata


@given(st.lists(st.tuples(*[st.integers(25, 120)] * 4), min_size=2, max_size=6))
def test_equals_statsmodels(strata):
    a, b, c, d = np.array(strata).T
    result = pool_strata(a, a + b, c, c + d, confidence=0.9)
    peer = StratifiedTable([np.reshape(cells, (2, 2)) for cells in strata])
    assert result.odds_ratio == pytest.approx(peer.oddsratio_pooled)
    assert (result.low, result.high) == pytest.approx(peer.oddsratio_pooled_confint(0.1))
    assert result.p_value == pytest.approx(peer.test_null_odds().pvalue, abs=1e-9)
    if abs(result.odds_ratio - 1) > 1e-6:
        assert result.homogeneity_p == pytest.approx(peer.test_equal_odds().pvalue, abs=1e-7)


def test_finds_a_simpsons_paradox():
    # Overall 27% against 39%, yet five points better in each stratum.
    result = pool_strata([160, 110], [800, 200], [30, 360], [200, 720])
    assert result.difference == pytest.approx(0.05)
    assert result.odds_ratio > 1


def test_strata_without_a_comparison_change_no_odds_ratio():
    plain = pool_strata([30, 20], [60, 50], [40, 35], [60, 55])
    padded = pool_strata([30, 20, 0, 3, 4], [60, 50, 0, 7, 4], [40, 35, 0, 0, 2], [60, 55, 0, 0, 2])
    assert padded.strata == 2
    for name in ("odds_ratio", "low", "high", "p_value", "homogeneity_p"):
        assert getattr(padded, name) == getattr(plain, name)


@pytest.mark.parametrize("counts", [([], [], [], []), ([1, 0], [2, 0], [0, 1], [0, 3])])
def test_no_comparison_is_undefined(counts):
    *figures, strata = vars(pool_strata(*counts)).values()
    assert strata == 0
    assert all(map(math.isnan, figures))


def test_nobody_selected_keeps_one_finite_limit():
    result = pool_strata([0, 0], [20, 30], [10, 12], [20, 30])
    assert result.odds_ratio == result.low == 0
    assert 0.01 < result.high < 0.3
    turned = pool_strata([10, 12], [20, 30], [0, 0], [20, 30])
    assert (turned.low, turned.high) == pytest.approx((1 / result.high, math.inf))


@pytest.mark.parametrize(("strata", "largest"), [(300, 4), (4, 200)])
def test_intervals_cover_and_equal_strata_are_seldom_called_unequal(strata, largest):
    rng, covered, rejected = np.random.default_rng(0), [], []
    for _ in range(600):
        n1, n0 = rng.integers(largest // 4, largest, size=(2, strata))
        rate = rng.uniform(0.3, 0.7, strata)
        a, c = rng.binomial(n1, rate - 0.1), rng.binomial(n0, rate)
        result = pool_strata(a, n1, c, n0)
        covered.append(result.difference_low <= -0.1 <= result.difference_high)
        rejected.append(result.homogeneity_p < 0.05)
    assert 0.93 <= np.mean(covered) <= 0.975
    assert np.mean(rejected) <= 0.08
