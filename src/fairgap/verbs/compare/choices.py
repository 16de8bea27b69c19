"""The treatments and models that a user asks for: our names, or their own objects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from fairgap.core.arguments import as_names, check_choice
from fairgap.core.errors import InputError


@dataclass(frozen=True)
class NamedEstimator:
    name: str
    # The user's unfitted transformer or estimator.
    estimator: Any = None

    def fresh(self, seed: int) -> Any:
        """A copy of the user's object, seeded wherever they left the seed open."""
        copy = clone(self.estimator, safe=False)
        settings = copy.get_params() if hasattr(copy, "get_params") else {}
        for name, value in settings.items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                copy.set_params(**{name: seed})
        return copy


def read_choices(
    asked: Any, builtin: Sequence[str], flag: str, method: str
) -> tuple[NamedEstimator, ...]:
    """Read names, objects that have `method`, (name, object) pairs, or a mapping of such pairs."""
    if isinstance(asked, str):
        asked = as_names(asked)
    elif isinstance(asked, Mapping):
        asked = list(asked.items())
    elif hasattr(asked, "fit") or _is_named(asked) or not isinstance(asked, Iterable):
        asked = [asked]
    choices = tuple(_choice(item, builtin, flag, method) for item in asked)
    names = [choice.name for choice in choices]
    if not names:
        raise InputError(f"{flag} is empty. Choose from {', '.join(builtin)}.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{flag} names {twice[0]!r} twice.")
    return choices


def _is_named(item: Any) -> bool:
    """Whether this is one (name, object) pair, and not a tuple of choices."""
    is_pair = isinstance(item, tuple) and len(item) == 2
    return is_pair and isinstance(item[0], str) and not isinstance(item[1], str | tuple)


def _choice(item: Any, builtin: Sequence[str], flag: str, method: str) -> NamedEstimator:
    name, estimator = (
        item if isinstance(item, tuple) and len(item) == 2 else (type(item).__name__, item)
    )
    if isinstance(estimator, str):
        check_choice(estimator, builtin, flag)
        if isinstance(item, tuple) and name != estimator:
            raise InputError(f"{flag} cannot rename {estimator!r} to {name!r}.")
        return NamedEstimator(estimator)
    if isinstance(estimator, type) or not (
        hasattr(estimator, "fit") and hasattr(estimator, method)
    ):
        raise InputError(
            f"{flag} takes names, or instances with fit and {method}, not {estimator!r}."
        )
    if name in builtin:
        raise InputError(f"{name!r} is one of fairgap's own {flag}. Give yours another name.")
    return NamedEstimator(str(name), estimator)
