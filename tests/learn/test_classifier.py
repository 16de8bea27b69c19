import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.fair_world import draw
from fairgap import FairClassifier, InputError
from fairgap.learn.choices import CONSTRAINTS

QUICK = {"bound": 0.15, "estimator": "logistic", "group_estimator": "logistic"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_of_scikit_learn():
    check_estimator(FairClassifier())


def test_a_person_gets_one_answer_alone_in_a_batch_and_again(model, applicants):
    X = applicants[0].head(25)
    scores = model.decision_function(X)
    assert np.array_equal(scores, model.decision_function(X))
    assert np.array_equal(scores, model.decision_function(X.reverse())[::-1])
    assert np.array_equal(scores, [model.decision_function(X[at])[0] for at in range(25)])


def test_labels_risk_and_score_are_separate_outputs(model, applicants):
    X, y, z = applicants
    labels, risk = model.predict(X), model.predict_risk(X)
    assert np.array_equal(labels, model.classes_[(model.decision_function(X) > 0).astype(int)])
    assert set(labels) == {"accepted", "refused"}
    assert risk.mean() == pytest.approx((y == "accepted").mean(), abs=0.01)
    assert (risk[z == "m"] > 0.5).mean() - (risk[z == "f"] > 0.5).mean() > 0.25
    assert ((labels == "accepted") != (risk > 0.5)).mean() > 0.05


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_any_frame_and_any_spelling_give_the_same_answers(model, applicants):
    X, _, z = applicants
    respelled = X.select(
        pl.col("job").str.to_uppercase().str.replace(" ", "  ").fill_null("n/a").alias(" JOB"),
        pl.col("test score").cast(pl.String).alias("TestScore"),
        "merit",
        sex=pl.Series(z),
    )
    others = X.to_pandas().astype({"job": "category"}), X.to_arrow(), X.rows(), respelled
    for other in others:
        assert np.array_equal(model.decision_function(other), model.decision_function(X))


def test_blanks_and_unseen_levels_warn_and_never_stop_a_prediction(model, applicants):
    X = applicants[0].head(200)
    with pytest.warns(UserWarning, match="'merit' is blank in 100% of rows, against 0%"):
        assert len(model.predict(X.with_columns(merit=None))) == 200
    with pytest.warns(UserWarning, match="'Juggler', in 1 row"):
        assert len(model.predict(X.head(1).with_columns(job=pl.lit("Juggler")))) == 1
    with pytest.warns(UserWarning, match="such as 'high', counted as blank"):
        model.predict(X.head(1).with_columns(merit=pl.lit("high")))
    with warnings.catch_warnings(action="error"):
        assert len(model.predict(pd.DataFrame([dict.fromkeys(X.columns)]))) == 1
        assert len(model.predict(X.clear())) == 0


def test_a_blank_that_training_never_saw_is_typical_and_not_zero():
    random = np.random.default_rng(0)
    age = random.uniform(20, 80, 1000)
    model = FairClassifier(bound=0.3).fit(age[:, None], age > 30, sensitive_features=age // 1 % 2)
    assert model.predict([[np.nan]]).tolist() == [True]


@pytest.mark.parametrize("estimator", ["boosting", "logistic"])
@pytest.mark.parametrize("value", [1.0, "seen"])
def test_the_pattern_of_blanks_is_information(estimator, value):
    y, z = np.random.default_rng(0).integers(0, 2, (2, 600))
    X = pl.DataFrame({"x": [value if label else None for label in y]})
    model = FairClassifier(bound=0.3, estimator=estimator).fit(X, y, sensitive_features=z)
    assert model.score(X, y) == 1


@pytest.mark.filterwarnings("ignore:These data cannot", "ignore:Almost no row")
@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
def test_unknown_groups_train_the_model_and_never_count_as_the_majority(blank):
    z = ["a"] * 60 + ["b"] * 20 + [blank] * 20
    # Only the rows of unknown group show what the last kind of applicant does.
    kind = ["p", "q"] * 40 + ["r"] * 20
    y = [0, 1, 0, 0] * 20 + [1] * 20
    model = FairClassifier().fit(pl.DataFrame({"kind": kind}), y, sensitive_features=z)
    assert model.result_.rows == 100
    assert model.predict_risk(pl.DataFrame({"kind": ["r"]}))[0] > 0.7
    rows = dict(model.result_.rates.filter(measure="selection_rate").select("group", "n").rows())
    assert rows.keys() == {"a", "b"}
    assert rows["a"] < 79 and rows["b"] > 21


def test_a_sensitive_column_in_x_is_not_used(applicants):
    X, y, z = applicants
    table = X.with_columns(sex=pl.Series(z))
    with pytest.warns(UserWarning, match="holds the sensitive 'sex'"):
        model = FairClassifier(**QUICK).fit(table, y, sensitive_features=table["sex"])
    assert np.array_equal(model.decision_function(X), model.decision_function(table))


def test_the_scale_of_weights_and_rows_of_no_weight_change_nothing(applicants):
    X, y, z = applicants
    weight = np.arange(len(y)) % 3
    kept = weight > 0
    whole = FairClassifier(**QUICK).fit(X, y, sensitive_features=z, sample_weight=weight)
    part = FairClassifier(**QUICK).fit(
        X.filter(kept), y[kept], sensitive_features=z[kept], sample_weight=1000 * weight[kept]
    )
    assert np.array_equal(whole.decision_function(X), part.decision_function(X))
    assert (whole.result_.rows, whole.result_.set_aside_rows) == (1000, 500)


def test_the_same_seed_gives_the_same_model(model, applicants):
    X, y, z = applicants
    again = sklearn.clone(model).fit(X.to_pandas(), y, sensitive_features=pd.Series(z))
    assert again.result_.to_dict() == model.result_.to_dict()
    copy = pickle.loads(pickle.dumps(again))
    assert np.array_equal(copy.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(),
        KNeighborsClassifier(25),
        make_pipeline(make_column_transformer((StandardScaler(), ["merit"])), LogisticRegression()),
    ],
)
def test_any_scikit_learn_classifier_serves(estimator, applicants):
    X, y, z = applicants
    model = FairClassifier(**QUICK | {"estimator": estimator})
    chosen = model.fit(X.to_pandas(), y, sensitive_features=z).predict(X.to_pandas())
    assert (chosen == y).mean() > 0.66
    assert (
        abs((chosen[z == "m"] == "accepted").mean() - (chosen[z == "f"] == "accepted").mean())
        < 0.15
    )


@pytest.mark.parametrize("choice", [{"constraint": "equal_opportunity"}, {"method": "wasserstein"}])
def test_a_pipeline_keeps_its_named_columns_in_every_role(choice, applicants):
    X, y, z = applicants
    steps = make_pipeline(
        make_column_transformer((StandardScaler(), ["merit"])), LogisticRegression()
    )
    model = FairClassifier(estimator=steps, group_estimator=steps, favorable="accepted", bound=0.5)
    model.set_params(**choice).fit(X.to_pandas(), y, sensitive_features=z)
    assert model.score(X.to_pandas(), y) > 0.66


def test_groups_are_routed_through_a_pipeline_and_cross_validation():
    people = draw(1500, 2, 0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = FairClassifier(**QUICK).set_fit_request(sensitive_features=True)
        pipeline, params = make_pipeline(StandardScaler(), model), {"sensitive_features": people.z}
        chosen = cross_val_predict(pipeline, people.X, people.y, cv=3, params=params)
    assert abs(chosen[people.z == 0].mean() - chosen[people.z == 1].mean()) < 0.15


def test_differing_indexes_are_refused_with_the_remedy(applicants):
    X, y, z = applicants
    shuffled = pd.Series(z).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"sensitive_features\.to_numpy\(\)"):
        FairClassifier().fit(X.to_pandas(), y, sensitive_features=shuffled)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"bound": 5}, {}, "from 0 to 1"),
        ({"bound": float("nan")}, {}, "from 0 to 1"),
        ({"confidence": 90}, {}, "`confidence` takes"),
        ({"constraint": "equalised_odds"}, {}, "Did you mean 'equalized_odds'"),
        ({"constraint": "equal_opportunity"}, {}, "Name the favourable one"),
        ({"favorable": "hired"}, {}, "no value 'hired'"),
        ({"random_state": -1}, {}, "seed"),
        ({"estimator": StandardScaler()}, {}, "must be a scikit-learn classifier"),
        ({"method": "hinge", "constraint": "equalized_odds"}, {}, "use the method 'joint'"),
        ({"method": "hinge", "estimator": LinearSVC()}, {}, "changes the loss"),
        ({"method": "wasserstein", "group_input": "unused"}, {}, "does not apply"),
        ({}, {"sensitive_features": ["a"] * 1500}, "only 'a'"),
        ({}, {"sensitive_features": [None] * 1500}, "no value"),
        ({}, {"sensitive_features": np.arange(1500) % 40}, "at most 30"),
        ({}, {"sensitive_features": "sex"}, "single value"),
        ({}, {"sensitive_features": ["a", "b"]}, "has 2 rows"),
        ({}, {"sample_weight": [-1] + [1] * 1499}, "negative"),
        ({}, {"cluster": np.arange(1500) % 2}, "2 clusters"),
        ({}, {"y": [None] + ["a"] * 1499}, "blank"),
        ({}, {"y": ["a"] * 1500}, "one class"),
        ({}, {"y": np.arange(1500) % 3}, "Only binary"),
        (
            {"estimator": KNeighborsClassifier()},
            {"sample_weight": [1, 2] * 750},
            "no sample weights",
        ),
    ],
)
def test_bad_input_is_refused_in_one_line(settings, arguments, message, applicants):
    X, y, z = applicants
    with pytest.raises(InputError, match=message) as caught:
        FairClassifier(**settings).fit(X, **{"y": y, "sensitive_features": z} | arguments)
    assert "\n" not in str(caught.value)


def test_a_missing_feature_is_named(model, applicants):
    with pytest.raises(InputError, match="lacks 'job'"):
        model.predict(applicants[0].drop("job"))


ROW = st.tuples(
    st.none() | st.floats(-1e30, 1e30),
    st.sampled_from([None, "u", "v"]),
    st.booleans(),
    st.sampled_from([None, "a", "b", "c"]),
)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=8)
@given(
    st.lists(ROW, min_size=2, max_size=40),
    st.sampled_from(
        [{"constraint": name} for name in CONSTRAINTS]
        + [{"method": name} for name in ("hinge", "prejudice", "wasserstein")]
    ),
)
def test_any_small_table_fits_and_claims_no_certainty(rows, choice):
    number, text, y, z = zip(*rows, (0.0, "u", True, "a"), (1.0, "v", False, "b"), strict=True)
    X = pl.DataFrame({"n": pl.Series(number, dtype=pl.Float64), "t": text})
    model = FairClassifier(**choice).fit(X, list(y), sensitive_features=list(z))
    assert np.isfinite(model.decision_function(X)).all()
    assert 0.05 < model.result_.smallest_bound <= model.bound_ <= 1


def test_a_date_is_time_as_it_is_in_compare():
    random = np.random.default_rng(0)
    days = random.integers(0, 3000, 1500)
    dates = pl.Series("applied", days + 15_000).cast(pl.Date)
    y, z = days + random.normal(0, 200, 1500) > 1500, random.integers(0, 2, 1500)
    for X in (dates.to_frame(), dates.dt.to_string("%m/%d/%Y").to_frame()):
        model = FairClassifier(bound=0.2).fit(X[:1000], y[:1000], sensitive_features=z[:1000])
        assert model.result_.column_types.filter(column="applied")["type"].item() == "date"
        assert model.score(X[1000:], y[1000:]) > 0.87
