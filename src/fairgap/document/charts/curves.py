"""One quantity against another: trade-offs, the tipping curve and an imputer's chains."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fairgap.document.charts.canvas import (
    BLUE,
    FONT,
    LIMIT,
    MUTED,
    PARITY,
    RULE,
    SERIES,
    VERMILION,
    canvas,
    line_key,
    patch_key,
    scale,
)
from fairgap.document.charts.intervals import Axis, PlottedEstimate, rule_keys

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

HEIGHT, LEFT = 200.0, 46.0
_MARK: dict[str, Any] = {"color": MUTED, "linewidth": 1.4, "linestyle": ":"}
Look = Literal["strong", "plain", "faint"]
_LOOKS: dict[str, dict[str, Any]] = {
    "strong": {"marker": "D", "color": VERMILION, "markersize": 6, "zorder": 5},
    "plain": {"marker": "o", "color": BLUE, "zorder": 4},
    "faint": {"marker": "o", "color": MUTED, "markerfacecolor": "white", "zorder": 3},
}


@dataclass(frozen=True)
class Point:
    x: PlottedEstimate
    y: PlottedEstimate
    look: Look
    # On the line that joins the best trade-offs.
    joined: bool = False
    tag: str = ""


def trade_off_plot(
    points: Sequence[Point],
    titles: tuple[str, str],
    names: Mapping[str, str],
    limit: tuple[str, float] | None = None,
) -> Figure:
    """A scatter of trade-offs. `names` explains each look, and `limit` is a vertical line."""
    used = {point.look for point in points}
    key: list[Artist] = [
        line_key(linestyle="", label=name, **_LOOKS[look])
        for look, name in names.items()
        if look in used
    ]
    key += [line_key(label=limit[0], **LIMIT)] if limit else []
    figure, axes = canvas(HEIGHT, LEFT, legend=key)
    placed: list[Any] = [point for point in points if None not in (point.x[0], point.y[0])]
    line = sorted((point.x[0], point.y[0]) for point in placed if point.joined)
    axes.plot([x for x, _ in line], [y for _, y in line], color=BLUE, linewidth=0.9)
    for point in placed:
        axes.plot([point.x[0]], [point.y[0]], **_LOOKS[point.look])
    if limit:
        axes.axvline(limit[1], **LIMIT)
    # The points set the view. Wide intervals would crowd them into its middle.
    axes.margins(0.12)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    for point in placed:
        (x, *across), (y, *down) = point.x, point.y
        if None not in (*across, *down):
            axes.plot(across, [y, y], [x, x], down, color=RULE, linewidth=0.9, zorder=1)
    scale(axes.xaxis, titles[0])
    scale(axes.yaxis, titles[1])
    _tag(axes, [point for point in placed if point.tag])
    return figure


def _tag(axes: Any, points: Sequence[Any]) -> None:
    """Tag the points. Those that fall together share a tag, which would be overprinted."""
    tags: list[tuple[Any, list[str]]] = []
    for point in points:
        x, y = axes.transLimits.transform((point.x[0], point.y[0]))
        near = (names for (a, b), names in tags if abs(a - x) < 0.04 and abs(b - y) < 0.04)
        if (shared := next(near, None)) is None:
            tags.append(((x, y), [point.tag]))
        else:
            shared.append(point.tag)
    for (x, y), names in tags:
        text = ", ".join(names[:4]) + ("…" if len(names) > 4 else "")
        axes.text(x - 0.012, y + 0.025, text, ha="right", size=FONT, transform=axes.transAxes)


@dataclass(frozen=True)
class Curve:
    """A line, which NaN breaks. With `low` and `high` it has a band."""

    x: np.ndarray
    y: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    # The points that are drawn hollow, such as partial periods.
    hollow: np.ndarray | None = None


def curve_plot(
    curves: Mapping[str, Curve],
    across: Axis,
    up: Axis,
    *,
    diagonal: bool = False,
    names: Sequence[str] = (),
) -> Figure:
    """A line for each of up to six series. `names` label the whole numbers of the x axis."""
    key: list[Artist] = [
        line_key(label, color=colour, marker=marker)
        for label, (colour, marker) in zip(curves, SERIES, strict=False)
        if label
    ]
    key += rule_keys(up)
    key += [line_key(across.limit_name, **_MARK)] if across.limits else []
    figure, axes = canvas(170, LEFT + up.overhang, 32 + across.overhang, key)
    for curve, (colour, marker) in zip(curves.values(), SERIES, strict=False):
        look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 3.5}
        axes.plot(curve.x, curve.y, lw=1.2, markevery=max(len(curve.x) // 20, 1), **look)
        if curve.hollow is not None:
            axes.plot(curve.x[curve.hollow], curve.y[curve.hollow], ls="", mfc="white", **look)
    if diagonal:
        axes.plot([0, 1], [0, 1], color=RULE, linewidth=0.9, zorder=0)
    if up.parity is not None:
        axes.axhline(up.parity, **PARITY)
    for limit in up.limits:
        axes.axhline(limit, **LIMIT)
    for mark in across.limits:
        axes.axvline(mark, **_MARK)
    # The lines set the view. One wide band would flatten them.
    axes.margins(y=0.04 if diagonal else 0.25)
    axes.set_ylim(axes.get_ylim())
    for curve, (colour, _) in zip(curves.values(), SERIES, strict=False):
        if curve.low is not None and curve.high is not None:
            axes.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.13, lw=0)
    scale(axes.xaxis, across.label, across.ticks)
    scale(axes.yaxis, up.label, up.ticks)
    if names:
        places = range(0, len(names), -(-len(names) // 4))
        axes.set_xticks(places, [names[place] for place in places])
        axes.set_xlim(-0.5 - 0.04 * len(names), 1.08 * len(names) - 0.5)
    return figure


def chain_plot(chains: Sequence[Sequence[float]], title: str) -> Figure:
    """A line for each draw. The draws are interchangeable, so they need no key."""
    figure, axes = canvas(110, LEFT + 6)
    for draw, means in enumerate(chains):
        colour, marker = SERIES[draw % len(SERIES)]
        axes.plot(range(1, len(means) + 1), means, color=colour, marker=marker, ms=3.5, lw=1)
    scale(axes.xaxis, "sweep")
    scale(axes.yaxis, title)
    axes.locator_params("x", nbins=10, integer=True, min_n_ticks=1)
    return figure


def tipping_plot(curve: np.ndarray, axis: Axis, tipping_odds: float | None) -> Figure:
    """The tipping curve. A row is a shift of the odds, the estimate's range and its limits."""
    odds, lowest, highest, low, high = curve.astype(float).T
    inner, outer = "#7fb8d8", "#dcebf4"
    point: dict[str, Any] = {"color": VERMILION, "linewidth": 1.4, "linestyle": ":"}
    marked = tipping_odds is not None and tipping_odds <= float(odds[-1])
    key: list[Artist] = [
        patch_key(facecolor=inner, edgecolor=BLUE, label="estimate"),
        patch_key(color=outer, label="with chance"),
        *rule_keys(axis),
    ]
    if marked:
        key.append(line_key("tipping point", **point))
    figure, axes = canvas(160, LEFT, legend=key)
    axes.fill_between(odds, low, high, color=outer, linewidth=0)
    axes.fill_between(odds, lowest, highest, color=inner, linewidth=0)
    axes.plot(odds, lowest, odds, highest, color=BLUE, linewidth=1.1)
    axes.axhline(axis.parity or 0, **PARITY)
    for limit in axis.limits:
        axes.axhline(limit, **LIMIT)
    if tipping_odds is not None and marked:
        axes.axvline(tipping_odds, **point)
    scale(axes.xaxis, "shift in the odds of the group")
    axes.set_xscale("log")
    axes.margins(x=0)
    axes.locator_params("x", subs=(1, 2, 5) if odds[-1] / odds[0] < 150 else (1,), numticks=8)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    scale(axes.yaxis, axis.title, axis.ticks)
    return figure
