"""How a concluded gap changed from an earlier table, which may hold some of the same people."""

from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion, conclude
from fairgap.measures.comparison import Comparison, Gap
from fairgap.measures.derived import change_in_gap, two_periods
from fairgap.measures.intervals import Estimates, difference

# A change below this share of the gap's own error is rounding, which has a sign.
_ROUNDING = 1e-6


def conclude_change(
    now: Conclusion, before: Conclusion, confidence: float, contrast: str = "difference"
) -> Conclusion:
    """This time's gap less last time's. It is clear if it is by each method that either rests on.

    Both conclusions must be of the same group and reference. `confidence` is used as it is given.
    """
    changes = []
    for method in {**now.by_method, **before.by_method}:
        gap, earlier = (side.by_method.get(method, side.gap) for side in (now, before))
        change = _change(gap, earlier, confidence, contrast)
        changes.append(_as_comparison(gap, change, method, confidence))
    [conclusion] = conclude(changes)
    return conclusion


def _as_comparison(gap: Gap, change: Estimates, method: str, confidence: float) -> Comparison:
    comparison, pair = gap.comparison, [gap.at, gap.comparison.reference]
    return Comparison(
        comparison.attribute,
        comparison.measure,
        method,
        labels=[gap.group, gap.reference],
        reference=1,
        source={"difference": change.take([0, 0])},
        confidence=confidence,
        raw=(comparison.raw or comparison.rates).take(pair),
    )


def _change(now: Gap, before: Gap, confidence: float, contrast: str) -> Estimates:
    """Its first entry is the group's."""
    gaps = now, before
    own = [_restated(gap, confidence, contrast) for gap in gaps]
    if now.comparison.adjusted:
        covariance = _correlation(*(_influence(gap, gap.at) for gap in gaps)) * now.se * before.se
        change = difference(own[0], own[1], np.nan_to_num([covariance]))
    elif now.comparison.measure.is_per_head:
        # The delta method would lose the exact limits that a few events need.
        change = difference(own[0], own[1], np.zeros(1))
    else:
        pairs = [[gap.at, gap.comparison.reference] for gap in gaps]
        rates = [gap.comparison.rates.take(pair) for gap, pair in zip(gaps, pairs, strict=True)]
        later, earlier = (
            [_influence(gap, column) for column in pair]
            for gap, pair in zip(gaps, pairs, strict=True)
        )
        correlation = np.array([[_correlation(a, b) for b in earlier] for a in later])
        both = two_periods(rates[0], rates[1], correlation)
        change = change_in_gap(both, 1, contrast, confidence)
    if abs(change.estimate[0]) <= _ROUNDING * own[0].se[0]:
        low, high = np.minimum(change.low, 0), np.maximum(change.high, 0)
        return replace(change, estimate=0 * change.estimate, low=low, high=high)
    return change


def _restated(gap: Gap, confidence: float, contrast: str) -> Estimates:
    return gap.comparison.at_confidence(confidence).contrasts[contrast].take([gap.at])


def _influence(gap: Gap, column: int) -> pl.DataFrame | None:
    """A median's rests on the few people who cross it, which is too little to narrow a change."""
    comparison = gap.comparison
    if comparison.influence is None or comparison.measure.estimator:
        return None
    return comparison.influence(column)


def _correlation(first: pl.DataFrame | None, second: pl.DataFrame | None) -> float:
    """Of two estimates, through the clusters that both draw on. A blank name matches none."""
    if first is None or second is None:
        return 0.0
    shared = first.join(second, "cluster", maintain_order="left")
    product = shared["influence"].to_numpy() @ shared["influence_right"].to_numpy()
    scale = np.prod([np.linalg.norm(side["influence"].to_numpy()) for side in (first, second)])
    return float(product / scale) if scale > 0 else 0.0
