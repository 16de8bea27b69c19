import io
import json
import pickle
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import fairgap
from fairgap import FairClassifier, InputError
from fairgap.document import terminal
from fairgap.verbs.fit import archive
from fairgap.verbs.fit.options import FitOptions
from fairgap.verbs.fit.run import run_fit

FROZEN = Path(__file__).parent / "frozen"


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.fairgap"
    model.save(path)
    return path


def rewritten(source, target, member, change):
    """A copy with one member changed, under a manifest that agrees with it."""
    texts = archive.read_archive(source)[0]
    changed = change(texts[member])
    assert changed != texts[member]
    archive.write_archive(texts | {member: changed}, target)
    return target


def write_in_format(file_format, texts, target):
    with patch.object(archive, "FORMAT", file_format):
        archive.write_archive(texts, target)


def repacked(source, target, member, change):
    """A copy with one member changed, and nothing else."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return target


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["joint", "odds", "hinge", "wasserstein"])
def test_version_1_files_predict_as_they_always_did(name):
    """Never regenerate these files: users hold others like them."""
    model = fairgap.load(FROZEN / f"v1-{name}.fairgap")
    rows, expected = pl.read_csv(FROZEN / "v1-rows.csv"), pl.read_csv(FROZEN / f"v1-{name}.csv")
    assert model.predict(rows).tolist() == expected["prediction"].to_list()
    assert model.predict_risk(rows) == pytest.approx(expected["risk"].to_numpy(), abs=1e-12)
    assert model.decision_function(rows) == pytest.approx(expected["score"].to_numpy(), abs=1e-12)
    assert model.result_.rows == 600
    assert model.result_.performance.height == 4


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["v2-joint", "v2-score", "v2-told", "v3-harm"])
def test_later_files_predict_as_they_always_did(name):
    model = fairgap.load(FROZEN / f"{name}.fairgap")
    rows, expected = (pl.read_csv(FROZEN / f"{stem}.csv") for stem in (f"{name[:2]}-rows", name))
    told = {"sensitive_features": rows["sex"]} if name == "v2-told" else {}
    assert model.predict(rows, **told).tolist() == expected["prediction"].to_list()
    # The column is positive for the favourable label, and the method for the later one.
    scores = model.decision_function(rows, **told) * (-1 if name == "v3-harm" else 1)
    assert scores == pytest.approx(expected["fair_score"], abs=1e-12)
    # The first reason of that time is still one, unless it blamed a score that was enough.
    reasons, risks = model.reasons(rows, **told), model.predict_risk(rows, **told)
    for row, text in expected.with_row_index().select("index", "reason_1").drop_nulls().rows():
        cleared = text == "model" and risks[row] > 0.5
        assert (text.split()[0] in reasons.filter(row=row)["feature"]) != cleared
    assert model.result_.rows == 600


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*.fairgap")), ids=lambda path: path.stem)
def test_a_frozen_report_opens_whole_and_concludes(path, tmp_path):
    texts, file_format, _ = archive.read_archive(path)
    stored, model = json.loads(texts["report.json"]), fairgap.load(path)
    result, opened = model.result_, model.result_.to_dict()
    assert file_format == int(path.name[1])
    for key in stored.keys() - {"source", "settings", "findings"}:
        if key in result.SCHEMAS:
            pairs = zip(stored[key], opened[key], strict=True)
            assert all(old.items() <= new.items() for old, new in pairs), key
        else:
            assert opened[key] == stored[key], key
    assert {f["text"] for f in stored["findings"]} <= {f.text for f in result.findings}
    summary = result.document().summary
    assert summary.conclusion is result.findings[0] is result.finding("conclusion")
    assert summary.conclusion.facts["supported"] == stored["supported"]
    assert summary.results and summary.certainty and summary.advice
    assert result.conclusions.is_empty() == (file_format < 3)
    model.save(tmp_path / "again")
    assert archive.read_archive(tmp_path / "again")[1] == archive.FORMAT
    assert fairgap.load(tmp_path / "again").result_.to_dict() == opened


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["v4-computed", "v4-unused"])
def test_format_4_files_predict_as_they_always_did(name):
    model = fairgap.load(FROZEN / f"{name}.fairgap")
    rows, expected = (pl.read_csv(FROZEN / f"{stem}.csv") for stem in ("v4-rows", name))
    assert model.predict(rows).tolist() == expected["prediction"].to_list()
    assert model.decision_function(rows) == pytest.approx(expected["fair_score"], abs=1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_earlier_model_keeps_its_exact_limit_on_an_age(tmp_path):
    texts = archive.read_archive(FROZEN / "v4-computed.fairgap")[0]
    model = json.loads(texts["model.json"])
    del model["reading"]["whole_ages"]
    write_in_format(3, texts | {"model.json": json.dumps(model)}, tmp_path / "m")
    rows = pl.read_csv(FROZEN / "v4-rows.csv")[[0] * 3].with_columns(
        age=pl.Series([39, 39.5, 40.0], strict=False)
    )
    exact, whole = (
        fairgap.load(path).predict_risk(rows)
        for path in (tmp_path / "m", FROZEN / "v4-computed.fairgap")
    )
    assert exact[0] != exact[1] == exact[2]
    assert whole[0] == whole[1] != whole[2]


def test_the_present_format_has_a_frozen_file():
    assert list(FROZEN.glob(f"v{archive.FORMAT}-*.fairgap"))


def test_a_doubt_about_the_reading_in_format_2_keeps_its_place(tmp_path):
    texts = archive.read_archive(FROZEN / "v2-joint.fairgap")[0]
    report = json.loads(texts["report.json"])
    report["findings"][0] |= {"level": "caution", "facts": {"reading": True}}
    write_in_format(2, texts | {"report.json": json.dumps(report)}, tmp_path / "m")
    [doubt] = fairgap.load(tmp_path / "m").result_.document().doubts
    assert (doubt.code, doubt.facts) == (report["findings"][0]["code"], {})


@pytest.mark.slow
def test_a_new_process_predicts_the_same(model, saved, applicants, tmp_path):
    applicants[0].write_parquet(tmp_path / "X.parquet")
    script = (
        "import sys, fairgap, polars as pl;"
        "print(fairgap.load(sys.argv[1]).decision_function(pl.read_parquet('X.parquet')).tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", script, saved], cwd=tmp_path)
    assert json.loads(output) == model.decision_function(applicants[0]).tolist()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ({"constraint": "equalized_odds"}, [False, True]),
        ({"estimator": "svm", "group_estimator": "network"}, [1, 2]),
        ({"method": "prejudice", "group_input": "unused"}, [0.0, 1.0]),
        ({"method": "wasserstein", "group_input": "true", "estimator": "boosting"}, ["no", "yes"]),
    ],
)
def test_a_loaded_model_is_whole(settings, labels, applicants, tmp_path):
    X, y, z = (part[:400] for part in applicants)
    y = np.array(labels)[(y == "accepted").astype(int)]
    model = FairClassifier(**settings).fit(X, y, sensitive_features=z)
    model.save(tmp_path / "a")
    loaded = fairgap.load(tmp_path / "a")
    for output in ("predict", "predict_risk", "decision_function"):
        ours, theirs = (getattr(m, output)(X, sensitive_features=z) for m in (model, loaded))
        assert repr(ours.tolist()) == repr(theirs.tolist())
    assert loaded.get_params() == model.get_params()
    assert loaded.result_.to_dict() == model.result_.to_dict()
    loaded.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_rare_levels_such_as_names_stay_out_of_the_file(applicants, tmp_path):
    X, y, z = applicants
    X = X.with_columns(name=pl.format("Person {}", pl.int_range(pl.len())))
    FairClassifier(bound=0.5).fit(X, y, sensitive_features=z).save(tmp_path / "m")
    assert "Person" not in "".join(archive.read_archive(tmp_path / "m")[0].values())


def test_a_users_own_estimator_refuses_to_save(applicants, tmp_path):
    X, y, z = applicants
    model = FairClassifier(bound=0.5, estimator=LogisticRegression())
    with pytest.raises(InputError, match=r"joblib\.dump"):
        model.fit(X, y, sensitive_features=z).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_foreign_files_are_named_as_such(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps({"a": 1}))
    (tmp_path / "empty").touch()
    with zipfile.ZipFile(tmp_path / "zip", "w") as other:
        other.writestr("manifest.json", "[]")
    for name in ("pickle", "empty", "zip"):
        with pytest.raises(InputError, match="not a fairgap model"):
            fairgap.load(tmp_path / name)
    with pytest.raises(InputError, match="no model file"):
        fairgap.load(tmp_path / "absent")


def test_a_file_cut_or_changed_anywhere_is_refused_or_unharmed(saved, tmp_path):
    whole, random, path = saved.read_bytes(), np.random.default_rng(0), tmp_path / "m"
    for size in random.integers(2, len(whole), 20):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged"):
            fairgap.load(path)
    texts = archive.read_archive(saved)
    for at in [*random.integers(0, len(whole), 60), *range(len(whole) - 120, len(whole))]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            found = archive.read_archive(path)
        except InputError:
            continue
        assert found == texts


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    newer = repacked(
        saved, tmp_path / "m", "manifest.json", lambda t: t.replace(b'"format": 4', b'"format": 5')
    )
    with pytest.raises(InputError, match=r"newer format 5.*Upgrade"):
        fairgap.load(newer)


def test_an_edited_member_fails_its_checksum(saved, tmp_path):
    with pytest.raises(InputError, match="checksum"):
        fairgap.load(repacked(saved, tmp_path / "m", "trees/0.txt", lambda text: text[:-200]))


def test_what_a_file_may_unpack_to_is_bounded(saved, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        fairgap.load(saved)


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("trees/0.txt", r"left_child=\S+", "left_child=0"),
        ("trees/0.txt", r"right_child=\S+", "right_child=-99"),
        ("trees/0.txt", r"split_feature=\d+", "split_feature=70"),
        ("trees/0.txt", r"num_leaves=\d+", "num_leaves=99999999999999999999"),
        ("trees/0.txt", r"leaf_value=\S+", "leaf_value=nan"),
        ("trees/0.txt", r"decision_type=\d+", "decision_type=1"),
        ("trees/0.txt", "end of trees", ""),
        ("model.json", "trees/1.txt", "trees/0.txt"),
        ("model.json", r'"prices": \[\[', '"prices": [[1, '),
        ("model.json", '"joint", "risk"', '"other", "risk"'),
        ("model.json", '"favorable": 0', '"favorable": 7'),
        ("report.json", '"frontier"', '"other"'),
        ("report.json", '"conclusions"', '"other"'),
        ("report.json", r'"status": "\w+"', '"status": "fine"'),
    ],
)
def test_unsound_contents_never_reach_lightgbm(member, old, new, saved, tmp_path):
    path = rewritten(saved, tmp_path / "m", member, lambda text: re.sub(old, new, text, count=1))
    with pytest.raises(InputError, match="damaged"):
        fairgap.load(path)


ODD_VALUES = [None, True, -1, 0, 7, 1e308, "", "x", "\ud800", [], [[]], [0], {}, {"kind": "trees"}]


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["v1-odds", "v1-wasserstein", "v2-joint", "v2-score", "v2-told", "v3-harm"]),
    st.sampled_from(["model.json", "report.json"]),
    st.lists(st.integers(0, 1_000), min_size=1, max_size=6),
    st.sampled_from(ODD_VALUES),
)
def test_a_fuzzed_file_is_refused_or_works(tmp_path_factory, name, member, places, value):
    def mutated(part, places):
        if not (places and part and isinstance(part, dict | list)):
            return value
        keys = list(part) if isinstance(part, dict) else range(len(part))
        key = keys[places[0] % len(keys)]
        part[key] = mutated(part[key], places[1:])
        return part

    path = tmp_path_factory.getbasetemp() / "fuzzed.fairgap"
    texts, file_format, _ = archive.read_archive(FROZEN / f"{name}.fairgap")
    changed = json.dumps(mutated(json.loads(texts[member]), places))
    write_in_format(file_format, texts | {member: changed}, path)
    with suppress(InputError):
        model = fairgap.load(path)
        terminal.show(model.result_.document(), full=True, file=io.StringIO())
        rows = pl.read_csv(FROZEN / f"{name[:2]}-rows.csv", infer_schema=False)
        assert len(model.predict(rows)) == len(rows)


def test_a_model_is_not_saved_over_its_training_table(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text(text := "x,sex,y\n" + "1,F,0\n2,M,1\n3,F,1\n0,M,0\n" * 20)
    options = FitOptions.from_keywords({"target": "y", "sensitive": "sex", "bound": 1})
    model = run_fit(path, options)
    with pytest.raises(InputError, match="also an input"):
        model.save(path)
    assert path.read_text() == text
