"""Tables in a Word file. One too wide for the page goes on in parts, each with the rows' labels."""

from collections.abc import Sequence

import numpy as np
from docx.oxml import OxmlElement
from docx.shared import Pt
from docx.table import Table
from docx.text.paragraph import Paragraph

from fairgap.core.words import clipped
from fairgap.document.charts.labels import ems
from fairgap.document.document import Cell
from fairgap.document.text import LONGEST_SENTENCE, with_minus_signs
from fairgap.document.word.file import STYLES, WIDTH, WordFile, set_style

Rows = Sequence[Sequence[Cell]]
_TEXT = STYLES["Table Text"]
# In points: a cell's margins, and the most that one word or a cell's line may claim.
_PADDING, _LONGEST_WORD, _LONGEST_LINE = 10, 110, 300
# A table of no more rows than this stays on one page.
_SHORT = 12
# Colour is never the only signal.
_SIGNS = {"good": "✓\xa0", "bad": "✕\xa0", "unsure": "?\xa0"}


def add_table(file: WordFile, header: Sequence[str], body: Rows, labels: int) -> list[Table]:
    """The first `labels` columns hold text, and the others figures."""
    rows = [[Cell(heading, tone="marked") for heading in header], *body]
    words, least, wanted = np.array([_widths(column) for column in zip(*rows, strict=True)]).T
    if labels == len(header) and least.sum() > WIDTH:
        # A table of words alone reads better wrapped than in parts.
        least = words * min(1, 0.99 * WIDTH / words.sum())
    tables: list[Table] = []
    for columns in _parts(least, labels):
        if tables:
            file.add("The same rows, continued", "Caption")
        part = [[row[column] for column in columns] for row in rows]
        widths = _fitted(least[columns], wanted[columns])
        tables.append(_add_part(file, part, widths, sum(column < labels for column in columns)))
    return tables


def _widths(column: Sequence[Cell]) -> tuple[float, float, float]:
    """What it needs so that no word breaks, to read well, and so that only its heading wraps."""

    def width(cell: Cell, texts: list[str]) -> float:
        return _TEXT.size * (cell.indent + max(map(ems, texts), default=0))

    words = max(width(cell, f"{_signed(cell)} {cell.detail}".split(" ")) for cell in column)
    lines = max((width(cell, [_signed(cell), cell.detail]) for cell in column[1:]), default=0)
    lines = min(_LONGEST_LINE, max(lines, width(column[0], [column[0].text]) / 2))
    # A sentence needs more than the width of its longest word.
    least = min(_LONGEST_WORD, max(words, lines / 2))
    return min(words, least) + _PADDING, least + _PADDING, max(least, lines) + _PADDING


def _parts(least: np.ndarray, labels: int) -> list[list[int]]:
    """The columns of each part. Labels that would take most of the page are not all repeated."""
    kept = [column for column in range(labels) if least[: column + 1].sum() <= 0.7 * WIDTH]
    others = np.arange(len(kept), len(least))
    for count in range(1, len(others) + 1):
        parts = [[*kept, *columns] for columns in np.array_split(others, count)]
        if all(least[columns].sum() <= WIDTH for columns in parts):
            return parts
    return [kept]


def _fitted(least: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if wanted.sum() <= WIDTH:
        return wanted * WIDTH / wanted.sum()
    return least + (wanted - least) * (WIDTH - least.sum()) / (wanted - least).sum()


def _add_part(file: WordFile, rows: Rows, widths: np.ndarray, labels: int) -> Table:
    table = file.body.add_table(0, len(widths))
    table.style, table.autofit = "Report Table", False
    # A new row's cells take these widths. Word reads the cells', and LibreOffice the columns'.
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Pt(width)
    for number, cells in enumerate(rows):
        row = table.add_row()
        marks = ["w:cantSplit"] if number else ["w:cantSplit", "w:tblHeader"]
        row._tr.get_or_add_trPr().extend(map(OxmlElement, marks))
        leads = number < (len(rows) - 1 if len(rows) <= _SHORT else 2)
        for index, (box, cell) in enumerate(zip(row._tr.tc_lst, cells, strict=True)):
            paragraph = Paragraph(box.p_lst[0], table)
            _fill(file, paragraph, cell, is_label=index < labels)
            if leads:
                paragraph.paragraph_format.keep_with_next = True
        file.room -= 5 + _TEXT.line * max(map(_lines, cells, widths))
    return table


def _fill(file: WordFile, paragraph: Paragraph, cell: Cell, is_label: bool) -> None:
    def shown(text: str) -> str:
        return clipped(text if is_label else with_minus_signs(text), LONGEST_SENTENCE)

    set_style(paragraph, "Table Text" if is_label else "Table Figure")
    if cell.indent:
        paragraph.paragraph_format.left_indent = Pt(_TEXT.size * cell.indent)
    file.write(paragraph, shown(_signed(cell)), "" if cell.tone == "neutral" else cell.tone.title())
    if cell.detail:
        paragraph.add_run().add_break()
        file.write(paragraph, shown(cell.detail), "Detail")


def _lines(cell: Cell, width: float) -> float:
    lengths = np.array([ems(cell.text), ems(cell.detail)]) * _TEXT.size
    return np.ceil(lengths / max(1, width - _PADDING)).sum()


def _signed(cell: Cell) -> str:
    return _SIGNS.get(cell.tone, "") + cell.text
