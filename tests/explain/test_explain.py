import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import fairgap

WAGE = {"score": "wage", "sensitive": "sex=M", "control": "years,job", "features": []}
PROMOTION = {**WAGE, "score": None, "decision": "promoted"}


def gaps(result, **keys):
    keys = {"group": "F", "contrast": "difference", "method": "known", "adjusted": True} | keys
    return result.comparisons.filter(**keys)


def ols(formula, table, **errors):
    table = table.with_columns(woman=(pl.col("sex") == "F").cast(int))
    return smf.ols(formula, table.to_pandas()).fit(**errors)


def test_steps_and_coefficients_equal_statsmodels(staff):
    result = fairgap.explain(staff, **WAGE, log=True)
    formulas = ["woman", "woman + years", "woman + years + job"]
    peers = [
        ols(f"np.log(wage) ~ {terms}", staff, cov_type="HC1", use_t=True) for terms in formulas
    ]
    assert result.steps["control"].to_list() == [None, "years", "job"]
    assert result.steps["estimate"].to_list() == pytest.approx(
        [fit.params["woman"] for fit in peers]
    )
    order = ["Intercept", "woman", "years", "job[T.driver]", "job[T.nurse]"]
    table, peer = result.coefficients, peers[-1]
    assert table["term"].to_list() == ["Intercept", "sex=F", "years", "job=driver", "job=nurse"]
    for name, values in {"estimate": peer.params, "se": peer.bse, "p_value": peer.pvalues}.items():
        assert table[name].to_list() == pytest.approx(values[order].to_list(), rel=1e-6)
    assert result.finding("adjusted_gap").facts["estimate"] == pytest.approx(peer.params["woman"])


def test_clustered_logistic_coefficients_equal_statsmodels(staff):
    table = staff.with_columns(team=pl.int_range(400) // 8)
    result = fairgap.explain(table, **PROMOTION | {"control": "years"}, cluster="team")
    peer = smf.logit("promoted ~ I(1 * (sex == 'F')) + years", table.to_pandas()).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": table["team"].to_numpy()}
    )
    assert result.coefficients["estimate"].to_list() == pytest.approx(peer.params.to_list())
    assert result.coefficients["se"].to_list() == pytest.approx(peer.bse.to_list())
    assert result.fits["r_squared"].item() == pytest.approx(peer.prsquared)


@pytest.mark.slow
@pytest.mark.parametrize("keywords", [WAGE, PROMOTION])
def test_parts_sum_to_the_raw_gap_by_every_method_and_in_any_order(staff, keywords):
    place = pl.int_range(400)
    table = staff.with_columns(
        sex=pl.when(place % 4 > 0).then(pl.when(place % 7 > 0).then("sex").otherwise(pl.lit("X"))),
        years=pl.when(place % 9 > 0).then("years"),
        weight=1 + place % 3,
    )
    keywords = keywords | {"weight": "weight", "by": "site"}
    result = fairgap.explain(table, **keywords)
    keys = ["group", "method", "slice"]
    sums = result.decomposition.group_by(keys).agg(total=pl.col("estimate").sum())
    raw = result.comparisons.filter(adjusted=False, contrast="difference")
    both = sums.join(raw, keys, nulls_equal=True)
    assert both.height == 2 * 2 * 3
    assert both["total"].to_list() == pytest.approx(both["estimate"].to_list())
    turned = fairgap.explain(table, **keywords | {"control": "job,years"})
    first, second = (each.decomposition.sort(*keys, "part")["low"] for each in (result, turned))
    assert first.to_list() == pytest.approx(second.to_list())


def test_a_harm_has_one_sign_in_every_table(staff):
    table = staff.with_columns(denied=1 - pl.col("promoted"))
    result = fairgap.explain(
        table, **PROMOTION | {"decision": "denied"}, unfavorable="1", by="site"
    )
    rates = dict(table.group_by("sex").agg(pl.col("denied").mean()).rows())
    assert result.finding("gap").facts["estimate"] == pytest.approx(rates["F"] - rates["M"])
    assert set(result.conclusions["measure"]) == {"adverse_rate"}
    unexplained = result.decomposition.filter(part="(unexplained)")
    for frame in (
        result.conclusions,
        result.steps,
        unexplained,
        result.coefficients.filter(term="sex=F"),
    ):
        assert frame["estimate"].min() > 0
    assert "denied" in result.findings[0].text and "more often" in result.findings[0].text


@pytest.mark.parametrize(("control", "is_adjusted"), [("site", True), ("years,job", False)])
def test_the_raw_gap_concludes_only_where_the_controls_account_for_it(staff, control, is_adjusted):
    table = staff.with_columns(pl.col("wage") / pl.col("sex").replace_strict({"F": 0.9, "M": 1}))
    result = fairgap.explain(table, **WAGE | {"control": control}, log=True)
    facts = result.findings[0].facts
    assert (facts["status"], facts["adjusted"]) == ("worse", is_adjusted)
    assert result.finding("adjusted_gap").facts["clear"] == is_adjusted


def test_rows_that_are_dropped_are_not_counted_among_the_people_affected(staff):
    table = staff.with_columns(years=pl.when(pl.int_range(400) % 4 > 0).then("years"))
    [record] = (
        fairgap.explain(table, **PROMOTION, blanks="drop").conclusions.filter("adjusted").to_dicts()
    )
    women = table.drop_nulls().filter(sex="F").height
    assert record["people"] == pytest.approx(-record["estimate"] * women)


def test_a_segment_is_its_own_regression(staff):
    result = fairgap.explain(staff, **WAGE, by="site")
    peer = ols("wage ~ woman + years + job", staff.filter(site="north"), cov_type="HC2")
    found = gaps(result, slice="north")["estimate", "se"].row(0)
    assert found == pytest.approx((peer.params["woman"], peer.bse["woman"]))
    assert result.finding("segment_gaps").facts["compared"] == 2


def test_only_filling_blanks_recovers_the_gap_where_they_follow_the_outcome():
    rng, rows = np.random.default_rng(0), 3_000
    woman = rng.random(rows) < 0.5
    skill = rng.normal(-0.8 * woman)
    pay = skill - 0.5 * woman + rng.normal(size=rows)
    table = pl.DataFrame({"sex": np.where(woman, "F", "M"), "pay": pay, "skill": skill})
    table = table.with_columns(skill=pl.when(pl.Series(rng.logistic(pay) > -1.2)).then("skill"))
    result = fairgap.explain(
        table, score="pay", sensitive="sex=M", control="skill", blanks="impute"
    )
    found = {record["blanks"]: record for record in gaps(result).to_dicts()}
    holds = {way: record["low"] < -0.5 < record["high"] for way, record in found.items()}
    assert list(holds.items()) == [("impute", True), ("indicator", False), ("drop", False)]
    dropped = ols("pay ~ woman + skill", table.drop_nulls())
    assert found["drop"]["estimate"] == pytest.approx(dropped.params["woman"])
    assert result.fits["rows"].to_list() == [rows, rows, dropped.nobs]
    lead = pytest.approx(found["impute"]["estimate"])
    assert result.coefficients.filter(term="sex=F")["estimate"].item() == lead
    assert result.decomposition.filter(part="(unexplained)")["estimate"].item() == lead
    assert result.finding("blank_controls").facts["rows"] == table["skill"].null_count()


def test_a_row_without_which_there_is_no_gap_is_not_named():
    table = {"sex": ["M"] * 42 + ["F"] * 30, "job": ["a"] * 40 + ["b"] * 32, "hired": [0, 1] * 36}
    result = fairgap.explain(table, decision="hired", sensitive="sex=M", control="job")
    assert result.influential.is_empty()


def test_a_row_that_moves_the_gap_alone_is_named(staff):
    row = staff["sex"].to_list().index("F", 50)
    table = staff.with_columns(staff["wage"].clone().scatter(row, 4_000.0))
    facts = fairgap.explain(table, **WAGE, not_missing=4_000).finding("influential_row").facts
    without = ols("wage ~ woman + years + job", table.filter(pl.int_range(400) != row))
    assert (facts["row"], facts["gap_without"]) == (row + 1, pytest.approx(without.params["woman"]))
    assert fairgap.explain(staff, **WAGE).influential.is_empty()


def test_rows_without_a_logarithm_are_counted(staff):
    table = staff.with_columns(staff["wage"].clone().scatter([0, 1, 2], [0.0, -5.0, None]))
    result = fairgap.explain(table, **WAGE, log=True)
    assert result.finding("not_positive").facts["rows"] == 2
    assert (result.table["blank_score_rows"], result.fits["rows"].item()) == (1, 397)


def test_a_control_that_restates_the_group_is_named(staff):
    table = staff.with_columns(copy=pl.col("sex") + "!")
    result = fairgap.explain(table, **WAGE | {"control": "years,copy"})
    assert result.finding("no_adjusted_gap").level == "caution"
    assert result.document().summary.results


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"control": None}, "`control`"),
        ({"decision": "promoted"}, "not both"),
        ({"match": "site"}, "`pairs`"),
        ({"within": "years=1"}, "`pairs`"),
        ({"pairs": "pairs.docx"}, "Cannot write a table"),
        ({"control": "id"}, "identifier"),
        ({"method": "proxy"}, "no estimate"),
    ],
)
def test_refusals(staff, keywords, cause):
    with pytest.raises(fairgap.InputError, match=cause):
        fairgap.explain(staff, **WAGE | keywords)


def test_the_command_writes_a_page_with_a_waterfall_and_never_its_input(staff, cli, tmp_path):
    staff.write_csv(table := tmp_path / "staff.csv")
    flags = ["explain", table, "--decision", "promoted", "--sensitive", "sex", "--control", "years"]
    run = cli(*flags, "--html", tmp_path / "page.html", "--json", "-")
    assert (run.status, len(run.json["decomposition"])) == (0, 2)
    assert "goes with a factor" in (tmp_path / "page.html").read_text()
    cli(*flags, "--pairs", table).refusal()
    assert pl.read_csv(table).equals(staff)
