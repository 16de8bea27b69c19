"""Fairness indices that are no ratio of sums."""

import numpy as np
from scipy.special import rel_entr

from fairgap.measures.rates import Rates


def prejudice_index(selection: Rates, groups: int) -> float:
    """The mutual information of decision and group, in nats (Kamishima et al. 2012)."""
    weight, rate = selection.weight[:groups], np.nan_to_num(selection.estimate[:groups])
    return mutual_information(rate, weight / weight.sum()) if weight.any() else np.nan


def mutual_information(rates: np.ndarray, shares: np.ndarray) -> float:
    """The mutual information of a decision and groups that have these rates of it, in nats."""
    joint = np.array([rates, 1 - rates]) * shares
    return max(float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()), 0.0)


def wasserstein(sorted_scores: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The selection-rate gap summed over all thresholds, given each side's weights.

    For scores in [0, 1] this is strong demographic parity (Jiang et al. 2019).
    """
    if not (first.any() and second.any()):
        return np.nan
    gap = np.cumsum(first) / first.sum() - np.cumsum(second) / second.sum()
    return float(np.abs(gap[:-1]) @ np.diff(sorted_scores))


def standardised_difference(
    scores: np.ndarray, first: np.ndarray, second: np.ndarray, sizes: np.ndarray
) -> float:
    """Cohen's d, the gap in means over the pooled standard deviation, from each side's weights.

    `sizes` holds the rows that each score stands for.
    """
    if not (first.any() and second.any()):
        return np.nan
    means = [np.average(scores, weights=side) for side in (first, second)]
    squares = first @ (scores - means[0]) ** 2 + second @ (scores - means[1]) ** 2
    rows = sizes @ (first != 0) + sizes @ (second != 0)
    if rows <= 2 or np.ptp(scores[first > 0]) == np.ptp(scores[second > 0]) == 0:
        return np.nan
    variance = squares / (first.sum() + second.sum()) * rows / (rows - 2)
    return float((means[0] - means[1]) / np.sqrt(variance))
