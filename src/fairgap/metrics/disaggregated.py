"""One metric in each group of each stratum, without pandas.

Figures are held as strata × (groups + 1). The last column is the whole stratum's.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product
from numbers import Real
from typing import Any, Literal

import numpy as np

from fairgap.core import findings
from fairgap.core.arguments import check_choice
from fairgap.core.errors import InputError, preview
from fairgap.measures.rates import linearise
from fairgap.measures.tally import Matrix, Tally, known_membership, merge_cells, side_by_side
from fairgap.metrics.base import Formula, count, own_formula, sklearn_formula
from fairgap.metrics.columns import (
    Column,
    Levels,
    as_array,
    check_rows,
    feature_columns,
    split,
    warn,
)

Method = Literal["between_groups", "to_overall"]
TRANSFORMS = ("difference", "ratio", "group_min", "group_max")


@dataclass(frozen=True)
class Rows:
    """The outcomes, with each row's group and stratum."""

    truth: Column
    predictions: Column
    groups: Levels
    strata: Levels
    given: Mapping[str, Any]

    @classmethod
    def of(cls, y_true: Any, y_pred: Any, sensitive: Any, controls: Any = None) -> "Rows":
        groups = feature_columns(sensitive, "sensitive_features")
        strata = feature_columns(controls, "control_features")
        if y_pred is None or not groups:
            raise InputError("Give y_pred, and each row's group as sensitive_features.")
        if shared := groups.keys() & strata.keys():
            raise InputError(f"{preview(shared)} is both a sensitive and a control feature.")
        given = {"y_pred": y_pred, "y_true": y_true}
        for keyword, columns in (("sensitive_features", groups), ("control_features", strata)):
            for name, cells in columns.items():
                given[keyword if len(columns) == 1 else f"{keyword}[{name!r}]"] = cells
        check_rows(given)
        if not (size := len(y_pred)):
            raise InputError("y_pred has no values.")
        levels = Levels.of(groups, size), Levels.of(strata, size, keep_blanks=True)
        rows = cls(Column("y_true", y_true), Column("y_pred", y_pred), *levels, given)
        if rows.unknown == size:
            raise InputError("No row has all the sensitive features, so they cannot be crossed.")
        if rows.unknown:
            warn(
                f"The group is blank in {findings.count(rows.unknown, 'row')}, which only the "
                "overall figure counts. MetricFrame.difference_bounds() allows for those."
            )
        return rows

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the groups' labels, and nobody's row."""
        levels = {
            name: replace(vars(self)[name], codes=np.empty(0)) for name in ("groups", "strata")
        }
        return levels | {"unknown": self.unknown}

    @cached_property
    def unknown(self) -> int:
        return int(np.sum(self.groups.codes < 0))

    @property
    def shape(self) -> tuple[int, int]:
        return self.strata.size, self.groups.size + 1

    @cached_property
    def cells(self) -> np.ndarray:
        """Each row's place in the flattened figures. Blank groups take the last column."""
        width = self.shape[1]
        return self.strata.codes * width + self.groups.codes % width

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows in each of `cells`."""
        return np.bincount(self.cells, minlength=np.prod(self.shape))

    def sizes(self, counts: np.ndarray) -> np.ndarray:
        """The rows behind each figure, from those in each of `cells`."""
        counts = counts.reshape(self.shape)
        return np.column_stack([counts[:, :-1], counts.sum(axis=1)])


class Disaggregated:
    """A base rate comes from a tally. Any other function is called on each group's rows."""

    def __init__(self, metric: Callable[..., Any], rows: Rows, params: Mapping[str, Any]) -> None:
        params = {name: value for name, value in params.items() if value is not None}
        by_row = {
            name: value
            for name, value in params.items()
            if name == "sample_weight" or not np.isscalar(value)
        }
        if by_row:
            check_rows({**rows.given, **by_row})
        self.metric, self.rows = metric, rows
        self._by_row = {name: as_array(values) for name, values in by_row.items()}
        self._params = params | self._by_row
        self._own = own_formula(metric, rows.truth, rows.predictions, self._params)
        self.is_count = metric is count and not params
        sizes = rows.sizes(rows.counts)
        self.present = sizes > 0
        # A rate that no row of a group counts for. It leaves that stratum's gaps undefined too.
        self.undefined = np.zeros(rows.shape, bool)
        if self._own:
            self.values = self._estimates(self._own)
            self.undefined = self.present & np.isnan(self.values)
            self._warn_of_undefined(self._own)
        elif self.is_count:
            self.values = np.where(self.present, sizes.astype(object), np.nan)
        else:
            self.values = self.called(np.arange(len(rows.cells)))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the figures, and neither the function nor its parameters."""
        return {name: vars(self)[name] for name in ("rows", "values", "undefined")}

    def called(self, sample: np.ndarray) -> np.ndarray:
        """What the function returns for these rows, and NaN where a group has none."""
        rows, values = self.rows, np.full(self.rows.shape, np.nan, object)
        for stratum, places in enumerate(split(rows.strata.codes[sample], rows.strata.size)):
            whole = sample[places]
            parts = [whole[part] for part in split(rows.groups.codes[whole], rows.groups.size)]
            for column, members in enumerate([*parts, whole]):
                if len(members):
                    truth = None if rows.truth.given is None else rows.truth.values[members]
                    own = {name: cells[members] for name, cells in self._by_row.items()}
                    predictions = rows.predictions.values[members]
                    value = self.metric(truth, predictions, **self._params | own)
                    values[stratum, column] = value[()] if isinstance(value, np.ndarray) else value
        return values

    @cached_property
    def formula(self) -> Formula | None:
        """The measure that gives the same figures, if there is one."""
        if self._own:
            return self._own
        formula = sklearn_formula(self.metric, self.rows.truth, self.rows.predictions, self._params)
        if formula is None:
            return None
        agrees = np.allclose(self._estimates(formula), as_numbers(self.values), equal_nan=True)
        return formula if agrees else None

    def strata(self, formula: Formula) -> Iterator[tuple[int, Tally, np.ndarray, Matrix]]:
        """Each stratum that has rows: its place, tally, groups, and a matrix of its figures."""
        tally, cells = merge_cells(formula.tally, self.rows.cells)
        strata, width = self.rows.shape
        for stratum, places in enumerate(split(cells // width, strata)):
            if len(places):
                codes = (cells[places] + 1) % width - 1
                matrix = [known_membership(codes, width - 1), np.ones((len(places), 1))]
                yield stratum, tally.take(places), codes, side_by_side(matrix)

    @property
    def is_scalar(self) -> bool:
        return all(isinstance(value, Real | np.bool_) for value in self.values.flat)

    def aggregate(self, transform: str, method: str, errors: str = "coerce") -> np.ndarray:
        """One figure for each stratum."""
        check_choice(errors, ("raise", "coerce"), "errors")
        if errors == "raise" and not self.is_scalar:
            raise InputError(
                f"{transform} needs metrics that return one number. For NaN in place of the "
                "others, pass errors='coerce'."
            )
        figures = aggregate(as_numbers(self.values), transform, method)
        is_undefined = self.undefined.any(axis=1)
        return np.where(is_undefined, np.nan, figures) if is_undefined.any() else figures

    def _estimates(self, formula: Formula) -> np.ndarray:
        estimates = np.full(self.rows.shape, np.nan)
        for stratum, tally, _, matrix in self.strata(formula):
            estimates[stratum] = linearise(tally, matrix, formula.measure)[0]
        return estimates

    def _warn_of_undefined(self, formula: Formula) -> None:
        if (undefined := self.undefined[:, :-1].ravel()).any():
            labels = product(*self.rows.strata.labels.values(), *self.rows.groups.labels.values())
            names = (" & ".join(map(str, parts)) for parts in compress(labels, undefined))
            warn(
                f"The {formula.measure.label} is undefined for {preview(names)}, because there "
                f"are no {formula.measure.counted}."
            )


def as_numbers(values: np.ndarray) -> np.ndarray:
    """NaN in place of what is not one number. Whole numbers stay whole if all are."""
    numbers = [value if isinstance(value, Real | np.bool_) else np.nan for value in values.flat]
    return np.array(numbers).reshape(values.shape) * 1


def check_method(method: str) -> None:
    check_choice(method, ("between_groups", "to_overall"), "method")


def aggregate(figures: np.ndarray, transform: str, method: str = "between_groups") -> np.ndarray:
    """The extreme among the groups, along the last axis. It passes over NaN, and so over 0/0."""
    check_method(method)
    groups, overall = figures[..., :-1], figures[..., -1:]
    least, most = np.fmin.reduce(groups, axis=-1), np.fmax.reduce(groups, axis=-1)
    if transform in ("group_min", "group_max"):
        return least if transform == "group_min" else most
    with np.errstate(divide="ignore", invalid="ignore"):
        if method == "between_groups":
            return most - least if transform == "difference" else least / most
        if transform == "difference":
            return np.fmax.reduce(np.abs(groups - overall), axis=-1)
        ratios = groups / overall
        return np.fmin.reduce(np.where(ratios > 1, 1 / ratios, ratios), axis=-1)
