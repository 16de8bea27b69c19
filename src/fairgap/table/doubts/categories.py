"""The doubt that raises compare people across categories that are paid differently."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairgap.core.questions import Question
from fairgap.table.doubts.doubt import Doubt
from fairgap.table.doubts.look import Look

ACROSS_CATEGORIES = Doubt(
    "category_not_control",
    "{pay!r} differs by {column!r} among people who are alike in the controls, and {column!r} is "
    "not one of them. So people in its lower-paid categories will look underpaid, and get the "
    "raises. Should people be compared within each {column!r}?",
    {
        "within": "Yes, compare people who are alike in {column!r}",
        "across": "No, the categories should be paid alike",
    },
)
# A category matters if it moves the typical person's expected log pay by this much.
LEAST_MOVE = 0.005
# And if allowing for it moves some group's gap in log pay by this much.
LEAST_GAP_MOVE = 0.01
CHANCE = 0.05
_ROUNDS, _GROUPS = 30, 5


def across_categories(look: Look) -> Iterator[Question]:
    roles, pay = look.roles, str(look.roles.score)
    if look.purpose.verb != "pay" or "raises" not in look.purpose.given:
        return
    held = [name for name in (*roles.controls, *roles.columns("sensitive")) if name in look.columns]
    columns = [name for name in roles.columns("by") if name in look.columns and name not in held]
    if not columns or not (is_paid := look.numbers(pay) > 0).any():
        return
    logs = np.log(look.numbers(pay)[is_paid])
    controls = [name for name in held if name in roles.controls]
    terms = [term[is_paid] for name in controls for term in _terms(look.values(name))]
    groups = [_codes(look.labels(name))[is_paid] for name in held if name not in controls]
    for column in columns:
        categories = _codes(look.labels(column))[is_paid]
        if _adds_to([*terms, *groups], categories, logs) and _moves(
            terms, categories, logs, groups
        ):
            answers = {"within": ["--control", column], "across": ["--as-is", column]}
            yield ACROSS_CATEGORIES.ask(column, answers, pay=pay)


DETECTORS = (across_categories,)


def _codes(labels: pl.Series) -> np.ndarray:
    return labels.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()


def _terms(values: pl.Series) -> list[np.ndarray]:
    """Whole numbers are codes of levels, and floats are lines. A blank is a level of its own."""
    if not (values.dtype.is_float() and values.count()):
        return [_codes(values)]
    return [(values - values.mean()).fill_null(0).to_numpy(), _codes(values.is_null())]


def _adds_to(terms: Sequence[np.ndarray], categories: np.ndarray, logs: np.ndarray) -> bool:
    """Whether the categories explain more of the pay than chance would, by an F test."""
    from scipy.special import fdtrc

    before, after = (np.sum(_left(logs, held) ** 2) for held in (terms, [*terms, categories]))
    added = _width(categories)
    room = len(logs) - 1 - added - sum(map(_width, terms))
    if not added or room < 1 or before - after < len(logs) * LEAST_MOVE**2:
        return False
    return after == 0 or bool(fdtrc(added, room, (before - after) / added * room / after) < CHANCE)


def _moves(
    terms: Sequence[np.ndarray],
    categories: np.ndarray,
    logs: np.ndarray,
    groups: Sequence[np.ndarray],
) -> bool:
    """Whether the categories change the gap between one of the largest groups and the rest."""
    members = [
        1.0 * (codes == code)
        for codes in groups
        for code in np.argsort(-np.bincount(codes)[1:])[:_GROUPS] + 1
    ]
    gaps = []
    for held in (terms, [*terms, categories]):
        pay, apart = _left(logs, held), [_left(member, held) for member in members]
        gaps.append([member @ pay / max(member @ member, 1e-9) for member in apart])
    return bool(np.any(np.ptp(gaps, axis=0) >= LEAST_GAP_MOVE))


def _width(term: np.ndarray) -> int:
    return 1 if term.dtype.kind == "f" else len(np.unique(term)) - 1


def _left(values: np.ndarray, terms: Sequence[np.ndarray]) -> np.ndarray:
    """The residuals of an additive fit, by backfitting."""
    left = values - values.mean()
    for term in list(terms) * _ROUNDS:
        if term.dtype.kind != "f":
            left -= (np.bincount(term, left) / np.fmax(np.bincount(term), 1))[term]
        elif term.any():
            left -= term * (term @ left) / (term @ term)
    return left
