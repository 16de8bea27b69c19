import pandas as pd
import polars as pl
import pytest

import fairgap
from fairgap.table.columns.names import split_full_name

SURNAMES = """name,count,pctwhite,pcthispanic
JAMES,900,97,3
GARCIA,500,8,92
DELACRUZ,200,10,90
NULL,10,99,1
ALL OTHER NAMES,5000,80,20
"""


@pytest.fixture
def surnames(tmp_path):
    (tmp_path / "surnames.csv").write_text(SURNAMES)
    return tmp_path / "surnames.csv"


def test_full_names_are_asked_about(ask, cli, saved, surnames, tmp_path):
    people, out = saved({"name": ["James Garcia"] * 25}), tmp_path / "out.csv"
    command = ["proxy", people, "--surname", "name", "--surnames", surnames, "--out", out]
    runs = ask(*command, "--json", "-")["full_names"].runs
    assert [run.json["groups"][1]["share"] for run in runs] == [0.92, 0.03]


def test_a_frame_is_asked_about_too_and_keeps_its_empty_rows(surnames):
    people = pd.DataFrame({"name": ["James Garcia", None, "de la Cruz, James"]})
    with pytest.raises(fairgap.OpenQuestions) as raised:
        fairgap.proxy(people, surname="name", surnames=surnames)
    answer = raised.value.questions[0].answers[0].keywords
    table = fairgap.proxy(people, surname="name", surnames=surnames, **answer).table
    assert table["p_hispanic"].fillna(-1).tolist() == [0.92, -1, 0.9]


def test_surnames_of_several_words_raise_no_question(surnames):
    names = ["de la Cruz", "Garcia, James", "J. Garcia", "Garcia Jr", "Garcia-James", "Garcia Ruiz"]
    result = fairgap.proxy(pl.DataFrame({"name": names}), surname="name", surnames=surnames)
    assert result.table["p_hispanic"].min() == 0.9


@pytest.mark.parametrize(
    ("name", "first", "surname"),
    [
        ("James Garcia", "JAMES", "GARCIA"),
        ("Garcia, Jr., James T.", "JAMES", "GARCIA"),
        ("James T. Garcia III", "JAMES", "GARCIA"),
        ("Mr. James (Jim) Garcia, Ph.D.", "JAMES", "GARCIA"),
        ("Allen, Miss. Elisabeth Walton", "ELISABETH", "ALLEN"),
        ("Ludwig van der Berg", "LUDWIG", "VAN DER BERG"),
        ("Van Nguyen", "VAN", "NGUYEN"),
        ("Anh Le", "ANH", "LE"),
        ("Sean O Brien", "SEAN", "OBRIEN"),
        ("Ana Garcia-Lopez", "ANA", "GARCIA-LOPEZ"),
        ("John Smith V", "JOHN", "SMITH"),
        ("Ms. Garcia", "", "GARCIA"),
        ("James G.", "JAMES", ""),
        (",", "", ""),
    ],
)
def test_a_full_name_is_split(name, first, surname):
    assert split_full_name(name) == (first, surname)


def test_a_full_name_gives_the_first_name_too(surnames, tmp_path):
    first_names = tmp_path / "first.csv"
    first_names.write_text("name,count,pctwhite,pcthispanic\nANA,100,20,80\nTOM,100,95,5\n")
    people = pl.DataFrame(
        {"name": ["Ana James", "Garcia, Tom"], "a": ["Ana", "Tom"], "b": ["James", "Garcia"]}
    )
    tables = {"surnames": surnames, "first_names": first_names}
    whole = fairgap.proxy(people, full_name="name", **tables).table
    assert pl.DataFrame(whole).equals(
        pl.DataFrame(fairgap.proxy(people, first_name="a", surname="b", **tables).table)
    )
    with pytest.raises(fairgap.InputError, match="not both"):
        fairgap.proxy(people, full_name="name", surname="b", **tables)


@pytest.mark.parametrize(
    ("cells", "keywords", "blank"),
    [
        (["NULL"] * 5, {}, 5),
        (["NULL"] * 5, {"not_missing": "NULL"}, 0),
        (["NULL"] * 5, {"as_is": "last"}, 0),
        (["Null"] * 5, {}, 0),
        (["NULL"] * 2, {}, 0),
    ],
)
def test_null_is_a_blank_where_it_is_too_common_for_a_name(surnames, cells, keywords, blank):
    people = pl.DataFrame({"last": ["Garcia"] * 50 + cells})
    result = fairgap.proxy(people, surname="last", surnames=surnames, **keywords)
    assert result.surnames["blank"] == blank
