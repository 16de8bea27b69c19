"""What differs on Windows, with the platform mocked."""

import errno
import gzip
import io
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

import fairgap
from fairgap.core.provenance import command_line, requoted
from fairgap.table.options import ReadOptions
from fairgap.table.source import open_table

ROWS = "sex,hired\n" + "Fé,1\nFé,0\nM,1\nM,0\n" * 200


def on_windows(monkeypatch, module):
    mocked = SimpleNamespace(**vars(sys) | {"platform": "win32"})
    monkeypatch.setattr(f"fairgap.{module}.sys", mocked)


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("sex=M", "sex=M"),
        (r"hr\pay.csv", r"hr\pay.csv"),
        ("ratio>=0.8", '"ratio>=0.8"'),
        ("a,b", '"a,b"'),
        ("O'Neil & Co", '"O\'Neil & Co"'),
        ('5" tall', '"5"" tall"'),
        ("my files\\", '"my files\\\\"'),
        ("", '""'),
    ],
)
def test_commands_have_double_quotes(monkeypatch, word, quoted):
    on_windows(monkeypatch, "core.provenance")
    assert command_line(["fairgap", word]) == f"fairgap {quoted}"


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--decision=hired", "--require=selection_rate"], '--require "selection_rate.ratio>=0.8"'),
        (["--decision=hired", "--count=the n"], '--where "the n!="'),
        (["--decision=hired", "--recode=sex"], '"sex=F where code=2"'),
        (["--decision=hired", "--label=sex"], '"COL=Words for readers"'),
        (["--decision=hired", "--preset=ll144", "--publish=p.html"], '--about "tool=TEXT"'),
    ],
)
def test_hints_have_double_quotes(cli, monkeypatch, tmp_path, flags, hint):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("sex,hired,the n\nF,1,5\nF,0,\nM,1,4\nM,0,7\n")
    on_windows(monkeypatch, "core.provenance")
    assert hint in cli("audit", "t.csv", "--sensitive=sex", *flags).err


def test_help_has_double_quotes_and_keeps_its_apostrophes(monkeypatch):
    on_windows(monkeypatch, "core.provenance")
    assert requoted("A group's limit: 'a>=1' or 'b c'.") == 'A group\'s limit: "a>=1" or "b c".'


def test_no_hint_is_quoted_by_hand():
    by_hand = re.compile(
        r"(as in|as with|pass|with) --[a-z-]+ ('|\{[^}]*!r\})|install '|shlex\.quote"
    )
    lines = [
        f"{path.name}: {line.strip()}"
        for path in Path(fairgap.__file__).parent.rglob("*.py")
        for line in path.read_text(encoding="utf-8").splitlines()
        if by_hand.search(line) and "requoted(" not in line and path.name != "provenance.py"
    ]
    assert lines == []


@pytest.mark.parametrize(
    ("limit", "number", "status"),
    [(0.5, errno.EINVAL, 0), (1.5, errno.EINVAL, 1), (0.5, errno.EIO, 2)],
)
def test_the_verdict_survives_a_closed_pipe(cli, monkeypatch, tmp_path, limit, number, status):
    def fail(*arguments):
        raise OSError(number, "failed")

    on_windows(monkeypatch, "cli.output")
    monkeypatch.setattr("fairgap.document.terminal.show", fail)
    monkeypatch.setattr("fairgap.cli.output.discard_output", lambda: None)
    (tmp_path / "t.csv").write_text(ROWS, encoding="utf-8")
    flags = f"--decision hired --sensitive sex --require selection_rate.ratio>={limit}"
    assert cli("audit", tmp_path / "t.csv", *flags.split()).status == status


@pytest.mark.parametrize("kind", ["cp1252", "packed", "packed lines", "piped lines"])
def test_a_copy_is_scanned_by_its_name(monkeypatch, tmp_path, kind):
    expected, scanned = pl.read_csv(ROWS.encode(), infer_schema=False), []
    text = expected.write_ndjson() if "lines" in kind else ROWS
    content = text.encode("cp1252" if kind == "cp1252" else "utf-8")
    (tmp_path / "t").write_bytes(gzip.compress(content) if "packed" in kind else content)
    reader = "scan_ndjson" if "lines" in kind else "scan_csv"
    scan = getattr(pl, reader)
    monkeypatch.setattr(pl, reader, lambda file, **how: scanned.append(file) or scan(file, **how))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    on_windows(monkeypatch, "table.formats.files")
    options = ReadOptions(encoding="cp1252" if kind == "cp1252" else None)
    assert (
        open_table("-" if "piped" in kind else tmp_path / "t", options).collect().equals(expected)
    )
    assert scanned and all(isinstance(file, Path) for file in scanned)
