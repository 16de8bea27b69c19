"""A value of an outcome that only one of a review's two tables has."""

import polars as pl
import pytest

import fairgap


def staff(gone):
    """Of 200 in A, 20 have that status, and of 100 in B, 30."""
    status = [gone] * 20 + ["Kept"] * 180 + [gone] * 30 + ["Kept"] * 70
    return pl.DataFrame({"origin": ["A"] * 200 + ["B"] * 100, "status": status})


def review(now, before, **named):
    roles = {"job": "layoffs", "decision": "status", "sensitive": "origin"}
    return fairgap.review(now, before=before, **roles, **named)


@pytest.mark.slow
def test_each_answer_gives_last_times_rate(ask, saved):
    now, before = staff("Redundant"), pl.concat([staff("Laid off"), staff("Redundant")])
    flags = "--job", "layoffs", "--decision", "status", "--sensitive", "origin"
    flags += "--unfavorable", "Redundant", "--before", saved(before, "before.csv")
    question = ask("review", saved(now), *flags)["value_in_one_table"].question
    rates = []
    for answer in question.answers:
        named = answer.keywords
        named["unfavorable"] = ["Redundant", named.get("unfavorable", "Redundant")]
        result = review(now, before, **named)
        rates.append(result.changes["before_rate"].item())
        assert not result.analyses["decisions"].finding("marker_unmatched")
    assert rates == pytest.approx([60 / 200, 30 / 200, 30 / 170])


@pytest.mark.parametrize("kept", [None, "Kept"])
@pytest.mark.parametrize(("named", "other"), [("Redundant", "Laid off"), ("Laid off", "Redundant")])
def test_a_renamed_value_is_asked_about_in_either_table(named, other, kept):
    tables = staff("Redundant"), staff("Laid off")
    with pytest.raises(fairgap.OpenQuestions) as error:
        review(*tables, unfavorable=named, favorable=kept)
    assert [each.answers[0].flags for each in error.value.questions] == [["--unfavorable", other]]
    changes = review(*tables, unfavorable=[named, other], favorable=kept).changes
    assert changes["estimate"].item() == pytest.approx(0)


def test_a_value_that_neither_table_has_is_still_refused():
    with pytest.raises(fairgap.InputError, match="Redundent"):
        review(staff("Redundant"), staff("Redundant"), unfavorable="Redundent")


def test_a_truth_keeps_the_good_value_that_it_borrowed():
    now = staff("Fail").with_columns(truth=pl.Series(["Kept", "Fail", "Kept"] * 100))
    before = now.with_columns(truth=pl.Series(["Kept", "Fail", "Fine"] * 100))
    roles = {"job": "model", "decision": "status", "truth": "truth", "sensitive": "origin"}
    with pytest.raises(fairgap.OpenQuestions) as error:
        fairgap.review(now, before=before, favorable="Kept", **roles)
    [question] = error.value.questions
    good = question.answers[1].keywords
    changes = fairgap.review(now, before=before, favorable="Kept", **roles, **good).changes
    assert changes["estimate"].to_list() == pytest.approx([0] * 3)
