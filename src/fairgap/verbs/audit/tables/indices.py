"""The figures that are no contrast of one rate."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.records import Stack
from fairgap.measures.definitions import MEASURES
from fairgap.measures.derived import amplification, equalized_odds
from fairgap.measures.indices import (
    consistency,
    prejudice_index,
    standardised_difference,
    wasserstein,
)
from fairgap.measures.intervals import Estimates
from fairgap.measures.membership import Membership
from fairgap.measures.tally import dense
from fairgap.table.outcomes import EVERY_ROW
from fairgap.verbs.audit.options import AuditOptions
from fairgap.verbs.audit.result import SCHEMAS

_SELECTION, _SCORE = MEASURES["selection_rate"], MEASURES["mean_score"]
_SCORE_INDICES = ("strong_demographic_parity", "standardised_difference")
_ODDS = ("true_positive_rate", "false_positive_rate")


def index_table(
    data: Reading, attributes: Sequence[Attribute], options: AuditOptions
) -> pl.DataFrame:
    table, tally = Stack(SCHEMAS["indices"]), data.tally
    for attribute in attributes if data.roles.decision != EVERY_ROW else ():
        for membership in attribute.memberships.values():
            keys = {"attribute": attribute.name, "method": membership.method}
            if tally.decision is not None and tally.truth is not None and not options.roles.found:
                _add_error_indices(table, membership, keys, options.chance.confidence)
            if tally.decision is not None:
                value = prejudice_index(membership.rates(_SELECTION), membership.rest)
                why = "no group has a decision" if np.isnan(value) else None
                table.add(1, index="prejudice_index", estimate=value, reason=why, **keys)
        if tally.score is not None:
            _add_score_indices(table, attribute)
    if options.consistency:
        value = _consistency(data, options.chance.seed)
        why = "it needs six rows with a decision and a feature" if np.isnan(value) else None
        table.add(1, index="consistency", estimate=value, reason=why)
    return table.frame()


def _add_error_indices(
    table: Stack, membership: Membership, keys: dict[str, str], confidence: float
) -> None:
    def add(index: str, figures: Estimates, parts: Sequence[str]) -> None:
        compared = vars(figures.take(membership.compared))
        why = _pair_reasons(membership, parts)
        table.add(len(why), index=index, reason=why, **membership.pairs(), **keys, **compared)

    rates = [membership.rates(MEASURES[name]) for name in _ODDS]
    add("equalized_odds", equalized_odds(rates, membership.reference, confidence), _ODDS)
    if not membership.is_regression:
        gain = amplification(membership.tally, membership.matrix, membership.reference, confidence)
        add("amplification", gain, ("selection_rate", "base_rate"))


def _add_score_indices(table: Stack, attribute: Attribute) -> None:
    main = attribute.main
    scores, counted = _SCORE.terms(main.tally)
    order = np.flatnonzero(counted)
    order = order[np.argsort(scores[order])]
    scores, weight, sizes = scores[order], main.tally.weight[order], main.tally.rows[order]

    def side(column: int) -> np.ndarray:
        return weight * dense(main.matrix[:, [column]])[order, 0]

    reference, why = side(main.reference), _pair_reasons(main, ["mean_score"])
    keys = {"attribute": attribute.name, "method": main.method, **main.pairs()}
    figures = np.array(
        [
            (
                wasserstein(scores, each, reference),
                standardised_difference(scores, each, reference, sizes),
            )
            for each in map(side, main.compared)
        ]
    )
    for index, values in zip(_SCORE_INDICES, figures.T, strict=True):
        reason = [
            (text or "the scores do not vary within the groups") if np.isnan(value) else None
            for text, value in zip(why, values, strict=True)
        ]
        table.add(len(values), index=index, estimate=values, reason=reason, **keys)


def _pair_reasons(membership: Membership, measures: Sequence[str]) -> list[str | None]:
    each = [membership.compare(MEASURES[name]).reasons for name in measures]
    return [
        next((why[side] for why in each for side in (at, membership.reference) if why[side]), None)
        for at in membership.compared
    ]


def check_consistency(data: Reading) -> None:
    if data.tally.decision is None or not data.roles.features:
        raise InputError("--consistency needs --decision and at least one feature.")


def _consistency(data: Reading, seed: int) -> float:
    tally = data.sample.tally
    assert tally.decision is not None
    decided = ~np.isnan(tally.decision)
    features = data.sample_features.filter(pl.Series(decided))
    return consistency(features, tally.decision[decided], tally.weight[decided], seed)
