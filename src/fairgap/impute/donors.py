"""From a prediction to a donor: the training row whose cell fills the blank."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairgap.impute.encoded import UNDECIDED, Field

NEIGHBOURS = 5
# Positions among a column's observed cells, and the encoded values that other columns then see.
Pick = tuple[np.ndarray, np.ndarray]


class Fill(NamedTuple):
    """For each unknown cell of a column: a training row, and its number if that may differ."""

    donors: np.ndarray
    values: np.ndarray | None = None


@dataclass(frozen=True)
class Donors:
    """A column's observed cells: their rows in the training table, and their values."""

    field: Field
    rows: np.ndarray
    encoded: np.ndarray
    # The whole column as it was read, before rare levels came to share a slot.
    values: np.ndarray

    def sample(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """Positions of all the cells, or of `most` of them: one at random from each stretch."""
        if len(self.rows) <= most:
            return np.arange(len(self.rows))
        edges = np.arange(most + 1) * len(self.rows) // most
        return edges[:-1] + (rng.random(most) * np.diff(edges)).astype(int)

    def nearest(self, predicted: np.ndarray) -> Pick:
        """For each predicted number, the cell whose value is closest to it."""
        order, midpoints = self._by_value
        # The nudge settles exact ties, which a product's last bits would leave to the batch.
        cells = order[np.searchsorted(midpoints, predicted + 1e-11)]
        return cells, self.encoded.take(cells)

    def likeliest(self, probabilities: np.ndarray) -> Pick:
        """For each row of probabilities over the slots, a cell of the likeliest level.

        A level that is less likely than not would mislead the other columns, so they never see it.
        """
        first, share = self._leading_levels
        chances = (probabilities * share[: probabilities.shape[1]]).astype(np.float32)
        slots = chances.argmax(axis=1)
        sure = chances[np.arange(len(slots)), slots] > 0.5
        return first[slots], np.where(sure, slots, UNDECIDED)

    def drawn(self, probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each row of probabilities over the slots, a random cell of a random slot."""
        order, starts, counts = self._by_slot
        running = probabilities.cumsum(axis=1)
        chance = (1 - rng.random(len(running))) * running[:, -1]
        slots = (running < chance[:, None]).sum(axis=1)
        return order[starts[slots] + (rng.random(len(slots)) * counts[slots]).astype(int)]

    @cached_property
    def _by_value(self) -> tuple[np.ndarray, np.ndarray]:
        values, first = np.unique(self.encoded, return_index=True)
        return first, (values[1:].astype(float) + values[:-1]) / 2

    @cached_property
    def _by_slot(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        counts = np.bincount(self.encoded, minlength=self.field.size)
        order = np.argsort(self.encoded.astype(np.int16), kind="stable")
        return order, counts.cumsum() - counts, counts

    @cached_property
    def _leading_levels(self) -> tuple[np.ndarray, np.ndarray]:
        """A cell of each slot's most common level, and that level's share of the slot."""
        _, first, counts = np.unique(self.values[self.rows], return_index=True, return_counts=True)
        size = self.field.size
        first, counts = np.append(first, 0)[:size], np.append(counts, 0)[:size]
        return first, counts / np.maximum(self._by_slot[2], 1)


class Matcher:
    """Predictive mean matching: a donor is one of the five cells with the closest prediction.

    Cells with equal predictions, as labels alone give, are resampled once and then drawn from:
    Rubin and Schenker's (1986) approximate Bayesian bootstrap. Without it, no uncertainty about
    the model would reach the draws. Give no `rng` for cells that are a resample already.
    """

    def __init__(
        self, predicted: np.ndarray, cells: np.ndarray, rng: np.random.Generator | None
    ) -> None:
        predicted = predicted.astype(np.float32, copy=False)
        order = _order(predicted.astype(float))
        ranked, self.cells = predicted.take(order), cells.take(order)
        self.width = min(NEIGHBOURS, len(cells))
        # Past each of these, the window of nearest cells moves on by one.
        self.steps = ranked[: len(cells) - self.width] / 2 + ranked[self.width :] / 2
        self.ties = None
        # Ties that fit in a window need no help, and rounding alone makes some.
        if (ranked[self.width - 1 :] == ranked[: len(cells) - self.width + 1]).any():
            starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
            lengths = np.diff(starts, append=len(cells))
            self.ties = np.repeat(starts, lengths), np.repeat(lengths, lengths)
            if rng:
                self.cells = self.cells.take(self._among_ties(np.arange(len(cells)), rng))

    def match(self, predicted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        picks = search(self.steps, predicted.astype(np.float32, copy=False))
        picks += rng.integers(self.width, size=len(picks), dtype=np.uint16)
        return self.cells.take(self._among_ties(picks, rng))

    def _among_ties(self, picks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.ties is None:
            return picks
        starts, lengths = self.ties
        return starts.take(picks) + (rng.random(len(picks)) * lengths.take(picks)).astype(int)


def search(ranked: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`np.searchsorted` for singles, on either side of a tie.

    For many values, an even grid tells where each search starts, and all bisect in step.
    """
    if len(values) < 500 + len(ranked) // 8 or not len(ranked):
        return np.searchsorted(ranked, values)
    # The last bit moves a negative value past its ties.
    values = (values.view(np.int32) - (values < 0)).view(np.float32)
    low, high = ranked[0], ranked[-1]
    scale = len(values) / max(high - low, 1e-20)

    def bins(numbers: np.ndarray) -> np.ndarray:
        return ((numbers.clip(low, high) - low) * scale).astype(np.int32)

    counts = np.bincount(bins(ranked))
    positions = (counts.cumsum() - counts).take(bins(values))
    for power in reversed(range(int(counts.max()).bit_length())):
        is_past = ranked[2**power - 1 :].take(positions, mode="clip") < values
        positions += is_past * 2**power
    return np.minimum(positions, len(ranked), out=positions)


def _order(singles: np.ndarray) -> np.ndarray:
    """A fast argsort of doubles that were singles. It overwrites them.

    Such a double has 29 bits to spare at its end. They carry its position through a plain sort,
    and break ties alike on every processor.
    """
    bits = singles.view(np.int64)
    bits |= np.arange(len(bits), dtype=np.int32)
    singles.sort()
    bits &= 2**29 - 1
    return bits
