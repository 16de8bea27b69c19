"""Boosted trees as tables, which NumPy reads several times as fast as LightGBM walks the trees.

After QuickScorer (Lucchese et al. 2015). A feature's value sends a row right at some nodes, which
rules out the leaves to their left. A table holds, for each range of values, every tree's remaining
leaves as bits. The row's leaf is the leftmost that all its features leave.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from joblib import cpu_count

if TYPE_CHECKING:
    from lightgbm import Booster

MOST_BYTES = 256 * 2**20
# With more bytes than this to combine for each tree, walking it is quicker.
_MOST_BYTES_PER_TREE = 400
_CACHED_BYTES = 2**20
_ROWS_PER_TASK = 8_192
# The bits of LightGBM's `decision_type`.
BY_LEVEL, _BLANK_LEFT, _NAN_IS_BLANK = 1, 2, 8
END_OF_TREES = "\nend of trees"
Tree = dict[str, str]


@dataclass(frozen=True)
class LeafTables:
    # For each feature that a tree uses: its column, the upper ends of its ranges, and where its
    # rows of `masks` begin. Blanks come after the last range.
    columns: list[int]
    edges: list[np.ndarray]
    starts: np.ndarray
    masks: np.ndarray  # ranges × trees
    values: np.ndarray  # trees × leaves, left to right
    # Where each sum of trees begins: there is one for each model and output.
    sums: np.ndarray
    models: int

    @classmethod
    def of(cls, boosters: Sequence["Booster"]) -> "LeafTables | None":
        """The boosters' tables, or None if they would be too large, or no quicker."""
        summed = []
        for booster in boosters:
            _, trees = read_trees(booster.model_to_string())
            outputs = booster.num_model_per_iteration()
            summed += [trees[output::outputs] for output in range(outputs)]
        trees = [tree for part in summed for tree in part]
        leaves = max((int(tree["num_leaves"]) for tree in trees), default=1)
        if not (all(summed) and 1 < leaves <= 64):
            return None
        all_leaves = 2**leaves - 1
        dtype, values = np.min_scalar_type(all_leaves), np.zeros((len(trees), leaves))
        splits: dict[int, list[_Split]] = {}
        for number, tree in enumerate(trees):
            for split in _walk(tree, number, values[number]):
                splits.setdefault(split.column, []).append(split)
        edges = [
            np.unique([np.inf, *(edge for split in on_column for edge in split.edges)])
            for on_column in splits.values()
        ]
        starts = np.cumsum([0, *(len(ends) + 1 for ends in edges)])
        too_large = starts[-1] * len(trees) * dtype.itemsize > MOST_BYTES
        if too_large or len(splits) * dtype.itemsize > _MOST_BYTES_PER_TREE:
            return None
        masks = np.full((len(trees), starts[-1]), all_leaves, dtype)
        for start, ends, on_column in zip(starts, edges, splits.values(), strict=False):
            for split in on_column:
                ranges = masks[split.tree, start : start + len(ends) + 1]
                ranges[split.goes_right(ends)] &= all_leaves ^ split.left_leaves
        sums = np.cumsum([0, *map(len, summed[:-1])])
        return cls(list(splits), edges, starts[:-1], masks.T.copy(), values, sums, len(boosters))

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """The log odds, as models × rows × outputs."""
        if len(matrix) <= _ROWS_PER_TASK:
            sums = self._sums(matrix)
        else:
            parts = np.array_split(matrix, len(matrix) // _ROWS_PER_TASK + 1)
            with ThreadPoolExecutor(cpu_count()) as threads:
                sums = np.vstack(list(threads.map(self._sums, parts)))
        return sums.reshape(len(matrix), self.models, -1).swapaxes(0, 1)

    def _sums(self, matrix: np.ndarray) -> np.ndarray:
        used = zip(self.columns, self.edges, strict=True)
        ranges = np.array([edges.searchsorted(matrix[:, column]) for column, edges in used])
        ranges += self.starts[:, None]
        sums = np.empty((len(matrix), len(self.sums)))
        before_first = np.arange(-1, self.values.size - 1, self.values.shape[1])
        step = _CACHED_BYTES // (len(ranges) * self.masks[0].nbytes) + 1
        for start in range(0, len(matrix), step):
            left = np.bitwise_and.reduce(self.masks.take(ranges[:, start : start + step], axis=0))
            leaves = np.bitwise_count(left ^ (left - 1)) + before_first
            leaf_values = self.values.take(leaves)
            sums[start : start + step] = np.add.reduceat(leaf_values, self.sums, axis=1)
        return sums


@dataclass(frozen=True)
class _Split:
    tree: int
    column: int
    kind: int
    threshold: float
    # For a split by level, those that go left.
    levels: list[int]
    left_leaves: int

    @property
    def edges(self) -> list[float]:
        if self.kind & BY_LEVEL:
            return [edge for level in self.levels for edge in (level - 0.5, level)]
        return [self.threshold]

    def goes_right(self, ends: np.ndarray) -> np.ndarray:
        """Whether each range of values goes right, and last whether a blank does."""
        if self.kind & BY_LEVEL:
            right = np.ones(len(ends) + 1, bool)
            right[ends.searchsorted(self.levels)] = False
            return right
        blank = not self.kind & _BLANK_LEFT if self.kind & _NAN_IS_BLANK else self.threshold < 0
        return np.append(ends > self.threshold, blank)


def read_trees(text: str) -> tuple[Tree, list[Tree]]:
    """The fields of the heading and of each tree, from LightGBM's text format."""
    heading, *trees = (
        dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
        for block in text[: text.index(END_OF_TREES)].split("\nTree=")
    )
    return heading, trees


def _walk(tree: Tree, number: int, values: np.ndarray) -> list[_Split]:
    """The tree's splits. Its leaves' `values` are filled in from left to right."""
    fields, splits = {key: text.split() for key, text in tree.items()}, []

    def visit(node: int, first: int) -> int:
        """Number the leaves under `node` from `first`, and give the next free number."""
        if node < 0:
            values[first] = float(fields["leaf_value"][~node])
            return first + 1
        middle = visit(int(fields["left_child"][node]), first)
        kind, threshold = int(fields["decision_type"][node]), float(fields["threshold"][node])
        levels = _levels(fields, int(threshold)) if kind & BY_LEVEL else []
        column = int(fields["split_feature"][node])
        splits.append(_Split(number, column, kind, threshold, levels, 2**middle - 2**first))
        return visit(int(fields["right_child"][node]), middle)

    visit(0 if int(tree["num_leaves"]) > 1 else -1, 0)
    return splits


def _levels(fields: dict[str, list[str]], split: int) -> list[int]:
    start, end = map(int, fields["cat_boundaries"][split : split + 2])
    words = np.array(fields["cat_threshold"][start:end], "<u4")
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist()
