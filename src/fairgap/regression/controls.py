"""Control columns as the terms of a regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fairgap.core.errors import InputError
from fairgap.measures.explained import counted_quantiles
from fairgap.regression.design import Design, Factor, Rows
from fairgap.regression.sample import Sample, counted_median
from fairgap.regression.splines import bends
from fairgap.table.columns.labels import Levels
from fairgap.table.table import LARGEST_NUMBER

MOST_TERMS = 3_000
# Text with more levels than this, and fewer than two rows to a level, is an identifier.
FEW_LEVELS = 10
BINS = 20
BLANK = "(blank)"
DAYS_IN_YEAR = 365.25


@dataclass(frozen=True)
class Form:
    """How a number enters: as a line, as a spline with these `knots`, or as levels."""

    knots: tuple[float, ...] = ()
    as_levels: bool = False
    # The control at each of whose levels the line has a slope of its own.
    within: str | None = None

    @property
    def name(self) -> str:
        return "levels" if self.as_levels else "curve" if self.knots else "line"


LINE, LEVELS = Form(), Form(as_levels=True)


@dataclass(frozen=True)
class Control:
    """Text is a factor with blank as a level. A number has slopes, and a factor for its blanks."""

    name: str
    factor: Factor
    count: np.ndarray = field(repr=False)
    # The factor's levels, from its baseline on.
    labels: Sequence[str] = ()
    # The values, less `centre` and over `scale`. A blank stands at the centre.
    numbers: np.ndarray | None = None
    centre: float = 0.0
    scale: float = 1.0
    # label, band, date or number.
    kind: str = "label"
    form: Form = LINE
    # A number's own values, with NaN for a blank. A date's are years.
    values: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    # The control that `form.within` names, if the regression has it.
    within: "Control | None" = field(default=None, repr=False)

    @classmethod
    def of(cls, cells: pl.Series, count: np.ndarray, kind: str | None = None) -> "Control":
        """A control from typed values: floats, of which a date's are days, or text."""
        blank = cells.is_null().to_numpy()
        if blank.all():
            return cls(cells.name, Factor(np.zeros(len(cells), np.intp), 0), count)
        if cells.dtype.is_numeric():
            values = cells.cast(pl.Float64).to_numpy()
            if kind == "date":
                return cls._of_numbers(cells.name, 1970 + values / DAYS_IN_YEAR, count, kind)
            return cls._of_numbers(cells.name, values, count, "number")
        levels = Levels.of(cells)
        number = len(levels.labels)
        labels = [*levels.labels, BLANK] if blank.any() else levels.labels
        factor = Factor(np.where(blank, number, levels.codes), len(labels) - 1)
        sizes = np.bincount(factor.codes, count)
        commonest = sorted(range(number), key=lambda code: (-sizes[code], labels[code]))
        return cls(cells.name, factor, count, labels, kind=kind or "label")._ordered(commonest)

    @classmethod
    def of_codes(cls, name: str, codes: np.ndarray, count: np.ndarray) -> "Control":
        """A control with a level for each code that occurs."""
        places = np.cumsum(np.bincount(codes) > 0) - 1
        return cls(name, Factor(places[codes], int(places[-1])), count)

    @classmethod
    def _of_numbers(cls, name: str, values: np.ndarray, count: np.ndarray, kind: str) -> "Control":
        """A slope, centred on the median and scaled by the median deviation, against outliers."""
        blank = np.isnan(values)
        flag = Factor(blank.astype(np.int8), int(blank.any()))
        labels = ["", BLANK][: flag.width + 1]
        centre = counted_median(values[~blank], count[~blank])
        centred = np.where(blank, 0, values - centre)
        if not (varied := centred != 0).any():
            return cls(name, flag, count, labels)
        scale = counted_median(np.abs(centred[varied]), count[varied])
        if not np.abs(centred).max() / LARGEST_NUMBER < scale:
            raise InputError(
                f"Control {name!r} reaches {values[np.abs(centred).argmax()]:g}, which is too far "
                "from its other values to fit. Correct it, or declare it blank with --missing."
            )
        return cls(name, flag, count, labels, centred / scale, centre, scale, kind, LINE, values)

    def shaped(self, form: Form, others: Sequence["Control"]) -> "Control":
        if self.numbers is None or form == self.form:
            return self
        if form.as_levels:
            codes = pl.Series(self.name, self.values, nan_to_null=True)
            return Control.of(codes.cast(pl.String).str.strip_suffix(".0"), self.count)
        within = next((other.in_order() for other in others if other.name == form.within), None)
        return replace(self, form=form, within=within)

    @property
    def filled(self) -> tuple[np.ndarray, np.ndarray]:
        """A number's values that are not blank, and their people."""
        present = ~np.isnan(self.values)
        return self.values[present], self.count[present]

    def slopes(self, rows: Rows) -> list[np.ndarray]:
        """A number's columns: its line, a curve's bends, and the line at each of `own_slopes`."""
        assert self.numbers is not None
        slopes = [line := self.numbers[rows]]
        if self.form.knots:
            curve = bends(
                line, tuple((knot - self.centre) / self.scale for knot in self.form.knots)
            )
            slopes.append(curve * (self.factor.codes[rows] == 0) if self.factor.width else curve)
        if self.within and (levels := len(self.own_slopes)):
            codes = self.within.factor.codes[rows]
            slopes.append(line * (codes == np.arange(1, levels + 1)[:, None]))
        return slopes

    @property
    def own_slopes(self) -> Sequence[str]:
        """The levels at which the slope differs: all but the baseline."""
        return self.within.labels[1:] if self.form.within and self.within else ()

    @property
    def slope_count(self) -> int:
        if self.numbers is None:
            return 0
        return 1 + len(self.form.knots[1:-1]) + len(self.own_slopes)

    @property
    def width(self) -> int:
        return self.factor.width + self.slope_count

    @property
    def bins(self) -> np.ndarray:
        """Each row's level, with numbers cut at their quantiles and blank as level 0."""
        if self.numbers is None:
            return self.factor.codes.astype(np.intp)
        present, shares = self.factor.codes == 0, np.linspace(0, 1, BINS + 1)
        cuts = np.unique(counted_quantiles(self.numbers[present], self.count[present], shares))
        # A value that is itself a cut, such as a common zero, gets a bin of its own.
        bins = np.searchsorted(cuts, self.numbers) + np.searchsorted(cuts, self.numbers, "right")
        return np.where(present, bins + 1, 0)

    def in_order(self) -> "Control":
        """The control with the baseline that R and Stata take: its first number or word."""
        named = [code for code, label in enumerate(self.labels) if label != BLANK]
        keys = [label.zfill(20) if label.isdecimal() else label.casefold() for label in self.labels]
        return self._ordered(sorted(named, key=keys.__getitem__)) if named else self

    def _ordered(self, first: list[int]) -> "Control":
        order = [*first, *range(len(first), len(self.labels))]
        factor = Factor(np.argsort(order).astype(np.int32)[self.factor.codes], self.factor.width)
        return replace(self, factor=factor, labels=[self.labels[code] for code in order])


def shaped_controls(
    plain: Sequence[Control], sample: Sample, forms: Mapping[str, Form]
) -> list[Control]:
    """The controls in their forms, unless that makes too many terms."""
    controls = shape(plain, forms)
    groups = len(sample.labels)
    terms = groups + sum(control.width for control in controls)
    if terms > MOST_TERMS:
        refuse_identifiers(controls)
        widest = max(controls, key=lambda control: control.width, default=None)
        cause = f"control {widest.name!r}" if widest and widest.width > groups else "the groups"
        raise InputError(
            f"The adjusted gap would need {terms:,} terms, and the limit is {MOST_TERMS:,}. "
            f"Merge the levels of {cause}, or use --by in place of --control."
        )
    return controls


def shape(controls: Sequence[Control], forms: Mapping[str, Form]) -> list[Control]:
    return [control.shaped(forms.get(control.name, LINE), controls) for control in controls]


def refuse_identifiers(controls: Sequence[Control]) -> None:
    for control in controls:
        named = [label for label in control.labels if label != BLANK]
        filled = control.count[control.factor.codes < len(named)].sum()
        if len(named) > max(FEW_LEVELS, filled / 2):
            raise InputError(
                f"Control {control.name!r} has {len(named):,} different values in {filled:,.0f} "
                f"rows, such as {named[-1]!r}, like an identifier. Leave it out of --control; if "
                "it holds numbers, declare the text among them with --missing."
            )


def build_design(controls: Sequence[Control], groups: Factor) -> Design:
    """The intercept, the slopes, the controls' levels and last the groups."""
    slopes = [control.slopes for control in controls if control.slope_count]
    factors = tuple(control.factor for control in controls if control.factor.width)
    return Design(slopes, 1 + sum(control.slope_count for control in controls), factors, groups)


def column_owners(controls: Sequence[Control], groups: Factor) -> np.ndarray:
    """The control that each column of the design belongs to, or −1."""
    owners = [-1, *range(len(controls)), *range(len(controls)), -1]
    slopes, levels = [c.slope_count for c in controls], [c.factor.width for c in controls]
    return np.repeat(owners, [1, *slopes, *levels, groups.width])


def column_names(controls: Sequence[Control], groups: Sequence[str]) -> list[tuple[object, ...]]:
    """What tells each column of the design from the others, in any regression on these controls."""
    slopes = [(each.name, slope) for each in controls for slope in range(each.slope_count)]
    factors = [(each.name, each.labels or range(each.factor.width + 1)) for each in controls]
    levels = [
        (name, labels[0], label)
        for name, labels in (*factors, (None, groups))
        for label in labels[1:]
    ]
    return [(), *slopes, *levels]
