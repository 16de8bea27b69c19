"""What happened to the people whom a decision counts, if its name or its value says so.

Only a word that fits "they were ..." or "they ..." is used. No other name is bent into a verb.

>>> event_of("FRISKED_FLAG", ["Y"]), event_of("status", ["Laid off"]), event_of("approve", ["1"])
('frisked', 'laid off', None)
"""

import re
from collections.abc import Sequence

from fairgap.table.doubts.identifiers import spaced

_AT_WORK = (
    "hired|promoted|interviewed|shortlisted|recruited|retained|laid off|fired|terminated|dismissed"
    "|demoted|made redundant"
)
_ELSEWHERE = (
    "accepted|admitted|approved|arrested|awarded|banned|blocked|called back|charged|chosen|cited"
    "|convicted|declined|denied|detained|disciplined|evicted|expelled|flagged|frisked|funded|granted"
    "|handcuffed|invited|jailed|offered|originated|paroled|readmitted|referred|refused|rejected"
    "|released|screened|searched|selected|stopped|suspended|ticketed|treated"
)
_EVENT = re.compile(f"(?:is |was |got |loan |application )?({_AT_WORK}|{_ELSEWHERE})(?: flag| yn)?")
_DONE = re.compile(r"(\w+) (?:conducted|performed|made|issued)(?: flag| yn)?")
# What a person was, and the event's own name.
NOUNS = {
    **{"searched": "search", "frisked": "frisk", "stopped": "stop", "arrested": "arrest"},
    **{"cited": "citation", "ticketed": "ticket", "warned": "warning", "offered": "offer"},
    **{"hired": "hire", "promoted": "promotion", "approved": "approval", "denied": "denial"},
}
_EMPLOYMENT = re.compile(
    rf"\b({_AT_WORK}|hire|hiring|interview|promotion|lay ?offs?|rif|job offer)\b"
)
_DEEDS = {"survived", "died", "recovered", "graduated", "dropped out", "defaulted", "reoffended"}
_YES = {"1", "1 0", "true", "yes", "y"}


def event_of(column: str, values: Sequence[str], label: str = "") -> str | None:
    """A `label` that starts with such a word is used whole, as in 'offered a place'."""
    keys = set(map(spaced, values))
    if keys and keys <= _YES:
        if _EVENT.match(label.lower()) and label.lower().split()[0] not in ("is", "was", "got"):
            return label if _EVENT.fullmatch(label.lower().split()[0]) else _event(label)
        return _event(label or column)
    return _event(keys.pop()) if len(keys) == 1 else None


def deed_of(column: str, values: Sequence[str], label: str = "") -> str | None:
    """What the people did themselves, as in 'they survived'."""
    keys = set(map(spaced, values))
    names = {spaced(label or column)} if keys and keys <= _YES else keys
    return names.pop() if len(names) == 1 and names <= _DEEDS else None


def is_about_work(*names: str) -> bool:
    """Whether any of a decision's names and values speaks of hiring, promotion or layoffs."""
    return any(_EMPLOYMENT.search(spaced(name)) for name in names)


def _event(name: str) -> str | None:
    if done := _DONE.fullmatch(spaced(name)):
        return next((verb for verb, noun in NOUNS.items() if noun == done[1]), None)
    match = _EVENT.fullmatch(spaced(name))
    return match[1] if match else None
