"""Values that look like blanks, but were not declared and so were kept."""

import re
import shlex
from collections.abc import Iterator, Sequence

import polars as pl

from fairgap.auditing.reading.data import Data
from fairgap.auditing.sentences import words
from fairgap.findings import Finding
from fairgap.table.labels import label_key

_WORDS = (
    r"unknown|unk|none|nil|missing|undefined|unspecified|undisclosed|refused|exempt|<na>|nat"
    r"|n\.a\.?|#n/a|#null!|#value!|\\n|\(blank\)|\(s\)|[-–—.*_]{1,3}|no (answer|response|data)"
    r"|do ?n[o']?t know|prefer not to .*|declined? to .*"
    r"|.*\bnot (provided|available|applicable|reported|stated|specified|known|disclosed)\b.*"
)
_TEXT = rf"(?i)^\s*({_WORDS}|-99+|9999+|8888+)\s*$"
_NUMBER = re.compile(r"-99+|999+|888+|-888+")
# A code for a blank stands far beyond a column's real numbers.
_FAR = 4
_MOST_FINDINGS = 5


def in_roles(data: Data, kept: Sequence[str]) -> Iterator[Finding]:
    """In the sensitive and outcome columns, where they change the figures themselves."""
    names = [name for name in data.roles.keys if name not in data.roles.features]
    columns = [data.typed(data.labels(name).to_frame(), [name]).to_series() for name in names]
    if data.cells.score is not None:
        columns.append(pl.Series(data.roles.score, data.cells.score, nan_to_null=True))
    return _findings(data, columns, kept)


def in_features(data: Data, kept: Sequence[str]) -> Iterator[Finding]:
    return _findings(data, data.sample_features.get_columns() if data.roles.features else [], kept)


def _findings(data: Data, columns: Sequence[pl.Series], kept: Sequence[str]) -> Iterator[Finding]:
    meant = {label_key(token.rpartition("=")[2]) for token in kept}
    # A value that the user named is no oversight.
    meant |= {label_key(own.reference) for own in data.roles.sensitive if own.reference}
    found: dict[str, tuple[str, list[str]]] = {}
    for cells in columns:
        for marker in _suspects(cells):
            if label_key(marker) not in meant:
                found.setdefault(label_key(marker), (marker, []))[1].append(cells.name)
    for marker, names in list(found.values())[:_MOST_FINDINGS]:
        names = list(dict.fromkeys(names))
        token = f"{names[0]}={marker}" if len(names) == 1 else marker
        flag = f"--missing{'=' if token.startswith('-') else ' '}{shlex.quote(token)}"
        text = f"{marker!r} is kept as a value in {words.listed(names, 3)}."
        yield Finding("likely_marker", f"{text} If it means blank, pass {flag}.")


def _suspects(cells: pl.Series) -> list[str]:
    if not cells.dtype.is_numeric():
        values = cells.drop_nulls().unique()
        return sorted(values.filter(values.str.contains(_TEXT)))
    suspects = []
    for end in sorted({cells.min(), cells.max()} - {None}):  # type: ignore[type-var]
        if _NUMBER.fullmatch(text := f"{end:.15g}"):  # type: ignore[str-bytes-safe]
            others = cells.filter(cells != end).to_numpy()
            is_negative = text.startswith("-") and (others >= 0).all()
            if is_negative or _FAR * abs(others).max(initial=0) < abs(float(text)):
                suspects.append(text)
    return suspects
