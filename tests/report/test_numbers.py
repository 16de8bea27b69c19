import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgap.core import numbers
from fairgap.core.units import SHARE, Unit


@given(st.floats(-1e15, 1e15, allow_subnormal=False))
def test_an_amount_keeps_four_digits_at_any_size(value):
    assert float(numbers.amount(value).replace(",", "")) == pytest.approx(value, rel=5.1e-4, abs=0)


@pytest.mark.parametrize(
    ("form", "value", "text"),
    [
        (numbers.decimal, None, "n/a"),
        (numbers.decimal, -0.0001, "0.000"),
        (numbers.signed, 0.1234, "+0.123"),
        (numbers.points, -0.0003, "-0.0"),
        (numbers.points, -1e-17, "+0.0"),
        (numbers.signed, -0.0001, "-0.000"),
        (numbers.percent, 0.0, "0.0%"),
        (numbers.percent, 1 / 50_000, "<0.1%"),
        (numbers.percent, 1 - 1 / 50_000, ">99.9%"),
        (numbers.p_value, 0.0, "<0.001"),
        (numbers.level, 0.999, "99.9%"),
    ],
)
def test_rounding_does_not_mislead(form, value, text):
    assert form(value) == text


@pytest.mark.parametrize(
    ("figure", "text", "number", "pattern"),
    [
        (numbers.percent(0.12345), "12.3%", 0.12345, "0.0%"),
        (SHARE.bare_gap(-0.04), "-4.0", -4, "+#,##0.0;-#,##0.0"),
        (Unit("$").bare_gap(-2000.4), "-$2,000", -2000.4, '+"$"#,##0;-"$"#,##0'),
        (Unit("%").value(4.07), "4.070%", 4.07, '#,##0.000"%"'),
    ],
)
def test_a_written_figure_keeps_its_number_for_a_spreadsheet(figure, text, number, pattern):
    assert (figure, figure.number, figure.pattern) == (text, number, pattern)


def test_an_interval_may_be_open():
    assert numbers.span(1, None) == "1.000 or more"
    assert numbers.span(0, 1) == "0.000 to 1.000"
    assert numbers.ends({"gap": 0.5, "gap_low": 0, "gap_high": 1}, "gap") == (0.5, 0, 1)
