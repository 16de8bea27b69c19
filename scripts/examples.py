"""Run the manual's examples, and refresh the outputs that are pasted under them.

    uv run python -m scripts.examples [PAGE...]

A page's `sh` and `python` blocks run in order, beside the demo's table. A `text` block is the
output of the block before it. It may start and end anywhere, a line of `...` stands for an
omission, and spaces and line breaks do not count. Only a block that no longer matches is rewritten.
"""

import io
import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from fairgap.cli.app import run
from fairgap.verbs.demo import admissions

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNABLE = ("sh", "python")


def run_page(page):
    """Run the page's examples. Returns each `text` block with the real output, or with None."""
    pasted, names, output = [], {}, None
    blocks = list(BLOCK.finditer(page.read_text()))
    with TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ):
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(XDG_CACHE_HOME=folder, COLUMNS="100")
        admissions(0).write_csv("admissions.csv")
        for block in blocks:
            if block["language"] == "text":
                pasted.append((block, output))
                continue
            with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed:
                if block["language"] == "python":
                    exec(compile(block["body"], str(page), "exec"), names)
                elif block["language"] == "sh":
                    _run_shell(block["body"])
            printed.seek(0)
            output = printed.read() if block["language"] in RUNNABLE else None
    return pasted


def _run_shell(code):
    lines = code.replace("\\\n", "").splitlines()
    if all(line.startswith("fairgap ") and not re.search(r" [|>]", line) for line in lines):
        # A new process would spend most of its time on imports.
        for line in lines:
            assert run(shlex.split(line)[1:]) == 0, line
        return
    shell = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True, text=True)
    assert shell.returncode == 0, f"{code}\n{shell.stderr}"
    print(shell.stdout, end="")


def is_excerpt(pasted, output):
    parts = [part.split() for part in re.split(r"(?m)^\s*\.\.\.\s*$", pasted) if part.strip()]
    pattern = ".*".join(rf"(?<!\S){re.escape(' '.join(words))}(?!\S)" for words in parts)
    return bool(parts) and re.search(pattern, " ".join(output.split())) is not None


def new_excerpt(pasted, output):
    """About as much of the output as was pasted, from the same place to the end of a paragraph."""
    old, lines = pasted.splitlines() or [""], [line.rstrip() for line in output.splitlines()]
    opening = get_close_matches(old[0], lines, n=1, cutoff=0.8)
    start = lines.index(opening[0]) if opening else 0
    breaks = (end for end in range(start + len(old), len(lines)) if not lines[end])
    end = next(breaks, len(lines))
    return "\n".join(lines[start:end] + ["..."] * any(lines[end:])).strip("\n") + "\n"


def refresh(page):
    text = page.read_text()
    for block, output in reversed(run_page(page)):
        if output is None:
            sys.exit(f"{page}: a text block follows no sh or python block.")
        if not is_excerpt(block["body"], output):
            start, end = block.span("body")
            text = text[:start] + new_excerpt(block["body"], output) + text[end:]
            page.write_text(text)
            print(f"Refreshed a block of {page}. Check the prose that quotes it.")


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or MANUAL):
        if "```text" in page.read_text():
            refresh(page)
