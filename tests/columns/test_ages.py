"""Ages are told in completed years, and are never impossible."""

import polars as pl
import pytest

from fairgap.table.columns.conditions import Filter, parse_where
from fairgap.table.groups import read_groups
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles
from fairgap.table.source import open_table

# Aged 39, 39.5, a day short of 40, and 40.
BORN = pl.DataFrame({"DOB": ["1985-12-31", "1985-06-15", "1985-01-01", "1984-12-31"]})
AGE = "age=years(DOB, 2024-12-31)"


@pytest.mark.parametrize("people, compute", [(BORN, [AGE]), ({"age": [39, 39.5, 39.99, 40]}, [])])
@pytest.mark.parametrize(
    "test, rows",
    [("=..39", 3), ("<=39", 3), ("<40", 3), (">39", 1), (">=39", 4), (">=40", 1), ("<=39.0", 1)],
)
def test_whole_limits_are_completed_years(people, compute, test, rows):
    reading = ReadOptions(compute=compute, recode=f"met=yes where age{test}")
    table = open_table(pl.DataFrame(people, strict=False), reading)
    cells = table.collect()
    assert Filter(table, parse_where(f"age{test}", table)).passes(cells).sum() == rows
    assert cells["met"].count() == rows


def test_groups_and_outcomes_part_at_the_birthday():
    reading = ReadOptions(compute=[AGE])
    table = open_table(BORN, reading)
    groups = read_groups(table, table.collect()["age"], "..39")
    assert groups.codes.tolist() == [0, 0, 0, 1] and groups.title(1) == "40 and over"
    assert Filter(table, parse_where("age=39", table)).passes(table.collect()).sum() == 3
    table, _ = open_roles(BORN, RoleOptions(decision="age", favorable="..39"), reading)
    assert (table.collect()["age"] == "..39").sum() == 3


@pytest.mark.parametrize(
    "name, years", [("born", [76, 99, 44, 20, None]), ("hired", [76, -1, 44, 20, None])]
)
def test_a_short_year_after_the_end_is_a_century_earlier(name, years):
    dates = pl.DataFrame({name: ["12/31/48", "12/31/25", "12/31/80", "12/31/04", None]})
    table = open_table(dates, ReadOptions(compute=[f"x=years({name}, 2024-12-31)"]))
    assert table.collect()["x"].to_list() == years
