"""The one pass over a table, which counts its rows and draws a seeded sample of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairgap.analysis.reading.cells import (
    CellCounter,
    Cells,
    key_columns,
    key_index,
    labels_of,
    pack_blanks,
    row_sums,
)
from fairgap.analysis.reading.selection import Selection
from fairgap.core.errors import InputError
from fairgap.core.progress import track
from fairgap.table.groups import MAX_GROUPS, check_group_count, parse_range
from fairgap.table.roles import Roles
from fairgap.table.table import Table

# Far more than chance could take from the number of draws that is expected.
_SPARE = 1.25

MAX_STRATA = 5_000
MAX_OUTCOMES = 10_000
SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 10_000_000
FEWEST_SAMPLE_ROWS = 5_000
# Each label may have several spellings, which merge later.
_SPELLINGS = 4


class Reservoir:
    """A sample that does not depend on where batches end: the rows that draw the least numbers."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._random = size, np.random.default_rng(seed)
        self._parts: list[tuple[pl.DataFrame, np.ndarray, np.ndarray]] = []
        self._offered, self._people, self._cut = 0, 0.0, 1.0

    def offer(self, batch: pl.DataFrame, people: np.ndarray | None = None) -> None:
        """A row that stands for many `people` may be drawn as many times."""
        kept, draws = self._draw(batch.height) if people is None else self._draw_people(people)
        rows = batch if people is None and len(kept) == batch.height else batch[kept]
        self._parts.append((rows, kept + self._offered, draws))
        self._offered += batch.height
        if sum(len(draws) for *_, draws in self._parts) > 1.5 * self._size:
            self._shrink()

    def rows(self) -> tuple[pl.DataFrame, np.ndarray]:
        """The sample in the stream's order, and each row's position in the stream."""
        self._shrink()
        return self._parts[0][:2]

    def _draw(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        draws = self._random.random(rows, np.float32)
        if rows > self._size and self._cut == 1:
            self._cut = float(np.partition(draws, self._size - 1)[self._size - 1])
        kept = np.flatnonzero(draws <= self._cut)
        return kept, draws[kept]

    def _draw_people(self, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Only the draws under the cut are made, so a count of a billion costs no more."""
        self._people += people.sum()
        self._cut = min(self._cut, _SPARE * self._size / max(self._people, 1))
        times = self._random.binomial(people.astype(np.int64), self._cut)
        return np.repeat(np.arange(len(people)), times), self._cut * self._random.random(
            times.sum()
        )

    def _shrink(self) -> None:
        frames, positions, draws = zip(*self._parts, strict=True)
        rows, position, drawn = pl.concat(frames), np.concatenate(positions), np.concatenate(draws)
        if len(drawn) > self._size:
            self._cut = float(np.partition(drawn, self._size - 1)[self._size - 1])
            kept = np.flatnonzero(drawn <= self._cut)
            # Draws that tie at the cut go to the earlier rows.
            tied = np.flatnonzero(drawn[kept] == self._cut)
            kept = np.delete(kept, tied[len(tied) - (len(kept) - self._size) :])
            rows, position, drawn = rows[kept], position[kept], drawn[kept]
        self._parts = [(rows, position, drawn)]


@dataclass(frozen=True)
class Scan:
    """Everything here is of the rows that meet the conditions, except `rows_read`."""

    rows_read: int
    # The distinct combinations of the key columns, as stored, under the names of `labels_of`.
    keys: pl.DataFrame
    cells: Cells
    # A cell for each row, if the roles need that.
    each_row: Cells | None
    clusters: pl.Series | None
    sample: pl.DataFrame
    sample_positions: np.ndarray
    markers: Counter[str]


def scan(selection: Selection, seed: int, each_row: bool) -> Scan:
    """Count the selected rows into cells, and draw a sample of them."""
    table, roles = selection.table, selection.roles
    size = max(min(SAMPLE_ROWS, SAMPLE_CELLS // len(roles.used)), FEWEST_SAMPLE_ROWS)
    counter, reservoir, markers = CellCounter(), Reservoir(size, seed), Counter[str]()
    batches: list[tuple[pl.DataFrame, Cells]] = []
    clusters, rows_read, rows_kept = [], table.rows_left_out, 0
    unkeyed = [name for name in roles.taken if name not in key_columns(roles)]
    for stored in track(table.batches(list(roles.used)), "Reading"):
        batch, people = selection.select(stored)
        rows_read, rows_kept = rows_read + selection.people_read(stored), rows_kept + batch.height
        if not batch.height:
            continue
        labels = labels_of(batch, roles)
        flags = _blank_flags(table, batch, roles.features, markers, people)
        blanks = pack_blanks(flags, batch.height, len(roles.features))
        is_plain = people is None and not roles.weight
        sums = None if is_plain else row_sums(table, roles, batch, people)
        keys = counter.add(labels, blanks, sums).select(labels.columns).unique()
        _check_levels(roles, keys)
        reservoir.offer(batch, selection.with_own_values(batch, people))
        if each_row:
            key = key_index(labels, keys)
            batches.append((keys, Cells.of_rows(table, roles, batch, key, blanks, people)))
        if roles.cluster:
            clusters.append(_cluster_labels(table, batch.get_column(roles.cluster), people))
        list(_blank_flags(table, batch, unkeyed, markers, people))
    selection.check_selected(rows_kept, rows_read)
    keys, cells = counter.cells()
    _check_levels(roles, keys)
    markers += _key_markers(table, roles, keys, np.bincount(cells.key, cells.rows))
    rows = [replace(part, key=key_index(local, keys)[part.key]) for local, part in batches]
    return Scan(
        rows_read,
        keys,
        cells,
        Cells.stack(rows) if rows else None,
        pl.concat(clusters) if clusters else None,
        *reservoir.rows(),
        markers,
    )


def key_column(keys: pl.DataFrame, roles: Roles, column: str) -> pl.Series:
    """One column of `Scan.keys`, under its own name."""
    return keys.to_series(key_columns(roles).index(column)).alias(column)


def _cluster_labels(table: Table, cells: pl.Series, people: np.ndarray | None) -> pl.Series:
    """Whole numbers stay so: they are matched far faster than text."""
    if cells.dtype.is_integer():
        labels = cells.alias("").set(table.blanks.blank_cells(cells).alias(""), None)
    else:
        labels = table.labels(cells)
    if people is not None and (people[labels.is_null().to_numpy()] > 1).any():
        raise InputError(
            f"The cluster {cells.name!r} is blank in a row that stands for several people, who may "
            "or may not belong together. Fill it, or give each of them a row."
        )
    return labels


def _blank_flags(
    table: Table,
    batch: pl.DataFrame,
    columns: Sequence[str],
    markers: Counter[str],
    people: np.ndarray | None,
) -> Iterator[pl.Series]:
    """Each column's blank flags. Its markers are counted on the way."""
    for name in columns:
        cells, blank = batch.get_column(name), table.blank_cells(batch, name)
        if people is None and blank.sum() == cells.null_count():
            markers[""] += cells.null_count()
        else:
            markers.update(_markers(cells, blank, people))
        yield blank


def _markers(cells: pl.Series, blank: pl.Series, people: np.ndarray | None) -> Counter[str]:
    """How many people have each marker."""
    blanks = cells.filter(blank).to_frame("marker")
    blanks = blanks.with_columns(people=1 if people is None else people[blank.to_numpy()])
    markers = Counter[str]()
    for marker, times in blanks.group_by("marker").sum().iter_rows():
        markers[_marker(marker)] += int(times)
    return markers


def _key_markers(table: Table, roles: Roles, keys: pl.DataFrame, rows: np.ndarray) -> Counter[str]:
    markers = Counter[str]()
    for name in key_columns(roles):
        cells = key_column(keys, roles, name)
        blank = table.blank_cells(cells.to_frame(), name)
        if name not in roles.features and blank.any():
            markers.update(_markers(cells, blank, rows))
    return markers


def _marker(value: object) -> str:
    """None and NaN are one blank to the user, whichever the frame happened to hold."""
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    return "" if value is None else str(value).strip()


def _check_levels(roles: Roles, keys: pl.DataFrame) -> None:
    """Refuse an identifier at the first batch that shows it."""
    if keys.height <= MAX_GROUPS:
        return
    levels = {name: key_column(keys, roles, name).n_unique() for name in key_columns(roles)}
    for named in roles.sensitive:
        if levels[named.column] > _SPELLINGS * MAX_GROUPS and not parse_range(
            named.reference or ""
        ):
            check_group_count(named.column, levels[named.column])
    for by in roles.columns("by"):
        if levels[by] > MAX_STRATA:
            raise InputError(
                f"--by {by!r} has {levels[by]:,} or more different values, and the limit is "
                f"{MAX_STRATA:,} strata. For a number, use --control."
            )
    for name in (roles.decision, roles.truth):
        if name and levels[name] > MAX_OUTCOMES:
            raise InputError(
                f"{name!r} has {levels[name]:,} or more different values, and the limit for an "
                f"outcome is {MAX_OUTCOMES:,}. If it holds scores, name it with --score."
            )
