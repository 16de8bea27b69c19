"""A file's labels as the values that Python would read there."""

import re
from collections.abc import Callable, Sequence
from typing import Any

_READERS: dict[str, Callable[[str], Any]] = {
    r"[-+]?(0|[1-9][0-9]{0,17})": int,
    r"[-+]?(0|[1-9][0-9]{0,14})(\.[0-9]+)?": float,
    r"(?i)true|false": lambda text: text.lower() == "true",
}


def as_values(texts: Sequence[str]) -> list[Any]:
    """Numbers or booleans if all the labels are. A code with a leading zero is text.

    >>> as_values(["0", "1"]), as_values(["FALSE", "TRUE"]), as_values(["01", "02"])
    ([0, 1], [False, True], ['01', '02'])
    """
    for pattern, read in _READERS.items():
        if all(re.fullmatch(pattern, text) for text in texts):
            values = list(map(read, texts))
            return values if len(set(values)) == len(values) else list(texts)
    return list(texts)
