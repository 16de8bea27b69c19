"""The exhibit that most pages are made of: figures with intervals, in a table and a chart."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

import polars as pl

from fairgap.core import numbers
from fairgap.core.result import Result
from fairgap.core.words import capital
from fairgap.document.charts.intervals import IntervalRow, interval_plot
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit, estimate
from fairgap.document.exhibits.shared import MOST_DRAWN, Record, clearance, drawn, indexed, split
from fairgap.document.exhibits.summary import TONES
from fairgap.document.exhibits.wording import Scale, Wording, gap_scale, group_name
from fairgap.table.groups import REST

# The methods for unknown groups, as a column's heading.
METHODS = {
    "known": "Known groups only",
    "robust": "With unknown groups",
    "proxy": "If only name and place matter",
    "proxy_linear": "If only the group matters (simple)",
    "proxy_likelihood": "If only the group matters",
}
# Under each heading, the cell of each label.
Columns = Mapping[str, Mapping[str, str | Cell]]
CLEAR_OF_PARITY = (
    "Each range here stands alone. A conclusion's is wider where it allows for the number of "
    "groups compared."
)


def verdict_cell(verdict: str) -> Cell:
    return Cell(verdict, tone=TONES[verdict])


def interval_exhibit(
    name: str,
    title: str,
    guide: str,
    heading: str,
    series: Mapping[str, Mapping[str, Record]],
    scale: Scale,
    *,
    first: Columns | None = None,
    more: Columns | None = None,
    band: tuple[str, Mapping[str, Record]] = ("", {}),
    weight: Callable[[str], float] | None = None,
    always: Collection[str] = (),
    notes: Sequence[str] = (),
    main: bool = False,
    interval: str = "",
) -> Exhibit:
    """A row for each label, under `heading`, and a column for each of the `series`.

    A series holds each label's record, with `estimate`, `low` and `high`. The columns in `first`
    and `more` stand before and after them, in the table alone. `band` names a range that is shaded
    behind each row, with its records. A crowded chart keeps the labels in `always`, and then the
    weightiest: by default those furthest clear of parity.
    """
    first, more = first or {}, more or {}
    labels = list(dict.fromkeys(label for records in series.values() for label in records))
    table: list[Cells] = [
        [
            group_name(label),
            *(cells.get(label, "") for cells in first.values()),
            *(
                estimate(found[label], scale.form) if label in found else ""
                for found in series.values()
            ),
            *(cells.get(label, "") for cells in more.values()),
        ]
        for label in labels
    ]

    def clearest(label: str) -> float:
        parity = scale.axis.parity or 0
        return max(clearance(records.get(label, {}), parity) for records in series.values())

    shown, hidden = drawn(
        labels,
        lambda label: (label in always, (weight or clearest)(label)),
        "rows",
        "those that matter most",
        MOST_DRAWN if len(series) < 3 else 10,
    )
    rows = [_row(label, series, band[1].get(label)) for label in shown]
    header = [capital(heading), *first, *series, *more]
    figures = DisplayTable(header, table, caption=scale.caption, interval=interval)
    draw = partial(interval_plot, rows, scale.axis, band[0]) if rows else None
    return Exhibit(name, title, guide, figures, draw, [*hidden, *notes], main)


def _row(
    label: str, series: Mapping[str, Mapping[str, Record]], band: Record | None
) -> IntervalRow:
    found = {name: records[label] for name, records in series.items() if label in records}
    # One series needs no key.
    ends = {name if len(series) > 1 else "": numbers.ends(record) for name, record in found.items()}
    return IntervalRow(group_name(label), ends, (band["low"], band["high"]) if band else None)


def gap_exhibits(
    result: Result, comparisons: pl.DataFrame, series: str = "method", name: str = "gaps"
) -> Iterator[Exhibit]:
    """An exhibit for each attribute and measure in some of a result's `comparisons`.

    The values of the column `series` stand side by side. Filter the frame first, until each group
    has one record for each of them.
    """
    wording = Wording(result)
    gaps = comparisons.filter(contrast="difference")
    for (attribute, outcome, measured), found in split(gaps, "attribute", "outcome", "measure"):
        measure, column = wording.measure(measured, outcome), wording.column(attribute)
        named = found.filter(pl.col("group") != REST)
        # Beside one other group, the rest is only that group again.
        shown = named if named["group"].n_unique() == 1 else found
        columns = {
            METHODS.get(key, key) if series == "method" else str(key): indexed(records, "group")
            for (key,), records in split(shown, series)
        }
        yield interval_exhibit(
            f"{name}:{measured}:{outcome}:{attribute}",
            f"{capital(measure.label)} by {column}, against {found['reference'][0]}",
            f"This measures {measure.meaning or measure.label}. {CLEAR_OF_PARITY}",
            column,
            columns if len(columns) > 1 else {"Difference": indexed(shown, "group")},
            gap_scale(measure),
        )
