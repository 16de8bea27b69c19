"""Figures made of cells: patterns of blanks, correlations and confusion matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fairgap.core import numbers
from fairgap.document.charts.canvas import (
    BLUE,
    FONT,
    INK,
    MUTED,
    WASH,
    WIDTH,
    canvas,
    labelled_rows,
    patch_key,
    scale,
)
from fairgap.document.charts.labels import distinct

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure


def pattern_plot(columns: Sequence[str], blank: np.ndarray, shares: Sequence[float]) -> Figure:
    """Patterns of blanks: `blank` has a row for each column, and a column for each pattern."""
    from matplotlib.colors import ListedColormap

    key = [patch_key(color=BLUE, label="blank"), patch_key(color=WASH, label="filled in")]
    figure, axes, middles = labelled_rows(columns, bottom=48, legend=key)
    _cells(axes, middles, blank, ListedColormap([WASH, BLUE]), (0, 1))
    labels = [f"{number}: {numbers.percent(share)}" for number, share in enumerate(shares, 1)]
    crowded = len(labels) > 4
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, rotation=90 if crowded else 0)
    if not crowded:
        axes.set_xlabel("pattern: share of rows")
    return figure


def heat_map(names: Sequence[str], correlations: np.ndarray) -> Figure:
    """The lower triangle of correlations, written out so that colour is not the only signal."""
    labels = [f"({number}) {name}" for number, name in enumerate(names, 1)]
    figure, axes, middles = labelled_rows(labels, least=21, bottom=16)
    shown = np.where(np.tri(len(names), k=-1, dtype=bool), correlations, np.nan)
    _cells(axes, middles, shown, "RdBu", (-1.15, 1.15))
    for (row, column), value in np.ndenumerate(shown):
        text = f"{value:z.2f}".replace("0.", ".").replace("1.00", "1").replace("-", "−")
        if row == column:
            _write(axes, column + 0.5, middles[row], f"({row + 1})", MUTED, 8.2)
        elif not np.isnan(value):
            colour = "white" if abs(value) > 0.65 else INK
            _write(axes, column + 0.5, middles[row], text, colour, 8.2)
    axes.set_xticks([])
    return figure


def dendrogram(merges: Sequence[tuple[list[str], list[str], float]]) -> Figure:
    """A tree in which each merge joins two branches, named by their leaves, at a correlation."""
    leaves = [*merges[-1][0], *merges[-1][1]]
    figure, axes, middles = labelled_rows(leaves)
    joints: dict[tuple[str, ...], tuple[float, float]] = {
        (leaf,): (1.0, middle) for leaf, middle in zip(leaves, middles, strict=True)
    }
    for left, right, x in merges:
        (first_x, top), (second_x, bottom) = joints[tuple(left)], joints[tuple(right)]
        axes.plot([first_x, x, x, second_x], [top, top, bottom, bottom], color=BLUE, linewidth=1.1)
        joints[(*left, *right)] = x, (top + bottom) / 2
    axes.set_xlim(1.02, min(merges[-1][2], 0) - 0.05)
    scale(axes.xaxis, "correlation of the blanks")
    return figure


def confusion_plot(matrices: Sequence[tuple[str, np.ndarray]]) -> Figure:
    """Titled 2 × 2 shares, two across. Rows are the truth, and favourable comes first."""
    left, side = 66.0, 60.0
    titles = distinct([title for title, _ in matrices], 2 * side / FONT)
    overhang = 10 * (max(map(len, titles)) - 1)
    block = 104 + overhang
    down = -(-len(matrices) // 2)
    figure, axes = canvas(block * down, 0, bottom=2)
    axes.set(xlim=(0, WIDTH - 10), ylim=(block * down, 0))
    axes.set_axis_off()
    for panel, (lines, (_, shares)) in enumerate(zip(titles, matrices, strict=True)):
        x, y = left + (2 * side + 12) * (panel % 2), block * (panel // 2) + overhang
        axes.text(x + side, y + 15, "\n".join(lines), ha="center", va="bottom")
        xs, ys = x + side * np.arange(3), y + 32 + 30 * np.arange(3)
        axes.pcolormesh(xs, ys, shares, cmap="Blues", vmin=0, vmax=1.1, ec="white", lw=1)
        for (row, column), share in np.ndenumerate(shares):
            text = numbers.percent(None if np.isnan(share) else share)
            colour = "white" if share > 0.65 else INK
            _write(axes, x + side * (column + 0.5), y + 47 + 30 * row, text, colour, FONT)
        for place, word in enumerate(("selected", "refused")):
            _write(axes, xs[place] + side / 2, y + 24, word, MUTED, FONT)
        for place, word in enumerate(("favourable", "unfavourable") if panel % 2 == 0 else ()):
            axes.text(x - 4, ys[place] + 15, word, ha="right", va="center", color=MUTED)
    return figure


def _cells(
    axes: Axes,
    middles: Sequence[float],
    values: np.ndarray,
    colours: Colormap | str,
    span: Sequence[float],
) -> None:
    edges = [0.0]
    for middle in middles:
        edges.append(2 * middle - edges[-1])
    across = np.arange(values.shape[1] + 1)
    axes.pcolormesh(across, edges, values, cmap=colours, clim=span, ec="white", lw=1)
    axes.spines["bottom"].set_visible(False)


def _write(axes: Axes, x: float, y: float, text: str, colour: str, size: float) -> None:
    axes.text(x, y, text, ha="center", va="center", color=colour, fontsize=size)
