"""What a reader without statistics is told first."""

import io
import re

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairgap
from fairgap.document import terminal
from fairgap.document.document import text_of
from tests.audit.lookup import answers, facts, selected

FOUR_FIFTHS = "selection_rate.ratio>=0.8"
JARGON = r"--\w|>=|<=|selection_rate|robust|proxy_|p-value|Holm|Bonferroni|odds|MCC|prejudice"


def audited(rows, **settings):
    return fairgap.audit(rows, decision="d", **{"sensitive": "g"} | settings)


@pytest.mark.slow
def test_the_first_screen_answers_its_questions_in_plain_words(report, kind):
    summary = report(kind).document.summary
    assert summary.examined
    assert 1 <= len(summary.results) <= 5 and len(summary.lines) <= 8
    assert summary.certainty
    assert summary.advice
    lines = [*summary.grounds, *summary.results, *summary.certainty, *summary.advice]
    assert re.findall(JARGON, " ".join([summary.examined, *map(text_of, lines)])) == []


def printed(result):
    terminal.show(result.document(), file=(screen := io.StringIO()))
    return screen.getvalue().splitlines()


def test_the_terminal_keeps_to_about_a_screen(report, kind):
    # The crowded report's labels take up to four lines each.
    assert len(printed(report(kind).result)) <= (80 if kind == "crowded" else 55)


def test_a_table_cut_short_keeps_the_group_that_fares_worst():
    groups = {f"g{at}": (100, 200 - at) for at in range(20)} | {"last": (10, 100)}
    assert any(line.startswith("last ") for line in printed(audited(selected(**groups))))


def test_the_report_speaks_in_the_users_words():
    rows = selected(a=(30, 100), b=(60, 100))
    about = {"title": "Spring intake", "period": "March 2025"}
    result = audited(rows, label={"g": "home town"}, recode="g=Leeds where g=a", about=about)
    document = result.document()
    assert document.title == "Spring intake"
    assert "March 2025" in document.summary.examined
    assert {"home town", "Leeds"} <= set(re.findall("home town|Leeds", result.finding("gap").text))


def test_groups_set_aside_keep_their_figures_and_never_lead():
    rows = selected(a=(750, 1000), b=(650, 1000), c=(4, 10), e=(15, 26))
    for require in (None, FOUR_FIFTHS):
        result = audited(rows, sensitive="g=a", min_group=30, require=require)
        [aside] = facts(result, "groups_set_aside")
        rates = {each["group"]: each["rate"] for each in aside["groups"]}
        assert rates == approx({"c": 0.4, "e": 15 / 26})
        assert answers(result, "who")[0].facts["group"] == "b"


def test_gaps_are_ranked_by_the_people_affected():
    rows = selected(a=(8000, 10000), small=(52, 104), large=(2100, 3000))
    gaps = facts(audited(rows, sensitive="g=a"), "gap")
    assert [gap["group"] for gap in gaps] == ["large", "small"]


def test_the_people_affected_are_of_the_group_that_fares_worse():
    [gap] = facts(audited(selected(f=(70, 100), m=(40, 100)), sensitive="g=m"), "gap")
    assert (gap["group"], gap["people"]) == ("m", approx(30))


def test_the_rows_that_would_settle_a_verdict_do_settle_it():
    def judged(times):
        rows = selected(a=(45 * times, 100 * times), b=(50 * times, 100 * times))
        return audited(rows, sensitive="g=b", require=FOUR_FIFTHS)

    [needed] = facts(judged(1), "rows_needed")
    times = 1 + needed["rows"] / 200
    assert judged(round(times * 0.7)).verdict == "undecided"
    assert judged(round(times * 1.2)).verdict == needed["verdict"] == "pass"


def test_no_number_of_rows_settles_a_doubt_about_unknown_groups():
    rows = selected(a=(4500, 10000), b=(5000, 10000), unknown=(20000, 45000))
    result = audited(rows, require=FOUR_FIFTHS)
    assert facts(result, "more_rows_cannot_help")[0]["cause"] == "unknown_groups"


def test_a_verdict_is_in_the_outcomes_unit():
    table = {"sex": ["F", "M"] * 20, "pay": [f"${900 + 7 * at}" for at in range(40)]}
    result = fairgap.audit(
        table, score="pay", sensitive="sex", require="mean_score.difference<=500"
    )
    assert "$500" in answers(result, "verdict")[0].text


def test_pay_does_not_explain_pay():
    wage = np.random.default_rng(0).lognormal(size=300)
    table = {"sex": ["F", "M"] * 150, "wage": wage, "lwage": np.log(wage)}
    result = fairgap.audit(table, score="wage", sensitive="sex", explain="all")
    assert facts(result, "outcome_explains_itself")[0]["column"] == "lwage"
    assert not facts(result, "explained_gap")


@pytest.mark.parametrize("seed", range(3))
def test_hundreds_of_equal_strata_raise_no_alarm(seed):
    random = np.random.default_rng(seed)
    rows = {"g": random.choice(["a", "b"], 1_200), "d": random.integers(2, size=1_200)}
    result = audited(rows | {"branch": np.arange(1_200) % 300}, by="branch")
    assert not facts(result, "stratum_gap")
    assert not facts(result, "simpsons_paradox")


def test_a_stratum_that_a_finding_cites_is_shown():
    even = [selected(a=(30, 60), b=(30, 60)) for _ in range(40)]
    parts = [*even, selected(a=(2, 25), b=(23, 25))]
    rows = pl.concat(part.with_columns(branch=pl.lit(f"b{at}")) for at, part in enumerate(parts))
    result = audited(rows, by="branch")
    assert facts(result, "stratum_gap")[0]["slice"] == "b40"
    [strata] = [each for each in result.document().exhibits if each.name.startswith("strata")]
    assert "b40" in [row.label for row in strata.draw.args[0]]


def test_an_alert_about_the_reading_stands_above_the_results():
    rows = selected(a=(100, 100), b=(90, 90))
    assert [finding.code for finding in audited(rows).document().doubts] == ["one_outcome"]
