import numpy as np
import pytest
from scipy.optimize import check_grad
from scipy.special import expit, logit
from scipy.stats import wasserstein_distance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.svm import LinearSVC

from benchmarks.fair_world import draw, true_gap
from fairgap import FairClassifier, InputError
from fairgap.learn.features import Features
from fairgap.learn.learners import fit_model
from fairgap.learn.linear import LinearFitter
from fairgap.learn.penalties import GroupMeans, Hinge, Prejudice
from fairgap.learn.published import Repair
from fairgap.measures.indices import mutual_information

TRAIN, NEW = draw(1500, 2, 0), draw(10_000, 2, 99, even=True)


def fit(people=TRAIN, **settings):
    model = FairClassifier(**{"bound": 0.15, "group_estimator": "logistic"} | settings)
    return model.fit(people.X, people.y, sensitive_features=people.z)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "estimator", "group_input", "group_estimator"),
    [
        ("hinge", "logistic", "unused", "logistic"),
        ("hinge", "svm", "true", "logistic"),
        ("hinge", "boosting", "true", "logistic"),
        ("prejudice", "logistic", "unused", "logistic"),
        ("prejudice", "svm", "true", "logistic"),
        ("prejudice", "logistic", "imputed", "boosting"),
        ("wasserstein", "boosting", "true", "logistic"),
        ("wasserstein", "logistic", "imputed", "network"),
    ],
)
def test_each_method_holds_its_bound(method, estimator, group_input, group_estimator):
    choices = {"group_input": group_input, "group_estimator": group_estimator}
    model = fit(method=method, estimator=estimator, bound=0.2, **choices)
    decisions = model.predict(NEW.X, sensitive_features=NEW.z)
    assert model.result_.supported
    assert true_gap(NEW, decisions, "demographic_parity") <= 0.2 < model.result_.frontier["gap"][0]
    assert (decisions == NEW.y).mean() > 0.7


def test_boosting_can_level_the_scores_but_not_the_decisions_and_says_so():
    with pytest.warns(UserWarning):
        model = fit(method="prejudice", estimator="boosting", group_input="true", bound=0.1)
    assert model.result_.finding("bound_unsupported").facts["cause"] == "features"
    scores = model.decision_function(NEW.X, sensitive_features=NEW.z)
    assert np.ptp(np.bincount(NEW.z, scores / 2) / np.bincount(NEW.z)) < 0.05
    assert 0.1 < true_gap(NEW, scores > 0, "demographic_parity") <= model.bound_


def test_hinge_serves_six_groups():
    model, new = fit(draw(3000, 6, 0), method="hinge", bound=0.25), draw(12_000, 6, 99, even=True)
    assert true_gap(new, model.predict(new.X), "demographic_parity") <= model.bound_ == 0.25


def test_with_the_group_unused_the_score_is_linear_in_the_features():
    model, X = fit(method="prejudice", group_input="unused"), np.nan_to_num(NEW.X[:200])
    log_odds = 2 * np.arctanh(model.decision_function(X))
    assert np.linalg.lstsq(np.column_stack([X, np.ones(200)]), log_odds)[1] < 1e-12


def test_true_groups_are_needed_and_their_blanks_imputed():
    true, imputed = (fit(method="wasserstein", group_input=given) for given in ("true", "imputed"))
    with pytest.raises(InputError, match="pass sensitive_features"):
        true.predict(NEW.X)
    blank = true.decision_function(NEW.X, sensitive_features=[None] * len(NEW.y))
    assert np.array_equal(blank, imputed.decision_function(NEW.X, sensitive_features=NEW.z))


def test_the_papers_tuning_meets_the_bound_in_training_and_promises_nothing():
    with pytest.warns(UserWarning):
        model = fit(method="hinge", group_input="true", tuning="training", bound=0.05)
    assert model.result_.finding("bound_unsupported").facts["cause"] == "tuning"
    decisions = model.predict(TRAIN.X, sensitive_features=TRAIN.z)
    assert (
        abs(decisions[TRAIN.z == 0].mean() - decisions[TRAIN.z == 1].mean()) < 0.05 < model.bound_
    )


@pytest.mark.parametrize("penalty", [Hinge, Prejudice])
def test_a_penalty_has_the_gradient_that_it_reports(penalty):
    random = np.random.default_rng(0)
    loss = penalty(GroupMeans.of(np.eye(3)[np.arange(30) % 3], random.random(30)), 2.0)
    assert check_grad(lambda f: loss(f)[0], lambda f: loss(f)[1], random.normal(size=30)) < 1e-5


def test_the_prejudice_index_is_mutual_information():
    rates, shares = (
        np.bincount(TRAIN.z, TRAIN.y) / np.bincount(TRAIN.z),
        np.bincount(TRAIN.z) / 1500,
    )
    assert mutual_information(rates, shares) == pytest.approx(mutual_info_score(TRAIN.z, TRAIN.y))


def test_repair_gives_the_groups_one_distribution_and_keeps_their_order():
    scores = expit(NEW.X[:, 0] * (1 + NEW.z))
    repaired = Repair.of(scores, NEW.z, np.ones(len(scores)), 2).apply(scores, NEW.z)
    assert wasserstein_distance(repaired[NEW.z == 0], repaired[NEW.z == 1]) < 0.001
    assert repaired.mean() == pytest.approx(scores.mean(), abs=0.001)
    assert (np.diff(repaired[NEW.z == 0][scores[NEW.z == 0].argsort()]) >= 0).all()


def test_linear_models_agree_with_scikit_learn():
    people = draw(2000, 6, 0)
    X, weight = np.nan_to_num(people.X), 0.5 + np.arange(2000) % 2
    features = Features(X, (0,) * 5)
    two, six = (LogisticRegression().fit(X, labels, weight) for labels in (people.y, people.z))
    ours = LinearFitter(features, people.y, weight, "logistic").plain.probabilities(features)
    assert ours == pytest.approx(two.predict_proba(X), abs=0.005)
    ours = fit_model("logistic", features, people.z, 6, weight, 0).probabilities(features)
    assert abs(ours - six.predict_proba(X)).mean() < 0.005
    svm = LinearSVC(loss="hinge", max_iter=50_000, random_state=0).fit(X, people.y, weight)
    model = LinearFitter(features, people.y, weight, "svm").plain
    ours = logit(model.probabilities(features)[:, 1])
    assert np.corrcoef(ours, svm.decision_function(X))[0, 1] > 0.999


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", ["hinge", "prejudice"])
def test_the_penalty_that_was_found_gives_the_same_model_when_it_is_set(method):
    people = draw(1_500, 2, 0)

    def fitted(**settings):
        model = FairClassifier(method=method, group_estimator="logistic", bound=0.15, **settings)
        return model.fit(people.X, people.y, sensitive_features=people.z)

    searched = fitted()
    again, unpenalised = fitted(penalty=searched.result_.penalty), fitted(penalty=0)
    assert again.result_.penalty == searched.result_.penalty > 0
    assert np.mean(again.predict(people.X) == searched.predict(people.X)) > 0.99
    decisions = unpenalised.predict(people.X)
    assert abs(decisions[people.z == 0].mean() - decisions[people.z == 1].mean()) > 0.2
