from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairgap
from fairgap import ChainedImputer, InputError
from fairgap.cli.app import run

BMI = "bmi=wgt/(hgt/100)**2"


def bodies(places=None):
    random = np.random.default_rng(0)
    hgt = random.normal(170, 9, 200)
    wgt = random.normal(24, 3, 200) * (hgt / 100) ** 2
    table = pl.DataFrame({"hgt": hgt, "wgt": wgt, "bmi": wgt / (hgt / 100) ** 2})
    return fairgap.ampute(
        table if places is None else table.select(pl.all().round(places)), share=0.3
    )


def keeps_known_cells(before, after):
    return all((after[c.name] == c).all() and not after[c.name].has_nulls() for c in before)


def test_the_command_fills_a_body_mass_index(cli, tmp_path):
    (tmp_path / "t.csv").write_text(
        "hgt,wgt,bmi\n150,54,24\n200,88,22\n100,17,17\n,70,\n180,,\n,72,18\n"
    )
    cli("impute", tmp_path / "t.csv", "--derive", BMI, "--out", tmp_path / "out.csv")
    hgt, wgt, bmi = pl.read_csv(tmp_path / "out.csv").select("hgt", "wgt", "bmi").to_numpy().T
    assert bmi == approx(wgt / (hgt / 100) ** 2, rel=1e-9)
    assert hgt[-1] == 200


@pytest.mark.parametrize("places", [None, 0, 1])
@pytest.mark.parametrize("shift", [None, "hgt=-500", "wgt=-500", "bmi=-500", "wgt=5"])
def test_a_power_is_exact_in_every_row_that_had_a_blank(places, shift):
    table = bodies(places)
    filled = ChainedImputer(derive=BMI, shift=shift).fit_transform(table)
    assert keeps_known_cells(table, filled)
    hgt, wgt, bmi = filled.to_numpy()[np.isnan(table.to_numpy()).any(axis=1)].T
    assert bmi == approx(wgt / (hgt / 100) ** 2, rel=1e-9)
    assert filled.to_numpy().min() >= 0


def test_rounding_does_not_excuse_a_wrong_formula():
    with pytest.raises(InputError, match="rows"):
        ChainedImputer(derive="bmi=1.02*wgt/(hgt/100)**2").fit(bodies(1))


def test_a_rounded_ratio_still_holds_once_exact_values_join_it():
    pay, hours = np.random.default_rng(0).integers(20, 90, (2, 100))
    table = pl.DataFrame({"pay": pay, "hours": hours, "rate": (pay / hours).round(2)})
    filled = ChainedImputer(derive="rate=pay/hours").fit_transform(fairgap.ampute(table, share=0.2))
    assert filled["rate"].to_numpy() == approx(filled["pay"] / filled["hours"], abs=0.00501)


@pytest.mark.parametrize("rule, formula", [("y=log(x)", np.log), ("y=2**x", np.exp2)])
def test_logarithms_and_exponents_are_solved_both_ways(rule, formula):
    x = np.random.default_rng(0).uniform(0.2, 5, 100)
    table = fairgap.ampute(pl.DataFrame({"x": x, "y": formula(x), "z": x.round()}), share=0.3)
    filled = ChainedImputer(derive=rule, matching=False).fit_transform(table)
    assert filled["y"].to_numpy() == approx(formula(filled["x"].to_numpy()))


@pytest.mark.parametrize("rule", ["y=x**2", "y=x*x"])
@pytest.mark.parametrize("shift", [None, "y=1"])
def test_a_square_does_not_settle_a_sign(rule, shift):
    x = np.random.default_rng(0).normal(size=300)
    table = pl.DataFrame({"x": x, "y": x**2, "z": x.round(1)})
    table = fairgap.ampute(table, columns="x,y", share=0.4)
    filled = ChainedImputer(derive=rule, shift=shift).fit_transform(table)
    derived = filled.filter(table["y"].is_null())
    assert derived["y"].to_numpy() == approx(derived["x"].to_numpy() ** 2)
    assert keeps_known_cells(table, filled) and np.corrcoef(filled["x"], x)[0, 1] > 0.95
    finding = fairgap.diagnose_imputer(table, derive=rule).finding("rule_one_way")
    assert finding.facts["rows"] == (table["x"].is_null() & table["y"].is_not_null()).sum()


@pytest.mark.parametrize("matching", [True, False])
def test_an_age_follows_from_a_filled_date(matching):
    born = [date(1960, 1, 1) + timedelta(97 * n) for n in range(150)]
    table = pl.DataFrame({"born": born, "age": [2024 - day.year for day in born]})
    table = fairgap.ampute(table, share=0.3)
    imputer = ChainedImputer(derive="age=years(born, 2024-12-31)", matching=matching)
    filled = imputer.fit_transform(table)
    assert keeps_known_cells(table, filled)
    for day, age in filled.filter(table["age"].is_null()).rows():
        assert age == approx((date(2024, 12, 31) - day).days / 365.25, abs=0.005)


def test_known_terms_that_give_no_result_are_refused():
    table = pl.DataFrame({"x": [1.0, 2, 0, 4], "y": [1.0, 0.5, None, 0.25]})
    with pytest.raises(InputError, match=r"zero.*row 3"):
        ChainedImputer(derive="y=1/x").fit(table)


@pytest.mark.parametrize("shift", ["base=1000", "extra=1000", "total=-1000"])
def test_a_shift_makes_no_solved_amount_negative(shift):
    base, extra = np.random.default_rng(0).integers(5, 90, (2, 200))
    table = pl.DataFrame({"base": base, "extra": extra, "total": base + extra})
    table = fairgap.ampute(table, share=0.4)
    plain = ChainedImputer(derive="total=base+extra").fit_transform(table)
    filled = ChainedImputer(derive="total=base+extra", shift=shift).fit_transform(table)
    assert filled.to_numpy().min() == 0 and not filled.equals(plain)
    assert filled["total"].to_numpy() == approx(filled["base"] + filled["extra"])
    assert keeps_known_cells(table, filled)


def test_drawn_terms_stay_where_the_formula_has_a_value():
    random = np.random.default_rng(0)
    cost, margin = random.uniform(10, 90, 200), random.uniform(0.5, 3, 200)
    table = pl.DataFrame({"price": cost + margin, "cost": cost, "y": np.log(margin)})
    table = fairgap.ampute(table, share=0.4)
    price, cost, y = ChainedImputer(derive="y=log(price-cost)").fit_transform(table).to_numpy().T
    assert y == approx(np.log(price - cost))


def test_a_formula_on_a_wholly_blank_column_names_that_cause(tmp_path, capsys):
    rows = "".join(f"{150 + row},{60 + row % 7 if row % 5 else ''},\n" for row in range(40))
    (tmp_path / "t.csv").write_text("hgt,wgt,bmi\n" + rows)
    flags = ["--derive", "bmi=wgt/(hgt/100)**2", "--out", str(tmp_path / "out.csv")]
    assert run(["impute", str(tmp_path / "t.csv"), *flags]) == 2
    assert "'bmi' has no value" in " ".join(capsys.readouterr().err.split())
