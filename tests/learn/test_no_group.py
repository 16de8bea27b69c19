"""The rule that infers no group, against simulated truth."""

import json
import zipfile

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import fairgap
from benchmarks.fair_guarantee import hidden_by_label
from benchmarks.fair_world import draw, true_gap, true_ratio
from fairgap import FairClassifier
from fairgap.core.errors import InputError

TRAIN, NEW = draw(3000, 2, seed=3), draw(40_000, 2, seed=4)


def fit(z=TRAIN.z, **keywords):
    model = FairClassifier(**{"group_input": "unused"} | keywords)
    return model.fit(TRAIN.X, TRAIN.y, sensitive_features=z)


@pytest.fixture(scope="module")
def lender():
    return fit(ratio=0.8, rate=0.4)


def test_a_ratio_and_a_rate_hold_on_new_people(lender):
    decisions = lender.predict(NEW.X)
    assert lender.result_.supported
    assert true_ratio(NEW, lender.predict_risk(NEW.X) > 0.5) < 0.8 <= true_ratio(NEW, decisions)
    assert decisions.mean() == pytest.approx(0.4, abs=0.025)
    assert np.mean(decisions == NEW.y) > 0.69


@pytest.mark.parametrize("constraint", ["equal_opportunity", "equalized_odds"])
def test_gaps_in_error_rates_close(constraint):
    model = fit(constraint=constraint, bound=0.15)
    free, fair = model.predict_risk(NEW.X) > 0.5, model.predict(NEW.X)
    assert model.result_.supported
    assert true_gap(NEW, fair, constraint) <= 0.15 < true_gap(NEW, free, constraint)


def test_people_of_unknown_group_count():
    model = fit(hidden_by_label(TRAIN, 0), bound=0.1)
    assert model.result_.finding("unknown_groups")
    assert true_gap(NEW, model.predict(NEW.X), model.constraint) <= 0.1


def test_costs_move_the_cut_off():
    model = fit(bound=1, cost_ratio=3)
    assert np.array_equal(model.predict(NEW.X), model.predict_risk(NEW.X) > 0.75)


@pytest.mark.filterwarnings("ignore:.*moved far")
def test_a_direction_holds_against_the_correction():
    raised = NEW.X + np.eye(5)[2]
    free, held = fit(bound=0.08), fit(bound=0.08, increasing="x2")
    assert (free.predict(raised) < free.predict(NEW.X)).any()
    assert (held.decision_function(raised) >= held.decision_function(NEW.X)).all()


def test_the_file_holds_one_linear_rule_and_no_model_of_the_group(lender, tmp_path):
    lender.save(path := tmp_path / "model.fairgap")
    with zipfile.ZipFile(path) as archive:
        rule = json.loads(archive.read("model.json"))["rule"]
        assert not any(name.startswith("trees") for name in archive.namelist())
    assert rule["groups"] is None
    assert len(rule["fair"]["weights"]) == 1
    loaded = fairgap.load(path)
    assert np.array_equal(loaded.decision_function(NEW.X), lender.decision_function(NEW.X))
    assert loaded.result_.group_inputs.equals(lender.result_.group_inputs)
    with pytest.raises(InputError, match="never infers"):
        loaded.predict_group(NEW.X)


def test_the_model_of_the_group_in_the_report_decides_nothing(lender):
    other = fit(ratio=0.8, rate=0.4, group_estimator="logistic")
    assert np.array_equal(other.decision_function(NEW.X), lender.decision_function(NEW.X))


def test_each_report_gives_what_fitting_the_other_rule_gives(lender):
    results = [fit(ratio=0.8, rate=0.4, group_input="imputed").result_, lender.result_]
    accuracies = [result.frontier.filter("chosen")["accuracy"][0] for result in results]
    for result, other in zip(results, ("unused", "imputed"), strict=True):
        rules = result.to_dict()["group_inputs"]
        assert [rule["accuracy"] for rule in rules] == pytest.approx(accuracies)
        assert [rule["group_input"] for rule in rules if not rule["chosen"]] == [other]
        [step] = [f.facts for f in result.findings if f.facts.get("step") == "group_input"]
        assert step.get("flags") == (["--group-input", "unused"] if other == "unused" else None)
        assert "Infers no group" in result.to_html()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"estimator": "boosting"}, "linear"),
        ({"estimator": DecisionTreeClassifier()}, "your own"),
        ({"score_column": "x0"}, "model of the group"),
        ({"constraint": "mean_score_parity", "rate": 0.4}, "mean_score_parity"),
    ],
)
def test_what_a_linear_rule_cannot_do_is_refused(keywords, cause):
    with pytest.raises(InputError, match=cause):
        fit(**keywords)
