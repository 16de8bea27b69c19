"""What every verb returns: frames, findings, and how they were made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import polars as pl

from fairgap.core.findings import LEVELS, Finding, count
from fairgap.core.provenance import Provenance
from fairgap.core.records import Records, strict
from fairgap.core.threads import one_thread

FORMAT = 1
_FINDINGS_IN_REPR = 3
Part = TypeVar("Part")


@dataclass(frozen=True)
class _Unread:
    compute: Callable[[], Any]


def when_read(compute: Callable[[], Part]) -> Part:
    """A field of a result that is computed when something first reads it.

    `compute` may refuse nothing, and may use only what is in memory and is not the user's to
    change. The result keeps all of that alive until then.
    """
    return cast(Part, _Unread(cache(one_thread()(compute))))


class Result:
    """The base of each verb's frozen dataclass, which takes `eq=False, repr=False`.

    Its fields are the keys of its JSON, but for `provenance` and those that start with _.
    """

    # The columns of each field that is a frame.
    SCHEMAS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    __dataclass_fields__: ClassVar[dict[str, Any]]
    findings: tuple[Finding, ...]
    provenance: Provenance

    def __post_init__(self) -> None:
        for name, value in object.__getattribute__(self, "__dict__").items():
            if not name.startswith("_"):
                self._keep(name, value)

    if not TYPE_CHECKING:  # A checker would take every name for an attribute.

        def __getattribute__(self, name):
            value = object.__getattribute__(self, name)
            if name == "__dict__":
                for stored in list(value):
                    getattr(self, stored)
            return self._keep(name, value.compute()) if type(value) is _Unread else value

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def finding(self, code: str) -> Finding | None:
        """The first finding with this `code`, or None."""
        return next((finding for finding in self.findings if finding.code == code), None)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON."""
        return {"format": FORMAT} | strict(self._contents())

    def __repr__(self) -> str:
        ranked = [
            *self.findings[:1],
            *sorted(self.findings[1:], key=lambda each: LEVELS.index(each.level)),
        ]
        lines = [f"{type(self).__name__} of {self.provenance.source}"]
        lines += [f"- {finding.text}" for finding in ranked[:_FINDINGS_IN_REPR]]
        if more := len(ranked[_FINDINGS_IN_REPR:]):
            lines.append(f"- {count(more, 'more finding')} in .findings")
        if filled := [name for name, frame in self._frames().items() if frame.height]:
            lines.append(f"Frames: {', '.join(filled)}")
        return "\n".join(lines)

    def _keep(self, name: str, value: Any) -> Any:
        value = Records(value) if isinstance(value, pl.DataFrame) else value
        object.__setattr__(self, name, value)
        return value

    def _contents(self) -> dict[str, Any]:
        names = [field.name for field in fields(self) if not field.name.startswith("_")]
        return {name: getattr(self, name) for name in names if name != "provenance"}

    def _frames(self) -> dict[str, pl.DataFrame]:
        contents = self._contents().items()
        return {name: value for name, value in contents if isinstance(value, pl.DataFrame)}
