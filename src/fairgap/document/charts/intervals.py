"""Estimates with their intervals, a row for each thing compared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from fairgap.core.numbers import absent, is_number, is_withheld
from fairgap.document.charts.canvas import (
    LIMIT,
    MUTED,
    PARITY,
    SERIES,
    WASH,
    Ticks,
    labelled_rows,
    line_key,
    patch_key,
    scale,
)
from fairgap.document.charts.labels import wrapped

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# An estimate and its two limits. An estimate with a limit of None is unbounded on that side.
PlottedEstimate = tuple[float | None, float | None, float | None]
_STEP = 7.0
_BAND = "#d9dee6"


@dataclass(frozen=True)
class IntervalRow:
    label: str
    # By the name of their series.
    intervals: Mapping[str, PlottedEstimate]
    band: tuple[float | None, float | None] | None = None


@dataclass(frozen=True)
class Axis:
    title: str
    parity: float | None = None
    limits: Sequence[float] = ()
    ticks: Ticks = "plain"
    limit_name: str = "required limit"
    parity_name: str = "no gap"
    # The end that is bad for the people in a row: "lower", "higher" or neither.
    worse: str = ""

    @property
    def label(self) -> str:
        direction = [f"({self.worse} is worse)"] if self.worse else []
        return "\n".join([*wrapped(self.title, 22), *direction])

    @property
    def overhang(self) -> float:
        """The points of margin that the label takes beyond one line."""
        return 10 * self.label.count("\n")


def interval_plot(rows: Sequence[IntervalRow], axis: Axis, band: str = "") -> Figure:
    """A forest plot. `band` names the shaded range behind the rows that have one."""
    series = list(dict.fromkeys(name for row in rows for name in row.intervals))
    deepest = max(len(row.intervals) for row in rows)
    figure, axes, middles = labelled_rows(
        [row.label for row in rows],
        _STEP * deepest + 12,
        32 + axis.overhang,
        _key(series, axis, band),
    )
    view = _axis_limits(rows, axis)
    axes.set_xlim(view)
    scale(axes.xaxis, axis.label, axis.ticks)
    for row, middle in zip(rows, middles, strict=True):
        shaded = None if any(map(is_withheld, row.band or ())) else row.band
        if shaded:
            start, end = _clipped(*shaded, view)
            thickness = _STEP * deepest + 5
            axes.barh(middle, end - start, thickness, start, color=_BAND, ec=_BAND, zorder=1)
        if not shaded and not any(is_number(ends[0]) for ends in row.intervals.values()):
            where = axes.get_yaxis_transform()
            text = absent(next((ends[0] for ends in row.intervals.values()), None))
            axes.text(0.02, middle, text, va="center", color=MUTED, transform=where)
    if deepest > 1:
        between = [(above + below) / 2 for above, below in pairwise(middles)]
        axes.hlines(between, *view, color=WASH, linewidth=0.8, zorder=0)
    if axis.parity is not None:
        axes.axvline(axis.parity, **PARITY)
    for limit in axis.limits:
        axes.axvline(limit, **LIMIT)
    for index, name in enumerate(series):
        placed = {
            middle + _shift(row, name): row.intervals[name]
            for row, middle in zip(rows, middles, strict=True)
            if name in row.intervals and not any(map(is_withheld, row.intervals[name]))
        }
        _draw_series(axes, placed, view, *SERIES[index % len(SERIES)])
    return figure


def _shift(row: IntervalRow, name: str) -> float:
    return _STEP * (list(row.intervals).index(name) - (len(row.intervals) - 1) / 2)


def _key(series: Sequence[str], axis: Axis, band: str) -> list[Artist]:
    key: list[Artist] = [
        line_key(color=colour, marker=marker, label=name)
        for name, (colour, marker) in zip(series, SERIES, strict=False)
        if name
    ]
    if band:
        key.append(patch_key(color=_BAND, label=band))
    return key + rule_keys(axis)


def rule_keys(axis: Axis) -> list[Artist]:
    key: list[Artist] = []
    if axis.parity is not None and axis.parity_name:
        key.append(line_key(label=axis.parity_name, **PARITY))
    if axis.limits:
        key.append(line_key(label=axis.limit_name, **LIMIT))
    return key


def _axis_limits(rows: Sequence[IntervalRow], axis: Axis) -> tuple[float, float]:
    """The axis limits: all estimates and lines, but not the whole of a vast interval."""

    def placed(values: Sequence[float | None]) -> list[float]:
        return [value for value in values if value is not None and not is_withheld(value)]

    intervals = [interval for row in rows for interval in row.intervals.values()]
    core = placed([axis.parity, *axis.limits, *(value for value, *_ in intervals)])
    ends = placed([end for _, *limits in intervals for end in limits])
    ends += placed([end for row in rows for end in row.band or ()])
    core = core or ends or [0.0]
    reach = max(2 * (max(core) - min(core)), *map(abs, core), 1.0)
    low = max(min(core + ends), min(core) - reach)
    high = min(max(core + ends), max(core) + reach)
    margin = 0.06 * (high - low) or 0.1 * (abs(high) or 1)
    return low - margin, high + margin


def _clipped(
    low: float | None, high: float | None, view: tuple[float, float]
) -> tuple[float, float]:
    return (
        view[0] if low is None else max(low, view[0]),
        view[1] if high is None else min(high, view[1]),
    )


def _draw_series(
    axes: Axes,
    placed: Mapping[float, PlottedEstimate],
    view: tuple[float, float],
    colour: str,
    mark: str,
) -> None:
    points: dict[Any, list[tuple[float, float]]] = {"<": [], ">": [], mark: []}
    lines = []
    for y, (value, low, high) in placed.items():
        if low is not None or high is not None:
            start, end = _clipped(low, high, view)
            lines.append((y, start, end))
            if start == view[0]:
                points["<"].append((start, y))
            if end == view[1]:
                points[">"].append((end, y))
        if value is not None:
            points[mark].append((value, y))
    if lines:
        heights, starts, ends = zip(*lines, strict=True)
        axes.hlines(heights, starts, ends, color=colour, linewidth=1.4, zorder=3)
    for marker, places in points.items():
        if places:
            look: dict[str, Any] = {"mec": "white", "mew": 0.5} if marker == mark else {"mfc": "w"}
            xs, ys = zip(*places, strict=True)
            axes.plot(xs, ys, marker, color=colour, clip_on=False, zorder=4, **look)
