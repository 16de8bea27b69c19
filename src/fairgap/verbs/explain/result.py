"""What `explain` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from fairgap.analysis.explanation.result import PAIRS, SCHEMAS, RegressionResult
from fairgap.analysis.imputation.tipping import SHIFTS
from fairgap.document.report import Report


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExplainResult(RegressionResult, Report):
    """A regression of one outcome on groups and controls, with the frames of `RegressionResult`.

    Attributes
    ----------
    pairs
        For each group: its `people`, those `paired` with a near neighbour who fared better, those
        who fared worse than some reference row and are `unmatched`, the `pairs`, and the different
        `partners` in them; then `paired` and `pairs` with the two sides exchanged.
    shifts
        For each `shift`: the amount at which the leading finding changes, and the gap there.
    """

    SCHEMAS: ClassVar[Mapping[str, Mapping[str, Any]]] = SCHEMAS | {
        "pairs": PAIRS,
        "shifts": SHIFTS,
    }

    pairs: pl.DataFrame
    shifts: pl.DataFrame
