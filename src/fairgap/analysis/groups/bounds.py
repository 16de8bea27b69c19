"""How far rows of unknown group could move the gaps within slices, and among comparable rows."""

from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core.progress import track
from fairgap.core.records import Stack, booleans, figures, texts
from fairgap.measures.comparison import Comparison
from fairgap.measures.measure import Measure

SENSITIVITY = (
    texts("attribute", "group", "reference", "outcome", "measure", "contrast")
    | booleans("adjusted")
    | texts("by", "slice")
    | figures("lowest", "highest", "low", "high", "tipping_odds")
    | booleans("can_reverse")
)
# Each takes a few thousandths of a second, and thousands of strata could have many groups each.
MOST_BOUNDED_GAPS = 3_000


def sensitivity_frame(
    attributes: Iterable[Attribute],
    measures: Sequence[Measure],
    confidence: float,
    adjusted: Iterable[Comparison] = (),
) -> pl.DataFrame:
    """The bounds and the tipping point of each difference on which unknown rows bear.

    `attributes` are those of the whole table or of slices, the most important first. `can_reverse`
    is false where no shift closes the gap. An `adjusted` gap has a tipping point and no bounds.
    """
    table = Stack(SENSITIVITY)
    gaps = (
        (attribute, measure, at)
        for attribute in attributes
        if attribute.unknown_rows
        for measure, at in product(measures, attribute.main.compared)
        if at not in attribute.absent and attribute.main.reference not in attribute.absent
    )
    for attribute, measure, at in track(list(islice(gaps, MOST_BOUNDED_GAPS)), "Bounding gaps"):
        bounds = attribute.bounds(measure, "difference", at, attribute.main.reference, confidence)
        keys = attribute.compare(measure, confidence).gap_keys(at)
        odds = attribute.odds_to_reverse(measure, at, bounds)
        table.add(1, **keys, **vars(bounds), **_tipping(odds))
    for comparison in adjusted:
        if (each := comparison.odds_to_reverse) is not None:
            for at in comparison.compared:
                table.add(1, **comparison.gap_keys(at), **_tipping(each[at]))
    return table.frame()


def _tipping(odds: float) -> dict[str, Any]:
    return {"tipping_odds": odds, "can_reverse": None if np.isnan(odds) else bool(odds < np.inf)}
