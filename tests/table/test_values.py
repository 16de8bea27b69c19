"""Blanks, numbers and labels."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgap.core.errors import InputError
from fairgap.table import table as table_module
from fairgap.table.columns.labels import label_key, merge_spellings
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table

BLANK = [None, "", " ", "\t", "\u00a0", "NA", " na ", "N/A", "n/a", "NaN", "NULL", "null\n", "?"]
VALUES = ["0", "-1.5", "Nancy", "NAB", "none", "unknown", "??", "é", " x", "\x00", "-999"]


def blanks_of(cells, **options):
    """By both routes, which must agree."""
    frame = pl.DataFrame({"x": cells})
    table = open_table(frame, ReadOptions(**options))
    quick = table.blank_cells(frame, "x")
    assert quick.name == "x"
    assert quick.to_list() == frame.select(table.is_blank("x")).to_series().to_list()
    return quick.to_list()


@given(
    st.lists(st.sampled_from(BLANK + VALUES), min_size=1, max_size=12),
    st.sampled_from([1, 300]),
    st.sampled_from(["", "{}", "id{}"]),
    st.sampled_from([pl.String, pl.Categorical]),
)
def test_default_markers_in_short_long_and_varied_columns(cells, times, filler, dtype):
    cells = [filler.format(n) for n in range(600 * bool(filler))] + cells * times
    assert blanks_of(pl.Series(cells, dtype=dtype)) == [cell in BLANK for cell in cells]


@pytest.mark.parametrize(
    "cells, options, expected",
    [
        (["-999", "-999.0", "-999,00", "-9990", "5"], {"missing": "-999"}, [1, 1, 1, 0, 0]),
        ([-999, 5, None], {"missing": "-999"}, [1, 0, 1]),
        ([-999.0, np.nan, None, np.inf], {"missing": {"x": -999}}, [1, 1, 1, 0]),
        ([1.0, np.nan, None, np.inf], {}, [0, 1, 1, 0]),
        (["not  Provided", "not"], {"missing": "X=Not provided"}, [1, 0]),
        (["(S)", "S", ".", "a", "1"], {"missing": ["(S)", "."]}, [1, 0, 1, 0, 0]),
        (["NA", "na", "?", ""], {"not_missing": "NA"}, [0, 0, 1, 1]),
        (["NA", "?"], {"not_missing": "x=NA"}, [0, 1]),
        ([True, None], {}, [0, 1]),
        ([b"NA", b"x"], {}, [1, 0]),
        ([[1], None], {"missing": "1"}, [0, 1]),
        ([None, None], {}, [1, 1]),
    ],
)
def test_declared_markers_and_other_types(cells, options, expected):
    assert blanks_of(cells, **options) == expected


def test_a_marker_for_one_column_leaves_the_others(read, refusal):
    table = read("a,b\n9,9\n1,1\n", missing="a=9")
    assert table.typed(table.collect()).rows() == [(None, 9), (1, 1)]
    assert "Did you mean 'age'" in refusal("age,b\n9,9\n", missing="agee=9")


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["1", " 2.5", "1e3", "NA"], [1, 2.5, 1000, None]),
        (["1,5", "2"], [1.5, 2]),
        (["1.234,5", "1\u00a0234,5"], [1234.5, 1234.5]),
        (["1,234.5", "−2"], [1234.5, -2]),
        (["３．５", "1"], [3.5, 1]),
        (["inf", "-Infinity", "1"], [None, None, 1]),
        (["01234", "12345"], ["01234", "12345"]),
        (["1"] * 60 + ["n.d."], ["1"] * 60 + ["n.d."]),
    ],
)
def test_each_column_is_typed_from_all_of_its_cells(cells, expected):
    frame = pl.DataFrame({"x": cells})
    assert open_table(frame).typed(frame)["x"].to_list() == expected


def test_a_number_that_reads_both_ways_follows_the_file_or_the_flag(read):
    def first(text, **options):
        table = read(text, **options)
        return table.typed(table.collect())[0, 0], [note.code for note in table.notes]

    assert first("a;b\n1,234;0.5\n") == (1234, [])
    assert first("a;b\n1,234;0,5\n") == (1.234, [])
    assert first("a;b\n1.234;0,5\n") == (1234, ["decimal_mark"])
    assert first("a;b\n1.234;5\n") == (1.234, ["decimal_mark"])
    assert first("a;b\n1.234;5\n", decimal=",") == (1234, [])
    with pytest.raises(InputError, match="--decimal"):
        first("a;b\n1,234;5\n")


@pytest.mark.parametrize("bad", ["inf", "heavy"])
def test_a_column_that_must_be_numeric_names_what_is_not(read, bad):
    table = read(f"w,b\n1,1\n{bad},1\n")
    with pytest.raises(InputError, match=f"'w'.*'{bad}'.*--missing"):
        table.numbers(table.collect()["w"])


def test_labels_match_whatever_their_case_spacing_and_width():
    spellings = ["São Paulo", "sa\u0303o  paulo", "SÃO\u00a0PAULO", "Ｓão Paulo"]
    counts = dict(zip(spellings, [9, 1, 1, 1], strict=True))
    assert set(merge_spellings(counts).values()) == {"São Paulo"}
    assert label_key("1.0") == label_key(1) != label_key("01")


def test_batches_are_bounded_and_in_order(monkeypatch):
    monkeypatch.setattr(table_module, "BATCH_CELLS", 8_000)
    frame = pl.DataFrame({"*": range(3_500), "^a$": "x", "b": 1})
    batches = list(open_table(frame).batches(["^a$", "*"]))
    assert max(map(len, batches)) == 1_000
    assert pl.concat(batches).equals(frame[:, [1, 0]])


def test_a_mistyped_column_gets_the_closest(read):
    with pytest.raises(InputError, match="Did you mean 'income'"):
        read("income,b\n1,2\n").find("incme")


@pytest.mark.parametrize("options", [{"decimal": ";"}, {"separator": "ab"}, {"header_row": -1}])
def test_impossible_options(options):
    with pytest.raises(InputError, match="--"):
        ReadOptions(**options)
