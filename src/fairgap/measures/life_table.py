"""A funnel from first to last where people leave: the product of its stages' pass rates, each
among those who were judged at it (Kaplan and Meier 1958).
"""

from dataclasses import replace

import numpy as np

from fairgap.measures.measure import Measure
from fairgap.measures.tally import Matrix, Tally, scaled


def needs_life_table(tally: Tally, measure: Measure) -> bool:
    return tally.stages is not None and measure.needs == ("decision",)


def moving_terms(tally: Tally, measure: Measure) -> tuple[np.ndarray, np.ndarray]:
    """`Measure.terms`, for which way a row moves its group. A leaver has only passed stages."""
    if needs_life_table(tally, measure):
        assert tally.decision is not None
        tally = tally.deciding(np.where(tally.has_left, 1.0, tally.decision))
    return measure.terms(tally)


def life_table_rates(tally: Tally, matrix: Matrix, measure: Measure) -> np.ndarray:
    """The estimates alone, which are quicker."""
    return _oriented(measure, _through(*_sums(tally, matrix)))


def linearise_life_table(
    tally: Tally, matrix: Matrix, measure: Measure, subset: str
) -> tuple[np.ndarray, Matrix, Matrix]:
    """The influences give Greenwood's variance, and allow for weights and clusters."""
    assert tally.stages is not None
    matrix = scaled(matrix, tally.in_subset(subset)[:, None].astype(float))
    passed, judged = _sums(tally, matrix)
    pass_rates = _share(passed, judged)
    # Those who stay stand for those who left, so a rate of 0 or 1 is no surer than they make it.
    stands_for = np.cumprod(_share(np.vstack([judged[:1], passed[:-1]]), judged), axis=0)
    influence, counted = matrix * 0.0, matrix * 0.0
    for stage, decisions in enumerate(tally.stages.T):
        passes, fails = (scaled(matrix, (decisions == side)[:, None] * 1.0) for side in (1, 0))
        slope = _share(np.delete(pass_rates, stage, axis=0).prod(axis=0), judged[stage])
        influence += scaled(passes, slope * (1 - pass_rates[stage]))
        influence -= scaled(fails, slope * pass_rates[stage])
        counted += scaled(fails + passes if stage == len(judged) - 1 else fails, stands_for[stage])
    counted = scaled(counted, _share(tally.assessed_rows @ matrix, tally.rows @ counted))
    direction = _oriented(measure, np.ones(1)) - _oriented(measure, np.zeros(1))
    return _oriented(measure, _through(passed, judged)), influence * direction[0], counted


def stayers(tally: Tally, matrix: Matrix, subset: str) -> np.ndarray:
    """The fewest of each group who were judged at a stage that half or more had left before.

    Infinite where most stayed, since the group's own size then says what its rate rests on.
    """
    passed, judged = _sums(replace(tally, weight=tally.rows * tally.in_subset(subset)), matrix)
    stayed = np.cumprod(_share(judged[1:], passed[:-1]), axis=0)
    return np.where((passed[:-1] > 0) & (stayed <= 0.5), judged[1:], np.inf).min(axis=0)


def _sums(tally: Tally, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Stages × groups: the weight that passed, and that was judged."""
    assert tally.stages is not None
    passed, failed = (((side == tally.stages.T) * tally.weight) @ matrix for side in (1, 0))
    return passed, passed + failed


def _through(passed: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """Undefined where all who reached a stage left, unless nobody got that far."""
    is_judged = judged > 0
    is_defined = is_judged.all(axis=0) | (is_judged & (passed <= 0)).any(axis=0)
    return np.where(is_defined, _share(passed, judged).prod(axis=0), np.nan)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(whole.shape), where=whole > 0)


def _oriented(measure: Measure, through: np.ndarray) -> np.ndarray:
    """The share who get through, or who do not."""
    blank = np.full_like(through, np.nan)
    return np.asarray(measure.numerator(through, blank, blank))
