"""Values that look like blanks, but were not declared and so were kept."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from fairgap.core.arguments import as_texts
from fairgap.core.errors import preview
from fairgap.core.findings import Finding, caution
from fairgap.table.columns.dates import could_be_dates
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.numbers import parse_amounts

_WORDS = (
    r"unknown|unk|none|nil|missing|undefined|unspecified|undisclosed|refused|exempt|<na>|nat"
    r"|n\.a\.?|#n/a|#null!|#value!|\\n|[(<\[](blank|null|none|missing|empty|s)[)>\]]"
    r"|[-–—.*_]{1,3}|no (answer|response|data)|do ?n[o']?t know|prefer not to .*|declined? to .*"
    r"|.*\bnot (provided|available|applicable|reported|stated|specified|known|disclosed)\b.*"
)
_TEXT_MARKER = rf"(?i)^\s*({_WORDS}|-99+|9999+|8888+)\s*$"
_NUMERIC_MARKER = re.compile(r"-99+|999+|-?888+")
# Forms ask for a group in few ways, and let people decline in dozens: so these go by words.
_DECLINING = (
    r"declin\w*|refus\w*|withh[eo]ld\w*|opt(ed|s)? ?out|unk(nown)?|missing|null|blank|skipped"
    r"|unsure|n/a|dk|dna|pnts|un(answered|available|collected|declared|defined|determined"
    r"|disclosed|identified|obtainable|recorded|reported|specified|stated)|unable to"
    r"|non ?(response|respondent|disclos\w+)"
)
_NOT = r"not|no|never|cannot|\w+n't|dont|didnt"
_ANSWERING = (
    r"answer\w*|say|disclos\w+|provid\w+|specif\w+|stated?|report(ed)?|respon\w+|reply|available"
    r"|applicable|know|known|recorded|collected|captured|given|indicated?|sure|wish|want|declared?"
    r"|asked|selected|selection|entered|obtained|identified|identify(?! as| with)"
    r"|self ?identify|data|info\w*|share"
)
# 'I do not identify as a veteran' and 'No, I do not have a disability' are answers.
_NON_ANSWER = re.compile(rf"\b({_DECLINING})\b|\b({_NOT})( \w+){{0,2}} ({_ANSWERING})\b|not to \w+")
# A code for a blank stands far beyond a column's real numbers.
_FAR = 4
_MOST_FINDINGS = 6
_MOST_WORDS = 3


def is_non_answer(label: str) -> bool:
    """Whether a label says that no answer was given.

    >>> is_non_answer("I don't wish to answer"), is_non_answer("Not Hispanic or Latino")
    (True, False)
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-_\s]+", " ", label).casefold().replace("’", "'")
    return bool(re.match(_TEXT_MARKER, label) or _NON_ANSWER.search(words))


def likely_markers(columns: Iterable[pl.Series], not_missing: Any = None) -> Iterator[Finding]:
    """A finding for each suspect in typed columns, unless --not-missing vouches for it."""
    meant = meant_keys(not_missing)
    by_key: dict[str, tuple[str, dict[str, None]]] = {}
    for cells in columns:
        for marker in suspects(cells):
            if label_key(marker) not in meant:
                by_key.setdefault(label_key(marker), (marker, {}))[1][cells.name] = None
    for marker, names in list(by_key.values())[:_MOST_FINDINGS]:
        yield caution(
            "likely_marker",
            f"{marker!r} is kept as a value in {preview(names, 3)}. If it means that the value "
            "is not known, declare it a blank.",
            marker=marker,
            columns=list(names),
            flags=["--missing", marker if len(names) > 1 else f"{next(iter(names))}={marker}"],
        )


def meant_keys(not_missing: Any) -> set[str]:
    return {label_key(token.rpartition("=")[2]) for token in as_texts(not_missing)}


def suspects(cells: pl.Series) -> list[str]:
    """The values of a typed column that may mean blank."""
    if not cells.dtype.is_numeric():
        values = cells.alias("").drop_nulls().unique().cast(pl.String)
        markers = values.filter(values.str.contains(_TEXT_MARKER))
        # In a payroll, 'Exempt' is a class of job.
        if len(markers) and values.str.contains(r"(?i)^non.?exempt$").any():
            markers = markers.filter(markers.str.to_lowercase() != "exempt")
        return sorted(markers)
    numbers, far = cells.drop_nulls().to_numpy(), []
    for end in sorted({numbers.min(), numbers.max()}) if len(numbers) else ():
        if _NUMERIC_MARKER.fullmatch(text := f"{end:.15g}"):
            others = numbers[numbers != end]
            if (end < 0 and (others >= 0).all()) or _FAR * abs(others).max(initial=0) < abs(end):
                far.append(text)
    return far


def words_among_numbers(labels: pl.Series) -> list[str]:
    """The few words, such as 'Exempt', that have turned numbers or dates into labels."""
    distinct = labels.alias("").drop_nulls().unique().cast(pl.String).sort()
    has_digit = distinct.str.contains(r"\d")
    words = distinct.filter(~has_digit)
    if not 0 < len(words) <= min(_MOST_WORDS, len(distinct) // 4):
        return []
    others = distinct.filter(has_digit)
    fits = could_be_dates(others) or not parse_amounts(others, ".")[0].has_nulls()
    return words.to_list() if fits else []
