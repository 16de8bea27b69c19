"""What stands where in a Word file: the summary's page, the evidence, and the appendix."""

from collections.abc import Sequence

from docx.shared import Pt

from fairgap.core import numbers
from fairgap.document import making
from fairgap.document.document import (
    MOST_ROWS,
    Cell,
    DisplayTable,
    Document,
    Exhibit,
    Line,
    remedy_of,
    text_of,
)
from fairgap.document.html import figures
from fairgap.document.word.file import WordFile
from fairgap.document.word.pictures import add_chart, height_of
from fairgap.document.word.tables import add_table

# In points: a chart's caption with its spaces, and a line to sign on.
_CAPTION, _SIGNATURE = 36, 36


def word_file(document: Document) -> bytes:
    layout = _Layout(document)
    layout.add_summary()
    layout.add_findings(appendix=False)
    layout.add_sections(appendix=False)
    layout.add_signatures()
    layout.file.new_page()
    layout.file.add("Appendix", "Kind")
    layout.add_sections(appendix=True)
    layout.add_findings(appendix=True)
    layout.add_methods()
    return layout.file.content()


class _Layout:
    def __init__(self, document: Document) -> None:
        kind = "" if document.title.startswith(document.kind) else f"{document.kind}: "
        self.file = WordFile(kind + document.title, document.labels)
        self._document = document
        self._figures = figures(document)

    def add_summary(self) -> None:
        document, summary, file = self._document, self._document.summary, self.file
        file.add(document.kind, "Kind")
        file.add(document.title, "Title")
        file.add(summary.examined, "Subtitle")
        self._add_list("Check first how the table was read", document.doubts)
        file.add(text_of(summary.conclusion), f"Conclusion {summary.tone.title()}")
        self._add_lines(summary.grounds)
        if summary.table:
            self._add_exhibit(summary.table, summary.table.title)
        self._add_list("How the table was read", document.settled)
        for question, answer in summary.answers.items():
            self._add_list(question, answer)
        chart = self._figures.get("summary")
        is_overleaf = chart is not None and height_of(chart) + _CAPTION > file.room
        if is_overleaf:
            file.new_page()
        if summary.chart and chart:
            file.add(summary.chart.title, "Caption")
            add_chart(file, chart, f"{summary.chart.title}. The numbers are in the tables below.")
        if not is_overleaf:
            file.new_page()

    def add_findings(self, appendix: bool) -> None:
        """The notes, which the page folds away, belong to the appendix."""
        for heading, findings in self._document.further_findings.items():
            if (findings[0].level == "note") == appendix:
                self._add_list(heading, findings, "Heading 1")

    def add_sections(self, appendix: bool) -> None:
        for chapter, section in enumerate(self._document.sections, 1):
            if section.appendix != appendix:
                continue
            self.file.add(f"{chapter} {section.title}", "Heading 1")
            if section.opening:
                self.file.add(section.opening, "Lead")
            for paragraph in section.paragraphs:
                self.file.add(text_of(paragraph))
            for place, exhibit in enumerate(section.exhibits, 1):
                self._add_exhibit(exhibit, f"{chapter}.{place} {exhibit.title}")

    def add_signatures(self) -> None:
        if not self._document.signatures:
            return
        self.file.add("Signatures", "Heading 1")
        # Unbreakable spaces claim the width to write in.
        blanks = [Cell("\xa0" * 16), Cell("\xa0" * 8)]
        rows = [
            [Cell(role), Cell(name or "\xa0" * 12), *blanks]
            for role, name in self._document.signatures
        ]
        for table in add_table(self.file, ["Role", "Name", "Signature", "Date"], rows, 4):
            for row in table.rows[1:]:
                row.height = Pt(_SIGNATURE)

    def add_methods(self) -> None:
        document, file, provenance = self._document, self.file, self._document.result.provenance
        file.add("How it was made", "Heading 1")
        for exhibit in making.accounts(document):
            self._add_exhibit(exhibit, exhibit.title)
        facts = {"Input": making.inputs(document), "Settings": making.settings(document)}
        for title, pairs in facts.items():
            file.add(title, "Heading 2")
            self._add_numbers(DisplayTable(["Item", "Value"], list(pairs.items()), labels=2))
        self._add_list("Assumptions", document.making.assumptions)
        if provenance.has_command:
            file.add("To repeat it", "Heading 2")
            if not provenance.files:
                file.add("Put the name of a file that holds the table in place of TABLE.", "Guide")
            file.add(provenance.command, "Command", most=len(provenance.command))
        contents = "The report holds totals and rates, and no row of the table."
        file.add(f"Made with fairgap {provenance.version}. {contents}", "Note")

    def _add_list(self, heading: str, lines: Sequence[Line], style: str = "Heading 2") -> None:
        if lines:
            self.file.add(heading, style)
            self._add_lines(lines)

    def _add_lines(self, lines: Sequence[Line]) -> None:
        for line in lines:
            self.file.add(text_of(line), "List Bullet")
            if remedy := remedy_of(line):
                self.file.add(": ".join(remedy), "Command")

    def _add_exhibit(self, exhibit: Exhibit, heading: str) -> None:
        file = self.file
        file.add(heading, "Heading 2")
        if exhibit.guide:
            file.add(exhibit.guide, "Guide")
        if chart := self._figures.get(exhibit.name):
            add_chart(file, chart, f"{exhibit.title}. The numbers are in the table that follows.")
            file.keep_last_with_next()
        self._add_numbers(exhibit.table, self._document.interval_of(exhibit.table))
        for note in exhibit.notes:
            file.add(note, "Note")

    def _add_numbers(self, table: DisplayTable, interval: str = "") -> None:
        file, rows = self.file, table.cells(MOST_ROWS if table.folded else None)
        caption = f"In grey: the {interval}. {table.caption}".strip() if interval else table.caption
        last_row = add_table(file, table.header, rows, table.labels)[-1].rows[-1]
        if caption:
            last_row.cells[0].paragraphs[0].paragraph_format.keep_with_next = True
            file.add(caption, "Note")
        if others := len(table.rows) - len(rows):
            elsewhere = f"The workbook and the JSON have the other {numbers.whole(others)}."
            file.add(f"The table stops at {MOST_ROWS} rows. {elsewhere}", "Note")
