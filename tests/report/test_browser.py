"""Reports as Chromium shows them."""

import polars as pl
import pytest

pytestmark = pytest.mark.slow

SCRIPT = "<script>document.title='run'</script>"
FIGURES = {
    "audit": "requirement disparities adjusted strata explained methods tipping subsets "
    "blanks_by_column blanks_by_group patterns correlations",
    "ll144": "ll144 disparities",
    "salaries": "disparities adjusted strata",
    "explain": "adjusted blanks parts steps",
    "pay": "categories parts",
    "alternatives": "curve ratios",
    "scan": "gaps",
    "monitor": "trend",
    "scripts": "disparities",
    "crowded": "requirement disparities strata blanks_by_column patterns correlations",
    "compare": "trade_off confusion importances ablation tree stress",
    "fit": "frontier gaps rates",
    "impute": "blanks_by_column errors distribution chains",
}


def test_a_report_opens_offline_with_its_figures(report, visit, kind):
    seen = visit(report(kind).path)
    drawn = seen.page.eval_on_selector_all(
        "article:has(svg path)", "all => all.map(node => node.dataset.name.split(':')[0])"
    )
    assert set(FIGURES[kind].split()) <= set(drawn)
    assert seen.errors == []
    assert seen.requests == [report(kind).path.as_uri()]
    assert seen.page.locator("script, img").count() == 0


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


def test_the_page_shows_the_cells_of_the_document(report, visit):
    seen = visit(report("audit").path)
    for exhibit in report("audit").document.exhibits:
        cells = [[[cell.text, cell.detail] for cell in row] for row in exhibit.table.cells()]
        assert seen.table(exhibit.name) == cells


def test_a_crowded_report_says_what_it_hides_and_unfolds_its_tables(report, visit):
    page = visit(report("crowded").path).page
    gaps = page.locator("[data-name='disparities:selection_rate:group']")
    assert "16 of 60" in gaps.inner_text()
    assert gaps.locator("tbody tr:visible").count() == 12
    gaps.get_by_text("Show 49 more rows").click()
    assert gaps.locator("tbody tr:visible").count() == 61
    whole = len(report("crowded").result.missingness.columns.filter(pl.col("missing") == 0))
    assert f"No blank in {whole:,} other columns" in page.locator("#blanks").inner_text()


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
