"""Doubts about the scale of amounts: several currencies or periods, or logarithms."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.numbers import amount
from fairgap.core.questions import Answer, flag_each
from fairgap.core.words import listed
from fairgap.table.columns.numbers import UNIT
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.look import Look

MIXED_SCALES = Doubt(
    "mixed_scales",
    "{score!r} is typically {typical}, and {column!r} reads as its {kind}. An average of those "
    "would mean nothing. To compare everyone, convert the amounts first. Which rows are wanted?",
    {"all": "All, since the amounts are already on one scale"},
)
LOGGED_PAY = Doubt(
    "logged_pay",
    "{column!r} is named like a logarithm, and is at most {largest}. A percentage of logarithms is "
    "no pay gap, so if it is one, name a column of the amounts themselves. Is it money?",
    {"money": "Yes, these are amounts of money"},
)
ONLY = "Only those with {label}"

_CURRENCY = (
    rf"(?i)^({UNIT}|HKD|SGD|KRW|RUB|TRY|HUF|RON|ILS|AED|SAR|THB|IDR|PHP|MYR|VND|NGN|KES|COP|CLP"
    r"|ARS|TWD|UAH|PKR|EGP|RMB|(\w+ )?(dollar|euro|pound|sterling|yen|yuan|rupee|franc|peso)s?)$"
)
_BASIS = (
    r"(?i)^(per |an? |/)?(hour(ly)?|hr|da(y|ily)|(bi-?)?week(ly)?|fortnight(ly)?"
    r"|(semi-?)?month(ly)?|year(ly)?|yr|annu(al|ally|m)|salar(y|ied))( (rate|pay|paid|wage))?$"
)
_CURRENCY_NAME = re.compile(r"(?i)currenc|(\b|_)(ccy|curr?)(\b|_)")
_BASIS_NAME = re.compile(
    r"(?i)^basis$|flsa|exempt|(pay|rate|wage|salary|comp(ensation)?).?(basis|type|unit|period|freq)"
)
_SIGNS = {"currency": (_CURRENCY_NAME, _CURRENCY), "basis of pay": (_BASIS_NAME, _BASIS)}
_MONEY = re.compile(
    r"(?i)pay|salar|wage|earn|income|comp(\b|ens)|amount|price|cost|fee|premium|bonus"
)
_CONVERTED = re.compile(r"(?i)(\b|_)(usd|eur|gbp|chf|cad|aud)(\b|_)|converted")
# How many times the lowest median the highest must be. Those who are paid by the week may well
# earn half as much in a year as the others, so a basis needs more than a currency does.
LEAST_RATIO = {"currency": 1.5, "basis of pay": 4}
# A month's pay is about twice a fortnight's. Exempt staff may earn several times as much as the
# others, but an hour is a 2,000th of a year.
LEAST_RATIO_OF_PAYSLIPS, LEAST_RATIO_BY_CLASS = 1.7, 15
_CLASS_NAME = re.compile(r"(?i)flsa|exempt")
_STATED_PERIOD = re.compile(r"(?i)annual|year|month|week|hour|salary")
# No pay has a larger logarithm than this, in any currency.
_LOG_NAME, LARGEST_LOG = re.compile(r"(?i)(^|[\W_])(ln|log)|^l(wage|pay|sal)"), 20
# Rows in which to look for a currency or a basis.
FIRST_CELLS = 50
MOST_SCALES = {"currency": 60, "basis of pay": 12}
MOST_OFFERED = 3


@dataclass(frozen=True)
class Scales:
    """A column that splits the score, and which rows have each of its labels, commonest first."""

    column: str
    kind: str
    rows: dict[str, np.ndarray]


def mixed_scales(look: Look) -> Iterator[Ending]:
    if scales := find_scales(look):
        score, column = look.roles.score, scales.column
        sizes = look.tally(column)
        typical = [
            f"{amount(median)} for {preview([label])} ({count(sizes[label], 'row')})"
            for label, median in _medians(look, scales.rows).items()
        ]
        facts = {"score": score, "kind": scales.kind, "typical": listed(typical, 4)}
        question = MIXED_SCALES.ask(column, {"all": ["--as-is", score]}, **facts)
        offered = [label for label, rows in scales.rows.items() if _has_two_groups(look, rows)]
        answers = [
            Answer(ONLY.format(label=preview([label])), _only(look, scales, label))
            for label in offered[:MOST_OFFERED]
        ]
        yield replace(question, answers=[*answers, *question.answers])


def logged_pay(look: Look) -> Iterator[Ending]:
    score = look.roles.score
    is_named = look.purpose.verb == "pay" and _LOG_NAME.search(score)
    if is_named and (largest := np.nanmax(look.numbers(score), initial=0)) < LARGEST_LOG:
        yield LOGGED_PAY.ask(score, {"money": ["--as-is", score]}, largest=amount(largest))


def _is_per_payslip(score: str, column: str) -> bool:
    return bool(re.search(r"(?i)freq|period", column)) and not _STATED_PERIOD.search(score)


def find_scales(look: Look) -> Scales | None:
    score = look.roles.score
    if score not in look.columns or score in look.table.as_is:
        return None
    names = (score, *look.table.sources.get(score, ()))
    if look.purpose.verb != "pay" and not any(map(_MONEY.search, names)):
        return None
    for column in look.columns:
        kind = column != score and column not in look.table.as_is and _kind(look, column)
        if not kind or (kind == "currency" and _CONVERTED.search(score)):
            continue
        common = [label for label, _ in look.tally(column).most_common() if label is not None]
        if len(common) <= MOST_SCALES[kind]:
            labels = look.labels(column)
            rows = {label: labels.eq_missing(label).to_numpy() for label in common}
            medians = _medians(look, rows).values()
            least = LEAST_RATIO_OF_PAYSLIPS if _is_per_payslip(score, column) else LEAST_RATIO[kind]
            least = LEAST_RATIO_BY_CLASS if _CLASS_NAME.search(column) else least
            if medians and max(medians) >= least * min(medians):
                return Scales(column, kind, rows)
    return None


def _kind(look: Look, column: str) -> str | None:
    if look.cells.schema[column] not in (pl.String, pl.Categorical, pl.Enum):
        return None
    first = look.cells[column].drop_nulls().head(FIRST_CELLS).cast(pl.String).to_list()
    for kind, (name, label) in _SIGNS.items():
        # Under a telling name any word will do, such as H and S, but no number.
        pattern = r"\D+$" if name.search(column) else label
        if 2 * sum(bool(re.match(pattern, cell.strip())) for cell in first) > len(first):
            return kind
    return None


def _medians(look: Look, rows: dict[str, np.ndarray]) -> dict[str, float]:
    numbers = look.numbers(look.roles.score)
    parts = {label: numbers[chosen & (numbers > 0)] for label, chosen in rows.items()}
    return {label: float(np.median(part)) for label, part in parts.items() if len(part)}


def _has_two_groups(look: Look, rows: np.ndarray) -> bool:
    groups = (look.labels(name).filter(pl.Series(rows)) for name in look.roles.columns("sensitive"))
    return all(labels.drop_nulls().n_unique() > 1 for labels in groups)


def _only(look: Look, scales: Scales, label: str) -> list[str]:
    """Beside the user's own COL=VALUE, another would widen the choice of rows."""
    if any(condition.column == scales.column for condition in look.roles.where):
        others = (other for other in scales.rows if other != label)
        return flag_each("--where", f"{scales.column}!", others)
    return flag_each("--where", scales.column, [label])


DETECTORS = (mixed_scales, logged_pay)
