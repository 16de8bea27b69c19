"""Which cells are blank, and which labels say that no answer was given."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, reduce
from math import nan
from operator import or_
from typing import Any

import polars as pl

from fairgap.core.arguments import as_list, as_texts
from fairgap.core.errors import InputError
from fairgap.core.words import split_camel_case
from fairgap.table.columns.labels import as_text, is_number, label_key
from fairgap.table.options import ReadOptions

DEFAULT_MARKERS = ("NA", "N/A", "NaN", "null", "?")
_PEEK = 500
_FEW_SPELLINGS = 6
_WORDS = (
    r"unknown|unk|none|nil|missing|undefined|unspecified|undisclosed|refused|exempt|<na>|nat"
    r"|n\.a\.?|#n/a|#null!|#value!|\\n|[(<\[](blank|null|none|missing|empty|s)[)>\]]"
    r"|[-–—.*_]{1,3}|no (answer|response|data)|do ?n[o']?t know|prefer not to .*|declined? to .*"
    r"|.*\bnot (provided|available|applicable|reported|stated|specified|known|disclosed)\b.*"
)
_TEXT_MARKER = rf"(?i)^\s*({_WORDS}|-99+|9999+|8888+)\s*$"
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
# The other words of a label that says nothing else.
_FILLERS = (
    r"i|to|do|did|or|by|the|in|of|was|is|my|this|would|rather|prefers?|cho+ses?|determine|race|sex"
    r"|gender|ethnic\w*|age|status|applicant|application|patient|client|employee|mail|internet"
    r"|telephone|question|but|and|at|time"
)


@dataclass(frozen=True)
class Blanks:
    """The markers that mean "no value". An empty cell always does."""

    everywhere: tuple[str, ...] = DEFAULT_MARKERS
    by_column: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    kept: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def declared(cls, options: ReadOptions, find: Callable[[str], str]) -> "Blanks":
        """Apply --missing and --not-missing. `find` turns a typed name into a column's."""
        added, by_column = _split_tokens(options.missing, find)
        kept, kept_by_column = _split_tokens(options.not_missing, find)
        return cls(_without(DEFAULT_MARKERS, kept) + added, by_column, kept_by_column)

    @property
    def added(self) -> tuple[str, ...]:
        """The markers for every column, beyond the default ones."""
        return _without(self.everywhere, DEFAULT_MARKERS)

    def markers(self, column: str) -> tuple[str, ...]:
        kept = self.kept.get(column)
        shared = _without(self.everywhere, kept) if kept else self.everywhere
        return shared + self.by_column.get(column, ())

    def is_blank(self, column: str, dtype: pl.DataType) -> pl.Expr:
        cells, markers = column_named(column), self.markers(column)
        if dtype.is_numeric():
            blank = cells.is_null() | cells.is_nan() if dtype.is_float() else cells.is_null()
            for code in filter(is_number, map(label_key, markers)):
                blank |= cells == pl.lit(float(code), dtype if dtype.is_float() else None)
            return blank
        if dtype.is_nested():
            return cells.is_null()
        text = cells if dtype == pl.String else as_text(cells, dtype)
        return text.str.contains(_any_marker(markers)).fill_null(True)

    def blank_cells(self, cells: pl.Series) -> pl.Series:
        """`is_blank` for a series, with the pattern tried only where it could match."""
        name, dtype, markers = cells.name, cells.dtype, self.markers(cells.name)
        if dtype == pl.String:
            return _blank_text(cells.alias(""), markers).alias(name)
        if dtype in (pl.Categorical, pl.Enum):
            cells = cells.alias("")
            levels = cells.unique()
            blank = levels.filter(_blank_text(levels.cast(pl.String), markers)).drop_nulls()
            return (cells.is_null() | cells.is_in(blank.implode())).alias(name)
        if set(markers) <= set(DEFAULT_MARKERS) and dtype != pl.Binary:
            # In Polars NaN equals NaN, and an operator starts far quicker than `is_nan`.
            return cells.is_null() | (cells == nan) if dtype.is_float() else cells.is_null()
        return cells.to_frame().select(self.is_blank(name, dtype)).to_series()


def column_named(name: str) -> pl.Expr:
    """`pl.col` for a user's name, which Polars would read as a pattern if it were '*' or ^…$."""
    return pl.col(f"^{pl.escape_regex(name)}$" if is_pattern(name) else name)


def is_pattern(name: str) -> bool:
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def _split_tokens(
    tokens: object, find: Callable[[str], str]
) -> tuple[tuple[str, ...], dict[str, tuple[str, ...]]]:
    """Sort TOKEN and COL=TOKEN into the tokens for all columns and those for one."""
    if isinstance(tokens, Mapping):
        return (), {find(name): tuple(map(str, as_list(given))) for name, given in tokens.items()}
    everywhere: list[str] = []
    by_column: dict[str, tuple[str, ...]] = {}
    for token in map(str, as_list(tokens)):
        name, equals, marker = token.partition("=")
        if not (equals and name.strip(" <>!")):
            everywhere.append(token)
            continue
        try:
            column = find(name)
        except InputError as error:
            raise InputError(f"{token!r} is read as COLUMN=MARKER. {error}") from None
        by_column[column] = (*by_column.get(column, ()), marker)
    return tuple(everywhere), by_column


def _without(markers: tuple[str, ...], kept: tuple[str, ...]) -> tuple[str, ...]:
    keys = set(map(label_key, kept))
    return tuple(marker for marker in markers if label_key(marker) not in keys)


def _blank_text(cells: pl.Series, markers: tuple[str, ...]) -> pl.Series:
    """Which text cells are blank. Cheap comparisons narrow down where the pattern is tried."""
    if len(cells) <= _PEEK:
        blank = cells.str.contains(_any_marker(markers))
        return blank.fill_null(True) if cells.has_nulls() else blank
    start, doubtful = _lowest_start(markers), cells
    if str(cells.head(_PEEK).min()) < start:
        # Between the spaces and the first marker lie the digits.
        doubtful = cells.filter((cells < "!") | (cells >= start))
    if doubtful.is_empty():
        return cells.is_null()
    if len(doubtful) > _PEEK and doubtful.head(_PEEK).n_unique() < _PEEK * 0.9:
        doubtful = doubtful.unique()
    if len(doubtful) < len(cells):
        spellings = set(doubtful.filter(doubtful.str.contains(_any_marker(markers))))
        if len(spellings) <= _FEW_SPELLINGS:
            return reduce(or_, (cells == spelling for spelling in spellings), cells.is_null())
    return cells.is_null() | cells.str.contains(_any_marker(markers))


@cache
def _lowest_start(markers: tuple[str, ...]) -> str:
    """A character before which no marker sorts. Letters of either case sort after '?'."""
    return min("?" + "".join(marker.strip()[:1] + label_key(marker)[:1] for marker in markers))


@cache
def _any_marker(markers: tuple[str, ...]) -> str:
    return rf"(?i)^\s*(?:{'|'.join(map(_pattern, markers))})?\s*$"


def _pattern(marker: str) -> str:
    key = label_key(marker)
    if is_number(key):
        return key.replace(".", "[.,]") + ("0*" if "." in key else "(?:[.,]0+)?")
    return r"\s*".join(pl.escape_regex(word) for word in marker.split())


def is_non_answer(label: str) -> bool:
    """Whether a label says that no answer was given.

    >>> is_non_answer("I don't wish to answer"), is_non_answer("Not Hispanic or Latino")
    (True, False)
    """
    return bool(re.match(_TEXT_MARKER, label) or _NON_ANSWER.search(_as_words(label)))


def is_only_non_answer(label: str) -> bool:
    """Whether it says that, and nothing more.

    >>> is_only_non_answer("Declined to self-identify"), is_only_non_answer("Missing limb")
    (True, False)
    """
    rest = _NON_ANSWER.sub("", _as_words(label))
    rest = re.sub(rf"\b({_FILLERS}|{_ANSWERING}|{_NOT})\b", "", rest)
    return is_non_answer(label) and (
        len(_as_words(label).split()) < 2 or not re.search(r"\w", rest)
    )


def _as_words(label: str) -> str:
    return re.sub(r"[-_\s]+", " ", split_camel_case(label)).casefold().replace("’", "'")


def not_missing_keys(not_missing: Any) -> set[str]:
    return {label_key(token.rpartition("=")[2]) for token in as_texts(not_missing)}
