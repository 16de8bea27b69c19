"""The spread of selection rates: the lowest group's as a ratio to the highest group's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairgap.analysis.conclusion import TOO_FEW
from fairgap.analysis.groups.attribute import Attribute
from fairgap.measures.derived import change_in_gap
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.rates import Rates

# The confidence with which a small group must lie below every large one.
SURE = 0.999


@dataclass(frozen=True)
class Spread:
    """One attribute's ratio under the first score and the candidate. A rise is less disparity."""

    attribute: str
    # The lowest and the highest under the candidate.
    group: str
    reference: str
    before: float
    after: float
    # The interval of the rise, over all methods.
    low: float
    high: float
    # Whether the group that was lowest is now clearly above the one that was highest.
    reverses: bool

    @classmethod
    def of(cls, attribute: Attribute, by_method: Sequence[Rates], confidence: float) -> "Spread":
        """Each method has its rates under the candidate, and then under the first score."""
        main, names = by_method[0], attribute.main.names
        half = len(main.estimate) // 2
        after = np.array(large_groups(attribute, main))
        before = after + half
        lowest, highest = _extremes(main, after)
        was_lowest, was_highest = _extremes(main, before)
        old = contrast_intervals(main, "ratio", [was_lowest], [was_highest], confidence)
        new = contrast_intervals(
            main, "difference", [was_lowest - half], [was_highest - half], confidence
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = main.estimate[lowest] / main.estimate[highest]
        return cls(
            attribute.name,
            names[lowest],
            names[highest],
            float(old.estimate[0]),
            float(ratio),
            min(_least_rise(rates, before, after, confidence) for rates in by_method),
            -min(_least_rise(rates, after, before, confidence) for rates in by_method),
            bool(old.high[0] < 1 and new.low[0] > 0),
        )


def large_groups(attribute: Attribute, rates: Rates) -> list[int]:
    """A handful of people would be the highest or lowest by chance, under any score.

    They do count if the first score all but shuts them out, which chance cannot explain.
    """
    groups = [group for group in attribute.judged if not np.isnan(rates.estimate[group])]
    large = [group for group in groups if rates.rows[group] >= TOO_FEW]
    if not large:
        return []
    first = len(rates.estimate) // 2
    lowest = _extremes(rates, np.array(large) + first)[0]
    ratios = contrast_intervals(
        rates, "ratio", np.array(groups) + first, [lowest] * len(groups), SURE
    )
    return [
        group for group, high in zip(groups, ratios.high, strict=True) if group in large or high < 1
    ]


def _extremes(rates: Rates, columns: np.ndarray) -> np.ndarray:
    return columns[np.argsort(rates.estimate[columns], kind="stable")[[0, -1]]]


def _least_rise(rates: Rates, start: np.ndarray, end: np.ndarray, confidence: float) -> float:
    """The lower limit of the rise. Any two groups may truly be furthest apart at the end."""
    lowest, highest = _extremes(rates, start)
    limits: list[float] = []
    for place, reference in enumerate(end):
        if rates.estimate[reference] > 0:
            columns = np.append(end, np.where(end == reference, highest, lowest)).tolist()
            rise = change_in_gap(rates.take(columns), place, "ratio", confidence)
            limits += list(np.delete(rise.low, place))
    return float(np.nan_to_num(limits or [-1], nan=-1).min().clip(-1, 1))
