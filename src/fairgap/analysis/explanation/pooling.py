"""One explanation from those of several draws, by Rubin's rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairgap.analysis.explanation.explanation import Explanation
from fairgap.impute.pooling import pool
from fairgap.measures.comparison import Comparison
from fairgap.measures.intervals import Estimates, critical_value
from fairgap.regression.coefficients import Coefficients


def pooled(draws: Sequence[Explanation]) -> Explanation:
    """What is said of the controls comes from the first. Any draw can leave a gap undefined."""
    first = draws[0]
    if len(draws) == 1:
        return first
    odds = [draw.gap.odds_to_reverse for draw in draws if draw.gap.odds_to_reverse is not None]
    later = (finding for draw in draws[1:] for finding in draw.findings)
    unsettled = (finding for finding in later if finding.facts.get("cause") == "unsettled")
    tables = [draw.coefficients for draw in draws if draw.coefficients]
    return replace(
        first,
        findings=list(dict.fromkeys([*first.findings, *unsettled])),
        gap=replace(
            _pooled_comparison([draw.gap for draw in draws]),
            odds_to_reverse=np.sort(odds, axis=0)[len(odds) // 2] if odds else None,
        ),
        steps=list(map(_pooled_comparison, zip(*(draw.steps for draw in draws), strict=False))),
        parts=list(map(_pooled_comparison, zip(*(draw.parts for draw in draws), strict=False))),
        coefficients=_pooled_coefficients(tables) if tables else None,
    )


def _pooled_comparison(draws: Sequence[Comparison]) -> Comparison:
    contrasts = {}
    for contrast in draws[0].contrasts:
        # Figures × draws × groups
        figures = np.stack([list(vars(draw.contrasts[contrast]).values()) for draw in draws], 1)
        if contrast == "difference":
            contrasts[contrast] = _pooled_estimates(*figures, confidence=draws[0].confidence)
            continue
        with np.errstate(divide="ignore", over="ignore"):
            estimate, low, high = np.log(figures[[0, 2, 3]])
            logs = _pooled_estimates(
                estimate, figures[1], low, high, confidence=draws[0].confidence
            )
            estimate, low, high = np.exp([logs.estimate, logs.low, logs.high])
        contrasts[contrast] = Estimates(estimate, logs.se, low, high)
    return replace(draws[0], source=contrasts)


def _pooled_estimates(*figures: np.ndarray, confidence: float) -> Estimates:
    """Each end is pooled from its own distance, which keeps a small group's lopsided interval."""
    estimate, se, low, high = figures
    with np.errstate(invalid="ignore"):
        spreads = np.array([estimate - low, high - estimate]) / critical_value(confidence)
        below, above = (pool(estimate, spread**2, confidence=confidence) for spread in spreads)
    return Estimates(below.estimate, pool(estimate, se**2).se, below.low, above.high)


def _pooled_coefficients(draws: Sequence[Coefficients]) -> Coefficients:
    first = draws[0]
    figures = np.full((2, len(draws), len(first.terms)), np.nan)
    for number, draw in enumerate(draws):
        # A draw may lack a rare level, or measure its levels from another.
        places = {term: at for at, term in enumerate(zip(draw.terms, draw.baselines, strict=True))}
        for at, term in enumerate(zip(first.terms, first.baselines, strict=True)):
            if term in places:
                figures[:, number, at] = draw.estimate[places[term]], draw.variance[places[term]]
    terms = pool(*figures, df=first.freedom)
    return replace(
        first,
        estimate=terms.estimate,
        variance=terms.total,
        freedom=terms.df,
        r_squared=float(np.mean([draw.r_squared for draw in draws])),
    )
