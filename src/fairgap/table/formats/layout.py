"""Where the table lies in a text file: its separator, its header, its first row and its footer."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from fairgap.core.arguments import as_names
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, count, note
from fairgap.core.provenance import command_line
from fairgap.core.questions import LayoutInDoubt
from fairgap.table.columns.blanks import DEFAULT_MARKERS
from fairgap.table.columns.labels import label_key
from fairgap.table.formats.blocks import BadQuote, Row, parse_rows
from fairgap.table.formats.limits import MAX_COLUMNS, check_width
from fairgap.table.formats.registers import find_register
from fairgap.table.options import ReadOptions

SEPARATORS = ",;\t|"
_RARE_SEPARATORS = " :~^"
HEAD_ROWS = 300
_HEAD_CELLS = 50_000
Rows = Sequence[Sequence[str]]
_NUMBER = re.compile(r"\s*[-+]?[0-9.,]*[0-9]\s*")
_BRACKETED = re.compile(r"\s*[(\[][^0-9]*[)\]]\s*")
_RULE = re.compile(r"\s*:?[-=+]{3,}:?\s*")
_BLANK = {"", *map(label_key, DEFAULT_MARKERS)}
MAX_FOOTER = 30
_TOTAL = re.compile(
    r"\s*(grand\s+)?(totals?|sum|mean|average|summe|gesamt|totaal|totale)\s*:?\s*", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    # The number of cells in a row of data. A separator at the end of each adds one.
    width: int
    lines_above: int
    # The header as the file has it, to recognise where it is repeated.
    header: Row | None
    sample: list[list[str]]
    notes: tuple[Finding, ...]


def find_layout(head: str, name: str, options: ReadOptions, expect: Sequence[str]) -> Layout:
    """Read the layout from the first lines. `expect` holds names that the user gave."""
    given = as_names(options.columns)
    head = head.replace("\n\ufeff", "\n")
    declared = re.match(r'"?sep=([ -~\t])"?[,;\t]*[\r\n]', head, re.IGNORECASE)
    separator = options.separator or (declared[1] if declared else None)
    separator = separator or _choose_separator(head, name, expect, len(given))
    rows = _first_rows(head, separator, options.header_row or 0)
    named = _named_row(rows, name, options.header_row)
    rows = [row for row in rows[bool(declared) :] if filled(row.cells)]
    if not rows:
        if '"' in head and head.strip('",;|\t\r\n '):
            raise quote_error(name, 1)
        raise InputError(f"{name} is empty.")
    cells = [row.cells for row in rows]
    check_width(name, usual_width(cells))
    register = None if given or named else find_register(cells)
    if not (given or register) and not any(names_found(row, expect) for row in cells):
        _refuse_other_separator(head, name, expect, separator)
    if named in rows:
        top, has_header = rows.index(named), True
    elif register:
        (given, top), has_header = register, False
    elif given:
        top, has_header = _first_of_headerless(cells, name, given, options)
    else:
        top, has_header = _header(cells, name, expect, options), True
    names = given or cells[top]
    start = top + has_header
    notes = [skipped_note("title_skipped", name, "above the table", rows[:top])] if top else []
    if has_header and (under := subheadings(cells[start:])):
        skipped = rows[start : start + under]
        notes.append(skipped_note("subheading_skipped", name, "under the header", skipped))
        start += under
    width = _body_width(names, cells[start:])
    is_checked = options.columns and not options.ragged
    if is_checked and cells[start:] and usual_width(cells[start:]) != width:
        raise InputError(
            f"--columns gives {count(len(given), 'name')}, but the rows of {name} have "
            f"{count(usual_width(cells[start:]), 'cell')}."
        )
    above = rows[start - 1].end if has_header else rows[start].start
    header = rows[top] if has_header else None
    names = [*names, *[""] * width][:width]
    return Layout(separator, names, width, above, header, cells[start:], tuple(notes))


def quote_error(name: str, line: int) -> InputError:
    return InputError(
        f"Line {line:,} of {name} has a quote that does not close at the end of its cell. "
        'Close it, and write a quote within quotes as "".'
    )


def quoted_row(cells: Sequence[str]) -> str:
    return preview([" ".join(" ".join(cells).split())])


def skipped_note(code: str, name: str, what: str, rows: list[Row], lines_above: int = 0) -> Finding:
    """Reports get circulated, and such lines may name people, so only their numbers are given."""
    first, last = lines_above + rows[0].start + 1, lines_above + rows[-1].end
    lines = f"line {first:,}" if first == last else f"lines {first:,} to {last:,}"
    text = f"In {name}, skipped {count(len(rows), 'row')} {what}: {lines}."
    return note(code, text, file=name, rows=len(rows), first_line=first, last_line=last)


def _first_rows(head: str, separator: str, extra: int = 0) -> list[Row]:
    rows, cells = [], 0
    with suppress(BadQuote):  # The whole file is parsed later, and the line is named then.
        for row in islice(parse_rows(head, separator), HEAD_ROWS + extra):
            rows.append(row)
            cells += len(row.cells)
            if cells > _HEAD_CELLS * 30 or (cells > _HEAD_CELLS and len(rows) > 30 + extra):
                break
    return rows


def _choose_separator(head: str, name: str, expect: Sequence[str], given: int) -> str:
    """The separator that shows the user's names, and then gives most rows the same width."""
    scores = {}
    for separator in SEPARATORS:
        if separator not in head:
            continue
        rows = [row.cells for row in _first_rows(head, separator) if filled(row.cells)]
        width = usual_width(rows)
        if width > 1:
            even = [row for row in rows if abs(len(row) - width) <= 1 and len(row) > 1]
            named = max(names_found(row[:MAX_COLUMNS], expect) for row in even[:50])
            exact = sum(len(row) == width for row in even)
            scores[separator] = (width == given, named, exact, width)
    if not scores:
        return ","
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and "\t" not in best:
        raise LayoutInDoubt.of(
            f"The cells of {name} may be separated by {best[0]!r} or by {best[1]!r}.",
            "Name the right one with --separator.",
            "Which is it?",
            {f"By {separator!r}": ["--separator", separator] for separator in best},
        )
    return "\t" if "\t" in best else best[0]


def _refuse_other_separator(head: str, name: str, expect: Sequence[str], tried: str) -> None:
    """Refuse a file in which only another separator than `tried` shows the user's names."""
    for line in head.splitlines()[:HEAD_ROWS]:
        for mark in filter(line.__contains__, SEPARATORS + _RARE_SEPARATORS):
            named = names_found(line.replace('"', "").split(mark, MAX_COLUMNS), expect)
            if mark != tried and named > (tried in line):
                flag = command_line(["--separator", "tab" if mark == "\t" else mark])
                raise InputError(
                    f"The columns of {name} seem to be separated by {mark!r}. If so, pass {flag}."
                )


def _named_row(rows: list[Row], name: str, number: int | None) -> Row | None:
    if not number:
        return None
    row = next((row for row in rows if row.start < number <= row.end), None)
    if row is None or not filled(row.cells):
        raise InputError(f"--header-row is {number}, but {name} has no names in that row.")
    return row


def _header(rows: list[list[str]], name: str, expect: Sequence[str], options: ReadOptions) -> int:
    index = find_header(rows, expect)
    if options.header_row == 0:
        raise InputError("--header-row 0 says that there is no header. Give names with --columns.")
    if not names_found(rows[index], expect) and is_data(rows, index):
        numbered = ",".join(f"Column {number + 1}" for number in range(len(rows[index])))
        raise LayoutInDoubt.of(
            f"{name} seems to have no header: it starts with {preview(rows[index], 4)}.",
            f"Name its {count(len(rows[index]), 'column')} with --columns a,b,c or the header with "
            "--header-row.",
            "Does a row hold the names of the columns?",
            {
                "No, number the columns": ["--columns", numbered, "--header-row", "0"],
                "Yes, the first row does": ["--header-row", "1"],
            },
        )
    return index


def _first_of_headerless(
    rows: list[list[str]], name: str, given: list[str], options: ReadOptions
) -> tuple[int, bool]:
    """The first row under any title, and whether it is a header after all."""
    width = usual_width(rows)
    is_title = [len(row) == 1 < width and not options.ragged for row in rows]
    first = is_title.index(False)
    if options.header_row == 0:
        return first, False
    header = find_header(rows, given)
    if names_found(rows[header], given) == len(set(given)):
        if any(names_found([a], [b]) == 0 for a, b in zip(rows[header], given, strict=False)):
            raise InputError(f"{name} has these names in its header already. Leave out --columns.")
        return header, True
    if stands_out(rows, first):
        raise InputError(
            f"--columns is for a file with no header, but {name} starts with "
            f"{preview(rows[first], 4)}. Add --header-row 1 to replace those names, or "
            "--header-row 0 if they are data."
        )
    return first, False


def _body_width(names: list[str], rows: list[list[str]]) -> int:
    """The header's width, unless only the header, or only the rows, end with separators."""
    if not rows:
        return len(names)
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    if width < len(names):
        return len(names) if filled(names[width:]) else width
    surplus = any(filled(row[len(names) :]) for row in rows)
    return len(names) if surplus or agreeing < len(rows) * 0.8 else width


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
    used = len({index for row in rows for index, cell in enumerate(row[:width]) if cell.strip()})
    wide = [index for index, row in enumerate(rows) if filled(row) * 2 > used] or [0]
    wanted = set(map(label_key, expect))
    best, best_score = None, (0, 0)
    for index, row in enumerate(rows if wanted else ()):
        if index not in wide and (index > wide[0] or len(row) != width):
            continue
        keys = set(map(label_key, row)) & wanted
        # A value that was typed in place of a column's name must not make its row the header.
        if not keys or (index > wide[0] and keys != wanted and not _holds_names(rows, index)):
            continue
        if index not in wide and len(keys) < 2:
            continue
        score = (len(keys), filled(row) if index == wide[0] or _holds_names(rows, index) else 0)
        if score > best_score:
            best, best_score = index, score
        if len(keys) == len(wanted) and filled(row) >= used:
            break
    return _likeliest(rows, wide) if best is None else best


def is_data(rows: Rows, index: int) -> bool:
    """Whether a row is just like those below it."""
    row = rows[index]
    alike = sum(_is_value(rows, index, column) for column in range(len(row)))
    return alike * 2 > filled(row) and not stands_out(rows, index)


def stands_out(rows: Rows, index: int) -> bool:
    """Whether a row has words where the rows below it have only numbers."""
    for column, cell in enumerate(rows[index]):
        below = [text for text in _below(rows, index, column) if text.strip()]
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
    """The likeliest header row. A title, or a row of group names, has fewer different cells."""
    best, most = wide[0], 0
    for index in wide[:30]:
        row = rows[index]
        # pandas and R leave the first column, the row names, unnamed.
        has_row_names = filled(row[1:]) == len(row) - 1 == filled(row)
        size = len({cell.strip() for cell in row} - {""}) + has_row_names
        if size > most and _holds_names(rows, index):
            best = index
            if stands_out(rows, index) and not (
                index + 1 < len(rows) and _holds_names(rows, index + 1)
            ):
                break
        most = max(most, size)
    return best


def _holds_names(rows: Rows, index: int) -> bool:
    return not any(_is_value(rows, index, column) for column in range(len(rows[index])))


def _is_value(rows: Rows, index: int, column: int) -> bool:
    """Whether a cell is a number, or a label that its column holds again."""
    cell = rows[index][column]
    return bool(cell.strip() and (_NUMBER.fullmatch(cell) or cell in _below(rows, index, column)))


def _below(rows: Rows, index: int, column: int) -> list[str]:
    return [row[column] for row in rows[index + 1 :] if column < len(row) and row != rows[index]]


def footer_start(rows: Sequence[list[str]], width: int, sample: Sequence[list[str]]) -> int:
    """The index of the first row of the footer. `sample` holds rows from the top of the table."""
    start = len(rows)
    for index in reversed(range(max(len(rows) - MAX_FOOTER, 0), len(rows))):
        row = rows[index]
        if not filled(row):
            continue
        if not (_is_note(row, width, sample) or _is_total(row, [*sample[:20], *rows[:index]])):
            break
        start = index
    return start


def _is_note(row: list[str], width: int, sample: Sequence[list[str]]) -> bool:
    """Whether a row has text in its first cell alone, unlike what that column holds."""
    if width == 1 or filled(row[1:]):
        return False
    firsts = [other[0].strip() for other in sample if filled(other[1:])]
    text = row[0].strip()
    if text in firsts or re.fullmatch(r"[-+]?[0-9.,]+", text):
        return False
    words = max((len(first.split()) for first in firsts), default=1)
    return len(row) == 1 or len(text.split()) > words + (words > 1)


def _is_total(row: list[str], others: Sequence[list[str]]) -> bool:
    column, label = next((place, cell) for place, cell in enumerate(row) if cell.strip())
    if not _TOTAL.fullmatch(label) or any(map(str.isalpha, "".join(row[column + 1 :]))):
        return False
    return not any(other != row and other[column : column + 1] == [label] for other in others)
