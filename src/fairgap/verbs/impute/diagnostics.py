"""What the draws looked like, and each group's error when known cells are hidden and imputed.

An imputer that is worse for one group makes later models unfair to it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.imputation.rows import RowsToFill, blanked
from fairgap.core.errors import preview
from fairgap.core.findings import Finding, caution
from fairgap.core.units import Unit
from fairgap.impute.base import Treatment
from fairgap.measures.comparison import Comparison
from fairgap.measures.measure import OUTCOME_UNIT, Measure
from fairgap.measures.rates import estimate_rates
from fairgap.measures.tally import Tally, known_membership
from fairgap.table.groups import Groups

BINS = 12
OTHER_LEVELS = "(other)"
# A rarer level could be a person's name, which has no place in a report.
FEWEST_TO_NAME = 5

HIDDEN_SHARE = 0.2
# Each reads a cell's imputed value less its true one as the score.
_ERRORS = {
    measure.name: replace(measure, higher_is_better=False)
    for measure in (
        Measure("error_rate", "error rate", ("score",), lambda d, y, s: s != 0),
        Measure(
            "mean_absolute_error",
            "average error",
            ("score",),
            lambda d, y, s: np.abs(s),
            unit=OUTCOME_UNIT,
        ),
        Measure(
            "bias", "bias", ("score",), lambda d, y, s: s, unit=OUTCOME_UNIT, has_direction=False
        ),
    )
}


def error_measure(name: str, column: str, kind: str, symbol: str | None) -> Measure:
    """One measure of the error in a column of that `kind`, in the column's unit."""
    measure = _ERRORS[name].of(column, Unit("days" if kind == "date" else symbol))
    return replace(measure, label=f"{measure.label} in filling {column}")


@dataclass(frozen=True)
class Bins:
    """A column's values, cut where each bin after the first starts."""

    names: list[str]
    starts: np.ndarray

    @classmethod
    def of(cls, rows: RowsToFill, name: str) -> "Bins":
        column = rows.columns[name]
        values = np.sort(column.values[column.known])
        distinct, counts = np.unique(values, return_counts=True)
        if column.is_label and (len(distinct) > BINS or counts[-1] < FEWEST_TO_NAME):
            named = min(BINS - 1, (counts >= FEWEST_TO_NAME).sum())
            names = [rows.spelling(name, value) for value in distinct[:named]]
            return cls([*names, OTHER_LEVELS], distinct[1 : named + 1])
        if len(distinct) <= BINS:
            return cls([rows.spelling(name, value) for value in distinct], distinct[1:])
        # Equal widths show the shape. The outer bins take the tails, so that these do not hide it.
        low, high = np.quantile(values, [0.01, 0.99])
        inner = np.linspace(low, high, BINS + 1)[1:-1]
        firsts = np.unique([0, *np.searchsorted(distinct, inner)])
        lasts = np.append(firsts[1:], len(distinct)) - 1

        def show(value: float) -> str:
            text = rows.spelling(name, value)
            return (
                f"{value:.6g}" if column.coding.type.kind == "number" and len(text) > 12 else text
            )

        ends = [dict.fromkeys(map(show, distinct[[a, b]])) for a, b in np.c_[firsts, lasts]]
        return cls([" to ".join(pair) for pair in ends], distinct[firsts[1:]])

    def count(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(np.searchsorted(self.starts, values, "right"), minlength=len(self.names))


class DrawLog:
    """Keeps a summary of each draw, so that the draws themselves need not be held."""

    def __init__(self, rows: RowsToFill) -> None:
        self.rows = rows
        self.bins = {name: Bins.of(rows, name) for name in rows.incomplete}
        self.imputed = {name: np.zeros(len(bins.names)) for name, bins in self.bins.items()}
        self.means: dict[str, list[np.ndarray]] = {name: [] for name in self.bins}

    def add(self, filled: pl.DataFrame, means: Mapping[str, np.ndarray]) -> None:
        for name, bins in self.bins.items():
            blank = np.flatnonzero(self.rows.columns[name].blank)
            self.imputed[name] += bins.count(self.rows.values(filled[name], blank))
            if name in means and bins.names != [OTHER_LEVELS]:
                self.means[name].append(means[name])

    def chains(self) -> Iterator[dict[str, Any]]:
        for name, draws in self.means.items():
            level = self.rows.spelling(name, 0) if self.rows.columns[name].is_label else None
            for (draw, sweep), mean in np.ndenumerate(np.array(draws, ndmin=2)):
                place = {"draw": draw + 1, "sweep": sweep + 1}
                yield {"column": name, "level": level, "mean": mean} | place

    def distributions(self) -> Iterator[dict[str, Any]]:
        for name, bins in self.bins.items():
            column, imputed = self.rows.columns[name], self.imputed[name]
            observed = bins.count(column.values[column.known]) / len(column.known)
            for label, seen, drawn in zip(bins.names, observed, imputed, strict=True):
                shares = {"observed": seen, "imputed": drawn / imputed.sum()}
                yield {"column": name, "bin": label} | shares

    def notes(self) -> Iterator[Finding]:
        if moving := [name for name in self.means if self._is_moving(name)]:
            text = f"The values drawn for {preview(moving)} were still drifting. Run for longer."
            flags = ["--sweeps", str(5 * len(self.means[moving[0]][0]))]
            yield caution("chain_not_settled", text, columns=moving, flags=flags).at("next")

    def _is_moving(self, name: str) -> bool:
        """Whether the last two steps agree, and go further than a settled chain wanders."""
        means, column = np.array(self.means[name], ndmin=2), self.rows.columns[name]
        if means.shape[1] < 3:
            return False
        values = column.values[column.known]
        spread = np.std(values == 0 if column.is_label else values)
        wander = spread * np.sqrt(2 * (1 / column.blank.sum() + 1 / len(values)) / len(means))
        first, second = np.diff(means.mean(axis=0)[-3:])
        return bool(first * second > 0 and abs(first + second) > max(3.5 * wander, spread / 50))


@dataclass(frozen=True)
class FillErrors:
    """The hidden cells of one column, and one measure of how far off their fills were."""

    measure: Measure
    rows: np.ndarray
    tally: Tally

    def compare(self, groups: Groups, confidence: float) -> Comparison:
        members = known_membership(groups.codes[self.rows], len(groups.names))
        rates = estimate_rates(self.tally, members, self.measure)
        who = groups.attribute, self.measure, "known", groups.names, groups.reference
        keys = {"column": self.measure.outcome, "metric": self.measure.name}
        return Comparison(
            *who,
            rates,
            confidence,
            keys=keys,
            reference_named=groups.reference_named,
            titles=groups.titles,
        )

    def overall(self, confidence: float) -> Comparison:
        everyone = Groups("", ("",), np.zeros(self.rows.max() + 1, int), 0, False)
        comparison = self.compare(everyone, confidence)
        return replace(comparison, keys={**comparison.keys, "attribute": None, "group": None})


def hide_and_impute(rows: RowsToFill, imputer: Treatment, seed: int) -> Iterator[FillErrors]:
    rng = np.random.default_rng(seed)
    hidden = {}
    for name, column in rows.incomplete.items():
        if size := int(HIDDEN_SHARE * len(column.known)):
            hidden[name] = np.sort(rng.choice(column.known, size, replace=False))
    if not hidden:
        return
    masked = rows.cells.with_columns(blanked(rows.cells[name], hidden[name]) for name in hidden)
    filled = replace(rows, cells=masked).filled(imputer)
    for name, places in hidden.items():
        column = rows.columns[name]
        tally = Tally.of_rows(score=rows.values(filled[name], places) - column.values[places])
        read_as = column.coding.type
        for metric in ["error_rate"] if column.is_label else ["mean_absolute_error", "bias"]:
            yield FillErrors(error_measure(metric, name, read_as.kind, read_as.unit), places, tally)
