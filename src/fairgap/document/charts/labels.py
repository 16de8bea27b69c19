"""Fit users' labels into the margin of a figure, in any script."""

import unicodedata
from collections.abc import Sequence

from fairgap.core.words import clipped
from fairgap.document.text import LONGEST_SENTENCE, printable

# The characters kept on each side of the part in which long labels differ.
_CONTEXT = 8


def ems(text: str) -> float:
    """A generous width. It cannot be measured, since the reader's browser chooses the font."""
    return sum(map(_width, text))


def wrapped(text: str, room: float, most_lines: int = 2) -> list[str]:
    """Lines of at most `room` ems. What is cut is the middle: labels often differ at the end."""
    rest = printable(clipped(text, LONGEST_SENTENCE))
    lines: list[str] = []
    while ems(rest) > room and len(lines) < most_lines - 1:
        head = _start(rest, room)
        breaks = [rest.rfind(" ", 0, len(head) + 1), *(head.rfind(mark) + 1 for mark in "_-/")]
        lines.append(rest[: max(breaks)] if max(breaks) > len(head) // 3 else head)
        rest = rest[len(lines[-1]) :].lstrip()
    if ems(rest) > room:
        head = "" if lines else _start(rest, room / 2)
        rest = head + "…" + _start(rest[::-1], room - ems(head + "…"))[::-1]
    return [*lines, rest]


def distinct(labels: Sequence[str], room: float, most_lines: int = 2) -> list[list[str]]:
    """Each label wrapped. Those that would then look alike show the part in which they differ."""
    lines = {label: wrapped(label, room, most_lines) for label in labels}
    for shorten in (_differing_parts, _numbered):
        alike: dict[str, list[str]] = {}
        for label, shown in lines.items():
            alike.setdefault("".join(shown), []).append(label)
        for clashing in (group for group in alike.values() if len(group) > 1):
            for label, text in zip(clashing, shorten(clashing, list(lines)), strict=True):
                lines[label] = wrapped(text, room, most_lines)
    return [lines[label] for label in labels]


def _differing_parts(clashing: list[str], _: list[str]) -> list[str]:
    """From the start of the first word that differs, with a little of what follows."""
    same = _shared_start(clashing)
    start = max(same.rfind(" ") + 1, len(same) - _CONTEXT)
    ending = len(_shared_start([label[len(same) :][::-1] for label in clashing]))
    head = f"{same[:_CONTEXT]}…" if start > _CONTEXT else same[:start]
    cut = ending - _CONTEXT
    return [
        f"{head}{label[start:-cut]}…" if cut > 0 else head + label[start:] for label in clashing
    ]


def _shared_start(texts: Sequence[str]) -> str:
    first, last = min(texts), max(texts)
    differing = (at for at, pair in enumerate(zip(first, last, strict=False)) if pair[0] != pair[1])
    return first[: next(differing, len(first))]


def _numbered(clashing: list[str], labels: list[str]) -> list[str]:
    return [f"({labels.index(label) + 1}) {label}" for label in clashing]


def _start(text: str, room: float) -> str:
    for at, character in enumerate(text):
        room -= _width(character)
        if room < 0:
            return text[:at]
    return text


def _width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0.0
    if character in "MWmw…@%" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in " ijlft.,:;'()|!-":
        return 0.36
    return 0.72 if character.isupper() or not character.isascii() else 0.62
