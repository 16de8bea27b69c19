"""Why a model discriminates: what one split says about one cell."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairgap.verbs.compare.choices import NamedEstimator
from fairgap.verbs.compare.counts import Counts
from fairgap.verbs.compare.encoding import EncodedColumn
from fairgap.verbs.compare.fold import Fold
from fairgap.verbs.compare.rows import StudyRows
from fairgap.verbs.compare.selector import measure_features, rank_features
from fairgap.verbs.compare.treatments import is_blank_flag

TREE_DEPTH = 3
# A smaller node would describe individuals.
_FEWEST_ROWS_SHOWN = 10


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

    def run(
        self,
        fold: Fold,
        train: StudyRows,
        choice: NamedEstimator,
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
        merits = measure_features(train, seed, skip_blanks=self.skip_blanks)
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
