"""Alerts that stay valid however often they are looked for: a bet on every starting period."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl
from scipy.special import logsumexp

from fairgap.analysis.verdict.requirements import Requirement
from fairgap.core.records import Stack, tidy
from fairgap.measures.intervals import Estimates, critical_value, difference, rate_intervals
from fairgap.measures.rates import Rates
from fairgap.verbs.monitor.calendar import PARTIAL, Calendar
from fairgap.verbs.monitor.periods import Timeline
from fairgap.verbs.monitor.pools import ENOUGH, Pool, pools
from fairgap.verbs.monitor.result import SCHEMAS

STAKES = np.array([0.5, 1, 2, 4])
# Half of the starting capital goes to the first this many periods.
HORIZON = 12
# A run that leaves a group of this many people unjudged is undecided.
MOST_UNJUDGED = 30
_LEVEL = 0.95
# Beyond this, a float overflows.
_LARGEST_LOG = 700


def log_evidence(z: Iterable[float]) -> np.ndarray:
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
    """One requirement for one pair of groups."""

    timeline: Timeline
    requirement: Requirement
    pair: tuple[int, int]
    pools: Sequence[Pool]
    # For each side of the limit, each pool's z.
    scores: np.ndarray
    # For each side, E as a share of what raises an alert: at the start, and after each pool.
    progress: np.ndarray

    @property
    def keys(self) -> dict[str, str]:
        whole = self.timeline.whole
        group, reference = (whole.main.names[side] for side in self.pair)
        names = {"attribute": whole.name, "group": group, "reference": reference}
        return names | {"requirement": str(self.requirement)}


def watch_all(
    timelines: Sequence[Timeline], wanted: Sequence[Requirement], method: str, confidence: float
) -> Iterator[Watch]:
    """The requirements and the attributes share the chance of a false alert equally."""
    for requirement, timeline in product(wanted, timelines):
        least, most = requirement.allowed
        sides = [(sign, limit) for sign, limit in ((-1, least), (1, most)) if np.isfinite(limit)]
        alpha = (1 - confidence) / (len(wanted) * len(timelines) * len(sides))
        for pair, share in timeline.pairs(requirement).items():
            scores, judged = [], []
            factor = requirement.limit if requirement.contrast == "ratio" else 1
            returning, discounts = _Returning(), []
            for pool in pools(timeline, pair, requirement.measure, method):
                scores.append([_breach(pool, requirement.contrast, *side) for side in sides])
                discounts.append(returning.discount(pool, factor))
                # The influences have served, and are as long as the table.
                judged.append(replace(pool, influence=None))
            z = np.reshape(scores, (-1, len(sides))).T
            logs = np.array([[0, *log_evidence(side * discounts)] for side in z])
            progress = alpha * share * np.exp(logs.clip(max=_LARGEST_LOG))
            yield Watch(timeline, requirement, pair, judged, z, progress)


class _Returning:
    """Shrinks each z so that their sum varies no more than if nobody returned."""

    def __init__(self) -> None:
        # Each cluster's part in that sum so far.
        self.carried: np.ndarray | float = 0.0

    def discount(self, pool: Pool, factor: float) -> float:
        if pool.influence is None:
            return 1.0
        parts = pool.influence @ [1, -factor]
        parts /= np.linalg.norm(parts) or 1
        covariance = max(float(np.sum(self.carried * parts)), 0)
        discount = float(np.hypot(covariance, 1) - covariance)
        self.carried = self.carried + discount * parts
        return discount


def evidence_frame(watches: Sequence[Watch], calendar: Calendar) -> pl.DataFrame:
    """A record for each period that has ended since both groups joined."""
    names, table = calendar.names, Stack(SCHEMAS["evidence"])
    ended = [index for index, status in enumerate(calendar.statuses) if status != PARTIAL]
    for watch in watches:
        start = max(watch.timeline.joined[group] for group in watch.pair)
        periods = [index for index in ended if index >= start]
        firsts = {pool.last: names[pool.first] for pool in watch.pools}
        table.add(
            len(periods),
            **watch.keys,
            period=[names[index] for index in periods],
            judged_from=[firsts.get(index) for index in periods],
            progress=watch.progress.max(axis=0)[np.searchsorted(list(firsts), periods, "right")],
        )
    return table.frame()


def alert_frame(watches: Sequence[Watch], calendar: Calendar) -> pl.DataFrame:
    """For each group and requirement, the first period in which the evidence sufficed."""
    names, records = calendar.names, []
    for watch in watches:
        if len(raised := np.argwhere(watch.progress.T >= 1)):
            needed, side = raised[0]
            onset = _onset(watch.scores[side, :needed])
            period, since = names[watch.pools[needed - 1].last], names[watch.pools[onset].first]
            records.append(watch.keys | {"period": period, "since": since, "from_start": not onset})
    alerts = tidy(records, SCHEMAS["alerts"]).sort("period", maintain_order=True)
    return alerts.unique(["attribute", "group", "requirement"], keep="first", maintain_order=True)


def _onset(z: np.ndarray) -> int:
    """The pool in which the breach most likely began: the first, unless the data reject that."""
    sums = np.cumsum(np.nan_to_num(z)[::-1]).clip(0)
    deviance = (sums**2 / np.arange(1, len(z) + 1))[::-1]
    is_later = deviance.max() - deviance[0] > critical_value(_LEVEL) ** 2
    return int(deviance.argmax()) if is_later else 0


def unjudged_frame(
    watches: Sequence[Watch], timelines: Sequence[Timeline], wanted: Sequence[Requirement]
) -> pl.DataFrame:
    """The groups that were never judged, or that have since had nobody to be compared with."""
    records = []
    for requirement, timeline in product(wanted, timelines):
        main = timeline.whole.main
        own = [w for w in watches if w.timeline is timeline and w.requirement is requirement]
        sizes = {i: part.main.tally.rows @ part.main.matrix for i, part in timeline.ended.items()}
        present = {
            index: part.main.rates(requirement.measure).rows > 0
            for index, part in timeline.ended.items()
        }
        for group in timeline.whole.judged:
            pairs = [watch for watch in own if group in watch.pair]
            last = max((watch.pools[-1].last for watch in pairs if watch.pools), default=None)
            periods = list(sizes)
            if last is not None:
                periods = [
                    index
                    for index in periods
                    if index > last
                    and group != main.reference
                    and not any(present[index][list(watch.pair)].all() for watch in pairs)
                ]
            people = round(sum(sizes[index][group] for index in periods))
            # With this many, the group waits only because its reference has thinned out.
            later = (size[group] for index, size in sizes.items() if last is None or index > last)
            if group != main.reference and (waiting := round(sum(later))) >= ENOUGH:
                people = waiting
            if last is None or people >= MOST_UNJUDGED:
                keys = {"attribute": timeline.whole.name, "group": main.names[group]}
                records.append(keys | {"requirement": str(requirement), "people": people})
    return tidy(records, SCHEMAS["unjudged"])


def is_undecided(watches: Sequence[Watch], unjudged: pl.DataFrame, questions: int) -> bool:
    """`questions` counts each requirement for each attribute. All must have been judged."""
    judged = {(w.keys["attribute"], id(w.requirement)) for w in watches if w.pools}
    return len(judged) < questions or bool((unjudged["people"] >= MOST_UNJUDGED).any())


def _breach(pool: Pool, contrast: str, sign: int, limit: float) -> float:
    """How many errors the pool lies beyond the limit."""
    return float(np.fmin.reduce([_z(rates, contrast, sign, limit) for rates in pool.rates]))


def _z(rates: Rates, contrast: str, sign: int, limit: float) -> float:
    """A z whose error is read off the interval on the limit's side, as small groups need."""
    levels = rate_intervals(rates, _LEVEL)
    group, reference = levels.take([0]), levels.take([1])
    factor, offset = (limit, 0.0) if contrast == "ratio" else (1.0, limit)
    if contrast == "ratio" and not reference.estimate[0] >= 0:
        return np.nan
    with np.errstate(invalid="ignore"):
        held_to = Estimates(*(factor * figure for figure in vars(reference).values()))
        gap = difference(group, held_to, factor * rates.covariance[[0], [1]])
    beyond = gap.estimate[0] - offset
    reach = gap.estimate[0] - gap.low[0] if beyond > 0 else gap.high[0] - gap.estimate[0]
    return sign * beyond * float(critical_value(_LEVEL)) / reach if 0 < reach < np.inf else np.nan
