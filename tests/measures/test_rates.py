import numpy as np
import pytest
from scipy.sparse import csr_array

from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import Tally


@pytest.mark.parametrize("groups, clusters", [(3, 40), (30, 500)], ids=["few sums", "many sums"])
@pytest.mark.parametrize("stored", [np.asarray, csr_array])
def test_clustered_covariance_equals_a_loop_over_clusters(groups, clusters, stored):
    rng, rows = np.random.default_rng(0), 900
    member = 1.0 * (rng.integers(-1, groups, rows)[:, None] == np.arange(groups))
    decision, weight = rng.integers(2, size=rows), rng.lognormal(size=rows)
    cluster = rng.integers(clusters, size=rows)
    tally = Tally.of_rows(decision=decision, weight=weight, cluster=cluster)

    found = estimate_rates(tally, stored(member), MEASURES["selection_rate"])

    shares = member * weight[:, None] / (weight @ member)
    residuals = shares * (decision[:, None] - decision @ shares)
    sums = np.array([residuals[cluster == own].sum(axis=0) for own in set(cluster)])
    assert found.covariance == pytest.approx(sums.T @ sums * len(sums) / (len(sums) - 1))
    assert found.freedom.tolist() == [len(set(cluster[own > 0])) - 1 for own in member.T]


@pytest.mark.parametrize("sizes, freedom", [([3, 3, 3, 3], 3), ([9, 1, 1, 1], 12**2 / 84 - 1)])
def test_unequal_clusters_cost_a_mean_its_degrees_of_freedom(sizes, freedom):
    tally = Tally.of_rows(score=np.arange(12), cluster=np.repeat(range(4), sizes))
    found = estimate_rates(tally, np.ones((12, 1)), MEASURES["mean_score"])
    assert found.freedom == pytest.approx([freedom])


def matched_pairs(both, first_only, second_only, neither):
    counts = [both, first_only, second_only, neither]
    decision = np.r_[np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)]
    tally = Tally.of_rows(decision=decision, cluster=np.tile(range(sum(counts)), 2))
    member = np.repeat(np.eye(2), sum(counts), axis=0)
    return estimate_rates(tally, member, MEASURES["selection_rate"])


def test_pairs_that_all_agree_leave_room_for_a_gap():
    gap = contrast_intervals(matched_pairs(50, 0, 0, 50), "difference", 0, 1)
    bonett_price = 1.96 * np.sqrt(2 / 102 / 102)
    assert [gap.low, gap.high] == pytest.approx([-bonett_price, bonett_price], abs=0.001)


@pytest.mark.parametrize("chances", [(0.49, 0.01, 0, 0.5), (0.48, 0.03, 0.01, 0.48)])
def test_matched_pairs_that_rarely_differ_are_covered(chances):
    both, first_only, second_only, _ = chances
    tables = [matched_pairs(*own) for own in np.random.default_rng(0).multinomial(50, chances, 200)]
    first, second = both + first_only, both + second_only
    for contrast, truth in {"difference": first - second, "ratio": first / second}.items():
        found = [contrast_intervals(rates, contrast, 0, 1) for rates in tables]
        assert np.mean([own.low <= truth <= own.high for own in found]) >= 0.93


@pytest.mark.filterwarnings("error")
def test_a_ratio_of_huge_uncertain_means_is_open_and_quiet():
    tally = Tally.of_rows(score=np.array([1e9, 9e9, -2e9, 12e9]))
    rates = estimate_rates(tally, np.repeat(np.eye(2), 2, axis=0), MEASURES["mean_score"])
    found = contrast_intervals(rates, "ratio", 0, 1)
    assert [found.low, found.estimate, found.high] == [-np.inf, 1, np.inf]
