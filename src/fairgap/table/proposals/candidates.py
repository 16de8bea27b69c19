"""The columns that may be outcomes, groups, dates or identifiers, the likeliest first."""

import re
from collections.abc import Iterator

import numpy as np

from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.proposals import Candidate
from fairgap.core.words import clipped, listed
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.numbers import names_an_age
from fairgap.table.directions import sense_of_amount, sense_of_event
from fairgap.table.doubts.groups import NAMES_A_GROUP, RACE_NAME, SEX_NAME
from fairgap.table.doubts.identifiers import is_identifier, spaced
from fairgap.table.doubts.look import Look
from fairgap.table.doubts.outcomes import MOST_ANSWERS
from fairgap.table.groups import MAX_GROUPS

_DECISION = re.compile(
    r"y|y pred|target|label|class|action taken|(\w+ )*(decision|outcome|prediction|predicted)"
)
_RESULT = re.compile(r"((application|candidate|loan|final) )?(status|result|disposition)")
# These say more about an outcome, and are none themselves.
_DETAIL = re.compile(r"\b(reason|type|date|time|year|yr|desc|description|count|degree|code|id)s?\b")
_PAY = re.compile(r"salary|wage|\b(pay|earnings|hourly|compensation|remuneration|basic)\b")
_NO_PAY = re.compile(r"^(l|ln|log) ?(real )?wage|\b(ln|log|grade|band|scale|step|overtime|hours)\b")
_BONUS = re.compile(r"^(\w+ )?(bonus|overtime)")
_SCORE = re.compile(r"\b(score|probability|prob|rating)\b")
_ONE_GROUP = {"sex": r"(is )?(fe|wo)?(male|man)", "race": r"eth|(is )?(non ?white|minority)"}
_OTHER_GROUP = re.compile(
    r"\b(relig\w+|disab\w+|veteran|nationality|citizenship|national origin|native country|marital"
    r"|foreign born|pregnan\w+|orientation|caste|protected|sensitive)\b|^(g|grp|group)$"
)
# Somebody else's group, or a note on how it was recorded.
_NOT_THEIRS = re.compile(r"\b(officer|manager|interviewer|judge|co|spouse|observed|tract)\b")
_SHARE_OF = re.compile(r"(?:p|pr|pct|prob) ?(white|black|api|asian|aian|hispanic|2prace|other)")
_MOST_GROUPS = 30
_MOST_SHOWN, _LONGEST_VALUE = 5, 40
# A few words among numbers are asked about later.
_LEAST_NUMERIC_SHARE = 0.9


def decisions(look: Look, names: list[str], flag: str) -> list[Candidate]:
    ranks = {name: _decision_rank(look, name) for name in names}
    ranked = sorted(filter(ranks.__getitem__, names), key=lambda name: -ranks[name])
    return [Candidate(name, values(look, name), [flag, name]) for name in ranked]


def is_named_decision(name: str) -> bool:
    words = spaced(name)
    is_event = sense_of_event(name) and not _DETAIL.search(words) and not words.endswith(" rate")
    return bool(is_event or _DECISION.fullmatch(words) or _RESULT.fullmatch(words))


def pay(look: Look, names: list[str], flag: str) -> list[Candidate]:
    return [_amount(look, name, flag) for name in names if is_pay(name) and _is_amount(look, name)]


def is_pay(name: str) -> bool:
    """A logarithm is none: a gap in it is no percentage of its mean."""
    words = spaced(name)
    return bool(_PAY.search(words) and not (_NO_PAY.search(words) or _BONUS.match(words)))


def scores(look: Look, names: list[str]) -> list[Candidate]:
    named = [name for name in names if _is_named_score(name)]
    named.sort(key=lambda name: not (is_pay(name) or _SCORE.search(spaced(name))))
    return [_amount(look, name, "--score") for name in named if _is_amount(look, name)]


def _is_named_score(name: str) -> bool:
    words = spaced(name)
    is_valued = _SCORE.search(words) or sense_of_amount(name) in ("good", "bad")
    return is_pay(name) or bool(is_valued and not _DETAIL.search(words))


def groups(look: Look, names: list[str]) -> list[Candidate]:
    """The first of each kind come first, and words come before codes."""
    kinds = {name: kind for name in names if (kind := group_kind(look, name))}
    order = ["race", "sex", "ethnicity", "other", "age", "not theirs"]
    ranked = sorted(kinds, key=lambda name: (order.index(kinds[name]), _is_numeric(look, name)))
    first = {kinds[name]: name for name in reversed(ranked) if kinds[name] != "not theirs"}
    ranked.sort(key=lambda name: name not in first.values())
    return [Candidate(name, values(look, name), ["--sensitive", name]) for name in ranked]


def group_kind(look: Look, name: str) -> str | None:
    words, labels = spaced(name), look.labels(name).drop_nulls().unique()
    is_age = names_an_age(name)
    if not _fewest(look) <= len(labels) <= (MAX_GROUPS if is_age else _MOST_GROUPS):
        return None
    if SEX_NAME.search(words) or re.fullmatch(_ONE_GROUP["sex"], words):
        kind = "sex"
    elif RACE_NAME.search(words) or re.fullmatch(_ONE_GROUP["race"], words):
        kind = "race" if "race" in words else "ethnicity"
    elif is_age:
        kind = "age"
    elif _OTHER_GROUP.search(words) or _holds_groups(list(labels)):
        kind = "other"
    else:
        return None
    return "not theirs" if _NOT_THEIRS.search(words) else kind


def probabilities(look: Look, names: list[str]) -> list[Candidate]:
    """Columns such as p_white, which together are one candidate."""
    matches = {name: _SHARE_OF.fullmatch(spaced(name)) for name in names}
    columns = {match[1]: name for name, match in matches.items() if match}
    if len(columns) < 2 or not any(_is_numeric(look, name) for name in columns.values()):
        return []
    flags = [word for pair in columns.items() for word in ("--proxy", "=".join(pair))]
    return [Candidate(next(iter(columns.values())), "probabilities of each group", flags)]


def dates(look: Look, names: list[str]) -> list[Candidate]:
    dated = [name for name in names if look.table.is_dated(name)]
    dated = [name for name in dated if not re.search(r"\b(birth|born|dob)\b", spaced(name))]
    return [Candidate(name, _different(look, name), ["--date", name]) for name in dated]


def identifiers(look: Look, names: list[str]) -> Iterator[Candidate]:
    """Their values are people's own, so only their number is given."""
    for name in names:
        if is_identifier(look, name):
            yield Candidate(name, _different(look, name), [])


def values(look: Look, name: str) -> str:
    """The commonest values with their rows, or the range of many numbers."""
    tally = look.tally(name)
    blanks = tally.pop(None, 0)
    if len(tally) > MOST_ANSWERS and _is_numeric(look, name):
        # Quartiles, since the largest salary is one person's.
        low, high = np.nanquantile(_numbers(look, name), [0.25, 0.75])
        text = f"numbers, half of them from {round(low, 2):,.12g} to {round(high, 2):,.12g}"
    else:
        shown = (
            f"{preview([clipped(str(label), _LONGEST_VALUE)])} ({rows:,})"
            for label, rows in tally.most_common()
        )
        text = listed(shown, _MOST_SHOWN)
    return text + (f"; {blanks:,} blank" if blanks else "")


def distinct(look: Look, name: str) -> set[str]:
    labels = look.labels(name).drop_nulls().unique()
    return set(map(label_key, labels.head(MAX_GROUPS)))


def _decision_rank(look: Look, name: str) -> int:
    """0 for a column that is no decision. By custom, a table for learning ends with its target."""
    is_named, is_last = is_named_decision(name), name == look.columns[-1]
    if not (is_named or is_last):
        return 0
    size, words = len(distinct(look, name)), spaced(name)
    if not is_named:
        most = MOST_ANSWERS if len(look.columns) == 2 else 2
        return int(2 <= size <= most and not group_kind(look, name) and _repeats(look, name))
    # Under the name of an event, many different numbers are amounts or counts.
    is_general = _DECISION.fullmatch(words) or _RESULT.fullmatch(words)
    most = 2 if _is_numeric(look, name) and not is_general else MOST_ANSWERS
    if not 1 <= size <= most or (size == 1 and look.is_whole and not look.tally(name)[None]):
        return 0
    if most == 2 and np.nanmax(_numbers(look, name)) > 2:
        return 0
    if _DECISION.fullmatch(words):
        return 5
    return 2 if size > 2 else 4 if sense_of_event(name) == "good" and is_last else 3


def _holds_groups(labels: list[str]) -> bool:
    named = {match[1].lower() for label in labels if (match := NAMES_A_GROUP.match(label))}
    return len(named - {"other"}) >= max(2, len(labels) / 2)


def _repeats(look: Look, name: str) -> bool:
    """In a table of two rows, people's names have two values too."""
    return look.labels(name).count() > 2


def _fewest(look: Look) -> int:
    """The first rows of a sorted table may hold one value only."""
    return 2 if look.is_whole else 1


def _numbers(look: Look, name: str) -> np.ndarray:
    """With or without a currency, and NaN for words."""
    is_number = look.type_of(name).kind == "number"
    return look.values(name).to_numpy() if is_number else look.numbers(name)


def _is_numeric(look: Look, name: str) -> bool:
    filled = look.labels(name).count()
    return filled > 0 and np.sum(~np.isnan(_numbers(look, name))) >= _LEAST_NUMERIC_SHARE * filled


def _is_amount(look: Look, name: str) -> bool:
    if not _is_numeric(look, name):
        return False
    return len(distinct(look, name)) > 2 or np.nanmax(_numbers(look, name)) > 2


def _amount(look: Look, name: str, flag: str) -> Candidate:
    is_few = len(distinct(look, name)) <= MOST_ANSWERS
    return Candidate(name, _different(look, name) if is_few else values(look, name), [flag, name])


def _different(look: Look, name: str) -> str:
    labels = look.labels(name).drop_nulls()
    return f"{count(labels.n_unique(), 'different value')} in {count(len(labels), 'row')}"
