"""The manual's examples run, its pasted outputs are real, and its links lead somewhere."""

import re

import pytest

from scripts.examples import BLOCK, MANUAL, ROOT, RUNNABLE, is_excerpt, new_excerpt, run_page

# A `console` block holds commands that cannot run in a test, and never their output.
COMMAND = re.compile(
    r"(\w+=\S+ )*(#|(fairgap|uvx?|pip|pytest|python|git|cd|scripts/\S+|\.ci/run)\b)"
)
SOURCE_LANGUAGES = {"toml", "sql", "mermaid"}


def languages(page):
    return {language for language, _ in BLOCK.findall(page.read_text())}


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in MANUAL if languages(p) & {*RUNNABLE, "text"}], ids=name
)
def test_the_examples_run_and_print_what_is_pasted(page):
    for block, output in run_page(page):
        assert output is not None, f"No sh or python block comes before:\n{block[0]}"
        assert is_excerpt(block["body"], output), (
            f"Run: uv run python -m scripts.examples {name(page)}\n{block[0]}\n{output}"
        )


@pytest.mark.parametrize("page", MANUAL, ids=name)
def test_no_pasted_output_escapes_the_check(page):
    assert languages(page) <= {*RUNNABLE, "text", "console", *SOURCE_LANGUAGES}
    assert not re.search("```|~~~", prose(page)), "A block is indented or not closed."
    # Only the pages of methods indent a block, for a formula.
    assert page.parent.name == "methods" or "\n\n    " not in prose(page)
    for language, body in BLOCK.findall(page.read_text()):
        if language == "console":
            lines = filter(None, body.replace("\\\n", "").splitlines())
            assert [line for line in lines if not COMMAND.match(line)] == []


@pytest.mark.parametrize(
    ("pasted", "matches"),
    [
        ("Gap\n  12.5   points", True),
        ("Gap 12.5\n...\nNext step", True),
        ("Gap 12", False),
        ("2.5 points", False),
        ("Gap 12.5\nNext step", False),
        ("Next step\n...\nGap", False),
        ("...", False),
    ],
)
def test_an_excerpt_keeps_whole_words_in_order(pasted, matches):
    output = "Title\n\nGap 12.5 points\n\nNext step\n"
    assert is_excerpt(pasted, output) == matches
    assert is_excerpt(new_excerpt(pasted, output), output)


@pytest.mark.parametrize("page", sorted({*MANUAL, *ROOT.glob("*.md")}), ids=name)
def test_the_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
