"""Names as they stand in a sentence."""

import re
from collections.abc import Iterable


def listed(texts: Iterable[str], most: int = 5, joined: str = "and") -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    items = list(texts)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {joined} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def clipped(text: str, most: int) -> str:
    """At most this many characters. The middle goes, since labels often differ at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"


def split_camel_case(name: str) -> str:
    """'FriskFlag' as 'Frisk Flag'."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
