"""What every treatment promises, on every kind of frame."""

import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from fairgap import ChainedImputer, InputError
from fairgap.impute import IndicatorImputer, SimpleImputer, make_treatment
from fairgap.impute.treatments import TREATMENTS

FILLERS = {
    "simple": SimpleImputer,
    "chained": ChainedImputer,
    "point": lambda: make_treatment("chained"),
    "boosted": lambda: ChainedImputer(sweeps=1, method="boosted"),
}
FRAMES = {"polars": pl.DataFrame, "pandas": pd.DataFrame, "arrow": pa.table}


@pytest.fixture(params=FILLERS)
def filler(request):
    return FILLERS[request.param]()


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]


def cells(table):
    return pl.DataFrame(table).to_dict(as_series=False)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", [*TREATMENTS, "draws"])
def test_scikit_learns_checks_pass(name):
    treatment = ChainedImputer() if name == "draws" else make_treatment(name)
    check_estimator(treatment.set_params(sweeps=2) if hasattr(treatment, "sweeps") else treatment)


def test_text_works_as_it_is(filler, frame):
    table = frame({"job": ["x", "y", None, "x"], "age": [30, None, 50, 40]})
    filled = filler.fit_transform(table)
    assert type(filled) is type(table)
    assert pl.DataFrame(filled).schema == pl.DataFrame(table).schema
    assert cells(filled)["job"] in (["x", "y", "x", "x"], ["x", "y", "y", "x"])
    assert cells(filled)["age"] in ([30, age, 50, 40] for age in (30, 40, 50))
    assert cells(table)["job"][2] is None


def test_an_all_blank_column_comes_out_with_a_warning(filler, frame):
    with pytest.warns(UserWarning, match="'a' stay blank"):
        filled = cells(filler.fit_transform(frame({"a": [None] * 3, "b": [1, 2, None]})))
    assert filled["a"] == [None] * 3
    assert filled["b"][2] in (1, 2)


def test_one_row_is_filled_where_training_had_no_blanks(filler, frame):
    filler.fit(frame({"sex": ["f", "m", "f", "m"], "age": [20, 60, 22, 62]}))
    assert cells(filler.transform(frame({"sex": ["f"], "age": [None]})))["age"][0] in (
        20,
        22,
        60,
        62,
    )
    assert cells(filler.transform(frame({"sex": [None], "age": [21]})))["sex"][0] in ("f", "m")
    assert cells(filler.transform(frame({"sex": [np.nan], "age": [21]})))["sex"][0] in ("f", "m")


def test_an_unseen_level_stays_and_its_row_is_filled(filler, frame):
    filler.fit(frame({"job": ["x", "y", "x", "y"], "age": [30, None, 50, 40]}))
    filled = cells(filler.transform(frame({"job": ["new", None], "age": [None, 99]})))
    assert filled["job"][0] == "new"
    assert filled["age"] in ([30, 99], [40, 99], [50, 99])


def test_collinear_columns_are_both_filled(filler):
    filled = filler.fit_transform(np.array([[1, 2, 3, np.nan, 5], [10, np.nan, 30, 40, 50]]).T)
    assert filled[3, 0] in (1, 2, 3, 5)
    assert filled[1, 1] in (10, 30, 40, 50)


@pytest.mark.filterwarnings("error")
def test_awkward_columns_leave_no_hole(filler):
    rng, rows = np.random.default_rng(0), 3_000
    x = rng.normal(size=rows)
    whole = pl.DataFrame(
        {
            "x": x,
            "copy": x,
            "huge": 1e300 * x,
            "tiny": 1e-300 * x,
            "wild": np.append(x[1:], 1e15),
            "constant": np.full(rows, 7),
            "one level": ["a"] * rows,
            "id": [f"id{row}" for row in range(rows)],
            "postcode": [f"0{code}" for code in rng.integers(2_000, size=rows)],
            "*": x > 0,
            "twin": np.where(x > 0, "up", "down"),
        }
    )
    holed = pl.DataFrame([cells.set(pl.Series(rng.random(rows) < 0.2), None) for cells in whole])
    filled = filler.fit_transform(holed.rename({"twin": "^twin$"})).rename({"^twin$": "twin"})
    for before, after in zip(holed, filled, strict=True):
        assert set(after) == set(before.drop_nulls())
        assert after.filter(before.is_not_null()).equals(before.drop_nulls(), check_dtypes=True)


def test_polars_and_arrow_types_survive(filler):
    day = dt.datetime(2020, 1, 1)
    columns = {
        pl.Int64: [2**62 + 1, 2**62 + 3],
        pl.UInt8: [1, 200],
        pl.Float32: [0.1, 0.2],
        pl.Boolean: [True, False],
        pl.Categorical: ["1", "2"],
        pl.Enum(["b", "a"]): ["a", "b"],
        pl.Date: [day.date(), dt.date(1950, 5, 5)],
        pl.Datetime("ns", "Europe/Paris"): [day, day + dt.timedelta(hours=5)],
        pl.Duration("ms"): [dt.timedelta(1), dt.timedelta(2)],
        pl.Time: [dt.time(1), dt.time(2)],
        pl.Decimal(10, 2): [Decimal("1.10"), Decimal("2.25")],
    }
    table = pl.DataFrame([pl.Series(str(t), [*v, None, v[0]], t) for t, v in columns.items()])
    for frame in (table, table.to_arrow()):
        filled = filler.fit_transform(frame)
        assert filled.schema == frame.schema
        for before, after in zip(table, pl.DataFrame(filled), strict=True):
            assert set(after) == set(before.drop_nulls())


def test_pandas_types_index_and_repeated_names_survive(filler):
    columns = [
        pd.array([2**62 + 1, 2**62 + 3, None, 5], "Int64"),
        pd.array([0.1, 0.2, None, 0.3], "float32"),
        pd.array([True, False, None, True], "boolean"),
        pd.array(["a", "b", pd.NA, "a"], "string"),
        pd.array([1, 2, None, 1], "int16[pyarrow]"),
        pd.Categorical([3, 1, None, 3], [3, 2, 1], ordered=True),
        pd.cut([1, 9, np.nan, 2], [0, 5, 10]),
        np.array([True, False, None, True], object),
        np.array(["a", 1, np.nan, 2.5], object),
        pd.to_datetime(["2020-01-01", "2021-01-01", None, "2020-01-01"]),
        pd.to_datetime(["2020-01-01", "2021-01-01", None, "2020-01-01"]).tz_localize("Asia/Tokyo"),
        pd.to_timedelta([1, 2, None, 1], "D"),
    ]
    table = pd.DataFrame(dict(enumerate(columns)), index=["w", "w", "y", "a"])
    table.columns = ["same"] * len(columns)
    filled = filler.fit_transform(table)
    pd.testing.assert_frame_equal(filled.iloc[[0, 1, 3]], table.iloc[[0, 1, 3]])
    for at in range(len(columns)):
        assert filled.iloc[2, at] in list(table.iloc[[0, 1, 3], at])
    assert not filler.transform(table.iloc[[2]]).isna().any(axis=None)
    assert len(filler.transform(table.iloc[:0])) == 0


def test_arrays_and_lists_keep_their_type(filler):
    assert filler.fit_transform(np.array([[1], [np.nan]], "f4")).dtype == "f4"
    assert filler.fit_transform([["a", 1], [None, 1], ["a", np.nan]]).tolist() == [["a", 1]] * 3
    filler.fit(np.array([["longer"], ["longer"]]))
    assert filler.transform(np.array([["?"]])).tolist() == [["longer"]]


def test_a_type_widens_only_if_it_cannot_hold_the_value(frame):
    imputer = SimpleImputer().fit(frame({"x": [1.5, 1.5], "n": [4, 4]}))
    filled = imputer.transform(pl.DataFrame({"x": [1, None], "n": [1, None]}))
    assert_frame_equal(filled, pl.DataFrame({"x": [1.0, 1.5], "n": [1, 4]}))
    imputer.fit(frame({"job": ["x", "x"]}))
    category = imputer.transform(pd.DataFrame({"job": pd.Categorical(["y", None])}))["job"]
    assert (list(category), category.dtype.name) == (["y", "x"], "category")


def test_markers_mean_what_they_do_in_an_audit():
    table = pl.DataFrame({"race": ["NA", "NA", " ? ", "w"], "pay": ["1,5", "-999", "n/a", "1,5"]})
    assert cells(SimpleImputer().fit_transform(table))["race"] == ["w"] * 4
    imputer = SimpleImputer(missing="pay=-999", not_missing="NA")
    assert cells(imputer.fit_transform(table)) == {"race": ["NA"] * 3 + ["w"], "pay": ["1,5"] * 4}
    assert SimpleImputer(missing=-9).fit_transform([[-9], [3]]).tolist() == [[3], [3]]
    assert make_treatment("native").fit_transform(table)["race"].to_list() == [None] * 3 + ["w"]


def test_infinity_is_kept_and_never_used(filler):
    filled = filler.fit_transform(np.array([[np.inf, 1], [2, np.nan], [np.nan, 1]]))
    assert filled.tolist() == [[np.inf, 1], [2, 1], [2, 1]]


def test_simple_takes_the_value_nearest_the_mean_or_the_mode():
    table = pl.DataFrame({"n": [1, 1, 5, 13, None], "s": ["B", "a", "A ", "c", None]})
    assert SimpleImputer().fit_transform(table).row(4) == (5, "a")
    assert make_treatment("simple", numbers="mode").fit_transform(table).row(4) == (1, "a")


def test_flags_follow_the_training_blanks_under_unused_names(frame):
    imputer = IndicatorImputer().fit(frame({"a": [1, None], "a_missing": [5, 5]}))
    filled = cells(imputer.transform(frame({"a": [None, 3], "a_missing": [None, 6]})))
    assert filled == {"a": [1, 3], "a_missing": [5, 6], "a_missing_": [True, False]}
    assert list(imputer.get_feature_names_out()) == list(filled)


def test_rows_or_columns_are_dropped(frame):
    train, test = frame({"a": [1, None], "b": ["x", "x"]}), frame({"a": [2, 3], "b": ["?", "y"]})
    listwise = make_treatment("listwise").fit(train)
    assert cells(listwise.transform(test)) == {"a": [3], "b": ["y"]}
    assert list(listwise.complete_rows(test)) == [False, True]
    assert cells(make_treatment("drop_columns").fit(train).transform(test)) == {"b": ["x", "y"]}


def test_a_pipeline_can_be_fitted_pickled_and_used():
    x = np.linspace(-1, 1, 40)
    table = pd.DataFrame({"x": np.where(np.arange(40) % 5, x, np.nan), "twin": x})
    pipeline = make_pipeline(make_treatment("chained"), LogisticRegression()).fit(table, x > 0)
    assert pickle.loads(pickle.dumps(pipeline)).score(table, x > 0) > 0.9


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
def test_changing_the_training_table_later_changes_nothing(kind):
    table = kind([[1.0, 1], [2, 2], [3, 3]])
    imputer = make_treatment("chained").fit(table)
    table[:] = 9
    assert imputer.transform([[np.nan, 3]]).tolist() == [[3, 3]]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda t: SimpleImputer().fit(t).transform(t.select("b", "a")), "in their order"),
        (lambda t: SimpleImputer().fit(t).transform(t.rename({"b": "c"})), "in 'b', 'c'"),
        (lambda t: SimpleImputer().fit(t.clear()), "no rows"),
        (lambda t: SimpleImputer().fit("table.csv"), "Polars"),
        (lambda t: SimpleImputer().fit(t.with_columns(b=[1, 2])), "Column 'b' holds List"),
        (lambda t: SimpleImputer().fit(np.ma.masked_equal([[1, 2]], 2)), "masked array"),
        (lambda t: SimpleImputer(categorical="c").fit(t), "no column 'c'"),
        (lambda t: SimpleImputer(missing="c=1").fit(t), "no column 'c'"),
        (lambda t: ChainedImputer(sweeps=0).fit(t), "sweeps takes"),
        (lambda t: ChainedImputer(random_state=-1).fit(t), "random_state takes"),
        (lambda t: ChainedImputer(method="boost").fit(t), "Did you mean 'boosted'"),
        (lambda t: ChainedImputer(matching=False, point_estimate=True).fit(t), "matching=False"),
        (lambda t: ChainedImputer().fit(np.zeros((1, 2_501))), "equations is 2,500"),
        (lambda t: make_treatment("mice"), "Choose from"),
    ],
)
def test_bad_input_is_refused(use, message):
    with pytest.raises(InputError, match=message):
        use(pl.DataFrame({"a": [1], "b": [2]}))


ROWS = st.tuples(
    st.none() | st.floats(allow_nan=False, allow_infinity=False),
    st.none() | st.integers(-3, 3),
    st.none() | st.sampled_from("abc"),
    st.none() | st.booleans(),
)


@pytest.mark.filterwarnings("error", "ignore:The blanks")
@given(st.lists(ROWS, min_size=1, max_size=12), st.booleans())
def test_any_small_table_is_filled_with_its_own_values(rows, point):
    schema = {"x": pl.Float64, "n": pl.Int8, "s": pl.String, "b": pl.Boolean}
    table = pl.DataFrame(rows, schema, orient="row")
    filled = ChainedImputer(2, point_estimate=point).fit_transform(table)
    assert filled.schema == table.schema
    for before, after in zip(table, filled, strict=True):
        assert set(after) == (set(before.drop_nulls()) or {None})
        assert after.filter(before.is_not_null()).equals(before.drop_nulls())


def test_arrow_backed_pandas_and_record_batches_keep_their_types(filler):
    day, noon = dt.date(2020, 1, 5), dt.time(12)
    columns = {"day": day, "time": noon, "text": "a", "flag": True, "sum": Decimal("1.50")}
    batch = pa.record_batch({name: [value, None, value] for name, value in columns.items()})
    whole = pa.record_batch({name: [value] * 3 for name, value in columns.items()})
    assert filler.fit_transform(batch).equals(whole)
    holed, expected = (frame.to_pandas(types_mapper=pd.ArrowDtype) for frame in (batch, whole))
    pd.testing.assert_frame_equal(filler.fit_transform(holed), expected)
    assert IndicatorImputer().fit_transform(batch)["day_missing"].to_pylist() == [0, 1, 0]


def test_a_marker_in_a_date_column_is_a_date():
    days = [dt.date(1970, 1, 1), dt.date(9999, 12, 31)]
    filled = SimpleImputer(missing=["0", "9999-12-31"]).fit_transform(pl.DataFrame({"end": days}))
    assert filled["end"].to_list() == [days[0]] * 2


def test_numbers_named_as_categorical_are_labels(frame):
    table = frame({"code": [1, 1, 1, 5, 9, 9, None]})
    assert cells(SimpleImputer().fit_transform(table))["code"][-1] == 5
    assert cells(SimpleImputer(categorical="code").fit_transform(table))["code"][-1] == 1
