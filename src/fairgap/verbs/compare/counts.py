"""A model's decisions on one test set, reduced to counts. Tasks return nothing about any row."""

from typing import Any

import numpy as np

from fairgap.measures.performance import matthews
from fairgap.verbs.compare.rows import StudyRows

# For each attribute, and then for each robust one: the occupied cells of `cell_shape`, their rows
# and their sums of scores.
Counts = list[dict[str, list[Any]]]


def cell_shape(groups: int) -> tuple[int, int, int, int]:
    """Group (unknown first) × complete × decision × truth."""
    return groups + 1, 2, 2, 2


def count_decisions(rows: StudyRows, decision: np.ndarray, score: np.ndarray) -> Counts:
    within = np.ravel_multi_index((rows.complete.astype(int), decision, rows.truth), (2, 2, 2))
    counts = [_summed(8 * (groups.codes + 1) + within, None, score) for groups in rows.groups]
    for matrix in rows.robust.values():
        # Each row enters once for each group, weighted by its membership.
        cell = 8 * np.arange(1, matrix.shape[1] + 1) + within[:, None]
        counts.append(_summed(cell.ravel(), matrix.ravel(), (matrix * score[:, None]).ravel()))
    return counts


def _summed(cell: np.ndarray, weight: np.ndarray | None, score: np.ndarray) -> dict[str, list[Any]]:
    sizes, sums = np.bincount(cell, weight), np.bincount(cell, score)
    used = np.flatnonzero(sizes)
    return {"cells": used.tolist(), "rows": sizes[used].tolist(), "scores": sums[used].tolist()}


def mcc(tn: float, fn: float, fp: float, tp: float) -> float:
    """A rule that treats everyone alike scores 0. With one outcome only, nothing can score."""
    return float(matthews(tp, fp, fn, tn)) if tp + fn and tn + fp else np.nan


def mcc_of(decision: np.ndarray, truth: np.ndarray) -> float:
    return mcc(*np.bincount(2 * decision + truth, minlength=4).astype(float))
