"""Alerts that stay valid however often they are looked for: a bet on every starting period."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import logsumexp

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.requirements import Requirement, judged_pairs
from fairgap.core.records import tidy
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


@dataclass(frozen=True)
class Watch:
    """One requirement between one pair of groups."""

    timeline: Timeline
    requirement: Requirement
    group: int
    reference: int
    periods: Sequence[str]
    # Each period's E as a share of what raises an alert, in logarithms.
    progress: np.ndarray

    @property
    def keys(self) -> dict[str, str]:
        names = self.timeline.whole.main.names
        pair = {"group": names[self.group], "reference": names[self.reference]}
        return {"attribute": self.timeline.whole.name, "requirement": str(self.requirement), **pair}


def watches(
    timelines: Sequence[Timeline],
    calendar: Calendar,
    wanted: Sequence[Requirement],
    method: str,
    confidence: float,
) -> Iterator[Watch]:
    """A watch for each requirement and pair. They share the chance of a false alert equally."""
    watched = [
        (timeline, requirement, pair)
        for requirement in wanted
        for timeline in timelines
        for pair in judged_pairs(
            timeline.judged,
            timeline.whole.main.reference,
            timeline.whole.reference_named,
            requirement,
        )
    ]
    ended = [at for at, status in enumerate(calendar.statuses) if status != PARTIAL]
    for timeline, requirement, pair in watched:
        judged = [at for at in ended if at >= timeline.first]
        least, most = requirement.allowed
        sides = [(sign, limit) for sign, limit in ((-1, least), (1, most)) if np.isfinite(limit)]
        bets = [
            log_evidence(
                [_breach(timeline.periods[at], requirement, pair, method, *side) for at in judged]
            )
            for side in sides
        ]
        level = bonferroni(confidence, len(watched) * len(sides))
        progress = np.max(bets, axis=0) + np.log1p(-level)
        yield Watch(timeline, requirement, *pair, [calendar.names[at] for at in judged], progress)


def evidence_frame(watched: Sequence[Watch]) -> pl.DataFrame:
    records = (
        watch.keys | {"period": period, "progress": np.exp(min(progress, _LARGEST_LOG))}
        for watch in watched
        for period, progress in zip(watch.periods, watch.progress, strict=True)
    )
    return tidy(records, SCHEMAS["evidence"])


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
