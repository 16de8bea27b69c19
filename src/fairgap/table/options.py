"""How to read a table: the settings that every verb shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict


@dataclass(frozen=True)
class ReadOptions:
    missing: str | Sequence[Any] | Mapping[str, Any] | None = None
    not_missing: str | Sequence[str] | None = None
    columns: str | Sequence[str] | None = None
    encoding: str | None = None
    decimal: str | None = None


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`, as keywords of a public function."""

    missing: str | Sequence[Any] | Mapping[str, Any] | None
    not_missing: str | Sequence[str] | None
    columns: str | Sequence[str] | None
    encoding: str | None
    decimal: str | None
