"""The tests that courts and regulators ask of two selection rates. Rows must be independent."""

import math
from dataclasses import dataclass

import numpy as np

from fairgap.measures.rates import Rates


@dataclass(frozen=True)
class Significance:
    """`z` is negative, and `shortfall` positive, where the group is selected less often."""

    z: float
    fisher_p: float
    shortfall: float


def selections(rates: Rates) -> np.ndarray:
    """How many of each group were selected, and of how many, from unweighted rates."""
    return np.rint([np.nan_to_num(rates.estimate) * rates.rows, rates.rows]).astype(int)


def two_by_two(
    selected: int, total: int, reference_selected: int, reference_total: int
) -> Significance:
    """The two-standard-deviation test, Fisher's two-sided test and the shortfall in people."""
    hits, size, others = int(selected), int(total), int(reference_total)
    if not (size and others):
        return Significance(math.nan, math.nan, math.nan)
    all_hits, everyone = hits + int(reference_selected), size + others
    # In whole numbers, so that equal rates give exactly zero.
    excess = (hits * everyone - size * all_hits) / everyone
    spread = math.sqrt(size * others * all_hits * (everyone - all_hits) / everyone**3)
    return Significance(
        z=excess / spread if spread else math.nan,
        fisher_p=_fisher(hits, size, others, all_hits, spread),
        shortfall=-excess if excess else 0.0,
    )


def _fisher(hits: int, size: int, others: int, all_hits: int, spread: float) -> float:
    """The chance of a table with these margins that is no more likely than the one seen."""
    # Beyond this reach a table's probability is below the smallest float.
    centre, reach = size * all_hits // (size + others), int(45 * spread) + 400
    first = max(0, all_hits - others, centre - reach)
    last = min(size, all_hits, centre + reach)
    if not first <= hits <= last:
        return 0.0
    # Ratios of neighbouring tables keep the digits that differences of log-factorials lose.
    k = np.arange(first, last, dtype=float)
    steps = np.log((size - k) * (all_hits - k) / ((k + 1) * (others - all_hits + k + 1)))
    log_chance = np.concatenate([[0.0], np.cumsum(steps)])
    chance = np.exp(log_chance - log_chance.max())
    as_extreme = log_chance <= log_chance[hits - first] + 1e-7
    return float(min(chance[as_extreme].sum() / chance.sum(), 1))


def is_below_four_fifths(selected: int, total: int, best_selected: int, best_total: int) -> bool:
    """The four-fifths rule (29 CFR 1607.4(D)) in whole numbers, so 60% against 75% passes."""
    return 5 * int(selected) * int(best_total) < 4 * int(best_selected) * int(total)


def one_person_flips(selected: int, total: int, best_selected: int, best_total: int) -> bool:
    """Whether moving one selection from the best group to this one would put this one ahead."""
    hits, size, best, others = map(int, (selected, total, best_selected, best_total))
    can_move = hits < size and best > 0
    return can_move and hits * others <= best * size and (hits + 1) * others > (best - 1) * size
