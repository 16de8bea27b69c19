"""The figures of a statutory pay report: relative gaps, and the make-up of each quarter."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core.records import Stack, texts
from fairgap.measures.comparison import Comparison, gap_frame
from fairgap.measures.intervals import Estimates, rate_intervals
from fairgap.measures.membership import Membership
from fairgap.measures.rates import summarise
from fairgap.measures.tally import dense
from fairgap.table.groups import REST
from fairgap.verbs.pay.result import SCHEMAS

# Article 10 of Directive (EU) 2023/970. Rounding must not hide a gap of exactly this.
FLAGGED = 0.05 - 1e-12


def reported_frame(comparisons: Sequence[Comparison], pay: str) -> pl.DataFrame:
    schema = SCHEMAS["reported"] | texts("contrast") | {"estimate": pl.Float64}
    is_ratio, is_mean = pl.col("contrast") == "ratio", pl.col("measure") == "mean_score"
    is_share = pl.col("measure") == "selection_rate"
    parity, in_category = is_ratio.cast(pl.Float64), pl.col("by").is_not_null()
    return (
        gap_frame(comparisons, schema)
        .filter(is_ratio != is_share, pl.col("group") != REST)
        .with_columns(
            gap=parity - pl.col("estimate"),
            low=parity - pl.col("high"),
            high=parity - pl.col("low"),
        )
        .with_columns(
            flagged=pl.when(in_category & is_mean & (pl.col("outcome") == pay)).then(
                pl.col("gap").abs() >= FLAGGED
            )
        )
        .select(*SCHEMAS["reported"])
    )


def quartile_frame(attributes: Sequence[Attribute], confidence: float) -> pl.DataFrame:
    table = Stack(SCHEMAS["quartiles"])
    for attribute in attributes:
        main, robust = attribute.main, attribute.memberships.get("robust")
        has_group = main.matrix[:, :-1].sum(axis=1) > 0
        everyone = quarters(main.tally.outcomes["score"], main.tally.weight)
        grouped = quarters(main.tally.outcomes["score"], main.tally.weight * has_group)
        for quarter in range(4):
            shares = _shares(main, grouped[quarter], confidence)
            table.add(
                len(main.names),
                attribute=attribute.name,
                group=list(main.names),
                quartile=quarter + 1,
                share=shares.estimate,
                low=shares.low,
                high=shares.high,
                robust_share=_shares(robust, everyone[quarter]).estimate if robust else None,
                unknown_share=np.average(~has_group, weights=main.tally.weight * everyone[quarter]),
            )
    return table.frame()


def quarters(pay: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Quarters × rows: how much of each row lies in each. Ties share a boundary in proportion."""
    parts, counted = np.zeros((4, len(pay))), ~np.isnan(pay) & (weight > 0)
    ranks = np.unique(pay[counted], return_inverse=True)[1]
    edges = np.append(0, np.cumsum(np.bincount(ranks, weight[counted])))
    for quarter, (low, high) in enumerate(edges[-1] / 4 * (np.arange(4)[:, None] + [0, 1])):
        parts[quarter, counted] = (np.diff(np.clip(edges, low, high)) / np.diff(edges))[ranks]
    return parts


def _shares(membership: Membership, inside: np.ndarray, confidence: float = 0.95) -> Estimates:
    cells = np.flatnonzero(inside)
    tally, members = membership.tally.take(cells), dense(membership.matrix[cells])[:, :-1]
    counted, total = inside[cells, None] * np.ones(members.shape), tally.weight @ inside[cells]
    shares = tally.weight @ (members * counted) / total
    rates = summarise(tally, shares, counted * (members - shares) / total, counted, True)
    return rate_intervals(rates, confidence)
