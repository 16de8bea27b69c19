import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import fairgap

WAGE = {"pay": "wage", "sensitive": "sex=M", "features": []}
ADJUSTED = WAGE | {"control": "years,job"}


def log_gaps(table, pay="wage"):
    fit = smf.ols(f"np.log({pay}) ~ C(sex, Treatment('M')) + years + job", table.to_pandas()).fit()
    return fit.params.filter(like="sex").to_numpy()


def test_the_six_figures_equal_plain_arithmetic(staff):
    table = staff.with_columns(pl.col("bonus").replace(0, None))
    result = fairgap.pay(table, **WAGE, bonus="bonus")
    women, men = table.filter(sex="F"), table.filter(sex="M")
    expected = {
        (column, f"{average}_score"): 1
        - getattr(women[column], average)() / getattr(men[column], average)()
        for column in ("wage", "bonus")
        for average in ("mean", "median")
    }
    shares = [side["bonus"].is_not_null().mean() for side in (men, women)]
    expected["bonus", "selection_rate"] = shares[0] - shares[1]
    found = {row[:2]: row[2] for row in result.reported["outcome", "measure", "gap"].rows()}
    assert found == pytest.approx(expected)
    assert (result.reported["low"] < result.reported["gap"]).all()
    assert result.finding("no_bonus").facts["blank_rows"] == table["bonus"].null_count()
    assert (result.remedy, result.coefficients.height) == (None, 0)


@pytest.mark.parametrize("keywords", [{"count": "n"}, {"count": "n", "where": "site=a"}])
def test_bonuses_are_read_beside_counts_and_conditions(keywords):
    columns = {"sex": list("FFMM"), "wage": [10, 20, 12, 25], "bonus": [0, 100, 50, 200]}
    table = pl.DataFrame(columns | {"n": [30, 20, 20, 30], "site": ["a"] * 4})
    reported = fairgap.pay(table, **WAGE, bonus="bonus", **keywords).reported
    gaps = dict(reported.filter(outcome="bonus")["measure", "gap"].rows())
    assert (gaps["mean_score"], gaps["selection_rate"]) == pytest.approx((1 - 100 / 140, 0.6))


def test_the_scope_names_the_conditions_that_left_rows_out(staff):
    summary = fairgap.pay(staff, **WAGE, where="site=north").document().summary
    assert "site=north" in summary.examined


def test_a_gap_that_reverses_among_comparable_people_opens_with_both_sides():
    job = np.repeat([0, 1, 0, 1], [80, 20, 20, 80])
    wage = (20 + 20 * job) * np.repeat([1, 0.9], 100) + np.arange(200) % 5 / 10
    table = pl.DataFrame({"sex": ["M"] * 100 + ["F"] * 100, "senior": job, "wage": wage})
    opening = fairgap.pay(table, **WAGE, control="senior").findings[0].text
    overall, comparable = opening.split("comparable")
    assert "lower for the M" in overall and "lower for F" in comparable


def test_people_tied_across_a_boundary_are_shared_and_the_unknown_are_shown():
    wages, sexes = [1, 2, 2, 2, 2, 3, 4, 4, 9, 9], [*"FFMMMFMM", None, None]
    quartiles = fairgap.pay(pl.DataFrame({"wage": wages, "sex": sexes}), **WAGE).quartiles
    women = quartiles.filter(group="F")
    assert women["share"].to_list() == pytest.approx([1.25 / 2, 0.25, 1.25 / 2, 0])
    assert women["unknown_share"].to_list() == pytest.approx([0, 0, 0, 0.8])


def test_both_medians_lead_where_the_low_paid_withhold_their_group():
    rng, rows = np.random.default_rng(0), 1_500
    is_b = rng.random(rows) < 0.3
    junior = rng.random(rows) < np.where(is_b, 0.6, 0.25)
    wage = np.where(junior, 12, 24) * rng.lognormal(0, 0.1, rows)
    hidden = junior & (rng.random(rows) < 0.7)
    groups = np.where(hidden, None, np.where(is_b, "B", "W")).tolist()
    table = pl.DataFrame({"eth": groups, "junior": junior, "wage": wage})
    result = fairgap.pay(table, pay="wage", sensitive="eth=W")
    [median] = result.conclusions.filter(measure="median_score").to_dicts()
    truth = np.median(wage[is_b]) - np.median(wage[~is_b])
    assert median["other"]["low"] < truth < median["other"]["high"] < median["low"]
    for gap in result.reported["gap"]:
        assert f"{gap:.1%} lower" in result.finding("pay_gap").text
    tables = {each.name: each.table for each in result.document().exhibits}
    assert [row[0] for row in tables["quartiles:eth"].rows] == ["W", "B"]
    assert len(tables["quartiles:eth:everyone"].rows) == 3


def test_a_clear_median_gap_leads_before_a_mistyped_mean_and_a_group_of_two(staff):
    row = staff["sex"].to_list().index("F")
    table = staff.select("sex", staff["wage"].clone().scatter(row, 30_000.0))
    table = pl.concat([table, pl.DataFrame({"sex": ["X", "X"], "wage": [80.0, 81.0]})])
    result = fairgap.pay(table, **WAGE, not_missing="wage=30000")
    facts = result.findings[0].facts
    assert (facts["group"], facts["measure"], facts["status"]) == ("F", "median_score", "worse")
    women, men = (table.filter(sex=sex)["wage"].median() for sex in "FM")
    assert result.finding("pay_gap").facts["median_gap"] == pytest.approx(1 - women / men)


def test_a_gap_in_bonuses_alone_concludes(staff):
    table = pl.concat(
        staff.with_columns(sex=pl.lit(sex), bonus=pl.col("bonus") * share)
        for sex, share in {"M": 1, "F": 0.4}.items()
    )
    facts = fairgap.pay(table, **WAGE, bonus="bonus").findings[0].facts
    assert (facts["outcome"], facts["group"], facts["status"]) == ("bonus", "F", "worse")


def test_a_category_is_flagged_from_exactly_five_percent_either_way():
    wages = {"low": 19.0, "near": 19.1, "high": 21.0}
    rows = [(job, *person) for job, wage in wages.items() for person in [("F", wage), ("M", 20.0)]]
    table = pl.DataFrame([*rows, ("alone", "M", 9.0)], ["job", "sex", "wage"], orient="row")
    result = fairgap.pay(table, **WAGE, by="job")
    flags = dict(result.reported.drop_nulls("flagged")["slice", "flagged"].rows())
    assert flags == {"low": True, "near": False, "high": True}
    assert result.finding("categories_flagged").facts["slices"] == ["low", "high"]


def test_the_cost_in_each_category_is_that_of_its_raises(staff, tmp_path):
    result = fairgap.pay(staff, **ADJUSTED, raises=tmp_path / "raises.csv", by="site")
    written = pl.read_csv(tmp_path / "raises.csv")
    assert written.drop("actual_pay", "expected_pay", "raise").equals(staff)
    by_site = dict(written.group_by("site").agg(pl.col("raise").sum()).rows())
    assert {each.slice: each.cost for each in result.remedy.categories} == pytest.approx(by_site)


@pytest.mark.parametrize("limits", [{"cap": 0.5}, {"cap": 0.02}, {"budget": 100}, {"budget": 0}])
def test_raises_keep_their_limits_and_go_only_to_known_people_behind(staff, limits, tmp_path):
    place = pl.int_range(400)
    sex = pl.when((place % 3 == 0) & (pl.col("sex") == "F")).then(pl.lit("X")).otherwise("sex")
    table = staff.with_columns(sex=pl.when(place >= 10).then(sex))
    keywords = ADJUSTED | {"where": "site=north"} | limits
    remedy = fairgap.pay(table, **keywords, raises=tmp_path / "raises.csv").remedy
    written = pl.read_csv(tmp_path / "raises.csv").with_columns(
        new=pl.col("wage") + pl.col("raise")
    )
    raised = written.filter(pl.col("raise") != 0)
    assert set(raised["sex", "site"].rows()) <= {("F", "north"), ("X", "north")}
    assert (written["raise"] / written["wage"]).is_between(0, remedy.cap + 1e-12).all()
    assert (raised.height, raised["raise"].sum()) == (remedy.raised, pytest.approx(remedy.cost))
    after = log_gaps(written.filter(site="north"), "new")
    assert sorted(each.gap_after for each in remedy.groups) == pytest.approx(
        sorted(after), abs=1e-9
    )
    assert remedy.closed == (limits == {"cap": 0.5}) == np.all(after > -1e-9)
    assert after.max() < 1e-4
    assert remedy.limit == (None if remedy.closed else next(iter(limits)))
    if "budget" in limits:
        # Raises are in whole cents.
        assert limits["budget"] - 0.05 <= remedy.cost <= limits["budget"]


def test_an_unnamed_reference_that_is_paid_less_is_raised(staff, tmp_path):
    table = pl.concat([staff, staff.filter(sex="F")])
    keywords = ADJUSTED | {"raises": tmp_path / "raises.csv", "cap": 0.5}
    result = fairgap.pay(table, **keywords | {"sensitive": "sex"})
    assert (result.remedy.group, result.remedy.closed) == ("F", True)
    swapped = table.with_columns(pl.col("sex").replace({"F": "M", "M": "F"}))
    assert fairgap.pay(swapped, **keywords | {"sensitive": "sex"}).remedy.group == "M"
    assert fairgap.pay(table, **keywords | {"sensitive": "sex=F"}).remedy.cost == 0


def test_unpaid_people_count_in_the_mean_and_not_in_the_regression(staff):
    table = staff.with_columns(staff["wage"].clone().scatter([0, 1], 0.0))
    result = fairgap.pay(table, **ADJUSTED)
    assert result.reported["n"][0] + result.reported["reference_n"][0] == 400
    assert (result.finding("not_positive").facts["rows"], result.fits["rows"].item()) == (2, 398)
    assert result.finding("adjusted_gap").facts["estimate"] == pytest.approx(log_gaps(table[2:])[0])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"pay": None}, "`pay`"),
        ({"budget": 5}, "`raises`"),
        ({"id": "id"}, "`raises`"),
        ({"raises": "raises.csv"}, "`control`"),
        ({"raises": "raises.csv", "control": "job", "weight": "years"}, "`weight`"),
        ({"bonus": "job"}, "'job'"),
    ],
)
def test_refusals(staff, keywords, cause):
    with pytest.raises(fairgap.InputError, match=cause):
        fairgap.pay(staff, **WAGE | keywords)


def test_the_page_holds_every_figure_and_nobody(staff, tmp_path):
    table = staff.with_columns(sex=pl.when(pl.int_range(400) % 10 > 0).then("sex"))
    result = fairgap.pay(table, **ADJUSTED, bonus="bonus", by="site", raises=tmp_path / "r.csv")
    document = result.document()
    kinds = {exhibit.name.partition(":")[0] for exhibit in document.exhibits}
    assert kinds >= {"reported", "quartiles", "categories", "parts", "raises", "coefficients"}
    assert set(result.reported["method"]) == {"known", "robust"}
    assert all(document.summary.answers.values())
    assert "E0" not in str(document)
