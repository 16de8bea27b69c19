"""Each group's median score, for any memberships, with Woodruff's (1952) influence."""

import numpy as np

from fairgap.measures.rates import cross_products
from fairgap.measures.tally import Matrix, Tally

# The slope of the quantile function is taken across this many standard errors on each side.
_REACH = 1.96
_FEW_STEPS = 4
# Shares that differ by less than this differ by rounding alone.
ROUNDING = 1e-12


def median(tally: Tally, counted: Matrix) -> tuple[np.ndarray, Matrix]:
    """Each group's weighted median score, with Woodruff's (1952) influence."""
    from scipy.sparse import csc_array

    scores, ranks = tally.score_ranks
    influence = csc_array(counted, dtype=float, copy=True)
    medians = np.full(counted.shape[1], np.nan)
    entries = [slice(*ends) for ends in zip(influence.indptr, influence.indptr[1:], strict=False)]
    distributions = {}
    for group, part in enumerate(entries):
        cells = influence.indices[part]
        mass = np.bincount(ranks[cells], tally.weight[cells] * influence.data[part], len(scores))
        if (total := mass.sum()) <= 0:
            influence.data[part] = 0
            continue
        # Estimated memberships can be negative, and a distribution function cannot fall.
        seen = np.flatnonzero(mass)
        distributions[group] = scores[seen], np.maximum.accumulate(np.cumsum(mass[seen])) / total
        medians[group] = _quantile(*distributions[group], 0.5)
        influence.data[part] *= (0.5 - (scores[ranks[cells]] <= medians[group])) / total
    errors = np.sqrt(np.diag(cross_products(tally, influence.tocsr())))
    for group, distribution in distributions.items():
        influence.data[entries[group]] *= _slope(*distribution, medians[group], errors[group])
    return medians, influence.toarray() if isinstance(counted, np.ndarray) else influence.tocsr()


def _quantile(scores: np.ndarray, shares: np.ndarray, share: float) -> float:
    """A distribution's quantile: halfway between two scores if exactly `share` lies below."""
    places = np.searchsorted(shares, [share - ROUNDING, share + ROUNDING])
    return float(scores[np.minimum(places, len(scores) - 1)].mean())


def _slope(scores: np.ndarray, shares: np.ndarray, middle: float, error: float) -> float:
    if not error:
        return 0.0
    reach = _REACH * error
    below = middle - _quantile(scores, shares, 0.5 - reach)
    above = _quantile(scores, shares, 0.5 + reach) - middle
    # Among tied scores, as on a scale of ten, the median moves a whole step or not at all. Half
    # a step each way would call two equal medians clearly different.
    steps = np.count_nonzero(abs(shares - 0.5) <= reach)
    return (max(below, above) if steps <= _FEW_STEPS else (below + above) / 2) / reach
