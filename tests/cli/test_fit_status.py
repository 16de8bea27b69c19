"""What `fit` does when the data cannot support its promise."""

import numpy as np
import polars as pl
import pytest

import fairgap

ROLES = ["--target", "approved", "--sensitive", "sex"]


@pytest.fixture(scope="module")
def clean():
    """A rule with no errors, which approves 60% of women and 63% of men."""
    random, place = np.random.default_rng(0), np.arange(4000)
    is_man = place >= 2000
    approved = place % 100 < np.where(is_man, 63, 60)
    fault = np.where(approved, 0, 1 + place % 2)
    return pl.DataFrame(
        {
            "sex": np.where(is_man, "M", "F"),
            "bankrupt": np.where(fault == 1, "yes", "no"),
            "arrears": np.where(fault == 2, "yes", "no"),
            "shoe": (random.normal(39, 2, 4000) + 4 * is_man).round(),
            "approved": approved.astype(int),
        }
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--ratio", "0.93"],
        ["--group-input", "unused"],
        ["--method", "hinge", "--group-input", "unused"],
    ],
)
def test_an_accurate_model_is_not_spoiled_for_a_margin(flags, clean, cli, tmp_path):
    clean.write_csv(tmp_path / "t.csv")
    done = cli("fit", tmp_path / "t.csv", *ROLES, *flags, "--out", tmp_path / "m")
    model = fairgap.load(tmp_path / "m")
    assert (done.status, model.result_.supported) == (3, False)
    assert (model.predict(clean).astype(int) == clean["approved"].to_numpy()).all()
    facts = model.result_.finding("bound_unsupported").facts
    assert facts["cause"] == "chance"
    if not flags:
        # The gap, and 1.645 standard errors.
        assert model.bound_ == pytest.approx(0.03 + 1.645 * (0.4731 / 2000) ** 0.5, abs=0.002)
        again = cli("fit", tmp_path / "t.csv", *ROLES, *facts["flags"], "--out", tmp_path / "n")
        assert again.status == 0


@pytest.mark.slow
def test_too_few_rows_give_status_3_and_a_model(clean, cli, tmp_path):
    clean.sample(300, seed=0).write_csv(tmp_path / "t.csv")
    done = cli("fit", tmp_path / "t.csv", *ROLES, "--out", tmp_path / "m")
    result = fairgap.load(tmp_path / "m").result_
    assert (done.status, result.finding("bound_unsupported").facts["cause"]) == (3, "rows")
    assert result.performance.filter(metric="accuracy")["estimate"].min() == 1
