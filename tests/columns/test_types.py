"""Money, percentages, dates and bands, against values that were written from known numbers."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgap.core.errors import InputError
from fairgap.table import table as table_module
from fairgap.table.columns.numbers import band_ends, band_middles
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table
from fairgap.table.table import NUMBER, ColumnType

EPOCH = date(1970, 1, 1)


def opened(cells, **options):
    frame = pl.DataFrame({"x": cells})
    return open_table(frame, ReadOptions(**options)), frame["x"]


def read(cells, **options):
    table, cells = opened(cells, **options)
    found = table.type_of(cells)
    return found.kind, found.unit, table.values(cells, found).to_list()


def european(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


MONEY = [
    ("$", lambda x: f"-${-x:,.2f}" if x < 0 else f"${x:,.2f}"),
    ("$", lambda x: f"(${-x:,.2f})" if x < 0 else f" $ {x:,.2f} "),
    ("£", lambda x: f"£({-x:.2f})" if x < 0 else f"£{x:.2f}"),
    ("€", lambda x: f"{european(x)}\u00a0€"),
    ("EUR", lambda x: f"EUR {european(-x)}-" if x < 0 else f"EUR {european(x)}"),
    ("%", lambda x: f"({-x:.2f}%)" if x < 0 else f"{x:.2f} %"),
    (None, lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}"),
]


@given(st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=4), st.sampled_from(MONEY))
def test_any_amount_comes_back_with_its_unit(cents, form):
    unit, write = form
    amounts = [amount / 100 for amount in cents]
    assert read([*map(write, amounts), "NA"]) == ("number", unit, [*amounts, None])


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["$1,234", "$ -", "7"], ("number", "$", [1234, 0, 7])),
        (["₹12,34,567", "₹5"], ("number", "₹", [1234567, 5])),
        (["37:30", "08:15:00"], ("number", "hours", [37.5, 8.25])),
        ([timedelta(hours=37.5)], ("number", "hours", [37.5])),
        (["$5", "€5"], ("label", None, ["$5", "€5"])),
        (["5%", "0.05"], ("label", None, ["5%", "0.05"])),
        (["$", "$$"], ("label", None, ["$", "$$"])),
        (["$5%", "5$5"], ("label", None, ["$5%", "5$5"])),
        (["<20%", "20%-<30%", "37"], ("band", "%", ["<20%", "20%-<30%", "37"])),
        (["1-3", "2-4"], ("label", None, ["1-3", "2-4"])),
        (["555-1234", "555-2345"], ("label", None, ["555-1234", "555-2345"])),
        (["01/02/2020", "03/04/2020"], ("label", None, ["01/02/2020", "03/04/2020"])),
        (["2020-02-30"], ("label", None, ["2020-02-30"])),
        (pl.Series(["1", "2"], dtype=pl.Categorical), ("label", None, ["1", "2"])),
    ],
)
def test_what_a_column_is(cells, expected):
    assert read(cells) == expected


def test_codes_are_labels_when_declared():
    assert read([1.0, 2.0, None], categorical="X") == ("label", None, ["1", "2", None])


def test_a_learnt_type_reads_one_row_as_it_read_all():
    table, cells = opened(["1.234,50 €", "7,25 €"])
    later, row = opened(["1.234 €", "$3", "soon"])
    assert later.values(row, table.type_of(cells)).to_list() == [1234, None, None]
    assert later.values(row[1:], NUMBER).to_list() == [None, None]
    month_first = ColumnType("date", date_order="mdy")
    assert later.values(pl.Series("x", ["01/02/1970", "1970-01-03"]), month_first).to_list() == [
        1,
        2,
    ]


@pytest.mark.parametrize(
    "cells, cause",
    [
        (["$5", "€5"], "mixes"),
        (["5%", "0.05"], "mixes"),
        (["20%-<30%", "37"], "band"),
        (["2020-01-31"], "date"),
        ([date(2020, 1, 31)], "date"),
        (["12 years", "7"], "12 years"),
        (["Low", "High"], "Low"),
    ],
)
def test_a_real_value_is_never_called_a_blank(cells, cause):
    table, cells = opened(cells)
    with pytest.raises(InputError, match=cause) as refusal:
        table.numbers(cells)
    assert "--missing" not in str(refusal.value)


def test_a_second_currency_in_a_later_batch_is_refused():
    table, cells = opened(["$5", "€5"])
    table.numbers(cells[:1])
    with pytest.raises(InputError, match="mixes"):
        table.numbers(cells[1:])


DATE_FORMS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d.%m.%y"),
    *("%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%d%b%Y", "%Y-%m-%dT00:00:00+09:00"),
    "%m/%d/%Y 12:00:00 AM",
]


@given(
    st.lists(st.dates(date(1950, 1, 1), date(2049, 12, 31)), max_size=4),
    st.sampled_from(DATE_FORMS),
)
def test_any_date_comes_back(days, form):
    days = [*days, date(1999, 12, 31)]
    expected = [(day - EPOCH).days for day in days]
    assert read([day.strftime(form) for day in days]) == ("date", None, expected)


def test_times_are_those_of_the_local_clock():
    tokyo = pl.Series([datetime(1970, 1, 1, 21, tzinfo=UTC)]).dt.convert_time_zone("Asia/Tokyo")
    assert read(tokyo)[2] == read(["1970-01-02 06:00+09:00"])[2] == [1.25]
    assert read(["2 Jan 1970, 6:00 PM"])[2] == [1.75]


def test_dates_that_read_both_ways_need_the_flag():
    table, cells = opened(["01/02/1970", "03/01/1970"])
    with pytest.raises(InputError, match="--date-order dmy or --date-order mdy"):
        table.dates(cells)
    assert read(cells, date_order="dmy")[2] == [31, 2]
    assert read(cells, date_order="mdy")[2] == [1, 59]


def test_a_late_row_settles_the_order_for_the_first_batch(monkeypatch):
    monkeypatch.setattr(table_module, "BATCH_CELLS", 8_000)
    table, _ = opened(["01/01/1970"] * 1_000 + ["01/02/1970"] * 1_000 + ["01/13/1970"])
    days = pl.concat(table.dates(batch["x"]) for batch in table.batches())
    assert days.unique(maintain_order=True).to_list() == [0, 1, 12]


@pytest.mark.parametrize(
    "band, low, high",
    [
        ("25-34", 25, 34),
        ("25 to 34 years", 25, 34),
        ("20%-<30%", 20, 29),
        ("$10,000 – $19,999", 10_000, 19_999),
        ("$50k-$75k", 50_000, 75_000),
        ("(20, 100]", 21, 100),
        ("[-5,0)", -5, -1),
        ("2,5-3,5", 2.5, 3.5),
        ("Under 25", -np.inf, 24),
        ("24 or younger", -np.inf, 24),
        ("<=50K", -np.inf, 50_000),
        (">74", 75, np.inf),
        ("65+", 65, np.inf),
        ("65 years and over", 65, np.inf),
        ("34-25", np.nan, np.nan),
        ("Exempt", np.nan, np.nan),
    ],
)
def test_the_ends_of_a_band(band, low, high):
    np.testing.assert_array_equal(band_ends(pl.Series([band]), whole=True), [[low], [high]])


def test_bands_as_numbers_keep_their_order():
    middles = band_middles(pl.Series(["<20%", "20%-<30%", "37", ">60%", None, "Exempt"]))
    assert middles.to_list() == pytest.approx([20, 25, 37, 60, None, None])
