"""`MetricFrame`: disaggregated metrics in the pandas shapes that Fairlearn gives them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from fairgap.core.arguments import ColumnLike
from fairgap.core.errors import InputError, preview
from fairgap.metrics.disaggregated import Disaggregated, Method, Rows, check_method
from fairgap.metrics.limits import BootstrapLimits, FormulaLimits, gap_bounds

Errors = Literal["raise", "coerce"]


class MetricFrame:
    """Metrics in each group and overall, with the gaps among the groups. It needs pandas.

    Parameters
    ----------
    metrics
        A function of (y_true, y_pred), or a dict of them. A dict gives each result a column for
        each metric.
    y_true, y_pred
        The true outcomes and the predictions, in any form that the metrics take.
    sensitive_features
        Each row's group. Several columns are crossed. A row with a blank group counts only in
        `overall`: see `unknown_rows` and `difference_bounds`.
    control_features
        Columns within each of whose combinations every result is given.
    sample_params
        Keywords of the metric that have a value for each row, such as "sample_weight". For a dict
        of metrics, a dict of those under the metrics' names.
    n_boot, ci_quantiles
        Give both for the `_ci` results, which have an entry for each quantile. Only a metric
        without a formula is resampled.
    random_state
        The seed of the resamples, which is 0 by default.

    Examples
    --------
    >>> from fairgap.metrics import selection_rate
    >>> y, sex = [1, 1, 1, 0], list("aabb")
    >>> frame = MetricFrame(metrics=selection_rate, y_true=y, y_pred=y, sensitive_features=sex)
    >>> frame.by_group.to_dict(), float(frame.ratio())
    ({'a': 1.0, 'b': 0.5}, 0.5)
    """

    def __init__(
        self,
        *,
        metrics: Callable[..., Any] | Mapping[str, Callable[..., Any]],
        y_true: ColumnLike | None,
        y_pred: ColumnLike,
        sensitive_features: ColumnLike,
        control_features: ColumnLike | None = None,
        sample_params: Mapping[str, Any] | None = None,
        n_boot: int | None = None,
        ci_quantiles: Sequence[float] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        _pandas()
        _check_resampling(n_boot, ci_quantiles)
        self._is_single = not isinstance(metrics, Mapping)
        functions, params = _named(metrics, {} if sample_params is None else sample_params)
        self._n_boot, self._ci_quantiles = n_boot, ci_quantiles
        self._rows = Rows.of(y_true, y_pred, sensitive_features, control_features)
        self._metrics = {
            name: Disaggregated(function, self._rows, params.get(name) or {})
            for name, function in functions.items()
        }
        self._limits: list[FormulaLimits | BootstrapLimits] = []
        if n_boot:
            seed = _seed(random_state)
            self._limits = [
                FormulaLimits(metric, metric.formula)
                if metric.formula
                else BootstrapLimits(metric, n_boot, seed)
                for metric in self._metrics.values()
            ]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has no rows, so the bounds, which need them, are found first."""
        return vars(self) | {"_gap_bounds": self._gap_bounds}

    @cached_property
    def overall(self) -> Any:
        """The metrics on all the rows, or on those of each combination of the controls."""
        return self._by_stratum([metric.values[:, -1] for metric in self._metrics.values()])

    @cached_property
    def by_group(self) -> Any:
        """The metrics in each combination of the features, and NaN where it has no rows."""
        return self._by_group([metric.values for metric in self._metrics.values()])

    @property
    def overall_ci(self) -> list[Any]:
        """`overall` at each of `ci_quantiles`."""
        return [
            self._by_stratum([limits.figures(quantile)[:, -1] for limits in self._limits])
            for quantile in self._quantiles()
        ]

    @property
    def by_group_ci(self) -> list[Any]:
        """`by_group` at each of `ci_quantiles`."""
        return [
            self._by_group([limits.figures(quantile) for limits in self._limits])
            for quantile in self._quantiles()
        ]

    @property
    def sensitive_levels(self) -> list[str]:
        """The names of the sensitive features in the index of `by_group`."""
        return list(self._rows.groups.labels)

    @property
    def control_levels(self) -> list[str] | None:
        """The names of the control features, which come first in the index of `by_group`."""
        return list(self._rows.strata.labels) or None

    @property
    def n_boot(self) -> int | None:
        return self._n_boot

    @property
    def ci_quantiles(self) -> Sequence[float] | None:
        return self._ci_quantiles

    @property
    def unknown_rows(self) -> int:
        """How many rows have a blank in a sensitive feature."""
        return self._rows.unknown

    def group_min(self, errors: Errors = "raise") -> Any:
        """The lowest group's figure. With `errors="coerce"`, NaN for a metric that is no number."""
        return self._aggregate("group_min", "between_groups", errors)

    def group_max(self, errors: Errors = "raise") -> Any:
        """The highest group's figure. With `errors="coerce"`, NaN for one that is no number."""
        return self._aggregate("group_max", "between_groups", errors)

    def difference(self, method: Method = "between_groups", errors: Errors = "coerce") -> Any:
        """The largest absolute difference between two groups, or from a group to `overall`."""
        return self._aggregate("difference", method, errors)

    def ratio(self, method: Method = "between_groups", errors: Errors = "coerce") -> Any:
        """The smallest ratio between two groups, or between a group and `overall`."""
        return self._aggregate("ratio", method, errors)

    def group_min_ci(self) -> list[Any]:
        """`group_min` at each of `ci_quantiles`."""
        return self._aggregate_ci("group_min", "between_groups")

    def group_max_ci(self) -> list[Any]:
        """`group_max` at each of `ci_quantiles`."""
        return self._aggregate_ci("group_max", "between_groups")

    def difference_ci(self, method: Method = "between_groups") -> list[Any]:
        """`difference` at each of `ci_quantiles`."""
        return self._aggregate_ci("difference", method)

    def ratio_ci(self, method: Method = "between_groups") -> list[Any]:
        """`ratio` at each of `ci_quantiles`."""
        return self._aggregate_ci("ratio", method)

    def difference_bounds(self) -> list[Any]:
        """A lower and an upper bound on `difference`, whichever groups the blank rows are in.

        They hold for these rows, with no margin for sampling. NaN for a metric without a formula.
        """
        return self._bounds("difference")

    def ratio_bounds(self) -> list[Any]:
        """As `difference_bounds`, for `ratio`."""
        return self._bounds("ratio")

    def _aggregate(self, transform: str, method: str, errors: str) -> Any:
        metrics = self._metrics.values()
        return self._by_stratum([metric.aggregate(transform, method, errors) for metric in metrics])

    def _aggregate_ci(self, transform: str, method: str) -> list[Any]:
        check_method(method)
        return [
            self._by_stratum([each.aggregate(quantile, transform, method) for each in self._limits])
            for quantile in self._quantiles()
        ]

    def _bounds(self, contrast: str) -> list[Any]:
        return [self._by_stratum(ends) for ends in zip(*self._gap_bounds[contrast], strict=True)]

    @cached_property
    def _gap_bounds(self) -> dict[str, list[np.ndarray]]:
        return {
            contrast: [gap_bounds(metric, contrast) for metric in self._metrics.values()]
            for contrast in ("difference", "ratio")
        }

    def _quantiles(self) -> Sequence[float]:
        if not self._limits or self._ci_quantiles is None:
            raise InputError("For intervals, give MetricFrame both n_boot and ci_quantiles.")
        return self._ci_quantiles

    def _by_group(self, figures: Sequence[np.ndarray]) -> Any:
        labels = self._rows.strata.labels | self._rows.groups.labels
        return self._table([values[:, :-1].ravel() for values in figures], labels)

    def _by_stratum(self, columns: Sequence[np.ndarray]) -> Any:
        if labels := self._rows.strata.labels:
            return self._table(columns, labels)
        cells = np.fromiter((column[0] for column in columns), object)
        series = _pandas().Series(cells, list(self._metrics)).infer_objects()
        return series.iloc[0] if self._is_single else series

    def _table(self, columns: Sequence[np.ndarray], labels: Mapping[str, list[Any]]) -> Any:
        pd = _pandas()
        index = pd.MultiIndex.from_product(list(labels.values()), names=list(labels))
        index = index if len(labels) > 1 else index.get_level_values(0)
        table = pd.DataFrame(dict(zip(self._metrics, columns, strict=True)), index).infer_objects()
        if self._is_single:
            return table.iloc[:, 0]
        # Beside a rate, a count is a float too, unless some metric returns objects.
        are_numbers = all(metric.is_scalar for metric in self._metrics.values())
        kinds = {dtype.kind for dtype in table.dtypes}
        return table.astype(float) if are_numbers and kinds == {"i", "f"} else table


def _pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("MetricFrame gives pandas objects. Run: pip install pandas") from error
    return pandas


def _named(metrics: Any, params: Any) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """The functions and their sample parameters, both under the metrics' names."""
    if not isinstance(metrics, Mapping):
        name = getattr(metrics, "__name__", "metric")
        metrics, params = {name: metrics}, {name: params}
    if not metrics or not all(map(callable, metrics.values())):
        raise InputError("metrics must be a function of (y_true, y_pred), or a dict of them.")
    if isinstance(params, Mapping) and (strange := params.keys() - metrics.keys()):
        raise InputError(
            f"sample_params names {preview(strange)}, but its keys must be the metrics' names, as "
            f"in {{{next(iter(metrics))!r}: {{'sample_weight': weights}}}}."
        )
    if not isinstance(params, Mapping) or not all(
        own is None or isinstance(own, Mapping) for own in params.values()
    ):
        raise InputError("sample_params takes a dict for a metric, such as {'sample_weight': w}.")
    return metrics, params


def _check_resampling(n_boot: Any, quantiles: Any) -> None:
    if (n_boot is None) != (quantiles is None or np.size(quantiles) == 0):
        raise InputError("Give both n_boot and ci_quantiles, or neither.")
    if n_boot is None:
        return
    if not isinstance(n_boot, Integral) or int(n_boot) < 1:
        raise InputError(f"n_boot takes a positive whole number, not {n_boot!r}.")
    if np.ndim(quantiles) != 1 or not all(
        isinstance(q, Real) and 0 < float(q) < 1 for q in quantiles
    ):
        raise InputError(
            f"ci_quantiles takes a list of numbers between 0 and 1, not {quantiles!r}."
        )


def _seed(random_state: Any) -> int:
    """One seed for all the metrics, so that they see the same resamples."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is not None and not isinstance(random_state, Integral):
        raise InputError(f"random_state takes a whole number or a RandomState: {random_state!r}.")
    return int(random_state or 0)
