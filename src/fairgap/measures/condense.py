"""Shrink a tally without changing any rate or covariance.

Cells that differ in score or cluster cannot merge, so such tallies come back as they are.
"""

from dataclasses import replace

import numpy as np

from fairgap.measures.tally import Tally

_KINDS = 18  # decision (0, 1, blank) × truth (0, 1, blank) × completeness


def can_condense(tally: Tally) -> bool:
    return tally.cluster is None and tally.score is None


def merge_cells(tally: Tally, codes: np.ndarray) -> tuple[Tally, np.ndarray]:
    """Merge the cells that agree in their traits and in `codes`, which start at -1."""
    if not can_condense(tally):
        return tally, codes
    keys = (codes.astype(np.int64) + 1) * _KINDS + _kinds(tally)
    example = np.full(keys.max(initial=0) + 1, -1)
    example[keys] = np.arange(len(keys))
    found = np.flatnonzero(example >= 0)
    merged = replace(
        tally.take(example[found]),
        rows=np.bincount(keys, tally.rows)[found],
        weight=np.bincount(keys, tally.weight)[found],
        weight_squared=np.bincount(keys, tally.weight_squared)[found],
    )
    return merged, codes[example[found]]


def condense(tally: Tally, membership: np.ndarray) -> tuple[Tally, np.ndarray]:
    """Replace rows with fractional memberships by a few cells with the same sums.

    Among rows with the same traits, rates see only Σm, Σw·m and Σw²·m·mᵀ. One cell carries each
    of the first two, and the rows of a square root of the third carry that.
    """
    groups, kinds = membership.shape[1], _kinds(tally)
    if not can_condense(tally) or len(kinds) <= _KINDS * (groups + 2):
        return tally, membership
    carries = np.eye(3)[[0, 1] + [2] * groups].T
    tallies, memberships = [], []
    for kind in np.flatnonzero(np.bincount(kinds)):
        cells = np.flatnonzero(kinds == kind)
        own = membership[cells]
        values, vectors = np.linalg.eigh(own.T @ (own * tally.weight_squared[cells, None]))
        root = (vectors * np.sqrt(np.maximum(values, 0))).T * own.any(axis=0)
        memberships.append(np.vstack([tally.rows[cells] @ own, tally.weight[cells] @ own, root]))
        alike = tally.take(np.full(groups + 2, cells[0]))
        tallies.append(
            replace(alike, rows=carries[0], weight=carries[1], weight_squared=carries[2])
        )
    return Tally.stack(tallies), np.vstack(memberships)


def _kinds(tally: Tally) -> np.ndarray:
    kinds = tally.in_subset("complete").astype(np.int8)
    for values in (tally.decision, tally.truth):
        kinds *= 3
        if values is not None:
            kinds += (values != 0).astype(np.int8) + np.isnan(values)
    return kinds
