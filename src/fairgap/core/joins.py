"""What `--join` names: another table, and the keys on which its rows are matched."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairgap.core.arguments import as_list, as_words
from fairgap.core.errors import InputError

_ON = re.compile(r"(?i) on(?= )")
_FORM = "--join takes 'FILE on KEY', or in Python (frame, 'KEY')."


@dataclass(frozen=True, eq=False)
class Join:
    """`source` is a file's name or a frame. `keys` is KEY[,KEY], where a KEY may be OURS=THEIRS."""

    source: Any
    keys: str

    @property
    def file(self) -> str | None:
        return self.source if isinstance(self.source, str) else None

    def __str__(self) -> str:
        return f"{self.file or 'TABLE'} on {self.keys}"


def as_joins(value: Any) -> list[Join]:
    """One join or several, each as text or as a pair.

    >>> [str(join) for join in as_joins(["Survey on race.csv on id", ("jobs.csv", {"job": "no"})])]
    ['Survey on race.csv on id', 'jobs.csv on job=no']
    """
    is_one = isinstance(value, Mapping) or _is_pair(value)
    return [_as_join(item) for item in ([value] if is_one else as_list(value))]


def _is_pair(value: Any) -> bool:
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    source, keys = value
    if isinstance(source, str):
        return isinstance(value, tuple) and not all(_ON.search(str(part)) for part in value)
    return not isinstance(source, Join | tuple | list) and isinstance(
        keys, str | list | tuple | dict
    )


def _as_join(value: Any) -> Join:
    if isinstance(value, Join):
        return value
    if isinstance(value, str):
        splits = [(value[: on.start()].strip(), value[on.end() :]) for on in _ON.finditer(value)]
        # The word may stand in the file's name, or in a column's, as in 'hired on'.
        real = (split for split in splits if os.path.exists(os.path.expanduser(split[0])))  # noqa: PTH110, PTH111
        source, keys = next(real, splits[-1] if splits else ("", ""))
        if not (source and keys.strip(" ,")):
            raise InputError(f"--join takes 'FILE on KEY', in quotes, and not {value!r}.")
        return Join(source, keys.strip())
    if not _is_pair(value) or not (keys := ",".join(as_words(value[1]))).strip(" ,"):
        raise InputError(_FORM)
    return Join(os.fspath(value[0]) if isinstance(value[0], os.PathLike) else value[0], keys)


def within(folder: Path, text: str) -> str:
    """The text of a join, with its file taken to be in `folder`."""
    is_anchored = Path(text).anchor or text.startswith("~") or folder == Path()
    return text if is_anchored else f"{folder}{os.sep}{text}"
