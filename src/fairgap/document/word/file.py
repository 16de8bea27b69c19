"""A Word file in the house style: its paragraphs, its pictures and its bytes."""

import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

import docx
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import qn
from docx.shared import Pt
from docx.text.paragraph import Paragraph

from fairgap.core.words import clipped
from fairgap.document.charts.labels import ems
from fairgap.document.markup import fill
from fairgap.document.text import LONGEST_SENTENCE, printable, right_to_left_names

# Lengths are in points. The paper is A4.
_PAPER, _MARGIN = (595, 842), 54
WIDTH, HEIGHT = (side - 2 * _MARGIN for side in _PAPER)
_LANGUAGE, _LONGEST_PROPERTY = "en-GB", 255
# What XML forbids, beyond the control characters that `printable` spells out.
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_LEFT_TO_RIGHT_MARK = "\u200e"
# The parts of python-docx's template that describe that template and its author's machine.
_LEFTOVERS = ("/thumbnail", "/extended-properties", "/stylesWithEffects", "/customXml")


@dataclass(frozen=True)
class Style:
    size: float = 10
    before: int = 0
    after: int = 6
    color: str = "ink"
    bold: bool = False
    # Whether it stays on the page of what follows.
    leads: bool = False
    indent: int = 0

    @property
    def line(self) -> float:
        return 1.3 * self.size


STYLES = {
    "Normal": Style(),
    "Body Text": Style(),
    "Lead": Style(leads=True),
    "Kind": Style(after=2, color="accent", bold=True),
    "Title": Style(22, after=4, bold=True),
    "Subtitle": Style(9.5, color="muted"),
    "Heading 1": Style(15, before=18, color="accent", bold=True, leads=True),
    "Heading 2": Style(11.5, before=12, after=4, color="accent", bold=True, leads=True),
    **{
        f"Conclusion {tone}": Style(12, before=10, after=10, bold=True, indent=9)
        for tone in ("Good", "Bad", "Unsure", "Marked", "Neutral")
    },
    "List Bullet": Style(after=4),
    "Command": Style(8, color="muted", indent=18),
    "Guide": Style(9, color="muted", leads=True),
    "Caption": Style(9, before=8, after=4, bold=True, leads=True),
    "Picture": Style(),
    "Note": Style(8.5, before=4, after=2, color="muted"),
    "Table Text": Style(8.5, after=0),
    "Table Figure": Style(8.5, after=0),
    "Footer": Style(8, after=0, color="muted"),
}


class WordFile:
    """Users' text enters only as the text of a run, where it can be neither a field nor a link."""

    def __init__(self, title: str, labels: Iterable[str]) -> None:
        self.body = docx.Document()
        # An estimate of what is left of the page since the last break.
        self.room: float = HEIGHT
        self._starts_page = False
        self._right_to_left = right_to_left_names(labels)
        styles = fill("word.xml", styles=STYLES, language=_LANGUAGE)
        self.body.styles.element[:] = list(parse_xml(styles.strip()))
        self._set_properties(title)
        self._set_page(title)

    def new_page(self) -> None:
        self.room, self._starts_page = HEIGHT, True

    def add(self, text: str, style: str = "Body Text", most: int = LONGEST_SENTENCE) -> Paragraph:
        paragraph, look = self.body.add_paragraph(), STYLES[style]
        set_style(paragraph, style)
        if self._starts_page:
            paragraph.paragraph_format.page_break_before, self._starts_page = True, False
        text = clipped(text, most)
        if style == "Command":
            # A mark of direction would be pasted along with it.
            paragraph.add_run(_legal(text))
        else:
            self.write(paragraph, text)
        lines = ceil(ems(text) * look.size / WIDTH)
        self.room -= look.before + lines * look.line + look.after
        return paragraph

    def keep_last_with_next(self) -> None:
        self.body.paragraphs[-1].paragraph_format.keep_with_next = True

    def write(self, paragraph: Paragraph, text: str, style: str = "") -> None:
        """A right-to-left name has its own run, and a mark that keeps later figures in order."""
        for index, part in enumerate(self._right_to_left.split(_legal(text))):
            if index % 2:
                paragraph.add_run(part).font.rtl = True
                paragraph._p[-1].style = style or None
                paragraph.add_run(_LEFT_TO_RIGHT_MARK)
            elif part:
                run = paragraph._p.add_r()
                run.add_t(part)
                if style:
                    run.style = style

    def add_picture(self, png: bytes, height: float, description: str) -> None:
        picture = self.add("", "Picture").add_run().add_picture(io.BytesIO(png), height=Pt(height))
        picture._inline.docPr.set("descr", _legal(description))
        self.room -= height

    def content(self) -> bytes:
        """The archive is written again without the time, so that a report has the same bytes."""
        dated, undated = io.BytesIO(), io.BytesIO()
        self.body.save(dated)
        with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
            for name in source.namelist():
                target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
        return undated.getvalue()

    def _set_properties(self, title: str) -> None:
        properties = self.body.core_properties
        del properties._element[:]
        properties.title, properties.language = clipped(_legal(title), _LONGEST_PROPERTY), _LANGUAGE
        for links in (self.body.part.rels, self.body.part.package.rels):
            for key in [key for key, link in links.items() if link.reltype.endswith(_LEFTOVERS)]:
                del links[key]
        # Word would otherwise open it in compatibility mode.
        [mode] = self.body.settings.element.xpath("//*[@w:name='compatibilityMode']")
        mode.set(qn("w:val"), "15")

    def _set_page(self, title: str) -> None:
        [page] = self.body.sections
        page.page_width, page.page_height = map(Pt, _PAPER)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(_MARGIN)
        page.footer_distance = Pt(_MARGIN / 2)
        [footer] = page.footer.paragraphs
        for text, field in ((f"{clipped(title, 80)}  ·  Page ", "PAGE"), (" of ", "NUMPAGES")):
            self.write(footer, text)
            number = OxmlElement("w:fldSimple", {qn("w:instr"): field})
            number.append(footer.add_run("1")._r)
            footer._p.append(number)


def set_style(paragraph: Paragraph, style: str) -> None:
    """By its id, since python-docx would search the styles for the name in every cell."""
    paragraph._p.style = style.replace(" ", "")


def _legal(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
