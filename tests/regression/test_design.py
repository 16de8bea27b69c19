"""The design's products and the solver's shortcuts, against the plain way."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import fairgap
from fairgap.impute.within_groups import DonorSearch
from fairgap.regression import design as designs
from fairgap.regression.controls import Control, Form, build_design, shape
from fairgap.regression.design import Factor
from fairgap.regression.fit import regress
from fairgap.regression.sample import Sample

ROWS = 9_000


@pytest.fixture(scope="module")
def case():
    """Three blocks of rows; a curve with blanks and slopes of its own; narrow and wide labels."""
    rng, count = np.random.default_rng(0), np.ones(ROWS)
    years, groups = rng.gamma(3, size=ROWS), rng.integers(3, size=ROWS)
    labels = {name: rng.integers(n, size=ROWS) for name, n in [("a", 3), ("b", 40), ("c", 25)]}
    columns = [pl.Series("years", np.where(rng.random(ROWS) < 0.1, np.nan, years)).fill_nan(None)]
    columns += [pl.Series(name, codes).cast(pl.String) for name, codes in labels.items()]
    forms = {"years": Form((1, 2, 4, 8), within="a")}
    controls = shape([Control.of(cells, count) for cells in columns], forms)
    # One level has one outcome only.
    outcome = (rng.random(ROWS) < expit(np.log(years) - groups)) | (labels["c"] == 7)
    sample = Sample.of_rows(1.0 * outcome, count, groups)
    return replace(sample, binary=True, labels=("x", "y", "z")), controls


@pytest.mark.parametrize("kept_cells", [0, 2**24])
def test_products_are_those_of_the_whole_matrix(case, kept_cells, monkeypatch):
    monkeypatch.setattr(designs, "MOST_KEPT_CELLS", kept_cells)
    controls, rng = case[1], np.random.default_rng(1)
    groups = Factor(np.repeat([[1], [0], [2]], ROWS, axis=1), 2)
    design, weight = build_design(controls, groups), rng.normal(size=(3, ROWS))
    levels = [np.eye(each.factor.width + 1)[each.factor.codes, 1:] for each in controls]
    shared = np.column_stack([np.ones(ROWS), np.vstack(controls[0].slopes(slice(None))).T, *levels])
    whole = np.array([np.c_[shared, np.eye(3)[codes, 1:]] for codes in groups.codes])
    weighted, flat = whole * weight[..., None], whole.reshape(-1, design.width)
    gram, rows = flat.T @ weighted.reshape(flat.shape), np.array([8_999, 3, 4_096])
    assert np.allclose(design.gram(weight), gram)
    assert np.allclose(design.sums(weight), weighted.sum(axis=(0, 1)))
    assert np.allclose(design.predict(gram[0]), whole @ gram[0])
    assert np.allclose(design.quadratic(gram), np.sum(whole @ gram * whole, axis=2))
    assert np.allclose(design.row_sums(weight, rows).toarray(), weighted.sum(axis=0)[rows])


@pytest.mark.parametrize("binary", [True, False])
def test_a_step_back_is_the_fit_on_fewer_controls(case, binary):
    sample, controls = replace(case[0], binary=binary), case[1]
    fit = regress(sample, controls)
    for number in reversed(range(len(controls))):
        fit, plain = fit.without_last(), regress(sample, controls[:number])
        assert np.allclose(fit.coefficients, plain.coefficients, atol=1e-8)
        assert np.allclose(fit.leverage, plain.leverage)


@pytest.mark.parametrize("factor", [1, -30, np.nan])
def test_where_a_fit_starts_changes_nothing(case, factor):
    plain = regress(*case)
    near = replace(plain.solution, coefficients=factor * plain.coefficients)
    fit = regress(*case, near)
    assert fit.converged
    assert fit.named(fit.separated) == plain.named(plain.separated) == ["c"]
    assert np.allclose(fit.residuals, plain.residuals, atol=1e-8)


def test_a_run_draws_each_imputation_once(monkeypatch):
    seeds, donors = [], DonorSearch.donors

    def counted(search, members, seed):
        seeds.append(seed)
        return donors(search, members, seed)

    monkeypatch.setattr(DonorSearch, "donors", counted)
    rng = np.random.default_rng(0)
    skill, noise = rng.normal(size=(2, 400))
    table = {"pay": skill + noise, "sex": ["F", "M"] * 200}
    table["skill"] = np.where(rng.random(400) < 0.06, np.nan, skill)
    fairgap.explain(pl.DataFrame(table), score="pay", sensitive="sex=M", control="skill")
    assert len(seeds) == len(set(seeds)) >= 5
