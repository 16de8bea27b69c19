"""Measures of a score that rest on its ranks: AUC, calibration and the median."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fairgap.measures.rates import cross_products
from fairgap.measures.tally import Matrix, Tally, dense, side_by_side

# A score with no more values than this keeps each as a step. Any other is cut into tenths.
MOST_STEPS = 20
# Fewer people show too little of their own spread, and borrow everyone's.
_FEWEST_IN_STEP = 10

# The slope of the quantile function is taken across this many standard errors on each side.
_REACH = 1.96
_FEW_STEPS = 4
# Shares that differ by less than this differ by rounding alone.
ROUNDING = 1e-12


@dataclass(frozen=True)
class RankedClass:
    """Some cells of one truth, and how much of each belongs to the people in question."""

    cells: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, tally: Tally, shares: np.ndarray, truth: int) -> "RankedClass":
        cells = np.flatnonzero((shares != 0) & (tally.truth == truth))
        return cls(cells, shares[cells])


def auc(tally: Tally, counted: Matrix) -> tuple[np.ndarray, Matrix]:
    """Each group's area under the ROC curve, with DeLong's influence."""
    groups = range(counted.shape[1])
    return cross_auc(tally, counted, [(group, group) for group in groups])


def cross_auc(
    tally: Tally, counted: Matrix, pairs: list[tuple[int, int]]
) -> tuple[np.ndarray, Matrix]:
    """How often the first group's favourable truths outscore the second's unfavourable ones."""
    scores, ranks = tally.score_ranks
    columns = _by_column(counted)
    areas, influences = np.full(len(pairs), np.nan), []
    for pair, (first, second) in enumerate(pairs):
        sides = (
            RankedClass.of(tally, _column(columns, first), 1),
            RankedClass.of(tally, _column(columns, second), 0),
        )
        influence = np.zeros(len(ranks))
        masses = [tally.weight[side.cells] * side.shares for side in sides]
        if min(mass.sum() for mass in masses) > 0:
            good, bad = (ranks[side.cells] for side in sides)
            placements = (
                _shares_below(good, bad, masses[1], len(scores)),
                1 - _shares_below(bad, good, masses[0], len(scores)),
            )
            areas[pair] = masses[0] @ placements[0] / masses[0].sum()
            for side, mass, placement in zip(sides, masses, placements, strict=True):
                scale = _bessel(tally, side, mass.sum()) * _without_correction(tally) / mass.sum()
                influence[side.cells] = side.shares * (placement - areas[pair]) * scale
        influences.append(_stored_like(-influence if tally.low_scores_win else influence, counted))
    return 1 - areas if tally.low_scores_win else areas, side_by_side(influences)


def score_steps(tally: Tally) -> np.ndarray:
    """Each cell's tenth of the scores, or its own value if there are few, counted from 0."""
    scores, ranks = tally.score_ranks
    is_scored = ~np.isnan(scores)
    if is_scored.sum() <= MOST_STEPS:
        return ranks
    mass = np.bincount(ranks, tally.weight) * is_scored
    middles = (np.cumsum(mass) - mass / 2) / mass.sum()
    return np.unique(np.minimum(middles * 10, 9).astype(int), return_inverse=True)[1][ranks]


def calibration(tally: Tally, counted: Matrix) -> tuple[np.ndarray, Matrix]:
    """Each group's rate of favourable truths, were its scores spread as everyone's are.

    A group that lacks some step is compared with everyone in the steps that it has.
    """
    steps, outcomes = score_steps(tally), tally.outcomes
    truth = np.nan_to_num(outcomes["truth"])
    everyone = tally.weight * ~np.isnan(outcomes["truth"] + outcomes["score"])
    pooled = np.bincount(steps, everyone)
    pooled_rates = _ratio(np.bincount(steps, everyone * truth), pooled)
    levels, influences = np.full(counted.shape[1], np.nan), []
    columns = _by_column(counted)
    for group in range(counted.shape[1]):
        shares = _column(columns, group)
        mass = np.bincount(steps, tally.weight * shares)
        rates = _ratio(np.bincount(steps, tally.weight * shares * truth), mass)
        standard = _ratio(pooled * (mass > 0), pooled @ (mass > 0))
        if standard.any():
            levels[group] = everyone @ truth / everyone.sum() + standard @ (rates - pooled_rates)
        is_few = np.bincount(steps, tally.rows * shares) < _FEWEST_IN_STEP
        residuals = truth - np.where(is_few, pooled_rates, rates)[steps]
        influence = shares * residuals * _ratio(standard, mass)[steps] * _without_correction(tally)
        influences.append(_stored_like(influence, counted))
    return levels, side_by_side(influences)


def _shares_below(asked: np.ndarray, ranks: np.ndarray, mass: np.ndarray, size: int) -> np.ndarray:
    """The share of the mass below each of the `asked` ranks. Ties count half."""
    at_rank = np.bincount(ranks, mass, size)
    tied = at_rank[asked]
    return (np.cumsum(at_rank, out=at_rank)[asked] - tied / 2) / mass.sum()


def _bessel(tally: Tally, side: RankedClass, total: float) -> float:
    """Bessel's correction: DeLong's variances divide by one less than the number of people."""
    people = total**2 / (tally.weight_squared[side.cells] @ side.shares**2)
    return float(np.sqrt(people / (people - 1))) if people > 1.5 else 1.0


def _without_correction(tally: Tally) -> float:
    """The factor that undoes the survey correction, which textbook errors of rows lack."""
    return 1.0 if tally.cluster is not None else float(np.sqrt(1 - 1 / max(tally.units, 2)))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)


def _by_column(matrix: Matrix) -> Matrix:
    return matrix if isinstance(matrix, np.ndarray) else matrix.tocsc()


def _column(matrix: Matrix, column: int) -> np.ndarray:
    return dense(matrix[:, column : column + 1])[:, 0]


def _stored_like(column: np.ndarray, matrix: Matrix) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return column[:, None]
    from scipy.sparse import csc_array

    cells = np.flatnonzero(column)
    return csc_array((column[cells], cells, [0, len(cells)]), shape=(len(column), 1))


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
    if below == above == 0:
        return _spread_in_tie(scores, shares, middle, error) / error
    # Among tied scores, as on a scale of ten, the median moves a whole step or not at all. Half
    # a step each way would call two equal medians clearly different.
    steps = np.count_nonzero(abs(shares - 0.5) <= reach)
    return (max(below, above) if steps <= _FEW_STEPS else (below + above) / 2) / reach


def _spread_in_tie(scores: np.ndarray, shares: np.ndarray, middle: float, error: float) -> float:
    """The standard error of a median that only an unusual sample would move to the next score."""
    place = int(np.searchsorted(scores, middle))
    near = slice(max(place - 1, 0), place + 1)
    # The next score may be a wild one.
    steps = np.minimum(np.diff(scores)[near], abs(middle) or np.inf)
    chances = ndtr(-abs(shares[:-1][near] - 0.5) / error)
    return float(np.max(steps * np.maximum(np.sqrt(chances), error), initial=0))
