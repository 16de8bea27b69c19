"""Word files, as their XML reads and as LibreOffice lays them out."""

import io
import re
import shutil
import subprocess
import time
import zipfile
from collections import Counter
from dataclasses import replace
from functools import cache

import docx
import lxml.html
import polars as pl
import pytest

import fairgap
from fairgap.document.document import MOST_ROWS, DisplayTable, Exhibit, Section
from fairgap.document.html import figures, page
from fairgap.document.word.layout import word_file
from tests.verbs.listing import VERBS, usual
from tests.verbs.test_withholding import staff

# What only paper needs.
FURNITURE = {"Appendix", "Item", "Value", "Thesamerows,continued"}
FURNITURE |= {"Signatures", "Role", "Name", "Signature", "Date"}
BLOCKS = ("h1", "h2", "h3", "p", "li", "th", "td", "dt", "dd", "pre", "footer")
REPORTS = [*VERBS, "review"]


def pay_review():
    """With raises, and with figures that are withheld."""
    settings = {"pay": "salary", "control": "job", "by": "job", "as_is": "salary"}
    return fairgap.review(staff().drop("race", "day"), job="pay", sensitive="sex=M", **settings)


@cache
def written(verb):
    document = (pay_review() if verb == "review" else usual(verb)).document()
    return document, word_file(document)


def opened(content):
    return docx.Document(io.BytesIO(content))


def bare(texts):
    """Without spaces, and the signs that the page leaves to its style sheet."""
    return Counter(filter(None, (re.sub(r"[✓✕?]\xa0|\s", "", text) for text in texts)))


def said_in_word(content):
    return bare(paragraph.text for paragraph in opened(content).element.xpath("//w:p"))


def said_on_page(document):
    root, texts = lxml.html.fromstring(page(document)), []
    for navigation in root.xpath("//nav"):
        navigation.drop_tree()
    for block in reversed(list(root.iter(*BLOCKS))):
        texts.append(block.text_content())
        block.drop_tree()
    return bare(texts)


def with_table(table):
    section = Section("only", "Only", [Exhibit("only", "Only", "", table)])
    return replace(written("proxy")[0], sections=[section])


def signed():
    """With a table on its first page, prose, a block to sign and an appendix."""
    document = written("audit")[0]
    steps = Exhibit("steps", "Steps", "Guide", DisplayTable(["Step"], [["Denials"]]))
    prose = Section("scope", "Scope", [], paragraphs=["Only loans were examined."])
    return replace(
        document,
        summary=replace(document.summary, table=steps),
        sections=[prose, replace(document.sections[0], appendix=True)],
        signatures=[("Prepared by", "Ann Lee"), ("Approved by", "")],
    )


@pytest.mark.slow
@pytest.mark.parametrize("verb", REPORTS)
def test_the_page_and_the_word_file_say_the_same(verb):
    document, content = written(verb)
    on_page, in_word = said_on_page(document), said_in_word(content)
    # The page labels each line to sign, where Word has one header.
    assert set(on_page - in_word) <= ({"Signature", "Date"} if document.signatures else set())
    assert set(in_word) - set(on_page) <= FURNITURE
    descriptions = opened(content).element.xpath("//wp:docPr/@descr")
    assert len(descriptions) == len(figures(document)) and all(descriptions)


def test_a_block_to_sign_stands_between_the_body_and_the_appendix():
    said = list(said_in_word(word_file(signed())))
    assert set(said) - FURNITURE == set(said_on_page(signed())) - FURNITURE
    order = ["Denials", "Onlyloanswereexamined.", "AnnLee", "Approvedby", "Appendix"]
    assert [text for text in said if text in order] == order
    assert said[said.index("Appendix") + 1].startswith("2")


def test_it_has_real_styles_repeated_headers_and_whole_rows():
    file = opened(written("audit")[1])
    used = {paragraph.style.name for paragraph in file.paragraphs}
    assert used >= {"Title", "Heading 1", "Heading 2", "List Bullet", "Caption"}
    named = file.element.xpath("//w:pStyle/@w:val | //w:rStyle/@w:val | //w:tblStyle/@w:val")
    assert set(named) <= {style.style_id for style in file.styles}
    assert len(file.element.xpath("//w:tbl/w:tr[1]/w:trPr/w:tblHeader")) == len(file.tables) > 0
    assert not file.element.xpath("//w:tr[not(w:trPr/w:cantSplit)]")
    assert file.styles.element.xpath("//w:lang/@w:val") == ["en-GB"]


def test_the_same_result_gives_the_same_bytes_with_no_author_or_date(monkeypatch):
    document, content = written("scan")
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert word_file(document) == content
    properties = opened(content).core_properties
    assert document.title in properties.title
    assert not any([properties.author, properties.comments, properties.created])


def test_users_text_is_never_a_field_a_link_or_bad_xml(tmp_path):
    names = ["{ PAGE }", "http://example.org/", "</w:t><w:fldSimple/>", "a\x00\x0b\uffffb"]
    table = pl.DataFrame({"g\x01": names * 10, "d": [1] * 20 + [0] * 20})
    about = {"title": "\udcff\x02" + "long " * 100}
    result = fairgap.audit(table, decision="d", sensitive=["g\x01"], as_is="g\x01", about=about)
    result.to_docx(path := tmp_path / "report.docx")
    texts = set(docx.Document(path).element.xpath("//w:t/text()"))
    assert texts >= {*names[:3], "a\\x00\\x0b\ufffdb"}
    with zipfile.ZipFile(path) as archive:
        xml = b"".join(archive.read(name) for name in archive.namelist() if "media" not in name)
    assert re.findall(rb'w:instr="(\w+)"', xml) == [b"PAGE", b"NUMPAGES"]
    assert not re.search(rb"<w:(fldChar|instrText|hyperlink)|TargetMode|vbaProject", xml)


def test_names_in_other_scripts_keep_their_direction_and_are_not_drawn_as_boxes(report):
    document = report("scripts").document
    body = opened(word_file(document)).element
    assert "יהודי-ערבי" in body.xpath("//w:r[w:rPr/w:rtl]/w:t/text()")
    assert document.result.provenance.command in body.xpath("//w:t/text()")
    assert figures(document) and not body.xpath("//w:drawing")


def test_a_wide_table_goes_on_in_parts_that_fit_the_page():
    header = ["Group", *(f"Q{number}" for number in range(20))]
    row = ["Women", *(f"1,234,5{number:02}" for number in range(20))]
    file = opened(word_file(with_table(DisplayTable(header, [row]))))
    parts = [table for table in file.tables if table.cell(1, 0).text == "Women"]
    cells = [(a.text, b.text) for part in parts for a, b in (c.cells for c in [*part.columns][1:])]
    assert cells == list(zip(header, row, strict=True))[1:]
    [paper] = file.sections
    room = (paper.page_width - paper.left_margin - paper.right_margin) / 12_700
    for part in parts:
        widths = [column.width.pt for column in part.columns]
        assert min(widths) > 35 and sum(widths) == pytest.approx(room, abs=1)


def test_a_long_table_stops_where_the_page_does():
    document = with_table(DisplayTable(["Group"], [[f"g{row}"] for row in range(MOST_ROWS + 7)]))
    assert (
        set(said_in_word(word_file(document))) - FURNITURE
        == set(said_on_page(document)) - FURNITURE
    )


def test_a_word_file_never_replaces_its_input(report, applicants_file, cli):
    before = applicants_file.read_bytes()
    with pytest.raises(fairgap.InputError):
        report("salaries").result.to_docx(applicants_file)
    flags = ["--decision", "hired", "--sensitive", "sex", "--docx", applicants_file]
    assert cli("audit", applicants_file, *flags).status == 2
    assert applicants_file.read_bytes() == before


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice"
)
def test_libreoffice_lays_out_the_summary_alone_and_the_appendix_on_a_new_page(tmp_path):
    reports = {verb: written(verb) for verb in REPORTS}
    reports["signed"] = signed(), word_file(signed())
    for name, (_, content) in reports.items():
        (tmp_path / f"{name}.docx").write_bytes(content)
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    files = [f"{name}.docx" for name in reports]
    subprocess.run([*office, "--convert-to", "pdf", *files], cwd=tmp_path, check=True, timeout=300)
    for name, (document, _) in reports.items():
        text = subprocess.check_output(["pdftotext", "-layout", tmp_path / f"{name}.pdf", "-"])
        pages = [" ".join(sheet.split()) for sheet in text.decode().split("\f")[:-1]]
        assert all(question in pages[0] for question in document.summary.answers), name
        assert f"1 {document.sections[0].title}" not in pages[0], name
        assert any(sheet.startswith("Appendix") for sheet in pages), name
        assert pages[-1].endswith(f"Page {len(pages)} of {len(pages)}"), name
