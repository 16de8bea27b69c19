"""What a report holds, before it meets a medium. Every string in it is plain text.

A verb's page is `describe(result) -> Document` in `verbs/VERB/page`. The terminal, the HTML
page and the workbook all render that one description::

    def describe(result: PayResult) -> Document:
        return Document(
            result=result,
            kind="Pay gaps",
            title="Salary by sex",
            summary=summarise(result, "1,204 employees."),
            sections=sections(("gaps", "Gaps", "", gap_exhibits(result, result.comparisons))),
            making=Methodology([("Analysed", 1_200), ("No salary", 4)], ["What it assumes."]),
        )
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

from fairgap.core import numbers
from fairgap.core.findings import LEVELS, Finding, Level
from fairgap.core.provenance import command_line
from fairgap.core.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tone = Literal["good", "bad", "unsure", "marked", "neutral"]
# A finding that stands in the summary is not repeated under it.
Line = Finding | str
# No medium but the workbook shows more of a table than this.
MOST_ROWS = 400
_HEADINGS = {
    "alert": "Also to act on",
    "caution": "To weigh before quoting a figure",
    "note": "Notes for the record",
}


@dataclass(frozen=True)
class Cell:
    """Text straight from `core.numbers` or a `Unit` keeps its number, which a workbook stores."""

    text: str
    # Quieter text that follows.
    detail: str = ""
    tone: Tone = "neutral"
    indent: int = 0
    # The ends of the interval that `detail` spells out.
    limits: tuple[str, str] | None = None


Cells = list[str | Cell]


@dataclass(frozen=True)
class DisplayTable:
    """The first `labels` columns hold text, and the others figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    labels: int = 1
    # Whether a long table starts with only its first rows in view.
    folded: bool = True
    caption: str = ""
    # What the cells' intervals allow for, if it is more than chance at the document's confidence.
    interval: str = ""
    # Whether one screen shows all of it, because some rows are headings of others.
    whole: bool = False

    def cells(self, most: int | None = None) -> list[list[Cell]]:
        return [[as_cell(value) for value in row] for row in self.rows[:most]]


@dataclass(frozen=True)
class Exhibit:
    """A table, one line on how to read it, and perhaps a chart, which is drawn only on demand."""

    name: str
    title: str
    guide: str
    table: DisplayTable
    draw: "Callable[[], Figure] | None" = None
    notes: Sequence[str] = ()
    # A terminal prints the main tables unasked, as far as they fit on the screen.
    main: bool = False


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    exhibits: Sequence[Exhibit]
    opening: str = ""
    # They stand between the opening and the exhibits.
    paragraphs: Sequence[Line] = ()
    # Whether it follows the block to sign, with the methods.
    appendix: bool = False


@dataclass(frozen=True)
class Chart:
    """A plain picture of the main result, which a page sets beside the summary."""

    title: str
    draw: "Callable[[], Figure]"


@dataclass(frozen=True)
class Summary:
    """The first screen. It holds no flag, method's name or statistician's term."""

    # What was examined, in the user's words.
    examined: str
    # The weightiest first.
    results: Sequence[Line]
    # How sure they are, and whether the blanks could change them.
    certainty: Sequence[Line] = ()
    advice: Sequence[Line] = ()
    # The one sentence that concludes, which stands above the answers, and what else decides it.
    conclusion: Line = ""
    tone: Tone = "neutral"
    grounds: Sequence[Line] = ()
    question: str = "Who fares worse?"
    chart: Chart | None = None
    # It stands under the conclusion and its grounds, above the answers.
    table: Exhibit | None = None

    @property
    def lines(self) -> list[Line]:
        """Those under the conclusion."""
        return [*self.grounds, *self.results, *self.certainty, *self.advice]

    @property
    def answers(self) -> dict[str, Sequence[Line]]:
        asked = {self.question: self.results, "How sure is it?": self.certainty}
        asked["What next?"] = self.advice
        return {question: lines for question, lines in asked.items() if lines}


@dataclass(frozen=True)
class Methodology:
    """What a reader needs to check a result. Its provenance and column types are added to this."""

    # Each fate with its rows, those analysed last. They add up to the rows read.
    rows: Sequence[tuple[str, int]]
    assumptions: Sequence[str]
    facts: Mapping[str, str] = field(default_factory=dict)
    overlapping_rows: Sequence[tuple[str, int]] = ()


@dataclass(frozen=True, kw_only=True)
class Document:
    result: Result
    kind: str
    title: str
    summary: Summary
    sections: Sequence[Section]
    making: Methodology
    confidence: float = 0.95
    # Each role, and a name that may be empty. They close the body, before any appendix.
    signatures: Sequence[tuple[str, str]] = ()

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for section in self.sections for exhibit in section.exhibits]

    def numbered(self) -> list[tuple[str, Exhibit]]:
        """Each exhibit with its number, such as '2.1'."""
        return [
            (f"{chapter}.{place}", exhibit)
            for chapter, section in enumerate(self.sections, 1)
            for place, exhibit in enumerate(section.exhibits, 1)
        ]

    @property
    def labels(self) -> set[str]:
        """The names of groups, strata and columns, as its tables and findings hold them."""
        tables = [exhibit.table for exhibit in (self.summary.table, *self.exhibits) if exhibit]
        names = {
            as_cell(cell).text
            for table in tables
            for row in table.rows
            for cell in row[: table.labels]
        }
        facts = (fact for finding in self.result.findings for fact in finding.facts.values())
        return names | {fact for fact in facts if isinstance(fact, str)}

    @property
    def further_findings(self) -> dict[str, list[Finding]]:
        """Those of each level that has any, under its heading."""
        return {_HEADINGS[level]: found for level in LEVELS if (found := self.further(level))}

    @property
    def doubts(self) -> list[Finding]:
        """Warnings about how the table was read. They stand above the results."""
        warnings = (*self._unplaced("alert"), *self._unplaced("caution"))
        return [finding for finding in warnings if finding.place == "reading"]

    @property
    def settled(self) -> list[Finding]:
        """The doubts that the table itself settled. They stand under the first answers."""
        return [finding for finding in self._unplaced("note") if finding.place == "reading"]

    def further(self, level: Level) -> list[Finding]:
        """The findings of this level that the first screen leaves to be told."""
        return [finding for finding in self._unplaced(level) if finding.place != "reading"]

    def interval_of(self, table: DisplayTable) -> str:
        """What the intervals in a table are, in words. Empty if it has none."""
        if not any(cell.limits and cell.detail for row in table.cells() for cell in row):
            return ""
        allowing = table.interval or "allowing for chance"
        return f"{numbers.level(self.confidence)} range, {allowing}"

    def _unplaced(self, level: Level) -> list[Finding]:
        shown = [self.summary.conclusion, *self.summary.lines]
        shown += [line for section in self.sections for line in section.paragraphs]
        return [
            found for found in self.result.findings if found.level == level and found not in shown
        ]


def text_of(line: Line) -> str:
    return line if isinstance(line, str) else line.text


def remedy_of(line: Line, full_names: Mapping[str, str] | None = None) -> tuple[str, str] | None:
    """What to do with it, and the text to type: a finding's `flags`, or its whole `command`."""
    facts = {} if isinstance(line, str) else line.facts
    for fact, action in (("command", "Run"), ("flags", "Run again with"), ("undo", "To undo, add")):
        if facts.get(fact):
            words = list(map(str, facts[fact]))
            if fact == "command" and full_names:
                # The first argument after the verb is the file.
                words[2:3] = [full_names.get(word, word) for word in words[2:3]]
                words[1:] = [
                    full_names.get(word, word) if flag == "--join" else word
                    for flag, word in pairwise(words)
                ]
            return action, command_line(words)
    return None


def as_cell(value: str | Cell) -> Cell:
    return Cell(value) if isinstance(value, str) else value


def estimate(
    record: Mapping[str, Any], form: numbers.Form = numbers.decimal, name: str = "estimate"
) -> Cell:
    """A record's figure over its interval."""
    value, low, high = numbers.ends(record, name)
    return Cell(form(value), numbers.span(low, high, form), limits=(form(low), form(high)))


def sections(*parts: tuple[str, str, str, Iterable[Exhibit]]) -> list[Section]:
    """From each name, title, opening and exhibits, the sections that have something to show."""
    made = (Section(name, title, list(shown), opening) for name, title, opening, shown in parts)
    return [section for section in made if section.exhibits]
