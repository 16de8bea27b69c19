"""What must hold of the summary and the page of every verb."""

import math
import re
from dataclasses import fields, replace

import polars as pl
import pytest

import fairgap
from fairgap.document import making
from fairgap.document.document import text_of
from tests.verbs.listing import VERBS, having, table_for, usual

RUNS = [(verb, unknown, False) for verb in VERBS for unknown in (0.0, 0.25)]
RUNS += [(verb, 0.0, True) for verb in having("takes_harm")]
FIGURE = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?![\w-])")
# These count the things in a list or a search, and measure nobody.
NO_FIGURE = re.compile(r"(and|in) [\d,]+ more|in [\d,]+ comparisons|\d{4}-[\w-]+|Law 144")


def figures(text):
    return [each.rstrip(",") for each in FIGURE.findall(NO_FIGURE.sub("", text))]


def tables(document):
    return [*document.exhibits, *making.accounts(document)]


def table_texts(document):
    for exhibit in tables(document):
        yield from (exhibit.title, exhibit.table.caption, *exhibit.table.header)
        for cell in (cell for row in exhibit.table.cells() for cell in row):
            yield from (cell.text, cell.detail)


def unsupported_figures(document):
    """Those that no table holds, rounded or as a percentage."""
    held = [each for text in table_texts(document) for each in figures(text)]
    values = {(float(text.replace(",", "")), len(text.partition(".")[2])) for text in held}
    values |= {(100 * value, places - 2) for value, places in values if places}

    def is_held(text):
        number, places = float(text.replace(",", "")), len(text.partition(".")[2])
        return any(
            abs(number - value) <= 0.5001 * 10**-places
            for value, theirs in values
            if theirs >= places or math.isclose(number, value)
        )

    summary = document.summary
    lines = map(text_of, [summary.conclusion, *summary.lines])
    return [(each, line) for line in lines for each in figures(line) if not is_held(each)]


@pytest.mark.slow
@pytest.mark.parametrize(("verb", "unknown", "harm"), RUNS)
def test_a_summary_is_one_sentence_that_concludes_and_a_few_short_lines(verb, unknown, harm):
    result = usual(verb, unknown, harm)
    summary = result.document().summary
    assert summary.conclusion is result.findings[0]
    assert len(re.findall(r"[.?!](?: [A-Z]|$)", text_of(summary.conclusion))) == 1
    assert summary.advice and len(summary.lines) <= 8
    assert max(len(text_of(line).split()) for line in [summary.conclusion, *summary.lines]) <= 55


@pytest.mark.parametrize(("verb", "unknown", "harm"), RUNS)
@pytest.mark.slow
def test_every_figure_in_a_summary_is_in_a_table(verb, unknown, harm):
    assert unsupported_figures(usual(verb, unknown, harm).document()) == []


def frames_left_out(result):
    """Those whose figures could change with no change to any table or chart of the page."""

    def shown(result):
        document = result.document()
        drawn = [getattr(each.draw, "args", None) for each in document.exhibits]
        return repr([*table_texts(document), [each.notes for each in document.exhibits], drawn])

    page = shown(result)
    for field in (field for field in fields(result) if not field.name.startswith("_")):
        frame = getattr(result, field.name)
        if (
            isinstance(frame, pl.DataFrame)
            and frame.height
            and frame.select(pl.selectors.numeric()).width
        ):
            changed = frame.with_columns(pl.col(pl.Float64) * 0.9 + 0.01, pl.col(pl.Int64) + 1)
            if shown(replace(result, **{field.name: changed})) == page:
                yield field.name


@pytest.mark.slow
@pytest.mark.parametrize("unknown", [0.0, 0.25])
@pytest.mark.parametrize("verb", VERBS)
def test_every_table_in_the_json_is_on_the_page(verb, unknown):
    assert set(frames_left_out(usual(verb, unknown))) <= set(VERBS[verb].not_shown.split())


@pytest.mark.parametrize("verb", ["audit", "explain", "scan", "monitor"])
def test_codes_are_named_by_their_column_and_no_name_is_bent_into_a_verb(verb):
    table = table_for(verb).with_columns(
        black=1 * (pl.col("group") == "B"), approve=1 * (pl.col("action") == "approved")
    )
    own = {"explain": {"control": "grade"}, "monitor": {"date": "day"}}.get(verb, {})
    result = getattr(fairgap, verb)(
        table, decision="approve", sensitive="black=0", features="region", **own
    )
    summary = result.document().summary
    assert "black = 1" in text_of(summary.conclusion)
    assert not any("approve" in text_of(line) for line in [summary.conclusion, *summary.lines])
