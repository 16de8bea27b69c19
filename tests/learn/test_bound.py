"""The promise itself, checked against a simulated population."""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

import fairgap
from benchmarks.fair_reuse import shared_trees
from benchmarks.fair_world import draw, outputs, true_gap
from fairgap import FairClassifier
from fairgap.learn.choices import CONSTRAINTS
from fairgap.learn.constraints import Goal, RuleChecker
from fairgap.learn.features import Features
from fairgap.learn.joint import ConstraintTerms, MultiplierSearch
from fairgap.learn.training import HeldOutCases, Training
from fairgap.table.groups import Groups

LINEAR = {"estimator": "logistic", "group_estimator": "logistic"}


def fit(people, z=None, **settings):
    z = people.z if z is None else z
    return FairClassifier(**settings).fit(people.X, people.y, sensitive_features=z)


def gap_on_new_rows(model, groups=2, rows=20_000, **world):
    people = draw(rows, groups, seed=99, even=True, **world)
    return true_gap(people, outputs(model, people.X), model.constraint)


def unsupported(model):
    return model.result_.finding("bound_unsupported").facts


def codes(model):
    return [finding.code for finding in model.result_.findings]


@pytest.mark.slow
@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize(("groups", "bound", "settings"), [(2, 0.08, {}), (6, 0.18, LINEAR)])
def test_the_bound_holds_and_most_accuracy_is_kept(constraint, groups, bound, settings):
    model = fit(
        draw(2000 * min(groups, 3), groups, 0), constraint=constraint, bound=bound, **settings
    )
    assert model.bound_ == bound
    assert gap_on_new_rows(model, groups, 12_000) <= bound
    assert model.result_.frontier.filter("chosen")["accuracy"][0] > 0.68


@pytest.mark.slow
def test_the_bound_holds_in_the_stated_share_of_fits():
    people = draw(15_000, 2, seed=99, even=True)
    models = [fit(draw(1000, 2, seed), bound=0.15, **LINEAR) for seed in range(10)]
    gaps = np.array([true_gap(people, m.predict(people.X), m.constraint) for m in models])
    assert (gaps <= 0.15).mean() >= 0.9
    assert gaps.mean() > 0.07, "the margin is wastefully wide"


def test_an_unpruned_tree_holds_a_tight_bound():
    tree = DecisionTreeClassifier()
    model = fit(draw(24_000, 2, 0), bound=0.02, estimator=tree, group_estimator="logistic")
    assert model.result_.supported
    assert gap_on_new_rows(model, rows=200_000) <= 0.02


def test_the_bound_holds_where_many_rows_share_a_score():
    model = fit(draw(5000, 2, 0, coarse=True), bound=0.08)
    assert gap_on_new_rows(model, coarse=True) <= 0.08


def test_the_bound_holds_when_groups_are_hidden_by_the_label():
    people = draw(5000, 2, 0)
    hidden = np.random.default_rng(1).random(5000) < np.where(people.y, 0.8, 0.2)
    model = fit(people, np.where(hidden, np.nan, people.z), bound=0.08)
    assert model.result_.finding("unknown_groups").facts["rows"] == hidden.sum()
    assert gap_on_new_rows(model) <= 0.08
    rows = model.result_.rates.filter(model="fair", measure="selection_rate").sort("group")["n"]
    assert rows.to_numpy() == pytest.approx(np.bincount(people.z), rel=0.06)


def test_blank_groups_that_resemble_no_known_row_get_a_warning():
    people = draw(1500, 2, 0)
    with pytest.warns(UserWarning):
        model = fit(people, np.where(people.X[:, 4] > 0.5, np.nan, people.z), bound=0.3, **LINEAR)
    assert model.result_.finding("poor_overlap").facts["rows"] > 300


def test_the_bound_is_between_groups_and_not_against_the_overall_rate():
    random = np.random.default_rng(0)
    z = np.arange(20_000) % 2
    merit = random.random(len(z)) + np.where(z, 0.05, -0.05)
    X = np.column_stack([merit, z + random.normal(0, 0.1, len(z))])
    model = FairClassifier(**LINEAR).fit(X, merit > 0.5, sensitive_features=z)
    before, after = model.result_.gaps.filter("constrained")["estimate"]
    assert before == pytest.approx(0.1, abs=0.02)
    assert after < 0.05


def test_several_sensitive_columns_are_intersected():
    people = draw(6000, 6, 0)
    model = fit(people, np.column_stack([people.z // 3, people.z % 3]), bound=0.15, **LINEAR)
    assert "1 & 2" in model.result_.rates["group"]
    assert gap_on_new_rows(model, 6) <= 0.15


def test_an_unsupported_bound_names_the_smallest_which_then_fits():
    people = draw(600, 2, 0)
    with pytest.warns(UserWarning):
        model = fit(people, bound=0.01)
    smallest = model.result_.smallest_bound
    assert not model.result_.supported
    assert unsupported(model)["smallest_bound"] == smallest
    assert 0.05 < smallest <= model.bound_ < 0.12
    with warnings.catch_warnings(action="error"):
        assert fit(people, bound=smallest).result_.supported


@pytest.mark.parametrize("rows", [3, 40])
def test_a_tiny_group_neither_frees_the_large_ones_nor_wrecks_the_model(rows):
    people = draw(4000, 2, 0)
    z = np.where(np.arange(4000) < rows, 2, people.z)
    with pytest.warns(UserWarning):
        model = fit(people, z, bound=0.08)
    assert (unsupported(model)["gaps_holding"], unsupported(model)["gaps"]) == (1, 3)
    assert gap_on_new_rows(model) <= 0.08
    assert model.result_.frontier.filter("chosen")["accuracy"][0] > 0.72


def test_an_undefined_rate_gets_no_promise():
    people = draw(1000, 2, 0)
    z = np.where((people.y == 0) & (np.arange(1000) < 60), 2, people.z)
    with pytest.warns(UserWarning):
        model = fit(people, z, constraint="equal_opportunity", bound=0.2)
    assert (model.bound_, unsupported(model)["cause"]) == (1, "undefined")
    assert model.result_.gaps.filter("constrained")["estimate"].null_count() == 2


def test_weights_reach_the_loss_and_the_constraint():
    people = draw(8000, 2, 0)
    # A sample that under-represents one group's successes, and the weights that undo it.
    rare = (people.z == 0) & (people.y == 1)
    kept = ~rare | (np.arange(8000) % 4 == 0)
    X, y, z = people.X[kept], people.y[kept], people.z[kept]
    plain, weighted = (
        FairClassifier(bound=0.08, **LINEAR).fit(X, y, sensitive_features=z, sample_weight=weight)
        for weight in (None, np.where(rare, 4.0, 1.0)[kept])
    )
    assert weighted.predict_risk(people.X).mean() == pytest.approx(people.y.mean(), abs=0.015)
    assert plain.predict_risk(people.X).mean() < people.y.mean() - 0.1
    assert gap_on_new_rows(weighted) <= 0.08 < gap_on_new_rows(plain)


def test_repeated_rows_in_a_cluster_add_no_certainty():
    people = draw(400, 2, 0)
    rows = np.repeat(np.arange(400), 4)
    X, y, z = people.X[rows], people.y[rows], people.z[rows]
    naive, tied = (
        FairClassifier(bound=0.3, **LINEAR).fit(X, y, sensitive_features=z, cluster=cluster).result_
        for cluster in (None, rows)
    )
    assert tied.smallest_bound == pytest.approx(2 * naive.smallest_bound, rel=0.2)


def test_a_looser_bound_keeps_the_frontier_and_can_leave_the_model_alone():
    people = draw(1500, 2, 0)
    tight, loose = (fit(people, bound=bound, **LINEAR) for bound in (0.1, 0.9))
    assert np.array_equal(loose.predict(people.X), loose.predict_risk(people.X) > 0.5)
    assert loose.result_.frontier["chosen"][0]
    assert tight.result_.smallest_bound == loose.result_.smallest_bound
    assert tight.result_.frontier["bound"].is_sorted(descending=True)


def test_the_benchmarks_shared_trees_change_no_score():
    people = draw(400, 2, 0)
    alone = fit(people, constraint="equal_opportunity", bound=0.25).decision_function(people.X)
    with shared_trees():
        fit(people, constraint="error_rate_parity", bound=0.9).predict(people.X)
        shared = fit(people, constraint="equal_opportunity", bound=0.25)
        assert np.array_equal(shared.decision_function(people.X), alone)


def test_levelling_down_is_named():
    random = np.random.default_rng(0)
    z = random.integers(0, 2, 4000)
    merit = random.normal(size=4000)
    y = random.random(4000) < np.where(z, expit(3 * merit), 0.02)
    X = np.column_stack([merit * z, z])
    model = FairClassifier(bound=0.2, **LINEAR).fit(X, y, sensitive_features=z)
    assert {"levelling_down", "feature_restates_group"} <= set(codes(model))


def test_two_restated_groups_are_named_although_a_third_is_hidden():
    people = draw(900, 2, 0)
    z = np.where(np.arange(900) % 3, people.z, 2)
    restating = replace(people, X=np.column_stack([people.X, people.z]))
    assert "group_inferable" in codes(fit(restating, z, bound=0.9, **LINEAR))
    assert "group_inferable" not in codes(fit(people, z, bound=0.9, **LINEAR))


@pytest.mark.parametrize("constraint", ["demographic_parity", "equalized_odds"])
def test_the_gaps_and_intervals_are_those_of_the_audit(constraint):
    people, random = draw(600, 2, 0), np.random.default_rng(0)
    weight, decisions = random.uniform(0.5, 2, 600), people.X[:, 0] > 0
    groups = Groups("z", ("0", "1"), people.z, 0, False)
    features = Features(people.X, (0,) * 5)
    training = Training(features, people.y, groups, weight, None, 0)
    checker = RuleChecker(HeldOutCases.of(training, False), Goal(constraint, 0.05, 0.9))
    check = checker.check(decisions)
    table = pl.DataFrame({"d": decisions, "y": people.y == 1, "z": people.z, "w": weight})
    roles = {"decision": "d", "truth": "y", "sensitive": {"z": "1"}, "weight": "w"}
    audited = fairgap.audit(table, **roles, confidence=checker.level).disparities
    for at, measure in enumerate(CONSTRAINTS[constraint]):
        gap = audited.filter(group="0", subset="all", contrast="difference", measure=measure)
        ours = check.gaps[at] + np.array([0, -check.below[at], check.above[at]])
        assert gap.select("estimate", "low", "high").row(0) == pytest.approx(ours)


@pytest.mark.parametrize("groups", [2, 4])
def test_the_search_reaches_the_optimum_of_the_linear_programme(groups):
    random, rows = np.random.default_rng(groups), 3000
    z = random.integers(0, groups, rows)
    chance = expit(random.normal(size=rows) * 2 + z - groups / 2)
    member = np.eye(groups)[z]
    training = Training(
        Features(np.empty((rows, 0)), ()),
        (random.random(rows) < chance).astype(int),
        Groups("z", tuple("abcd"[:groups]), z, 0, False),
        np.ones(rows),
        None,
        0,
    )
    checker = RuleChecker(HeldOutCases.of(training, False), Goal("demographic_parity", 0.12, 0.9))
    terms = ConstraintTerms(2 * chance - 1, (member / member.mean(axis=0)).T)
    search, nothing = MultiplierSearch(checker, terms, terms), np.zeros(groups)
    found = search.solve(0.12, nothing, search.check(nothing))[1]
    gaps = (terms.costs[checker.first] - terms.costs[checker.second]) / rows
    room = np.concatenate([0.12 - found.above, 0.12 - found.below])
    best = linprog(-terms.benefit / rows, np.vstack([gaps, -gaps]), room, bounds=(0, 1))
    assert found.bound <= 0.12
    assert search.gain(found.scores) == pytest.approx(-best.fun, abs=0.002)
