"""How unlike the known values the blanks of a column would have to be, to change a finding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairgap.core.errors import InputError
from fairgap.core.progress import working
from fairgap.core.records import figures, texts
from fairgap.impute.shifts import Shift, tipping_point
from fairgap.measures.comparison import Gap
from fairgap.table.table import NUMBER, Table

SHIFTS = texts("attribute", "group", "reference", "method", "column", "label", "where") | figures(
    "amount", "furthest", "estimate", "low", "high"
)
# In standard deviations of a number, or in the logarithm of a label's odds.
STEPS = (0.25, 0.5, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class Tipping:
    """A finding changes when a gap's interval comes to exclude zero, or ceases to."""

    # With the amount at which it does, or with none if even the `furthest` leaves it.
    shift: Shift
    furthest: float
    before: Gap
    after: Gap
    # The shift as it was asked for, and the ends at which its values stop.
    stated: Shift
    limits: Mapping[str, float]

    @classmethod
    def of(
        cls,
        shift: Shift,
        table: Table,
        columns: Mapping[str, np.ndarray | None],
        gap_at: Callable[[Shift], Gap],
        units: Mapping[str, str | None] | None = None,
    ) -> "Tipping":
        """`columns` holds those with blanks: a number's values, or None for labels."""
        shift = replace(shift, column=table.find(shift.column))
        if shift.column not in columns:
            raise InputError(f"--shift names {shift.column!r}, which has no blank to fill.")
        values = columns[shift.column]
        spread = 1.0 if values is None else float(np.nanstd(values)) or 1.0

        def moved(size: float) -> Shift:
            return replace(shift, amount=float(np.exp(size)) if values is None else size * spread)

        with working("Shifting the blanks"):
            before = gap_at(moved(0))
            size = tipping_point(lambda size: gap_at(moved(size)).side != before.side, STEPS)
        furthest = float(moved(STEPS[-1]).amount or 0)
        limits = {} if values is None else shift_limits(values, (units or {}).get(shift.column))
        if size is None:
            return cls(replace(shift, amount=None), furthest, before, before, shift, limits)
        return cls(moved(size), furthest, before, gap_at(moved(size)), shift, limits)

    @property
    def record(self) -> dict[str, Any]:
        return self.after.facts | vars(self.shift) | {"furthest": self.furthest}


def shift_limits(values: np.ndarray, unit: str | None) -> dict[str, float]:
    """The ends that shifted numbers may not go `below` or `above`, where they have any."""
    from fairgap.impute.encoded import CodedColumn, Coding
    from fairgap.impute.structure import natural_limits

    column = CodedColumn(Coding("", replace(NUMBER, unit=unit)), values, np.isnan(values))
    ends = zip(("below", "above"), natural_limits(column), strict=True)
    return {side: end for side, end in ends if np.isfinite(end)}
