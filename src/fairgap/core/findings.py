"""What a reader should know about the data or the result: facts, and a sentence made from them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Level = Literal["alert", "caution", "note"]
# Where a finding stands on a report's first screen: as the sentence that concludes, as the verdict
# on a requirement, under "Who fares worse?", "How sure is it?" or "What next?", or above them all
# as a doubt about how the table was read.
Place = Literal["conclusion", "verdict", "who", "sure", "next", "reading"]
LEVELS: tuple[Level, ...] = ("alert", "caution", "note")
_QUOTED = re.compile(r"""(?<!\w)('[^']*'|"[^"]*")""")
_ESCAPE = re.compile(r"(\\\\)| ?(?:(?:\\r)?\\n)+ ?")


@dataclass(frozen=True)
class Finding:
    """One thing that a reader should know. Programs read `code` and `facts`, and people `text`.

    Where a setting would mend the cause, the fact `flags` holds its words for the command line,
    such as ["--missing", "sex=Declined"], and the sentence needs none.
    """

    code: str
    text: str
    level: Level = "note"
    facts: Mapping[str, Any] = field(default_factory=dict, compare=False)
    place: Place | None = None

    def __post_init__(self) -> None:
        # To quote a wrapped header spells out its line break, where a reader expects a space.
        if "\\n" in self.text:
            object.__setattr__(self, "text", _QUOTED.sub(_unwrapped, self.text))

    def at(self, place: Place | None) -> "Finding":
        return replace(self, place=place)


def _unwrapped(quoted: re.Match[str]) -> str:
    return _ESCAPE.sub(lambda escape: escape[1] or " ", quoted[0])


def alert(code: str, text: str, /, **facts: Any) -> Finding:
    """Something to act on: a clear harm, a failure, or a reading that puts figures in doubt."""
    return Finding(code, text, "alert", facts)


def caution(code: str, text: str, /, **facts: Any) -> Finding:
    """Something to weigh before quoting a figure."""
    return Finding(code, text, "caution", facts)


def note(code: str, text: str, /, **facts: Any) -> Finding:
    """Something for the record."""
    return Finding(code, text, "note", facts)


def count(number: float, noun: str, plural: str | None = None) -> str:
    """'1 row', '1,204 rows'."""
    return f"{number:,.0f} {noun if round(number) == 1 else plural or noun + 's'}"
