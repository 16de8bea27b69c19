"""A result as one self-contained page, as a notebook view, or as its figures."""

import os
from collections.abc import Callable
from typing import TypeVar

from markupsafe import Markup
from matplotlib.figure import Figure

from fairgap.core.result import Result
from fairgap.document.charts.canvas import house_style, inline_svg
from fairgap.document.document import Document
from fairgap.document.exhibits import describe, making
from fairgap.document.markup import fill
from fairgap.table.destinations import atomic_path, check_output

Shown = TypeVar("Shown", bound=Result)


def render(result: Result, path: str | os.PathLike[str] | None = None) -> str:
    return saved(result, _page, path)


def saved(result: Shown, make: Callable[[Shown], str], path: str | os.PathLike[str] | None) -> str:
    """A page of the result, also written to `path` if one is given."""
    if path is None:
        return make(result)
    check_output(path, result.provenance.inputs)
    page = make(result)
    with atomic_path(path) as scratch:
        scratch.write_bytes(page.encode())
    return page


def figures(result: Result) -> dict[str, Figure]:
    return _draw(describe(result))


def notebook_view(result: Result) -> str:
    """The page in a frame, so that its styles and the notebook's leave each other alone."""
    # A bare "#section" in a frame would load the notebook's own address.
    return fill("notebook.html", page=_page(result, base="about:srcdoc"))


def _page(result: Result, base: str = "") -> str:
    document = describe(result)
    drawings = {name: Markup(inline_svg(chart, name)) for name, chart in _draw(document).items()}
    return fill(
        "page.html",
        document.labels,
        document=document,
        drawings=drawings,
        provenance=result.provenance,
        accounts=making.accounts(result, document),
        facts={"Input": making.inputs(result, document), "Settings": making.settings(result)},
        base=base,
    )


def _draw(document: Document) -> dict[str, Figure]:
    charts = {exhibit.name: exhibit.draw for exhibit in document.exhibits if exhibit.draw}
    if document.summary.chart:
        charts["summary"] = document.summary.chart.draw
    with house_style():
        return {name: draw() for name, draw in charts.items()}
