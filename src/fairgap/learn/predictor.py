"""Everything that prediction needs, and the reasons for its decisions.

A feature's effect is the change in the fair score on giving it a typical value instead.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import narwhals as nw
import numpy as np

from fairgap.core.progress import track
from fairgap.learn.features import OTHER, Features, Schema

_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 10_000, 50, 400


class DecisionRule(Protocol):
    @property
    def true_groups(self) -> tuple[str, ...] | None:
        """The groups' names, if the rule must be given each row's."""

    def apply(self, features: Features, codes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The unadjusted probability of the favourable outcome, and the fair score.

        A positive score is a favourable decision. `codes` holds true groups, if it needs them.
        """

    def group_chances(self, features: Features) -> np.ndarray | None:
        """Rows × groups: what the features say of the group, if the rule infers it."""


@dataclass(frozen=True)
class Predictor:
    schema: Schema
    rule: DecisionRule
    # The two labels, sorted, and the place of the favourable one.
    classes: np.ndarray
    favorable: int
    group_names: tuple[str, ...] = ()
    # The user's fitted model, which gives the last feature from the rows as they were given.
    scorer: Callable[[Any], np.ndarray] | None = None
    # For models that read the rows as given: for each feature, a row in which it is typical.
    typical_rows: Any = None

    def class_of(self, score: np.ndarray) -> np.ndarray:
        """Each fair score's place in `classes`."""
        return np.where(score > 0, self.favorable, 1 - self.favorable)


@dataclass(frozen=True)
class Reasons:
    """An entry for each reason, by row and then from the largest gain down."""

    rows: np.ndarray
    ranks: np.ndarray  # from 0
    features: np.ndarray
    gains: np.ndarray


def find_reasons(
    predictor: Predictor, features: Features, codes: np.ndarray | None, most: int
) -> Reasons:
    """For each refused row, the features whose typical value would raise its score most."""
    scores = predictor.rule.apply(features, codes)[1]
    refused = np.flatnonzero(scores <= 0)
    given_codes = None if codes is None else codes[refused]
    gains = np.zeros((len(refused), len(features.widths)))
    for feature, rows, _, altered in _altered(predictor, features.take(refused), given_codes):
        gains[rows, feature] = altered - scores[refused[rows]]
    best = np.argsort(-gains, axis=1, kind="stable")[:, :most]
    gains = np.take_along_axis(gains, best, axis=1)
    rows, ranks = np.nonzero(gains > 1e-12)
    return Reasons(refused[rows], ranks, best[rows, ranks], gains[rows, ranks])


def importances(
    predictor: Predictor, features: Features, codes: np.ndarray | None, weight: np.ndarray
) -> np.ndarray:
    """Features × 2: the mean size of the change in the fair score, and in its correction alone."""
    size = np.clip(_SAMPLE_CELLS // len(features.widths), _FEWEST_SAMPLED, _MOST_SAMPLED)
    sample = np.random.default_rng(0).permutation(len(features))[:size]
    features, given_codes = features.take(sample), None if codes is None else codes[sample]
    share, sizes = weight[sample] / weight[sample].sum(), np.zeros((len(features.widths), 2))
    risks, scores = predictor.rule.apply(features, given_codes)
    for feature, rows, risk, score in _altered(predictor, features, given_codes):
        change = score - scores[rows]
        sizes[feature] = abs(np.array([change, change - 2 * (risk - risks[rows])])) @ share[rows]
    return sizes


def typical_rows(features: Features, weight: np.ndarray) -> np.ndarray:
    """For each feature, a row with its median or its commonest level. That may be a blank."""
    rows = []
    for values, width in zip(features.matrix.T, features.widths, strict=True):
        blank = np.isnan(values)
        if width:
            totals = np.bincount(values.astype(int), weight, width)
            # The rare levels are many values, and not one.
            totals[OTHER] *= 1e-12
            matches = values == totals.argmax()
        elif weight @ blank > weight.sum() / 2:
            matches = blank
        else:
            present = values[~blank]
            median = np.quantile(present, 0.5, weights=weight[~blank], method="inverted_cdf")
            matches = values == median
        rows.append(matches.argmax())
    return np.array(rows)


def _altered(
    predictor: Predictor, features: Features, codes: np.ndarray | None
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Each feature, the rows where it is not typical, and their risks and scores once it is."""
    typical = np.array(predictor.schema.typical, float)
    # A score that the user's model makes from the other features is no feature of its own.
    for column, value in enumerate(track(typical[:-1] if predictor.scorer else typical, "Reasons")):
        values = features.matrix[:, column]
        rows = np.flatnonzero(~np.isnan(values) if np.isnan(value) else values != value)
        if not len(rows):
            continue
        altered = features.take(rows)
        altered.matrix[:, column] = value
        if altered.given is not None:
            altered = replace(altered, given=_with_typical(predictor, altered.given, column))
        if predictor.scorer:
            altered.matrix[:, -1] = predictor.scorer(altered.given)
        yield column, rows, *predictor.rule.apply(altered, None if codes is None else codes[rows])


def _with_typical(predictor: Predictor, given: Any, feature: int) -> Any:
    if not nw.dependencies.is_into_dataframe(given):
        cells = np.array(given, dtype=np.result_type(np.asarray(given), predictor.typical_rows))
        cells[:, feature] = np.asarray(predictor.typical_rows)[feature, feature]
        return cells
    frame = nw.from_native(given, eager_only=True)
    source = nw.from_native(predictor.typical_rows, eager_only=True)
    name = predictor.schema.names[feature]
    column = source.get_column(name if name in source.columns else source.columns[feature])
    repeated = column[[feature] * len(frame)]
    return frame.with_columns(
        nw.from_arrow(repeated.to_frame(), backend=frame.implementation).get_column(column.name)
        if frame.implementation != source.implementation
        else repeated
    ).to_native()
