import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import confint_proportions_2indep

from fairgap import InputError, audit_model, pool


def applicants(rows=1_000, seed=0, blank=0.5):
    """The whole table, and the same with the score often blank where skill is low."""
    rng = np.random.default_rng(seed)
    female = rng.random(rows) < 0.4
    skill = rng.normal(size=rows)
    score = skill - 0.6 * female + rng.normal(size=rows)
    whole = pd.DataFrame(
        {
            "sex": np.where(female, "f", "m"),
            "skill": skill,
            "score": score,
            "hired": np.where(score + rng.normal(size=rows) > 0, "yes", "no"),
        }
    )
    hidden = rng.random(rows) < blank * (skill < 0.5)
    return whole, whole.assign(score=whole["score"].mask(hidden))


def rule(table):
    return np.asarray(table["score"]) > 0


def gap(result, contrast="difference", subset="all"):
    keys = {"group": "f", "subset": subset, "measure": "selection_rate", "contrast": contrast}
    return result.disparities.filter(**keys).row(0, named=True)


def test_with_no_blanks_the_interval_is_newcombes():
    whole = applicants()[0]
    result = audit_model(rule, whole, sensitive="sex", draws=2)
    f, m = (rule(whole[whole["sex"] == sex]) for sex in "fm")
    expected = confint_proportions_2indep(f.sum(), len(f), m.sum(), len(m), method="newcomb")
    assert (gap(result)["low"], gap(result)["high"]) == pytest.approx(expected)
    assert gap(result)["fmi"] == 0


def test_the_figures_are_rubins_rules_over_what_the_model_saw():
    holed, decisions = applicants()[1], []

    def model(table):
        assert list(table) == ["skill", "score"]
        decisions.append(rule(table))
        return decisions[-1]

    result = audit_model(model, holed, sensitive="sex", truth="hired", draws=8)
    f, m = (np.array(decisions)[:, holed["sex"] == sex] for sex in "fm")
    variances = sum(draws.var(axis=1) / draws.shape[1] for draws in (f, m)) * 1_000 / 999
    expected, found = pool(f.mean(axis=1) - m.mean(axis=1), variances), gap(result)
    for key in ("estimate", "se", "fmi"):
        assert found[key] == pytest.approx(getattr(expected, key))
    assert (found["low"], found["high"]) == pytest.approx((expected.low, expected.high), abs=0.005)
    assert gap(result, subset="complete")["fmi"] == 0
    assert gap(result, subset="incomplete")["fmi"] > found["fmi"] > 0
    assert result.incomplete_rows == holed["score"].isna().sum()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["draws"] == 8


@pytest.mark.slow
def test_intervals_cover_the_gap_of_complete_data():
    whole = applicants(400_000)[0]
    rates = whole.assign(d=rule(whole)).groupby("sex")["d"].mean()
    truths = {"difference": rates["f"] - rates["m"], "ratio": rates["f"] / rates["m"]}
    covered = []
    for seed in range(25):
        holed = applicants(400, seed, blank=0.7)[1]
        result = audit_model(rule, holed, sensitive="sex", ignore="hired", draws=5, sweeps=1)
        covered += [gap(result, c)["low"] < v < gap(result, c)["high"] for c, v in truths.items()]
    assert np.mean(covered) >= 0.86


@pytest.mark.filterwarnings("error")
def test_an_estimator_gets_its_own_columns_from_any_source(tmp_path):
    whole, holed = applicants(300)
    model = LogisticRegression().fit(whole[["score", "skill"]], whole["hired"])
    holed.to_csv(tmp_path / "t.csv", index=False, na_rep="?")
    polars = pl.from_pandas(holed)
    sources = [holed, polars, polars.lazy(), polars.to_arrow(), tmp_path / "t.csv"]
    results = [audit_model(model, source, sensitive={"sex": "m"}, draws=2) for source in sources]
    assert all(result.disparities.equals(results[0].disparities) for result in results)


def test_the_model_sees_the_frames_own_types_and_index():
    table = applicants(200)[1].set_index(np.arange(200)[::-1])
    table["band"] = pd.cut(table["score"], [-9, 0, 9])

    def model(filled):
        assert filled["band"].dtype == table["band"].dtype
        assert filled.index.equals(table.index)
        return filled["band"].cat.codes

    assert gap(audit_model(model, table, sensitive="sex", draws=2))["estimate"] < 0


def test_weights_clusters_and_unknown_groups():
    table = applicants(200)[0].assign(w=np.arange(200) % 3, family=np.arange(200))
    table.loc[:9, "sex"] = None
    result = audit_model(rule, table, sensitive="sex", weight="w", draws=2)
    f, m = (np.average(rule(rows), weights=rows["w"]) for _, rows in table.groupby("sex"))
    assert gap(result)["estimate"] == pytest.approx(f - m)
    assert result.finding("unknown_group").facts["rows"] == 10
    options = {"sensitive": "sex", "weight": "w", "cluster": "family", "draws": 2}
    assert gap(audit_model(rule, pd.concat([table] * 4), **options))["se"] == pytest.approx(
        gap(result)["se"]
    )


@pytest.mark.filterwarnings("error")
def test_a_model_that_selects_nobody_has_no_precision():
    options = {"sensitive": "sex", "truth": "hired", "draws": 2}
    result = audit_model(lambda t: np.zeros(len(t)), applicants(100)[1], **options)
    assert result.rates.filter(measure="precision")["estimate"].is_null().all()
    assert gap(result)["low"] < 0 < gap(result)["high"]
    assert "undefined_rate" in {finding.code for finding in result.findings}


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (rule, {"draws": 1}, "`draws` takes"),
        (rule, {"method": "simple"}, "`method` cannot be"),
        (rule, {"weight": "skill"}, "cannot be negative"),
        (rule, {"features": "scor"}, "Did you mean 'score'"),
        ("model.pkl", {}, "predict method"),
        (lambda t: t["score"], {}, "look like scores"),
        (lambda t: [1], {}, "one decision for each row"),
        (lambda t: np.where(rule(t), 1, np.nan), {}, "without a decision"),
        (lambda t: np.where(rule(t), "good", "bad"), {}, "Name the favourable one"),
    ],
)
def test_bad_input_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        audit_model(model, applicants(60)[1], **{"sensitive": "sex", "draws": 2} | options)


def test_groups_coded_as_numbers_are_imputed_as_groups():
    rng = np.random.default_rng(0)
    race = rng.integers(1, 4, 1_500)
    score = np.where(race == 2, -1, 1) + rng.normal(size=1_500)
    table = pl.DataFrame({"race": race, "skill": rng.normal(size=1_500), "score": score})
    holed = table.with_columns(table["score"].scatter(range(900), None))
    rates = audit_model(rule, holed, sensitive="race", draws=3, sweeps=1).rates
    rate = rates.filter(group="2", subset="all")["estimate"].item()
    assert rate == pytest.approx((score[race == 2] > 0).mean(), abs=0.07)


def test_robust_gaps_recover_the_truth_where_known_groups_mislead():
    """Most people who were not hired hide their sex, if their skill is low."""
    whole, holed = applicants(8_000, blank=0.3)
    shy = np.where(whole["hired"] == "no", np.where(whole["skill"] < 0, 0.85, 0.05), 0.05)
    holed["sex"] = holed["sex"].mask(np.random.default_rng(1).random(8_000) < shy)
    result = audit_model(rule, holed, sensitive="sex=m", truth="hired", draws=3, sweeps=2)
    truth = whole.assign(d=rule(whole)).groupby("sex")["d"].mean()
    found = result.comparisons.filter(
        pl.col("by").is_null(), group="f", measure="selection_rate", contrast="ratio"
    )
    known, robust = found.to_dicts()
    assert (known["method"], robust["method"]) == ("known", "robust")
    assert robust["low"] < truth["f"] / truth["m"] < robust["high"]
    assert known["low"] > truth["f"] / truth["m"]
    # Both rates rise, which moves their ratio and hardly their difference.
    conclusion = result.finding("gap").facts
    assert (conclusion["method"], conclusion["status"]) == ("known", "worse")
    assert conclusion["low"] < truth["f"] - truth["m"] < conclusion["high"]
    assert "<svg" in result.to_html()


def test_both_figures_lead_where_the_unknown_change_the_gap():
    """Most people with a middling score hide their sex."""
    whole, holed = applicants(4_000, blank=0.1)
    shy = np.where(whole["score"].abs() < 1, 0.85, 0.05)
    holed["sex"] = holed["sex"].mask(np.random.default_rng(1).random(4_000) < shy)
    result = audit_model(rule, holed, sensitive="sex=m", ignore="hired", draws=3, sweeps=1)
    truth = whole.assign(d=rule(whole)).groupby("sex")["d"].mean()
    known = result.findings[0].facts
    robust = known["other"]
    assert known["high"] < truth["f"] - truth["m"]
    assert robust["low"] < truth["f"] - truth["m"] < robust["high"]
