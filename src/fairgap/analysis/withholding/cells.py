"""The cells of one figure, the sums that tie them together, and so the ones to withhold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from fairgap.measures.suppression import suppress
from fairgap.measures.tally import BLANKS

_AND = " & "


class GroupCell(NamedTuple):
    """A group in one slice, or in the whole table. With only a `by`: its gap pooled over those."""

    attribute: str
    group: str
    by: str | None = None
    slice: str | None = None


# Each column, whether it names groups rather than slices, and its value.
_Conditions = frozenset[tuple[str, bool, str]]
_Line = dict[object, float]


@dataclass(frozen=True)
class CellTable:
    """The people in each cell that has any."""

    people: Mapping[GroupCell, float]
    references: Mapping[str, str]
    unknown_rows: Mapping[str, int]
    # Whether a reader has everyone's figure, and gaps that are pooled over the slices.
    has_total: bool
    has_pooled: bool
    # The groups of the report's first sentence, which go last.
    leading: Set[GroupCell]

    def withheld(
        self, least: int, also: Set[GroupCell] = frozenset(), *, with_unknown: bool = False
    ) -> set[GroupCell]:
        """A complement comes from the slices if it can, and from a whole group only if it must.

        The cells in `also` go whatever their size. `with_unknown` protects a few of unknown group.
        """
        unseen: dict[object, float] = {}
        small: set[object] = {cell for cell, size in self.people.items() if size < least}
        small |= also & self.people.keys()
        lines = []
        for total, parts in self._sums():
            held = sum(self.people[part] for part in parts)
            lines.append(dict.fromkeys(parts, 1.0) | {total: -1.0})
            if total not in self.people:
                unseen[total] = max(held, unseen.get(total, 0))
        people: dict[object, float] = {**unseen, **self.people}  # type: ignore[dict-item]
        for number, line in enumerate(lines):
            # Those whom a line leaves out, such as people with no slice, are a cell too.
            rest = -sum(people[cell] * sign for cell, sign in line.items())
            first, *_, total = line
            if isinstance(first, GroupCell) and total == frozenset():
                rest = max(rest, self.unknown_rows.get(first.attribute, 0))
            if rest:
                line[number], unseen[number] = 1.0, abs(rest)
                if 0 < rest < least and (with_unknown or total in self.people):
                    small.add(number)
        if not small:
            return set()
        people |= unseen
        # Two sums that each hide a lone pair can still give the pair's total away.
        small |= {cell for cell in unseen if isinstance(cell, frozenset) and people[cell] < least}
        compared = self._compared(least)
        last = compared | self.leading
        for gap, line in self._pooled() if self.has_pooled else ():
            people[gap] = self.people[GroupCell(gap.attribute, gap.group)]
            lines.append(line | {gap: -1.0})
            last.add(gap)
        if self.has_total and frozenset() in unseen:
            del unseen[frozenset()]
            lines.append({frozenset(): 1.0})
        # A gap goes with either of its sides, so a slice's cells are taken together.
        smallest: dict[object, float] = {}
        sizes = people | {
            cell: smallest.setdefault(cell._replace(group=""), people[cell])
            for cell in sorted(compared, key=people.__getitem__)
        }
        order = sorted(people, key=lambda cell: (_cost(cell), cell in last, sizes[cell]))
        ranked = {cell: people[cell] for cell in order}
        hidden = suppress(ranked, lines, small, unseen.keys(), least)
        return {cell for cell in hidden if isinstance(cell, GroupCell)}

    def _compared(self, least: int) -> set[GroupCell]:
        """The cells of slices that would take a gap with them, since both its sides are large."""
        large = {cell for cell, size in self.people.items() if cell.by and size >= least}
        pairs = (
            {cell, cell._replace(group=self.references.get(cell.attribute, cell.group))}
            for cell in large
        )
        return {cell for pair in pairs if len(pair & large) == 2 for cell in pair}

    def _sums(self) -> Iterator[tuple[object, list[GroupCell]]]:
        """Each total with its parts. One over all the groups is no cell, but its conditions."""
        values: dict[str, set[str]] = defaultdict(set)
        for cell in self.people:
            values[cell.attribute].add(cell.group)
            values[str(cell.by)].add(str(cell.slice))
        cells: dict[_Conditions, GroupCell] = {}
        for cell in self.people:
            groups = [(name, True, part) for name, part in _parts(*cell[:2], values)]
            where = _parts(cell.by, str(cell.slice), values) if cell.by else []
            cells[frozenset(groups + [(name, False, part) for name, part in where])] = cell
        shapes = dict.fromkeys(map(_columns, cells))
        shapes |= dict.fromkeys(frozenset(c for c in shape if not c[1]) for shape in shapes)
        coarser = {
            shape: [
                other
                for other in shapes
                if other < shape and not any(other < between < shape for between in shapes)
            ]
            for shape in shapes
        }
        sums: dict[tuple[object, _Conditions], list[GroupCell]] = defaultdict(list)
        for conditions, cell in cells.items():
            shape = _columns(conditions)
            for other in coarser[shape]:
                sums[shape, frozenset(c for c in conditions if c[:2] in other)].append(cell)
        return ((cells.get(total, total), parts) for (_, total), parts in sums.items())

    def _pooled(self) -> Iterator[tuple[GroupCell, _Line]]:
        """A pooled gap is a second sum of the same cells, with Mantel and Haenszel's weights."""
        lines: dict[GroupCell, _Line] = defaultdict(dict)
        for cell, size in self.people.items():
            other = cell._replace(group=self.references.get(cell.attribute, cell.group))
            if cell.by not in (None, BLANKS) and other != cell and other in self.people:
                both = size + self.people[other]
                lines[cell._replace(slice=None)] |= {
                    cell: self.people[other] / both,
                    other: -size / both,
                }
        return (each for each in lines.items() if GroupCell(*each[0][:2]) in self.people)


def _cost(cell: object) -> int:
    """From an intersection's pooled gap, through its cells and a group's slices, to the group."""
    if not isinstance(cell, GroupCell):
        return 4
    if _AND in cell.attribute:
        return int(cell.by is None or cell.slice is not None)
    return 2 + (cell.by is None)


def _columns(conditions: _Conditions) -> frozenset[tuple[str, bool]]:
    return frozenset(condition[:2] for condition in conditions)


def _parts(name: str, label: str, values: Mapping[str, set[str]]) -> list[tuple[str, str]]:
    """A crossed label as each column's value. A value may hold an ampersand of its own."""
    columns, words = name.split(_AND), label.split(_AND)
    if len(columns) == len(words):
        return list(zip(columns, words, strict=True))
    for cuts in combinations(range(1, len(words)), len(columns) - 1):
        ends = zip(columns, (0, *cuts), (*cuts, None), strict=True)
        parts = [(column, _AND.join(words[start:end])) for column, start, end in ends]
        if all(part in values.get(column, ()) for column, part in parts):
            return parts
    return [(name, label)]
