"""Tables large enough for the linear algebra to split its sums between threads."""

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from benchmarks.impute_speed import numbers
from fairgap import ChainedImputer, FairClassifier, audit

pytestmark = pytest.mark.slow


def imputed(features, decision, group):
    return ChainedImputer().fit_transform(features).to_numpy()


def adjusted(features, decision, group):
    table = features.with_columns(d=decision, g=group)
    controls = {"control": features.columns[:8], "blanks": "impute", "features": []}
    result = audit(table.head(40_000), decision="d", sensitive="g", **controls)
    return result.adjusted.select("estimate", "low", "high").to_numpy()


def risks(features, decision, group):
    model = FairClassifier(estimator="logistic", group_estimator="logistic")
    return model.fit(features, decision, sensitive_features=group).predict_risk(features)


@pytest.mark.parametrize("work", [imputed, adjusted, risks])
def test_the_number_of_threads_changes_no_digit(work):
    whole, holed = numbers(100_000)
    noisy = whole[:, :2] + np.random.default_rng(0).normal(size=(len(whole), 2))
    given = pl.DataFrame(holed).fill_nan(None), *(1 * (noisy > 0)).T
    with threadpool_limits(1):
        alone = work(*given)
    with threadpool_limits(2):
        assert np.array_equal(work(*given), alone)
