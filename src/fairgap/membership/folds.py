"""Folds for cross-fitting that follow from what the rows hold, not from their order."""

from collections.abc import Sequence

import numpy as np

from fairgap.membership.encoding import EncodedFeature, TextLevels

FOLDS = 6


def order_and_fold(
    columns: Sequence[EncodedFeature],
    numbers: Sequence[np.ndarray],
    codes: np.ndarray,
    cluster: np.ndarray | None,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A standard order for the rows, and the fold of each row in that order.

    Rows that tie in the order are interchangeable. Folds are then drawn at random, since a fold
    taken from the fingerprint would put all equal rows together. Clusters stay whole.
    """
    hashes = _fingerprints(columns, numbers, codes)
    if cluster is None:
        order, units = np.argsort(hashes, kind="stable"), np.arange(len(codes))
    else:
        labels = np.unique(cluster, return_inverse=True)[1]
        order = np.lexsort((hashes, labels, _level_hashes(labels, hashes)))
        units = np.concatenate([[0], np.cumsum(np.diff(labels[order]) != 0)])
    return order, (np.random.default_rng(seed).permutation(units[-1] + 1) % FOLDS)[units]


def _fingerprints(
    columns: Sequence[EncodedFeature], numbers: Sequence[np.ndarray], codes: np.ndarray
) -> np.ndarray:
    """A hash of each row, in which a label is known by the rows that have it, not by its text."""
    hashes = (codes < 0).astype(np.uint64)
    for values in numbers:
        ranks = np.unique(values, return_inverse=True)[1]
        hashes = _scramble(hashes) + ranks.astype(np.uint64)
    labelled = [codes + 1]
    for column in columns:
        if isinstance(column.levels, TextLevels):
            labelled.append(column.rows)
        else:
            hashes = _scramble(hashes) + column.rows
    # The second pass tells apart labels that differ only in the labels of later columns.
    for labels in labelled * 2:
        hashes = _scramble(hashes) + _level_hashes(labels, hashes)
    return hashes


def _level_hashes(labels: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    sums = np.zeros(int(labels.max()) + 1, np.uint64)
    np.add.at(sums, labels, _scramble(hashes + np.uint64(1)))
    return sums[labels]


def _scramble(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
