"""Give every group the same distribution of scores (Jiang et al. 2019)."""

from dataclasses import dataclass

import numpy as np

_LEVELS = np.linspace(0, 1, 1001)


@dataclass(frozen=True)
class Repair:
    """Each group's quantiles of the score, and their barycentre's, at evenly spaced levels."""

    quantiles: np.ndarray
    barycentre: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, codes: np.ndarray, weight: np.ndarray, groups: int) -> "Repair":
        def quantiles_of(rows: np.ndarray) -> np.ndarray:
            return np.quantile(scores[rows], _LEVELS, weights=weight[rows], method="inverted_cdf")

        totals = np.bincount(codes[codes >= 0], weight[codes >= 0], minlength=groups)
        # A group that is absent from a fold is mapped like the whole.
        quantiles = np.array([quantiles_of((codes == a) | (totals[a] == 0)) for a in range(groups)])
        shares = totals if totals.any() else np.ones(groups)
        # The Wasserstein-2 barycentre. The order-1 one is just the majority's distribution when
        # there are two groups, which costs more accuracy.
        return cls(quantiles, np.average(quantiles, axis=0, weights=shares))

    def apply(self, scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
        mapped, levels = np.empty(len(scores)), np.linspace(0, 1, len(self.barycentre))
        for code, own in enumerate(self.quantiles):
            # People with one score stay together, at the middle of their levels.
            values, which = np.unique(own, return_inverse=True)
            middles = np.bincount(which, levels) / np.bincount(which)
            rows = codes == code
            mapped[rows] = np.interp(
                np.interp(scores[rows], values, middles), levels, self.barycentre
            )
        return mapped
