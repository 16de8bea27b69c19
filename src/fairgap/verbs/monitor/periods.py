"""An attribute period by period. No estimate for a period depends on a later one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.known import too_small
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.groups.rows import row_memberships
from fairgap.analysis.verdict.requirements import Requirement, judged_pairs
from fairgap.core.progress import track
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally
from fairgap.table.groups import Groups
from fairgap.verbs.monitor.calendar import COMPLETE, Calendar

# The models for a period's unknown groups see it, and earlier ones up to this many people.
FITTED_PEOPLE = 5_000
# Counted rows become a row for each person, or for a few alike if that would make more than this.
_MOST_EXPANDED = 100_000
# Alerts start once two groups have this many people in a period.
FEWEST_TO_START = 10


@dataclass(frozen=True)
class Timeline:
    """An attribute in each period. The `first` period fixes the reference and the `judged`."""

    whole: Attribute
    first: int
    judged: Sequence[int]
    # None where no row of the period has a group.
    periods: Sequence[Attribute | None]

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
        whole, first, judged = _fixed_at_first(attribute, calendar, options)
        parts = {part.slice: _by_itself(part) for part in whole.split(calendar.slices)}
        periods = [parts.get(name) for name in calendar.names]
        if features is not None and whole.known and whole.unknown_rows:
            periods = list(_with_robust(whole, periods, calendar, features, seed))
        return cls(whole, first, judged, periods)

    def pairs(self, wanted: Requirement) -> list[tuple[int, int]]:
        whole = self.whole
        return judged_pairs(self.judged, whole.main.reference, whole.reference_named, wanted)

    @property
    def unjudged(self) -> list[str]:
        return [name for at, name in enumerate(self.whole.main.names) if at not in self.judged]


def _fixed_at_first(
    attribute: Attribute, calendar: Calendar, options: GroupOptions
) -> tuple[Attribute, int, list[int]]:
    """The reference and the groups of the first complete period that has two to compare."""
    main = attribute.main
    for first, cells in enumerate(calendar.slices.cells(main.tally)):
        sizes = (main.tally.assessed_rows[cells] @ main.matrix[cells])[:-1]
        aside = attribute.set_aside | too_small(main.names, sizes, options)
        # In the order of their names, which later rows cannot change.
        present = sorted(np.flatnonzero(sizes > 0).tolist(), key=main.names.__getitem__)
        judged = [at for at in present if main.names[at] not in aside]
        large = [at for at in judged if sizes[at] >= FEWEST_TO_START]
        has_reference = main.reference in large or not attribute.reference_named
        if calendar.statuses[first] == COMPLETE and len(large) > 1 and has_reference:
            largest = max(large, key=sizes.__getitem__)
            reference = main.names[main.reference if attribute.reference_named else largest]
            memberships = {name: m.against(reference) for name, m in attribute.memberships.items()}
            fixed = replace(attribute, memberships=memberships, set_aside=frozenset(aside))
            return fixed, first, judged
    return attribute, len(calendar.names), []


def _by_itself(part: Attribute) -> Attribute:
    """A period's errors must not count the whole table's rows."""
    tally = _alone(part.main.tally)
    return replace(part, memberships={name: m.over(tally) for name, m in part.memberships.items()})


def _alone(tally: Tally) -> Tally:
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
    cells = calendar.slices.cells(whole.main.tally)
    people = [whole.main.tally.rows[rows].sum() for rows in cells]
    features = features.select(pl.exclude(whole.parts))
    for at, part in enumerate(track(periods, "Estimating unknown groups")):
        if part is None:
            yield None
            continue
        robust: Membership | None = replace(part.main, method="robust")
        if part.unknown_rows:
            reached = np.cumsum(people[at::-1])
            window = cells[at::-1][: 1 + int(np.searchsorted(reached, FITTED_PEOPLE))]
            robust = _robust(whole, part, window, features, seed)
        yield replace(
            part, memberships={**part.memberships, **({"robust": robust} if robust else {})}
        )


def _robust(
    whole: Attribute,
    part: Attribute,
    window: Sequence[np.ndarray],
    features: pl.DataFrame,
    seed: int,
) -> Membership | None:
    """A period's robust memberships. `window` holds its rows, and then each earlier period's."""
    assert whole.known is not None
    cells, names, current = np.concatenate(window), whole.main.names, len(window[0])
    # The models learn from people, and so a counted row is repeated.
    people = whole.main.tally.rows[cells]
    copies = np.ceil(people * min(1, _MOST_EXPANDED / people.sum())).clip(1).astype(int)
    source = np.repeat(np.arange(len(cells)), copies)
    rows, is_now = cells[source], source < current
    tally = _alone(whole.main.tally.take(rows).scaled(1 / copies[source]))
    codes = whole.known.codes[rows]
    seen = sorted(np.unique(codes[codes >= 0]).tolist(), key=names.__getitem__)
    places = np.full(len(names) + 1, -1)
    places[seen] = np.arange(len(seen))
    groups = Groups(whole.name, tuple(names[at] for at in seen), places[codes], 0, False)
    unused_name = f"#{max(features.columns, key=len, default='')}"
    inputs = pl.DataFrame(
        [*(column[rows] for column in features), pl.Series(unused_name, is_now * 1.0)]
    )
    (_, *fitted), _ = row_memberships(groups, inputs, tally, seed)
    if not fitted:
        return None
    matrix = np.zeros((current, len(names)))
    sums = np.add.reduceat(fitted[0].matrix[:, :-1], np.cumsum(copies) - copies)
    matrix[:, seen] = (sums / copies[:, None])[:current]
    # A rate for a group with no known row in the period would come from the model alone.
    matrix[:, list(part.absent)] = 0
    return Membership.of("robust", names, part.main.reference, part.main.tally, matrix, whole.name)
