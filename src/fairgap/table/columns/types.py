"""What a column holds, as plain data that a model file can keep."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ColumnType:
    """Learnt from some rows by `Table.type_of`, and applied to any rows by `Table.values`."""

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
