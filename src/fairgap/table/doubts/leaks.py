"""Find the columns that give away the outcome or the group, each with its evidence in words."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.core.numbers import percent
from fairgap.table.columns.association import (
    FEW_EXCEPTIONS,
    MANY_EXPECTED,
    leak_strength,
    variance_explained,
)
from fairgap.table.columns.labels import Levels
from fairgap.table.doubts.identifiers import spaced
from fairgap.table.doubts.look import Look
from fairgap.table.groups import read_groups

SPLITS = (
    "{outcome!r} is {label} in {inside} of the {rows:,.0f} rows where {column!r} is {value}, and "
    "in {outside} of the others."
)
RESTATES_AMOUNT = "{column!r} puts people in almost the same order as {outcome!r} ({share} alike)."
RESTATES_GROUP = (
    "Of the {rows:,.0f} people whose {column!r} is {value}, {share} have {attribute!r} {group}."
)

# What a decision or a salary may rightly follow, however closely.
_MERIT = re.compile(
    r"\b(\w*score|points|rating|grade|band|tier|rank|level|step|risk|fico|gpa|test|exam|assessment"
    r"|interview|qualif\w+|eligib\w+|recommend\w*|years?|experience|tenure|seniority|age"
    r"|prior|previous|start\w*|market|mid\w*)\b"
)
_PAY = re.compile(r"pay|salary|wage|earning|\bcomp(ensation)?\b|bonus|\btax\b")
# Shares of a decision's variance. A strong predictor can reach the lower one, but it then has
# exceptions on both sides.
GIVES_DECISION, GIVES_ONE_SIDE = 0.9, 0.7
# Shares of the variance in an amount's ranks: for any column, and for one named as pay.
GIVES_AMOUNT, GIVES_PAY = 0.98, 0.9
# With fewer people than this on a side, two columns may agree by chance.
FEWEST_PEOPLE = 10
# Numbers with no more values than this are a scale, such as a grade that sets pay.
FEW_NUMBERS = 20
# The share of a group whom its own levels must hold. A small trade of men alone restates nothing.
MUCH_OF_GROUP = 0.25

# Columns, each with the sentence that shows why it is in doubt.
Evidence = Iterator[tuple[str, str]]


def outcome_of(look: Look) -> np.ndarray:
    """What controls or features are set against: 0 or 1, or an amount; NaN where it is unknown."""
    roles = look.roles
    if not (column := roles.decision or roles.target):
        return look.numbers(roles.score) if roles.score else np.full(look.cells.height, np.nan)
    labels = look.labels(column)
    # Until another question is answered, blanks may mean no, or the favourable side be unknown.
    if labels.drop_nulls().n_unique() < 2:
        return labels.is_not_null().to_numpy().astype(float)
    try:
        role = "decision" if roles.decision else "target"
        return roles.outcome(look.table, role, look.cells[column]).code(labels)
    except InputError:
        codes = Levels.of(labels).codes
        return np.where(codes < 0, np.nan, codes == 0)


def giving_outcome_away(look: Look, names: Sequence[str]) -> Evidence:
    outcome, decision = outcome_of(look), look.roles.decision or look.roles.target
    for name in names:
        if name == look.roles.score:
            continue
        if decision:
            sentence = _gives_decision(look, name, decision, outcome)
        else:
            sentence = _gives_amount(look, name, outcome)
        if sentence:
            yield name, sentence


def restating_group(look: Look, names: Sequence[str]) -> Evidence:
    for named in look.roles.sensitive:
        groups = read_groups(look.table, look.cells[named.column], named.reference)
        known, width = groups.codes >= 0, len(groups.names)
        for name in names if width > 1 else ():
            codes, values = _levels(look, name)
            cells = codes[known] * width + groups.codes[known]
            counts = np.bincount(cells, minlength=len(values) * width).reshape(-1, width)
            rows, sizes = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
            expected = rows * (1 - sizes / sizes.sum())
            is_own = (expected >= MANY_EXPECTED) & (rows - counts <= FEW_EXCEPTIONS * expected)
            held = counts * is_own / np.maximum(sizes, 1)
            if held.sum(axis=0).max() >= MUCH_OF_GROUP:
                level, group = divmod(int(held.argmax()), width)
                facts = {"column": name, "value": values[level], "rows": rows[level, 0]}
                facts |= {"attribute": named.column, "group": preview([groups.names[group]])}
                share = percent(counts[level, group] / rows[level, 0])
                yield name, RESTATES_GROUP.format(share=share, **facts)


def _gives_decision(look: Look, name: str, decision: str, outcome: np.ndarray) -> str | None:
    known = ~np.isnan(outcome)
    favoured, people = outcome[known], look.people[known]
    if min(people @ favoured, people @ (1 - favoured)) < FEWEST_PEOPLE:
        return None
    codes, values = _levels(look, name, scales=False)
    codes = codes[known]
    sides = np.bincount(2 * codes + (favoured == 1), people, 2 * len(values)).reshape(-1, 2)
    splits = np.stack([sides.sum(axis=0) - sides, sides], axis=1)
    if leak_strength(splits[0]):
        # The blanks' side or the other, whichever is more of one outcome.
        level, inside = 0, int(np.argmin(splits[0].min(axis=1) / splits[0].sum(axis=1)))
    elif not _MERIT.search(spaced(name)) and _decides(codes, favoured, people, sides):
        level, inside = int(np.abs(np.linalg.det(splits)).argmax()), 1
    else:
        return None
    rows = splits[level].sum(axis=1)
    side = int(splits[level, inside].argmax())
    shares = splits[level, :, side] / rows
    labels = look.labels(decision).filter(outcome == side).drop_nulls().unique().sort()
    return SPLITS.format(
        outcome=decision,
        label=preview(labels, 3) or "blank",
        column=name,
        value=values[level] if inside else "filled",
        rows=rows[inside],
        inside=percent(shares[inside]),
        outside=percent(shares[1 - inside]),
    )


def _decides(
    codes: np.ndarray, favoured: np.ndarray, people: np.ndarray, sides: np.ndarray
) -> bool:
    # For each outcome, the share of its people at levels that have next to none of the other.
    is_pure = sides[:, ::-1] <= FEW_EXCEPTIONS / 10 * sides
    one_sided = ((sides * is_pure).sum(axis=0) / sides.sum(axis=0)).max() >= GIVES_ONE_SIDE
    least = GIVES_ONE_SIDE if one_sided else GIVES_DECISION
    return variance_explained(codes, favoured, people) >= least


def _gives_amount(look: Look, name: str, amounts: np.ndarray) -> str | None:
    if look.type_of(name).kind != "number" or _MERIT.search(spaced(name)):
        return None
    pairs = pl.DataFrame({"own": look.numbers(name), "outcome": amounts}).drop_nans()
    if min(values.n_unique() for values in pairs) <= FEW_NUMBERS:
        return None
    share = pairs.select(pl.corr("own", "outcome", method="spearman")).item() ** 2
    if share < (GIVES_PAY if _PAY.search(spaced(name)) else GIVES_AMOUNT):
        return None
    return RESTATES_AMOUNT.format(column=name, outcome=look.roles.score, share=percent(share))


def _levels(look: Look, name: str, *, scales: bool = True) -> tuple[np.ndarray, list[str]]:
    """Each row's level, with blank as 0, and the levels in words.

    An amount has only its commonest value, such as 0, and the rest: a cut-off on it is no leak.
    With `scales`, a few numbers are levels.
    """
    values = look.values(name)
    if not values.dtype.is_numeric():
        levels = Levels.of(values)
        return levels.codes + 1, ["blank", *(preview([label]) for label in levels.labels)]
    filled, codes = values.is_not_null().to_numpy(), np.zeros(len(values), int)
    numbers, places, sizes = np.unique(values.to_numpy()[filled], False, True, True)
    is_date = look.type_of(name).kind == "date"

    def spelled(number: float) -> str:
        return str(np.datetime64(int(number // 1), "D")) if is_date else f"{number:.12g}"

    if len(numbers) <= (FEW_NUMBERS if scales else 2):
        codes[filled] = places + 1
        return codes, ["blank", *map(spelled, numbers)]
    codes[filled], commonest = 1 + (places != sizes.argmax()), spelled(numbers[sizes.argmax()])
    return codes, ["blank", commonest, f"not {commonest}"]
