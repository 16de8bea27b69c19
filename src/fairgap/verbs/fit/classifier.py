"""The scikit-learn face of the fair classifiers."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from fairgap.analysis.learning import hold_arrays, read_seed
from fairgap.analysis.withholding.options import MIN_CELL
from fairgap.core.arguments import ColumnLike, Estimator, Label, TableLike
from fairgap.core.errors import InputError, preview
from fairgap.core.findings import Finding, caution, count
from fairgap.core.options import as_keywords
from fairgap.core.threads import one_thread
from fairgap.learn.features import Features
from fairgap.learn.models import ScoreCalibration
from fairgap.table.arrays import check_aligned, one_column
from fairgap.table.columns.labels import label_key
from fairgap.table.doubts.factors import alerts
from fairgap.table.doubts.look import Look, Purpose
from fairgap.table.outcomes import Outcome, read_outcome
from fairgap.table.source import open_table
from fairgap.verbs.fit import findings, inputs
from fairgap.verbs.fit.fitting import Examples, fit_fair, fit_unconstrained
from fairgap.verbs.fit.labels import as_values
from fairgap.verbs.fit.options import DEFAULT_BOUND, FitOptions
from fairgap.verbs.fit.own_model import RowForm, check_direction
from fairgap.verbs.fit.predict import Batch, BatchReader, group_codes, index_labels, reason_frame
from fairgap.verbs.fit.result import FitResult

_WARNED = {
    "bound_unsupported",
    "identifier_named",
    "rate_unreachable",
    "poor_overlap",
    "sensitive_feature_dropped",
    "words_among_numbers",
    "code_among_numbers",
}
# In scikit-learn's words, which users filter by.
_UNNAMED = "X does not have valid feature names, but FairClassifier was fitted with feature names"
_NAMED = "X has feature names, but FairClassifier was fitted without feature names"


class FairClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier that keeps the gap between groups within a bound on new data.

    It needs the groups only in training, and there they may be partly blank. Features may be
    numbers, text or categories, with blanks.

    Parameters
    ----------
    constraint
        'demographic_parity', 'equal_opportunity', 'false_positive_parity', 'equalized_odds',
        'error_rate_parity' or 'mean_score_parity'.
    bound
        The largest gap allowed between any two groups. If the data cannot support it, `fit`
        warns and gives the smallest that they can.
    ratio
        In place of `bound`: the least ratio allowed between two groups' rates, such as 0.8.
    confidence
        The probability that the bound holds on new data like the training data.
    min_group
        Groups with fewer rows than this are left out of the bound.
    odds
        Hold the bound even if unknown groups are this much unlike the known ones. An audit's
        default verdict allows for 2.
    rate
        The share of people to favour.
    cost_ratio
        What a wrong favourable decision costs, if a wrong unfavourable one costs 1.
    increasing, decreasing
        Features of which more may never turn a decision unfavourable, or never favourable. An
        array's columns are called 'x0', 'x1' and so on.
    method
        'joint', or one of the published 'hinge', 'prejudice' and 'wasserstein'.
    estimator
        The model of the outcome: 'boosting' (LightGBM), 'logistic', 'svm' or any scikit-learn
        classifier. A pipeline gets X as it is given; others get it encoded. The default is
        'boosting' for 'joint' with a group, and otherwise 'logistic'.
    prefit
        Keep the fitted `estimator` as it is, and learn only the fair rule on its score. It gets X
        as given, and must never have seen the rows given to `fit`. A `FrozenEstimator` implies it.
        It is tested for any directions, and refused if it breaks one.
    score_column
        A column of X that holds your own model's score. Only the fair rule on it is learnt.
    group_estimator
        The model of the group: 'boosting' (also for None), 'logistic', 'network' or any
        scikit-learn classifier.
    group_input
        The group that the rule is given: 'imputed' from the features, 'true', which `predict`
        then needs, or 'unused', for a rule with no model of the group. For 'joint' that is linear.
    tuning
        For the published methods, where the penalty is chosen: on 'held_out' rows, or on the
        'training' rows as Kim et al. do, which promises nothing.
    penalty
        For 'hinge' and 'prejudice': λ, the strength of the penalty. By default it is searched for.
    favorable
        The favourable label. It may be left out for 0/1, true/false and yes/no. For other
        labels equal opportunity needs it, and otherwise it is the later one in sorted order.
    random_state
        Seeds the folds and the models.
    min_cell
        Reports withhold the outcomes of fewer people than this. 1 shows everything.

    Attributes
    ----------
    classes_
        The two labels, sorted.
    bound_
        The bound that the model holds, or None if a `ratio` was asked for.
    result_
        Held-out accuracy, gaps, rates and the frontier, as a `FitResult`.
    """

    # None only for a model file that holds no report. The Any spares every other user a check.
    result_: FitResult | Any
    # Whether the labels are a file's text, which the command writes and Python reads as values.
    _has_file_labels = False
    _form: RowForm | None = None

    def __init__(
        self,
        *,
        constraint: Literal[
            "demographic_parity",
            "equal_opportunity",
            "false_positive_parity",
            "equalized_odds",
            "error_rate_parity",
            "mean_score_parity",
        ] = "demographic_parity",
        bound: float = 0.05,
        confidence: float = 0.9,
        method: Literal["joint", "hinge", "prejudice", "wasserstein"] = "joint",
        estimator: Literal["boosting", "logistic", "svm"] | Estimator | None = None,
        group_estimator: Literal["boosting", "logistic", "network"] | Estimator | None = None,
        group_input: Literal["imputed", "unused", "true"] = "imputed",
        tuning: Literal["held_out", "training"] = "held_out",
        favorable: Label | None = None,
        random_state: int | np.random.RandomState | None = 0,
        ratio: float | None = None,
        min_group: int = 0,
        odds: float | None = None,
        rate: float | None = None,
        cost_ratio: float = 1.0,
        increasing: str | Iterable[str] | None = None,
        decreasing: str | Iterable[str] | None = None,
        prefit: bool = False,
        score_column: str | None = None,
        penalty: float | None = None,
        min_cell: int = MIN_CELL,
    ) -> None:
        self.constraint = constraint
        self.bound = bound
        self.confidence = confidence
        self.method = method
        self.estimator = estimator
        self.group_estimator = group_estimator
        self.group_input = group_input
        self.tuning = tuning
        self.favorable = favorable
        self.random_state = random_state
        self.ratio = ratio
        self.min_group = min_group
        self.odds = odds
        self.rate = rate
        self.cost_ratio = cost_ratio
        self.increasing = increasing
        self.decreasing = decreasing
        self.prefit = prefit
        self.score_column = score_column
        self.penalty = penalty
        self.min_cell = min_cell

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        *,
        sensitive_features: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        cluster: ColumnLike | None = None,
    ) -> "FairClassifier":
        """Learn from features and labels.

        Parameters
        ----------
        X
            A pandas, Polars or Arrow frame, or an array.
        y
            Two labels.
        sensitive_features
            Each row's group, which may be blank. Several columns are intersected.
        sample_weight
            Sampling weights, for both the loss and the gaps.
        cluster
            Rows that share a value, such as one person's applications, are held out together.
        """
        cells, (classes, index) = inputs.as_frame(X), inputs.read_labels(y)
        extras = {"sensitive_features": sensitive_features, "sample_weight": sample_weight}
        check_aligned(X=X if hasattr(X, "iloc") else cells, y=y, **extras, cluster=cluster)
        weight = None if sample_weight is None else inputs.read_weights(sample_weight)
        used = np.arange(cells.height) if weight is None else np.flatnonzero(weight)
        if len(np.unique(index[used])) < 2:
            raise InputError(f"y holds only one class, {preview(classes[index[used[:1]]])}.")
        try:
            options, scorer = self._options(), self._scorer()
            favorable, notes = self._find_favorable(classes)
            outcome = Outcome(str(getattr(y, "name", None) or "y"), (str(classes[favorable]),))
            others = {"target": pl.Series(outcome.column, index == favorable)}
            if weight is not None:
                others["weight"] = pl.Series("sample_weight", weight)
            if cluster is not None:
                others["cluster"] = one_column(cluster, "cluster")
            if scorer:
                others["score"] = pl.Series("score", scorer(X))
            groups = inputs.sensitive_columns(sensitive_features)
            rows, dropped = hold_arrays(cells, groups, others, self.score_column)
            if self.group_input == "true":
                dropped = tuple(f for f in dropped if f.code != "sensitive_feature_dropped")
            given = X if scorer else self._given(X, list(rows.roles.features))
            given = None if given is None else _safe_indexing(given, used)
            roles = replace(rows.roles.options, favorable=outcome.favorable)
            options, notes = replace(options, roles=roles), notes + dropped
            purpose = Purpose("fit", options.given())
            notes += tuple(alerts(Look.at(rows.table, rows.roles, purpose)))
            notes += tuple(findings.odd_values(rows))
            examples = Examples(rows, options, outcome, classes, favorable, notes, given, scorer)
            _check_directions(examples, cells.columns)
            self._learn(examples)
        except InputError as error:
            error.args = (as_keywords(str(error), self.get_params(deep=False)),)
            raise
        self._set_inputs(cells.width, cells.columns if inputs.is_named(X) else None)
        return self

    def predict(self, X: TableLike, *, sensitive_features: ColumnLike | None = None) -> np.ndarray:
        """The fair decisions, in y's labels.

        Parameters
        ----------
        X
            Rows as in `fit`, or one person as a dict, for whom the answer is an array of one.
        sensitive_features
            The true groups, which are ignored unless `group_input='true'`. By default they are
            then the columns of X that have the names of training's groups.
        """
        score = self._apply(X, sensitive_features)[1]
        return self.classes_[self._predictor.class_of(score)]

    def decision_function(
        self, X: TableLike, *, sensitive_features: ColumnLike | None = None
    ) -> np.ndarray:
        """The fair score, which is positive for `classes_[1]`. It is no probability.

        `X` and `sensitive_features` are as for `predict`.
        """
        score = self._apply(X, sensitive_features)[1]
        # A score of exactly 0 is unfavourable, whichever class that is.
        turned = np.where(score == 0, np.finfo(float).tiny, -score)
        return score if self._predictor.favorable else turned

    def predict_risk(
        self, X: TableLike, *, sensitive_features: ColumnLike | None = None
    ) -> np.ndarray:
        """The probability of the favourable outcome, before any adjustment for fairness.

        `X` and `sensitive_features` are as for `predict`.
        """
        return self._apply(X, sensitive_features)[0]

    def predict_group(self, X: TableLike) -> np.ndarray:
        """The name of the likeliest group, as the model infers it, for `X` as in `predict`."""
        features, predictor = self._read(X).features, self._predictor
        chances = predictor.rule.group_chances(features) if len(features) else np.empty((0, 1))
        if chances is None:
            raise InputError("This model never infers the group.")
        return np.array(predictor.group_names, dtype=object)[chances.argmax(axis=1)]

    def reasons(
        self, X: TableLike, n: int = 4, *, sensitive_features: ColumnLike | None = None
    ) -> pl.DataFrame:
        """The main factors behind each unfavourable decision.

        Parameters
        ----------
        X, sensitive_features
            As for `predict`.
        n
            The most reasons to give for one row.

        Returns
        -------
        A Polars frame with a record for each reason: the `row` of X, counted from 0; the reason's
        `rank`, from 1; the `feature`; the person's `value` and the `typical` one that it was set
        against, as text, with null for a blank; the `gain` in the fair score, toward the
        favourable decision, if the one were replaced by the other; the `weight` that ranks it;
        whether that change alone `reverses` the decision; and whether it acts mostly
        `through_correction` for fairness. For a pandas frame, `index` holds the row's label.
        """
        if not isinstance(n, Integral) or n < 1:
            raise InputError(f"n is a number of reasons from 1, not {n!r}.")
        batch = self._read(X)
        codes = self._true_groups(X, len(batch.features), sensitive_features)
        reasons = reason_frame(self._predictor, replace(batch, codes=codes), n)
        if not hasattr(X, "iloc"):
            return reasons
        return reasons.with_columns(index=index_labels(X).gather(reasons["row"]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path` as data only, for `fairgap.load` and `fairgap predict`.

        A model that holds your own estimator, `prefit` or not, is refused.
        """
        from fairgap.verbs.fit.model_file import save

        check_is_fitted(self)
        save(self, path)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The held-out report as one page, also written to `path` if one is given."""
        check_is_fitted(self)
        if self.result_ is None:
            raise InputError("This model was fitted without sensitive_features: it has no report.")
        return self.result_.to_html(path)

    @property
    def classes_(self) -> np.ndarray:
        classes = self._predictor.classes
        if not self._has_file_labels:
            return classes
        values = as_values(classes.tolist())
        return classes if isinstance(values[0], str) else np.array(values)

    @property
    def bound_(self) -> float | None:
        return None if self.result_ is None else self.result_.held_bound

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = False
        return tags

    def _options(self) -> FitOptions:
        keywords = self.get_params(deep=False)
        if self.ratio is not None and self.bound == DEFAULT_BOUND:
            del keywords["bound"]
        if isinstance(self.random_state, int):
            keywords["seed"] = self.random_state
        for name in ("estimator", "group_estimator"):
            if not isinstance(keywords[name], str):
                self._check_learner(name, keywords.pop(name))
        return FitOptions.from_keywords(keywords | {"score": self.score_column})

    def _check_learner(self, name: str, learner: Any) -> None:
        is_own = name == "estimator" and learner is not None
        if is_own and (self.method, self.group_input) == ("joint", "unused"):
            raise InputError(
                "With group_input='unused' the bound changes the model's own weights, so the "
                "estimator is 'logistic' or 'svm', and cannot be your own."
            )
        if learner is None or (name == "estimator" and self._is_prefit):
            return
        is_estimator = hasattr(learner, "get_params") and not isinstance(learner, type)
        if not (is_estimator and is_classifier(learner)) or isinstance(learner, FrozenEstimator):
            raise InputError(
                f"{name} must be a scikit-learn classifier that can be fitted, or a model's name, "
                f"not {type(learner).__name__}."
            )
        has_directions = bool(self.increasing or self.decreasing)
        if name == "group_estimator":
            if isinstance(learner, Pipeline) and (
                has_directions or self._is_prefit or self.score_column
            ):
                raise InputError(
                    "A pipeline as group_estimator would see the score, or the features that have "
                    "a direction. Give a plain classifier, or a model's name."
                )
        elif has_directions or self.score_column:
            raise InputError(
                "Your own estimator can be neither held to a direction nor fitted beside a score. "
                "Fit it yourself and pass prefit=True, or use 'boosting', 'logistic' or 'svm'."
            )
        elif self.method in ("hinge", "prejudice"):
            raise InputError(
                f"The method {self.method!r} changes the loss, so its estimator is 'boosting', "
                "'logistic' or 'svm'. With your own, use the method 'joint' or 'wasserstein'."
            )
        elif inputs.is_fitted(learner):
            text = (
                "estimator is already fitted, and will be retrained. To keep it, pass prefit=True."
            )
            warnings.warn(text, stacklevel=4)

    @property
    def _is_prefit(self) -> bool:
        return bool(self.prefit) or isinstance(self.estimator, FrozenEstimator)

    def _scorer(self) -> inputs.PrefitScorer | None:
        if self._is_prefit and self.score_column:
            raise InputError("Give either a prefit estimator or score_column, and not both.")
        return inputs.PrefitScorer(self.estimator) if self._is_prefit else None

    def _learn(self, examples: Examples) -> None:
        seed = read_seed(self.random_state)
        learner = examples.options.learner if self.estimator is None else self.estimator
        group_learner = "boosting" if self.group_estimator is None else self.group_estimator
        result: FitResult | None = None
        with one_thread():
            if examples.rows.groups:
                predictor, result = fit_fair(examples, learner, group_learner, seed)
                warned = [finding.text for finding in result.findings if finding.code in _WARNED]
            else:
                predictor = fit_unconstrained(examples, learner, seed)
                warned = ["Without sensitive_features, the model is unconstrained."]
        for text in warned:
            warnings.warn(text, stacklevel=3)
        self.result_, self._predictor, self._has_file_labels = result, predictor, False
        given, stored = examples.given, examples.rows.stored
        self._form = None if given is None else RowForm.of(given, stored, predictor.schema)

    def _set_inputs(self, count: int, names: list[str] | None) -> None:
        self.n_features_in_ = count
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _find_favorable(self, classes: np.ndarray) -> tuple[int, tuple[Finding, ...]]:
        texts = [str(label) for label in classes]
        named = [] if self.favorable is None else [self.favorable]
        try:
            return texts.index(read_outcome("y", texts, named, flag="favorable=").favorable[0]), ()
        except (InputError, IndexError):
            if (
                named
                or self.constraint in ("equal_opportunity", "false_positive_parity")
                or self._needs_favorable
            ):
                raise
        text = f"{texts[1]!r} was taken as the favourable label. Name another with favorable=."
        return 1, (caution("favorable_assumed", text, favorable=texts[1]),)

    @property
    def _needs_favorable(self) -> bool:
        """Whether a setting would mean its opposite if the other label were the favourable one."""
        options = self.ratio, self.rate, self.increasing, self.decreasing
        return any(options) or self.cost_ratio != 1

    def _given(self, X: Any, names: list[str]) -> Any:
        """The features in the user's own form, if a pipeline needs them."""
        if not (isinstance(self.estimator, Pipeline) or isinstance(self.group_estimator, Pipeline)):
            return None
        return nw.from_native(X)[:, names].to_native() if inputs.is_named(X) else X

    def _apply(self, X: Any, sensitive_features: Any) -> tuple[np.ndarray, np.ndarray]:
        features = self._plain_row(X) or self._read(X).features
        codes = self._true_groups(X, len(features), sensitive_features)
        if not len(features):
            return np.empty(0), np.empty(0)
        return self._predictor.rule.apply(features, codes)

    def _plain_row(self, X: Any) -> Features | None:
        """A dict whose cells need no reading, which spares making a table of it."""
        predictor = getattr(self, "_predictor", None)
        if not (predictor and isinstance(X, Mapping) and predictor.typical_rows is None):
            return None
        matrix = predictor.schema.encode_plain(X)
        return None if matrix is None else Features(matrix, predictor.schema.widths)

    def _read(self, X: Any) -> Batch:
        check_is_fitted(self)
        predictor, trained = self._predictor, list(getattr(self, "feature_names_in_", []))
        cells, is_named = inputs.as_frame(X), inputs.is_named(X)
        # A dict has no order to rely on, so it names even an array's columns.
        if not (trained and is_named) and not inputs.is_records(X):
            if trained or is_named:
                warnings.warn(_UNNAMED if trained else _NAMED, stacklevel=4)
            cells = inputs.by_position(cells, trained, self.n_features_in_)
        if self._form:
            cells, X = self._form.read(X, cells, predictor.schema)
        if predictor.scorer:
            scores = predictor.scorer(X) if cells.height else np.empty(0)
            cells = cells.with_columns(pl.Series(predictor.schema.score, scores, pl.Float64))
        reader = BatchReader(predictor, open_table(cells))
        batch = reader.read(cells)
        if predictor.schema.needs_score and len(unscored := batch.lacks_score.arg_true()):
            raise InputError(
                f"{predictor.schema.score!r} is blank or unreadable in "
                f"{count(len(unscored), 'row')}, first in row {unscored[0]} (from 0). Training had "
                "no such row, so the model cannot decide one. Score those rows, or leave them out."
            )
        for finding in reader.findings():
            warnings.warn(finding.text, stacklevel=4)
        given = X if predictor.scorer or not trained else self._given(X, reader.names)
        given = None if predictor.typical_rows is None else given
        return replace(batch, features=replace(batch.features, given=given))

    def _true_groups(self, X: Any, rows: int, sensitive_features: Any) -> np.ndarray | None:
        names = self._predictor.rule.true_groups
        if names is None:
            return None
        if sensitive_features is None:
            return self._groups_in(inputs.as_frame(X))
        if not isinstance(X, Mapping):
            check_aligned(X=X, sensitive_features=sensitive_features)
        elif np.ndim(sensitive_features) == 0:
            if sensitive_features in names and rows == 1:
                return np.array([names.index(sensitive_features)])
            sensitive_features = [sensitive_features]
        columns = pl.DataFrame(inputs.sensitive_columns(sensitive_features))
        check_aligned(X=range(rows), sensitive_features=columns)
        return group_codes(self._predictor, open_table(columns), list(columns))

    def _groups_in(self, cells: pl.DataFrame) -> np.ndarray:
        schema, keys = self._predictor.schema, set(map(label_key, cells.columns))
        named = [sensitive.column for sensitive in schema.sensitive]
        if not (
            named and (schema.rules or schema.computed or keys.issuperset(map(label_key, named)))
        ):
            columns = f", or keep {preview(named)} in X" if named else ""
            raise InputError(
                f"With group_input='true', pass sensitive_features to predict too{columns}."
            )
        # The groups alone are read, with training's markers and recoding.
        predictor = replace(self._predictor, schema=replace(schema, features=()))
        codes = BatchReader(predictor, open_table(cells), reads_groups=True).read(cells).codes
        assert codes is not None
        return codes


def _check_directions(examples: Examples, columns: list[str]) -> None:
    """Test a prefit model, since the fair rule keeps only the directions that it has."""
    if not ((scorer := examples.scorer) and examples.directions):
        return
    matrix = examples.features.matrix
    chances = ScoreCalibration.of(matrix[:, -1], examples.truth, examples.weight).chances
    better = 1 if chances[-1] >= chances[0] else -1
    for name, sign in examples.directions.items():
        values, place = matrix[:, examples.schema.names.index(name)], columns.index(name)
        check_direction(lambda X: better * scorer(X), examples.given, place, name, values, sign)
