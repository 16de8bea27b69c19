"""What a table seems to hold, and the error that offers it to a run which lacks a role."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fairgap.core.errors import InputError, preview
from fairgap.core.questions import Answer, as_call


@dataclass(frozen=True)
class Candidate:
    """A column that may play a part. `text` says what it holds, and `flags` would name it."""

    column: str
    text: str
    flags: list[str]


@dataclass(frozen=True)
class Section:
    """The candidates for one `part`, the likeliest first: outcome, groups, date or identifier."""

    part: str
    title: str
    candidates: list[Candidate]


@dataclass(frozen=True)
class Proposals:
    """`flags` complete the run, as `verb`. They are empty if a needed part has no candidate."""

    layout: str | None
    # What was looked at, and the layout in words.
    text: str
    sections: list[Section]
    verb: str
    flags: list[str]
    advice: str

    @property
    def keywords(self) -> dict[str, Any]:
        return Answer("", self.flags).keywords


class MissingRole(InputError):
    """A verb needs a column that the user did not name."""


class RolesProposed(InputError):
    """A verb needs a column that the user did not name, and `proposals` has the likely ones."""

    def __init__(self, reason: str, proposals: Proposals) -> None:
        self.reason, self.proposals = reason, proposals
        call = f"fairgap.{proposals.verb}(table, {as_call(Answer('', proposals.flags))})"
        super().__init__("\n".join(self.lines(lambda flags: as_call(Answer("", [*flags])), call)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.proposals)

    def lines(self, spell: Callable[[Sequence[str]], str], command: str) -> list[str]:
        """`spell` writes flags as the user will type them, and `command` is the whole run."""
        proposals = self.proposals
        lines = [proposals.text, self.reason]
        for section in proposals.sections:
            lines += ["", f"{section.title}:"]
            for candidate in section.candidates:
                name = spell(candidate.flags) if candidate.flags else preview([candidate.column])
                lines += [f"   {name}", f"       {candidate.text}"]
        return [*lines, "", proposals.advice, *([f"   {command}"] if proposals.flags else [])]
