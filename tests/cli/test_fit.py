"""`fairgap fit` and `fairgap predict`."""

import re
import shlex
from html import unescape

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

import fairgap
from benchmarks.fair_world import draw
from fairgap.cli.app import run
from fairgap.table import table as tables

ROLES = ["--target", "hired", "--sensitive", "sex", "--ignore", "id", "--bound", "0.15"]
REAL = "--not-missing=-999"
QUICK = [*ROLES, REAL, "--estimator", "logistic", "--group-estimator", "logistic"]


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def people():
    drawn = draw(1200, 2, 0)
    return pl.DataFrame(
        {
            "id": [f"{at:05d}" for at in range(1200)],
            "merit": drawn.X[:, 0].round(2),
            "test score": np.nan_to_num(drawn.X[:, 1].round(2), nan=-999),
            "job": np.array(["Clerk", "Home Help", "NA"])[np.digitize(drawn.X[:, 2], [-0.5, 0.8])],
            "sex": np.array(["Male", "Female"])[drawn.z],
            "hired": np.where(drawn.y, "Yes", "No"),
        }
    )


@pytest.fixture(scope="module")
def trained(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    table, model = folder / "people.csv", folder / "model.fairgap"
    people.write_csv(table)
    markers = ["--missing", "test score=-999", "--not-missing", "NA"]
    assert run(["fit", str(table), *ROLES, *markers, "--out", str(model)]) == 0
    return table, model


@pytest.fixture
def predict(cli, trained, tmp_path):
    def invoke(frame, *flags, **writing):
        frame.write_csv(tmp_path / "new.csv", **writing)
        done = cli(
            "predict", trained[1], tmp_path / "new.csv", "--out", tmp_path / "out.csv", *flags
        )
        written = pl.read_csv(tmp_path / "out.csv", infer_schema=False) if not done.status else None
        return done, written

    return invoke


def test_fit_prints_both_models_each_group_and_the_frontier(cli, trained, tmp_path):
    done = cli("fit", trained[0], *QUICK, "--out", tmp_path / "m", "--full")
    result = fairgap.load(tmp_path / "m").result_
    assert (done.status, done.err) == (0, "")
    shown = pl.concat(
        [result.performance, result.rates.filter(measure="selection_rate")], how="diagonal"
    )
    for record in shown.to_dicts():
        assert any(f"{record['estimate']:{form}}" in done.out for form in (".3f", ".1%"))
    assert all(word in done.out for word in ("unconstrained", "Female", "chosen"))


def test_the_command_and_python_fit_the_same_model(cli, people, trained, tmp_path):
    flags = [*QUICK, "--out", tmp_path / "m", "--json", "-"]
    document = cli("fit", trained[0], *flags).json
    model = fairgap.FairClassifier(bound=0.15, estimator="logistic", group_estimator="logistic")
    with pytest.warns(UserWarning, match="-999"):
        model.fit(
            people.drop("id", "sex", "hired"), people["hired"], sensitive_features=people["sex"]
        )
    ours = model.result_.to_dict()
    # A frame's column has no flag to keep its -999.
    ours["findings"] = [
        found for found in ours["findings"] if found["code"] != "code_among_numbers"
    ]
    assert document == ours


def test_fit_writes_its_report_as_a_page(cli, trained, tmp_path):
    done = cli("fit", trained[0], *QUICK, "--out", tmp_path / "m", "--html", tmp_path / "r.html")
    assert done.status == 0
    assert "Female" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_an_unsupported_bound_is_said_everywhere(cli, trained, tmp_path):
    flags = ["--target", "hired", "--sensitive", "sex", "--bound", "0.001", "--out", tmp_path / "m"]
    done = cli("fit", trained[0], *flags, REAL)
    result = fairgap.load(tmp_path / "m").result_
    assert (done.status, result.supported, result.document().summary.tone) == (3, False, "bad")
    assert result.finding("bound_unsupported").text in done.err


def test_rows_set_aside_are_counted(cli, people, tmp_path):
    labels = [None] * 7 + ["Withdrew"] * 5 + ["Later"] * 4 + people["hired"][16:].to_list()
    people.with_columns(hired=pl.Series(labels)).write_csv(tmp_path / "t.csv")
    sides = ["--favorable", "yes", "--favorable", "later", "--unfavorable", "no"]
    done = cli("fit", tmp_path / "t.csv", *QUICK, *sides, "--out", tmp_path / "m", "--json", "-")
    facts = {finding["code"]: finding["facts"] for finding in done.json["findings"]}
    assert (done.json["rows"], done.json["set_aside_rows"]) == (1188, 12)
    assert list(facts["rows_set_aside"]["reasons"].values()) == [7, 5]
    assert facts["outcomes_merged"] == {"prediction": "Yes", "outcomes": ["Yes", "Later"]}


def test_undeclared_markers_are_settled(cli, people, tmp_path):
    sex = people["sex"].clone().scatter(range(200), "Not stated")
    merit = people["merit"].cast(pl.String).scatter([3, 9], "refused")
    people.with_columns(merit, sex).write_csv(tmp_path / "t.csv")
    cli("fit", tmp_path / "t.csv", *QUICK, "--out", tmp_path / "m")
    findings = fairgap.load(tmp_path / "m").result_.findings
    flags = {flag for finding in findings for flag in finding.facts.get("applied", ())}
    assert {"merit=refused", "sex=Not stated"} <= flags


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--features", "merit,sex"], "cannot be a feature"),
        (["--weight", "hired"], "two roles"),
        (["--weight", "merit"], "negative"),
        (["--favorable", "Yes", "--favorable", "No"], "one outcome only"),
        (["--sensitive", "sexx"], "Did you mean 'sex'"),
        (["--confidence", "90"], "--confidence takes"),
    ],
)
def test_bad_flags_leave_an_existing_model_alone(flags, message, cli, trained, tmp_path):
    (tmp_path / "m").write_text("old")
    assert (
        message in cli("fit", trained[0], *ROLES, REAL, *flags, "--out", tmp_path / "m").refusal()
    )
    assert (tmp_path / "m").read_text() == "old"


def test_predict_adds_one_column_and_changes_no_cell(predict, people, trained):
    done, written = predict(people)
    assert (done.status, done.err) == (0, "")
    assert written.drop("prediction").equals(pl.read_csv(trained[0], infer_schema=False))
    assert written["prediction"].to_list() == fairgap.load(trained[1]).predict(people).tolist()


def test_predict_ignores_groups_batches_and_spelling(predict, people, monkeypatch):
    outputs = ["prediction", "risk", "fair_score"]
    expected = predict(people, "--scores")[1].select(outputs)
    assert expected["prediction"].eq("Yes").equals(expected["fair_score"].cast(float) > 0)
    monkeypatch.setattr(tables, "BATCH_CELLS", 1)
    other = people.select(
        pl.col("job").str.to_uppercase().alias("JOB "),
        pl.col("test score").replace(-999, None).alias("TestScore"),
        "merit",
        sex=pl.lit("Other"),
    )
    done, written = predict(other, "--scores", separator=";", decimal_comma=True)
    assert done.err == ""
    assert written.select(outputs).equals(expected)


def test_predict_warns_when_blanks_have_moved(predict, people):
    done, written = predict(people.with_columns(merit=None))
    assert "'merit' is blank in 100% of rows, against 0% in training" in done.err
    assert written["prediction"].null_count() == 0


def test_predict_refuses_to_guess_or_to_overwrite(predict, people, cli, trained):
    assert "'merit'" in predict(people.drop("merit"))[0].refusal()
    scored = people.with_columns(Prediction=1)
    assert "--prefix" in predict(scored)[0].refusal()
    assert predict(scored, "--prefix", "new_")[1].columns[-2:] == ["Prediction", "new_prediction"]
    assert "also an input" in cli("predict", *reversed(trained), "--out", trained[0]).refusal()
    assert "not a fairgap model" in cli("predict", *trained, "--out", "-").refusal()


def test_predict_names_a_doubled_header(cli, trained, tmp_path):
    (tmp_path / "t.csv").write_text("merit,merit,test score,job\n1,2,3,Clerk\n")
    assert (
        "2 columns named" in cli("predict", trained[1], tmp_path / "t.csv", "--out", "-").refusal()
    )


@pytest.mark.slow
def test_adult_by_the_commands_alone(cli, shared, tmp_path):
    adult = pl.read_csv(shared / "data" / "adult.csv.gz")
    adult[:16_000].write_csv(tmp_path / "train.csv")
    adult[16_000:].drop("sex").write_csv(tmp_path / "test.csv")
    roles = [
        "--target",
        "income",
        "--favorable",
        ">50K",
        "--sensitive",
        "sex",
        "--ignore",
        "fnlwgt",
        "--as-is",
        "relationship",
    ]
    cli("fit", tmp_path / "train.csv", *roles, "--out", tmp_path / "m")
    cli("predict", tmp_path / "m", tmp_path / "test.csv", "--out", tmp_path / "out.parquet")
    test = adult[16_000:].with_columns(pl.read_parquet(tmp_path / "out.parquet")["prediction"])
    rates = test.group_by("sex").agg(pl.col("prediction").eq(">50K").mean())["prediction"]
    assert rates.max() - rates.min() <= 0.05
    assert (test["prediction"] == test["income"]).mean() > 0.85


def test_the_reports_command_repeats_the_fit(cli, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.write_csv("people.csv")
    flags = [*QUICK, "--missing", "test score=-999", "--not-missing", "NA"]
    first = cli("fit", "people.csv", *flags, "--out", "first", "--html", "fit.html", "--json", "-")
    command = re.search(r'id="command">(.*?)</code>', (tmp_path / "fit.html").read_text())[1]
    words = shlex.split(unescape(re.sub("</?span>", "", command)))
    assert cli(*words[1:], "--json", "-").json == first.json
