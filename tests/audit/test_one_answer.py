"""An audit gives each question one answer, with the figures that a reader would work out."""

import re

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.stats import norm
from statsmodels.stats.proportion import confint_proportions_2indep

import fairgap
from fairgap.document.document import text_of
from fairgap.verbs.demo import admissions
from tests.audit.lookup import counted, facts, selected
from tests.verbs.listing import VERBS
from tests.verbs.test_pages import frames_left_out, unsupported_figures

FOUR_FIFTHS = "selection_rate.ratio>=0.8"


def audit(rows, **settings):
    return fairgap.audit(rows, **{"decision": "d", "sensitive": "g"} | settings)


def conclusion(result, group, **keys):
    whole = result.conclusions.filter(pl.col("by").is_null(), **{"adjusted": False} | keys)
    [record] = whole.filter(group=group).to_dicts()
    return record


def summary(result):
    shown = result.document().summary
    return " ".join(map(text_of, [shown.conclusion, *shown.lines]))


def steps(result):
    return [each["step"] for each in facts(result, "next_step")]


def denials(size=4_000):
    """Women are denied 12 points more often in every branch."""
    random = np.random.default_rng(0)
    is_woman, branch = random.random(size) < 0.5, random.integers(4, size=size)
    denied = random.random(size) < 0.2 + 0.12 * is_woman + 0.03 * branch
    columns = {"sex": np.where(is_woman, "F", "M"), "denied": np.where(denied, "yes", "no")}
    return pl.DataFrame(columns | {"branch": list(map(str, branch)), "income": random.random(size)})


def hidden_refusals():
    """Those of b who are refused online give no group, so the known rows flatter b."""
    cells = {("a", "shop", 1): 1300, ("a", "shop", 0): 700, ("b", "shop", 1): 330}
    cells |= {("b", "shop", 0): 170, ("b", "web", 1): 200, ("b", "web", 0): 250}
    return counted("g channel d", cells | {(None, "web", 0): 700, (None, "web", 1): 60})


def test_a_harm_has_one_sign_in_every_table():
    settings = {"unfavorable": "yes", "control": "income", "by": "branch", "explain": "income"}
    result = fairgap.audit(denials(), decision="denied", sensitive="sex=M", **settings)
    women = {"group": "F", "contrast": "difference"}
    figures = [
        *result.conclusions["estimate"],
        *result.adjusted.filter(**women)["estimate"],
        *result.stratified["difference"],
        *result.explained["total"],
        *result.tests["z"],
        *result.impact.filter(group="F")["z"],
    ]
    assert min(figures) > 0 and result.tests["shortfall"].min() > 0
    assert result.finding("simpsons_paradox") is None
    tables = [
        each.table for each in result.document().exhibits if "Difference" in each.table.header
    ]
    gaps = [row[table.header.index("Difference")].text for table in tables for row in table.cells()]
    assert len(tables) > 3 and not any(gap.startswith("-") for gap in gaps)


def test_the_people_affected_are_what_the_two_rates_give():
    rows = selected(b=(3000, 5000), w=(320, 800)).rename({"d": "frisked"})
    result = audit(rows, decision="frisked", unfavorable=1, sensitive="g=w")
    assert conclusion(result, "b")["people"] == approx((0.6 - 0.4) * 5000)
    assert result.finding("gap").facts["ratio"] == approx(1.5)
    # The pooled shortfall, and the ratio of the shares spared, stay in their own table.
    impact = result.impact.filter(group="b").row(0, named=True)
    assert impact["shortfall"] == approx(3000 - 5000 * 3320 / 5800)
    assert result.finding("adverse_impact").place is None
    assert not re.search(r"\b138\b|0\.667", summary(result))


def test_the_interval_that_is_quoted_is_the_one_that_the_conclusion_rests_on():
    others = dict.fromkeys("cdefg", (50, 100))
    result = audit(selected(a=(500, 1000), b=(448, 1000), **others), sensitive="g=a")
    alone = result.comparisons.filter(pl.col("by").is_null(), group="b", contrast="difference")
    quoted = conclusion(result, "b")
    widened = confint_proportions_2indep(448, 1000, 500, 1000, method="newcomb", alpha=0.05 / 6)
    assert alone["high"].item() < 0 < quoted["high"] and quoted["status"] == "unclear"
    assert (quoted["low"], quoted["high"]) == approx(widened)
    assert result.finding("certainty").facts["high"] == quoted["high"]


def test_another_attribute_does_not_change_a_conclusion():
    rows = selected(a=(500, 1000), b=(450, 1000)).with_columns(h=pl.row_index() % 9)
    assert conclusion(audit(rows), "b") == conclusion(audit(rows, sensitive=["g", "h"]), "b")


@pytest.mark.slow
def test_with_no_true_gap_one_table_in_twenty_has_a_clear_one():
    random, tables = np.random.default_rng(0), 100
    groups = pl.DataFrame({"g": list("abcde"), "n": 300})
    clear = sum(
        audit(groups.with_columns(d=random.binomial(300, 0.4, 5)), out_of="n")
        .findings[0]
        .facts["clear"]
        for _ in range(tables)
    )
    assert clear / tables <= 0.05 + norm.ppf(0.99) * np.sqrt(0.05 * 0.95 / tables)


def test_both_figures_lead_where_the_unknown_change_the_gap():
    result = audit(hidden_refusals(), sensitive="g=a", require=FOUR_FIFTHS)
    found = conclusion(result, "b")
    assert (found["status"], found["method"], found["other"]["method"]) == (
        "worse",
        "known",
        "robust",
    )
    assert found["estimate"] == approx(530 / 950 - 0.65)
    assert found["other"]["estimate"] == approx(590 / 1710 - 0.65, abs=0.02)
    verdict = result.findings[0]
    assert all(f"{verdict.facts[name]:.1%}" in verdict.text for name in ("estimate", "robust"))


def test_a_gap_that_only_one_method_finds_is_left_open():
    cells = {
        ("a", "shop", 1): 650,
        ("a", "shop", 0): 350,
        ("b", "shop", 1): 260,
        ("b", "shop", 0): 140,
    }
    cells |= {("b", "web", 1): 65, ("b", "web", 0): 35, (None, "web", 0): 300}
    result = audit(counted("g channel d", cells), sensitive="g=a")
    assert (
        conclusion(result, "b")["status"]
        == result.findings[0].facts["status"]
        == "depends_on_unknown"
    )


@pytest.mark.slow
def test_the_mortgage_review_concludes(shared):
    """The figures are those of the example in the style guide."""
    result = fairgap.audit(shared / "data" / "hmda-2024-lender.csv.gz", preset="hmda")
    first, adjusted = result.findings[0].facts, result.finding("adjusted_gap").facts
    assert (first["group"], first["status"]) == ("Hispanic or Latino", "depends_on_unknown")
    assert (round(first["people"]), first["rows"]) == (26, 195)
    assert first["other"]["estimate"] == approx(-0.07, abs=0.01)
    assert (adjusted["status"], adjusted["largest_part"]) == ("unclear", "debt_to_income_ratio")
    assert "Joint" not in summary(result)
    assert unsupported_figures(result.document()) == []


def test_a_joint_application_is_no_group_to_lead_with():
    rows = selected(Male=(600, 1000), Female=(550, 1000), Joint=(900, 1000))
    assert audit(rows, sensitive="g=Male").findings[0].facts["group"] == "Female"


def adjusted_gap_alone():
    """Group b is better qualified, and selected only as often."""
    cells = {
        ("a", "low", 1): 2400,
        ("a", "low", 0): 3600,
        ("a", "high", 1): 1600,
        ("a", "high", 0): 400,
    }
    cells |= {
        ("b", "low", 1): 400,
        ("b", "low", 0): 1600,
        ("b", "high", 1): 3600,
        ("b", "high", 0): 2400,
    }
    return counted("g skill d", cells)


def test_a_gap_that_only_comparable_people_show_opens_the_report():
    result = audit(adjusted_gap_alone(), sensitive="g=a", control="skill")
    assert conclusion(result, "b")["status"] == "unclear"
    assert (result.findings[0].facts["adjusted"], result.findings[0].facts["status"]) == (
        True,
        "worse",
    )
    assert "repeat" not in steps(result)


@pytest.mark.parametrize(
    ("groups", "require", "is_ruled_out"),
    [
        ({"a": (5000, 10000), "b": (4950, 10000)}, None, True),
        ({"a": (25, 50), "b": (24, 50)}, None, False),
        ({"a": (5000, 10000), "b": (4950, 10000), "c": (5, 10)}, None, False),
        ({"a": (5000, 10000), "b": (4950, 10000)}, "selection_rate.ratio>=0.99", False),
        ({"a": (250, 500), "b": (230, 500)}, "selection_rate.ratio>=0.6", True),
    ],
)
def test_nothing_calls_for_action_only_if_a_gap_that_matters_is_ruled_out(
    groups, require, is_ruled_out
):
    assert ("repeat" in steps(audit(selected(**groups), require=require))) == is_ruled_out


def test_an_amount_matters_from_five_per_cent():
    def advice(spread):
        pay = 100 + spread * np.tile([-1, -1, 1, 1], 50)
        return steps(fairgap.audit({"g": ["a", "b"] * 100, "pay": pay}, score="pay", sensitive="g"))

    assert (advice(10), advice(30)) == (["repeat"], ["more_rows"])


def test_a_pass_needs_no_correction_for_the_number_of_groups():
    result = audit(
        selected(a=(1000, 2000), **dict.fromkeys("bcdef", (190, 400))), require=FOUR_FIFTHS
    )
    assert result.verdict == "pass" and not result.requirements["corrected"].any()


def test_a_failure_needs_the_correction():
    pair = {"a": (500, 1000), "b": (352, 1000)}
    others = dict.fromkeys("cdefgh", (500, 1000))
    verdicts = [
        audit(selected(**groups), sensitive="g=a", require=FOUR_FIFTHS).verdict
        for groups in (pair, pair | others)
    ]
    assert verdicts == ["fail", "undecided"]


def test_the_highest_group_stands_in_where_a_job_lacks_the_reference():
    cells = {(group, "x", outcome): 3000 for group in "wb" for outcome in (0, 1)}
    cells |= {("h", "y", 1): 160, ("h", "y", 0): 40, ("b", "y", 1): 20, ("b", "y", 0): 180}
    result = audit(
        counted("g job d", cells), sensitive="g=w", by="job", each=True, require=FOUR_FIFTHS
    )
    [failed] = result.requirements.filter(verdict="fail").to_dicts()
    assert (failed["slice"], failed["group"], failed["reference"]) == ("y", "b", "h")
    assert failed["estimate"] == approx(0.1 / 0.8)
    assert result.finding("stratum_gap").facts["slice"] == "y"


@pytest.mark.parametrize(("highest", "is_flagged"), [((26, 28), True), ((4, 5), False)])
def test_small_numbers_excuse_only_a_gap_that_is_not_significant(highest, is_flagged):
    rows = selected(a=highest, b=(16, 32), c=(20, 40)).rename({"d": "hired"})
    assert bool(audit(rows, decision="hired").finding("adverse_impact")) == is_flagged


@pytest.mark.parametrize(
    ("column", "require", "leads"),
    [("hired", None, True), ("approved", None, False), ("approved", FOUR_FIFTHS, True)],
)
def test_four_fifths_leads_only_in_employment_or_on_request(column, require, leads):
    rows = selected(a=(500, 1000), b=(300, 1000)).rename({"d": column})
    flagged = audit(rows, decision=column, require=require).finding("adverse_impact")
    assert (flagged.place == "who") == leads


def two_jobs():
    cells = {("F", "clerk"): 200, ("M", "clerk"): 100, ("F", "driver"): 100, ("M", "driver"): 200}
    counts = {(*cell, 1): hits for cell, hits in cells.items()}
    return counted("g job d", counts | {(*cell, 0): 400 - hits for cell, hits in cells.items()})


def test_local_law_144_has_a_table_for_each_job():
    exhibits = audit(two_jobs(), by="job", preset="ll144").document().exhibits
    for job in ("clerk", "driver"):
        [table] = [
            each.table for each in exhibits if each.name.startswith("ll144") and job in each.name
        ]
        assert sorted(row[-1].text for row in table.cells()) == ["0.500", "1.000"]


@pytest.mark.parametrize(
    ("values", "reference", "names"),
    [
        ((30, 50), "..39", ("40 and over", "39 and under")),
        ((30.5, 39.5), "..39", ("over 39", "39 and under")),
        ((0, 1), "0", ("g = 1", "g = 0")),
    ],
)
def test_ranges_and_codes_are_named_in_words(values, reference, names):
    rows = selected(a=(80, 100), b=(40, 100))
    rows = rows.with_columns(pl.col("g").replace_strict(dict(zip("ab", values, strict=True))))
    text = summary(audit(rows, sensitive={"g": reference}))
    assert all(name in text for name in names) and ".." not in text


@pytest.mark.parametrize("column", ["approve", "survival", "y"])
def test_no_columns_name_is_bent_into_a_verb(column):
    result = audit(selected(a=(80, 100), b=(40, 100)).rename({"d": column}), decision=column)
    assert not re.search(rf"\b{column}\b", summary(result))


@pytest.mark.parametrize(("column", "side"), [("survived", "favorable"), ("died", "unfavorable")])
def test_what_people_did_themselves_needs_no_was(column, side):
    rows = selected(a=(80, 100), b=(40, 100)).rename({"d": column})
    text = summary(audit(rows, decision=column, **{side: 1}))
    assert re.search(rf"group {column} \w+ often.*% of [ab] {column},", text, re.DOTALL)


def test_an_amounts_interval_has_the_same_places_at_both_ends():
    pay = np.tile([0.0, 0.14, 1, 1.14], 100)
    result = fairgap.audit({"g": ["a", "b"] * 200, "pay": pay}, score="pay", sensitive="g")
    low, high = re.search(r"\.(\d+) to \d+\.(\d+)", result.finding("certainty").text).groups()
    assert len(low) == len(high)


def test_the_summary_names_the_column_that_accounts_for_the_most():
    cells = {
        ("a", "low", 1): 60,
        ("a", "low", 0): 140,
        ("a", "high", 1): 560,
        ("a", "high", 0): 240,
    }
    cells |= {
        ("b", "low", 1): 240,
        ("b", "low", 0): 560,
        ("b", "high", 1): 140,
        ("b", "high", 0): 60,
    }
    rows = counted("g seniority d", cells).with_columns(desk=pl.row_index() % 3)
    assert "seniority" in summary(audit(rows)) and "desk" not in summary(audit(rows))


def test_blanks_that_follow_the_outcome_are_not_offered_as_its_reason():
    text = summary(
        fairgap.audit(admissions(0), decision="admitted", sensitive="sex", cluster="applicant")
    )
    assert "test_score" not in text


def estimated_groups():
    random = np.random.default_rng(0)
    chance = random.beta(0.5, 0.5, 3000)
    is_member = random.random(3000) < chance
    return pl.DataFrame({"p": chance, "d": random.random(3000) < 0.6 - 0.2 * is_member})


def funnel():
    return pl.DataFrame(
        {"g": ["f", "m"], "applied": [400, 600], "screened": [300, 460], "hired": [36, 120]}
    )


AUDITS = {
    "undecided": lambda: audit(selected(a=(45, 100), b=(50, 100)), require=FOUR_FIFTHS),
    "unknown": lambda: audit(hidden_refusals(), require=FOUR_FIFTHS),
    "only the shift": lambda: audit(
        selected(a=(4500, 10000), b=(5000, 10000), unknown=(9000, 20000)), require=FOUR_FIFTHS
    ),
    "small": lambda: audit(
        selected(a=(750, 1000), b=(650, 1000), c=(4, 10), e=(9, 26)), min_group=20
    ),
    "jobs": lambda: audit(two_jobs(), by="job", preset="ll144"),
    "each": lambda: audit(two_jobs(), by="job", each=True, require=FOUR_FIFTHS),
    "stages": lambda: audit(funnel(), decision=None, out_of="applied", stage=["screened", "hired"]),
    "proxies": lambda: audit(estimated_groups(), sensitive=None, proxy="b=p", require=FOUR_FIFTHS),
    "explained": lambda: audit(adjusted_gap_alone(), explain="skill", control="skill"),
    "reference worse": lambda: audit(selected(a=(300, 1000), b=(60, 500)), unfavorable=1),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", AUDITS)
def test_an_audits_summary_and_json_are_in_its_tables(kind):
    result = AUDITS[kind]()
    assert unsupported_figures(result.document()) == []
    assert set(frames_left_out(result)) <= set(VERBS["audit"].not_shown.split())


def all_clear(result):
    return "repeat" in steps(result) or "is ruled out" in summary(result)


def in_jobs(**cells):
    """From each GROUP_JOB's (selected, total)."""
    counts = {}
    for name, (hits, total) in cells.items():
        counts |= {(*name.split("_"), 1): hits, (*name.split("_"), 0): total - hits}
    return counted("g job d", counts)


LEVEL = {"a": (5000, 10000), "b": (5000, 10000)}
OPEN = {
    "between two others": lambda: audit(selected(a=(700, 1000), b=(300, 400), c=(260, 400))),
    "in a stratum": lambda: audit(
        in_jobs(a_x=(500, 1000), b_x=(500, 1000), a_z=(36, 60), b_z=(24, 60)), by="job"
    ),
    "no information": lambda: audit(
        selected(**LEVEL).with_columns(p=0.3), sensitive=None, proxy="b=p"
    ),
    "bounds": lambda: audit(
        selected(**LEVEL, unknown=(0, 15000)), method="bounds", require=FOUR_FIFTHS
    ),
    "the wrong side limited": lambda: audit(
        selected(a=(30, 60), b=(24, 60)), require="selection_rate.ratio<=3"
    ),
    "two people": lambda: fairgap.audit(
        {"g": ["a"] * 40 + ["b"] * 2, "s": [100] * 42}, score="s", sensitive="g"
    ),
}


@pytest.mark.parametrize("kind", OPEN)
def test_no_all_clear_is_given_while_a_gap_that_matters_is_open(kind):
    assert all_clear(audit(selected(**LEVEL))) and not all_clear(OPEN[kind]())


def test_a_group_that_is_set_aside_still_gets_a_next_step():
    assert steps(audit(selected(**LEVEL, c=(2, 25)), min_group=30)) == ["more_rows"]


def test_a_gap_in_errors_opens_the_report_where_the_rates_are_level():
    rows = selected(a=(500, 1000), b=(500, 1000))
    rows = rows.with_columns(t=pl.when(g="a").then("d").otherwise(pl.row_index() % 2))
    result = audit(rows, truth="t")
    assert result.findings[0].facts["status"] == "worse" and not all_clear(result)
    assert unsupported_figures(result.document()) == []


def test_a_harm_that_the_reference_never_meets_can_fail_a_ceiling():
    settings = {"unfavorable": 1, "require": "adverse_rate.ratio<=1.25"}
    for reference in ("g", "g=a"):
        results = (
            audit(selected(a=(0, 1000), b=(harmed, 1000)), sensitive=reference, **settings)
            for harmed in (500, 1)
        )
        assert [result.verdict for result in results] == ["fail", "undecided"]


def test_a_failure_is_not_quoted_against_a_handful_of_people():
    result = audit(selected(a=(600, 1000), b=(300, 1000), c=(9, 10)), require=FOUR_FIFTHS)
    verdict = result.findings[0].facts
    assert (verdict["group"], verdict["reference"], verdict["estimate"]) == ("b", "a", approx(0.5))


def test_weights_rank_the_groups():
    rows = selected(a=(600, 1000), b=(399, 1000), c=(400, 1000))
    rows = rows.with_columns(w=pl.when(g="c").then(100).otherwise(1))
    assert audit(rows, sensitive="g=a", weight="w").findings[0].facts["group"] == "c"


def test_pooling_does_not_deny_a_gap_that_a_stratum_shows():
    rows = in_jobs(a_x=(400, 500), b_x=(400, 500), c_x=(400, 500), b_z=(90, 100), c_z=(20, 100))
    assert "job is z" in audit(rows, sensitive="g=a", by="job").findings[0].text
