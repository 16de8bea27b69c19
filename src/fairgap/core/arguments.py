"""Types and checks for the arguments that several public functions take."""

import math
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Protocol, SupportsFloat

from fairgap.core.errors import InputError, suggest


class Frame(Protocol):
    """A pandas, Polars or Arrow table. None of them has to be installed to name this type."""

    @property
    def columns(self) -> Any: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None, /) -> Any: ...


class Estimator(Protocol):
    @property
    def fit(self) -> Any: ...


# A path, a frame, a mapping of columns, or rows.
TableLike = str | PathLike[str] | Frame | ArrowStream | Iterable[Any]
# A list, an array or a series, or several of them as a frame.
ColumnLike = Iterable[Any] | Frame | ArrowStream
# A value that a cell may hold: text, a number or a boolean, also as NumPy's.
Label = str | SupportsFloat


def as_list(value: Any) -> list[Any]:
    """A repeatable argument: nothing, one value or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def as_names(value: str | Iterable[str] | None) -> list[str]:
    """A list of names, or one text with commas between them."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [str(name) for name in as_list(value)]


def as_texts(value: Any) -> list[str]:
    """A repeatable argument as the command line has it: a mapping gives NAME=VALUE texts."""
    if isinstance(value, Mapping):
        return [f"{name}={item}" for name, items in value.items() for item in as_list(items)]
    return [str(item) for item in as_list(value)]


def as_words(value: Any) -> list[str]:
    """As `as_texts`, but a name that a mapping gives no value stands alone."""
    if not isinstance(value, Mapping):
        return as_texts(value)
    return [word for name, item in value.items() for word in as_texts({name: item}) or [str(name)]]


def as_pairs(value: Any, flag: str, form: str) -> dict[str, Any]:
    """A mapping, or texts of the form NAME=VALUE."""
    if isinstance(value, Mapping):
        return {str(name): item for name, item in value.items()}
    pairs = {}
    for text in as_list(value):
        name, _, item = (part.strip() for part in str(text).rpartition("="))
        if not (name and item):
            raise InputError(f"{flag} takes {form}, not {text!r}.")
        if name in pairs:
            raise InputError(f"{flag} names {name!r} twice.")
        pairs[name] = item
    return pairs


def check_choice(value: str, choices: Iterable[str], flag: str) -> None:
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{flag} cannot be {value!r}. {suggest(str(value), choices)}")


def as_number(value: Any, flag: str, least: float, most: float) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not least <= number <= most or math.isinf(number):
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:.10g}"
        raise InputError(f"{flag} takes a number {span}, not {value!r:.60}.")
    return number
