"""`--compute`: new columns of numbers, from formulas on the columns as the table reads them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from fairgap.core.arguments import as_texts
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, count, note
from fairgap.core.provenance import requoted
from fairgap.table.columns.ages import is_age
from fairgap.table.columns.blanks import column_named, is_pattern
from fairgap.table.columns.dates import best_orders, parse_dates
from fairgap.table.columns.formulas import (
    Column,
    Formula,
    Operation,
    as_expression,
    columns_in,
    parse_formula,
    parts_of,
)
from fairgap.table.columns.labels import label_key
from fairgap.table.columns.numbers import parse_amounts
from fairgap.table.columns.recoding import recoded, written_columns
from fairgap.table.formats.files import reading
from fairgap.table.table import ColumnType, Computed, Table

_DATE = ColumnType("date")
_NOT_MONEY = (None, "%", "hours", "years")
# No age or tenure is longer.
_MOST_YEARS = 120
# No career is longer, so a start just after its end is a slip, and not a century old.
_MOST_TENURE_DAYS = 80 * 365
# In days since 1970. A century that ends after it has one leap day more.
_LEAP_DAY_2000 = 11_016


def computed_columns(equations: Any) -> list[str]:
    return [_split(text)[0] for text in as_texts(equations)]


def computed(table: Table, equations: Any, rules: Any = ()) -> Table:
    """Add a column for each NEW=FORMULA. Its inputs are read as the `rules` of --recode leave them.

    >>> table = Table("t", pl.LazyFrame({"pay": ["$1,200", "$90"], "hours": ["40", "0"]}))
    >>> table = computed(table, "hourly=pay/hours")
    >>> table.collect()["hourly"].to_list(), table.units
    ([30.0, None], {'hourly': '$'})
    """
    for name, text in map(_split, as_texts(equations)):
        if table.has(name):
            raise InputError(
                f"{table.name} already has a column {name!r}. Give --compute a new name for it."
            )
        names = list(dict.fromkeys([*table.columns, *written_columns(rules, table)]))
        try:
            formula = parse_formula(text, names, dates=None)
        except InputError as error:
            raise InputError(f"--compute on {table.name}: {error}") from None
        used = {names[position]: position for position in columns_in(formula)}
        if not used:
            raise InputError(f"The formula {text!r} names no column of {table.name}.")
        source, dated = recoded(table, rules, only=used), _dates_in(formula)
        inputs = {
            column: (_date_type if position in dated else _number_type)(source, column)
            for column, position in used.items()
        }
        unit = _unit(formula, {used[column]: read.unit for column, read in inputs.items()}, text)
        column = Computed(name, text, inputs, unit)
        written = _inputs(source, column)
        values = _in_century(source, column, written)
        before, table = table, _with_column(table, column, values)
        notes = _findings(before, column, values, written, is_years=unit == "years" and bool(dated))
        table = replace(table, notes=(*table.notes, *notes))
    return table


def recomputed(
    table: Table, columns: Sequence[Computed], rules: Any, wanted: Collection[str]
) -> tuple[Table, dict[str, pl.Series]]:
    """Compute `columns` as on an earlier table. Also the input cells that could not be read.

    One that is not `wanted`, or that the table brings, may lack its inputs.
    """
    unread: dict[str, pl.Series] = {}
    lacking: dict[str, list[str]] = {}
    for column in columns:
        source = recoded(table, rules, only=column.inputs)
        if absent := [name for name in column.inputs if not source.has(name)]:
            lacking[column.name] = [root for name in absent for root in lacking.get(name, [name])]
            if column.name in wanted and not table.has(column.name):
                raise InputError(
                    f"{table.name} lacks {preview(lacking[column.name])}, from which the model "
                    f"computes {column.name!r}. Add what is missing, blank if need be."
                )
            continue
        for name, read_as in column.inputs.items():
            cells = _unread(source, source.collect([source.find(name)]).to_series(), read_as)
            unread |= {name: cells} if len(cells) else {}
        column = replace(column, name=table.find(column.name)) if table.has(column.name) else column
        table = _with_column(table, column, _in_century(source, column, _inputs(source, column)))
    return table, unread


def needed_for(names: Collection[str], table: Table) -> tuple[Computed, ...]:
    """The computed columns among `names`, and those from which any of them is made."""
    needed = {*names, *(source for name in names for source in table.sources.get(name, ()))}
    # A rule that rewrites a stored column may read a computed one too.
    tests = [label_key(rule.partition(" where ")[2]) for rule in table.rules]
    for name in table.computed:
        if any(label_key(name) in test for test in tests):
            needed |= {name, *table.sources[name]}
    return tuple(column for name, column in table.computed.items() if name in needed)


def with_all_sources(table: Table) -> Table:
    """Follow each new column back through the others, to the stored ones."""
    sources = {name: list(dict.fromkeys(direct)) for name, direct in table.sources.items()}
    for known in sources.values():
        for source in known:
            known.extend({*table.sources.get(source, ())} - {*known})
    return replace(table, sources={name: tuple(known) for name, known in sources.items()})


def check_input(table: Table, cells: pl.Series, read_as: ColumnType) -> None:
    """Refuse a cell that a formula would take for a blank, though nobody said that it is one."""
    if len(unread := _unread(table, cells.unique(maintain_order=True), read_as)):
        try:
            (table.dates if read_as.kind == "date" else table.numbers)(cells)
        except InputError as error:
            raise InputError(f"--compute on {table.name}: {error}") from None
        raise InputError(
            f"--compute on {table.name}: Column {cells.name!r} holds {unread[0]!r}. Give it a "
            "number with --recode."
        )


def _split(equation: str) -> tuple[str, str]:
    name, _, formula = (part.strip() for part in equation.partition("="))
    if not (name and formula) or is_pattern(name):
        form = requoted("'NEW=FORMULA', such as 'hourly=pay/hours'")
        raise InputError(f"--compute takes {form}, not {equation!r}.")
    return name, formula


def _dates_in(formula: Formula) -> set[int]:
    spans = (p for p in parts_of(formula) if isinstance(p, Operation) and p.symbol == "years")
    return {position for span in spans for position in columns_in(span)}


def _date_type(table: Table, name: str) -> ColumnType:
    """Words among the dates are left for the questions, and then for `check_input`."""
    if table.schema[name] in (pl.Date, pl.Datetime):
        return _DATE
    cells = table.distinct(name).sort()
    text = table.date_text(cells)
    order, days = next(iter(best_orders(text.drop_nulls()).items()))
    if days.count():
        # This asks, if the order is in doubt.
        table.dates(cells.filter(parse_dates(text, table.date_order or order).is_not_null()))
    return replace(_DATE, date_order=table.date_order or order)


def _number_type(table: Table, name: str) -> ColumnType:
    """The unit and the decimal mark of those cells that are numbers."""
    if table.is_plain(name):
        return ColumnType("number", table.units.get(name))
    if table.is_dated(name):
        raise InputError(
            f"Column {name!r} of {table.name} holds dates, which --compute takes only in "
            "years(from, to)."
        )
    cells = table.distinct(name).sort()
    if not cells.dtype.is_temporal():
        labels = table.labels(cells)
        cells = labels.filter(parse_amounts(labels, table.decimal)[0].is_finite())
    try:
        table.numbers(cells)
    except InputError as error:
        raise InputError(f"--compute on {table.name}: {error}") from None
    read_as = table.type_of(cells)
    return ColumnType("number", table.units.get(name) or read_as.unit, decimal=read_as.decimal)


def _unit(formula: Formula, units: Mapping[int, str | None], text: str) -> str | None:
    """A sum keeps its unit. Money stays money unless other money multiplies or divides it."""
    if not isinstance(formula, Operation):
        return units[formula.position] if isinstance(formula, Column) else None
    terms = [_unit(term, units, text) for term in formula.terms]
    money = [unit for unit in terms if unit not in _NOT_MONEY]
    if formula.symbol in ("+", "-"):
        if None not in terms and terms[0] != terms[1]:
            raise InputError(
                f"The formula {text!r} sums amounts in {terms[0]} and in {terms[1]}. Bring those "
                "columns to one unit."
            )
        return terms[0] or terms[1]
    if len(money) == 1 and (formula.symbol == "*" or (formula.symbol == "/" and terms[0] in money)):
        return money[0]
    return "years" if formula.symbol == "years" else None


def _values(table: Table, cells: pl.Series, read_as: ColumnType) -> pl.Series:
    if read_as.kind == "date" and cells.dtype not in (pl.Date, pl.Datetime):
        return parse_dates(table.date_text(cells), table.date_order or read_as.date_order)
    return table.values(cells, read_as)


def _unread(table: Table, cells: pl.Series, read_as: ColumnType) -> pl.Series:
    return table.labels(cells.filter(_values(table, cells, read_as).is_null())).drop_nulls()


def _inputs(source: Table, column: Computed) -> list[pl.Expr]:
    """Each input as floats, from the rows as they were before `source` recoded them."""
    rewritten = {cells.meta.output_name(): cells for cells in source.rewrites}
    inputs: list[pl.Expr] = []
    for spelled, read_as in column.inputs.items():
        name = source.find(spelled)
        cells = rewritten.get(name, column_named(name))
        is_plain = read_as.kind == "number" and read_as.decimal != "," and name not in rewritten
        if is_plain and source.is_plain(name):
            numbers = cells.cast(pl.Float64, strict=False)
            inputs.append(pl.when(~source.is_blank(name)).then(numbers))
        elif len(distinct := source.distinct(name)):
            values = _values(source, distinct, read_as)
            inputs.append(
                cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)
            )
        else:
            inputs.append(pl.repeat(None, pl.len(), dtype=pl.Float64))
    return inputs


def _in_century(source: Table, column: Computed, written: Sequence[pl.Expr]) -> list[pl.Expr]:
    """A year of two digits that would put the start after the end is a century earlier."""
    names, inputs = list(column.inputs), list(written)
    rewritten = {cells.meta.output_name(): cells for cells in source.rewrites}
    for span in parts_of(parse_formula(column.formula, names, dates=None)):
        if not (isinstance(span, Operation) and span.symbol == "years"):
            continue
        first, last = span.terms
        if not isinstance(first, Column):
            continue
        name = source.find(names[first.position])
        cells = source.distinct(name)
        if len(short := cells.filter(~source.date_text(cells).str.contains("[0-9]{4}"))):
            start, end = written[first.position], as_expression(last, dict(enumerate(written)))
            earlier = start - 36_524 - (start >= _LEAP_DAY_2000 + 1).cast(pl.Float64)
            moves = rewritten.get(name, column_named(name)).is_in(short.implode()) & (start > end)
            if not is_age(column):
                moves &= end - earlier < _MOST_TENURE_DAYS
            inputs[first.position] = pl.when(moves).then(earlier).otherwise(inputs[first.position])
    return inputs


def _expression(column: Computed, inputs: Sequence[pl.Expr]) -> pl.Expr:
    formula = parse_formula(column.formula, list(column.inputs), dates=None)
    return as_expression(formula, dict(enumerate(inputs))).alias(column.name)


def _with_column(table: Table, column: Computed, inputs: Sequence[pl.Expr]) -> Table:
    cells, blanks = _expression(column, inputs), table.blanks
    if is_age(column):
        cells = pl.when(cells.is_between(0, _MOST_YEARS)).then(cells).alias(column.name)
    return replace(
        table,
        rows=table.rows.with_columns(cells),
        # A result is no marker, though it may equal one that was declared for all columns.
        blanks=replace(blanks, kept={**blanks.kept, column.name: blanks.everywhere}),
        computed={**table.computed, column.name: column},
        computations=(*table.computations, cells),
        sources={**table.sources, column.name: tuple(column.inputs)},
    )


def _findings(
    table: Table,
    column: Computed,
    inputs: Sequence[pl.Expr],
    written: Sequence[pl.Expr],
    is_years: bool,
) -> Iterator[Finding]:
    name, cells = column.name, pl.col("cells")
    rows = table.rows.select(
        cells=_expression(column, inputs),
        known=pl.all_horizontal(x.is_not_null() for x in inputs),
        moved=pl.any_horizontal(map(pl.Expr.lt, inputs, written)) if is_years else False,
    )
    counts = rows.select(
        blank=(~pl.col("known")).sum(),
        undefined=(pl.col("known") & cells.is_null()).sum(),
        odd=(~cells.is_between(0, _MOST_YEARS)).sum(),
        moved=pl.col("moved").sum(),
    )
    with reading(table.name):
        blank, undefined, odd, moved = counts.collect(engine="streaming").row(0)
    text = f"{name!r} was computed as {column.formula}."
    if blank:
        text += f" It is blank in {count(blank, 'row')} with a blank input."
    if moved:
        text += (
            f" In {count(moved, 'row')}, a year of two digits would put the start after the end, "
            "so it is read a century earlier."
        )
    if shares := [source for source, read_as in column.inputs.items() if read_as.unit == "%"]:
        text += f" In {preview(shares)}, 10% counts as 10."
    facts = {"formula": column.formula, "unit": column.unit, "blank_inputs": blank}
    yield note("computed", text, column=name, **facts).at("reading")
    if undefined:
        text = (
            f"{name!r} is blank in {count(undefined, 'row')} where {column.formula} has no answer, "
            "as in a division by zero."
        )
        yield caution("formula_undefined", text, column=name, rows=undefined).at("reading")
    if odd and is_years:
        text = f"{name!r} comes out negative or over {_MOST_YEARS} years in {count(odd, 'row')}"
        text += ", where it is left blank." if is_age(column) else "."
        text += " Look for slips, and for dates that stand for none."
        yield caution("years_out_of_range", text, column=name, rows=odd).at("reading")
