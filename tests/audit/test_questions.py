"""Explained gaps, controls, strata, conditions, significance and Local Law 144."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportions_ztest

from fairgap import InputError, audit
from tests.audit.lookup import counted, facts, one, selected, table


def programmes(women, men):
    """From (admitted, applied) in A and in B."""
    counts = {}
    for sex, both in (("F", women), ("M", men)):
        for programme, (hits, total) in zip("AB", both, strict=True):
            counts |= {(sex, programme, 1): hits, (sex, programme, 0): total - hits}
    return counted("sex programme d", counts)


def test_the_programme_explains_part_of_the_gap_and_an_identifier_none():
    rows = programmes([(120, 800), (70, 200)], [(50, 200), (360, 800)]).with_row_index("number")
    rows = rows.with_columns(name="P" + pl.col("number").cast(str))
    result = audit(rows, decision="d", sensitive="sex=M", explain="all")
    parts = one(result.explained, group="F", by="programme")
    assert [parts[name] for name in ("total", "explained", "unexplained")] == approx(
        [-0.22, -0.12, -0.1]
    )
    for identifier in ("number", "name"):
        parts = one(result.explained, group="F", by=identifier)
        assert (parts["explained"], parts["not_comparable"]) == approx((0, -0.22))


def test_explained_disparity_on_adult_equals_a_direct_calculation(shared):
    path = shared / "data" / "adult.csv.gz"
    result = audit(path, decision="income", favorable=">50K", sensitive="sex=Male", explain="all")
    adult = pd.read_csv(path)
    rich, sex = adult.pop("income") == ">50K", adult.pop("sex")
    for name, values in adult.items():
        if values.dtype.kind == "i" and values.nunique() > 20:
            cuts = values.quantile(np.arange(1, 10) / 10).unique()
            values = pd.cut(values, [-np.inf, *cuts, np.inf])
        shares = pd.crosstab(values, sex, normalize="columns")
        rates = pd.crosstab(values, sex, rich, aggfunc="mean").dropna()
        shares = shares.loc[rates.index]
        explained = ((shares.Female - shares.Male) * rates.mean(axis=1)).sum()
        unexplained = (shares.mean(axis=1) * (rates.Female - rates.Male)).sum()
        found = one(result.explained, group="Female", by=name)
        assert (found["explained"], found["unexplained"]) == approx((explained, unexplained))
    most = result.finding("explained_gap").facts
    assert (most["by"], most["explained"]) == ("marital-status", approx(-0.165, abs=5e-4))


def test_simpsons_paradox_is_found():
    women, men = [(80, 100), (270, 900)], [(630, 900), (20, 100)]
    result = audit(programmes(women, men), decision="d", sensitive="sex=M", by="programme")
    paradox = result.finding("simpsons_paradox").facts
    assert (paradox["estimate"], paradox["pooled"]) == approx((-0.3, 0.1))
    tables = [[[a, n - a], [c, m - c]] for (a, n), (c, m) in zip(women, men, strict=True)]
    expected, pooled = StratifiedTable(tables), one(result.stratified, group="F")
    assert pooled["odds_ratio"] == approx(expected.oddsratio_pooled)
    assert (pooled["low"], pooled["high"]) == approx(expected.oddsratio_pooled_confint())
    assert pooled["p_value"] == approx(expected.test_null_odds().pvalue)
    agreeing = audit(programmes(men, men[::-1]), decision="d", sensitive="sex", by="programme")
    assert not facts(agreeing, "simpsons_paradox")
    assert facts(agreeing, "strata_differ")


def pay(rows=1_500):
    random = np.random.default_rng(0)
    female = random.random(rows) < 0.5
    level = random.binomial(4, np.where(female, 0.35, 0.55))
    years = random.gamma(4, 2, rows)
    salary = 40_000 + 9_000 * level + 400 * years - 1_500 * female + random.normal(0, 3_000, rows)
    return pd.DataFrame(
        {
            "sex": np.where(female, "F", "M"),
            "level": [f"L{step}" for step in level],
            "years": np.where(random.random(rows) < 0.2, np.nan, years),
            "salary": salary,
            "d": (salary + random.normal(0, 9_000, rows) > 60_000).astype(int),
        }
    )


def test_each_stratum_equals_an_audit_of_its_rows_alone():
    rows = pay()
    result = audit(rows, decision="d", sensitive="sex=M", by="level")
    for level in ("L0", "L3"):
        alone = audit(rows, decision="d", sensitive="sex=M", where={"level": level})
        expected, found = (
            one(alone.disparities, group="F"),
            one(result.strata, group="F", stratum=level),
        )
        for name in ("estimate", "low", "high"):
            assert found[name] == approx(expected[name])


def test_controls_keep_rows_with_blanks_and_equal_statsmodels():
    rows = pay()
    flagged = rows.assign(blank=rows.years.isna(), years=rows.years.fillna(0), F=rows.sex == "F")
    terms = " ~ F + level + years + blank"
    linear = smf.ols("salary" + terms, flagged).fit(cov_type="HC2")
    roles = {"sensitive": "sex=M", "control": "level,years", "blanks": "indicator"}
    result = audit(rows, score="salary", **roles, linear="years")
    found = one(result.adjusted, group="F")
    assert (found["estimate"], found["se"]) == approx(
        (linear.params["F[T.True]"], linear.bse["F[T.True]"])
    )
    raw, alike = result.finding("gap").facts, result.finding("adjusted_gap").facts
    assert (raw["group"], raw["outcome"]) == ("F", "salary")
    assert (alike["estimate"], alike["raw"]) == (found["estimate"], raw["estimate"])
    logistic = smf.logit("d" + terms, flagged).fit(disp=0)
    result = audit(rows, decision="d", **roles, linear="years")
    odds = one(result.adjusted, group="F", contrast="odds_ratio")["estimate"]
    assert odds == approx(np.exp(logistic.params["F[T.True]"]), rel=1e-6)


def test_scores_are_pooled_over_strata_by_regression():
    rows = pay()
    expected = smf.ols("salary ~ I(sex == 'F') + level", rows).fit().params.iloc[1]
    pooled = one(audit(rows, score="salary", sensitive="sex=M", by="level").stratified, group="F")
    assert (pooled["difference"], pooled["odds_ratio"]) == (approx(expected), None)


def test_the_findings_give_the_two_tests_and_the_shortfall():
    result = audit(selected(a=(30, 100), b=(150, 300)), decision="d", sensitive="g")
    test, z = one(result.tests, group="a"), proportions_ztest([30, 150], [100, 300])[0]
    assert (test["z"], test["shortfall"]) == approx((z, 15))
    gap = result.finding("gap").facts
    assert (gap["group"], gap["reference"], gap["people"]) == ("a", "b", approx(20))
    assert result.finding("significance").facts["z"] == approx(z)


def test_the_worse_off_are_named_even_when_they_are_the_reference():
    result = audit(selected(a=(30, 300), b=(50, 100)), decision="d", sensitive="g")
    gap = result.finding("gap").facts
    assert (gap["group"], gap["rate"], gap["reference_rate"]) == ("a", 0.1, 0.5)
    assert gap["low"] < gap["estimate"] == -0.4 < gap["high"] < 0


def test_one_gap_among_many_groups_is_not_called_clear_by_chance():
    groups = {f"g{at}": (50, 100) for at in range(30)} | {"g0": (500, 1000), "g1": (39, 100)}
    result = audit(selected(**groups), decision="d", sensitive="g")
    assert one(result.disparities, group="g1")["high"] < 0
    assert not facts(result, "gap")
    assert result.finding("no_clear_gap").facts["comparisons"] == 29


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("state=il", 3),
        ("state!=IL", 3),
        (["state=IL", "state=WI"], 5),
        (["state!=IL", "state!=WI"], 1),
        ("state!=", 5),
        ("age=25..60", 3),
        ("age!=25..60", 3),
        (["age=..25", "age=61.."], 3),
        (["age>=25", "age<=30"], 2),
        (["age=30.0", "state=IL"], 1),
    ],
)
def test_conditions_keep_the_right_rows_and_count_the_others(where, kept):
    rows = table(state="IL IL IL WI WI ·", age="20 30 60 25 61 ·", g="a b a b a b", d="1 0 1 0 1 0")
    result = audit(rows, decision="d", sensitive="g", where=where)
    assert (result.table["rows"], result.table["filtered_rows"]) == (6, 6 - kept)
    assert result.groups["rows"].sum() == kept
    assert result.finding("rows_filtered").facts["rows"] == 6 - kept


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("state=Illinos", "Did you mean 'Illinois'"),
        ("state!=Illinos", "Did you mean 'Illinois'"),
        ("stat=Ohio", "Did you mean 'state'"),
        ("state", "COL=VALUE"),
        ("age=90..", "no row that meets"),
        ("age=60..25", "lower end first"),
    ],
)
def test_a_mistyped_condition_is_refused(where, message):
    rows = table(state="Illinois Ohio", age="20 30", g="a b", d="1 0")
    with pytest.raises(InputError, match=message):
        audit(rows, decision="d", sensitive="g", where=where)


def test_ll144_takes_ratios_against_the_highest_category_of_known_people():
    counts = {
        ("M", "White", 1): 200, ("M", "White", 0): 300, ("F", "White", 1): 150,
        ("F", "White", 0): 150, ("F", "Black", 1): 60, ("F", "Black", 0): 130,
        ("M", "Black", 1): 2, ("M", "Black", 0): 8, ("F", None, 1): 40,
    }  # fmt: skip
    result = audit(
        counted("sex race d", counts), decision="d", sensitive=["sex", "race"], preset="ll144"
    )
    joint = {row["group"]: row for row in result.ll144.filter(attribute="sex & race").to_dicts()}
    ratios = {name: row["impact_ratio"] for name, row in joint.items()}
    assert ratios == approx(
        {"F & White": 1, "M & White": 0.8, "F & Black": 12 / 19, "M & Black": 0.4}
    )
    assert [name for name, row in joint.items() if row["under_2_percent"]] == ["M & Black"]
    assert result.attributes["unknown_rows"].to_list() == [0, 40, 40]
    assert set(result.rates["method"]) == {"known"}
    assert result.verdict is None
    assert "complian" not in repr(result).lower()


def test_ll144_scores_count_above_the_median_of_everyone():
    rows = table(s="1 2 3 4 5 6 7", g="a a b a b b ·")
    result = audit(rows, score="s", sensitive="g", preset="ll144")
    assert result.design.median_score == 4
    assert dict(result.ll144.select("group", "rate").rows()) == approx({"a": 0, "b": 2 / 3})
    with pytest.raises(InputError, match="inferred"):
        audit(rows, score="s", proxy="a=g", preset="ll144")


def test_matched_pairs_that_all_agree_leave_room_for_a_gap_in_every_table():
    jobs = pl.DataFrame({"job": range(100)}).with_columns(
        called=pl.col("job") % 2, years=pl.col("job") % 7, city=pl.col("job") % 3
    )
    table = pl.concat([jobs.with_columns(name=pl.lit(name)) for name in "ab"])
    result = audit(
        table, decision="called", sensitive="name", cluster="job", control=["years"], by="city"
    )
    gaps = result.disparities.filter(group="b", subset="all", contrast="difference")
    adjusted = result.adjusted.filter(group="b", contrast="difference")
    pooled = result.stratified.filter(group="b")
    ends = [gaps["high"].item(), adjusted["high"].item(), pooled["difference_high"].item()]
    # Bonett and Price's (2012) limit for 100 pairs.
    assert ends == pytest.approx([1.96 * 2**0.5 / 102] * 3, abs=0.002)
