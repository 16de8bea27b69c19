"""Amounts as horizontal bars: side by side, as a funnel, as a tree or as a waterfall."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fairgap.document.charts.canvas import (
    BLUE,
    EDGE,
    FONT,
    INK,
    LINE,
    MUTED,
    PARITY,
    RULE,
    VERMILION,
    WIDTH,
    Ticks,
    canvas,
    labelled_rows,
    patch_key,
    scale,
)
from fairgap.document.charts.intervals import Axis, PlottedEstimate
from fairgap.document.charts.labels import wrapped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Dark, hatched and pale, so that they differ in grey too.
_FILLS: tuple[dict[str, Any], ...] = (
    {"facecolor": BLUE, "edgecolor": BLUE, "linewidth": 0.7},
    {"facecolor": "white", "edgecolor": VERMILION, "linewidth": 0.7, "hatch": "/////"},
    {"facecolor": RULE, "edgecolor": MUTED, "linewidth": 0.7},
)
_PLAIN: dict[str, Any] = {"facecolor": "#9db7cc", "edgecolor": "#9db7cc"}
_MARKED: dict[str, Any] = {"facecolor": "#a84300", "edgecolor": "#a84300"}
_FAINT: dict[str, Any] = {"facecolor": "white", "edgecolor": MUTED}
_INDENT, _TREE_MARGIN = 11.0, 215.0
_GAP: dict[str, Any] = {"facecolor": RULE, "edgecolor": MUTED, "linewidth": 0.7}
_PART: dict[str, Any] = _GAP | {"facecolor": "white", "edgecolor": BLUE, "hatch": "/////"}


def bar_plot(
    labels: Sequence[str],
    series: Mapping[str, Sequence[float]],
    title: str,
    ticks: Ticks,
    stacked: bool = False,
) -> Figure:
    """Up to three bars for each label. Stacked bars grow from zero, each on its own side."""
    key = [
        patch_key(label=name, **look) for name, look in zip(series, _FILLS, strict=False) if name
    ]
    lanes = 1 if stacked else len(series)
    step = 11 if lanes == 1 else 7.5
    figure, axes, middles = labelled_rows(labels, step * lanes + 7, legend=key)
    axes.use_sticky_edges = not stacked
    left, right = np.zeros((2, len(labels)))
    for lane, values in enumerate(map(np.array, series.values())):
        heights = np.add(middles, step * (lane % lanes - (lanes - 1) / 2))
        axes.barh(heights, values, step - 1.5, np.where(values < 0, left, right), **_FILLS[lane])
        if stacked:
            left, right = left + np.minimum(values, 0), right + np.maximum(values, 0)
    axes.axvline(0, **PARITY)
    scale(axes.xaxis, title, ticks)
    return figure


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    # The value as a reader sees it, which stands at the bar's end.
    text: str
    is_worse: bool
    is_too_small: bool
    people: int


def labelled_bars(bars: Sequence[Bar], counted: Callable[[int], str]) -> Figure:
    """A bar for each group, with its figure and its people written out, so it needs no axis."""
    looks = [_MARKED if bar.is_worse else _FAINT if bar.is_too_small else _PLAIN for bar in bars]
    named = (("clearly worse off", _MARKED), ("not judged", _FAINT))
    key = [patch_key(name, **look) for name, look in named if look in looks]
    figure, axes, middles = labelled_rows([bar.label for bar in bars], 26, 4, key)
    values = [0, *(bar.value for bar in bars)]
    reach = max(values) - min(values) or 1
    for bar, middle, look in zip(bars, middles, looks, strict=True):
        axes.barh(middle, bar.value, 16, **look)
        end = max(bar.value, 0) + 0.03 * reach
        axes.text(end, middle - 4.5, bar.text, va="center", weight="bold")
        axes.text(end, middle + 5.5, counted(bar.people), va="center", color=MUTED)
    axes.set(xlim=(min(values), max(values) + 0.6 * reach), xticks=[])
    axes.spines["bottom"].set_visible(False)
    return figure


def funnel_plot(outcomes: Mapping[str, Sequence[float]], names: Sequence[str]) -> Figure:
    """Each group's shares by outcome: those who got through, then those lost, last stage first."""
    from matplotlib import colormaps

    shades = colormaps["Oranges"](np.linspace(0.8, 0.15, len(names) - 1))
    colours = [BLUE, *shades]
    key = [patch_key(name, color=colour) for name, colour in zip(names, colours, strict=True)]
    figure, axes, middles = labelled_rows(list(outcomes), 22, legend=key)
    shares = np.array(list(outcomes.values()))
    starts = shares.cumsum(axis=1) - shares
    for stage, colour in enumerate(colours):
        axes.barh(middles, shares[:, stage], 15, starts[:, stage], color=colour, ec="white", lw=1)
    for (row, stage), share in np.ndenumerate(shares):
        if share >= 0.1:
            ink = "white" if stage < 2 else INK
            middle = starts[row, stage] + share / 2
            axes.text(middle, middles[row], f"{share:.0%}", ha="center", va="center", color=ink)
    axes.set_xlim(0, 1)
    scale(axes.xaxis, "share of those who entered", "percent")
    return figure


def tree_plot(nodes: Sequence[tuple[int, str, float]], title: str) -> Figure:
    """A decision tree. Each node, depth first, is its depth, its condition and a share."""
    pitch = 2 * LINE + 1
    figure, axes = canvas(pitch * len(nodes), _TREE_MARGIN)
    axes.set(ylim=(pitch * len(nodes), 0), yticks=[], xlim=(0, 1))
    middles = [pitch * (index + 0.5) for index in range(len(nodes))]
    axes.barh(middles, [share for *_, share in nodes], 9, color=BLUE)
    scale(axes.xaxis, title, "percent")
    axes.set_xticks([0, 0.5, 1])

    def across(points: float) -> float:
        return (points - _TREE_MARGIN) / (WIDTH - _TREE_MARGIN - EDGE)

    last_at_depth: dict[int, float] = {}
    for (depth, condition, _), middle in zip(nodes, middles, strict=True):
        start = 2 + _INDENT * depth
        lines = wrapped(condition, (_TREE_MARGIN - start - 4) / FONT)
        for index, line in enumerate(lines):
            axes.text(across(start), middle + 9 * (index - (len(lines) - 1) / 2), line, va="center")
        if depth:
            trunk = across(start - _INDENT + 2)
            xs, ys = [trunk, trunk, across(start - 2)], [last_at_depth[depth - 1], middle, middle]
            axes.plot(xs, ys, color=RULE, linewidth=1, clip_on=False)
        last_at_depth[depth] = middle + 5 * len(lines) + 1
    return figure


def waterfall_plot(labels: Sequence[str], parts: Sequence[PlottedEstimate], axis: Axis) -> Figure:
    """A total less its parts. `labels` names the total, each part, and last what is left."""
    sizes, lows, highs = np.array(parts, float).T
    # Each part runs from what is left after it to what was left before.
    starts = sizes.sum() - np.cumsum(sizes)
    key = [patch_key("gap", **_GAP), patch_key("goes with a factor", **_PART)]
    figure, axes, middles = labelled_rows(labels, 19, 32 + axis.overhang, key)
    axes.use_sticky_edges = False
    axes.barh([middles[0], middles[-1]], [sizes.sum(), sizes[-1]], 11, **_GAP)
    axes.barh(middles[1:-1], sizes[:-1], 11, starts[:-1], **_PART)
    axes.vlines(starts + sizes, middles[:-1], middles[1:], color=MUTED, linewidth=0.6, zorder=0.9)
    axes.hlines(middles[1:], starts + lows, starts + highs, color=INK, linewidth=1.1)
    axes.axvline(0, **PARITY)
    scale(axes.xaxis, axis.label, axis.ticks)
    return figure
