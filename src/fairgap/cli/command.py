"""A verb's flags and config file, from the options that it shares with Python."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from fairgap.core.arguments import as_words
from fairgap.core.config import read_settings
from fairgap.core.errors import InputError
from fairgap.core.options import Flag, flag_name
from fairgap.core.progress import working
from fairgap.core.provenance import requoted
from fairgap.core.questions import OpenQuestions

_TYPES: dict[str, Any] = {
    "number": float,
    "whole": int,
    "switch": bool,
    "listed": list[str],
    "repeated": list[str],
}
_HINTS = {"listed": " As a,b,c.", "repeated": " Repeatable."}
_INPUTS = {
    "table": Flag("path", "A file, a folder, a pattern of files, or - for standard input."),
    "model": Flag("path", "A file written by `fairgap fit`."),
}
_CONFIG = Flag("path", "A TOML file that holds any of these flags. Flags override it.")
# Those of every verb, which are all declared before any runs.
KEYWORDS: set[str] = set()
Verb = Callable[..., int | None]


def command(essential: Sequence[str] = (), example: str = "") -> Callable[[Verb], Verb]:
    """Make a command of `verb(table, options, outputs)`, which returns its exit status.

    A parameter that is annotated with `Options` becomes flags, and any other an argument. The
    help shows the `essential` keywords first.
    """

    def decorate(verb: Verb) -> Verb:
        kinds = {name: p.annotation for name, p in inspect.signature(verb).parameters.items()}
        inputs = [name for name, kind in kinds.items() if kind is str]
        groups = {name: kind for name, kind in kinds.items() if kind is not str}
        declared = [entry for kind in groups.values() for entry in kind.flags()]
        flags = {name: _INPUTS[name] for name in inputs}
        flags |= {keyword: flag for keyword, flag, _ in declared}
        KEYWORDS.update(flags)

        def run(*arguments: str | None, config: str | None = None, **keywords: Any) -> int | None:
            settings = read_settings(config, flags, KEYWORDS) if config else {}
            command_line = dict(zip(inputs, arguments, strict=False)) | keywords
            typed = _given_flags(dict.fromkeys(flags) | command_line)
            lists = (keyword for keyword in typed if flags[keyword].kind == "listed")
            given = settings | typed | {keyword: ",".join(typed[keyword]) for keyword in lists}
            for name in inputs:
                if name not in given:
                    raise InputError(f"Name the {name}, as in: {example}")
            sources = [flags[name].checked(name, given[name]) for name in inputs]
            options = {name: kind.from_keywords(given) for name, kind in groups.items()}
            from fairgap.table.destinations import all_or_nothing, check_outputs

            check_outputs(options.values(), sources, [config] if config else [])
            try:
                with all_or_nothing(), working(f"fairgap {verb.__name__}"):
                    return verb(*sources, **options)
            except OpenQuestions as error:
                kept = {
                    keyword: value
                    for keyword, value in settings.items()
                    if keyword not in typed and flags[keyword].kind in ("listed", "repeated")
                }
                raise _keeping(error, kept) from None

        signature = _signature(inputs, [*declared, ("config", _CONFIG, "Output")], essential)
        vars(run)["__signature__"] = signature
        run.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
        run.__doc__ = f"{inspect.getdoc(verb)}\n\n```\n{requoted(example)}\n```"
        return run

    return decorate


def _keeping(error: OpenQuestions, settings: dict[str, Any]) -> OpenQuestions:
    """A flag overrides the config file, so an answer repeats the file's values for its flags."""
    for question in error.questions:
        for answer in question.answers:
            answer.flags[:0] = [
                word
                for keyword in answer.keywords
                for value in as_words(settings.get(keyword))
                for word in (flag_name(keyword), value)
            ]
    return error


def _given_flags(keywords: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given. One that swallowed the next flag had no value of its own."""
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    flags = set(map(flag_name, [*keywords, "help", "config"]))
    for keyword, value in given.items():
        for word in value if isinstance(value, list) else [value]:
            if str(word).partition("=")[0] in flags:
                raise InputError(f"{flag_name(keyword)} needs a value before {word}.")
    return given


def _signature(
    inputs: Sequence[str], declared: Sequence[tuple[str, Flag, str]], essential: Sequence[str]
) -> inspect.Signature:
    titles = dict.fromkeys(["Essentials", *(title for *_, title in declared)])
    headings = {title: Group(title, sort_key=place) for place, title in enumerate(titles)}
    parameters = [
        _parameter(name, _INPUTS[name], headings["Essentials"], positional=True) for name in inputs
    ]
    places = {keyword: place for place, keyword in enumerate(essential)}
    for keyword, flag, title in sorted(
        declared, key=lambda entry: places.get(entry[0], len(places))
    ):
        heading = headings["Essentials" if keyword in places else title]
        parameters.append(_parameter(keyword, flag, heading, positional=False))
    return inspect.Signature(parameters)


def _parameter(keyword: str, flag: Flag, heading: Group, positional: bool) -> inspect.Parameter:
    """A flag for Cyclopts. It defaults to None, so that an absent one keeps the config's value."""
    kind: Any = Literal[flag.choices] if flag.choices else _TYPES.get(flag.kind, str)
    help = requoted(flag.help) + _HINTS.get(flag.kind, "")
    if flag.default not in (None, "") and flag.kind != "switch":
        help += f" The default is {flag.default}."
    # Values such as -999, and the - that means standard input or output, begin with a hyphen.
    about = Parameter(help=help, group=heading, allow_leading_hyphen=flag.kind != "switch")
    place = inspect.Parameter.POSITIONAL_ONLY if positional else inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(keyword, place, default=None, annotation=Annotated[kind | None, about])
