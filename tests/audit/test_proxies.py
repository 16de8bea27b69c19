"""Audits from probabilities of being in a group."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fairgap import InputError, audit, proxy
from tests.audit.lookup import one

METHODS = ("proxy", "proxy_linear", "proxy_likelihood")


def world(rows=20_000, by_group=0.2, by_proxy=0.0, seed=0):
    random = np.random.default_rng(seed)
    p = random.beta(0.5, 0.7, rows)
    inside = random.random(rows) < p
    d = random.random(rows) < 0.6 - by_group * inside - by_proxy * p
    frame = pl.DataFrame({"p": p, "d": d, "g": np.where(inside, "a", "b")})
    return frame, d[inside].mean() - d[~inside].mean()


def test_four_rows_get_labelled_estimates_and_bounds_of_some_width():
    rows = pl.DataFrame({"d": [1, 0, 1, 0], "p": [0.9, 0.8, 0.2, 0.1]})
    result = audit(rows, decision="d", proxy={"a": "p"})
    assert set(result.rates["method"]) == set(METHODS)
    assert one(result.rates, group="a", method="proxy")["estimate"] == approx(1.1 / 2)
    bounds = one(result.bounds, group="a")
    assert bounds["highest"] - bounds["lowest"] > 0.5
    assert result.finding("proxy_unidentified").facts["groups"] == ["a"]


@pytest.mark.parametrize(("effects", "right"), [((0.2, 0), METHODS[1:]), ((0, 0.3), METHODS[:1])])
def test_each_estimate_is_right_under_its_own_assumption(effects, right):
    rows, truth = world(20_000, *effects)
    result = audit(rows.drop("g"), decision="d", proxy="a=p")
    for method in METHODS:
        gap = one(result.disparities, group="a", method=method)
        assert (abs(gap["estimate"] - truth) < 3 * gap["se"] + 0.01) == (method in right)
    bounds = one(result.bounds, group="a")
    assert bounds["lowest"] < truth < bounds["highest"]


def test_the_linear_estimate_is_the_slope_of_least_squares():
    import statsmodels.api as sm

    rows, _ = world(2_000)
    fit = sm.OLS(rows["d"].to_numpy() * 1.0, sm.add_constant(rows["p"].to_numpy())).fit(
        "pinv", "HC0"
    )
    result = audit(rows.drop("g"), decision="d", proxy="a=p")
    gap = one(result.disparities, group="a", method="proxy_linear")
    assert (gap["estimate"], gap["se"]) == approx((fit.params[1], fit.bse[1]), rel=1e-3)


def test_frechet_bounds_equal_the_formula_where_bins_are_exact():
    rows = pl.DataFrame({"p": [0.2] * 500 + [0.9] * 500, "d": [1] * 350 + [0] * 450 + [1] * 200})
    bins = [(0.2, 0.7), (0.9, 0.4)]
    size, favoured = sum(p for p, _ in bins), sum(q for _, q in bins)
    joint = [sum(max(0, p + q - 1) for p, q in bins), sum(min(p, q) for p, q in bins)]
    result = audit(rows, decision="d", proxy="a=p", sensitive="proxy=(other)")
    bounds = one(result.bounds, group="a")
    expected = [both / size - (favoured - both) / (2 - size) for both in joint]
    assert [bounds["lowest"], bounds["highest"]] == approx(expected)


def test_certain_probabilities_give_the_known_figures():
    rows, truth = world(1_000)
    rows = rows.with_columns(p=(pl.col("g") == "a").cast(float))
    result = audit(rows, decision="d", sensitive="g=b", proxy="A=p")
    for method in ("known", *METHODS):
        assert one(result.disparities, group="a", method=method)["estimate"] == approx(truth)
    bounds = one(audit(rows.drop("g"), decision="d", proxy="a=p").bounds, group="a")
    assert [bounds["lowest"], bounds["highest"]] == approx([truth, truth])


def test_proxies_help_the_robust_estimate_where_some_groups_are_known():
    rows, _ = world(3_000)
    rows = rows.with_columns(g=pl.when(pl.int_range(pl.len()) % 3 > 0).then("g"))
    alone = audit(rows, decision="d", sensitive="g", ignore="p").attributes.row(0, named=True)
    with_proxies = audit(rows, decision="d", sensitive="g", proxy="a=p")
    helped = with_proxies.attributes.row(0, named=True)
    assert helped["methods"] == ["known", "robust", *METHODS]
    assert with_proxies.finding("proxy_calibrated").facts["rows"] == 2_000
    assert helped["auc"] > alone["auc"] + 0.15


def test_a_wholly_blank_column_lends_its_name_and_reference():
    rows = world(500)[0].with_columns(g=None, q=1 - pl.col("p"))
    result = audit(rows, decision="d", sensitive="g=a", proxy={"a": "p", "b": "q"})
    assert result.attributes.select("attribute", "reference").row(0) == ("g", "a")
    assert set(result.groups["group"]) == {"a", "b"}


def test_blank_probabilities_are_counted_and_widen_the_bounds():
    rows = world(2_000)[0].drop("g")
    holed = rows.with_columns(p=pl.when(pl.int_range(pl.len()) % 5 > 0).then("p"))
    whole, part = (audit(table, decision="d", proxy="a=p") for table in (rows, holed))
    assert part.finding("proxy_blank").facts["rows"] == 400
    assert one(part.bounds, group="a")["lowest"] < one(whole.bounds, group="a")["lowest"] - 0.05


def test_a_rate_clipped_at_zero_keeps_a_wide_interval():
    random = np.random.default_rng(0)
    p = random.uniform(0, 0.05, 3_000)
    rows = pl.DataFrame({"p": p, "d": random.random(3_000) < 0.5 - 2 * p})
    rate = one(audit(rows, decision="d", proxy="a=p").rates, group="a", method="proxy_linear")
    assert rate["estimate"] == 0
    assert rate["high"] > 0.5


def test_the_weighted_estimate_cannot_veto_a_failure_on_which_the_others_agree():
    rows = world(by_group=0.18)[0].drop("g")
    settings = {"decision": "d", "proxy": "a=p", "require": "selection_rate.ratio>=0.8"}
    assert audit(rows, method="proxy", **settings).verdict == "pass"
    assert audit(rows, **settings).verdict == "fail"


def test_a_pass_needs_every_proxy_estimate():
    rows = world(by_group=0.18)[0].drop("g")
    ratios = audit(rows, decision="d", proxy="a=p").comparisons.filter(contrast="ratio", group="a")
    limit = ratios.filter(method="proxy_likelihood")["estimate"][0]
    settings = {"decision": "d", "proxy": "a=p", "require": f"selection_rate.ratio>={limit}"}
    assert audit(rows, method="proxy", **settings).verdict == "pass"
    assert audit(rows, **settings).verdict == "undecided"


@pytest.mark.parametrize(
    ("p", "q", "message"),
    [(1.2, 0, "between 0 and 1"), (-0.1, 0, "between 0 and 1"), (0.7, 0.6, "more than 1")],
)
def test_impossible_probabilities_are_refused(p, q, message):
    rows = pl.DataFrame({"d": [1, 0], "p": [0.5, p], "q": [0.5, q]}, strict=False)
    with pytest.raises(InputError, match=message):
        audit(rows, decision="d", proxy=["a=p", "b=q"])


def test_with_proxies_alone_the_report_leads_with_the_range():
    rows, truth = world()
    result = audit(rows.drop("g"), decision="d", proxy="a=p")
    [lead] = [finding.facts for finding in result.findings if finding.place == "who"]
    assert set(lead["estimates"]) == set(METHODS)
    assert lead["low"] < truth < lead["highest"] == lead["estimates"]["proxy"]
    assert lead["clear"]


def test_strata_and_controls_work_from_proxies_alone():
    rows, truth = world()
    random = np.random.default_rng(1)
    job = random.random(rows.height) < np.where(rows["g"] == "a", 0.7, 0.3)
    rows = rows.drop("g").with_columns(job=job)
    result = audit(rows, decision="d", proxy="a=p", by="job", control="job")
    gaps = result.comparisons.filter(group="a", method="proxy_likelihood", contrast="difference")
    asked = gaps.filter(pl.col("adjusted") | (pl.col("by") == "job"))
    assert {(True, None), (False, "job")} <= set(asked.select("adjusted", "by").rows())
    assert ((asked["estimate"] - truth).abs() < 3 * asked["se"]).all()


@pytest.mark.slow
def test_the_pseudo_voters_true_gap_is_recovered(shared):
    """Black less White turnout is −5.56 points (the R package birdie)."""
    data = shared / "data"
    census = {"surname": "last_name", "surnames": data / "census-surnames-2010.csv.gz"}

    def audited(made, told):
        added = proxy(data / "birdie-pseudo-voters.csv", **census, **made)
        result = audit(added.table, decision="turnout", proxy=added.columns, features="", **told)
        gap = one(result.disparities, group="black", method="proxy_likelihood")
        assert gap["low"] < -0.0556 < gap["high"]
        return result, gap["high"] - gap["low"]

    result, by_name = audited({}, {})
    assert set(result.finding("proxy_unidentified").facts["groups"]) == {"aian", "2prace"}
    areas = {"area": "zip", "areas": data / "cfpb-zip-2020.csv.gz"}
    assert audited(areas, {"area": "zip"})[1] < 0.8 * by_name
