"""Cells that do not belong in a column of numbers: words, codes for blanks, and slips."""

import re

import numpy as np
import polars as pl

from fairgap.table.columns.numbers import parse_amounts
from fairgap.table.table import LABEL, Table

# With fewer different numbers than this, a level for each loses nothing.
FEWEST_NUMBERS = 8
# Words are strays while there are this many numbers for each, and few enough to list.
NUMBERS_PER_WORD, MOST_WORDS = 3, 40
# 'M2' or '12A' shows that the numbers beside it are codes too.
_LETTERED_CODE = r"^[A-Za-z]+[-.]?[0-9][\w.]*$|^[0-9]+[A-Z]$"

_CODE = re.compile(r"-?(9+[6-9](\.9+)?|8{3,}|7{3,})")
# Surveys use these too, but so do real scales: they must repeat, and stand this far from the rest.
_SMALL_CODES, SMALL_CODE_GAP = (-1, -7, -8, -9), 5
# One cell is a code if it is this many times any real number. A heap of them need only stand clear.
FAR, CLEAR = 4, 1.5
# Adult's capital gains are capped at 99999 in 0.5% of rows, and those are real.
HEAP_SHARE, HEAP_ROWS = 0.01, 3

# A slip is this many times the next amount. The best-paid person of a payroll seldom is.
SLIP_GAP = 5
# In a Pareto tail the last step, in logarithms, averages the Hill estimate from the amounts under
# it. About one such tail in a thousand has a step this many times as long.
SLIP_STEPS, TAIL_ROWS = 8, 20
# Together, slips make up this share of the total, and so move the mean by as much.
SLIP_SHARE = 0.02
# More rows than this are a class of their own, and no accident.
MOST_SLIPS, MOST_SLIP_SHARE = 10, 0.05


def stray_words(table: Table, cells: pl.Series, fewest: int = FEWEST_NUMBERS) -> list[str]:
    """The few words that turn stored `cells` into labels, among `fewest` numbers or dates or more.

    >>> table = Table("t", pl.LazyFrame({"years": [*"12345678", "ten", "NA"]}))
    >>> stray_words(table, table.collect()["years"])
    ['ten']
    """
    labels = table.labels(cells.unique()).alias("").drop_nulls().unique().sort()
    has_digit = labels.str.contains(r"\d")
    if has_digit.sum() < fewest or labels.str.contains(_LETTERED_CODE).any():
        return []
    is_word = ~has_digit
    if table.type_of(labels.filter(has_digit), ".") == LABEL:
        is_word = parse_amounts(labels, table.decimal or ".")[0].is_null()
    words, others = labels.filter(is_word), labels.filter(~is_word)
    # A number with the other decimal mark is a stray, but no sign that the column holds text.
    prose = (~words.str.contains(r"^-?[0-9]+[.,][0-9]+$")).sum()
    are_few = prose <= max(len(others) // NUMBERS_PER_WORD, 1) and len(words) <= MOST_WORDS
    are_few &= len(others) >= fewest
    return words.to_list() if are_few and table.type_of(others, ".").is_numeric else []


def blank_codes(numbers: np.ndarray, people: np.ndarray) -> list[float]:
    """Values such as 999 or -9 that stand apart from all others. `numbers` has no NaN.

    >>> blank_codes(np.array([-99, 3, 8, 30, 998, 999]), np.ones(6))
    [-99.0, 998.0, 999.0]
    """
    values, places = np.unique(numbers, return_inverse=True)
    sizes, low, high = np.bincount(places, people), 0, len(values)
    while low < high and values[low] < 0 and (values[low] in _SMALL_CODES or is_code(values[low])):
        low += 1
    while high > low and values[high - 1] > 0 and is_code(values[high - 1]):
        high -= 1
    if low == high or high - low == len(values):
        return []
    real = values[low:high]
    largest = np.abs(real).max()
    below = [
        value
        for value, size in zip(values[:low], sizes[:low], strict=True)
        if (is_code(value) and (real[0] >= 0 or -value > FAR * largest))
        or (size > 1 and len(real) >= FEWEST_NUMBERS and real[0] >= max(value + SMALL_CODE_GAP, 0))
    ]
    reach = FAR * largest
    if sizes[high:].sum() >= max(HEAP_ROWS, HEAP_SHARE * sizes.sum()):
        # The richest may come near a code, so a heap is also measured against the bulk.
        bulk = real[np.searchsorted(sizes[low:high].cumsum(), 0.95 * sizes[low:high].sum())]
        reach = min(CLEAR * largest, FAR * bulk if bulk > 0 else np.inf)
    return [float(value) for value in (*below, *values[high:][values[high:] > reach])]


def is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.15g}"))


def slips(numbers: np.ndarray, people: np.ndarray, gap: float = SLIP_GAP) -> list[float]:
    """The few values, `gap` times any other, that set the mean. `numbers` has no NaN.

    >>> slips(np.array([*range(40, 80), 6_500]), np.ones(41))
    [6500.0]
    """
    numbers, people = numbers[numbers != 0], people[numbers != 0]
    most = int(min(MOST_SLIPS, MOST_SLIP_SHARE * people.sum(), len(numbers) - 1))
    if most < 1:
        return []
    sizes = np.abs(numbers)
    depth = min(most + TAIL_ROWS, max(len(sizes) // 2, most))
    top = np.argpartition(-sizes, depth)[: depth + 1]
    top = top[np.argsort(-sizes[top])]
    # The lowest break comes first, since a great slip must not hide a lesser one.
    for last in np.flatnonzero(sizes[top[:most]] >= gap * sizes[top[1 : most + 1]])[::-1]:
        rows, least = top[: last + 1], sizes[top[last]]
        tail = np.log(sizes[top[last + 1 :]])
        is_far = np.log(least) - tail[0] > SLIP_STEPS * np.mean(tail - tail[-1])
        share = least * people[rows].sum() / (np.minimum(sizes, least) @ people)
        if is_far and share >= SLIP_SHARE and people[rows].sum() <= most:
            return np.unique(numbers[rows]).astype(float).tolist()
    return []
