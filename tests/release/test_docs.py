"""Each page's `sh` and `python` blocks run in order, beside the demo's table."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fairgap.verbs.demo import admissions

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] in ("sh", "python")]


def plain_commands(code):
    """Each line's arguments, if every line calls fairgap and none needs a shell."""
    lines = code.replace("\\\n", "").splitlines()
    if all(line.startswith("fairgap ") and not re.search(r" [|>]", line) for line in lines):
        return [shlex.split(line)[1:] for line in lines]
    return []


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    admissions(0).write_csv("admissions.csv")
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, name(page), "exec"), names)
            continue
        # A new process would spend most of its time on imports.
        if commands := plain_commands(code):
            assert [cli(*words).status for words in commands] == [0] * len(commands), code
            continue
        run = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True)
        assert run.returncode == 0, f"{code}\n{run.stderr.decode()}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
