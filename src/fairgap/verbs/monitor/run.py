"""`fairgap.monitor`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import conclude, conclusion_frame
from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation.blanks import adjusted_comparisons
from fairgap.analysis.explanation.choices import choose_controls
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.groups.bounds import sensitivity_frame
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.reading.settled import read_settled
from fairgap.analysis.scope import Scope
from fairgap.core.options import public
from fairgap.core.progress import track
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.core.threads import one_thread
from fairgap.measures.comparison import Comparison, gap_frame, rate_frame
from fairgap.narrative.rows import about_the_table
from fairgap.table.proposals.proposing import proposing
from fairgap.verbs.monitor.alerts import (
    alert_frame,
    evidence_frame,
    is_undecided,
    unjudged_frame,
    watch_all,
)
from fairgap.verbs.monitor.calendar import Calendar
from fairgap.verbs.monitor.changes import blank_records, changes
from fairgap.verbs.monitor.findings import monitor_findings
from fairgap.verbs.monitor.options import MonitorOptions
from fairgap.verbs.monitor.page import describe
from fairgap.verbs.monitor.periods import Timeline
from fairgap.verbs.monitor.result import SCHEMAS, MonitorResult


def run_monitor(table: Any, options: MonitorOptions) -> MonitorResult:
    """Follow a gap over calendar periods, and raise an alert once a breach is clear.

    Parameters
    ----------
    table
        A path, a folder of files, or a pandas, Polars or Arrow frame.
    {options}

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> table = {"on": ["2024-01-31"] * 2 + ["2024-03-02"] * 2, "sex": list("MFMF")}
    >>> table["hired"] = [1, 0, 1, 0]
    >>> monitor(table, decision="hired", sensitive="sex", date="on").periods["status"].to_list()
    ['complete', 'empty', 'partial']
    """
    return prepare_monitor(table, options)()


monitor = public(run_monitor, MonitorOptions)


def prepare_monitor(table: Any, options: MonitorOptions) -> Callable[[], MonitorResult]:
    """Read the table, or ask about it. What is returned does the work."""
    with proposing(table, options, "monitor"):
        options.check()
    read = partial(
        Reading.read, seed=options.chance.seed, each_row=True, measures=options.verdict.measures
    )
    data = read_settled(table, options, "monitor", read)
    provenance = Provenance.of_options("monitor", data.table.name, data.table.paths, options)
    return partial(_monitor, data, options, provenance)


@one_thread()
def _monitor(data: Reading, options: MonitorOptions, provenance: Provenance) -> MonitorResult:
    confidence, seed = options.chance.confidence, options.chance.seed
    measure, method = data.reported_measure, options.verdict.method
    [column] = data.roles.columns("date")
    days = data.table.dates(data.stored([column])[column]).to_numpy()
    calendar = Calendar.of(column, days, options.every, options.until)
    # The whole table is read as an audit reads it. A period must not learn from later rows, so it
    # gets models of its own, and --min-group counts only the rows so far.
    wholes = read_attributes(data, options.groups, seed)
    unfitted = read_attributes(data, replace(options.groups, min_group=None), seed, robust=False)
    features = (
        _features(data) if any(whole.known and whole.unknown_rows for whole in wholes) else None
    )
    timelines = [Timeline.of(each, calendar, features, options.groups, seed) for each in unfitted]
    parts = [part for timeline in timelines for part in timeline.periods if part]
    regressed = [whole.sampled for whole in wholes]
    controls = choose_controls(data, regressed, measure, options.controls, options.chance)
    raw = [c for part in (*wholes, *parts) for c in part.comparisons(data.measures, confidence)]
    comparisons = [*raw, *_adjusted(data, parts, controls, confidence)]
    conclusions = conclude(data.to_conclude(comparisons), method)
    steps = [
        c
        for timeline in timelines
        for c in changes(timeline, calendar, measure, controls, confidence)
    ]
    wanted = [
        replace(requirement, measure=data.measure(requirement.measure.name))
        for requirement in options.verdict.requirements
    ]
    watches = list(watch_all(timelines, wanted, method, confidence))
    alerts, unjudged = alert_frame(watches, calendar), unjudged_frame(watches, timelines, wanted)
    sizes = np.bincount(
        np.asarray(calendar.slices.codes) + 1, data.tally.rows, len(calendar.names) + 1
    )
    quoted = {
        a.name: a.quoted_method(method if method in a.memberships else "auto") for a in wholes
    }
    result = MonitorResult(
        _describe=describe,
        table=data.row_counts | {"undated_rows": round(sizes[0])},
        examined=Scope.of(data, wholes, options.chance, methods=quoted, **controls.scope),
        date=column,
        every=options.every,
        required=tuple(map(str, wanted)),
        undecided=alerts.is_empty() and is_undecided(watches, unjudged, len(wanted) * len(wholes)),
        findings=(),
        conclusions=conclusion_frame(conclusions),
        periods=_period_frame(calendar, sizes[1:]),
        rates=rate_frame(raw, SCHEMAS["rates"]),
        comparisons=gap_frame(comparisons),
        sensitivity=sensitivity_frame([*wholes, *parts[::-1]], [measure], confidence),
        changes=gap_frame(steps, SCHEMAS["changes"]),
        blanks=tidy(
            blank_records(_blanks(data, wholes), calendar, data.tally.rows), SCHEMAS["blanks"]
        ),
        evidence=evidence_frame(watches, calendar),
        alerts=alerts,
        unjudged=unjudged,
        column_types=data.column_types,
        provenance=provenance,
    )
    # Changes of one kind are corrected together, over all periods.
    shifts = conclude((replace(c, keys={"since": c.keys["since"]}) for c in steps), method)
    findings = [
        *monitor_findings(result, data, wholes, timelines, conclusions, shifts),
        *about_the_table(data, wholes),
    ]
    return replace(result, findings=tuple(dict.fromkeys(findings)))


def _features(data: Reading) -> pl.DataFrame:
    """What the models for unknown groups see."""
    roles = data.roles
    names = [*roles.features, *roles.controls, *roles.columns("sensitive"), *roles.proxies.values()]
    return pl.DataFrame(list(data.columns(list(dict.fromkeys(names)))))


def _adjusted(
    data: Reading, parts: Sequence[Attribute], controls: ControlColumns, confidence: float
) -> Iterator[Comparison]:
    for part in track(parts, "Comparing like with like") if controls.columns else ():
        yield from adjusted_comparisons(part.sampled, data.reported_measure, controls, confidence)[
            0
        ]


def _blanks(data: Reading, attributes: Sequence[Attribute]) -> dict[str, np.ndarray]:
    blanks = {
        attribute.name: attribute.known.codes < 0 for attribute in attributes if attribute.known
    }
    blanks |= {
        str(data.roles.column(role)): np.isnan(values)
        for role, values in data.tally.outcomes.items()
    }
    return blanks | {name: data.cells.is_blank(at) for at, name in enumerate(data.roles.features)}


def _period_frame(calendar: Calendar, sizes: np.ndarray) -> pl.DataFrame:
    days = [list(map(str, each)) for each in (calendar.starts, calendar.ends)]
    columns = [calendar.names, *days, calendar.statuses, sizes.round().astype(int)]
    return pl.DataFrame(columns, schema=SCHEMAS["periods"], orient="col")
