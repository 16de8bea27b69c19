"""A fitted model in use: its labels, its file, and a user's own model inside it."""

import io
import json
import os
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairgap
from fairgap import FairClassifier, InputError
from fairgap.cli.app import run
from fairgap.core.numbers import is_withheld
from fairgap.verbs.fit import archive

QUICK = {"bound": 0.3, "group_estimator": "logistic"}
LINEAR = {**QUICK, "estimator": "logistic"}
FLAGS = ["--target", "y", "--sensitive", "sex", "--bound", "0.3", "--estimator", "logistic"]


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    income, job = random.normal(size=600).round(2), random.choice(["a", "b", None], 600)
    debts, sex = random.integers(0, 9, 600), random.choice(["F", "M"], 600)
    y = income + (job == "a") - 0.3 * debts + random.normal(size=600) > -1
    X = pl.DataFrame({"income": income, "job": job.tolist(), "debts": debts})
    return X, y.astype(int), pl.Series("sex", sex)


def by_command(people, labels, folder, *flags):
    X, y, sex = people
    X.with_columns(sex, y=np.array(labels)[y]).write_csv(folder / "t.csv")
    assert run(["fit", str(folder / "t.csv"), *FLAGS, *flags, "--out", str(folder / "m")]) == 0
    return folder / "m"


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["0", "1"], [0, 1]),
        (["False", "True"], [False, True]),
        (["2", "10"], [2, 10]),
        (["01", "02"], ["01", "02"]),
    ],
)
def test_python_gets_a_files_labels_as_values_and_the_command_as_written(
    texts, values, people, tmp_path
):
    path = by_command(people, texts, tmp_path, "--favorable", texts[1])
    model, out = fairgap.load(path), tmp_path / "out.csv"
    decided = model.predict(people[0]).tolist()
    assert repr(model.classes_.tolist()) == repr(values)
    assert np.mean([d == values[y] for d, y in zip(decided, people[1], strict=True)]) > 0.7
    assert run(["predict", str(path), str(tmp_path / "t.csv"), "--out", str(out)]) == 0
    written = pl.read_csv(out, infer_schema=False)["prediction"].to_list()
    assert written == [texts[values.index(label)] for label in decided]


def test_an_older_file_gives_numbers_unless_python_gave_it_text(people, tmp_path):
    X, y, sex = people
    FairClassifier(**LINEAR).fit(X, y.astype(str), sensitive_features=sex).save(tmp_path / "p")
    for path, labels in (
        (by_command(people, ["0", "1"], tmp_path), [0, 1]),
        (tmp_path / "p", ["0", "1"]),
    ):
        texts = archive.read_archive(path)[0]
        document = json.loads(texts["model.json"])
        del document["labels"]["from_file"]
        archive.write_archive(texts | {"model.json": json.dumps(document)}, tmp_path / "old")
        assert fairgap.load(tmp_path / "old").classes_.tolist() == labels


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("FAIRGAP_FUZZ", 0)) // 100 or 24))
def test_whatever_save_accepts_loads_and_predicts_the_same(seed, people, tmp_path):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    X, y, sex = (part[:240] for part in people)
    X = X.with_columns(
        odd=pick(None, 1.0, pl.lit("same"), pl.col("income") * 1e200, pl.col("debts") > 3),
        day=pl.col("debts").cast(pl.Date),
    )
    labels = pick([0, 1], [False, True], [0.0, 1.0], ["no", "yes"], ["0", "1"])
    y = np.array(labels, pick(None, object))[y]
    groups = pick(sex, sex, sex.clone().scatter(range(40), None), (sex == "F").to_numpy(), None)
    settings = pick(
        {"constraint": pick("equalized_odds", "error_rate_parity", "mean_score_parity")},
        {"rate": np.float32(0.4), "increasing": pick("income", {"income"}, np.array(["income"]))},
        {"ratio": 0.7, "bound": 0.05, "cost_ratio": 2, "odds": 2},
        {"method": pick("hinge", "prejudice"), "penalty": 1, "group_input": "unused"},
        {"method": "wasserstein", "min_cell": 1},
        {"group_input": pick("true", "unused"), "estimator": None},
        {"score_column": "income", "estimator": None},
    )
    settings = {
        "bound": 0.3,
        "estimator": pick("logistic", "svm", "boosting"),
        "group_estimator": pick("logistic", "boosting", "network"),
        "random_state": pick(1, np.int64(2), np.random.RandomState(3)),
    } | settings
    if "score_column" not in settings and "increasing" not in settings:
        X = pick(X, X.to_pandas(), X.to_arrow(), X.select("income", "debts").to_numpy())
    model = FairClassifier(**settings).fit(X, y, sensitive_features=groups)
    model.save(tmp_path / "m")
    loaded = fairgap.load(tmp_path / "m")
    for method in ("predict", "decision_function", "predict_risk"):
        ours, theirs = (getattr(m, method)(X, sensitive_features=groups) for m in (model, loaded))
        assert repr(ours.tolist()) == repr(theirs.tolist())


def pipeline(blank, columns=("income", "job", "debts")):
    income, job, debts = columns
    text = make_pipeline(
        SimpleImputer(missing_values=blank, strategy="constant", fill_value="none"), OneHotEncoder()
    )
    steps = make_column_transformer((SimpleImputer(), [income, debts]), (text, [job]))
    return make_pipeline(steps, LogisticRegression())


def with_objects(X, blank):
    jobs = pd.Series([job or blank for job in X["job"]], dtype=object)
    return X.to_pandas().assign(job=jobs)


@pytest.mark.parametrize("prefit", [True, False])
@pytest.mark.parametrize(
    ("form", "blank"),
    [
        (lambda X: with_objects(X, np.nan), np.nan),
        (lambda X: with_objects(X, None), None),
        (lambda X: X.to_pandas().astype({"job": "category"}), np.nan),
        (lambda X: pd.read_csv(io.StringIO(X.write_csv())), np.nan),
        (lambda X: X, None),
    ],
    ids=["nan", "none", "category", "csv", "polars"],
)
def test_a_pipeline_gets_blanks_as_it_did_in_training(form, blank, prefit, people, tmp_path):
    X, y, sex = people
    theirs = pipeline(blank).fit(form(X), y) if prefit else pipeline(blank)
    model = FairClassifier(estimator=theirs, prefit=prefit, **QUICK)
    model.fit(form(X), y, sensitive_features=sex)
    new = X[:12].with_columns(X["debts"][:12].scatter(0, None), X["income"][:12].scatter(1, None))
    expected = model.decision_function(form(new))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        alone = [model.decision_function(person)[0] for person in new.to_dicts()]
    assert new["job"].has_nulls() and alone == pytest.approx(expected)
    assert model.decision_function(new) == pytest.approx(expected)
    with pytest.raises(InputError, match="joblib"):
        model.save(tmp_path / "m")
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("form", ["to_pandas", "clone", "to_numpy"])
@pytest.mark.parametrize("favorable", [0, 1])
def test_a_prefit_model_is_tested_for_its_directions(form, favorable, people):
    X, y, sex = people
    X, name = getattr(X.select("debts", "income"), form)(), "x1" if form == "to_numpy" else "income"
    right, wrong = ("increasing", "decreasing")[:: 1 if favorable else -1]

    def fit(direction, **constraint):
        theirs = HistGradientBoostingClassifier(max_iter=15, **constraint).fit(X, y)
        settings = {"estimator": theirs, "prefit": True, "favorable": favorable, direction: name}
        return FairClassifier(**settings, **QUICK).fit(X, y, sensitive_features=sex)

    assert getattr(fit(right, monotonic_cst=[0, 1]).result_, right) == (name,)
    for direction, constraint in ((right, {}), (wrong, {"monotonic_cst": [0, 1]})):
        with pytest.raises(InputError, match=f"not {direction} in '{name}'"):
            fit(direction, **constraint)


def test_the_true_group_is_taken_from_its_column(people, tmp_path):
    X, y, sex = people
    y = y | ((sex == "M") & (X["debts"] < 7)).to_numpy()
    table = X.with_columns(sex)
    model = FairClassifier(**LINEAR | {"group_input": "true", "bound": 0.15, "rate": 0.6})
    model.fit(table.with_columns(income=X["income"] + (sex == "M")), y, sensitive_features=sex)
    told = model.decision_function(X, sensitive_features=sex)
    assert np.array_equal(model.decision_function(table), told)
    assert model.decision_function(table.row(0, named=True)) == told[0]
    assert (model.decision_function(X.with_columns(sex=pl.lit("F"))) != told).any()
    with pytest.raises(InputError, match="'sex'"):
        model.predict(X)


def test_one_row_with_a_value_that_training_had_is_no_drift(people, tmp_path):
    X, y, sex = people
    X = X.with_columns(X["income"].clone().scatter([0, 1, 2], 87_654))
    FairClassifier(**LINEAR).fit(X, y, sensitive_features=sex).save(tmp_path / "m")
    model = fairgap.load(tmp_path / "m")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert model.predict(X.row(0, named=True)) == model.predict(X[:1])
    for rows in (X[:1].with_columns(income=9e6), X[:50].with_columns(income=87_654)):
        with pytest.warns(UserWarning, match="moved far"):
            model.predict(rows)


def test_min_cell_decides_what_a_report_withholds(people):
    X, y, sex = people
    sex = sex.clone().scatter(range(8), "X")

    def is_shown(least):
        model = FairClassifier(**LINEAR, min_group=30, min_cell=least)
        report = model.fit(X, y, sensitive_features=sex).result_.document().result
        return not any(map(is_withheld, report.rates.filter(group="X")["estimate"]))

    assert is_shown(1) and not is_shown(20)
