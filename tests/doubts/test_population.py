"""Groups that a population does not count, and headers that do not say what it holds."""

import polars as pl
import pytest

import fairgap
from tests.review.test_document import body, page_one

SIZES = {"WHITE": 200, "BLACK": 400, "ASIAN / PACIFIC": 60, "ARAB": 40, "NATIVE": 20}
RACES = [race for race, size in SIZES.items() for _ in range(size)]
STOPS = pl.DataFrame({"race": RACES, "sex": list("FMMM") * 180, "searched": [1, 0, 0, 0, 0] * 144})
RESIDENTS = pl.DataFrame({"Group": ["White", "Black", "Asian"], "Residents": [4e5, 1e5, 2e5]})
ROLES = {"job": "stops", "decision": "searched", "sensitive": ["race", "sex"]}


def test_an_audit_asks_and_each_answer_runs(ask, saved):
    flags = "--sensitive", "race", "--lower-is-better", "--population", saved(RESIDENTS, "all.csv")
    question = ask("audit", saved(STOPS.sort("race").with_row_index("stop")), *flags)
    assert question["not_in_population"].question.answers[0].keywords == {
        "where": ["race!=ARAB", "race!=NATIVE"]
    }


def test_a_review_leaves_them_out_of_one_step_only():
    with pytest.raises(fairgap.OpenQuestions) as error:
        fairgap.review(STOPS, population=RESIDENTS, **ROLES)
    near, rest = (question.answers[0].keywords for question in error.value.questions)
    result = fairgap.review(STOPS, population=RESIDENTS, **ROLES, **near, **rest)
    stops, searches = (result.conclusions.filter(step=step) for step in ("Stops", "Searches"))
    rates = dict(stops["group", "rate"].rows())
    assert rates == pytest.approx({"BLACK": 400 / 1e5, "Asian": 60 / 2e5})
    assert {"ARAB", "NATIVE"} <= {*searches["group"]}
    assert "race!=ARAB and race!=NATIVE" in body(result)
    assert result.analyses["population"].finding("population_columns").facts["column"] == "race"
    first = page_one(result)[0]
    assert first["What was found"].detail.startswith("400.0 against 50.00 per 100,000")
    assert "per 100,000" in first["How sure"].detail


def test_labels_that_fit_two_columns_are_not_guessed_at():
    roles = ROLES | {"sensitive": ["race", "officer"]}
    with pytest.raises(fairgap.InputError, match="'race' or 'officer'"):
        fairgap.review(STOPS.with_columns(officer="race"), population=RESIDENTS, **roles)
