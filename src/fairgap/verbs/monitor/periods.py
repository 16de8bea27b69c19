"""An attribute period by period. No estimate for a period depends on a later one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import too_small
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.groups.rows import row_memberships
from fairgap.analysis.verdict.requirements import Requirement, judged_pairs
from fairgap.core.findings import Finding
from fairgap.core.progress import track
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally
from fairgap.table.groups import Groups
from fairgap.verbs.monitor.calendar import COMPLETE, Calendar

# The models for a period's unknown groups see it, and earlier ones up to this many people.
FITTED_PEOPLE = 5_000
# Counted rows become a row for each person, or for a few alike if that would make more than this.
_MOST_EXPANDED = 100_000
# Alerts start once two groups have had this many people.
FEWEST_TO_START = 10
# The share of the chance of a false alert that is kept for groups that join later.
LATE_SHARE = 0.2


@dataclass(frozen=True)
class Timeline:
    """An attribute in each period."""

    whole: Attribute
    # The period from which each group is watched, in the order of their joining.
    joined: Mapping[int, int]
    # None where no row of the period has a group.
    periods: Sequence[Attribute | None]
    # Those of the complete periods.
    ended: Mapping[int, Attribute]
    # Each period's clusters, as the whole table numbers them. Empty if there are none.
    clusters: Sequence[np.ndarray]

    @classmethod
    def of(
        cls,
        attribute: Attribute,
        calendar: Calendar,
        features: pl.DataFrame | None,
        options: GroupOptions,
        seed: int,
    ) -> "Timeline":
        """Without `features`, unknown groups are not estimated."""
        whole, joined = _watched(attribute, calendar, options)
        parts = {part.slice: _by_itself(part) for part in whole.split(calendar.slices)}
        periods = [parts.get(name) for name in calendar.names]
        if features is not None and whole.known and whole.unknown_rows:
            periods = list(_with_robust(whole, periods, calendar, features, seed))
        ended = {
            index: part
            for index, part in enumerate(periods)
            if part and calendar.statuses[index] == COMPLETE
        }
        tally = whole.main.tally
        cluster = tally.cluster
        clusters = [] if cluster is None else [cluster[c] for c in calendar.slices.cells(tally)]
        return cls(whole, joined, periods, ended, clusters)

    def pairs(self, wanted: Requirement) -> dict[tuple[int, int], float]:
        """Each pair's share of the chance of a false alert. No later group changes it."""
        groups, starts = list(self.joined), list(self.joined.values())
        founders = starts.count(starts[0]) if starts else 0
        shares: dict[tuple[int, int], float] = {}
        for late, size in enumerate(range(founders, len(groups) + 1)):
            pairs = judged_pairs(
                groups[:size], self.whole.main.reference, self.whole.reference_named, wanted
            )
            new = [pair for pair in pairs if pair not in shares]
            share = LATE_SHARE / (late * (late + 1)) if late else 1 - LATE_SHARE
            shares |= {pair: share / len(new) for pair in new}
        return shares


def _watched(
    attribute: Attribute, calendar: Calendar, options: GroupOptions
) -> tuple[Attribute, dict[int, int]]:
    """The attribute with its reference fixed, and the period in which each group joins."""
    main, reference = attribute.main, attribute.main.reference
    sizes, joined = np.zeros(len(main.names)), dict[int, int]()
    for index, cells in enumerate(calendar.slices.cells(main.tally)):
        if calendar.statuses[index] != COMPLETE:
            continue
        sizes += (main.tally.assessed_rows[cells] @ main.matrix[cells])[:-1]
        aside = attribute.set_aside | too_small(main.names, sizes, options)
        # In the order of their names, which later rows cannot change.
        present = sorted(np.flatnonzero(sizes > 0).tolist(), key=main.names.__getitem__)
        groups = [group for group in present if main.names[group] not in aside]
        if not joined:
            large = [group for group in groups if sizes[group] >= FEWEST_TO_START]
            if len(large) < 2 or (attribute.reference_named and reference not in large):
                continue
            if not attribute.reference_named:
                reference = max(large, key=sizes.__getitem__)
        joined |= {group: index for group in groups if group not in joined}
    if not joined:
        return attribute, joined
    name = main.names[reference]
    memberships = {method: m.against(name) for method, m in attribute.memberships.items()}
    aside -= {main.names[group] for group in joined}
    return replace(attribute, memberships=memberships, set_aside=frozenset(aside)), joined


def _by_itself(part: Attribute) -> Attribute:
    """A period's errors must not count the whole table's rows."""
    tally = alone(part.main.tally)
    return replace(part, memberships={name: m.over(tally) for name, m in part.memberships.items()})


def alone(tally: Tally) -> Tally:
    if tally.cluster is None:
        return replace(tally, units=round(tally.rows.sum()))
    distinct, clusters = np.unique(tally.cluster, return_inverse=True)
    return replace(tally, units=len(distinct), cluster=clusters)


def _with_robust(
    whole: Attribute,
    periods: Sequence[Attribute | None],
    calendar: Calendar,
    features: pl.DataFrame,
    seed: int,
) -> Iterator[Attribute | None]:
    cells, is_sampled = calendar.slices.cells(whole.main.tally), whole.main.tally.sampled
    cells = cells if is_sampled is None else [rows[is_sampled[rows]] for rows in cells]
    people = [whole.main.tally.rows[rows].sum() for rows in cells]
    features = features.select(pl.exclude(whole.parts))
    for at, part in enumerate(track(periods, "Estimating unknown groups")):
        if part is None:
            yield None
            continue
        robust: Membership | None = replace(part.main, method="robust")
        notes: tuple[Finding, ...] = ()
        if part.has_too_few_sampled:
            robust = None
        elif part.unknown_rows:
            reached = np.cumsum(people[at::-1])
            window = cells[at::-1][: 1 + int(np.searchsorted(reached, FITTED_PEOPLE))]
            robust, notes = _robust(whole, part.sampled, window, features, seed)
            robust = robust and part.main.corrected_by(robust)
        memberships = {**part.memberships, **({"robust": robust} if robust else {})}
        yield replace(part, memberships=memberships, notes=notes)


def _robust(
    whole: Attribute,
    part: Attribute,
    window: Sequence[np.ndarray],
    features: pl.DataFrame,
    seed: int,
) -> tuple[Membership | None, tuple[Finding, ...]]:
    """A period's robust memberships, and what to know about their models.

    `window` holds its rows, and then each earlier period's.
    """
    assert whole.known is not None
    cells, names, current = np.concatenate(window), whole.main.names, len(window[0])
    # The models learn from people, and so a counted row is repeated.
    people = whole.main.tally.rows[cells]
    copies = np.ceil(people * min(1, _MOST_EXPANDED / people.sum())).clip(1).astype(int)
    source = np.repeat(np.arange(len(cells)), copies)
    rows, is_now = cells[source], source < current
    tally = alone(whole.main.tally.take(rows).scaled(1 / copies[source]))
    codes = whole.known.codes[rows]
    seen = sorted(np.unique(codes[codes >= 0]).tolist(), key=names.__getitem__)
    places = np.full(len(names) + 1, -1)
    places[seen] = np.arange(len(seen))
    groups = Groups(whole.name, tuple(names[at] for at in seen), places[codes], 0, False)
    unused_name = f"#{max(features.columns, key=len, default='')}"
    inputs = pl.DataFrame(
        [*(column[rows] for column in features), pl.Series(unused_name, is_now * 1.0)]
    )
    (_, *fitted), notes = row_memberships(groups, inputs, tally, seed)
    if not fitted:
        return None, notes
    matrix = np.zeros((current, len(names)))
    sums = np.add.reduceat(fitted[0].matrix[:, :-1], np.cumsum(copies) - copies)
    matrix[:, seen] = (sums / copies[:, None])[:current]
    # A rate for a group with no known row in the period would come from the model alone.
    matrix[:, list(part.absent)] = 0
    return Membership.of(
        "robust", names, part.main.reference, part.main.tally, matrix, whole.name
    ), notes
