"""A document as one self-contained page, as a notebook view, or as its figures."""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from fairgap.document import making
from fairgap.document.charts.canvas import house_style, inline_svg
from fairgap.document.charts.labels import distinct_among
from fairgap.document.document import Document
from fairgap.document.markup import fill


def page(document: Document, base: str = "") -> str:
    return fill("page.html", document.labels, **_parts(document, base))


def page_and_view(document: Document, reword: Callable[[str], str]) -> tuple[str, str]:
    """Also the page's body, to stand in a screen of the browser, where no flag is named."""
    parts = _parts(document, base="")
    on_screen = parts | {"facts": {"Input": parts["facts"]["Input"]}}
    labels = document.labels
    return fill("page.html", labels, **parts), fill("page.html", labels, reword, **on_screen)


def _parts(document: Document, base: str) -> dict[str, Any]:
    drawings = {name: Markup(inline_svg(chart, name)) for name, chart in figures(document).items()}
    return {
        "document": document,
        "base": base,
        "drawings": drawings,
        "provenance": document.result.provenance,
        "accounts": making.accounts(document),
        "facts": {"Input": making.inputs(document), "Settings": making.settings(document)},
    }


def notebook_view(document: Document) -> str:
    """The page in a frame, so that its styles and the notebook's leave each other alone."""
    # A bare "#section" in a frame would load the notebook's own address.
    return fill("notebook.html", page=page(document, base="about:srcdoc"))


def figures(document: Document) -> dict[str, Figure]:
    charts = {exhibit.name: exhibit.draw for exhibit in document.exhibits if exhibit.draw}
    if document.summary.chart:
        charts["summary"] = document.summary.chart.draw
    with house_style(), distinct_among(document.labels):
        return {name: draw() for name, draw in charts.items()}
