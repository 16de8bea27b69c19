"""Multiple imputation of the controls of one regression.

The models see the outcome and the group, lest the gap be drawn toward zero.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation.explanation import Specification
from fairgap.core.progress import track
from fairgap.impute.encoded import CodedColumn, Coding
from fairgap.impute.structure import natural_limits
from fairgap.impute.within_groups import DonorSearch, as_numbers
from fairgap.measures.tally import dense
from fairgap.regression.controls import BLANK, LINE, Control, read_controls
from fairgap.regression.fit import regress
from fairgap.regression.sample import Sample
from fairgap.table.columns.labels import Levels
from fairgap.table.table import LABEL

# Slices, large tables and those with few blanks get fewer draws, which Rubin's rules allow for.
MOST_IN_SLICE, FEWEST_DRAWS, DRAWN_ROWS = 10, 5, 400_000
FEWEST_DONORS = 5
# Counted rows are split into single people or, past this many, into about this many pieces.
MOST_PIECES = 100_000
# A label with more levels is too fine to draw as a label.
MOST_DRAWN_LEVELS = 32


class Draws:
    """An entry is a row with an outcome, or a piece of a counted one."""

    def __init__(self, question: Specification) -> None:
        self.question, self.main = question, question.attribute.main
        tally = self.main.tally
        assert tally.place is not None
        outcome, counted = question.measure.terms(tally)
        used = np.flatnonzero((counted > 0) & (tally.weight > 0))
        used = used[np.argsort(tally.place[used])]
        people = tally.rows[used]
        pieces = np.ceil(people / max(people.sum() / max(MOST_PIECES, len(used)), 1)).astype(int)
        self.cells, self.people = np.repeat(used, pieces), np.repeat(people / pieces, pieces)
        self.places, self.outcome = tally.place[self.cells], outcome[self.cells]
        controls = question.controls.against(question.attribute)
        columns = [cells.gather(self.places) for cells in controls.columns]
        self.controls = replace(controls, columns=columns, places=self.places)
        self.holed = {
            cells.name: cells
            for cells in self._by_name
            if cells.name in controls.fillable
            and cells.has_nulls()
            and cells.count() >= FEWEST_DONORS
        }
        for shift in question.shifts:
            shift.check(shift.column, controls.kinds[shift.column])

    def questions(self) -> Iterator[Specification]:
        """The question with its blanks filled, once for each draw, and moved by its shifts."""
        if not self.holed:
            yield self.question
            return
        share = self.controls.incomplete.mean()
        most = self.controls.most_draws if self.question.attribute.by is None else MOST_IN_SLICE
        draws = int(np.clip(min(100 * share, DRAWN_ROWS / len(self.cells)), FEWEST_DRAWS, most))
        seeds = np.random.SeedSequence(self.controls.seed).generate_state(draws)
        for seed in track(seeds.tolist(), "Filling blank controls"):
            yield replace(self.question, controls=self._filled(seed))

    def _filled(self, seed: int) -> ControlColumns:
        order, filled = self._order, {}
        donors = self._search.donors(self._members(np.random.default_rng(seed)), seed)
        for name, sorted_donors in zip(self.holed, donors, strict=True):
            source = np.empty(len(order), int)
            source[order] = order[sorted_donors]
            filled[name] = self._shifted(self.holed[name].gather(source))
        columns = [filled.get(cells.name, cells) for cells in self.controls.columns]
        return replace(self.controls, columns=columns)

    @cached_property
    def _order(self) -> np.ndarray:
        """The entries sorted by their contents, so that the order of rows changes no draw."""
        keys = [self.outcome, *self._chances.T.round(9), *self._by_name, self._weight]
        if (clusters := self.main.tally.cluster) is not None:
            keys.append(clusters[self.cells])
        frame = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
        return frame.with_row_index().sort(frame.columns, maintain_order=True)["index"].to_numpy()

    @cached_property
    def _weight(self) -> np.ndarray:
        return self.main.tally.weight[self.cells] / self.main.tally.rows[self.cells]

    @property
    def _by_name(self) -> list[pl.Series]:
        return sorted(self.controls.columns, key=lambda cells: cells.name)

    @cached_property
    def _chances(self) -> np.ndarray:
        """Entries × groups. An unknown group is never a level: it has a chance of each."""
        chances = dense(self.main.matrix[self.cells])[:, :-1].astype(float)
        is_unknown = ~chances.any(axis=1)
        chances[is_unknown] = chances.sum(axis=0) / max(chances.sum(), 1)
        if (robust := self.question.attribute.robust) and is_unknown.any():
            places = robust.unknown.tally.place
            assert places is not None
            order = np.argsort(places)
            rows = order[np.searchsorted(places, self.places[is_unknown], sorter=order)]
            chances[is_unknown] = robust.unknown.probabilities[rows]
        return chances

    def _members(self, rng: np.random.Generator) -> np.ndarray:
        """Groups × sorted entries. Unknown groups are drawn, and proxies stay as they are."""
        chances = self._chances[self._order].T
        if self.main.method != "known":
            return chances
        drawn = (chances.cumsum(axis=0)[:-1] <= rng.random(chances.shape[1])).sum(axis=0)
        return 1.0 * (drawn == np.arange(len(chances))[:, None])

    @cached_property
    def _contributions(self) -> dict[str, np.ndarray]:
        """What a curve, or a fine label, adds to each entry's outcome.

        Donors are matched on that. On a raw value, both arms of a U would look alike.
        """
        everyone = Sample.of_rows(self.outcome, self.people, self._chances.argmax(axis=1))
        drawn = self.controls
        # A donor's value must mean the same at any level of another control.
        forms = {name: replace(form, within=None) for name, form in drawn.forms.items()}
        controls = read_controls(drawn.columns, everyone, drawn.kinds, forms)
        tilted = {shift.column for shift in self.question.shifts if shift.label}
        wanted = [
            owner
            for owner, control in enumerate(controls)
            if self._is_indirect(control) and control.name not in tilted
        ]
        if not wanted:
            return {}
        fit = regress(everyone, controls)
        return {controls[owner].name: fit.contribution(owner) for owner in wanted}

    def _is_indirect(self, control: Control) -> bool:
        form = self.controls.forms.get(control.name, LINE)
        return form.name != LINE.name or control.factor.width > MOST_DRAWN_LEVELS

    @cached_property
    def _search(self) -> DonorSearch:
        order, clusters = self._order, self.main.tally.cluster
        if clusters is not None:
            clusters = np.unique(clusters[self.cells[order]], return_inverse=True)[1]
        holed, tilts = [], {}
        for col, (name, cells) in enumerate(self.holed.items()):
            if name in self._contributions:
                cells = pl.Series(self._contributions[name]).set(cells.is_null(), None)
            holed.append(_coded(cells.gather(order)))
            if shifts := [s for s in self.question.shifts if s.column == name and s.label]:
                tilts[col] = [(shift, self._meets(shift.where)[order]) for shift in shifts]
        return DonorSearch(holed, self._predictors(), clusters, tilts)

    def _predictors(self) -> list[CodedColumn]:
        """The outcome, the weight and the other controls. Blanks that stay are flagged."""
        numbers, labels = [self.outcome, self._weight], []
        for cells in (cells for cells in self._by_name if cells.name not in self.holed):
            if cells.name in self._contributions:
                numbers.append(self._contributions[cells.name])
            if cells.dtype.is_numeric():
                numbers += [cells.fill_null(0).to_numpy(), 1.0 * cells.is_null().to_numpy()]
            else:
                labels.append(_coded(cells.fill_null(BLANK).gather(self._order)))
        return [*(as_numbers(each[self._order]) for each in numbers if np.ptp(each)), *labels]

    def _shifted(self, filled: pl.Series) -> pl.Series:
        shifts = [s for s in self.question.shifts if s.column == filled.name and not s.label]
        if not shifts:
            return filled
        given = _coded(self.holed[filled.name])
        moves = given.blank * sum((s.amount or 0) * self._meets(s.where) for s in shifts)
        return pl.Series(filled.name, (filled.to_numpy() + moves).clip(*natural_limits(given)))

    def _meets(self, where: str | None) -> np.ndarray:
        return (
            self.question.meeting[where][self.places] if where else np.ones(len(self.cells), bool)
        )


def _coded(cells: pl.Series) -> CodedColumn:
    if cells.dtype.is_numeric():
        return as_numbers(cells.cast(pl.Float64).to_numpy())
    levels = Levels.of(cells)
    values = np.where(levels.codes < 0, np.nan, levels.codes)
    return CodedColumn(Coding(cells.name, LABEL, levels.labels), values, levels.codes < 0)
