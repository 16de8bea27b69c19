"""Each score's decisions at one selection rate, on the same people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError, TooLittleData
from fairgap.measures.tally import Tally
from fairgap.verbs.alternatives.options import AlternativesOptions

# The role of every score but the first.
CANDIDATE = "candidate"


@dataclass(frozen=True)
class ScoreRanks:
    """A score's distinct values from the best down, and the share that each would select."""

    values: np.ndarray
    # Each cell's place among the values. A blank score comes after the last.
    of_cell: np.ndarray
    share_selected: np.ndarray

    @classmethod
    def of(cls, tally: Tally) -> "ScoreRanks":
        values, of_cell = tally.score_ranks
        size = int(np.sum(~np.isnan(values)))
        values = values[:size]
        if not tally.low_scores_win:
            values, of_cell = values[::-1], np.where(of_cell < size, size - 1 - of_cell, size)
        mass = np.cumsum(np.bincount(of_cell, tally.weight, size)[:size])
        return cls(values, of_cell, mass / mass[-1])

    def rank_for(self, rate: np.ndarray | float) -> np.ndarray:
        return np.searchsorted(self.share_selected, np.asarray(rate) - 1e-12)

    def decisions(self, rate: float) -> np.ndarray:
        """People who tie at the cut-off share its places, as a lottery would on average."""
        before = np.append(0, self.share_selected[:-1])
        shares = (rate - before) / np.maximum(self.share_selected - before, 1e-300)
        return np.append(np.clip(shares, 0, 1).round(9), np.nan)[self.of_cell]


@dataclass(frozen=True)
class Candidate:
    """A score and its decisions. The first score, which is in use, is a candidate too."""

    name: str
    tally: Tally
    ranks: ScoreRanks
    rate: float
    cutoff: float
    people: Sequence[Attribute]

    @cached_property
    def attributes(self) -> list[Attribute]:
        return [attribute.over(self.tally) for attribute in self.people]

    @property
    def tied_rows(self) -> int:
        return round(self.tally.rows @ (self.tally.outcomes["decision"] % 1 > 0))


def read_candidates(
    data: Reading, attributes: Sequence[Attribute], options: AlternativesOptions
) -> list[Candidate]:
    """A row that lacks any score counts for none, so that all are judged on the same people."""
    others = data.roles.columns(CANDIDATE)
    stored = data.stored(others).select(others) if others else pl.DataFrame()
    scores = {str(data.roles.score): data.tally.outcomes["score"]}
    scores |= {cells.name: data.table.amounts(cells) for cells in stored}
    lacking = np.logical_or.reduce([np.isnan(values) for values in scores.values()])
    if not data.tally.weight[~lacking].any():
        raise TooLittleData(
            "No row has every --score, so they cannot be compared on the same people."
        )
    candidates, rate = [], options.rate
    for name, values in scores.items():
        tally = replace(data.tally, score=np.where(lacking, np.nan, values))
        ranks = ScoreRanks.of(tally)
        rate = rate or _rate_at(ranks, tally, name, float(options.cutoff or 0))
        cutoff = float(ranks.values[ranks.rank_for(rate)])
        decided = tally.deciding(ranks.decisions(rate))
        candidates.append(Candidate(name, decided, ranks, rate, cutoff, attributes))
    return candidates


def _rate_at(ranks: ScoreRanks, tally: Tally, name: str, cutoff: float) -> float:
    # A score that was stored in four bytes may fall a trace short of the same typed number.
    passing = ranks.values <= cutoff if tally.low_scores_win else ranks.values >= cutoff
    passing |= ranks.values == np.float32(np.clip(cutoff, -1e38, 1e38))
    if passing.all() or not passing.any():
        raise InputError(
            f"--cutoff {cutoff:g} selects {'everyone' if passing.all() else 'nobody'}: {name!r} "
            f"runs from {ranks.values.min():g} to {ranks.values.max():g}."
        )
    return float(ranks.share_selected[passing][-1])
