"""Amounts as horizontal bars, and a decision tree as indented ones."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fairgap.report.charts.canvas import (
    BLUE,
    EDGE,
    FONT,
    LINE,
    MUTED,
    RULE,
    VERMILION,
    WIDTH,
    canvas,
    labelled_rows,
    scale,
)
from fairgap.report.charts.labels import wrapped

_FILLS = ((BLUE, ""), (VERMILION, "//////"), (MUTED, "....."))
_INDENT, _TREE_MARGIN = 11.0, 215.0


def bar_plot(
    labels: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    title: str,
    percent: bool = False,
) -> Figure:
    """Up to three bars for each label, told apart by their hatching as well as their colour."""
    looks: list[dict[str, Any]] = [
        {"facecolor": "white" if hatch else colour, "edgecolor": colour, "hatch": hatch, "lw": 0.7}
        for colour, hatch in _FILLS
    ]
    key = [Patch(label=name, **look) for name, look in zip(series, looks, strict=False) if name]
    step = 10 if len(series) == 1 else 7.5
    figure, axes, middles = labelled_rows(labels, step * len(series) + 7, legend=key)
    for at, (values, look) in enumerate(zip(series.values(), looks, strict=False)):
        heights = [middle + step * (at - (len(series) - 1) / 2) for middle in middles]
        axes.barh(heights, [value or 0 for value in values], step - 1.5, **look)
    axes.axvline(0, color=MUTED, linewidth=0.9)
    scale(axes.xaxis, title, percent)
    return figure


def tree_plot(nodes: Sequence[tuple[int, str, float]], title: str) -> Figure:
    """Each node, depth first, is its depth, the condition that leads to it, and a share."""
    pitch = 2 * LINE + 1
    figure, axes = canvas(pitch * len(nodes), _TREE_MARGIN)
    axes.set(ylim=(pitch * len(nodes), 0), yticks=[], xlim=(0, 1))
    middles = [pitch * (at + 0.5) for at in range(len(nodes))]
    axes.barh(middles, [share for *_, share in nodes], 9, color=BLUE)
    scale(axes.xaxis, title, percent=True)
    axes.set_xticks([0, 0.5, 1])

    def across(points: float) -> float:
        return (points - _TREE_MARGIN) / (WIDTH - _TREE_MARGIN - EDGE)

    last_at_depth: dict[int, float] = {}
    for (depth, condition, _), middle in zip(nodes, middles, strict=True):
        start = 2 + _INDENT * depth
        lines = wrapped(condition, (_TREE_MARGIN - start - 4) / FONT)
        for at, line in enumerate(lines):
            axes.text(across(start), middle + 9 * (at - (len(lines) - 1) / 2), line, va="center")
        if depth:
            trunk = across(start - _INDENT + 2)
            xs, ys = [trunk, trunk, across(start - 2)], [last_at_depth[depth - 1], middle, middle]
            axes.plot(xs, ys, color=RULE, linewidth=1, clip_on=False)
        last_at_depth[depth] = middle + 5 * len(lines) + 1
    return figure
