"""The templates, and the filters through which users' text enters them."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from fairgap.core.words import clipped
from fairgap.document.document import MOST_ROWS, Line, remedy_of, text_of
from fairgap.document.text import LONGEST_SENTENCE, printable, right_to_left_names, with_minus_signs

# A table shows this many rows until it is opened or printed.
FOLDED_ROWS = 12


def fill(
    template: str,
    labels: Iterable[str] = (),
    reword: Callable[[str], str] | None = None,
    **values: Any,
) -> str:
    """Render a template. `labels` are the users' names that its sentences may quote.

    `reword` is for a reader with no command line, and respells the flags in a sentence.
    """
    isolated = right_to_left_names(labels)
    return _TEMPLATES.get_template(template).render(values, isolated=isolated, reword=reword)


@pass_context
def _prose(context: Context, text: str, most: int | None = LONGEST_SENTENCE) -> Markup:
    """Isolate each right-to-left name, which would otherwise reorder the figures beside it.

    A name is isolated whole, since its parts would otherwise be laid out from left to right.
    """
    text = context["reword"](text) if context["reword"] else text
    parts = context["isolated"].split(printable(clipped(text, most or len(text))))
    return Markup().join(
        Markup("<bdi>{}</bdi>").format(part) if index % 2 else part
        for index, part in enumerate(parts)
    )


@pass_context
def _with_group_marked(context: Context, line: Line) -> Markup:
    """A finding's text with its group in bold, so that a reader can skim for it."""
    text = clipped(text_of(line), LONGEST_SENTENCE)
    facts = {} if isinstance(line, str) else line.facts
    group = facts.get("group") if facts.get("clear", True) else None
    if not (group and (mention := re.search(rf"(?<!\S){re.escape(group)}(?![^\s,.:;])", text))):
        return _prose(context, text)
    parts = (text[: mention.start()], mention[0], text[mention.end() :])
    return Markup("{}<b>{}</b>{}").format(*(_prose(context, part) for part in parts))


@pass_context
def _breakable(context: Context, name: str) -> Markup:
    """A column name that may wrap at its underscores."""
    return _prose(context, name).replace("_", Markup("_<wbr>"))


@pass_context
def _figure(context: Context, text: str) -> Markup:
    return _prose(context, with_minus_signs(text))


_TEMPLATES = Environment(
    loader=PackageLoader("fairgap.document"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_TEMPLATES.globals |= {"FOLDED_ROWS": FOLDED_ROWS, "MOST_ROWS": MOST_ROWS}
_TEMPLATES.filters |= {"prose": _prose, "breakable": _breakable, "figure": _figure}
_TEMPLATES.filters |= {
    "text": text_of,
    "remedy": remedy_of,
    "with_group_marked": _with_group_marked,
}
