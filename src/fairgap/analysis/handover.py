"""The command that asks another verb about the same table, outcome and groups."""

from dataclasses import replace
from typing import Any

from fairgap.core.provenance import Provenance
from fairgap.table.options import HMDA, OUTCOME_ROLES, PEOPLE_ROLES, ReadOptions

_SHARED = (
    *OUTCOME_ROLES,
    *PEOPLE_ROLES,
    *("control", "intersect", "set_aside", "min_group", "measure", "confidence", "min_cell"),
    *(keyword for keyword, *_ in ReadOptions.flags()),
)


def command_for(verb: str, made: Provenance, **changes: Any) -> list[str]:
    """Its words, with the settings that verbs share. A change to None leaves a setting out."""
    shared = {name: value for name, value in made.settings.items() if name in _SHARED}
    if made.settings.get("preset") == HMDA:
        shared = {"preset": HMDA} | shared
    settings = {name: value for name, value in (shared | changes).items() if value is not None}
    return replace(made, verb=verb, settings=settings).words
