"""A refused person is told every principal reason, and no other."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import fairgap
from benchmarks.fair_data import adult
from benchmarks.fair_reasons import named, two_faults
from fairgap import FairClassifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FROZEN = Path(__file__).parent / "frozen"
LINEAR = {"estimator": "logistic", "group_estimator": "logistic"}
NEW = two_faults(3000, 1).X


@pytest.fixture(scope="module")
def lender():
    train = two_faults(3000, 0)
    return FairClassifier(bound=0.1).fit(train.X, train.y, sensitive_features=train.z)


@pytest.fixture(scope="module")
def scored():
    """A score that favours group 1, whose people mostly live in the north."""
    random = np.random.default_rng(0)
    z = random.integers(0, 2, 4000)
    score = random.normal(z - 0.5)
    area = np.where(z ^ (random.random(4000) < 0.1), "north", "south")
    y = (score + random.normal(0, 0.5, 4000) > 0).astype(int)
    return pl.DataFrame({"area": area, "score": score}), y, z


def test_two_faults_that_each_suffice_are_both_named_and_noise_is_not(lender):
    people = NEW.filter(pl.col("arrears") > 0, pl.col("income") > 60, bankrupt="yes")
    cited = named(lender, people)
    assert len(people) > 50 and cited[:, :2].all()
    assert cited[:, 4:].mean() < 0.1


def test_a_feature_that_alone_reverses_a_refusal_is_named(model, applicants):
    X = applicants[0].drop_nulls()
    people = X.filter(model.predict(X) == "refused")
    values = [(c.name, c.quantile(q)) for c in X[:, :2] for q in (0.1, 0.5, 0.9)]
    reverses = np.zeros(people.shape, bool)
    for name, value in values + [("job", job) for job in X["job"].unique()]:
        changed = people.with_columns(pl.lit(value).alias(name))
        reverses[:, X.columns.index(name)] |= model.predict(changed) == "accepted"
    assert reverses.sum() > 200 and named(model, people)[reverses].mean() >= 0.95


def test_a_value_that_helps_the_person_is_no_reason():
    random = np.random.default_rng(0)
    owner, long = random.random((2, 3000)) < [[0.7], [0.3]]
    chance = np.where(owner, np.where(long, 0.1, 0.95), np.where(long, 0.35, 0.05))
    X = pl.DataFrame({"home": np.where(owner, "own", "rent"), "term": np.where(long, 60, 12)})
    model = FairClassifier().fit(X, random.random(3000) < chance)
    assert model.reasons({"home": "own", "term": 60})["feature"].to_list() == ["term"]
    assert model.reasons({"home": "rent", "term": 12})["feature"].to_list() == ["home"]
    # Each value helps, given the other. The refusal must still be explained.
    assert len(model.reasons({"home": "rent", "term": 60})) == 2
    # Here a short term would do harm, and only the home is at fault.
    chance = np.where(owner, np.where(long, 0.65, 0.95), np.where(long, 0.35, 0.05))
    model = FairClassifier().fit(X, random.random(3000) < chance)
    assert model.reasons({"home": "rent", "term": 60})["feature"].to_list() == ["home"]


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", ["boosting", DecisionTreeClassifier()])
def test_faults_that_suffice_are_named_though_they_help_behind_another(form, estimator):
    random = np.random.default_rng(0)
    X = (random.random((6000, 3)) < 0.35).astype(float)
    # Each flag refuses alone. Behind the first, the other two raise the chance.
    chance = np.where(X[:, 0], 0.02 + 0.15 * X[:, 1:].sum(axis=1), 0.35 + 0.6 * ~X.any(axis=1))
    model = FairClassifier(estimator=estimator).fit(form(X), random.random(6000) < chance)
    people = np.array([[1.0, 1, 0], [1, 0, 1], [1, 1, 1], [1, 0, 0]])
    told = model.reasons(form(people))
    cells = {(row, int(feature[-1])) for row, feature in told.select("row", "feature").rows()}
    assert cells == set(zip(*np.nonzero(people), strict=True))


def test_a_value_that_refuses_the_typical_row_but_helps_this_person_is_no_reason():
    random = np.random.default_rng(0)
    late, short, retired = flags = random.random((3, 8000)) < 0.3
    # Short hours refuse most people, but are good for the retired.
    chance = np.where(retired, 0.7 + 0.28 * short, 0.7 - 0.6 * short) * np.where(late, 0.45, 1)
    X = pl.DataFrame(flags.T.astype(int), ["late", "short", "retired"])
    model = FairClassifier().fit(X, random.random(8000) < chance)
    told = model.reasons({"late": 1, "short": 1, "retired": 1})["feature"]
    assert "late" in told and "short" not in told


@pytest.mark.parametrize("group_input", ["unused", "imputed"])
@pytest.mark.parametrize("cut", [{"rate": 0.9}, {"rate": 0.1}, {"cost_ratio": 9}, {}])
@pytest.mark.slow
def test_a_plain_cut_on_risk_has_no_correction(group_input, cut):
    train = two_faults(3000, 0)
    model = FairClassifier(bound=0.5, group_input=group_input, **LINEAR, **cut)
    model.fit(train.X, train.y, sensitive_features=train.z)
    risk, refused = model.predict_risk(NEW), model.predict(NEW) == 0
    assert risk[refused].max() <= risk[~refused].min()
    assert not model.reasons(NEW)["through_correction"].any()
    assert model.result_.importance["correction"].max() < 1e-6


@pytest.mark.parametrize(("scale", "shift"), [(1, 3), (3, 0), (0.3, -1)])
def test_only_the_weight_that_was_moved_is_a_correction_at_any_scale_and_cut_off(scale, shift):
    random = np.random.default_rng(0)
    X, z = random.normal(size=(2000, 3)), random.integers(0, 2, 2000)
    y = X[:, 0] + X[:, 1] + random.logistic(size=2000) > 0
    model = FairClassifier(bound=0.5, group_input="unused").fit(X, y, sensitive_features=z)
    rule = model._predictor.rule
    weights = rule.risk.weights[0].copy()
    weights[2] += 1
    fair = replace(rule.risk, weights=(scale * weights,), biases=(rule.risk.biases[0] + shift,))
    model._predictor = replace(model._predictor, rule=replace(rule, fair=fair))
    told = model.reasons(X)
    assert told["feature"].n_unique() == 3
    assert (told["through_correction"] == (told["feature"] == "x2")).all()


def test_reasons_do_not_depend_on_the_other_rows(lender):
    together = lender.reasons(NEW).filter(pl.col("row") < 30).drop("row")
    assert pl.concat(lender.reasons(NEW[row]) for row in range(30)).drop("row").equals(together)
    assert lender.reasons(NEW.filter(lender.predict(NEW) == 1)).schema == lender.reasons(NEW).schema


def test_husbands_on_adult_are_told_of_the_correction(shared):
    train, test = adult().split(0)
    model = FairClassifier(ratio=0.8, rate=0.2)
    model.fit(train.X[:8000], train.y[:8000], sensitive_features=train.z[:8000])
    people = test.X.filter(model.predict(test.X) == 0, relationship="Husband").head(300)
    people = people.filter(model.predict(people.with_columns(relationship=pl.lit("Wife"))) == 1)
    told = model.reasons(people).filter("through_correction", "reverses", feature="relationship")
    assert len(told) >= 0.95 * len(people) > 100


@pytest.mark.parametrize("rate", [None, 0.25])
@pytest.mark.parametrize("group_input", ["imputed", "true"])
def test_the_score_is_not_blamed_where_the_correction_decided(scored, rate, group_input, tmp_path):
    X, y, z = scored
    model = FairClassifier(score_column="score", rate=rate, group_input=group_input)
    model.fit(X, y, sensitive_features=pl.Series("sex", z)).save(tmp_path / "m")
    plain = FairClassifier(score_column="score", rate=rate).fit(X, y)
    cut = X["score"].filter(plain.predict(X) == 1).min()
    refused = model.predict(X, sensitive_features=z) == 0
    reasons = fairgap.load(tmp_path / "m").reasons(X, sensitive_features=z)
    enough, short = (
        np.flatnonzero(refused & (sign * (X["score"].to_numpy() - cut) > 0.05)) for sign in (1, -1)
    )
    told = reasons.filter(pl.col("row").is_in(enough))
    assert told["row"].n_unique() == len(enough) > 100 and told["through_correction"].all()
    assert set(told["feature"]) == {"sex" if group_input == "true" else "area"}
    assert set(short) <= set(reasons.filter(~pl.col("through_correction"), feature="score")["row"])


def test_the_command_says_when_a_reason_is_the_correction(cli, scored, tmp_path):
    X, y, z = scored
    FairClassifier(score_column="score").fit(X, y, sensitive_features=z).save(tmp_path / "m")
    pl.DataFrame({"area": ["north", "south"], "score": [0.2, -3]}).write_csv(tmp_path / "new.csv")
    cli(
        "predict", tmp_path / "m", tmp_path / "new.csv", "--reasons", 1, "--out", tmp_path / "o.csv"
    )
    told = pl.read_csv(tmp_path / "o.csv")["reason_1"].to_list()
    assert told == ["area (correction for fairness)", "score"]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"A{row}" for row in range(40)], name="row"),
        pd.Index([7, 3] * 20),
        pd.date_range("2024-01-01", periods=40),
        pd.MultiIndex.from_product([["a", "b"], range(20)]),
    ],
)
def test_a_pandas_index_is_kept(lender, index):
    reasons = lender.reasons(NEW[:40].to_pandas().set_index(index))
    labels = [tuple(label.values()) if index.nlevels > 1 else label for label in reasons["index"]]
    assert labels == list(index[reasons["row"].to_numpy()]) and len(labels) > 10


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_no_training_row_is_kept_for_a_users_model(form):
    random = np.random.default_rng(0)
    X, z = random.normal(size=(1000, 5)), random.integers(0, 2, 1000)
    y = (X[:, 0] + random.normal(size=1000) > 0).astype(int)
    model = FairClassifier(estimator=LogisticRegression().fit(form(X), y), prefit=True, bound=0.2)
    model.fit(form(X), y, sensitive_features=z)
    kept = np.asarray(model._predictor.typical_rows)
    assert (kept[:, None] == X).sum(axis=2).max() <= 2
    first = model.reasons(form(X[X[:, 0] < -1]), n=1)["feature"]
    assert len(first) > 100 and set(first) <= {"x0", "column_0"}


@pytest.mark.parametrize("name", ["v1-joint", "v1-odds", "v1-hinge", "v1-wasserstein", "v2-joint"])
def test_old_files_give_true_reasons(name):
    model, rows = (
        fairgap.load(FROZEN / f"{name}.fairgap"),
        pl.read_csv(FROZEN / f"{name[:2]}-rows.csv"),
    )
    reasons, decisions = model.reasons(rows), model.predict(rows)
    (refusal,) = set(decisions[reasons["row"]])
    assert reasons["row"].n_unique() == np.sum(decisions == refusal)
    for reason in reasons.head(15).to_dicts():
        person = rows.row(reason["row"], named=True) | {reason["feature"]: reason["typical"]}
        assert (model.predict(person)[0] != refusal) == reason["reverses"]
