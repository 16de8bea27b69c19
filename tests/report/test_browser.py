"""Reports as Chromium shows them."""

import re

import polars as pl
import pytest

SCRIPT = "<script>document.title='run'</script>"
_TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll('.scroll, th, td')]
    .filter(own => own.scrollWidth > own.clientWidth + 1)
    .map(own => own.textContent.slice(0, 60))"""
_CUT_OR_TINY = """() => [...document.querySelectorAll('svg text')].filter(text => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * frame.width
        / text.ownerSVGElement.viewBox.baseVal.width;
    return size < 8 || box.left < frame.left - 6 || box.right > frame.right + 6;
}).map(text => text.textContent)"""
FIGURES = {
    "audit": "requirement disparities adjusted strata explained methods tipping subsets "
    "blanks_by_column blanks_by_group patterns correlations",
    "ll144": "ll144 disparities",
    "pay": "disparities adjusted strata",
    "crowded": "requirement disparities strata blanks_by_column patterns correlations",
    "compare": "trade_off confusion importances ablation tree stress",
    "fit": "frontier gaps rates",
    "impute": "blanks_by_column errors distribution chains",
}


def agrees(text, *values):
    """Whether the text writes these numbers, each right to its last digit."""
    found = re.findall(r"([-+]?[\d,]+(?:\.(\d+))?)(%?)", text.replace("−", "-"))
    values = [value for value in values if value is not None]
    return len(found) == len(values) and all(
        abs(float(digits.replace(",", "")) - value * (100 if percent else 1))
        <= 0.50001 * 10 ** -len(decimals)
        for (digits, decimals, percent), value in zip(found, values, strict=True)
    )


def shows(cell, record, name="estimate", ends=("low", "high")):
    """Differences of rates are shown in percentage points."""
    is_difference = "difference" in (record.get("contrast"), name)
    times = 100 if is_difference and abs(record[name]) < 1 else 1
    return agrees(" ".join(cell), *(record[key] and times * record[key] for key in (name, *ends)))


def only(records, **keys):
    [record] = [own for own in records if keys.items() <= own.items()]
    return record


def test_a_report_opens_offline_with_its_figures_and_fits_any_screen(report, visit, kind):
    seen = visit(report(kind).path)
    drawn = seen.page.eval_on_selector_all(
        "article:has(svg path)", "all => all.map(own => own.dataset.name.split(':')[0])"
    )
    assert set(FIGURES[kind].split()) <= set(drawn)
    for width in (1280, 380):
        seen.page.set_viewport_size({"width": width, "height": 800})
        assert seen.page.evaluate(_TOO_WIDE) == []
        assert seen.page.evaluate(_CUT_OR_TINY) == []
    assert seen.errors == []
    assert seen.requests == [report(kind).path.as_uri()]
    assert seen.page.locator("script, img").count() == 0


@pytest.mark.parametrize("width", [380, 1280])
def test_the_verdict_and_the_group_that_decided_it_are_on_the_first_screen(report, visit, width):
    audit = report("audit")
    verdict = visit(audit.path, width).page.locator("#verdict")
    assert verdict.inner_text().startswith(audit.result.verdict.capitalize())
    assert audit.result.requirements.filter("decisive")["group"].item() in verdict.inner_text()
    box = verdict.bounding_box()
    assert box["y"] + box["height"] < 800


@pytest.mark.parametrize("kind", ["audit", "compare", "fit", "impute"])
def test_names_are_shown_as_text_in_tables_and_figures(report, visit, kind):
    page = visit(report(kind).path).page
    assert {SCRIPT, "$x^$"} <= {
        text.removeprefix("race: ")
        for text in page.locator("tbody th, tbody th > span").all_text_contents()
    }
    in_figures = "".join(page.locator("svg text").all_text_contents())
    assert "$x^$" in in_figures
    assert "<script>" in in_figures
    assert page.title() != "run"


def test_rates_gaps_and_verdicts_equal_the_json(report, visit):
    audit = report("audit")
    seen, data = visit(audit.path), audit.result.to_dict()
    keys = {"attribute": "race", "subset": "all", "measure": "selection_rate", "method": "known"}
    rows = seen.table("disparities:selection_rate:race")
    assert len(rows) == 5
    for row in rows:
        rate = only(data["rates"], group=row["race"][0], **keys)
        assert shows(row["Selection rate"], rate)
        assert agrees(row["Rows"][0], rate["n"])
        for contrast in ("difference", "ratio") if rate["group"] != "White" else ():
            gap = only(data["disparities"], group=rate["group"], contrast=contrast, **keys)
            assert shows(row[contrast.capitalize()], gap)
    for row in seen.table("requirement:selection_rate.ratio>=0.8:race"):
        ruling = only(data["requirements"], group=row["race"][0])
        assert shows(row["Ratio"], ruling)
        assert row["Verdict"][0] == ruling["verdict"]
    assert agrees(seen.page.locator("#rows .total td").inner_text(), data["table"]["rows"])


def test_unknown_groups_and_blanks_equal_the_json(report, visit):
    audit = report("audit")
    seen, data = visit(audit.path), audit.result.to_dict()
    keys = {"group": "Female", "measure": "selection_rate", "contrast": "ratio"}
    [row], bounds = seen.table("methods:sex"), only(data["bounds"], **keys)
    for method in ("known", "robust"):
        gap = only(data["disparities"], subset="all", method=method, **keys)
        assert shows(row[method.capitalize()], gap)
    assert agrees(" ".join(row["Bounds"]), *map(bounds.get, ("lowest", "highest", "low", "high")))
    for row in seen.table("tipping:sex"):
        point = only(data["tipping"], odds=float(row["Odds shifted by"][0]), **keys)
        assert agrees(row["Range of the estimate"][0], point["lowest"], point["highest"])
    [row], keys = seen.table("subsets:sex"), keys | {"contrast": "difference", "method": "known"}
    for subset in ("all", "complete", "incomplete"):
        assert shows(row[subset.capitalize()], only(data["disparities"], subset=subset, **keys))
    for row in seen.table("blanks_by_column"):
        column = only(data["missingness"]["columns"], column=row["Column"][0])
        assert agrees(f"{row['Blanks'][0]} {row['Share'][0]}", column["missing"], column["share"])
    little = data["missingness"]["mcar_test"]
    assert agrees(seen.table("little")[0]["p-value"][0], little["p_value"])


@pytest.mark.parametrize("kind", ["audit", "pay"])
def test_adjusted_gaps_and_strata_equal_the_json(report, visit, kind):
    seen, data = visit(report(kind).path), report(kind).result.to_dict()
    keys = {"group": "Black", "contrast": "difference"}
    row = only(seen.table("adjusted:race"), race=["Black", ""])
    assert shows(row["Adjusted difference"], only(data["adjusted"], **keys))
    rows, keys = seen.table("strata:race:(rest)"), keys | {"group": "(rest)", "attribute": "race"}
    assert len(rows) == 3
    for row in rows:
        stratum = {"stratum": row["job"][0], "measure": data["design"]["measure"]}
        assert shows(row["Difference"], only(data["strata"], **stratum, **keys))
    for row in seen.table("stratified:race"):
        pooled = only(data["stratified"], attribute="race", group=row["race"][0])
        ends = ("difference_low", "difference_high")
        assert shows(row["Pooled difference"], pooled, "difference", ends)
        assert ("Pooled odds ratio" in row) == (kind == "audit")


def test_tests_and_explained_parts_equal_the_json(report, visit):
    seen, data = visit(report("audit").path), report("audit").result.to_dict()
    row = seen.table("tests:sex")[0]
    test = only(data["tests"], group="Female")
    assert agrees(row["Standard deviations"][0], test["z"])
    assert agrees(row["Shortfall in people"][0], test["shortfall"])
    for row in seen.table("explained:sex:Female"):
        parts = only(data["explained"], group="Female", by=row["Column"][0])
        assert agrees(row["Explained"][0], 100 * parts["explained"])
        assert agrees(row["Unexplained"][0], 100 * parts["unexplained"])


def test_ll144_tables_equal_the_json_and_mark_small_categories(report, visit):
    seen, result = visit(report("ll144").path), report("ll144").result
    assert result.ll144["under_2_percent"].any()
    for (measure, attribute), found in result.ll144.group_by("measure", "attribute"):
        rows = seen.table(f"ll144:{measure}:{attribute}")
        for row, record in zip(rows, found.to_dicts(), strict=True):
            assert row["Category"][0] == record["group"]
            assert ("under 2%" in row["Category"][1]) == record["under_2_percent"]
            assert agrees(row["People"][0], record["n"])
            assert shows(row["Impact ratio"], record, "impact_ratio")
    unknown = result.attributes.filter(attribute="sex")["unknown_rows"].item()
    assert f"{unknown} people" in seen.page.locator("#ll144").inner_text()


def test_compare_fit_and_impute_equal_the_json(report, visit):
    seen, data = visit(report("compare").path), report("compare").result.to_dict()
    for row, cell in zip(seen.table("trade_off"), data["cells"], strict=True):
        assert shows(row["MCC"], cell, "mcc", ("mcc_low", "mcc_high"))
        assert shows(row["Gap"], cell, "gap", ("gap_low", "gap_high"))
        assert (row["Cell"][1] == "unbeaten") == cell["unbeaten"]
    seen, data = visit(report("fit").path), report("fit").result.to_dict()
    for row, rule in zip(seen.table("frontier"), data["frontier"], strict=True):
        assert agrees(row["Accuracy"][0], rule["accuracy"])
        assert 0 <= float(row["Bound"][0]) - rule["bound"] < 0.001
        assert ("chosen" in row["Rule"][0]) == rule["chosen"]
    for row in seen.table("rates:selection_rate"):
        for model in ("unconstrained", "fair"):
            keys = {"group": row["race"][0], "measure": "selection_rate", "model": model}
            assert shows(row[model.capitalize()], only(data["rates"], **keys))
    seen, data = visit(report("impute").path), report("impute").result.to_dict()
    error = only(data["errors"], column="skill", metric="mean_absolute_error", group=None)
    assert shows(seen.table("errors:skill")[0]["Mean absolute error"], error)


def test_a_crowded_report_says_what_it_hides_and_unfolds_its_tables(report, visit):
    page = visit(report("crowded").path).page
    gaps = page.locator("[data-name='disparities:selection_rate:group']")
    assert "16 of 60 groups" in gaps.inner_text()
    assert gaps.locator("tbody tr:visible").count() == 12
    gaps.get_by_text("Show 49 more rows").click()
    assert gaps.locator("tbody tr:visible").count() == 61
    whole = len(report("crowded").result.missingness.columns.filter(pl.col("missing") == 0))
    assert f"No blank in {whole:,} other columns" in page.locator("#blanks").inner_text()
    strata = page.locator("#comparable [data-name^='strata:']").first
    lacking = re.search(r"are not listed: (\d+)", strata.inner_text())
    assert strata.locator("tbody tr").count() + int(lacking[1]) == 300


@pytest.mark.parametrize("kind", ["audit", "crowded"])
def test_print_shows_every_row_within_the_width_of_the_paper(report, visit, kind):
    # A4, less the margins.
    page = visit(report(kind).path, 688).page
    page.emulate_media(media="print")
    assert page.evaluate("[...document.querySelectorAll('tr')].every(row => row.offsetHeight)")
    assert page.evaluate(_TOO_WIDE) == []


def test_the_command_can_be_copied_from_the_page(report, visit):
    audit = report("audit")
    assert visit(audit.path).page.inner_text("#command") == audit.result.provenance.command


def test_the_notebook_view_is_the_report_in_a_frame_of_its_own(report, visit, tmp_path):
    notebook = tmp_path / "notebook.html"
    view = report("fit").result._repr_html_()
    notebook.write_text(f'<meta charset="utf-8"><h1>Notes</h1>{view}', encoding="utf-8")
    seen = visit(notebook)
    frame = seen.page.frame_locator("iframe")
    frame.get_by_role("link", name="How it was made").click()
    assert frame.locator("svg").count() == report("fit").html.count("<svg")
    assert seen.page.locator("h1").all_inner_texts() == ["Notes"]
    assert seen.requests == [notebook.as_uri()]
