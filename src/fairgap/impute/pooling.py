"""Rubin's (1987) rules: one estimate and interval from several completed tables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import fdtrc, stdtr

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, preview, suggest
from fairgap.core.options import ChanceOptions
from fairgap.core.records import Records, strict
from fairgap.measures.intervals import critical_value


@dataclass(frozen=True, eq=False)
class Pooled:
    """Pooled estimates: floats for one quantity, or arrays for several.

    `within` is the mean variance, `between` the variance of the estimates, and `total` the
    variance of the pooled estimate. `relative_increase` is what the blanks add to the variance,
    and `fmi` is the fraction of missing information.
    """

    draws: int
    estimate: Any
    se: Any
    low: Any
    high: Any
    within: Any
    between: Any
    total: Any
    df: Any
    relative_increase: Any
    fmi: Any
    p_value: Any = None
    # The names of the quantities, if they came with any.
    terms: tuple[str, ...] | None = None
    # Of fitted models: each table's estimates and their covariances, and the residual freedom.
    _fits: tuple[np.ndarray, np.ndarray, float] | None = field(default=None, repr=False)

    @property
    def summary(self) -> pl.DataFrame:
        """A row for each term."""
        names = ("estimate", "se", "low", "high", "df", "p_value", "fmi")
        columns = {name: np.ravel(getattr(self, name)) for name in names}
        terms = self.terms or [f"x{index}" for index in range(np.size(self.estimate))]
        return Records(pl.DataFrame({"term": terms, **columns}))

    def test(self, terms: str | Sequence[str]) -> "JointTest":
        """Whether several terms are all zero (Li, Raghunathan and Rubin 1991).

        `terms` holds their names. A factor's name, such as "C(job)", stands for all its levels.
        """
        if self._fits is None or self.terms is None:
            raise InputError(
                "A joint test needs covariances, so pool the fitted models themselves."
            )
        named = (index for name in as_list(terms) for index in _places(name, self.terms))
        chosen = list(dict.fromkeys(named))
        if not chosen:
            raise InputError("Name the terms to test.")
        estimates, covariances, freedom = self._fits
        return _joint_test(estimates[:, chosen], covariances[:, chosen][:, :, chosen], freedom)

    def to_dict(self) -> dict[str, Any]:
        return strict({name: value for name, value in vars(self).items() if name != "_fits"})


@dataclass(frozen=True)
class JointTest:
    """An F statistic with `df` and `denominator_df` degrees of freedom."""

    statistic: float
    df: int
    denominator_df: float
    p_value: float


def pool(
    estimates: Iterable[Any],
    variances: ArrayLike | None = None,
    *,
    df: ArrayLike | None = None,
    confidence: float = 0.95,
) -> Pooled:
    """Combine the same analysis of several completed tables.

    Parameters
    ----------
    estimates, variances
        One entry, or one row of entries, for each table. A variance is a squared standard error.
        Series and dicts are matched by their labels. Or give fitted statsmodels models alone.
    df
        The degrees of freedom that the analysis would have with no blanks, such as rows minus
        coefficients, for Barnard and Rubin's (1999) correction. The default is a fitted model's
        own, and else infinite.
    confidence
        The level of the t interval from `low` to `high`.
    """
    fits = None
    if variances is None:
        models = list(estimates)
        terms, estimates, covariances = _of_models(models)
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        df = _residual_freedom(models) if df is None else df
        fits = estimates, covariances, float(np.min(df))
    elif terms := _labels(estimates):
        estimates, variances = _by_label(estimates, terms), _by_label(variances, terms)
    estimates, variances, complete_df = _checked(estimates, variances, df)
    confidence = ChanceOptions(confidence=confidence).confidence
    draws = len(estimates)
    # Measured from the first, equal estimates show no variance from rounding.
    offsets = estimates - estimates[0]
    estimate, between = estimates[0] + offsets.mean(axis=0), offsets.var(axis=0, ddof=1)
    within, added = np.mean(variances, axis=0), (1 + 1 / draws) * between
    total = within + added
    se = np.sqrt(total)
    with np.errstate(divide="ignore", invalid="ignore"):
        share, increase = (np.where(added == 0, 0.0, added / whole) for whole in (total, within))
        observed = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
        freedom = 1 / (share**2 / (draws - 1) + np.where(np.isinf(complete_df), 0, 1 / observed))
        margin = critical_value(confidence, freedom) * se
        p_value = 2 * stdtr(np.minimum(freedom, 1e12), -np.abs(estimate) / se)
    fmi = share + (1 - share) * 2 / (freedom + 3)
    figures = [estimate, se, estimate - margin, estimate + margin]
    figures += [within, between, total, freedom, increase, fmi, p_value]
    values: list[Any] = [float(value) if estimates.ndim == 1 else value for value in figures]
    return replace(Pooled(draws, *values), terms=tuple(map(str, terms)) or None, _fits=fits)


def _labels(rows: Any) -> list[Any]:
    """The labels of the first table's estimates, if it has any."""
    if hasattr(rows, "columns"):
        return list(rows.columns)
    first = next(iter(rows), None) if isinstance(rows, Sequence) else None
    return list(first.keys()) if first is not None and hasattr(first, "keys") else []


def _by_label(rows: Any, terms: Sequence[Any]) -> Any:
    if hasattr(rows, "columns"):
        columns = {name: rows[name].to_numpy() for name in rows.columns}
        rows = [{name: columns[name][index] for name in columns} for index in range(len(rows))]
    if not _labels(rows):
        return rows
    for row in rows:
        names = list(row.keys()) if hasattr(row, "keys") else []
        if odd := set(names) ^ set(terms):
            raise InputError(
                f"Not every table has {preview(sorted(map(str, odd)))}, so that cannot be pooled. "
                "If it is a rare level, merge it with another."
            )
    return [[row[term] for term in terms] for row in rows]


def _of_models(models: Sequence[Any]) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """The terms, tables × terms of estimates, and tables × terms × terms of covariances."""
    if not (models and all(hasattr(m, "cov_params") and np.ndim(m.params) == 1 for m in models)):
        raise InputError(
            "Give a variance for each estimate, or else fitted models that have `cov_params()` and "
            "one column of `params`."
        )
    estimates = [model.params for model in models]
    if terms := _labels(estimates):
        estimates = _by_label(estimates, terms)
        covariances = [model.cov_params().loc[terms, terms] for model in models]
    else:
        terms = [f"x{index}" for index in range(len(estimates[0]))]
        labelled = [{f"x{index}": value for index, value in enumerate(row)} for row in estimates]
        estimates = _by_label(labelled, terms)
        covariances = [model.cov_params() for model in models]
    return terms, np.array(estimates, float), np.array(covariances, float)


def _residual_freedom(models: Sequence[Any]) -> float:
    """The models' least residual freedom, which counts clusters if errors are clustered."""
    names = ("df_resid_inference", "df_resid")
    return min(
        next((getattr(m, name) for name in names if hasattr(m, name)), np.inf) for m in models
    )


def _places(name: str, terms: Sequence[str]) -> list[int]:
    is_level = re.compile(rf"{re.escape(name)}\[[^:]*\]").fullmatch
    places = [index for index, term in enumerate(terms) if term == name or is_level(term)]
    if not places:
        raise InputError(f"No term is called {name!r}. {suggest(name, terms)}")
    return places


def _joint_test(estimates: np.ndarray, covariances: np.ndarray, complete_df: float) -> JointTest:
    """The statistic D₁. A small table lowers its freedom as Barnard and Rubin's rule would."""
    (draws, size), mean = estimates.shape, estimates.mean(axis=0)
    within = covariances.mean(axis=0)
    # Unscaled, the pseudo-inverse would drop a term in small units as if it were redundant.
    errors = np.sqrt(np.diag(within))
    scale = np.outer(*[np.where(errors > 0, errors, 1)] * 2)
    inverse = np.linalg.pinv(within / scale) / scale
    between = np.atleast_2d(np.cov(estimates, rowvar=False))
    increase = max((1 + 1 / draws) * np.trace(between @ inverse) / size, 1e-12)
    statistic, t = float(mean @ inverse @ mean / (size * (1 + increase))), size * (draws - 1)
    freedom = t * (1 + 1 / size) * (1 + 1 / increase) ** 2 / 2
    if t > 4:
        freedom = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
    if np.isfinite(complete_df):
        observed = (complete_df + 1) / (complete_df + 3) * complete_df / (1 + increase)
        freedom = 1 / (1 / freedom + 1 / observed)
    p_value = float(fdtrc(size, min(freedom, 1e9), statistic))
    return JointTest(statistic, size, float(freedom), p_value)


def _checked(
    estimates: Any, variances: ArrayLike, df: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    try:
        estimates, variances = np.asarray(estimates, float), np.asarray(variances, float)
        complete_df = np.full(estimates.shape[1:], np.inf if df is None else df, float)
    except (TypeError, ValueError):
        raise InputError(
            "Give numbers: as many estimates and variances for each table, and one df in all or "
            "one for each quantity."
        ) from None
    if estimates.shape != variances.shape:
        raise InputError(
            f"The estimates have shape {estimates.shape} and the variances {variances.shape}. "
            "Give one variance for each estimate."
        )
    if estimates.ndim == 0 or len(estimates) < 2:
        raise InputError("Pooling needs the estimates of at least two completed tables.")
    if (variances < 0).any() or (complete_df < 0).any():
        raise InputError("Variances and degrees of freedom cannot be negative.")
    return estimates, variances, complete_df
