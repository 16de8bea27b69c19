"""Where the table lies in a text file: its separator, its header and its first row."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from fairgap.core.arguments import as_names
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, count, note
from fairgap.table.formats.blocks import BadQuote, Row, parse_rows
from fairgap.table.formats.limits import MAX_COLUMNS, check_width
from fairgap.table.formats.margins import (
    filled,
    find_header,
    is_data,
    names_found,
    stands_out,
    subheadings,
    usual_width,
)
from fairgap.table.options import ReadOptions

SEPARATORS = ",;\t|"
_RARE_SEPARATORS = " :~^"
HEAD_ROWS = 300
_HEAD_CELLS = 50_000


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
    if not given and not any(names_found(row, expect) for row in cells):
        _refuse_other_separator(head, name, expect, separator)
    if named in rows:
        at, has_header = rows.index(named), True
    elif given:
        at, has_header = _first_of_headerless(cells, name, given, options)
    else:
        at, has_header = _header(cells, name, expect, options), True
    names = given or cells[at]
    start = at + has_header
    notes = [skipped_note("title_skipped", name, "above the table", cells[:at])] if at else []
    if has_header and (under := subheadings(cells[start:])):
        notes.append(
            skipped_note("subheading_skipped", name, "under the header", cells[start:][:under])
        )
        start += under
    width = _body_width(names, cells[start:])
    if given and cells[start:] and usual_width(cells[start:]) != width and not options.ragged:
        raise InputError(
            f"--columns gives {count(len(given), 'name')}, but the rows of {name} have "
            f"{count(usual_width(cells[start:]), 'cell')}."
        )
    above = rows[start - 1].end if has_header else rows[start].start
    header = rows[at] if has_header else None
    names = [*names, *[""] * width][:width]
    return Layout(separator, names, width, above, header, cells[start:], tuple(notes))


def quote_error(name: str, line: int) -> InputError:
    return InputError(
        f"Line {line:,} of {name} has a quote that does not close at the end of its cell. "
        'Close it, and write a quote within quotes as "".'
    )


def quoted_row(cells: Sequence[str]) -> str:
    return preview([" ".join(" ".join(cells).split())])


def skipped_note(code: str, name: str, what: str, rows: list[list[str]]) -> Finding:
    start = "starting with " if len(rows) > 1 else ""
    text = f"In {name}, skipped {count(len(rows), 'row')} {what}: {start}{quoted_row(rows[0])}."
    return note(code, text, file=name, rows=len(rows), first=" ".join(rows[0]).strip()[:200])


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
    """The one that shows the user's names, and then gives most rows the same number of cells."""
    scores = {}
    for separator in SEPARATORS:
        if separator not in head:
            continue
        rows = [row.cells for row in _first_rows(head, separator) if filled(row.cells)]
        width = usual_width(rows)
        if width > 1:
            even = [row for row in rows if abs(len(row) - width) <= 1 and len(row) > 1]
            found = max(names_found(row[:MAX_COLUMNS], expect) for row in even[:50])
            exact = sum(len(row) == width for row in even)
            scores[separator] = (width == given, found, exact, width)
    if not scores:
        return ","
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and "\t" not in best:
        raise InputError(
            f"The cells of {name} may be separated by {best[0]!r} or by {best[1]!r}. "
            "Name the right one with --separator."
        )
    return "\t" if "\t" in best else best[0]


def _refuse_other_separator(head: str, name: str, expect: Sequence[str], tried: str) -> None:
    """No cell is one of the user's names. Say so if another character would set them apart."""
    for line in head.splitlines()[:HEAD_ROWS]:
        for mark in filter(line.__contains__, SEPARATORS + _RARE_SEPARATORS):
            found = names_found(line.replace('"', "").split(mark, MAX_COLUMNS), expect)
            if mark != tried and found > (tried in line):
                flag = "--separator tab" if mark == "\t" else f"--separator {mark!r}"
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
    at = find_header(rows, expect)
    if options.header_row == 0:
        raise InputError("--header-row 0 says that there is no header. Give names with --columns.")
    if not names_found(rows[at], expect) and is_data(rows, at):
        raise InputError(
            f"{name} seems to have no header: it starts with {preview(rows[at], 4)}. Name its "
            f"{count(len(rows[at]), 'column')} with --columns a,b,c or the header with "
            "--header-row."
        )
    return at


def _first_of_headerless(
    rows: list[list[str]], name: str, given: list[str], options: ReadOptions
) -> tuple[int, bool]:
    """The first row under any title, and whether it is a header after all."""
    width = usual_width(rows)
    is_title = [len(row) == 1 < width and not options.ragged for row in rows]
    at = is_title.index(False)
    if options.header_row == 0:
        return at, False
    header = find_header(rows, given)
    if names_found(rows[header], given) == len(set(given)):
        if any(names_found([a], [b]) == 0 for a, b in zip(rows[header], given, strict=False)):
            raise InputError(f"{name} has these names in its header already. Leave out --columns.")
        return header, True
    if stands_out(rows, at):
        raise InputError(
            f"--columns is for a file with no header, but {name} starts with "
            f"{preview(rows[at], 4)}. Add --header-row 1 to replace those names, or "
            "--header-row 0 if they are data."
        )
    return at, False


def _body_width(names: list[str], rows: list[list[str]]) -> int:
    """The header's width, unless only the header, or only the rows, end with separators."""
    if not rows:
        return len(names)
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    if width < len(names):
        return len(names) if filled(names[width:]) else width
    surplus = any(filled(row[len(names) :]) for row in rows)
    return len(names) if surplus or agreeing < len(rows) * 0.8 else width
