"""How to read a table: the settings that every verb shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from fairgap.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    missing: str | Sequence[Any] | Mapping[str, Any] | None = None
    not_missing: str | Sequence[str] | None = None
    columns: str | Sequence[str] | None = None
    encoding: str | None = None
    decimal: str | None = None
    separator: str | None = None
    header_row: int | None = None
    ragged: bool = False
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , and not {self.decimal!r}.")
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise InputError(f"--separator takes one ASCII character or 'tab', not {mark!r}.")
        row = self.header_row
        if row is not None and (not isinstance(row, int) or row < 0):
            raise InputError(f"--header-row counts from 1, or is 0 for no header; not {row!r}.")


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`, as keywords of a public function."""

    missing: str | Sequence[Any] | Mapping[str, Any] | None
    not_missing: str | Sequence[str] | None
    columns: str | Sequence[str] | None
    encoding: str | None
    decimal: str | None
    separator: str | None
    header_row: int | None
    ragged: bool
    sheet: str | int | None
