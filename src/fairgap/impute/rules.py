"""Arithmetic that ties columns together, such as total = base + overtime.

A rule is parsed, and never run as code. It can be solved for any one of its columns.
"""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from fairgap.core.errors import InputError, suggest
from fairgap.core.findings import count

# Each column's numbers, by its position, with NaN for blanks.
Numbers = Mapping[int, np.ndarray]
Limits = Mapping[int, tuple[float, float]]

LONGEST_RULE = 2_000
_MOST_PLACES = 6
_SEARCHED_COLUMNS, _SEARCHED_ROWS, _FEWEST_VALUES = 40, 200, 5
# For each operator: the left term from the result and the right one, and the right from the result
# and the left one. "Flipped" swaps those two.
_INVERSES: dict[type, tuple[type, type, bool]] = {
    ast.Add: (ast.Sub, ast.Sub, False),
    ast.Sub: (ast.Add, ast.Sub, True),
    ast.Mult: (ast.Div, ast.Div, False),
    ast.Div: (ast.Mult, ast.Div, True),
}


@dataclass(frozen=True, eq=False)
class Derivation:
    """A rule for one column. In `formula`, a name such as c3 is the column at position 3."""

    text: str
    result: int
    formula: ast.expr

    @cached_property
    def columns(self) -> tuple[int, ...]:
        return (self.result, *_columns_in(self.formula))

    def solve(self, column: int, numbers: Numbers) -> np.ndarray:
        """What `column` must be, given the others. NaN where a zero leaves that open."""
        node, wanted = self.formula, numbers[self.result]
        if column == self.result:
            return _evaluate(node, numbers) + np.zeros_like(wanted)
        while isinstance(node, ast.BinOp):
            for_left, for_right, is_flipped = _INVERSES[type(node.op)]
            if column in _columns_in(node.left):
                wanted = _apply(for_left, wanted, _evaluate(node.right, numbers))
                node = node.left
            else:
                other = _evaluate(node.left, numbers)
                terms = (other, wanted) if is_flipped else (wanted, other)
                node, wanted = node.right, _apply(for_right, *terms)
        return wanted

    def contradicted(self, numbers: Numbers) -> np.ndarray:
        """The rows that break it. A product or a ratio may have been rounded to its last digit."""
        result = numbers[self.result]
        present = ~np.isnan([numbers[col] for col in self.columns]).any(axis=0)
        places = decimal_places(result)
        slack = abs(result) * (1e-6 if places is None else 1e-9)
        if places is not None and not self._is_sum:
            slack += 0.5 / 10**places
        return present & ~(abs(self.solve(self.result, numbers) - result) <= slack)

    @property
    def _is_sum(self) -> bool:
        return not any(isinstance(node, ast.Mult | ast.Div) for node in ast.walk(self.formula))


def parse_rule(text: str, names: Sequence[str]) -> Derivation:
    """Parse a rule. Names may hold spaces and signs, quoted or not: the longest one is taken."""
    places = {name.casefold(): col for col, name in enumerate(names)}
    places |= {name: col for col, name in enumerate(names)}
    longest_first = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))

    def position(match: re.Match[str]) -> str:
        if word := match["word"]:
            raise InputError(f"The rule {text!r} has no column {word!r}. {suggest(word, names)}")
        return f" c{places.get(match['name'], places.get(match['name'].casefold()))} "

    pattern = (
        rf"""(?<![\w.])(?:(["'`]?)(?P<name>{longest_first})\1(?![\w.])|(?P<word>[^\W\d]\w*))"""
    )
    if len(text) > LONGEST_RULE:
        raise InputError(f"A rule may have at most {LONGEST_RULE:,} characters.")
    result, _, formula = re.sub(pattern, position, text, flags=re.IGNORECASE).partition("=")
    try:
        rule = Derivation(
            text, int(result.strip()[1:]), _plain(ast.parse(formula.strip(), mode="eval").body)
        )
        if not result.strip().startswith("c") or len(rule.columns) < 2:
            raise ValueError
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
        raise InputError(
            f"--derive takes a rule such as total=base+overtime, made of columns, numbers, "
            f"brackets and + - * /, not {text!r}."
        ) from None
    if len(set(rule.columns)) < len(rule.columns):
        raise InputError(f"The rule {text!r} names a column twice, so it cannot be solved for it.")
    return rule


def _plain(node: ast.expr) -> ast.expr:
    """The formula in columns, numbers and the four operations. Anything else is a ValueError."""
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in _INVERSES:
            return ast.BinOp(_plain(left), operator, _plain(right))
        case ast.UnaryOp(ast.USub(), operand):
            return ast.BinOp(ast.Constant(0.0), ast.Sub(), _plain(operand))
        case ast.Constant(int() | float() as number):
            return ast.Constant(float(number))
        case ast.Name():
            return node
    raise ValueError


def _columns_in(node: ast.expr) -> list[int]:
    return [int(name.id[1:]) for name in ast.walk(node) if isinstance(name, ast.Name)]


def _evaluate(node: ast.expr, numbers: Numbers) -> np.ndarray:
    if isinstance(node, ast.BinOp):
        return _apply(type(node.op), _evaluate(node.left, numbers), _evaluate(node.right, numbers))
    if isinstance(node, ast.Name):
        return numbers[int(node.id[1:])]
    return np.array(ast.literal_eval(node))


def _apply(operator: type, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        if operator in (ast.Mult, ast.Div):
            result = left * right if operator is ast.Mult else left / right
            return np.where(np.isinf(result), np.nan, result)
        result = left + right if operator is ast.Add else left - right
        # Terms that cancel leave a trace of rounding, which could pass for a negative amount.
        return np.where(abs(result) < 1e-14 * abs(left), 0.0, result)


def decimal_places(values: np.ndarray) -> int | None:
    """How many decimals the numbers were written with, if that is only a few."""
    values = values[~np.isnan(values)]
    fitting = (p for p in range(_MOST_PLACES + 1) if np.allclose(values.round(p), values, 1e-12, 0))
    return next(fitting, None)


def check_rules(rules: Sequence[Derivation], numbers: Numbers, why: str) -> None:
    for rule in rules:
        if len(rows := np.flatnonzero(rule.contradicted(numbers))):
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
                part[term][undefined & (part[term] == 0)] = _least_size(numbers[term])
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
            if step := next(((cols[0], rule) for rule, cols in blanks if len(cols) == 1), None):
                solved.append(step)
            else:
                drawn.append(waiting[0])
            waiting.remove(step[0] if step else waiting[0])
        if solved:
            yield Solution(np.flatnonzero(index == number), tuple(drawn), tuple(solved))


def likely_rules(numbers: Numbers, names: Sequence[str]) -> Iterator[Derivation]:
    """Sums, products and ratios that every row obeys, and in which some term has blanks."""
    if len(searched := list(numbers)[:_SEARCHED_COLUMNS]) < 3:
        return
    step = max(len(numbers[searched[0]]) // (10 * _SEARCHED_ROWS), 1)
    sample, seen = np.array([numbers[col][::step] for col in searched]), set()
    for result, formula in (*_long_sums(sample), *_triples(sample)):
        text = formula.format(*(names[col] for col in searched))
        coded = ast.parse(formula.format(*(f"c{col}" for col in searched)), mode="eval").body
        rule = Derivation(f"{names[searched[result]]}={text}", searched[result], _plain(coded))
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
    operators = {"+": ast.Add, "*": ast.Mult, "/": ast.Div}
    for (sign, operator), left in product(operators.items(), range(len(sample))):
        misses = abs(_apply(operator, sample[left], sample)[:, None] - sample)
        fits = ~(misses > slack).any(axis=2) & ((misses <= slack).sum(axis=2) >= _FEWEST_VALUES)
        for right, result in np.argwhere(fits).tolist():
            if len({left, right, result}) == 3:
                yield result, f"{{{left}}}{sign}{{{right}}}"
