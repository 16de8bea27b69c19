"""Doubts about the names from which `proxy` estimates groups."""

from collections.abc import Iterator

import polars as pl

from fairgap.core.findings import count
from fairgap.core.numbers import percent
from fairgap.core.questions import Question
from fairgap.table.columns.blanks import not_missing_keys
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.names import NULL_LIKE, has_several_names
from fairgap.table.doubts.doubt import Doubt, Settlement
from fairgap.table.doubts.look import Look

FULL_NAMES = Doubt(
    "full_names",
    "In {column!r}, {share} of the names have several words. Read as surnames, they would be "
    "judged by the first, and many first names are surnames too. Are they full names?",
    {"full": "They are full names, as in Ana Lopez", "surnames": "Each begins with the surname"},
)
BLANK_NAME = Doubt(
    "name_is_blank",
    "{marker!r} in {column!r} was read as a blank: it is in {rows}, too many for so rare a name.",
)

# Double surnames are common in some places, so a column that is called a surname needs more.
_SEVERAL_WORDS, _SEVERAL_WORDS_IF_CALLED_SURNAME = 0.2, 0.5
_CALLED_SURNAME = ("surname", "last", "family", "lname", "apellido")
_NAMES_READ = 2_000
# Fewer than 1 in 10,000 Americans have any of the names that look like blanks.
_LEAST_BLANK_SHARE, _FEWEST_BLANKS = 0.001, 3


def full_names(look: Look) -> Iterator[Question]:
    for column in look.roles.columns("surname"):
        names = look.labels(column).drop_nulls()
        names = names.gather_every(1 + len(names) // _NAMES_READ)
        share = sum(map(has_several_names, names)) / max(len(names), 1)
        is_called_surname = any(word in column.lower() for word in _CALLED_SURNAME)
        if share > (_SEVERAL_WORDS_IF_CALLED_SURNAME if is_called_surname else _SEVERAL_WORDS):
            answers = {"full": ["--full-name", column], "surnames": ["--as-is", column]}
            yield FULL_NAMES.ask(column, answers, share=percent(share))


def blank_names(look: Look) -> Iterator[Settlement]:
    given = look.purpose.given
    stated = not_missing_keys(given.get("missing")) | not_missing_keys(given.get("not_missing"))
    for column in (*look.roles.columns("surname"), *look.roles.columns("first_name")):
        names = look.cells[column].cast(pl.String).str.strip_chars()
        for marker in NULL_LIKE:
            # No program writes a blank as Null or Na.
            is_marker = (names.str.to_uppercase() == marker) & (names != marker.title())
            is_common = is_marker.sum() >= max(_FEWEST_BLANKS, _LEAST_BLANK_SHARE * len(names))
            if is_common and label_key(marker) not in stated:
                rows = count(int(is_marker.sum()), "row")
                rows += "" if look.is_whole else " of a sample"
                flags = ["--missing", f"{column}={marker}"]
                yield BLANK_NAME.settle(column, flags, marker=marker, rows=rows)


DETECTORS = (full_names, blank_names)
