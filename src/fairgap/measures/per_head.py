"""Events for each head of a population that is fixed, and is not in the table."""

from collections.abc import Sequence

import numpy as np

from fairgap.measures.measure import Measure
from fairgap.measures.rates import Rates, cross_products
from fairgap.measures.tally import Matrix, Tally, scaled


def head_rates(tally: Tally, matrix: Matrix, measure: Measure, heads: np.ndarray) -> Rates:
    """A rate for each column. Events, or their clusters, arrive as a Poisson process does.

    >>> from fairgap.measures.definitions import MEASURES
    >>> stops = Tally.of_rows(decision=np.ones(4))
    >>> rates = head_rates(stops, np.ones((4, 1)), MEASURES["rate_per_head"], np.array([2.0]))
    >>> rates.estimate, rates.se
    (array([2.]), array([1.]))
    """
    is_event, is_counted = measure.terms(tally)
    events = scaled(matrix, is_event[:, None])
    per_head = np.divide(1, heads, out=np.full(len(heads), np.nan), where=heads > 0)
    # Estimated memberships can be negative.
    estimate = np.maximum(tally.weight @ events, 0) * per_head
    covariance = cross_products(tally, events) * np.outer(per_head, per_head)
    # A group with no event shows no spread, so it takes that of the rows in general.
    usual_weight = tally.weight_squared.sum() / (tally.weight.sum() or 1)
    size = _exposure(estimate, np.diag(covariance), heads / (usual_weight or 1))
    rows, freedom = (tally.rows * is_counted) @ matrix, np.full(len(heads), np.inf)
    return Rates(estimate, covariance, rows, heads, size, freedom, False, is_per_head=True)


def pool_head_rates(strata: Sequence[Rates], group: int, reference: int) -> tuple[Rates, int]:
    """A pair's rates with Mantel and Haenszel's weights, and how many strata have both."""
    pairs = [rates.take([group, reference]) for rates in strata]
    pairs = [pair for pair in pairs if pair.weight.all()]
    weights = np.array([pair.weight.prod() / pair.weight.sum() for pair in pairs])
    estimate, covariance = np.full(2, 0.0 if pairs else np.nan), np.zeros((2, 2))
    rows, heads = np.zeros(2), np.zeros(2)
    for pair, weight in zip(pairs, weights / weights.sum(), strict=True):
        estimate += weight * pair.estimate
        covariance += weight**2 * pair.covariance
        rows, heads = rows + pair.rows, heads + pair.weight
    size, freedom = _exposure(estimate, np.diag(covariance), heads), np.full(2, np.inf)
    pooled = Rates(estimate, covariance, rows, heads, size, freedom, False, is_per_head=True)
    return pooled, len(pairs)


def _exposure(rate: np.ndarray, variance: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The heads among whom a plain count of events would have this variance."""
    return np.divide(rate, variance, out=otherwise * 1.0, where=(rate > 0) & (variance > 0))
