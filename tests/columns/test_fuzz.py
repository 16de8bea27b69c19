"""Whatever is typed or stored, the parsers give a value or one line."""

import os
from contextlib import contextmanager

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from fairgap.core.errors import InputError
from fairgap.table.columns.conditions import Filter, parse_where
from fairgap.table.columns.numbers import band_ends, band_middles
from fairgap.table.columns.recoding import recoded
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table

fuzz = settings(max_examples=int(os.environ.get("FAIRGAP_FUZZ", "25")))
PIECES = [
    *"0 1 7 12 31 99 2020 000 1e999 9999999999999999999999 . .. , - − + / : ( ) [ ] | ~".split(),  # noqa: SIM905
    *"$ € % k < > = != <= >= jan Sept pm T to over inf NaN NA * ^ \\ ' ３ ² é".split(),  # noqa: SIM905
    *(" ", "\n", "\0", "2020-01-31", "01/02/2020", "20-30", "${1}"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
FRAME = pl.DataFrame(
    {
        "n": [1, 7, None],
        "f": pl.Series([0.5, float("nan"), 12], dtype=pl.Float32),
        "pay": ["$1", "($7)", ""],
        "day": ["01/31/2020", "02/01/2020", "NA"],
        "band": ["<12", "20-30", "31"],
        "word": pl.Series(["jan", "to", None], dtype=pl.Categorical),
        "flag": [True, False, None],
    }
)
names = st.sampled_from([*FRAME.columns, "new", "*", ""])
operators = st.sampled_from(["=", "!=", "<=", ">=", "<", ">", ""])
conditions = st.tuples(names, operators, texts).map("".join)


@contextmanager
def value_or_one_line():
    try:
        yield
    except InputError as error:
        assert "\n" not in str(error).replace("\\n", "")


@fuzz
@given(st.lists(texts, min_size=1, max_size=3))
def test_a_column_loses_no_cell_to_the_type_that_it_was_given(cells):
    table, cells = open_table(pl.DataFrame({"x": cells})), pl.Series("x", cells)
    with value_or_one_line():
        found = table.type_of(cells)
        lost = table.labels(cells).filter(table.values(cells, found).is_null()).drop_nulls()
        assert lost.str.contains("(?i)inf|e[0-9]{3}").all()
    with value_or_one_line():
        assert table.numbers(cells).is_finite().all()
    with value_or_one_line():
        assert table.dates(cells).is_finite().all()
    low, high = band_ends(cells)
    assert not (low > high).any()
    assert not np.isnan(band_middles(cells).to_numpy()[~np.isnan(low)]).any()


@fuzz
@given(conditions)
def test_a_rule_and_a_filter_choose_the_same_rows(condition):
    table = open_table(FRAME)
    with value_or_one_line():
        passes = Filter(table, parse_where(condition, table)).passes(FRAME)
        marked = recoded(table, f"mark=1 where {condition}").collect()["mark"]
        assert marked.is_not_null().to_list() == passes.tolist()


@fuzz
@given(st.lists(st.tuples(names, texts, conditions), min_size=1, max_size=2))
def test_saved_rules_give_the_same_table(parts):
    rules = [f"{name}={new} where {condition}" for name, new, condition in parts]
    with value_or_one_line():
        table = open_table(FRAME, ReadOptions(recode=rules))
        assert table.collect().height == FRAME.height
        assert recoded(open_table(FRAME), table.rules).collect().equals(table.collect())
