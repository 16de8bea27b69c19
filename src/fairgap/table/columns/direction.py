"""Guess from a column's name that more of it is bad for the person, and say so."""

import re

from fairgap.core.findings import Finding, caution

_HARMS = re.compile(
    r"den(y|ied|ials?)|reject\w*|declined?|refus\w+|laid ?off|lay ?offs?|fired|terminat\w+"
    r"|dismiss\w+|redundan\w+|rif|suspen\w+|expel\w*|expulsion|disciplin\w+|demot\w+|evict\w*"
    r"|search(ed)?|frisk(ed)?|arrest\w*|stopped|detain\w*|detention|convict\w*|incarcerat\w+"
    r"|jail\w*|handcuff\w*|use of force|physical force|citation|ticketed|recid\w*|reoffen\w+"
    r"|fraud\w*|flagged|high ?risk|default(ed|s)?|delinquen\w+|charged? ?off|foreclos\w+|bad"
    r"|fail(ed|ure)?|drop(ped)? ?out|died|death|dead|mortality|readmi\w+|adverse|banned|blocked"
)
_COSTS = re.compile(
    r"price[ds]?|pricing|interest|apr|(loan|note|mortgage) rate|spread|mark ?up|premiums?|fees?"
    r"|costs?|charges?|risk|fines?|bail|penalty|sentence|wait\w*|delay|debt|errors?|pd"
)
_NEGATIONS = {"no", "not", "non", "never", "without", "low"}


def names_a_harm(column: str) -> bool:
    return _mentions(column, _HARMS)


def names_a_cost(column: str) -> bool:
    """A price, or the score or chance of a harm."""
    return _mentions(column, _COSTS) or names_a_harm(column)


def direction_caution(column: str, assumed: str, flags: list[str]) -> Finding:
    text = (
        f"The name {column!r} suggests something that people would rather avoid, but {assumed} "
        "was taken to be good for the person. If it is not, better and worse off are reversed."
    )
    return caution("direction_assumed", text, column=column, flags=flags).at("reading")


def _mentions(column: str, pattern: re.Pattern[str]) -> bool:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower())
    mention = re.search(rf"\b({pattern.pattern})\b", " ".join(words))
    return bool(mention) and _NEGATIONS.isdisjoint(words)
