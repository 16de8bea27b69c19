"""Tell names, identifiers and codes from traits and amounts."""

import re

import numpy as np
import polars as pl

from fairgap.core.words import split_camel_case
from fairgap.table.columns.suspects import stray_words
from fairgap.table.doubts.look import Look
from fairgap.table.table import LABEL, NUMBER

_PERSON = (
    r"(person|people|employee|emp|worker|staff|applicant|candidate|customer|client|borrower|student"
    r"|patient|member|user|subject|respondent|passenger|defendant|driver|tenant|owner|voter"
    r"|manager|supervisor|officer|recruiter|interviewer|reviewer|underwriter|judge|teacher)s?"
)
_PERSONAL = re.compile(
    rf"((\w+ )*{_PERSON} ?)?((first|last|full|given|family|middle|maiden|legal|sur|fore|[fl]) ?)?"
    rf"name|(\w+ )*(surname|(first|last|full) ?name|e ?mail( address)?|ssn)|first|last|{_PERSON}"
    r"|((home|street) )?address"
)
_PERSON_KEY = re.compile(rf"({_PERSON} ?)?(u?u?id)|{_PERSON} ?(no|nr|number|key|code)|ssn")
_KEY = re.compile(r"(\w+ )*(id|no|nr|number|key|ref|phone)|unnamed \d+|index|row ?(names?)?")
_KINDS = (
    r"(job|occupation|dept|department|division|branch|store|office|site|location|region|state"
    r"|county|country|city|district|precinct|(census )?tract|industry|sector|cost cent(er|re)"
    r"|race|ethnicity|religion|marital status)"
)
_CODE = re.compile(
    rf"(\w+ )*(code|cd|id|type|category|purpose|(zip|post|postal) ?(code)?|zcta|fips|naics|msa)"
    rf"|{_KINDS} ?(no|nr|number|code|id)?"
)
# These have an order, or count something, whatever else the name says.
_ORDERED = re.compile(
    r"\b(grade|level|step|band|rank|tier|score|rating|age|years?|months?|days?|hours?|education"
    r"|income|size|count|total|n|num|of|in|at|per|by|to|since|amount|amt|pay|salary|price|value"
    r"|balance|rate|ratio|term|dti|ltv|fico)\b"
)
# Fewer values than this are kinds of something, whatever the column is called.
FEW_VALUES = 10
# Text is an identifier by its cells alone with more values than the first number, if that share of
# the filled cells differ; or with more than the second, if half of all rows differ.
SOME_VALUES, ALL_DIFFER, MANY_VALUES = 20, 0.9, 50
# A step between neighbouring codes is real at this many standard errors, with this many people on
# each side. Among more codes than the last number, one turn is a curve, and it takes two.
CLEAR_STEP, FEWEST_PEOPLE, FEW_CODES = 3, 5, 5
# Among more values than this, an amount has some clear steps too, as at round numbers.
MOST_UNNAMED_CODES = 100


def spaced(name: str) -> str:
    """A column's name as lower-case words.

    >>> spaced("OfficerID"), spaced("job_code")
    ('officer id', 'job code')
    """
    return " ".join(re.findall(r"[^\W_]+", split_camel_case(name))).casefold()


def is_identifier(look: Look, name: str) -> bool:
    """Whether the column says who or which, as a name, a case number or free text does."""
    words, kind = spaced(name), look.type_of(name)
    is_key = _PERSON_KEY.fullmatch(words) or _KEY.fullmatch(words)
    if look.cells[name].dtype.is_nested() or not (
        kind == LABEL or (is_key and is_whole(look, name))
    ):
        return False
    labels = look.labels(name).drop_nulls()
    values = labels.n_unique()
    if values <= FEW_VALUES:
        return False
    if _PERSON_KEY.fullmatch(words) or (kind == LABEL and _PERSONAL.fullmatch(words)):
        return True
    all_differ = values > max(SOME_VALUES, ALL_DIFFER * len(labels))
    if not (all_differ or (kind == LABEL and values > max(MANY_VALUES, look.cells.height / 2))):
        return False
    # Amounts and dates differ in every row too, and a stray word turns them into text.
    return bool(is_key) or not (stray_words(look.table, labels) or look.table.date_orders(labels))


def is_whole(look: Look, name: str) -> bool:
    """Whether the column is read as whole numbers, with no unit."""
    return look.type_of(name) == NUMBER and not np.any(look.numbers(name) % 1 > 0)


def names_an_order(name: str) -> bool:
    return bool(_ORDERED.search(spaced(name)))


def names_a_code(name: str) -> bool:
    words = spaced(name)
    # A 'pay type' or a 'rate code' is no amount.
    return bool(_CODE.fullmatch(words)) and not names_an_order(re.sub("pay|rate|salary", "", words))


def zigzags(numbers: np.ndarray, outcome: np.ndarray, people: np.ndarray) -> bool:
    """Whether the outcome clearly goes up and down from one value to the next, as no amount's does.

    >>> codes = np.repeat([101.0, 205, 310, 412], 9)
    >>> [zigzags(codes, pay, np.ones(36)) for pay in (np.repeat([6, 4, 7, 5], 9), codes**2)]
    [True, False]
    """
    known = ~np.isnan(numbers + outcome)
    levels, people = np.unique(numbers[known], return_inverse=True)[1], people[known]
    # Ranks, so that one huge salary makes no step.
    ranks, sizes = pl.Series(outcome[known]).rank().to_numpy(), np.bincount(levels, people)
    if (large := sizes >= FEWEST_PEOPLE).sum() < 3 or len(sizes) > MOST_UNNAMED_CODES:
        return False
    means = np.bincount(levels, people * ranks) / sizes
    noise = people @ (ranks - means[levels]) ** 2 / (sizes.sum() - len(sizes))
    steps = np.diff(means[large])
    errors = np.sqrt(noise / sizes[large][1:] + noise / sizes[large][:-1])
    turns = np.count_nonzero(np.diff(np.sign(steps[np.abs(steps) > CLEAR_STEP * errors])))
    return bool(turns >= (1 if len(sizes) <= FEW_CODES else 2))
