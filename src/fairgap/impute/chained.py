"""Imputation by chained equations, as a scikit-learn transformer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from fairgap.core.arguments import TableLike, check_choice
from fairgap.core.errors import InputError
from fairgap.core.progress import track
from fairgap.core.threads import one_thread
from fairgap.impute import MAX_DRAWS, MAX_SWEEPS, METHODS
from fairgap.impute.base import Treatment, warn_of_unfilled
from fairgap.impute.chain import Chain, ChainSettings, Learner
from fairgap.impute.donors import Fill
from fairgap.impute.encoded import CodedColumn
from fairgap.impute.frames import Cells, NewCells, UserFrame
from fairgap.impute.guided import GuidedChain, Tilt
from fairgap.impute.linear import fit_linear
from fairgap.impute.shifts import parse_shifts
from fairgap.impute.structure import Structure, tilt_of

MAX_COLUMNS = 2_500


@dataclass(eq=False, repr=False)
class ChainedImputer(Treatment):
    """Fill each blank with a value of its own column, chosen in the light of the other columns.

    Parameters
    ----------
    sweeps
        How many times each column is drawn anew.
    random_state
        The seed. For multiple imputation, call `draw`.
    method
        "chained" uses linear models. "boosted" uses gradient-boosted trees, for relations that
        are not linear.
    point_estimate
        Give each blank its best single value, for prediction, instead of a random draw. A row's
        result then does not depend on the rows that it is transformed with.
    matching
        If false, numbers are drawn from the ridge model's normal distribution, and are no longer
        values of their column. Only for the draws of "chained".
    categorical
        The columns whose numbers are codes, to be treated as labels.
    missing, not_missing, decimal
        As for `fairgap.audit`: more markers of a blank, default markers to keep as values, and
        the decimal mark of numbers held as text.
    cluster
        The column that ties rows together, such as one person's. A column that never varies within
        a cluster stays constant, and the others keep their likeness within clusters.
    derive
        Rules such as "total=base+overtime", which then hold in every row, whichever term is blank.
    predictors
        A mapping of a column to the only columns that it is drawn from. By default, all.
    limits
        A mapping of a column to its lowest and highest draw, such as {"age": (18, None)}.
    shift
        "income=-5000" moves a number's draws, and "job=clerk*2" doubles a label's odds. Add
        " where sex=F" for some rows only. A fitted imputer takes a new one through `set_params`.
        Without `limits`, a shift stops at 0 if no known value is negative, and at a share's top.

    Attributes
    ----------
    means_
        For each column with blanks, the mean of its drawn cells after each sweep. For a label
        it is the share of the most common level, and a date counts days from 1970. It is unshifted.
    constants_
        The columns that are constant within each `cluster`.

    Notes
    -----
    A fitted imputer holds its training table, from which it takes the values.
    """

    sweeps: int = 5
    random_state: int | np.random.RandomState | None = 0
    _: KW_ONLY
    method: Literal["chained", "boosted"] = "chained"
    point_estimate: bool = False
    matching: bool = True
    cluster: str | None = None
    derive: str | Iterable[str] | None = None
    predictors: Mapping[str, Any] | None = None
    limits: Mapping[str, Any] | None = None
    shift: str | Iterable[str] | Mapping[str, Any] | None = None

    def draw(self, X: TableLike, draws: int = 20) -> list[Any]:
        """`draws` completed copies of `X`, each from a chain of its own, for `fairgap.pool`.

        This imputer lends its settings, and is itself left as it is.
        """
        check_whole(draws, "draws", 1, MAX_DRAWS)
        if self.point_estimate and draws > 1:
            raise InputError("Point estimates are no random draws, so they cannot be pooled.")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        check_whole(seed, "random_state", 0, 2**32 - 1)
        return [
            clone(self).set_params(random_state=seed_of_draw(int(seed), draw)).fit_transform(X)
            for draw in track(range(1, draws + 1), "Drawing tables")
        ]

    def _learn(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> None:
        declared = {key: vars(self)[key] for key in ("cluster", "derive", "predictors", "limits")}
        self._structure = structure = Structure.read(self._reader, frame, columns, **declared)
        frame, columns = structure.deduced(frame, columns)
        names = frame.names
        usable = (col for col, column in enumerate(columns) if len(column.known))
        self._training = {col: columns[col] for col in usable if col != structure.cluster}
        for rule in structure.spec.rules:
            if empty := [names[col] for col in rule.columns if col not in self._training]:
                raise InputError(f"The rule {rule.text!r} needs some value of {empty[0]!r}.")
        self._cells = [frame.cells(col) for col in range(len(columns))]
        self._clusters = structure.clusters(frame)
        self._seed = check_random_state(self.random_state).randint(2**31)
        shifts = parse_shifts(self.shift)
        for shift in shifts:
            if not structure.shift_target(shift, frame, self._codings)[1].any():
                raise InputError(f"No row meets the condition of --shift {str(shift)!r}.")
        self._chain = self._run(is_tilted=any(shift.label for shift in shifts))
        self.means_ = {names[col]: np.array(means) for col, means in self._chain.means.items()}
        self.constants_ = [names[col] for col in self._training if col in structure.spec.constants]

    @one_thread()
    def _run(self, is_tilted: bool) -> Chain | GuidedChain:
        spec, columns = self._structure.spec, self._training
        settings = ChainSettings(
            self._learner(), self.sweeps, self.point_estimate, not self.matching, self._seed
        )
        if columns and (is_tilted or spec.is_needed(list(columns.values()))):
            return GuidedChain(columns, self._clusters, spec, settings)
        return Chain(columns, settings)

    def _apply(self, frame: UserFrame, columns: Sequence[CodedColumn]) -> Any:
        structure = self._structure
        frame, columns = structure.deduced(frame, columns)
        left = set(range(len(columns))) - {*self._training, structure.cluster}
        warn_of_unfilled(columns[col] for col in sorted(left))
        usable = {col: columns[col] for col in self._training}
        amounts, tilts = self._shifts(frame)
        if tilts and isinstance(self._chain, Chain):
            self._chain = self._run(is_tilted=True)
        if isinstance(self._chain, GuidedChain):
            fills = self._chain.complete(usable, structure.clusters(frame), tilts)
        else:
            fills = self._chain.complete(usable)
        solved = {col for rule in structure.spec.rules for col in {*rule.columns} - rule.one_way}
        for col in fills.keys() - solved:
            if not frame.series(col).dtype.is_float():
                # Any other type could not hold a Gaussian draw: it takes the nearest real value.
                fills[col] = Fill(fills[col].donors)
        patches = {}
        for col, fill in structure.shifted(fills, usable, self._training, amounts).items():
            unknown = columns[col].unknown
            if len(blank := np.flatnonzero(columns[col].blank.take(unknown))):
                patches[col] = NewCells(unknown.take(blank), self._as_cells(col, fill)[blank])
        return frame.patched(patches)

    def _shifts(self, frame: UserFrame) -> tuple[dict[int, np.ndarray], dict[int, list[Tilt]]]:
        """What to add to each number's draws, and how to change each label's odds."""
        amounts: dict[int, np.ndarray] = {}
        tilts: dict[int, list[Tilt]] = {}
        for shift in parse_shifts(self.shift):
            col, chosen = self._structure.shift_target(shift, frame, self._codings)
            if shift.label is None:
                amounts[col] = amounts.get(col, 0) + np.where(chosen, shift.amount or 0, 0)
            elif col in self._training:
                levels = self._chain.fields[col].size - 1
                tilts.setdefault(col, []).append(tilt_of(shift, self._codings[col], levels, chosen))
        return amounts, tilts

    def _as_cells(self, col: int, fill: Fill) -> Cells:
        stored, column = self._cells[col], self._training[col]
        if fill.values is None or np.array_equal(fill.values, column.values[fill.donors]):
            return stored[fill.donors]
        return self._structure.as_stored(fill.values, stored, column)

    def _learner(self) -> Learner:
        if self.method == "chained":
            return fit_linear
        from fairgap.impute.boosted import fit_boosted

        return fit_boosted

    def _check(self, columns: int) -> None:
        check_choice(self.method, METHODS, "method")
        check_whole(self.sweeps, "sweeps", 1, MAX_SWEEPS)
        if not isinstance(self.random_state, np.random.RandomState | None):
            check_whole(self.random_state, "random_state", 0, 2**32 - 1)
        if not self.matching and (self.method != "chained" or self.point_estimate):
            raise InputError("matching=False needs method='chained' and point_estimate=False.")
        if not all(isinstance(given, Mapping | None) for given in (self.predictors, self.limits)):
            raise InputError("predictors and limits each map a column's name to its setting.")
        check_width(columns)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit for chained equations is "
            f"{MAX_COLUMNS:,}. Choose some of them, or use the simple method."
        )


def check_whole(value: Any, name: str, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} takes a whole number from {least} to {most:,}, not {value!r}.")


def seed_of_draw(seed: int, draw: int) -> int:
    """A draw does not depend on how many there are."""
    return int(np.random.SeedSequence([seed, draw]).generate_state(1)[0])
