"""Probability models by name or from scikit-learn, fitted out of fold."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fairgap.core.errors import InputError
from fairgap.core.threads import one_thread
from fairgap.learn.choices import CALIBRATION
from fairgap.learn.features import Expansion, Features
from fairgap.learn.linear import LinearFitter
from fairgap.learn.models import Average, Blinded, Layers, Model, ScoreCalibration

# With fewer rows, trees have nothing to split, and logistic regression takes their place.
MIN_BOOSTING_ROWS = 100
_HIDDEN_UNITS = 32
# The log odds of a class that no training row has.
_ABSENT = -20.0


@dataclass(frozen=True)
class CrossFit:
    """The model to deploy, and two sets of probabilities for the training rows."""

    model: Model
    # From the fold models, each for the rows that it never saw.
    held_out: np.ndarray
    deployed: np.ndarray
    fold_models: tuple[Model, ...]
    folds: np.ndarray

    def at(self, features: Features) -> "CrossFit":
        """The fitted models' probabilities for altered training rows."""
        by_fold = [model.probabilities(features) for model in self.fold_models]
        return _combined(self.fold_models, by_fold, self.folds, self.model, features)

    def blinded(self, hidden: tuple[int, ...]) -> "CrossFit":
        """The fitted models, wrapped to take rows that also have the `hidden` features."""
        fold_models = tuple(Blinded(model, hidden) for model in self.fold_models)
        return replace(self, model=Blinded(self.model, hidden), fold_models=fold_models)


@dataclass(frozen=True)
class UserEstimator:
    """A user's fitted estimator. Without an `expansion`, it gets the rows as they were given."""

    estimator: Any
    expansion: Expansion | None
    classes: int

    def inputs(self, features: Features) -> Any:
        if self.expansion is None:
            return features.given
        return self.expansion.expand(features).toarray()

    @one_thread()
    def probabilities(self, features: Features) -> np.ndarray:
        inputs = self.inputs(features)
        if not hasattr(self.estimator, "predict_proba"):
            return np.eye(self.classes)[self.estimator.predict(inputs)]
        probabilities = np.zeros((len(features), self.classes))
        probabilities[:, self.estimator.classes_] = self.estimator.predict_proba(inputs)
        return probabilities


def cross_fit(
    learner: Any,
    features: Features,
    labels: np.ndarray,
    classes: int,
    weight: np.ndarray,
    folds: np.ndarray,
    seed: int,
) -> CrossFit:
    """Fit `learner` without each fold. Rows of weight 0 are scored, and teach nothing."""
    if learner == CALIBRATION:
        # It only puts the user's order on a scale, so holding rows out would add nothing but noise.
        model = fit_model(learner, features, labels, classes, weight, seed)
        chances = model.probabilities(features)
        return CrossFit(model, chances, chances, (), folds)
    if features.widths and _boosts(learner, weight):
        from fairgap.learn.boosting import boost_folds

        trees, by_fold = boost_folds(features, labels, classes, weight, folds, seed)
        return _combined(tuple(trees), by_fold, folds, Average(tuple(trees)), features)
    models = tuple(
        fit_model(learner, features, labels, classes, weight * (folds != fold), seed)
        for fold in range(folds.max() + 1)
    )
    # An average of unstable models, such as deep trees, would be unlike any one of them.
    deployed = (
        Average(models)
        if isinstance(learner, str)
        else fit_model(learner, features, labels, classes, weight, seed)
    )
    by_fold = [model.probabilities(features) for model in models]
    return _combined(models, by_fold, folds, deployed, features)


def fit_model(
    learner: Any,
    features: Features,
    labels: np.ndarray,
    classes: int,
    weight: np.ndarray,
    seed: int,
) -> Model:
    """One model, on the rows of positive weight."""
    rows = np.flatnonzero(weight > 0)
    if len(rows) == 0:
        rows, weight = np.arange(len(weight)), np.ones(len(weight))
    features, labels, weight = features.take(rows), labels[rows], weight[rows]
    if learner == CALIBRATION:
        return ScoreCalibration.of(features.matrix[:, -1], labels, weight)
    if not features.widths:
        return _fit_shares(features, labels, classes, weight)
    if _boosts(learner, weight):
        folds = np.random.default_rng(seed).permutation(len(rows)) % 3
        return cross_fit(learner, features, labels, classes, weight, folds, seed).model
    varied = np.ptp(labels) > 0
    if varied and not isinstance(learner, str):
        return _fit_user_estimator(learner, features, labels, classes, weight, seed)
    # A model that stops short costs accuracy, which the held-out rows measure.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if learner == "network" and np.bincount(labels, minlength=classes).min() >= 20:
            return _fit_network(features, labels, weight, seed)
        if classes > 2:
            return _fit_multinomial(features, labels, classes, weight)
    return LinearFitter(features, labels, weight, "svm" if learner == "svm" else "logistic").plain


def _boosts(learner: Any, weight: np.ndarray) -> bool:
    return learner == "boosting" and int(np.count_nonzero(weight)) >= MIN_BOOSTING_ROWS


def _combined(
    models: tuple[Model, ...],
    by_fold: list[np.ndarray],
    folds: np.ndarray,
    deployed: Model,
    features: Features,
) -> CrossFit:
    stacked = np.stack(by_fold)
    averaged = isinstance(deployed, Average)
    probabilities = stacked.mean(axis=0) if averaged else deployed.probabilities(features)
    return CrossFit(deployed, stacked[folds, np.arange(len(folds))], probabilities, models, folds)


def _fit_shares(features: Features, labels: np.ndarray, classes: int, weight: np.ndarray) -> Layers:
    logs = np.log(np.maximum(np.bincount(labels, weight, classes), np.exp(_ABSENT)))
    biases = logs[1:] - logs[0] if classes == 2 else logs
    return Layers(Expansion.of(features, weight), (np.empty((0, len(biases))),), (biases,))


def _fit_multinomial(
    features: Features, labels: np.ndarray, classes: int, weight: np.ndarray
) -> Layers:
    expansion, present = Expansion.of(features, weight), np.unique(labels)
    inputs = expansion.expand(features)
    weights, biases = np.zeros((inputs.shape[1], classes)), np.full(classes, _ABSENT)
    biases[present] = 0
    if len(present) > 1:
        fitted = LogisticRegression(max_iter=300).fit(inputs, labels, weight / weight.mean())
        # Of two classes, scikit-learn gives the second one's log odds alone.
        scored = present[-len(fitted.coef_) :]
        weights[:, scored], biases[scored] = fitted.coef_.T, fitted.intercept_
    return Layers(expansion, (weights,), (biases,))


def _fit_network(features: Features, labels: np.ndarray, weight: np.ndarray, seed: int) -> Layers:
    from sklearn.neural_network import MLPClassifier

    expansion = Expansion.of(features, weight)
    network = MLPClassifier(
        (_HIDDEN_UNITS,),
        learning_rate_init=0.005,
        batch_size=min(256, len(labels) // 4),
        early_stopping=True,
        n_iter_no_change=5,
        random_state=seed,
    )
    # Drawing batches from a sparse matrix would take most of the time.
    inputs = expansion.expand(features).astype(np.float32).toarray()
    network.fit(inputs, labels, sample_weight=weight)
    weights = tuple(layer.astype(float) for layer in network.coefs_)
    return Layers(expansion, weights, tuple(bias.astype(float) for bias in network.intercepts_))


def _fit_user_estimator(
    learner: Any,
    features: Features,
    labels: np.ndarray,
    classes: int,
    weight: np.ndarray,
    seed: int,
) -> UserEstimator:
    estimator = seeded_copy(learner, seed)
    encodes = isinstance(estimator, Pipeline) and features.given is not None
    keywords = {_weight_keyword(estimator): weight} if np.ptp(weight) > 0 else {}
    if not hasattr(estimator, "predict_proba") and hasattr(estimator, "decision_function"):
        estimator = _calibrated(estimator, labels)
    model = UserEstimator(estimator, None if encodes else Expansion.of(features, weight), classes)
    estimator.fit(model.inputs(features), labels, **keywords)
    return model


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy of the user's object, seeded wherever they left the seed open."""
    copy = clone(estimator, safe=False)
    for name, value in (copy.get_params() if hasattr(copy, "get_params") else {}).items():
        if name.endswith("random_state") and value is None:
            copy.set_params(**{name: seed})
    return copy


def _calibrated(estimator: Any, labels: np.ndarray) -> Any:
    from sklearn.calibration import CalibratedClassifierCV

    enough = np.unique(labels, return_counts=True)[1].min() >= 3
    return CalibratedClassifierCV(estimator, cv=3, ensemble=False) if enough else estimator


def _weight_keyword(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return keyword if get_config()["enable_metadata_routing"] else f"{name}__{keyword}"
    if not (has_fit_parameter(estimator, "sample_weight") or hasattr(estimator, "estimator")):
        raise InputError(
            f"{type(estimator).__name__} takes no sample weights. Use an estimator that does, "
            "or leave the weights out."
        )
    return "sample_weight"
