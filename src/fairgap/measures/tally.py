"""The tally: rows that agree in everything a measure can see, summed into cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

SUBSETS = ("all", "complete", "incomplete")
# What subsets are sliced by.
BLANKS = "(blanks)"
_SUMS = ("rows", "weight", "weight_squared")
_TRAITS = (
    "decision",
    "truth",
    "score",
    "complete",
    "cluster",
    "place",
    "true_amount",
    "stages",
    "sampled",
)
_DENSE_ENTRIES = 200_000

# Cells × groups: a NumPy array, or a SciPy sparse array where that would be large.
Matrix = Any

_KINDS = 18  # decision (0, 1, blank) × truth (0, 1, blank) × completeness
_SPARSE_KEYS = 1_000_000


@dataclass(frozen=True)
class ClusterShares:
    """Where cells merge the rows of many clusters: each cluster's share of each kind of row.

    Rows of one kind count alike in every rate.
    """

    shares: Matrix  # clusters × kinds

    @classmethod
    def of_rows(cls, cluster: np.ndarray, kind: np.ndarray, weight: np.ndarray) -> "ClusterShares":
        from scipy.sparse import csr_array

        totals = np.bincount(kind, weight)
        weights = csr_array((weight, (cluster, kind)))
        return cls(scaled(weights, 1 / np.where(totals > 0, totals, 1)))

    @cached_property
    def overlap(self) -> np.ndarray:
        return dense(self.shares.T @ self.shares)


@dataclass(frozen=True)
class Tally:
    """One entry for each cell. A cell may be a single row. Blanks are NaN."""

    rows: np.ndarray
    weight: np.ndarray
    weight_squared: np.ndarray
    # The number of clusters in the whole table, or of rows where there are none.
    units: int
    decision: np.ndarray | None = None
    truth: np.ndarray | None = None
    score: np.ndarray | None = None
    complete: np.ndarray | None = None
    cluster: np.ndarray | None = None  # 0, 1, 2, …
    # What slices tell cells apart by: each one's stratum or, if `is_by_row`, its row of the table.
    place: np.ndarray | None = None
    is_by_row: bool = False
    # The truth as the number that it is, for measures of how far a score is from it.
    true_amount: np.ndarray | None = None
    # Where cells merge the rows of many clusters. `cluster` then holds each cell's kind.
    spread: ClusterShares | None = None
    # Whether a lower score stands for a favourable truth, as a risk does.
    low_scores_win: bool = False
    # Where people leave a funnel before its `decision`: cells × stages, blank where not judged.
    stages: np.ndarray | None = None
    # Whether the events, such as stops or searches, are the unfavourable decisions.
    events_are_harms: bool = False
    # Each cluster's label, by which it can be found in another table.
    cluster_names: pl.Series | None = None
    # Where an engine counted: which cells are rows of its sample. The others only stand for theirs.
    sampled: np.ndarray | None = None

    @classmethod
    def of_rows(
        cls,
        *,
        decision: np.ndarray | None = None,
        truth: np.ndarray | None = None,
        score: np.ndarray | None = None,
        weight: np.ndarray | None = None,
        complete: np.ndarray | None = None,
        cluster: np.ndarray | None = None,
    ) -> "Tally":
        """A tally with one cell for each row."""
        d, y, s = (None if x is None else np.asarray(x, float) for x in (decision, truth, score))
        ones = np.ones(len(next(x for x in (d, y, s) if x is not None)))
        weight = ones if weight is None else np.asarray(weight, float)
        units = len(ones)
        if cluster is not None:
            distinct, cluster = np.unique(cluster, return_inverse=True)
            units = len(distinct)
        return cls(ones, weight, weight**2, units, d, y, s, complete, cluster)

    @cached_property
    def score_ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct scores, ascending, and each cell's place among them."""
        return np.unique(self.outcomes["score"], return_inverse=True)

    @property
    def outcomes(self) -> dict[str, np.ndarray]:
        """The decision, the truth and the score by role, without those that are absent."""
        outcomes = {"decision": self.decision, "truth": self.truth, "score": self.score}
        return {role: values for role, values in outcomes.items() if values is not None}

    @property
    def assessed_rows(self) -> np.ndarray:
        """How many rows of each cell have a decision or, if none is given, a score."""
        return self.rows - self.blank_rows("score" if self.decision is None else "decision")

    def blank_rows(self, role: str) -> np.ndarray:
        """How many rows of each cell lack the decision, the truth or the score."""
        is_blank = np.isnan(self.outcomes.get(role, 0))
        return np.where(is_blank & ~self.has_left if role == "decision" else is_blank, self.rows, 0)

    @property
    def has_left(self) -> np.ndarray:
        """Which cells passed a stage of a funnel, and then got no decision."""
        if self.stages is None or self.decision is None:
            return np.zeros(len(self.rows), bool)
        return np.isnan(self.decision) & (self.stages[:, 0] == 1)

    def by_cluster(self, influence: np.ndarray) -> pl.DataFrame:
        """Sum each cell's `influence`, which is per unit of weight, into its named cluster."""
        assert self.cluster is not None
        if self.spread is None:
            clusters, codes = np.unique(self.cluster, return_inverse=True)
            return self.named(clusters, np.bincount(codes, influence * self.weight))
        shares = self.spread.shares
        sums = shares @ np.bincount(self.cluster, influence * self.weight, shares.shape[1])
        return self.named(np.flatnonzero(sums), sums[sums != 0])

    def cluster_leads(self, codes: np.ndarray) -> np.ndarray:
        """For each cell, the one cell that stands for all those of its cluster and its code."""
        assert self.cluster is not None
        leads, of_cluster = np.empty(len(codes), np.intp), np.empty(self.units, np.intp)
        for cells in cells_by_code(codes + 1):
            clusters = self.cluster[cells]
            of_cluster[clusters] = cells
            leads[cells] = of_cluster[clusters]
        return leads

    def named(self, clusters: np.ndarray, influence: np.ndarray) -> pl.DataFrame:
        assert self.cluster_names is not None
        return pl.DataFrame({"cluster": self.cluster_names[clusters], "influence": influence})

    def in_subset(self, subset: str) -> np.ndarray:
        if subset == "all" or self.complete is None:
            return np.full(len(self.rows), subset != "incomplete")
        return self.complete == (subset == "complete")

    def take(self, cells: np.ndarray | slice) -> "Tally":
        """Some of the cells, still as part of the whole table."""
        return self._mapped(_SUMS + _TRAITS, lambda values: values[cells])

    def deciding(self, decision: np.ndarray) -> "Tally":
        """A copy with other decisions. It keeps the scores' ranks, which are slow to find."""
        tally = replace(self, decision=decision, stages=None)
        if "score_ranks" in vars(self):
            vars(tally)["score_ranks"] = self.score_ranks
        return tally

    def scaled(self, fraction: np.ndarray) -> "Tally":
        """A copy that holds this `fraction` of each cell's rows."""
        return self._mapped(_SUMS, lambda values: values * fraction)

    @classmethod
    def stack(cls, parts: Sequence["Tally"]) -> "Tally":
        """The cells of several tallies of one table."""
        present = [name for name in _SUMS + _TRAITS if getattr(parts[0], name) is not None]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in present
        }
        return replace(parts[0], **joined)

    @property
    def sample_scale(self) -> float:
        """How many rows each of an engine's sample stands for."""
        return 1.0 if self.sampled is None else self.rows.sum() / max(self.sampled.sum(), 1)

    @property
    def is_weighted(self) -> bool:
        sums = self.weight, self.weight_squared
        return not all(np.array_equal(self.rows, weights) for weights in sums)

    def _mapped(self, names: tuple[str, ...], change: Callable[[np.ndarray], Any]) -> "Tally":
        present = [name for name in names if getattr(self, name) is not None]
        return replace(self, **{name: change(getattr(self, name)) for name in present})


@dataclass(frozen=True)
class Slices:
    """Parts of a table. `codes` has an index among `names`, or -1, for each `Tally.place`."""

    by: str
    names: Sequence[str]
    # None for the subsets: the complete rows, and the others.
    codes: np.ndarray | None

    def of_cells(self, tally: Tally) -> np.ndarray:
        if self.codes is None:
            return tally.in_subset("incomplete").astype(int)
        return self.codes if tally.place is None else self.codes[tally.place]

    def cells(self, tally: Tally) -> list[np.ndarray]:
        """The cells of each slice."""
        return cells_by_code(self.of_cells(tally) + 1, len(self.names) + 1)[1:]


BY_BLANKS = Slices(BLANKS, SUBSETS[1:], None)


def cells_by_code(codes: np.ndarray, count: int = 1) -> list[np.ndarray]:
    """The cells with each code from 0, for at least `count` codes."""
    sizes = np.bincount(codes, minlength=count)
    # NumPy sorts narrow integers in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, np.cumsum(sizes)[:-1])


def known_membership(codes: np.ndarray, groups: int) -> Matrix:
    """1 in the column of each cell's group. A cell of unknown group (code -1) is in none."""
    if len(codes) * groups <= _DENSE_ENTRIES:
        return (codes[:, None] == np.arange(groups)).astype(float)
    from scipy.sparse import csr_array

    known = codes >= 0
    starts = np.concatenate([[0], np.cumsum(known)]).astype(np.int32)
    return csr_array((np.ones(starts[-1]), codes[known], starts), shape=(len(codes), groups))


def with_rest(matrix: Matrix, reference: int) -> Matrix:
    """Add a last column for everyone outside the reference group."""
    groups = matrix.shape[1]
    mix = np.column_stack([np.eye(groups), np.arange(groups) != reference])
    if isinstance(matrix, np.ndarray):
        return matrix @ mix
    return matrix @ type(matrix)(mix)


def scaled(matrix: Matrix, factors: np.ndarray) -> Matrix:
    """Scale the rows by a column of factors, or the columns by a flat array."""
    if isinstance(matrix, np.ndarray):
        return matrix * factors
    # SciPy's own product changes the sparse format, at several times the memory.
    if factors.ndim == 2:
        data = matrix.data * np.repeat(factors[:, 0], np.diff(matrix.indptr))
    else:
        data = matrix.data * factors[matrix.indices]
    return type(matrix)((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def side_by_side(matrices: Sequence[Matrix]) -> Matrix:
    if isinstance(matrices[0], np.ndarray):
        return np.hstack(matrices)
    from scipy.sparse import hstack

    return hstack(matrices).tocsr()


def can_condense(tally: Tally) -> bool:
    """Whether cells can merge. Those that differ in score or cluster, or are rows, cannot."""
    return tally.cluster is None and tally.score is None and not tally.is_by_row


def merge_cells(tally: Tally, codes: np.ndarray) -> tuple[Tally, np.ndarray]:
    """Merge the cells that agree in their traits and in `codes`. No rate or error changes."""
    kinds = tally.cluster if tally.spread else _kinds(tally) if can_condense(tally) else None
    if kinds is None:
        return tally, codes
    keys = (codes.astype(np.int64) + 1) * (int(kinds.max(initial=0)) + 1) + kinds
    if keys.max(initial=0) > _SPARSE_KEYS:
        keys = np.unique(keys, return_inverse=True)[1]
    example = np.full(keys.max(initial=0) + 1, -1)
    example[keys] = np.arange(len(keys))
    present = np.flatnonzero(example >= 0)
    merged = replace(
        tally.take(example[present]),
        rows=np.bincount(keys, tally.rows)[present],
        weight=np.bincount(keys, tally.weight)[present],
        weight_squared=np.bincount(keys, tally.weight_squared)[present],
    )
    return merged, codes[example[present]]


def condense(tally: Tally, matrix: Matrix) -> tuple[Tally, Matrix]:
    """Replace rows with fractional memberships by a few cells with the same sums.

    Among rows with the same traits, rates see only Σm, Σw·m and Σw²·m·mᵀ. One cell carries each
    of the first two, and the rows of a square root of the third carry that.
    """
    groups = matrix.shape[1]
    if not can_condense(tally) or len(tally.rows) <= _KINDS * (groups + 2):
        return tally, matrix
    kinds = _kinds(tally)
    sizes = np.bincount(kinds)
    of_kind = cells_by_code(kinds)
    few = np.flatnonzero(sizes[kinds] <= groups + 2)
    tallies, matrices = [tally.take(few)], [dense(matrix[few])]
    rows, weight, weight_squared = np.eye(3)[[0, 1] + [2] * groups].T
    for kind in np.flatnonzero(sizes > groups + 2):
        cells = of_kind[kind]
        block = matrix[cells]
        squares = dense(block.T @ scaled(block, tally.weight_squared[cells, None]))
        values, vectors = np.linalg.eigh(squares)
        root = (vectors * np.sqrt(np.maximum(values, 0))).T * (np.diag(squares) > 0)
        matrices.append(np.vstack([tally.rows[cells] @ block, tally.weight[cells] @ block, root]))
        copies = tally.take(np.full(groups + 2, cells[0]))
        tallies.append(replace(copies, rows=rows, weight=weight, weight_squared=weight_squared))
    return Tally.stack(tallies), np.vstack(matrices)


def _kinds(tally: Tally) -> np.ndarray:
    kinds = tally.in_subset("complete").astype(np.int8)
    for values in (tally.decision, tally.truth):
        kinds *= 3
        if values is not None:
            kinds += (values != 0).astype(np.int8) + np.isnan(values)
    return kinds if tally.place is None else tally.place * _KINDS + kinds
