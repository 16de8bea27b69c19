import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgap.verbs.compare.rows import Splitter, StudyRows, inner_folds, share_for_testing


def data_of(truth, cluster):
    return StudyRows(
        pl.DataFrame({"x": np.zeros(len(truth))}), np.array(truth), (), np.array(cluster)
    )


@pytest.mark.parametrize(("features", "share"), [(1, 0.4), (16, 0.25), (400, 0.1)])
def test_the_test_share_follows_the_number_of_features(features, share):
    assert share_for_testing(features) == share


@given(st.integers(20, 200), st.integers(20, 200), st.floats(0.1, 0.4), st.sampled_from([0, 0.25]))
def test_each_outcome_gives_its_share_to_the_test_set(good, bad, share, reserve):
    data = data_of([1] * good + [0] * bad, range(good + bad))
    tested = Splitter(0, share, reserve).tested(data, 3)
    assert abs(tested[:good].sum() - share * good) < 1
    assert abs(tested[good:].sum() - share * bad) < 1


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 30)), min_size=10), st.integers(0, 9))
def test_a_cluster_stays_on_one_side(rows, split):
    data = data_of(*zip(*rows, strict=True))
    for side in (Splitter(1, 0.3, 0.25).tested(data, split), *inner_folds(data, 3, split)):
        assert not set(data.cluster[side]) & set(data.cluster[~side])


def test_rows_with_a_blank_cluster_stand_alone(applicants, as_data):
    table = applicants(6).with_columns(person=pl.Series(["z", None, "a", "z", None, "a"]))
    assert as_data(table, "person").cluster.tolist() == [0, 1, 2, 0, 3, 2]
