from datetime import date

import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.core.errors import InputError
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles
from fairgap.table.source import open_table


def opened(columns, *formulas, **reading):
    return open_table(pl.DataFrame(columns), ReadOptions(compute=formulas, **reading))


def facts(table, code):
    return next(note.facts for note in table.notes if note.code == code)


@pytest.mark.parametrize(
    "pay, reading",
    [
        (["$1,234.50", "$80", "NA"], {}),
        (["1.234,50", "80", ""], {}),
        (["1234.5", "80", "-1"], {"missing": "-1"}),
        (["1234.5", "lots", None], {"recode": "pay=80 where pay=lots"}),
        ([1234.5, 80, float("nan")], {}),
    ],
)
def test_inputs_are_read_as_the_table_reads_them(pay, reading):
    table = opened({"pay": pay, "hours": ["0:30", "40:00", "1:00"]}, "x=pay/hours", **reading)
    assert table.collect()["x"].to_list() == [2469, 2, None]
    assert facts(table, "computed")["blank_inputs"] == 1


@pytest.mark.parametrize(
    "born",
    [
        ["31/12/1980", "01/07/2000"],
        ["31 Dec 1980", "July 1, 2000"],
        [19801231, 20000701],
        [date(1980, 12, 31), date(2000, 7, 1)],
    ],
)
def test_an_age_is_whole_on_the_birthday_and_a_rule_can_read_it(born):
    table = opened({"born": born}, "age=years(born, 2020-12-31)", recode="old=y where age>=40")
    assert table.collect()["age"].to_list() == [40, pytest.approx(20.5, abs=0.01)]
    assert table.collect()["old"].to_list() == ["y", None]
    assert set(table.sources["old"]) == {"age", "born"}
    assert next(table.batches_as_given())[0].equals(table.collect())


@pytest.mark.parametrize(
    "formula, unit",
    [("a/h", "$"), ("a/b", None), ("(a+b)*12", "$"), ("log(a)", None), ("h/a", None)],
)
def test_units(formula, unit):
    table = opened({"a": ["$4"], "b": ["$2"], "h": ["1:30"]}, f"x={formula}", "y=x+0")
    assert table.type_of(table.collect()["y"]).unit == unit


def test_a_division_by_zero_is_counted_and_a_result_is_no_marker():
    table = opened({"a": [18, 1, 0, None], "b": [2, 0, 0, 0]}, "x=a/b", "y=x*2", missing="9")
    assert table.typed(table.collect())["y"].to_list() == [18, None, None, None]
    assert facts(table, "formula_undefined")["rows"] == 2


def test_a_birth_in_the_future_is_counted():
    table = opened({"born": ["31/12/2048", "31/12/1980"]}, "age=years(born, 2020-12-31)")
    assert table.collect()["age"].to_list() == [None, 40]
    assert facts(table, "years_out_of_range")["rows"] == 1


@pytest.mark.parametrize(
    "formula, named",
    [
        *(
            ("x=mixed*2", "'mixed'"),
            ("x=usd+eur", "€"),
            ("x=word+1", "'ten'"),
            ("x=day+1", "'day'"),
        ),
        *(("usd=eur*2", "'usd'"), ("usd*2", "NEW="), ("x=usb", "'usd'"), ("x=2", "no column")),
        *(("x=years(usd, day)", "'usd'"), ("x=__import__('os')", "no function")),
    ],
)
def test_refusals(formula, named):
    columns = {"usd": ["$1", "$2"], "eur": ["€1", "€2"], "mixed": ["$1", "€2"]}
    with pytest.raises(InputError, match=named):
        opened(columns | {"word": ["1", "ten"], "day": ["2020-01-31"] * 2}, formula)


def test_what_gives_the_outcome_away_is_no_feature():
    frame = pl.DataFrame({name: [1, 2] for name in ("base", "bonus", "hours", "sex", "grade")})
    reading = ReadOptions(compute=["all=base+bonus", "rate=all/hours", "z=log(rate)", "g=grade**2"])
    roles = open_roles(frame, RoleOptions(score="rate", sensitive="sex"), reading)[1]
    assert roles.features == ("grade", "g")


@pytest.fixture(scope="module")
def staff():
    random = np.random.default_rng(0)
    hours, rate = random.integers(10, 45, 400), random.integers(15, 40, 400)
    columns = {"pay": [f"${pay:,}" for pay in hours * rate], "hours": hours, "rate": rate}
    columns |= {"sex": ["F", "M"] * 200, "kept": (rate + random.normal(0, 3, 400) > 27) * 1}
    return pl.DataFrame(columns)


def test_an_audit_equals_one_of_the_column_computed_beforehand(staff):
    roles = {"sensitive": "sex", "features": "kept"}
    result = fairgap.audit(staff, score="hourly", compute={"hourly": "pay/hours"}, **roles)
    expected = fairgap.audit(staff, score="rate", **roles)
    assert result.rates["estimate"].to_list() == pytest.approx(expected.rates["estimate"].to_list())
    assert result.column_types.filter(column="hourly")["unit"].item() == "$"


def test_a_saved_model_remembers_its_formulas(staff, cli, tmp_path):
    train, new, model, out = (tmp_path / n for n in ("t.csv", "n.csv", "m.fairgap", "o.csv"))
    staff.drop("rate").write_csv(train)
    staff.select("hours", "pay").write_csv(new)
    formulas = "--compute", "daily=8*pay/hours", "--compute", "hourly=daily/8"
    roles = "--target", "kept", "--sensitive", "sex", "--features", "hourly"
    assert cli("fit", train, *roles, *formulas, "--out", model).status in (0, 3)
    assert cli("predict", model, new, "--out", out).status == 0
    loaded = fairgap.load(model)
    expected = list(map(str, loaded.predict(staff.select(hourly="rate"))))
    assert len(set(expected)) == 2
    assert pl.read_csv(out, infer_schema=False)["prediction"].to_list() == expected
    assert list(map(str, loaded.predict(staff.select("pay", "hours")))) == expected
    for row in range(5):
        person = {"Pay": staff["pay"][row], "hours": staff["hours"][row]}
        assert str(loaded.predict(person)[0]) == expected[row]
    with pytest.warns(UserWarning, match="'pay'.*€900"):
        loaded.predict({"pay": "€900", "hours": 30})
    with pytest.raises(InputError, match="'hours'"):
        loaded.predict({"pay": 900})
