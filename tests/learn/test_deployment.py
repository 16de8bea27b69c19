"""A team's own model, decisions that make sense, reasons, and serving."""

import warnings
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairgap
from benchmarks.fair_world import draw, true_gap
from fairgap import FairClassifier, InputError
from fairgap.learn import leaf_tables
from fairgap.learn.features import Features
from fairgap.learn.learners import cross_fit

TRAIN, NEW = draw(3000, 2, 0), draw(20_000, 2, 99, even=True)
QUICK = {"bound": 0.1, "group_estimator": "logistic"}


@pytest.fixture(scope="module")
def theirs():
    earlier = draw(2000, 2, 5)
    return make_pipeline(SimpleImputer(), LogisticRegression()).fit(earlier.X, earlier.y)


@pytest.fixture(scope="module")
def on_frames(applicants):
    """A fair rule on a team's pipeline, which reads named columns."""
    X, y, z = applicants
    steps = make_column_transformer(
        (SimpleImputer(), ["merit", "test score"]), (OneHotEncoder(), ["job"])
    )
    X = X.with_columns(pl.col("job").fill_null("none")).to_pandas()
    pipeline = make_pipeline(steps, LogisticRegression()).fit(X[:500], y[:500])
    model = FairClassifier(estimator=pipeline, prefit=True, favorable="accepted", **QUICK)
    return model.fit(X[500:], y[500:], sensitive_features=z[500:]), X


@pytest.mark.parametrize("group_input", ["imputed", "true"])
def test_a_prefit_model_is_kept_and_its_rule_holds(group_input, theirs):
    weights = theirs[-1].coef_.copy()
    model = FairClassifier(estimator=theirs, prefit=True, group_input=group_input, **QUICK)
    model.fit(TRAIN.X, TRAIN.y, sensitive_features=TRAIN.z)
    decisions = model.predict(NEW.X, sensitive_features=NEW.z)
    assert np.array_equal(theirs[-1].coef_, weights)
    assert true_gap(NEW, decisions, "demographic_parity") <= 0.1
    assert (decisions == NEW.y).mean() > 0.71
    order = theirs.decision_function(NEW.X).argsort()
    assert np.diff(model.predict_risk(NEW.X, sensitive_features=NEW.z)[order]).min() >= 0
    assert model.result_.finding("score_must_be_held_out")


def test_a_frozen_model_is_kept_and_a_fitted_one_gets_a_warning(theirs):
    def scores(**settings):
        model = FairClassifier(**QUICK | settings)
        model = clone(model) if isinstance(model.estimator, FrozenEstimator) else model
        return model.fit(TRAIN.X, TRAIN.y, sensitive_features=TRAIN.z).decision_function(TRAIN.X)

    kept = scores(estimator=theirs, prefit=True)
    assert np.array_equal(scores(estimator=FrozenEstimator(theirs)), kept)
    with pytest.warns(UserWarning, match="prefit=True"):
        assert not np.array_equal(scores(estimator=theirs), kept)
    with pytest.raises(InputError, match="FrozenEstimator"):
        scores(estimator=LogisticRegression(), prefit=True)


def test_a_rule_on_a_column_of_scores_saves_and_decides_as_the_prefit_one(
    on_frames, applicants, tmp_path
):
    (model, X), (_, y, z) = on_frames, applicants
    scored = X.assign(score=model.estimator.predict_proba(X)[:, 1])
    rule = FairClassifier(score_column="score", favorable="accepted", **QUICK)
    rule.fit(scored[500:], y[500:], sensitive_features=z[500:]).save(tmp_path / "rule")
    loaded = fairgap.load(tmp_path / "rule")
    assert np.array_equal(loaded.decision_function(scored), model.decision_function(X))
    # The second class is 'refused', so their score is a risk.
    assert not model.result_.finding("score_direction").facts["higher_is_better"]
    with pytest.raises(InputError, match="'score' is blank"):
        loaded.predict(scored.iloc[0].to_dict() | {"score": None})


def test_a_rule_that_is_told_the_group_is_measured_as_it_decides_when_groups_are_blank():
    def hidden(people):
        chance = np.where(people.y, 0.7, 0.3)
        return np.where(np.random.default_rng(1).random(len(chance)) < chance, np.nan, people.z)

    train, new = draw(20_000, 2, 0), draw(60_000, 2, 99)
    model = FairClassifier(estimator="logistic", group_input="true", **QUICK)
    model.fit(train.X, train.y, sensitive_features=hidden(train))
    decisions = model.predict(new.X, sensitive_features=hidden(new))
    rates = model.result_.rates.filter(model="fair", measure="selection_rate").sort("group")
    true = np.bincount(new.z, decisions) / np.bincount(new.z)
    assert rates["estimate"].to_numpy() == pytest.approx(true, abs=0.015)
    assert np.ptp(true) <= 0.1


@pytest.mark.parametrize("method", ["joint", "wasserstein"])
def test_a_group_that_training_never_saw_is_refused(method):
    model = FairClassifier(method=method, estimator="logistic", group_input="true", **QUICK)
    model.fit(TRAIN.X, TRAIN.y, sensitive_features=np.array(["m", "f"])[TRAIN.z])
    with pytest.raises(InputError, match="no rule for 'x'"):
        model.predict(TRAIN.X[:3], sensitive_features=["M", None, "x"])
    person = {f"x{at}": value for at, value in enumerate(TRAIN.X[0])}
    alone = [model.decision_function(person, sensitive_features=z)[0] for z in ("f", "F", [None])]
    together = model.decision_function(TRAIN.X[[0, 0, 0]], sensitive_features=["f", "f", None])
    assert alone == together.tolist()


@pytest.fixture(
    scope="module",
    params=[
        {},
        {"constraint": "equalized_odds"},
        {"constraint": "error_rate_parity", "estimator": "logistic"},
        {"method": "hinge", "group_estimator": "logistic"},
        {"method": "wasserstein", "estimator": "boosting"},
    ],
    ids=str,
)
def monotone(request):
    """The data oppose both directions in part, and both features tell of the group."""
    people = draw(1500, 2, 0, contrast=1.5)
    X = np.column_stack([people.X, -np.abs(people.X[:, 0]) + people.z])
    model = FairClassifier(bound=0.12, increasing=["x0"], decreasing="x2,x5", **request.param)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, people.y, sensitive_features=people.z), X[:300]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=12)
@given(st.sampled_from([(0, 1), (2, -1), (5, -1)]), st.floats(-4, 4), st.floats(0, 5))
@pytest.mark.slow
def test_raising_a_constrained_feature_never_turns_a_decision_the_wrong_way(
    monotone, feature, start, rise
):
    (model, X), (column, direction) = monotone, feature
    low, high = X.copy(), X.copy()
    low[:, column], high[:, column] = start, start + rise
    change = model.decision_function(high) - model.decision_function(low)
    assert (direction * change >= 0).all()


def test_priors_cannot_help_on_compas(shared):
    table = pl.read_csv(shared / "data" / "compas-scores-two-years.csv.gz")
    X = table.select("age", "sex", "priors_count", "juv_fel_count", "c_charge_degree")
    model = FairClassifier(favorable=0, decreasing="priors_count", bound=0.05)
    model.fit(X, table["two_year_recid"], sensitive_features=table["race"] == "African-American")
    favoured, priors = model.predict(X) == 0, X["priors_count"]
    assert model.result_.supported
    assert favoured[priors > 10].mean() < favoured[priors.is_between(3, 5)].mean()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["default", "prefit"])
def test_a_reason_moves_the_score_as_stated(kind, model, applicants, on_frames):
    model, X = (model, applicants[0]) if kind == "default" else on_frames
    people = pl.DataFrame(X[:24]).to_dicts()
    reasons = model.reasons(X[:24], n=3)
    refused = np.flatnonzero(model.predict(X[:24]) == "refused")
    assert set(reasons["row"]) <= set(refused) and reasons["row"].n_unique() > 5

    for reason in reasons.to_dicts():
        person, feature, value = people[reason["row"]], reason["feature"], reason["typical"]
        changed = person | {feature: value if feature == "job" else float(value)}
        # The favourable class comes first, so the decision function falls as the score rises.
        gain = model.decision_function(person) - model.decision_function(changed)
        assert reason["gain"] == pytest.approx(gain[0], abs=1e-12)
        assert reason["reverses"] == (model.predict(changed)[0] == "accepted")
    ranked = reasons.sort("row", "reverses", "weight", descending=[False, True, True])
    assert ranked.equals(reasons)


def test_a_blank_can_be_a_reason_and_the_correction_is_told_apart():
    random = np.random.default_rng(0)
    z, blank = random.integers(0, 2, 3000), random.random(3000) < 0.3
    merit = random.normal(size=3000) + z
    X = pl.DataFrame(
        {"income": np.where(blank, np.nan, 50), "merit": merit, "area": z, "noise": merit[::-1]}
    )
    y = ~blank & (merit + random.normal(size=3000) > 0)
    model = FairClassifier(estimator="logistic", **QUICK).fit(X, y, sensitive_features=z)
    person = {"income": None, "merit": 2.0, "area": 0, "noise": 0.0}
    assert model.reasons(person).row(0)[:5] == (0, 1, "income", None, "50")
    importance = model.result_.importance
    assert importance["feature"][-1] == "noise"
    assert importance.sort("correction")["feature"][-1] == "area"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_dict_gets_the_answer_of_its_row_in_a_table():
    random = np.random.default_rng(0)
    days, y, z = random.integers(0, 900, 600), *random.integers(0, 2, (2, 600))
    X = pl.DataFrame(
        {
            "day": [date(2020, 1, 1) + timedelta(int(day)) for day in days],
            "n": np.where(days % 7, days + 300 * y, np.nan),
            "full": days % 5 + y,
            "kind": np.array(["a", "b", "c"])[days % 2 + y],
            "flag": (days % 3 + y) > 1,
        }
    )
    model = FairClassifier(bound=0.3).fit(X, y, sensitive_features=z)
    assert [model.decision_function(row)[0] for row in X[:9].to_dicts()] == [
        *model.decision_function(X[:9])
    ]
    person = X.row(1, named=True)
    for name in person:
        for cell in (None, float("nan"), float("inf"), "?", "7", " B", "new", 3, 1e9, True):
            in_table = X[1].with_columns(pl.lit(cell).alias(name))
            assert model.decision_function(person | {name: cell}) == model.decision_function(
                in_table
            )
    with pytest.raises(InputError, match="lacks 'day'"):
        model.predict({name: person[name] for name in list(person)[1:]})


@pytest.mark.parametrize("classes", [2, 3])
def test_the_leaf_tables_agree_with_lightgbm(classes, monkeypatch):
    random = np.random.default_rng(0)
    X = np.column_stack([TRAIN.X, random.integers(0, 40, 3000), random.integers(-1, 2, 3000)])
    labels = (TRAIN.y + (X[:, 5] % 7 == 0) + (X[:, 6] == 0)) % classes
    features = Features(X, (0, 0, 0, 0, 0, 42, 0))
    model = cross_fit(
        "boosting", features, labels, classes, np.ones(3000), np.arange(3000) % 2, 0
    ).model
    odd = np.where(random.random(X.shape) < 0.2, random.choice([np.nan, 0, 41], X.shape), X)
    rows = Features(np.vstack([X, odd]), features.widths)
    monkeypatch.setattr(leaf_tables, "_ROWS_PER_TASK", 1000)
    walked = np.mean([trees.probabilities(rows) for trees in model.models], axis=0)
    assert model._tables is not None
    assert model.probabilities(rows) == pytest.approx(walked, abs=1e-13)


def test_values_that_have_moved_far_get_a_warning(model, applicants):
    X = applicants[0]
    changes = pl.col("merit") * 1000, pl.col("merit") / 1000, pl.col("merit") + 2
    for rows in (*map(X.with_columns, changes), X.row(0, named=True) | {"merit": 900}):
        with pytest.warns(UserWarning, match="'merit' has moved far"):
            model.predict(rows)
    fresh = pl.DataFrame(draw(50_000, 2, 7).X[:, :2], schema=["merit", "test score"])
    with warnings.catch_warnings(action="error"):
        model.predict(fresh.with_columns(X["job"].sample(50_000, with_replacement=True, seed=0)))


def test_an_array_after_a_frame_gets_the_usual_warning(model, applicants):
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        model.predict(applicants[0].head(3).rows())


def test_the_inferred_group_is_exposed_with_its_accuracy(model, applicants):
    X, _, z = applicants
    accuracy = dict(model.result_.group_model.rows())
    assert (model.predict_group(X) == z).mean() == pytest.approx(accuracy["training"])
    assert accuracy["baseline"] == pytest.approx((z == "m").mean())
    assert accuracy["baseline"] < accuracy["held_out"] <= accuracy["training"] + 0.01


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize("cell", [1e200, -1.7e308])
@pytest.mark.parametrize("estimator", ["logistic", "boosting"])
def test_an_enormous_cell_breaks_nothing(estimator, cell, tmp_path):
    X = TRAIN.X[:400].copy()
    X[0, 0] = cell
    model = FairClassifier(estimator=estimator, **QUICK)
    model.fit(X, TRAIN.y[:400], sensitive_features=TRAIN.z[:400]).save(tmp_path / "m")
    assert np.isfinite(fairgap.load(tmp_path / "m").decision_function(X)).all()


def test_frames_as_scikit_learns_output_change_nothing():
    people = draw(600, 3 * 2, 0)
    z = np.where(np.arange(600) % 4, people.z, np.nan)
    steps = make_pipeline(SimpleImputer(), LogisticRegression())
    model = FairClassifier(estimator=steps, group_estimator="logistic", bound=0.9)
    plain = model.fit(people.X, people.y, sensitive_features=z).decision_function(people.X)
    with config_context(transform_output="pandas"):
        framed = model.fit(people.X, people.y, sensitive_features=z).decision_function(people.X)
    assert framed == pytest.approx(plain)
