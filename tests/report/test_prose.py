"""A first table, paragraphs, a block to sign and an appendix, in each medium."""

import io
from dataclasses import replace

import fastexcel
import pytest

from fairgap.document import html, terminal, workbook
from fairgap.document.document import DisplayTable, Exhibit, Section

IN_ORDER = ["on page one", "<b>told</b>", "first table", "second table", "A. Signer", "appended"]


@pytest.fixture
def document(report):
    def exhibit(cell):
        return Exhibit(cell, "Figures", "", DisplayTable(["Label"], [[cell]]))

    plain, tables = report("audit").document, [exhibit("first table"), exhibit("second table")]
    return replace(
        plain,
        summary=replace(plain.summary, table=exhibit("on page one"), chart=None),
        sections=[
            Section("step", "Denials", tables, paragraphs=["<b>told</b>"]),
            Section("rest", "The rest", [exhibit("appended")], appendix=True),
        ],
        signatures=[("Prepared by", "A. Signer"), ("Reviewed by", "")],
    )


def test_the_page_and_the_terminal_sign_between_the_body_and_the_appendix(document):
    terminal.show(document, full=True, file=(screen := io.StringIO()))
    page = html.page(document)
    assert "<b>told" not in page
    for text in (screen.getvalue(), page.replace("&lt;", "<").replace("&gt;", ">")):
        places = list(map(text.index, IN_ORDER))
        assert places == sorted(places)


def test_a_section_with_prose_has_one_sheet_under_its_own_name(document):
    book = fastexcel.read_excel(workbook.workbook(document))
    assert book.sheet_names[:4] == ["Summary", "Figures", "Denials", "2.1 Figures"]
    cells = book.load_sheet("Denials", header_row=None).to_polars().to_series()
    assert [cell for cell in cells if cell in IN_ORDER] == IN_ORDER[1:4]
