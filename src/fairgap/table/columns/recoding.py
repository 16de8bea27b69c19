"""`--recode`: rules that rewrite cells before anything else reads them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

import polars as pl

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, closest, preview
from fairgap.core.findings import Finding, caution, note
from fairgap.core.provenance import requoted
from fairgap.table.columns.blanks import column_named, is_pattern
from fairgap.table.columns.conditions import (
    Condition,
    parse_condition,
    parse_range,
    spelled,
    split_condition,
)
from fairgap.table.columns.labels import as_text, is_number, label_key
from fairgap.table.table import Table

MAX_RULES = 1_000
_WHERE = re.compile(r"(?i)(?:\s|(?<==))where\s")


@dataclass(frozen=True)
class RecodeRule:
    """Writes `new` in a column where every condition holds. An empty one makes a blank."""

    column: str
    new: str
    conditions: tuple[Condition, ...]

    def __str__(self) -> str:
        return f"{self.column}={self.new} where {' and '.join(map(str, self.conditions))}"


def recoded(
    table: Table, rules: Any, only: Collection[str] | None = None, *, checks: bool = True
) -> Table:
    """Apply texts such as 'sex=F where code=2', or `only` those that write certain columns.

    >>> table = Table("t", pl.LazyFrame({"race": ["A", "B", "B"], "latino": ["y", "n", "y"]}))
    >>> recoded(table, "race=Hispanic where latino=y").collect()["race"].to_list()
    ['Hispanic', 'B', 'Hispanic']
    """
    parsed = parse_rules(list(map(str, as_list(rules))), table, only)
    if not parsed:
        return table
    distinct = cache(table.distinct)
    written, codes, sources = {}, dict(table.codes), dict(table.sources)
    notes = [*table.notes, *(_unmatched(table, parsed, distinct) if checks else ())]
    for column in dict.fromkeys(rule.column for rule in parsed):
        applied = [rule for rule in parsed if rule.column == column]
        written[column] = _rewritten(table, applied, _unchanged(table, applied), distinct)
        codes[column] = {**codes.get(column, {}), **_named_codes(applied)}
        is_new, texts = column not in table.schema, list(map(str, applied))
        if is_new:
            sources[column] = tuple(test.column for rule in applied for test in rule.conditions)
        text = f"{column!r} was {'made' if is_new else 'recoded'} by: {preview(texts, 4)}."
        notes.append(note("recoded", text, column=column, is_new=is_new, rules=texts))
    rewrites = tuple(cells.alias(name) for name, cells in written.items())
    return replace(
        table,
        rows=table.rows.with_columns(rewrites),
        rewrites=rewrites,
        codes=codes,
        sources=sources,
        rules=(*table.rules, *map(str, parsed)),
        notes=tuple(notes),
    )


def cut_at_ranges(
    table: Table, column: str, favorable: Sequence[object], unfavorable: Sequence[object]
) -> pl.Expr | None:
    """If any of the values is a range, each cell as the value that it meets, or as outside."""
    values = [str(value).strip() for value in (*favorable, *unfavorable)]
    ranges = [value for value in values if parse_range(value, table.decimal)]
    if not ranges or table.labels(table.peek(column)).is_in(ranges).any():
        return None
    for good, bad in product(map(str, favorable), map(str, unfavorable)):
        first, second = (parse_range(v if ".." in v else f"{v}..{v}") for v in (good, bad))
        if first and second and max(first.low, second.low) <= min(first.high, second.high):
            raise InputError(
                f"{good!r} and {bad!r} overlap, and a value cannot be both favourable and "
                "unfavourable. One range alone will do: all else is on the other side."
            )
    conditions = [Condition(column, "=", text, parse_range(text, table.decimal)) for text in values]
    rules = [RecodeRule(column, condition.value, (condition,)) for condition in conditions]
    outside = pl.when(~table.is_blank(column)).then(pl.lit(f"outside {', '.join(values)}"))
    return _rewritten(table, rules, outside, cache(table.distinct))


def _rewritten(
    table: Table,
    rules: Sequence[RecodeRule],
    otherwise: pl.Expr,
    distinct: Callable[[str], pl.Series],
) -> pl.Expr:
    """One column after its `rules`, of which the last that holds wins."""
    stays_numeric = _stays_numeric(table, rules)
    chain: Any = pl
    for rule in reversed(rules):
        new: str | float | None = rule.new or None
        if new and stays_numeric:
            new = float(new) if "." in rule.new or len(rule.new) > 18 else int(new)
        holds = pl.all_horizontal(_holds(table, test, distinct) for test in rule.conditions)
        chain = chain.when(holds).then(pl.lit(new))
    return chain.otherwise(otherwise)


def written_columns(rules: Any, table: Table) -> list[str]:
    """The columns that the rules write, as the table spells them if it has them."""
    return [_split_rule(str(text), table)[0] for text in as_list(rules)]


def _split_rule(text: str, table: Table) -> tuple[str, str, str]:
    change, *conditions = _WHERE.split(text, maxsplit=1)
    name, new = table.split_pair(change, whole=False)
    if not (conditions and name) or new is None or is_pattern(name):
        form = requoted("'COL=NEW where CONDITION', such as 'sex=F where code=2'")
        raise InputError(f"--recode takes {form}, not {text!r}.")
    return table.find(name) if table.has(name) else name, new, conditions[0]


def parse_rules(texts: list[str], table: Table, only: Collection[str] | None) -> list[RecodeRule]:
    if len(texts) > MAX_RULES:
        raise InputError(f"--recode has {len(texts):,} rules, and the limit is {MAX_RULES:,}.")
    wanted = None if only is None else set(map(label_key, only))
    rules, new_names = [], dict[str, str]()
    for text in texts:
        column, new, conditions = _split_rule(text, table)
        if column not in table.schema:
            column = new_names.setdefault(label_key(column), column)
        if wanted is None or label_key(column) in wanted:
            parts = _split_at_and(conditions, table)
            parsed = tuple(parse_condition(part, table, "--recode") for part in parts)
            rules.append(RecodeRule(column, new, parsed))
    return rules


def _split_at_and(text: str, table: Table) -> list[str]:
    """Split conditions at 'and', but only where a column follows: labels have the word too."""
    first, *others = text.split(" and ")
    parts = [first]
    for index, part in enumerate(others):
        split = split_condition(" and ".join(others[index:]), table)
        if split and table.has(split[0]) and split_condition(parts[-1], table):
            parts.append(part)
        else:
            parts[-1] += f" and {part}"
    return parts


def _stays_numeric(table: Table, rules: Sequence[RecodeRule]) -> bool:
    dtype = table.schema.get(rules[0].column)
    is_numeric = dtype is not None and dtype.is_numeric()
    return is_numeric and all(is_number(rule.new) for rule in rules if rule.new)


def _unchanged(table: Table, rules: Sequence[RecodeRule]) -> pl.Expr:
    column = rules[0].column
    if column not in table.schema:
        return pl.lit(None, pl.String)
    cells, dtype = column_named(column), table.schema[column]
    if _stays_numeric(table, rules) or not any(rule.new for rule in rules):
        return cells
    return as_text(cells.fill_nan(None) if dtype.is_float() else cells, dtype)


def _holds(table: Table, condition: Condition, distinct: Callable[[str], pl.Series]) -> pl.Expr:
    """Where a condition holds. Each different cell is judged once, except in plain numbers."""
    column, limits = condition.column, condition.limits
    cells, dtype = column_named(column), table.schema[column]
    if not condition.value:
        matches = table.is_blank(column)
    elif limits and not (limits.is_date or limits.unit) and table.is_plain(column):
        numbers = cells.cast(pl.Float64, strict=False)
        matches = limits.for_column(table, column).holds(numbers, dtype) & ~table.is_blank(column)
    else:
        values = distinct(column)
        matches = cells.is_in(values.filter(condition.matches(table, values)).implode())
    return matches.fill_null(False) != (condition.operator == "!=")


def _named_codes(rules: Sequence[RecodeRule]) -> dict[str, str]:
    """The codes that rules have named, which can still be called by number, as in Stata."""
    uses = Counter(rule.new for rule in rules)
    return {
        rule.new: condition.value
        for rule in rules
        for condition in rule.conditions
        if str(rule) == f"{rule.column}={rule.new} where {rule.column}={condition.value}"
        if is_number(condition.value) and rule.new and not is_number(rule.new)
        if uses[rule.new] == 1
    }


def _unmatched(
    table: Table, rules: Sequence[RecodeRule], distinct: Callable[[str], pl.Series]
) -> Iterator[Finding]:
    """Findings on values that no cell has. They are no errors: a small slice may lack one."""
    named = {label_key(condition.value) for rule in rules for condition in rule.conditions}
    for rule in rules:
        for condition in rule.conditions:
            column, value = condition.column, condition.value
            if condition.limits or not value or condition.matches(table, distinct(column)).any():
                continue
            labels = spelled(distinct(column).sort().head(1_000))
            near = closest(value, [text for text in labels if label_key(text) not in named])
            text = f"Column {column!r} has no value {value!r} for the rule {str(rule)!r}."
            facts = {"rule": str(rule), "column": column, "value": value}
            yield near_miss("recode_unmatched", text, near, **facts)


def near_miss(code: str, text: str, near: str | None, **facts: Any) -> Finding:
    """A note on a value that matched nothing, or a caution if a `near` one may be meant."""
    if near:
        return caution(code, f"{text} Did you mean {near!r}?", **facts)
    return note(code, text, **facts)
