"""Users' text on a terminal or a page."""

import re
import shutil
from collections.abc import Iterable
from typing import IO

from rich.console import Console
from rich.text import Text

from fairgap.core.words import clipped

WIDTH = 100
# In characters. A cell of the table may hold a megabyte, and a sentence may quote it.
LONGEST_LABEL, LONGEST_SENTENCE = 160, 1_500
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LETTERS = f"{RIGHT_TO_LEFT.pattern}+"
_RIGHT_TO_LEFT_WORDS = f"{_LETTERS}(?:[-_/.'\" \u200c\u200d]+{_LETTERS})*"
_LINE_BREAK = re.compile(r" ?(\r?\n)+ ?")
# Control characters, and the marks that reorder text, could rewrite what the terminal shows.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """On one line: a break, as in a spreadsheet's wrapped header, is a space."""
    text = _LINE_BREAK.sub(" ", text)
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def right_to_left_names(labels: Iterable[str]) -> re.Pattern[str]:
    """A pattern that captures each right-to-left label whole, and any other such words."""
    names = {printable(label) for label in labels if RIGHT_TO_LEFT.search(label)}
    whole = [re.escape(name) for name in sorted(names, key=lambda name: (-len(name), name))]
    return re.compile(f"({'|'.join([*whole, _RIGHT_TO_LEFT_WORDS])})")


def with_minus_signs(text: str) -> str:
    return re.sub(r"(?<![\w])-(?=\W?\d)", "−", text)


def plain(text: str, style: str = "") -> Text:
    """Text that Rich shows as it is, reading no markup in it."""
    return Text(printable(clipped(text, LONGEST_SENTENCE)), style=style)


def console(file: IO[str] | None = None) -> Console:
    width = min(WIDTH, shutil.get_terminal_size((WIDTH, 0)).columns)
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)
