import bz2
import csv
import gzip
import io
import lzma
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgap.table.formats import delimited
from fairgap.table.formats.blocks import count_regular
from fairgap.table.formats.files import File
from fairgap.table.options import ReadOptions

HEADER = "sex,age,hired\n"
BODY = "F,31,yes\nM,,no\nF,45,no\nM,28,yes\nM,52,no\n"
CLEAN = HEADER + BODY
CELLS = {
    "sex": list("FMFMM"),
    "age": ["31", None, "45", "28", "52"],
    "hired": ["yes", "no", "no", "yes", "no"],
}
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(3)) + "\n"
SAVED_AS = {
    "semicolons": (CLEAN.replace(",", ";"), []),
    "tabs": (CLEAN.replace(",", "\t"), []),
    "bars": (CLEAN.replace(",", "|"), []),
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n"), []),
    "old mac": (CLEAN.replace("\n", "\r"), []),
    "mixed line ends": (CLEAN.replace("no\n", "no\r\n"), []),
    "no last line end": (CLEAN.rstrip(), []),
    "blank last lines": (CLEAN + "\n\n", []),
    "spaces": (CLEAN.replace(",", " , "), []),
    "quotes": (QUOTED, []),
    "spaced quotes": (QUOTED.replace(",", ", "), []),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";"), []),
    "trailing separators": (CLEAN.replace("\n", ",\n"), []),
    "trailing in rows": (HEADER + BODY.replace("\n", ",\n"), []),
    "trailing in header": ("sex,age,hired,\n" + BODY, []),
    "title": ("Hiring, by sex\n\n" + CLEAN, ["title_skipped"]),
    "padded title": ("\ufeffHiring,,\n,,\n" + CLEAN, ["title_skipped"]),
    "group names": ("Person,,Outcome\n" + CLEAN, ["title_skipped"]),
    "bracketed units": (HEADER + ",(years),\n" + BODY, ["subheading_skipped"]),
    "bare units": (HEADER + ",years,\n" + BODY, ["subheading_skipped"]),
    "dashes for units": (HEADER + ",-,\n" + BODY, ["subheading_skipped"]),
    "rule": (HEADER + "---,---,-----\n" + BODY, ["subheading_skipped"]),
    "survey": (HEADER + "Sex?,Age?,Hired?\n" + IMPORT_IDS + BODY, ["subheading_skipped"]),
    "mean": (CLEAN + "Mean,39,\n", ["footer_skipped"]),
    "empty rows": (CLEAN.replace("F,45", "\n,,\n \nF,45"), ["empty_rows"]),
    "header again": (CLEAN.replace("F,45", "\ufeff" + HEADER + "F,45"), ["header_repeated"]),
    "total": (CLEAN + "Total,156,\n", ["footer_skipped"]),
    "note": (CLEAN + "\nSource: the personnel files\n", ["footer_skipped"]),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), []),
}


def values(table):
    return table.collect().select(map(table.text, table.columns)).to_dict(as_series=False)


def codes(table):
    return [note.code for note in table.notes]


@pytest.mark.parametrize("expect", [(), ("hired", "Sex")])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form, expect):
    content, notes = SAVED_AS[form]
    table = read(content, expect)
    assert values(table) == CELLS
    assert codes(table) == notes


@pytest.mark.parametrize("ending, pack", [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_other_packings(read, ending, pack):
    assert values(read(pack(CLEAN.encode()), name=f"t.csv.{ending}")) == CELLS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for_and_never_guessed(read, refusal, encoding):
    content = "city,n\nKöln,1\n".encode(encoding)
    assert "--encoding" in refusal(content)
    assert values(read(content, encoding=encoding))["city"] == ["Köln"]


@pytest.mark.parametrize(
    "content, options, words",
    [
        ("", {}, "is empty"),
        ("\ufeff\n,,\n", {}, "is empty"),
        (BODY, {}, "--columns"),
        (BODY, {"columns": "a,b"}, "2 names"),
        (CLEAN, {"columns": "a,b,c"}, "--header-row 1"),
        (CLEAN, {"header_row": 40}, "no names in that row"),
        (CLEAN, {"encoding": "klingon"}, "not known"),
        (CLEAN, {"sheet": "1"}, "--sheet is for workbooks"),
        (CLEAN + "F,1\n" + BODY, {}, "Line 7 .* 2 cells.*--ragged"),
        (CLEAN + "F,1,yes,x\n" + BODY, {"ragged": True}, "Line 7 .* 4 cells"),
        (CLEAN + 'F,"1,yes\n' + BODY, {}, "Line 7 .* quote"),
        ("a,b;c\n1,2;3\n4,5;6\n", {}, "--separator"),
        ("<html><table>", {}, "HTML"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "cannot be read"),
        (",".join(f"c{n}" for n in range(20_001)), {}, "limit is 20,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_file_is_refused_with_the_cause(refusal, content, options, words):
    assert re.search(words, refusal(content, **options))


def test_flags_settle_the_layout(read):
    assert values(read(BODY, columns="sex,age,hired")) == CELLS
    assert values(read("a,b,c\n" + BODY, columns=list(CELLS), header_row=1)) == CELLS
    assert values(read("x,y,z\n" + CLEAN, header_row=2)) == CELLS
    assert read("a,b;c\n1,2;3\n4,5;6\n", separator=";").columns == ["a,b", "c"]
    ragged = read(CLEAN + "F,1\n" + BODY, ragged=True)
    assert ragged.collect().row(5) == ("F", "1", None)
    assert codes(ragged) == ["rows_padded"]


@pytest.mark.parametrize("row", [",30,", "F,,", "NA,NA,NA", ",NA,", "Total,30,yes"])
def test_a_sparse_row_at_either_end_is_still_data(read, row):
    table = read(f"{HEADER}{row}\n{BODY}")
    assert len(table.collect()) == len(read(f"{CLEAN}{row}\n").collect()) == 6


@pytest.mark.parametrize("text", ["x^2,b\n1,2\n3,4\n", "a,b\nx^2,2\n\n3,4\n"])
def test_text_that_starts_like_a_zlib_stream_is_text(read, text):
    assert values(read(text))["b"] == ["2", "4"]


def test_stray_quotes_that_swallow_rows_are_asked_about(read):
    text = 'sex\tnote\nF\t"Big\nM\tok\nF\t5"\nM\tz\n'
    with pytest.raises(ValueError, match="lines 2 to 4"):
        read(text)
    assert read(text, as_is="note").collect().height == 2
    assert not read('sex\tnote\nF\t"two\nlines"\nM\tz\n').notes


def test_duplicate_and_empty_headers(read):
    table = read("a,a,,b,b,\n1,1,x,2,3,\n4,4,y,5,6,\n")
    assert table.columns == ["a", "a_2", "column_3", "b_1", "b_2"]
    assert table.find("A") == "a"
    with pytest.raises(ValueError, match="'b_1', 'b_2'"):
        table.find("b")


@pytest.mark.parametrize("above", ["", "\ufeffTítulo\n"])
def test_a_fault_far_down_is_mended_or_named(read, refusal, monkeypatch, above):
    monkeypatch.setattr(delimited, "BLOCK", 256)
    start = above + HEADER + BODY * 200
    mended = read(start + "\n" + BODY * 200)
    assert values(mended) == {name: cells * 400 for name, cells in CELLS.items()}
    assert f"Line {1002 + bool(above):,} " in refusal(start + "F,1,yes,x\n" + BODY * 200)
    assert "--encoding" in refusal(start.encode() + b"\xe9,1,no\n")


def test_columns_by_the_thousand(read):
    rows = [[f"c{n}" for n in range(2_000)], *[[str(n) for n in range(2_000)]] * 3]
    cells = read("\n".join(map(",".join, rows)), ["c1999"]).collect()
    assert [cells.columns, *map(list, cells.rows())] == rows


AWKWARD = st.text('ab1é ,;"\n\r#', max_size=6)


@given(
    st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=40),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(20, 400),
)
def test_whatever_the_csv_module_writes_comes_back(pairs, separator, quoting, block):
    rows = [(first, str(at), last) for at, (first, last) in enumerate(pairs)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("x", "n", "z"), *rows])
    file = File.copied(io.BytesIO(text.getvalue().encode()), "t")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        patch.setattr(delimited, "HEAD_ROWS", 3)
        table = delimited.read_delimited(
            file, ReadOptions(separator=separator, as_is=["x", "z"]), ["x", "n", "z"]
        )
    assert table.collect().fill_null("").rows() == rows


def test_a_block_is_called_regular_only_if_the_csv_module_agrees():
    generator, proved = random.Random(0), 0
    for _ in range(1_500):
        cells = generator.choices(["a", "bcdefgh", "", '"c,\nd"', '"e""f"'], k=45)
        text = "".join(",".join(cells[at : at + 3]) + "\n" for at in range(0, 45, 3))
        at = generator.randrange(len(text) - 1)
        text = text[:at] + generator.choice(["", ",", '"', "\n", "\r", "x"]) + text[at + 1 :]
        if counted := count_regular(text.encode(), ",", 3):
            rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
            assert counted == (len(rows), text.count("\n"))
            assert all(len(row) == 3 and any(row) for row in rows)
            proved += 1
    assert proved > 150
