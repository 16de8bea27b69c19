"""Any function of truths and predictions as rates, with the covariance of seeded resamples."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fairgap.core.errors import InputError
from fairgap.core.progress import track
from fairgap.core.units import Unit
from fairgap.measures.measure import Measure
from fairgap.measures.rates import Rates


def function_measure(name: str) -> Measure:
    """A user's function as a measure. Nobody has said its unit, or which way is good."""
    return Measure(
        name,
        name.replace("_", " "),
        (),
        lambda d, y, s: s,
        unit=Unit(),
        has_direction=False,
        counted="rows that it accepts",
    )


@dataclass(frozen=True)
class MetricFunction:
    """A user's metric with its arguments, to be called on some of the rows."""

    name: str
    call: Callable[..., float]
    truth: np.ndarray | None
    predictions: np.ndarray
    weight: np.ndarray | None

    def __post_init__(self) -> None:
        if self.weight is None:
            return
        parameters = inspect.signature(self.call).parameters
        is_open = any(given.kind == given.VAR_KEYWORD for given in parameters.values())
        if not (is_open or "sample_weight" in parameters):
            raise InputError(f"{self.name} takes no sample_weight, so it cannot be weighted.")

    def __call__(self, rows: np.ndarray) -> float:
        """NaN where it refuses these rows, as many do those of one class."""
        if not len(rows):
            return np.nan
        weights = {} if self.weight is None else {"sample_weight": self.weight.take(rows)}
        truth = None if self.truth is None else self.truth.take(rows)
        try:
            value = self.call(truth, self.predictions.take(rows), **weights)
        except (ValueError, ZeroDivisionError):
            return np.nan
        if np.ndim(value):
            raise InputError(f"{self.name} must return one number.")
        return float(value)


def bootstrap(
    function: MetricFunction,
    members: list[np.ndarray],
    clusters: np.ndarray | None,
    resamples: int,
    seed: int,
) -> Rates:
    """The metric in each group, with its bootstrap covariance. `members` has each group's rows."""
    random = np.random.default_rng(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        estimates = np.array([function(rows) for rows in members])
        rounds = track(range(resamples), "Resampling")
        draws = np.array([[*map(function, _resampled(members, clusters, random))] for _ in rounds])
        deviations = np.nan_to_num(draws - np.nanmean(draws, axis=0))
    usable = np.maximum(np.sum(~np.isnan(draws), axis=0) - 1, 0)
    deviations /= np.sqrt(np.maximum(usable, 1))
    rows = np.array([len(group) for group in members], float)
    units = rows if clusters is None else np.array([len(set(clusters[group])) for group in members])
    covariance = deviations.T @ deviations
    if clusters is None:
        covariance = np.diag(np.diag(covariance))
    covariance[np.isnan(estimates)] = np.nan
    return Rates(estimates, covariance, rows, rows, units, np.minimum(units - 1.0, usable), False)


def _resampled(
    members: list[np.ndarray], clusters: np.ndarray | None, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Rows within each group, or else whole clusters, which may span groups."""
    if clusters is None:
        return (rows.take(random.integers(len(rows) or 1, size=len(rows))) for rows in members)
    size = clusters.max() + 1
    times = np.bincount(random.integers(size, size=size), minlength=size)
    return (np.repeat(rows, times[clusters[rows]]) for rows in members)
