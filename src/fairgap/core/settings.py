"""Options as plain data, which may be unfinished or wrong: what a form holds until it is run."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fairgap.core.arguments import as_names, as_words
from fairgap.core.options import Flag
from fairgap.core.questions import values_by_keyword

# By keyword: True for a switch, a list of texts for a listed or repeated option, or else a text.
Settings = dict[str, Any]
_FLAG = re.compile(
    r"(?:\b(?P<verb>(?i:pass|add|give))\s)?(?<![\w'\"-])--(?P<name>[a-z][a-z-]*)"
    r"(?: (?P<value>'[^']*'|\"[^\"]*\"|\S*=\S*\w|\w+))?"
)


def as_settings(keywords: Mapping[str, Any], flags: Mapping[str, Flag]) -> Settings:
    """Keywords as Python or a config file has them. Any that the `flags` lack is left out."""
    settings: Settings = {}
    for keyword, value in keywords.items():
        flag = flags.get(keyword)
        if flag is None or value is None:
            continue
        if flag.kind == "listed" and not flag.picks:
            settings[keyword] = as_names(value)
        elif flag.kind in ("listed", "repeated"):
            settings[keyword] = as_words(value)
        elif flag.kind != "switch":
            settings[keyword] = str(value)
        elif flag.checked(keyword, value):
            settings[keyword] = True
    return settings


def of_flags(words: Sequence[str], flags: Mapping[str, Flag]) -> Settings:
    keywords: dict[str, Any] = {}
    for keyword, values in values_by_keyword(words).items():
        kind = flags[keyword].kind if keyword in flags else None
        if kind == "switch":
            keywords[keyword] = True
        elif values:
            keywords[keyword] = values if kind == "repeated" or len(values) > 1 else values[0]
    return as_settings(keywords, flags)


def with_flags(settings: Settings, words: Sequence[str], flags: Mapping[str, Flag]) -> Settings:
    return merged(settings, of_flags(words, flags))


def merged(first: Settings, *others: Settings) -> Settings:
    """Lists are added to, and a value that comes again takes its later place.

    >>> merged({"stage": ["b", "a"], "every": "year"}, {"stage": ["a", "b"], "every": "week"})
    {'stage': ['a', 'b'], 'every': 'week'}
    """
    settings = dict(first)
    for keyword, value in (item for other in others for item in other.items()):
        if not isinstance(value, list):
            settings[keyword] = value
        else:
            settings[keyword] = [*(v for v in settings.get(keyword, ()) if v not in value), *value]
    return settings


def without(settings: Settings, *keywords: str) -> Settings:
    return {keyword: value for keyword, value in settings.items() if keyword not in keywords}


def less(settings: Settings, *others: Settings) -> Settings:
    """The `settings` as they were before the `others` were `merged` in, but for any replaced."""
    kept = dict(settings)
    for keyword, value in (item for other in others for item in other.items()):
        values = kept.pop(keyword, ())
        if isinstance(value, list) and (rest := [v for v in values if v not in value]):
            kept[keyword] = rest
    return kept


def flags_named(message: str, flags: Mapping[str, Flag]) -> list[str]:
    keywords = (match["name"].replace("-", "_") for match in _FLAG.finditer(message))
    return [keyword for keyword in keywords if keyword in flags]


def as_labels(message: str, flags: Mapping[str, Flag]) -> str:
    """Respell a message's flags as the fields that stand for them.

    >>> flags = {"missing": Flag("repeated", "", label="Blanks")}
    >>> as_labels("If that means blank, pass --missing age=999.", flags)
    'If that means blank, enter age=999 under “Blanks”.'
    """

    def spelled(match: re.Match[str]) -> str:
        flag, verb, value = (
            flags.get(match["name"].replace("-", "_")),
            match["verb"],
            match["value"],
        )
        if flag is None:
            return match[0]
        words, action = f"“{flag.label}”", "tick" if flag.kind in ("switch", "output") else "use"
        if value in flag.choices:
            words, action = f"“{flag.titles.get(value, value)}”", "choose"
        elif value and value.strip("'\"").endswith("=TEXT"):
            key = value.strip("'\"").removesuffix("=TEXT")
            words = f"“{key.replace('_', ' ').capitalize()}”, under {words}"
        elif value and ("=" in value or value[0] in "'\"") and flag.kind == "repeated":
            words, action = f"{value} under {words}", "enter"
        elif value:
            words += f" {value}"
        if not verb:
            return words
        return f"{action.capitalize() if verb[0].isupper() else action} {words}"

    return _FLAG.sub(spelled, message)
