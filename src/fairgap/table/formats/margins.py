"""The rows around the data: which of the first is the header, and which of the last are notes."""

import re
from collections import Counter
from collections.abc import Sequence

from fairgap.table.columns.blanks import DEFAULT_MARKERS
from fairgap.table.columns.labels import label_key

Rows = Sequence[Sequence[str]]
_NUMBER = re.compile(r"\s*[-+]?[0-9.,]*[0-9]\s*")
_BRACKETED = re.compile(r"\s*[(\[][^0-9]*[)\]]\s*")
_RULE = re.compile(r"\s*:?[-=+]{3,}:?\s*")
_BLANK = {"", *map(label_key, DEFAULT_MARKERS)}
MAX_FOOTER = 30
_TOTAL = re.compile(
    r"\s*(grand\s+)?(totals?|sum|mean|average|summe|gesamt|totaal|totale)\s*:?\s*", re.IGNORECASE
)


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def usual_width(rows: Rows) -> int:
    """The number of cells in the rows that hold most of them: titles count for little."""
    widths = Counter(map(len, rows))
    shared = [width for width in widths if widths[width] > 1 and width > 1]
    if shared and (len(rows[0]) > 1 or len(rows[-1]) > 1 or widths[1] < len(rows) * 0.7):
        usual = max(shared, key=lambda width: (widths[width] * width, width))
        if widths[usual] * 20 >= len(rows):
            return usual
    return max(widths, key=lambda width: (widths[width], width), default=0)


def names_found(cells: Sequence[str], expect: Sequence[str]) -> int:
    if not expect:
        return 0
    return len(set(map(label_key, expect)).intersection(map(label_key, cells)))


def find_header(rows: Rows, expect: Sequence[str]) -> int:
    """The first row that holds the expected names; failing that, the one that looks the part."""
    width = usual_width(rows)
    used = len({at for row in rows for at, cell in enumerate(row[:width]) if cell.strip()})
    wide = [at for at, row in enumerate(rows) if filled(row) * 2 > used] or [0]
    wanted = set(map(label_key, expect))
    best, best_score = None, (0, 0)
    for at, row in enumerate(rows if wanted else ()):
        if at not in wide and (at > wide[0] or len(row) != width):
            continue
        keys = set(map(label_key, row)) & wanted
        # A value that was typed in place of a column's name must not make its row the header.
        if not keys or (at > wide[0] and keys != wanted and not _holds_names(rows, at)):
            continue
        if at not in wide and len(keys) < 2:
            continue
        score = (len(keys), filled(row) if at == wide[0] or _holds_names(rows, at) else 0)
        if score > best_score:
            best, best_score = at, score
        if len(keys) == len(wanted) and filled(row) >= used:
            break
    return _likeliest(rows, wide) if best is None else best


def is_data(rows: Rows, at: int) -> bool:
    """Whether a row is just like those below it."""
    row = rows[at]
    alike = sum(_is_value(rows, at, column) for column in range(len(row)))
    return alike * 2 > filled(row) and not stands_out(rows, at)


def stands_out(rows: Rows, at: int) -> bool:
    """Whether a row has words where the rows below it have only numbers."""
    for column, cell in enumerate(rows[at]):
        below = [text for text in _below(rows, at, column) if text.strip()]
        is_word = any(map(str.isalpha, cell)) and label_key(cell) not in _BLANK
        if is_word and len(below) > 1 and all(map(_NUMBER.fullmatch, below)):
            return True
    return False


def subheadings(rows: Rows) -> int:
    """How many of the rows under the header still describe the columns."""
    # Qualtrics puts each question's wording, and then its identifier, under the names.
    if len(rows) > 1 and all(cell.startswith('{"ImportId":') for cell in rows[1]):
        return 2
    is_rule = len(rows) > 1 and all(_RULE.fullmatch(cell) for cell in rows[0] if cell.strip())
    return int((is_rule and rows[0] not in rows[1:]) or _holds_units(rows))


def _holds_units(rows: Rows) -> bool:
    """Whether the first row has only the likes of '(years)', or of 'kg' above numbers."""

    def is_unit(column: int, cell: str) -> bool:
        below = [row[column] for row in rows[1:] if column < len(row)]
        values = [text for text in below if label_key(text) not in _BLANK]
        if _BRACKETED.fullmatch(cell):
            return not any(map(_BRACKETED.fullmatch, values))
        is_word = label_key(cell) not in _BLANK and not re.match(r"\W*\d", cell)
        return is_word and len(values) > 2 and all(map(_NUMBER.fullmatch, values))

    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    return all(is_unit(column, cell) for column, cell in enumerate(rows[0]) if cell.strip())


def _likeliest(rows: Rows, wide: list[int]) -> int:
    """A title, or a row of group names, has fewer different cells than the header under it."""
    best, most = wide[0], 0
    for at in wide[:30]:
        row = rows[at]
        # pandas and R leave the first column, the row names, unnamed.
        size = len({cell.strip() for cell in row} - {""}) + (
            filled(row[1:]) == len(row) - 1 == filled(row)
        )
        if size > most and _holds_names(rows, at):
            best = at
            if stands_out(rows, at) and not (at + 1 < len(rows) and _holds_names(rows, at + 1)):
                break
        most = max(most, size)
    return best


def _holds_names(rows: Rows, at: int) -> bool:
    return not any(_is_value(rows, at, column) for column in range(len(rows[at])))


def _is_value(rows: Rows, at: int, column: int) -> bool:
    """A number, or a label that its column holds again."""
    cell = rows[at][column]
    return bool(cell.strip() and (_NUMBER.fullmatch(cell) or cell in _below(rows, at, column)))


def _below(rows: Rows, at: int, column: int) -> list[str]:
    return [row[column] for row in rows[at + 1 :] if column < len(row) and row != rows[at]]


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
    firsts = [other[0].strip() for other in sample if filled(other[1:])]
    text = row[0].strip()
    if text in firsts or re.fullmatch(r"[-+]?[0-9.,]+", text):
        return False
    words = max((len(first.split()) for first in firsts), default=1)
    return len(row) == 1 or len(text.split()) > words + (words > 1)


def _is_total(row: list[str], others: Sequence[list[str]]) -> bool:
    column, label = next((at, cell) for at, cell in enumerate(row) if cell.strip())
    if not _TOTAL.fullmatch(label) or any(map(str.isalpha, "".join(row[column + 1 :]))):
        return False
    return not any(other != row and other[column : column + 1] == [label] for other in others)
