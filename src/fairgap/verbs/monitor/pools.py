"""Two groups' rows, carried from period to period until there are enough to judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.rates import Rates, linearise, summarise
from fairgap.measures.tally import Tally, dense
from fairgap.verbs.monitor.periods import Timeline, alone

# Each group needs this many people or, for a rate, this many expected with its rarer outcome.
FEWEST = 10
# This many people in each group are enough, however rare the outcome.
ENOUGH = 200


@dataclass(frozen=True)
class Pool:
    """The periods from `first` to `last`, judged as one."""

    first: int
    last: int
    # The group's rate and the reference's, by each method by which a breach must show.
    rates: Sequence[Rates]
    # With clusters, the influence of each on the two rates, by the first method.
    influence: np.ndarray | None


def pools(
    timeline: Timeline, pair: tuple[int, int], measure: Measure, method: str
) -> Iterator[Pool]:
    """Where a pool ends depends on the groups' sizes and on earlier periods, never on its gap."""
    waiting: dict[int, Attribute] = {}
    sizes, events, people = np.zeros(2), 1.0, 2.0
    watched_from = max(timeline.joined[group] for group in pair)
    for index, part in timeline.ended.items():
        rates = part.main.rates(measure).take(pair)
        if not (rates.rows > 0).all():
            continue
        rarer = min(events, people - events) / people if measure.is_proportion else 1
        waiting[index] = part
        sizes += rates.rows
        events += np.nansum(rates.rows * rates.estimate)
        people += rates.rows.sum()
        if index >= watched_from and sizes.min() >= min(FEWEST / rarer, ENOUGH):
            pool = _pool(timeline, waiting, pair, measure, method)
            if any(np.isfinite(rates.estimate).all() for rates in pool.rates):
                yield pool
                waiting, sizes = {}, np.zeros(2)


def _pool(
    timeline: Timeline,
    parts: dict[int, Attribute],
    pair: tuple[int, int],
    measure: Measure,
    method: str,
) -> Pool:
    first, last = min(parts), max(parts)
    by_method = list(zip(*(_memberships(part, method) for part in parts.values()), strict=True))
    if first == last and not timeline.clusters:
        return Pool(first, last, [only.rates(measure).take(pair) for [only] in by_method], None)
    tally = Tally.stack([part.main.tally for part in parts.values()])
    if timeline.clusters:
        tally = replace(tally, cluster=np.concatenate([timeline.clusters[i] for i in parts]))
    own, rates, influence = alone(tally), [], None
    for memberships in by_method:
        if memberships[0].is_regression:
            matrix = np.vstack([membership.matrix for membership in memberships])
            rates.append(
                replace(memberships[0], tally=own, matrix=matrix).rates(measure).take(pair)
            )
            continue
        matrix = np.vstack([_balanced(membership, pair, measure) for membership in memberships])
        linearised = linearise(own, matrix, measure)
        rates.append(summarise(own, *linearised, measure.is_proportion))
        if tally.cluster is not None and influence is None:
            influence = np.zeros((timeline.whole.main.tally.units, 2))
            np.add.at(influence, tally.cluster, dense(linearised[1]) * tally.weight[:, None])
    return Pool(first, last, rates, influence)


def _balanced(membership: Membership, pair: tuple[int, int], measure: Measure) -> np.ndarray:
    """The pair's columns, scaled so that the period weighs the same in both (Mantel-Haenszel).

    Otherwise a group that applies mostly in lean periods would seem to fare worse.
    """
    weight = membership.rates(measure).weight[list(pair)]
    scale = weight[::-1] / weight.sum() if (weight > 0).all() else 0
    return dense(membership.matrix[:, list(pair)]) * scale


def _memberships(part: Attribute, asked: str) -> list[Membership]:
    """Those by which a breach must show: with proxies alone, all of them."""
    if asked in part.memberships:
        return [part.memberships[asked]]
    if not part.known:
        return list(part.memberships.values())
    return [part.memberships.get("robust", part.main)]
