"""What a column holds, as plain data that a model file can keep."""

from dataclasses import dataclass
from typing import Literal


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
