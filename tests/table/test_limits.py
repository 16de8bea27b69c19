"""Each stated limit refuses, within a cap on memory that the guarded work would pass."""

import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from benchmarks.limits import CASES, capped
from fairgap.table.formats import limits
from fairgap.table.source import open_table


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_input_past_a_limit_is_refused_in_one_line(case, tmp_path):
    run = subprocess.run(capped(case(tmp_path)), capture_output=True, text=True)
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (2, "", 1)
    assert "limit" in run.stderr


def test_a_spreadsheet_s_empty_rows_are_within_the_limit(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n1,2\n" + b",\r\n" * 100_000))
    assert limits.MAX_EMPTY_LINES > 1_048_576
    assert open_table(tmp_path / "t.csv.gz").collect().height == 1


def test_a_cell_that_is_only_formatted_adds_nothing_to_a_sheet(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["sex", "hired"], ["F", 1], ["M", 0]):
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.00"
    book.create_sheet("stray")["Z1048576"] = 1
    book.save(tmp_path / "saved.xlsx")
    with zipfile.ZipFile(tmp_path / "saved.xlsx") as archive:
        assert b"XFD1048576" in archive.read("xl/worksheets/sheet1.xml")
    assert (
        read((tmp_path / "saved.xlsx").read_bytes(), name="t.xlsx", sheet="1").collect().height == 2
    )
