import datetime
import gzip
import io
import json
import sys

import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from fairgap.core.errors import InputError
from fairgap.table.formats import opening as formats
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table

FRAME = pl.DataFrame({"sex": ["F", "M", None], "score": [1.5, None, 3.0], "n": [1, 2, 3]})
ROWS = [FRAME.columns, *FRAME.rows()]
ARFF = """% people
@RELATION people
@attribute sex {F,M}
@attribute 'score' numeric
@attribute n numeric
@data
'F', 1.5, 1
% a remark
M,?,2
?,3,3
"""


def workbook(**sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def typed(table):
    return table.typed(table.collect())


WRITERS = {
    "t.parquet": FRAME.write_parquet,
    "t.feather": FRAME.write_ipc,
    "t.jsonl": FRAME.write_ndjson,
    "t.json": FRAME.write_json,
    "t.jsonl.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_ndjson().encode())),
    "t.xlsx": lambda path: path.write_bytes(workbook(data=ROWS)),
    "t.arff": lambda path: path.write_text(ARFF),
    "text.xls": FRAME.write_csv,
    "t [1]*.csv": FRAME.write_csv,
}
STATISTICS = {
    "t.dta": lambda path: pyreadstat.write_dta(FRAME.to_pandas(), path),
    "t.sav": lambda path: pyreadstat.write_sav(FRAME.to_pandas(), path),
    "t.xpt": lambda path: pyreadstat.write_xport(FRAME.to_pandas(), path),
}


@pytest.mark.parametrize("small", [0, formats.SMALL], ids=["streamed", "held"])
@pytest.mark.parametrize("name", WRITERS | STATISTICS)
def test_every_format_gives_the_same_values(tmp_path, monkeypatch, name, small):
    monkeypatch.setattr(formats, "SMALL", small)
    (WRITERS | STATISTICS)[name](tmp_path / name)
    table = open_table(tmp_path / name, expect=["sex"])
    assert table.columns == FRAME.columns
    assert typed(table).rows() == table.typed(pl.concat(table.batches())).rows() == FRAME.rows()


@pytest.mark.parametrize("name", WRITERS)
def test_standard_input_is_known_by_its_content(tmp_path, monkeypatch, name):
    monkeypatch.setattr(formats, "SMALL", 0)
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / name).read_bytes())))
    table = open_table("-")
    assert typed(table).rows() == typed(table).rows() == FRAME.rows()


@pytest.mark.parametrize("name", ["t.parquet", "t.feather", "t.xlsx", "t.jsonl", *STATISTICS])
def test_a_file_that_was_cut_short_is_refused(tmp_path, refusal, name):
    (WRITERS | STATISTICS)[name](tmp_path / name)
    content = (tmp_path / name).read_bytes()
    assert name in refusal(content[: len(content) // 2], name=name)


def test_damage_that_only_a_full_scan_meets_is_bad_input(read):
    content = io.BytesIO()
    rows = pl.select(n=pl.int_range(50_000)).with_columns(text=pl.format("v{}", "n"))
    rows.write_parquet(content, row_group_size=25_000)
    whole = content.getvalue()
    table = read(whole[:-9_000] + bytes(5_000) + whole[-4_000:], name="t.parquet")
    for scan in (table.collect, lambda: list(table.batches())):
        with pytest.raises(InputError, match=r"t\.parquet cannot be read"):
            scan()


def test_a_wrong_name_gets_help(tmp_path):
    FRAME.write_csv(tmp_path / "people.csv")
    (tmp_path / "none").mkdir()
    for name, words in [
        (tmp_path / "peple.csv", "Did you mean"),
        (tmp_path / "none", "holds no"),
        ("s3://bucket/people.csv", "local file"),
    ]:
        with pytest.raises(InputError, match=words):
            open_table(name)


class TestWorkbooks:
    def test_the_sheet_with_the_users_names_is_chosen_and_named(self, read):
        content = workbook(notes=[["a", "b"], [1, 2]], data=[["Title"], [], *ROWS])
        table = read(content, ["sex"], name="t.xlsx")
        assert typed(table).rows() == FRAME.rows()
        assert table.notes[0].facts["sheet"] == "data"

    def test_two_like_sheets_need_the_flag(self, read, refusal):
        content = workbook(first=ROWS, second=ROWS[:2])
        assert "--sheet" in refusal(content, ["sex"], name="t.xlsx")
        assert "Did you mean 'second'" in refusal(content, name="t.xlsx", sheet="secnd")
        for sheet in ("Second", "2", 2):
            assert len(read(content, name="t.xlsx", sheet=sheet).collect()) == 1

    def test_cells_keep_their_digits_and_their_text(self, read):
        row = [0.12345678901234, "01234", "NULL", datetime.date(2024, 1, 2), True]
        table = read(workbook(data=[list("abcde"), row]), name="t.xlsx")
        assert table.collect().row(0) == ("0.12345678901234", "01234", "NULL", "2024-01-02", "true")

    @pytest.mark.parametrize("options", [{}, {"decimal": ","}])
    def test_a_decimal_comma_applies_only_to_numbers_stored_as_text(self, read, options):
        content = workbook(data=[list("abc"), [1.234, "1.234", "3,5"]])
        assert typed(read(content, name="t.xlsx", **options)).row(0) == (1.234, 1234, 3.5)


class TestStatisticsFiles:
    def test_spss_labels_and_declared_missing_values(self, tmp_path):
        frame = pd.DataFrame({"sex": [1, 2, 9, 1], "age": [30, 41, 90, -1], "n": range(4)})
        pyreadstat.write_sav(
            frame,
            tmp_path / "t.sav",
            variable_value_labels={"sex": {1: "Male", 2: "Female", 9: "?!"}, "age": {90: "90+"}},
            missing_ranges={"sex": [9], "age": [{"lo": -9, "hi": -1}]},
        )
        table = open_table(tmp_path / "t.sav")
        assert typed(table)["sex"].to_list() == ["Male", "Female", None, "Male"]
        assert typed(table)["age"].to_list() == [30, 41, 90, None]
        sexes = {"Male": "1", "Female": "2", "?!": "9"}
        assert table.codes == {"sex": sexes, "age": {"90+": "90"}}

    def test_stata_labels_and_lettered_missing_values(self, tmp_path):
        pyreadstat.write_dta(
            pd.DataFrame({"race": [1, 2, "a", 3], "n": range(4)}),
            tmp_path / "t.dta",
            variable_value_labels={"race": {1: "White", 2: "Other", 3: "Other", "a": "Refused"}},
            missing_user_values={"race": ["a"]},
        )
        races = typed(open_table(tmp_path / "t.dta"))["race"].to_list()
        assert races == ["White", "Other (2)", None, "Other (3)"]


class TestJsonLines:
    @pytest.mark.parametrize(
        "first, last, expected",
        [
            ("1", "1.5", [1, 1.5]),
            ("1", '"x"', ["1", "x"]),
            ("true", "2", ["true", "2"]),
            ("1.5", "NaN", [1.5, None]),
            ("1", "123456789012345678901234567890123456789012", [1, 1.2345678901234568e41]),
            ('[{"k": 1}]', "2", ['[{"k": 1}]', "2"]),
        ],
    )
    def test_a_late_change_of_type(self, read, first, last, expected):
        text = f'{{"n": 0, "a": {first}}}\n' * 300 + f'{{"n": 0, "a": {last}}}\n'
        assert typed(read(text, name="t.jsonl"))["a"].to_list()[-2:] == expected

    def test_keys_may_be_absent_or_differ_in_case(self, read):
        table = read('{"sex": "F"}\n\n{"n": 1, "Sex": "M"}\n', name="t.jsonl")
        assert table.collect().rows() == [("F", None), ("M", 1)]
        assert [note.code for note in table.notes] == ["keys_merged"]

    @pytest.mark.parametrize("line", ['{"a": 2,}', "5", "null"], ids=len)
    def test_a_bad_line_is_named(self, refusal, line):
        assert "Line 2 " in refusal(f'{{"a": 1}}\n{line}\n{{"a": 3}}\n', name="t.jsonl")

    def test_a_line_nested_too_deep_names_the_limit(self, refusal):
        assert "100 levels" in refusal('{"a": 1}\n{"a": ' + "[" * 3_000 + "\n", name="t.jsonl")

    @pytest.mark.parametrize("indent", [None, 2])
    @pytest.mark.parametrize("rest", [{"meta": {"n": 2}}, {"n": 2, "errors": [], "tags": ["a"]}])
    def test_the_one_list_of_records_in_an_object_is_read(self, read, rest, indent):
        wrapped = rest | {"result": {"data": [{"a": 1, "b": {"c": "x"}}, {"a": 2}]}}
        table = read(json.dumps(wrapped, indent=indent), name="t.json")
        assert table.collect().to_dicts() == [{"a": 1, "b.c": "x"}, {"a": 2, "b.c": None}]
        assert table.notes[0].facts["key"] == "result.data"

    def test_several_lists_of_records_are_named(self, refusal):
        message = refusal('{"people": [{"a": 1}], "jobs": [{"b": 2}]}', name="t.json")
        assert "'people'" in message and "'jobs'" in message

    @pytest.mark.parametrize(("lines", "name"), [(1, "t.jsonl"), (2, "t.json")])
    def test_rows_that_hold_records_stay_rows(self, read, lines, name):
        table = read('{"a": 1, "jobs": [{"b": 2}]}\n' * lines, name=name)
        assert table.collect()["a"].to_list() == [1] * lines

    def test_whole_columns_are_not_taken_for_a_row(self, refusal):
        assert "one row" in refusal(FRAME.to_pandas().to_json(), name="t.json")


@pytest.mark.parametrize("line, words", [("F,1", "Line 11 "), ("{0 F}", "sparse")])
def test_bad_arff(refusal, line, words):
    assert words in refusal(ARFF + line, name="t.arff")


class TestFolders:
    def test_parts_join_in_natural_order_and_by_name(self, tmp_path):
        FRAME[:1].write_parquet(tmp_path / "part2.parquet")
        FRAME[1:, ::-1].rename(str.upper).write_csv(tmp_path / "part10.csv")
        (tmp_path / "_SUCCESS").touch()
        for name in (tmp_path, tmp_path / "part*"):
            table = open_table(name)
            assert typed(table).rows() == FRAME.rows()
            assert table.notes[0].facts["files"] == 2

    def test_partition_folders_become_a_column(self, tmp_path):
        FRAME.write_parquet(tmp_path / "out", partition_by="sex")
        assert typed(open_table(tmp_path / "out")).sort("n")["sex"].to_list() == ["F", "M", None]

    @pytest.mark.parametrize(
        "other, words", [("a,c\n1.5,2\n", "different columns"), ("a;b\n1,5;2\n", "decimal")]
    )
    def test_parts_that_disagree_are_refused(self, tmp_path, other, words):
        (tmp_path / "1.csv").write_text("a,b\n1.5,2\n")
        (tmp_path / "2.csv").write_text(other)
        with pytest.raises(InputError, match=words):
            open_table(tmp_path, ReadOptions())
