"""Shrink a tally without changing any rate or covariance.

Cells that differ in score or cluster, or must stay rows, cannot merge: they come back as they are.
"""

from dataclasses import replace

import numpy as np

from fairgap.measures.tally import Matrix, Tally, dense, scaled

_KINDS = 18  # decision (0, 1, blank) × truth (0, 1, blank) × completeness
_SPARSE_KEYS = 1_000_000


def can_condense(tally: Tally) -> bool:
    """Whether cells can merge. Those that differ in score or cluster, or are rows, cannot."""
    return tally.cluster is None and tally.score is None and not tally.is_by_row


def merge_cells(tally: Tally, codes: np.ndarray) -> tuple[Tally, np.ndarray]:
    """Merge the cells that agree in their traits and in `codes`. No rate or error changes."""
    if not can_condense(tally):
        return tally, codes
    kinds = _kinds(tally)
    keys = (codes.astype(np.int64) + 1) * (int(kinds.max(initial=0)) + 1) + kinds
    if keys.max(initial=0) > _SPARSE_KEYS:
        keys = np.unique(keys, return_inverse=True)[1]
    example = np.full(keys.max(initial=0) + 1, -1)
    example[keys] = np.arange(len(keys))
    present = np.flatnonzero(example >= 0)
    merged = replace(
        tally.take(example[present]),
        rows=np.bincount(keys, tally.rows)[present],
        weight=np.bincount(keys, tally.weight)[present],
        weight_squared=np.bincount(keys, tally.weight_squared)[present],
    )
    return merged, codes[example[present]]


def condense(tally: Tally, matrix: Matrix) -> tuple[Tally, Matrix]:
    """Replace rows with fractional memberships by a few cells with the same sums.

    Among rows with the same traits, rates see only Σm, Σw·m and Σw²·m·mᵀ. One cell carries each
    of the first two, and the rows of a square root of the third carry that.
    """
    groups = matrix.shape[1]
    if not can_condense(tally) or len(tally.rows) <= _KINDS * (groups + 2):
        return tally, matrix
    kinds = _kinds(tally)
    sizes = np.bincount(kinds)
    of_kind = np.split(np.argsort(kinds, kind="stable"), np.cumsum(sizes))
    few = np.flatnonzero(sizes[kinds] <= groups + 2)
    tallies, matrices = [tally.take(few)], [dense(matrix[few])]
    rows, weight, weight_squared = np.eye(3)[[0, 1] + [2] * groups].T
    for kind in np.flatnonzero(sizes > groups + 2):
        cells = of_kind[kind]
        block = matrix[cells]
        squares = dense(block.T @ scaled(block, tally.weight_squared[cells, None]))
        values, vectors = np.linalg.eigh(squares)
        root = (vectors * np.sqrt(np.maximum(values, 0))).T * (np.diag(squares) > 0)
        matrices.append(np.vstack([tally.rows[cells] @ block, tally.weight[cells] @ block, root]))
        copies = tally.take(np.full(groups + 2, cells[0]))
        tallies.append(replace(copies, rows=rows, weight=weight, weight_squared=weight_squared))
    return Tally.stack(tallies), np.vstack(matrices)


def _kinds(tally: Tally) -> np.ndarray:
    kinds = tally.in_subset("complete").astype(np.int8)
    for values in (tally.decision, tally.truth):
        kinds *= 3
        if values is not None:
            kinds += (values != 0).astype(np.int8) + np.isnan(values)
    return kinds if tally.place is None else tally.place * _KINDS + kinds
