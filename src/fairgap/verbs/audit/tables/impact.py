"""Adverse impact: each known group against the one with the highest rate."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import FOUR_FIFTHS
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import highest_group
from fairgap.core.records import tidy
from fairgap.measures.definitions import MEASURES
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.significance import is_below_four_fifths, one_person_flips
from fairgap.verbs.audit.result import SCHEMAS
from fairgap.verbs.audit.tables.compliance import significance

_SELECTION = MEASURES["selection_rate"]


def impact_table(
    outcomes: Iterable[tuple[str | None, Attribute]], reported: Measure
) -> pl.DataFrame:
    """For each column of decisions, and an attribute in the whole table or in a stratum.

    The four-fifths rule is about the share favoured, even of a harm. `z` follows `reported`.
    """
    records = [
        record | {"outcome": outcome}
        for outcome, attribute in outcomes
        if attribute.known and attribute.main.tally.decision is not None
        for record in _records(attribute, reported)
    ]
    return tidy(records, SCHEMAS["impact"])


def _records(attribute: Attribute, reported: Measure) -> Iterator[dict[str, Any]]:
    main, tally = attribute.main, attribute.main.tally
    rates = main.rates(_SELECTION).estimate[:-1]
    # A score's decisions are whether it beats the median.
    reported = reported if reported.needs == _SELECTION.needs else _SELECTION
    counts, reported_counts = _counts(main, _SELECTION), _counts(main, reported)
    defined = np.flatnonzero(~np.isnan(rates))
    eligible = [at in defined and at in attribute.judged for at in range(len(rates))]
    # With every group set aside, one must still be the highest.
    best = highest_group(rates, eligible if any(eligible) else [True] * len(rates))
    keys = {"attribute": attribute.name, "by": attribute.by, "slice": attribute.slice}
    for at in defined:
        pair = (*counts[at], *counts[best])
        ratio = rates[at] / rates[best] if rates[best] else np.nan
        figures = {"n": pair[1], "selected": pair[0], "rate": rates[at], "ratio": ratio}
        if tally.is_weighted:
            figures["below_four_fifths"] = round(ratio, 12) < FOUR_FIFTHS
        else:
            test = significance(reported_counts[at], reported_counts[best], reported)
            figures["below_four_fifths"] = is_below_four_fifths(*pair)
            figures |= {
                "shortfall": test.shortfall,
                "flips": at != best and one_person_flips(*pair),
            }
            if at != best and tally.cluster is None:
                figures |= {"z": test.z, "fisher_p": test.fisher_p}
        names = {"group": main.names[at], "reference": main.names[best]}
        yield keys | names | figures | {"set_aside": main.names[at] in attribute.set_aside}


def _counts(known: Membership, measure: Measure) -> np.ndarray:
    """Groups × (those whom the measure counts, total)."""
    sums = (known.tally.rows * np.array(measure.terms(known.tally))) @ known.matrix
    return np.rint(sums).astype(int).T
