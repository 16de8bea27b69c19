"""What Parquet, Arrow, ARFF and workbooks store beside plain cells."""

import datetime as dt
import shlex

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairgap
from fairgap.table.source import open_table

PEOPLE = pd.DataFrame({"sex": list("FMFM"), "hired": [1, 0, 0, 1]})


def labels(source, column):
    table = open_table(source)
    return table.labels(table.collect()[column]).to_list()


@pytest.mark.parametrize("name", [None, "applicant"])
def test_a_stored_index_is_no_feature(tmp_path, name):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"sex": list("FM") * 100, "noise": rng.random(200)})
    rows = rows.assign(hired=np.arange(200) // 100).sample(frac=1, random_state=0)
    rows.rename_axis(name).to_parquet(tmp_path / "t.parquet")
    result = fairgap.audit(tmp_path / "t.parquet", decision="hired", sensitive="sex")
    assert result.design.features == ("noise",)
    assert result.finding("index_stored").facts["columns"] == (name or "__index_level_0__",)


@pytest.mark.parametrize(
    "cells",
    [
        pd.period_range("1969-11", periods=4, freq="M"),
        pd.period_range("1969Q3", periods=4, freq="Q"),
        pd.period_range("2020", periods=4, freq="Y"),
        pd.period_range("2020-02-27", periods=4, freq="D"),
        pd.interval_range(0, 8, 4),
        pd.interval_range(0, 8, 4, closed="left"),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_periods_and_intervals_read_as_pandas_prints_them(tmp_path, cells):
    PEOPLE.assign(when=cells).to_parquet(tmp_path / "t.parquet")
    assert labels(tmp_path / "t.parquet", "when") == list(map(str, cells))


def test_a_json_column_is_text(tmp_path):
    texts = ['{"a": 1}', None, "[]", "2"]
    rows = pa.Table.from_pandas(PEOPLE).append_column("extra", pa.array(texts, pa.json_()))
    pq.write_table(rows, tmp_path / "t.parquet")
    assert labels(tmp_path / "t.parquet", "extra") == labels(rows, "extra") == texts


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "Asia/Tokyo"])
@pytest.mark.parametrize("hour", ["00:30", "23:30"])
def test_a_time_with_a_zone_falls_on_its_local_day(tmp_path, zone, hour):
    rows = PEOPLE.assign(on=pd.date_range(f"1970-01-02 {hour}", periods=4, tz=zone))
    rows.to_parquet(tmp_path / "t.parquet")
    for source in (rows, tmp_path / "t.parquet"):
        table = open_table(source)
        assert table.typed(table.collect(["on"]))["on"].floor().to_list() == [1, 2, 3, 4]


def test_an_arrow_stream_is_read_whatever_its_name(tmp_path):
    rows = pa.Table.from_pandas(PEOPLE)
    with pa.ipc.new_stream(tmp_path / "t.arrow", rows.schema) as stream:
        stream.write_table(rows)
    assert labels(tmp_path / "t.arrow", "sex") == list("FMFM")


def test_parts_with_no_ending_are_read(tmp_path):
    for name in ("000000_0", "000001_0", "part-2.parquet"):
        PEOPLE.to_parquet(tmp_path / name)
    (tmp_path / "README").write_text("Exported on Monday.")
    assert open_table(tmp_path).collect().height == 12


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("pattern", ["", "*.parquet"])
def test_a_folder_that_keeps_old_versions_is_refused(tmp_path, log, pattern):
    PEOPLE.to_parquet(tmp_path / "part-0.parquet")
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    with pytest.raises(fairgap.InputError):
        open_table(tmp_path / pattern)


def test_a_duration_in_a_workbook_is_not_a_date(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["week", "start", "placeholder"])
    for hours in (37.5, 7.25, 24, 2000):
        book.active.append([dt.timedelta(hours=hours), dt.time(8, 30), dt.date(1900, 1, 1)])
    book.save(tmp_path / "t.xlsx")
    assert labels(tmp_path / "t.xlsx", "week") == ["37:30:00", "07:15:00", "24:00:00", "2000:00:00"]
    assert set(labels(tmp_path / "t.xlsx", "start")) == {"08:30:00"}
    assert set(labels(tmp_path / "t.xlsx", "placeholder")) == {"1900-01-01"}


ARFF = """@relation people % a comment
@attribute region {NA,EU} % North America
@attribute job {1,2,3}
@attribute remark string
@attribute hired {yes,no}
@data
NA,1,'50% off',yes % first
NA,2,?,no, {5}
EU,3,plain,yes {2}
EU,?,x,no
"""


def test_arff_follows_its_declarations(read):
    table = read(ARFF, name="t.arff")
    assert table.typed(table.collect()).rows() == [
        ("NA", "1", "50% off", "yes", 1),
        ("NA", "2", None, "no", 5),
        ("EU", "3", "plain", "yes", 2),
        ("EU", None, "x", "no", 1),
    ]


def test_arff_weights_weigh_the_rows(tmp_path):
    (tmp_path / "t.arff").write_text(ARFF)
    result = fairgap.audit(tmp_path / "t.arff", decision="hired", sensitive="region")
    rates = dict(result.rates.filter(subset="all").select("group", "estimate").rows())
    assert (rates["NA"], rates["EU"]) == pytest.approx((1 / 6, 2 / 3))


def test_a_dict_of_columns_is_a_table():
    columns = {
        "sex": ["F", None, float("nan"), "M"],
        "age": np.array([30, np.nan, 41, 52]),
        "hired": pd.Series([1, 0, None, 1], dtype="Int64"),
        "mixed": (1, "a", pd.NA, 2.5),
        "job": pl.Series(["a", "b", "c", None]),
    }
    assert open_table(columns).collect().null_count().row(0) == (2, 1, 1, 1, 1)
    for wrong in ([1, 0], np.eye(4), pd.Series([1, 2, 3, 4], index=[3, 2, 1, 0])):
        with pytest.raises(fairgap.InputError):
            open_table(columns | {"other": wrong})


@pytest.mark.parametrize("mark", [" ", ":", "~"])
def test_a_rare_separator_is_named(read, refusal, mark):
    text = "sex good\nF 1\nM 0\n".replace(" ", mark)
    assert f"--separator {shlex.quote(mark)}" in refusal(text, ["good", "sex"])
    assert read(text, ["good", "sex"], separator=mark).columns == ["sex", "good"]
