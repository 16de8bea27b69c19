"""Arithmetic that ties columns together, such as total = base + overtime.

A rule is solved for whichever of its columns is blank, unless it runs only one way for that column.
"""

from collections.abc import Collection, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from fairgap.core.errors import InputError
from fairgap.core.findings import count
from fairgap.impute.encoded import CodedColumn
from fairgap.table.columns.formulas import (
    Formula,
    Operation,
    as_array,
    calculate,
    columns_in,
    parse_equation,
    parse_formula,
    parts_of,
)

# Each column's numbers, by its position, with NaN for blanks.
Numbers = Mapping[int, np.ndarray]
Limits = Mapping[int, tuple[float, float]]

_MOST_PLACES = 6
_SEARCHED_COLUMNS, _SEARCHED_ROWS, _FEWEST_VALUES = 40, 200, 5


@dataclass(frozen=True, eq=False)
class Derivation:
    """A rule for the column at position `result`."""

    text: str
    result: int
    formula: Formula
    # The terms that the other columns do not settle, and which are therefore always drawn.
    one_way: frozenset[int] = frozenset()
    # How far each column's known values may have been rounded.
    rounding: Mapping[int, float] = field(default_factory=dict)

    @cached_property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys([self.result, *columns_in(self.formula)]))

    def solve(self, column: int, numbers: Numbers) -> np.ndarray:
        """What `column` must be, given the others. NaN where that is left open, as by a zero."""
        formula, wanted = self.formula, numbers[self.result]
        if column == self.result:
            return as_array(formula, numbers) + np.zeros(len(wanted))
        if column in self.one_way:
            return np.full(len(wanted), np.nan)
        while isinstance(formula, Operation):
            symbol, terms = formula.symbol, formula.terms
            side = int(column not in columns_in(terms[0]))
            wanted = _undo(symbol, side, wanted, as_array(terms[side - 1], numbers))
            formula = terms[side]
        return wanted

    def contradicted(self, numbers: Numbers) -> np.ndarray:
        """The rows that break it by more than rounding explains."""
        result, exact = numbers[self.result], self.solve(self.result, numbers)
        present = ~np.isnan([numbers[col] for col in self.columns]).any(axis=0)
        slack = abs(result) * (1e-6 if decimal_places(result) is None else 1e-9)
        if self._symbols - {"+", "-"}:
            slack += max(_rounding(result), self.rounding.get(self.result, 0))
        if self._symbols & {"**", "log", "years"}:
            # A body-mass index is often worked out before the height and weight are rounded.
            for col in self.rounding.keys() - {self.result}:
                ends = (numbers[col] + sign * self.rounding[col] for sign in (-1, 1))
                moves = (abs(as_array(self.formula, {**numbers, col: end}) - exact) for end in ends)
                slack += np.nan_to_num(np.fmax(*moves))
        holds = abs(exact - result) <= slack
        if isinstance(self.formula, Operation) and self.formula.symbol == "years":
            # An age counts completed years.
            holds |= np.floor(exact) == result
        return present & ~holds

    def left_open(self, numbers: Numbers) -> np.ndarray:
        """The rows whose result is known, beside a blank term that it does not settle."""
        blank = np.isnan([numbers[col] for col in self.one_way]).any(axis=0)
        return ~np.isnan(numbers[self.result]) & blank

    @cached_property
    def _symbols(self) -> set[str]:
        return {part.symbol for part in parts_of(self.formula) if isinstance(part, Operation)}


def _undo(symbol: str, side: int, result: np.ndarray, other: np.ndarray) -> np.ndarray:
    """An operation's left term (`side` 0) or its right one, from the result and the other term."""
    match symbol, side:
        case "log", _:
            return calculate("**", np.exp(np.ones(1)), result)
        case "**", 0:
            return calculate("**", result, calculate("/", np.array(1.0), other))
        case "**", 1:
            return calculate("/", calculate("log", result), calculate("log", other))
        case (("-" | "/"), 1):
            return calculate(symbol, other, result)
    return calculate({"+": "-", "-": "+", "*": "/", "/": "*"}[symbol], result, other)


def parse_rule(text: str, names: Sequence[str], columns: Sequence[CodedColumn]) -> Derivation:
    """Parse a rule, and learn from the known values which way it runs and how they are rounded."""
    dates = {col for col, column in enumerate(columns) if column.coding.type.kind == "date"}
    left, formula = parse_equation(text, names, dates)
    result, terms = left.position, columns_in(formula)
    if not terms or result in terms:
        raise InputError(f"The rule {text!r} must give {names[result]!r} from other columns.")
    for col in (result, *(term for term in terms if term not in dates)):
        if columns[col].coding.type.kind != "number":
            raise InputError(f"Rules are for numbers, and {names[col]!r} is none.")
    numbers = {col: columns[col].values for col in (result, *terms)}
    one_way = {col for col in terms if col in dates or terms.count(col) > 1}
    for part in parts_of(formula):
        # A square does not tell the sign of a number that can have either.
        match part:
            case Operation("**", (base, _)) if (as_array(base, numbers) < 0).any():
                one_way.update(columns_in(base))
    # Ways of counting years differ by a day or so.
    rounding = {col: 1.0 if col in dates else _rounding(numbers[col]) for col in numbers}
    return Derivation(text, result, formula, frozenset(one_way), rounding)


def _rounding(values: np.ndarray) -> float:
    places = decimal_places(values)
    return 0.0 if places is None else 0.5 / 10**places


def decimal_places(values: np.ndarray) -> int | None:
    """How many decimals the numbers were written with, if that is only a few."""
    values = values[~np.isnan(values)]
    fitting = (p for p in range(_MOST_PLACES + 1) if np.allclose(values.round(p), values, 1e-12, 0))
    return next(fitting, None)


def check_rules(rules: Sequence[Derivation], numbers: Numbers, given: Numbers, why: str) -> None:
    """Refuse `numbers` that break a rule, except where it left the `given` blanks open."""
    for rule in rules:
        is_bound = ~rule.left_open(given)
        broken = is_bound & rule.contradicted(numbers)
        has_terms = is_bound & ~np.isnan([numbers[col] for col in rule.columns[1:]]).any(axis=0)
        if (undefined := has_terms & np.isnan(rule.solve(rule.result, numbers))).any():
            broken, why = undefined, "divides by zero, or has no logarithm or power, in"
        if len(rows := np.flatnonzero(broken)):
            raise InputError(
                f"The rule {rule.text!r} {why} {count(len(rows), 'row')}, such as row "
                f"{rows[0] + 1:,}. Mend the rule or those rows."
            )


@dataclass(frozen=True)
class Solution:
    """For `rows` with the same blanks: the columns to draw, and those that then follow in turn."""

    rows: np.ndarray
    drawn: tuple[int, ...]
    solved: tuple[tuple[int, Derivation], ...]

    def settle(
        self, numbers: MutableMapping[int, np.ndarray], movable: Collection[int], limits: Limits
    ) -> None:
        """Solve in place. Where that crosses a limit or divides by zero, drawn terms give way."""
        part = {col: values[self.rows] for col, values in numbers.items()}
        undefined = self._solve(part)
        for (column, rule), term in product(self.solved, movable):
            if term not in self.drawn or term not in rule.columns:
                continue
            inside = part[column].clip(*limits[column])
            if (crossed := inside != part[column]).any() or undefined.any():
                eased = rule.solve(term, part | {column: inside}).clip(*limits[term])
                part[term] = np.where(crossed & ~np.isnan(eased), eased, part[term])
                is_zero = part[term].clip(*limits[term]) == 0
                part[term][undefined & is_zero] = _least_size(numbers[term].clip(*limits[term]))
                undefined = self._solve(part)
            if undefined.any():
                # As in log(a-b) with b drawn above a: the term then follows the last result.
                eased = rule.solve(term, part).clip(*limits[term])
                part[term] = np.where(undefined & ~np.isnan(eased), eased, part[term])
                undefined = self._solve(part)
        for col in (*self.drawn, *dict(self.solved)):
            numbers[col][self.rows] = part[col]

    def _solve(self, part: dict[int, np.ndarray]) -> np.ndarray:
        """Solve each rule in place, and mark the rows in which a zero leaves a value open."""
        undefined = np.zeros(len(self.rows), bool)
        for column, rule in self.solved:
            values = rule.solve(column, part)
            part[column] = np.where(np.isnan(values), part[column], values)
            undefined |= np.isnan(values) & rule.contradicted(part)
            undefined |= np.isnan(rule.solve(rule.result, part))
        return undefined


def _least_size(values: np.ndarray) -> float:
    nonzero = values[values != 0]
    return float(nonzero[abs(nonzero).argmin()]) if len(nonzero) else 0.0


def solutions(rules: Sequence[Derivation], unknown: Mapping[int, np.ndarray]) -> Iterator[Solution]:
    """A solution for each pattern of the `unknown` cells. Earlier columns are drawn first."""
    if not rules:
        return
    patterns, index = np.unique(np.column_stack([*unknown.values()]), axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        waiting = [col for col, is_blank in zip(unknown, pattern, strict=True) if is_blank]
        drawn, solved = [], []
        while waiting:
            blanks = ((rule, [col for col in waiting if col in rule.columns]) for rule in rules)
            lone = ((cols[0], rule) for rule, cols in blanks if len(cols) == 1)
            if step := next(((col, rule) for col, rule in lone if col not in rule.one_way), None):
                solved.append(step)
            else:
                # A result waits for the terms that could not be solved from it.
                later = {rule.result for rule in rules if rule.one_way.intersection(waiting)}
                drawn.append(min(waiting, key=later.__contains__))
            waiting.remove(step[0] if step else drawn[-1])
        if drawn or solved:
            yield Solution(np.flatnonzero(index == number), tuple(drawn), tuple(solved))


def likely_rules(numbers: Numbers, names: Sequence[str]) -> Iterator[Derivation]:
    """Sums, products and ratios that every row obeys, and in which some term has blanks."""
    if len(searched := list(numbers)[:_SEARCHED_COLUMNS]) < 3:
        return
    step = max(len(numbers[searched[0]]) // (10 * _SEARCHED_ROWS), 1)
    sample, seen = np.array([numbers[col][::step] for col in searched]), set()
    codes = [f"c{col}" for col in range(max(searched) + 1)]
    for result, formula in (*_long_sums(sample), *_triples(sample)):
        text = formula.format(*(names[col] for col in searched))
        coded = parse_formula(formula.format(*(codes[col] for col in searched)), codes)
        rule = Derivation(f"{names[searched[result]]}={text}", searched[result], coded)
        terms = np.array([numbers[col] for col in rule.columns])
        blank = np.isnan(terms).any(axis=0)
        distinct = [len(np.unique(term[~blank])) for term in terms]
        is_varied = distinct[0] >= _FEWEST_VALUES and min(distinct) > 1
        is_new = frozenset(rule.columns) not in seen
        if is_new and is_varied and blank.any() and not rule.contradicted(numbers).any():
            seen.add(frozenset(rule.columns))
            yield rule


def _long_sums(sample: np.ndarray) -> Iterator[tuple[int, str]]:
    """Sums of three or more columns, found by regression on the complete rows."""
    complete = sample[:, ~np.isnan(sample).any(axis=0)]
    for result in range(len(sample)) if complete.shape[1] > 2 * len(sample) else ():
        others = np.delete(np.arange(len(sample)), result)
        weights = np.linalg.lstsq(complete[others].T, complete[result])[0]
        terms = others[weights.round() == 1]
        if len(terms) > 2 and np.allclose(weights, np.isin(others, terms), atol=1e-6):
            yield result, "+".join(f"{{{term}}}" for term in terms)


def _triples(sample: np.ndarray) -> Iterator[tuple[int, str]]:
    sample = sample[:, :_SEARCHED_ROWS]
    slack = 1e-6 * abs(sample) + [[0.5 / 10 ** (decimal_places(row) or 0)] for row in sample]
    for sign, left in product("+*/", range(len(sample))):
        misses = abs(calculate(sign, sample[left], sample)[:, None] - sample)
        fits = ~(misses > slack).any(axis=2) & ((misses <= slack).sum(axis=2) >= _FEWEST_VALUES)
        for right, result in np.argwhere(fits).tolist():
            if len({left, right, result}) == 3:
                yield result, f"{{{left}}}{sign}{{{right}}}"
