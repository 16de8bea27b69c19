"""Doubts about single values in a column of numbers: codes for blanks, slips and no pay."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.questions import flag_each
from fairgap.core.words import listed
from fairgap.table.columns.suspects import SLIP_GAP, blank_codes, is_code, slips, stray_words
from fairgap.table.doubts import markers, scales
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.look import Look
from fairgap.table.doubts.numeric import amounts, predictors, unvouched
from fairgap.table.table import LABEL, NUMBER

BLANK_CODE = Doubt(
    "blank_code",
    "{column!r} holds {values} in {rows}, while its other numbers run from {low} to {high}. "
    "Is that a code for 'not known' or 'does not apply'?",
    {"blank": "Yes, read it as blank", "real": "No, it is a real amount"},
)
SLIP = Doubt(
    "slip",
    "{column!r} holds {places}, while its other numbers run from {low} to {high}. That alone "
    "moves the average of everyone. Was it recorded wrongly?",
    {"blank": "Yes, read it as blank", "real": "No, it is a real amount"},
)
NO_PAY = Doubt(
    "no_pay",
    "{column!r} is {values} in {rows}, and otherwise runs from {low} to {high}. Should those "
    "people count in the averages?",
    {
        "blank": "No, their pay is not known, or they were not at work",
        "real": "Yes, they worked for no pay",
    },
)

# The verbs that average a score. The others only rank it.
_AVERAGING = ("audit", "explain", "pay", "scan", "monitor")
# A control moves the gap only through its slope, so a slip there must be grosser.
CONTROL_SLIP_GAP = 20
# Fewer zeros than this move mean pay by under 1%.
NO_PAY_SHARE = 0.01


@dataclass(frozen=True)
class Numbers:
    """Stored cells of one column that hold numbers, and the people whom each stands for."""

    cells: pl.Series
    values: np.ndarray
    people: np.ndarray

    def rows(self, chosen: np.ndarray) -> "Numbers":
        return Numbers(
            self.cells.filter(pl.Series(chosen)), self.values[chosen], self.people[chosen]
        )

    def without(self, values: list[float]) -> "Numbers":
        return self.rows(~np.isin(self.values, values)) if values else self


def odd_values(look: Look) -> Iterator[Ending]:
    for column in (*amounts(look), *filter(lambda name: _is_number(look, name), predictors(look))):
        suspects = defaultdict(list)
        for part in _parts(look, column):
            odd = _odd_values(look, column, part)
            ordinary = part.without([value for values in odd.values() for value in values])
            for code, values in odd.items():
                if values:
                    suspects[code].append((part.rows(np.isin(part.values, values)), ordinary))
        for doubt in (SLIP, BLANK_CODE, NO_PAY):
            if doubt.code in suspects:
                yield from _ask(look, doubt, column, suspects[doubt.code])


def _is_number(look: Look, column: str) -> bool:
    """Or will be, once its stray words are answered for: the answer must open no new question."""
    if look.type_of(column) == LABEL and look.cells.schema[column] == pl.String:
        return bool(stray_words(look.table, look.cells[column]))
    return look.type_of(column).kind == "number"


def _parts(look: Look, column: str) -> list[Numbers]:
    """The column's numbers, or those of each currency or basis, since only one may be chosen."""
    numbers = _numbers(look, look.cells[column], look.people)
    split = scales.find_scales(look) if column == look.roles.score else None
    if split:
        known = ~np.isnan(numbers.values)
        return [numbers.rows(rows & known) for rows in split.rows.values()]
    if not look.is_whole and _may_hide_a_slip(look, column, numbers):
        cells = look.whole(column)[0]
        numbers = _numbers(look, cells, np.ones(len(cells)))
    return [numbers.rows(~np.isnan(numbers.values))]


def _numbers(look: Look, cells: pl.Series, people: np.ndarray) -> Numbers:
    read_as = look.type_of(cells.name)
    values = look.table.values(cells, read_as if read_as.kind == "number" else NUMBER)
    return Numbers(cells, values.to_numpy(), people)


def _may_hide_a_slip(look: Look, column: str, sample: Numbers) -> bool:
    """Whether the rows outside the sample are worth a pass."""
    if column in look.roles.columns("bonus"):
        return True
    largest = np.fmax.reduce(np.abs(sample.values), initial=0)
    return column == look.roles.score and look.largest_score >= SLIP_GAP * largest > 0


def _odd_values(look: Look, column: str, numbers: Numbers) -> dict[str, list[float]]:
    """The values in each doubt. Each kind is judged without the others, as once answered."""
    slipped: list[float] = []
    if gap := _slip_gap(look, column):
        values, times = np.unique(numbers.values, return_counts=True)
        repeated = values[times > 1]
        plain = numbers.without(list(filter(is_code, [*repeated[:3], *repeated[-3:]])))
        while more := slips(plain.values, plain.people, gap):
            slipped, plain = slipped + more, plain.without(more)
    numbers = numbers.without(slipped)
    codes = blank_codes(numbers.values, numbers.people)
    numbers = numbers.without(codes)
    unpaid = numbers.people[numbers.values == 0].sum()
    is_pay = look.purpose.verb == "pay" and column == look.roles.score
    has_unpaid = is_pay and NO_PAY_SHARE * numbers.people.sum() <= unpaid < numbers.people.sum()
    return {SLIP.code: slipped, BLANK_CODE.code: codes, NO_PAY.code: [0.0] if has_unpaid else []}


def _slip_gap(look: Look, column: str) -> float | None:
    if column in amounts(look):
        return SLIP_GAP if look.purpose.verb in _AVERAGING else None
    is_chosen = column in look.roles.controls and "control" in look.purpose.given
    return CONTROL_SLIP_GAP if is_chosen else None


def _ask(
    look: Look, doubt: Doubt, column: str, suspects: list[tuple[Numbers, Numbers]]
) -> Iterator[Ending]:
    """`suspects` has the odd numbers and the ordinary ones of each part that has any odd."""
    cells = pl.concat([odd.cells for odd, _ in suspects])
    spelled = _spelled(look, cells)
    if labels := unvouched(look, column, spelled.unique().sort()):
        people = np.concatenate([odd.people for odd, _ in suspects])
        others = np.concatenate([ordinary.values for _, ordinary in suspects])
        flags = {"blank": "--missing", "real": "--not-missing"}
        yield doubt.ask(
            column,
            {answer: flag_each(flag, column, labels) for answer, flag in flags.items()},
            values=preview(labels),
            rows=count(round(people @ spelled.is_in(labels).to_numpy()), "row"),
            places=_places(look, column, labels) if doubt is SLIP else None,
            low=f"{others.min():,.12g}",
            high=f"{others.max():,.12g}",
        )


def _spelled(look: Look, cells: pl.Series) -> pl.Series:
    """Cells as --missing matches them, which for a stored float is without an exponent."""
    labels = look.table.labels(cells).alias("")
    if not cells.dtype.is_float():
        return labels
    large = labels.filter(labels.str.contains("e+", literal=True)).unique()
    return (
        labels.replace({label: f"{Decimal(label):f}" for label in large}) if len(large) else labels
    )


def _places(look: Look, column: str, labels: list[str]) -> str:
    cells, rows = look.whole(column)
    spelled = _spelled(look, cells)
    places = spelled.is_in(labels).arg_true()
    return listed(
        preview([spelled[place]]) + f" in row {rows[place]:,}" * look.table.has_row_numbers
        for place in places
    )


DETECTORS = (*markers.DETECTORS, *scales.DETECTORS, odd_values)
