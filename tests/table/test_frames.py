import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairgap.core.errors import InputError
from fairgap.table.formats.frames import to_polars
from fairgap.table.source import open_table

CELLS = {"g": ["a", "b", None], "x": [1, None, 3], "ok": [True, None, False]}
FRAMES = {
    "polars": lambda: pl.DataFrame(CELLS),
    "lazy": lambda: pl.LazyFrame(CELLS),
    "polars enum": lambda: pl.DataFrame(CELLS, schema_overrides={"g": pl.Enum(["b", "a"])}),
    "polars nan": lambda: pl.DataFrame(CELLS | {"x": [1.0, np.nan, 3.0]}),
    "arrow": lambda: pa.table(CELLS),
    "arrow batch": lambda: pa.record_batch(CELLS),
    "pandas": lambda: pd.DataFrame(CELLS, index=[7, 7, 2]),
    "none": lambda: pd.DataFrame(CELLS, dtype=object),
    "nan": lambda: pd.DataFrame(CELLS, dtype=object).fillna(np.nan),
    "pd.NA": lambda: pd.DataFrame(CELLS, dtype=object).fillna(pd.NA),
    "nullable": lambda: pd.DataFrame(CELLS).convert_dtypes(),
    "arrow backed": lambda: pd.DataFrame(CELLS).convert_dtypes(dtype_backend="pyarrow"),
    "category": lambda: pd.DataFrame(CELLS).astype("category"),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_and_blank_gives_the_same_values(kind):
    table = open_table(FRAMES[kind](), expect=["g"])
    (cells,) = table.batches()
    assert table.typed(cells).rows() == [("a", 1, "true"), ("b", None, None), (None, 3, "false")]
    assert [table.blank_cells(cells, name).arg_true().item() for name in CELLS] == [2, 1, 1]


def test_awkward_pandas_columns_are_converted_and_left_unchanged():
    day = pd.Timestamp("2024-01-02")
    frame = pd.DataFrame(
        {
            0: [1, "a", np.nan],
            "huge": [10**30, 1, None],
            "day": [day, day, None],
            "zoned": [day.tz_localize("Asia/Tokyo"), None, None],
            "band": pd.cut([1, 5, np.nan], [0, 2, 9]),
            "half": np.array([1, 2, np.nan], np.float16),
        }
    )
    before = frame.copy()
    cells = to_polars(frame)
    assert cells["0"].to_list() == ["1", "a", None]
    assert cells["huge"][0] == str(10**30)
    assert cells["zoned"][0] == day
    assert cells["band"][0] == "(0, 2]"
    assert cells.row(2) == (None,) * 6
    pd.testing.assert_frame_equal(frame, before)


def test_repeated_names():
    frame = pd.DataFrame([[1, 2]], columns=["a", "a"])
    assert open_table(frame).columns == ["a_1", "a_2"]
    with pytest.raises(InputError, match="several columns named 'a'"):
        to_polars(frame)


def test_empty_rows_are_skipped_as_in_a_file_unless_results_must_line_up():
    frame = pl.DataFrame({"a": [1.0, np.nan, None], "b": ["x", " ", "y"]})
    table = open_table(frame, expect=["a"])
    assert table.collect()["b"].to_list() == ["x", "y"]
    assert table.notes[0].facts["rows"] == 1
    assert len(open_table(frame).collect()) == 3


@pytest.mark.parametrize(
    "thing", [None, 5, {"a": [1], "b": [1, 2]}, np.zeros((2, 2)), pl.DataFrame()]
)
def test_what_is_no_table_is_refused(thing):
    with pytest.raises(InputError):
        open_table(thing)
