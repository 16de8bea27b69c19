"""The measures. One row defines a measure for the JSON, the reports and the requirements."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fairgap.core.units import PerHead, Unit
from fairgap.measures.measure import OUTCOME_UNIT, Measure
from fairgap.measures.ranking import auc, calibration, median

CONTRASTS = ("difference", "ratio")


_BOTH = ("decision", "truth")
_SELECTED = ("the selected", "those not selected")
_NOT_SELECTED = ("those not selected", "the selected")
_HIGH_SCORES = ("those with high scores", "those with low scores")
_ROWS = (
    Measure(
        "selection_rate",
        "selection rate",
        ("decision",),
        lambda d, y, s: d,
        is_default=True,
        meaning="the share who got the favourable decision",
        counted="rows with a decision",
        sides=_SELECTED,
    ),
    Measure(
        "true_positive_rate",
        "true-positive rate",
        _BOTH,
        lambda d, y, s: d * y,
        lambda d, y, s: y,
        is_default=True,
        meaning="the share selected among people whose true outcome is favourable",
        counted="rows whose truth is favourable",
        sides=_SELECTED,
    ),
    Measure(
        "false_positive_rate",
        "false-positive rate",
        _BOTH,
        lambda d, y, s: d * (1 - y),
        lambda d, y, s: 1 - y,
        is_default=True,
        meaning="the share selected among people whose true outcome is unfavourable",
        counted="rows whose truth is unfavourable",
        sides=_SELECTED,
        beside="true_positive_rate",
    ),
    Measure(
        "precision",
        "precision",
        _BOTH,
        lambda d, y, s: d * y,
        lambda d, y, s: d,
        is_default=True,
        meaning="the share of the selected whose true outcome is favourable",
        counted="selected rows with a truth",
        sides=("the rightly selected", "the wrongly selected"),
    ),
    Measure(
        "error_rate",
        "error rate",
        _BOTH,
        lambda d, y, s: np.abs(d - y),
        higher_is_better=False,
        is_default=True,
        meaning="the share of all decisions that are wrong",
        counted="rows with both a decision and a truth",
        sides=("those wrongly decided", "those rightly decided"),
        beside="precision",
    ),
    Measure(
        "base_rate",
        "base rate",
        ("truth",),
        lambda d, y, s: y,
        is_default=True,
        meaning="the share whose true outcome is favourable: the gap already in the data",
        counted="rows with a truth",
        sides=("those whose truth is favourable", "the others"),
    ),
    Measure(
        "mean_score",
        "mean score",
        ("score",),
        lambda d, y, s: s,
        unit=OUTCOME_UNIT,
        follows_outcome=True,
        is_default=True,
        meaning="the average score",
        counted="rows with a score",
        sides=_HIGH_SCORES,
    ),
    Measure(
        "adverse_rate",
        "adverse rate",
        ("decision",),
        lambda d, y, s: 1 - d,
        higher_is_better=False,
        meaning="the share who got the unfavourable decision",
        counted="rows with a decision",
        sides=("those who got the unfavourable decision", "the others"),
    ),
    Measure(
        "accuracy",
        "accuracy",
        _BOTH,
        lambda d, y, s: 1 - np.abs(d - y),
        meaning="the share of all decisions that are right",
        counted="rows with both a decision and a truth",
        sides=("those rightly decided", "those wrongly decided"),
    ),
    Measure(
        "false_negative_rate",
        "false-negative rate",
        _BOTH,
        lambda d, y, s: (1 - d) * y,
        lambda d, y, s: y,
        higher_is_better=False,
        meaning="the share not selected among people whose true outcome is favourable",
        counted="rows whose truth is favourable",
        sides=_NOT_SELECTED,
    ),
    Measure(
        "true_negative_rate",
        "true-negative rate",
        _BOTH,
        lambda d, y, s: (1 - d) * (1 - y),
        lambda d, y, s: 1 - y,
        higher_is_better=False,
        meaning="the share not selected among people whose true outcome is unfavourable",
        counted="rows whose truth is unfavourable",
        sides=_NOT_SELECTED,
    ),
    Measure(
        "false_omission_rate",
        "false-omission rate",
        _BOTH,
        lambda d, y, s: (1 - d) * y,
        lambda d, y, s: 1 - d,
        higher_is_better=False,
        meaning="the share of those not selected whose true outcome is favourable",
        counted="unselected rows with a truth",
        sides=("the wrongly rejected", "the rightly rejected"),
    ),
    Measure(
        "median_score",
        "median score",
        ("score",),
        lambda d, y, s: s,
        estimator=median,
        unit=OUTCOME_UNIT,
        follows_outcome=True,
        meaning="the score of the person in the middle",
        counted="rows with a score",
        sides=_HIGH_SCORES,
    ),
    Measure(
        "auc",
        "AUC",
        ("score", "truth"),
        lambda d, y, s: y,
        estimator=auc,
        meaning="how often a person whose true outcome is favourable has a better score than one "
        "whose outcome is not",
        counted="rows of each true outcome with a score",
        sides=("those whom the score places rightly", "those whom it misplaces"),
    ),
    Measure(
        "calibration_gap",
        "rate of good outcomes at equal score",
        ("score", "truth"),
        lambda d, y, s: y,
        estimator=calibration,
        higher_is_better=False,
        meaning="the share whose true outcome is favourable, among people with the same score: "
        "where it is higher, the score underrates a group",
        counted="rows with both a score and a truth",
        sides=("those who did better than their score", "those who did worse"),
    ),
    Measure(
        "mean_absolute_error",
        "mean absolute error",
        ("score", "truth"),
        lambda d, y, s: np.abs(s - y),
        truth_is_amount=True,
        unit=OUTCOME_UNIT,
        higher_is_better=False,
        meaning="how far the score is from the true amount, on average",
        counted="rows with both a score and a truth",
        sides=("those with large errors", "those with small errors"),
    ),
    Measure(
        "rate_per_head",
        "rate per head",
        ("decision", "population"),
        lambda d, y, s: d,
        unit=PerHead(),
        meaning="the number of events for each person in the population",
        counted="population",
        sides=("those with an event", "the others"),
    ),
    Measure(
        "hit_rate",
        "hit rate",
        ("found", "decision", "truth"),
        lambda d, y, s: d * y,
        lambda d, y, s: d,
        meaning="the share of searches that found something: where it is lower, a group may be "
        "searched on less evidence",
        counted="searches with a result",
        sides=("those on whom something was found", "those searched in vain"),
    ),
)
MEASURES = {measure.name: measure for measure in _ROWS}
DEFAULT_MEASURES = tuple(measure for measure in _ROWS if measure.is_default)


def per_head(measure: Measure, is_harm: bool, of_shares: bool) -> Measure:
    """The rate per head of a harm or of a benefit. Shares give no heads, but expected events."""
    measure = replace(measure, higher_is_better=not is_harm)
    meaning = "a group's events, over those that its share of the population would give it"
    return replace(measure, unit=Unit("× expected"), meaning=meaning) if of_shares else measure


def default_measures(roles: Collection[str]) -> list[Measure]:
    """Those that need no role but these."""
    usable = (measure for measure in MEASURES.values() if set(measure.needs) <= set(roles))
    return [measure for measure in usable if measure.is_default]
