"""A refusal in the browser's words, and the field that it is about."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError
from fairgap.core.proposals import RolesProposed
from fairgap.core.settings import Settings, as_labels, flags_named
from fairgap.web.offered import LAYOUT, UPLOADED, flags_of


@dataclass(frozen=True)
class Refusal:
    text: str
    keyword: str | None = None

    @property
    def screen(self) -> str:
        return "table" if self.keyword in (*LAYOUT, *UPLOADED, "table", "settings") else "columns"

    @classmethod
    def of(cls, error: InputError | str, job: str | None, given: Settings, folder: Path) -> Self:
        text = error.reason if isinstance(error, RolesProposed) else str(error)
        text, flags = text.replace(f"{folder}{os.sep}", ""), flags_of(job)
        named = flags_named(text, flags)
        quoted = [key for key in given if key in flags and _is_quoted(key, given[key], text)]
        # A flag may be named as the cause, or only as the remedy for another's column.
        about = [*(key for key in named if key in quoted), *quoted, *named]
        return cls(as_labels(text, flags), next(iter(about), None))


def _is_quoted(keyword: str, value: object, text: str) -> bool:
    if keyword in UPLOADED:
        paths = (item[0] if keyword == "join" else item for item in as_list(value))
        return any(Path(path).name in text for path in paths)
    texts = [item for item in as_list(value) if isinstance(item, str) and keyword != "job"]
    return any(repr(part) in text for item in texts for part in (item, item.partition("=")[0]))
