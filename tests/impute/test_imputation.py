import json

import numpy as np
import polars as pl
import pytest
from sklearn import config_context

from fairgap import InputError, diagnose_imputer


def table(noise=(1, 1), shift=0, rows=3_000, seed=0):
    """Pay follows skill, with each group's own noise. It is blank more often at high skill."""
    rng = np.random.default_rng(seed)
    skill, minority = rng.normal(size=rows), rng.random(rows) < 0.3
    pay = 3 * skill + np.take(noise, minority) * rng.normal(size=rows) + shift * minority
    return pl.DataFrame(
        {
            "group": np.where(minority, "b", "a"),
            "skill": skill,
            "pay": np.where(rng.random(rows) < np.where(skill > 0, 0.3, 0.05), np.nan, pay),
            "desk": pl.Series(rng.choice(["x", "y"], rows, p=[0.8, 0.2])).scatter(range(300), None),
        }
    )


def codes(result):
    return {finding.code for finding in result.findings}


def test_each_groups_error_is_what_its_noise_implies():
    result = diagnose_imputer(table(noise=(1, 3)), sensitive="group", point_estimate=True)
    for group, noise in (("a", 1), ("b", 3)):
        row = result.errors.filter(column="pay", metric="mean_absolute_error", group=group)
        assert row["estimate"].item() == pytest.approx(noise * np.sqrt(2 / np.pi), rel=0.15)
    desk = result.errors.filter(pl.col("group").is_null(), column="desk").row(0, named=True)
    assert desk["n"] == 540
    assert desk["low"] < 0.2 < desk["high"]
    assert result.error_gaps.filter("clear")["metric"].to_list() == ["mean_absolute_error"]
    assert result.finding("imputation_error_gap").facts["worse_off"] == "b"
    facts = result.findings[0].facts
    assert (facts["outcome"], facts["group"], facts["status"]) == ("pay", "b", "worse")


def test_leaving_the_group_out_of_the_model_shows_as_bias():
    result = diagnose_imputer(table(shift=-2), sensitive="group", ignore="group")
    gap = result.error_gaps.filter(metric="bias").row(0, named=True)
    assert gap["low"] < 2 < gap["high"]
    assert "imputation_bias_gap" in codes(result)
    assert "imputation_bias_gap" not in codes(diagnose_imputer(table(shift=-2), sensitive="group"))


def test_groups_that_are_alike_rarely_raise_a_finding():
    results = [diagnose_imputer(table(rows=800, seed=s), sensitive="group") for s in range(12)]
    assert sum(any(f.level != "note" for f in result.findings) for result in results) <= 2


@pytest.mark.parametrize("has_blanks", [True, False])
def test_without_groups_nobody_is_asked_about(has_blanks):
    data = table(rows=400)
    result = diagnose_imputer(
        data if has_blanks else data.fill_nan(None).drop_nulls(), as_is="desk"
    )
    summary = result.document().summary
    assert summary.conclusion is result.findings[0]
    assert bool(summary.conclusion.facts["filled"]) == has_blanks
    assert summary.question not in summary.answers
    assert summary.advice


def test_distributions_and_chains_show_who_is_missing():
    data = table()
    result = diagnose_imputer(data, draws=3, sweeps=4)
    pay = result.distributions.filter(column="pay")
    assert (pay["observed"].sum(), pay["imputed"].sum()) == pytest.approx((1, 1))
    assert pay["imputed"][6:].sum() > pay["observed"][6:].sum() + 0.2
    desk = result.distributions.filter(column="desk", bin="x")
    assert desk["observed"].item() == pytest.approx((data["desk"] == "x").mean())
    chains = result.chains.filter(column="pay")
    assert chains.select("draw", "sweep").rows() == [
        (d, s) for d in (1, 2, 3) for s in (1, 2, 3, 4)
    ]
    expected = 3 * data.filter(pl.col("pay").is_nan())["skill"].mean()
    assert chains["mean"].to_numpy() == pytest.approx(expected, abs=0.2)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["format"] == 1


def test_a_chain_that_still_moves_is_named():
    rng = np.random.default_rng(0)
    z = rng.normal(size=4_000)
    x = z + rng.normal(size=4_000)
    blank = (z > 0) & (rng.random(4_000) < 0.9)
    twins = {"x": x, "y": x + 0.3 * rng.normal(size=4_000)}
    data = pl.DataFrame({"z": z} | {k: np.where(blank, np.nan, v) for k, v in twins.items()})
    assert "chain_not_settled" in codes(diagnose_imputer(data, draws=2))
    assert "chain_not_settled" not in codes(diagnose_imputer(data, draws=2, sweeps=60))


def test_doubtful_fills_are_named():
    rows = range(100)
    data = pl.DataFrame(
        {
            "id": [f"p{row}" if row else None for row in rows],
            "sex": ["f", "m", "m", None] * 25,
            "list": [[1], None] * 50,
        }
    )
    found = {each.code: each.facts for each in diagnose_imputer(data, sensitive="sex").findings}
    assert found["identifier_left_out"]["column"] == "id"
    assert found["group_imputed"]["column"] == "sex"
    assert found["column_not_imputed"]["columns"] == ["list"]


def test_rare_levels_are_not_named():
    names = [f"person {row}" for row in range(11)]
    data = pl.DataFrame({"name": [*names, None], "job": ["cook"] * 9 + [*names[:2], None]})
    result = diagnose_imputer(data)
    assert "person" not in json.dumps(result.to_dict())
    jobs = result.distributions.filter(column="job")
    assert dict(jobs.select("bin", "observed").rows()) == {"cook": 9 / 11, "(other)": 2 / 11}


def test_pandas_output_set_for_scikit_learn_changes_nothing():
    with config_context(transform_output="pandas"):
        found = diagnose_imputer(table(), sensitive="group")
    assert found.to_dict() == diagnose_imputer(table(), sensitive="group").to_dict()


def test_a_table_too_wide_is_refused_before_its_columns_are_read(monkeypatch):
    monkeypatch.delattr("fairgap.table.table.Table.values")
    with pytest.raises(InputError, match="limit for chained equations is 2,500"):
        diagnose_imputer(pl.DataFrame(np.ones((2, 2_503))))


def test_the_page_says_what_stays_blank():
    document = diagnose_imputer(table(rows=400), features="skill,pay").document()
    blanks = {row[0]: row[2:] for row in document.exhibits[0].table.rows}
    assert blanks["desk"] == ["300", "0", "300"]
    assert blanks["pay"][2] == "0"
