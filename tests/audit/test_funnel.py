"""Funnels: a requirement covers each stage, and first to last allows for those who leave."""

import re
from itertools import product

import numpy as np
import polars as pl
import pytest
from pytest import approx
from statsmodels.duration.survfunc import SurvfuncRight

from fairgap import InputError, audit
from fairgap.verbs.audit.page import describe
from tests.audit.lookup import counted, facts, one, said

ROLES = {"stage": ["screened", "hired"], "sensitive": "sex=M"}
FOUR_FIFTHS = "selection_rate.ratio>=0.8"
WHOLE = "(all stages)"
# Lost at screening, left after it, lost at hiring, and hired.
FATES = ((0, None), (1, None), (1, 0), (1, 1))


def people(**groups):
    return {
        (None if sex == "unknown" else sex, *fate): size
        for sex, sizes in groups.items()
        for fate, size in zip(FATES, sizes, strict=True)
    }


def funnel(**groups):
    return counted("sex screened hired", people(**groups))


def ratio(result, **keys):
    return one(result.disparities, group="F", contrast="ratio", **keys)


EVEN = {"M": (600, 0, 300, 300), "F": (600, 400, 100, 100)}


@pytest.mark.parametrize("by", [{}, {"by": "job", "each": True}])
def test_one_stage_cannot_make_up_for_another(by):
    table = funnel(M=(500, 0, 300, 200), F=(750, 0, 50, 200)).with_columns(job=pl.lit("cook"))
    result = audit(table, **ROLES, require=FOUR_FIFTHS, **by)
    verdicts = result.requirements.select("stage", "verdict")
    assert set(verdicts.rows()) == {(None, "pass"), ("screened", "fail"), ("hired", "pass")}
    assert len(verdicts) == (6 if by else 3) and result.verdict == "fail"
    [verdict] = facts(result, "verdict")
    assert (verdict["stage"], verdict["estimate"]) == ("screened", approx(0.5))


@pytest.mark.parametrize(
    ("groups", "truth", "verdict", "left"),
    [
        (EVEN, 1, "pass", {"M": 0, "F": 1 / 3}),
        ({"M": EVEN["F"], "F": (600, 0, 402, 198)}, 0.66, "fail", {"M": 1 / 3, "F": 0}),
    ],
)
def test_leaving_neither_makes_nor_hides_a_gap(groups, truth, verdict, left, tmp_path):
    result = audit(pl.concat([funnel(**groups)] * 3), **ROLES, require=FOUR_FIFTHS)
    assert ratio(result)["estimate"] == approx(truth) and result.verdict == verdict
    women = one(result.impact, group="F", outcome=WHOLE)
    assert (women["n"], women["selected"]) == (3600, 3 * groups["F"][3])
    assert (women["ratio"], women["left"]) == approx((truth, left["F"]))
    assert women["below_four_fifths"] == (truth < 0.8) and women["fisher_p"] is None
    assert facts(result, "left_between_stages")[0]["groups"] == approx(left)
    assert result.tests.is_empty() and not facts(result, "blank_decision")
    assert "33.3%" in result._repr_html_()


def test_the_rate_and_its_error_are_kaplan_meiers_and_greenwoods():
    fates = {(0, None, None): 40, (1, None, None): 25, (1, 0, None): 30, (1, 1, None): 15}
    fates |= {(1, 1, 0): 20, (1, 1, 1): 35, (1, None, 1): 5, (None, None, None): 9}
    table = counted("sex a b c", {(sex, *f): n for sex in "FM" for f, n in fates.items()})
    result = audit(table, stage=["a", "b", "c"], sensitive="sex=M")
    sizes = list(fates.values())[:-1]
    times, failed = np.repeat([[1, 1, 2, 2, 3, 3, 3], [1, 0, 1, 0, 1, 0, 0]], sizes, axis=1)
    peer, rate = SurvfuncRight(times, failed), one(result.rates, group="F")
    assert (rate["estimate"], rate["n"]) == (approx(peer.surv_prob[-1]), 170)
    assert rate["se"] == approx(peer.surv_prob_se[-1], rel=0.002)
    assert facts(result, "blank_decision")[0]["rows"] == 18


def test_a_stratum_that_nobody_left_keeps_the_plain_interval():
    stayed = funnel(M=(9, 0, 7, 8), F=(12, 0, 6, 0))
    jobs = {"cook": stayed, "clerk": funnel(**EVEN)}
    table = pl.concat(rows.with_columns(job=pl.lit(job)) for job, rows in jobs.items())
    result = audit(table, **ROLES, by="job")
    plain = audit(stayed.fill_null(0), decision="hired", sensitive="sex=M")
    cooks, expected = (
        one(result.strata, group="F", stratum="cook"),
        one(plain.disparities, group="F"),
    )
    assert (cooks["low"], cooks["high"]) == approx((expected["low"], expected["high"]))
    assert one(result.strata, group="F", stratum="clerk")["estimate"] == approx(0)
    assert result.stratified.is_empty() and facts(result, "strata_not_pooled")


def test_counts_weights_and_clusters():
    rows = [(*labels, size) for labels, size in people(**EVEN).items() if size]
    totals = pl.DataFrame(rows, schema=["sex", "screened", "hired", "people"], orient="row")
    table = funnel(**EVEN).with_row_index("person")
    expected = ratio(audit(table.drop("person"), **ROLES))
    assert ratio(audit(totals, **ROLES, count="people")) == approx(expected)
    tripled = ratio(audit(pl.concat([table] * 3), **ROLES, cluster="person"))
    assert tripled["se"] == approx(expected["se"])
    weight = pl.when(sex="F", hired=1).then(3.0).otherwise(1.0)
    weighted = audit(table.drop("person").with_columns(w=weight), **ROLES, weight="w")
    rate = one(weighted.rates, group="F")
    assert (rate["estimate"], rate["n"]) == (approx(800 / 1400 * 300 / 400), 1200)


def test_a_few_who_stayed_cannot_speak_surely_for_many_who_left():
    result = audit(funnel(M=(50, 0, 25, 25), F=(50, 48, 2, 0), X=(50, 50, 0, 0)), **ROLES)
    assert one(result.rates, group="F")["high"] > 0.25
    assert one(result.rates, group="X")["estimate"] is None


def test_bounds_are_those_of_every_way_to_assign_the_unknown():
    men, women, unknown = np.array([(20, 2, 9, 11), (18, 12, 6, 4), (2, 3, 1, 2)])

    def through(fates):
        return fates[1:].sum() / fates.sum() * fates[3] / fates[2:].sum()

    ways = map(np.array, product(*(range(size + 1) for size in unknown)))
    ratios = [through(women + way) / through(men + unknown - way) for way in ways]
    result = audit(funnel(M=men, F=women, unknown=unknown), **ROLES)
    bounds = one(result.bounds, group="F", contrast="ratio")
    assert (bounds["lowest"], bounds["highest"]) == approx((min(ratios), max(ratios)))


def test_estimates_for_unknown_groups_allow_for_leaving():
    result = audit(funnel(**EVEN, unknown=(300, 100, 100, 100)), **ROLES, require=FOUR_FIFTHS)
    robust = ratio(result, method="robust")["estimate"]
    assert robust == approx(1, abs=0.03)
    curve = result.tipping.filter(group="F", contrast="ratio").sort("odds")
    bounds = one(result.bounds, group="F", contrast="ratio")
    assert curve["lowest"][0] == approx(robust)
    # In the end the unknown who failed are women, and those hired are men. No man left.
    assert curve["lowest"][-1] == approx((800 / 1700 * 100 / 300) / (700 / 1300 * 4 / 7), abs=0.02)
    assert curve["highest"][-1] == approx(bounds["highest"], rel=0.05)
    assert set(result.requirements["stage"]) == {None, "screened", "hired"}


def summary(result):
    return " ".join(finding.text for finding in result.findings if finding.place)


def exhibits(result):
    return [exhibit for section in describe(result).sections for exhibit in section.exhibits]


USUAL = (300, 0, 150, 150)


@pytest.mark.parametrize("failed", [100, 0])
@pytest.mark.parametrize(("gone", "other"), ["MF", "FM"])
def test_a_group_whose_passers_all_left_is_named_as_that(gone, other, failed):
    result = audit(funnel(**{gone: (failed, 100, 0, 0), other: USUAL}), **ROLES)
    record = one(result.impact, group=gone, outcome=WHOLE)
    assert (record["n"], record["left"]) == (100 + failed, approx(100 / (100 + failed)))
    assert record["rate"] is record["below_four_fifths"] is None
    assert facts(result, "few_stayed")[0]["groups"] == {gone: 0}
    assert "left" in one(result.rates, group=gone)["reason"]
    if failed:
        assert re.findall(r"\b[MF]\b", said(result, "next_step")) == [gone]
    [table] = (each.table for each in exhibits(result) if each.name == "funnel:sex")
    assert {row[0]: row[-1] for row in table.rows}[gone] == ("50.0%" if failed else "100.0%")


@pytest.mark.parametrize("preset", [None, "ll144"])
@pytest.mark.parametrize("few", [(100, 99, 0, 1), (500, 499, 0, 1)])
def test_one_who_stayed_sets_no_standard(few, preset):
    table = funnel(M=USUAL, F=USUAL, X=few, unknown=(3, 1, 1, 1))
    result = audit(table, stage=ROLES["stage"], sensitive="sex", preset=preset)
    assert not result.impact["below_four_fifths"].any()
    assert "X" not in {*result.conclusions["reference"], *result.ll144.filter("highest")["group"]}
    whole = result.conclusions.filter(pl.col("by").is_null(), outcome=WHOLE)
    assert one(whole, group="X")["status"] == "too_few"
    assert one(result.impact, group="X", outcome=WHOLE)["stayers"] == 1
    assert one(result.impact, group="X", outcome="screened")["stayers"] is None
    assert not facts(result, "adverse_impact")
    assert not any(each["below"] for each in facts(result, "ll144_impact"))
    assert result.finding("few_stayed").facts["groups"] == {"X": 1}
    assert result.finding("few_stayed") in describe(result).summary.certainty


def test_a_group_that_few_pass_is_not_one_that_few_stay_in():
    result = audit(funnel(M=(990, 1, 3, 6), F=(990, 1, 7, 2)), **ROLES)
    assert not facts(result, "few_stayed")
    assert one(result.impact, group="F", outcome=WHOLE)["reference"] == "M"


def test_each_stage_s_conclusions_have_their_own_title():
    result = audit(funnel(**EVEN, unknown=(30, 10, 10, 10)), **ROLES)
    tables = {e.title: e.table for e in exhibits(result) if e.name.startswith("conclusions")}
    assert [("screened" in title) + 2 * ("hired" in title) for title in sorted(tables)] == [2, 1, 0]
    # All 60 of unknown sex entered, and only 20 were judged at hiring.
    assert [len(tables[title].rows) for title in sorted(tables)] == [2, 2, 3]


def test_where_leaving_moves_the_gap_each_stage_is_adjusted():
    def with_jobs(**jobs):
        return pl.concat(funnel(**g).with_columns(job=pl.lit(job)) for job, g in jobs.items())

    # Within each job, 20 points fewer women are hired, and screening is even.
    table = with_jobs(
        cook={"M": (100, 0, 20, 80), "F": (400, 300, 40, 60)},
        clerk={"M": (400, 0, 240, 160), "F": (100, 50, 40, 10)},
    )
    result = audit(table, **ROLES, control="job")
    adjusted = result.conclusions.filter("adjusted")
    assert dict(adjusted.select("outcome", "status").rows()) == {
        "hired": "worse",
        "screened": "unclear",
    }
    alone = audit(table.drop_nulls("hired"), decision="hired", sensitive="sex=M", control="job")
    hired = one(adjusted, outcome="hired")["estimate"]
    assert hired == approx(one(alone.adjusted, group="F")["estimate"]) == approx(-0.2, abs=0.02)
    assert result.adjusted.is_empty()
    assert result.finding("adjusted_stage_gaps").text in summary(result)
    assert result._repr_html_()


@pytest.mark.parametrize(
    ("women", "whole"), [((600, 2, 299, 299), True), ((600, 600, 0, 0), False)]
)
def test_first_to_last_is_adjusted_only_where_leaving_does_not_matter(women, whole):
    table = funnel(M=EVEN["M"], F=women).with_columns(
        years=pl.int_range(pl.len()) % 7 + 0.5, site=pl.int_range(pl.len()) % 2
    )
    result = audit(table, **ROLES, control="years", by="site")
    assert (WHOLE in result.comparisons.filter("adjusted")["outcome"]) == whole


def test_a_refusal_gives_the_audit_of_each_stage():
    table = funnel(**EVEN).with_columns(years=pl.int_range(pl.len()) % 7)
    with pytest.raises(InputError, match=r"decision` screened.*decision` hired `where` screened="):
        audit(table, **ROLES, explain="years")
    hiring = audit(table, decision="hired", where="screened=1", sensitive="sex=M", explain="years")
    assert one(hiring.rates, group="F")["n"] == 200


def test_the_tables_of_local_law_144_count_real_people():
    table = funnel(**EVEN, unknown=(3, 4, 0, 0))
    women = one(audit(table, **ROLES, preset="ll144").ll144, group="F")
    assert (women["n"], women["selected"], women["unknown_assessed"]) == (1200, 100, 7)
    assert women["impact_ratio"] == approx(1)
