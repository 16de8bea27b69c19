"""Disparities as scorers for scikit-learn's searches and cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairgap.core.arguments import check_choice
from fairgap.core.errors import InputError
from fairgap.core.findings import count
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.measures.membership import Membership
from fairgap.metrics.columns import warn
from fairgap.metrics.disaggregated import aggregate
from fairgap.metrics.scalars import combined
from fairgap.verbs.by_group.inputs import MetricInputs

_ODDS = ("true_positive_rate", "false_positive_rate")


@dataclass(frozen=True)
class _DisparityScorer:
    measures: tuple[str, ...]
    contrast: str
    column: str | int | None

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
    ) -> float:
        if sensitive_features is None:
            sensitive_features = self._groups_in(X)
        inputs = MetricInputs.of(y, self._answers(estimator, X), sensitive_features, sample_weight)
        classes = list(getattr(estimator, "classes_", ()))
        if len(classes) == 2:
            inputs = inputs.favouring(classes[1])
        value = _disparity(inputs, self.measures, self.contrast)
        return value if self.contrast == "ratio" else -value

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner="fairgap.metrics.scorer")
        request.score.add_request(param="sensitive_features", alias=self.column is None)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _groups_in(self, X: Any) -> Any:
        if self.column is None:
            raise InputError(
                "The scorer got no groups. Name their column of X with `column`, or call "
                "sklearn.set_config(enable_metadata_routing=True) and pass sensitive_features."
            )
        if isinstance(self.column, str):
            return X[self.column]
        return getattr(X, "iloc", X)[:, self.column]

    def _answers(self, estimator: Any, X: Any) -> Any:
        if "score" in MEASURES[self.measures[0]].needs:
            if hasattr(estimator, "predict_proba"):
                return estimator.predict_proba(X)[:, 1]
            if hasattr(estimator, "decision_function"):
                return estimator.decision_function(X)
        return estimator.predict(X)


def _disparity(inputs: MetricInputs, names: tuple[str, ...], contrast: str) -> float:
    measures = [MEASURES[name] for name in names]
    tally, groups = inputs.tally(measures), inputs.crossed_groups()
    if unknown := int(np.sum(groups.codes < 0)):
        warn(f"The group is blank in {count(unknown, 'row')}. by_group allows for those.")
    for role in {role for measure in measures for role in measure.needs} & tally.outcomes.keys():
        if blank := int(tally.blank_rows(role).sum()):
            warn(f"The {role} is blank in {count(blank, 'row')}, which are not counted.")
    known, gaps = Membership.known(groups, tally), []
    for measure in measures:
        rates = known.linearised(measure)[0]
        if np.isnan(rates[:-1]).any():
            reason = next(filter(None, known.compare(measure).reasons))
            warn(f"The {measure.label} is undefined, because {reason}.")
            return np.nan
        gaps.append(float(aggregate(rates, contrast)))
    return combined(gaps, contrast, "worst_case")


def scorer(name: str, *, column: str | int | None = None) -> Callable[..., float]:
    """A scorer for `GridSearchCV` and `cross_validate`. Higher is fairer: a difference is negated.

    Parameters
    ----------
    name
        MEASURE.CONTRAST, such as "selection_rate.ratio" or "equalized_odds.difference". It is
        taken between the two extreme groups. The second of the model's classes is favourable.
    column
        The name or the position of the column of X that holds the groups. Without it, they come
        as `sensitive_features` through scikit-learn's metadata routing.
    """
    measure, _, contrast = str(name).lower().partition(".")
    check_choice(measure, [*MEASURES, "equalized_odds"], "The scorer's measure")
    check_choice(contrast, CONTRASTS, "The scorer's contrast, which follows a full stop,")
    return _DisparityScorer(_ODDS if measure == "equalized_odds" else (measure,), contrast, column)
