"""An opened table, and the one way to read its cells as values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from fairgap.core.arguments import as_names
from fairgap.core.errors import InputError, preview, suggest
from fairgap.core.findings import Finding
from fairgap.core.options import Names, Values
from fairgap.core.provenance import command_line
from fairgap.table.columns.blanks import Blanks, column_named, is_non_answer
from fairgap.table.columns.dates import as_days, best_orders, could_be_dates, parse_dates
from fairgap.table.columns.labels import as_text, label_key
from fairgap.table.columns.numbers import (
    UNIT,
    are_ordered,
    band_ends,
    could_be_bands,
    decimal_mark,
    parse_amounts,
)
from fairgap.table.formats.files import reading

PEEK_ROWS = 1_000
BATCH_CELLS = 8_000_000
# Beyond this a sum of squares could overflow.
LARGEST_NUMBER = 1e100
MAX_COUNT = 1e12
_MICROSECONDS_AN_HOUR = 3_600e6


@dataclass(frozen=True)
class ColumnType:
    """What a column holds, as plain data that a model file can keep.

    `Table.type_of` learns it from some rows, and `Table.values` applies it to any.
    """

    kind: Literal["number", "label", "date", "band"]
    # A currency, '%' or 'hours'.
    unit: str | None = None
    # How text was written: ymd, dmy or mdy for dates, and the decimal mark for numbers.
    date_order: str | None = None
    decimal: str | None = None

    @property
    def is_numeric(self) -> bool:
        """Whether its values are floats. Those of a date are days since 1970."""
        return self.kind in ("number", "date")


NUMBER, LABEL = ColumnType("number"), ColumnType("label")


@dataclass(frozen=True)
class Computed:
    """A column of `--compute`, and how its inputs were read, as data that a model file can keep."""

    name: str
    formula: str
    inputs: Mapping[str, ColumnType]
    unit: str | None = None


class DatesInDoubt(InputError):
    """Each of `orders` reads every date of a column. A verb turns this into a question."""

    def __init__(self, column: str, example: str, orders: list[str]) -> None:
        self.column, self.example, self.orders = column, example, orders
        super().__init__(
            f"The dates in {column!r}, such as {example!r}, can be read with the day or the month "
            f"first. Say which with {' or '.join(f'--date-order {order}' for order in orders)}."
        )

    def __reduce__(self) -> tuple[type, tuple[str, str, list[str]]]:
        return type(self), (self.column, self.example, self.orders)


@dataclass(frozen=True)
class Table:
    """Cells stay as stored: text from a text file, the source's own types otherwise.

    `numbers` and `dates` refuse a cell that does not fit, and `values` makes it blank.
    """

    name: str
    rows: pl.LazyFrame
    blanks: Blanks = field(default_factory=Blanks)
    decimal: str | None = None
    paths: tuple[Path, ...] = ()
    # What the reader decided for the user, such as skipping a title.
    notes: tuple[Finding, ...] = ()
    # For a column whose cells hold a statistics package's labels: each label's code.
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # A name that could not be kept, and what each column that had it is called now.
    ambiguous: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The columns that are labels whatever they hold, as the user or the file says.
    categorical: frozenset[str] = frozenset()
    # The markers that the user vouched for as real values.
    not_missing: Values = None
    # The columns about which the user wants nothing settled, and nothing asked.
    as_is: frozenset[str] = frozenset()
    # Whether a whole limit on an age means completed years. An older model's limits are exact.
    whole_ages: bool = True
    date_order: str | None = None
    # The words for readers that the user gave some columns.
    titles: Mapping[str, str] = field(default_factory=dict)
    # The recoding that `rows` has had, and the columns that each new column was made from.
    rules: tuple[str, ...] = ()
    sources: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The user's own rows, and the expressions that recoded them.
    given: pl.LazyFrame | None = None
    rewrites: tuple[pl.Expr, ...] = ()
    # The columns of --compute, and their expressions, which apply in turn before the `rewrites`.
    computed: Mapping[str, Computed] = field(default_factory=dict)
    computations: tuple[pl.Expr, ...] = ()
    # Columns that the file declares as its index or its weight. They are no features unless named.
    row_names: tuple[str, ...] = ()
    weight: str | None = None
    # All the sheets of its workbook.
    sheets: tuple[str, ...] = ()
    # Where the rows are only a sample of an engine's: the `Remote` that has the others.
    origin: Any = None
    # An engine keeps its rows in no order that a user could look up.
    has_row_numbers: bool = True
    # The rows that failed a condition in the engine, and the columns of those conditions.
    rows_left_out: int = 0
    filtered_columns: frozenset[str] = frozenset()
    # Another period's table, which is read with the same flags. They may name its values.
    twin: "Table | None" = None

    @cached_property
    def schema(self) -> pl.Schema:
        return self.rows.collect_schema()

    @property
    def inputs(self) -> dict[str, ColumnType]:
        """The columns that formulas read, and as what."""
        return {name: read for made in self.computed.values() for name, read in made.inputs.items()}

    @property
    def columns(self) -> list[str]:
        return self.schema.names()

    def has(self, name: str) -> bool:
        return name in self.schema or label_key(name) in self._name_keys

    def find(self, name: str) -> str:
        """The column that the user means by `name`, whatever its case and spacing."""
        name = str(name)
        if name in self.schema:
            return name
        key = label_key(name)
        alike = [column for column in self.columns if label_key(column) == key]
        copies = next((now for was, now in self.ambiguous.items() if label_key(was) == key), alike)
        if len(copies) > 1:
            raise InputError(
                f"{self.name} has {len(copies)} columns named {name!r}. "
                f"Name one of them: {preview(copies)}."
            )
        if not copies:
            raise InputError(f"{self.name} has no column {name!r}. {suggest(name, self.columns)}")
        return copies[0]

    def find_all(self, names: Names) -> tuple[str, ...]:
        """The columns of a list, or of one text that is a name or has commas between names."""
        if not isinstance(names, str):
            return tuple(dict.fromkeys(map(self.find, as_names(names))))
        parts, columns = names.split(","), []
        longest = 1 + max(name.count(",") for name in self.columns)
        while parts:
            # A name may have commas in it too.
            runs = range(min(longest, len(parts)), 1, -1)
            size = next((size for size in runs if self.has(",".join(parts[:size]))), 1)
            name, parts = ",".join(parts[:size]).strip(), parts[size:]
            columns += [self.find(name)] if name else []
        return tuple(dict.fromkeys(columns))

    def split_pair(self, text: str, *, whole: bool = True) -> tuple[str, str | None]:
        """NAME=VALUE, where either may hold '='. The `whole` text is tried as a name first."""
        signs = [sign for sign, character in enumerate(text) if character == "="]
        if not signs or (whole and self.has(text)):
            return text.strip(), None
        sign = next((sign for sign in signs if self.has(text[:sign])), signs[0])
        return text[:sign].strip(), text[sign + 1 :].strip()

    def keys_of(self, column: str, value: object) -> set[str]:
        """The `label_key`s of the cells that the user means by a label or by its code."""
        key = label_key(value)
        codes = {label_key(label): label_key(code) for label, code in self._codes(column).items()}
        if self.schema[column].is_numeric():
            return {codes.get(key, key)}
        return {key} if key in codes else {key, *(label for label in codes if codes[label] == key)}

    def is_declared(self, column: str, value: object) -> bool:
        """Whether the value is among the column's labels or codes, even if no cell has it."""
        codes = self._codes(column)
        return label_key(value) in map(label_key, [*codes, *codes.values()])

    def select(self, columns: Sequence[str] | None) -> pl.LazyFrame:
        if columns is None:
            return self.rows
        return self.rows.select(column_named(name) for name in dict.fromkeys(columns))

    def collect(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Hold the stored cells in memory."""
        with reading(self.name):
            return self.select(columns).collect()

    def collect_as_given(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """The cells to hand back: the user's own, never recoded, and any that a rule made."""
        given = self._as_given()
        names = list(dict.fromkeys(columns or self.columns))
        own = given.collect([name for name in names if name in given.schema])
        made = self.collect([name for name in names if name not in given.schema])
        return pl.DataFrame([(own if name in given.schema else made)[name] for name in names])

    def batches_as_given(
        self, cells: int | None = None
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each batch as `collect_as_given` has it, and as recoded."""
        for own in self._as_given().batches(cells=cells):
            computed = reduce(pl.DataFrame.with_columns, self.computations, own)
            recoded = computed.with_columns(self.rewrites)
            yield own.hstack(recoded.get_columns()[own.width :]), recoded

    def recoding(self, own: pl.LazyFrame) -> "Table":
        """Other rows with the same columns, computed and recoded as these were."""
        computed = reduce(pl.LazyFrame.with_columns, self.computations, own)
        return replace(self, given=own, rows=computed.with_columns(self.rewrites))

    def _as_given(self) -> "Table":
        return self if self.given is None else replace(self, rows=self.given)

    def head(self, rows: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        with reading(self.name):
            return self.select(columns).head(rows).collect()

    def peek(self, column: str) -> pl.Series:
        """A column's first stored cells that are not blank."""
        with reading(self.name):
            filled = self.select([column]).filter(~self.is_blank(column))
            return filled.head(PEEK_ROWS).collect(engine="streaming").to_series()

    def distinct(self, column: str) -> pl.Series:
        """Each different stored cell of a column, which takes a pass over it."""
        with reading(self.name):
            cells = self.select([column]).unique().collect(engine="streaming")
        return cells.to_series().drop_nulls()

    def ever_holds(self, column: str, value: object) -> bool:
        """Whether a value is a declared code, or is anywhere in the table, whatever the slice."""
        if self.is_declared(column, value) or label_key(value) in self.keys_in_twin(column):
            return True
        return label_key(value) in map(label_key, self.labels(self.distinct(column)).drop_nulls())

    def keys_in_twin(self, column: str) -> set[str]:
        """The `label_key` of each value in the twin's column, even of one that means blank."""
        if self.twin is None or not self.twin.has(column):
            return set()
        cells = self.twin.distinct(self.twin.find(column))
        return set(map(label_key, replace(self.twin, blanks=Blanks(())).labels(cells).drop_nulls()))

    def is_plain(self, column: str) -> bool:
        """Whether a cast reads every cell as a number. For text this takes a pass."""
        if self.schema[column] != pl.String or self.decimal == ",":
            return self.schema[column].is_numeric()
        numbers = column_named(column).cast(pl.Float64, strict=False)
        with reading(self.name):
            odd = self.select([column]).filter(numbers.is_null() & ~self.is_blank(column))
            return odd.head(1).collect(engine="streaming").is_empty()

    def is_blank(self, column: str) -> pl.Expr:
        return self.blanks.is_blank(column, self.schema[column])

    def blank_cells(self, batch: pl.DataFrame, column: str) -> pl.Series:
        """Which stored cells of a batch are blank. This is much faster than `is_blank`."""
        return self.blanks.blank_cells(batch.get_column(column))

    def text(self, column: str) -> pl.Expr:
        """Stored cells as stripped text, null where blank."""
        text = as_text(column_named(column), self.schema[column])
        return pl.when(~self.is_blank(column)).then(text).alias(column)

    def labels(self, cells: pl.Series) -> pl.Series:
        """A series of stored cells as stripped text, null where blank."""
        text, blank = cells.alias(""), self.blanks.blank_cells(cells)
        if cells.dtype.is_integer():
            text = text.cast(pl.String)
        else:
            text = text.to_frame().select_seq(as_text(pl.first(), cells.dtype)).to_series()
        if blank.sum() > text.null_count():
            text = text.set(blank, None)
        return text.alias(cells.name)

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit that `numbers` has met in each column, so that a later batch must agree."""
        return {name: column.unit for name, column in self.computed.items() if column.unit}

    def batches(
        self, columns: Sequence[str] | None = None, cells: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """Stream the stored cells in file order, about that many at a time."""
        size = max(1_000, (cells or BATCH_CELLS) // max(len(columns or self.columns), 8))
        with reading(self.name):
            yield from self.select(columns).collect_batches(chunk_size=size)

    def numbers(self, cells: pl.Series, *, bands_blank: bool = False) -> pl.Series:
        """Stored cells as finite floats, null where blank. Anything else is refused."""
        name = cells.name
        values = self.labels(cells) if _is_date(cells) else self._values(cells)
        if values.dtype == pl.String and (codes := self._codes(name)):
            values = values.replace(_codes_as_numbers(codes))
        numbers, units = self._parse(values, self.decimal)
        unread = values.filter(values.is_not_null() & ~numbers.is_finite().fill_null(False))
        bad = unread.alias("").unique(maintain_order=True).cast(pl.String)
        if bands_blank and len(bad):
            bad = bad.filter(np.isnan(band_ends(bad)[0]))
        if len(bad):
            raise InputError(_no_number(name, bad[0], among_numbers=numbers.count() > 0))
        if units.count():
            met = {self.units.setdefault(name, units.drop_nulls()[0]), *units.drop_nulls().unique()}
            if doubt := _mixed_units(met, numbers.filter(units.is_null())):
                raise InputError(f"Column {name!r} mixes {doubt}. Bring it to one unit.")
        return numbers

    def dates(self, cells: pl.Series) -> pl.Series:
        """Stored cells as days since 1970, null where blank. Anything else is refused."""
        if _is_date(cells):
            return self._values(cells)
        name, text = cells.name, self.date_text(cells)
        orders = self._orders(text)
        days = parse_dates(text, orders[0])
        if len(bad := text.filter(text.is_not_null() & days.is_null())):
            raise InputError(
                f"Column {name!r} must hold dates, but holds {bad[0]!r}."
                + (_marker_advice(name, bad[0]) if is_non_answer(bad[0]) else "")
            )
        if len(orders) > 1 and days.count():
            example = text.filter(days != parse_dates(text, orders[1]))
            raise DatesInDoubt(name, (example if len(example) else text.drop_nulls())[0], orders)
        return days

    def is_dated(self, column: str) -> bool:
        """Whether a column begins with dates, stored as such or as text."""
        if self.schema[column] != pl.String:
            return self.schema[column] in (pl.Date, pl.Datetime)
        return bool(self.date_orders(self.peek(column)))

    def date_orders(self, cells: pl.Series) -> list[str]:
        """The readings of a column of dates in text: none if it is not one, several if in doubt."""
        if cells.dtype != pl.String:
            return []
        text = self.labels(cells.unique()).drop_nulls()
        if not could_be_dates(text):
            return []
        orders = self._orders(text)
        return [] if parse_dates(text, orders[0]).has_nulls() else orders

    def amounts(self, cells: pl.Series) -> np.ndarray:
        """`numbers` that are safe to square and to sum, with NaN where blank."""
        numbers = self.numbers(cells).to_numpy()
        largest = np.fmax.reduce(np.abs(numbers), initial=0)
        if largest > LARGEST_NUMBER or 0 < largest < 1 / LARGEST_NUMBER:
            raise InputError(
                f"Column {cells.name!r} reaches {largest:g}, which is too extreme to square. "
                "Rescale it."
            )
        return numbers

    def weights(self, cells: pl.Series) -> np.ndarray:
        name, weights = cells.name, self._complete(cells, "weight")
        if (weights < 0).any():
            raise InputError(
                f"The weight {name!r} holds {weights.min():g}, and cannot be negative."
            )
        return weights

    def counts(self, cells: pl.Series) -> np.ndarray:
        """Numbers of people, as floats."""
        name, counts = cells.name, self._complete(cells, "count")
        if (odd := (counts < 0) | (counts % 1 != 0) | (counts > MAX_COUNT)).any():
            raise InputError(
                f"The count {name!r} holds {counts[odd][0]:g}, but people are counted in whole "
                f"numbers from 0 to {MAX_COUNT:.0e}. For sampling weights, use --weight."
            )
        if self.units.get(name):
            raise InputError(f"The count {name!r} is in {self.units[name]}, and not in people.")
        return counts

    def type_of(self, cells: pl.Series, decimal: str | None = None) -> ColumnType:
        """What stored cells hold. Every one must fit, and a leading zero marks a code."""
        if cells.name in self.categorical:
            return LABEL
        if cells.name in self.computed and cells.dtype.is_numeric():
            return ColumnType("number", self.computed[cells.name].unit)
        if cells.dtype.is_numeric() or cells.dtype == pl.Null:
            return NUMBER
        if cells.dtype.is_temporal():
            return ColumnType("date") if _is_date(cells) else ColumnType("number", "hours")
        if cells.dtype not in (pl.String, pl.Binary):
            is_factor = cells.dtype in (pl.Categorical, pl.Enum)
            level_type = self.type_of(cells.unique().cast(pl.String), ".") if is_factor else LABEL
            return LABEL if level_type.kind == "number" else level_type
        if cells.dtype == pl.String and self.decimal != "," and self._casts(cells):
            return NUMBER
        # A short look rules most text out before the whole column is parsed.
        head = self.labels(cells.head(50)).drop_nulls()
        if not could_be_dates(head) and self._type_of_text(head, ".") == LABEL:
            return LABEL
        return self._type_of_text(self.labels(cells.unique()).drop_nulls(), self.decimal or decimal)

    def values(self, cells: pl.Series, column_type: ColumnType) -> pl.Series:
        """Stored cells as floats or as text, with null for blanks and for what does not fit."""
        if not column_type.is_numeric:
            return self.labels(cells)
        values = self._values(cells)
        if column_type.kind == "date" and values.dtype == pl.String:
            return parse_dates(values, self.date_order or column_type.date_order)
        numbers, units = self._parse(values, self.decimal or column_type.decimal)
        unfit = numbers.is_infinite().fill_null(False)
        if units.count():
            unfit |= (units != (column_type.unit or "")).fill_null(False)
        return (numbers.alias("").set(unfit, None) if unfit.any() else numbers).alias(cells.name)

    def types(self, cells: pl.DataFrame) -> dict[str, ColumnType]:
        return {column.name: self.type_of(column) for column in cells}

    def typed(
        self, cells: pl.DataFrame, types: Mapping[str, ColumnType] | None = None
    ) -> pl.DataFrame:
        """The `values` of each column. To type a batch like an earlier one, pass its `types`.

        >>> table = Table("t", pl.LazyFrame({"pay": ["10", "NA"], "on": ["1970-01-03", ""]}))
        >>> table.typed(table.collect()).rows()
        [(10.0, 2.0), (None, None)]
        """
        types = types or self.types(cells)
        return pl.DataFrame([self.values(column, types[column.name]) for column in cells])

    @cached_property
    def _name_keys(self) -> set[str]:
        return set(map(label_key, [*self.columns, *self.ambiguous]))

    def _codes(self, column: str) -> Mapping[str, str]:
        return self.codes.get(column, {})

    @cached_property
    def _orders_found(self) -> dict[str, list[str]]:
        return {}

    def _complete(self, cells: pl.Series, role: str) -> np.ndarray:
        """The `amounts` of a column that may have no blank."""
        amounts = self.amounts(cells)
        if np.isnan(amounts).any():
            raise InputError(
                f"The {role} {cells.name!r} is blank in some rows. Fill them, or leave those rows "
                f"out with --where {command_line([f'{cells.name}!='])}."
            )
        return amounts

    def _values(self, cells: pl.Series) -> pl.Series:
        """Numbers where they are stored as such or as times, and else text. Blanks are null."""
        numbers = cells.alias("")
        if _is_date(cells):
            numbers = as_days(numbers)
        elif cells.dtype.is_temporal():
            numbers = numbers.cast(pl.Duration("us")).to_physical() / _MICROSECONDS_AN_HOUR
        elif not cells.dtype.is_numeric():
            return self.labels(cells)
        blank = self.blanks.blank_cells(cells).alias("")
        if blank.sum() > cells.null_count():
            numbers = numbers.zip_with(~blank, numbers.clear(len(numbers)))
        return numbers.alias(cells.name)

    def _parse(self, values: pl.Series, decimal: str | None) -> tuple[pl.Series, pl.Series]:
        if values.dtype.is_numeric():
            return values.cast(pl.Float64), pl.Series(dtype=pl.String)
        return parse_amounts(values, decimal)

    def _casts(self, cells: pl.Series) -> bool:
        """Whether all is plain numbers or blank, which is the common case and quick to tell."""
        for some in (cells.head(50), cells):
            others = some.filter(some.cast(pl.Float64, strict=False).fill_nan(None).is_null())
            if len(others) and not self.blanks.blank_cells(others).all():
                return False
        return not cells.str.contains(r"^0[0-9]").any()

    def _type_of_text(self, text: pl.Series, decimal: str | None) -> ColumnType:
        if not text.str.contains(rf"\d|^[-+]?(?i:inf)|{UNIT}").all():
            return LABEL
        numbers, units = parse_amounts(text, decimal)
        if not numbers.has_nulls():
            symbols = set(units.drop_nulls().unique())
            is_code = not symbols and text.str.contains(r"^0[0-9]").any()
            if is_code or _mixed_units(symbols, numbers.filter(units.is_null())):
                return LABEL
            with_comma = text.filter(text.str.contains(",", literal=True)).top_k(PEEK_ROWS)
            mark = len(with_comma) and (decimal_mark([list(with_comma)], ",", "")[0] or decimal)
            return ColumnType("number", min(symbols, default=None), decimal=mark or None)
        if orders := self.date_orders(text):
            return ColumnType("date", date_order=orders[0]) if len(orders) == 1 else LABEL
        bands = text.filter(numbers.is_null())
        if could_be_bands(bands) and are_ordered(*band_ends(bands)):
            return ColumnType("band", min(bands.str.extract(UNIT, 0).drop_nulls(), default=None))
        return LABEL

    def date_text(self, cells: pl.Series) -> pl.Series:
        """Cells as text for a date parser: 20240131 is a date, and a year is its first day."""
        text = self.labels(cells).alias("")
        text = text.str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}")
        text = text.str.replace(r"^((?:19|20)[0-9]{2})$", "${1}-01-01")
        return text.alias(cells.name)

    def _orders(self, text: pl.Series) -> list[str]:
        """The date orders that fit. Where these cells leave a doubt, the column may settle it."""
        name = text.name
        if self.date_order or name in self._orders_found:
            return [self.date_order] if self.date_order else self._orders_found[name]
        readings = best_orders(text.drop_nulls().unique())
        if len(readings) > 1 and name in self.schema:
            readings = best_orders(self.date_text(self.distinct(name)).drop_nulls())
        first, *others = readings.values()
        orders = list(readings)[: 1 if all(map(first.equals, others)) else None]
        if orders != ["ymd"] and name in self.schema:
            self._orders_found[name] = orders
        return orders


def _is_date(cells: pl.Series) -> bool:
    return cells.dtype in (pl.Date, pl.Datetime)


def _codes_as_numbers(codes: Mapping[str, str]) -> dict[str, str]:
    """The code of each label on a scale, such as 'Agree'. None if labels read like '25-34'."""
    labels = pl.Series(list(codes), dtype=pl.String)
    if parse_amounts(labels, ".")[0].count() or not np.isnan(band_ends(labels)[0]).all():
        return {}
    return {label: code for label, code in codes.items() if not is_non_answer(label)}


def _mixed_units(units: set[str], bare: pl.Series) -> str | None:
    """What makes it unsafe to read amounts in these `units`, and `bare` ones, on one scale."""
    if len(units) > 1:
        return f"amounts in {preview(sorted(units))}"
    fractions = bare.filter((bare != 0) & (bare.abs() < 1))
    return f"percentages with {fractions[0]:g}" if units == {"%"} and len(fractions) else None


def _no_number(column: str, cell: str, among_numbers: bool) -> str:
    """The refusal of a cell that is no number. It advises --missing only for a likely blank."""
    text, cells = f"Column {column!r} must hold finite numbers, but holds", pl.Series([cell])
    if any(days.count() for days in best_orders(cells).values()):
        return f"{text} the date {cell!r}. Write a limit on dates as 2010-12-31."
    if not np.isnan(band_ends(cells)[0][0]):
        rule = command_line([f"{column}=NUMBER where {column}={cell}"])
        return f"{text} the band {cell!r}. Give each band a number with --recode {rule}."
    if is_non_answer(cell) or (among_numbers and not any(map(str.isdigit, cell))):
        return f"{text} {preview([cell])}.{_marker_advice(column, cell)}"
    return f"{text} {preview([cell])}. Correct it, or give it a number with --recode."


def _marker_advice(column: str, cell: str) -> str:
    return f" If that means blank, pass --missing {command_line([f'{column}={cell[:200]}'])}."
