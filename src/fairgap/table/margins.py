"""Rows at the end of a file that are not data: notes and totals."""

import re
from collections.abc import Sequence

from fairgap.table.header import filled

MAX_FOOTER = 30
_TOTAL = re.compile(
    r"\s*(grand\s+)?(totals?|sum|mean|average|summe|gesamt|totaal|totale)\s*:?\s*", re.IGNORECASE
)


def footer_start(rows: Sequence[list[str]], width: int, sample: Sequence[list[str]]) -> int:
    """The index of the first row of the footer. `sample` holds rows from the top of the table."""
    start = len(rows)
    for at in reversed(range(max(len(rows) - MAX_FOOTER, 0), len(rows))):
        row = rows[at]
        if not filled(row):
            continue
        if not (_is_note(row, width, sample) or _is_total(row, [*sample[:20], *rows[:at]])):
            break
        start = at
    return start


def _is_note(row: list[str], width: int, sample: Sequence[list[str]]) -> bool:
    """Text alone in the first cell, which is unlike what that column holds."""
    if width == 1 or filled(row[1:]):
        return False
    firsts = [own[0].strip() for own in sample if filled(own[1:])]
    text = row[0].strip()
    if text in firsts or re.fullmatch(r"[-+]?[0-9.,]+", text):
        return False
    words = max((len(first.split()) for first in firsts), default=1)
    return len(row) == 1 or len(text.split()) > words + (words > 1)


def _is_total(row: list[str], others: Sequence[list[str]]) -> bool:
    column, label = next((at, cell) for at, cell in enumerate(row) if cell.strip())
    if not _TOTAL.fullmatch(label) or any(map(str.isalpha, "".join(row[column + 1 :]))):
        return False
    return not any(
        own is not row and own != row and own[column : column + 1] == [label] for own in others
    )
