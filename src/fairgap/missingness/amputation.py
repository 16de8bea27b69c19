"""Choose cells to blank, by a stated mechanism."""

from collections.abc import Collection

import numpy as np
import polars as pl

from fairgap.table.groups import Groups

MECHANISMS = ("random", "features", "group", "value")
# The log odds of a blank rise by this much for each standard deviation of its cause, or for
# being outside the reference group.
_SLOPE = 2.0


def added_blanks(
    features: pl.DataFrame,
    columns: Collection[str],
    mechanism: str,
    share: float,
    groups: Groups | None,
    seed: int,
) -> dict[str, np.ndarray]:
    """Mark a `share` of each column's known cells. A larger share adds to a smaller one's."""
    cause: np.ndarray | float = 0.0
    if mechanism == "group" and groups:
        cause = (groups.codes >= 0) & (groups.codes != groups.reference)
    elif mechanism == "features":
        others = [_standard_ranks(cells) for cells in features if cells.name not in columns]
        cause = _standard_ranks(pl.Series(np.sum(others, axis=0)))
    blanks = {}
    for number, cells in enumerate(features):
        if cells.name in columns and cells.count():
            risk = _SLOPE * (_standard_ranks(cells) if mechanism == "value" else cause)
            risk = risk + np.random.default_rng([seed, 3, number]).logistic(size=len(cells))
            observed = cells.is_not_null().to_numpy()
            blanks[cells.name] = observed & (risk > np.quantile(risk[observed], 1 - share))
    return blanks


def _standard_ranks(column: pl.Series) -> np.ndarray:
    if not column.count():
        return np.zeros(len(column))
    ranks = column.rank().cast(pl.Float64).to_numpy()
    return np.nan_to_num((ranks - np.nanmean(ranks)) / (np.nanstd(ranks) or 1.0))
