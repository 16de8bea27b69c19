"""The size, colours and margins that all figures share, and their SVG."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from math import ceil
from typing import TYPE_CHECKING, Any, Literal

from fairgap.document.charts.labels import distinct, ems
from fairgap.document.text import RIGHT_TO_LEFT

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Lengths are in points. A figure is as wide as a journal's column, so that it stays legible on a
# phone and stands beside its table on a desk.
WIDTH, FONT, LINE, EDGE = 330.0, 8.5, 10.5, 10.0
# From the axes down to the title of the x axis, past one line of ticks.
_TITLE_DROP = 16.0
LABEL_EMS, KEY_EMS = 14.0, 36.0
INK, MUTED, RULE, WASH = "#1c2430", "#566070", "#c9cfd8", "#eef1f5"
# From Okabe and Ito's palette for colour-blind readers. Each colour has a shape of its own.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
SERIES = ((BLUE, "o"), (VERMILION, "s"), (GREEN, "^"), (PURPLE, "D"), (INK, "v"), (MUTED, "P"))
PARITY: dict[str, Any] = {"color": MUTED, "linewidth": 0.9}
LIMIT: dict[str, Any] = {"color": INK, "linewidth": 1.1, "linestyle": (0, (3, 2))}
Ticks = Literal["plain", "points", "percent"]

_STYLE: dict[str, Any] = {
    "font.size": FONT,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.markersize": 5.5,
    # Text stays text, so the browser finds a font for every script, and readers can search it.
    "svg.fonttype": "none",
}


def house_style(**changes: Any) -> AbstractContextManager[None]:
    """A block in which our Matplotlib settings replace the user's."""
    import matplotlib.style

    return matplotlib.style.context(["default", _STYLE | changes])


def canvas(
    height: float, left: float, bottom: float = 32, legend: Sequence[Artist] = ()
) -> tuple[Figure, Axes]:
    """Axes of this height, with these margins, under a key to the labelled artists."""
    from matplotlib.figure import Figure

    names = distinct([str(key.get_label()) for key in legend], KEY_EMS)
    for key, lines in zip(legend, names, strict=True):
        key.set_label("\n".join(lines))
    widths = [FONT * (0.92 * max(map(ems, lines)) + 3) for lines in names]
    across = max(1, len(legend) if sum(widths) < WIDTH else int(WIDTH // max(widths)))
    key_lines = ceil(len(legend) / across) + sum(len(lines) - 1 for lines in names)
    total = bottom + height + 6 + 13 * key_lines + (4 if legend else 0)
    figure = Figure(figsize=(WIDTH / 72, total / 72))
    box = (left / WIDTH, bottom / total, (WIDTH - left - EDGE) / WIDTH, height / total)
    axes = figure.add_axes(box)
    axes.tick_params(length=0, labelsize=FONT, labelcolor=MUTED, grid_color=WASH)
    if legend:
        # Matplotlib fills a key column by column, but it is read line by line.
        figure.legend(
            handles=[key for column in range(across) for key in legend[column::across]],
            loc="upper left",
            ncols=across,
            frameon=False,
            borderaxespad=0,
            handlelength=1.6,
            handletextpad=0.5,
            columnspacing=0.9,
        )
    return figure, axes


def line_key(label: str, **look: Any) -> Artist:
    from matplotlib.lines import Line2D

    return Line2D([], [], label=label, **look)


def patch_key(label: str, **look: Any) -> Artist:
    from matplotlib.patches import Patch

    return Patch(label=label, **look)


def labelled_rows(
    labels: Sequence[str], least: float = 17, bottom: float = 32, legend: Sequence[Artist] = ()
) -> tuple[Figure, Axes, list[float]]:
    """Axes with a row for each label, from the top down, and each row's middle in points."""
    lines = distinct(labels, LABEL_EMS, 5)
    heights = [max(least, LINE * len(label) + 5) for label in lines]
    left = FONT * max(ems(line) for label in lines for line in label) + 8
    figure, axes = canvas(sum(heights), max(left, 24), bottom, legend)
    axes.set(ylim=(sum(heights), 0), yticks=[])
    axes.spines["left"].set_visible(False)
    middles = [sum(heights[:index]) + height / 2 for index, height in enumerate(heights)]
    for label, middle in zip(lines, middles, strict=True):
        for index, line in enumerate(label):
            y = middle + LINE * (index - (len(label) - 1) / 2)
            axes.text(
                -0.025, y, line, ha="right", va="center", transform=axes.get_yaxis_transform()
            )
    return figure, axes, middles


def scale(axis: Any, title: str, ticks: Ticks = "plain") -> None:
    from matplotlib.transforms import ScaledTranslation

    axis.set_label_text(title)
    if axis.axis_name == "x":
        # To place the title itself, Matplotlib would lay the ticks out twice more.
        drop = ScaledTranslation(0, -_TITLE_DROP / 72, axis.figure.dpi_scale_trans)
        axis.set_label_coords(0.5, 0, axis.axes.transAxes + drop)
    axis.get_major_locator().set_params(nbins=5, steps=[1, 2, 2.5, 5, 10])
    axis.set_major_formatter(_TICKS[ticks])
    axis.grid(True)


def inline_svg(figure: Figure, name: str) -> str:
    """A figure as reproducible SVG, with no id that another figure on the page could have."""
    text = io.StringIO()
    with house_style(**{"svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = text.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    svg = re.sub(r"(?<=>)[^<]+(?=</text>)", lambda label: _isolated(label[0]), svg)
    return re.sub(r"\n\s*", " ", svg)


def _isolated(label: str) -> str:
    """A label in marks that lay it out in its own direction, if that is right to left."""
    return f"\u2068{label}\u2069" if RIGHT_TO_LEFT.search(label) else label


def _tick(value: float) -> str:
    for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e3 * size:
            return _tick(value / size) + suffix
    return f"{value:z,.6g}".replace("-", "−")


_TICKS = {
    "plain": lambda value, _: _tick(value),
    "points": lambda value, _: _tick(100 * value),
    "percent": lambda value, _: _tick(100 * value) + "%",
}
