import math
import os
import random
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fairgap import InputError
from fairgap.table.columns.formulas import as_array, as_expression, columns_in, parse_formula

RUNS = int(os.environ.get("FAIRGAP_FUZZ", "300"))
NAMES = ["base", "base-pay", "Pay (net)", "2023", "a*b", "years", "born", "Ab", "aB", "it's"]


def both_ways(text, table, dates=()):
    formula = parse_formula(text, table.columns, dates)
    arrays = {col: cells.to_numpy() for col, cells in enumerate(table)}
    expression = as_expression(formula, dict(enumerate(map(pl.col, table.columns))))
    streamed = table.lazy().with_columns(result=expression).collect(engine="streaming")["result"]
    assert not streamed.is_nan().any()
    return np.broadcast_to(as_array(formula, arrays), len(table)), streamed.to_numpy()


def random_formula(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(["x", "y", "x", "y", "2.0", ".5", "0.", "3e0", "1_0.0"])
    form = rng.choice(["{}+{}", "{} - {}", "{}*{}", "{}/{}", "{}**{}", "-{}", "({})", "log({})"])
    return form.format(random_formula(rng, depth - 1), random_formula(rng, depth - 1))


def test_fuzzed_formulas_agree_with_python():
    rng, compared = random.Random(0), 0
    table = pl.DataFrame({"x": [1.7, -2.0, 0.0], "y": [0.3, 3.0, 1.25]})
    for _ in range(RUNS):
        text = random_formula(rng, 3)
        arrays, streamed = both_ways(text, table)
        assert arrays == approx(streamed, nan_ok=True), text
        for value, row in zip(arrays, table.to_dicts(), strict=True):
            try:
                expected = eval(text, {"log": math.log}, row)
            except (ArithmeticError, ValueError, TypeError):
                expected = math.nan
            if isinstance(expected, complex) or not math.isfinite(expected):
                expected = math.nan
            assert value == approx(expected, nan_ok=True), text
            compared += not math.isnan(expected)
    assert compared > RUNS


def test_fuzzed_text_is_parsed_or_refused_in_one_line():
    rng, refused = random.Random(0), 0
    pieces = [*NAMES, *"+-*/(),'\"`=^. \n1e", "**", "log(", "years(", "2024-01-31", "é"]
    for _ in range(RUNS):
        try:
            parse_formula("".join(rng.choices(pieces, k=rng.randrange(7))), NAMES, {6})
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert 0 < refused < RUNS


@pytest.mark.parametrize("text", ["x**0", "1**x", "0*x", "1/(1/y)", "log(y)", "log(y-1)", "y**-1"])
def test_blanks_and_impossible_sums_give_blanks(text):
    table = pl.DataFrame({"x": [None, math.nan, math.inf], "y": [0, 0, 0]})
    assert np.isnan(both_ways(text, table)).all()


@pytest.mark.parametrize(
    "text, columns",
    [
        ("BASE-PAY-base", [1, 0]),
        ("'base'-`pay (NET)`", [0, 2]),
        ("(Pay (net))/2023*2023.0", [2, 3]),
        ("a*b*it's", [4, 9]),
        ("years + YEARS(born, '1 Jan 2020')", [5, 6]),
        ("aB-Ab", [8, 7]),
    ],
)
def test_names_are_found_as_people_write_them(text, columns):
    assert columns_in(parse_formula(text, NAMES, {6})) == columns


@pytest.mark.parametrize(
    "text, named",
    [
        ("bsae+1", "'base'"),
        ("base pay", "'base-pay'"),
        ("ab", "'aB'"),
        ("base^2", r"\*\*"),
        ("born+1", "'born'"),
        ("years(base, born)", "'base'"),
        ("years(born, 01/02/2024)", "01/02/2024"),
        ("__import__('os')", "__import__"),
        ("1e999", "1e999"),
        ("(" * 900 + "1" + ")" * 900, "50"),
        ("1+" * 900 + "1", "200"),
        ("1" * 2_001, "2,000"),
    ],
    ids=range(12),
)
def test_a_refusal_names_its_cause(text, named):
    with pytest.raises(InputError, match=named):
        parse_formula(text, NAMES, {6})


def test_years_are_whole_on_a_birthday():
    born = [date(1896, 1, 1) + timedelta(days) for days in range(80_000)]
    table = pl.DataFrame({"born": born}).cast(pl.Int32).cast(pl.Float64)
    for day in (date(2023, 2, 28), date(2024, 2, 29), date(2023, 3, 1), date(2100, 12, 31)):
        ages = [day.year - b.year - ((day.month, day.day) < (b.month, b.day)) for b in born]
        for years in both_ways(f"years(born, {day})", table, {0}):
            assert np.array_equal(np.floor(years), ages)
            assert abs(years - [(day - b).days / 365.2425 for b in born]).max() < 0.01
