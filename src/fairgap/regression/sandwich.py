"""Robust variances for a regression on groups, with corrections for small groups.

Every estimate is treated as a sum of outcomes, each times a sensitivity: one person's, for each
layer and row. A row's layers are summed before anything is squared.
"""

from dataclasses import dataclass

import numpy as np

from fairgap.regression.fit import Fit
from fairgap.regression.sample import Sample


@dataclass(frozen=True)
class Sandwich:
    """A fit's robust variances, with corrections for small groups."""

    fit: Fit
    # Residuals, enlarged by what the fit took out of them.
    residuals: np.ndarray
    # Each row's cell of group × cluster, and each cell's group.
    cells: np.ndarray
    cell_groups: np.ndarray

    @classmethod
    def of(cls, fit: Fit) -> "Sandwich":
        """HC2; with clusters, a row's leverage is at least its cluster's share of its group."""
        sample, leverage = fit.sample, fit.leverage
        groups = sample.likeliest
        cells, cell_groups = np.arange(len(groups)), groups
        if sample.clusters is not None:
            keys, cells = np.unique(groups * len(groups) + sample.clusters, return_inverse=True)
            cell_groups = keys // len(groups)
            information = np.abs(np.sum(sample.mass * fit.variances, axis=0))
            whole = np.maximum(np.bincount(groups, information), 1e-300)
            leverage = np.maximum(leverage, np.bincount(cells, information)[cells] / whole[groups])
        residuals = fit.residuals / np.sqrt(np.maximum(1 - leverage, 1e-4))
        return cls(fit, residuals, cells, cell_groups)

    def influence(self, sensitivity: np.ndarray) -> np.ndarray:
        """Each cluster's influence on an estimate. Their squares add up to its robust variance."""
        return cluster_influences(self.fit.sample, sensitivity * self.residuals)

    def model_variance(self, sensitivity: np.ndarray) -> float:
        """The variance if rows were independent and the logistic model right."""
        return float(self._model_parts(sensitivity).sum())

    def freedom(self, sensitivity: np.ndarray) -> float:
        """Welch's degrees of freedom, from each group's effective number of clusters."""
        sample = self.fit.sample
        if sample.binary and sample.clusters is None:
            return np.inf
        parts = self._model_parts(sensitivity)
        if not parts.sum() > 0:
            return np.inf
        parts /= parts.sum()
        by_cell = np.bincount(self.cells, parts)
        units = sample.count if sample.clusters is None else 1
        shares, squares = (np.bincount(self.cell_groups, x) for x in (by_cell, by_cell**2 / units))
        shares, squares = shares[shares > 1e-6], squares[shares > 1e-6]
        welch = 1 / np.sum(shares**2 / np.maximum(shares**2 / squares - 1, 1e-300))
        if sample.clusters is None:
            return float(welch)
        # Groups that share clusters do not add to each other's degrees of freedom.
        return float(min(welch, 1 / np.sum(np.bincount(sample.clusters, parts) ** 2) - 1))

    def worst_design_effect(self, rows: np.ndarray) -> float:
        """How much clustering would add to the variance of these rows' mean, were it total."""
        sample = self.fit.sample
        if sample.clusters is None:
            return 1.0
        weight, count = sample.weight[rows], sample.count[rows]
        by_cluster = np.bincount(sample.clusters[rows], weight * count)
        return float(by_cluster @ by_cluster / (weight**2 @ count))

    def _model_parts(self, sensitivity: np.ndarray) -> np.ndarray:
        spread = np.sum(sensitivity * np.sqrt(self.fit.variances), axis=0)
        return spread**2 * self.fit.sample.count


def cluster_influences(sample: Sample, influences: np.ndarray) -> np.ndarray:
    """Sum the influences of layers × rows into terms whose squares add up to the variance."""
    if sample.correction:
        influences = sample.correction((influences / sample.weight).T).T * sample.weight
    by_row = influences.sum(axis=0)
    if sample.clusters is None:
        return by_row * np.sqrt(sample.count)
    return np.bincount(sample.clusters, by_row * sample.count)
