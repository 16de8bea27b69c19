"""A total that parts take away from, one after another, down to what is left."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fairgap.document.charts.canvas import (
    BLUE,
    INK,
    MUTED,
    PARITY,
    RULE,
    labelled_rows,
    patch_key,
    scale,
)
from fairgap.document.charts.intervals import Axis, PlottedEstimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GAP: dict[str, Any] = {"facecolor": RULE, "edgecolor": MUTED, "linewidth": 0.7}
_PART: dict[str, Any] = _GAP | {"facecolor": "white", "edgecolor": BLUE, "hatch": "/////"}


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
