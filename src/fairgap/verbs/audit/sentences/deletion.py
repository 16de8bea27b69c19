"""What dropping the incomplete rows would have done to a finding."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.measures.comparison import Comparison, Gap
from fairgap.narrative.gaps import leading_gaps
from fairgap.narrative.terms import apart, pair, standing
from fairgap.verbs.audit.result import RowCounts

# A change of less than this share of the gap is called slight, however sure it is.
_SLIGHT = 0.1


def deletion(
    ranked: Sequence[Gap], complete: Sequence[Comparison], biases: pl.DataFrame, counts: RowCounts
) -> Iterator[Finding]:
    """`complete` holds the comparisons of the `ranked` gaps again, on complete rows alone."""
    rows = counts["incomplete_rows"]
    if not rows:
        return
    if not counts["complete_rows"]:
        text = (
            "Every row has a blank in some feature, so dropping incomplete rows would leave none. "
            "To compare complete with incomplete rows, name fewer features."
        )
        yield note("no_complete_rows", text, rows=rows)
        return
    share = numbers.percent(rows / (rows + counts["complete_rows"]))
    opening = f"Dropping the {count(rows, 'row')} with blanks ({share}) would"
    without = {comparison.attribute: comparison for comparison in complete}
    slight = []
    for attribute, leading in leading_gaps(ranked).items():
        clear = (gap for gap in ranked if gap.is_clear and gap.comparison is leading.comparison)
        misled = next((gap for gap in (leading, *clear) if _misleads(gap, biases)), None)
        if misled:
            yield _misleading(opening, misled, without[attribute].gap(misled.at), rows)
        if misled is not leading:
            slight.append((leading, without[attribute].gap(leading.at)))
    if slight:
        text = f"{opening} {'; and '.join(_change(*both) for both in slight[:3])}."
        gaps = [gap.facts | {"complete": dropped.estimate} for gap, dropped in slight]
        yield note("deletion_effect", text, rows=rows, gaps=gaps)


def _misleads(gap: Gap, biases: pl.DataFrame) -> bool:
    keys = ("attribute", "group", "measure", "contrast", "method")
    found = biases.filter(**{name: gap.facts[name] for name in keys})
    return any(
        (low > 0 or high < 0) and abs(bias) > _SLIGHT * abs(gap.estimate)
        for bias, low, high in found.select("estimate", "low", "high").fill_null(np.nan).rows()
    )


def _misleading(opening: str, gap: Gap, dropped: Gap, rows: int) -> Finding:
    seems_clear = dropped.low > 0 or dropped.high < 0
    if dropped.estimate * gap.estimate < 0 and seems_clear:
        effect = "reverse" if gap.is_clear else "invent"
    elif gap.is_clear and not seems_clear:
        effect = "hide"
    else:
        effect = "understate" if abs(dropped.estimate) < abs(gap.estimate) else "overstate"
    text = (
        f"{opening} {effect} the gap: {standing(gap)}, but would seem "
        f"{apart(gap.comparison.measure, dropped.estimate)}. They are all kept here."
    )
    facts = gap.facts | {"effect": effect, "complete": dropped.estimate, "rows": rows}
    if effect == "reverse":
        return alert("deletion_reverses", text, **facts).at("sure")
    return caution("deletion_bias", text, **facts).at("sure")


def _change(gap: Gap, dropped: Gap) -> str:
    if np.isnan(dropped.estimate):
        return f"leave nothing by which to compare {pair(gap)}"
    unit = gap.comparison.measure.unit
    ends = f"{unit.bare_gap(gap.estimate)} to {unit.gap(dropped.estimate)}"
    return f"move the gap between {pair(gap)} from {ends}"
