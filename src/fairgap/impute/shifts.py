"""What if the blanks are not like the known values? Move the draws, and see what changes."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError

_HALVINGS = 6


@dataclass(frozen=True)
class Shift:
    """A change to draws: `amount` is added to a number, or multiplies the odds of a `label`.

    With no amount it only names what to move, in the search for a tipping point.
    """

    column: str
    amount: float | None = None
    label: str | None = None
    where: str | None = None

    def __str__(self) -> str:
        parts = [self.label, None if self.amount is None else f"{self.amount:.12g}"]
        value = "*".join(part for part in parts if part is not None)
        change = "=".join(filter(None, [self.column, value]))
        return f"{change} where {self.where}" if self.where else change

    def check(self, name: str, kind: str) -> None:
        """Refuse a shift that cannot move the column `name`, which is of this `kind`."""
        if kind in ("date", "cluster"):
            raise InputError(f"--shift cannot move {name!r}, which holds dates or clusters.")
        if self.amount is None or (kind == "number") != (self.label is None):
            form = f"{name}=-5" if kind == "number" else f"{name}=LABEL*2, to double a label's odds"
            raise InputError(f"--shift takes {form}, not {str(self)!r}.")


def parse_shifts(given: Any) -> list[Shift]:
    """Texts such as 'income=-5000 where sex=F' and 'job=clerk*2', or a mapping of their halves."""
    if isinstance(given, Mapping):
        given = [f"{column}={value}" for column, value in given.items()]
    return [item if isinstance(item, Shift) else _parse(str(item)) for item in as_list(given)]


def _parse(text: str) -> Shift:
    change, *where = re.split(r"\s+where\s+", text, maxsplit=1, flags=re.IGNORECASE)
    column, _, value = (part.strip() for part in change.partition("="))
    label, star, number = (part.strip() for part in value.rpartition("*"))
    condition = where[0].strip() if where else None
    try:
        amount = float(number)
    except ValueError:
        if not star:
            return Shift(column, None, value or None, condition)
        amount = math.nan
    if not math.isfinite(amount) or abs(amount) > 1e30 or (star and amount < 1e-30):
        raise InputError(f"--shift takes COL=AMOUNT, or COL=LABEL*ODDS above 0, not {text!r}.")
    return Shift(column, amount, label if star else None, condition)


def tipping_point(changes: Callable[[float], bool], steps: Sequence[float]) -> float | None:
    """The amount nearest to 0 at which `changes` turns true, or None if no step reaches one.

    `steps` grow in size, and each is tried in both directions. The answer is then narrowed to
    within 2% of its step.

    >>> round(tipping_point(lambda amount: amount < -30, [25, 50, 100]))
    -30
    """
    for inner, outer in zip([0.0, *steps], steps, strict=False):
        amounts = []
        for sign in (sign for sign in (-1, 1) if changes(sign * outer)):
            low, high = inner, outer
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                low, high = (low, middle) if changes(sign * middle) else (middle, high)
            amounts.append(sign * high)
        if amounts:
            return min(amounts, key=abs)
    return None
