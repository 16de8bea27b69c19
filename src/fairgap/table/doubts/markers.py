"""Doubts about text in a column that a model reads: words for blanks, and decimal marks."""

import re
from collections.abc import Iterator

import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.questions import flag_each
from fairgap.table.columns.blanks import is_only_non_answer
from fairgap.table.columns.numbers import SPELLINGS
from fairgap.table.columns.suspects import FEWEST_NUMBERS, stray_words
from fairgap.table.directions import sense_of_amount
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.look import Look
from fairgap.table.doubts.numeric import amounts, predictors, unvouched
from fairgap.table.table import LABEL

BLANK_WORDS = Doubt("blank_words", "In {column!r}, {words} was read as blank.")
STRAY_WORDS = Doubt(
    "stray_words",
    "{column!r} holds {values:,} different {kind}, but something else in {rows}: "
    "{words}. What are those cells?",
    {
        "zero": "They mean zero",
        "blank": "They are not known",
        "mended": "Those like {example} are numbers, and the words are not known",
        "labels": "They are categories, and so is each number",
    },
)
POINT_IN_DOUBT = Doubt(
    "point_in_doubt",
    "{column!r} holds numbers such as {example}, and the file has semicolons between its cells, "
    "as where a point marks thousands. What does this point mark?",
    {"thousands": "Thousands", "decimals": "Decimals"},
)

# Beside one or two numbers, a word is just one more answer.
FEWEST_BESIDE_A_BLANK = 3
# These may be blanks, but may as well be zero or a class of their own.
_DASH = re.compile(r"[-–—]{1,3}")
_ZERO = re.compile(rf"(?i)none|nil|no|zero|never|{_DASH.pattern}")
_NOT_PLAIN = re.compile(r"(?i)none|nil|exempt|.*\d.*")
# Among labels, 'Declined' or 'Not applicable' may be a real level. These never are.
_BLANK_LABEL = (
    r"(?i)^(unknown|unk|[-–—]{1,3}|#n/a|<na>|[(<\[](blank|null|missing)[)>\]]"
    r"|not (provided|available|reported|recorded|stated|specified|known|disclosed))$"
)
_CODED_NAME = re.compile(r"(?i)(\b|_)(code|id|zip|grade|level|band|class|precinct)(\b|_)")
_OTHER_DECIMAL = re.compile(r"-?[0-9]+[.,][0-9]{1,2}")


def words_among_numbers(look: Look) -> Iterator[Ending]:
    for column in (*amounts(look), *predictors(look)):
        words = _words(look, column, FEWEST_BESIDE_A_BLANK)
        dashes = list(filter(_DASH.fullmatch, words)) if _may_be_nil(look, column) else []
        if blanks := [word for word in words if _is_plain_blank(word) and word not in dashes]:
            yield _settle_blanks(column, blanks)
        elif dashes or (
            words and _is_amount(look, column) and _words(look, column, FEWEST_NUMBERS)
        ):
            yield _ask_about_words(look, column, words)


def blanks_among_labels(look: Look) -> Iterator[Ending]:
    """Only where blanks are filled. Elsewhere a blank is a level, just as its marker is."""
    for column in predictors(look) if look.purpose.verb in ("impute", "compare") else ():
        if _is_text(look, column) and not _words(look, column, FEWEST_BESIDE_A_BLANK):
            labels = look.table.labels(look.cells[column].unique()).alias("").drop_nulls()
            markers = labels.filter(labels.str.contains(_BLANK_LABEL)).unique().sort()
            if (blanks := unvouched(look, column, markers)) and "+" not in labels:
                yield _settle_blanks(column, blanks)


def point_in_doubt(look: Look) -> Iterator[Ending]:
    if look.table.decimal or all(note.code != "decimal_mark" for note in look.table.notes):
        return
    roles = look.roles
    limited = [condition.column for condition in roles.where if condition.limits]
    sizes = [*roles.columns("weight"), *roles.columns("count")]
    for column in (*amounts(look), *predictors(look), *limited, *sizes):
        if column in look.columns and column not in look.table.as_is:
            labels = look.labels(column).alias("").drop_nulls()
            pointed = labels.filter(labels.str.contains(r"[0-9]\.[0-9]"))
            digits = pointed.str.replace_all(r"[^0-9.,]", "")
            if len(pointed) and all(digits.str.contains(way).all() for way in SPELLINGS.values()):
                flags = {"thousands": ["--decimal", ","], "decimals": ["--decimal", "."]}
                yield POINT_IN_DOUBT.ask(column, flags, example=preview(pointed[:1]))
                return


def _is_text(look: Look, column: str) -> bool:
    is_stored_so = look.cells.schema[column] in (pl.String, pl.Categorical, pl.Enum)
    return is_stored_so and look.type_of(column) == LABEL


def _words(look: Look, column: str, fewest: int) -> list[str]:
    """Any word that the user vouched for keeps the column as labels, whatever the others are."""
    if look.cells.schema[column] != pl.String or not _is_text(look, column):
        return []
    words = stray_words(look.table, look.cells[column], fewest)
    # A statistics package's labels stand for numbers.
    is_meant = unvouched(look, column, words) != words or look.table.codes.get(column)
    return [] if is_meant else words


def _is_plain_blank(word: str) -> bool:
    return is_only_non_answer(word) and not _NOT_PLAIN.fullmatch(word)


def _may_be_nil(look: Look, column: str) -> bool:
    """Accounts write a dash for zero. That matters where amounts are averaged, or blanks filled."""
    is_filled = look.purpose.verb == "impute" and sense_of_amount(column) is not None
    return is_filled or column in amounts(look)


def _is_amount(look: Look, column: str) -> bool:
    return column in amounts(look) or not _CODED_NAME.search(column)


def _settle_blanks(column: str, words: list[str]) -> Ending:
    return BLANK_WORDS.settle(column, flag_each("--missing", column, words), words=preview(words))


def _ask_about_words(look: Look, column: str, words: list[str]) -> Ending:
    flags = {}
    if all(map(_ZERO.fullmatch, words)):
        flags["zero"] = [part for word in words for part in _recode(column, word, "0")]
        flags["zero"] += ["--not-missing", f"{column}=0"] if look.purpose.verb == "pay" else []
    misspelt = list(filter(_OTHER_DECIMAL.fullmatch, words))
    mended = flag_each("--missing", column, (word for word in words if word not in misspelt))
    for word in misspelt:
        mended += _recode(column, word, word.translate(str.maketrans(".,", ",.")))
    flags["mended" if misspelt else "blank"] = mended
    if column not in amounts(look):
        flags["labels"] = ["--as-is", column] if "," in column else ["--categorical", column]
    tally = look.tally(column)
    others = pl.Series(column, sorted(label for label in tally if label and label not in words))
    return STRAY_WORDS.ask(
        column,
        flags,
        values=len(others),
        kind="dates" if look.table.date_orders(others) else "numbers",
        rows=count(sum(tally[word] for word in words), "row"),
        words=preview(words),
        example=preview(misspelt[:1]),
    )


def _recode(column: str, old: str, new: str) -> list[str]:
    return ["--recode", f"{column}={new} where {column}={old}"]


DETECTORS = (point_in_doubt, words_among_numbers, blanks_among_labels)
