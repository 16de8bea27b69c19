"""Events against a population, and hit rates."""

import io

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import fairgap
from fairgap import InputError
from fairgap.document.terminal import show

RESIDENTS = pl.DataFrame({"race": ["White", "Black"], "population": [10_000, 2_000]})


def rows(columns, *counted):
    return pl.DataFrame(
        [cells for *cells, times in counted for _ in range(times)], columns, orient="row"
    )


def stops(white=100, black=42, unknown=0):
    table = rows(["race"], ("White", white), ("Black", black), (None, unknown))
    return table.with_columns(city=pl.lit("Avon"))


def audit(table, population=RESIDENTS, **more):
    result = fairgap.audit(table, **{"sensitive": "race", "population": population} | more)
    assert result.to_html() and result.to_dict()
    return result


def ratio(result, group="Black", measure="rate_per_head", place=None, method="known"):
    keys = {"group": group, "measure": measure, "contrast": "ratio", "method": method}
    found = result.comparisons.filter(pl.col("slice").eq_missing(place), **keys)
    return found.row(0, named=True)


def status(result, group="Black", measure="rate_per_head"):
    found = result.conclusions.filter(pl.col("by").is_null(), group=group, measure=measure)
    return found["status"].item()


def printed(result):
    terminal = io.StringIO()
    show(result.document(), full=True, file=terminal)
    return " ".join(terminal.getvalue().split())


def test_the_ratio_has_the_interval_of_a_conditional_binomial():
    result = audit(stops())
    gap, share = ratio(result), stats.binomtest(42, 142).proportion_ci()
    assert (gap["rate"], gap["reference_rate"], gap["estimate"]) == approx((0.021, 0.01, 2.1))
    assert [gap["low"], gap["high"]] == approx([5 * p / (1 - p) for p in share], rel=0.01)
    assert result.finding("gap").facts["ratio"] == approx(2.1)
    assert result.finding("population_decides").place == "sure"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [({}, "differs"), ({"lower_is_better": True}, "worse"), ({"higher_is_better": True}, "better")],
)
def test_no_direction_is_guessed(flags, expected):
    assert status(audit(stops(), **flags)) == expected


def test_events_may_outnumber_heads_and_come_as_counts():
    table = pl.DataFrame({"race": ["White", "Black"], "stops": [15_000, 9_000]})
    counted, each = audit(table, count="stops"), audit(stops(15_000, 9_000))
    assert ratio(counted) == approx(ratio(each))
    assert ratio(counted)["rate"] == approx(4.5)


@pytest.mark.parametrize(
    ("column", "flags", "expected"),
    [
        ("hired", {}, "better"),
        ("hired", {"unfavorable": "no"}, "better"),
        ("searched", {"unfavorable": "yes"}, "worse"),
        ("searched", {"favorable": "no"}, "worse"),
    ],
)
def test_with_a_decision_the_events_are_those_with_a_yes(column, flags, expected):
    counted = ("White", "yes", 100), ("White", "no", 50), ("Black", "yes", 42), ("Black", "no", 7)
    result = audit(rows(["race", column], *counted), decision=column, **flags)
    assert ratio(result)["estimate"] == approx(2.1)
    assert status(result) == expected


def test_a_group_with_no_event_is_compared():
    pool = pl.DataFrame({"race": ["white ", "Black", "Asian"], "population": [1e4, 2e3, 3e3]})
    result = audit(stops(unknown=30), pool, higher_is_better=True)
    assert ratio(result, "Asian")["estimate"] == 0
    assert result.finding("no_events").facts["labels"] == ["Asian"]
    assert status(audit(stops(), pool, higher_is_better=True), "Asian") == "worse"


def test_a_file_is_an_input_whose_repeats_are_summed_and_whose_totals_are_not(tmp_path):
    stops().write_csv(table := tmp_path / "stops.csv")
    lines = 'Race,age,Population\nWhite,Total,"10,000"\nWhite,a,4000\nWhite,b,6000\nBlack,a,2000\n'
    (residents := tmp_path / "residents.csv").write_text(lines)
    result = audit(table, residents)
    assert ratio(result)["estimate"] == approx(2.1)
    assert list(result.provenance.sha256()) == ["stops.csv", "residents.csv"]
    with pytest.raises(InputError):
        result.to_html(residents)


@pytest.mark.parametrize("shares", [[0.8, 0.2], [80, 20], ["80%", "20%"], ["40%", "10%"]])
def test_shares_give_the_ratio(shares):
    result = audit(stops(), RESIDENTS.with_columns(population=pl.Series(shares)))
    assert ratio(result)["estimate"] == approx(42 / 100 * 4)
    assert ratio(result)["rate"] == approx(42 / (0.2 * 142))
    assert result.design.population_shares


DISTRICTS = pl.DataFrame(
    {
        "race": ["White", "Black"] * 2,
        "district": ["N", "N", "S", "S"],
        "population": [9_000, 1_000, 1_000, 4_000],
    }
)
BY_DISTRICT = rows(
    ["race", "district"],
    *[("White", "N", 90), ("Black", "N", 10), ("White", "S", 100), ("Black", "S", 400)],
)


def test_strata_have_their_own_populations():
    limit = {"require": "rate_per_head.ratio<=2.5", "each": True}
    result = audit(BY_DISTRICT, DISTRICTS, by="district", sensitive="race=White", **limit)
    assert ratio(result)["estimate"] == approx(410 / 5_000 / (190 / 10_000))
    assert [ratio(result, place=name)["estimate"] for name in "NS"] == approx([1, 1])
    assert result.stratified.filter(group="Black")["difference"].item() == approx(0)
    verdicts = dict(result.requirements["slice", "verdict"].rows())
    assert verdicts == {None: "fail", "N": "pass", "S": "pass"}


def test_shares_within_strata_are_weighted_by_their_events():
    shares = DISTRICTS.with_columns(population=pl.Series([90, 10, 20, 80]))
    assert ratio(audit(BY_DISTRICT, shares, by="district", sensitive="race=White"))[
        "estimate"
    ] == approx(1)


def test_conditions_select_the_population_too():
    assert ratio(audit(BY_DISTRICT, DISTRICTS, where="district=N"))["rate"] == approx(0.01)


def test_unknown_groups_get_an_estimate_and_bounds():
    result = audit(stops(400, 168, 142), require="rate_per_head.ratio<=1.25")
    bounds = result.bounds.filter(group="Black", contrast="ratio")
    assert bounds["lowest", "highest"].row(0) == approx((5 * 168 / 542, 5 * 310 / 400))
    assert ratio(result, method="robust")["rate"] == approx(0.084 * 1.25, rel=0.02)
    assert result.verdict == "fail"
    assert "methods_disagree" not in {finding.code for finding in result.findings}


def test_repeated_stops_of_one_person_widen_the_interval():
    table = stops(200, 84).with_columns(person=np.arange(284) // 2)
    assert ratio(audit(table, cluster="person"))["low"] == approx(ratio(audit(stops()))["low"])


def test_the_events_of_a_few_people_are_withheld():
    pool = pl.DataFrame({"race": ["White", "Black", "Asian"], "population": [1e4, 2e3, 3]})
    table = pl.concat([stops(), rows(["race", "city"], ("Asian", "Avon", 37))])
    assert ratio(result := audit(table, pool), "Asian")["rate"] == approx(37 / 3)
    assert "12.33" not in printed(result) + result.to_html()
    assert "1,233" not in printed(result)


@pytest.mark.parametrize(
    ("population", "flags", "named"),
    [
        (RESIDENTS.with_columns(race=pl.Series(["White", "Blacks"])), {}, "'Black'"),
        (RESIDENTS.rename({"population": "n"}).with_columns(m=1), {}, "'population'"),
        (RESIDENTS.with_columns(population=pl.Series([-1, 5])), {}, "'-1'"),
        (RESIDENTS.with_columns(population=pl.Series(["7", "many"])), {}, "'many'"),
        (RESIDENTS.with_columns(population=pl.Series([None, 5])), {}, "blank"),
        (RESIDENTS.with_columns(population=pl.Series([0.9, 0.8])), {}, "shares"),
        (RESIDENTS.with_columns(population=pl.Series(["10.000", "900"])), {}, "thousands"),
        (RESIDENTS, {"control": "race"}, "control"),
        (RESIDENTS, {"require": "selection_rate.ratio>=0.8"}, "decision"),
        (None, {"found": "race", "measure": "rate_per_head", "sensitive": "x"}, "population"),
    ],
)
def test_bad_input_is_named(population, flags, named):
    with pytest.raises(InputError, match=named):
        audit(stops().with_columns(x=pl.lit("a")), population, **flags)


SEARCHES = rows(
    ["race", "searched", "contraband"],
    *[("White", "Y", "Y", 80), ("White", "Y", "N", 120), ("White", "N", None, 1_800)],
    *[("Black", "Y", "Y", 40), ("Black", "Y", "N", 160), ("Black", "N", "N", 593)],
    ("Black", "N", "Y", 7),
)


@pytest.mark.parametrize("side", [{"unfavorable": "Y"}, {"favorable": "N"}])
def test_a_lower_hit_rate_is_worse(side):
    roles = {"decision": "searched", "found": "contraband", **side}
    result = audit(SEARCHES, None, **roles, require="hit_rate.ratio>=0.8")
    gap = ratio(result, measure="hit_rate")
    assert (gap["rate"], gap["reference_rate"], gap["n"]) == approx((0.2, 0.4, 200))
    assert (status(result, measure="hit_rate"), result.verdict) == ("worse", "fail")
    assert result.finding("hit_rate_gap").facts["group"] == "Black"
    assert result.finding("found_without_search").facts["rows"] == 7
    assert "better off" not in printed(result)
    assert "precision" not in result.rates["measure"]


def test_with_no_decision_every_row_is_a_search():
    searched = SEARCHES.filter(searched="Y").drop("searched")
    result = audit(searched, None, found="contraband", sensitive="race=White")
    assert (result.design.measure, status(result, measure="hit_rate")) == ("hit_rate", "worse")
    both = audit(searched, found="contraband")
    assert (ratio(both)["estimate"], status(both)) == (approx(5), "worse")


@pytest.mark.parametrize("none", [None, "nothing"])
def test_finds_must_be_yes_or_no(none):
    table = SEARCHES.with_columns(pl.col("contraband").replace("N", none))
    with pytest.raises(InputError, match="recode"):
        audit(table, None, decision="searched", unfavorable="Y", found="contraband")


def test_what_the_unknown_cannot_change_is_said_of_one_pair():
    pool = pl.DataFrame({"race": ["White", "Black", "Asian"], "population": [1e4, 2e3, 500]})
    finding = audit(stops(400, 400, 60), pool, lower_is_better=True).finding("unknown_groups")
    assert not finding.facts["can_reverse"]
    assert "Black and White" in finding.text.split("Whichever")[1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["City total", "Citywide", "Avon"])
@pytest.mark.parametrize(
    ("flags", "rate"),
    [({}, 410 / 5_000), ({"by": "district"}, 410 / 5_000), ({"where": "district!=N"}, 0.1)],
)
def test_rows_that_sum_the_others_are_left_out(name, flags, rate):
    sums = DISTRICTS.group_by("race").agg(district=pl.lit(name), population=pl.sum("population"))
    result = audit(BY_DISTRICT, pl.concat([DISTRICTS, sums]), sensitive="race=White", **flags)
    assert ratio(result)["rate"] == approx(rate)
    assert result.finding("population_left_out").facts["rows"] == 2


def test_equal_halves_and_a_group_of_half_the_people_are_no_totals():
    pool = pl.DataFrame({"race": ["White", "Black", "Asian"], "population": [500, 300, 200]})
    pool = pool.join(pl.DataFrame({"sex": ["F", "M"]}), how="cross")
    gap = ratio(audit(stops(), pool))
    assert (gap["rate"], gap["reference_rate"]) == approx((42 / 600, 100 / 1_000))


def applications(purchased):
    counted = [("White", 1, 100), ("White", 3, 20), ("White", 4, 30), ("Black", 1, 6)]
    counted += [("Black", 3, 5), ("Black", 5, 4), ("Black", 6, purchased)]
    return rows(["race", "action_taken"], *counted).with_columns(
        derived_race="race", derived_ethnicity=pl.lit("Not Hispanic or Latino")
    )


@pytest.mark.parametrize("purchased", [0, 50])
def test_against_a_market_every_application_is_an_event(purchased):
    market = RESIDENTS.join(pl.DataFrame({"action_taken": [1, 6]}), how="cross")
    result = audit(applications(purchased), market, preset="hmda")
    assert (ratio(result)["rate"], ratio(result)["reference_rate"]) == approx((15 / 2e3, 150 / 1e4))
    assert status(result) == "worse"
    assert "fewer applications" in result.finding("conclusion").text


@pytest.mark.parametrize("flags", [{"decision": "action_taken"}, {"favorable": "1"}])
def test_approvals_are_told_as_events_per_head(flags):
    result = audit(applications(50), preset="hmda", **flags)
    assert ratio(result)["rate"] == approx(6 / 2_000)
    assert "approvals per head" in result.finding("conclusion").text
    assert " 6 events" in result.finding("gap").text


@pytest.mark.parametrize(
    ("column", "verb"), [("search_conducted", "searched"), ("CitationIssued", "cited")]
)
def test_a_deed_that_was_done_is_told_by_its_verb(column, verb):
    table = SEARCHES.select("race", pl.col("searched").alias(column))
    result = audit(table, None, decision=column, unfavorable="Y")
    assert verb in result.finding("conclusion").text


def test_a_small_table_of_events_allows_for_where_groups_are_unknown():
    north = ("White", "N", 10), ("Black", "N", 20), (None, "N", 45)
    table = rows(["race", "district"], *north, ("White", "S", 55), ("Black", "S", 5))
    gap = ratio(audit(table, DISTRICTS, by="district", sensitive="race=White"), method="robust")
    # Two thirds of the north's 45 are Black. Ignoring the district would give 37.5 in all.
    assert gap["rate"] * 5_000 == approx(25 + 30, abs=5)
