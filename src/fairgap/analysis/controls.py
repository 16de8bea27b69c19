"""A run's controls: their columns, the forms that they take, and the way with their blanks."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.options import Names, Options, listed, text
from fairgap.regression.controls import LINE, Control, Form, shaped_controls
from fairgap.regression.sample import Sample

WAYS = ("impute", "indicator", "drop")
# In a table this small, reading a label's levels costs more than a regression does.
MOST_REMEMBERED_ROWS = 50_000


@dataclass(frozen=True, kw_only=True)
class ControlOptions(Options):
    """Controls."""

    linear: Names = listed(
        "Controls that keep one straight slope, even where a curve matters.",
        label="Factors with one straight slope",
        picks="column",
    )
    blanks: str | None = text(
        "Fill blank controls in, flag them, or leave their rows out. By default they are filled "
        "in, with a question if they may mean 'does not apply'.",
        choices=WAYS,
        label="Blank factors",
        titles={"impute": "Fill them in", "indicator": "Flag them", "drop": "Leave their rows out"},
    )
    not_applicable: Names = listed(
        "Controls whose blanks mean 'does not apply', and keep a flag.",
        label="Blanks that mean 'does not apply'",
        picks="column",
    )


@dataclass(frozen=True)
class ControlColumns:
    """Typed columns with a value for each audited row, and how they enter a regression."""

    columns: Sequence[pl.Series]
    kinds: Mapping[str, str] = field(default_factory=dict)
    forms: Mapping[str, Form] = field(default_factory=dict)
    # One of `WAYS`. With "impute", the blanks of `fillable` are drawn, and the others flagged.
    blanks: str = "indicator"
    fillable: frozenset[str] = frozenset()
    # Whether the whole table's blanks are too few to move a gap. A slice's may still not be.
    few_are_flagged: bool = False
    seed: int = 0
    most_draws: int = 20
    # Of drawn columns: each entry's audited row. A counted row has several entries.
    places: np.ndarray | None = None
    # What a run need not do twice. Copies share these: the donors that each draw found, and each
    # label as it was last read, with its cells and entries.
    donors: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    labels: dict[str, list[tuple[pl.Series, np.ndarray, Control]]] = field(
        default_factory=dict, repr=False
    )

    @classmethod
    def of(cls, data: Reading) -> "ControlColumns":
        """With straight slopes, and flags for blanks."""
        kinds = dict(data.column_types.select("column", "type").rows())
        return cls(list(data.columns(data.roles.controls)), kinds)

    @property
    def names(self) -> list[str]:
        return [cells.name for cells in self.columns]

    @property
    def with_blanks(self) -> list[str]:
        return [cells.name for cells in self.columns if cells.has_nulls()]

    @property
    def incomplete(self) -> np.ndarray:
        return np.any([cells.is_null().to_numpy() for cells in self.columns], axis=0)

    def against(self, attribute: Attribute) -> "ControlColumns":
        """Less the attribute's own columns, and the one that its slice holds fixed."""
        fixed = {*attribute.parts, attribute.by}
        return replace(self, columns=[cells for cells in self.columns if cells.name not in fixed])

    def read(self, sample: Sample) -> tuple[Sample, list[Control]]:
        """The sample, with its counted rows split as the draws split them, and its controls."""
        entries = sample.places
        if self.places is not None:
            sample, entries = sample.split(self.places)
        plain = [self._control(cells, entries, sample.count) for cells in self.columns]
        return sample, shaped_controls(plain, sample, self.forms)

    def _control(self, cells: pl.Series, entries: np.ndarray, count: np.ndarray) -> Control:
        latest = self.labels.get(cells.name, [])
        for source, rows, control in latest:
            if (
                source is cells
                and np.array_equal(rows, entries)
                and np.array_equal(control.count, count)
            ):
                return control
        control = Control.of(gathered(cells, entries), count, self.kinds.get(cells.name))
        if len(cells) <= MOST_REMEMBERED_ROWS and not cells.dtype.is_numeric():
            # One for the known rows, and one for all.
            self.labels[cells.name] = [*latest[-1:], (cells, entries, control)]
        return control

    @property
    def scope(self) -> dict[str, Any]:
        """What a result's `Scope` says of the controls."""
        forms = {
            cells.name: self.forms.get(cells.name, LINE).name
            if cells.dtype.is_numeric()
            else "levels"
            for cells in self.columns
        }
        ways = dict.fromkeys(
            self.with_blanks, "indicator" if self.blanks == "impute" else self.blanks
        )
        if self.blanks == "impute" and not self.few_are_flagged:
            ways |= {name: "impute" for name in ways if name in self.fillable}
        within = {name: form.within for name, form in self.forms.items() if form.within}
        said = {"forms": forms, "slopes_within": within, "control_blanks": ways}
        return said | {"blanks": self.blanks} if forms else {}


def gathered(cells: pl.Series, rows: np.ndarray) -> pl.Series:
    """These rows of the cells, with no copy if they are all of them in order."""
    is_all = len(rows) == len(cells) and np.all(rows[1:] > rows[:-1])
    return cells if is_all else cells.gather(rows)
