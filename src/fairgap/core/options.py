"""Settings, declared once for the command, the config file, Python and the browser.

A group of options is a frozen dataclass whose fields come from the functions here. A verb's
options hold groups, and users see them flat: each field is a flag and a keyword.
"""

import inspect
import math
import os
import re
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import wraps
from numbers import Integral
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack

from fairgap.core.arguments import as_number, as_words, check_choice
from fairgap.core.errors import InputError, suggest
from fairgap.core.questions import values_by_keyword

# Names as a list or as one text; and one value, a list, or a mapping for NAME=VALUE.
Names = str | Sequence[str] | None
Values = Any
Kind = Literal["text", "path", "output", "number", "money", "whole", "switch", "listed", "repeated"]
Returned = TypeVar("Returned")
_PLAIN = re.compile(r"-?[0-9]*\.?[0-9]*")


Picks = Literal["column", "columns", "cell"]


class OnScreen(TypedDict, total=False):
    """What the browser needs to make a field of an option. See `Flag`."""

    label: str
    hint: str
    picks: Picks
    titles: Mapping[str, str]


@dataclass(frozen=True)
class Flag:
    """One option as users see it."""

    kind: Kind
    help: str
    default: Any = None
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (-math.inf, math.inf)
    # Whether, in Python, a frame may stand in for the file.
    takes_frame: bool = False
    # The option's name in the browser, and its help there if `help` would not do.
    label: str = ""
    hint: str | None = None
    # What the table offers for it: a column at a time, columns to tick, or COL=VALUE.
    picks: Picks | None = None
    # Words for its `choices`.
    titles: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def is_file(self) -> bool:
        return self.kind in ("path", "output")

    def checked(self, keyword: str, value: Any) -> Any:
        """The value as this option's type, or an InputError that names the flag."""
        flag = flag_name(keyword)
        if value is None and self.default is None:
            return None
        if self.kind in ("listed", "repeated"):
            if hasattr(value, "to_frame") or hasattr(value, "columns"):
                raise InputError(f"{flag} takes names or values, not a column's cells.")
            return value
        if self.kind == "switch":
            if not isinstance(value, Integral) or value not in (True, False):
                raise InputError(f"{flag} is true or false, not {value!r:.60}.")
            return bool(value)
        if self.kind == "money" and isinstance(value, str) and not _PLAIN.fullmatch(value):
            return value
        if self.kind in ("number", "money", "whole"):
            amount = as_number(value, flag, *self.limits)
            if self.kind == "whole" and amount % 1:
                raise InputError(f"{flag} takes a whole number, not {value!r}.")
            return int(amount) if self.kind == "whole" else amount
        if self.is_file and isinstance(value, os.PathLike):
            return os.fspath(value)
        if self.takes_frame and not isinstance(value, Integral):
            return value
        if not isinstance(value, str | Integral) or isinstance(value, bool):
            raise InputError(f"{flag} takes one name, not a {type(value).__name__}.")
        if self.choices:
            check_choice(str(value), self.choices, flag)
        return str(value)


@dataclass(frozen=True)
class _OptionGroup:
    kind: "type[Options]"
    only: Collection[str] | None
    without: Collection[str]

    def flags(self) -> Iterator[tuple[str, Flag, str]]:
        for keyword, flag, title in self.kind.flags():
            if keyword not in self.without and (self.only is None or keyword in self.only):
                yield keyword, flag, title


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options. Its docstring's first line is the heading of its flags in the help."""

    def __post_init__(self) -> None:
        for option in fields(self):
            if flag := option.metadata.get("flag"):
                value = flag.checked(option.name, getattr(self, option.name))
                object.__setattr__(self, option.name, value)

    @classmethod
    def flags(cls) -> Iterator[tuple[str, Flag, str]]:
        """Each keyword, its flag and its heading, with the groups laid flat."""
        title = (cls.__doc__ or "").partition("\n")[0].removesuffix(".")
        for option in fields(cls):
            if "group" in option.metadata:
                yield from option.metadata["group"].flags()
            else:
                yield option.name, option.metadata["flag"], title

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Options from flat keywords. A keyword that is not among its flags is ignored."""
        values = {}
        for option in fields(cls):
            if inner := option.metadata.get("group"):
                offered = {name: keywords[name] for name, *_ in inner.flags() if name in keywords}
                values[option.name] = inner.kind.from_keywords(offered)
            elif option.name in keywords:
                values[option.name] = keywords[option.name]
        return cls(**values)

    def given(self) -> dict[str, Any]:
        """The keywords that differ from their defaults."""
        keywords: dict[str, Any] = {}
        for option in fields(self):
            value = getattr(self, option.name)
            if isinstance(value, Options):
                keywords |= value.given()
            elif value is not None and (option.default is None or value != option.default):
                keywords[option.name] = value
        return keywords

    def with_flags(self, flags: Sequence[str]) -> Self:
        """These options with command-line words added. Flags of other groups are passed over."""
        kinds = {keyword: flag.kind for keyword, flag, _ in self.flags()}
        changes: dict[str, Any] = {}
        for keyword, values in values_by_keyword(flags).items():
            kind, given = kinds.get(keyword), getattr(self, keyword, None)
            if kind == "repeated":
                changes[keyword] = [*as_words(given), *values]
            elif kind == "listed":
                changes[keyword] = ",".join([*as_words(given), *values])
            elif kind:
                changes[keyword] = values[-1] if values else True
        return replace(self, **changes) if changes else self

    def files(self, kind: Literal["path", "output"] = "path") -> dict[str, str]:
        """The files that these options name, by keyword: those to read, or those to write."""
        wanted = {keyword for keyword, flag, _ in self.flags() if flag.kind == kind}
        given = self.given().items()
        return {key: name for key, name in given if key in wanted and isinstance(name, str)}


def text(
    help: str, default: str | None = None, choices: Collection[str] = (), **screen: Unpack[OnScreen]
) -> Any:
    """One column's name, one label, or one of some `choices`."""
    return _field(Flag("text", help, default, tuple(choices), **screen))


def path(help: str, **screen: Unpack[OnScreen]) -> Any:
    """A file to read. In a config file it is relative to that file."""
    return _field(Flag("path", help, **screen))


def table_path(help: str, **screen: Unpack[OnScreen]) -> Any:
    """A further table to read: a file or, in Python, a frame."""
    return _field(Flag("path", help, takes_frame=True, **screen))


def output(help: str, **screen: Unpack[OnScreen]) -> Any:
    """A file to write, which may be no input of the run, and no other output."""
    return _field(Flag("output", help, **screen))


def number(
    help: str,
    default: float | None = None,
    least: float = -math.inf,
    most: float = math.inf,
    **screen: Unpack[OnScreen],
) -> Any:
    return _field(Flag("number", help, default, limits=(least, most), **screen))


def money(help: str, **screen: Unpack[OnScreen]) -> Any:
    """A number, or text such as '$50,000' that the verb reads as it does the table's cells."""
    return _field(Flag("money", help, limits=(0, math.inf), **screen))


def whole(
    help: str,
    default: int | None = None,
    least: int = 0,
    most: int = 2**32 - 1,
    **screen: Unpack[OnScreen],
) -> Any:
    return _field(Flag("whole", help, default, limits=(least, most), **screen))


def switch(help: str, **screen: Unpack[OnScreen]) -> Any:
    return _field(Flag("switch", help, False, **screen))


def listed(help: str, **screen: Unpack[OnScreen]) -> Any:
    """Names, as a,b,c on the command line."""
    return _field(Flag("listed", help, **screen))


def repeated(help: str, **screen: Unpack[OnScreen]) -> Any:
    """A flag that may be given many times."""
    return _field(Flag("repeated", help, **screen))


def group(
    kind: type[Options], only: Collection[str] | None = None, without: Collection[str] = ()
) -> Any:
    """A shared group of options. Those that the verb does not offer keep their defaults."""
    return field(default_factory=kind, metadata={"group": _OptionGroup(kind, only, without)})


def _field(flag: Flag) -> Any:
    return field(default=flag.default, metadata={"flag": flag})


@dataclass(frozen=True, kw_only=True)
class ChanceOptions(Options):
    """Intervals and chance."""

    confidence: float = number(
        "The level of the intervals.", 0.95, 0.5, 0.999999, label="Confidence"
    )
    seed: int = whole("Seeds every sample, fold and draw.", 0, label="Random seed")


def flag_name(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def public(run: Callable[..., Returned], kind: type[Options]) -> Callable[..., Returned]:
    """Make the public `verb(table, **keywords)` from `run_verb(table, options)`.

    The docstring of `run` has a line "{options}" where the keywords are to be described.
    """
    name = run.__name__.removeprefix("run_")
    flags = {keyword: flag for keyword, flag, _ in kind.flags()}
    signature = inspect.signature(run)
    inputs = signature.replace(parameters=list(signature.parameters.values())[:-1])

    @wraps(run)
    def verb(*arguments: Any, **keywords: Any) -> Returned:
        named = {key: keywords.pop(key) for key in inputs.parameters if key in keywords}
        if unknown := [keyword for keyword in keywords if keyword not in flags]:
            raise TypeError(f"{name}() has no keyword {unknown[0]!r}. {suggest(unknown[0], flags)}")
        try:
            return run(*inputs.bind(*arguments, **named).args, kind.from_keywords(keywords))
        except InputError as error:
            error.args = (as_keywords(str(error), flags),)
            raise

    parameters = [
        inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=flag.default)
        for keyword, flag in flags.items()
    ]
    described = "\n".join(_parameter_doc(keyword, flag) for keyword, flag in flags.items())
    verb.__name__ = verb.__qualname__ = name
    verb.__doc__ = (inspect.getdoc(run) or "").replace("{options}", described)
    flat_signature = inputs.replace(parameters=[*inputs.parameters.values(), *parameters])
    vars(verb).update(__signature__=flat_signature, options=kind)
    return verb


def as_keywords(message: str, keywords: Collection[str]) -> str:
    """Respell a message's flags as Python keywords: --min-group becomes `min_group`."""

    def spelled(match: re.Match[str]) -> str:
        keyword = match[1].replace("-", "_")
        return f"`{keyword}`" if keyword in keywords else match[0]

    return re.sub(r"(?<![\w'\"-])--([a-z][a-z-]*)", spelled, message)


def _parameter_doc(keyword: str, flag: Flag) -> str:
    forms = {"listed": " Also a list.", "repeated": " Several as a list; NAME=VALUE as a mapping."}
    help = flag.help + forms.get(flag.kind, "")
    if flag.choices:
        help += f" One of {', '.join(flag.choices)}."
    return f"{keyword}\n{textwrap.fill(help, 96, initial_indent='    ', subsequent_indent='    ')}"
