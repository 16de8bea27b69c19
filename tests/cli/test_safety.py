"""No run loses a file, and only a verdict exits with 1 or 3."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import fairgap
from fairgap.table.destinations import all_or_nothing, atomic_path

ROWS = "sex,age,hired\n" + "F,30,1\nMāori,,1\nF,,0\nMāori,52,1\nMāori,30,0\nF,52,1\n" * 200
ROLES = "--decision hired --sensitive sex"
FAIRGAP = f"{sys.executable} -m fairgap"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.csv").write_text(ROWS)
    Path("a.toml").write_text("seed = 1\n")
    Path("parts").mkdir()
    Path("parts/1.csv").write_text(ROWS)
    Path("link.csv").symlink_to("s.csv")
    Path("loop").symlink_to("loop")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def shell(command):
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True)


@pytest.mark.parametrize(
    "command",
    [
        f"audit s.csv {ROLES} --config a.toml --json a.toml",
        f"audit s.csv {ROLES} --json link.csv",
        f"audit parts {ROLES} --html parts/1.csv",
        f"audit s.csv {ROLES} --json --html",
        f"audit s.csv {ROLES} --json new --html new",
        f"audit s.csv {ROLES} --json loop",
        f"audit loop {ROLES}",
        f"audit s.csv {ROLES} --header-row {'9' * 20}",
        f"audit s.csv {ROLES} --seed {'9' * 400}",
        f"audit s.csv {ROLES} --require selection_rate.ratio>=1e999",
        f"explain parts {ROLES} --control age --pairs parts/pairs.csv",
        f"explain s.csv {ROLES} --control age --pairs link.csv",
        f"explain s.csv {ROLES} --control age --pairs new.csv --json new.csv",
        f"explain s.csv {ROLES} --control age --pairs new.csv --json /dev/full",
        "pay parts --pay age --sensitive sex --control hired --raises parts/raises.csv",
        "pay s.csv --pay age --sensitive sex --control hired --raises new.csv --html new.csv",
        "impute parts --out parts/filled.csv",
        "impute parts/*.csv --out parts/filled.csv",
        "impute s.csv --out s.csv",
        "impute s.csv --out new.csv --json s.csv --overwrite",
        "impute s.csv --out s.csv --overwrite --json /dev/full",
        "fit s.csv --target hired --sensitive sex --estimator logistic --group-estimator logistic "
        "--bound 0.1 --out a.toml --html /dev/full",
    ],
)
def test_a_refused_run_changes_no_file(cli, command):
    before = contents()
    cli(*command.split()).refusal()
    assert contents() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        f"audit - {ROLES} --json s.csv < s.csv",
        "impute - --out s.csv < s.csv",
        "impute s.csv --out - >> s.csv",
    ],
)
def test_a_redirected_file_is_an_input_too(command):
    assert shell(f"{FAIRGAP} {command}").returncode == 2
    assert Path("s.csv").read_text() == ROWS


@pytest.mark.slow
def test_standard_output_by_name_is_appended_to():
    Path("log").write_text("earlier\n")
    assert shell(f"{FAIRGAP} audit s.csv {ROLES} --json /dev/stdout >> log").returncode == 0
    assert Path("log").read_text().startswith("earlier\n{")


def test_files_that_have_moved_go_back_if_a_later_one_cannot():
    before = contents()
    with pytest.raises(fairgap.InputError), all_or_nothing():
        for name in ("s.csv", "new", "blocked"):
            with atomic_path(name) as scratch:
                scratch.write_text("changed")
        Path("blocked").mkdir()
    assert contents() == before


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "status"), [(0.5, 0), (1.5, 1)])
def test_the_verdict_survives_a_closed_pipe_and_a_narrow_encoding(limit, status):
    gate = f"{FAIRGAP} audit s.csv {ROLES} --require 'selection_rate.ratio>={limit}' --json out"
    assert shell(f"PYTHONIOENCODING=cp1252 {gate} --full | true").returncode == status
    assert Path("out").exists()


@pytest.mark.slow
def test_a_label_that_the_terminal_cannot_show_is_escaped():
    run = shell(f"PYTHONIOENCODING=cp1252 {FAIRGAP} audit s.csv {ROLES}")
    assert (run.returncode, run.stderr) == (0, b"")
    assert rb"M\u0101ori" in run.stdout


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_run_that_is_stopped_while_writing_leaves_nothing(stop):
    before = contents()
    command = f"{FAIRGAP} impute s.csv --draws 1000 --sweeps 50 --out filled.csv".split()
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=hear_interrupts) as run:
        while run.poll() is None and not list(Path().glob(".*filled.csv")):
            time.sleep(0.01)
        run.send_signal(stop)
        assert len(run.stderr.readlines()) == 1
    assert (run.returncode, contents()) == (130, before)


def hear_interrupts():
    """A test run in the background passes on its deafness to Ctrl-C and hang-ups."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_an_interrupt_while_starting_is_no_traceback():
    Path("cyclopts.py").write_text("raise KeyboardInterrupt")
    run = shell(f"{FAIRGAP} --help")
    assert (run.returncode, len(run.stderr.splitlines())) == (130, 1)


@pytest.mark.parametrize("fault", [ZeroDivisionError, BaseException])
def test_a_fault_is_one_line_and_no_verdict(cli, monkeypatch, fault):
    def fail(*arguments, **keywords):
        raise fault("first\nsecond")

    monkeypatch.delenv("FAIRGAP_DEBUG")
    monkeypatch.setattr("fairgap.core.result.Result.to_dict", fail)
    before = contents()
    run = cli("audit", "s.csv", *ROLES.split(), "--html", "page.html", "--json", "out")
    assert (run.status, len(run.err.splitlines()), contents()) == (70, 1, before)


@pytest.mark.slow
def test_a_file_name_in_latin_1_is_refused():
    Path(os.fsdecode(b"caf\xe9.csv")).write_text(ROWS)
    run = shell(f"{FAIRGAP} audit caf*.csv {ROLES}")
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)


@pytest.mark.slow
def test_the_command_in_a_report_runs_for_any_column_name():
    Path("odd.csv").write_text('"the\nsex","age, in years",hired\n' + ROWS.partition("\n")[2])
    result = fairgap.audit(
        "odd.csv", decision="hired", sensitive="the\nsex", control=["age, in years"]
    )
    assert "\n" not in result.provenance.command
    assert shell(result.provenance.command.replace("fairgap", FAIRGAP, 1)).returncode == 0


def test_python_s_errors_name_keywords():
    assert fairgap.impute.make_treatment("simple") is not None
    with pytest.raises(TypeError, match="'weight'"):
        fairgap.audit("s.csv", decision="hired", sensitive="sex", weights="age")
    rows = pd.read_csv("s.csv")
    for wrong in ({"sensitive": rows.sex}, {"confidence": 0.3}, {"min_group": -1}):
        with pytest.raises(fairgap.InputError) as refusal:
            fairgap.audit(rows, **{"decision": "hired", "sensitive": "sex"} | wrong)
        assert next(iter(wrong)) in str(refusal.value)
        assert "--" not in str(refusal.value)


@pytest.mark.parametrize(
    "command",
    [
        f"explain - {ROLES} --control age --pairs s.csv",
        "pay - --pay age --sensitive sex --control hired --raises s.csv",
    ],
)
@pytest.mark.slow
def test_a_table_on_standard_input_is_not_replaced_by_pairs_or_raises(command):
    before = contents()
    assert shell(f"{FAIRGAP} {command} < s.csv").returncode == 2
    assert contents() == before


def test_python_writes_nothing_into_the_folder_that_it_reads():
    before, roles = contents(), {"sensitive": "sex", "control": "hired"}
    with pytest.raises(fairgap.InputError, match="part of the input"):
        fairgap.pay("parts", pay="age", raises="parts/raises.csv", **roles)
    with pytest.raises(fairgap.InputError, match="part of the input"):
        fairgap.explain("parts", score="age", pairs="parts/pairs.csv", **roles)
    with pytest.raises(fairgap.InputError, match="part of the input"):
        fairgap.audit("parts/*", decision="hired", sensitive="sex").to_html("parts/page.html")
    assert contents() == before
