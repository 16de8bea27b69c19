"""The figures of a pay report: relative gaps, and the make-up of each quarter."""

from collections.abc import Sequence
from itertools import pairwise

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

# Rounding must not hide a gap of exactly this.
FLAGGED = 0.05 - 1e-12
# The quarters that take one, two or three people left over, as in the UK's guidance.
_LEFT_OVER = ((0, 0, 0, 0), (1, 0, 0, 0), (1, 0, 1, 0), (1, 1, 1, 0))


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


def quartile_frame(
    attributes: Sequence[Attribute], confidence: float, sexes: tuple[str, str] | None = None
) -> pl.DataFrame:
    """Given the labels of women and men, only they are ranked, and as whole people."""
    table = Stack(SCHEMAS["quartiles"])
    for attribute in attributes:
        main, robust = attribute.main, attribute.memberships.get("robust")
        has_group = main.matrix[:, :-1].sum(axis=1) > 0
        everyone = quarters(main.tally.outcomes["score"], main.tally.weight)
        if sexes:
            members = dense(main.matrix[:, [main.names.index(sex) for sex in sexes]]).T
            grouped = whole_quarters(main.tally.outcomes["score"], *(members * main.tally.weight))
        else:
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
    return table.frame().filter(pl.col("group").is_in(sexes) if sexes else True)


def quarters(pay: np.ndarray, weight: np.ndarray, bounds: np.ndarray | None = None) -> np.ndarray:
    """Quarters × rows: how much of each row lies in each. Ties share a boundary in proportion.

    `bounds` has the weight below each of the five boundaries, if the quarters are not equal.
    """
    parts, counted = np.zeros((4, len(pay))), ~np.isnan(pay) & (weight > 0)
    ranks = np.unique(pay[counted], return_inverse=True)[1]
    edges = np.append(0, np.cumsum(np.bincount(ranks, weight[counted])))
    bounds = edges[-1] / 4 * np.arange(5) if bounds is None else bounds
    for quarter, (low, high) in enumerate(pairwise(bounds)):
        parts[quarter, counted] = (np.diff(np.clip(edges, low, high)) / np.diff(edges))[ranks]
    return parts


def whole_quarters(pay: np.ndarray, women: np.ndarray, men: np.ndarray) -> np.ndarray:
    """As `quarters`, for counts of people. A tie is shared as nearly as whole people allow."""
    counted = ~np.isnan(pay) & (women + men > 0)
    ranks = np.unique(pay[counted], return_inverse=True)[1]
    people, women_among = (
        np.append(0, np.cumsum(np.bincount(ranks, side[counted]))) for side in (women + men, women)
    )
    size, left_over = divmod(round(people[-1]), 4)
    bounds = np.append(0, np.cumsum(size + np.array(_LEFT_OVER[left_over])))
    women_below = np.floor(np.interp(bounds, people, women_among) + 0.5 + 1e-9)
    return quarters(pay, women, women_below) + quarters(pay, men, bounds - women_below)


def _shares(membership: Membership, inside: np.ndarray, confidence: float = 0.95) -> Estimates:
    cells = np.flatnonzero(inside)
    tally, members = membership.tally.take(cells), dense(membership.matrix[cells])[:, :-1]
    counted, total = inside[cells, None] * np.ones(members.shape), tally.weight @ inside[cells]
    shares = tally.weight @ (members * counted) / total
    rates = summarise(tally, shares, counted * (members - shares) / total, counted, True)
    return rate_intervals(rates, confidence)
