"""Marks and proposals, as the browser's screen of columns gets them."""

from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.proposals.glance import glance_at
from fairgap.table.roles import open_roles
from fairgap.table.source import open_table
from fairgap.verbs.review.drafting import draft

STATUSES = ["Active", "Laid off", "On leave", "Resigned", "Offer declined"]
STAFF = pl.DataFrame({"sex": ["F", "M"] * 25, "status": STATUSES * 10})
SEEN = glance_at(open_table(STAFF))
CHOSEN = {"decision": "status", "sensitive": ["sex"]}


def marked(job, marks):
    first = draft(SEEN, job, CHOSEN, None)
    last = replace(first, sides={"decision": first.sides["decision"].marked(marks)})
    return draft(SEEN, job, CHOSEN, last)


@pytest.mark.parametrize(("job", "value"), [("layoffs", "Active"), ("hiring", "Offer declined")])
def test_nobody_who_got_a_decision_is_set_aside_unasked(job, value):
    assert draft(SEEN, job, CHOSEN, None).sides["decision"].marks[value] is None


@given(
    st.permutations(["good", "bad", "aside", "good", "bad"]), st.sampled_from(["layoffs", "hiring"])
)
def test_the_command_reads_each_value_as_it_was_marked(marks, job):
    marks = dict(zip(STATUSES, marks, strict=True))
    keywords = marked(job, marks).keywords
    table, roles = open_roles(
        STAFF, RoleOptions.from_keywords(keywords), ReadOptions.from_keywords(keywords)
    )
    cells = STAFF["status"].head(5)
    codes = roles.outcome(table, "decision", cells).code(table.labels(cells))
    assert [{1: "good", 0: "bad"}.get(code, "aside") for code in codes] == list(marks.values())
    if job == "layoffs":
        del keywords["job"]
        assert draft(SEEN, job, keywords, None).sides["decision"].marks == marks


def test_a_harm_that_only_last_times_table_has_stays_named():
    loaded = draft(SEEN, "layoffs", CHOSEN | {"unfavorable": ["Redundant"]}, None)
    assert loaded.sides["decision"].having(None) == sorted(STATUSES)
    assert draft(SEEN, "layoffs", loaded.settings, loaded).keywords["unfavorable"] == ["Redundant"]


def test_an_answer_adds_to_the_marks():
    marks = dict(zip(STATUSES, ["good", "bad", "good", "aside", "aside"], strict=True))
    answered = draft(
        SEEN, "layoffs", CHOSEN | {"unfavorable": ["Let go"]}, marked("layoffs", marks)
    )
    assert answered.sides["decision"].marks == marks | {"Let go": "bad"}


@pytest.mark.parametrize(("ones", "marks"), [(30, {"1": "bad", "0": "good"}), (70, None)])
def test_a_code_that_would_harm_most_people_is_left_to_be_marked(ones, marks):
    table = pl.DataFrame({"sex": ["F", "M"] * 50, "credit_risk": [1] * ones + [0] * (100 - ones)})
    chosen = CHOSEN | {"decision": "credit_risk"}
    sides = draft(glance_at(open_table(table)), "lending", chosen, None).sides["decision"]
    assert sides.marks == (marks or {"1": None, "0": None})
