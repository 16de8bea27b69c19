"""Reports as Chromium and Firefox lay them out, for a reader who prefers a dark screen."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

_LAYOUT = Path(__file__).with_name("layout.js").read_text(encoding="utf-8")
_FAULTS = ("too_wide", "broken_words", "cut_or_tiny", "faint")
# A4, less the margins.
PAPER = 688
# For each place where the label stands: whether its first letter lies right of its last.
_READS_FROM_THE_RIGHT = """label => {
    const walker = document.createTreeWalker(document.querySelector('main'), 4), found = [];
    const left = (text, at) => {
        // In a drawing, Firefox gives every range one box, and counts no invisible character.
        const drawn = text.parentElement;
        if (drawn.ownerSVGElement)
            return drawn.getExtentOfChar(Math.min(at, drawn.getNumberOfChars() - 1)).x;
        const range = document.createRange();
        range.setStart(text, at);
        range.setEnd(text, at + 1);
        return range.getBoundingClientRect().left;
    };
    while (walker.nextNode()) {
        const text = walker.currentNode, at = text.data.indexOf(label);
        if (at >= 0 && text.parentElement.getClientRects().length == 1)
            found.push([text.data.replace(/[\\u2068\\u2069]/g, ''),
                left(text, at) > left(text, at + label.length - 1)]);
    }
    return found;
}"""


def laid_out(page, html, widths):
    page.goto("about:blank")
    return page.evaluate(_LAYOUT, {"html": html, "widths": widths})


def test_a_report_fits_a_desk_and_a_phone(any_page, report, kind):
    for width, seen in laid_out(any_page, report(kind).html, [1280, 390, 320]).items():
        assert {fault: seen[fault] for fault in _FAULTS if seen[fault]} == {}, width
        assert seen["dark"]


@pytest.mark.parametrize("kind", ["audit", "scripts"])
def test_the_answers_are_on_the_first_screen(any_page, report, kind):
    assert laid_out(any_page, report(kind).html, [1280])["1280"]["summary_end"] < 900


@pytest.mark.parametrize("kind", ["crowded", "scripts"])
def test_print_shows_every_row_across_the_whole_paper(any_page, report, kind):
    # Firefox cannot be asked to lay a screen out as paper, so the styles are switched instead.
    html = re.sub(r"@media screen[^{]*", "@media not all ", report(kind).html)
    [seen] = laid_out(any_page, html.replace("@media print", "@media all"), [PAPER]).values()
    assert {fault: seen[fault] for fault in (*_FAULTS, "hidden", "squeezed") if seen[fault]} == {}


@pytest.mark.parametrize("label", ["יהודי-ערבי", "ערבי-יהודי", "فارسی\u200cزبان"])
def test_a_right_to_left_label_is_isolated_whole(any_page, report, label):
    any_page.goto(report("scripts").path.as_uri())
    places = any_page.evaluate(_READS_FROM_THE_RIGHT, label)
    assert len(places) >= 3
    assert places == [[label, True]] * len(places)
