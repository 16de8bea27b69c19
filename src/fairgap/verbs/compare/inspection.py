"""Why a model discriminates: features ranked, shuffled and left out, and the top of a tree."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import rankdata

from fairgap.measures.explained import explain_gap, explanatory_levels
from fairgap.verbs.compare.fold import Fold
from fairgap.verbs.compare.models import Choice
from fairgap.verbs.compare.rows import StudyRows, can_train, inner_folds
from fairgap.verbs.compare.scores import Counts
from fairgap.verbs.compare.treatments import EncodedColumn, TreatedFeatures, is_blank_flag

# For each column: its importance, the gap that it leaves unexplained, and its association.
FeatureScores = dict[str, list[float]]

TREE_DEPTH = 3
_RANKING_TREES = 50
# A smaller node would describe individuals.
_FEWEST_ROWS_SHOWN = 10


def measure_features(
    train: StudyRows, seed: int, *, skip_blanks: bool = False, ranker: str = "boosting"
) -> FeatureScores:
    """Judge each column on the training rows alone."""
    importance = _importance(train, Choice(ranker), seed)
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


def _importance(train: StudyRows, choice: Choice, seed: int) -> dict[str, float]:
    """Permutation importance on a quarter of the training rows held out."""
    held = next(inner_folds(train, 4, seed))
    inside, outside = train.filter(~held), train.filter(held)
    if not can_train(inside.truth):
        return {}
    names = {name: name for name in train.features.columns}
    untreated = TreatedFeatures(inside.features, outside.features, names)
    fold = Fold.of(inside, outside, untreated, "integer", "all", "all", "all")
    model = fold.fit(choice, seed, {"n_estimators": _RANKING_TREES})
    used = [name for name, share in fold.impurity(model).items() if share]
    return fold.permutation(choice, model, used, np.random.default_rng([seed, 4]))


@dataclass(frozen=True)
class Inspection:
    models: tuple[str, ...]
    encoding: str
    # The original columns that are not shuffled or dropped, in a table too wide to try them all.
    passed_over: tuple[str, ...]
    select: int
    skip_blanks: bool
    # Sets of columns that are left out together.
    together: tuple[tuple[str, ...], ...] = ()
    # The model whose importances rank the columns for the selector.
    ranker: str = "boosting"

    def run(
        self,
        fold: Fold,
        train: StudyRows,
        choice: Choice,
        model: Any,
        parameters: Mapping[str, Any],
        seed: int,
    ) -> dict[str, Any]:
        """`train` holds all the split's training rows, untreated."""

        def refitted(columns: list[str]) -> Counts | None:
            narrow = fold.only(columns)
            return narrow.count(choice, narrow.fit(choice, seed, parameters)) if columns else None

        names, left_out = fold.columns, set(self.passed_over)
        tried = [name for name in names if name not in left_out]
        merits = measure_features(train, seed, skip_blanks=self.skip_blanks, ranker=self.ranker)
        kept = rank_features(merits)[: self.select]
        dropped = {" + ".join(some): some for some in (*self.together, *zip(tried))}
        return {
            "permutation": fold.permutation(choice, model, tried, np.random.default_rng([seed, 5])),
            "ablation": {
                key: refitted([n for n in names if n not in some]) for key, some in dropped.items()
            },
            "merits": merits,
            "kept": kept,
            "selection": refitted([name for name in names if name in kept]),
        }


def tree_top(fold: Fold, model: Any) -> list[dict[str, Any]]:
    """The first levels of a fitted tree, depth first, with the training rows that reach each."""
    tree, paths = model.tree_, model.decision_path(fold.train_matrix)
    favorable = paths.T @ fold.train.truth.astype(float)
    blocks = fold.encoder.owners

    def walk(node: int, place: dict[str, Any]) -> Iterator[dict[str, Any]]:
        rows = int(tree.n_node_samples[node])
        yield {"node": node, **place, "rows": rows, "favorable_share": favorable[node] / rows}
        children = int(tree.children_left[node]), int(tree.children_right[node])
        if place["depth"] == TREE_DEPTH or children[0] < 0:
            return
        if tree.n_node_samples[list(children)].min() < _FEWEST_ROWS_SHOWN:
            return
        column = int(tree.feature[node])
        block, origin, threshold = blocks[column], fold.origins[column], tree.threshold[node]
        if np.isinf(threshold) or is_blank_flag(block.name, origin):
            sides = [f"{origin} is not blank", f"{origin} is blank"]
        else:
            values = fold.train_matrix[:, column]
            sides = _conditions(block, column - blocks.index(block), threshold, -1 in values)
            if np.isnan(values).any():
                sides[0 if tree.missing_go_to_left[node] else 1] += " or blank"
        below = {"parent": node, "depth": place["depth"] + 1, "column": origin}
        for child, condition in zip(children, sides, strict=True):
            yield from walk(child, below | {"condition": condition})

    return list(walk(0, {"parent": None, "depth": 0, "column": None, "condition": None}))


def _conditions(block: EncodedColumn, offset: int, threshold: float, has_rare: bool) -> list[str]:
    """What leads to the left child, and to the right."""
    name = block.name
    if block.levels is None:
        return [f"{name} ≤ {threshold:.6g}", f"{name} > {threshold:.6g}"]
    if block.one_hot:
        level = (*block.levels, "blank")[offset]
        return [f"{name} is not {level}", f"{name} is {level}"]
    cut = math.floor(threshold) + 1
    left = filter(None, [_listed(block.levels[:cut]), "a rare value" * has_rare])
    return [f"{name} is {' or '.join(left)}", f"{name} is {_listed(block.levels[cut:])}"]


def _listed(levels: tuple[str, ...]) -> str:
    if len(levels) <= 3:
        return " or ".join(levels)
    return f"one of {len(levels):,} from {levels[0]} to {levels[-1]}"
