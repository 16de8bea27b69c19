"""A seeded sample of a stream of rows, which does not depend on where its batches end."""

import numpy as np
import polars as pl

# Far more than chance could take from the number of draws that is expected.
_SPARE = 1.25


class Reservoir:
    """Each row draws a number, and the `size` rows with the smallest are kept."""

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
        self._cut = min(self._cut, _SPARE * self._size / self._people)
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
