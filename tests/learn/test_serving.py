"""A fitted model in use: its labels, its file, and a user's own model inside it."""

import io
import json
import os
import warnings
from unittest.mock import patch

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


@pytest.mark.slow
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
        with patch.object(archive, "FORMAT", 3):
            archive.write_archive(texts | {"model.json": json.dumps(document)}, tmp_path / "old")
        assert fairgap.load(tmp_path / "old").classes_.tolist() == labels


@pytest.mark.slow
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


@pytest.mark.slow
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


def as_older_file(path, new):
    texts = archive.read_archive(path)[0]
    document = json.loads(texts["model.json"])
    del document["reading"]["needs_score"]
    for feature in document["schema"]:
        del feature["is_yes_no"]
    archive.write_archive(texts | {"model.json": json.dumps(document)}, new)
    return new


def test_a_row_with_no_score_is_marked_and_a_new_model_leaves_it_undecided(
    people, tmp_path, capsys
):
    X, y, sex = people
    model = FairClassifier(score_column="income", **QUICK).fit(X, y, sensitive_features=sex)
    model.save(tmp_path / "m")
    median = str(X["income"].median())
    rows = pl.DataFrame({"job": "new", "debts": 1, "income": ["3", median, None, "ERROR", "inf"]})

    def decide(path, rows):
        rows.write_csv(tmp_path / "new.csv")
        flags = ["--scores", "--reasons", "1", "--out", str(tmp_path / "out.csv")]
        assert run(["predict", str(path), str(tmp_path / "new.csv"), *flags]) == 0
        return pl.read_csv(tmp_path / "out.csv")

    new = decide(tmp_path / "m", rows)
    assert "score_missing" in " ".join(capsys.readouterr().err.splitlines()[:2])
    old = decide(as_older_file(tmp_path / "m", tmp_path / "old"), rows)
    assert list(new["score_missing"]) == list(old["score_missing"]) == [False] * 2 + [True] * 3
    at_median = new["prediction"][1]
    assert at_median in (0, 1) and list(new["prediction"]) == [1, at_median, None, None, None]
    assert set(new[2:].select("risk", "fair_score", "reason_1").rows()) == {(None,) * 3}
    assert list(old["prediction"]) == [1] + [at_median] * 4
    assert old["fair_score"][1:].n_unique() == 1
    assert list(decide(tmp_path / "m", rows[:1])["score_missing"]) == [False]
    for score in (None, np.nan, "ERROR"):
        with pytest.raises(InputError, match="'income'"):
            model.predict({"job": "a", "debts": 1, "income": score})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("prefit", [True, False])
@pytest.mark.parametrize("form", ["to_pandas", "clone"])
def test_a_pipeline_gets_text_as_blank_and_names_in_any_case(form, prefit, people):
    X, y, sex = people
    X, convert = X.with_columns(pl.col("job").fill_null("c")), getattr(pl.DataFrame, form)
    theirs = pipeline(np.nan).fit(convert(X), y) if prefit else pipeline(np.nan)
    model = FairClassifier(estimator=theirs, prefit=prefit, **QUICK)
    score = model.fit(convert(X), y, sensitive_features=sex).decision_function
    expected = score(convert(X[:2].with_columns(income=pl.Series([None, 2.0]))))
    for cells in (["", "2"], ["unknown", "2"], [np.inf, 2.0]):
        odd = X[:2].with_columns(income=pl.Series(cells))
        for rows in (odd, odd.rename(str.upper)):
            assert score(convert(rows)) == pytest.approx(expected)
            assert score(rows.row(0, named=True)) == pytest.approx(expected[:1])
    assert score(convert(X.rename(str.upper))) == pytest.approx(score(convert(X)))


@pytest.mark.slow
@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("pair", [("no", "yes"), ("N", "Y"), (False, True), (0, 1)])
def test_yes_and_no_are_read_in_any_usual_spelling(pair, own, people):
    X, y, sex = people
    X = pl.DataFrame({"owes": [pair[debts > 4] for debts in X["debts"]]}).to_pandas()
    theirs = make_pipeline(OneHotEncoder(), LogisticRegression()) if own else "logistic"
    model = FairClassifier(estimator=theirs, **QUICK).fit(X, y, sensitive_features=sex)
    expected = model.predict_risk(pd.DataFrame({"owes": pair}))
    assert expected[0] > expected[1] + 0.1
    for spelled in (["No", "YES"], ["n", "Y"], [False, True], [0, 1], ["FALSE", "1.0"]):
        assert model.predict_risk(pd.DataFrame({"owes": spelled})) == pytest.approx(expected)
        assert model.predict_risk({"owes": spelled[0]}) == pytest.approx(expected[:1])


def test_an_older_file_still_takes_another_spelling_as_unseen(people, tmp_path):
    X, y, sex = people
    X = pl.DataFrame({"owes": np.where(X["debts"] > 4, "yes", "no")})
    FairClassifier(**LINEAR).fit(X, y, sensitive_features=sex).save(tmp_path / "m")
    new, old = map(fairgap.load, (tmp_path / "m", as_older_file(tmp_path / "m", tmp_path / "old")))
    assert new.predict_risk({"owes": "N"}) == new.predict_risk({"owes": "no"})
    with pytest.warns(UserWarning, match="does not know"):
        assert old.predict_risk({"owes": "N"}) == old.predict_risk({"owes": "maybe"})


@pytest.mark.parametrize(
    ("dtype", "kind"), [("boolean", "b"), ("Int64", "i"), ("bool[pyarrow]", "b")]
)
def test_a_nullable_target_is_predicted_in_its_own_type(dtype, kind, people):
    X, y, sex = people
    model = FairClassifier(**LINEAR).fit(X, pd.Series(y == 1).astype(dtype), sensitive_features=sex)
    assert model.predict(X).dtype.kind == kind
