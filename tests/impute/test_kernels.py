"""The fast paths, against plain NumPy."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from fairgap import ChainedImputer
from fairgap.impute.donors import Matcher, search
from fairgap.impute.linear import Softmax


@given(st.integers(0, 99), st.sampled_from([0, 1, 7, 5_000]), st.sampled_from([0, 1, 9]))
def test_the_search_by_grid_is_searchsorted(seed, size, digits):
    rng = np.random.default_rng(seed)
    draw = rng.standard_cauchy if seed % 2 else rng.standard_normal
    ranked, values = (draw(count).round(digits).astype("f4") for count in (size, 2_000))
    ranked.sort()
    found = search(ranked, values)
    assert (np.searchsorted(ranked, values, "left") <= found).all()
    assert (found <= np.searchsorted(ranked, values, "right")).all()


@pytest.mark.parametrize("ends", [(0, 0), (-3, -3), (1e-40, 2e-40), (0, 1e-29), (-1e30, 1e30)])
def test_the_search_takes_any_range(ends):
    ranked = np.linspace(*ends, 100).astype("f4")
    values = np.concatenate([np.linspace(-2, 2, 50_000), [-0.0, 1e32, -1e32], ranked]).astype("f4")
    found = search(ranked, values)
    assert (np.searchsorted(ranked, values, "left") <= found).all()
    assert (found <= np.searchsorted(ranked, values, "right")).all()


def test_donors_are_the_five_nearest_with_equal_chances():
    rng = np.random.default_rng(0)
    predicted, wanted = rng.normal(size=300), np.repeat(rng.normal(0, 2, 20), 500)
    donors = Matcher(predicted, np.arange(300), rng).match(wanted, rng).reshape(20, 500)
    for target, chosen in zip(wanted[::500], donors, strict=True):
        found, times = np.unique(chosen, return_counts=True)
        assert set(found) == set(np.argsort(abs(predicted - target))[:5])
        assert times.min() > 60


@pytest.mark.parametrize("rows", [400, 9_000])
def test_the_running_gram_matrix_is_that_of_the_completed_table(rows):
    rng = np.random.default_rng(0)
    columns = {f"x{at}": rng.normal(size=rows) for at in range(12)}
    columns |= {f"s{levels}": rng.choice(list("abcdefg"[:levels]), rows) for levels in (2, 7)}
    shares = rng.choice([0.1, 0.7], len(columns))
    whole = zip(pl.DataFrame(columns), shares, strict=True)
    holed = pl.DataFrame([cells.set(pl.Series(rng.random(rows) < p), None) for cells, p in whole])
    chain = ChainedImputer(2).fit(holed)._chain
    labels = [np.eye(f.size)[chain.table.column(f)] for f in chain.fields.values() if f.is_label]
    dense = np.hstack([chain.table.numbers, *labels])
    assert chain.gram == pytest.approx(dense.T @ dense, abs=rows / 40_000)
    weights = rng.normal(size=(dense.shape[1], 3))
    assert chain.table.times(weights) == pytest.approx(dense @ weights)


def test_calibration_is_logistic_regression_on_the_scores():
    rng = np.random.default_rng(0)
    score = rng.normal(size=5_000)
    classes = (rng.logistic(size=5_000) < 2.5 * score - 1).astype(int)
    scores = np.column_stack([0 * score, score])[None].astype("f4")
    link = Softmax(np.zeros(2), np.ones(1)).calibrated(scores, classes, None)
    peer = LogisticRegression(C=1e6).fit(score[:, None], classes)
    assert link.probabilities(scores) == pytest.approx(peer.predict_proba(score[:, None]), abs=5e-3)
