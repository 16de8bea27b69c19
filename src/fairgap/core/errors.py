"""The error for bad input, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The table or the settings cannot give a trustworthy answer. The message says why."""


class TooLittleData(InputError):
    """The input is sound, but has too few rows for this question. A review goes on without it."""


def preview(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values and count the others."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 90 else text[:89] + "…") for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def closest(name: str, choices: Iterable[str]) -> str | None:
    """The choice that `name` is probably a mistyping of."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(name.casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or else lists them."""
    choices = list(choices)
    if match := closest(name, choices):
        return f"Did you mean {match!r}?"
    return f"Choose from {preview(choices)}." if choices else "There is none to choose from."
