"""The procedure of Kim et al.: make f(x, z) fair, learn g(x) → z, and predict f(x, g(x))."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairgap.learn.constraints import Check, Referee
from fairgap.learn.features import Features
from fairgap.learn.frontier import Fitted, closest, useful
from fairgap.learn.group_model import fit_groups, restated
from fairgap.learn.learners import MIN_BOOSTING_ROWS, fit_model
from fairgap.learn.linear import LinearFitter
from fairgap.learn.models import Model
from fairgap.learn.penalties import GroupMeans, Hinge, Prejudice, information
from fairgap.learn.settings import Settings
from fairgap.learn.training import FOLDS, Training
from fairgap.learn.wasserstein import Repair

# The paper's limit on the prejudice index, which takes the place of the bound in its tuning.
PAPER_PREJUDICE_LIMIT = 0.005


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

    def scores(self, features: Features, codes: np.ndarray) -> np.ndarray:
        chance = self.fair.probabilities(_inputs(features, codes, self.group_count))[:, 1]
        return 2 * (chance if self.repair is None else self.repair.apply(chance, codes)) - 1


def fit_published(referee: Referee, settings: Settings) -> Fitted:
    """Fit the series of rules on all rows and without each fold, and judge them as deployed."""
    training = referee.training
    features, known = training.features, training.groups.codes
    # With the group unused, this model only helps to judge the rules, and is not kept.
    groups = fit_groups(training, settings.group_estimator, features)
    guesses = groups.held_out.argmax(axis=1)
    taught = np.where(known < 0, guesses, known)
    given = taught if settings.group_input == "true" else guesses
    given_later = taught if settings.group_input == "true" else groups.deployed.argmax(axis=1)
    rules = list(series(training, settings, taught, np.arange(len(known))))
    held_out = np.empty((len(rules), len(known)), dtype=bool)
    for fold in range(FOLDS):
        out = np.flatnonzero(training.folds == fold)
        unseen, rest = features.take(out), np.flatnonzero(training.folds != fold)
        for at, rule in enumerate(series(training, settings, taught, rest)):
            held_out[at, out] = rule.scores(unseen, given[out]) > 0
    membership = training.membership if settings.group_input == "true" else groups.held_out
    effects = referee.pairs @ (membership.T * referee.share * referee.scale.T)
    checks: list[Check] = []
    for rule, decisions in zip(rules, held_out, strict=True):
        changes = (rule.scores(features, given_later) > 0).astype(float) - decisions
        checks.append(referee.check(decisions, effects @ changes))
    kept = useful(checks, referee)
    if settings.method == "wasserstein":
        kept = [1]
    chosen = closest(checks, kept, settings.bound)
    if settings.tuning == "training":
        chosen = choose_on_training(rules, training, settings, taught)
    rule = replace(
        rules[chosen],
        groups=None if settings.group_input == "unused" else groups.model,
        true_groups=training.groups.names if settings.group_input == "true" else None,
    )
    smallest = min(checks[at].bound for at in {*kept, chosen})
    return Fitted(rule, checks, chosen, smallest, restated(training.groups, groups.held_out))


def series(
    training: Training, settings: Settings, codes: np.ndarray, rows: np.ndarray
) -> Iterator[PublishedRule]:
    """Rules fitted on `rows`: the unconstrained one, and then ever fairer ones."""
    count = 0 if settings.group_input == "unused" else len(training.groups.names)
    inputs = _inputs(training.features.take(rows), codes[rows], count)
    truth, weight, seed = training.truth[rows], training.weight[rows], training.seed
    if settings.method == "wasserstein":
        model = fit_model(settings.estimator, inputs, truth, 2, weight, seed)
        repair = Repair.of(model.probabilities(inputs)[:, 1], codes[rows], weight, count)
        yield from (PublishedRule(model, model, count, own) for own in (None, repair))
        return
    fitter: Any
    if settings.estimator == "boosting" and len(training.truth) >= MIN_BOOSTING_ROWS:
        from fairgap.learn.penalised_trees import TreeFitter

        fitter = TreeFitter(inputs, truth, weight, seed)
    else:
        fitter = LinearFitter(inputs, truth, weight, settings.estimator)
    yield PublishedRule(fitter.plain, fitter.plain, count)
    means = GroupMeans.of(training.membership[rows], weight)
    penalty = Hinge if settings.method == "hinge" else Prejudice
    for strength in penalty.STRENGTHS:
        yield PublishedRule(fitter.plain, fitter.penalised(penalty(means, strength)), count)


def choose_on_training(
    rules: list[PublishedRule], training: Training, settings: Settings, codes: np.ndarray
) -> int:
    """The paper's choice: the best training accuracy among f(x, z) that are fair in training."""
    if settings.method == "wasserstein":
        return 1
    means = GroupMeans.of(training.membership, training.weight)

    def rank(at: int) -> tuple[float, float]:
        decisions = rules[at].scores(training.features, codes) > 0
        rates = np.clip(means.weights @ decisions, 0, 1)
        excess = np.ptp(rates) - settings.bound
        if settings.method == "prejudice":
            excess = information(rates, means.shares) - PAPER_PREJUDICE_LIMIT
        return max(excess, 0), training.weight @ (decisions != training.truth)

    return min(range(len(rules)), key=rank)


def _inputs(features: Features, codes: np.ndarray, groups: int) -> Features:
    return features.plus(codes, groups) if groups else features
