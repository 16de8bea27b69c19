"""A sensitive column as groups, one of which is the reference."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.table.columns.blanks import DEFAULT_MARKERS, is_non_answer
from fairgap.table.columns.conditions import parse_range, within
from fairgap.table.columns.labels import check_lengths, label_key, merge_spellings
from fairgap.table.outcomes import no_such_value, spellings_of
from fairgap.table.table import Table

REST = "(rest)"
MAX_GROUPS = 500
_MOST_ALERTS = 6
_RANGE = re.compile(r"(outside )?(-?\d[\d.,-]*?)?\.\.(-?\d[\d.,-]*)?")
_CODE = re.compile(r"-?\d+(\.\d+)?|true|false|yes|no|y|n", re.IGNORECASE)


@dataclass(frozen=True)
class Sensitive:
    """A sensitive column as the user named it."""

    column: str
    reference: str | None = None


@dataclass(frozen=True)
class Groups:
    """The groups of one attribute, largest first, and each row's index among them."""

    attribute: str
    names: tuple[str, ...]
    codes: np.ndarray  # -1 where the group is unknown
    reference: int
    reference_named: bool
    notes: tuple[Finding, ...] = ()
    # Words for the groups whose names would read badly in a sentence.
    titles: Mapping[str, str] = field(default_factory=dict)

    def title(self, code: int) -> str:
        return self.titles.get(self.names[code], self.names[code])


def range_in_words(name: str, are_whole: bool = False) -> str:
    """A group that is a range, or lies outside one. Any other name stays as it is.

    >>> [range_in_words(name, True) for name in ("..39", "outside ..39", "25..60", "outside 40..")]
    ['39 and under', '40 and over', '25 to 60', 'under 40']
    """
    if not (match := _RANGE.fullmatch(name)) or not (match[2] or match[3]):
        return name
    outside, low, high = match.groups("")
    if low and high:
        return f"{outside}{low} to {high}"
    if not outside:
        return f"{low} and over" if low else f"{high} and under"
    if are_whole and high.isdecimal() and len(high) <= 2:
        return f"{int(high) + 1} and over"
    return f"under {low}" if low else f"over {high}"


def group_title(column: str, name: str, are_whole: bool = False) -> str:
    """A group in a sentence. A code says nothing alone, so it follows its column: 'black = 1'."""
    if name == REST:
        return "everyone else"
    return f"{column} = {name}" if _CODE.fullmatch(name) else range_in_words(name, are_whole)


def parse_sensitive(sensitive: Any, table: Table | None = None) -> list[Sensitive]:
    """Read a mapping of column to reference, or texts of the form COL or COL=REFERENCE."""
    if isinstance(sensitive, Mapping):
        return [Sensitive(str(k), None if v is None else str(v)) for k, v in sensitive.items()]
    table = table or Table("", pl.LazyFrame())
    pairs = (table.split_pair(str(text)) for text in as_list(sensitive))
    named = list(dict.fromkeys(Sensitive(name, reference or None) for name, reference in pairs))
    # COL=REFERENCE, added as an answer, takes the place of a bare COL.
    referenced = {label_key(given.column): given for given in named if given.reference}
    chosen = (
        given if given.reference else referenced.get(label_key(given.column), given)
        for given in named
    )
    return list(dict.fromkeys(chosen))


def read_groups(
    table: Table,
    cells: pl.Series,
    reference: str | None,
    sizes: pl.Series | None = None,
    *,
    as_given: bool = False,
) -> Groups:
    """Sort a column's stored `cells` into groups. Each cell stands for `sizes` rows, or one.

    `as_given` keeps every spelling apart, and takes no text for a blank but the empty one.
    """
    column = cells.name
    labels = given_labels(table, cells) if as_given else table.labels(cells)
    is_label = not reference or (labels == reference).any()
    if limits := None if is_label else parse_range(str(reference), table.decimal):
        inside = within(table, cells, limits)
        if not inside.any():
            raise InputError(f"No value of {column!r} lies in the range {reference}.")
        names = {True: reference, False: f"outside {reference}"}
        labels = inside.replace_strict(names, return_dtype=pl.String)
    counts = _count(labels, sizes)
    check_lengths(column, counts)
    merged = {label: label for label in counts} if as_given else {}
    if not as_given and len(counts) <= 20 * MAX_GROUPS:
        merged = merge_spellings(counts)
    check_group_count(column, len(set(merged.values())) or len(counts))
    totals = dict.fromkeys(merged.values(), 0)
    for spelling, name in merged.items():
        totals[name] += counts[spelling]
    if REST in totals:
        raise InputError(f"Column {column!r} holds {REST!r}, which is a reserved name. Rename it.")
    order = sorted(totals, key=lambda name: (-totals[name], name))
    index = {spelling: order.index(name) for spelling, name in merged.items()}
    codes = labels.replace_strict(index, default=-1, return_dtype=pl.Int32).to_numpy()
    notes = list(_merge_notes(column, merged))
    named = spellings_of(list(index), reference, table.codes.get(column)) if reference else []
    if as_given and reference in index:
        named = [str(reference)]
    if reference and order and not named:
        notes.append(_reference_absent(table, column, reference, order))
    chosen = index[named[0]] if named else 0
    are_whole = bool(limits and not limits.is_date and _are_whole(table, cells))
    are_whole |= bool(limits and limits.for_column(table, column) != limits)
    titles = {
        name: group_title(table.titles.get(column, column), name, are_whole) for name in order
    }
    titles = {name: title for name, title in titles.items() if title != name}
    return Groups(column, tuple(order), codes, chosen, bool(named), tuple(notes), titles)


def given_labels(table: Table, cells: pl.Series) -> pl.Series:
    """The labels of an array, in which `NA` may be North America."""
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        return cells.cast(pl.String).replace("", None)
    return table.labels(cells)


def _are_whole(table: Table, cells: pl.Series) -> bool:
    return not (table.numbers(cells, bands_blank=True) % 1 > 0).any()


def intersect(parts: Sequence[Groups], sizes: np.ndarray | None = None) -> Groups:
    """The combinations that occur. A row's is unknown if any of its parts is."""
    attribute = " & ".join(part.attribute for part in parts)
    known = np.logical_and.reduce([part.codes >= 0 for part in parts])
    inverse = np.zeros(known.sum(), np.int64)
    # One part at a time, since all conceivable combinations may be too many to number.
    for part in parts:
        pairs = inverse * len(part.names) + part.codes[known]
        _, firsts, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        check_group_count(attribute, len(firsts))
    totals = np.bincount(inverse, None if sizes is None else sizes[known])
    order = np.argsort(-totals, kind="stable")
    codes = np.full(len(known), -1, dtype=np.int32)
    codes[known] = np.argsort(order)[inverse]
    combinations = list(zip(*(part.codes[known][firsts[order]] for part in parts), strict=True))
    names = tuple(
        " & ".join(part.names[code] for part, code in zip(parts, combination, strict=True))
        for combination in combinations
    )
    # Named references hold; the largest combination that agrees with them is the reference.
    named = [(at, part.reference) for at, part in enumerate(parts) if part.reference_named]
    agreeing = [
        index
        for index, combination in enumerate(combinations)
        if all(combination[at] == code for at, code in named)
    ]
    all_named = bool(agreeing) and len(named) == len(parts)
    titles = {
        name: " & ".join(part.title(code) for part, code in zip(parts, combination, strict=True))
        for name, combination in zip(names, combinations, strict=True)
    }
    titles = {name: title for name, title in titles.items() if title != name}
    reference = agreeing[0] if agreeing else 0
    return Groups(attribute, names, codes, reference, all_named, titles=titles)


def check_group_count(attribute: str, groups: int) -> None:
    if groups > MAX_GROUPS:
        raise InputError(
            f"{attribute!r} has {groups:,} or more different values, and the limit is "
            f"{MAX_GROUPS} groups. Is it an identifier? For a number, name a range, such as "
            "--sensitive age=25..60."
        )


def _count(labels: pl.Series, sizes: pl.Series | None) -> dict[str, int]:
    if sizes is None:
        labels, sizes = labels.alias("label").value_counts()
    counts = Counter[str]()
    for label, size in zip(labels.to_list(), sizes.to_list(), strict=True):
        if label is not None:
            counts[label] += size
    return counts


def _reference_absent(table: Table, column: str, reference: str, order: list[str]) -> Finding:
    """A slice may lack the usual reference. A value that the table never has is mistyped."""
    if not table.ever_holds(column, reference):
        raise InputError(no_such_value(column, order, reference, "--sensitive"))
    text = (
        f"No row here has {reference!r} in {column!r}, so the groups are compared with the "
        f"largest, {order[0]!r}."
    )
    return caution("reference_absent", text, column=column, named=reference, reference=order[0])


def non_answer_alerts(attributes: Iterable[Groups]) -> Iterator[Finding]:
    """For arrays, which are taken as they are. In a table, a non-answer is an unknown group."""
    markers = {"", *map(label_key, DEFAULT_MARKERS)}
    for groups in attributes:
        column = groups.attribute
        likely = [
            name for name in groups.names if is_non_answer(name) or label_key(name) in markers
        ]
        for marker in likely[:_MOST_ALERTS]:
            text = (
                f"In {column!r}, {marker!r} looks like no answer, but was read as a group. If the "
                "group is unknown there, pass None in its place."
            )
            yield alert("likely_marker", text, marker=marker, columns=[column]).at("reading")


def _merge_notes(column: str, merged: Mapping[str, str]) -> tuple[Finding, ...]:
    changed = sorted(spelling for spelling, name in merged.items() if spelling != name)
    if not changed:
        return ()
    kept = dict.fromkeys(merged[spelling] for spelling in changed)
    text = (
        f"In {column!r}, labels that differ only in case or spacing were merged: "
        f"{preview(changed, 4)} into {preview(kept, 4)}."
    )
    return (note("labels_merged", text, column=column, merged=changed, into=list(kept)),)
