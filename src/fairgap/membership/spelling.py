"""Names, groups and area codes as people type them, reduced to the keys that a census lists."""

import re
import unicodedata
from collections.abc import Iterator

from fairgap.table.columns.labels import label_key

# Blank markers in other columns, but real names.
NULL_LIKE = ("NULL", "NAN", "NA")
OTHER_NAMES = ("ALLOTHERNAMES", "ALLOTHERFIRSTNAMES")
SUFFIXES = frozenset(
    {"JR", "JNR", "JUNIOR", "SR", "SNR", "II", "III", "IV", "MD", "PHD", "DDS", "CPA", "ESQ"}
)
# Several are listed as surnames, but inside a longer name they say little about it.
PARTICLES = frozenset(
    {"AL", "BIN", "DA", "DE", "DEL", "DELLA", "DEN", "DER", "DI", "DOS", "DU", "EL", "LA", "LAS"}
    | {"LE", "LOS", "MAC", "MC", "SAN", "ST", "VAN", "VON"}
)
# Letters that Unicode does not split into a base and an accent, and marks that join a word.
_PLAIN = str.maketrans(
    {"Ø": "O", "Ł": "L", "Đ": "D", "Ð": "D", "Æ": "AE", "Œ": "OE", "Þ": "TH"}
    | dict.fromkeys("'`´‘’ʻʼ\u00ad")
)
_WORD = re.compile(r"[^\W\d_]+")
_JOINS = re.compile(r"[-/\u2010-\u2015\u2212]")
_DOTTED_SUFFIX = re.compile(r"\s(M\.\s?D|PH\.\s?D|D\.D\.S|[0-9]+(ND|RD|TH))\b\.?")
_LOST_APOSTROPHE = re.compile(r"(?<![\w.])([OD]) +(?=[A-Z]{2})")
# The Census Bureau's summary level, as in 1400000US06001400100, and its word for a ZIP area.
_AREA_PREFIX = re.compile(r"^([0-9]{3}[0-9a-z]{4,6}us|zcta5)(?=[0-9])")
# The census's groups, and what else tables call them.
_GROUP_NAMES = {
    "white": "white|caucasian",
    "black": "black|(black(or)?)?africanamerican",
    "api": "a?api|asian((or|and)?pacificislander)?",
    "aian": "aian|native(american)?|americanindian((or|and)?alaskan?native)?",
    "2prace": "2prace|mult(i|iple|iracial)?|twoormore(races)?",
    "hispanic": "hisp(anic)?|(hispanic(or)?)?latin[oax]",
}
_QUALIFIERS = re.compile(r"^(nh|no[nt]hispanic)|(alone|total|no[nt]hispanic)+$")


def name_key(name: str) -> str:
    """Capital letters alone, with no accents: O'Brien is OBRIEN."""
    if name.isascii() and name.isalpha():
        return name.upper()
    return "".join(_WORD.findall(_plain(name)))


def name_keys(name: str) -> Iterator[str]:
    """The keys to try: the whole name without suffixes and initials, then its parts from the left.

    A comma ends the name, as in 'Smith, Jr.' and 'Smith, John'. No letters give no keys.
    """
    if name.isascii() and name.isalpha():
        yield name.upper()
        return
    text = _DOTTED_SUFFIX.sub("", _plain(name).partition(",")[0])
    text = _LOST_APOSTROPHE.sub(r"\1", text)
    typed = [words for part in _JOINS.split(text) if (words := _WORD.findall(part))]
    parts = [kept for words in typed if (kept := list(filter(_is_name, words)))] or typed
    words = [word for part in parts for word in part]
    if not words:
        return
    yield "".join(words)
    for part in parts:
        # Le is a surname in Le-Smith, and a particle in De-La-Cruz.
        if len(parts) == 2 or "".join(part) not in PARTICLES:
            yield "".join(part)
        yield from (word for word in part if word not in PARTICLES or word == words[-1])


def group_key(label: str) -> str:
    """One key for the usual names of a census group: NH_Black_alone and African American agree."""
    bare = _QUALIFIERS.sub("", re.sub(r"[\W_]", "", label.casefold()))
    known = (group for group, names in _GROUP_NAMES.items() if re.fullmatch(names, bare))
    return next(known, label_key(label))


def area_key(code: str) -> str:
    """An area's code without leading zeros, which spreadsheets strip. ZIP+4 becomes its ZIP."""
    key = _AREA_PREFIX.sub("", label_key(code))
    if re.fullmatch(r"[0-9]{5}-[0-9]{4}", key):
        key = key[:5]
    return key.lstrip("0") or "0" if key.isdigit() else key


def area_keys(code: str) -> Iterator[str]:
    """The keys to try: the code itself, and then those of the larger areas that it begins with."""
    yield area_key(code)
    digits = re.sub(r"[-.]", "", _AREA_PREFIX.sub("", label_key(code)))
    # How many digits to drop: ZIP+4, a tract with marks, a block group, and a block. Those of 7, 8
    # and 14 digits have lost leading zeros.
    endings = {7: [4], 8: [4], 9: [4], 11: [0], 12: [0, 1], 14: [3, 4], 15: [3, 4]}
    for ending in endings.get(len(digits), []) if digits.isdigit() else []:
        yield area_key(digits[: len(digits) - ending])


def _is_name(word: str) -> bool:
    return word not in SUFFIXES and not (len(word) == 1 and word.isascii())


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.upper().translate(_PLAIN))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
