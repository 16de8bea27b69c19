"""An audit's tables hold the numbers of its JSON. Every medium renders these same cells."""

import io
import subprocess
import sys

import polars as pl
import pytest

import fairgap
from fairgap.document.terminal import show


def table(document, name):
    """Each row by its label, as a dict from heading to cell."""
    [found] = [exhibit.table for exhibit in document.exhibits if exhibit.name == name]
    return {row[0].text: dict(zip(found.header, row, strict=True)) for row in found.cells()}


def holds(cell, frame, names=("estimate", "low", "high"), times=1, **keys):
    [record] = frame.filter(**keys).select(names).rows()
    texts = (cell.text, *(cell.limits or ()))
    shown = [text.number for text in texts if hasattr(text, "number")]
    return shown == pytest.approx([times * value for value in record if value is not None])


@pytest.mark.slow
def test_rates_gaps_and_verdicts_are_those_of_the_result(report):
    result, document = report("audit").result, report("audit").document
    keys = {"attribute": "race", "subset": "all", "measure": "selection_rate", "method": "known"}
    rows = table(document, "disparities:selection_rate:race")
    assert len(rows) == 5
    for label, row in rows.items():
        keys["group"] = "(rest)" if label == "everyone else" else label
        assert holds(row["Selection rate"], result.rates, **keys)
        assert holds(row["People"], result.rates, ["n"], **keys)
        if label != "White":
            assert holds(row["Ratio"], result.disparities, contrast="ratio", **keys)
            gaps = result.disparities.filter(contrast="difference")
            assert holds(row["Difference"], gaps, times=100, **keys)
    for group, row in table(document, "requirement:selection_rate.ratio>=0.8:race").items():
        assert holds(row["Ratio"], result.requirements, group=group)
        assert row["Verdict"].text == result.requirements.filter(group=group)["verdict"].item()
    assert sum(rows for _, rows in document.making.rows) == result.table["rows"]


@pytest.mark.slow
def test_unknown_groups_and_blanks_are_those_of_the_result(report):
    result, document = report("audit").result, report("audit").document
    keys = {"group": "Female", "measure": "selection_rate", "contrast": "ratio"}
    row = table(document, "methods:sex")["Female"]
    for method, heading in (("known", "Known groups only"), ("robust", "With unknown groups")):
        assert holds(row[heading], result.disparities, subset="all", method=method, **keys)
    assert holds(row["Lowest possible"], result.bounds, ["lowest", "low"], **keys)
    assert holds(row["Highest possible"], result.bounds, ["highest", "high"], **keys)
    row = table(document, "subsets:sex")["Female"]
    keys |= {"contrast": "difference", "method": "known"}
    for subset in ("all", "complete", "incomplete"):
        assert holds(row[subset.title()], result.disparities, times=100, subset=subset, **keys)
    for column, row in table(document, "blanks_by_column").items():
        assert holds(row["Share"], result.missingness.columns, ["share"], column=column)


@pytest.mark.parametrize(("kind", "times"), [("audit", 100), ("salaries", 1)])
@pytest.mark.slow
def test_adjusted_gaps_and_strata_are_those_of_the_result(report, kind, times):
    result, document = report(kind).result, report(kind).document
    keys = {"attribute": "race", "contrast": "difference", "times": times}
    row = table(document, "adjusted:race")["Black"]
    assert holds(row["Adjusted difference"], result.adjusted, group="Black", **keys)
    rows = table(document, "strata:race:(rest)")
    strata = result.strata.filter(group="(rest)", measure=result.design.measure)
    for job in ("clerk", "driver"):
        assert holds(rows[job]["Difference"], strata, stratum=job, **keys)
    row = table(document, "stratified:race")["Black"]
    ends = ["difference", "difference_low", "difference_high"]
    assert holds(row["Pooled difference"], result.stratified, ends, times, group="Black")
    assert ("Pooled odds ratio" in row) == (kind == "audit")


def test_explained_parts_are_those_of_the_result(report):
    result, document = report("audit").result, report("audit").document
    for column, row in table(document, "explained:sex:Female").items():
        for part in ("explained", "unexplained"):
            assert holds(
                row[part.title()], result.explained, [part], 100, group="Female", by=column
            )


def test_ll144_tables_are_those_of_the_result_and_mark_small_categories(report):
    result, document = report("ll144").result, report("ll144").document
    assert result.ll144["under_2_percent"].any()
    for (measure, attribute), found in result.ll144.group_by("measure", "attribute"):
        rows = table(document, f"ll144:{measure}:{attribute}")
        for group, is_small in found.select("group", "under_2_percent").rows():
            assert ("under 2%" in rows[group]["Category"].detail) == is_small
            assert holds(rows[group]["People"], found, ["n"], group=group)
            ends = ["impact_ratio", "low", "high"]
            assert holds(rows[group]["Impact ratio"], found, ends, group=group)


@pytest.mark.slow
def test_the_full_terminal_has_every_table_and_finding_of_the_page(report, kind, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    show(report(kind).document, full=True, file=(file := io.StringIO()))
    printed = "".join(file.getvalue().split())
    titles = [exhibit.title for exhibit in report(kind).document.exhibits]
    for text in (*titles, *(finding.text for finding in report(kind).document.result.findings)):
        assert "".join(text.split()) in printed


@pytest.mark.slow
def test_a_terminal_loads_neither_matplotlib_nor_a_model_library(applicants_file):
    script = (
        "import sys, fairgap.document.terminal as terminal, fairgap;"
        "result = fairgap.audit(sys.argv[1], decision='hired', sensitive='race');"
        "terminal.show(result.document(), True);"
        "assert not {'matplotlib', 'jinja2', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, applicants_file], check=True, capture_output=True)


SMALL = {
    "one row of a group": ({"g": list("aaaab"), "d": [1, 0, 1, 0, 1]}, {}),
    "an unknown group": ({"g": [*"aabb", None], "d": [1, 0, 1, 1, 0]}, {}),
    "nobody selected": ({"g": list("aabb"), "d": [0, 0, 0, 0], "x": [None, 1, 2, 3]}, {}),
    "an empty column": ({"g": list("aabb"), "d": [1, 0, 1, 1], "x": [None] * 4}, {"by": "x"}),
    "an undefined rate": (
        {"g": list("aabb"), "d": [1, 0, 0, 0], "y": [1, 0, 0, 0]},
        {"truth": "y", "require": "equalized_odds.difference<=0.1"},
    ),
    "all but one set aside": ({"g": list("aabb"), "d": [1, 0, 1, 1]}, {"set_aside": "b"}),
    "proxies alone": (
        {"p": [0.9, 0.8, 0.2, 0.1], "d": [1, 0, 1, 0]},
        {"sensitive": None, "proxy": {"a": "p"}},
    ),
}


@pytest.mark.parametrize("case", SMALL)
def test_the_smallest_audits_have_a_report(case):
    columns, keywords = SMALL[case]
    asked = {"decision": "d", "sensitive": "g", "require": "selection_rate.ratio>=0.8"} | keywords
    result = fairgap.audit(pl.DataFrame(columns), **asked)
    assert result.document().summary.conclusion
    assert result.figures()
    show(result.document(), full=True, file=(file := io.StringIO()))
    assert not {"None", "nan", "inf"} & set(file.getvalue().split())


def test_a_reference_that_fares_worst_is_named_once_and_alone_marked(report):
    made = report("scripts")
    named = [each.facts["group"] for each in made.result.findings if each.code == "gap"]
    assert named == ["יהודי-ערבי"]
    bars = made.document.summary.chart.draw.args[0]
    assert [bar.label for bar in bars if bar.is_worse] == named
