from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import fairgap
from benchmarks.impute_structure import panel
from fairgap import ChainedImputer, InputError

RULES = {
    "total=base+extra": lambda base, extra: base + extra,
    "total=base-extra": lambda base, extra: base - extra,
    "total=base*extra": lambda base, extra: base * extra,
    "total=(base+1)/extra": lambda base, extra: (base + 1) / extra,
}


def payroll(rule="total=base+extra", seed=0, rows=120):
    random = np.random.default_rng(seed)
    base, extra = random.integers(20, 90, rows), random.integers(1, 15, rows)
    table = pl.DataFrame({"base": base, "extra": extra, "total": RULES[rule](base, extra)})
    return fairgap.ampute(table, share=0.3, seed=seed)


def keeps_observed_cells(before, after):
    return all((after[cells.name] == cells).all() for cells in before)


@settings(max_examples=12)
@given(st.sampled_from(list(RULES)), st.integers(0, 10**6))
def test_a_derived_column_holds_whichever_term_is_blank(rule, seed):
    table = payroll(rule, seed)
    filled = ChainedImputer(derive=rule, random_state=seed).fit_transform(table)
    expected = RULES[rule](filled["base"], filled["extra"])
    assert filled["total"].to_list() == approx(expected.to_list(), rel=1e-12)
    assert keeps_observed_cells(table, filled)
    assert not sum(filled.null_count().row(0))


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_a_constant_stays_constant_and_takes_the_known_value(seed):
    table = pl.from_pandas(panel(seed, 40, 2))
    filled = ChainedImputer(cluster="person", random_state=seed).fit_transform(table)
    assert filled.group_by("person").agg(pl.n_unique("born"))["born"].max() == 1
    assert keeps_observed_cells(table, filled)
    assert not filled["born"].has_nulls()


def test_a_cluster_keeps_its_likeness():
    table = panel(0, 1_500, 2)

    def likeness(rows):
        pairs = rows.outcome.to_numpy().reshape(-1, 2)
        return pd.DataFrame(pairs).corr().iloc[0, 1]

    assert likeness(ChainedImputer(cluster="person").fit_transform(table)) == approx(
        likeness(table), abs=0.07
    )


def test_the_command_names_structure_and_then_keeps_it(cli, tmp_path):
    table = pl.from_pandas(panel(0, 30)).hstack(payroll())
    table.write_csv(tmp_path / "t.csv")
    command = ["impute", tmp_path / "t.csv", "--out", tmp_path / "out.csv", "--json", "-"]
    findings = {found["code"]: found["facts"] for found in cli(*command).json["findings"]}
    assert findings["looks_constant"]["columns"] == ["born"]
    flags = findings["looks_constant"]["flags"] + findings["looks_derived"]["flags"]
    assert not {"looks_constant", "looks_derived"} & {
        f["code"] for f in cli(*command, *flags).json["findings"]
    }
    filled = pl.read_csv(tmp_path / "out.csv")
    assert (filled["total"] == filled["base"] + filled["extra"]).all()
    assert filled.n_unique(["person", "born"]) == 30
    broken = table.drop_nulls(["base", "extra", "total"]).height
    assert f"{broken} rows" in cli(*command, "--derive", "total=base-extra").refusal()


@pytest.mark.parametrize(
    "rule", ["total=__import__('os')", "total=base**2", "total=base+base", "base"]
)
def test_only_arithmetic_on_columns_is_a_rule(rule):
    with pytest.raises(InputError):
        ChainedImputer(derive=rule).fit(payroll())


def test_predictors_and_limits_are_obeyed():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": random.normal(size=2_000), "noise": random.normal(size=2_000)})
    table = fairgap.ampute(table.with_columns(y=pl.col("x") * 3), columns="y", share=0.5)
    blank = table["y"].is_null()
    blind = ChainedImputer(predictors={"y": ["noise"]}, limits={"y": (-1, None)})
    filled = blind.fit_transform(table).filter(blank)
    assert abs(np.corrcoef(filled["x"], filled["y"])[0, 1]) < 0.1
    assert filled["y"].min() >= -1


def test_a_shift_moves_only_the_draws_that_it_names():
    random = np.random.default_rng(0)
    columns = {"sex": random.choice(["F", "M"], 4_000), "job": random.choice(["a", "b"], 4_000)}
    table = pl.DataFrame(columns | {"pay": random.normal(size=4_000)})
    table = fairgap.ampute(table, columns="pay,job", share=0.5)
    plain = ChainedImputer().fit_transform(table)
    moved = ChainedImputer(shift="pay=-5 where sex=F").fit_transform(table)
    expected = -5 * (table["pay"].is_null() & (table["sex"] == "F")).to_numpy()
    assert (moved["pay"] - plain["pay"]).to_numpy() == approx(expected)
    tilted = ChainedImputer(shift="job=a*3").fit_transform(table).filter(table["job"].is_null())
    assert (tilted["job"] == "a").mean() == approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    "known, amount, limits, end",
    [
        ([5.0, 20, 300], -1_000, None, 0),
        ([5.0, 20, 300], -1_000, {"x": (-50, None)}, -50),
        ([0.1, 0.5, 0.9], 2, None, 1),
        ([10.0, 50, 100], 200, None, 100),
        ([-1.0, -5, -9], 20, None, 0),
    ],
)
def test_a_shift_stops_at_the_natural_limits(known, amount, limits, end):
    table = pl.DataFrame({"x": [*known, None] * 10, "z": np.arange(40.0)})
    filled = ChainedImputer(shift={"x": amount}, limits=limits).fit_transform(table)
    assert filled["x"].to_list() == [*known, end] * 10


def test_the_summary_names_a_shift_and_its_limits():
    table = pl.DataFrame({"x": [5.0, 20, 300, None] * 10, "z": np.arange(40.0)})
    finding = fairgap.diagnose_imputer(table, shift="X=-50", draws=1).finding("shifted")
    assert finding.place and finding.facts["shifts"] == ["X=-50"]
    assert finding.facts["limits"] == {"x": {"below": 0}}


def applicants(rows=1_500):
    random = np.random.default_rng(0)
    woman = random.random(rows) < 0.5
    income = random.normal(size=rows)
    table = {
        "sex": np.where(woman, "F", "M"),
        "income": np.where(random.random(rows) < 0.4, np.nan, income),
    }
    return pd.DataFrame(table | {"offer": income - 0.3 * woman + random.normal(size=rows)})


@pytest.mark.slow
def test_explain_finds_the_shift_at_which_its_finding_changes():
    keywords = {"score": "offer", "sensitive": "sex=M", "control": "income", "blanks": "impute"}
    [tipping] = fairgap.explain(
        applicants(), **keywords, shift="income where sex=F"
    ).shifts.to_dicts()
    assert -1 < tipping["amount"] < 0
    for share, is_clear in ((0.8, True), (1.2, False)):
        shifted = fairgap.explain(
            applicants(), **keywords, shift=f"income={share * tipping['amount']} where sex=F"
        )
        gap = shifted.comparisons.filter(adjusted=True, blanks="impute", group="F")
        assert (gap["high"].item() < 0) == is_clear


@pytest.mark.parametrize("verb", ["explain", "audit_model"])
@pytest.mark.parametrize(("top", "limits"), [(1, {"below": 0, "above": 1}), (9, {"below": 0})])
def test_a_tipping_point_names_the_shift_and_where_it_stops(verb, top, limits):
    table = applicants(300).assign(income=lambda rows: top * rows["income"].rank(pct=True))
    keywords = {"sensitive": "sex=M", "shift": "income=-0.25"}
    if verb == "explain":
        result = fairgap.explain(
            table, score="offer", control="income", blanks="impute", **keywords
        )
    else:
        keywords |= {"features": "income", "draws": 2}
        result = fairgap.audit_model(lambda rows: rows["income"] > top / 2, table, **keywords)
    finding = result.finding("blank_tipping_point")
    assert finding.place and finding.facts["limits"] == limits
    assert "income=-0.25" in finding.text and "below 0" in finding.text


def test_audit_model_finds_the_shift_that_would_open_a_gap():
    def audited(shift):
        keywords = {"sensitive": "sex=M", "features": "income", "draws": 4, "shift": shift}
        return fairgap.audit_model(lambda rows: rows["income"] > 0, applicants(), **keywords)

    amount = audited("income where sex=F").shifts["amount"].item()
    gaps = [
        audited(f"income={share * amount} where sex=F").disparities.row(0, named=True)
        for share in (0.5, 1.5)
    ]
    assert [gap["low"] * gap["high"] > 0 for gap in gaps] == [False, True]
    with pytest.raises(InputError, match="no blank"):
        audited("sex=F")


def test_fitted_models_pool_by_name():
    table = applicants(200).assign(job=list("abcd") * 50)
    fits = [
        smf.ols("offer ~ income + C(job)", each).fit() for each in ChainedImputer().draw(table, 5)
    ]
    pooled = fairgap.pool(fits)
    plain = fairgap.pool([f.params.values for f in fits], [f.bse.values**2 for f in fits], df=195)
    assert pooled.summary["term"].to_list() == list(fits[0].params.index)
    assert pooled.summary.drop("term").to_numpy() == approx(plain.summary.drop("term").to_numpy())
    turned = fairgap.pool(
        [fits[0].params, fits[1].params[::-1]], [f.bse[::-1] ** 2 for f in fits[:2]]
    )
    assert turned.total == approx(fairgap.pool(fits[:2]).total)
    assert pooled.test("C(job)").df == 3
    assert pooled.test("income").statistic == approx((pooled.estimate[-1] / pooled.se[-1]) ** 2)
    with pytest.raises(InputError, match="income"):
        fairgap.pool([fits[0], smf.ols("offer ~ C(job)", table).fit()])


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_a_joint_test_is_the_same_in_any_unit(unit):
    table = applicants(300).assign(job=list("abc") * 100)
    fits = [smf.ols("offer ~ income + C(job)", t).fit() for t in ChainedImputer().draw(table, 3)]
    scale = pd.Series([1, 1, 1, unit], fits[0].params.index)
    rescaled = [
        SimpleNamespace(
            params=fit.params * scale,
            cov_params=partial(fit.cov_params().mul, np.outer(scale, scale)),
            df_resid=fit.df_resid,
        )
        for fit in fits
    ]
    tests = (fairgap.pool(models).test(["income", "C(job)"]) for models in (fits, rescaled))
    assert vars(next(tests)) == approx(vars(next(tests)))


def test_with_no_blanks_the_joint_test_is_the_models_own():
    fit = smf.ols("offer ~ C(job)", applicants(600).assign(job=list("abc") * 200)).fit()
    test = fairgap.pool([fit] * 5).test("C(job)")
    assert (test.statistic, test.p_value) == approx((fit.fvalue, fit.f_pvalue), rel=1e-3)


@pytest.mark.parametrize(
    "mechanism, cause", [("value", "offer"), ("features", "age"), ("group", "woman")]
)
def test_ampute_blanks_the_share_asked_by_its_mechanism(mechanism, cause):
    table = applicants().assign(age=np.arange(1_500) % 60)[["sex", "age", "offer"]]
    holed = fairgap.ampute(
        table, share=0.2, mechanism=mechanism, sensitive="sex=M", columns="offer"
    )
    blank, causes = holed.offer.isna(), table.assign(woman=table.sex == "F")[cause]
    assert blank.sum() == 300
    assert np.corrcoef(blank, causes)[0, 1] > 0.25
    assert holed.fillna(table).equals(table)
