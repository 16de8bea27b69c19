"""The tables of a New York City Local Law 144 bias audit. They use known groups only."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import highest_group, may_set_standard
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.numbers import percent
from fairgap.core.records import Stack
from fairgap.measures.definitions import MEASURES
from fairgap.measures.explained import counted_quantiles
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.membership import Membership
from fairgap.verbs.audit.result import SCHEMAS
from fairgap.verbs.audit.tables.compliance import head_counts

SMALL_SHARE = 0.02


def median_score(data: Reading) -> float | None:
    """Of everyone who was scored, whatever their group or their decision."""
    cells = data.scan.each_row
    if cells is None or cells.score is None:
        return None
    scored = ~np.isnan(cells.score)
    return float(counted_quantiles(cells.score[scored], cells.rows[scored], 0.5))


def check_exclusions(ll144: pl.DataFrame) -> None:
    for record in ll144.filter(set_aside=True, under_2_percent=False).head(1).to_dicts():
        raise InputError(
            f"Local Law 144 lets only a category under 2% be left out, but {record['group']!r} is "
            f"{percent(record['share'])} of those assessed. Use --min-group 0.02."
        )


def ll144_table(
    data: Reading, attributes: Sequence[Attribute], median: float | None, confidence: float
) -> pl.DataFrame:
    """For attributes in the whole table, or in strata."""
    table = Stack(SCHEMAS["ll144"])
    for attribute in attributes:
        groups = np.array([at for at in range(attribute.main.rest) if at not in attribute.absent])
        names = [attribute.main.names[at] for at in groups]
        aside = np.array([name in attribute.set_aside for name in names])
        for measure, membership in _rated(data, attribute.main, median):
            rates = membership.rates(MEASURES["selection_rate"])
            counts = head_counts(membership, MEASURES["selection_rate"])
            rate, (selected, people) = rates.estimate[groups], counts[groups].T
            eligible = may_set_standard(list(~aside | aside.all()), rates.take(groups.tolist()))
            highest = groups[highest_group(rate, eligible)]
            impact = contrast_intervals(rates, "ratio", groups, highest, confidence)
            share, is_highest = people / max(people.sum(), 1), groups == highest
            table.add(
                len(groups),
                attribute=attribute.name,
                group=names,
                measure=measure,
                n=people,
                selected=selected,
                share=share,
                rate=rate,
                impact_ratio=impact.estimate,
                low=np.where(is_highest, np.nan, impact.low),
                high=np.where(is_highest, np.nan, impact.high),
                highest=is_highest,
                under_2_percent=share < SMALL_SHARE,
                set_aside=aside,
                by=attribute.by,
                slice=attribute.slice,
                unknown_assessed=_unknown(attribute, membership),
            )
    return table.frame()


def _unknown(attribute: Attribute, membership: Membership) -> int:
    """The people who would be in this table if their category were known."""
    tally = membership.tally
    assert attribute.known is not None
    return round(tally.assessed_rows @ (attribute.known.codes < 0))


def _rated(
    data: Reading, known: Membership, median: float | None
) -> Iterator[tuple[str, Membership]]:
    if data.roles.decision:
        yield "selection_rate", known
    if median is not None and (score := known.tally.score) is not None:
        beats = score < median if data.outcomes["score"].lower_is_better else score > median
        tally = known.tally.deciding(np.where(np.isnan(score), np.nan, beats))
        yield "scoring_rate", known.over(tally)
