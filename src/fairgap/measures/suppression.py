"""Cell suppression: which other figures must go, so that subtraction recovers no small one.

Here a and b add up to a total, so a's one person takes b's nine along, and not the total:

>>> line = {"a": 1, "b": 1, "total": -1}
>>> sorted(suppress({"a": 1, "b": 9, "total": 10}, [line], {"a"}, set(), 5))
['a', 'b']
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
_Row = dict[int, float]
_ROUNDING = 1e-9


def suppress(
    people: Mapping[Key, float],
    lines: Sequence[Mapping[Key, float]],
    small: Set[Key],
    unseen: Set[Key],
    least: int,
) -> set[Key]:
    """The `small` cells and their complements, for which the earliest of `people` are preferred.

    Each of the `lines` weights some cells' sums so that they add up to zero. A reader has no figure
    for the `unseen` cells. No cell that is returned can be solved for, and no line leaves a sum
    over fewer than `least` people.
    """
    cells = sorted(people, key=lambda cell: (cell not in unseen, cell not in small))
    place = {cell: number for number, cell in enumerate(cells)}
    given = [{place[cell]: weight for cell, weight in line.items()} for line in lines]
    rows, uses = _reduced(given)
    free = {place[cell] for cell in unseen}

    def circuit(cell: int) -> set[int]:
        """The cheapest cells that could all change with this one, and leave every line true."""
        other = min(rows[cell].keys() - {cell}, default=cell) if cell in rows else cell
        return {cell, other, *uses[other]}

    def exposes(row: _Row) -> bool:
        sides = [0.0, 0.0]
        for cell in row.keys() & hidden | row.keys() & free:
            sides[row[cell] > 0] += people[cells[cell]]
        return max(sides) < least and not hidden.isdisjoint(row)

    hidden = {other for cell in small for other in circuit(place[cell])}
    before = 0
    while len(hidden) > before:
        before = len(hidden)
        for row in (*given, *rows.values()):
            while exposes(row) and (shown := row.keys() - hidden - free):
                hidden |= circuit(min(shown))
    return {cells[cell] for cell in hidden - free}


def suppress_parts(people: Mapping[Key, float], small: Iterable[Key], least: int) -> set[Key]:
    """Of the parts of one known total: the `small` ones, and enough of the smallest others."""
    hidden = set(small)
    for part in sorted(people, key=people.__getitem__):
        if hidden and sum(people[each] for each in hidden) < least:
            hidden.add(part)
    return hidden


def _reduced(lines: Iterable[_Row]) -> tuple[dict[int, _Row], dict[int, set[int]]]:
    """Sparse reduced row echelon form: each row by its first cell, and the rows of each cell."""
    rows: dict[int, _Row] = {}
    uses: dict[int, set[int]] = defaultdict(set)
    # The short lines go first, which keeps most rows short.
    for line in sorted(lines, key=len):
        row = dict(line)
        for cell in sorted(line.keys() & rows.keys()):
            _eliminate(row, cell, rows[cell])
        if not row:
            continue
        first = min(row)
        for other in list(uses[first]):
            _eliminate(rows[other], first, row)
            for cell in row:
                (uses[cell].add if cell in rows[other] else uses[cell].discard)(other)
        rows[first] = row
        for cell in row:
            uses[cell].add(first)
    return rows, uses


def _eliminate(row: _Row, cell: int, other: _Row) -> None:
    times = row[cell] / other[cell]
    for key, weight in other.items():
        row[key] = row.get(key, 0) - times * weight
        if abs(row[key]) <= _ROUNDING * abs(times * weight):
            del row[key]
