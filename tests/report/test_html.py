"""What holds of a report without a browser."""

import hashlib
import io
import re
import shlex
import subprocess
import sys
from html import unescape

import matplotlib
import pytest

import fairgap


def text_of(html):
    return unescape(re.sub(r"<[^>]+>", "", html))


@pytest.mark.slow
def test_a_report_tells_every_finding_and_names_nobody(report, kind):
    text = text_of(report(kind).html)
    for finding in report(kind).document.result.findings:
        assert finding.text in text
    assert "Person-" not in text
    assert "compliant" not in text.lower()
    assert not re.search(r"\b(None|nan|inf)\b(?!:)", text)
    ids = re.findall(r' id="([^"]+)"', report(kind).html)
    assert len(ids) == len(set(ids))


def test_the_bytes_do_not_depend_on_the_users_matplotlib_settings(report):
    theirs = {"font.size": 30.0, "text.usetex": True, "svg.fonttype": "path"}
    with matplotlib.rc_context(theirs):
        assert report("fit").result.to_html().encode() == report("fit").path.read_bytes()
        assert {name: matplotlib.rcParams[name] for name in theirs} == theirs


def test_the_report_gives_the_digest_and_a_command_that_repeats_it(
    report, applicants_file, cli, monkeypatch
):
    monkeypatch.chdir(applicants_file.parent)
    pay = report("salaries")
    assert hashlib.sha256(applicants_file.read_bytes()).hexdigest() in pay.html
    command = text_of(re.search(r'<code id="command">(.*?)</code>', pay.html)[1])
    assert cli(*shlex.split(command)[1:], "--json", "-").json == pay.result.to_dict()


def test_figures_can_be_saved_for_a_paper(report):
    figures = report("fit").result.figures()
    assert len(figures) == report("fit").html.count("<svg")
    file = io.BytesIO()
    figures["rates:selection_rate"].savefig(file, format="pdf")
    assert file.getvalue().startswith(b"%PDF")


def test_a_report_never_replaces_its_input(report, applicants_file):
    before = applicants_file.read_bytes()
    with pytest.raises(fairgap.InputError, match="also an input"):
        report("salaries").result.to_html(applicants_file)
    with pytest.raises(fairgap.InputError, match="folder that exists"):
        report("salaries").result.to_html(applicants_file.parent / "absent" / "report.html")
    assert applicants_file.read_bytes() == before


@pytest.mark.slow
def test_adults_report_is_small_and_loads_neither_pyplot_nor_a_model_library(shared, tmp_path):
    script = (
        "import sys, fairgap; fairgap.audit(sys.argv[1], decision='income', favorable='>50K', "
        "sensitive=['sex', 'race'], intersect=True, explain='all').to_html(sys.argv[2]); "
        "assert not {'matplotlib.pyplot', 'lightgbm'} & set(sys.modules)"
    )
    page = tmp_path / "adult.html"
    subprocess.run([sys.executable, "-c", script, shared / "data/adult.csv.gz", page], check=True)
    assert 50_000 < page.stat().st_size < 2_000_000
