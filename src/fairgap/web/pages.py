"""Fill a screen's template."""

from typing import Any

from jinja2 import Environment, PackageLoader, PrefixLoader, StrictUndefined
from starlette.responses import HTMLResponse

from fairgap.core.findings import count
from fairgap.core.numbers import whole
from fairgap.core.words import clipped
from fairgap.table.columns.labels import label_key

MOST_BYTES = 10**9
TOO_LARGE = (
    "The limit for an upload is 1 GB. Save only the rows and columns that the review needs, or "
    "drop the file on fairgap's shortcut, which reads it where it lies."
)
TEMPLATES = Environment(
    loader=PrefixLoader({name: PackageLoader(f"fairgap.{name}") for name in ("web", "document")}),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {"MOST_BYTES": MOST_BYTES, "TOO_LARGE": TOO_LARGE, "count": count}
TEMPLATES.globals["same"] = label_key
TEMPLATES.filters |= {"whole": whole, "same": label_key, "clipped": clipped}


def page(name: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(TEMPLATES.get_template(f"web/{name}.html").render(values), status)


def message(title: str, text: str, status: int = 200, **values: Any) -> HTMLResponse:
    """`values` may be a page to go `back` or `onward` to, or the words of a `button` to confirm."""
    return page("message", status, title=title, text=text, **values)
