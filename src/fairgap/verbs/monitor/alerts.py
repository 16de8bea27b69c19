"""Alerts that stay valid however often they are looked for: a bet on every starting period."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import logsumexp

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.requirements import Requirement
from fairgap.core.records import Stack
from fairgap.measures.intervals import Estimates, critical_value, difference, rate_intervals
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.rates import Rates
from fairgap.verbs.monitor.calendar import PARTIAL, Calendar
from fairgap.verbs.monitor.periods import Timeline
from fairgap.verbs.monitor.result import SCHEMAS

STAKES = np.array([0.5, 1, 2, 4])
# Half of the starting capital goes to the first this many periods.
HORIZON = 12
_LEVEL = 0.95
# Beyond this, a float overflows.
_LARGEST_LOG = 700


def log_evidence(z: Sequence[float]) -> np.ndarray:
    """The logarithm of E after each period. A period whose z is NaN takes no bet.

    >>> np.exp(log_evidence([0, 1, 2, 3, 3])).round(3).tolist()
    [0.954, 0.972, 1.484, 20.487, 899.944]
    """
    capital, evidence = np.full(len(STAKES), -np.inf), []
    for period, score in enumerate(z, 1):
        fresh = HORIZON / ((period + HORIZON - 1) * (period + HORIZON))
        capital = np.logaddexp(capital, np.log(fresh)) + np.nan_to_num(
            STAKES * score - STAKES**2 / 2
        )
        unspent = np.log(HORIZON / (period + HORIZON))
        evidence.append(np.logaddexp(logsumexp(capital) - np.log(len(STAKES)), unspent))
    return np.array(evidence)


def evidence_frame(
    timelines: Sequence[Timeline],
    calendar: Calendar,
    wanted: Sequence[Requirement],
    method: str,
    confidence: float,
) -> pl.DataFrame:
    """Each period's E as a share of what raises an alert, for each requirement and pair of groups.

    They share the chance of a false alert equally.
    """
    watched = [
        (timeline, requirement, pair)
        for requirement in wanted
        for timeline in timelines
        for pair in timeline.pairs(requirement)
    ]
    ended = [at for at, status in enumerate(calendar.statuses) if status != PARTIAL]
    table = Stack(SCHEMAS["evidence"])
    for timeline, requirement, pair in watched:
        judged = [at for at in ended if at >= timeline.first]
        periods = [timeline.periods[at] for at in judged]
        least, most = requirement.allowed
        sides = [(sign, limit) for sign, limit in ((-1, least), (1, most)) if np.isfinite(limit)]
        bets = [
            log_evidence([_breach(part, requirement, pair, method, *side) for part in periods])
            for side in sides
        ]
        alpha = 1 - bonferroni(confidence, len(watched) * len(sides))
        table.add(
            len(judged),
            attribute=timeline.whole.name,
            group=timeline.whole.main.names[pair[0]],
            reference=timeline.whole.main.names[pair[1]],
            requirement=str(requirement),
            period=[calendar.names[at] for at in judged],
            progress=alpha * np.exp(np.max(bets, axis=0).clip(max=_LARGEST_LOG)),
        )
    return table.frame()


def alert_frame(evidence: pl.DataFrame) -> pl.DataFrame:
    """For each group and requirement, the first period in which the evidence sufficed."""
    raised = evidence.filter(pl.col("progress") >= 1).sort("period", maintain_order=True)
    firsts = raised.unique(["attribute", "group", "requirement"], keep="first", maintain_order=True)
    return firsts.drop("progress")


def _methods(part: Attribute, asked: str) -> list[str]:
    """The methods by which a breach must show: with proxies alone, all of them."""
    if asked in part.memberships:
        return [asked]
    if not part.known:
        return list(part.memberships)
    return ["robust" if "robust" in part.memberships else "known"]


def _breach(
    part: Attribute | None,
    wanted: Requirement,
    pair: tuple[int, int],
    method: str,
    sign: int,
    limit: float,
) -> float:
    """How many errors the period lies beyond the limit."""
    if part is None:
        return np.nan
    rates = (part.memberships[name].rates(wanted.measure) for name in _methods(part, method))
    return float(np.fmin.reduce([_z(each, wanted.contrast, pair, sign, limit) for each in rates]))


def _z(rates: Rates, contrast: str, pair: tuple[int, int], sign: int, limit: float) -> float:
    """A z whose error is read off the interval on the limit's side, as small groups need."""
    levels = rate_intervals(rates, _LEVEL)
    group, reference = levels.take([pair[0]]), levels.take([pair[1]])
    factor, offset = (limit, 0.0) if contrast == "ratio" else (1.0, limit)
    if contrast == "ratio" and not reference.estimate[0] >= 0:
        return np.nan
    with np.errstate(invalid="ignore"):
        held_to = Estimates(*(factor * figure for figure in vars(reference).values()))
        gap = difference(group, held_to, factor * rates.covariance[[pair[0]], [pair[1]]])
    beyond = gap.estimate[0] - offset
    reach = gap.estimate[0] - gap.low[0] if beyond > 0 else gap.high[0] - gap.estimate[0]
    return sign * beyond * float(critical_value(_LEVEL)) / reach if 0 < reach < np.inf else np.nan
