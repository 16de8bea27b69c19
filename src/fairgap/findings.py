"""A plain sentence about the data or the result, with a stable code for programs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    code: str
    text: str


def count(number: float, noun: str, plural: str | None = None) -> str:
    """'1 row', '1,204 rows'."""
    return f"{number:,.0f} {noun if round(number) == 1 else plural or noun + 's'}"
