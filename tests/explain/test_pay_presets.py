"""The UK's and the EU's figures, against pandas and hand computation."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import fairgap
from fairgap.verbs.pay.reported import whole_quarters

WAGE = {"pay": "wage", "sensitive": "sex=M", "features": []}
UK = WAGE | {"preset": "uk", "bonus": "bonus"}
EU = WAGE | {"preset": "eu", "bonus": "bonus", "by": "job"}
LAW = re.compile(r"\b(UK|EU|Directive|Article|Art\.|Reg\.|statutory|the rules)\b")


def gap(table, column, average="mean"):
    averages = table.groupby("sex")[column].agg(average)
    return 1 - averages["F"] / averages["M"]


def statutory_gaps(result):
    whole = result.reported.filter(pl.col("by").is_null(), method="known", group="F")
    return [
        whole.filter(outcome=figure.outcome, measure=figure.measure)["gap"].item()
        for figure in result.statute.figures
    ]


def text_of(page):
    return " ".join(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page).split())


@pytest.fixture(scope="module")
def sales():
    """Basic pay and each bonus are equal, but in sales most men get one, and few women."""
    rows = [
        (sex, job, 40_000 + 100 * place, 15_000 * (job == "sales" and place < paid))
        for sex, paid in {"M": 36, "F": 8}.items()
        for job in ("sales", "stores")
        for place in range(40)
    ]
    rows += [("F", "legal", 50_000, 0), ("M", "legal", 80_000, 0), ("M", "chief", 90_000, 0)]
    return pl.DataFrame(rows, ["sex", "job", "wage", "bonus"], orient="row")


def test_the_uks_figures_keep_those_on_leave_in_the_bonuses_only(staff):
    place = pl.int_range(400)
    table = staff.with_columns(
        wage=pl.when(place >= 20).then("wage"),
        sex=pl.when(place < 390).then("sex").when(place < 395).then(pl.lit("X")),
    )
    result, rows = fairgap.pay(table, **UK), table.to_pandas()
    paid, shares = rows[rows.bonus > 0], (rows.bonus > 0).groupby(rows.sex).mean()
    expected = [gap(rows, "wage"), gap(rows, "wage", "median")]
    expected += [gap(paid, "bonus"), gap(paid, "bonus", "median"), shares["M"] - shares["F"]]
    assert statutory_gaps(result) == approx(expected)
    assert result.statute.absent == []
    assert [line.split()[0] for line in result.statute.left_out] == ["10", "20"]
    ranked = rows[rows.sex.isin(["F", "M"])].dropna(subset="wage").sort_values("wage")
    # 370 people: the two left over go to the lower and the upper middle quarter.
    women = [part.mean() for part in np.split((ranked.sex == "F").to_numpy(), [93, 185, 278])]
    assert result.quartiles.filter(group="F")["share"].to_list() == approx(women)
    assert set(result.quartiles["group"]) == {"F", "M"}
    page = text_of(result.publish())
    for share in (*expected[:4], shares["F"], shares["M"], *women):
        assert f"{abs(share):.1%}" in page


def test_a_tie_across_a_boundary_is_shared_in_whole_people_also_from_counts():
    rows = [("M", 10, 2), ("F", 12, 5), ("M", 12, 2), ("M", 20, 4)]
    table = pl.DataFrame(rows, ["sex", "wage", "people"], orient="row")
    result = fairgap.pay(table, **WAGE, preset="uk", without="bonus", count="people")
    # Quarters of 4, 3, 3 and 3 take 2, 3 and 2 of the tie, in which 5 of 7 are women.
    assert result.quartiles.filter(group="F")["share"].to_list() == approx([1 / 4, 1, 1 / 3, 0])


@given(st.lists(st.tuples(st.integers(1, 4), st.booleans()), min_size=1, max_size=30))
def test_whole_quarters_hold_everyone_once_and_split_nobody(people):
    pay, women = np.array(people, float).T
    parts = whole_quarters(pay, women, 1 - women)
    assert parts.sum(axis=0) == approx(1)
    assert parts @ women == approx(np.rint(parts @ women))
    assert np.ptp(parts.sum(axis=1)) < 1 + 1e-9


def test_the_eu_counts_everyones_variable_pay_as_pay(sales):
    result, rows = fairgap.pay(sales, **EU), sales.to_pandas().eval("total = wage + bonus")
    assert statutory_gaps(result)[:3] == approx(
        [gap(rows, "total"), gap(rows, "total", "median"), gap(rows, "bonus")]
    )
    # Most men get none, so their median is zero.
    assert statutory_gaps(result)[3] is None and "9(1)(d)" in result.statute.absent[0]
    means = result.reported.filter(slice="sales", measure="mean_score")
    outcomes = {"wage": "wage", "bonus": result.statute.bonus, "total": result.statute.pay}
    for column, outcome in outcomes.items():
        expected = gap(rows[rows.job == "sales"], column)
        assert means.filter(outcome=outcome)["gap"].item() == approx(expected)
    assert set(result.finding("categories_flagged").facts["slices"]) == {"sales", "legal"}
    assert result.findings[0].facts["outcome"] == result.statute.pay
    assert result.finding("segment_gaps").facts["slice"] == "sales"
    assert result.finding("small_categories").facts["slices"] == ["legal"]
    top = rows.nlargest(40, "total")
    assert result.quartiles.filter(group="F")["share"][3] == approx(
        (top.sex == "F").mean(), abs=0.025
    )


def test_the_gaps_by_category_go_to_workers_and_not_to_the_public(sales, cli, tmp_path):
    table, public, workers = (tmp_path / name for name in ("t.csv", "public.html", "workers.html"))
    sales.write_csv(table)
    flags = "--pay", "wage", "--bonus", "bonus", "--by", "job", "--sensitive", "sex"
    run = cli("pay", table, *flags, "--preset", "eu", "--publish", public, "--for-workers", workers)
    assert run.status == 0
    assert not re.search("sales|legal|chief|t.csv", text_of(public.read_text()))
    assert "legal 37.5% absent 37.5% sales 0.0% 77.8% 18.9%" in text_of(workers.read_text())


def test_a_workforce_with_no_bonus_has_shares_of_zero_and_no_bonus_gap(staff):
    result = fairgap.pay(staff.with_columns(bonus=0), **UK)
    assert statutory_gaps(result)[2:] == [None, None, 0]
    assert "Women 0.0% Men 0.0%" in text_of(result.publish())
    assert result.finding("figures_absent")


def test_no_law_is_named_without_a_preset(sales):
    result = fairgap.pay(sales, **EU | {"preset": None, "sensitive": "sex"})
    assert result.statute is None
    assert result.finding("segment_gaps").facts["slice"] == "sales"
    assert not LAW.search(text_of(result.to_html()) + str(result.to_dict()["findings"]))
    with pytest.raises(fairgap.InputError, match="preset"):
        result.publish()


def test_a_reversal_by_hours_is_told_in_the_summary():
    sizes = {("M", "full", 50): 200, ("F", "full", 53): 100, ("M", "part", 25): 10}
    sizes["F", "part", 25] = 100
    rows = [(*key[:2], key[2] + n % 5) for key, size in sizes.items() for n in range(size)]
    table = pl.DataFrame(rows, ["sex", "contract", "wage"], orient="row")
    result = fairgap.pay(table, **WAGE, by="contract")
    reversal = result.finding("gap_reverses")
    assert (reversal.facts["slices"], reversal.facts["gap"]) == (["full"], approx(1 - 55 / 52))
    assert reversal in result.document().summary.results


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"sensitive": "sex=F"}, "from men"),
        ({"sensitive": "site=north"}, "women with men"),
        ({"sensitive": ["sex", "site"]}, "only for sex"),
        ({"weight": "years"}, "counts people"),
        ({"method": "robust"}, "recorded sex"),
        ({"without": "hours"}, "hours"),
        ({"preset": None, "without": "bonus"}, "preset"),
    ],
)
def test_what_the_rule_does_not_cover_gets_no_legal_label(staff, keywords, cause):
    with pytest.raises(fairgap.InputError, match=cause):
        fairgap.pay(staff, **UK | keywords)


def test_one_persons_bonus_shows_in_no_sum_of_the_report_but_the_disclosure_is_whole(sales):
    def run(bonus):
        extra = pl.DataFrame([("F", "stores", 41_000, bonus)], sales.schema, orient="row")
        return fairgap.pay(pl.concat([sales, extra]), **EU)

    def stores(result):
        rows = (row for each in result.document().exhibits for row in each.table.cells())
        return [[cell.text for cell in row] for row in rows if row[0].text == "stores"]

    low, high = run(9_000), run(12_000)
    assert stores(low) == stores(high) != []
    assert low.publish(for_workers=True) != high.publish(for_workers=True)


def test_a_small_third_group_hides_no_quartile_of_women_or_men(staff):
    table = staff.with_columns(
        sex=pl.when(pl.int_range(400) < 2).then(pl.lit("X")).otherwise("sex")
    )
    exhibits = {each.name: each for each in fairgap.pay(table, **UK).document().exhibits}
    assert all("%" in row[1].text for row in exhibits["quartiles:sex"].table.cells())
