"""What is measured: a column, its unit, and which of its values are good for the person."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairgap.core.arguments import as_names
from fairgap.core.errors import InputError, closest, preview
from fairgap.core.findings import Finding, note
from fairgap.core.units import SHARE, Unit
from fairgap.table.columns.labels import check_lengths, label_key

# The decision of a table in which every row is an event.
EVERY_ROW = "(every row)"
_YES_NO = (("1", "0"), ("true", "false"), ("yes", "no"))


@dataclass(frozen=True)
class Outcome:
    """For decisions, the spellings found, sorted by what they mean. An amount has none."""

    column: str
    favorable: tuple[str, ...] = ()
    unfavorable: tuple[str, ...] = ()
    neither: tuple[str, ...] = ()
    unit: Unit = SHARE
    # A decision that the user named by its harm. It is still coded 1 where it is favourable.
    is_harm: bool = False
    # An amount such as a price. Its values are not turned.
    lower_is_better: bool = False
    # False where the name could go either way, and nobody has said which. Yes is still coded 1.
    has_direction: bool = True
    notes: tuple[Finding, ...] = ()

    @property
    def coding(self) -> dict[str, float]:
        return dict.fromkeys(self.favorable, 1.0) | dict.fromkeys(self.unfavorable, 0.0)

    def code(self, labels: pl.Series) -> np.ndarray:
        """1 where favourable, 0 where unfavourable, and NaN where blank or neither."""
        text = labels.alias("").cast(pl.String)
        return text.replace_strict(self.coding, default=None, return_dtype=pl.Float64).to_numpy()


def read_outcome(
    column: str,
    found: Sequence[str],
    favorable: Sequence[object] = (),
    unfavorable: Sequence[object] = (),
    *,
    codes: Mapping[str, str] | None = None,
    flag: str = "--favorable",
    is_real: Callable[[object], bool] = lambda value: False,
) -> Outcome:
    """Sort the distinct, non-blank spellings `found`. `codes` maps value labels to their codes.

    A small slice may lack a value. That is no mistyping if another value of its side is there, or
    if `is_real` knows it from elsewhere.
    """
    found = sorted(found)
    if not found:
        raise InputError(f"Column {column!r} is blank in every row.")
    check_lengths(column, found)
    pair = yes_no_pair(found)
    is_harm = bool(unfavorable) and not favorable
    if not (favorable or unfavorable or pair):
        other = ", or the harm with --unfavorable" if flag == "--favorable" else ""
        raise InputError(
            f"Column {column!r} holds {preview(found)}. Name the favourable one with {flag}{other}."
        )
    if pair and not (favorable or unfavorable):
        favorable = pair[:1]

    def spellings(value: object) -> list[str]:
        return spellings_of(found, _same_side(label_key(value), pair), codes)

    good, bad = (
        list(dict.fromkeys(text for value in side for text in spellings(value)))
        for side in (favorable, unfavorable)
    )
    if both := [text for text in bad if text in good]:
        raise InputError(f"{preview(both)} cannot be both favourable and unfavourable.")
    unnamed, absent = [text for text in found if text not in (*good, *bad)], []
    for side, matched, side_flag in ((favorable, good, flag), (unfavorable, bad, "--unfavorable")):
        for value in side:
            # Nobody may have been selected: the absent half of yes/no is no mistyping.
            if spellings(value) or (pair and _same_side(label_key(value), pair) in pair):
                continue
            parts = as_names(str(value))
            if len(parts) > 1 and any(map(spellings, parts)) and not is_real(value):
                raise InputError(
                    f"Column {column!r} has no value {str(value)!r}. For several values, repeat "
                    f"the flag: {shlex.join(word for part in parts for word in (side_flag, part))}"
                )
            looks_mistyped = closest(str(value), unnamed) or (unnamed and not matched)
            if looks_mistyped and not is_real(value):
                raise InputError(no_such_value(column, found, value, side_flag))
            absent.append(str(value))
    if is_harm:
        good, unnamed = unnamed, []
    elif not unfavorable:
        bad, unnamed = unnamed, []
    text = f"No row here has {preview(absent)} in {column!r}."
    notes = (note("value_absent", text, column=column, values=absent),) if absent else ()
    return Outcome(column, tuple(good), tuple(bad), tuple(unnamed), is_harm=is_harm, notes=notes)


def yes_no_pair(found: Sequence[str]) -> tuple[str, str] | None:
    keys = set(map(label_key, found))
    return next((pair for pair in _YES_NO if keys <= set(pair)), None)


def spellings_of(
    found: Sequence[str], value: object, codes: Mapping[str, str] | None = None
) -> list[str]:
    """The spellings that the user's `value` stands for: labels first, then codes either way."""
    key = label_key(value)
    twins = {
        twin
        for pair in (codes or {}).items()
        for twin in map(label_key, pair)
        if key in map(label_key, pair)
    }
    by_label = [text for text in found if label_key(text) == key]
    return by_label or [text for text in found if label_key(text) in twins]


def no_such_value(column: str, found: Sequence[str], value: object, flag: str) -> str:
    near = closest(str(value), found)
    text = f"Column {column!r} has no value {str(value)!r} for {flag}; it holds {preview(found)}."
    return f"{text} Did you mean {near!r}?" if near else text


def _same_side(key: str, pair: tuple[str, str] | None) -> str:
    """Spell 1, true or yes (and 0, false or no) as the column does."""
    for other in _YES_NO if pair else ():
        if pair and key in other:
            return pair[other.index(key)]
    return key
