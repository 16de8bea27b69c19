"""An opened table, and the one way to read its cells as values."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.core.errors import InputError, preview
from fairgap.table.columns.bands import are_ordered, band_ends, could_be_bands
from fairgap.table.columns.dates import as_days, best_orders, could_be_dates, parse_dates
from fairgap.table.columns.markers import is_non_answer
from fairgap.table.columns.numbers import UNIT, decimal_mark, parse_amounts
from fairgap.table.columns.types import LABEL, NUMBER, ColumnType
from fairgap.table.formats.files import reading
from fairgap.table.stored import PEEK_ROWS, StoredTable

BATCH_CELLS = 8_000_000
# Beyond this a sum of squares could overflow.
LARGEST_NUMBER = 1e100
MAX_COUNT = 1e12
_MICROSECONDS_AN_HOUR = 3_600e6


@dataclass(frozen=True)
class Table(StoredTable):
    """`numbers` and `dates` refuse a cell that does not fit, and `values` makes it blank."""

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit that `numbers` has met in each column, so that a later batch must agree."""
        return {}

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
        name, text = cells.name, self._date_text(cells)
        orders = self._orders(text)
        days = parse_dates(text, orders[0])
        if len(bad := text.filter(text.is_not_null() & days.is_null())):
            raise InputError(
                f"Column {name!r} must hold dates, but holds {bad[0]!r}."
                + (_marker_advice(name, bad[0]) if is_non_answer(bad[0]) else "")
            )
        if len(orders) > 1:
            example = text.filter(days != parse_dates(text, orders[1]))
            raise InputError(
                f"The dates in {name!r}, such as {(example if len(example) else text)[0]!r}, can "
                "be read with the day or the month first. Say which with "
                f"{' or '.join(f'--date-order {order}' for order in orders)}."
            )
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
        name, weights = cells.name, self.amounts(cells)
        if np.isnan(weights).any():
            raise InputError(
                f"The weight {name!r} is blank in some rows. Fill them, or leave those rows out "
                f"with --where '{name}!='."
            )
        if (weights < 0).any():
            raise InputError(
                f"The weight {name!r} holds {weights.min():g}, and cannot be negative."
            )
        return weights

    def counts(self, cells: pl.Series) -> np.ndarray:
        """Numbers of people, as floats."""
        name, counts = cells.name, self.amounts(cells)
        if np.isnan(counts).any():
            raise InputError(
                f"The count {name!r} is blank in some rows. Fill them, or leave those rows out "
                f"with --where '{name}!='."
            )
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
        if cells.dtype.is_numeric() or cells.dtype == pl.Null:
            return NUMBER
        if cells.dtype.is_temporal():
            return ColumnType("date") if _is_date(cells) else ColumnType("number", "hours")
        if cells.dtype not in (pl.String, pl.Binary):
            is_factor = cells.dtype in (pl.Categorical, pl.Enum)
            found = self.type_of(cells.unique().cast(pl.String), ".") if is_factor else LABEL
            return LABEL if found.kind == "number" else found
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
    def _orders_found(self) -> dict[str, list[str]]:
        return {}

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
        others = cells.filter(cells.cast(pl.Float64, strict=False).fill_nan(None).is_null())
        for some in (others.head(50), others):
            if len(some) and not self.blanks.blank_cells(some).all():
                return False
        return not cells.str.contains(r"^0[0-9]").any()

    def _type_of_text(self, text: pl.Series, decimal: str | None) -> ColumnType:
        if not text.str.contains(rf"\d|^[-+]?(?i:inf)|{UNIT}").all():
            return LABEL
        numbers, units = parse_amounts(text, decimal)
        if not numbers.has_nulls():
            found = set(units.drop_nulls().unique())
            is_code = not found and text.str.contains(r"^0[0-9]").any()
            if is_code or _mixed_units(found, numbers.filter(units.is_null())):
                return LABEL
            with_comma = text.filter(text.str.contains(",", literal=True)).top_k(PEEK_ROWS)
            mark = len(with_comma) and (decimal_mark([list(with_comma)], ",", "")[0] or decimal)
            return ColumnType("number", min(found, default=None), decimal=mark or None)
        if orders := self.date_orders(text):
            return ColumnType("date", date_order=orders[0]) if len(orders) == 1 else LABEL
        bands = text.filter(numbers.is_null())
        if could_be_bands(bands) and are_ordered(*band_ends(bands)):
            return ColumnType("band", min(bands.str.extract(UNIT, 0).drop_nulls(), default=None))
        return LABEL

    def _date_text(self, cells: pl.Series) -> pl.Series:
        """Where dates are asked for, 20240131 is one, and a year is its first day."""
        text = self.labels(cells).alias("")
        text = text.str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}")
        text = text.str.replace(r"^((?:19|20)[0-9]{2})$", "${1}-01-01")
        return text.alias(cells.name)

    def _orders(self, text: pl.Series) -> list[str]:
        """Where some dates leave their order in doubt, the rest of the column may settle it."""
        name = text.name
        if self.date_order or name in self._orders_found:
            return [self.date_order] if self.date_order else self._orders_found[name]
        readings = best_orders(text.drop_nulls().unique())
        if len(readings) > 1 and name in self.schema:
            readings = best_orders(self._date_text(self.distinct(name)).drop_nulls())
        first, *others = readings.values()
        orders = list(readings)[: 1 if all(map(first.equals, others)) else None]
        if orders != ["ymd"] and name in self.schema:
            self._orders_found[name] = orders
        return orders


def _is_date(cells: pl.Series) -> bool:
    return cells.dtype in (pl.Date, pl.Datetime)


def _codes_as_numbers(codes: Mapping[str, str]) -> dict[str, str]:
    """'Agree' stands for its code on a scale. A label such as '25-34' speaks for itself."""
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
    """Only what may well mean blank is met with advice to declare it so."""
    text, cells = f"Column {column!r} must hold finite numbers, but holds", pl.Series([cell])
    if any(days.count() for days in best_orders(cells).values()):
        return f"{text} the date {cell!r}. Write a limit on dates as 2010-12-31."
    if not np.isnan(band_ends(cells)[0][0]):
        rule = f"{column}=NUMBER where {column}={cell}"
        return f"{text} the band {cell!r}. Give each band a number with --recode {rule!r}."
    if is_non_answer(cell) or (among_numbers and not any(map(str.isdigit, cell))):
        return f"{text} {preview([cell])}.{_marker_advice(column, cell)}"
    return f"{text} {preview([cell])}. Correct it, or give it a number with --recode."


def _marker_advice(column: str, cell: str) -> str:
    return f" If that means blank, pass --missing {shlex.quote(f'{column}={cell[:200]}')}."
