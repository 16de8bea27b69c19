"""The public page of Local Law 144: its categories, its jobs and stages, and who is left out."""

import html
import re
from pathlib import Path

import polars as pl
import pytest

import fairgap
from fairgap import OpenQuestions, audit
from fairgap.table.doubts import eeo
from tests.audit.test_impact import ABOUT

BLACK, HISPANIC = "Black or African American", "Hispanic or Latino"
SETTINGS = {"sensitive": ["sex", "race"], "preset": "ll144", "about": ABOUT}
COMMAND = [
    *("audit", "people.csv", "--decision=hired", "--count=n", "--preset=ll144"),
    *("--sensitive=sex", "--sensitive=race", "--publish=page.html"),
    *(f"--about={key}={text}" for key, text in ABOUT.items()),
]


def applicants(columns, groups):
    """From each group's (hired, total), which holds for each sex unless `columns` has that."""
    sexes = [{}] if "sex" in columns else [{"sex": "F"}, {"sex": "M"}]
    return pl.DataFrame(
        sex | dict(zip(columns.split(), labels, strict=True)) | {"hired": outcome, "n": people}
        for labels, (hired, total) in groups.items()
        for sex in sexes
        for outcome, people in (("yes", hired), ("no", total - hired))
    )


def published(rows, **settings):
    return audit(rows, **{"decision": "hired", "count": "n", **SETTINGS, **settings}).publish()


def cells(page, heading, title):
    """A table's figures, by the words of each row's first cell."""
    section = html.unescape(page).split(f"<h2>{heading}</h2>")[1].split("</section>")[0]
    article = section.split(f"<h3>{title}</h3>")[1].split("</article>")[0]
    rows = [
        [re.sub(r"<[^>]*>|highest rate", "", cell).strip() for cell in re.split("</t[dh]>", row)]
        for row in article.split("<tr")[2:]
    ]
    return {row[0].split(">", 1)[1].strip(): row[1:-1] for row in rows}


def by_race(page):
    return cells(page, "Everyone assessed", "Selection rates by race")


def left_out(page):
    return [row[0] for row in cells(page, "About this audit", "Who is left out").values()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("column", "yes", "no", "settings"),
    [
        ("ethnicity", "Hispanic/Latino", "Not Hispanic or Latino", {}),
        ("ethnicity", "Hispanic", "Non-Hispanic", {"sensitive": ["ethnicity", "sex", "race"]}),
        ("is_hispanic", "Y", "N", {}),
        ("ethnicity", "E1", "E2", {"recode": "race=Hispanic where ethnicity=E1"}),
        ("ethnicity", "E1", "Not Hispanic", {"recode": "ethnicity=Latino where ethnicity=E1"}),
    ],
)
def test_hispanic_people_of_any_race_are_one_category(column, yes, no, settings):
    groups = {("White", no): (30, 60), ("White", yes): (4, 20), ("Black", no): (10, 30)}
    groups |= {("African American", no): (6, 10), ("Black", yes): (2, 10)}
    groups |= {("Declined to answer", yes): (2, 10), ("Decline to self-identify", None): (9, 11)}
    page = published(applicants(f"race {column}", groups), **settings)
    assert by_race(page) == {
        "White": ["120", "60", "50.0%", "1.000"],
        BLACK: ["80", "32", "40.0%", "0.800"],
        HISPANIC: ["80", "16", "20.0%", "0.400"],
    }
    unknown = cells(page, "About this audit", "People in an unknown category")
    assert unknown == {"Sex": ["0"], "Race": ["22"], "Sex & race": ["22"]}
    assert f"Female & {HISPANIC}" in html.unescape(page)


def test_hispanic_people_at_the_end_of_a_long_table_are_joined():
    groups = {("White", "Not Hispanic"): (6000, 12000), ("White", "Hispanic"): (10, 40)}
    rows = applicants("race ethnicity", groups)
    rows = rows.select(pl.exclude("n").repeat_by("n").explode())
    assert by_race(published(rows, count=None))[HISPANIC] == ["80", "20", "25.0%", "0.500"]


@pytest.mark.parametrize("label", ["Asian or Pacific Islander", "Non-White", "Indian", "Other"])
def test_a_label_that_spans_categories_is_none_of_them(label):
    assert eeo.category(eeo.RACE, label) is None


def test_each_category_s_own_name_spells_it():
    for kind, names in eeo.CATEGORIES.items():
        assert [eeo.category(kind, name) for name in names] == list(names)


def test_other_categories_are_asked_about(ask):
    groups = {("White",): (20, 40), ("Asian",): (8, 20), ("Korean",): (4, 20)}
    rows = applicants("race", groups | {("Declined to answer",): (9, 10)})
    rows.write_csv("people.csv")
    assert list(ask(*COMMAND)) == ["not_eeo_categories"]
    as_is = Path("page.html").read_text()
    assert set(by_race(as_is)) == {"White", "Asian", "Korean"}
    recoded = published(rows, recode="race=Asian where race=Korean")
    assert by_race(recoded)["Asian"] == ["80", "24", "30.0%", "0.600"]
    assert ("EEO-1" in as_is, "EEO-1" in recoded) == (True, False)


def test_an_ethnicity_in_codes_is_asked_about(ask):
    groups = {("White", "E1"): (5, 20), ("White", "E2"): (20, 40), ("Black", "E2"): (9, 20)}
    applicants("race ethnicity", groups).write_csv("people.csv")
    assert list(ask(*COMMAND)) == ["ethnicity_not_joined"]
    assert "EEO-1" in Path("page.html").read_text()


def test_gaps_that_cancel_over_jobs_are_published_for_each(ask):
    hired = {("F", "Cook"): 10, ("M", "Cook"): 20, ("F", "Porter"): 20, ("M", "Porter"): 10}
    groups = {(*key, race): (n, 40) for key, n in hired.items() for race in ("White", "Asian")}
    rows = applicants("sex job race", groups)
    rows.write_csv("people.csv")
    assert list(ask(*COMMAND)) == ["jobs_pooled"]
    with pytest.raises(OpenQuestions):
        published(rows)
    page = published(rows, by="job")
    for job, sex in (("Cook", "Female"), ("Porter", "Male")):
        assert cells(page, f"Job: {job}", "Selection rates by sex")[sex][-1] == "0.500"
    one_job = published(rows, where="job=Cook")
    assert left_out(one_job) == ["160"]
    assert "job=Cook" in one_job
    assert "Everyone assessed" not in one_job


@pytest.mark.slow
@pytest.mark.parametrize("times", [1, 150])
def test_every_question_is_asked_in_one_round(ask, times):
    groups = {
        (job, race, code): (5 * times, 12 * times)
        for job in ("Cook", "Porter")
        for race, code in (("White", "E1"), ("White", "E2"), ("Korean", "E2"))
    }
    rows = applicants("job race ethnicity", groups)
    rows = rows.with_columns(pl.col("hired").replace({"yes": "K", "no": "Q"}))
    rows.select(pl.exclude("n").repeat_by("n").explode()).write_csv("people.csv")
    first, *others = ask(*(word for word in COMMAND if word != "--count=n"))
    assert others == ["not_eeo_categories", "ethnicity_not_joined", "jobs_pooled"]
    with pytest.raises(OpenQuestions) as internal:
        audit("people.csv", decision="hired", sensitive=["sex", "race"], preset="ll144")
    assert [question.code for question in internal.value.questions] == [first]


def test_those_with_no_decision_are_counted():
    rows = applicants("race", {("White",): (20, 40), ("Black",): (10, 40)})
    others = {"sex": "F", "race": "Black", "hired": ["withdrew", None], "n": [7, 3]}
    page = published(pl.concat([rows, pl.DataFrame(others)]), favorable="yes", unfavorable="no")
    assert left_out(page) == ["7", "3"]
    assert "Everyone assessed" not in page


def test_each_stage_is_published_in_each_job():
    rows = pl.DataFrame(
        {"sex": sex, "race": race, "job": job, "applied": 100, "screen": passed, "hired": 15}
        for sex, passed in (("F", 30), ("M", 60))
        for race in ("White", "Black")
        for job in ("Cook", "Porter")
    )
    settings = {"stage": ["screen", "hired"], "out_of": "applied", "by": "job", **SETTINGS}
    page = audit(rows, **settings).publish()
    for heading in ("Everyone assessed", "Job: Cook"):
        ratios = [
            cells(page, heading, f"Selection rates by sex, {step}")[sex][-1]
            for step in ("stage 1: screen", "stage 2: hired", "first stage to last")
            for sex in ("Female", "Male")
        ]
        assert ratios == ["0.500", "1.000", "1.000", "0.500", "1.000", "1.000"]
    assert len(left_out(audit(rows, **settings, where="job=Cook").publish())) == 1


def test_those_who_leave_a_funnel_are_counted():
    fates = {(1, 1): 10, (1, 0): 10, (1, None): 20, (0, None): 40, (None, None): 3}
    rows = pl.DataFrame(
        {"sex": sex, "race": race, "screen": screen, "hired": hired, "n": people}
        for sex, race in (("F", "White"), ("M", "Black"), (None, "Black"))
        for (screen, hired), people in fates.items()
    )
    page = published(rows, decision=None, stage=["screen", "hired"])
    assert left_out(page) == ["60", "9"]
    assert cells(page, "About this audit", "People in an unknown category")["Sex"] == ["80"]
    women = [
        cells(page, "Everyone included", f"Selection rates by sex, {step}")["Female"][:3]
        for step in ("stage 1: screen", "stage 2: hired", "first stage to last")
    ]
    assert women == [["80", "40", "50.0%"], ["20", "10", "50.0%"], ["80", "10", "25.0%"]]
    titles = re.findall(r"<h3>([^<]*)</h3>\s*<p[^>]*>[^<]*left between stages", page)
    assert len(titles) == 3 and all(title.endswith("first stage to last") for title in titles)


def test_a_category_with_no_ratio_is_not_said_to_reach_four_fifths():
    table = {
        "sex": list("MMMFF"),
        "screened": [1, 1, 0, 1, 0],
        "hired": [1, 0, None, None, None],
        "n": [100, 100, 200, 20, 380],
    }
    roles = {"stage": ["screened", "hired"], "sensitive": "sex", "count": "n"}
    result = fairgap.audit(table, **roles, preset="ll144")
    assert result.finding("ll144_impact").facts["undefined"] == ["F"]
