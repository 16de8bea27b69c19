"""Multiple imputation of the controls of one regression.

The models see the outcome and the group, lest the gap be drawn toward zero.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.analysis.adjusted import unknown_chances
from fairgap.analysis.controls import ControlColumns, gathered
from fairgap.analysis.explanation.explanation import Specification
from fairgap.core.progress import track
from fairgap.impute.encoded import CodedColumn, Coding
from fairgap.impute.structure import natural_limits
from fairgap.impute.within_groups import DonorSearch, as_numbers
from fairgap.measures.tally import dense
from fairgap.regression.controls import BLANK, LINE, Control, shaped_controls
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

# For each column, the entries that take a value, and the entries that give it.
Donors = dict[str, tuple[np.ndarray, np.ndarray]]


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
        columns = [gathered(cells, self.places) for cells in controls.columns]
        self.controls = replace(controls, columns=columns, places=self.places)
        self.holed = {
            cells.name: cells
            for cells in self.by_name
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
        question = replace(self.question, solutions={})
        for donors in track(self._donors(seeds.tolist()), "Regressing on each draw"):
            yield replace(question, controls=self._filled(donors))

    def _donors(self, seeds: Sequence[int]) -> list[Donors]:
        """Every draw's at once, so that their models are gone before any regression starts."""
        question, models = self.question, _Models(self)
        is_plain = question.attribute.by is None and not any(s.label for s in question.shifts)
        key = id(self.main), question.measure.name, *self.holed
        # The membership is kept beside them, lest another take its id.
        _, drawn = (self.controls.donors if is_plain else {}).setdefault(key, (self.main, {}))
        for seed in track([seed for seed in seeds if seed not in drawn], "Filling blank controls"):
            drawn[seed] = models.donors(seed)
        return [drawn[seed] for seed in seeds]

    def _filled(self, donors: Donors) -> ControlColumns:
        filled = {}
        for name, (takers, givers) in donors.items():
            source = np.arange(len(self.cells))
            source[takers] = givers
            filled[name] = self._shifted(self.holed[name].gather(source))
        columns = [filled.get(cells.name, cells) for cells in self.controls.columns]
        return replace(self.controls, columns=columns)

    @property
    def by_name(self) -> list[pl.Series]:
        return sorted(self.controls.columns, key=lambda cells: cells.name)

    def _shifted(self, filled: pl.Series) -> pl.Series:
        shifts = [s for s in self.question.shifts if s.column == filled.name and not s.label]
        if not shifts:
            return filled
        given = _coded(self.holed[filled.name])
        moves = given.blank * sum((s.amount or 0) * self.meets(s.where) for s in shifts)
        return pl.Series(filled.name, (filled.to_numpy() + moves).clip(*natural_limits(given)))

    def meets(self, where: str | None) -> np.ndarray:
        return (
            self.question.meeting[where][self.places] if where else np.ones(len(self.cells), bool)
        )


class _Models:
    """What finds the donors for the entries of some `draws`."""

    def __init__(self, draws: Draws) -> None:
        self.draws = draws

    def donors(self, seed: int) -> Donors:
        order, donors = self._order, {}
        sources = self._search.donors(self._members(np.random.default_rng(seed)), seed)
        for name, source in zip(self.draws.holed, sources, strict=True):
            takers = np.flatnonzero(source != np.arange(len(source)))
            donors[name] = order[takers], order[source[takers]]
        return donors

    @cached_property
    def _order(self) -> np.ndarray:
        """The entries sorted by their contents, so that the order of rows changes no draw."""
        keys = [self.draws.outcome, *self._chances.T.round(9), *self.draws.by_name, self._weight]
        if (clusters := self.draws.main.tally.cluster) is not None:
            keys.append(clusters[self.draws.cells])
        frame = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
        return frame.with_row_index().sort(frame.columns, maintain_order=True)["index"].to_numpy()

    @property
    def _weight(self) -> np.ndarray:
        tally = self.draws.main.tally
        return tally.weight[self.draws.cells] / tally.rows[self.draws.cells]

    @cached_property
    def _chances(self) -> np.ndarray:
        """Entries × groups. An unknown group is never a level: it has a chance of each."""
        chances = dense(self.draws.main.matrix[self.draws.cells])[:, :-1].astype(float)
        is_unknown = ~chances.any(axis=1)
        chances[is_unknown] = chances.sum(axis=0) / max(chances.sum(), 1)
        if (robust := self.draws.question.attribute.robust) and is_unknown.any():
            chances[is_unknown] = unknown_chances(robust.unknown, self.draws.places[is_unknown])[1]
        return chances

    def _members(self, rng: np.random.Generator) -> np.ndarray:
        """Groups × sorted entries. Unknown groups are drawn, and proxies stay as they are."""
        chances = self._chances[self._order].T
        if self.draws.main.method != "known":
            return chances
        drawn = (chances.cumsum(axis=0)[:-1] <= rng.random(chances.shape[1])).sum(axis=0)
        return 1.0 * (drawn == np.arange(len(chances))[:, None])

    def _contributions(self) -> dict[str, np.ndarray]:
        """What a curve, or a fine label, adds to each entry's outcome.

        Donors are matched on that. On a raw value, both arms of a U would look alike.
        """
        everyone = Sample.of_rows(
            self.draws.outcome, self.draws.people, self._chances.argmax(axis=1)
        )
        drawn = self.draws.controls
        # A donor's value must mean the same at any level of another control.
        forms = {name: replace(form, within=None) for name, form in drawn.forms.items()}
        plain = [Control.of(c, everyone.count, drawn.kinds.get(c.name)) for c in drawn.columns]
        controls = shaped_controls(plain, everyone, forms)
        tilted = {shift.column for shift in self.draws.question.shifts if shift.label}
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
        form = self.draws.controls.forms.get(control.name, LINE)
        return form.name != LINE.name or control.factor.width > MOST_DRAWN_LEVELS

    @cached_property
    def _search(self) -> DonorSearch:
        order, clusters = self._order, self.draws.main.tally.cluster
        if clusters is not None:
            clusters = np.unique(clusters[self.draws.cells[order]], return_inverse=True)[1]
        holed, tilts, contributions = [], {}, self._contributions()
        for col, (name, cells) in enumerate(self.draws.holed.items()):
            if name in contributions:
                cells = pl.Series(contributions[name]).set(cells.is_null(), None)
            holed.append(_coded(cells.gather(order)))
            if shifts := [s for s in self.draws.question.shifts if s.column == name and s.label]:
                tilts[col] = [(shift, self.draws.meets(shift.where)[order]) for shift in shifts]
        return DonorSearch(holed, self._predictors(contributions), clusters, tilts)

    def _predictors(self, contributions: dict[str, np.ndarray]) -> list[CodedColumn]:
        """The outcome, the weight and the other controls. Blanks that stay are flagged."""
        numbers, labels = [self.draws.outcome, self._weight], []
        for cells in (cells for cells in self.draws.by_name if cells.name not in self.draws.holed):
            if cells.name in contributions:
                numbers.append(contributions[cells.name])
            if cells.dtype.is_numeric():
                numbers += [cells.fill_null(0).to_numpy(), 1.0 * cells.is_null().to_numpy()]
            else:
                labels.append(_coded(cells.fill_null(BLANK).gather(self._order)))
        return [*(as_numbers(each[self._order]) for each in numbers if np.ptp(each)), *labels]


def _coded(cells: pl.Series) -> CodedColumn:
    if cells.dtype.is_numeric():
        return as_numbers(cells.cast(pl.Float64).to_numpy())
    levels = Levels.of(cells)
    values = np.where(levels.codes < 0, np.nan, levels.codes)
    return CodedColumn(Coding(cells.name, LABEL, levels.labels), values, levels.codes < 0)
