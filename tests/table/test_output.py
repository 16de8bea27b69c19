import errno
import os

import polars as pl
import pytest

from fairgap.core.errors import InputError
from fairgap.table.destinations import check_output
from fairgap.table.options import ReadOptions
from fairgap.table.output import ENDINGS, check_table_output, not_a_formula, write_table
from fairgap.table.source import open_table

FRAME = pl.DataFrame({"name": ['a,"b"\nc', "é\tf", None], "code": ["007", None, "1.50"]})


@pytest.mark.parametrize("batches", [[FRAME], [FRAME[:1], FRAME[1:]]], ids=len)
@pytest.mark.parametrize("ending", ENDINGS)
def test_cells_come_back_as_written_and_the_bytes_repeat(tmp_path, ending, batches):
    first, second = tmp_path / f"a{ending}", tmp_path / f"b{ending}"
    write_table(batches, first)
    write_table(batches, second)
    assert open_table(first, ReadOptions(as_is="name")).collect().equals(FRAME)
    assert first.read_bytes() == second.read_bytes()
    assert sorted(tmp_path.iterdir()) == [first, second]


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
@pytest.mark.parametrize(
    "fault, raised",
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), InputError)],
)
def test_a_write_that_stops_halfway_leaves_the_old_file(tmp_path, ending, fault, raised):
    def batches():
        yield from [FRAME] * 3
        raise fault

    path = tmp_path / f"t{ending}"
    path.write_text("old")
    with pytest.raises(raised):
        write_table(batches(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o640)
    link.symlink_to(real)
    write_table([FRAME], link)
    assert link.is_symlink()
    assert real.read_text().startswith("name,code")
    assert real.stat().st_mode & 0o777 == 0o640


def test_only_composed_text_is_kept_from_running_as_a_formula(tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-1.5", "-", "plain"]
    safe = ["'" + text for text in texts[:5]] + texts[5:]
    write_table([pl.DataFrame({"own": texts, "=new": texts})], tmp_path / "t.csv", ["=new"])
    assert pl.read_csv(tmp_path / "t.csv").to_dict(as_series=False) == {"own": texts, "'=new": safe}
    assert list(map(not_a_formula, texts)) == safe


def test_nested_cells_are_written_to_csv_as_json(tmp_path):
    write_table([pl.DataFrame({"a": [[1, 2]], "b": [b"x"]})], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == 'a,b\n"[1, 2]",x\n'


@pytest.mark.parametrize(
    "out, source, words",
    [
        ("in.csv", "in.csv", "also an input"),
        ("twin.csv", "in.csv", "also an input"),
        ("in.csv", "*.csv", "also an input"),
        ("absent/t.csv", "in.csv", "folder that exists"),
        ("t.xlsx", "in.csv", "End the name with"),
    ],
)
def test_a_bad_output_is_refused_before_the_work(tmp_path, out, source, words):
    (tmp_path / "in.csv").touch()
    os.link(tmp_path / "in.csv", tmp_path / "twin.csv")
    with pytest.raises(InputError, match=words):
        check_output(tmp_path / out, [tmp_path / source])
        check_table_output(tmp_path / out)
