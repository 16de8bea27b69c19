"""Columns that restate the sensitive column, or that people withhold together with it.

Such a column says that a row is unknown and little else. With it in the models, no unknown row
resembles a known one. A column that merely marks off rows that are never known, such as a sales
channel, stays in: that lack of overlap is real, and the verdict has to face it.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from fairgap.membership.encoding import BLANK, CODE_VALUES, FIRST_VALUE, EncodedFeature

# Matched against label keys, which have neither capitals nor spaces.
_NO_ANSWER = re.compile(
    r"not_?(provided|applicable|available|disclosed|reported|stated|specified|given|known|recorded)"
    r"|unknown|undisclosed|unspecified|unreported|declin|refus|prefer(red|s)?_?not|withheld"
    r"|missing|no_?(answer|response)|^(-[19]|-?(8{3,}|9{2,}))$"
)
_DEMOGRAPHIC = re.compile(
    r"\b(rac(e|ial)|eth(nic\w*)?|hispanic|sex\w*|gender|religio\w*|disab\w*|veteran|nationality)\b"
)
_GROUP = re.compile(r"\b((fe)?male|(wo)?m[ae]n|(non)?white|black|asian|minority)\b")
_PERSONAL = re.compile(r"\b(age|birth\w*|dob|marital)\b")


def find_twins(
    columns: Sequence[EncodedFeature], codes: np.ndarray, attribute: str
) -> list[EncodedFeature]:
    """The columns to keep out of both models."""
    if (codes >= 0).all():
        return []
    twins = [column for column in columns if _is_twin(column, codes, attribute)]
    names = {column.name for column in twins}
    return [
        column
        for column in columns
        if column.name in names or any(_recodes(column, other) for other in twins)
    ]


def doubtful_twins(
    twins: Sequence[EncodedFeature], codes: np.ndarray, attribute: str, names: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """The twins that may be honest records instead, each with the group that it gives the unknown.

    A column that was computed from the group, with a default, looks just like a perfect predictor
    where all the unknown are of one group. Only a name such as is_female tells them apart.
    """
    related = _words(" ".join([attribute, *names])).split()
    for column in twins:
        words = _words(column.name)
        # As hisp is short for Hispanic.
        shared = (w for w in words.split() for r in related if w == r or (len(w) > 3 and w in r))
        if _DEMOGRAPHIC.search(words) or _GROUP.search(words) or any(shared):
            continue
        counts = column.crosstab(codes + 1, int(codes.max()) + 2)
        alike = counts[counts[:, 0].argmax(), 1:]
        if _is_dummy(counts[:, 0], counts[:, 1:]) and alike.max() > 0.98 * alike.sum():
            yield column.name, names[int(alike.argmax())]


def _is_twin(column: EncodedFeature, codes: np.ndarray, attribute: str) -> bool:
    counts = column.crosstab(codes + 1, int(codes.max()) + 2)
    unknown, by_group = counts[:, 0], counts[:, 1:]
    known = by_group.sum(axis=1)
    if _is_dummy(unknown, by_group):
        return True
    if _goodman_kruskal(by_group) >= 0.8:
        # A second record of the group is the best of predictors where it is filled in.
        unseen = (known <= 0.02 * unknown) | _no_answer(column)
        return unknown[unseen].sum() >= 0.5 * unknown.sum()
    return _is_withheld(column, unknown, known, attribute)


def _is_dummy(unknown: np.ndarray, by_group: np.ndarray) -> bool:
    """Whether the column was computed from the group, with one default for all unknown rows."""
    return _goodman_kruskal(by_group.T) >= 0.98 and unknown.max() >= 0.99 * unknown.sum()


def _is_withheld(
    column: EncodedFeature, unknown: np.ndarray, known: np.ndarray, attribute: str
) -> bool:
    words = _words(column.name)
    demographic = bool(_DEMOGRAPHIC.search(words)) or any(
        f" {_words(part)} " in f" {words} " for part in attribute.split(" & ")
    )
    silent = _no_answer(column)
    if not (demographic or _PERSONAL.search(words)):
        return _marks_unknown(silent, unknown, known, rate=0.9, share=0.25)
    if demographic:
        # A code does not say what it stands for, so it shows itself by the rows that have it.
        labels = column.levels.labels
        coded = 2 < len(labels) <= CODE_VALUES and all(map(str.isdigit, labels))
        # On the attribute's own topic (race_observed, for race) there is no honest group to lose.
        same_topic = bool(_topics(column.name) & _topics(attribute))
        rate = 0.98 if not coded else 0.5 if same_topic else 0.8
        silent |= unknown > rate * (unknown + known)
    return _marks_unknown(silent, unknown, known, rate=0.4, share=0.1)


def _marks_unknown(
    levels: np.ndarray, unknown: np.ndarray, known: np.ndarray, *, rate: float, share: float
) -> bool:
    """Whether these levels are unknown at this `rate`, and hold this `share` of unknown rows."""
    inside, against = unknown[levels].sum(), known[levels].sum()
    stands_out = inside * known[~levels].sum() >= 5 * against * unknown[~levels].sum()
    return stands_out and inside >= max(rate * (inside + against), share * unknown.sum())


def _no_answer(column: EncodedFeature) -> np.ndarray:
    silent = np.zeros(column.levels.size, bool)
    silent[BLANK] = True
    silent[FIRST_VALUE:] = [bool(_NO_ANSWER.search(label)) for label in column.levels.labels]
    return silent


def _recodes(column: EncodedFeature, other: EncodedFeature) -> bool:
    """Whether the two columns say the same in other words."""
    if abs(column.levels.size - other.levels.size) > 2:
        return False
    counts = column.crosstab(other.rows, other.levels.size)
    # With two levels, this could be the channel that is the cause of the blanks.
    varied = np.count_nonzero(counts.sum(axis=0)) > 2
    return bool(varied) and min(_goodman_kruskal(counts), _goodman_kruskal(counts.T)) >= 0.95


def _goodman_kruskal(counts: np.ndarray) -> float:
    """Goodman and Kruskal's λ: the share of wrong guesses at the column that the row prevents."""
    guessed = counts.sum(axis=0).max()
    return (counts.max(axis=1).sum() - guessed) / max(counts.sum() - guessed, 1)


def _topics(name: str) -> set[str]:
    return {match[0] for match in _DEMOGRAPHIC.finditer(_words(name))}


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced.casefold())) or name
