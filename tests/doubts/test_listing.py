"""No doubt escapes the manual, and no question the test of its answers."""

import re
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]


def doubts():
    for path in (ROOT / "src").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
        for name in re.findall(r"(?m)^(\w+) = Doubt\(", path.read_text()):
            yield getattr(import_module(module), name)


def test_the_manual_lists_every_doubt():
    page, codes = (ROOT / "docs" / "questions.md").read_text(), [doubt.code for doubt in doubts()]
    assert codes
    assert [code for code in codes if f"`{code}`" not in page] == []


def test_every_question_has_a_test():
    tests = "".join(path.read_text() for path in (ROOT / "tests" / "doubts").glob("test_*.py"))
    asked = [doubt.code for doubt in doubts() if doubt.answers]
    assert [code for code in asked if f'"{code}"' not in tests] == []
