"""The adverse-impact table, funnels, strata and Local Law 144."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import fisher_exact
from statsmodels.stats.proportion import proportions_ztest

from benchmarks import published_audits
from fairgap import InputError, audit
from tests.audit.lookup import counted, facts, one, selected, table

FOUR_FIFTHS = "selection_rate.ratio>=0.8"
ABOUT = {
    "tool": "Screener",
    "employer": "A bakery",
    "auditor": "An audit firm",
    "audit_date": "2025-01-10",
    "distribution_date": "2024-06-01",
    "data_source": "Applications in 2024",
    "data_explanation": "All who were screened",
}


def impact(rows, **settings):
    return audit(rows, decision="d", sensitive="g", **settings)


def jobs(**rates):
    """From each job's (selected, total) for women and for men."""
    parts = (selected(F=f, M=m).with_columns(job=pl.lit(job)) for job, (f, m) in rates.items())
    return pl.concat(parts)


@given(st.lists(st.integers(1, 60), min_size=4, max_size=4))
def test_the_table_equals_scipy_and_plain_arithmetic(cells):
    a, b, c, d = cells
    if a * (c + d) >= c * (a + b):
        a, b, c, d = c, d + 1, a, b
    found = one(impact(selected(low=(a, a + b), top=(c, c + d))).impact, group="low")
    assert (found["n"], found["selected"], found["reference"]) == (a + b, a, "top")
    assert found["ratio"] == approx(a * (c + d) / (c * (a + b)))
    assert found["below_four_fifths"] == (5 * a * (c + d) < 4 * c * (a + b))
    assert found["z"] == approx(proportions_ztest([a, c], [a + b, c + d])[0])
    assert found["fisher_p"] == approx(fisher_exact([[a, b], [c, d]]).pvalue)
    assert found["shortfall"] == approx((a + b) * (a + c) / sum((a, b, c, d)) - a)
    assert found["flips"] == ((a + 1) * (c + d) > (c - 1) * (a + b))


def test_exactly_four_fifths_is_not_below_it():
    result = impact(selected(a=(60, 100), b=(75, 100)), preset="ll144")
    assert not result.impact["below_four_fifths"].any()
    assert facts(result, "ll144_impact")[0]["below"] == []


def test_the_table_compares_with_the_highest_group_whatever_the_reference():
    rows = selected(a=(20, 100), b=(30, 100), c=(50, 100))
    result = audit(rows, decision="d", sensitive="g=b")
    assert one(result.impact, group="a")["ratio"] == approx(0.4)


def test_an_undecided_verdict_stands_beside_the_observed_ratio_and_its_test():
    result = impact(selected(a=(36, 200), b=(120, 400)), require=FOUR_FIFTHS)
    [flagged] = facts(result, "adverse_impact")
    assert result.verdict == "undecided"
    assert (flagged["ratio"], flagged["z"]) == approx((0.6, -3.16), abs=0.005)
    assert flagged["significant"]


def test_two_applicants_cannot_hide_the_findings_on_large_groups():
    result = impact(selected(a=(30, 300), b=(90, 300), new=(1, 2)))
    assert one(result.impact, group="a")["reference"] == "new"
    assert facts(result, "small_highest")[0]["instead"] == "b"
    assert facts(result, "adverse_impact")[0]["ratio"] == approx(1 / 3)
    assert facts(result, "gap")[0]["group"] == "a"


def test_ll144_leaves_out_only_a_category_under_two_percent():
    with pytest.raises(InputError, match="2%"):
        impact(selected(a=(100, 200), b=(4, 28)), preset="ll144", min_group=30)


def test_ll144_has_a_table_for_each_job():
    rows = jobs(driver=((20, 100), (50, 100)), clerk=((90, 100), (60, 100)))
    result = impact(rows, by="job", preset="ll144")
    assert result.ll144["impact_ratio"].to_list() == [1, 1]
    assert one(result.ll144_strata, slice="driver", group="F")["impact_ratio"] == approx(0.4)
    assert one(result.ll144_strata, slice="clerk", group="M")["impact_ratio"] == approx(2 / 3)
    assert len(facts(result, "ll144_impact")[0]["below"]) == 2


def test_only_the_assessed_count_as_unknown_or_toward_a_size():
    rows = table(g="a a b b b b · · ·", d="1 0 1 · · · 1 · ·")
    assert impact(rows, preset="ll144").attributes["unknown_assessed"].to_list() == [1]
    result = audit(rows, decision="d", sensitive="g=a", min_group=2)
    assert one(result.groups, group="b")["set_aside"]


def test_ll144_names_absent_tables_and_crosses_sex_with_race():
    rows = table(sex="F M F M", race="White White Black Black", age="y o o y", d="1 0 1 1")
    alone = audit(rows, decision="d", sensitive="sex", preset="ll144")
    assert len(facts(alone, "ll144_tables_absent")[0]["absent"]) == 2
    three = audit(rows, decision="d", sensitive=["sex", "race", "age"], preset="ll144")
    assert "sex & race" in three.ll144["attribute"]
    assert not facts(three, "ll144_tables_absent")


def test_the_median_is_that_of_everyone_scored():
    rows = table(g="a b a b a", d="yes no withdrew withdrew withdrew", s="1 2 7 8 9")
    result = impact(rows, favorable="yes", unfavorable="no", score="s", preset="ll144")
    assert result.design.median_score == 7


def test_each_judges_every_stratum_allowing_for_their_number():
    rows = jobs(driver=((200, 1000), (500, 1000)), clerk=((900, 1000), (600, 1000)))
    assert impact(rows, by="job", require=FOUR_FIFTHS).verdict == "pass"
    result = impact(rows, by="job", require=FOUR_FIFTHS, each=True)
    assert result.verdict == "fail"
    judged = one(result.requirements, slice="driver", group="F", contrast="ratio")
    alone = impact(rows, where="job=driver", require=FOUR_FIFTHS, confidence=0.975)
    assert judged["high"] == approx(one(alone.requirements, group="F", contrast="ratio")["high"])


def test_several_columns_give_their_own_strata_and_the_crossed_ones():
    rows = jobs(driver=((20, 100), (50, 100)), clerk=((90, 100), (60, 100)))
    rows = rows.with_columns(site=pl.int_range(pl.len()) % 2)
    found = impact(rows, by=["job", "site"]).impact.drop_nulls("by")
    assert dict(found.group_by("by").agg(pl.col("slice").n_unique()).rows()) == {
        "job": 2,
        "site": 2,
        "job & site": 4,
    }


def test_each_stage_counts_those_who_reached_it():
    people = {("F", 1, 1): 10, ("F", 1, 0): 70, ("F", 0, None): 20}
    people |= {("M", 1, 1): 40, ("M", 1, 0): 40, ("M", 0, None): 20}
    roles = {"stage": ["screened", "hired"], "sensitive": "sex=M"}
    result = audit(counted("sex screened hired", people), **roles)
    women = result.impact.filter(group="F").select("outcome", "n", "selected", "ratio").rows()
    assert women == [
        ("screened", 100, 80, 1),
        ("hired", 80, 10, 0.25),
        ("(all stages)", 100, 10, 0.25),
    ]
    assert facts(result, "stage_loss")[0]["outcome"] == "hired"
    totals = {"sex": ["F", "M"], "applied": [100, 100], "screened": [80, 80], "hired": [10, 40]}
    assert audit(totals, **roles, out_of="applied").impact.equals(result.impact)


class TestPublishing:
    @pytest.fixture
    def publish(self, cli, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        random = np.random.default_rng(0)
        rows = {
            "sex": random.choice(["Female", "Male", ""], 600, p=[0.45, 0.45, 0.1]),
            "race": random.choice(["White", "Black", "Asian"], 600, p=[0.6, 0.39, 0.01]),
            "hired": random.integers(2, size=600),
        }
        pl.DataFrame(rows).write_csv("people.csv")

        def run(about, *flags):
            words = ["audit", "people.csv", "--decision=hired", "--sensitive=sex", "--preset=ll144"]
            said = [f"--about={key}={text}" for key, text in about.items()]
            return cli(*words, *said, *flags, "--publish", "summary.html", "--json", "-")

        return run

    def test_the_summary_holds_what_the_law_asks_and_nothing_internal(self, publish, tmp_path):
        run = publish(ABOUT, "--sensitive", "race")
        page = (tmp_path / "summary.html").read_text()
        assert all(text in page for text in ABOUT.values())
        assert all(f"{each['impact_ratio']:.3f}" in page for each in run.json["ll144"])
        assert "people.csv" not in page
        assert "--decision" not in page

    @pytest.mark.parametrize("key", ABOUT)
    def test_an_absent_item_is_named(self, publish, tmp_path, key):
        about = {name: text for name, text in ABOUT.items() if name != key}
        assert key in publish(about, "--sensitive", "race").refusal()
        assert not (tmp_path / "summary.html").exists()

    def test_an_absent_table_or_an_unexplained_exclusion_is_refused(self, publish):
        assert "race" in publish(ABOUT).refusal()
        small = ["--sensitive", "race", "--min-group", "0.02"]
        assert "exclusions" in publish(ABOUT, *small).refusal()
        assert publish(ABOUT | {"exclusions": "Under 2%"}, *small).status == 0


def test_published_audits_are_reproduced_or_contradict_themselves(shared):
    found = published_audits.beside_ours()
    assert found.height == published_audits.categories().height
    rate = pl.col("chosen") / pl.col("people")
    expected = found.select(rate / rate.max().over("slice")).to_series()
    assert found["ratio"].to_numpy() == approx(expected.to_numpy(), nan_ok=True)
    assert published_audits.UNTRACED not in found["cause"]
