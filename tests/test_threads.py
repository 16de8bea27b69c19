"""Tables large enough for the linear algebra to split its sums between threads."""

import os
import subprocess
import sys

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


def test_the_number_of_polars_threads_changes_no_digit(tmp_path):
    """Polars fixes their number as it starts, and the other tests give it one."""
    whole, holed = numbers(60_000)
    table = pl.DataFrame(holed[:, :4]).fill_nan(None)
    groups = pl.Series(np.where(whole[:, 4] > 0, "A", "B")).set(pl.Series(whole[:, 5] > 1), None)
    table.with_columns(g=groups, approved=whole[:, 6] > 0).write_csv(tmp_path / "t.csv")
    command = [sys.executable, "-m", "fairgap", "audit", "t.csv", "--json", "-"]
    command += ["--decision", "approved", "--sensitive", "g", "--control", "column_0"]
    alone, shared = (
        subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"POLARS_MAX_THREADS": n})
        for n in "14"
    )
    assert b'"robust"' in alone and alone == shared
