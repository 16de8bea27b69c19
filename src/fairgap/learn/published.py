"""The procedure of Kim et al.: make f(x, z) fair, learn g(x) → z, and predict f(x, g(x))."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from fairgap.core.progress import track
from fairgap.learn.constraints import Check, Frontier, RuleChecker, closest, useful
from fairgap.learn.features import Features
from fairgap.learn.learners import MIN_BOOSTING_ROWS, fit_model
from fairgap.learn.linear import LinearFitter
from fairgap.learn.models import Model
from fairgap.learn.penalties import GroupMeans, Hinge, Prejudice
from fairgap.learn.training import FOLDS
from fairgap.measures.indices import mutual_information, wasserstein

# The paper's limit on the prejudice index, which takes the place of the bound in its tuning.
PAPER_PREJUDICE_LIMIT = 0.005
_QUANTILE_LEVELS = np.linspace(0, 1, 1001)


@dataclass(frozen=True)
class Procedure:
    """The switches that reproduce the paper. No other module acts on them."""

    method: str
    estimator: Any
    group_input: str = "imputed"
    tuning: str = "held_out"
    # λ, if the user has set it.
    penalty: float | None = None

    @property
    def strengths(self) -> list[float]:
        """The values of λ to fit, after 0. Each fit starts from the one before."""
        usual = (Hinge if self.method == "hinge" else Prejudice).STRENGTHS
        if self.penalty is None:
            return list(usual)
        return [*(strength for strength in usual if strength < self.penalty), self.penalty]


@dataclass(frozen=True)
class Repair:
    """Gives every group the same distribution of scores (Jiang et al. 2019).

    It holds each group's quantiles, and their barycentre's, at evenly spaced levels.
    """

    quantiles: np.ndarray
    barycentre: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, codes: np.ndarray, weight: np.ndarray, groups: int) -> "Repair":
        def quantiles_of(rows: np.ndarray) -> np.ndarray:
            return np.quantile(
                scores[rows], _QUANTILE_LEVELS, weights=weight[rows], method="inverted_cdf"
            )

        totals = np.bincount(codes[codes >= 0], weight[codes >= 0], minlength=groups)
        # A group that is absent from a fold is mapped like the whole.
        quantiles = np.array([quantiles_of((codes == a) | (totals[a] == 0)) for a in range(groups)])
        shares = totals if totals.any() else np.ones(groups)
        # The Wasserstein-2 barycentre. The order-1 one is just the majority's distribution when
        # there are two groups, which costs more accuracy.
        return cls(quantiles, np.average(quantiles, axis=0, weights=shares))

    def apply(self, scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
        mapped, levels = np.empty(len(scores)), np.linspace(0, 1, len(self.barycentre))
        for code, quantiles in enumerate(self.quantiles):
            # People with one score stay together, at the middle of their levels.
            values, which = np.unique(quantiles, return_inverse=True)
            middles = np.bincount(which, levels) / np.bincount(which)
            rows = codes == code
            level = np.interp(scores[rows], values, middles)
            mapped[rows] = np.interp(level, levels, self.barycentre)
        return mapped


@dataclass(frozen=True)
class PublishedRule:
    """Select where the fair model's probability, after any repair, exceeds one half."""

    risk: Model
    fair: Model
    # How many groups the models take as a last feature: 0 if they take none.
    group_count: int
    repair: Repair | None = None
    groups: Model | None = None
    # The groups' names, if prediction is given the true ones. Blanks among them are imputed.
    true_groups: tuple[str, ...] | None = None

    def apply(self, features: Features, codes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        codes = np.full(len(features), -1) if codes is None else codes
        if self.groups is not None and codes.min() < 0:
            codes = np.where(codes < 0, self.groups.probabilities(features).argmax(axis=1), codes)
        inputs = _inputs(features, codes, self.group_count)
        return self.risk.probabilities(inputs)[:, 1], self.scores(features, codes)

    def group_chances(self, features: Features) -> np.ndarray | None:
        return self.groups.probabilities(features) if self.groups else None

    def scores(self, features: Features, codes: np.ndarray) -> np.ndarray:
        chance = self.fair.probabilities(_inputs(features, codes, self.group_count))[:, 1]
        return 2 * (chance if self.repair is None else self.repair.apply(chance, codes)) - 1


def fit_published(checker: RuleChecker, procedure: Procedure, group_learner: Any) -> Frontier:
    """Fit the series of rules on all rows and without each fold, and judge them as deployed."""
    training, cases = checker.training, checker.cases
    known, features = training.groups.codes, training.features.take(cases.rows)
    # With the group unused, this model only helps to judge the rules, and is not kept.
    groups = training.fit_groups(group_learner, training.features)
    training_codes = np.where(known < 0, groups.held_out.argmax(axis=1), known)
    given, given_deployed = (
        np.where(cases.given_codes < 0, chances.argmax(axis=1)[cases.rows], cases.given_codes)
        for chances in (groups.held_out, groups.deployed)
    )
    rules = list(series(checker, procedure, training_codes, np.arange(len(known))))
    held_out = np.empty((len(rules), len(features)))
    for fold in track(range(FOLDS), "Fitting without each fold"):
        out = np.flatnonzero(training.folds[cases.rows] == fold)
        unseen, rest = features.take(out), np.flatnonzero(training.folds != fold)
        for index, rule in enumerate(series(checker, procedure, training_codes, rest)):
            held_out[index, out] = rule.scores(unseen, given[out])
    is_inferred = cases.given_codes[:, None] < 0
    membership = np.where(is_inferred, groups.held_out[cases.rows], cases.membership)
    effects = membership.T * checker.share * checker.scale.T
    checks: list[Check] = []
    for rule, scores in zip(rules, held_out, strict=True):
        changed = checker.outputs(rule.scores(features, given_deployed)) - checker.outputs(scores)
        checks.append(checker.check(scores, effects @ changed))
    kept = useful(checks, checker)
    if procedure.method == "wasserstein" or procedure.penalty is not None:
        kept = [len(rules) - 1]
    chosen = closest(checks, kept, checker.goal.bound)
    if procedure.tuning == "training":
        chosen = choose_on_training(rules, checker, procedure.method, training_codes)
    rule = replace(
        rules[chosen],
        groups=None if procedure.group_input == "unused" else groups.model,
        true_groups=training.groups.names if procedure.group_input == "true" else None,
    )
    smallest = min(checks[index].bound for index in {*kept, chosen})
    penalties = None if procedure.method == "wasserstein" else [0.0, *procedure.strengths]
    return Frontier(rule, checks, chosen, smallest, groups.held_out, groups.deployed, penalties)


def series(
    checker: RuleChecker, procedure: Procedure, codes: np.ndarray, rows: np.ndarray
) -> Iterator[PublishedRule]:
    """Rules fitted on `rows`: the unconstrained one, and then ever fairer ones."""
    training = checker.training
    count = 0 if procedure.group_input == "unused" else len(training.groups.names)
    inputs = _inputs(training.features.take(rows), codes[rows], count)
    truth, weight, seed = training.truth[rows], training.weight[rows], training.seed
    if procedure.method == "wasserstein":
        model = fit_model(procedure.estimator, inputs, truth, 2, weight, seed)
        repair = Repair.of(model.probabilities(inputs)[:, 1], codes[rows], weight, count)
        yield from (PublishedRule(model, model, count, step) for step in (None, repair))
        return
    fitter: Any
    if procedure.estimator == "boosting" and len(training.truth) >= MIN_BOOSTING_ROWS:
        from fairgap.learn.boosting import TreeFitter

        fitter = TreeFitter(inputs, truth, weight, seed)
    else:
        fitter = LinearFitter(inputs, truth, weight, procedure.estimator)
    yield PublishedRule(fitter.plain, fitter.plain, count)
    means = GroupMeans.of(training.membership[np.ix_(rows, training.bounded)], weight)
    for strength in procedure.strengths:
        penalty: Hinge | Prejudice = Prejudice(means, strength)
        if procedure.method == "hinge":
            penalty = Hinge(means, strength, checker.on_scores)
        yield PublishedRule(fitter.plain, fitter.penalised(penalty), count)


def choose_on_training(
    rules: list[PublishedRule], checker: RuleChecker, method: str, codes: np.ndarray
) -> int:
    """The paper's choice: the best training accuracy among f(x, z) that are fair in training."""
    if method == "wasserstein":
        return 1
    training = checker.training
    means = GroupMeans.of(training.membership[:, training.bounded], training.weight)

    def rank(index: int) -> tuple[float, float]:
        scores = rules[index].scores(training.features, codes)
        rates = np.clip(means.weights @ checker.outputs(scores), 0, 1)
        excess = np.ptp(rates) - checker.goal.bound
        if method == "prejudice":
            excess = mutual_information(rates, means.shares) - PAPER_PREJUDICE_LIMIT
        return max(excess, 0), training.weight @ ((scores > 0) != training.truth)

    return min(range(len(rules)), key=rank)


def paper_measures(checker: RuleChecker, scores: np.ndarray) -> dict[str, float]:
    """The measures that the methods aim at: the prejudice index, and strong demographic parity.

    The second is the largest area between two groups' distribution functions of the probability.
    """
    cases = checker.cases
    means = GroupMeans.of(cases.membership[:, cases.training.bounded], cases.tally.weight)
    order = np.argsort(scores)
    probability, rates = (1 + scores[order]) / 2, np.clip(means.weights @ (scores > 0), 0, 1)
    areas = (wasserstein(probability, *pair) for pair in combinations(means.weights[:, order], 2))
    return {
        "prejudice_index": mutual_information(rates, means.shares),
        "strong_demographic_parity": max(areas, default=0.0),
    }


def _inputs(features: Features, codes: np.ndarray, groups: int) -> Features:
    return features.plus(codes, groups) if groups else features
