"""The models of a study, ours by name and the user's own, and what a fitted one says."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fairgap.analysis.learning import describe_features, hold_arrays, read_seed, training_rows
from fairgap.core.arguments import as_names, check_choice
from fairgap.core.errors import InputError
from fairgap.learn.constraints import Goal, RuleChecker, rounded_up
from fairgap.learn.features import Features, Schema
from fairgap.learn.joint import fit_joint
from fairgap.learn.learners import seeded_copy
from fairgap.learn.training import HeldOutCases
from fairgap.table.arrays import as_columns, as_series
from fairgap.verbs.compare.rows import StudyRows

MODELS = ("tree", "forest", "logistic", "boosting", "fair")
_NEED_LIGHTGBM = ("boosting", "fair", "boosted")
# More rows for each tree cost more than their share of time, and add little to the forest's vote.
ROWS_PER_TREE = 20_000
FAIR_GOAL = Goal("demographic_parity", bound=0.05, confidence=0.9)


@dataclass(frozen=True)
class Choice:
    name: str
    # The user's unfitted transformer or estimator.
    estimator: Any = None


def read_choices(asked: Any, builtin: Sequence[str], flag: str, method: str) -> tuple[Choice, ...]:
    """Read names, objects that have `method`, (name, object) pairs, or a mapping of such pairs."""
    if isinstance(asked, str):
        asked = as_names(asked)
    elif isinstance(asked, Mapping):
        asked = list(asked.items())
    elif hasattr(asked, "fit") or _is_named(asked) or not isinstance(asked, Iterable):
        asked = [asked]
    choices = tuple(_choice(item, builtin, flag, method) for item in asked)
    names = [choice.name for choice in choices]
    if not names:
        raise InputError(f"{flag} is empty. Choose from {', '.join(builtin)}.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{flag} names {twice[0]!r} twice.")
    return choices


def _is_named(item: Any) -> bool:
    """Whether this is one (name, object) pair, and not a tuple of choices."""
    is_pair = isinstance(item, tuple) and len(item) == 2
    return is_pair and isinstance(item[0], str) and not isinstance(item[1], str | tuple)


def _choice(item: Any, builtin: Sequence[str], flag: str, method: str) -> Choice:
    name, estimator = (
        item if isinstance(item, tuple) and len(item) == 2 else (type(item).__name__, item)
    )
    if isinstance(estimator, str):
        check_choice(estimator, builtin, flag)
        if isinstance(item, tuple) and name != estimator:
            raise InputError(f"{flag} cannot rename {estimator!r} to {name!r}.")
        return Choice(estimator)
    if isinstance(estimator, type) or not (
        hasattr(estimator, "fit") and hasattr(estimator, method)
    ):
        raise InputError(
            f"{flag} takes names, or instances with fit and {method}, not {estimator!r}."
        )
    if name in builtin:
        raise InputError(f"{name!r} is one of fairgap's own {flag}. Give yours another name.")
    return Choice(str(name), estimator)


def check_lightgbm(choices: Iterable[Choice]) -> None:
    """Refuse before the first task, if a choice needs LightGBM and it cannot load."""
    if needing := [choice.name for choice in choices if choice.name in _NEED_LIGHTGBM]:
        try:
            import_module("lightgbm")
        except (ImportError, OSError) as error:
            raise InputError(
                f"{needing[0]!r} needs LightGBM, which cannot load ({error}). Install OpenMP "
                "(libgomp1 on Debian, libomp on macOS), or choose --models and --treatments "
                "without it, such as --models tree,logistic."
            ) from None


class FairModel:
    """The rule that `FairClassifier` learns by default, without its report."""

    def __init__(self, seed: int) -> None:
        self.seed = read_seed(seed)

    def fit(
        self,
        matrix: np.ndarray,
        truth: np.ndarray,
        sensitive_features: np.ndarray,
        cluster: np.ndarray,
        sample_weight: np.ndarray | None = None,
    ) -> None:
        roles = {"target": truth == 1, "weight": sample_weight, "cluster": cluster}
        others = {
            role: pl.Series(role, cells) for role, cells in roles.items() if cells is not None
        }
        groups = as_series(sensitive_features, "sensitive_features")
        rows, _ = hold_arrays(pl.DataFrame(as_columns(matrix, "x")), [groups], others)
        self.schema = Schema(describe_features(rows, rows.features))
        training = training_rows(rows, rows.features, self._encoded(matrix), self.seed)
        checker = RuleChecker(HeldOutCases.of(training, False), FAIR_GOAL)
        frontier = fit_joint(checker, "boosting", "boosting")
        self.rule, held = frontier.rule, frontier.checks[frontier.chosen].bound
        self.loosened_bound = float(rounded_up(held)) if held > FAIR_GOAL.bound else None

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.rule.apply(self._encoded(matrix), None)[1] > 0

    def _encoded(self, matrix: np.ndarray) -> Features:
        encoded = self.schema.encode(as_columns(matrix.astype(float), "x"))
        return Features(encoded, self.schema.widths)


def smallest_leaf(rows: int) -> int:
    return max(2, round(rows**0.5 / 4))


def build_model(choice: Choice, rows: int, seed: int) -> Any:
    """An unfitted model for that many training rows, on one thread."""
    if choice.estimator is not None:
        return seeded_copy(choice.estimator, seed)
    if choice.name == "tree":
        return DecisionTreeClassifier(min_samples_leaf=smallest_leaf(rows), random_state=seed)
    if choice.name == "forest":
        drawn = ROWS_PER_TREE if rows > ROWS_PER_TREE else None
        return RandomForestClassifier(min_samples_leaf=5, max_samples=drawn, random_state=seed)
    if choice.name == "logistic":
        return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1_000))
    if choice.name == "boosting":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(
            # Half of LightGBM's rounds at twice its step: the ablation refits this many times.
            n_estimators=50,
            learning_rate=0.2,
            num_leaves=int(np.clip(rows // 200, 4, 31)),
            min_child_samples=int(np.clip(rows // 10, 2, 20)),
            importance_type="gain",
            deterministic=True,
            force_col_wise=True,
            n_jobs=1,
            verbose=-1,
            random_state=seed,
        )
    return FairModel(seed)


def fit_model(
    choice: Choice, matrix: np.ndarray, rows: StudyRows, seed: int, parameters: Mapping[str, Any]
) -> Any:
    """Fit on the training `rows`. A model that asks for groups gets the first attribute's."""
    model = build_model(choice, len(matrix), seed)
    if parameters:
        model.set_params(**parameters)
    weights = {} if rows.weight is None else {_weight_keyword(choice, model): rows.weight}
    if not has_fit_parameter(model, "sensitive_features"):
        model.fit(matrix, rows.truth, **weights)
        return model
    groups = rows.groups[0]
    names = np.array([*groups.names, None], dtype=object)
    extras = {"cluster": rows.cluster} if has_fit_parameter(model, "cluster") else {}
    model.fit(matrix, rows.truth, sensitive_features=names[groups.codes], **extras, **weights)
    return model


def _weight_keyword(choice: Choice, model: Any) -> str:
    name, last = model.steps[-1] if isinstance(model, Pipeline) else (None, model)
    if not has_fit_parameter(last, "sample_weight"):
        raise InputError(f"Model {choice.name!r} takes no sample_weight.")
    return f"{name}__sample_weight" if name else "sample_weight"


def takes_blanks(choice: Choice) -> bool:
    if choice.estimator is None:
        return choice.name != "logistic"
    # A pipeline's tags do not say what its first step makes of blanks, so it may try.
    if isinstance(choice.estimator, Pipeline):
        steps = [step for _, step in choice.estimator.steps if hasattr(step, "fit")]
        return any(map(_fills_blanks, steps)) or all(map(_allows_blanks, steps))
    return _allows_blanks(choice.estimator)


def _allows_blanks(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.allow_nan


def _fills_blanks(step: Any) -> bool:
    return "Imputer" in type(step).__name__


def decide(choice: Choice, model: Any, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's decision, and the probability behind it, or NaN if there is none."""
    if choice.estimator is None and choice.name != "fair":
        score = model.predict_proba(matrix)[:, 1]
        return (score > 0.5).astype(np.int8), score
    decision = np.asarray(model.predict(matrix))
    if decision.shape != (len(matrix),) or not np.isin(decision, (0, 1)).all():
        raise InputError(f"Model {choice.name!r} must be a classifier that predicts 0 or 1.")
    # A fair model's probability is not what it decides by.
    if has_fit_parameter(model, "sensitive_features") or not hasattr(model, "predict_proba"):
        return decision.astype(np.int8), np.full(len(matrix), np.nan)
    return decision.astype(np.int8), np.asarray(model.predict_proba(matrix))[:, 1]
