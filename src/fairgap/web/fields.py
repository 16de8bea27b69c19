"""Options as the fields of a form, and a filled form as settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from starlette.datastructures import FormData

from fairgap.core.arguments import as_list
from fairgap.core.options import Flag
from fairgap.core.settings import Settings, as_labels
from fairgap.table.columns.labels import label_key
from fairgap.table.groups import Sensitive
from fairgap.verbs.audit.options import ABOUT
from fairgap.verbs.review.drafting import DIRECTIONS, Draft, as_text
from fairgap.verbs.review.sides import Mark, Sides
from fairgap.web.offered import flags_of

MARKS: dict[Mark, str] = {"good": "Good", "bad": "Bad", "aside": "Set aside"}


@dataclass(frozen=True)
class Field:
    keyword: str
    label: str
    hint: str
    # The name of the macro that draws it.
    widget: str
    values: list[str]
    # What can be chosen, with its words.
    options: dict[str, str]
    takes_several: bool
    default: str

    @classmethod
    def of(
        cls, keyword: str, job: str | None, settings: Settings, options: Iterable[str] = ()
    ) -> Self:
        """`options` are what the table offers for it."""
        flags = flags_of(job)
        flag, offered = flags[keyword], {option: option for option in options}
        offered = {choice: flag.titles.get(choice, choice) for choice in flag.choices} or offered
        spelled = {label_key(option): option for option in offered}
        values = [str(value) for value in as_list(settings.get(keyword))]
        widget = _widget(keyword, flag, bool(offered))
        if widget in ("selects", "ticks"):
            values = [v if v in offered else spelled.get(label_key(v), v) for v in values]
            offered |= {v: f"{v} (not in this table)" for v in values if v not in offered}
        hint = as_labels(flag.help if flag.hint is None else flag.hint, flags)
        default = "" if flag.default is None else str(flag.default)
        return cls(keyword, flag.label, hint, widget, values, offered, _is_list(flag), default)


def _widget(keyword: str, flag: Flag, has_options: bool) -> str:
    if keyword in ("sensitive", "about"):
        return keyword
    if flag.kind == "switch":
        return "direction" if keyword in DIRECTIONS else "switch"
    if flag.picks in ("columns", "cell"):
        return "ticks" if flag.picks == "columns" else "cells"
    if has_options or flag.picks:
        return "selects"
    return "lines" if _is_list(flag) else "text"


def _is_list(flag: Flag) -> bool:
    return flag.kind in ("listed", "repeated")


def options_for(keyword: str, flag: Flag, draft: Draft) -> Sequence[str]:
    if keyword == "stage" and (reached := draft.columns.get(draft.settings.get("reached", ""))):
        return list(reached.rows or ())
    return list(draft.columns) if flag.picks in ("column", "columns") else ()


def read_form(form: FormData, flags: Mapping[str, Flag]) -> Settings:
    """Only these `flags` are read, whatever else the form holds."""
    settings: Settings = {}
    for keyword, flag in flags.items():
        texts = _texts(form, keyword)
        if keyword == "sensitive":
            texts = _groups(form)
        elif keyword == "about":
            words = {key: _text(form, f"about-{key}").strip() for key in ABOUT}
            texts = [f"{key}={text}" for key, text in words.items() if text]
        elif keyword in DIRECTIONS:
            texts = [keyword] * (_text(form, "direction") == keyword)
        elif _is_list(flag) and not flag.picks:
            texts = [line.strip() for text in texts for line in text.splitlines()]
        # A separator may be a space.
        texts = [text for text in texts if text.strip() or (text and keyword == "separator")]
        if texts:
            settings[keyword] = texts if _is_list(flag) else flag.kind == "switch" or texts[0]
    return settings


def read_marks(form: FormData, sides: Sides) -> Sides:
    """Marks count only for the column beside which they were shown."""
    if label_key(_text(form, f"{sides.role}-marked")) != label_key(sides.column):
        return sides
    names = (name for name in form if name.startswith(f"{sides.role}-mark-"))
    pairs = (_text(form, name).partition(":") for name in names)
    marks: Any = {value: mark for mark, _, value in pairs if mark in MARKS}
    return sides.marked(marks)


def _groups(form: FormData) -> list[str]:
    groups = []
    for row, column in enumerate(_texts(form, "sensitive")):
        was, value, low, high = (
            _text(form, f"sensitive-{row}-{part}") for part in ("was", "reference", "low", "high")
        )
        limits = f"{low.strip()}..{high.strip()}"
        reference = value if limits == ".." else limits
        groups.append(as_text(Sensitive(column, reference if column and column == was else None)))
    return groups


def _texts(form: FormData, name: str) -> list[str]:
    return [value for value in form.getlist(name) if isinstance(value, str)]


def _text(form: FormData, name: str) -> str:
    return next(iter(_texts(form, name)), "")
