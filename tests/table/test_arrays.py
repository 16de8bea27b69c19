import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairgap import InputError
from fairgap.table.arrays import as_columns, as_series, check_aligned

COLUMNS = {"x0": [1.5, None], "x1": ["a", "b"]}


@pytest.mark.parametrize(
    "values",
    [
        COLUMNS,
        pl.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS),
        pa.table(COLUMNS),
        [[1.5, "a"], [None, "b"]],
        np.array([[1.5, "a"], [np.nan, "b"]], object),
    ],
)
def test_every_container_gives_the_same_columns(values):
    assert {cells.name: cells.to_list() for cells in as_columns(values, "x")} == COLUMNS


@pytest.mark.parametrize("dtype", ["float16", "datetime64[s]", "datetime64[M]", "timedelta64[s]"])
def test_types_that_polars_lacks_keep_their_distinct_values(dtype):
    assert as_series(np.array([1, 2, 1]).astype(dtype), "x").unique_counts().to_list() == [2, 1]


@pytest.mark.parametrize("single", ["sex", 3, np.array(3)])
def test_a_single_value_is_no_column(single):
    with pytest.raises(InputError, match="groups is the single value"):
        check_aligned(y=[1, 0, 1], groups=single)
