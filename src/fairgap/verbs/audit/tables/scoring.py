"""A score against the truth: each group's AUC, ROC curve and calibration."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.records import Stack
from fairgap.measures.comparison import Comparison
from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import rate_intervals
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.ranking import cross_auc, score_steps
from fairgap.measures.rates import estimate_rates, summarise
from fairgap.measures.tally import dense, scaled
from fairgap.verbs.audit.result import SCHEMAS

MOST_GROUPS = 12
CURVE_POINTS = 50
_FRAMES = ("ranking", "roc", "calibration")


def unasked_measures(data: Reading) -> list[Measure]:
    """They are in `comparisons` unasked. The older tables hold only what a command asked for."""
    if not {"score", "truth"} <= data.tally.outcomes.keys():
        return []
    return [data.measure(name) for name in ("auc", "calibration_gap") if name not in data.asked]


def unasked_comparisons(
    data: Reading, attributes: Sequence[Attribute], confidence: float
) -> list[Comparison]:
    measures = unasked_measures(data)
    return [
        found for attribute in attributes for found in attribute.comparisons(measures, confidence)
    ]


def score_tables(attributes: Sequence[Attribute], confidence: float) -> dict[str, pl.DataFrame]:
    """For the largest known groups of each attribute."""
    tables = {name: Stack(SCHEMAS[name]) for name in _FRAMES}
    for known in (attribute.main for attribute in attributes if attribute.known):
        if {"score", "truth"} <= known.tally.outcomes.keys():
            groups = list(dict.fromkeys([known.reference, *range(known.rest)]))[:MOST_GROUPS]
            _add_ranking(tables["ranking"], known, groups, confidence)
            _add_curves(tables["roc"], known, groups)
            _add_calibration(tables["calibration"], known, groups, confidence)
    return {name: table.frame() for name, table in tables.items()}


def _add_ranking(table: Stack, known: Membership, groups: list[int], confidence: float) -> None:
    tally, reference = known.tally, known.reference
    counted = scaled(known.matrix, MEASURES["auc"].terms(tally)[1][:, None])
    pairs = [(group, group) for group in groups]
    pairs += [pair for group in groups[1:] for pair in ((group, reference), (reference, group))]
    # The smaller side limits what a pair can tell.
    sizes = tally.rows @ counted
    smaller = counted[:, [min(pair, key=sizes.__getitem__) for pair in pairs]]
    rates = summarise(tally, *cross_auc(tally, counted, pairs), smaller, True)
    table.add(
        len(pairs),
        attribute=known.attribute,
        group=[known.names[first] for first, _ in pairs],
        against=[known.names[second] for _, second in pairs],
        **vars(rate_intervals(rates, confidence)),
    )


def _add_curves(table: Stack, known: Membership, groups: list[int]) -> None:
    tally = known.tally
    scores, ranks = tally.score_ranks
    weight = tally.weight * MEASURES["auc"].terms(tally)[1]
    best_first = slice(None, None, 1 if tally.low_scores_win else -1)
    for group in groups:
        mass = weight * dense(known.matrix[:, [group]])[:, 0]
        sums = [np.bincount(ranks, mass * (tally.truth == truth), len(scores)) for truth in (0, 1)]
        reached = np.pad(np.cumsum(np.array(sums)[:, best_first], axis=1), ((0, 0), (1, 0)))
        if reached[:, -1].all():
            rates = reached / reached[:, -1:]
            kept = np.unique(np.searchsorted(rates.mean(axis=0), np.linspace(0, 1, CURVE_POINTS)))
            table.add(
                len(kept),
                attribute=known.attribute,
                group=known.names[group],
                false_positive_rate=rates[0, kept],
                true_positive_rate=rates[1, kept],
            )


def _add_calibration(table: Stack, known: Membership, groups: list[int], confidence: float) -> None:
    tally = known.tally
    steps, used = score_steps(tally), MEASURES["auc"].terms(tally)[1] * tally.weight > 0
    for step in np.unique(steps[used]):
        part = known.take(np.flatnonzero(used & (steps == step)))
        rates = estimate_rates(part.tally, part.matrix, MEASURES["base_rate"]).take(groups)
        table.add(
            len(groups),
            attribute=known.attribute,
            group=[known.names[group] for group in groups],
            score=np.average(part.tally.outcomes["score"], weights=part.tally.weight),
            n=np.rint(rates.rows).astype(int),
            **vars(rate_intervals(rates, confidence)),
        )
