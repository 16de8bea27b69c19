"""A result as one self-contained page, as a notebook view, or as its figures."""

import os
from importlib import import_module
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from fairgap.report.charts.canvas import house_style, inline_svg
from fairgap.report.document import Document
from fairgap.report.markup import fill
from fairgap.report.pages.making import settings_used
from fairgap.table.output import atomic_path, check_output


def render(result: Any, path: str | os.PathLike[str] | None = None) -> str:
    if path is None:
        return _page(result)
    check_output(path, [file for file, *_ in result.provenance.files])
    page = _page(result)
    with atomic_path(path) as scratch:
        scratch.write_bytes(page.encode())
    return page


def figures(result: Any) -> dict[str, Figure]:
    return _draw(_describe(result))


def notebook_view(result: Any) -> str:
    """The page in a frame, so that its styles and the notebook's leave each other alone."""
    # A bare "#section" in a frame would load the notebook's own address.
    return fill("notebook.html", page=_page(result, base="about:srcdoc"))


def _page(result: Any, base: str = "") -> str:
    document = _describe(result)
    return fill(
        "page.html",
        document=document,
        drawings={name: Markup(inline_svg(own, name)) for name, own in _draw(document).items()},
        provenance=result.provenance,
        settings=settings_used(result.provenance),
        base=base,
    )


def _describe(result: Any) -> Document:
    # Each verb has its page, which is imported alone so that an audit loads no model library.
    return import_module(f"fairgap.report.pages.{result.provenance.verb}").describe(result)


def _draw(document: Document) -> dict[str, Figure]:
    with house_style():
        return {exhibit.name: exhibit.draw() for exhibit in document.exhibits if exhibit.draw}
