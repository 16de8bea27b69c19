"""Conditions, recoding and declarations, on an opened table."""

from datetime import datetime

import pandas as pd
import polars as pl
import pyreadstat
import pytest

from fairgap.core.errors import InputError
from fairgap.table.columns.blanks import is_non_answer
from fairgap.table.columns.conditions import Filter, parse_where
from fairgap.table.columns.recoding import recoded
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table

DTI = ["<20%", "20%-<30%", "30%-<36%", "36", "43", "44", "50%-60%", ">60%", "NA"]
AGES = ["<25", "25-34", "35-64", "65-74", ">74"]
HIRED = ["12/31/2009", "01/01/2010", "01/01/2010 17:30", "01/02/2010", ""]
SINGLE = pl.Series([3.2, 3.3, 3.4], dtype=pl.Float32)


def kept(source, where, **options):
    """The rows that meet the conditions. A rule with the one condition must agree."""
    table = open_table(source, ReadOptions(**options))
    passes = Filter(table, parse_where(where, table)).passes(table.collect())
    if isinstance(where, str):
        marked = recoded(table, f"mark=1 where {where}").collect()["mark"]
        assert marked.is_not_null().to_list() == passes.tolist()
    return passes.nonzero()[0].tolist()


@pytest.mark.parametrize(
    "cells, where, rows",
    [
        (DTI, "x<=43", [0, 1, 2, 3, 4]),
        (DTI, "x=30..43%", [2, 3, 4]),
        (DTI, "x<50", [0, 1, 2, 3, 4, 5]),
        (DTI, "x>60", [7]),
        (DTI, "x=<20%", [0]),
        (DTI, "x!=..43", [5, 6, 7, 8]),
        (AGES, "x=..64", [0, 1, 2]),
        (AGES, "x>=75", [4]),
        (AGES, "x<=24", [0]),
        (HIRED, "x>=2010-01-01", [1, 2, 3]),
        (HIRED, "x<=2010-01-01", [0, 1, 2]),
        (HIRED, "x>2010-01-01", [3]),
        (HIRED, "x=2010-01-01", [1, 2]),
        (HIRED, "x>=2010-01-01 12:00", [2, 3]),
        (HIRED, ["x>=2010-01-01", "x<=2010-01-01"], [1, 2]),
        (HIRED, ["x=2009-01-01..2010-01-01", "x=2010-01-01..2010-02-01"], [0, 1, 2, 3]),
        ([datetime(2010, 1, 1, 23), datetime(2010, 1, 2)], "x=..2010-01-01", [0]),
        ([20091231, 20100101], "x>=2010-01-01", [1]),
        (["$0.00", "$50,000.00", "($3.00)"], "x>=$1,000", [1]),
        (["$0.00", "$50,000.00", "($3.00)"], "x!=0", [1, 2]),
        (["1", " 2", "3.5", "NA"], "x>=2", [1, 2]),
        (["01", "1"], "x=1", [1]),
        (SINGLE, "x>=3.3", [1, 2]),
        (SINGLE, "x<=3.3", [0, 1]),
        (SINGLE, "x>3.3", [2]),
        (SINGLE, "x<3.3", [0]),
        (SINGLE, "x=3.3", [1]),
    ],
)
def test_the_rows_that_meet_a_condition(cells, where, rows):
    assert kept(pl.DataFrame({"x": cells}), where) == rows


@pytest.mark.parametrize(
    "cells, where, cause",
    [
        (DTI, "x<=55", "cuts through the band '50%-60%'"),
        (DTI, "x<=19", "cuts through the band '<20%'"),
        (["<3", "3-3.5", ">3.5"], "x<=2", "cuts through"),
        (["01/02/2010", "02/01/2010"], "x>=2010-01-15", "--date-order"),
        (HIRED, "x>=2010", "2010-12-31"),
        (HIRED, "x>=01/02/2010", "2010-12-31"),
        (HIRED, "x<=2010-05", "2010-12-31"),
        ([0.1, 0.3], "x>=20%", "plain numbers"),
        ([1, 2], "x<=1e999", "too large"),
        ([1, 2], "x=1..1e999", "too large"),
        ([1, 2], "x=2..1", "lower end first"),
    ],
)
def test_a_limit_that_cannot_be_applied_names_the_cause(cells, where, cause):
    with pytest.raises(InputError, match=cause):
        kept(pl.DataFrame({"x": cells}), where)


def test_a_name_is_tried_whole_before_it_is_split():
    frame = pl.DataFrame({"age>=40": [1, 0], "age": [0, 1], "a, b": 1, "a": 1, "g=1+1": [0, 1]})
    assert kept(frame.drop("age"), "age>=40=1") == [0]
    assert kept(frame, "g=1+1=1") == [1]
    assert open_table(frame).find_all("age,A, b, a") == ("age", "a, b", "a")


def column(frame, rules, name, **options):
    return open_table(pl.DataFrame(frame), ReadOptions(recode=rules, **options)).collect()[name]


def test_rules_read_the_stored_cells_and_the_last_wins():
    swap = ["x=b where x=a", "x=a where x=b", "x=c where y=2", "x= where y=3"]
    assert column({"x": list("abab"), "y": [0, 1, 2, 3]}, swap, "x").to_list() == [*"bac", None]


def test_a_rule_may_have_several_conditions_and_labels_may_hold_and():
    frame = {"land": ["Trinidad and Tobago", "Trinidad and Tobago", "Peru"], "age": [20, 50, 50]}
    rule = "old=yes where land=Trinidad and Tobago and age>=40"
    assert column(frame, rule, "old").to_list() == [None, "yes", None]


def test_numbers_stay_numbers_and_a_declared_marker_is_a_blank():
    filled = column({"x": [5, None, -9]}, "x=0 where x=", "x", missing="-9")
    assert (filled.to_list(), filled.dtype) == ([5, 0, 0], pl.Int64)


def test_a_named_code_answers_to_both():
    frame = pl.DataFrame({"job": [1, 2, 1]})
    named = {"recode": "job=clerk where job=1"}
    assert kept(frame, "job=1", **named) == kept(frame, "job=Clerk", **named) == [0, 2]


def test_rules_can_be_saved_and_applied_to_a_table_that_lacks_the_outcome():
    rules = ["paid=1 where status=Paid", "zone=north where town=Oslo"]
    table = open_table(
        pl.DataFrame({"status": "Paid", "town": ["Oslo"]}), ReadOptions(recode=rules)
    )
    later = recoded(open_table(pl.DataFrame({"Town": ["oslo"]})), table.rules, only=["zone"])
    assert later.collect().rows() == [("oslo", "north")]


@pytest.mark.parametrize(
    "options, code, level",
    [
        ({"missing": "sex=Refusd"}, "marker_unmatched", "caution"),
        ({"missing": "-999"}, "marker_unmatched", "note"),
        ({"recode": "sex=M where sex=Mael"}, "recode_unmatched", "caution"),
        ({"recode": "sex=X where sex=3"}, "recode_unmatched", "note"),
    ],
)
def test_a_flag_that_matches_nothing_says_so(options, code, level):
    frame = pl.DataFrame({"sex": ["Male", "Refused"]})
    assert (code, level) in [
        (n.code, n.level) for n in open_table(frame, ReadOptions(**options)).notes
    ]
    assert not open_table(frame, ReadOptions(missing=["refused", "sex=Male"])).notes


@pytest.fixture
def survey(tmp_path):
    frame = pd.DataFrame(
        {"sex": [1, 2, 9, 1], "pay": [10, 20, 30, -7], "age": [1, 2, 2, 1], "kids": [1, 2, 3, 3]}
    )
    frame["gpa"] = pd.Series([3.3, 3.2, -99.9, 3.3], dtype="float32")
    labels = {
        "sex": {1: "Male", 2: "Female", 9: "Refused"},
        "pay": {-7: "Refused"},
        "age": {1: "25-34", 2: "35-44"},
        "kids": {1: "0", 2: "1", 3: "2"},
    }
    frame.to_stata(tmp_path / "survey.dta", value_labels=labels, write_index=False)
    return tmp_path / "survey.dta"


@pytest.mark.parametrize(
    "where, missing, rows",
    [
        ("sex=", "sex=9", [2]),
        ("sex=", "9", [2]),
        ("pay=", "Refused", [3]),
        ("pay=Refused", None, [3]),
        ("sex=2", None, [1]),
        ("sex<=1", "sex=9", [0, 3]),
        ("age<=34", None, [0, 3]),
        ("kids=1", None, [1]),
        ("kids>=2", None, [2, 3]),
        ("gpa>=3.3", None, [0, 3]),
        ("gpa=", "gpa=-99.9", [2]),
    ],
)
def test_labels_codes_and_four_byte_floats_in_stata(survey, where, missing, rows):
    assert kept(survey, where, missing=missing) == rows


def test_an_spss_scale_is_a_number(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"rating": [1, 2, 3, 4, 5]}),
        tmp_path / "t.sav",
        variable_value_labels={"rating": {1: "Poor", 3: "Fair", 5: "Good"}},
        variable_measure={"rating": "scale"},
    )
    table = open_table(tmp_path / "t.sav")
    assert table.typed(table.collect())["rating"].to_list() == [1, 2, 3, 4, 5]


NON_ANSWERS = """I don't wish to answer|I do not wish to self-identify|Declined|(null)|Not Specified
Decline To Self Identify|Prefer not to say|I’d rather not say|Choose not to disclose|Undisclosed
Did not answer|No response|Race Not Available|Missing/Unknown|Other/Unknown|Patient Refused|Opt Out
NOT_PROVIDED|PreferNotToSay|Not recorded|Unable to obtain|Withheld|Don't know|Non-response|9999
Information not provided by applicant in mail, Internet, or telephone application
Did not identify"""
ANSWERS = """Not Hispanic or Latino|Non-binary|No|Other|Two or More Races|Prefer to self-describe
I am not a protected veteran|I do not identify as a protected veteran|Not listed above|Joint
No, I do not have a disability|Not a United States citizen|Never married|No religion
Native Hawaiian"""


def test_non_answers_are_known_by_their_words():
    declined, answers = (text.replace("\n", "|").split("|") for text in (NON_ANSWERS, ANSWERS))
    assert [label for label in declined if not is_non_answer(label)] == []
    assert [label for label in answers if is_non_answer(label)] == []
