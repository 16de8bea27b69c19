import numpy as np
import pytest
from scipy.sparse import csr_array

from fairgap.measures.definitions import MEASURES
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
