"""What an editor tells a user about a program."""

import json
import re
import subprocess
import sys
from typing import get_args, get_type_hints

import pytest

import fairgap
from fairgap.document.report import Report
from fairgap.verbs.fit.options import FitOptions
from scripts.examples import BLOCK, MANUAL, ROOT
from scripts.stub import STUB, stub

pytestmark = pytest.mark.slow

IMPORTS = """\
from pathlib import Path
from typing import assert_type

import polars as pl
from sklearn.naive_bayes import GaussianNB

import fairgap
"""
RIGHT = """\
result = fairgap.audit(Path("x.csv"), decision="d", sensitive={"sex": "M"}, favorable=[1, 2])
assert_type(result, fairgap.AuditResult)
assert_type(result.comparisons, pl.DataFrame)
assert_type(result.finding("gap"), fairgap.Finding | None)
fairgap.audit(pl.scan_csv("x.csv"), preset="hmda", control=["a", "b"], missing=-9, odds=3, sheet=2)
assert_type(fairgap.pay({"pay": [1, 2]}, pay="pay", raises=Path("r.csv")), fairgap.PayResult)
assert_type(fairgap.ampute("x.csv", share=0.1), pl.DataFrame)
assert_type(fairgap.ampute(pl.DataFrame()), pl.DataFrame)
assert_type(fairgap.pool([1, 2], [1, 1]).test("x"), fairgap.JointTest)
fairgap.compare("x.csv", models=["tree", GaussianNB(), ("bayes", GaussianNB())])
fairgap.audit_model(lambda rows: rows["gpa"] > 3, "x.csv", sensitive="sex")
assert_type(fairgap.impute.make_treatment("simple"), fairgap.impute.Treatment)
assert_type(fairgap.metrics.equalized_odds_ratio([1], [1], sensitive_features=["a"]), float)
"""
# Each line has one mistake.
WRONG = """\
fairgap.audit("x.csv", decison=3)
fairgap.adit
fairgap.audit("x.csv", decision=3)
fairgap.audit("x.csv", sensitive=3)
fairgap.audit("x.csv", confidence="high")
fairgap.audit("x.csv", preset="hdma")
fairgap.audit("x.csv", "approved")
fairgap.audit(3)
fairgap.audit("x.csv").comparisns
fairgap.monitor("x.csv", every="fortnight")
fairgap.scan("x.csv", depth=2.5)
fairgap.ampute("x.csv", mechanism="randon")
fairgap.FairClassifier(bund=0.1)
fairgap.impute.SimpleImputr
fairgap.metrics.by_grop
fairgap.FairClassifier(constraint="demographic_party")
fairgap.ChainedImputer(method="chaned")
fairgap.impute.make_treatment("simpel")
fairgap.metrics.by_group("auc", [1], [1], sensitive_features=["a"]).ratse
fairgap.metrics.equalized_odds_ratio([1], [1], sensitive_features=["a"], agg="worst")
fairgap.metrics.demographic_parity_ratio([1], 1, sensitive_features=["a"])
"""


def is_error(note):
    """Another library's lack of types is no fault of the program's."""
    is_foreign = note["code"] == "import-untyped" and "fairgap" not in note["message"]
    return note["severity"] == "error" and not is_foreign


def mypy(folder):
    """In the checkout, whose cache saves most of the time."""
    command = [sys.executable, "-m", "mypy", "--output", "json", folder]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    notes = [json.loads(line) for line in run.stdout.splitlines() if line]
    return [(n["file"], n["line"], n["message"]) for n in notes if is_error(n)]


def pyright(folder):
    """With --outputjson, pyright does not ask the network for its latest version."""
    command = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    notes = json.loads(run.stdout)["generalDiagnostics"]
    return [(n["file"], n["range"]["start"]["line"] + 1, n["message"]) for n in notes]


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_a_checker_finds_every_mistake_and_passes_right_programs(checker, tmp_path):
    (tmp_path / "right.py").write_text(IMPORTS + RIGHT)
    (tmp_path / "wrong.py").write_text(IMPORTS + WRONG)
    for page in MANUAL:
        blocks = [
            body for language, body in BLOCK.findall(page.read_text()) if language == "python"
        ]
        if blocks:
            module = re.sub(r"\W", "_", str(page.relative_to(ROOT)))
            (tmp_path / f"{module}.py").write_text("".join(blocks))
    errors = checker(tmp_path)
    assert [error for error in errors if not error[0].endswith("wrong.py")] == []
    lines = (IMPORTS + WRONG).splitlines()
    assert {lines[number - 1] for _, number, _ in errors} == set(WRONG.splitlines())


def test_the_stub_is_current():
    assert STUB.read_text(encoding="utf-8") == stub(), "Run: uv run python -m scripts.stub"


def test_every_result_class_has_an_import():
    exported = [getattr(fairgap, name) for name in fairgap.__all__]
    results = [kind for kind in Report.__subclasses__() if not kind.__subclasses__()]
    assert len(results) >= 12
    assert [kind for kind in results if kind not in exported] == []


def test_the_classifier_offers_editors_the_choices_of_the_command():
    hints = get_type_hints(fairgap.FairClassifier.__init__)
    for keyword, flag, _ in FitOptions.flags():
        if flag.choices and keyword in hints:
            literal = get_args(hints[keyword])[0] if "estimator" in keyword else hints[keyword]
            assert get_args(literal) == flag.choices, keyword
