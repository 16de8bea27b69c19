"""Page one tells a gap once, from the side that fares worse, and clears only what was tested."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import fairgap
from tests.review.test_document import actions, exact, layoffs, page_one

FOUR_FIFTHS = "selection_rate.ratio>=0.8"


def hiring(table, **keywords):
    table = table.rename({"outcome": "hired"})
    return fairgap.review(table, job="hiring", decision="hired", sensitive="race=A", **keywords)


def text(result, code):
    return next(each.text for each in result.findings if each.code == code)


def by_age(ages, **keywords):
    rows = [(age, int(row < cut)) for age, (size, cut) in ages.items() for row in range(size)]
    table = pl.DataFrame(rows, ["age", "laid_off"], orient="row")
    table = table.with_columns(job=pl.Series(["east", "west"] * (len(rows) // 2)))
    roles = {"decision": "laid_off", "sensitive": "age", "by": "job", "control": "job"}
    return fairgap.review(table, job="layoffs", **roles, **keywords)


def test_a_gap_among_the_oldest_is_found_where_the_split_at_forty_is_even():
    result = by_age({30: (3_000, 600), 45: (2_400, 300), 62: (600, 300)})
    oldest = result.conclusions.filter(reference="..59").select("rate", "n", "standing")
    assert oldest.rows() == [(pytest.approx(0.5), 600, "finding")]
    assert (result.questions, actions(result)) == (5, {"act"})


@pytest.mark.parametrize(
    ("ages", "where", "action"),
    [
        ((30, 45, 62), None, "repeat"),
        ((30, 45, 62), "age<50", "other_splits"),
        (("20-39", "40-44", "45-64"), None, "other_splits"),
    ],
)
def test_ages_are_cleared_only_if_the_oldest_were_tested(ages, where, action):
    result = by_age(dict.fromkeys(ages, (4_000, 1_200)), where=where)
    assert actions(result) == {action}
    assert ("40" in result.findings[0].text) == (action == "other_splits")


def test_a_reference_that_fares_worse_is_screened_beside_the_requirement():
    table = pl.concat([exact(1_000, A=450), exact(500, B=350)])
    result = hiring(table, require=FOUR_FIFTHS)
    [row] = page_one(result)
    assert row["Who"].text == "A against B"
    assert "64.3%" in row["What was found"].text
    assert "250 fewer among 1,000" in row["Size"].text
    assert "shortfall 83" in row["Size"].detail
    assert "64.3%" in text(result, "verdict")


def test_gaps_that_cancel_across_jobs_each_have_a_row():
    jobs = {"cook": exact(1_000, A=700, B=450), "driver": exact(1_000, A=450, B=700)}
    table = pl.concat(rows.with_columns(post=pl.lit(job)) for job, rows in jobs.items())
    result = hiring(table, by="post", require=FOUR_FIFTHS)
    first, second = page_one(result)
    assert (first["Who"].text, second["Who"].text) == ("B against A", "A against B")
    assert (first["What was found"], first["Size"]) == (second["What was found"], second["Size"])
    assert "B and A" in text(result, "next_step")
    assert "post" in text(result, "verdict")
    each = hiring(table, by="post", each=True, require="selection_rate.ratio>=0.5")
    assert "together" not in text(each, "verdict")


@pytest.mark.parametrize(("job", "column"), [("layoffs", "laid_off"), ("stops", "searched")])
def test_a_requirement_on_the_complement_adds_no_finding(job, column):
    table = exact(1_000, A=40, B=90).rename({"outcome": column})
    result = fairgap.review(
        table, job=job, decision=column, sensitive="race=A", require=FOUR_FIFTHS
    )
    assert (result.questions, result.conclusions.height, result.verdict) == (1, 1, "pass")


def test_a_gap_that_changed_sides_is_reversed():
    before = exact(500, A=50, B=160).rename({"outcome": "laid_off"})
    result = layoffs(exact(500, A=150, B=50), before=before)
    [row] = page_one(result)
    assert result.changes["status"].item() == "reversed"
    assert (row["Who"].text, "3.0 times" in row["What was found"].text) == ("A against B", True)
    assert "0.31 times" in row["Last time"].text


def test_first_to_last_is_screened_for_groups_that_nobody_left():
    fates = {"A": (100, 100, 200, 0), "B": (200, 100, 100, 0), "C": (200, 100, 60, 40)}
    stages = [(0, None), (1, 0), (1, 1), (1, None)]
    rows = [
        (race, *stage)
        for race, counts in fates.items()
        for stage, people in zip(stages, counts, strict=True)
        for _ in range(people)
    ]
    table = pl.DataFrame(rows, {"race": str, "screened": int, "hired": int}, orient="row")
    result = fairgap.review(table, job="hiring", stage=["screened", "hired"], sensitive="race=A")
    rows = (row for row in page_one(result) if row["Question"].text == "Adverse impact")
    screens = {row["Who"].text: row["Size"].detail for row in rows}
    assert screens == {"B against A": "7.3 standard deviations; shortfall 50", "C against A": ""}


def test_the_page_keeps_the_guide_and_notes_of_page_one_s_table():
    result = hiring(exact(200, A=100, B=60))
    document = result.document()
    table = replace(document.summary.table, guide="Read across.", notes=["Mind the gap."])
    document = replace(document, summary=replace(document.summary, table=table))
    page = replace(result, _describe=lambda _: document).to_html()
    assert "Read across." in page
    assert "Mind the gap." in page


def counted(**places):
    """For each place, the (rows, yeses) of A and then of B."""
    rows = [
        (place, group, int(row < yes))
        for place, groups in places.items()
        for group, (size, yes) in zip("AB", groups, strict=True)
        for row in range(size)
    ]
    return pl.DataFrame(rows, ["place", "race", "outcome"], orient="row")


def test_a_place_where_the_gap_is_narrowest_is_no_finding():
    wide = dict.fromkeys("vwxyz", ((200, 180), (200, 40)))
    table = counted(narrow=((500, 250), (500, 100)), **wide).rename({"outcome": "approved"})
    result = fairgap.review(table, job="lending", decision="approved", sensitive="race=A")
    [pocket] = result.analyses["pockets"].pockets.to_dicts()
    assert (pocket["inside"], pocket["outside"]) == pytest.approx((-0.3, -0.7))
    assert result.conclusions["step"].to_list() == ["Denials"]
    [section] = (each for each in result.document().sections if each.title == "Pockets")
    assert all(figure in " ".join(section.paragraphs) for figure in ("30.0", "70.0"))


@pytest.mark.parametrize(("hired", "is_told"), [((80, 80), True), ((40, 10), False)])
def test_a_gap_that_vanishes_within_jobs_is_told_so(hired, is_told):
    table = counted(easy=((400, 320), (100, hired[0])), hard=((100, 20), (400, hired[1])))
    told = hiring(table, by="place").finding("within_slices")
    assert (told is not None and told.place == "verdict") == is_told


def staff(gap, **keywords):
    """B is paid less by `gap`, and more of B are in the low grade. C are two, on high pay."""
    random = np.random.default_rng(0)
    race = np.repeat(["A", "B", "C"], [300, 300, 2])
    grade = 1 * (random.random(602) < np.where(race == "B", 0.2, 0.8))
    level = 0.5 * grade - gap * (race == "B") + (race == "C") + random.normal(0, 0.05, 602)
    table = pl.DataFrame({"race": race, "grade": grade, "salary": 40_000 * np.exp(level)})
    roles = {"pay": "salary", "sensitive": "race=A", "control": "grade"}
    return fairgap.review(table, job="pay", **roles, **keywords)


def test_a_median_gap_is_followed_to_comparable_people_who_keep_their_row():
    result = staff(0)
    assert result.finding("conclusion").facts["measure"] == "median_score"
    alike = result.finding("among_comparable").facts
    assert (alike["group"], alike["estimate"]) == ("B", pytest.approx(0, abs=0.02))
    rows = [row["Who"].text for row in page_one(result) if row["Question"].text == "Adjusted gap"]
    assert rows == ["B against A", "C against A"]


@pytest.mark.parametrize(("gap", "closes"), [(0.05, True), (0.4, False)])
def test_capped_raises_are_not_given_as_the_cost_of_closing_a_gap(gap, closes):
    result = staff(gap)
    [advice] = (each.text for each in result.findings if each.facts.get("step") == "raises")
    assert result.analyses["pay"].remedy.closed == closes == ("part" not in advice)


def test_rows_that_count_for_nothing_are_told_of(tmp_path):
    lines = ["Staff list", "", "race,laid_off", *["A,yes", "A,no", "B,yes", "B,no"] * 20]
    (tmp_path / "t.csv").write_text("\n".join([*lines, *["A,quit"] * 17]))
    roles = {"decision": "laid_off", "sensitive": "race=A", "missing": "laid_off=quit"}
    result = fairgap.review(tmp_path / "t.csv", job="layoffs", **roles)
    assert "17" in result.document().summary.examined
    assert result.analyses["decisions"].finding("title_skipped").text in result.to_html()
