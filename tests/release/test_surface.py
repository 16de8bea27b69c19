"""A program that follows the released manual keeps working. Any other name changes freely.

`surface.txt` pins what that manual shows, and a new name needs no pin until it is released. Break a
pinned name only where users gain: delete its pin, and give the upgrade step in CHANGELOG.md.
"""

import inspect
import re

import pytest

from fairgap.cli.app import VERBS
from scripts.surface import MODULES, ROOT, flags, is_only_received, pinned, present


def test_what_the_released_manual_shows_is_still_there():
    """A parameter that was pinned without a default may have gained one."""
    names = present()
    without_defaults = {(owner, re.sub(r"=[^@]*", "", name)) for owner, name in names}
    assert pinned() - names - without_defaults == set()


def test_the_reference_or_a_guide_names_every_flag():
    docs = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    assert [name for _, name in flags() if name.startswith("--") and name not in docs] == []


@pytest.mark.slow
def test_each_verbs_help_has_an_example(cli):
    for verb in set(VERBS) - {"demo"}:
        assert len(re.findall(f"fairgap {verb} ", cli(verb, "--help").out)) >= 2, verb


def test_every_public_function_and_class_describes_its_parameters():
    undescribed = [
        (public.__name__, parameter)
        for public in (getattr(module, name) for module in MODULES for name in module.__all__)
        if not is_only_received(public)
        for parameter in inspect.signature(public).parameters
        if not re.search(rf"\b{parameter}\b", inspect.getdoc(public))
    ]
    assert undescribed == []


def test_the_python_reference_names_every_public_function_and_class():
    page = (ROOT / "docs" / "python.md").read_text()
    names = [name for module in MODULES for name in module.__all__]
    assert [name for name in names if not re.search(rf"[`.]{name}[`(]", page)] == []
