"""The mechanism itself, with detectors that stand for any other."""

import pickle

import polars as pl
import pytest

import fairgap
from fairgap.analysis.reading import settled
from fairgap.table.doubts import settling
from fairgap.table.doubts.doubt import Doubt

ODD_GROUP = Doubt("odd_group", "{label} in {column} is a blank.")
ODD_OUTCOME = Doubt("odd_outcome", "Is {label} real?", {"no": "No", "yes": "Yes"})
ROLES = ("--decision", "y", "--favorable", "1", "--sensitive", "g=A")


def odd_group(look):
    if "zz" in look.tally("g"):
        yield ODD_GROUP.settle("g", ["--missing", "g=zz"], label="zz")


def odd_outcome(look):
    if "it's 7" in look.tally("y"):
        answers = {"no": ["--missing", "y=it's 7"], "yes": ["--as-is", "y"]}
        yield ODD_OUTCOME.ask("y", answers, label="it's 7")


@pytest.fixture(autouse=True, params=[20_000, 10], ids=["whole", "streamed"])
def detectors(request, monkeypatch):
    monkeypatch.setattr(settling, "DETECTORS", (odd_group, odd_outcome))
    monkeypatch.setattr(settled, "FIRST_ROWS", request.param)


def table(last_group="B", last_outcome="0"):
    groups = ["A", "B"] * 40 + [last_group] * 20
    return {"g": groups, "y": ["1", "1", "0", "1"] * 20 + [last_outcome] * 20}


def rates(document):
    rows = (row for row in document["rates"] if row["measure"] == "selection_rate")
    return {
        row["group"]: row["estimate"]
        for row in rows
        if row["method"] == "known" and row["subset"] == "all"
    }


def test_a_settlement_equals_its_flags_wherever_the_cause_stands():
    roles = {"decision": "y", "sensitive": "g=A"}
    result = fairgap.audit(table("zz"), **roles)
    assert result.disparities.equals(
        fairgap.audit(table("zz"), missing="g=zz", **roles).disparities
    )
    (line,) = (finding for finding in result.findings if finding.code == "odd_group")
    assert line.facts["undo"] == ["--as-is", "g"]
    assert "zz" in fairgap.audit(table("zz"), as_is="G", **roles).disparities["group"]


def test_every_report_says_what_was_settled(cli, saved, tmp_path):
    run = cli("audit", saved(table("zz")), *ROLES, "--html", tmp_path / "page.html")
    for report in (run.out, (tmp_path / "page.html").read_text()):
        assert "is a blank" in report
        assert "--as-is" in report


def test_a_question_comes_before_any_file(cli, saved, tmp_path):
    run = cli("audit", saved(table(last_outcome="it's 7")), *ROLES, "--json", tmp_path / "o.json")
    assert (run.status, run.out) == (2, "")
    assert not (tmp_path / "o.json").exists()


def test_each_answer_gives_its_reading(ask, saved):
    asked = ask("audit", saved(table(last_outcome="it's 7")), *ROLES, "--json", "-")
    assert [rates(run.json)["B"] for run in asked["odd_outcome"].runs] == pytest.approx([1, 2 / 3])


def test_rows_that_are_not_selected_raise_no_question(cli, saved):
    assert cli("audit", saved(table("C", "it's 7")), *ROLES, "--where", "g!=C").status == 0


def test_an_answer_keeps_what_the_config_file_declares(ask, saved, tmp_path):
    (tmp_path / "job.toml").write_text('missing = {g = "C"}')
    columns = {**table(last_outcome="it's 7"), "g": ["A", "B"] * 39 + ["C"] * 2 + ["B"] * 20}
    asked = ask("audit", saved(columns), *ROLES, "--config", tmp_path / "job.toml", "--json", "-")
    assert all("C" not in rates(run.json) for run in asked["odd_outcome"].runs)


def test_python_gets_the_same_questions():
    frame, roles = pl.DataFrame(table(last_outcome="it's 7")), {"decision": "y", "favorable": 1}
    with pytest.raises(fairgap.OpenQuestions) as raised:
        fairgap.audit(frame, sensitive="g", **roles)
    assert isinstance(raised.value, fairgap.InputError)
    (question,) = pickle.loads(pickle.dumps(raised.value)).questions
    assert (question.code, question.column) == ("odd_outcome", "y")
    for answer in question.answers:
        assert fairgap.audit(frame, sensitive="g", **roles, **answer.keywords).conclusions.height
