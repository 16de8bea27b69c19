import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef
from statsmodels.stats.proportion import proportion_confint

from fairgap.measures.performance import accuracy_interval, matthews, matthews_interval
from fairgap.measures.tally import Tally

DECISION, TRUTH = np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0])


def tally_of(counts):
    return Tally.of_rows(decision=np.repeat(DECISION, counts), truth=np.repeat(TRUTH, counts))


@given(st.lists(st.integers(0, 50), min_size=4, max_size=4).filter(any))
def test_matthews_agrees_with_scikit_learn(counts):
    expected = matthews_corrcoef(TRUTH, DECISION, sample_weight=counts)
    assert matthews(*counts) == pytest.approx(expected, abs=1e-12)
    assert matthews_interval(tally_of(counts)).estimate[0] == pytest.approx(expected, abs=1e-12)


def test_accuracy_has_wilsons_interval():
    found = accuracy_interval(tally_of([30, 5, 10, 55]))
    assert (*found.low, *found.high) == pytest.approx(proportion_confint(85, 100, method="wilson"))


def test_the_interval_of_matthews_covers_the_truth():
    shares, random = [0.15, 0.05, 0.1, 0.7], np.random.default_rng(0)
    found = [matthews_interval(tally_of(random.multinomial(400, shares))) for _ in range(600)]
    covered = np.mean([own.low[0] <= matthews(*shares) <= own.high[0] for own in found])
    assert covered == pytest.approx(0.95, abs=0.025)
