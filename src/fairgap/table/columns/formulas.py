"""Formulas on columns, such as wgt/(hgt/100)**2. They are parsed to data, and never run as code."""

import math
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, suggest
from fairgap.table.columns.dates import parse_dates

LONGEST_FORMULA, MOST_OPERATIONS, DEEPEST_NESTING = 2_000, 200, 50
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_NUMBER = rf"(?:{_DIGITS}\.?(?:{_DIGITS})?|\.{_DIGITS})(?:e[-+]?[0-9]+)?(?![\w.])"
_QUOTED = r"""(?P<quote>["'`])(?P<quoted>.*?)(?P=quote)"""
# A name or a number that more words follow is only the start of a longer name.
_ENDS = r"(?![\w.]|\s+\w)"
_GRAMMAR = "Use columns, numbers, brackets, + - * / **, log(x) and years(from, to)."


@dataclass(frozen=True)
class Column:
    position: int


@dataclass(frozen=True)
class Operation:
    """One of + - * / ** and years on two terms, or log on one."""

    symbol: str
    terms: tuple["Formula", ...]


# A date that is written out is a number of days since 1970, as the cells of a date column are.
Formula = Operation | Column | float


def parse_formula(text: str, names: Sequence[str], dates: Collection[int] | None = ()) -> Formula:
    """Parse a formula on the columns `names`, of which those at the positions `dates` hold dates.

    Names may hold spaces and signs, quoted or not: the longest one is taken. If `dates` is None,
    any column may stand in years().

    >>> parse_formula("Base-Pay / 12", ["base", "base-pay"])
    Operation(symbol='/', terms=(Column(position=1), 12.0))
    """
    return _Parser(text, names, dates).formula()


def parse_equation(
    text: str, names: Sequence[str], dates: Collection[int] = ()
) -> tuple[Column, Formula]:
    """Parse COLUMN=FORMULA."""
    parser = _Parser(text, names, dates)
    result = (parser.column() or parser.refuse_unknown()) if "=" in text else None
    if result is None or not parser.take("="):
        parser.refuse("must start with a column and =, as total=base+overtime does.")
    return result, parser.formula()


def parts_of(formula: Formula) -> Iterator[Formula]:
    """The formula, and every term within it."""
    yield formula
    for term in formula.terms if isinstance(formula, Operation) else ():
        yield from parts_of(term)


def columns_in(formula: Formula) -> list[int]:
    """The position of a column, for each time that it is named."""
    return [part.position for part in parts_of(formula) if isinstance(part, Column)]


def as_array(formula: Formula, numbers: Mapping[int, np.ndarray]) -> np.ndarray:
    """The formula's values: NaN where a term is NaN, or where there is no finite answer."""
    return _evaluate(formula, numbers, np.array, calculate)


def as_expression(formula: Formula, numbers: Mapping[int, pl.Expr]) -> pl.Expr:
    """The same for Polars, with null for NaN."""
    floats = {col: _finite(numbers[col].cast(pl.Float64)) for col in columns_in(formula)}
    return _evaluate(
        formula,
        floats,
        lambda number: pl.lit(number, pl.Float64),
        lambda symbol, *terms: _finite(_OPERATIONS[symbol](*terms)),
    )


def calculate(symbol: str, *terms: np.ndarray) -> np.ndarray:
    """One operation on arrays."""
    with np.errstate(all="ignore"):
        result = _OPERATIONS[symbol](*terms)
        if symbol in ("+", "-"):
            # Terms that cancel leave a trace of rounding, which could pass for a negative amount.
            result = np.where(abs(result) < 1e-14 * abs(terms[0]), 0.0, result)
        # NumPy takes both NaN**0 and 1**NaN to be 1.
        is_known = np.isfinite(result) & np.isfinite(terms[0]) & np.isfinite(terms[-1])
    return np.where(is_known, result, np.nan)


def _evaluate(
    formula: Formula,
    numbers: Mapping[int, Any],
    constant: Callable[[float], Any],
    apply: Callable[..., Any],
) -> Any:
    if isinstance(formula, Operation):
        terms = [_evaluate(term, numbers, constant, apply) for term in formula.terms]
        return apply(formula.symbol, *terms)
    return numbers[formula.position] if isinstance(formula, Column) else constant(formula)


def _finite(values: pl.Expr) -> pl.Expr:
    # `when` would name the values twice, and so double the expression at every operation.
    return values.replace([math.inf, -math.inf, math.nan], None)


def _years(start: Any, end: Any) -> Any:
    """Years by the calendar, so that an age is whole on a birthday."""
    (first_year, first_day), (last_year, last_day) = _year_and_day(start), _year_and_day(end)
    return last_year - first_year + (last_day - first_day) / 365.25


def _year_and_day(days: Any) -> tuple[Any, Any]:
    """Years start in March here, which puts the leap day last and gives each date one number."""

    def whole(count: Any, size: int) -> Any:
        # The half keeps an exact multiple from rounding down.
        return (count + 0.5) // size

    since_year_0 = days + 719_468
    day = since_year_0 // 1
    centuries = whole(4 * day + 3, 146_097)
    # With the leap days that centuries skip put back, every four years have 1,461 days.
    year = whole(4 * (day + centuries - whole(centuries, 4)) + 3, 1_461)
    return year, since_year_0 - (365 * year + whole(year, 4) - whole(year, 100) + whole(year, 400))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "log": lambda values: values.log() if isinstance(values, pl.Expr) else np.log(values),
    "years": _years,
}


class _Parser:
    """Recursive descent, with Python's order of operations."""

    def __init__(self, text: str, names: Sequence[str], dates: Collection[int] | None) -> None:
        if len(text) > LONGEST_FORMULA:
            raise InputError(f"A formula may have at most {LONGEST_FORMULA:,} characters.")
        self.text, self.rest, self.names, self.dates = text, text.strip(), list(names), dates
        self.operations = self.nesting = 0
        longest_first = sorted(filter(None, names), key=len, reverse=True)
        self.any_name = "|".join(map(re.escape, longest_first)) or "(?!)"

    def formula(self) -> Formula:
        formula = self._sum()
        if self.rest:
            self._refuse_rest()
        return formula

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := re.match(pattern, self.rest, re.IGNORECASE):
            self.rest = self.rest[match.end() :].lstrip()
        return match

    def column(self) -> Column | None:
        # A column may be called years, but no column is followed by a bracket.
        match = self.take(rf"""(["'`]?)({self.any_name})\1{_ENDS}(?!\s*\()""")
        if not match:
            return None
        if (typed := match[2]) in self.names:
            return Column(self.names.index(typed))
        name, *others = (n for n in self.names if re.fullmatch(re.escape(n), typed, re.IGNORECASE))
        if others:
            self.refuse(f"could mean {name!r} or {others[0]!r}. Write the name in its own case.")
        return Column(self.names.index(name))

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"The formula {self.text!r} {problem}")

    def refuse_unknown(self) -> NoReturn:
        if not (match := re.match(rf"{_QUOTED}|\w[\w. ]*", self.rest)):
            self._refuse_rest()
        word = match["quoted"] if match["quote"] else match[0].strip()
        if word in self.names:
            self.rest = self.rest[match.end() :].lstrip()
            self._refuse_rest()
        if re.match(r"\w+\(", self.rest) and not any("(" in name for name in self.names):
            self.refuse(f"has no function {word!r}. {_GRAMMAR}")
        self.refuse(f"has no column {word!r}. {suggest(word, self.names)}")

    def _refuse_rest(self) -> NoReturn:
        problem = f"cannot be read from {self.rest[:20]!r}" if self.rest else "ends too soon"
        self.refuse(f"{problem}. {'Write a power with **.' if self.rest[:1] == '^' else _GRAMMAR}")

    def _expect(self, mark: str) -> None:
        if not self.take(re.escape(mark)):
            self._refuse_rest()

    def _operation(self, symbol: str, *terms: Formula) -> Operation:
        self.operations += 1
        if self.operations > MOST_OPERATIONS:
            raise InputError(f"A formula may have at most {MOST_OPERATIONS} operations.")
        return Operation(symbol, terms)

    def _sum(self) -> Formula:
        formula = self._product()
        while sign := self.take("[-+]"):
            formula = self._operation(sign[0], formula, self._product())
        return formula

    def _product(self) -> Formula:
        formula = self._factor()
        while sign := self.take("[*/]"):
            formula = self._operation(sign[0], formula, self._factor())
        return formula

    def _factor(self) -> Formula:
        if self.nesting > DEEPEST_NESTING:
            raise InputError(f"A formula may be nested at most {DEEPEST_NESTING} deep.")
        self.nesting += 1
        formula = self._term()
        if self.take(r"\*\*"):
            formula = self._operation("**", formula, self._factor())
        self.nesting -= 1
        return formula

    def _term(self) -> Formula:
        if column := self.column():
            if column.position in (self.dates or ()):
                name = self.names[column.position]
                self.refuse(f"can use the dates of {name!r} only in years(from, to).")
            return column
        if self.take("-"):
            return self._operation("-", 0.0, self._factor())
        if number := self.take(_NUMBER + _ENDS):
            if math.isinf(float(number[0])):
                self.refuse(f"has a number that is too large: {number[0]}.")
            return float(number[0])
        if self.take(r"years\s*\("):
            return self._operation("years", self._date(","), self._date(")"))
        if not (opening := self.take(r"(log\s*)?\(")):
            self.refuse_unknown()
        formula = self._sum()
        self._expect(")")
        return self._operation("log", formula) if opening[1] else formula

    def _date(self, closing: str) -> Formula:
        date: Formula | None = self.column()
        if isinstance(date, Column) and self.dates is not None and date.position not in self.dates:
            self.refuse(f"needs dates in years(), and {self.names[date.position]!r} holds none.")
        if date is None:
            match = re.match(rf"{_QUOTED}|[^,)]*", self.rest)
            written = (match["quoted"] or match[0]).strip() if match else ""
            date = parse_dates(pl.Series([written])).item()
            if date is None and written[:1].isdigit():
                self.refuse(f"needs a date such as 2024-12-31, not {written!r}.")
            if date is None or not match:
                self.refuse_unknown()
            self.rest = self.rest[match.end() :].lstrip()
        self._expect(closing)
        return date
