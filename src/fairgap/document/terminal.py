"""A result on a terminal: one screen, or everything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.text import Text

from fairgap.core.findings import LEVELS, count
from fairgap.core.words import clipped
from fairgap.document import making
from fairgap.document.document import (
    MOST_ROWS,
    Cell,
    DisplayTable,
    Document,
    Exhibit,
    Line,
    Section,
    remedy_of,
    text_of,
)
from fairgap.document.text import LONGEST_LABEL, LONGEST_SENTENCE, console, plain, printable

SCREEN_LINES, SCREEN_ROWS, SCREEN_FINDINGS = 42, 10, 2
_WRAPPED_LABEL = 28
_STYLES = {"good": "bold green", "bad": "bold red", "unsure": "bold yellow", "marked": "bold"}


def show(document: Document, full: bool = False, file: IO[str] | None = None) -> None:
    """Print the summary and the main tables, or with `full` every finding and table."""
    screen = console(file)
    blocks = list(_summary(document, screen.width))
    blocks += _everything(document, screen.width) if full else _one_screen(document, screen, blocks)
    for at, block in enumerate(blocks):
        if at:
            screen.print()
        # Uncropped, so that a long command stays on one line and can be copied.
        screen.print(block, crop=False)


def say(title: str, *sentences: str, command: str) -> None:
    """Print a few words after a report, and a command to copy."""
    console().print(Group("", _lines(None, title, sentences), _command(command)), crop=False)


def _command(text: str) -> Text:
    return Text(printable(f"    {text}"), "cyan", no_wrap=True, overflow="ignore")


def _summary(document: Document, width: int) -> Iterator[RenderableType]:
    summary = document.summary
    yield plain(document.title, "bold underline")
    if document.doubts:
        yield _lines(document, "Check first how the table was read", document.doubts, "bold red")
    yield _lines(
        document, text_of(summary.conclusion), summary.grounds, _STYLES.get(summary.tone, "bold")
    )
    if summary.table:
        yield _exhibit(document, summary.table, width)
    for question, lines in summary.answers.items():
        yield _lines(document, question, lines)
    if document.settled:
        yield _lines(document, "How the table was read", document.settled)
    yield plain(summary.examined, "dim")


def _one_screen(
    document: Document, screen: Console, above: Sequence[RenderableType]
) -> list[RenderableType]:
    alerts, cautions, notes = map(document.further, LEVELS)

    def height(*blocks: RenderableType) -> int:
        return sum(len(screen.render_lines(block)) + 1 for block in blocks)

    main = (exhibit for exhibit in document.exhibits if exhibit.main)
    waiting = (_exhibit(document, exhibit, screen.width, full=False) for exhibit in main)
    # The first table and the alerts are always shown. The rest is shown as far as it fits.
    tables, shown = list(islice(waiting, 1)), (alerts + cautions)[:SCREEN_FINDINGS]
    room = SCREEN_LINES - height(*above, *tables)
    while len(shown) > len(alerts) and height(_lines(document, "Also", shown)) > room:
        shown.pop()
    blocks = [_lines(document, "Also", shown)] if shown else []
    room -= height(*blocks)
    for table in waiting:
        room -= height(table)
        if room < 0:
            break
        tables.append(table)
    blocks += tables
    left = {
        "more alert": len(alerts[len(shown) :]),
        "other finding": len([found for found in cautions + notes if found not in shown]),
        "more table": len(document.exhibits) - len(tables),
    }
    if hidden := [count(number, noun) for noun, number in left.items() if number]:
        blocks.append(plain(f"Not shown: {', '.join(hidden)}. Add --full to see them.", "dim"))
    return blocks


def _everything(document: Document, width: int) -> list[RenderableType]:
    blocks = [
        _lines(document, title, findings) for title, findings in document.further_findings.items()
    ]
    for section in (each for each in document.sections if not each.appendix):
        blocks += _section(document, section, width)
    blocks += _prose(*(f"{role}: {name}" for role, name in document.signatures if name))
    for section in (each for each in document.sections if each.appendix):
        blocks += _section(document, section, width)
    facts = [f"{name}: {text}" for name, text in document.making.facts.items()]
    blocks.append(Group(plain("How it was made", "bold underline"), *_prose(*facts)))
    blocks += [_exhibit(document, exhibit, width) for exhibit in making.accounts(document)]
    if document.making.assumptions:
        blocks.append(_lines(document, "Assumptions", document.making.assumptions))
    return blocks


def _section(document: Document, section: Section, width: int) -> list[RenderableType]:
    prose = _prose(section.opening, *map(text_of, section.paragraphs))
    tables = (_exhibit(document, exhibit, width) for exhibit in section.exhibits)
    return [Group(plain(section.title, "bold underline"), *prose), *tables]


@dataclass(frozen=True)
class _Bullet:
    text: str

    def __rich_console__(self, screen: Console, options: ConsoleOptions) -> Iterator[Text]:
        for at, line in enumerate(plain(self.text).wrap(screen, max(options.max_width - 2, 1))):
            yield Text(("  " if at else "- ") + line.plain.rstrip())


def _lines(
    document: Document | None, title: str, lines: Sequence[Line], style: str = "bold"
) -> RenderableType:
    parts: list[RenderableType] = [plain(title, style)]
    full_names = document.result.provenance.full_names if document else None
    for line in lines:
        parts.append(_Bullet(text_of(line)))
        if remedy := remedy_of(line, full_names):
            parts.append(_command(clipped(": ".join(remedy), LONGEST_SENTENCE)))
    return Group(*parts)


def _exhibit(document: Document, exhibit: Exhibit, width: int, full: bool = True) -> RenderableType:
    table = exhibit.table
    if full or table.whole:
        rows = table.cells(MOST_ROWS)
    else:
        rows = _narrowed(table, _cited_first(document, table), width)
    blocks = _column_blocks(table, rows, width) if table.whole else [(table, rows)]
    grids = [_grid(*block, flat=_width(*block) <= width) for block in blocks]
    interval = document.interval_of(replace(table, rows=rows))
    under = [f"In brackets: the {interval}." if interval else "", table.caption]
    if document.interval_of(table) and not interval:
        under.append("--full adds the ranges.")
    if hidden := len(table.rows) - len(rows):
        under.append(f"{count(hidden, 'more row')} not shown.")
    guide, notes = (exhibit.guide, exhibit.notes) if full else ("", ())
    return Group(
        plain(exhibit.title, "bold"),
        *_prose(guide),
        *grids,
        *_prose(" ".join(filter(None, [*under, *notes])), style="dim"),
    )


def _prose(*texts: str, style: str = "") -> list[Text]:
    return [plain(text, style) for text in texts if text]


def _cited_first(document: Document, table: DisplayTable) -> list[list[Cell]]:
    """A screenful of rows in their order, which keeps the groups that the summary names."""
    shown = (line for line in document.summary.results if not isinstance(line, str))
    cited = {line.facts.get(side) for line in shown for side in ("group", "reference")}
    rows = table.cells()
    kept = sorted(range(len(rows)), key=lambda at: rows[at][0].text not in cited)[:SCREEN_ROWS]
    return [rows[at] for at in sorted(kept)]


def _narrowed(table: DisplayTable, rows: list[list[Cell]], width: int) -> list[list[Cell]]:
    """Without intervals, from the left, until a row fits on a line. The last column keeps its."""
    for column in range(table.labels, len(table.header) - 1):
        if _width(table, rows) <= width:
            break
        for row in rows:
            if row[column].limits:
                row[column] = Cell(row[column].text)
    return rows


def _column_blocks(
    table: DisplayTable, rows: list[list[Cell]], width: int
) -> list[tuple[DisplayTable, list[list[Cell]]]]:
    """The columns that fit, and under them the others with the labels again. No figure folds."""

    def block(figures: Sequence[int]) -> tuple[DisplayTable, list[list[Cell]]]:
        columns = [*range(table.labels), *figures]
        header = [table.header[column] for column in columns]
        return replace(table, header=header), [[row[column] for column in columns] for row in rows]

    runs: list[list[int]] = [[]]
    for column in range(table.labels, len(table.header)):
        if runs[-1] and _width(*block([*runs[-1], column])) > width:
            runs.append([])
        runs[-1].append(column)
    return list(map(block, runs))


def _width(table: DisplayTable, rows: list[list[Cell]]) -> int:
    """The least width that keeps each figure on one line. A long label may take two."""
    lengths = [[_cell(cell, " ").cell_len for cell in row] for row in rows]
    widths = [max(column) for column in zip(map(cell_len, table.header), *lengths, strict=True)]
    widths[0] = min(widths[0], _WRAPPED_LABEL)
    return sum(widths) + 2 * (len(widths) - 1)


def _grid(table: DisplayTable, rows: list[list[Cell]], flat: bool) -> rich.table.Table:
    grid = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for at, title in enumerate(table.header):
        grid.add_column(
            plain(clipped(title, LONGEST_LABEL)),
            justify="left" if at < table.labels else "right",
            overflow="fold",
            no_wrap=flat and at > 0,
        )
    for row in rows:
        grid.add_row(*(_cell(cell, " " if flat else "\n") for cell in row))
    return grid


def _cell(cell: Cell, before_detail: str) -> Text:
    text = plain(" " * cell.indent + clipped(cell.text, LONGEST_LABEL), _STYLES.get(cell.tone, ""))
    if cell.detail:
        text += Text(before_detail) + plain(f"({clipped(cell.detail, LONGEST_LABEL)})", "dim")
    return text
