"""Rank features by importance against unexplained disparity, and keep the best."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.stats import rankdata

from fairgap.measures.explained import explain_gap, explanatory_levels
from fairgap.verbs.compare.choices import NamedEstimator
from fairgap.verbs.compare.fold import Fold
from fairgap.verbs.compare.rows import StudyRows
from fairgap.verbs.compare.splits import can_train, inner_folds
from fairgap.verbs.compare.treatments import TreatedFeatures

# For each column: its importance, the gap that it leaves unexplained, and its association.
FeatureScores = dict[str, list[float]]


def measure_features(train: StudyRows, seed: int, *, skip_blanks: bool = False) -> FeatureScores:
    """Judge each column on the training rows alone."""
    importance = _importance(train, seed)
    groups = train.groups[0]
    in_reference = groups.codes == groups.reference
    in_rest = (groups.codes >= 0) & ~in_reference
    merits = {}
    for column in train.features:
        weight = column.is_not_null().to_numpy() | (not skip_blanks)
        levels = explanatory_levels(column) if column.count() else np.zeros(len(column), int)
        gap = explain_gap(
            levels, train.truth.astype(float), weight.astype(float), in_rest, in_reference
        )
        # Levels that only one group has explain nothing; else an identifier would rank first.
        left = gap.unexplained + gap.not_comparable
        merits[column.name] = [importance.get(column.name, 0.0), left, gap.association]
    return merits


def rank_features(merits: Mapping[str, list[float]]) -> list[str]:
    """Best first, by the sum of two ranks: most important, and least left unexplained."""
    importance, unexplained, _ = np.array(list(merits.values())).T
    importance = np.nan_to_num(importance)
    places = rankdata(-importance) + rankdata(np.nan_to_num(abs(unexplained), nan=np.inf))
    names = list(merits)
    return [names[index] for index in np.lexsort((-importance, places))]


def most_predictive(data: StudyRows, number: int) -> tuple[str, ...]:
    """That many features, those most related to the outcome, in the table's order."""

    def relatedness(column: pl.Series) -> float:
        levels = np.unique(explanatory_levels(column), return_inverse=True)[1]
        deviations = np.bincount(levels, data.truth - data.truth.mean())
        chi_squared = (deviations**2 / np.bincount(levels)).sum() / data.truth.var()
        return chi_squared - levels.max()

    if number >= data.features.width:
        return tuple(data.features.columns)
    chosen = {c.name for c in sorted(data.features, key=relatedness, reverse=True)[:number]}
    return tuple(name for name in data.features.columns if name in chosen)


def _importance(train: StudyRows, seed: int) -> dict[str, float]:
    """Permutation importance under boosting, on a quarter of the training rows held out."""
    held = next(inner_folds(train, 4, seed))
    inside, outside = train.filter(~held), train.filter(held)
    if not can_train(inside.truth):
        return {}
    names = {name: name for name in train.features.columns}
    untreated = TreatedFeatures(inside.features, outside.features, names)
    fold = Fold.of(inside, outside, untreated, "integer", "all", "all", "all")
    choice = NamedEstimator("boosting")
    model = fold.fit(choice, seed, {})
    used = [name for name, share in fold.impurity(model).items() if share]
    return fold.permutation(choice, model, used, np.random.default_rng([seed, 4]))
