"""Workbooks, as another library reads them back."""

import zipfile
from xml.etree import ElementTree

import fastexcel
import polars as pl
import pytest

import fairgap

FORMULAS = ["=1+1", "+SUM(A1)", "@cmd", "{=1+1}", "http://example.org/", "007"]


def sheet(path, title):
    book = fastexcel.read_excel(path)
    [name] = [name for name in book.sheet_names if title in name]
    return book.load_sheet(name, header_row=None).to_polars(), book.load_sheet(
        name, header_row=3
    ).to_polars()


def parts(path, folder):
    with zipfile.ZipFile(path) as book:
        return [
            ElementTree.fromstring(book.read(name))
            for name in book.namelist()
            if name.startswith(folder)
        ]


def test_every_verb_has_a_summary_and_a_frozen_sheet_for_each_table(report, kind, tmp_path):
    report(kind).result.to_xlsx(path := tmp_path / "report.xlsx")
    names = fastexcel.read_excel(path).sheet_names
    assert names[0] == "Summary"
    assert sum(name[0].isdigit() for name in names) == len(report(kind).document.exhibits)
    frozen = [part.find(".//{*}pane") is not None for part in parts(path, "xl/worksheets/sheet")]
    assert frozen == [False, *[True] * (len(names) - 2), False]
    summary = sheet(path, "Summary")[0].to_series(1).to_list()
    assert {finding.text for finding in report(kind).document.result.findings} <= set(summary)


def test_figures_are_unrounded_numbers_with_their_formats(report, tmp_path):
    result = report("audit").result
    result.to_xlsx(path := tmp_path / "report.xlsx")
    women = sheet(path, "Selection rate by sex")[1].filter(Sex="Female").row(0, named=True)
    keys = {"group": "Female", "subset": "all", "measure": "selection_rate", "method": "known"}
    rate = result.rates.filter(**keys).row(0, named=True)
    ratio = result.disparities.filter(contrast="ratio", **keys).row(0, named=True)
    assert women["People"] == rate["n"]
    assert women["Selection rate"] == pytest.approx(rate["estimate"], rel=1e-14)
    assert women["Ratio, 95% range from"] == pytest.approx(ratio["low"], rel=1e-14)
    [styles] = parts(path, "xl/styles")
    assert "0.0%" in {form.get("formatCode") for form in styles.iterfind(".//{*}numFmt")}


def test_rows_are_counted_from_the_file_down_to_those_analysed(applicants_file, tmp_path):
    result = fairgap.audit(applicants_file, decision="hired", sensitive="race", where="job=clerk")
    result.to_xlsx(path := tmp_path / "report.xlsx")
    clerks = len(pl.read_csv(applicants_file).filter(job="clerk"))
    assert sheet(path, "Every row")[1]["Rows"].to_list()[:3] == [900, 900 - clerks, clerks]


def test_users_text_never_becomes_a_formula_a_link_or_a_number(tmp_path):
    table = pl.DataFrame({"@[g]/'": FORMULAS * 4, "d": [1] * 12 + [0] * 12})
    result = fairgap.audit(table, decision="d", sensitive=["@[g]/'"])
    result.to_xlsx(path := tmp_path / "report.xlsx")
    assert set(FORMULAS) <= set(sheet(path, "Selection rate by")[1].to_series(0))
    for part in parts(path, "xl/worksheets/sheet"):
        assert part.find(".//{*}f") is part.find(".//{*}hyperlink") is None


def test_a_workbook_never_replaces_its_input(report, applicants_file):
    before = applicants_file.read_bytes()
    with pytest.raises(fairgap.InputError):
        report("salaries").result.to_xlsx(applicants_file)
    assert applicants_file.read_bytes() == before
