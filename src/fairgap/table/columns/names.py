"""People's names: their parts, and the keys under which a census lists them."""

import re
import unicodedata
from collections.abc import Iterator

# Blank markers in other columns, but real names.
NULL_LIKE = ("NULL", "NAN", "NA")
_TITLES = frozenset({"MR", "MRS", "MS", "MISS", "MX", "DR", "PROF", "REV", "SIR"})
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
_NICKNAME = re.compile(r'\([^()]*\)|["“][^"“”]*["”]')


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


def split_full_name(name: str) -> tuple[str, str]:
    """The first name and the surname. Either is empty if the text lacks it.

    >>> split_full_name("Dr. Ana María de la Cruz, Jr."), split_full_name("Lopez, Luis A.")
    (('ANA', 'DE LA CRUZ'), ('LUIS', 'LOPEZ'))
    """
    text = _DOTTED_SUFFIX.sub("", _NICKNAME.sub(" ", _plain(name)))
    text = _LOST_APOSTROPHE.sub(r"\1", text).replace(".", " ")
    words, *after_commas = (part.split() for part in text.split(","))
    if given := [word for part in after_commas for word in part if word not in SUFFIXES]:
        return next((word for word in given if word not in _TITLES), ""), " ".join(words)
    words = [word for word in words[:-1] if word not in _TITLES] + words[-1:]
    # An initial after two names is a suffix, as in John Smith V. After one it is the surname's.
    while len(words) > 1 and (words[-1] in SUFFIXES or (len(words) > 2 and len(words[-1]) == 1)):
        words.pop()
    start = len(words) - 1
    # The first word is a first name, even if it is Al or Van.
    while start > 1 and words[start - 1] in PARTICLES:
        start -= 1
    surname = " ".join(words[start:])
    return words[0] if start > 0 else "", surname if _is_name(surname) else ""


def has_several_names(name: str) -> bool:
    """Whether spaces part two names before any comma. Particles and initials are no names.

    >>> [has_several_names(name) for name in ("Ana Lopez", "de la Cruz Jr", "Lopez, Ana")]
    [True, False, False]
    """
    words = _DOTTED_SUFFIX.sub("", _plain(name).partition(",")[0]).replace(".", " ").split()
    names = list(filter(_is_name, words))
    return any(word not in PARTICLES for word in names[:-1])


def _is_name(word: str) -> bool:
    return word not in SUFFIXES and not (len(word) == 1 and word.isascii())


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.upper().translate(_PLAIN))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
