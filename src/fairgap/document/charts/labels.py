"""Fit users' labels into the margin of a figure, in any script."""

import glob
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase
from functools import cache
from itertools import accumulate
from os.path import commonprefix

from fairgap.core.words import clipped
from fairgap.document.text import LONGEST_SENTENCE, printable

# The characters kept at the start of a long label, and on each side of the part that is its own.
_CONTEXT = 4
# A negation and its phrase. Cut inside one, a label could say the opposite.
_NEGATION = re.compile(r"(?i)(?<![a-z])(no[nt]?|never|without|except|excluding)(?![a-z])[^,;&]*")
_report_labels: ContextVar[frozenset[str]] = ContextVar("report_labels", default=frozenset())


@contextmanager
def distinct_among(labels: Iterable[str]) -> Iterator[None]:
    """No label drawn in the block is shortened into one that could be another of these."""
    token = _report_labels.set(frozenset(labels))
    try:
        yield
    finally:
        _report_labels.reset(token)


def ems(text: str) -> float:
    """A generous width of the text. It cannot be measured: the browser chooses the font."""
    return sum(map(_width, text))


def wrapped(text: str, room: float, most_lines: int = 2) -> list[str]:
    """The text in lines of at most `room` ems. If it is too long, whole words are left out."""
    text = _shown(text)
    words = _words(text, room)
    lines: list[str] = []
    while ems("".join(words)) > room:
        if len(lines) == most_lines - 1:
            left = room - ems("…")
            if _NEGATION.search(text):
                return [*lines, "".join(words[: _fitting(words, left)]) + "…"]
            return [*lines, _without_middle(words, left, starts_label=not lines)]
        taken = _fitting(words, room)
        lines.append("".join(words[:taken]).rstrip())
        words = words[taken:]
    return [*lines, "".join(words)]


def distinct(labels: Sequence[str], room: float, most_lines: int = 2) -> list[list[str]]:
    """Each label wrapped. One that could then be another shows where it differs, or a number."""
    unspaced = {
        label: _shown(label).replace(" ", "") for label in sorted({*labels, *_report_labels.get()})
    }

    def fitted(label: str) -> list[str]:
        lines = wrapped(label, room, most_lines)
        if lines != [label] and (lookalikes := _lookalikes(label, lines, unspaced)):
            lines = wrapped(_differing_part(label, lookalikes, room), room, most_lines)
            if _lookalikes(label, lines, unspaced):
                return wrapped(f"({list(unspaced).index(label) + 1}) {label}", room, most_lines)
        return lines

    return list(map(fitted, labels))


def _shown(text: str) -> str:
    return printable(clipped(text, LONGEST_SENTENCE))


def _words(text: str, room: float) -> list[str]:
    """Words with their separators. One too wide for a line is split at hyphens, or anywhere."""
    words = [text]
    for boundary in ("(?<=[ _/])", "(?<=-)", ""):
        parts = (re.split(boundary, word) if ems(f"{word}…") > room else [word] for word in words)
        words = [part for split in parts for part in split if part]
    return words


def _fitting(words: Iterable[str], room: float) -> int:
    """How many of the first words fit."""
    return bisect_right(list(accumulate(map(ems, words))), room)


def _without_middle(words: list[str], room: float, starts_label: bool) -> str:
    """A last line that keeps the end, where labels often differ."""
    head = max(_fitting(words, room / 2), 1) if starts_label else 0
    tail = len(words) - _fitting(reversed(words), room - ems("".join(words[:head])))
    return "".join([*words[:head], "…", *words[tail:]])


def _lookalikes(label: str, lines: list[str], unspaced: Mapping[str, str]) -> list[str]:
    """The other labels that these lines could stand for."""
    pattern = glob.escape("".join(lines).replace(" ", "")).replace("…", "*")
    return [
        other for other, text in unspaced.items() if other != label and fnmatchcase(text, pattern)
    ]


def _differing_part(label: str, others: list[str], room: float) -> str:
    """The label's first word, its negations, and the words in which it differs from the others."""
    texts = [_shown(text) for text in (label, *others)]
    start = len(commonprefix(texts))  # noqa: RUF071 (these are no paths)
    ending = commonprefix([text[start:][::-1] for text in texts])  # noqa: RUF071
    spans = [(0, _CONTEXT), (start - _CONTEXT, len(texts[0]) - len(ending) + _CONTEXT)]
    spans += [negation.span() for negation in _NEGATION.finditer(texts[0])]
    kept, offset = [], 0
    for word in _words(texts[0], room):
        is_needed = any(first - len(word) < offset < last for first, last in spans)
        kept.append(word if is_needed else "…")
        offset += len(word)
    return re.sub("…+", "…", "".join(kept))


@cache
def _width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0.0
    if character in "MWmw…@%" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in " ijlft.,:;'()|!-":
        return 0.36
    return 0.72 if character.isupper() or not character.isascii() else 0.62
