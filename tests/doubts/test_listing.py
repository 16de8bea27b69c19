"""No doubt escapes the manual or the tests."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
CODES = sorted(set(re.findall(r'(?m)^[A-Z_]+ = Doubt\(\s*"(\w+)"', SOURCE)))


def test_the_manual_lists_every_doubt():
    page = (ROOT / "docs" / "questions.md").read_text()
    assert CODES
    assert [code for code in CODES if f"`{code}`" not in page] == []


def test_every_doubt_has_a_test():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert [code for code in CODES if f'"{code}"' not in tests] == []
