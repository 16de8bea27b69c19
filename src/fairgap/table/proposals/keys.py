"""The column on which two tables are likely to be joined."""

from collections.abc import Sequence

from fairgap.core.arguments import as_names
from fairgap.table.proposals.glance import SAMPLE_ROWS
from fairgap.table.table import Table

# A few repeats are asked about. Many show that the column is a trait, such as sex.
_LEAST_DIFFERENT = 0.5


def likely_key(ours: Table, theirs: Table, wanted: Sequence[str] = ()) -> str:
    """The first `wanted` key that both have, or the shared column that best tells rows apart."""
    for keys in wanted:
        pairs = map(ours.split_pair, as_names(keys))
        if all(ours.has(own) and theirs.has(other or own) for own, other in pairs):
            return keys
    shared = [name for name in theirs.columns if ours.has(name)]
    head = theirs.head(SAMPLE_ROWS, shared)
    different = {cells.name: cells.n_unique() for cells in head}
    best = max(different, key=different.__getitem__, default="")
    return best if best and different[best] > _LEAST_DIFFERENT * head.height else ""
