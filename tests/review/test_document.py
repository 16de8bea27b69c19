"""A review's document: what page one says, and what the body leaves out."""

import io
import re

import docx
import fastexcel
import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.document.document import text_of
from fairgap.document.word.layout import word_file
from fairgap.document.workbook import workbook
from fairgap.verbs.review.findings import Shown

FLAG = re.compile(r"(?<![\w-])--[a-z]")


def exact(size, **counts):
    """Each group has `size` rows, of which the given number are a yes."""
    rows = [(group, int(row < yes)) for group, yes in counts.items() for row in range(size)]
    return pl.DataFrame(rows, ["race", "outcome"], orient="row")


def layoffs(table, **keywords):
    table = table.rename({"outcome": "laid_off"})
    return fairgap.review(table, job="layoffs", decision="laid_off", sensitive="race=A", **keywords)


def page_one(result):
    table = result.document().summary.table.table
    return [dict(zip(table.header, row, strict=True)) for row in table.cells()]


def actions(result):
    return {each.facts["step"] for each in result.findings if each.code == "next_step"}


def body(result):
    """The Word file's text, as far as the block to sign."""
    file = docx.Document(io.BytesIO(word_file(result.document())))
    paragraphs = file.element.body.iter("{*}p")
    text = "\n".join("".join(t.text or "" for t in p.iter("{*}t")) for p in paragraphs)
    return text[: text.index("Reviewed by")]


@pytest.fixture(scope="module")
def lending():
    table = exact(400, A=360, B=300).rename({"outcome": "approved"})
    rate = pl.when(pl.col("race") == "B").then(6.25).otherwise(6) + pl.int_range(800) % 2 / 10
    return fairgap.review(
        table.with_columns(interest_rate=rate, branch=pl.int_range(800) % 3),
        job="lending",
        decision="approved",
        price="interest_rate",
        sensitive="race=A",
        about=["preparer=A. Analyst"],
    )


def test_lending_speaks_of_denial_ratios_and_basis_points(lending):
    rows = {row["Question"].text: row for row in page_one(lending)}
    assert rows["Denials"]["What was found"].text == "Denial ratio 2.5"
    assert rows["Denials"]["What was found"].detail == "25.0% against 10.0%"
    assert "60 more" in rows["Denials"]["Size"].text
    assert "25.0 basis points higher" in rows["Pricing"]["What was found"].text
    [pricing] = [each.table for each in lending.document().exhibits if each.name == "pricing"]
    assert (pricing.cells()[0][1].text, "basis" in pricing.caption) == ("+25.0", True)
    assert {rows[step]["How sure"].text for step in ("Denials", "Pricing")} == {"Finding"}


def test_the_steps_not_done_are_listed_and_those_done_have_a_sheet(lending):
    document = lending.document()
    done = dict(lending.steps["step", "done"].rows())
    [not_done] = [section for section in document.sections if section.name == "not-done"]
    named = {text_of(line).partition(".")[0] for line in not_done.paragraphs}
    assert named == {step for step in done if not done[step]}
    sheets = fastexcel.read_excel(workbook(document)).sheet_names
    assert [name for name in sheets if name in done] == [step for step in done if done[step]]
    assert document.signatures[0][1] == "A. Analyst"


@pytest.mark.parametrize(
    ("size", "is_whole", "expected"),
    [(6_000, True, {"repeat"}), (6_000, False, {"complete"}), (120, True, {"more_rows"})],
)
def test_nothing_calls_for_action_only_if_every_step_rules_out_a_gap(size, is_whole, expected):
    table = exact(size, A=size // 2, B=size // 2)
    table = table.with_columns(unit=pl.Series(["east", "west"] * size))
    result = layoffs(table, by="unit", **({"control": "unit"} if is_whole else {}))
    assert actions(result) == expected


def test_a_gap_that_holds_only_by_itself_is_a_lead():
    table = exact(400, A=80, B=105).with_columns(unit=pl.Series(["east", "west"] * 400))
    result = layoffs(table, by="unit", control="unit")
    assert page_one(result)[0]["How sure"].text == "Lead"
    assert result.findings[0].facts["findings"] == 0
    assert actions(result) == {"follow_leads"}


def test_the_outcomes_of_a_few_are_withheld_now_and_last_time():
    table = pl.concat([exact(200, A=20, B=30, D=25), exact(4, C=3)])
    before = table.rename({"outcome": "laid_off"})
    assert "75.0%" in layoffs(table, min_cell=1, before=before).to_html()
    assert "75.0%" not in layoffs(table, before=before).to_html()


def test_last_time_s_figure_stands_beside_this_time_s():
    before = exact(500, A=50, B=60).rename({"outcome": "laid_off"})
    [row] = page_one(layoffs(exact(500, A=50, B=150), before=before))
    assert "3.0 times" in row["What was found"].text
    assert "1.20 times" in row["Last time"].text
    assert "wider" in row["Last time"].detail


@pytest.mark.slow
def test_the_body_stays_short_and_free_of_flags_however_many_gaps_there_are():
    random, rows = np.random.default_rng(0), 6_000
    race, unit = random.integers(0, 8, rows), random.integers(0, 12, rows)
    table = {
        "race": np.where(random.random(rows) < 0.1, "Declined", np.array([*"ABCDEFGH"])[race]),
        "unit": [f"Unit {number}" for number in unit],
        "outcome": (random.random(rows) < 0.1 + 0.08 * race).astype(int),
    }
    result = layoffs(pl.DataFrame(table), by="unit", control="unit", missing="Declined")
    assert result.conclusions["standing"].count() > 30
    text = body(result)
    assert len(text.split()) <= 2_500
    assert not FLAG.search(text)
    assert "continued" not in text
    assert not FLAG.search(result.to_html().split("<main>")[1].split('id="signatures"')[0])


def test_stops_are_told_per_head_and_a_requirement_is_on_page_one():
    stops = exact(300, A=30, B=60).rename({"outcome": "searched"})
    result = fairgap.review(
        stops,
        job="stops",
        decision="searched",
        sensitive="race=A",
        population=pl.DataFrame({"race": ["A", "B"], "population": [9_000, 3_000]}),
        require="adverse_rate.ratio<=1.1",
    )
    per_head, searched = (row["What was found"].text for row in page_one(result))
    assert "3.0 times" in per_head
    assert "2.0 times" in searched
    assert actions(result) == {"act", "population", "complete", "requirement"}
    assert result.document().summary.grounds[0].code == "verdict"
    assert not FLAG.search(body(result))


def test_a_bonus_is_not_shown_as_the_salary():
    spread = np.tile([-500, 500, -200, 200], 100)
    is_woman = np.arange(400) < 200
    bonus = (5_000 - 500 * is_woman + spread) * (np.arange(400) % 200 < 160 - 40 * is_woman)
    table = {"sex": np.where(is_woman, "F", "M"), "salary": 50_000 - 25_000 * is_woman + spread}
    roles = {"pay": "salary", "bonus": "bonus", "sensitive": "sex=M"}
    result = fairgap.review(table | {"bonus": bonus}, job="pay", **roles)
    exhibits = {each.name: each for each in result.document().exhibits}
    [row] = exhibits["reported-gaps"].table.cells()
    assert "salary" in exhibits["reported-gaps"].title
    assert row[1].text.lstrip("-−") == "25,000"
    claims = [row[2].text for row in exhibits["comparisons"].table.cells()]
    assert any("a bonus" in claim and "0.75" in claim for claim in claims)


def test_groups_of_one_name_in_two_columns_each_have_a_row():
    table = exact(400, A=40, B=120).with_columns(origin=pl.Series(["A", "B"] * 400))
    roles = {"decision": "outcome", "sensitive": ["race=A", "origin=A"]}
    exhibits = fairgap.review(table, job="layoffs", **roles).document().exhibits
    [rows] = [each.table.cells() for each in exhibits if each.name == "layoffs"]
    assert [float(row[1].text) for row in rows] == [20, 0]


def test_a_wrapped_header_is_shown_with_a_space():
    table = exact(400, A=200, B=100, Declined=5).rename({"race": "Race/\nEthnicity"})
    roles = {"decision": "outcome", "favorable": 1, "sensitive": "Race/\nEthnicity"}
    result = fairgap.review(table, job="hiring", **roles)
    assert "Race/ Ethnicity" in body(result)
    assert "Race/\\n" not in body(result) + result.to_html()


def test_page_one_accounts_for_the_rows_that_are_not_used():
    table = exact(400, A=200, B=100).with_columns(mark=pl.int_range(800) % 100)
    roles = {"decision": "mark", "favorable": "50..", "unfavorable": "..45", "sensitive": "race"}
    examined = fairgap.review(table, job="hiring", **roles).document().summary.examined
    assert "768 of" in examined
    assert "32 rows" in examined


def test_stages_may_be_counts():
    counts = {"applied": [200, 200], "screened": [160, 80], "hired": [40, 40]}
    roles = {"out_of": "applied", "stage": ["screened", "hired"], "sensitive": "sex=M"}
    pool = pl.DataFrame({"sex": ["M", "F"], "population": [1_000, 2_000]})
    result = fairgap.review({"sex": ["M", "F"]} | counts, job="hiring", population=pool, **roles)
    gaps = result.conclusions.sort("step", "estimate")["estimate"].to_list()
    assert gaps == pytest.approx([0, -0.4, 0.25, -0.1])


def test_the_cost_of_raises_stands_beside_no_gap_in_bonuses():
    row = np.arange(400)
    is_woman, level = row < 200, row % 4
    salary = 50_000 + 5_000 * level - 4_000 * is_woman + 100 * (row % 7)
    table = {"sex": np.where(is_woman, "F", "M"), "level": level, "salary": salary}
    table["bonus"] = (1_000 + row % 9) * (row % 5 < 4 - 2 * is_woman)
    roles = {"pay": "salary", "bonus": "bonus", "sensitive": "sex=M", "control": "level"}
    gaps = Shown(fairgap.review(table, job="pay", **roles)).gaps
    assert {gap.record["outcome"] for gap in gaps if gap.cost} == {"salary"}
