"""How well probabilities predict the groups of the rows whose group is known."""

from dataclasses import dataclass

import numpy as np

from fairgap.measures.intervals import critical_value

# Rows are counted on a grid that is even in the probability's square root, for the rare groups.
GRID = 4_000
# Probabilities are miscalibrated if they are clearly off by more than this share.
TOLERANCE = 0.1
# With fewer people inside a group or outside it, nothing is said of its calibration.
LEAST_MEMBERS = 20


@dataclass(frozen=True)
class Accuracy:
    """One group's probability against the known rows. NaN is undefined."""

    members: int
    known_share: float
    predicted_share: float
    # The chance that a member has a higher probability than someone else.
    auc: float
    # Of membership on the probability. A gap estimated from it is too large by this factor.
    slope: float
    slope_low: float
    slope_high: float
    calibrated: bool | None
    share_is_off: bool


class Reliability:
    """Counts of the known rows by their probabilities, to which batches can be added."""

    def __init__(self, groups: int) -> None:
        # Each is groups × the grid.
        self._rows, self._members, self._expected = np.zeros((3, groups, GRID + 1))

    @property
    def rows(self) -> int:
        return round(self._rows[0].sum())

    def add(self, probabilities: np.ndarray, codes: np.ndarray, rows: np.ndarray | int = 1) -> None:
        """`codes` holds each row's column among the probabilities, or −1 if that is not known."""
        counted = rows * ((codes >= 0) & (probabilities.sum(axis=1) > 0))
        for group, chance in enumerate(np.nan_to_num(probabilities).T):
            place = (np.sqrt(chance) * GRID).astype(int)
            self._rows[group] += np.bincount(place, counted, GRID + 1)
            self._members[group] += np.bincount(place, counted * (codes == group), GRID + 1)
            self._expected[group] += np.bincount(place, counted * chance, GRID + 1)

    def accuracy(self, group: int, confidence: float = 0.95) -> Accuracy:
        rows, members, chance = self._filled(group)
        others, total, z = rows - members, rows.sum(), float(critical_value(confidence))
        known, predicted = members.sum() / total, rows @ chance / total
        spread = chance - predicted
        with np.errstate(divide="ignore", invalid="ignore"):
            auc = members @ (others.cumsum() - others / 2) / (members.sum() * others.sum())
            slope = members @ spread / (rows @ spread**2) if len(rows) > 1 and known else np.nan
            fitted = known + slope * spread
            squares = members * (1 - fitted) ** 2 + others * fitted**2
            margin = z * np.sqrt(squares @ spread**2) / (rows @ spread**2)
        share_margin = z * np.sqrt(rows @ (chance * (1 - chance))) / total
        share_is_off = abs(known - predicted) - share_margin > TOLERANCE * min(known, 1 - known)
        slope_is_off = abs(slope - 1) - margin > TOLERANCE
        is_judged = min(members.sum(), others.sum()) >= LEAST_MEMBERS
        return Accuracy(
            members=round(members.sum()),
            known_share=known,
            predicted_share=predicted,
            auc=auc,
            slope=slope,
            slope_low=slope - margin,
            slope_high=slope + margin,
            calibrated=not (share_is_off or slope_is_off) if is_judged else None,
            share_is_off=share_is_off,
        )

    def tenths(self, group: int) -> list[tuple[float, int, float, float]]:
        """Each tenth of the scale that has rows: its start, rows, mean and members' share."""
        rows, members, chance = self._filled(group)
        tenth = np.minimum(chance * 10 + 1e-9, 9).astype(int)
        sums = (np.bincount(tenth, values) for values in (rows, rows * chance, members))
        return [
            (index / 10, round(count), expected / count, observed / count)
            for index, (count, expected, observed) in enumerate(zip(*sums, strict=True))
            if count
        ]

    def _filled(self, group: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, the members and the mean probability at each place that has rows."""
        filled = self._rows[group] > 0
        rows = self._rows[group, filled]
        return rows, self._members[group, filled], self._expected[group, filled] / rows
