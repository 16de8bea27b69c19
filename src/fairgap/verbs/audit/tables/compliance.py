"""The customary tables of known groups: adverse impact, significance and the explained part."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.adjusted import SLIGHT_PART
from fairgap.analysis.conclusion import FOUR_FIFTHS, TOO_FEW
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import highest_group, may_set_standard
from fairgap.analysis.reading.reading import Reading
from fairgap.core.findings import Finding, caution
from fairgap.core.records import Stack, tidy
from fairgap.measures.comparison import Gap
from fairgap.measures.definitions import MEASURES
from fairgap.measures.explained import (
    explain_gap,
    explanatory_levels,
    mid_ranks,
)
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.rates import Rates
from fairgap.measures.significance import (
    Significance,
    is_below_four_fifths,
    one_person_flips,
    selections,
    two_by_two,
)
from fairgap.table.columns.association import variance_explained
from fairgap.verbs.audit.leaving import leaving_moves_a_gap, shares_who_left
from fairgap.verbs.audit.result import SCHEMAS

# A column that accounts for this share of the variance in the outcome's ranks is the outcome again.
RESTATES_OUTCOME = 0.95
# One that accounts for this much was probably recorded after it, and is not offered as a reason.
_MAY_FOLLOW_OUTCOME = 0.5
# So many rows are enough to rank the features.
_SCREENED_ROWS = 20_000


def has_plain_decisions(data: Reading) -> bool:
    """Whether the rows are the independent, unweighted decisions that classical tests assume."""
    tally = data.tally
    is_survey = data.roles.cluster or tally.is_weighted
    return tally.decision is not None and tally.stages is None and not is_survey


def with_known_groups(
    data: Reading, attributes: Sequence[Attribute]
) -> Iterator[tuple[Attribute, np.ndarray]]:
    """Each attribute that has known groups, with its code for each of the data's cells."""
    for attribute in attributes:
        if attribute.groups is not None:
            yield attribute, attribute.groups.codes[data.cells.key]


def significance(group: np.ndarray, reference: np.ndarray, measure: Measure) -> Significance:
    """From each side's (count, total) in `measure`. A harm's shortfall is of people spared."""
    test = two_by_two(*group, *reference)
    return test if measure.higher_is_better else replace(test, shortfall=-test.shortfall)


def significance_table(data: Reading, attributes: Sequence[Attribute]) -> pl.DataFrame:
    table = Stack(SCHEMAS["tests"])
    is_testable = has_plain_decisions(data) and not data.reported_measure.is_per_head
    for attribute, _ in with_known_groups(data, attributes) if is_testable else ():
        main = attribute.main
        counts = selections(main.rates(data.reported_measure)).T
        for at in main.compared:
            test = significance(counts[at], counts[main.reference], data.reported_measure)
            keys = {"group": main.labels[at], "reference": main.labels[main.reference]}
            table.add(1, attribute=attribute.name, **keys, **vars(test))
    return table.frame()


def explained_table(
    data: Reading, attributes: Sequence[Attribute]
) -> tuple[pl.DataFrame, list[Finding]]:
    table, notes = Stack(SCHEMAS["explained"]), list[Finding]()
    if not data.roles.explain:
        return table.frame(), notes
    outcome, counted = data.reported_measure.terms(data.tally)
    weight, ranks = data.tally.weight * counted, mid_ranks(outcome, data.tally.rows * counted)
    known = list(with_known_groups(data, attributes))
    for column in data.columns(data.roles.explain):
        levels = explanatory_levels(column, data.tally.rows)
        if variance_explained(levels, ranks, data.tally.rows * counted) >= RESTATES_OUTCOME:
            text = (
                f"{column.name} all but repeats {data.reported_measure.outcome}, so whatever it "
                "seems to explain is the outcome explaining itself."
            )
            notes.append(caution("outcome_explains_itself", text, column=column.name))
        for attribute, codes in known:
            main = attribute.main
            level, code, mean, mass = _by_level_and_group(levels, codes, outcome, weight)
            for at in main.compared if column.name not in attribute.parts else ():
                inside = (code >= 0) & (code != main.reference) if at == main.rest else code == at
                parts = explain_gap(level, mean, mass, inside, code == main.reference)
                keys = {"group": main.labels[at], "reference": main.labels[main.reference]}
                table.add(1, attribute=attribute.name, by=column.name, **keys, **vars(parts))
    return table.frame(), notes


def largest_feature(
    data: Reading, attribute: Attribute, gap: Gap, leaking: Collection[str]
) -> str | None:
    """The feature that, by itself, accounts for the most of a gap in the sample, if any does."""
    assert attribute.groups is not None
    if leaving_moves_a_gap(attribute) or not data.roles.features:
        return None
    step = math.ceil(len(data.sample.key) / _SCREENED_ROWS)
    tally, codes = (
        data.sample.tally.take(slice(None, None, step)),
        attribute.groups.codes[data.sample.key[::step]],
    )
    outcome, counted = gap.comparison.measure.terms(tally)
    ranks, shares = mid_ranks(outcome, tally.rows * counted), {}
    for column in data.sample_features.gather_every(step):
        levels = explanatory_levels(column, tally.rows)
        restates = variance_explained(levels, ranks, tally.rows * counted) >= _MAY_FOLLOW_OUTCOME
        if column.name not in leaking and not restates:
            sides = codes == gap.at, codes == gap.comparison.reference
            parts = explain_gap(levels, outcome, tally.weight * counted, *sides)
            shares[column.name] = parts.explained / gap.estimate
    return max(
        (name for name in shares if shares[name] > SLIGHT_PART),
        key=shares.__getitem__,
        default=None,
    )


def _by_level_and_group(
    levels: np.ndarray, codes: np.ndarray, outcome: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The level, code, mean outcome and weight of each combination that occurs."""
    width = int(codes.max()) + 2
    found, cell = np.unique(levels.astype(np.int64) * width + codes + 1, return_inverse=True)
    mass, sums = np.bincount(cell, weight), np.bincount(cell, weight * outcome)
    mean = np.divide(sums, mass, out=np.zeros_like(mass), where=mass > 0)
    return found // width, found % width - 1, mean, mass


_SELECTION = MEASURES["selection_rate"]


def impact_table(
    outcomes: Iterable[tuple[str | None, Attribute]], reported: Measure
) -> pl.DataFrame:
    """For each column of decisions, and an attribute in the whole table or in a stratum.

    The four-fifths rule is about the share favoured, even of a harm. `z` follows `reported`.
    """
    decided = [
        (outcome, attribute)
        for outcome, attribute in outcomes
        if attribute.known and attribute.main.tally.decision is not None
    ]
    first_to_last = {
        (attribute.name, attribute.by, attribute.slice): attribute.main.rates(_SELECTION)
        for _, attribute in decided
        if attribute.stage is None
    }
    records = [
        record | {"outcome": outcome}
        for outcome, attribute in decided
        for record in _records(
            attribute, reported, first_to_last[attribute.name, attribute.by, attribute.slice]
        )
    ]
    return tidy(records, SCHEMAS["impact"])


def _records(
    attribute: Attribute, reported: Measure, first_to_last: Rates
) -> Iterator[dict[str, Any]]:
    main, tally = attribute.main, attribute.main.tally
    rates = main.rates(_SELECTION).estimate[:-1]
    # A score's decisions are whether it beats the median.
    reported = reported if reported.needs == _SELECTION.needs else _SELECTION
    counts, reported_counts = head_counts(main, _SELECTION), head_counts(main, reported)
    defined = ~np.isnan(rates)
    eligible = [defined[at] and at in attribute.judged for at in range(len(rates))]
    stayed = first_to_last
    if attribute.stage and stayed.stayers is not None:
        # A stage that judged many of a group before they left rests on all of those.
        stayed = replace(stayed, stayers=np.fmax(stayed.stayers, counts[:, 1]))
    # With every group set aside, one must still be the highest.
    eligible = may_set_standard(eligible if any(eligible) else defined.tolist(), stayed)
    best = highest_group(rates, eligible)
    keys = {"attribute": attribute.name, "by": attribute.by, "slice": attribute.slice}
    left, few_stayed = shares_who_left(main), stayed.fewer_stayed_than(TOO_FEW)
    for at in np.flatnonzero(defined | (left[:-1] > 0)):
        pair = (*counts[at], *counts[best])
        ratio = rates[at] / rates[best] if rates[best] else np.nan
        figures = {"n": pair[1], "selected": pair[0], "rate": rates[at], "ratio": ratio}
        figures["left"] = np.nan if tally.stages is None else left[at]
        figures["stayers"] = round(stayed.rests_on[at]) if few_stayed[at] else None
        # The tests of counts need each rate to be the share of a count.
        if tally.is_weighted or tally.has_left.any():
            figures["below_four_fifths"] = round(ratio, 12) < FOUR_FIFTHS if defined[at] else None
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


def head_counts(known: Membership, measure: Measure) -> np.ndarray:
    """Groups × (those whom the measure counts, total). The total includes those who left."""
    tally, (counted, total) = known.tally, measure.terms(known.tally)
    sums = (tally.rows * np.array([counted, total + tally.has_left])) @ known.matrix
    return np.rint(sums).astype(int).T
